"""Loading the user's plugins in the background."""

from collections.abc import Callable

from cubelens.gui.state.workspace import Workspace
from cubelens.gui.workflows.reopening import check_disk
from cubelens.plugins import registry


def load_plugins(workspace: Workspace, then: Callable[[], object] = lambda: None) -> None:
    def loaded(plugin_registry: registry.PluginRegistry) -> None:
        workspace.use_plugins(plugin_registry)
        if plugin_registry.own_readers:
            check_disk(workspace, new_readers=True)
        if plugin_registry.problems:
            workspace.show_error("\n".join(plugin_registry.problem_messages))
        then()

    # Essential, so that opening a project straight away does not cancel it.
    workspace.jobs.submit(lambda _: registry.reload(), loaded, title="Loading plugins", essential=True)


def reload_plugins(workspace: Workspace) -> None:
    """Load the plugins at the user's request, and say so if all went well."""

    def confirm() -> None:
        if not workspace.plugin_registry.problems:
            workspace.notify("The plugins were reloaded.")

    workspace.user_acted.emit()
    load_plugins(workspace, confirm)
