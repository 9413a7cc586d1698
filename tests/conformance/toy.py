"""An analysis that the product has never heard of. It gives both labels and values."""

from dataclasses import dataclass, replace

import numpy as np

from cubelens.engine.analyses.analysis import Analysis
from cubelens.engine.core.parameters import Parameters, parameter, seed_parameter
from cubelens.engine.model.layers import Block, Layer
from cubelens.engine.model.model import Model, provenance
from cubelens.engine.preparation.preparation import plan_preparation
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.sampling import draw_sample
from cubelens.engine.report.charts import Chart, Series
from cubelens.engine.report.citations import Citation, Paragraph
from cubelens.engine.report.deferred import Deferred
from cubelens.engine.report.legend import default_legend

SOURCE = Citation("Cubelens tests, 2027", "The Cubelens tests (2027). A toy analysis.")


class TiltSettings(Parameters):
    grades: int = parameter(3, label="Grades", help="How many grades of tilt to tell apart", minimum=2, maximum=9)
    seed: int = seed_parameter()


def tilt_of(spectra):
    """Return the mean of a spectrum's last third less that of its first third."""
    third = spectra.shape[1] // 3
    return spectra[:, -third:].mean(axis=1) - spectra[:, :third].mean(axis=1)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class TiltModel(Model):
    kind = "tilt"
    can_refit = True

    settings: TiltSettings
    edges: np.ndarray

    @property
    def title(self):
        return f"Tilt in {self.settings.grades} grades"

    @property
    def layers(self):
        return Layer("tilt", "Tilt", (-1, 1)), Layer("level", "Mean level", (0, 1))

    def predict_block(self, spectra, *, only_familiar=False):
        x, level = spectra.as_float64(slice(None))
        return Block(
            (np.searchsorted(self.edges, tilt_of(x)) + 1) * spectra.usable, np.column_stack([tilt_of(x), level])
        )

    @property
    def seed(self):
        return self.settings.seed

    def refit(self, cubes, seed, progress, measure=None):
        return fit_tilt(cubes, self.preparation.settings, replace(self.settings, seed=seed), progress)

    def methods(self):
        return Paragraph.of("Spectra were graded by their tilt (", SOURCE, ").")

    def tables(self, run, *progress):
        edges = Deferred("Edges", lambda: [["edge"], *([edge] for edge in self.edges)])
        return super().tables(run, *progress) | {"edges": edges}

    def charts(self, layer=0):
        curve = Series("", "#0072b2", np.arange(len(self.edges)), self.edges)
        return {"edges": Deferred("Edges between grades", lambda: Chart("Edge", "Tilt", [curve]))}


def fit_tilt(cubes, preparation_settings, settings, progress):
    preparation = plan_preparation(cubes, preparation_settings)
    sample = draw_sample([PreparedCube(cube, preparation) for cube in cubes], 500, settings.seed, progress)
    tilts = tilt_of(sample.values)
    edges = np.linspace(tilts.min(), tilts.max(), settings.grades + 1)[1:-1]
    members = np.searchsorted(edges, tilts) == np.arange(settings.grades)[:, None]
    means, spreads = np.stack([sample.mean_and_spread(own) for own in members], axis=1)
    return TiltModel(
        **provenance(cubes, preparation),
        legend=default_legend(settings.grades),
        means=means,
        spreads=spreads,
        sample_sizes=members.sum(axis=1),
        settings=settings,
        edges=edges,
    )


TILT = Analysis(
    "tilt",
    "Tilt",
    TiltSettings,
    lambda inputs, settings, progress: fit_tilt(inputs.cubes, inputs.preparation, settings, progress),
    (TiltModel,),
)
