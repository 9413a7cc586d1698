"""This module corrects for a white that was taken with another exposure or gain than its scan."""

import re

import numpy as np

from cubelens.engine.cube.references import UnfitReference
from cubelens.engine.io.numbers import rough_number
from cubelens.engine.io.raster import Raster
from cubelens.engine.io.revisions import Revision
from cubelens.engine.report.notes import Note

RESONON_KEYS = {"shutter", "imager serial number", "ceiling"}
GAIN_KEYS = ("gain", "gain (db)", ";gain", ";gain (db)")
MAX_DECIBELS = 100


def exposure_ratio(
    scan: Raster, white: Raster | None, dark: Raster | None, white_dark: Raster | None
) -> tuple[np.ndarray | float, list[str]]:
    """Return the white's exposure and gain over the scan's, for each band, and notes on the settings that differ."""
    if white is None:
        return 1.0, []
    notes: list[str] = []
    ratio = _time_ratio(scan, white, notes) * _gain_ratio(scan, white, notes)
    for its_dark, lit in ((dark, scan), (white_dark or dark, white)):
        if its_dark:
            # A dark that states no exposure is taken to have the scan's.
            exposure = its_dark.metadata.exposure or scan.metadata.exposure
            notes += _mismatch_notes(its_dark, "exposure", exposure, lit.metadata.exposure)
            notes += _mismatch_notes(its_dark, "gain", _gain(its_dark), _gain(lit))
    return ratio, list(dict.fromkeys(notes))


def _mismatch_notes(dark: Raster, setting: str, actual: float | None, expected: float | None) -> list[str]:
    """Return a note if a dark was taken at another setting than the capture from which it is subtracted."""
    if actual is None or expected is None or actual == expected:
        return []
    return [f"The {setting} of {dark.name} was {actual:g} and not {expected:g}; its level is taken as the same."]


def _time_ratio(scan: Raster, white: Raster, notes: list[str]) -> np.ndarray | float:
    """Return the white's exposure time over the scan's, for each band, and add to `notes` if they differ."""
    t_scan, t_white = scan.metadata.exposure, white.metadata.exposure
    if t_scan is None or t_white is None:
        if t_scan != t_white:
            notes.append("Only one of scan and white states its exposure; taken as equal.")
        return 1.0
    if t_scan != t_white:
        note = f"The white's exposure was {t_white:g} and the scan's {t_scan:g}; corrected for."
        # Of a data set's attributes, format 1 took only 'tint' for an exposure.
        is_revised = "data set" in scan.metadata.header and "tint" not in scan.metadata.header
        notes.append(Note(note, Revision.EXPOSURE) if is_revised else note)
    ratios = np.full(scan.shape[2], t_white / t_scan)
    if (ours := scan.metadata.second_detector) and (theirs := white.metadata.second_detector):
        ratios[ours[0] :] = theirs[1] / ours[1]
        if theirs != ours:
            notes.append(f"The second detector's exposures were {theirs[1]:g} and {ours[1]:g}; corrected for.")
    return ratios


def _gain_ratio(scan: Raster, white: Raster, notes: list[str]) -> float:
    """Return the white's gain over the scan's as a factor, and refuse gains that differ in an unknown unit.

    Resonon gives its gain in decibels, and so must a header that gives it as 0. Others may mean a factor.
    """
    ours, theirs = _gain(scan), _gain(white)
    if ours is None or theirs is None or ours == theirs:
        return 1.0
    is_in_decibels = "db" in _gain_entry(scan).lower() or RESONON_KEYS & scan.metadata.header.keys()
    if min(ours, theirs) > 0 and not is_in_decibels:
        raise UnfitReference(
            f"The gain of {white.name} was {theirs:g} and that of {scan.name} {ours:g}, in a unit that is not known. "
            "Pick a white taken at the scan's gain."
        )
    notes.append(Note(f"The white's gain was {theirs:g} dB and the scan's {ours:g} dB; corrected for.", Revision.GAIN))
    return 10 ** ((theirs - ours) / 20)


def _gain(raster: Raster) -> float | None:
    """Return the gain that a header states, or None if it states no plausible number."""
    number = re.search(r"= ?(-?\d*[.,]?\d+) ?(db)?$", _gain_entry(raster).lower())
    gain = rough_number(number[1]) if number else np.inf
    return gain if abs(gain) <= MAX_DECIBELS else None


def _gain_entry(raster: Raster) -> str:
    """Return the header's line on the gain, since either its key or its value may name the unit."""
    header = raster.metadata.header
    return next((f"{key} = {header[key].strip()}" for key in GAIN_KEYS if key in header), "")
