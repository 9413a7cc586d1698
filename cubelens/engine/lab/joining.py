"""This module joins a lab table to objects, regions or scans. Rows are matched by id alone, and never by their
order.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cubelens.engine.core.wording import counted, listed
from cubelens.engine.lab.table import LabTable, id_key, normalise_text
from cubelens.engine.model.run import Run
from cubelens.engine.selection.scan import Scan

PLACES = ("objects", "regions", "scans")


@dataclass(frozen=True)
class Place:
    """A place is the part of a scan that a lab value belongs to: an object or a region by its index, or the whole
    scan.
    """

    id: str
    scan: str
    index: int = 0


@dataclass(frozen=True)
class Join:
    """A join is the result of matching a table's rows to places."""

    kind: str
    """The kind of place, which is one of `PLACES`."""
    rows: dict[Place, int]
    """The index of the row for each place that has one."""
    without_row: list[str]
    without_place: list[str]
    repeated: list[str]
    """The ids whose rows disagree. They are not joined."""
    doubtful: list[str]
    """The ids of the objects that are in doubt. They are not joined."""

    @property
    def mismatches(self) -> dict[str, list[str]]:
        """The ids that were not joined, under a phrase that counts them and says why."""
        one = self.kind.removesuffix("s")
        lists = {
            f"{counted(len(self.repeated), 'id')} repeated with different values, and left out": self.repeated,
            f"{counted(len(self.doubtful), one)} in doubt, and left out": self.doubtful,
            f"{counted(len(self.without_place), 'row')} matching no {one}": self.without_place,
            f"{counted(len(self.without_row), one)} without a row": self.without_row,
        }
        return {phrase: ids for phrase, ids in lists.items() if ids}

    @property
    def notes(self) -> list[str]:
        """A sentence for each kind of mismatch, which lists its ids."""
        return [f"{phrase}: {listed(ids, 12)}." for phrase, ids in self.mismatches.items()]


def places(scans: Sequence[Scan], kind: str) -> list[Place]:
    """List the places of one kind that can be measured.

    Objects that are in doubt, and regions that were drawn on another capture, are left out.
    """

    def ids(scan: Scan) -> list[str]:
        items, doubts = (scan.objects.items, scan.objects.doubts) if scan.objects else ((), {})
        objects = ["" if item.id in doubts else item.id for item in items]
        regions = ["" if region.made_on else region.name for region in scan.regions]
        return {"objects": objects, "regions": regions, "scans": [scan.name]}[kind]

    return [Place(name, scan.name, index) for scan in scans for index, name in enumerate(ids(scan)) if name]


def pixels_of(scan: Scan, kind: str, index: int) -> np.ndarray:
    """Return the mask of the pixels that are measured for a place."""
    if kind == "objects" and scan.objects:
        return scan.objects.pixels.array == index + 1
    inside = scan.mask.inside.array if scan.mask.inside else np.ones(scan.shape, bool)
    return inside & scan.regions[index].inside.array if kind == "regions" else inside


def join(table: LabTable, scans: Sequence[Scan]) -> Join:
    """Match the table's rows to the scans' places of the kind that the table is joined to."""
    found, ids = places(scans, table.joined_to), table.ids
    key = id_key(place.id for place in found)
    rows: dict[str, list[int]] = defaultdict(list)
    for row, name in enumerate(ids):
        if name:
            rows[key(name)].append(row)
    column = table.titles.index(table.id_column or table.titles[0])
    values = [row[:column] + row[column + 1 :] for row in table.rows]
    repeated = {name for name, own in rows.items() if len({values[row] for row in own}) > 1}
    wanted = {key(place.id) for place in found}
    return Join(
        table.joined_to,
        rows={place: rows[name][0] for place in found if (name := key(place.id)) in rows and name not in repeated},
        without_row=[place.id for place in found if key(place.id) not in rows],
        without_place=[ids[own[0]] for name, own in rows.items() if name not in wanted],
        repeated=[ids[own[0]] for name, own in rows.items() if name in repeated],
        doubtful=[
            name for scan in scans if scan.objects and table.joined_to == "objects" for name in scan.objects.doubts
        ],
    )


def choose_join(table: LabTable, scans: Sequence[Scan]) -> LabTable:
    """Set the table's id column and kind of place to the pair that matches most ids. If too few match, change
    nothing.
    """
    known = {kind: {normalise_text(place.id) for place in places(scans, kind)} for kind in PLACES}
    matches = {
        (title, kind): len(known[kind] & set(map(normalise_text, table.column(title))))
        for title in sorted(table.titles, key=lambda title: title != table.id_column)
        for kind in PLACES
    }
    if max(matches.values(), default=0) <= (len(table.rows) / 2 if table.spectra else 0):
        return table
    title, kind = max(matches, key=matches.__getitem__)
    return replace(table, id_column=title, joined_to=kind)


def values_by_label(table: LabTable, title: str, scans: Sequence[Scan], run: Run) -> np.ndarray:
    """Return the mean lab value of each label's pixels in the joined places, from label 1, with NaN where it has
    none.
    """
    values, by_name, count = table.numbers(title), {scan.name: scan for scan in scans}, len(run.model.legend) + 1
    sums = np.zeros((2, count))
    for place, row in join(table, scans).rows.items():
        result = run.result(place.scan)
        if np.isfinite(values[row]) and result and not result.is_outdated_for(by_name[place.scan]):
            labels = result.labels[pixels_of(by_name[place.scan], table.joined_to, place.index)]
            sums += np.outer([values[row], 1], np.bincount(labels, minlength=count))
    return np.divide(sums[0], sums[1], out=np.full(count, np.nan), where=sums[1] > 0)[1:]
