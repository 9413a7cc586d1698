"""Export, and Export as: the same files, to the usual place or to a chosen one."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QSettings, Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QLineEdit,
    QWidget,
)

from cubelens.engine.charts import Chart
from cubelens.engine.export.results import DEFAULT_KINDS, KINDS, export_run
from cubelens.engine.files import FilesExist, Writer, file_name, fresh_folder, write_files
from cubelens.engine.model import Run
from cubelens.engine.progress import Progress
from cubelens.engine.wording import counted
from cubelens.gui.dialogs import ask, ask_for_paths, documents
from cubelens.gui.forms import Form
from cubelens.gui.widgets import boxed, button, check_box, column, enable, heading, row
from cubelens.gui.workspace import Workspace

Result = TypeVar("Result")
Exporter = Callable[..., list[Path]]
FIGURE_FILTERS = "Figure (*.png);;Figure (*.svg);;Figure (*.pdf)"
TABLE_FILTERS = "Workbook (*.xlsx);;CSV (*.csv)"


def export_place() -> Path:
    return Path(str(QSettings().value("export/place", str(documents() / "Cubelens"))))


def export_kinds() -> list[str]:
    remembered = QSettings().value("export/kinds", [*DEFAULT_KINDS, "figure-png"], list)
    return [kind for kind in KINDS if kind in remembered]  # type: ignore[operator]


def figure_suffixes() -> list[str]:
    return [kind.removeprefix("figure-") for kind in export_kinds() if kind.startswith("figure-")] or ["png"]


def export_now(workspace: Workspace) -> None:
    if run := workspace.run:
        export = _exporter(workspace, run, export_kinds())
        export_folder(workspace, _folder_name(run), lambda folder, progress: export(folder, progress=progress))


def export_folder(workspace: Workspace, name: str, write: Callable[[Path, Progress], list[Path]]) -> None:
    """Into a new folder, so that there is nothing to ask."""
    place = export_place()
    _save(workspace, "Exporting", lambda progress: write(fresh_folder(place, file_name(name)), progress))


def save_one_file(parent: QWidget, workspace: Workspace, title: str, name: str, filters: str, write: Writer) -> None:
    save_result(parent, workspace, title, name, filters, lambda _: None, lambda path, _: write(path))


def save_charts(parent: QWidget, workspace: Workspace, charts: Sequence[Chart], title: str, name: str = "") -> None:
    def write(path: Path) -> None:
        from cubelens.engine.export.chart_figure import write_charts  # matplotlib takes half a second to import

        write_charts(charts, title, path)

    save_one_file(parent, workspace, "Save figure", f"{(name or title).replace(':', ' -')}.png", FIGURE_FILTERS, write)


def save_result(
    parent: QWidget,
    workspace: Workspace,
    title: str,
    name: str,
    filters: str,
    work: Callable[[Progress], Result],
    write: Callable[[Path, Result], object],
) -> None:
    """Ask where, then do the work and write what it gives."""
    suffixes = re.findall(r"\*(\.\w+)", filters)

    def save(path: Path, progress: Progress) -> list[Path]:
        # A name such as 'leaf 2.5' only seems to have a suffix. The dialog has not asked about the full name.
        asked = path.suffix.lower() in suffixes
        result, full_name = work(progress), path.name if asked else path.name + suffixes[0]
        return write_files(path.parent, {full_name: lambda scratch: write(scratch, result)}, overwrite=asked)

    ask_for_paths(
        parent,
        title,
        lambda paths: _save(workspace, title, partial(save, paths[0])),
        filters=filters,
        save_as=file_name(name),
    )


class ExportDialog(QDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, run: Run) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export as")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(540)
        self._window, self._workspace, self._run = parent, workspace, run
        self.place = QLineEdit(str(export_place()))
        self.name = QLineEdit(_folder_name(run), placeholderText="None: straight into the folder above")
        self.kinds = {key: check_box(kind.label, checked=key in export_kinds()) for key, kind in KINDS.items()}
        browse = button("Browse…", self._browse)
        browse.setAutoDefault(False)
        place_row = row(self.place, browse)
        place_row.setContentsMargins(0, 0, 0, 0)
        form = Form()
        form.add("Save in", boxed(place_row), "Export uses this place from now on")
        form.add("Subfolder", self.name)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.confirm = buttons.addButton("Export", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        for changed in (self.place.textChanged, *(box.toggled for box in self.kinds.values())):
            changed.connect(self._check)
        title = heading(f"{run.model.title}, on {run.scope}")
        self.setLayout(column(title, *self.kinds.values(), form, buttons, margin=12))
        self.confirm.setDefault(True)
        self.confirm.setFocus()

    def accept(self) -> None:
        place, name = Path(self.place.text().strip()).expanduser(), self.name.text().strip()
        QSettings().setValue("export/place", str(place))
        QSettings().setValue("export/kinds", self._ticked())
        export = _exporter(self._workspace, self._run, self._ticked())
        folder = place / file_name(name) if name else place
        write_asking(
            self._window, self._workspace, lambda overwrite, step: export(folder, overwrite=overwrite, progress=step)
        )
        super().accept()

    def _ticked(self) -> list[str]:
        return [key for key, box in self.kinds.items() if box.isChecked()]

    def _check(self) -> None:
        has_place = Path(self.place.text().strip()).is_absolute() or self.place.text().startswith("~")
        enable(
            self.confirm,
            "Choose a folder." if not has_place else "" if self._ticked() else "Tick a kind of file.",
        )

    def _browse(self) -> None:
        mode = QFileDialog.FileMode.Directory
        ask_for_paths(self, "Save in", lambda paths: self.place.setText(str(paths[0])), mode=mode, start=export_place())


def write_asking(
    window: QWidget, workspace: Workspace, write: Callable[[bool, Progress], list[Path]], overwrite: bool = False
) -> None:
    """`write` is told whether it may replace files; the user is asked if it meets any."""

    def failed(error: Exception) -> None:
        if isinstance(error, FilesExist):
            replace = partial(write_asking, window, workspace, write, True)
            ask(window, "Replace files?", f"{error} Replace them?", {"Replace": replace})
        else:
            workspace.complain(error)

    _save(workspace, "Exporting", partial(write, overwrite), failed)


def _exporter(workspace: Workspace, run: Run, kinds: Sequence[str]) -> Exporter:
    geometries = {scan.name: scan.geometry for scan in workspace.experiment.scans}
    return partial(export_run, run, kinds=kinds, geometries=geometries)


def _save(
    workspace: Workspace,
    title: str,
    work: Callable[[Progress], list[Path]],
    failed: Callable[[Exception], object] | None = None,
) -> None:
    workspace.jobs.submit(work, partial(_announce, workspace), failed=failed, title=title, essential=True)


def _folder_name(run: Run) -> str:
    return file_name(f"{run.scope} - {run.model.title}" if run.scans else run.model.title)


def _announce(workspace: Workspace, paths: list[Path]) -> None:
    what = paths[0].name if len(paths) == 1 else counted(len(paths), "file")
    url = QUrl.fromLocalFile(paths[0].parent)
    workspace.tell(f"Saved {what} in {paths[0].parent}", {"Show folder": lambda: QDesktopServices.openUrl(url)})
