"""Saving a learned measure as a plugin, so that it can be chosen like any other."""

from PySide6.QtWidgets import QWidget

from cubelens.engine.analyses.association.model import AssociationModel
from cubelens.engine.prototypes.model import PrototypeModel
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.dialogs import ask_for_text
from cubelens.gui.workflows.plugin_loading import load_plugins
from cubelens.plugins.creating import add_learned


def ask_to_save_measure(parent: QWidget, workspace: Workspace) -> None:
    """Ask for a name, and save the measure of the model in view under it."""
    if not isinstance(model := workspace.model, PrototypeModel | AssociationModel):
        return
    measure = model.measure

    def saved(name: str) -> None:
        load_plugins(workspace)
        workspace.notify(f"{name} is now among the measures for clusters and maps.")

    def save(name: str) -> None:
        workspace.jobs.submit(lambda _: add_learned(measure, name), saved, essential=True)

    ask_for_text(parent, "Save measure", "Name", save)
