"""This module finds the columns of a table that are the bands of a spectrum, and the unit of their titles."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from cubelens.engine.io.formats.wavelengths import MIN_NANOMETRES, UNIT, WAVENUMBERS
from cubelens.engine.io.numbers import IN_TITLE, title_number

MIN_BANDS, MIN_WITH_UNIT, MIN_CONTINUED = 8, 5, 3
MIN_UNNAMED = 20  # fewer numbered columns are lab values, such as SPAD_1 to SPAD_8, unless their titles say more
MAX_STRAYS = 3  # numbered columns of lab values at one end of the bands
WIDEST_STEP = 20  # times the usual one; a numbered column that lies further from the bands is none of them
MIN_IN_ORDER = 0.8  # the share of steps that go the usual way
USUAL_NANOMETRES, MAX_WAVENUMBERS = (150, 3000), 30_000
HELIUM_NEON = 15_798.0  # cm-1; the step of an FT spectrometer is this laser's wavenumber over a power of two
STATED_UNIT = rf"(?<![a-z])(?:{UNIT}|wn|raman shift)(?![a-z])"
WAVELENGTH_WORD = r"(?<![a-z])wave|wellenl|wvl|lambda|λ|(?<![a-z])wl(?![a-z])|longueur d"
BAND_WORD = rf"{WAVELENGTH_WORD}|band|chan|feature|refl|absorb|trans|spec|^[bxv]?[ _.]?#$"
# These number the repeats or the times of a measurement, and never bands.
NOT_BANDS = re.compile(
    r"(?<![a-z])(column|col|day|d|dat|dai|dpi|das|week|wk|month|year|hour|h|min|time|t|date|tag|rep|replicate|run|trial|"
    r"plant|leaf|plot|sample|s|q|item|pc|lv|snp|marker|gene|otu|asv)s?(?![a-z])"
)


@dataclass(frozen=True)
class Title:
    """This is a column's title, split into its numbers and the text around them."""

    pattern: str
    """The title with `#` for each of its numbers."""
    numbers: tuple[str, ...]

    @classmethod
    def of(cls, title: str) -> "Title":
        text = " ".join(fold_text(title).replace("’", "'").split())
        text = re.sub(rf"{WAVENUMBERS}|\.cm\.+1$", " wn ", text)  # so that the 1 of cm-1 is no number
        text = re.sub(r"(?<=\d{3})_(?=\d{1,3}\D*$)", ".", text)  # 400_5 is 400.5
        return cls(re.sub("# +", "#", IN_TITLE.sub("#", text)).strip(), tuple(IN_TITLE.findall(text)))

    @property
    def unit(self) -> str:
        """The unit that the title states: 'nm', 'um', 'cm-1', or an empty string."""
        return stated_unit(self.pattern)


def fold_text(text: str) -> str:
    """Return text in lower case, with plain characters for superscripts and the minus sign."""
    return unicodedata.normalize("NFKC", text).casefold().replace("−", "-")


def stated_unit(text: str) -> str:
    """Return the unit that a text names: 'nm', 'um', 'cm-1', or an empty string."""
    if not (found := re.search(STATED_UNIT, fold_text(text))):
        return ""
    if re.fullmatch(f"{WAVENUMBERS}|wn|raman shift", found[0]):
        return "cm-1"
    return "nm" if found[0].startswith("n") else "um" if found[0][0] in "uμm" else ""


def find_bands(titles: Sequence[str], marks: set[str]) -> list[int]:
    """Return the columns of the longest run of titles that differ only in a number, with any runs like it."""
    parsed = list(map(Title.of, titles))
    runs = [list(run) for _, run in groupby(range(len(titles)), lambda column: parsed[column].pattern)]
    runs = [run for run in runs if parsed[run[0]].numbers and _may_be_bands([titles[one] for one in run], marks)]
    best = max(runs, key=len, default=[])
    if not best or len(best) < (MIN_WITH_UNIT if (unit := parsed[best[0]].unit) else MIN_BANDS):
        return []
    alike = [run for run in runs if parsed[run[0]].pattern == parsed[best[0]].pattern and len(run) >= MIN_CONTINUED]
    columns = [column for run in alike for column in run]
    positions = band_positions([titles[column] for column in columns], marks)
    if positions is None:
        return []
    if unit:
        return columns
    pattern, steps = parsed[best[0]].pattern, np.diff(positions) / (np.median(np.diff(positions)) or 1)
    is_named = re.search(BAND_WORD, pattern) or likely_unit(titles[best[0]], positions) != "none"
    are_years = len(columns) < 40 and set(steps) == {1} and 1980 <= positions.min() <= positions.max() <= 2100
    if np.mean(steps > 0) < MIN_IN_ORDER or are_years or not (is_named or len(columns) >= MIN_UNNAMED):
        return []
    # A column of lab values with a number for its title may stand right beside the bands.
    even = np.flatnonzero((steps > 0) & (steps < WIDEST_STEP))
    first, last = even[0], even[-1] + 2
    return columns[first if first <= MAX_STRAYS else 0 : last if len(columns) - last <= MAX_STRAYS else None]


def _may_be_bands(titles: Sequence[str], marks: set[str]) -> bool:
    """Tell whether a run of like titles could be bands.

    Dates are not, nor are the numbers of leaves or days. But 'leaf_950' among many like it is a wavelength.
    """
    title = Title.of(titles[0])
    if re.fullmatch(r"#([-/])#\1#.*", title.pattern):
        return False
    if title.unit or not NOT_BANDS.search(title.pattern):
        return True
    positions = band_positions(titles, marks) if len(titles) >= MIN_UNNAMED else None
    if positions is None:
        return False
    return 350 <= positions.min() < positions.max() <= 2500 and np.ptp(positions) > 2 * len(titles)


def band_positions(titles: Sequence[str], marks: set[str]) -> np.ndarray | None:
    """Return the number by which each title differs from the others, or None. In 'Band 1 (450 nm)', that is 450.

    Whether 1,050 is a thousand or a fraction is settled by its neighbours, or else by the table's decimal `marks`.
    """
    numbers = [Title.of(title).numbers for title in titles]
    if len(set(map(len, numbers))) != 1:
        return None
    varying = [texts for texts in zip(*numbers, strict=True) if len(set(texts)) > len(texts) / 2]
    by_preference = sorted(".,", key=lambda mark: (mark not in marks, mark == ","))
    readings = [
        min((np.array([title_number(text, mark) for text in texts]) for mark in by_preference), key=_roughness)
        for texts in varying
    ]
    finite = [one for one in readings if np.isfinite(one).all()]
    return max(finite, key=lambda one: (not _are_band_numbers(one), np.median(one)), default=None)


def likely_unit(title: str, positions: np.ndarray) -> str:
    """Infer the unit of titles that state none: 'nm', 'um', 'cm-1', or 'none' where that would be a mere guess."""
    pattern, steps = Title.of(title).pattern, np.diff(positions)
    low, high = positions.min(), positions.max()
    if low > 0 and high < MIN_NANOMETRES and (positions % 1).any():
        return "um"
    if re.search(WAVELENGTH_WORD, pattern) and not (re.fullmatch("waves?.?#", pattern) and steps[:1].sum() < 0):
        return "nm" if low >= USUAL_NANOMETRES[0] else "none"
    if _are_band_numbers(positions) or not len(steps):
        return "none"
    if re.fullmatch(r"(x|waves?)?[ _.]?#", pattern) and (
        USUAL_NANOMETRES[1] < high < MAX_WAVENUMBERS or _has_laser_step(positions)
    ):
        return "cm-1"
    if not USUAL_NANOMETRES[0] <= low <= high <= USUAL_NANOMETRES[1]:
        return "none"
    # Wavenumbers are listed falling. Once converted to nm they may still fall, but their steps are no longer even.
    return "nm" if np.median(steps) > 0 or _is_even(1 / positions) > _is_even(positions) else "none"


def _are_band_numbers(positions: np.ndarray) -> bool:
    """Tell whether the positions are only band numbers, which start low and rise by 1."""
    return bool(positions.min() < USUAL_NANOMETRES[0] and (np.diff(positions) == 1).all())


def _is_even(positions: np.ndarray) -> bool:
    low, high = np.quantile(np.abs(np.diff(positions)), [0.1, 0.9])
    return bool(high < 1.05 * low)


def _has_laser_step(positions: np.ndarray) -> bool:
    """Tell whether the positions have the step of an FT spectrometer.

    Cameras for visible light have such steps by chance, but FT spectra reach further.
    """
    if positions.max() < 1100 or not _is_even(positions):
        return False
    halvings = np.log2(HELIUM_NEON / abs(np.median(np.diff(positions))))
    return bool(abs(halvings - round(halvings)) < 0.002)


def _roughness(positions: np.ndarray) -> tuple[int, int, bool]:
    """Rank one reading of the titles' numbers. The lowest is finite, steps most evenly, and is in range."""
    if not np.isfinite(positions).all():
        return 1, 0, False
    steps = np.diff(positions) / (np.median(np.diff(positions)) or 1)
    return 0, int(np.count_nonzero((steps <= 0) | (steps > WIDEST_STEP))), bool(positions.max() > MAX_WAVENUMBERS)
