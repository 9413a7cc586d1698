"""One scan of a batch. Its record is written last, so a scan with a record is whole."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cubelens.engine.batch.checks import checks
from cubelens.engine.batch.content import Checksums, short_digest
from cubelens.engine.batch.places import name_below, without_folders
from cubelens.engine.batch.records import Outcome, Record, record_file
from cubelens.engine.errors import Cancelled, CubelensError, is_file_in_use
from cubelens.engine.export.object_table import object_table
from cubelens.engine.export.results import scan_writers
from cubelens.engine.export.tables import sizes_table
from cubelens.engine.files import replace_files
from cubelens.engine.io.formats import read_contents
from cubelens.engine.io.formats.stored import Contents
from cubelens.engine.io.opening import open_source
from cubelens.engine.io.raster import stamp_of
from cubelens.engine.io.reference_search import Candidates, reference_candidates
from cubelens.engine.io.source import Source
from cubelens.engine.model import Model, Run, ScanResult
from cubelens.engine.progress import Progress
from cubelens.engine.project.experiment import Scan
from cubelens.engine.project.hdf5 import FORMAT_VERSION
from cubelens.engine.selection.mask import Mask, Rule
from cubelens.engine.selection.rules import InClusters
from cubelens.engine.selection.settings import GridSettings


@dataclass(frozen=True)
class Task:
    name: str
    source: Source
    folder: Path
    kinds: tuple[str, ...]
    root: Path
    """The scans' common folder. The results name nothing above it."""

    def references(self) -> Candidates:
        """Those that were picked, and those that lie beside its scan now."""
        return reference_candidates(self.source, self.contents())

    def stamps(self) -> list[tuple[str, tuple[int, int]]]:
        """List the name, size and time of its files and its references'. Raises if one of them is incomplete."""
        references = (path for paths in self.references().values() for path in paths)
        contents = [self.contents(), *map(read_contents, references)]
        return [(file.name, stamp_of(file)) for one in contents for file in (one.path, *one.files)]

    def state(self) -> str:
        """Changes whenever its result would, as it may with a new format. Raises if one of its files is incomplete."""
        # Windows knows times to 100 ns, and must agree with a Linux worker.
        stamps = [(name, size, time // 100) for name, (size, time) in self.stamps()]
        return short_digest(repr((stamps, self.choices, sorted(self.kinds), FORMAT_VERSION)).encode())

    @property
    def choices(self) -> tuple[object, ...]:
        source = self.source
        return source.options.changed(), source.certificate, source.white_region and source.white_region.digest

    def contents(self) -> Contents:
        return read_contents(self.source.path, allow_incomplete=self.source.options.allow_incomplete)

    def without_folders(self, text: str) -> str:
        """Shorten the paths in a message, so that it can be handed on with the results."""
        outside = (path.parent for path in self.source.references.values() if not path.is_relative_to(self.root))
        return without_folders(text, [self.root, self.folder, *outside])


def process(model: Model, task: Task, progress: Progress) -> Outcome:
    """Whatever goes wrong with one scan must not stop the others."""
    try:
        return _process(model, task, progress)
    except Cancelled:
        raise
    except Exception as error:
        if not isinstance(error, CubelensError):
            logging.getLogger(__name__).exception("%s failed", task.name)
        return setback(task, error)


def setback(task: Task, error: Exception) -> Outcome:
    """Turn an error into the scan's outcome. A file that another program holds is no failure."""
    remark = task.without_folders(str(error) if isinstance(error, CubelensError) else repr(error))
    status = "waiting" if is_file_in_use(error) else "failed"
    return Outcome(task.name, status, remark if isinstance(error, CubelensError) else remark[:200])


def _process(model: Model, task: Task, progress: Progress) -> Outcome:
    state = task.state()  # first, so that a file that changes meanwhile is done again
    cube = open_source(task.source, progress.part(0, 0.1)).renamed(task.name)
    run = model.apply(cube, progress=progress.part(0.1, 0.6))
    (result,) = run.scans
    facts, cautions = checks(model, result)
    tables = {} if model.outputs else {"clusters": sizes_table(run)}
    if scan := _with_objects(run, progress.part(0.6, 0.7)):
        tables["objects"] = object_table([scan], run, progress.part(0.7, 0.9), dated=False)
        facts["objects"] = len(tables["objects"]) - 1
        if not facts["objects"]:
            cautions.append("0 objects found.")
    facts |= _averages(model, result)
    writers, used = scan_writers(run, task.kinds), cube.source.references if cube.source else {}
    outcome = Outcome(
        task.name,
        "done",
        " ".join(cautions),
        facts,
        tuple(writers),
        tuple(map(task.without_folders, (*cube.notes, *result.notes))),
        state,
        {role: name_below(task.root, path) for role, path in used.items()},
    )
    record = Record(outcome, tables, Checksums.of(cube.raster, progress.muted()).content())
    replace_files(task.folder, writers | {record_file(task.name): record.write}, progress=progress.part(0.9, 1))
    return outcome


def _averages(model: Model, result: ScanResult) -> dict[str, float]:
    if result.values is None:
        return {}
    known = result.values.array[result.labels > 0]
    means = known.mean(axis=0, dtype=float) if len(known) else np.full(len(model.outputs), np.nan)
    return {f"{output.name}, mean of pixels": float(mean) for output, mean in zip(model.outputs, means, strict=True)}


def _with_objects(run: Run, progress: Progress) -> Scan | None:
    routine, (result,), cube = run.model.routine, run.scans, run.scans[0].its_cube()
    if routine.objects is None or cube.source is None:
        return None
    known = {_identity(step.rule): step for step in cube.mask.steps if step.rule}  # so that nothing is labelled twice
    steps = (
        rule.step_from(result, "clusters")
        if isinstance(rule, InClusters) and _identity(rule) == _identity(replace(rule, model=run.model))
        else known.get(_identity(rule)) or rule.step(cube, progress)
        for rule in routine.object_mask
    )
    mask = Mask(tuple(steps))
    if not (mask.steps or isinstance(routine.objects, GridSettings)):
        raise CubelensError("The model's objects were masked by regions alone, which do not carry over to other scans.")
    scan = Scan(cube.name, cube.source, cube.shape[:2], cube.signature, cube, geometry=routine.geometry, mask=mask)
    return replace(scan, objects=scan.segmented(routine.objects, routine.grid_box, progress))


def _identity(rule: Rule) -> Any:
    """Read from a file, one model may have become two objects."""
    return (type(rule.model), rule.model.means.tobytes(), rule.labels) if isinstance(rule, InClusters) else rule
