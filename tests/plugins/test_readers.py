"""A reader from a plugin gives its format all that the built-in formats have."""

import shutil

import numpy as np
import pytest
import tifffile
import zarr

import cubelens
from cubelens import CubelensError
from cubelens.engine.io.formats import array_contents as pieces_module
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.project.packing import pack_project
from cubelens.engine.selection.scan import Scan
from cubelens.plugins import check_reader, registry
from tests.helpers import striped_scene, write_capture
from tests.plugins.guide import BANDS, BASELINE, WASSERSTEIN, ZARR, write_zarr, write_zarr_capture

pytestmark = pytest.mark.usefixtures("no_trial")


def test_the_guides_reader_finds_and_calibrates_a_capture(install, tmp_path, monkeypatch):
    scan, reflectance = write_zarr_capture(tmp_path / "day 1")
    with pytest.raises(CubelensError, match=r"is a Zarr store.*install a plugin that reads it"):
        cubelens.open_cube(scan)
    reader = install(ZARR).own_readers[0]
    monkeypatch.setattr(pieces_module, "PIECE_BYTES", 1)  # so that there are several pieces
    cube = cubelens.open_cube(tmp_path / "day 1")
    assert (cube.name, cube.quantity) == ("leaf", "reflectance")
    np.testing.assert_array_equal(cube.wavelengths, BANDS)
    np.testing.assert_allclose(cube.read(), reflectance, rtol=1e-6)
    assert "24 lines, 30 samples and 40 bands, with 400 to 1000 nm" in str(check_reader(reader, scan))


def test_the_header_and_the_wavelengths_say_what_the_array_means(install, tmp_path):
    install(ZARR.replace('axes="yxb", ', ""))
    stored = np.rint(10_000 * striped_scene(3)[0]).astype(np.int16)
    cube = cubelens.open_cube(write_zarr(tmp_path / "a.zarr", stored.transpose(2, 0, 1), scale=10_000))
    np.testing.assert_allclose(cube.read(), stored / 10_000, rtol=1e-6)


def test_a_change_to_one_chunk_is_noticed(install, tmp_path):
    install(ZARR)
    cube = cubelens.open_cube(scan := write_zarr_capture(tmp_path)[0])
    zarr.open_array(scan)[20:, 20:] = 500
    with pytest.raises(CubelensError, match="changed"):
        cubelens.cluster(cube, 3)
    np.testing.assert_allclose(cubelens.open_cube(scan).read()[20:, 20:], 400 / 3000, rtol=1e-6)


def test_a_project_is_packed_with_its_stores_and_is_offline_without_the_reader(install, tmp_path):
    install(ZARR)
    scans = [write_zarr_capture(tmp_path / "lab" / day, seed=seed) for seed, day in enumerate("ab")]
    cubes = [cubelens.open_cube(path).renamed(path.parent.name) for path, _ in scans]
    pack_project(Experiment(tuple(map(Scan.of, cubes))), tmp_path / "packed")
    shutil.rmtree(tmp_path / "lab")
    for scan, (_, reflectance) in zip(cubelens.load_project(tmp_path / "packed").scans, scans, strict=True):
        np.testing.assert_allclose(scan.cube.read(), reflectance, rtol=1e-6)
    install("")
    assert "install a plugin that reads it" in cubelens.load_project(tmp_path / "packed").scans[0].problem


def test_all_three_kinds_travel_to_workers_that_lack_them(install, tmp_path):
    from distributed import LocalCluster

    install(ZARR, "zarr_reader.py")
    install(WASSERSTEIN + BASELINE.replace("True", "False").replace("x - baseline", "np.abs(x - baseline) + 0.1"))
    first, _ = (write_zarr_capture(tmp_path / "scans", name, seed)[0] for seed, name in enumerate("ab"))
    model = cubelens.cluster(first, 3, "wasserstein", preparation={"further": [cubelens.transform("baseline")]}).model
    places = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with LocalCluster(n_workers=1, threads_per_worker=1, silence_logs=50, **places) as cluster:
        cubelens.batch(model, tmp_path / "scans", tmp_path / "out", scheduler=cluster.scheduler_address)
    for name in "ab":
        here = model.apply(tmp_path / "scans" / f"{name}.zarr").labels
        np.testing.assert_array_equal(tifffile.imread(tmp_path / "out" / f"{name}_labels.tif"), here)
        assert here.max() == 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('mode="r"', 'mode="r") or exit(', "line 13"),
        ("return array_contents(path, array,", "return dict(", "line 12: read returned dict"),
        ('"yxb"', '"xyz"', "must be an order of y, x and b"),
    ],
)
def test_one_that_fails_is_reported(install, tmp_path, old, new, message):
    reader = install(ZARR.replace(old, new).replace('zarr.open_array(path, mode="r") or exit(', "exit(")).own_readers[0]
    scan = write_zarr(tmp_path / "a.zarr", striped_scene(3)[0])
    with pytest.raises(CubelensError, match=message):
        cubelens.open_cube(scan)
    assert check_reader(reader, scan).failed == ["reads"]


def test_one_that_fails_to_recognise_files_leaves_them_to_the_others(install, tmp_path, caplog):
    install(ZARR + "\n    def recognises(self, path, head):\n        return head[9999]\n")
    assert cubelens.open_cube(write_capture(tmp_path, striped_scene(3)[0])).shape == (24, 30, 40)
    assert "line 18: IndexError" in caplog.text
    assert check_reader(registry.plugin_registry().plugins[-1].cls).failed == ["other formats"]
