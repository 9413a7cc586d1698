"""Opening tables in the background: as the project's lab table, as lab values for its spectra, or as a library."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import cast

from PySide6.QtWidgets import QWidget

from cubelens.engine.analyses.association.screening import FEWEST
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import counted, shortened
from cubelens.engine.io.grids import TABLE_SUFFIXES
from cubelens.engine.lab.joining import best_joined, join
from cubelens.engine.lab.merging import NoSharedIds, with_values
from cubelens.engine.lab.reading import SeveralSheets, read_lab_table
from cubelens.engine.lab.table import LabTable
from cubelens.engine.project.experiment import Experiment
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.dialogs import ask_for_choice
from cubelens.gui.workflows.libraries import open_library

LAB_FILTER = f"Tables ({' '.join('*' + suffix for suffix in TABLE_SUFFIXES)})"


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES


def open_tables(parent: QWidget, workspace: Workspace, paths: Sequence[Path], libraries: Sequence[Path] = ()) -> None:
    """Tables that turn out to be known spectra are opened together with the `libraries`."""

    def work(progress: Progress) -> dict[Path, LabTable | CubelensError]:
        read: dict[Path, LabTable | CubelensError] = {}
        for path, _ in progress.each(paths):
            try:
                read[path] = read_lab_table(path)
            except CubelensError as error:
                read[path] = error
        return read

    def done(read: dict[Path, LabTable | CubelensError]) -> None:
        known = [path for path, table in read.items() if _is_bare(table) and len(cast(LabTable, table).rows) < FEWEST]
        for path, table in read.items():
            if isinstance(table, CubelensError):
                _ask(parent, workspace, path, table)
            elif path not in known:
                _add(parent, workspace, path, table)
        if known or libraries:
            open_library(parent, workspace, [*libraries, *known])

    workspace.jobs.submit(work, done, title="Reading tables")


def _is_bare(table: LabTable | CubelensError) -> bool:
    """Whether it has spectra and no lab values, as a library does."""
    return isinstance(table, LabTable) and bool(table.spectra) and not any(map(table.is_numeric, table.others))


def _add(parent: QWidget, workspace: Workspace, path: Path, table: LabTable) -> None:
    """Spectra and lab values of the same samples are joined. Any other table takes the place of the one before."""
    held = workspace.experiment.lab
    if held and bool(held.spectra) != bool(table.spectra):
        try:
            _take(workspace, with_values(*((held, table) if held.spectra else (table, held))))
        except NoSharedIds as error:
            if error.has_equal_rows:
                workspace.complain(error, _ways_to_join(workspace, error, [table]))
                return
        else:
            return
    _take(workspace, table)
    texts = [f"{table.name} has taken the place of {held.name}. Undo brings that back."] if held else []

    def as_library() -> None:
        workspace.edit_lab("Open as a library", held)
        open_library(parent, workspace, [path])

    if _is_bare(table):
        texts.append(f"If there are lab values for the spectra in {table.name}, open them next.")
    if texts:
        workspace.tell(" ".join(texts), {"Use as a library": as_library} if _is_bare(table) else {})


def _take(workspace: Workspace, table: LabTable) -> None:
    workspace.edit_lab("Open lab table", best_joined(table, workspace.experiment.scans))
    workspace.asked_for.emit("Associate")


def _ways_to_join(
    workspace: Workspace, error: NoSharedIds, alone: Sequence[LabTable]
) -> dict[str, Callable[[], object]]:
    by_order = {"Join by order": lambda: _take(workspace, with_values(error.spectra, error.values, by_order=True))}
    return by_order | {f"Use only {shortened(table.name, 30)}": partial(_take, workspace, table) for table in alone}


def _ask(parent: QWidget, workspace: Workspace, path: Path, error: CubelensError) -> None:
    if isinstance(error, SeveralSheets):
        tables = error.tables
        ask_for_choice(
            parent, path.name, "Which sheet?", list(tables), lambda name: _add(parent, workspace, path, tables[name])
        )
    elif isinstance(error, NoSharedIds):
        workspace.complain(error, _ways_to_join(workspace, error, [error.spectra, error.values]))
    else:
        workspace.complain(error)


def lab_state(experiment: Experiment) -> tuple[str, list[str]]:
    """How far the table is joined, and what is amiss."""
    table = experiment.lab
    if table is None:
        return "Open a lab sheet or a table of spectra, or type the values.", []
    if table.joined_to == "spectra":
        return f"{table.name}: {counted(len(table.rows), 'row')} with spectra.", list(table.every_note)
    joined = join(table, experiment.scans)
    if not joined.rows and not joined.without_row and not joined.repeated:
        advice = " Mask out the background, then use the Objects tab." if table.joined_to == "objects" else ""
        return f"{table.name}: there are no {table.joined_to} to join it to yet.{advice}", []
    return f"{table.name}: joined to {counted(len(joined.rows), table.joined_to.removesuffix('s'))}.", joined.notes
