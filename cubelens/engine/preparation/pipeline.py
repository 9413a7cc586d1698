"""Applying a list of transforms, one after another, to the kept bands of a scan."""

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.statistics import row_means
from cubelens.engine.preparation.bands import true_slices
from cubelens.engine.preparation.gaps import fill_gaps
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.preparation.transform import Stage, Transform
from cubelens.engine.preparation.transforms import Absorbance

JUMP = 2.5  # a step this many times those around it is a gap in the wavelengths
MIN_IN_RUN = 3  # fewer bands than this are single filters, and not a detector of their own


class Pipeline:
    """The transforms of some settings, set up for the `kept` bands of those at `axis`."""

    def __init__(
        self,
        settings: PreparationSettings,
        axis: np.ndarray,
        kept: np.ndarray,
        *,
        joins_strays: bool = True,
        **references: np.ndarray | None,
    ) -> None:
        band_numbers = split_at_gaps(axis, kept, joins_strays=joins_strays)
        order = (np.cumsum(kept) - 1)[np.concatenate(band_numbers)]
        self._order = order if (np.diff(order) < 0).any() else None
        self.segments = [axis[bands].astype(np.float64) for bands in band_numbers]
        """The positions of the resulting bands."""
        self.notes: list[str] = []
        self.stages: list[tuple[Transform, Stage]] = []
        for transform in settings.transforms:
            if (reference := references.get(transform.needs_reference)) is not None:
                stage = transform.for_reference(self.segments, reference)
            else:
                stage = transform.for_bands(self.segments)
            if sum(map(len, stage.segments)) < (2 if transform.normalises else 1):
                raise CubelensError("Too few bands are left for this preparation. Use more bands, or bin fewer.")
            is_guarded = transform in settings.further and not isinstance(
                transform, Absorbance
            )  # whose gaps are filled
            self.stages.append((transform, _guard(transform, stage) if is_guarded else stage))
            self.segments = stage.segments
            self.notes += stage.notes

    def apply(self, x: np.ndarray, before: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the new spectra, which hold NaN where undefined, and how many gaps absorbance left in each.

        `x` stays as it is, and its precision is kept by the steps that can do so. With `before`, the stages
        from that index on are left out.
        """
        gaps = np.zeros(len(x), int)
        x = x if self._order is None else x[:, self._order]
        with np.errstate(invalid="ignore", divide="ignore"):
            for transform, stage in self.stages[:before]:
                x = stage.apply(x if transform.keeps_precision else x.astype(np.float64))
                if isinstance(transform, Absorbance):
                    gaps = fill_gaps(x) if np.isnan(row_means(x)).any() else gaps
        return x, gaps


def _guard(transform: Transform, stage: Stage) -> Stage:
    """Wrap a further step, so that it sees only finite spectra and a result of the wrong shape is refused."""
    bands = sum(map(len, stage.segments))

    def apply(x: np.ndarray) -> np.ndarray:
        undefined = ~np.isfinite(x).all(axis=1)
        # One memory order, so that sums come out the same for every interleave.
        x = np.array(x, np.float64, order="C")
        x[undefined] = 1
        result = np.array(stage.apply(x), np.float64)
        if result.shape != (len(x), bands):
            raise CubelensError(
                f"The transform {transform.label} must return the shape {(len(x), bands)}, not {result.shape}."
            )
        result[undefined | ~np.isfinite(result).all(axis=1)] = np.nan
        return result

    return Stage(apply, stage.segments, stage.notes)


def split_at_gaps(axis: np.ndarray, kept: np.ndarray, *, joins_strays: bool) -> list[np.ndarray]:
    """Return the numbers of the kept bands, split where one is left out or the wavelengths jump or turn back."""
    steps = np.diff(axis) * np.sign(axis[-1] - axis[0])
    around = np.minimum(np.append(steps[1:], np.inf), np.append(np.inf, steps[:-1])) if len(steps) else steps
    usual = np.maximum(around, np.median(steps) if len(steps) else 0)
    runs = np.split(np.arange(len(axis)), np.flatnonzero((steps <= 0) | (steps > JUMP * usual)) + 1)
    if joins_strays and len(runs) > 1:
        runs = _join_strays(runs, axis)
    return [run[part] for run in runs for part in true_slices(kept[run])]


def _join_strays(runs: list[np.ndarray], axis: np.ndarray) -> list[np.ndarray]:
    """Join each stray band to the nearest run, because a filter camera stores its bands in any order and spacing."""
    long = [run for run in runs if len(run) >= MIN_IN_RUN]
    if not long:
        return [np.argsort(axis, kind="stable")]
    owners = np.full(len(axis), -1)
    for number, run in enumerate(long):
        owners[run] = number
    owned = np.flatnonzero(owners >= 0)
    for stray in np.flatnonzero(owners < 0):
        owners[stray] = owners[owned[np.abs(axis[owned] - axis[stray]).argmin()]]
    in_order = np.argsort(axis * np.sign(axis[long[0][-1]] - axis[long[0][0]]), kind="stable")
    return [in_order[owners[in_order] == number] for number in range(len(long))]
