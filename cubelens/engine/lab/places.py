"""This module lists the parts of scans that lab values can belong to: objects, regions or whole scans."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cubelens.engine.lab.factors import kind_of_title
from cubelens.engine.lab.spelling import normalise_text
from cubelens.engine.lab.table import LabTable
from cubelens.engine.selection.scan import Scan

PLACES = ("objects", "regions", "scans")


@dataclass(frozen=True)
class Place:
    """A place is what a lab value belongs to: an object or a region by its index, or a whole scan."""

    id: str
    scan: str
    index: int = 0


def places(scans: Sequence[Scan], kind: str) -> list[Place]:
    """List the places of one kind.

    Objects that are in doubt, and regions that were drawn on another capture, are left out.
    """

    def ids(scan: Scan) -> list[str]:
        if kind == "objects":
            objects = scan.objects
            return ["" if objects.doubt_about(item) else item.id for item in objects.items] if objects else []
        return ["" if region.made_on else region.name for region in scan.regions] if kind == "regions" else [scan.name]

    return [Place(name, scan.name, index) for scan in scans for index, name in enumerate(ids(scan)) if name]


def pixels_of(scan: Scan, kind: str, index: int) -> np.ndarray:
    """Return the mask of the pixels that are measured for a place."""
    if kind == "objects" and scan.objects:
        return scan.objects.pixels.array == index + 1
    inside = scan.mask.inside.array if scan.mask.inside else np.ones(scan.shape, bool)
    return inside & scan.regions[index].inside.array if kind == "regions" else inside


def choose_ids(table: LabTable, scans: Sequence[Scan]) -> LabTable:
    """Set the table's id column and kind of place to the pair that matches most ids, unless too few match."""
    known = {kind: {normalise_text(place.id) for place in places(scans, kind)} for kind in PLACES}
    cells = {title: set(map(normalise_text, set(table.column(title)))) for title in table.titles}
    matches = {
        (title, kind): len(known[kind] & cells[title])
        for title in sorted(table.titles, key=lambda title: title != table.id_column)
        for kind in PLACES
    }
    if max(matches.values(), default=0) <= (len(table.rows) / 2 if table.spectra else 0):
        return table
    title, kind = max(matches, key=matches.__getitem__)
    # A scan's name beside a place in its tray is an object.
    has_places = kind == "scans" and any(kind_of_title(other) == "place" for other in table.titles)
    return replace(table, id_column=title, joined_to="objects" if has_places else kind)
