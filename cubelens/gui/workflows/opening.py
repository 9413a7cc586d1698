"""Opening scans in the background, with a way forward for each thing that can go wrong."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

import platformdirs
from PySide6.QtWidgets import QWidget

from cubelens.engine.comparison.models import import_truth
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.version import VERSION
from cubelens.engine.core.wording import counted, listed, sentence_case
from cubelens.engine.cube.captures import find_scans
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.opening import open_source, scans_in
from cubelens.engine.cube.reference_search import AmbiguousReference
from cubelens.engine.cube.references import UnfitReference
from cubelens.engine.cube.verdict import UnclearQuantity
from cubelens.engine.io.formats import scan_name
from cubelens.engine.io.formats.layout import UnclearLayout, chosen_cube
from cubelens.engine.io.formats.stored import IncompleteFile
from cubelens.engine.io.quantity import Quantity
from cubelens.engine.io.reference_names import role_name
from cubelens.engine.io.source import Source
from cubelens.engine.lab.reading import read_lab_table
from cubelens.engine.lab.table import LabTable
from cubelens.engine.model.run import Run
from cubelens.gui.state import recent
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.dialogs import ask_for_choice
from cubelens.gui.workflows.layout_dialog import LayoutDialog
from cubelens.gui.workflows.reopening import check_disk

WITHOUT_REFERENCES = "Open without references"
MAX_CHOICES = 3
MAX_APART = 2  # more failures than this are reported together

Outcomes = list[tuple[Source, Cube | CubelensError]]
Failures = list[tuple[Source, CubelensError]]
Actions = dict[str, Callable[[], object]]


def open_paths(workspace: Workspace, paths: Sequence[Path]) -> None:
    """Open the scans in the files and folders that were dropped or picked. One bad file does not stop the others."""

    def work(progress: Progress) -> Outcomes:
        failures: Outcomes = []
        found: list[Source] = []
        for path in paths:
            try:
                find_scans(path)
                found.append(Source(path))
            except CubelensError as error:
                failures.append((Source(path), error))
        return failures + _open_each(scans_in(found), progress)

    def done(outcomes: Outcomes) -> None:
        if _add_scans(workspace, outcomes):
            recent.remember(paths)

    if paths:
        workspace.jobs.submit(work, done, title="Opening")


def open_demo(workspace: Workspace, *, trial: bool = False) -> None:
    """Open the simulated trays, or the simulated trial, with its lab sheet."""

    def work(progress: Progress) -> tuple[Outcomes, LabTable]:
        from cubelens.engine.demo.trial import SHEET, cached_trial
        from cubelens.engine.demo.writing import LAB_TABLE, cached_demo

        name, cached, sheet = ("trial", cached_trial, SHEET) if trial else ("demo", cached_demo, LAB_TABLE)
        folder = platformdirs.user_cache_path("Cubelens", appauthor=False) / f"{name}-{VERSION}"
        trays = list(map(Source, cached(folder, progress.part(0, 0.9))))
        return _open_each(trays, progress.part(0.9, 1)), read_lab_table(folder / sheet)

    def done(opened: tuple[Outcomes, LabTable]) -> None:
        outcomes, table = opened
        if _add_scans(workspace, outcomes):
            if table.name not in (sheet.name for sheet in workspace.experiment.design.sheets):
                workspace.edit("Open lab sheet", workspace.experiment.with_sheet(table))
            advice = (
                "Set Clusters to 4 and press Run, find the leaves under Samples, and then go to Compare."
                if trial
                else "Point at a leaf to see its spectrum, then press Run."
            )
            workspace.notify(f"These trays and their lab table are simulated, not measured. {advice}")

    workspace.jobs.submit(work, done, title="Opening the demo")


def open_labels(workspace: Workspace, path: Path) -> None:
    """Import a classification file as a run, on the scan that is in view once the earlier jobs are done."""

    def work(progress: Progress) -> Run:
        if workspace.cube is None:
            raise CubelensError(f"{path.name} holds labels. Open the scan that they belong to first.")
        return import_truth(workspace.cube, path, progress)

    workspace.jobs.start_run("Import labels", work)


def _open_each(sources: Sequence[Source], progress: Progress) -> Outcomes:
    outcomes: Outcomes = []
    for source, step in progress.each(sources):
        try:
            outcomes.append((source, open_source(source, step)))
        except CubelensError as error:
            outcomes.append((source, error))
    return outcomes


def _add_scans(workspace: Workspace, outcomes: Outcomes) -> bool:
    """Add the cubes that opened to the experiment, report the failures, and return whether any cube opened."""
    cubes = [cube for _, cube in outcomes if isinstance(cube, Cube)]
    experiment = workspace.experiment.with_cubes(cubes)
    if len(experiment.scans) - len(workspace.experiment.scans) < len(cubes):
        check_disk(workspace)  # a scan that is dropped again may have been saved again
    if cubes and (first := experiment.scan_of(cubes[0])):
        if experiment is not workspace.experiment:
            workspace.edit("Open", experiment, scan=first.name)
        workspace.set_view(scan=first.name)
    _report_failures(workspace, [(source, error) for source, error in outcomes if isinstance(error, CubelensError)])
    return bool(cubes)


def _ask_layout(workspace: Workspace, sources: list[Source], question: UnclearLayout) -> None:
    def answered(previewed: Cube) -> None:
        def work(progress: Progress) -> Outcomes:
            options = cast(Source, previewed.source).options  # while the preview is held, its file stays unpacked

            # Typed wavelengths do not fit a file with another number of bands, which gets a question of its own.
            def fits(source: Source) -> bool:
                shape = chosen_cube(source.read_contents(), options.dataset).shape
                return not options.wavelengths or shape[options.axes.index("b")] == previewed.shape[2]

            laid_out = [replace(source, options=options) if fits(source) else source for source in sources]
            return _open_each(laid_out, progress)

        workspace.jobs.submit(work, partial(_add_scans, workspace), title="Opening")

    dialog = LayoutDialog(cast(QWidget, workspace.parent()), workspace, sources[0], question, len(sources) - 1)
    dialog.answered.connect(answered)
    dialog.open()


def _report_failures(workspace: Workspace, failures: Failures) -> None:
    """Ask one question for each group of files that are unclear in the same way, and report the other failures."""
    layouts: dict[UnclearLayout, list[Source]] = {}
    quantities: dict[tuple[Quantity, ...], tuple[UnclearQuantity, list[Source]]] = {}
    others: Failures = []
    for source, error in failures:
        if isinstance(error, UnclearLayout):
            alike = next((first for first in layouts if first.contents.is_like(error.contents)), error)
            layouts.setdefault(alike, []).append(source)
        elif isinstance(error, UnclearQuantity):
            quantities.setdefault(error.choices, (error, []))[1].append(source)
        else:
            others.append((source, error))
    for layout, sources in reversed(layouts.items()):
        _ask_layout(workspace, sources, layout)
    for quantity, sources in quantities.values():
        _ask_quantity(workspace, sources, quantity)
    if len(others) > MAX_APART:
        _report_together(workspace, others)
    else:
        for source, error in others:
            workspace.show_error(error, _recovery_actions(workspace, source, error))


def _report_together(workspace: Workspace, failures: Failures) -> None:
    actions: Actions = {}
    if ambiguous := [(source, error) for source, error in failures if isinstance(error, AmbiguousReference)]:
        first = ambiguous[0][1]
        same = [source for source, error in ambiguous if error.candidates == first.candidates]
        actions["Choose…"] = partial(_ask_reference, workspace, same, first)
    if sources := [source for source, error in failures if isinstance(error, AmbiguousReference | UnfitReference)]:
        actions[WITHOUT_REFERENCES] = partial(_open_without_references, workspace, sources)
    lines = [f"{counted(len(failures), 'scan')} could not be opened.", *(str(error) for _, error in failures)]
    workspace.show_error("\n".join(lines), actions)


def _recovery_actions(workspace: Workspace, source: Source, error: CubelensError) -> Actions:
    """Return the other ways in which a scan that failed might be opened, by the titles of their buttons."""
    actions: Actions = {}
    if isinstance(error, IncompleteFile) and error.lines:
        incomplete = replace(source, options=replace(source.options, allow_incomplete=True))
        actions[f"Open {counted(error.lines, 'line')}"] = partial(_open_sources, workspace, [incomplete])
    if isinstance(error, AmbiguousReference) and len(error.candidates) > MAX_CHOICES:
        actions["Choose…"] = partial(_ask_reference, workspace, [source], error)
    elif isinstance(error, AmbiguousReference):
        for path in error.candidates:
            with_reference = source.with_files({error.role: path})
            actions[scan_name(path)] = partial(_open_sources, workspace, [with_reference])
    if isinstance(error, AmbiguousReference | UnfitReference):
        actions[WITHOUT_REFERENCES] = partial(_open_without_references, workspace, [source])
    return actions


def _ask_quantity(workspace: Workspace, sources: list[Source], unclear: UnclearQuantity) -> None:
    others = f" The answer is also for {counted(len(sources) - 1, 'scan')} more." if len(sources) > 1 else ""
    answers: Actions = {}
    for choice in unclear.choices:
        answered = [source.with_quantity(choice.value) for source in sources]
        answers[sentence_case(choice.phrase)] = partial(_open_sources, workspace, answered)
    workspace.show_error(f"{unclear.question} What does it hold?{others}", answers)


def _ask_reference(workspace: Workspace, sources: list[Source], error: AmbiguousReference) -> None:
    paths = {path.name: path for path in error.candidates}

    def chosen(name: str) -> None:
        _open_sources(workspace, [source.with_files({error.role: paths[name]}) for source in sources])

    label = f"The {role_name(error.role)} of {listed(source.path.stem for source in sources)}:"
    ask_for_choice(cast(QWidget, workspace.parent()), "Which reference?", label, list(paths), chosen)


def _open_sources(workspace: Workspace, sources: list[Source]) -> None:
    workspace.jobs.submit(partial(_open_each, sources), partial(_add_scans, workspace), title="Opening")


def _open_without_references(workspace: Workspace, sources: list[Source]) -> None:
    bare = [Source(one.path, find_references=False, options=one.options) for one in sources]
    _open_sources(workspace, bare)
