"""The curves that the spectrum inspector draws for what is in view."""

from dataclasses import replace

import numpy as np

from cubelens.engine.analyses.association.model import AssociationModel
from cubelens.engine.core.band_axis import BandAxis
from cubelens.engine.lab.table import LabTable
from cubelens.engine.report.legend import spare_colour
from cubelens.engine.selection.summary import Summary
from cubelens.gui.plots.spectrum_plot import Curve
from cubelens.gui.state.view import Pixel
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.theme import ACCENT, PICKED

MAX_SHADED, MAX_CURVES = 6, 150
NO_BANDS = BandAxis(0, np.empty(0))


class SpectraInView:
    """The spectra of the scan, the run and the selection, all placed on the bands in view."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.axis, self.y_title, self.kept = self._axes()
        self.summaries = self._summaries()

    def own_curves(self) -> list[Curve]:
        """Return the curves of what the user has opened, drawn, picked or pinned."""
        drawn = [
            Curve(name, colour, self.x, one.means[row], one.spreads[row]) for name, colour, one, row in self.summaries
        ]
        return [*self._library_curves(), *drawn, *self.sample_curves(), *self._pin_curves()]

    @property
    def table(self) -> LabTable | None:
        """The table of spectra, if there is no scan or run to show in its place."""
        table = self._workspace.lab
        return table if table and table.spectra and not (self._workspace.scan or self._workspace.run) else None

    @property
    def x(self) -> np.ndarray:
        return self.axis.positions

    def placed(self, axis: BandAxis, positions: np.ndarray | None = None) -> np.ndarray:
        """Convert positions on another axis, by default those of all its bands, to the unit of the plot."""
        positions = axis.positions if positions is None else positions
        return positions if axis.wavelengths is None else self.axis.from_nm(axis.to_nm(positions))

    def _axes(self) -> tuple[BandAxis, str, np.ndarray]:
        """Return the band axis, the title of the values, and the mask of the bands that are used.

        They are those of the scan, or of the model while there is no scan.
        """
        cube, run = self._workspace.cube, self._workspace.run
        if cube:
            return cube.axis, cube.quantity.label, self._workspace.kept
        if run:
            return run.model.preparation.axis, run.model.preparation.quantity.label, run.model.preparation.kept
        if table := self.table:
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
        picked = self._workspace.selection.object_entries(scan, MAX_CURVES)
        if scan.objects and picked and not scan.objects.made_on:
            summary = measure("objects", cube, scan.objects.pixels, list(picked))
            found += [(entry.name, entry.colour, summary, place) for place, entry in enumerate(picked.values())]
        return [(name, colour, summary, row) for name, colour, summary, row in found if summary]

    def cluster_curves(self) -> list[Curve]:
        workspace, view, run = self._workspace, self._workspace.view, self._workspace.run
        if run is None or workspace.is_outdated:
            return []
        model, something_picked = run.model, bool(view.selection)
        x = self.placed(model.preparation.axis)
        if model.has_lattice:  # too many to show at once
            units = [label - 1 for label in sorted(view.selection.clusters) if model.sample_sizes[label - 1]]
            few, legend = len(units) <= MAX_SHADED, model.legend
            return [
                Curve(
                    legend[unit].name, legend[unit].colour, x, model.means[unit], model.spreads[unit] if few else None
                )
                for unit in units[:: 1 + len(units) // MAX_CURVES]
            ]
        curves = []
        for label, (entry, mean, spread) in enumerate(zip(model.legend, model.means, model.spreads, strict=True), 1):
            if not entry.hidden:
                name = entry.name if model.has_labels or not workspace.model_of(AssociationModel) else "Samples"
                faint = something_picked and label not in view.selection.clusters
                curves.append(Curve(name, entry.colour, x, mean, spread, faint=faint))
        return curves

    def table_curves(self) -> list[Curve]:
        """Return an even choice of the spectra of a table."""
        if (table := self.table) is None:
            return []
        step = 1 + len(table.rows) // MAX_CURVES
        rows = zip(table.ids[::step], table.spectra_on_axis[::step], strict=True)
        return [Curve(name, ACCENT, self.x, spectrum, faint=True) for name, spectrum in rows]

    def sample_curves(self) -> list[Curve]:
        """Return the spectra of the selected rows of a mapping's samples, or of a table."""
        rows = sorted(self._workspace.selection.rows)[:MAX_CURVES]
        if model := self._workspace.model_of(AssociationModel):
            return [
                Curve(model.places[n].id, PICKED, self.placed(model.preparation.axis), model.spectra[n]) for n in rows
            ]
        if table := self.table:
            return [Curve(table.ids[n], PICKED, self.x, table.spectra_on_axis[n]) for n in rows if n < len(table.rows)]
        return []

    def _library_curves(self) -> list[Curve]:
        """Return the library's spectra, on the scan's bands if there is a scan.

        A spectrum takes the colour of a cluster that has its name.
        """
        cube, run, curves = self._workspace.cube, self._workspace.run, list[Curve]()
        colours = {entry.name: entry.colour for entry in (run.model.legend if run else ())}
        for known in self._workspace.experiment.library:
            by_wavelength = bool(known.wavelengths) and self.axis.wavelengths is not None
            if by_wavelength or len(known.values) == self.axis.count:
                colour = colours.get(known.name) or spare_colour([*colours.values(), *(one.colour for one in curves)])
                x = self.placed(known.axis) if by_wavelength else self.x
                values = known.on_scale_of(cube) if cube else np.array(known.values)
                curve = Curve(known.name, colour, x, values, dashed=True)
                curves.append(on_bands(self.x, curve) if cube else curve)
        return curves

    def _pin_curves(self) -> list[Curve]:
        def name(pin: Pixel) -> str:
            return pin.name if pin.cube is self._workspace.cube else f"{pin.cube.name} {pin.name}"

        return [Curve(name(pin), pin.colour, self.x, pin.spectrum) for pin in self._workspace.comparable_pins]


def on_bands(x: np.ndarray, curve: Curve) -> Curve:
    """Interpolate a curve to the bands at `x`, since a model from another camera has its own bands."""
    if np.array_equal(x, curve.x):
        return curve
    order = np.argsort(curve.x)
    mean, spread = (
        None if y is None else np.interp(x, curve.x[order], y[order], np.nan, np.nan)
        for y in (curve.mean, curve.spread)
    )
    return replace(curve, x=x, mean=mean, spread=spread)  # type: ignore[arg-type]
