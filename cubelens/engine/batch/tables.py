"""The tables over all scans of a batch. They are made a row at a time, so that memory does not grow with the batch."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from cubelens.engine.batch.records import FACTORS, Entry, latest_record
from cubelens.engine.core.files import Writer
from cubelens.engine.export.tables import write_csv
from cubelens.engine.io.naming import natural_order
from cubelens.engine.lab.design import Design, as_columns
from cubelens.engine.lab.places import Place
from cubelens.engine.report.table import Table
from cubelens.engine.selection.objects import ObjectEntry
from cubelens.engine.traits.columns import Column
from cubelens.engine.traits.measuring import design_columns

EARLIER_RELEASE = "An earlier release made this result, and its capture has not been found since."


def table_writers(
    folder: Path, entries: Mapping[str, Entry], design: Design, hidden: Collection[str]
) -> dict[str, Writer]:
    """Return a writer for each table that has anything to show, by its file's name."""
    titles: dict[str, dict[object, None]] = {"scans": {}}
    for name, rows in _table_parts(folder, entries):
        titles.setdefault(name, {}).update(dict.fromkeys(rows[0]))

    def table(wanted: str) -> Iterator[Sequence[object]]:
        yield list(titles[wanted])
        for own_titles, *rows in (rows for name, rows in _table_parts(folder, entries) if name == wanted):
            own = {title: place for place, title in enumerate(own_titles)}
            yield from ([row[own[title]] if title in own else "" for title in titles[wanted]] for row in rows)

    def objects() -> Iterator[Sequence[object]]:
        described = _described_objects(folder, entries, design, list(map(str, titles["objects"])))
        first, lab = ([one for one in described if (one.kind == "lab") == is_lab] for is_lab in (False, True))
        before, after = ([[column.title, *column.values] for column in part] for part in (first, lab))
        remarks, kept = list(titles["objects"]).index("run"), None
        for number, row in enumerate(table("objects")):
            cells = [*(one[number] for one in before), *row[2:remarks], *(one[number] for one in after), *row[remarks:]]
            kept = kept or [title not in hidden for title in cells]
            yield list(compress(cells, kept))

    return {f"{name}.csv": partial(write_csv, rows=objects() if name == "objects" else table(name)) for name in titles}


def _described_objects(
    folder: Path, entries: Mapping[str, Entry], design: Design, taken: Sequence[str]
) -> list[Column]:
    """Join the design to the objects of all scans. Only their names are held, and not their measurements."""
    places, is_measured, samples = list[Place](), list[bool](), list[dict[str, str]]()
    for name in sorted(entries, key=natural_order):
        tables: dict[str, Any] = latest_record(folder, name).tables
        factors = dict(zip(*tables.get(FACTORS, ((), ())), strict=True))
        titles, *rows = tables.get("objects", [["id"]])
        for row in rows:
            places.append(place := Place(row[0], row[1], len(places)))
            is_measured.append(math.isfinite(row[titles.index("pixels")]))  # an object in doubt has no area
            own = {"id": place.id, "scan": place.scan, **factors, "place": ObjectEntry(place.id, (0, 0)).place}
            samples += [own] * is_measured[-1]
    joined = replace(design.joined(as_columns(samples), "objects"), places=list(compress(places, is_measured)))
    return design_columns(joined, places, np.array(is_measured, bool), taken)


def _table_parts(folder: Path, entries: Mapping[str, Entry]) -> Iterator[tuple[str, Table]]:
    """Yield each scan's part of each table, with its own titles."""
    for name in sorted(entries, key=natural_order):
        record = latest_record(folder, name)
        outcome = record.outcome
        is_unverified = outcome.status == "done" and not record.content
        remark = f"{outcome.remark} {EARLIER_RELEASE}".strip() if is_unverified else outcome.remark
        row = {"scan": name, "file": entries[name].file, "status": outcome.status, "remark": remark}
        cells = row | outcome.facts | {"white": "", "dark": ""} | outcome.references if outcome.facts else row
        yield "scans", [list(cells), list(cells.values())]
        yield from record.tables.items()
