"""Adding panels to the project's figure, and saving a composed figure."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QWidget

from cubelens.engine.export.caption import export_composition, panel_of_run
from cubelens.engine.model.run import Run
from cubelens.engine.report.composition import Composition, Panel
from cubelens.gui.plots.panel_source import AsPanel, PanelJob
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.workflows.exporting import FIGURE_FILTERS, ask_and_write

FIGURE_PAGE = "figure"


def add_to_figure(workspace: Workspace, panel: Panel) -> None:
    """Add a panel as one step that can be undone, and say which letter it has."""
    with workspace.showing_errors():
        figure = replace(workspace.experiment.figure, panels=(*workspace.experiment.figure.panels, panel))
        edit_figure(workspace, "Add to figure", figure)
        show = partial(workspace.page_requested.emit, FIGURE_PAGE)
        workspace.notify(f"Added as panel {figure.letters[-1]}.", {"Show": show})


def add_in_background(workspace: Workspace, job: PanelJob | None) -> None:
    if job:
        workspace.jobs.submit(job, partial(add_to_figure, workspace), title="Adding to the figure")
    else:
        workspace.notify("There is nothing here yet to add to the figure.")


def edit_figure(workspace: Workspace, title: str, figure: Composition) -> None:
    workspace.edit(title, replace(workspace.experiment, figure=figure))


def as_panel_of(workspace: Workspace, run: Run | None, **fields: str) -> AsPanel:
    """Return the function that makes a panel with these fields, and with the methods of a run if there is one."""
    return partial(panel_of_run, workspace.experiment.linked(run), **fields) if run else partial(Panel, **fields)  # type: ignore[arg-type]


def save_composition(parent: QWidget, workspace: Workspace, figure: Composition, name: str = "Figure") -> None:
    """Ask for a file name, and then write a figure and its caption in the background."""
    ask_and_write(parent, workspace, "Save figure", f"{name}.png", FIGURE_FILTERS, partial(export_composition, figure))
