"""Opening tables in the background: as the project's lab table, as lab values for its spectra, or as a library."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from cubelens.engine.analyses.association.screening import MIN_SAMPLES
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import counted, shortened
from cubelens.engine.io.grids import TABLE_SUFFIXES
from cubelens.engine.lab.joining import choose_join, join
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
    """Read tables in the background, and add them to the experiment.

    A table of only a few spectra without lab values is taken for a library, and is opened together with the
    `libraries`.
    """

    def work(progress: Progress) -> dict[Path, LabTable | CubelensError]:
        read: dict[Path, LabTable | CubelensError] = {}
        for path, _ in progress.each(paths):
            try:
                read[path] = read_lab_table(path)
            except CubelensError as error:
                read[path] = error
        return read

    def done(read: dict[Path, LabTable | CubelensError]) -> None:
        library_tables = []
        for path, table in read.items():
            if isinstance(table, CubelensError):
                _handle_error(parent, workspace, path, table)
            elif _has_only_spectra(table) and len(table.rows) < MIN_SAMPLES:
                library_tables.append(path)
            else:
                _add_table(parent, workspace, path, table)
        if library_tables or libraries:
            open_library(parent, workspace, [*libraries, *library_tables])

    workspace.jobs.submit(work, done, title="Reading tables")


def _has_only_spectra(table: LabTable) -> bool:
    """Return whether a table has spectra and no lab values, as a library does."""
    return bool(table.spectra) and not any(map(table.is_numeric, table.others))


def _add_table(parent: QWidget, workspace: Workspace, path: Path, table: LabTable) -> None:
    """Join a table to the current one if they hold spectra and lab values of the same samples, or else replace it."""
    current = workspace.experiment.lab
    if current and bool(current.spectra) != bool(table.spectra):
        try:
            _use_table(workspace, with_values(*((current, table) if current.spectra else (table, current))))
            return
        except NoSharedIds as error:
            if error.has_equal_rows:
                workspace.show_error(error, _join_actions(workspace, error, [table]))
                return
    _use_table(workspace, table)
    texts = [f"{table.name} has taken the place of {current.name}. Undo brings that back."] if current else []

    def as_library() -> None:
        workspace.edit_lab("Open as a library", current)
        open_library(parent, workspace, [path])

    if _has_only_spectra(table):
        texts.append(f"If there are lab values for the spectra in {table.name}, open them next.")
        workspace.notify(" ".join(texts), {"Use as a library": as_library})
    elif texts:
        workspace.notify(texts[0])


def _use_table(workspace: Workspace, table: LabTable) -> None:
    workspace.edit_lab("Open lab table", choose_join(table, workspace.experiment.scans))
    workspace.page_requested.emit("associate")


def _join_actions(
    workspace: Workspace, error: NoSharedIds, alone: Sequence[LabTable]
) -> dict[str, Callable[[], object]]:
    """Return the actions to offer for two tables that share no ids: joining them by order, or using one `alone`."""
    by_order = {"Join by order": lambda: _use_table(workspace, with_values(error.spectra, error.values, by_order=True))}
    singly = {f"Use only {shortened(table.name, 30)}": partial(_use_table, workspace, table) for table in alone}
    return {**by_order, **singly}


def _handle_error(parent: QWidget, workspace: Workspace, path: Path, error: CubelensError) -> None:
    """Ask the user how to go on with a table that could not be read, or else report the error."""
    if isinstance(error, SeveralSheets):
        tables, add = error.tables, partial(_add_table, parent, workspace, path)
        ask_for_choice(parent, path.name, "Which sheet?", list(tables), lambda name: add(tables[name]))
    elif isinstance(error, NoSharedIds):
        workspace.show_error(error, _join_actions(workspace, error, [error.spectra, error.values]))
    else:
        workspace.show_error(error)


def lab_table_status(experiment: Experiment) -> tuple[str, dict[str, str]]:
    """Return a sentence on what the lab table is joined to, and a note on each problem under its short form."""
    table = experiment.lab
    if table is None:
        return "Open a lab sheet or a table of spectra, or type the values.", {}
    if table.joined_to == "spectra":
        notes = {note: note for note in table.every_note}
        return f"{table.name}: {counted(len(table.rows), 'row')} with spectra.", notes
    joined = join(table, experiment.scans)
    if not joined.rows and not joined.without_row and not joined.repeated:
        advice = " Find them in the step Samples." if table.joined_to == "objects" else ""
        return f"{table.name}: there are no {table.joined_to} to join it to yet.{advice}", {}
    notes = {f"{phrase}.": note for phrase, note in zip(joined.mismatches, joined.notes, strict=True)}
    return f"{table.name}: joined to {counted(len(joined.rows), table.joined_to.removesuffix('s'))}.", notes
