"""The cube is found in a file, the file in a folder, and the facts in its header."""

import os
import shutil
from unittest.mock import Mock

import h5py
import numpy as np
import pytest
import scipy.io
import spectral
import tifffile

import cubelens
from cubelens import CubelensError
from cubelens.engine.cube.captures import find_scans
from cubelens.engine.cube.opening import as_cubes
from cubelens.engine.io import listing
from tests.helpers import striped_scene, write_envi

SCENE, TRUTH = striped_scene(3, (9, 12, 20))
COUNTS = (SCENE * 4000).astype("u2")
NM = np.linspace(400, 970, 20)


def test_a_real_header_beside_a_cue_file(data, tmp_path):
    for name in ("Auto017.hdr", "Auto017.cue"):
        shutil.copy(data / "found" / name, tmp_path)
    (tmp_path / "Auto017.jpg").write_bytes(b"\xff\xd8\xff a preview")
    theirs = np.fromfile(tmp_path / "Auto017.cue", "<u2").reshape(138, 50, 50).transpose(1, 2, 0) / 10_000
    for path in (tmp_path, tmp_path / "Auto017.hdr", tmp_path / "Auto017.cue"):
        np.testing.assert_allclose(cubelens.open_cube(path).read(), theirs, rtol=1e-6)


def test_a_real_cube_with_spare_axes_beside_a_preview(data, tmp_path):
    shutil.copy(data / "found" / "test_hyperspectral.h5", tmp_path)
    cube = cubelens.open_cube(tmp_path)
    with h5py.File(tmp_path / "test_hyperspectral.h5") as file:
        group = file["Acquisition2/ImageData"]
        np.testing.assert_array_equal(cube.read(), group["Image"][:, 0, 0].transpose(1, 2, 0))
        np.testing.assert_allclose(cube.wavelengths, group["DimensionScaleC"][:] * 1e9)


def test_spare_axes_of_a_compressed_cube(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("cube", data=COUNTS[None, :, None], compression="gzip", chunks=(1, 4, 1, 5, 7))
        file["wavelength"] = NM
    np.testing.assert_array_equal(cubelens.open_cube(tmp_path / "a.h5").read(), COUNTS)


@pytest.mark.parametrize(
    ("arrays", "expected", "note"),
    [
        ({"cube": COUNTS[..., :7], "rgb": COUNTS[..., :3].astype("u1")}, COUNTS[..., :7], "not the picture rgb"),
        ({"cube": COUNTS.transpose(2, 0, 1), "rgb": COUNTS[..., :3]}, COUNTS, "length 20 is taken as the bands"),
        ({"cube": COUNTS}, COUNTS, "length 20 is taken as the bands"),
        ({"V": COUNTS.transpose(2, 1, 0).reshape(20, -1), "nRow": 9, "nCol": 12, "nBand": 20}, COUNTS, "by columns"),
        (
            {"Y": COUNTS.transpose(1, 0, 2).reshape(-1, 20), "nRow": 9, "nCol": 12, "A": np.ones((3, 108))},
            COUNTS,
            "by columns",
        ),
    ],
)
def test_matlab_files_open_unasked_with_a_note(tmp_path, arrays, expected, note):
    scipy.io.savemat(tmp_path / "a.mat", arrays)
    cube = cubelens.open_cube(tmp_path)
    np.testing.assert_array_equal(cube.read(), expected)
    assert note in " ".join(cube.notes)


@pytest.mark.parametrize("name", ["a.nxs", "a.h5oina", "a", "a.mat", "a.dat"])
def test_a_file_is_known_by_its_content(tmp_path, name):
    with h5py.File(tmp_path / name, "w") as file:
        file["entry/data"], file["entry/wavelength"] = COUNTS, NM
    (tmp_path / "notes.txt").write_text("no scan")
    for path in (tmp_path, tmp_path / name):
        np.testing.assert_array_equal(cubelens.open_cube(path).read(), COUNTS)


def test_a_refusal_is_true(tmp_path):
    (store := tmp_path / "a" / "scan.zarr").mkdir(parents=True)
    (store / ".zarray").write_text("{}")
    (store / "0.0.0").write_bytes(COUNTS.tobytes())
    np.savez(tmp_path / "b.npz", COUNTS)
    (tmp_path / "c.h5").write_bytes(b"\x0e\x03\x13\x01" + bytes(100))
    (tmp_path / "d.cu3").write_bytes(bytes(100))
    for path, message in (
        (store, "is a Zarr store, which Cubelens does not read"),
        (store.parent, "scan.zarr is a Zarr store"),
        (store / "0.0.0", "part of a Zarr store"),
        (tmp_path / "b.npz", "zip archive"),
        (tmp_path / "c.h5", "HDF4"),
        (tmp_path / "d.cu3", "is not an HDF5, NetCDF, MATLAB, TIFF or NumPy file"),
    ):
        with pytest.raises(CubelensError, match=message):
            cubelens.open_cube(path)


@pytest.mark.parametrize(
    ("fields", "note"),
    [
        ({"wavelengths": "[ 450.5  500.5 ]"}, ""),
        ({"wavelength": "[450.5\n 500.5]"}, ""),
        ({"wavelength": [450.5, 500.5], "wavelength_units": "um"}, "taken as nanometres"),
        ({"wavelength": [0.4505, 0.5005], "wavelength_units": "nm"}, "taken as micrometres"),
    ],
)
def test_wavelengths_as_scripts_write_them(tmp_path, fields, note):
    cube = cubelens.open_cube(write_envi(tmp_path / "a", COUNTS[..., :2], **fields))
    assert cube.wavelengths.tolist() == [450.5, 500.5]
    assert note in " ".join(cube.notes)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_class_names_in_a_windows_code_page(tmp_path, encoding):
    names = ["Unclassified", "Blätter", "Stängel", "Erde"]
    labels = write_envi(tmp_path / "l", TRUTH[..., None] + 1, "u1", file_type="ENVI Classification", class_names=names)
    labels.write_bytes(labels.read_text("utf-8").encode(encoding))
    assert [entry.name for entry in cubelens.teach(SCENE, labels).legend] == names[1:]


def test_a_comment_in_any_encoding_stops_nothing(tmp_path):
    header = write_envi(tmp_path / "a", COUNTS, description=["高光谱 葉のスキャン"])
    header.write_bytes(header.read_text("utf-8").encode("gbk") + b"comment = \x81\x8d\x90\n")
    np.testing.assert_array_equal(cubelens.open_cube(header).read(), COUNTS)


@pytest.mark.parametrize(("rotation", "corner"), [("", (500_008, 3_999_994)), ("rotation=90", (500_006, 4_000_008))])
def test_exports_keep_their_place_on_the_map_and_their_band_widths(tmp_path, rotation, corner):
    place = ["UTM", 1, 1, 500_000, 4_000_000, 2, 2, 33, "North", "WGS-84", *filter(None, [rotation])]
    fields = {"wavelength": NM / 1000, "wavelength_units": "um", "fwhm": [0.005] * 20, "map_info": place}
    header = write_envi(tmp_path / "a", COUNTS, **fields)
    cubelens.export_cube(header, tmp_path / "crop.h5", lines=slice(3, 8), samples=slice(4, 9))
    cubelens.export_cube(tmp_path / "crop.h5", tmp_path / "crop.hdr")
    cropped = spectral.envi.read_envi_header(tmp_path / "crop.hdr")
    assert tuple(map(float, cropped["map info"][3:5])) == corner
    assert (cropped["map info"][5:], set(map(float, cropped["fwhm"]))) == (list(map(str, place[5:])), {5})
    cubelens.export(cubelens.cluster(header, 3), tmp_path / "out", ["envi"])
    assert spectral.envi.read_envi_header(tmp_path / "out" / "a_classes.hdr")["map info"] == list(map(str, place))


def test_a_drives_bin_and_its_locked_folders_are_passed_over(tmp_path, monkeypatch):
    header = write_envi(tmp_path / "day 1" / "a", COUNTS)
    write_envi(tmp_path / "$RECYCLE.BIN" / "S-1-5" / "$R0", COUNTS)
    (tmp_path / "locked").mkdir()
    scandir = os.scandir

    def guarded(path):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Access is denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    assert find_scans(tmp_path) == [header]
    with pytest.raises(CubelensError, match="Access is denied"):
        find_scans(tmp_path / "locked")


def test_the_work_of_opening_a_scan_does_not_grow_with_its_folder(tmp_path, monkeypatch):
    def calls(count):
        folder = tmp_path / str(count)
        for number in range(count):
            for prefix, level in (("WHITEREF_", 3000), ("DARKREF_", 100), ("", 1550)):
                write_envi(folder / f"{prefix}scan{number}", np.full((2, 2, 5), level))
        os.utime(folder, (0, 0))
        with monkeypatch.context() as patch:
            spies = {name: Mock(wraps=getattr(os, name)) for name in ("stat", "scandir")}
            for name, spy in spies.items():
                patch.setattr(os, name, spy)
            assert {cube.read().max() for cube in as_cubes(folder)} == {0.5}
        assert spies["scandir"].call_count == 1
        return spies["stat"].call_count / count

    monkeypatch.setattr(listing, "REUSE_FACTOR", 10**9)
    assert calls(40) <= 1.1 * calls(5)


def test_a_reference_that_arrives_is_found_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "REUSE_FACTOR", 10**9)
    tifffile.imwrite(tmp_path / "a.tif", COUNTS, photometric="minisblack", planarconfig="contig")
    os.utime(tmp_path, (0, 0))
    assert cubelens.open_cube(tmp_path / "a.tif").quantity == "counts"
    tifffile.imwrite(tmp_path / "white.tif", 0 * COUNTS + 4000, photometric="minisblack", planarconfig="contig")
    assert cubelens.open_cube(tmp_path / "a.tif").quantity == "reflectance"
