"""Opening a lab table in the background."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from cubelens.engine.io.grids import TABLE_SUFFIXES
from cubelens.engine.lab.joining import best_joined, join
from cubelens.engine.lab.reading import SeveralSheets, read_lab_table
from cubelens.engine.lab.table import LabTable
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.wording import counted
from cubelens.gui.dialogs import ask_for_choice
from cubelens.gui.workspace import Workspace

LAB_FILTER = f"Tables ({' '.join('*' + suffix for suffix in TABLE_SUFFIXES)})"


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES


def open_lab_table(parent: QWidget, workspace: Workspace, path: Path) -> None:
    def take(table: LabTable) -> None:
        replaced = workspace.experiment.lab
        workspace.edit_lab("Open lab table", best_joined(table, workspace.experiment.scans))
        workspace.asked_for.emit("Associate")
        if replaced:
            workspace.tell(f"{table.name} has taken the place of {replaced.name}. Undo brings that back.")

    def failed(error: Exception) -> None:
        if isinstance(error, SeveralSheets):
            tables = error.tables
            ask_for_choice(parent, path.name, "Which sheet?", list(tables), lambda name: take(tables[name]))
        else:
            workspace.complain(error)

    workspace.jobs.submit(lambda _: read_lab_table(path), take, failed=failed, title=f"Reading {path.name}")


def lab_state(experiment: Experiment) -> tuple[str, list[str]]:
    """How far the table is joined, and what is amiss."""
    table = experiment.lab
    if table is None:
        return "Open a lab sheet or a table of spectra, or type the values.", []
    if table.joined_to == "spectra":
        return f"{table.name}: {counted(len(table.rows), 'row')} with spectra.", list(table.notes)
    joined = join(table, experiment.scans)
    if not joined.rows and not joined.without_row and not joined.repeated:
        advice = " Mask out the background, then use the Objects tab." if table.joined_to == "objects" else ""
        return f"{table.name}: there are no {table.joined_to} to join it to yet.{advice}", []
    return f"{table.name}: joined to {counted(len(joined.rows), table.joined_to.removesuffix('s'))}.", joined.notes
