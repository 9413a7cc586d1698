"""The design of a trial: the factors and lab values of each sample, from its scan, its own entry and the lab sheets."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.wording import unused_name
from cubelens.engine.lab import names
from cubelens.engine.lab.factors import OWN_COLUMNS, as_levels, kind_of_title, on_spellings, title_words
from cubelens.engine.lab.joining import Columns, Join, join
from cubelens.engine.lab.places import Place, pixels_of, places
from cubelens.engine.lab.spelling import normalise_text
from cubelens.engine.lab.table import LabTable
from cubelens.engine.model.run import Run
from cubelens.engine.selection.scan import Scan

LINKS = {
    "auto": "As found",
    "id": "Same id",
    "place": "Same place in the tray",
    "none": "Never: each day has new plants",
}
"""The ways to tell that objects in different scans are one plant, where no column says so."""


@dataclass(frozen=True, eq=False)
class SampleTable:
    """What the design says about some samples of one kind, with a row for each."""

    table: LabTable
    """The columns `id` and `scan`, then the factors and the lab values."""
    factors: tuple[str, ...]
    """The titles of the columns that name groups. The others hold what the lab has measured."""
    joins: dict[int, Join]
    """The join of each sheet that describes these samples, by the sheet's index."""
    sources: dict[str, tuple[int, ...]]
    """The indices of the sheets that a column was filled from, by its title."""
    link: str = ""
    """A sentence on how plants were linked across scans, if that took more than a column."""
    places: Sequence[Place] = ()
    merged: Sequence[str] = ()
    """The notes on the samples' own levels that differ only in letter case. Those on a sheet's are in its join."""


@dataclass(frozen=True)
class Design:
    sheets: tuple[LabTable, ...] = ()
    names: str = ""
    """The pattern by which the names of scans and their folders give factors."""
    link: str = "auto"
    """A key of `LINKS`."""

    def with_sheet(self, sheet: LabTable, in_place_of: int | None = None) -> Design:
        """Add a sheet under a name of its own, or put it in the place of another."""
        index = len(self.sheets) if in_place_of is None else in_place_of
        before, after = self.sheets[:index], self.sheets[index + 1 :]
        name = unused_name(sheet.name, (other.name for other in (*before, *after)))
        named = sheet if name == sheet.name else replace(sheet, name=name)
        return replace(self, sheets=(*before, named, *after))

    def superseded_by(self, sheet: LabTable) -> int | None:
        """Return the index of the sheet that a new one is a later version of. One table of spectra ends another."""

        def described(table: LabTable, titles: Sequence[str]) -> set[tuple[str, ...]]:
            return set(zip(*map(table.column, titles), strict=True))

        for index, old in enumerate(self.sheets):
            shared = [title for title in old.factors if title in sheet.factors]
            rows = described(old, shared)
            is_alike = old.name == sheet.name or set(old.titles) == set(sheet.titles)
            if (old.spectra and sheet.spectra) or (is_alike and 2 * len(rows & described(sheet, shared)) > len(rows)):
                return index
        return None

    def guessed_names(self, scans: Sequence[Scan]) -> str:
        """Propose a pattern for the scans' names, with the titles that the sheets use."""
        levels = {title: sheet.column(title) for sheet in self.sheets for title in sheet.factors}
        return names.guess_pattern([names.path_of(scan) for scan in scans if scan.source.path.name], levels)

    def needed_names(self, scans: Sequence[Scan]) -> str:
        """Return the proposed pattern if it gives the scans a factor that a sheet goes by and that they all lack."""

        def meanings(titles: Iterable[str]) -> set[str]:
            return {kind_of_title(title) or title_words(title) for title in titles}

        wanted = meanings(title for sheet in self.sheets for title in sheet.factors)
        wanted -= meanings(title for scan in scans for title in scan.factors)
        pattern = self.guessed_names(scans) if wanted else ""
        return pattern if meanings(names.titles_in(pattern)) & wanted else ""

    def samples(self, scans: Sequence[Scan], kind: str = "objects") -> SampleTable:
        """Describe the objects, the regions or the scans themselves."""
        found, by_name = places(scans, kind), {scan.name: scan for scan in scans}
        rows = []
        for place in found:
            scan = by_name[place.scan]
            item = scan.objects.items[place.index] if kind == "objects" and scan.objects else None
            own = {title: level for title, level in scan.factors.items() if level}
            own = {**own, "place": item.place, **item.factors} if item else own
            rows.append({"id": place.id, "scan": place.scan, **own})
        return replace(self.joined(as_columns(rows), kind), places=found)

    def joined(self, own: Columns, kind: str = "objects") -> SampleTable:
        """Add the sheets' columns to what the samples carry themselves. The order of the sheets does not matter."""
        columns = {
            title: list(cells) if title in OWN_COLUMNS else _levels(title, cells) for title, cells in own.items()
        }
        factors, sources, joins = list(columns), dict[str, tuple[int, ...]](), dict[int, Join]()
        waiting = {index: sheet for index, sheet in enumerate(self.sheets) if sheet.joined_to in (kind, "scans")}
        while waiting:
            known = {title: columns[title] for title in factors}
            tried = {index: join(sheet, known, kind, list(own)) for index, sheet in waiting.items()}
            # A sheet of values by plant must wait for the sheet that says where each plant lies.
            index = min(tried, key=lambda index: (not tried[index].rows, not _is_direct(tried[index]), index))
            sheet, joins[index] = waiting.pop(index), tried[index]
            for title in sheet.titles:
                if title not in dict(joins[index].keys):
                    is_factor = title in sheet.factors
                    filled = _fill(columns, title, sheet, joins[index], is_factor=is_factor)
                    sources[filled] = (*sources.get(filled, ()), index)
                    factors += [filled] * (is_factor and filled not in factors)
        link = ""
        if kind == "objects" and self.link != "none" and "unit" not in map(kind_of_title, factors):
            plants, link = _linked_plants({title: columns[title] for title in factors}, self.link)
            if plants:
                columns["plant"], factors = plants, [*factors, "plant"]
        titles = (*factors, *(title for title in columns if title not in factors))
        rows = tuple(zip(*(columns[title] for title in titles), strict=True))
        name = " and ".join(self.sheets[index].name for index in sorted(joins)) or f"The {kind}"
        merged = [note for title in own if title not in OWN_COLUMNS for note in on_spellings(title, own[title])]
        return SampleTable(
            LabTable(name, titles, rows, "id", kind), tuple(factors), joins, sources, link, merged=merged
        )


def as_columns(rows: Sequence[Mapping[str, str]]) -> Columns:
    """Turn each sample's cells by title into columns, with an empty cell wherever a sample has none."""
    titles = dict.fromkeys(["id", "scan", *(title for row in rows for title in row)])
    return {title: [row.get(title, "") for row in rows] for title in titles}


def _is_direct(joined: Join) -> bool:
    return any(ours in OWN_COLUMNS for _, ours in joined.keys)


def _levels(title: str, cells: Sequence[str]) -> list[str]:
    """Spell a factor's levels in one way. Dates that can be read in two ways stay as they were written."""
    try:
        return as_levels(title, cells)
    except CubelensError:
        return list(cells)


def _fill(columns: dict[str, list[str]], title: str, sheet: LabTable, joined: Join, *, is_factor: bool) -> str:
    """Put a sheet's column into the gaps of its namesake or, if the two disagree, beside it. Return its title."""
    cells = _levels(title, sheet.column(title)) if is_factor else sheet.column(title)
    new = [cells[joined.rows[sample]] if sample in joined.rows else "" for sample in range(len(columns["id"]))]
    if namesake := next((known for known in columns if title_words(known) == title_words(title)), None):
        pairs = list(zip(columns[namesake], new, strict=True))
        if all(normalise_text(old) == normalise_text(cell) for old, cell in set(pairs) if old and cell):
            merged = [old or cell for old, cell in pairs]
            columns[namesake] = _levels(title, merged) if is_factor and namesake not in OWN_COLUMNS else merged
            return namesake
        title = f"{title} ({sheet.name})"
    columns[title] = new
    return title


def _linked_plants(factors: Columns, way: str) -> tuple[list[str], str]:
    """Name the plant of each object, and say how. Both are empty if no plant is seen twice."""
    ids, scans = factors["id"], factors["scan"]
    times = [title for title in factors if kind_of_title(title) == "time"]

    def count(*titles: str) -> int:
        return len(set(zip(*(factors[title] for title in titles), strict=True)))

    if way == "id" or (way == "auto" and count("id") < len(ids) and (not times or count("id", *times) == len(ids))):
        return list(ids), "Objects with the same id are one plant."
    if "place" not in factors or not (times or way == "place"):
        return [], ""
    # A tray may be numbered anew within each treatment, so it may take every factor of the scans to name one.
    of_scans = [
        title for title in factors if title not in (*OWN_COLUMNS, *times) and count(title, "scan") == len(set(scans))
    ]
    trays = [title for title in of_scans if kind_of_title(title) == "tray"]
    naming = trays if trays and count(*trays, *times) == len(set(scans)) else of_scans
    plants = [
        " ".join(cells) if cells[-1] else name
        for name, *cells in zip(ids, *(factors[title] for title in (*naming, "place")), strict=True)
    ]
    is_once_a_day = times and len(set(zip(plants, *(factors[title] for title in times), strict=True))) == len(plants)
    if way == "auto" and not (is_once_a_day and len(set(plants)) < len(plants)):
        return [], ""
    return plants, f"Objects at the same place{''.join(f', of the same {title}' for title in naming)} are one plant."


def values_by_label(design: Design, title: str, scans: Sequence[Scan], run: Run) -> np.ndarray:
    """Return the mean lab value of each label's pixels in the samples, from label 1, with NaN where it has none."""
    kind = next(sheet.joined_to for sheet in design.sheets if title in sheet.titles and sheet.joined_to != "spectra")
    samples, count = design.samples(scans, kind), len(run.model.legend) + 1
    values = samples.table.numbers(title) if title in samples.table.titles else np.full(len(samples.places), np.nan)
    by_scan: dict[str, dict[int, float]] = {scan.name: {} for scan in scans}
    for place, value in zip(samples.places, values.tolist(), strict=True):
        by_scan[place.scan] |= {place.index: value} if value == value else {}
    sums = np.zeros((2, count))
    for scan in scans:
        if not (result := run.result(scan.name)) or result.is_outdated_for(scan):
            continue
        if kind == "objects" and (objects := scan.objects):
            own = [
                np.nan if item.excluded else by_scan[scan.name].get(n, np.nan) for n, item in enumerate(objects.items)
            ]
            images = [np.array([np.nan, *own])[objects.pixels.array]]
        else:
            images = [np.where(pixels_of(scan, kind, n), value, np.nan) for n, value in by_scan[scan.name].items()]
        for image in images:
            labels = result.labels[where := np.isfinite(image)]
            sums += np.bincount(labels, image[where], count), np.bincount(labels, minlength=count)
    return np.divide(sums[0], sums[1], out=np.full(count, np.nan), where=sums[1] > 0)[1:]
