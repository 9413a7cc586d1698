"""Lab sheets that look like spectra, spectra that look like lab sheets, and columns that look like ids."""

import csv

import numpy as np
import pytest

import cubelens
from cubelens import CubelensError

BANDS = list(range(950, 1400, 10))
SPECTRA = (0.3 + 0.2 * np.sin(np.linspace(0, 5, 45)) * np.linspace(0.5, 1, 24)[:, None]).round(4)
NAMES = [f"s{row}" for row in range(24)]


@pytest.fixture
def write(tmp_path):
    def write(titles, rows, name="a.csv", separator=","):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=separator).writerows([titles, *rows])
        return tmp_path / name

    return write


def with_spectra(write, titles, cells):
    return write([*titles, *BANDS], ([*cells(row), *spectrum] for row, spectrum in enumerate(SPECTRA)))


@pytest.mark.parametrize(
    "titles",
    [
        ["Thickness (µm)", "fat"],
        ["Conc (nM)", "signal"],
        ["Microwave time", "moisture"],
        [f"SPAD_{number}" for number in range(1, 9)],
        [f"height_{day}" for day in range(7, 71, 7)],
        [f"2024-06-{day:02}" for day in range(1, 28)],
    ],
)
def test_lab_values_are_no_spectra(write, titles):
    table = cubelens.read_table(
        write(["id", *titles], ([name, *[200 + 5 * row] * len(titles)] for row, name in enumerate(NAMES)))
    )
    assert (table.ids, table.titles, table.spectra) == (NAMES, ["id", *titles], None)


@pytest.mark.parametrize(
    ("titles", "first_nm"),
    [
        ([f"leaf_{band}" for band in BANDS], 950),
        ([f"Leaf reflectance {band} nm" for band in BANDS], 950),
        ([f"{band}{' ' * (band < 1000)}nm" for band in BANDS], 950),
        ([*range(400, 435), *range(500, 750, 25)], 400),
        ([f"X{band}.cm.1" for band in BANDS], 1e7 / 950),
        ([f"Wave_{band}" for band in range(4000, 3550, -10)], 2500),
    ],
)
def test_every_band_is_found_in_its_unit(write, titles, first_nm):
    table = cubelens.read_table(
        write(["id", *titles], ([name, *one] for name, one in zip(NAMES, SPECTRA, strict=True)))
    )
    np.testing.assert_array_equal(table.spectra, SPECTRA)
    assert table.wavelengths[0] == pytest.approx(first_nm)


@pytest.mark.parametrize("corner", [["Band"], ["Unnamed: 0"], [""], []])
def test_numbered_spectra_in_columns_are_turned(write, corner):
    names = [f"soil_{number}" for number in range(1, 25)]
    table = cubelens.read_table(write([*corner, *names], np.column_stack([BANDS, SPECTRA.T])))
    assert table.ids == names
    np.testing.assert_array_equal(table.spectra, SPECTRA)


def test_lab_values_above_and_below_turned_spectra_are_kept(write):
    rows = [["thickness (µm)", 1, 2], ["N (mg/100g)", 3, 4], *np.column_stack([BANDS, SPECTRA[:2].T]), ["fat", 5, 6]]
    table = cubelens.read_table(write(["Wavelength", "a", "b"], rows))
    assert [table[title].tolist() for title in table.titles[1:]] == [[1, 2], [3, 4], [5, 6]]
    np.testing.assert_array_equal(table.wavelengths, BANDS)


def test_a_second_row_of_titles_is_no_sample(write):
    rows = [["", *BANDS], *([name, *one] for name, one in zip(NAMES, SPECTRA, strict=True))]
    table = cubelens.read_table(write(["id", *(f"Band {band}" for band in range(1, 46))], rows))
    assert (table.ids, table.wavelengths.tolist()) == (NAMES, BANDS)


@pytest.mark.parametrize(
    ("titles", "cells", "samples"),
    [
        (["date", "id"], lambda row: [f"2024-06-0{row // 8 + 1}", row % 8 + 1], 8),
        (["Sample ID", "lamp"], lambda row: [1001 + row // 3, "abc"[row % 3]], 8),
        (["day", "pot code", "mass"], lambda row: [row // 8, f"P{row % 8}", row / 7], 8),
        (["sample", "preparation"], lambda row: [f"{row % 8 + 1}.0", "abc"[row // 8]], 24),
    ],
)
def test_repeats_share_their_id_and_other_samples_do_not(write, titles, cells, samples):
    assert len(set(cubelens.read_table(with_spectra(write, titles, cells)).ids)) == samples


@pytest.mark.parametrize(
    ("titles", "cells"),
    [
        (["No", "Sample"], lambda row, place: [place + 1, f"s{row}"]),
        (["id", "day"], lambda row, _: [f"p{row % 8}", row // 8]),
        (["sample", "class"], lambda row, _: [row % 8 + 1, "abc"[row // 8]]),
        (["id"], lambda row, place: [row + 1 if row == place else f"{row + 1}.0"]),
    ],
)
def test_values_in_another_order_reach_their_own_spectra(write, titles, cells):
    values = write([*titles, "fat"], ([*cells(23 - place, place), 23.5 - place] for place in range(24)), "b.csv")
    table = cubelens.read_table(with_spectra(write, titles, lambda row: cells(row, row)), values=values)
    np.testing.assert_array_equal(table["fat"], np.arange(24) + 0.5)


def test_row_numbers_are_no_ids(write):
    values = write(["Unnamed: 0", "fat"], ([row + 1, row / 2] for row in range(24)), "b.csv")
    with pytest.raises(CubelensError, match="share no ids"):
        cubelens.read_table(with_spectra(write, ["Unnamed: 0"], lambda row: [row]), values=values)


@pytest.mark.parametrize(
    ("title", "train", "test"),
    [
        ("train", "1.0", "0.0"),
        ("Train:", "TRUE", "FALSE"),
        ("train_flag", 1, 0),
        ("Set", "Calibration set", "Validation set"),
    ],
)
def test_a_split_in_another_spelling(write, title, train, test):
    path = with_spectra(write, ["id", title], lambda row: [NAMES[row], train if row % 3 else test])
    np.testing.assert_array_equal(cubelens.read_table(path).test, np.arange(24) % 3 == 0)


@pytest.mark.filterwarnings("ignore:No scale")
@pytest.mark.parametrize(
    ("factors", "expected"),
    [
        ({"Abs": 6}, [6]),
        ({"Absorbance (AU)": 1, "Reference Signal (unitless)": 9000, "Sample Signal (unitless)": 3000}, [1]),
        ({"Sample": 3000, "Dark": 900, "Reference": 9000, "Reflectance": 100}, [1]),
        ({"Wavenumber (cm-1)": 9000, "Reflectance": 1}, [1]),
        ({"Reflectance soil": 1, "Mirror": 2}, [1, 2]),
        ({"R-101": 1, "Irrigated": 2}, [1, 2]),
    ],
)
def test_a_library_has_its_spectra_and_nothing_else(write, factors, expected):
    rows = np.column_stack([BANDS, np.outer(SPECTRA[0], list(factors.values())).round(6)])
    library = cubelens.load_library(write(["Wavelength (nm)", *factors], rows))
    np.testing.assert_allclose([known.values for known in library], np.outer(expected, SPECTRA[0]))
