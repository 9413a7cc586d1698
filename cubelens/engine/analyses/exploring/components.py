"""PCA and MNF of scans: a score image for each component."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cubelens.engine.analyses.analysis import Analysis, Inputs
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.parallel import serial_blas
from cubelens.engine.core.parameters import Parameters, parameter, seed_parameter
from cubelens.engine.core.products import product
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.statistics import mean_and_spread
from cubelens.engine.core.wording import counted, percent
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.layers import Block, Layer
from cubelens.engine.model.model import Model, provenance
from cubelens.engine.model.run import Run
from cubelens.engine.preparation.bands import across_gaps
from cubelens.engine.preparation.components import CITED, MAX_COMPONENTS, METHODS, Components
from cubelens.engine.preparation.preparation import plan_preparation, preparation_notes
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.sampling import draw_sample
from cubelens.engine.preparation.scales import check_scales
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.preparation.spectra import Spectra
from cubelens.engine.report.charts import BLUE, GREY, Chart, Series
from cubelens.engine.report.citations import Paragraph
from cubelens.engine.report.deferred import Deferred
from cubelens.engine.report.legend import Entry, colour
from cubelens.engine.report.table import Table

CHANNELS = "#d55e00", "#009e73", "#0072b2"  # the colour-blind-safe red, green and blue
CHARTED = 5
SUMMARISED = 2000  # pixels


class ComponentSettings(Parameters):
    method: str = parameter(
        "pca",
        label="Method",
        help="PCA puts the largest variation first. MNF puts the least noisy first, and often shows faint zones better",
        choices=METHODS,
    )
    components: int = parameter(
        5, label="Components", help="How many score images to make", minimum=1, maximum=MAX_COMPONENTS
    )
    sample_size: int = parameter(
        20_000,
        label="Pixels to fit on",
        help="Every pixel gets its scores afterwards",
        minimum=500,
        maximum=500_000,
        advanced=True,
    )
    seed: int = seed_parameter()


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class ComponentModel(Model):
    """The components of some scans.

    Attributes
    ----------
    loadings : numpy.ndarray
        The weights that turn a spectrum less the mean into its scores, as (components, bands). A band that was left out
        has the weight 0. If the spectra were transformed, the bands are those that the transforms give.
    explained : numpy.ndarray
        Each component's share of the variance, which for MNF is measured in units of the noise.
    """

    kind = "components"
    can_refit = True

    settings: ComponentSettings
    centre: np.ndarray
    weights: np.ndarray
    """The loadings on the prepared bands."""
    explained: np.ndarray
    levels: np.ndarray
    """The range that holds most scores of each component, as (components, 2)."""

    @property
    def title(self) -> str:
        return f"{METHODS[self.settings.method]}, {counted(len(self.weights), 'component')}"

    @property
    def has_labels(self) -> bool:
        return False

    @property
    def stores_layers(self) -> bool:
        return False

    @property
    def has_composite(self) -> bool:
        return len(self.weights) >= 3

    @property
    def seed(self) -> int:
        return self.settings.seed

    @property
    def choices(self) -> dict[str, str]:
        return self.settings.labelled() | super().choices

    @property
    def outcome(self) -> str:
        unit = ", in units of the noise" * (self.settings.method == "mnf")
        first = f", and the first alone {percent(self.explained[0])}" * (len(self.weights) > 1)
        return f"The scores hold {percent(min(self.explained.sum(), 1))} of the variance{unit}{first}."

    @property
    def loadings(self) -> np.ndarray:
        if self.preparation.pipeline:
            return self.weights
        loadings = np.zeros((len(self.weights), len(self.preparation.kept)))
        loadings[:, self.preparation.kept] = self.weights
        return loadings

    @property
    def needs_its_scale(self) -> bool:
        return True

    @property
    def layers(self) -> tuple[Layer, ...]:
        names = (f"{'PC' if self.settings.method == 'pca' else 'MNF'}{n + 1}" for n in range(len(self.weights)))
        described = zip(names, self.explained, self.levels.tolist(), strict=True)
        return tuple(Layer(name, f"{name} ({percent(share)})", tuple(ends)) for name, share, ends in described)

    def predict_block(self, spectra: Spectra, *, only_familiar: bool = False) -> Block:
        scores = product(self.weights, spectra.values)
        scores -= (self.weights @ self.centre).astype(scores.dtype)[:, None]
        return Block(spectra.usable.view(np.uint8), scores.T)

    def refit(self, cubes: Sequence[Cube], seed: int, progress: Progress, measure: Measure | None = None) -> Model:
        return fit_components(cubes, self.preparation.settings, replace(self.settings, seed=seed), progress)

    def methods(self) -> Paragraph:
        fitted = f", fitted on {counted(self.sample_sizes[0], 'pixel')} that were centred and not scaled. "
        reduced = f"Spectra were reduced to {counted(len(self.weights), 'component')} by "
        return Paragraph.of(reduced, CITED[self.settings.method], fitted, self.outcome)

    def band_chart(self, layers: Sequence[int]) -> Chart:
        colours = CHANNELS if len(layers) == len(CHANNELS) else map(colour, layers)
        x, *curves = across_gaps(self.preparation.shown_positions, *self.weights[list(layers)])
        names = (self.layers[layer].name for layer in layers)
        series = [Series(name, own, x, y) for name, own, y in zip(names, colours, curves, strict=True)]
        return Chart(self.preparation.axis.title, "Loading", series)

    def charts(self, layer: int = 0) -> dict[str, Deferred[Chart]]:
        return {
            "explained": Deferred("Explained variance", self._explained_chart),
            "loadings": Deferred("Loadings", partial(self.band_chart, range(min(len(self.weights), CHARTED)))),
        }

    def tables(self, run: Run, progress: Progress = SILENT) -> dict[str, Deferred[Table]]:
        return super().tables(run, progress) | {
            "explained": Deferred("Explained variance", self._explained_table),
            "loadings": Deferred("Loadings", self._loadings_table),
        }

    def _explained_chart(self) -> Chart:
        numbers, shares = np.arange(1, len(self.weights) + 1), 100 * self.explained
        lines = (
            Series("Each", GREY, numbers, shares),
            Series("Together", colour(7), numbers, shares.cumsum(), dashed=True),
        )
        points = (replace(line, name="", samples=np.full(len(numbers), -1)) for line in lines)
        return Chart("Component", "Explained variance (%)", [*lines, *points], whole_x=True, y_range=(0, 100))

    def _explained_table(self) -> Table:
        rows = zip((layer.name for layer in self.layers), self.explained, self.explained.cumsum(), strict=True)
        return [["component", "explained", "cumulative"], *map(list, rows)]

    def _loadings_table(self) -> Table:
        titles = [self.preparation.axis.column_title, "mean", *(layer.name for layer in self.layers)]
        return [[*titles], *np.column_stack([self.preparation.shown_positions, self.centre, self.weights.T]).tolist()]


def fit_components(
    cubes: Sequence[Cube], preparation_settings: PreparationSettings, settings: ComponentSettings, progress: Progress
) -> ComponentModel:
    check_scales(cubes, preparation_settings)
    preparation = plan_preparation(cubes, preparation_settings)
    scans = [PreparedCube(cube, preparation) for cube in cubes]
    sample = draw_sample(
        scans, settings.sample_size, settings.seed, progress, neighbours=settings.method == "mnf", diagonal=True
    )
    with serial_blas():
        found = Components.of(sample, settings.method, settings.components)
        scores = sample.values @ found.loadings.T - found.loadings @ found.mean
    notes = preparation_notes(cubes[0], preparation)
    if len(found.loadings) < settings.components:
        notes.append(f"The spectra vary in only {counted(len(found.loadings), 'direction')}.")
    mean, spread = mean_and_spread(sample.some(SUMMARISED).calibrated)
    return ComponentModel(
        **provenance(cubes, preparation),
        legend=(Entry("Pixels", BLUE),),
        means=mean[None],
        spreads=spread[None],
        sample_sizes=np.array([len(scores)]),
        notes=tuple(notes),
        settings=settings,
        centre=found.mean,
        weights=found.loadings,
        explained=found.explained,
        levels=np.quantile(scores, [0.005, 0.995], axis=0).T,
    )


def fit(inputs: Inputs, settings: ComponentSettings, progress: Progress) -> ComponentModel:
    return fit_components(inputs.cubes, inputs.preparation, settings, progress)


DECOMPOSE = Analysis("decompose", "Components", ComponentSettings, fit, (ComponentModel,), step="Explore")
