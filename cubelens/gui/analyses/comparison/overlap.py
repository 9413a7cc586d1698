"""The table of how the clusters of two runs overlap. A click on a cell picks its pixels and plots their spectrum."""

import numpy as np
from PySide6.QtCore import QModelIndex, Signal
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QWidget

from cubelens.engine.comparison.agreement import Agreement
from cubelens.engine.comparison.views import matched_legend
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.statistics import finite_quantiles
from cubelens.engine.core.wording import counted
from cubelens.engine.cube.cube import Cube
from cubelens.engine.report.legend import Entry
from cubelens.engine.selection.summary import summarise
from cubelens.gui.plots.key import key_label, key_text
from cubelens.gui.plots.spectrum_plot import Curve, SpectrumPlot
from cubelens.gui.state.selection import PixelSet
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import column, text_label
from cubelens.gui.widgets.text_table import TextTable
from cubelens.gui.widgets.theme import ACCENT, ALERT, PICKED, with_alpha

HINT = "Click a cell to see its pixels and their spectrum."


class Overlap(QWidget):
    picked = Signal(object)
    """Emitted with the mask of the picked cell's pixels in the scan, or with None."""

    def __init__(self, workspace: Workspace, agreement: Agreement) -> None:
        super().__init__()
        self._workspace, self._agreement = workspace, agreement
        self._cell: tuple[int, int] | None = None
        self._names, self._is_selection = tuple[Entry, ...](), False
        self.caption = text_label(quiet=True)
        self.table = TextTable(by_cell=True)
        self.plot = SpectrumPlot()
        self.key = key_label()
        self.plot.marker.hide()
        self.plot.setFixedHeight(130)
        self.setLayout(column(self.caption, self.table, self.plot, self.key, grow=self.table, margin=4))
        as_its_curve = QPalette()  # the usual blue would read as agreement
        as_its_curve.setColor(QPalette.ColorRole.Highlight, PICKED)
        self.table.setPalette(as_its_curve)
        self.table.clicked.connect(self._pick)

    def show_pair(self, first: int, second: int, scan: str) -> None:
        """Show the overlap of two runs, with the columns ordered so that agreement lies on the diagonal."""
        agreement, self._pair, self._scan = self._agreement, (first, second), scan
        partners, agreeing = agreement.partners(first, second), agreement.agreeing(first, second)
        self._order = np.argsort(partners, kind="stable").tolist()
        counts = agreement.overlap(first, second)[:, self._order]
        ours, theirs = agreement.labellings[first], agreement.labellings[second]
        own_colours, colours = (matched_legend(agreement, run) for run in self._pair)
        rows = [Entry(entry.name, like.colour) for entry, like in zip(ours.legend, own_colours, strict=True)]
        names = [entry.name.removeprefix("Cluster ") for entry in theirs.legend]
        columns = [Entry(names[index], colours[index].colour) for index in self._order]
        self._entries, strength = (rows, columns), np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))
        self.caption.setText(f"Pixels. Rows: {ours.title}. Columns: {theirs.title}.")

        def text(row: int, across: int) -> str:
            return f"{counts[row, across]:,}" if counts[row, across] else ""

        def shade(row: int, across: int) -> QColor:
            return with_alpha(
                ACCENT if agreeing[row, self._order[across]] else ALERT, round(140 * strength[row, across])
            )

        self.table.show_cells(rows, columns, text, shade)
        self.clear_cell()

    def clear_cell(self) -> None:
        self._cell = None
        self.table.clearSelection()
        self._workspace.checks.cancel("overlap")
        self._show(None, [])

    def _pick(self, index: QModelIndex) -> None:
        if (cell := (self.table.cells.data_row(index.row()), index.column())) == self._cell:
            self.clear_cell()
            return
        self._cell = cell
        scan, labellings = self._workspace.experiment.scan(name := self._scan), self._agreement.labellings
        (first, second), labels = self._pair, (cell[0] + 1, self._order[cell[1]] + 1)
        rows, columns = self._entries
        entries = rows[cell[0]], Entry(labellings[second].legend[labels[1] - 1].name, columns[cell[1]].colour)
        self._names = entries

        def work(progress: Progress) -> tuple[np.ndarray, list[Curve]]:
            ours, theirs = labellings[first].labels(name) == labels[0], labellings[second].labels(name) == labels[1]
            both = ours & theirs & np.logical_and.reduce([one.labels(name) > 0 for one in labellings])
            return both, _curves(scan.cube, both, ours, theirs, entries, progress) if scan and scan.cube else []

        self._workspace.checks.cancel("overlap")
        self._workspace.checks.submit(work, lambda found: self._show(*found), key="overlap")

    def _show(self, pixels: np.ndarray | None, curves: list[Curve]) -> None:
        self.picked.emit(pixels)
        if pixels is not None or self._is_selection:  # the pixels stay selected for the viewer, until another cell is
            self._is_selection = pixels is not None
            name = " and ".join(entry.name for entry in self._names)
            chosen = None if pixels is None else PixelSet(self._scan, name, pixels.shape, PackedImage.of(pixels))
            self._workspace.set_view(pixels=chosen)
        self.plot.setVisible(bool(curves))
        self.plot.show_curves(curves, spreads=True)
        self.key.setText(key_text([(curve.name, curve.colour) for curve in curves]) or HINT)
        if curves and (scan := self._workspace.experiment.scan(self._scan)) and scan.cube:
            x, title = scan.cube.axis.positions, scan.cube.axis.title
            seen = np.concatenate([[0], *(curve.mean for curve in curves)])
            self.plot.set_axes(title, scan.cube.quantity.label, (x.min(), x.max()), finite_quantiles(seen, 0, 1))


def _curves(
    cube: Cube, both: np.ndarray, ours: np.ndarray, theirs: np.ndarray, entries: tuple[Entry, Entry], progress: Progress
) -> list[Curve]:
    """Return the mean spectrum of the shared pixels, and that of the rest of each of the two clusters."""
    parts = np.select([both, ours & ~theirs, theirs & ~ours], [np.uint8(1), np.uint8(2), np.uint8(3)], np.uint8(0))
    summary, x = summarise(cube, parts, 3, progress), cube.axis.positions
    shared = Curve(f"{counted(both.sum(), 'pixel')} in this scan", PICKED, x, summary.means[0], summary.spreads[0])
    curves = [shared]
    for side, entry, mean in zip(("Row", "Column"), entries, summary.means[1:], strict=True):
        if np.isfinite(mean).any():
            curves.append(Curve(f"{side}: rest of {entry.name}", entry.colour, x, mean))
    return curves
