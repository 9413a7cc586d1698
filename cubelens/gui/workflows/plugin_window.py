"""The Plugins window: every measure, transform and reader, where it came from and whether it works."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFontDatabase
from PySide6.QtWidgets import QDialog, QMenu, QPlainTextEdit, QPushButton, QWidget

from cubelens.engine.core.errors import file_errors
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.plugin import Plugin
from cubelens.engine.core.wording import sentence_case
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ChangeTracker, ItemList, action, button, column, enable, row, tooltip
from cubelens.gui.widgets.dialogs import ask_for_text, open_in_system, resize_within_screen
from cubelens.gui.widgets.theme import ALERT
from cubelens.gui.workflows.plugin_loading import load_plugins, reload_plugins
from cubelens.gui.workflows.plugin_trial import PluginTrial
from cubelens.plugins import registry
from cubelens.plugins.creating import new_plugin
from cubelens.plugins.discovery import FoundPlugin, user_folder
from cubelens.plugins.kinds import KINDS, check_plugin
from cubelens.plugins.reader_checks import reader_of


class PluginWindow(QDialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent)
        self.setWindowTitle("Plugins")
        resize_within_screen(self, 860, 680)
        self._workspace, self._seen = workspace, ChangeTracker()
        self._plugins: list[FoundPlugin] = []
        self._awaits_check = False
        self.list = ItemList("", columns=4, wide=2)
        self.list.setHeaderHidden(False)
        self.list.setHeaderLabels(["Name", "Kind", "Origin", "Status"])
        self.details = QPlainTextEdit(readOnly=True)
        self.details.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.check = button("Check", lambda: load_plugins(workspace, self._check))  # so that edits are checked too
        reload = button("Reload", partial(reload_plugins, workspace), "Take up changes to the plugin files (F5)")
        reload.setShortcut("F5")
        self.trial = PluginTrial(workspace, self._show_details)
        self.try_button = button("Try on this scan", lambda: load_plugins(workspace, self._try))
        new, menu = QPushButton("New from template"), QMenu(self)
        for noun, kind in KINDS.items():
            ask = partial(ask_for_text, self, "New plugin", f"Name of the {noun}", partial(self._create, kind))
            menu.addAction(action(self, f"New {noun}…", ask))
        new.setMenu(menu)
        folder, close = button("Open folder", self._open_folder, str(user_folder())), button("Close", self.close)
        for each in (new, folder, reload, self.check, self.try_button, close):
            each.setAutoDefault(False)
        buttons = row(new, folder, reload, self.check, self.try_button, self.trial.form, None, close)
        self._column = column(self.list, self.trial, self.details, buttons, margin=10)
        for index, stretch in enumerate((3, 6, 3)):
            self._column.setStretch(index, stretch)
        self.setLayout(self._column)
        self.list.currentItemChanged.connect(self._show_current)
        workspace.changed.connect(self._refresh)
        workspace.jobs.busy_changed.connect(self._forget_cancelled_check)
        workspace.noticed.connect(lambda notice: self._show_details(notice.text) if notice.is_error else None)
        self._refresh()

    @property
    def _current(self) -> FoundPlugin | None:
        row = self.list.currentIndex().row()
        return self._plugins[row] if 0 <= row < len(self._plugins) else None

    def _refresh(self) -> None:
        self._enable_buttons()
        if not self._seen.is_new("plugins", self._workspace.plugin_registry):
            return
        wanted = self._current or FoundPlugin("", "")
        built_in = registry.built_in().plugins
        self._plugins = sorted(self._workspace.plugin_registry.plugins, key=lambda plugin: plugin in built_in)
        items = self.list.set_item_count(len(self._plugins))
        for item, plugin in zip(items, self._plugins, strict=True):
            kind, origin = plugin.cls.noun.capitalize() if plugin.cls else "", Path(plugin.origin)
            place = origin.name if origin.parent == user_folder() else plugin.origin
            for number, text in enumerate((sentence_case(plugin.name), kind, place, _status(plugin))):
                item.setText(number, text)
                item.setToolTip(number, tooltip(plugin.problem or plugin.origin))
                item.setData(number, Qt.ItemDataRole.ForegroundRole, QColor(ALERT) if plugin.problem else None)
        self._select(wanted)

    def _select(self, wanted: FoundPlugin) -> None:
        """Select the plugin that is most like `wanted`, since an edit can change a plugin's name."""
        likeness = [(plugin.origin == wanted.origin, plugin.name == wanted.name) for plugin in self._plugins]
        self.list.setCurrentIndex(self.list.model().index(likeness.index(max(likeness)), 0))
        self._show_current()

    def _show_current(self) -> None:
        plugin = self._current
        cls, problem = (plugin.cls, plugin.problem) if plugin else (None, "")
        self._show_details(f"{cls.id}: {cls.summary}" if cls else problem)
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        cls = self._current and self._current.cls
        enable(
            self.check,
            "" if self._current else "Select a plugin.",
            "Load it again, and try it against the plugin contract",
        )
        why_not = self._workspace.why_no_cube if cls and issubclass(cls, Measure) else "Select a measure."
        enable(self.try_button, why_not, "Load it again, and cluster the scan in view with it and with gamma")

    def _show_details(self, text: str, *, awaits_check: bool = False) -> None:
        self._awaits_check = awaits_check
        self.details.setPlainText(text)
        self.trial.hide()

    def _check(self) -> None:
        if not (self._current and (cls := self._current.cls)):
            return
        scan = self._workspace.scan

        def work(_: object) -> str:
            # A reader is tried on the scan in view, if that is of its format.
            return str(check_plugin(cls, scan.source.path if scan and reader_of(scan.source.path, [cls]) else None))

        self._show_details("Checking…", awaits_check=True)
        self._workspace.jobs.submit(work, self._show_details, title="Checking")

    def _try(self) -> None:
        if self._current and (cls := self._current.cls) and issubclass(cls, Measure):
            self._show_details("Trying…", awaits_check=True)
            self.trial.run(cls)

    def _forget_cancelled_check(self, is_busy: bool) -> None:
        if not is_busy and self._awaits_check:
            self._show_current()

    def _create(self, kind: type[Plugin], name: str) -> None:
        def show_new(path: Path) -> None:
            self._select(FoundPlugin(name, str(path)))
            self._show_details(f"Edit this file, then press Reload or Check:\n\n{path}")
            open_in_system(path.parent)  # not the file: on Windows, opening a .py runs it

        self._workspace.jobs.submit(
            lambda _: new_plugin(kind, name), lambda path: load_plugins(self._workspace, lambda: show_new(path))
        )

    def _open_folder(self) -> None:
        def make(_: object) -> None:
            with file_errors("make", user_folder()):
                user_folder().mkdir(parents=True, exist_ok=True)

        self._workspace.jobs.submit(make, lambda _: open_in_system(user_folder()))


def _status(plugin: FoundPlugin) -> str:
    if plugin.cls is None:
        return "Failed"
    return "Loaded, with medoids" if issubclass(plugin.cls, Measure) and not plugin.cls.has("update") else "Loaded"
