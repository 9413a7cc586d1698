"""This module finds the column of a table that names its samples."""

import re
from collections.abc import Mapping, Sequence

from cubelens.engine.io.numbers import Cell, as_text, count_numbers, is_number, strip_point_zero
from cubelens.engine.lab.table import SPLIT_TITLE
from cubelens.engine.lab.titles import ID

SURELY_ID = re.compile(r"(?<![a-z])(id|sample|probe|plant|leaf)|^\W*[a-z]+\W*$", re.IGNORECASE)
REPLICATES = re.compile(
    r"(?<![a-z])(rep(?!ro|or)|scan|measure|reading|shot|position|side|wdh|aliquot|instrument|operator|day|date|week|time)",
    re.IGNORECASE,
)
MAX_DISTINCT = 0.9  # of the rows; with more, the few numbers that repeat are slips

Columns = Mapping[str, Sequence[Cell]]


def id_columns(columns: Columns, notes: list[str]) -> list[str]:
    """List the columns that may hold ids, the likeliest first, and add to `notes` why any was passed over.

    Columns that are titled as ids come first, then columns of text that tell most rows apart.
    """
    distinct = sorted(columns, key=lambda title: 2 * len(set(columns[title])) <= len(columns[title]))
    titled = []
    for title in filter(ID.search, distinct):
        if within := _numbered_within(title, columns):
            notes.append(f"The numbers in {title} begin anew for each {within}, so they are not taken as ids.")
        elif not _names_a_class(title, columns):
            titled.append(title)
    wordy = [title for title, cells in columns.items() if len(set(cells)) > len(cells) / 2 > count_numbers(cells)]
    return [*titled, *wordy]


def _names_a_class(title: str, columns: Columns) -> bool:
    """Tell whether a column such as 'species code' names classes, whose samples differ in all lab values."""
    cells = columns[title]
    if SURELY_ID.search(title) or 2 * len(set(cells)) > len(cells):
        return False
    if any(
        REPLICATES.search(other) and len(set(zip(cells, own, strict=True))) == len(own) > 2 * len(set(own))
        for other, own in columns.items()
    ):
        return False
    values = [
        own for other, own in columns.items() if other != title and not REPLICATES.search(other) and is_number(own[0])
    ]
    return bool(values) and all(len(set(zip(cells, own, strict=True))) > len(set(cells)) for own in values)


def _numbered_within(title: str, columns: Columns) -> str:
    """Return the title of the column within whose classes the samples are numbered from 1, or an empty string.

    Replicates repeat their number too. They agree in some lab value, and differ at most in their own count.
    """
    numbers = [strip_point_zero(as_text(cell)) for cell in columns[title]]
    count = len(set(numbers))
    if count > MAX_DISTINCT * len(numbers) or not all(map(str.isdecimal, numbers)) or min(map(int, numbers)) > 1:
        return ""
    others = {other: cells for other, cells in columns.items() if other != title and len(set(cells)) > 1}
    pairs = {other: len(set(zip(numbers, cells, strict=True))) for other, cells in others.items()}
    if any(pairs[other] == count and not SPLIT_TITLE.fullmatch(other) for other in others):
        return ""
    classes = (other for other, cells in others.items() if len(set(cells)) <= len(cells) / 2 and pairs[other] > count)
    return next((other for other in classes if not (REPLICATES.search(other) or SPLIT_TITLE.fullmatch(other))), "")
