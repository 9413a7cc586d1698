"""The steps of the work, in their order: what pages each has, whether it is done, and what it needs first."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtWidgets import QWidget

from cubelens.engine.analyses.catalogue import ANALYSES
from cubelens.engine.project.experiment import Experiment
from cubelens.gui.analyses.catalogue import analysis_page
from cubelens.gui.analyses.comparison.page import ComparePanel
from cubelens.gui.analyses.groups.page import GroupsPage
from cubelens.gui.panels.design import DesignPanel
from cubelens.gui.panels.mask import MaskPanel
from cubelens.gui.panels.objects import ObjectsPanel
from cubelens.gui.panels.prepare import PreparePanel
from cubelens.gui.panels.traits import TraitsPanel
from cubelens.gui.state.workspace import Workspace

OPEN, FIRST_PAGE = "open", "cluster"


@dataclass(frozen=True)
class Prerequisite:
    """What a step needs first, with the title of the button that gets it."""

    text: str
    button: str
    remedy: str
    """The id of the page that is run to get it, or `OPEN` for opening scans."""


@dataclass(frozen=True)
class WorkStep:
    title: str
    about: str
    is_done: Callable[[Experiment], bool]
    needs: Callable[[Experiment], Prerequisite | None]


@dataclass(frozen=True)
class StepPage:
    id: str
    title: str
    step: str
    widget: QWidget
    needs: Callable[[Experiment], Prerequisite | None] | None = None
    """What the page needs first, if that is not what its step needs."""


def _needs_scans(experiment: Experiment) -> Prerequisite | None:
    return None if experiment.scans else Prerequisite("This step needs a scan.", "Open scans…", OPEN)


def _needs_spectra(experiment: Experiment) -> Prerequisite | None:
    return None if any(sheet.spectra for sheet in experiment.design.sheets) else _needs_scans(experiment)


def _needs_samples(experiment: Experiment) -> Prerequisite | None:
    has_own_samples = any(sheet.joined_to != "objects" for sheet in experiment.design.sheets)
    if has_own_samples or any(scan.objects or scan.regions for scan in experiment.scans):
        return None
    if not experiment.scans:
        return Prerequisite("This step needs scans, or a table of spectra.", "Open scans…", OPEN)
    return Prerequisite("Lab values belong to samples, and none have been found yet.", "Find the samples", "objects")


def _needs_objects(experiment: Experiment) -> Prerequisite | None:
    if any(scan.objects for scan in experiment.scans):
        return None
    return _needs_scans(experiment) or Prerequisite(
        "This needs objects, such as leaves.", "Find the samples", "objects"
    )


def _needs_runs(experiment: Experiment) -> Prerequisite | None:
    if any(run.model.has_labels and run.scans for run in experiment.runs):
        return None
    return _needs_scans(experiment) or Prerequisite("There is no run to compare yet.", "Cluster the scans", FIRST_PAGE)


def _has_run_of(step: str) -> Callable[[Experiment], bool]:
    def has_run(experiment: Experiment) -> bool:
        kinds = tuple(cls for analysis in ANALYSES if analysis.step == step for cls in analysis.models)
        return any(isinstance(run.model, kinds) for run in experiment.runs)

    return has_run


STEPS = (
    WorkStep("Scans", "References, bands and preprocessing", lambda work: bool(work.scans), _needs_spectra),
    WorkStep("Explore", "A first look at an unknown scan", _has_run_of("Explore"), _needs_spectra),
    WorkStep("Segment", "Tell the materials in a scan apart", _has_run_of("Segment"), _needs_spectra),
    WorkStep(
        "Samples",
        "Find the leaves, kernels or wells, and give them their factors and traits",
        lambda work: any(one.objects for one in work.scans),
        _needs_scans,
    ),
    WorkStep("Predict", "Learn lab values from spectra, and map them", _has_run_of("Predict"), _needs_samples),
    WorkStep("Compare", "See whether groups of samples differ, and how far runs agree", lambda _: False, _needs_runs),
)
"""A step is shown only if it has a page."""


def make_pages(workspace: Workspace) -> list[StepPage]:
    return [
        StepPage("prepare", "Prepare", "Scans", PreparePanel(workspace)),
        StepPage("objects", "Objects", "Samples", ObjectsPanel(workspace)),
        StepPage("mask", "Mask", "Samples", MaskPanel(workspace)),
        StepPage("design", "Design", "Samples", DesignPanel(workspace)),
        StepPage("traits", "Traits", "Samples", TraitsPanel(workspace), _needs_objects),
        *(StepPage(one.id, one.title, one.step, analysis_page(one, workspace)) for one in ANALYSES),
        StepPage("groups", "Groups", "Compare", GroupsPage(workspace), _needs_objects),
        StepPage("compare", "Runs", "Compare", ComparePanel(workspace)),
    ]
