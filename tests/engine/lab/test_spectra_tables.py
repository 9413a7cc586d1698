"""Tables of spectra as instruments and people write them."""

import csv

import numpy as np
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import cubelens
from cubelens import CubelensError
from cubelens.cli import main

NM = np.arange(900, 1500, 50)
SPECTRA = (np.random.default_rng(0).random((10, 1)) + np.sin(NM / 300) / 4).round(4)
IDS = [f"leaf {number}" for number in range(10)]
FAT = np.arange(10) * 1.5


def write(path, rows, separator=","):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    return path


def table_with(tmp_path, titles, **options):
    rows = [
        ["id", "fat", *titles],
        *([name, fat, *spectrum] for name, fat, spectrum in zip(IDS, FAT, SPECTRA, strict=True)),
    ]
    return cubelens.read_table(write(tmp_path / "t.csv", rows), **options)


@pytest.mark.parametrize(
    ("file", "titles", "shape", "first", "tested"),
    [
        ("Instant_Coffee_Quadrum.csv", ["Sample Number:", "Group Code:", "Varietal"], (56, 286), 1e7 / 810.548, None),
        ("Dough_NIR.csv", ["train", "fat", "sucrose", "flour", "water"], (72, 700), 1100, 32),
        ("Raman_PUFA_30_rows.csv", ["train", "Column1", "PUFA%emul", "%Pufa"], (30, 1096), 1e7 / 675, None),
        (
            "leaf_traits_30_rows.csv",
            ["Species_Code", "Common_Name", "C_N_mass", "C_g_m2", "H20_g_m2", "LMA_g_m2", "N_g_m2"],
            (30, 1901),
            500,
            None,
        ),
    ],
)
def test_real_tables_as_they_were_found(data, file, titles, shape, first, tested):
    table = cubelens.read_table(data / "found" / file)
    rows = list(csv.reader((data / "found" / file).read_text().splitlines()))[1:]
    assert (table.titles, table.spectra.shape, table.wavelengths[0]) == (titles, shape, pytest.approx(first))
    np.testing.assert_array_equal(table.spectra, np.array([row[len(titles) :] for row in rows], float))
    assert (len(set(table.ids)), None if table.test is None else table.test.sum()) == (shape[0], tested)


@pytest.mark.parametrize(
    "spell",
    [
        "{:,.1f}".format,
        "{:,}".format,
        lambda nm: f"{nm:,.1f}".translate(str.maketrans(",.", ".,")),
        lambda nm: f"{nm:,.1f}".translate(str.maketrans(",.", " ,")),
        lambda nm: f"{nm:,.1f}".translate(str.maketrans(",.", "\u202f,")),
        lambda nm: f"{nm:,}".replace(",", "'"),
        "Wave_{}".format,
        "spc.{}".format,
        "NIR2_{} (nm)".format,
        "X{}_0".format,
        lambda nm: f"Band {nm // 50 - 17} ({nm / 1000} µm)",
        lambda nm: f"{1e7 / nm:.8e}cm-1",
        lambda nm: f"{1e7 / nm:.4f} cm⁻¹",
    ],
)
def test_titles_that_differ_only_in_a_number_are_bands(tmp_path, spell):
    table = table_with(tmp_path, map(spell, NM))
    np.testing.assert_array_equal(table.spectra, SPECTRA)
    np.testing.assert_allclose(table.wavelengths, NM, rtol=1e-6)
    assert table.titles == ["id", "fat"]


@pytest.mark.parametrize(
    ("title", "are_bands"), [("absorbance_{}", True), ("feature{}", True), ("day {}", False), ("height_d{}", False)]
)
def test_counted_titles_are_bands_by_number_unless_they_count_days(tmp_path, title, are_bands):
    table = table_with(tmp_path, map(title.format, range(1, 13)))
    assert (table.spectra is not None, table.wavelengths) == (are_bands, None)


@pytest.mark.parametrize(
    ("titles", "unit"),
    [
        (1801.264 - 3.857 * np.arange(12), "cm-1"),
        (np.linspace(1801.264, 902.56, 12), None),
        (np.linspace(10_000, 4000, 12), "cm-1"),
        (1e7 / np.linspace(4000, 10_000, 12), "nm"),
        (NM, "nm"),
    ],
)
def test_a_unit_that_is_assumed_is_said_and_can_be_changed(tmp_path, titles, unit):
    table = table_with(tmp_path, titles := titles.round(3))
    assert ("cm-1" if table.wavenumbers is not None else None if table.wavelengths is None else "nm") == unit
    assert ("taken to be" if unit else "no known unit") in table.notes[0]
    assert table_with(tmp_path, titles, unit="nm").wavelengths.tolist() == titles.tolist()
    assert table_with(tmp_path, titles, unit="cm-1").wavenumbers.tolist() == titles.tolist()


def test_raman_shifts_at_and_below_zero_are_left_out_and_counted(tmp_path):
    table = table_with(tmp_path, [f"{shift} cm-1" for shift in range(-100, 1100, 100)])
    assert (table.wavenumbers[0], table.spectra.shape[1], "2 bands at or below 0" in table.notes[0]) == (100, 10, True)


def test_a_user_can_say_which_columns_are_spectra(tmp_path, capsys):
    titles = ["blue", "green", "red:edge", *"abcdefghi"]
    assert table_with(tmp_path, titles).spectra is None
    for columns in ("Blue:red:edge", "3:5"):
        np.testing.assert_array_equal(table_with(tmp_path, titles, spectra=columns).spectra, SPECTRA[:, :3])
    assert table_with(tmp_path, NM, spectra="none").spectra is None
    assert table_with(tmp_path, NM, spectra="950:1100").wavelengths.tolist() == [950, 1000, 1050, 1100]
    for columns, message in (("id:950", "holds text"), ("x:y", "has no columns")):
        with pytest.raises(CubelensError, match=message):
            table_with(tmp_path, NM, spectra=columns)
    table_with(tmp_path, titles)
    command = ["associate", str(tmp_path / "t.csv"), "--target", "fat", "--out", str(tmp_path / "out")]
    assert (main(command), "--spectra" in capsys.readouterr().err) == (1, True)
    assert main([*command, "--spectra", "blue:i"]) == 0


def test_a_column_between_the_bands_and_a_repeated_title_lose_none(tmp_path):
    titles = [*NM[:8], "splice", NM[7], *NM[8:]]
    rows = [
        ["id", *titles],
        *([name, *spectrum[:8], "ok", *spectrum[7:]] for name, spectrum in zip(IDS, SPECTRA, strict=True)),
    ]
    table = cubelens.read_table(write(tmp_path / "t.csv", rows))
    assert (table.titles, table.spectra.shape) == (["id", "splice"], (10, 13))


@pytest.mark.parametrize(
    ("title", "cells"),
    [("train", ["true", "FALSE"]), ("is_test", ["0", "1"]), ("Set", ["Train", "Test", "Train", "Validate"])],
)
def test_the_tables_own_split(tmp_path, title, cells):
    rows = [[title, "value", *NM], *([cells[row % len(cells)], row % 2, *SPECTRA[row]] for row in range(10))]
    assert cubelens.read_table(write(tmp_path / "t.csv", rows)).test.tolist() == [False, True] * 5


@pytest.mark.parametrize(
    ("titles", "row", "groups"),
    [
        (["sample", "class"], lambda n: [n % 20 + 1, "abc"[n // 20]], 60),
        (["sample", "class"], lambda n: [n // 3 + 1, "ab"[n // 30]], 20),
        (["sample", "side", "fat"], lambda n: [n % 20 + 1, "abc"[n // 20], n % 20 / 2], 20),
        (["sample", "replicate"], lambda n: [n % 20 + 1, n // 20], 20),
        (["plant id", "day", "fat"], lambda n: [f"p{n % 20}", n // 20, n / 2], 20),
        (["species code", "fat"], lambda n: ["abc"[n // 20], n / 2], 60),
    ],
)
def test_a_column_is_not_taken_as_ids_on_its_name_alone(tmp_path, titles, row, groups):
    rows = [[*titles, *NM], *([*row(n), *SPECTRA[n % 10]] for n in range(60))]
    assert len(set(cubelens.read_table(write(tmp_path / "t.csv", rows)).ids)) == groups


@given(
    title=st.sampled_from(["Wavelength", "nm", "Wellenlänge [nm]", "lambda"]),
    ids=st.sampled_from([IDS, [f"X{n}" for n in range(1, 11)], [str(n) for n in range(201, 211)]]),
    style=st.sampled_from([",.", ";,", "\t."]),
    above=st.sampled_from([[], [["Trial 4"], []], [["Date:", "2024-05-01"]]]),
    has_fat=st.booleans(),
)
def test_spectra_in_columns_are_turned(tmp_path_factory, title, ids, style, above, has_fat):
    rows = [*([["fat", *FAT]] if has_fat else []), *([nm, *band] for nm, band in zip(NM, SPECTRA.T, strict=True))]
    rows = [*above, [title, *ids], *([str(cell).replace(".", style[1]) for cell in row] for row in rows)]
    table = cubelens.read_table(write(tmp_path_factory.mktemp("turned") / "t.csv", rows, style[0]))
    assert (table.ids, table.wavelengths.tolist()) == (ids, NM.tolist())
    np.testing.assert_array_equal(table.spectra, SPECTRA)
    assert not has_fat or table["fat"].tolist() == FAT.tolist()


def test_a_lab_sheet_with_rising_ids_is_not_turned_unless_asked(tmp_path):
    values = np.random.default_rng(0).random((40, 2))
    path = write(tmp_path / "t.csv", [["", "n", "c"], *([401 + row, *own] for row, own in enumerate(values))])
    assert cubelens.read_table(path).spectra is None
    np.testing.assert_array_equal(cubelens.read_table(path, spectra_in="columns").spectra, values.T)


def test_a_bare_matrix_loses_no_row(tmp_path):
    spectra = 2.6 + np.cumsum(np.random.default_rng(0).random((10, 30)), axis=1) / 100
    table = cubelens.read_table(write(tmp_path / "x.csv", spectra))
    np.testing.assert_array_equal(table.spectra, spectra)
    assert table.wavelengths is None


def test_lab_values_in_another_file_or_sheet_are_joined_by_id(tmp_path):
    sheets = {
        "spectra": [["Sample", *NM.tolist()], *([name, *own] for name, own in zip(IDS, SPECTRA.tolist(), strict=True))],
        "lab": [
            ["fat", "ID"],
            *([fat, name.upper()] for fat, name in zip(FAT[:0:-1].tolist(), IDS[:0:-1], strict=True)),
        ],
    }
    with xlsxwriter.Workbook(tmp_path / "both.xlsx") as book:
        for name, rows in sheets.items():
            write(tmp_path / f"{name}.csv", rows)
            sheet = book.add_worksheet(name)
            for line, row in enumerate(rows):
                sheet.write_row(line, 0, row)
    for table in (
        cubelens.read_table(tmp_path / "both.xlsx"),
        cubelens.read_table(tmp_path / "spectra.csv", values=tmp_path / "lab.csv"),
    ):
        np.testing.assert_array_equal(table["fat"], [np.nan, *FAT[1:]])
        assert (table.ids, "1 id without lab values: leaf 0." in table.notes) == (IDS, True)


@pytest.mark.parametrize(
    "rows",
    [
        [["fat"], *([fat] for fat in FAT)],
        [["fat"], *(str(fat).split(".") for fat in FAT)],
        [["", "fat"], *enumerate(FAT, 1)],
    ],
)
def test_rows_without_ids_are_joined_by_order_only_once_the_user_agrees(tmp_path, capsys, rows):
    spectra = write(tmp_path / "x.csv", [["", *NM], *([row, *own] for row, own in enumerate(SPECTRA))])
    values = write(tmp_path / "y.csv", rows)
    command = ["associate", str(spectra), "--values", str(values), "--target", "fat", "--out", str(tmp_path / "out")]
    assert (main(command), "--by-order" in capsys.readouterr().err) == (1, True)
    assert main([*command, "--by-order"]) == 0
    assert cubelens.read_table(spectra, values=values, by_order=True)["fat"].tolist() == FAT.tolist()
    with pytest.raises(CubelensError, match="10 and 9 rows"):
        cubelens.read_table(spectra, values=write(values, rows[:-1]), by_order=True)


def test_a_row_of_units_is_no_sample_and_a_mistyped_wavelength_is_named(tmp_path):
    rows = [["id", "fat"], ["", "mg/g"], *zip(IDS, FAT, strict=True)]
    assert cubelens.read_table(write(tmp_path / "t.csv", rows)).ids == IDS
    rows = [[*IDS, "Wavelength"], [*"-" * 10, "nm"], *([*band, nm] for nm, band in zip(NM, SPECTRA.T, strict=True))]
    np.testing.assert_array_equal(cubelens.read_table(write(tmp_path / "t.csv", rows)).spectra, SPECTRA)
    rows[7][-1] = "115O"
    with pytest.raises(CubelensError, match="'115O' stands where a wavelength should"):
        cubelens.read_table(write(tmp_path / "t.csv", rows))
