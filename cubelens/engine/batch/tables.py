"""The tables over all scans of a batch. They are made a row at a time, so that memory does not grow with the batch."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from cubelens.engine.batch.records import Entry, latest_record
from cubelens.engine.core.files import Writer
from cubelens.engine.export.tables import write_csv
from cubelens.engine.io.naming import natural_order
from cubelens.engine.report.table import Table

EARLIER_RELEASE = "An earlier release made this result, and its capture has not been found since."


def table_writers(folder: Path, entries: Mapping[str, Entry]) -> dict[str, Writer]:
    """Return a writer for each table that has anything to show, by its file's name."""
    titles: dict[str, dict[object, None]] = {"scans": {}}
    for name, rows in _table_parts(folder, entries):
        titles.setdefault(name, {}).update(dict.fromkeys(rows[0]))

    def table(wanted: str) -> Iterator[Sequence[object]]:
        yield list(titles[wanted])
        for own_titles, *rows in (rows for name, rows in _table_parts(folder, entries) if name == wanted):
            places = [own_titles.index(title) if title in own_titles else None for title in titles[wanted]]
            yield from ([("" if place is None else row[place]) for place in places] for row in rows)

    return {f"{name}.csv": partial(write_csv, rows=table(name)) for name in titles}


def _table_parts(folder: Path, entries: Mapping[str, Entry]) -> Iterator[tuple[str, Table]]:
    """Yield each scan's part of each table, with its own titles."""
    for name in sorted(entries, key=natural_order):
        record = latest_record(folder, name)
        outcome = record.outcome
        remark = f"{outcome.remark} {EARLIER_RELEASE * (outcome.status == 'done' and not record.content)}".strip()
        row = {"scan": name, "file": entries[name].file, "status": outcome.status, "remark": remark}
        cells = row | outcome.facts | {"white": "", "dark": ""} | outcome.references if outcome.facts else row
        yield "scans", [list(cells), list(cells.values())]
        yield from record.tables.items()
