"""This module reads numbers as labs write them: with decimal commas, thousands separators, units and gaps."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from cubelens.engine.core.errors import CubelensError

Cell = str | float
"""A cell of a table. Only a workbook's cells can be floats."""

MISSING = re.compile(
    r"|[-–—?./*]+|n\.? ?/?[adm]\.?|nan|null|missing|(b|below )?(lo[dq]|dl)|[<>≤≥].*|#.*", re.IGNORECASE
)
BARE = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?", re.IGNORECASE)
PLAIN = re.compile(rf"({BARE.pattern})(\s*%|\s+[^\d\s]\S*)?", re.IGNORECASE)  # a unit may follow
PERCENT_OR_NM = re.compile(rf"'?({BARE.pattern})\s*(%|nm)?", re.IGNORECASE)
WRITTEN = re.compile(r"([-+−]?)([.,]?\d[\d.,\s'’]*(?<![\s'’]))((?:e[-+]?\d+)?(?:\s*%|\s+[^\d\s]\S*)?)", re.IGNORECASE)
GROUPED = re.compile(r"[1-9]\d{0,2}(?P<group>[.,\s'’])\d{3}(?:(?P=group)\d{3})*(?:(?!(?P=group))(?P<mark>[.,])\d+)?")
AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is a fraction or a thousand
DECIMAL = re.compile(r"\d*([.,])\d*")
NEGATIVE = re.compile(r"^\(([\d.,]+)\)$|^([\d.,]+)-$")  # as accountants write them
IN_TITLE = re.compile(r"(?:^-)?(?:(?<![\d.,])\d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?|\d+(?:[.,]\d+)*(?:e[-+]?\d+)?)")
OTHER_MARK = {".": ",", ",": "."}


def is_missing(text: str) -> bool:
    """Tell whether a cell is empty, or holds a mark for a missing value such as n.d. or <LOD."""
    return bool(MISSING.fullmatch(text))


def number(text: str) -> float:
    """Read a cell that has been through `plain_cells`, or return NaN if it holds no number. A unit may follow."""
    return float(match[1]) if (match := PLAIN.fullmatch(text)) else float("nan")


def unit(text: str) -> str:
    """Return the unit that follows the number in a plain cell, or an empty string."""
    return (match[2] or "").strip() if (match := PLAIN.fullmatch(text)) else ""


def is_number(cell: Cell) -> bool:
    """Tell whether a cell looks like a number, whatever its decimal mark and thousands separators are."""
    return isinstance(cell, float) or bool(WRITTEN.fullmatch(unicodedata.normalize("NFKC", cell)))


def count_numbers(cells: Iterable[Cell]) -> int:
    return sum(count for cell, count in Counter(cells).items() if is_number(cell))


def as_text(cell: Cell) -> str:
    """Return a cell as text, without the leading apostrophe that keeps text as text in a spreadsheet."""
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return re.sub(r"^'(?=[-=+@\d])", "", cell) if cell.startswith("'") else cell


def decimal_marks(cells: Iterable[Cell]) -> set[str]:
    """Return the decimal marks that at least one of the cells shows beyond doubt."""
    marks = set()
    for cell in set(cells):
        if isinstance(cell, str) and (match := WRITTEN.fullmatch(cell)) and not AMBIGUOUS.fullmatch(digits := match[2]):
            if grouped := GROUPED.fullmatch(digits):
                marks.add(grouped["mark"] or OTHER_MARK.get(grouped["group"], ""))
            elif decimal := DECIMAL.fullmatch(digits):
                marks.add(decimal[1])
    return marks - {""}


def plain_cells(cells: Sequence[Cell], usual_marks: set[str], where: str) -> list[str]:
    """Return a column as text, with its numbers written with a decimal point and no thousands separators.

    1,234 is read as the column's other cells suggest, or else by the table's `usual_marks`. If neither settles it, an
    error is raised that begins with `where`.
    """
    distinct = list(dict.fromkeys(cells))  # a factor has only a few
    texts = [cell if isinstance(cell, float) else as_text(cell) for cell in distinct]
    marks = decimal_marks(texts) or usual_marks
    digits = (match[2] for text in texts if isinstance(text, str) and (match := WRITTEN.fullmatch(text)))
    grouping = {found["group"] for one in digits if not AMBIGUOUS.fullmatch(one) and (found := GROUPED.fullmatch(one))}

    def plain(text: str) -> str:
        if not (match := WRITTEN.fullmatch(NEGATIVE.sub(r"-\1\2", unicodedata.normalize("NFKC", text)))):
            return text
        sign, digits, rest = match.groups()
        if AMBIGUOUS.fullmatch(digits) and digits[-4] not in grouping:
            if digits[-4] not in marks:
                raise CubelensError(
                    f"{where}: {text} may be {digits.replace(',', '.')} or {digits[:-4]}{digits[-3:]}. "
                    "Save it with one kind of decimal mark and no thousands separators, or as a workbook."
                )
        elif grouped := GROUPED.fullmatch(digits):
            digits = digits.replace(grouped["group"], "")
        elif not (digits.isdigit() or DECIMAL.fullmatch(digits)):
            return text
        return sign.replace("−", "-") + digits.replace(",", ".") + rest

    spelt = {
        cell: as_text(text) if isinstance(text, float) else plain(text)
        for cell, text in zip(distinct, texts, strict=True)
    }
    return [spelt[cell] for cell in cells]


def rough_number(cell: Cell) -> float:
    """Read a cell with any comma as its decimal mark. That is good enough to tell how a table is laid out."""
    return number(as_text(cell).replace(",", "."))


def column_numbers(cells: Sequence[Cell], usual_marks: set[str], where: str) -> np.ndarray:
    """Read a column by the rules of `plain_cells`, with NaN for each cell that holds no number."""
    if usual_marks == {"."}:
        with suppress(ValueError):  # NumPy is much faster, where all cells are plain already
            return np.array(cells, float)
    return np.array(list(map(number, plain_cells(cells, usual_marks, where))))


def title_number(text: str, mark: str) -> float:
    """Read a number that `IN_TITLE` has found, or return NaN. The decimal `mark` settles what 1,050 is."""
    digits = re.sub("[ ']", "", text)
    if (grouped := GROUPED.fullmatch(digits.removeprefix("-"))) and grouped["group"] != mark:
        digits = digits.replace(grouped["group"], "")
    return number(digits.replace(",", "."))


def certificate_number(text: str) -> float | None:
    """Read a wavelength or a reflectance, or return None. A point and a comma are both decimal marks.

    Only % or nm may follow, so that a note such as '8 degrees' is not taken for data.
    """
    text = re.sub(r"(?<=\d)[\s'](?=\d{3}(?!\d))", "", text)  # 1 250 and 1'250
    return float(match[1]) if (match := PERCENT_OR_NM.fullmatch(text.replace(",", "."))) else None


def strip_point_zero(text: str) -> str:
    """Restore a whole number, such as the id 7, that a spreadsheet has saved as 7.0."""
    return re.sub(r"(?<=\d)\.0$", "", text)
