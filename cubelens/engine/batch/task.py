"""One scan of a batch. Its record is written last, so a scan with a record is whole."""

from __future__ import annotations

import hashlib
import json
import logging
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from cubelens.engine.batch.checks import checks
from cubelens.engine.errors import Cancelled, CubelensError
from cubelens.engine.export.object_table import object_table
from cubelens.engine.export.results import scan_writers
from cubelens.engine.export.tables import Table, sizes_table
from cubelens.engine.files import write_file, write_files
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

RECORDS = ".batch"


@dataclass(frozen=True)
class Task:
    name: str
    source: Source
    folder: Path
    kinds: tuple[str, ...]

    @property
    def record(self) -> Path:
        return self.folder / RECORDS / f"{self.name}.json"

    def references(self) -> Candidates:
        """Those that were picked, and those that lie beside its scan now."""
        return reference_candidates(self.source, self._contents())

    def state(self) -> str:
        """Changes whenever its result would, as it may with a new format. Raises if one of its files is incomplete."""
        source, references = self.source, (path for paths in self.references().values() for path in paths)
        contents = [self._contents(), *map(read_contents, references)]
        stamps = [(file.name, stamp_of(file)) for one in contents for file in (one.path, *one.files)]
        choices = source.options.changed(), source.certificate, source.white_region and source.white_region.digest
        return hashlib.sha256(repr((stamps, choices, sorted(self.kinds), FORMAT_VERSION)).encode()).hexdigest()[:24]

    def _contents(self) -> Contents:
        return read_contents(self.source.path, allow_incomplete=self.source.options.allow_incomplete)


@dataclass(frozen=True)
class Outcome:
    name: str
    status: str
    """'waiting', 'done' or 'failed'."""
    remark: str = ""
    """Why it waits or has failed, or what the checks found."""
    facts: dict[str, float] = field(default_factory=dict)
    """Its row in the table of scans."""
    files: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    state: str = ""


def process(model: Model, task: Task, progress: Progress) -> Outcome:
    """Whatever goes wrong with one scan must not stop the others."""
    try:
        return _process(model, task, progress)
    except Cancelled:
        raise
    except Exception as error:
        if not isinstance(error, CubelensError):
            logging.getLogger(__name__).exception("%s failed", task.name)
        return Outcome(task.name, "failed", str(error) if isinstance(error, CubelensError) else f"{error!r:.200}")


def read_record(path: Path) -> tuple[Outcome, dict[str, Table]]:
    try:
        record = json.loads(path.read_bytes())
        tuples = {key: tuple(record["outcome"][key]) for key in ("files", "notes")}
        return Outcome(**record["outcome"] | tuples), record["tables"]
    except (OSError, ValueError, KeyError, TypeError):
        return Outcome(path.stem, "waiting"), {}


def write_record(path: Path, outcome: Outcome, tables: dict[str, Table]) -> None:
    text = json.dumps({"outcome": vars(outcome), "tables": tables}, default=np.generic.item)
    write_file(path, lambda scratch: scratch.write_text(text, encoding="utf-8"))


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
    written = write_files(task.folder, scan_writers(run, task.kinds), overwrite=True, progress=progress.part(0.9, 1))
    outcome = Outcome(
        task.name,
        "done",
        " ".join(cautions),
        facts,
        tuple(path.name for path in written),
        (*cube.notes, *result.notes),
        state,
    )
    write_record(task.record, outcome, tables)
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
