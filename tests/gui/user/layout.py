"""Where things are in the main window. No other test code knows its panels, docks, tabs and pages."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QStackedWidget, QTabBar, QTabWidget

from cubelens.gui.analyses.association.band_study import BandStudyPage
from cubelens.gui.analyses.association.report import AssociationReport
from cubelens.gui.analyses.clustering.sweep import SweepPage
from cubelens.gui.analyses.comparison.report import ComparisonReport
from cubelens.gui.analyses.exploring.score_plot import ScorePlot
from cubelens.gui.analyses.groups.report import GroupsReport
from cubelens.gui.analyses.maps.ensemble_study import EnsemblePage
from cubelens.gui.analyses.run_pages import RunCharts, RunTables
from cubelens.gui.analyses.study_page import StudyPage
from cubelens.gui.analyses.teaching.report import TeachingReport
from cubelens.gui.panels.figure_page import FigurePage
from cubelens.gui.panels.lab_table import LabTablePage
from cubelens.gui.panels.scan_factors import ScanFactorsPage
from cubelens.gui.panels.trait_table import TraitTablePage
from cubelens.gui.shell.manual import Manual
from cubelens.gui.widgets.enlarging import EnlargeButton
from cubelens.gui.widgets.forms import Collapsible
from cubelens.gui.workflows.batch_window import BatchWindow
from cubelens.gui.workflows.export_dialog import ExportDialog
from cubelens.gui.workflows.layout_dialog import LayoutDialog
from cubelens.gui.workflows.libraries import LibraryDialog

# The task that a user does on each page, by the id of the page.
TASKS = {"objects": "find objects", "map": "train a map", "associate": "predict", "tilt": "Tilt"}


class NotOpenError(LookupError):
    """The view is part of a dialog that is not open."""


def opened(window, kind):
    """Return the one open dialog of a kind."""
    dialogs = [dialog for dialog in window.findChildren(kind) if dialog.isVisible()]
    if not dialogs:
        raise NotOpenError(kind.__name__)
    (dialog,) = dialogs
    return dialog


def page(window, key):
    return window.steps.pages[key].widget


def result(window, kind):
    """Return the one page of a kind in the result area."""
    pages = [page for page in window.results.findChildren(kind) if page.title or not isinstance(page, StudyPage)]
    if not pages:
        raise NotOpenError(kind.__name__)
    return next(page for page in pages if type(page) is kind)


# What has no words of its own to be found by. The names are in lower case, and so never those of a control.
VIEWS = {
    # The window as a whole
    "welcome": lambda window: window.welcome,
    "notices": lambda window: window.notices,
    "offline warning": lambda window: window.offline,
    "pointer readout": lambda window: window.status.pointer,
    "band count": lambda window: window.status.bands,
    "save status": lambda window: window.status.saving,
    "progress": lambda window: window.status.job,
    "manual": lambda window: opened(window, Manual).browser,
    # What the project holds
    "scans": lambda window: window.project.scans,
    "scan notes": lambda window: window.project.notes.notes,
    "regions": lambda window: window.project.regions,
    "runs": lambda window: window.project.runs,
    "legend": lambda window: window.run_panel.legend.list,
    "outdated warning": lambda window: window.run_panel.legend.outdated,
    "trait table": lambda window: result(window, TraitTablePage).table,
    "trait count": lambda window: result(window, TraitTablePage).count,
    "trait columns": lambda window: page(window, "traits").tree,
    "scan factors": lambda window: result(window, ScanFactorsPage).cells,
    "sheet status": lambda window: page(window, "design").sheets,
    "pattern fit": lambda window: page(window, "design").fit,
    "factors": lambda window: page(window, "design").factors,
    # The viewer and the spectrum inspector
    "viewer": lambda window: window.viewer,
    "image": lambda window: window.viewer.canvas,
    "image mode": lambda window: window.viewer.mode,
    "image caption": lambda window: window.viewer.caption,
    "layer": lambda window: window.viewer.layer_choice,
    "band slider": lambda window: window.viewer.band,
    "band name": lambda window: window.viewer.band_name,
    "colour map": lambda window: window.viewer.colours,
    "colour bar": lambda window: window.viewer.image.colour_bar,
    "contrast": lambda window: window.viewer.histogram,
    "opacity": lambda window: window.viewer.opacity,
    "second image": lambda window: window.results.side.image.image.canvas,
    "second key": lambda window: window.results.side.image.key,
    "result tabs": lambda window: window.results.main.tabs,
    "profile": lambda window: window.profile.plot,
    "result area": lambda window: window.results,
    "run table": lambda window: result(window, RunTables).table,
    "run chart": lambda window: result(window, RunCharts).view.plot,
    "run outcome": lambda window: window.run_panel.outcome,
    "step lack": lambda window: window.steps.lack,
    "unticked warning": lambda window: window.steps.unticked,
    "note count": lambda window: window.project.notes.folded.toggle,
    "brush width": lambda window: window.tools.size,
    "spectra": lambda window: window.inspector.plot,
    "prepared spectra": lambda window: window.inspector.prepared,
    # Preparing, masking and finding objects
    "calibration verdict": lambda window: page(window, "prepare").calibration.verdict,
    "mask status": lambda window: page(window, "mask").state,
    "mask steps": lambda window: page(window, "mask").steps,
    "objects hint": lambda window: page(window, "objects").hint,
    # Exploring
    "score plot": lambda window: result(window, ScorePlot).view.plot,
    "score plot state": lambda window: result(window, ScorePlot).state,
    "loadings": lambda window: window.inspector.loadings.plot,
    "best matches": lambda window: page(window, "match").best.list,
    # Clustering and teaching
    "measure summary": lambda window: page(window, "cluster").picker.summary,
    "clustering caution": lambda window: page(window, "cluster").caution,
    "other views": lambda window: page(window, "cluster").other_views,
    "classes": lambda window: page(window, "teach").classes,
    "teaching advice": lambda window: page(window, "teach").advice,
    "silhouette plot": lambda window: result(window, SweepPage).plots[1],
    "teaching report": lambda window: result(window, TeachingReport),
    "teaching summary": lambda window: result(window, TeachingReport).summary,
    "teaching candidates": lambda window: result(window, TeachingReport).candidates,
    "confusion matrix": lambda window: result(window, TeachingReport).confusion,
    "relevance plot": lambda window: result(window, TeachingReport).plot,
    # Maps
    "lattice": lambda window: window.run_panel.lattice.view,
    "lattice colouring": lambda window: window.run_panel.lattice.colouring,
    "clusters of units": lambda window: window.run_panel.lattice.actions_on_units.count,
    "ensemble study": lambda window: result(window, EnsemblePage),
    # Lab values and their prediction
    "lab status": lambda window: page(window, "associate").state,
    "lab columns": lambda window: page(window, "associate").columns,
    "lab table": lambda window: result(window, LabTablePage).cells,
    "lab table notes": lambda window: result(window, LabTablePage).preview,
    "first spectral column": lambda window: result(window, LabTablePage).spectra.first,
    "last spectral column": lambda window: result(window, LabTablePage).spectra.last,
    "spectral unit": lambda window: result(window, LabTablePage).spectra.unit,
    "prediction outcome": lambda window: result(window, AssociationReport).outcome,
    "prediction scores": lambda window: result(window, AssociationReport).scores,
    "band study": lambda window: result(window, BandStudyPage).outcome,
    "prediction cautions": lambda window: result(window, AssociationReport).cautions,
    "prediction target": lambda window: result(window, AssociationReport).target,
    "prediction chart": lambda window: result(window, AssociationReport).view.plot,
    "prediction charts": lambda window: result(window, AssociationReport).choice,
    # Comparing
    "groups report": lambda window: result(window, GroupsReport),
    "groups answer": lambda window: result(window, GroupsReport).sentence,
    "groups further answer": lambda window: result(window, GroupsReport).rest,
    "groups notes": lambda window: result(window, GroupsReport).notes,
    "groups chart": lambda window: result(window, GroupsReport).chart.plot,
    "groups pictures": lambda window: result(window, GroupsReport).plate.canvas,
    "groups table": lambda window: result(window, GroupsReport).table,
    "groups methods": lambda window: result(window, GroupsReport).text,
    "runs to compare": lambda window: page(window, "compare").list,
    "comparison": lambda window: result(window, ComparisonReport),
    "comparison outcome": lambda window: result(window, ComparisonReport).sentence,
    "comparison maps": lambda window: result(window, ComparisonReport).maps,
    "compared run": lambda window: result(window, ComparisonReport).second,
    "agreement indices": lambda window: result(window, ComparisonReport).indices,
    "ranking": lambda window: result(window, ComparisonReport).ranking,
    "overlap table": lambda window: result(window, ComparisonReport).overlap.table,
    "overlap spectra": lambda window: result(window, ComparisonReport).overlap.plot,
    # The figure
    "figure page": lambda window: result(window, FigurePage),
    "figure preview": lambda window: result(window, FigurePage).preview,
    "figure panels": lambda window: result(window, FigurePage).list,
    "figure size": lambda window: result(window, FigurePage).size_text,
    "figure warning": lambda window: result(window, FigurePage).warning,
    # Opening, exporting, batches and plugins
    "layout dialog": lambda window: opened(window, LayoutDialog),
    "layout status": lambda window: opened(window, LayoutDialog).state,
    "layout preview": lambda window: opened(window, LayoutDialog).picture,
    "library spectra": lambda window: opened(window, LibraryDialog).list,
    "export dialog": lambda window: opened(window, ExportDialog),
    "export place": lambda window: opened(window, ExportDialog).place,
    "export preview": lambda window: opened(window, ExportDialog).preview,
    "batch": lambda window: opened(window, BatchWindow),
    "batch scans": lambda window: opened(window, BatchWindow).list,
    "batch tally": lambda window: opened(window, BatchWindow).tally,
    "batch notices": lambda window: opened(window, BatchWindow).notices,
    "batch picture": lambda window: opened(window, BatchWindow).picture,
    "batch scan name": lambda window: opened(window, BatchWindow).title,
    "batch scan remark": lambda window: opened(window, BatchWindow).remark,
    "plugin window": lambda window: window.plugins,
    "plugins": lambda window: window.plugins.list,
    "trial clusters": lambda window: window.plugins.trial.form.fields["clusters"],
    "trial picture": lambda window: window.plugins.trial.pictures[0],
    "gamma picture": lambda window: window.plugins.trial.pictures[1],
    "plugin details": lambda window: window.plugins.details,
}


def task_buttons(window):
    """Return the buttons that lead to each task: that of its step, and its tab if the step has several pages."""
    steps = window.steps
    return {
        TASKS.get(key, key): (steps.bar.buttons[page.step], steps.tabs.buttons[key])
        for key, page in steps.pages.items()
    }


def task(window):
    return TASKS.get(window.steps.page.id, window.steps.page.id)


def step_buttons(window):
    return window.steps.bar.buttons


def task_controls(window):
    """Return the widget that holds the controls of the task in hand."""
    return window.steps.page.widget


def store(window):
    """Return the store in which the window saves its work."""
    return window.autosaver.store


def image_layer(window):
    """Return the layer of the image that holds the picture of the scan."""
    return window.viewer.image.picture


def range_handles(window):
    """Return the two lines in the spectrum plot that mark the ends of the range of bands."""
    return window.inspector.handles


def clicks_to_reveal(window, widget):
    """Return the clicks that bring a widget on screen, in order, or None if the application is hiding it."""
    clicks = []
    while not widget.isWindow():
        if widget.isHidden():
            if not (opening := _clicks_to_open(window, widget)):
                return None
            clicks += opening[::-1]
        widget = widget.parentWidget()
    return clicks[::-1] if widget.isVisible() else None


def _click(button):
    return partial(QTest.mouseClick, button, Qt.MouseButton.LeftButton)


def _clicks_to_open(window, hidden):
    parent, steps, pane = hidden.parentWidget(), window.steps, window.results.main
    if enlarged := [one for one in window.findChildren(EnlargeButton) for *_, away in one.put_away if hidden in away]:
        return [_click(enlarged[0])]
    if isinstance(parent, Collapsible):
        return [_click(parent.toggle)]
    if own := next((page for page in steps.pages.values() if page.widget is hidden), None):
        step = [] if own.step == steps.page.step else [_click(steps.bar.buttons[own.step])]
        return [*step, *([_click(steps.tabs.buttons[own.id])] if steps.last_page(own.step) != own.id else [])]
    if hidden is pane.image:
        return [_click(pane.tabs.buttons["Image"])] if pane.tabs.buttons["Image"].isEnabled() else None
    if hidden in window.results.pages:
        return [_click(pane.tabs.buttons[hidden.tab]), partial(_choose_page, window.results, hidden)]
    if isinstance(parent, QStackedWidget) and isinstance(tabs := parent.parentWidget(), QTabWidget):
        return [partial(_click_tab, tabs, tabs.tabText(parent.indexOf(hidden)))]
    return None


def _choose_page(results, page):
    choice, index = results.main.choice, [one for one in results.pages if one.tab == page.tab].index(page)
    while choice.currentIndex() != index:
        QTest.keyClick(choice, Qt.Key.Key_Down if index > choice.currentIndex() else Qt.Key.Key_Up)


def _click_tab(holder, title):
    ((bar, index),) = (
        (bar, index)
        for bar in holder.findChildren(QTabBar, options=Qt.FindChildOption.FindDirectChildrenOnly)
        for index in range(bar.count())
        if bar.isVisible() and bar.tabText(index) == title
    )
    QTest.mouseClick(bar, Qt.MouseButton.LeftButton, pos=bar.tabRect(index).center())
