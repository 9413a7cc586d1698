"""What was measured in wavenumbers is shown and exported in them."""

import csv

import numpy as np
import pytest

import cubelens
from cubelens.cli import main
from cubelens.engine.export.methods import methods_text
from tests.helpers import striped_scene, write_envi

SCENE = striped_scene(3)[0]
WAVENUMBERS = np.linspace(4000, 880, 40)


def columns(path):
    rows = list(csv.reader(path.read_text("utf-8-sig").splitlines()))
    return {title: cells for title, *cells in zip(*rows, strict=True)}


@pytest.fixture
def scan(tmp_path):
    return write_envi(tmp_path / "map", SCENE, "<f4", wavelength=WAVENUMBERS, wavelength_units="Wavenumber")


def test_a_run_is_exported_in_wavenumbers_and_its_saved_model_too(tmp_path, scan):
    run = cubelens.cluster(scan, 3, preparation={"first_band": 1000, "last_band": 3000, "range_unit": "cm-1"})
    cubelens.export(run, tmp_path / "first", ["model", "figure-svg"])
    cubelens.export(cubelens.load_model(tmp_path / "first" / "model.h5").apply(scan), tmp_path / "out", ["tables"])
    table = columns(tmp_path / "out" / "prototypes.csv")
    assert list(map(float, table["wavenumber_cm-1"])) == WAVENUMBERS.tolist()
    assert [used == "1" for used in table["used"]] == [1000 <= one <= 3000 for one in WAVENUMBERS]
    assert "between 1040 and 2960 cm⁻¹" in methods_text(run)
    assert "Wavenumber (cm⁻¹)" in (tmp_path / "first" / "map_figure.svg").read_text("utf-8")
    np.testing.assert_allclose(run.scans[0].cube.wavelengths, 1e7 / WAVENUMBERS)


@pytest.mark.parametrize("suffix", [".hdr", ".h5"])
def test_a_derivative_is_per_wavenumber_and_a_cube_keeps_its_unit(tmp_path, suffix):
    line = np.arange(1, 4)[:, None, None] * WAVENUMBERS * np.ones((3, 2, 1))
    header = write_envi(tmp_path / "a", line, "<f8", wavelength=WAVENUMBERS, wavelength_units="cm-1")
    cubelens.export_cube(header, tmp_path / f"slopes{suffix}", preparation={"derivative": "first"})
    slopes = cubelens.open_cube(tmp_path / f"slopes{suffix}")
    np.testing.assert_allclose(slopes.read()[1], 2)
    assert slopes.axis.positions.tolist() == WAVENUMBERS.tolist()


def test_a_model_follows_another_instruments_wavenumbers(tmp_path, scan):
    other = write_envi(
        tmp_path / "b",
        (SCENE[..., 1:] + SCENE[..., :-1]) / 2,
        "<f4",
        wavelength=WAVENUMBERS[1:] + 40,
        wavelength_units="cm-1",
    )
    run = cubelens.cluster(scan, 3, preparation={"first_band": 950, "last_band": 3950, "range_unit": "cm-1"})
    assert np.mean(run.model.apply(other).labels == run.labels) > 0.95


def test_a_real_raman_table_is_mapped_and_applied_in_wavenumbers(data, tmp_path):
    table = data / "tables" / "pufa.csv"
    assert main(["associate", str(table), "--target", "pufa_fat", "--unit", "cm-1", "--out", str(tmp_path)]) == 0
    assert columns(tmp_path / "bands.csv")["wavenumber_cm-1"][:2] == ["675", "676"]
    assert main(["apply", str(tmp_path / "model.h5"), str(table), "--out", str(tmp_path)]) == 0
    predicted = np.array([cell or "nan" for cell in columns(tmp_path / "pufa_predicted.csv")["pufa_fat"]], float)
    familiar = np.isfinite(predicted)
    assert familiar[~cubelens.read_table(table).test].all()
    assert np.corrcoef(predicted[familiar], cubelens.read_table(table)["pufa_fat"][familiar])[0, 1] > 0.9
