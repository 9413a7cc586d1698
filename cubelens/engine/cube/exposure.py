"""How much more light the settings of a white let through than those of its scan."""

import re

import numpy as np

from cubelens.engine.cube.references import UnfitReference
from cubelens.engine.io.raster import Raster
from cubelens.engine.io.revisions import Revised

RESONON_KEYS = {"shutter", "imager serial number", "ceiling"}
GAIN_KEYS = ("gain", "gain (db)", ";gain", ";gain (db)")
MOST_DECIBELS = 100


def exposure_ratio(
    scan: Raster, white: Raster | None, dark: Raster | None, white_dark: Raster | None
) -> tuple[np.ndarray | float, list[str]]:
    """The white's exposure and gain over the scan's, for each band, and notes on it."""
    if white is None:
        return 1.0, []
    notes: list[str] = []
    ratio = _time_ratio(scan, white, notes) * _gain_ratio(scan, white, notes)
    for its_dark, lit in ((dark, scan), (white_dark or dark, white)):
        settings = (
            [
                ("exposure", its_dark.metadata.exposure or scan.metadata.exposure, lit.metadata.exposure),
                ("gain", _gain(its_dark), _gain(lit)),
            ]
            if its_dark
            else []
        )
        notes += [
            f"The {setting} of {its_dark.name} was {theirs:g} and not {ours:g}; its level is taken as the same."
            for setting, theirs, ours in settings
            if its_dark and theirs is not None and ours is not None and theirs != ours
        ]
    return ratio, list(dict.fromkeys(notes))


def _time_ratio(scan: Raster, white: Raster, notes: list[str]) -> np.ndarray | float:
    t_scan, t_white = scan.metadata.exposure, white.metadata.exposure
    if t_scan is None or t_white is None:
        if t_scan != t_white:
            notes.append("Only one of scan and white states its exposure; taken as equal.")
        return 1.0
    if t_scan != t_white:
        note, keys = (
            f"The white's exposure was {t_white:g} and the scan's {t_scan:g}; corrected for.",
            scan.metadata.header,
        )
        notes.append(Revised(note, "exposure") if "data set" in keys and "tint" not in keys else note)
    ratios = np.full(scan.shape[2], t_white / t_scan)
    if (ours := scan.metadata.second_detector) and (theirs := white.metadata.second_detector):
        ratios[ours[0] :] = theirs[1] / ours[1]
        if theirs != ours:
            notes.append(f"The second detector's exposures were {theirs[1]:g} and {ours[1]:g}; corrected for.")
    return ratios


def _gain_ratio(scan: Raster, white: Raster, notes: list[str]) -> float:
    """Resonon gives its gain in decibels, and so must a header that gives it as 0. Others may mean a factor."""
    ours, theirs = _gain(scan), _gain(white)
    if ours is None or theirs is None or ours == theirs:
        return 1.0
    is_in_decibels = "db" in _gain_entry(scan).lower() or RESONON_KEYS & scan.metadata.header.keys()
    if min(ours, theirs) > 0 and not is_in_decibels:
        raise UnfitReference(
            f"The gain of {white.name} was {theirs:g} and that of {scan.name} {ours:g}, in a unit that is not known. "
            "Pick a white taken at the scan's gain."
        )
    notes.append(Revised(f"The white's gain was {theirs:g} dB and the scan's {ours:g} dB; corrected for.", "gain"))
    return 10 ** ((theirs - ours) / 20)


def _gain(raster: Raster) -> float | None:
    number = re.search(r"= ?(-?\d*[.,]?\d+) ?(db)?$", _gain_entry(raster).lower())
    gain = float(number[1].replace(",", ".")) if number else np.inf
    return gain if abs(gain) <= MOST_DECIBELS else None


def _gain_entry(raster: Raster) -> str:
    header = raster.metadata.header
    return next((f"{key} = {header[key].strip()}" for key in GAIN_KEYS if key in header), "")
