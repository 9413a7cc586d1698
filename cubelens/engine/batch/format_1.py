"""Resuming a batch of format 1, which knew a capture only by the names, sizes and times of its files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cubelens.engine.batch.places import Places, name_below, without_folders
from cubelens.engine.batch.records import RECORDS, Entry, Index, Record, record_file
from cubelens.engine.batch.task import Task, process
from cubelens.engine.core.digests import short_digest
from cubelens.engine.core.errors import CubelensError, FileInUse
from cubelens.engine.core.files import Writer, from_relative, scratch_folder
from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.opening import open_source
from cubelens.engine.cube.signature import signature_of
from cubelens.engine.cube.verdict import Verdict
from cubelens.engine.io.formats.stored import library_errors
from cubelens.engine.io.quantity import Quantity
from cubelens.engine.model.model import Model
from cubelens.engine.project.scan_locations import common_folder
from cubelens.engine.report.table import Table


def upgrade_index(folder: Path, stored: dict[str, Any]) -> tuple[Index, dict[str, Writer]]:
    """Convert a stored index to today's format. Also return writers that cut the folders out of the stored remarks."""
    paths = {name: from_relative(folder, place) for place, name in stored["names"].items()}
    common, places = common_folder([path.parent for path in paths.values()]), Places(folder)
    scans, writers = {}, dict[str, Writer]()
    for name, path in paths.items():
        folders = tuple(part for part in path.parent.parts if name.startswith(f"{part}_{path.stem}"))[-1:]
        scans[name] = Entry(places.of(path), name_below(common or path.parent, path), folders)
        if (record := Record.read(folder / record_file(name))) and record.outcome.status != "done":
            remark = without_folders(record.outcome.remark, [*path.parents, folder])
            writers[record_file(name)] = Record(replace(record.outcome, remark=remark)).write
    return Index(stored["model"], scans, frozenset(stored["files"])), writers


def states(task: Task, stem: str, earlier_stems: Sequence[str]) -> list[str]:
    """Compute the state that format 1 would have recorded for a capture, now called `stem`, under each earlier name."""
    stamps, rest = task.stamps(), (task.choices, sorted(task.kinds))
    renamed = ([(_with_earlier_stem(name, stem, old), stamp) for name, stamp in stamps] for old in earlier_stems)
    return [short_digest(repr((one, *rest)).encode()) for one in renamed]


def gives_same_result(model: Model, task: Task, progress: Progress) -> bool:
    """Tell whether a capture gives the result that is stored under the task's name.

    This is the last resort for recognising a capture whose files have new times.
    """
    if not (earlier := Record.read(task.folder / record_file(task.name))):
        return False
    if _is_misread_training_scan(model, task, progress):
        return True
    with scratch_folder(task.folder) as scratch:
        (scratch / RECORDS).mkdir()
        if (outcome := process(model, replace(task, folder=scratch, kinds=("labels",)), progress)).status == "waiting":
            raise FileInUse(outcome.remark)
        if not (trial := Record.read(scratch / record_file(task.name))):
            raise CubelensError(outcome.remark)
        images = set(outcome.files) & set(earlier.outcome.files)
        return _same_numbers(earlier, trial) and all(_same_image(scratch / one, task.folder / one) for one in images)


def _is_misread_training_scan(model: Model, task: Task, progress: Progress) -> bool:
    """Tell whether the model was fitted on this capture as format 1 misread it, so that its result differs today."""
    cube = open_source(task.source, progress)
    scan, *references = (raster.with_metadata(notes=()) for raster in (cube.raster, *cube.references.values()))
    by_role = dict(zip(cube.references, references, strict=True))
    then = signature_of(scan, by_role, cube.source or task.source, Verdict(Quantity.UNKNOWN), ()).content
    return then != cube.signature.content and any(then == one.content for one in model.trained_on)


def _with_earlier_stem(file: str, stem: str, earlier: str) -> str:
    before, found, after = file.rpartition(f"{stem}.")
    return f"{before}{earlier}.{after}" if found else file


def _same_image(ours: Path, theirs: Path) -> bool:
    import tifffile

    with library_errors(theirs, "a TIFF file"):
        return not theirs.exists() or _are_close(tifffile.imread(ours), tifffile.imread(theirs))


def _numbers(record: Record) -> dict[tuple[str, object], Sequence[object]]:
    """Return a record's numeric columns by table and title, less the white's age, which copying may have changed."""
    facts = {title: value for title, value in record.outcome.facts.items() if title != "hours_from_white"}
    tables: dict[str, Table] = {"scans": [list(facts), list(facts.values())], **record.tables}
    return {
        (name, title): column
        for name, rows in tables.items()
        for title, *column in zip(*rows, strict=True)
        if all(isinstance(value, int | float) for value in column)
    }


def _same_numbers(earlier: Record, trial: Record) -> bool:
    ours, theirs = _numbers(earlier), _numbers(trial)
    return all(_are_close(ours[key], theirs[key]) for key in ours.keys() & theirs.keys())


def _are_close(ours: Any, theirs: Any) -> bool:
    return np.shape(ours) == np.shape(theirs) and np.allclose(ours, theirs, rtol=1e-5, atol=1e-7, equal_nan=True)
