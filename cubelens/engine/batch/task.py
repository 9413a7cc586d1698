"""Processing one scan of a batch. Its record is written last, so a scan that has a record is complete."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cubelens.engine.batch.checks import checks
from cubelens.engine.batch.content import Checksums
from cubelens.engine.batch.places import name_below, without_folders
from cubelens.engine.batch.records import FACTORS, Outcome, Record, record_file
from cubelens.engine.core.digests import short_digest
from cubelens.engine.core.errors import Cancelled, CubelensError, is_file_in_use
from cubelens.engine.core.files import replace_files
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.statistics import mean_and_spread
from cubelens.engine.cube.opening import open_source
from cubelens.engine.cube.reference_search import Candidates, reference_candidates
from cubelens.engine.export.results import scan_writers
from cubelens.engine.io.formats import read_contents
from cubelens.engine.io.raster import stamp_of
from cubelens.engine.io.source import Source
from cubelens.engine.model.model import Model
from cubelens.engine.model.run import ScanResult
from cubelens.engine.model.tables import sizes_table
from cubelens.engine.project.format_version import FORMAT_VERSION
from cubelens.engine.traits.applied import applied_sources, scans_of
from cubelens.engine.traits.measuring import trait_table
from cubelens.engine.traits.table import TraitTable


@dataclass(frozen=True)
class Task:
    """One scan to process, with the folder and the kinds of export for its results."""

    name: str
    source: Source
    folder: Path
    kinds: tuple[str, ...]
    root: Path
    """The scans' common folder. The results name nothing above it."""

    def references(self) -> Candidates:
        """Return the references that were picked, and those that lie beside the scan now."""
        return reference_candidates(self.source, self.source.read_contents())

    def stamps(self) -> list[tuple[str, tuple[int, int]]]:
        """List the name, size and time of the scan's and its references' files. Raise an error if one is incomplete."""
        references = (path for paths in self.references().values() for path in paths)
        contents = [self.source.read_contents(), *map(read_contents, references)]
        return [(file.name, stamp_of(file)) for one in contents for file in (one.path, *one.files)]

    def state(self) -> str:
        """Return a digest that changes whenever the result would. Raise an error if a file is incomplete.

        The format's version is part of it, since a new format may read the same files differently.
        """
        # Windows knows times to 100 ns, and must agree with a Linux worker.
        stamps = [(name, size, time // 100) for name, (size, time) in self.stamps()]
        return short_digest(repr((stamps, self.choices, sorted(self.kinds), FORMAT_VERSION)).encode())

    @property
    def choices(self) -> tuple[object, ...]:
        source = self.source
        return source.options.changed(), source.certificate, source.white_region and source.white_region.digest

    def without_folders(self, text: str) -> str:
        """Shorten the paths in a message, so that it can be handed on with the results."""
        outside = (path.parent for path in self.source.references.values() if not path.is_relative_to(self.root))
        return without_folders(text, [self.root, self.folder, *outside])


def process(model: Model, task: Task, progress: Progress) -> Outcome:
    """Process a scan. An error becomes its outcome, since one scan must not stop the others."""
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
    run = model.apply(cube, progress=progress.part(0.1, 0.7))
    (result,) = run.scans
    facts, cautions = checks(model, result)
    tables = {"clusters": sizes_table(run)} if model.has_labels else {}
    traits = None
    if result.objects:
        (scan,) = scans_of(run)
        # The design is joined when the table over all scans is written, so that a new sheet costs no new work.
        sources = applied_sources(run, [replace(scan, factors={})], progress.part(0.7, 0.8))
        traits = trait_table(sources, progress.part(0.8, 0.9), spectra=sources.choice.spectra, dated=False)
        tables["objects"] = replace(traits, hidden=()).wide()
        tables[FACTORS] = [list(scan.factors), list(scan.factors.values())]
    if model.layers:
        facts |= _averages(model, result, traits, progress.muted())
    writers, used = scan_writers(run, task.kinds), cube.source.references if cube.source else {}
    notes = tuple(map(task.without_folders, (*cube.notes, *result.notes)))
    references = {role: name_below(task.root, path) for role, path in used.items()}
    outcome = Outcome(task.name, "done", " ".join(cautions), facts, tuple(writers), notes, state, references)
    record = Record(outcome, tables, Checksums.of(cube.raster, progress.muted()).content())
    replace_files(task.folder, writers | {record_file(task.name): record.write}, progress=progress.part(0.9, 1))
    return outcome


def _averages(model: Model, result: ScanResult, traits: TraitTable | None, progress: Progress) -> dict[str, float]:
    """Return each layer's mean over a scan's objects or, without any, the prediction for the scan as one sample."""
    names = [layer.name for layer in model.layers]
    if traits:
        own = [
            column for column in traits.columns if column.layer is not None and column.run and column.run.model is model
        ]
        values = np.array([column.values for column in own]).T
    else:
        sample = result.inside.array if result.inside else result.labels > 0
        (whole,) = model.predict_objects(result, sample.view(np.uint8), 1, progress)
        values = np.array([whole.cells[: len(names)]] if whole.cells else [], float)
    means = mean_and_spread(values.reshape(-1, len(names)))[0]
    return {f"{name}, mean": float(mean) for name, mean in zip(names, means, strict=True)}
