"""This module declares the options by which a user says how a table is laid out."""

from cubelens.engine.core.parameters import Parameters, parameter

TITLE_UNITS = {"nm": "nm", "um": "µm", "cm-1": "cm⁻¹", "none": "no unit"}


class TableOptions(Parameters):
    spectra: str = parameter(
        "",
        label="Spectra",
        help="The columns that hold spectra, as FIRST:LAST by their titles or their numbers from 1; or none",
    )
    unit: str = parameter(
        "auto",
        label="Unit",
        help="The unit of the numbers in their titles",
        choices={"auto": "As found", **TITLE_UNITS},
    )
    spectra_in: str = parameter(
        "auto",
        label="Spectra lie in",
        help="Whether each row or each column is a spectrum",
        choices={"auto": "As found", "rows": "Rows", "columns": "Columns"},
    )
    ids: str = parameter("", label="Ids", help="The title of the column that holds the ids")
