"""The quantity that a file holds decides whether its references are applied."""

import h5py
import numpy as np
import pytest
import scipy.io
import tifffile
from hypothesis import given
from hypothesis import strategies as st

import cubelens
from cubelens import CubelensError
from cubelens.cli import main
from tests.helpers import striped_scene, write_envi

SHAPE = (6, 8, 5)
CUBERT = {"z_plot_titles": ["wavelength [nm]", "reflectance [%*100]"]}
HEADWALL = {"description": ["[HEADWALL Hyperspec III]", "RADIANCE"], ";Units": "mW/(cm2*sr*um)"}


def flat(folder, name, value, shape=SHAPE, **fields):
    return write_envi(folder / name, np.full(shape, value), **fields)


def with_references(folder, white="whiteReference", dark="darkReference"):
    flat(folder, white, 3000)
    flat(folder, dark, 100)
    return folder


CALIBRATED = [
    ("raw_0_rd", 8.25, {"dtype": "<f4", **HEADWALL}, "radiance", 8.25),
    ("flight", 8.25, {"dtype": "<f4", "description": "Radiance cube"}, "radiance", 8.25),
    ("flight", 800, {"data_units": "uW cm-2 nm-1 sr-1"}, "radiance", 800),
    ("ang2017_rdn_v2", 8.25, {"dtype": "<f4"}, "radiance", 8.25),
    ("raw_0_rd_rf_or", 0.25, {"dtype": "<f4", **HEADWALL}, "reflectance", 0.25),
    ("flight", 0.25, {"dtype": "<f4", **HEADWALL, "description": ["RADIANCE", "REFLECTANCE"]}, "reflectance", 0.25),
    ("Auto017", 2500, CUBERT, "reflectance", 0.25),
    ("a", 25, {"z_plot_titles": ["Wavelength", "Reflectance (%)"]}, "reflectance", 0.25),
    ("a", 2500, {"z_plot_titles": ["Wavelength", "Reflectance (x10000)"]}, "reflectance", 0.25),
    ("divided", 0.25, {"dtype": "<f4", **CUBERT}, "reflectance", 0.25),
    ("divided", 0.25, {"dtype": "<f4", "reflectance_scale_factor": 10000}, "reflectance", 0.25),
    ("raw_0_rf", 4000, {}, "reflectance", 4000),
    ("a", 2500, {"data_reflectance_gain_values": [1e-4] * 5}, "reflectance", 0.25),
    (
        "landsat",
        17500,
        {
            "data_reflectance_gain_values": [2e-5] * 5,
            "data_reflectance_offset_values": [-0.1] * 5,
            "data_gain_values": 3,
        },
        "reflectance",
        0.25,
    ),
    ("map", 2.5, {"dtype": "<f4", "z_plot_titles": ["Wavenumbers (cm-1)", "Absorbance"]}, "absorbance", 2.5),
]


@pytest.mark.parametrize(
    "beside", [(), ("darkReference",), ("whiteReference", "darkReference"), ("white_1", "white_2", "dark")]
)
@pytest.mark.parametrize(("name", "stored", "fields", "quantity", "value"), CALIBRATED)
def test_what_is_calibrated_is_never_calibrated_again(tmp_path, name, stored, fields, quantity, value, beside):
    for reference in beside:
        flat(tmp_path, reference, 3000 if "white" in reference else 130)
    cube = cubelens.open_cube(flat(tmp_path, name, stored, **fields))
    np.testing.assert_allclose(cube.read(), value, rtol=1e-6)
    assert (cube.quantity, cube.references) == (quantity, {})
    assert cube.notes[0].startswith(f"The file holds {quantity}: ")
    assert not any(note.startswith("Calibrated") for note in cube.notes)


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("leaf_reflectance_3", {}),
        ("reflectance_test", {}),
        ("plant_RF", {}),
        ("leaf", {"description": "Reflectance of leaves"}),
        ("leaf", {"reflectance_scale_factor": 4095, "ceiling": 4095}),
    ],
)
def test_a_capture_is_raw_if_its_white_bears_its_name_whatever_it_is_called(tmp_path, name, fields):
    for prefix, count in (("WHITEREF_", 3000), ("DARKREF_", 100), ("", 1260)):
        header = flat(tmp_path, prefix + name, count, **fields)
    cube = cubelens.open_cube(header)
    np.testing.assert_allclose(cube.read(), 0.4, rtol=1e-6)
    assert (cube.verdict.quantity, cube.quantity) == ("counts", "reflectance")
    assert cubelens.open_cube(header, cube.source.white, cube.source.dark).signature == cube.signature


@pytest.mark.parametrize(
    ("name", "stored", "fields", "reason"),
    [
        ("leaf_refl", 1260, {}, "name suggests reflectance"),
        ("leaf", 1260, {"description": "Converted to reflectance"}, "description mentions"),
        ("leaf", 8000, {}, "times as bright"),
        ("leaf", 40, {}, "far below"),
    ],
)
def test_where_the_evidence_conflicts_the_user_decides(tmp_path, capsys, name, stored, fields, reason):
    header = flat(with_references(tmp_path), name, stored, **fields)
    with pytest.raises(CubelensError, match=reason):
        cubelens.open_cube(header)
    assert main(["info", str(header)]) == 1
    assert "--quantity counts" in capsys.readouterr().err
    np.testing.assert_allclose(cubelens.open_cube(header, quantity="counts").read(), (stored - 100) / 2900, rtol=1e-6)
    given = cubelens.open_cube(header, quantity="reflectance", scale=10_000)
    np.testing.assert_allclose(given.read(), stored / 10_000, rtol=1e-6)


def test_a_mere_hint_makes_whole_numbers_unknown_and_no_reflectance(tmp_path):
    cube = cubelens.open_cube(flat(tmp_path, "leaf_refl", 1260))
    assert (cube.quantity, cube.read().max()) == ("unknown", 1260)


def test_a_title_without_a_scale_against_the_cameras_own_white_is_asked_about(tmp_path):
    header = flat(with_references(tmp_path, "WHITEREF_a", "DARKREF_a"), "a", 1260, z_plot_titles=["nm", "Reflectance"])
    with pytest.raises(CubelensError, match="bears its name"):
        cubelens.open_cube(header)


def test_picked_references_must_hold_what_the_scan_holds(tmp_path):
    radiance = flat(tmp_path, "raw_0_rd", 8.25, dtype="<f4", **HEADWALL)
    with pytest.raises(CubelensError, match="holds raw counts"):
        cubelens.open_cube(radiance, dark=flat(tmp_path, "lid", 130))
    white = flat(tmp_path, "sceneWhiteReference", 33, (1, 1, 5), dtype="<f4", **HEADWALL)
    np.testing.assert_allclose(cubelens.open_cube(radiance, white).read(), 0.25)
    raw = cubelens.open_cube(flat(tmp_path, "raw_0", 1260))
    assert (raw.quantity, "holds radiance" in " ".join(raw.notes)) == ("counts", True)


def test_the_users_word_overrules_the_header_of_the_scan_and_of_its_references(tmp_path):
    for name, count in (("white", 3000), ("dark", 100), ("a", 1260)):
        header = flat(tmp_path, name, count, **CUBERT)
    np.testing.assert_allclose(cubelens.open_cube(header, quantity="counts").read(), 0.4, rtol=1e-6)
    np.testing.assert_allclose(cubelens.open_cube(header, scale=4200).read(), 0.3, rtol=1e-6)


@pytest.mark.parametrize("kind", ["hdf5", "netcdf3"])
def test_packed_reflectance_is_called_that_and_its_valid_range_is_honoured(tmp_path, kind):
    stored = np.full((5, 6, 8), 2500, "i2")
    stored[1, 2, 3], stored[2, 2, 3] = 20_000, -5
    attributes = {"scale_factor": 1e-4, "valid_range": np.array([0, 10_000], "i2")}
    if kind == "hdf5":
        with h5py.File(tmp_path / "a.nc", "w") as file:
            file.create_dataset("reflectance", data=stored).attrs.update(attributes)
            file["wavelength"], file["good_wavelengths"] = np.arange(400.0, 900, 100), [1, 1, 1, 0, 1]
    else:
        with scipy.io.netcdf_file(tmp_path / "a.nc", "w") as file:
            for name, length in zip(("time", "wavelength", "y", "x"), (None, *stored.shape), strict=True):
                file.createDimension(name, length)
            variable = file.createVariable("reflectance", "i2", ("time", "wavelength", "y", "x"))
            variable[0], variable.scale_factor, variable.valid_range = (
                stored,
                np.float64(1e-4),
                attributes["valid_range"],
            )
            file.createVariable("wavelength", "f4", ("wavelength",))[:] = np.arange(400.0, 900, 100)
            file.createVariable("good_wavelengths", "b", ("wavelength",))[:] = [1, 1, 1, 0, 1]
    cube = cubelens.open_cube(tmp_path / "a.nc")
    np.testing.assert_allclose(cube.read(), np.where(stored == 2500, 0.25, np.nan).transpose(1, 2, 0), rtol=1e-6)
    assert (cube.quantity, cube.wavelengths[1]) == ("reflectance", 500)
    assert "divided by 10,000" in " ".join(cube.notes)
    assert "as stored" not in " ".join(cube.notes)
    assert cube.raster.metadata.marked_bad.tolist() == [False, False, False, True, False]


def test_a_bare_tiff_is_told_its_quantity_and_scale_and_a_batch_follows(tmp_path, capsys):
    scene = (striped_scene(3)[0] * 10_000).astype("u2")
    for name in "ab":
        tifffile.imwrite(tmp_path / f"{name}.tif", scene, photometric="minisblack", planarconfig="contig")
    cube = cubelens.open_cube(tmp_path / "a.tif", quantity="reflectance", scale=10_000)
    np.testing.assert_allclose(cube.read(), scene / 10_000, rtol=1e-6)
    told = ["--quantity", "reflectance", "--scale", "10000"]
    assert main(["cluster", str(tmp_path / "a.tif"), *told, "--clusters", "3", "--out", str(tmp_path / "out")]) == 0
    model = cubelens.load_model(tmp_path / "out" / "model.h5")
    assert (model.preparation.quantity, model.means.max() < 1) == ("reflectance", True)
    (outcome,) = cubelens.batch(model, tmp_path / "b.tif", tmp_path / "batch")
    assert (outcome.status, outcome.remark) == ("done", "")
    with pytest.raises(CubelensError, match="must be one of"):
        cubelens.open_cube(tmp_path / "a.tif", quantity="reflectence")


@given(st.sampled_from(CALIBRATED), st.sampled_from([".hdr", ".h5"]))
def test_an_export_keeps_its_quantity_and_values(tmp_path_factory, case, suffix):
    name, stored, fields, quantity, value = case
    folder = with_references(tmp_path_factory.mktemp("export"))
    cubelens.export_cube(flat(folder, name, stored, **fields), path := folder / f"radiance of reflectance{suffix}")
    again = cubelens.open_cube(path)
    assert (again.quantity, again.read().mean()) == (quantity, pytest.approx(value, rel=1e-5))


def test_a_model_of_reflectance_refuses_radiance(tmp_path):
    scene = striped_scene(3)[0]
    model = cubelens.cluster(write_envi(tmp_path / "raw_0_rf", scene, "<f4"), 3).model
    with pytest.raises(CubelensError, match="holds radiance, but the model is for reflectance"):
        model.apply(write_envi(tmp_path / "raw_0_rd", 30 * scene, "<f4"))
