"""The Plugins window: every measure, where it came from and whether it works."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFontDatabase
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from cubelens.engine.core.errors import file_errors
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ChangeTracker, ItemList, button, column, enable, row, tooltip
from cubelens.gui.widgets.dialogs import ask_for_text, open_in_system
from cubelens.gui.widgets.theme import ALERT
from cubelens.plugins import check_measure, registry
from cubelens.plugins.discovery import Plugin, user_folder


class PluginWindow(QDialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent)
        self.setWindowTitle("Plugins")
        self.resize(820, 560)
        self._workspace, self._seen = workspace, ChangeTracker()
        self._plugins: list[Plugin] = []
        self._awaits_check = False
        self.list = ItemList("", columns=3, wide=1)
        self.list.setHeaderHidden(False)
        self.list.setHeaderLabels(["Measure", "Origin", "Status"])
        self.details = QPlainTextEdit(readOnly=True)
        self.details.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.check = button("Check", lambda: workspace.load_plugins(self._check))  # so that edits are checked too
        reload = button("Reload", workspace.reload_plugins, "Take up changes to the plugin files (F5)")
        reload.setShortcut("F5")
        buttons = (
            button("New from template…", lambda: ask_for_text(self, "New plugin", "Name of the measure", self._create)),
            button("Open folder", self._open_folder, str(user_folder())),
            reload,
            self.check,
            button("Close", self.close),
        )
        for each in buttons:
            each.setAutoDefault(False)
        self.setLayout(column(self.list, self.details, row(*buttons[:-1], None, buttons[-1]), margin=10))
        self.list.currentItemChanged.connect(self._show_current)
        workspace.changed.connect(self._refresh)
        workspace.jobs.busy_changed.connect(self._forget_cancelled_check)
        workspace.noticed.connect(lambda notice: self._show_details(notice.text) if notice.is_error else None)
        self._refresh()

    @property
    def _current(self) -> Plugin | None:
        row = self.list.currentIndex().row()
        return self._plugins[row] if 0 <= row < len(self._plugins) else None

    def _refresh(self) -> None:
        if not self._seen.is_new("plugins", self._workspace.plugin_registry):
            return
        wanted = self._current or Plugin("", "")
        built_in = registry.built_in().plugins
        self._plugins = sorted(self._workspace.plugin_registry.plugins, key=lambda plugin: plugin in built_in)
        items = self.list.set_item_count(len(self._plugins))
        for item, plugin in zip(items, self._plugins, strict=True):
            for number, text in enumerate((plugin.name, plugin.origin, _status(plugin))):
                item.setText(number, text)
                item.setToolTip(number, tooltip(plugin.problem or text))
                item.setData(number, Qt.ItemDataRole.ForegroundRole, QColor(ALERT) if plugin.problem else None)
        self._select(wanted)

    def _select(self, wanted: Plugin) -> None:
        """Select the plugin that is most like `wanted`, since an edit can change a plugin's name."""
        likeness = [(plugin.origin == wanted.origin, plugin.name == wanted.name) for plugin in self._plugins]
        self.list.setCurrentIndex(self.list.model().index(likeness.index(max(likeness)), 0))
        self._show_current()

    def _show_current(self) -> None:
        plugin = self._current
        kind = plugin.kind if plugin else None
        problem = plugin.problem if plugin else ""
        self._show_details(f"{kind.id}: {kind.summary}" if kind else problem)
        tip = "Load it again, and try it against the plugin contract"
        enable(self.check, "" if plugin else "Select a measure.", tip)

    def _show_details(self, text: str, *, awaits_check: bool = False) -> None:
        self._awaits_check = awaits_check
        self.details.setPlainText(text)

    def _check(self) -> None:
        if self._current and (kind := self._current.kind):
            self._show_details("Checking…", awaits_check=True)
            self._workspace.jobs.submit(lambda _: str(check_measure(kind)), self._show_details, title="Checking")

    def _forget_cancelled_check(self, is_busy: bool) -> None:
        if not is_busy and self._awaits_check:
            self._show_current()

    def _create(self, name: str) -> None:
        def show_new(path: Path) -> None:
            self._select(Plugin(name, str(path)))
            self._show_details(f"Edit this file, then press Reload or Check:\n\n{path}")
            open_in_system(path.parent)  # not the file: on Windows, opening a .py runs it

        self._workspace.jobs.submit(
            lambda _: registry.new_plugin(name), lambda path: self._workspace.load_plugins(lambda: show_new(path))
        )

    def _open_folder(self) -> None:
        def make(_: object) -> None:
            with file_errors("make", user_folder()):
                user_folder().mkdir(parents=True, exist_ok=True)

        self._workspace.jobs.submit(make, lambda _: open_in_system(user_folder()))


def _status(plugin: Plugin) -> str:
    if plugin.kind is None:
        return "Failed"
    return "Loaded" if plugin.kind.has("update") else "Loaded, with medoids"
