"""This module finds the count at which the sensor saturates. Headers rarely say, so it is read off the counts."""

import numpy as np

from cubelens.engine.cube.probe import Probe
from cubelens.engine.io.revisions import Revision
from cubelens.engine.report.notes import Note

USUAL_BITS = (12, 14, 16)
# Some cameras store 12 or 14 bits at the top of 16.
USUAL_TOPS = {2**bits - 1 for bits in (10, *USUAL_BITS)} | {2**16 - 2**4, 2**16 - 2**2}
PILE = 4  # this many readings at a usual top, and more than just below it, are no coincidence
# At any other count a pile must be larger, and tower over the levels under it, of which there must be some.
ODD_PILE, TOWER, LEVELS_UNDER = 8, 3, 3
HOT_READINGS, NEAR_PILE = 20, 0.99


def find_ceiling(probe: Probe, white_peak: np.ndarray | None, stated: float | None, notes: list[str]) -> float | None:
    """Return the count at which the sensor saturates, if one is found, and add it to `notes`.

    `white_peak` holds the white's highest stored numbers, if there is a white, and `stated` is the header's ceiling.
    Only readings equal to the ceiling count as saturated, so a ceiling set too low costs next to nothing.
    """
    parts = [probe.stored.ravel()] if white_peak is None else [probe.stored.ravel(), white_peak.ravel("K")]
    counts = np.concatenate(parts) if probe.is_whole else np.empty(0)
    counts = counts[np.isfinite(counts)] if counts.dtype.kind == "f" else counts
    ceiling = stated or (_usual_ceiling(counts, probe.stored.dtype, has_white=len(parts) > 1) if counts.size else None)
    for pile in _clipping_candidates(counts):
        if pile < (ceiling or np.inf) and any(_piles_up(part, pile, is_white=part is not parts[0]) for part in parts):
            notes.append(Note(f"Raw counts pile up at {pile:.0f}, which is taken as saturated.", Revision.SATURATION))
            return pile
    if ceiling:
        notes.append(f"A raw count of {ceiling:.0f} is taken as saturated.")
    return ceiling


def _clipping_candidates(counts: np.ndarray) -> list[float]:
    """List the counts at which a sensor may clip: the highest, and the highest but for a few hot elements."""
    peak = float(counts.max(initial=0))
    if counts.size <= HOT_READINGS:
        return [peak]
    below = float(np.partition(counts, -HOT_READINGS)[-HOT_READINGS])
    return [below, peak] if np.count_nonzero(counts == below) > 4 * HOT_READINGS and peak / 2 < below < peak else [peak]


def _piles_up(counts: np.ndarray, peak: float, *, is_white: bool) -> bool:
    """Tell whether readings pile up at `peak`. A sensor that clips puts all that is brighter into one count, however
    odd.
    """
    if peak <= 0 or (at_top := np.count_nonzero(counts == peak)) < ODD_PILE:
        return False
    # A scan may hold one even material that is brighter than the rest, so its counts must run right up to the pile.
    lowest = peak * (0.5 if is_white else NEAR_PILE)
    under = np.unique(counts[(counts > lowest) & (counts < peak)], return_counts=True)[1][-ODD_PILE:]
    return len(under) >= LEVELS_UNDER and at_top >= TOWER * under.max()


def _usual_ceiling(counts: np.ndarray, dtype: np.dtype, *, has_white: bool) -> float | None:
    """Return the top of the usual bit depth that fits the counts, if one does."""
    peak = float(counts.max(initial=0))
    if not has_white:
        # These may not be raw counts at all, so only a pile of readings at the top is believed.
        at_top = np.count_nonzero(counts == peak)
        just_below = np.count_nonzero(counts >= peak - 2) - at_top
        return peak if peak in USUAL_TOPS and at_top >= PILE + just_below else None
    if dtype.itemsize == 1:
        return float(np.iinfo(dtype).max)
    if peak in USUAL_TOPS:
        return peak
    for step in (2**4, 2**2):
        if 2**14 <= peak < 2**16 and not (counts % step).any():
            return 2**16 - step
    return next((2.0**bits - 1 for bits in USUAL_BITS if peak < 2**bits), None) if peak > 2 else None
