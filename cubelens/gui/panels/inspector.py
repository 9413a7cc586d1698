"""The spectrum inspector: the pixel under the pointer, pins, clusters, regions and the picked object."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QWidget

from cubelens.engine.analyses.association.charts import importance_curve
from cubelens.engine.analyses.association.model import AssociationModel
from cubelens.engine.core.band_axis import NM_PER_CM, BandAxis
from cubelens.engine.core.statistics import finite_quantiles
from cubelens.engine.cube.cube import Cube
from cubelens.engine.export.tables import write_csv
from cubelens.engine.lab.table import LabTable
from cubelens.engine.report.legend import spare_colour
from cubelens.engine.report.table import spectra_table
from cubelens.engine.selection.summary import Summary
from cubelens.gui.panels.band_chart import BandChart
from cubelens.gui.panels.preview import PreparedPlot
from cubelens.gui.plots.chart_plot import key_text
from cubelens.gui.plots.panel_source import (
    figure_tool_button,
)
from cubelens.gui.plots.spectrum_plot import IMPORTANCE_COLOUR, Curve, SpectrumPlot
from cubelens.gui.state.view import Pixel
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import (
    ChangeTracker,
    action,
    column,
    enable,
    row,
    text_label,
    tool_button,
    tooltip,
)
from cubelens.gui.widgets.enlarging import EnlargeButton
from cubelens.gui.widgets.theme import ACCENT, NEUTRAL, PICKED
from cubelens.gui.workflows.exporting import save_one_file
from cubelens.gui.workflows.figures import as_panel_of
from cubelens.gui.workflows.libraries import LibraryDialog

MAX_SHADED, MAX_UNITS = 6, 150
NO_BANDS = BandAxis(0, np.empty(0))


class Inspector(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen = workspace, ChangeTracker()
        self._axis = NO_BANDS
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

    @property
    def _table(self) -> LabTable | None:
        """The table of spectra, if there is no scan or run to show in its place."""
        table = self._workspace.lab
        return table if table and table.spectra and not (self._workspace.scan or self._workspace.run) else None

    @property
    def _x(self) -> np.ndarray:
        return self._axis.positions

    def _placed(self, axis: BandAxis, positions: np.ndarray | None = None) -> np.ndarray:
        """Convert positions on another axis, by default those of all its bands, to the unit of the plot."""
        positions = axis.positions if positions is None else positions
        return positions if axis.wavelengths is None else self._axis.from_nm(axis.to_nm(positions))

    def _refresh(self) -> None:
        workspace, view, cube = self._workspace, self._workspace.view, self._workspace.cube
        self._axis, y_title, kept = self._axes()
        drawn = self._summaries()
        data = cube, kept.tobytes(), workspace.run, workspace.result, drawn, id(workspace.experiment.library)
        picked = view.selection, view.pins, id(self._table)
        if self._seen.is_new("curves", *data, *picked, self.spread.isChecked()):
            own = [Curve(name, colour, self._x, one.means[row], one.spreads[row]) for name, colour, one, row in drawn]
            self._draw([*self._library_curves(cube), *own, *self._sample_curves(), *self._pin_curves()], y_title, kept)
        self._mark_band()
        settings = workspace.experiment.preparation
        ends = np.array([settings.first_band or 1e-9, settings.last_band or 1e12])
        if self._axis.wavelengths is not None and workspace.range_unit != self._axis.unit:
            ends = np.sort(NM_PER_CM / ends)
        for handle, position in zip(self.handles, ends, strict=True):
            handle.setVisible(view.preparing and cube is not None)
            if cube and not handle.moving:
                handle.setBounds((self._x.min(), self._x.max()))
                handle.setValue(float(np.clip(position, self._x.min(), self._x.max())))

    def _mark_band(self) -> None:
        self.plot.marker.setVisible((band := self._workspace.view.band) is not None)
        if band is not None:
            self.plot.marker.setValue(self._x[band])

    def _axes(self) -> tuple[BandAxis, str, np.ndarray]:
        """Return the band axis, the title of the values, and the mask of the bands that are used.

        They are those of the scan, or of the model while there is no scan.
        """
        cube, run = self._workspace.cube, self._workspace.run
        if cube:
            return cube.axis, cube.quantity.label, self._workspace.kept
        if run:
            return run.model.preparation.axis, run.model.preparation.quantity.label, run.model.preparation.kept
        if table := self._table:
            return table.axis, "Value", np.ones(table.axis.count, bool)
        library = self._workspace.experiment.library
        return NO_BANDS.in_unit(library[0].unit if library else "nm"), "Reflectance", np.empty(0, bool)

    def _summaries(self) -> list[tuple[str, str, Summary, int]]:
        """Return the name, colour, summary and summary row of each measured region, and of the picked object."""
        scan, cube = self._workspace.scan, self._workspace.cube
        if scan is None or cube is None:
            return []
        measure = self._workspace.statistics.summary
        regions = [region for region in scan.regions if not region.made_on]
        found = [(one.name, one.colour, measure(f"region {one.name}", cube, one.inside), 0) for one in regions]
        if pixels := self._workspace.selection.pixels_in(scan):
            found.append((pixels.name, PICKED, measure("selection", cube, pixels.inside), 0))
        picked = self._workspace.selection.object_entries(scan, MAX_UNITS)
        if scan.objects and picked and not scan.objects.made_on:
            summary = measure("objects", cube, scan.objects.pixels, list(picked))
            found += [(entry.name, entry.colour, summary, place) for place, entry in enumerate(picked.values())]
        return [(name, colour, summary, row) for name, colour, summary, row in found if summary]

    def _draw(self, own: list[Curve], y_title: str, kept: np.ndarray) -> None:
        """Draw the clusters' spectra together with `own`, the curves that the user has drawn, picked or pinned."""
        workspace, cube = self._workspace, self._workspace.cube
        curves = [*self._cluster_curves(), *self._table_curves(), *own]
        if cube and all(curve.dashed for curve in curves):
            statistics = cube.band_statistics
            curves.insert(0, Curve("Scan sample", NEUTRAL, self._x, statistics.mean, statistics.spread))
        self.plot.show_curves(curves, spreads=self.spread.isChecked())
        self.plot.shade(self._x, ~kept)
        self.plot.as_panel = as_panel_of(workspace, workspace.run if self._cluster_curves() else None)
        # Left-out bands are mostly noise, and must not set the scale.
        tops = [curve.mean + (0 if curve.spread is None else curve.spread) for curve in curves]
        usual = [cube.band_statistics.low[kept], cube.band_statistics.high[kept]] if cube else []
        samples = [*self._sample_curves(), *(() if cube else own)]  # those of a table or a library have their own bands
        kept_tops = [top[kept] for top in tops if len(top) == len(kept)]
        seen = np.concatenate([[0], *usual, *kept_tops, *(one.mean for one in samples)])
        spanned = np.concatenate([self._x, *(one.x for one in samples)])
        x = (spanned.min() - 0.5, spanned.max() + 0.5) if len(spanned) else (400, 1000)
        self.plot.set_axes(self._axis.title, y_title, x, finite_quantiles(seen, 0, 1) if len(seen) > 1 else (0, 1))
        prefix = f"{workspace.view.scan}_"
        mapping = workspace.model_of(AssociationModel)
        positions, importance = importance_curve(mapping) if mapping else np.empty((2, 0))
        placed = self._placed(mapping.preparation.axis, positions) if mapping else positions
        self.plot.show_importance(placed, importance)
        entries = [(curve.name.removeprefix(prefix), curve.colour) for curve in own[::-1]]
        key = key_text([("Band importance", IMPORTANCE_COLOUR), *entries] if mapping else entries)
        self.hint.setText(key or ("Click a pixel to pin it." if cube else ""))
        self.plot.getAxis("bottom").setToolTip(f"<p>{key}</p>" if key else "")  # a long key is cut off
        self.library.setVisible(bool(workspace.experiment.library))
        self.unpin.setVisible(bool(workspace.view.pins))
        enable(self.export, workspace.why_no_cube, "Save the spectra shown")

    def _cluster_curves(self) -> list[Curve]:
        workspace, view, run = self._workspace, self._workspace.view, self._workspace.run
        if run is None or workspace.is_outdated:
            return []
        model, something_picked = run.model, bool(view.selection)
        x = self._placed(model.preparation.axis)
        if model.has_lattice:  # too many to show at once
            units = [label - 1 for label in sorted(view.selection.clusters) if model.sample_sizes[label - 1]]
            few, legend = len(units) <= MAX_SHADED, model.legend
            return [
                Curve(
                    legend[unit].name, legend[unit].colour, x, model.means[unit], model.spreads[unit] if few else None
                )
                for unit in units[:: 1 + len(units) // MAX_UNITS]
            ]
        curves = []
        for label, (entry, mean, spread) in enumerate(zip(model.legend, model.means, model.spreads, strict=True), 1):
            if not entry.hidden:
                name, faint = (
                    entry.name if model.has_labels or not workspace.model_of(AssociationModel) else "Samples",
                    something_picked and label not in view.selection.clusters,
                )
                curves.append(Curve(name, entry.colour, x, mean, spread, faint=faint))
        return curves

    def _table_curves(self) -> list[Curve]:
        """Return an even choice of the spectra of a table."""
        if (table := self._table) is None:
            return []
        step = 1 + len(table.rows) // MAX_UNITS
        rows = zip(table.ids[::step], table.spectra_on_axis[::step], strict=True)
        return [Curve(name, ACCENT, self._x, spectrum, faint=True) for name, spectrum in rows]

    def _sample_curves(self) -> list[Curve]:
        """Return the spectra of the selected rows of a mapping's samples, or of a table."""
        rows = sorted(self._workspace.selection.rows)[:MAX_UNITS]
        if model := self._workspace.model_of(AssociationModel):
            return [
                Curve(model.places[n].id, PICKED, self._placed(model.preparation.axis), model.spectra[n]) for n in rows
            ]
        if table := self._table:
            return [Curve(table.ids[n], PICKED, self._x, table.spectra_on_axis[n]) for n in rows if n < len(table.rows)]
        return []

    def _library_curves(self, cube: Cube | None) -> list[Curve]:
        """Return the library's spectra, on the scan's bands if there is a scan.

        A spectrum takes the colour of a cluster that has its name.
        """
        run, curves = self._workspace.run, list[Curve]()
        colours = {entry.name: entry.colour for entry in (run.model.legend if run else ())}
        for known in self._workspace.experiment.library:
            by_wavelength = bool(known.wavelengths) and self._axis.wavelengths is not None
            if by_wavelength or len(known.values) == self._axis.count:
                colour = colours.get(known.name) or spare_colour([*colours.values(), *(one.colour for one in curves)])
                x = self._placed(known.axis) if by_wavelength else self._x
                values = known.on_scale_of(cube) if cube else np.array(known.values)
                curve = Curve(known.name, colour, x, values, dashed=True)
                curves.append(_on_bands(self._x, curve) if cube else curve)
        return curves

    def _drag_range(self) -> None:
        axis = self._axis.in_unit(self._workspace.range_unit)
        dragged = axis.from_nm(self._axis.to_nm(np.array([handle.value() for handle in self.handles])))
        first, last = sorted(float(f"{position:.4g}") for position in dragged)
        x = axis.positions
        at_ends = np.abs(np.array([first, last]) - [x.min(), x.max()]) <= np.ptp(x) / 300
        self._workspace.prepare(first_band=0 if at_ends[0] else first, last_band=0 if at_ends[1] else last)

    def _pin_curves(self) -> list[Curve]:
        def name(pin: Pixel) -> str:
            return (
                f"{pin.cube.name} " if pin.cube is not self._workspace.cube else ""
            ) + f"x {pin.sample}, y {pin.line}"

        return [Curve(name(pin), pin.colour, self._x, pin.spectrum) for pin in self._workspace.comparable_pins]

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
            for curve in map(partial(_on_bands, self._x), self.plot.curves):
                if curve.spread is None:
                    columns.append((curve.name, curve.mean))
                else:
                    columns += [(f"{curve.name} mean", curve.mean), (f"{curve.name} sd", curve.spread)]
            table = spectra_table(cube.axis, self._workspace.kept, columns)
            name = f"{cube.name}_spectra.csv"
            save_one_file(
                self, self._workspace, "Save spectra", name, "CSV (*.csv)", lambda path: write_csv(path, table)
            )


def _on_bands(x: np.ndarray, curve: Curve) -> Curve:
    """Interpolate a curve to the bands at `x`, since a model from another camera has its own bands."""
    if np.array_equal(x, curve.x):
        return curve
    order = np.argsort(curve.x)
    mean, spread = (
        None if y is None else np.interp(x, curve.x[order], y[order], np.nan, np.nan)
        for y in (curve.mean, curve.spread)
    )
    return replace(curve, x=x, mean=mean, spread=spread)  # type: ignore[arg-type]
