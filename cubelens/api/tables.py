"""Reading a table of spectra or of lab values."""

from typing import Any

import numpy as np

from cubelens.api.arguments import File, as_path
from cubelens.engine.lab.merging import with_values
from cubelens.engine.lab.reading import read_lab_table
from cubelens.engine.lab.settings import TableOptions
from cubelens.engine.lab.table import LabTable


class Table:
    """A table as `read_table` gives it, with a row for each sample."""

    def __init__(self, table: LabTable) -> None:
        axis = table.axis if table.spectra else None
        self._table = table
        self.titles = list(table.titles)
        """The titles of all columns but those of the spectra."""
        self.ids = table.ids
        self.spectra = table.spectra_on_axis.copy() if table.spectra else None
        """(rows, bands) with NaN for what is missing, or None if it has no spectra."""
        self.wavelengths = axis.wavelengths if axis else None
        """In nm, or None if the bands go by number."""
        self.wavenumbers = axis.positions if axis and axis.in_wavenumbers else None
        """In cm-1, if that is how the bands were measured."""
        self.notes = list(table.every_note)

    def __repr__(self) -> str:
        return f"<Table {self._table.name}: {len(self.ids)} rows, {self._table.axis.count} bands>"

    def __getitem__(self, title: str) -> np.ndarray:
        """A column: as numbers with NaN for what is missing, or as text if it is mostly that."""
        table = self._table
        is_text = table.title_of(title) == table.id_column or not table.is_numeric(title)
        return np.array(table.labels(title)) if is_text else table.numbers(title)

    @property
    def test(self) -> np.ndarray | None:
        """Which rows the table's own split sets aside for testing, or None if it has no split."""
        return self._table.tested(title) if (title := self._table.test_column) else None


def read_table(
    path: File,
    sheet: str | None = None,
    *,
    values: File | None = None,
    values_sheet: str | None = None,
    by_order: bool = False,
    **options: Any,
) -> Table:
    """Read a CSV, text or workbook file. `options` are the fields of `TableOptions`: `spectra`, `unit` and so on.

    `values` is a second file, of lab values for the same samples, which is joined by id. If the two share no ids,
    `by_order` joins them row by row.
    """
    return Table(joined_table(path, sheet, TableOptions.from_values(options), values, values_sheet, by_order=by_order))


def joined_table(
    path: File,
    sheet: str | None,
    options: TableOptions,
    values: File | None,
    values_sheet: str | None,
    *,
    by_order: bool,
) -> LabTable:
    table = read_lab_table(as_path(path), sheet, options, by_order=by_order)
    if values is None and values_sheet is None:
        return table
    return with_values(table, read_lab_table(as_path(values or path), values_sheet), by_order=by_order)
