"""Reading and saving a project folder. Every file that a save refers to is on disk before `project.json` names it."""

from __future__ import annotations

import json
import shutil
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from cattrs import ForbiddenExtraKeysError

from cubelens.engine.core.converter import converter
from cubelens.engine.core.errors import CubelensError, file_errors
from cubelens.engine.core.files import move, sweep_scratch, write_file, write_files
from cubelens.engine.core.plugin import MakePlugin
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.version import VERSION
from cubelens.engine.cube.library import KnownSpectrum
from cubelens.engine.lab.design import Design
from cubelens.engine.model.record import Json
from cubelens.engine.model.trait_choice import TraitChoice
from cubelens.engine.preparation.stored import settings_from_json, settings_json
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.project.format_version import FORMAT_VERSION, refuse_newer
from cubelens.engine.project.run_file import read_run_file, write_run_file
from cubelens.engine.project.scan_records import RecordReader, RecordWriter, StoredScan
from cubelens.engine.report.composition import Composition
from cubelens.engine.report.legend import Entry

INDEX = "project.json"
SPARE_INDEX = "project.spare.json"
LOCK = ".lock"
FORMAT = "cubelens-project"
LITTER = (LOCK, ".DS_Store", "desktop.ini", "Thumbs.db")


class ProjectInUse(CubelensError):
    """Another window holds the project's lock."""


def project_at(path: Path) -> Path | None:
    """Return the project folder if `path` is one or is its `project.json`, and otherwise None."""
    folder = path.parent if path.name == INDEX else path
    with file_errors("read", path):
        return folder.absolute() if any((folder / name).is_file() for name in (INDEX, SPARE_INDEX)) else None


@dataclass
class ProjectContents:
    """A project as it was read. Its scans are offline until their cubes are opened."""

    experiment: Experiment = field(default_factory=Experiment)
    problems: list[str] = field(default_factory=list)
    legends: Json = field(default_factory=dict)
    """The stored legend of each run by id, also of runs that are deleted or could not be opened."""
    names: dict[str, str] = field(default_factory=dict)
    """The name of each run by id, kept in the same way as the legends."""
    scan_names: dict[str, list[str]] = field(default_factory=dict)
    """The current names of each run's scans, kept likewise. The run's own file has their first names."""
    scans: dict[str, StoredScan] = field(default_factory=dict)
    parts: set[str] = field(default_factory=set)
    """The names of the part files that were found intact."""
    unread_sheets: list[Json] = field(default_factory=list)
    """The records of the lab sheets that could not be read, which a save keeps."""
    unread_figure: str | None = None
    """The name of a figure's file that could not be read, which a save keeps until there is a new figure."""


class DamagedIndex(CubelensError):
    """A project's `project.json` cannot be understood."""

    def __init__(self, folder: Path) -> None:
        super().__init__(
            f"{folder / INDEX} is damaged, or is not from Cubelens. "
            "Nothing was changed. Each file in its runs folder can still be applied as a saved model."
        )


def read_index(folder: Path) -> Json:
    """Read a project's `project.json`, or its spare copy if that is damaged."""
    try:
        return _read_index_file(folder / INDEX)
    except DamagedIndex:
        return _read_index_file(folder / SPARE_INDEX)


def _read_index_file(path: Path) -> Json:
    with file_errors("read", path):
        content = path.read_bytes() if path.exists() or not path.parent.exists() else b""
    try:
        index = json.loads(content)
        if index["format"] != FORMAT:
            raise ValueError(index["format"])
        refuse_newer(path.parent.name, index["format_version"])
    except (ValueError, KeyError, TypeError) as error:
        raise DamagedIndex(path.parent) from error
    return index


def read_project(folder: Path, make_plugin: MakePlugin, progress: Progress = SILENT) -> ProjectContents:
    """Read a project without changing anything on disk. If its index is damaged, read the spare copy."""
    try:
        return _read_contents(folder / INDEX, make_plugin, progress)
    except DamagedIndex:
        contents = _read_contents(folder / SPARE_INDEX, make_plugin, progress)
        contents.problems.insert(0, f"{INDEX} is damaged, so the project was opened from its spare copy.")
        return contents


def _read_contents(index_file: Path, make_plugin: MakePlugin, progress: Progress) -> ProjectContents:
    folder, index = index_file.parent, _read_index_file(index_file)
    reader = RecordReader(folder, make_plugin)
    try:
        scans = list(map(reader.scan, index["scans"]))
        preparation = settings_from_json(index["preparation"], make_plugin)
        # Earlier formats had one sheet, as 'lab'.
        sheets, unread_sheets = reader.sheets(index.get("sheets", [index.get("lab")]))
        design = Design(sheets, **index.get("design", {}))
        figure = reader.figure(index.get("figure"))
        traits = converter.structure(index.get("traits", {}), TraitChoice)
        # Format 1 stored no unit, since it knew only nm.
        library = tuple(reader.build(KnownSpectrum, {"unit": "nm"} | record) for record in index.get("library", []))
        legends = {key: tuple(Entry(**entry) for entry in legend) for key, legend in index["legends"].items()}
        names = {key: str(name) for key, name in index.get("names", {}).items()}
        scan_names = {key: list(map(str, own)) for key, own in index.get("scan_names", {}).items()}
    except (ValueError, KeyError, TypeError, AttributeError, ForbiddenExtraKeysError) as error:
        raise DamagedIndex(folder) from error
    runs = []
    for path, _ in progress.each(run_files(folder)):
        try:
            run = replace(read_run_file(path, make_plugin), name=names.get(path.stem, ""))
            if len(own := scan_names.get(run.id, ())) == len(run.scans):
                run = run.with_scan_names(dict(zip((one.name for one in run.scans), own, strict=True)))
            legend = legends.get(run.id, ())
            runs.append(run.with_legend(legend) if len(legend) == len(run.model.legend) else run)
        except CubelensError as error:
            reader.problems.append(f"One run could not be opened, and was left as it is. {error}")
    runs.sort(key=lambda run: run.created)
    experiment = Experiment(
        tuple(stored.scan for stored in scans),
        tuple(runs),
        preparation,
        design,
        library,
        traits,
        figure or Composition(),
    )
    problems = list(dict.fromkeys(reader.problems))
    by_name = {stored.scan.name: stored for stored in scans}
    return ProjectContents(
        experiment,
        problems,
        index["legends"],
        names,
        scan_names,
        by_name,
        reader.intact_parts,
        unread_sheets,
        None if figure else index.get("figure"),
    )


def run_files(folder: Path) -> list[Path]:
    return sorted(path for path in (folder / "runs").glob("*.h5") if not path.name.startswith("."))


class Project:
    """A project folder that is locked for writing. The system frees the lock if the program dies."""

    def __init__(self, folder: Path, timeout: float = 0.3) -> None:
        """Lock the folder, waiting `timeout` seconds for a window that is only looking in, or is closing."""
        from filelock import FileLock, Timeout

        self.folder = folder.absolute()
        self._lock = FileLock(self.folder / LOCK, thread_local=False)
        self._known = ProjectContents()  # what this window has itself read or saved; it removes nothing else
        with file_errors("write to", folder):
            folder.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire(timeout=timeout)
            except Timeout:
                raise ProjectInUse(f"{folder.name} is open in another Cubelens window.") from None

    @classmethod
    def create(cls, folder: Path) -> Project:
        with file_errors("write to", folder):
            if folder.exists() and (folder.is_file() or any(path.name not in LITTER for path in folder.iterdir())):
                raise CubelensError(f"{folder} already exists. A project needs a new or empty folder.")
        return cls(folder)

    def read(self, make_plugin: MakePlugin, progress: Progress = SILENT) -> ProjectContents:
        contents = read_project(self.folder, make_plugin, progress)
        self._known = replace(contents)
        sweep_scratch(self.folder, self.folder / "runs", self.folder / "parts")
        return contents

    @property
    def is_whole(self) -> bool:
        """Whether everything in the project could be read."""
        return not self._known.problems

    def save(self, experiment: Experiment) -> None:
        """Write the new parts and runs, then the index.

        The files of deleted runs are set aside, so that undo can restore them.
        """
        known, writer = self._known, RecordWriter(self.folder)
        legends = known.legends | {run.id: list(map(writer.record, run.model.legend)) for run in experiment.runs}
        names = known.names | {run.id: run.name for run in experiment.runs}
        scan_names = known.scan_names | {run.id: [result.name for result in run.scans] for run in experiment.runs}
        by_source = {one.scan.source.identity: one for one in known.scans.values()}  # a source outlasts renaming
        stored = (known.scans.get(scan.name) or by_source.get(scan.source.identity) for scan in experiment.scans)
        design = experiment.design
        unread = (one for one in known.unread_sheets if one["name"] not in [sheet.name for sheet in design.sheets])
        index = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "cubelens_version": VERSION,
            "preparation": settings_json(experiment.preparation),
            "scans": list(map(writer.scan, experiment.scans, stored)),
            "legends": legends,
            "names": {key: name for key, name in names.items() if name},
            "scan_names": scan_names,
            "library": list(map(writer.record, experiment.library)),
            "sheets": [*map(writer.record, design.sheets), *unread],
            "design": {"names": design.names, "link": design.link},
            "traits": converter.unstructure(experiment.traits),
            "figure": writer.figure(experiment.figure) if experiment.figure.panels else known.unread_figure,
        }
        text = json.dumps(index)  # indenting is done in Python, and would hold up the window for a large project
        runs, parts = self.folder / "runs", self.folder / "parts"
        with file_errors("save to", self.folder):
            if not (self.folder / LOCK).exists():
                raise CubelensError(f"Cannot save to {self.folder}: the folder has been moved or removed.")
            intact = {name for name in known.parts & writer.parts.keys() if (parts / name).exists()}
            if new := {name: write for name, write in writer.parts.items() if name not in intact}:
                write_files(parts, new, overwrite=True)
            for run in experiment.runs:
                if not (path := runs / f"{run.id}.h5").exists():
                    write_file(path, partial(write_run_file, run))
                known.experiment = known.experiment.with_run(run)
            for name in (SPARE_INDEX, INDEX):
                write_file(self.folder / name, lambda path: path.write_text(text, encoding="utf-8"))
            for run in known.experiment.runs:
                if not experiment.run(run.id) and (path := runs / f"{run.id}.h5").exists():
                    (self.folder / "deleted").mkdir(exist_ok=True)
                    move(path, self.folder / "deleted" / path.name)
        unused = [parts / name for name in known.parts if name not in text]
        for path in (*unused, *(self.folder / "deleted" / f"{run.id}.h5" for run in experiment.runs)):
            with suppress(OSError):  # the work is saved; a file left over does no harm
                path.unlink()
        known.experiment, known.parts = experiment, set(writer.parts)
        known.legends, known.names, known.scan_names = legends, names, scan_names

    def close(self) -> None:
        self._lock.release()

    def discard(self) -> None:
        """Unlock the project and delete its folder."""
        self.close()
        shutil.rmtree(self.folder, ignore_errors=True)
