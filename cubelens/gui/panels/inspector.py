"""The spectrum inspector: the pixel under the pointer, pins, clusters, regions and the picked object."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QWidget

from cubelens.engine.analyses.association.charts import importance_curve
from cubelens.engine.analyses.association.model import AssociationModel
from cubelens.engine.core.band_axis import NM_PER_CM, BandAxis
from cubelens.engine.core.statistics import finite_quantiles
from cubelens.engine.export.tables import write_csv
from cubelens.engine.report.table import spectra_table
from cubelens.gui.panels.band_chart import BandChart
from cubelens.gui.panels.prepared_plot import PreparedPlot
from cubelens.gui.panels.spectra_in_view import SpectraInView, on_bands
from cubelens.gui.plots.key import key_text
from cubelens.gui.plots.panel_source import figure_tool_button
from cubelens.gui.plots.spectrum_plot import IMPORTANCE_COLOUR, Curve, SpectrumPlot
from cubelens.gui.state.view import Pixel
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ChangeTracker, action, column, enable, row, text_label, tool_button, tooltip
from cubelens.gui.widgets.enlarging import EnlargeButton
from cubelens.gui.widgets.theme import NEUTRAL
from cubelens.gui.workflows.exporting import save_one_file
from cubelens.gui.workflows.figures import as_panel_of
from cubelens.gui.workflows.libraries import LibraryDialog


class Inspector(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen = workspace, ChangeTracker()
        self.plot, self.prepared = SpectrumPlot(), PreparedPlot(workspace)
        self.loadings = BandChart(workspace)
        self.handles = [self.plot.add_handle(self._drag_range) for _ in range(2)]
        self.hint = text_label(quiet=True, rich=True)  # it lies over the plot, which so keeps its height
        self.hint.setWordWrap(False)
        self.hint.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.hint.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.plot.setLayout(column(self.hint, None, margin=(68, 2, 8, 0)))
        self.plot.getPlotItem().setContentsMargins(0, self.fontMetrics().height(), 6, 0)
        self.spread = action(self, "Spread", self._refresh)
        self.spread.setCheckable(True)
        self.spread.setChecked(True)
        self.spread.setToolTip(tooltip("Shade one standard deviation around each mean"))
        self.library = action(self, "Library…", lambda: LibraryDialog(self, workspace).open())
        self.plot.addActions([self.spread, self.library])
        self.unpin = tool_button("eraser", "Clear pins", lambda: workspace.set_view(pins=()))
        self.export = tool_button("export", "Save CSV…", self._export)
        more = tool_button("more", "More about the spectra", lambda: None)
        more.addActions([self.spread, self.library])
        more.setPopupMode(more.ToolButtonPopupMode.InstantPopup)
        more.setStyleSheet("QToolButton::menu-indicator { image: none; }")
        buttons = column(
            EnlargeButton(self, "spectra"),
            self.export,
            figure_tool_button(self.plot),
            more,
            self.unpin,
            None,
            spacing=0,
        )
        self.setLayout(row(plots := row(self.plot, self.prepared, self.loadings), buttons, spacing=0))
        for share, plot in ((3, self.plot), (3, self.prepared), (2, self.loadings)):
            plots.setStretchFactor(plot, share)

        self.plot.clicked.connect(self._pick_band)
        workspace.changed.connect(self._refresh)
        workspace.band_changed.connect(self._mark_band)
        workspace.pointer.pointed.connect(self._show_live)
        self._refresh()

    def _refresh(self) -> None:
        workspace, view, cube = self._workspace, self._workspace.view, self._workspace.cube
        self._spectra = spectra = SpectraInView(workspace)
        data = cube, spectra.kept.tobytes(), workspace.run, workspace.result, spectra.summaries
        picked = view.selection, view.pins, id(spectra.table), id(workspace.experiment.library)
        if self._seen.is_new("curves", *data, *picked, self.spread.isChecked()):
            self._draw(spectra)
        self._mark_band()
        self._place_handles()

    @property
    def _axis(self) -> BandAxis:
        return self._spectra.axis

    @property
    def _x(self) -> np.ndarray:
        return self._spectra.x

    def _place_handles(self) -> None:
        workspace, cube = self._workspace, self._workspace.cube
        settings = workspace.experiment.preparation
        ends = np.array([settings.first_band or 1e-9, settings.last_band or 1e12])
        if self._axis.wavelengths is not None and workspace.range_unit != self._axis.unit:
            ends = np.sort(NM_PER_CM / ends)
        for handle, position in zip(self.handles, ends, strict=True):
            handle.setVisible(workspace.view.preparing and cube is not None)
            if cube and not handle.moving:
                handle.setBounds((self._x.min(), self._x.max()))
                handle.setValue(float(np.clip(position, self._x.min(), self._x.max())))

    def _mark_band(self) -> None:
        self.plot.marker.setVisible((band := self._workspace.view.band) is not None)
        if band is not None:
            self.plot.marker.setValue(self._x[band])

    def _draw(self, spectra: SpectraInView) -> None:
        workspace, cube, kept = self._workspace, self._workspace.cube, spectra.kept
        clusters, own = spectra.cluster_curves(), spectra.own_curves()
        curves = [*clusters, *spectra.table_curves(), *own]
        if cube and all(curve.dashed for curve in curves):
            statistics = cube.band_statistics
            curves.insert(0, Curve("Scan sample", NEUTRAL, self._x, statistics.mean, statistics.spread))
        self.plot.show_curves(curves, spreads=self.spread.isChecked())
        self.plot.shade(self._x, ~kept)
        self.plot.as_panel = as_panel_of(workspace, workspace.run if clusters else None)
        # Left-out bands are mostly noise, and must not set the scale.
        tops = [curve.mean + (0 if curve.spread is None else curve.spread) for curve in curves]
        usual = [cube.band_statistics.low[kept], cube.band_statistics.high[kept]] if cube else []
        # The spectra of a table or a library have bands of their own.
        samples = [*spectra.sample_curves(), *(() if cube else own)]
        kept_tops = [top[kept] for top in tops if len(top) == len(kept)]
        seen = np.concatenate([[0], *usual, *kept_tops, *(one.mean for one in samples)])
        spanned = np.concatenate([self._x, *(one.x for one in samples)])
        x = (spanned.min() - 0.5, spanned.max() + 0.5) if len(spanned) else (400, 1000)
        y = finite_quantiles(seen, 0, 1) if len(seen) > 1 else (0, 1)
        self.plot.set_axes(self._axis.title, spectra.y_title, x, y)
        prefix = f"{workspace.view.scan}_"
        mapping = workspace.model_of(AssociationModel)
        positions, importance = importance_curve(mapping) if mapping else np.empty((2, 0))
        placed = spectra.placed(mapping.preparation.axis, positions) if mapping else positions
        self.plot.show_importance(placed, importance)
        entries = [(curve.name.removeprefix(prefix), curve.colour) for curve in own[::-1]]
        key = key_text([("Band importance", IMPORTANCE_COLOUR), *entries] if mapping else entries)
        self.hint.setText(key or ("Click a pixel to pin it." if cube else ""))
        self.plot.getAxis("bottom").setToolTip(f"<p>{key}</p>" if key else "")  # a long key is cut off
        self.library.setVisible(bool(workspace.experiment.library))
        self.unpin.setVisible(bool(workspace.view.pins))
        enable(self.export, workspace.why_no_cube, "Save the spectra shown")

    def _drag_range(self) -> None:
        axis = self._axis.in_unit(self._workspace.range_unit)
        dragged = axis.from_nm(self._axis.to_nm(np.array([handle.value() for handle in self.handles])))
        first, last = sorted(float(f"{position:.4g}") for position in dragged)
        x = axis.positions
        at_ends = np.abs(np.array([first, last]) - [x.min(), x.max()]) <= np.ptp(x) / 300
        self._workspace.prepare(first_band=0 if at_ends[0] else first, last_band=0 if at_ends[1] else last)

    def _show_live(self, pixel: Pixel | None) -> None:
        self.plot.live.setVisible(pixel is not None)
        if pixel is not None:
            self.plot.live.setData(self._x, pixel.spectrum)

    def _pick_band(self, position: float) -> None:
        if self._workspace.cube:
            self._workspace.show_picture("band", band=int(np.abs(self._x - position).argmin()))

    def _export(self) -> None:
        if cube := self._workspace.cube:
            columns: list[tuple[str, np.ndarray]] = []
            for curve in map(partial(on_bands, self._x), self.plot.curves):
                if curve.spread is None:
                    columns.append((curve.name, curve.mean))
                else:
                    columns += [(f"{curve.name} mean", curve.mean), (f"{curve.name} sd", curve.spread)]
            table = spectra_table(cube.axis, self._workspace.kept, columns)
            name = f"{cube.name}_spectra.csv"
            save_one_file(
                self, self._workspace, "Save spectra", name, "CSV (*.csv)", lambda path: write_csv(path, table)
            )
