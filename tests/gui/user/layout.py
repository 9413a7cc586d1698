"""Where things are in the main window. No other test code knows its panels, docks, tabs and pages."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDockWidget, QStackedWidget, QTabBar, QTabWidget

from cubelens.gui.analyses.clustering.sweep import SweepWindow
from cubelens.gui.analyses.comparison.window import ComparisonWindow
from cubelens.gui.analyses.maps.ensemble_study import EnsembleWindow
from cubelens.gui.shell.manual import Manual
from cubelens.gui.widgets.forms import Collapsible
from cubelens.gui.workflows.batch_window import BatchWindow
from cubelens.gui.workflows.export_dialog import ExportDialog
from cubelens.gui.workflows.layout_dialog import LayoutDialog
from cubelens.gui.workflows.libraries import LibraryDialog

# The task that a user does on each page, by the title of the page's tab.
TASKS = {
    "Prepare": "prepare",
    "Mask": "mask",
    "Objects": "find objects",
    "Cluster": "cluster",
    "Teach": "teach",
    "Map": "train a map",
    "Associate": "predict",
    "Compare": "compare",
}


class NotOpenError(LookupError):
    """The view is part of a dialog that is not open."""


def opened(window, kind):
    """Return the one open dialog of a kind."""
    dialogs = [dialog for dialog in window.findChildren(kind) if dialog.isVisible()]
    if not dialogs:
        raise NotOpenError(kind.__name__)
    (dialog,) = dialogs
    return dialog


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
    "scans": lambda window: window.scans,
    "scan notes": lambda window: window.notes.notes,
    "regions": lambda window: window.regions,
    "runs": lambda window: window.runs,
    "legend": lambda window: window.legend.list,
    "outdated warning": lambda window: window.legend.outdated,
    "object table": lambda window: window.object_table.table,
    # The viewer and the spectrum inspector
    "viewer": lambda window: window.viewer,
    "image": lambda window: window.viewer.canvas,
    "image mode": lambda window: window.viewer.mode,
    "image caption": lambda window: window.viewer.caption,
    "band slider": lambda window: window.viewer.band,
    "band name": lambda window: window.viewer.band_name,
    "colour map": lambda window: window.viewer.colours,
    "colour bar": lambda window: window.viewer.colour_bar,
    "contrast": lambda window: window.viewer.contrast,
    "opacity": lambda window: window.viewer.opacity,
    "brush width": lambda window: window.tools.size,
    "spectra": lambda window: window.inspector.plot,
    "prepared spectra": lambda window: window.inspector.prepared,
    # Preparing, masking and finding objects
    "calibration verdict": lambda window: window.prepare.calibration.verdict,
    "mask status": lambda window: window.masking.state,
    "mask steps": lambda window: window.masking.steps,
    "objects hint": lambda window: window.objects.hint,
    # Clustering and teaching
    "measure summary": lambda window: window.analyses["Cluster"].picker.summary,
    "clustering caution": lambda window: window.analyses["Cluster"].caution,
    "silhouette plot": lambda window: opened(window, SweepWindow).plots[1],
    "teaching report": lambda window: window.report,
    "teaching summary": lambda window: window.report.summary,
    "teaching candidates": lambda window: window.report.candidates,
    "confusion matrix": lambda window: window.report.confusion,
    "relevance plot": lambda window: window.report.plot,
    # Maps
    "lattice": lambda window: window.lattice.view,
    "lattice colouring": lambda window: window.lattice.colouring,
    "clusters of units": lambda window: window.lattice.actions_on_units.count,
    "ensemble study": lambda window: opened(window, EnsembleWindow),
    # Lab values and their prediction
    "lab status": lambda window: window.analyses["Associate"].state,
    "lab columns": lambda window: window.analyses["Associate"].columns,
    "lab table": lambda window: window.analyses["Associate"].lab_window.cells,
    "lab table notes": lambda window: window.analyses["Associate"].lab_window.preview,
    "first spectral column": lambda window: window.analyses["Associate"].lab_window.spectra.first,
    "last spectral column": lambda window: window.analyses["Associate"].lab_window.spectra.last,
    "spectral unit": lambda window: window.analyses["Associate"].lab_window.spectra.unit,
    "prediction outcome": lambda window: window.validation.outcome,
    "prediction cautions": lambda window: window.validation.cautions,
    "prediction target": lambda window: window.validation.target,
    "prediction chart": lambda window: window.validation.view.plot,
    "prediction charts": lambda window: window.validation.choice,
    # Comparing
    "runs to compare": lambda window: window.compare.list,
    "comparison": lambda window: opened(window, ComparisonWindow),
    "comparison outcome": lambda window: opened(window, ComparisonWindow).sentence,
    "comparison maps": lambda window: opened(window, ComparisonWindow).maps,
    "compared run": lambda window: opened(window, ComparisonWindow).second,
    "agreement indices": lambda window: opened(window, ComparisonWindow).indices,
    "ranking": lambda window: opened(window, ComparisonWindow).ranking,
    "overlap table": lambda window: opened(window, ComparisonWindow).overlap.table,
    "overlap spectra": lambda window: opened(window, ComparisonWindow).overlap.plot,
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
    "plugins": lambda window: window.plugins.list,
    "plugin details": lambda window: window.plugins.details,
}


def task_buttons(window):
    """Return the button that leads to each task."""
    return {TASKS.get(title, title): button for title, button in window.tabs.buttons.items()}


def task_controls(window):
    """Return the widget that holds the controls of the task in hand."""
    return window.tabs.current


def store(window):
    """Return the store in which the window saves its work."""
    return window.autosaver.store


def image_layer(window):
    """Return the layer of the image that holds the picture of the scan."""
    return window.viewer.picture


def range_handles(window):
    """Return the two lines in the spectrum plot that mark the ends of the range of bands."""
    return window.inspector.handles


def clicks_to_reveal(window, widget):
    """Return the clicks that bring a widget on screen, in order, or None if the application is hiding it."""
    clicks = []
    while not widget.isWindow():
        parent = widget.parentWidget()
        if widget.isHidden():
            if not (click := _click_to_open(window, widget)):
                return None
            clicks.append(click)
        elif isinstance(widget, QDockWidget) and widget.visibleRegion().isEmpty():  # it lies behind another dock
            clicks.append(partial(_click_tab, parent, widget.windowTitle()))
        widget = parent
    return clicks[::-1] if widget.isVisible() else None


def _click_to_open(window, hidden):
    parent = hidden.parentWidget()
    if isinstance(parent, Collapsible):
        return partial(QTest.mouseClick, parent.toggle, Qt.MouseButton.LeftButton)
    if isinstance(parent, QStackedWidget):
        tabs, index = parent.parentWidget(), parent.indexOf(hidden)
        if tabs is window.tabs:
            return partial(QTest.mouseClick, list(tabs.buttons.values())[index], Qt.MouseButton.LeftButton)
        if isinstance(tabs, QTabWidget):
            return partial(_click_tab, tabs, tabs.tabText(index))
    return None


def _click_tab(holder, title):
    ((bar, index),) = (
        (bar, index)
        for bar in holder.findChildren(QTabBar, options=Qt.FindChildOption.FindDirectChildrenOnly)
        for index in range(bar.count())
        if bar.isVisible() and bar.tabText(index) == title
    )
    QTest.mouseClick(bar, Qt.MouseButton.LeftButton, pos=bar.tabRect(index).center())
