"""Which bands would do? The samples are seen through simulated filter cameras, and each is tested like the mapping."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from cubelens.engine.analyses.association.fitting import fit_mapping
from cubelens.engine.analyses.association.learning import MAPPING
from cubelens.engine.analyses.association.model import AssociationModel
from cubelens.engine.analyses.association.samples import table_samples
from cubelens.engine.analyses.association.screening import TrainingData
from cubelens.engine.analyses.association.settings import AssociationSettings
from cubelens.engine.analyses.association.targets import Targets
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.statistics import unit_sum
from cubelens.engine.preparation.bands import band_step
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.report.charts import Chart, Series
from cubelens.engine.report.legend import PALETTE
from cubelens.engine.report.table import Table

COUNTS = 2, 3, 4, 6, 8, 12, 16, 24, 32
WIDEST = 1 / 15  # of the range of the bands
FWHM_PER_SIGMA = 2.355
CLOSE = 1.1  # times the error with all bands


@dataclass(frozen=True, eq=False)
class BandStudy:
    """The held-out error of filter cameras with different numbers of evenly spaced bands.

    Attributes
    ----------
    counts : list of int
        The number of filters in each camera.
    errors : list of float
        The held-out RMSE of each camera.
    centres : list of numpy.ndarray
        The centres of each camera's filters.
    widths : list of float
        The full width at half maximum of each camera's filters.
    all_bands : float
        The held-out RMSE of the mapping itself.
    outcome : str
        A sentence that names the fewest filters that would do.
    """

    name: str
    unit: str
    counts: list[int]
    errors: list[float]
    centres: list[np.ndarray]
    widths: list[float]
    all_bands: float
    has_skill: bool

    @property
    def outcome(self) -> str:
        if not self.has_skill:
            return f"Even all the bands do not predict {self.name}, so no choice among them can be judged."
        is_close = np.less_equal(self.errors, CLOSE * self.all_bands)
        best = int(is_close.argmax() if is_close.any() else np.argmin(self.errors))
        camera = f"{self.counts[best]} filters give an RMSE of {self.errors[best]:.3g} for {self.name}"
        verdict = "That is within a tenth." if is_close.any() else "No camera that was tried comes within a tenth."
        return f"{camera}, against {self.all_bands:.3g} with all bands. {verdict}"

    def chart(self) -> Chart:
        counts, errors = np.array(self.counts), np.array(self.errors)
        level = Series("All bands", PALETTE[1], counts[[0, -1]], np.full(2, self.all_bands), dashed=True)
        line = Series("Filter camera", PALETTE[0], counts, errors)
        series = [line, replace(line, name="", samples=np.full(len(counts), -1)), level]
        top = max(*errors, self.all_bands)
        return Chart(
            "Filters",
            f"RMSE of {self.name}, held out",
            series,
            whole_x=True,
            title="Which bands would do?",
            y_range=(0, top),
        )

    def table(self) -> Table:
        """Tabulate the cameras.

        Returns
        -------
        list of lists
            A row of titles, and then each camera's number of filters, RMSE, width of a filter, and centres.
        """
        centres = [" ".join(f"{centre:.5g}" for centre in own) for own in self.centres]
        titles = ["Filters", "RMSE", f"Width{self.unit}", f"Centres{self.unit}"]
        return [titles, *map(list, zip(self.counts, self.errors, self.widths, centres, strict=True))]  # type: ignore[list-item]


def why_no_band_study(model: AssociationModel) -> str:
    if model.validation.kind != "values" or not model.validation.tested.any():
        return "This needs a mapping to values that was tested."
    return "This needs more than four bands." if model.preparation.kept.sum() <= 2 * COUNTS[0] else ""


def study_bands(model: AssociationModel, target: int = 0, progress: Progress = SILENT) -> BandStudy:
    """Fit and test each camera on the mapping's own samples, groups and folds, or on its own test set."""
    if why_not := why_no_band_study(model):
        raise CubelensError(why_not)
    validation, axis, old = model.validation, model.preparation.axis, model.settings
    positions, ids = axis.positions[model.preparation.kept], [place.id for place in model.places]
    tested = None if validation.tested.all() else validation.tested
    targets = Targets.of_values(validation.names, validation.measured)
    settings = AssociationSettings(method=old.method_for_values, folds=old.folds, seed=old.seed)
    preparation = PreparationSettings(absorbance=model.preparation.settings.absorbance)
    counts, errors, cameras = [count for count in COUNTS if 2 * count < len(positions)], [], []
    for count, step in progress.each(counts):
        cameras.append(filter_camera(positions, count))
        samples = table_samples(model.filled @ cameras[-1][2].T, None, ids, tested, preparation, None)
        data = TrainingData(samples, targets, [validation.groups], is_grouped=True, tested=tested)
        errors.append(fit_mapping(data, settings, None, step).validation.scores(target)[MAPPING]["rmse"])
    centres, widths, _ = map(list, zip(*cameras, strict=True))
    unit, own = "" if axis.wavelengths is None else f" ({axis.unit})", validation.scores(target)[MAPPING]["rmse"]
    return BandStudy(validation.names[target], unit, counts, errors, centres, widths, own, validation.has_skill(target))


def filter_camera(positions: np.ndarray, count: int) -> tuple[np.ndarray, float, np.ndarray]:
    """Return the centres and the width of Gaussian filters that are spread evenly over the bands, and their weights."""
    centres = np.quantile(positions, (np.arange(count) + 0.5) / count, method="nearest")
    width = max(np.ptp(positions) * min(1 / count, WIDEST), band_step(positions))
    weights = np.exp(-0.5 * np.minimum(((positions - centres[:, None]) * FWHM_PER_SIGMA / width) ** 2, 200))
    return centres, float(width), unit_sum(weights)
