"""What makes a column a factor, such as the day or the treatment, and how its levels are spelt and ordered."""

import math
import re
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import TypeVar

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.wording import joined, listed
from cubelens.engine.io.naming import natural_order
from cubelens.engine.io.numbers import AMBIGUOUS, number
from cubelens.engine.lab.spelling import class_names, normalise_text

Level = TypeVar("Level", bound=Hashable)

OWN_COLUMNS = ("id", "scan", "place")
"""The columns that every object has without any design."""

NUMBERING = r"( ?(id|no|nr|number|name|code))?"
TIME = re.compile(
    r"((sampling|scan|measurement|imaging) )?(days?|date|weeks?|months?|hours?|time( ?point)?|tag|datum|woche|zeit)"
    r"( (after|post|since) .*| (d|h|min|days?|no))?|[dhw](pi|ai|as|at|ap|pt)"
)
UNIT = re.compile(rf"(plant|pot|individual|tree|animal|fruit|subject|pflanze|topf){NUMBERING}")
PLACE = re.compile(rf"(place|position|pos|well|cell|slot|platz){NUMBERING}")
SCAN = re.compile(rf"(scan|file|image|capture){NUMBERING}")
TRAY = re.compile(rf"(tray|plate|dish|box|rack|schale){NUMBERING}")
TITLE_KINDS = {"time": TIME, "unit": UNIT, "place": PLACE, "scan": SCAN, "tray": TRAY}
OTHER_FACTORS = re.compile(
    r"(block|plot|rep(licate)?|batch|row|column|leaf|line|genotype|variety|cultivar|accession|group|treatment|dose"
    rf"|year|site|sample){NUMBERING}|id|no|nr"
)
CONTROL = re.compile(r"control|ctrl|mock|untreated|wild.?type|wt|healthy|before|pre|baseline")
ALLELES = re.compile(r"(([a-z])/?\2 ?)+", re.IGNORECASE)
"""A genotype such as Aa, R/r or AaBb, in which letter case tells the alleles apart."""

AMOUNT = re.compile(r"\b(dos(e|es|age|is)|conc(entration)?|konzentration|treatment|rate|level|amount|[mμn]m|ppm|mg)\b")
DECIMAL_LEVEL = re.compile(r"(-?)(\d*)[.,](\d+)(?! ?D\b)( ?(?:[%°]|[^\W\d_]).*)?")  # 2,4 D is a herbicide

MONTH_NAMES = (
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
)
MONTHS = {
    name[:length]: month
    for names in MONTH_NAMES
    for month, name in enumerate(names.split(), 1)
    for length in (3, 4, None)
}
DATE_FORMATS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"),
    *("%d %m %y", "%m %d %y", "%d %b %y"),
)
SPREADSHEET_EPOCH = date(1899, 12, 30)


def title_words(title: str) -> str:
    """Return the words of a title in lower case, so that 'Plant_ID:' and 'plant id' compare equal."""
    return " ".join(re.findall(r"[^\W_]+", normalise_text(title)))


@lru_cache(maxsize=1024)
def kind_of_title(title: str) -> str:
    """Return the key of `TITLE_KINDS` for the part that a column of this title plays in a trial, or an empty string."""
    return next((kind for kind, pattern in TITLE_KINDS.items() if pattern.fullmatch(title_words(title))), "")


def is_time_title(title: str) -> bool:
    return kind_of_title(title) == "time"


def is_unit_title(title: str) -> bool:
    """Tell whether a title names what is treated in a trial, such as the plant or the pot."""
    return kind_of_title(title) == "unit"


def is_factor_title(title: str) -> bool:
    """Tell whether a column of this title names groups even if it holds numbers."""
    return bool(kind_of_title(title) or OTHER_FACTORS.fullmatch(title_words(title)))


def factor_title(typed: str, known: Iterable[str]) -> str:
    """Return the title for a factor that the user has typed, in the spelling of a `known` one if it is that."""
    if not title_words(typed):
        raise CubelensError("Give the factor a title, such as genotype.")
    if title_words(typed) in OWN_COLUMNS:
        raise CubelensError(f"Every object has a column {title_words(typed)} already. Choose another title.")
    return next((title for title in known if title_words(title) == title_words(typed)), " ".join(typed.split()))


def ordered_levels(values: Iterable[Level]) -> list[Level]:
    """List the distinct values: any control, then numbers by size, and then other text as people sort it.

    If all the other text names months, it is in the order of the calendar.
    """
    texts = {level: str(level) for level in values}
    controls = {text for text in texts.values() if CONTROL.fullmatch(normalise_text(text))}
    sizes = {text: size for text in texts.values() if not math.isnan(size := number(text))}
    # 4 May looks like a number with a unit.
    dates = {text: _in_calendar(text) for text in texts.values() if text and text not in controls}
    are_months = all(when or text in sizes for text, when in dates.items())

    def key(level: Level) -> tuple[object, ...]:
        text = texts[level]
        if are_months and dates.get(text):
            return 3, dates[text], text
        if text in sizes:
            return 1, sizes[text], natural_order(text)
        return 0 if text in controls else 2, natural_order(text)

    return sorted(texts, key=key)


def _in_calendar(text: str) -> tuple[int, ...]:
    """Return the year, the month and the day of a text such as 'May', '4 May' or 'May 2027', or else nothing."""
    words = re.findall(r"[^\W\d_]+", normalise_text(text))
    if len(words) != 1 or words[0] not in MONTHS:
        return ()
    numbers = re.findall(r"\d+", text)
    year = next((int(one) for one in numbers if len(one) == 4), 0)
    return year, MONTHS[words[0]], *(int(one) for one in numbers if len(one) != 4)


def level_names(title: str, cells: Sequence[str]) -> list[str]:
    """Return the `class_names` of a column's cells, except that genotypes such as Aa and aa stay apart."""
    names = class_names(cells)
    if "genot" not in title_words(title):
        return names
    typed = (" ".join(cell.split()) for cell in cells)
    return [own if ALLELES.fullmatch(own) else name for own, name in zip(typed, names, strict=True)]


def on_spellings(title: str, cells: Iterable[str]) -> list[str]:
    """Write a note if some levels stand in several letter cases, since PHYB and phyB may be two lines."""
    distinct = list(dict.fromkeys(" ".join(cell.split()) for cell in dict.fromkeys(cells)))
    spellings: dict[str, list[str]] = {}
    for cell, name in zip(distinct, level_names(title, distinct), strict=True):
        spellings.setdefault(name, []).append(cell)
    if not (merged := [joined(own) for name, own in spellings.items() if name and own[1:]]):
        return []
    others = f", and so were {listed(merged[1:], 12)}" if merged[1:] else ""
    return [f"{merged[0]} were taken as one {title}{others}. If they are not, give each its own name."]


def as_levels(title: str, cells: Sequence[str]) -> list[str]:
    """Spell a factor's levels in one way, so that '03', '3.0' and 'Day 3' are one day, and so are two spellings of a
    date or of a dose. A missing level is empty.
    """
    distinct = list(dict.fromkeys(cells))
    names = [" ".join(name.split()) for name in level_names(title, distinct)]
    if _holds_amounts(title, names):
        names = list(map(_as_amount, names))
    spelt = _as_dates(title, {name for name in names if name}) or _as_numbers(title, {name for name in names if name})
    levels = {cell: spelt.get(name, name) for cell, name in zip(distinct, names, strict=True)}
    return [levels[cell] for cell in cells]


def _holds_amounts(title: str, names: list[str]) -> bool:
    """Tell whether decimals are amounts, and not names such as plant 1.10 or the date 4.10."""
    words = title_words(title)
    if kind_of_title(title):
        return is_time_title(title) and not re.search("date|datum|month", words)
    # Nobody numbers things from 0.1.
    return bool(AMOUNT.search(words)) or any(re.match(r"0?[.,]\d", name) for name in names)


def _as_amount(name: str) -> str:
    """Write a decimal with a point and without idle zeros. A unit may follow. 1,000 may be a thousand, and stays."""
    match = DECIMAL_LEVEL.fullmatch(name)
    if not match or ("," in name and AMBIGUOUS.fullmatch(f"{match[2]},{match[3]}")):
        return name
    sign, whole, decimals, unit = match.groups("")
    return sign + f"{whole.lstrip('0') or 0}.{decimals}".rstrip("0").removesuffix(".") + unit


def _as_numbers(title: str, names: set[str]) -> dict[str, str]:
    """Spell the levels as plain numbers, if all are numbers. A time may bear its own title, as in 'D3' or '3 dpi'."""
    word = re.escape(title_words(title).removesuffix("s"))
    own = rf"(?:(?:{word}s?|{word[:1]})[\s_-]?)?" if is_time_title(title) else ""
    pattern = re.compile(rf"{own}(-?)0*(\d+(?:\.\d+?)??)(?:\.0+)? ?{own}", re.IGNORECASE)  # plant 1.10 is not 1.1
    found = {name: match[1] + match[2] for name in names if (match := pattern.fullmatch(name))}
    return found if len(found) == len(names) else {}


def _as_dates(title: str, names: set[str]) -> dict[str, str]:
    """Spell the levels as ISO dates, if all are dates. It is an error if they can be read in two ways."""
    if not (names and is_time_title(title)):
        return {}
    if all(re.fullmatch(r"[3-6]\d{4}(\.0)?", name) for name in names) and re.search("date|datum", title, re.IGNORECASE):
        return {name: str(SPREADSHEET_EPOCH + timedelta(float(name))) for name in names}  # a date that lost its format
    # Dates of one shape settle together whether the day or the month comes first.
    by_shape: dict[str, list[str]] = {}
    for name in sorted(names):
        by_shape.setdefault(_date_shape(name), []).append(name)
    found = [_date_readings(own) for own in by_shape.values()]
    if not all(found):
        return {}
    for readings in found:
        for name in readings[0]:
            if len(meanings := dict.fromkeys(reading[name] for reading in readings)) > 1:
                raise CubelensError(f"{title}: {name} may be {' or '.join(meanings)}. Write the year first.")
    return {name: day for readings in found for name, day in readings[0].items()}


def _date_shape(text: str) -> str:
    """Return a key that the dates of one format share, such as '9 aaa 9999' for 4 Jan 2027."""
    return re.sub(r"\b9{1,2}\b", "9", re.sub(r"\d", "9", re.sub(r"[^\W\d]", "a", _date_words(text))))


def _date_readings(names: list[str]) -> list[dict[str, str]]:
    """Return the ISO date of each name under each format that fits them all."""
    is_dotted = all("." in name for name in names)  # nobody who writes 4.1.2027 puts the month first
    readings = []
    for form in DATE_FORMATS:
        with suppress(ValueError):
            if not (is_dotted and form.startswith("%m")):
                readings.append({name: str(datetime.strptime(_date_words(name), form).date()) for name in names})
    return readings


def _date_words(text: str) -> str:
    """Put spaces between the parts of a date, and drop the midnight that a spreadsheet adds to it."""
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", re.sub(r"[ T]0?0:00(:00)?$", "", text))
    return " ".join(re.findall(r"[^\W_]+", text))
