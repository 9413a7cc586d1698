"""Exporting runs and saving single files in the background, and the export settings that are remembered."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QWidget

from cubelens.engine.core.files import FilesExist, Writer, file_name, fresh_folder, write_files
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import counted, listed
from cubelens.engine.export.page import Page
from cubelens.engine.export.results import DEFAULT_KINDS, KINDS, export_run
from cubelens.engine.model.run import Run
from cubelens.engine.report.charts import Chart
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.dialogs import ask, ask_where_to_save, documents, open_in_system, suffixes_in

Result = TypeVar("Result")
Exporter = Callable[..., list[Path]]
"""A function that writes files and returns their paths. It takes `overwrite` and `progress` as keywords."""
FIGURE_FILTERS = "Figure (*.png);;Figure (*.svg);;Figure (*.pdf)"
TABLE_FILTERS = "Workbook (*.xlsx);;CSV (*.csv)"
MODEL_FILTER = "Cubelens model (*.h5)"


def export_place() -> Path:
    return Path(str(QSettings().value("export/place", str(documents() / "Cubelens"))))


def export_kinds() -> list[str]:
    remembered = QSettings().value("export/kinds", [*DEFAULT_KINDS, "figure-png"], list)
    return [kind for kind in KINDS if kind in remembered]  # type: ignore[operator]


def export_page() -> Page:
    defaults = Page().values().items()
    return Page.from_values({name: QSettings().value(f"export/{name}", one, type(one)) for name, one in defaults})


def figure_suffixes() -> list[str]:
    return [kind.removeprefix("figure-") for kind in export_kinds() if kind.startswith("figure-")] or ["png"]


def folder_name(run: Run) -> str:
    return file_name(f"{run.scope} - {run.title}" if run.scans else run.title)


def export_now(workspace: Workspace) -> None:
    """Export the current run with the remembered settings, without asking anything."""
    if run := workspace.run:
        kinds = export_kinds()
        export, remark = exporter(workspace, run, kinds), missing_objects_note(workspace, run, kinds)
        export_folder(workspace, folder_name(run), lambda folder, progress: export(folder, progress=progress), remark)


def export_folder(
    workspace: Workspace, name: str, write: Callable[[Path, Progress], list[Path]], remark: str = ""
) -> None:
    """Write files into a new folder in the export place, so that there is nothing to ask."""
    place = export_place()
    _submit(workspace, lambda progress: write(fresh_folder(place, file_name(name)), progress), remark=remark)


def save_one_file(parent: QWidget, workspace: Workspace, title: str, name: str, filters: str, write: Writer) -> None:
    """Ask for a file name, and then call `write` in the background."""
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
    """Ask for a file name, and then run `work` in the background and `write` its result."""

    def save(path: Path, *, overwrite: bool, progress: Progress) -> list[Path]:
        result = work(progress)
        return write_files(path.parent, {path.name: lambda scratch: write(scratch, result)}, overwrite=overwrite)

    ask_and_write(parent, workspace, title, name, filters, save)


def ask_and_write(parent: QWidget, workspace: Workspace, title: str, name: str, filters: str, write: Exporter) -> None:
    """Ask for a file name that fits one of the `filters`, and then call `write` with it in the background."""

    def start(typed: Path, suffix: str) -> None:
        path = with_known_suffix(typed, (suffix, *suffixes_in(filters)))
        is_confirmed = path == typed and path.exists()  # the dialog has asked only about the name that was typed
        write_with_confirmation(parent.window(), workspace, partial(write, path), overwrite=is_confirmed)

    ask_where_to_save(parent, title, file_name(name), start, filters=filters)


def with_known_suffix(path: Path, suffixes: Sequence[str]) -> Path:
    """Add the first suffix to a name that has none of them, such as 'leaf 2.5', which only seems to have one."""
    return path if path.suffix.lower() in suffixes else path.with_name(path.name + suffixes[0])


def write_with_confirmation(
    window: QWidget, workspace: Workspace, write: Exporter, remark: str = "", overwrite: bool = False
) -> None:
    """Call `write` in the background. If it meets existing files, ask the user before replacing them."""

    def failed(error: Exception) -> None:
        if isinstance(error, FilesExist):
            replace = partial(write_with_confirmation, window, workspace, write, remark, overwrite=True)
            ask(window, "Replace files?", f"{error} Replace them?", {"Replace": replace})
        else:
            workspace.show_error(error)

    _submit(workspace, lambda progress: write(overwrite=overwrite, progress=progress), failed, remark)


def exporter(workspace: Workspace, run: Run, kinds: Sequence[str]) -> Exporter:
    """Return the function that writes these kinds of files for a run into a folder."""
    experiment = workspace.experiment
    choices = {
        "kinds": kinds,
        "page": export_page(),
        "scans": experiment.scans,
        "zone_namer": experiment.zone_namer(run),
        "traits": experiment.trait_sources(run, insists=True),
    }
    return lambda folder, **how: export_run(experiment.for_export(run), folder, **choices, **how)  # type: ignore[arg-type]


def missing_objects_note(workspace: Workspace, run: Run, kinds: Sequence[str]) -> str:
    """Return a note that names the scans that the other files cover but the table of objects does not, if any."""
    with_objects = {scan.name for scan in workspace.experiment.scans if scan.objects}
    lacking = [result.name for result in run.scans if result.name not in with_objects]
    if "tables" not in kinds or len(lacking) in (0, len(run.scans)):
        return ""
    return f"objects.csv has no rows for {listed(lacking)}: removed from the list, or without objects."


def _submit(
    workspace: Workspace,
    work: Callable[[Progress], list[Path]],
    failed: Callable[[Exception], object] | None = None,
    remark: str = "",
) -> None:
    workspace.jobs.submit(work, partial(_announce, workspace, remark), failed=failed, title="Exporting", essential=True)


def _announce(workspace: Workspace, remark: str, paths: list[Path]) -> None:
    what = paths[0].name if len(paths) == 1 else counted(len(paths), "file")
    text = f"Saved {what} in {paths[0].parent}\n{remark}".strip()
    workspace.notify(text, {"Show folder": partial(open_in_system, paths[0].parent)})
