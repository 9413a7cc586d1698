"""A reader from a plugin gives its format all that the built-in formats have."""

import json
import shutil

import numpy as np
import pytest
import tifffile
import zarr

import cubelens
from cubelens import CubelensError
from cubelens.cli import main
from cubelens.engine.io.formats import array_contents as pieces_module
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.project.packing import pack_project
from cubelens.engine.selection.scan import Scan
from cubelens.plugins import check_reader, registry
from tests.helpers import striped_scene, write_capture
from tests.plugins.guide import BANDS, BASELINE, DOCS, WASSERSTEIN, ZARR, write_zarr, write_zarr_capture

pytestmark = pytest.mark.usefixtures("no_trial")

PAIR = (DOCS / "examples" / "pair_reader.py").read_text("utf-8")
MARKED = """
import numpy as np
from cubelens.plugins import Reader, array_contents

class Marked(Reader):
    id, label, suffixes, magic = "marked", "Marked", (".raw",), (b"MARK",)
    def read(self, path, options):
        return array_contents(path, np.fromfile(path, "f4", offset=4).reshape(24, 30, 40), axes="yxb")
"""


def write_pair(path, values):
    path.parent.mkdir(exist_ok=True)
    about = dict(zip(("lines", "samples", "bands"), values.shape, strict=True), wavelengths=BANDS.tolist())
    path.with_suffix(".json").write_text(json.dumps(about))
    values.transpose(0, 2, 1).astype("<u2").tofile(path.with_suffix(".cam"))
    return path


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
    positive = BASELINE.replace("goes_negative = True", "").replace("x - baseline", "np.abs(x - baseline) + 0.1")
    install(WASSERSTEIN + positive)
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


@pytest.mark.parametrize(("main_suffix", "companion"), [(".cam", ".json"), (".json", ".cam")])
def test_a_pair_of_files_is_one_scan_that_is_watched_and_packed(install, tmp_path, main_suffix, companion):
    declared = f'suffixes = ("{main_suffix}",)\n    companion_suffixes = ("{companion}",)'
    text = PAIR.replace('suffixes = (".cam",)\n    companion_suffixes = (".json",)', declared)
    reader = install(text.replace("np.memmap(path,", 'np.memmap(path.with_suffix(".cam"),')).own_readers[0]
    counts, folder = np.rint(3000 * striped_scene(3)[0]), tmp_path / "lab"
    scan = write_pair(folder / "leaf", counts)
    write_pair(folder / "WHITEREF_leaf", np.full_like(counts[:8], 3000))
    for picked in (folder, scan.with_suffix(".json"), scan.with_suffix(".cam")):
        cube = cubelens.open_cube(picked)
        assert (cube.name, cube.source.path.name) == ("leaf", f"leaf{main_suffix}")
        np.testing.assert_allclose(cube.read(), counts / 3000, rtol=1e-6)
    assert check_reader(reader, scan.with_suffix(companion)).ok
    pack_project(Experiment((Scan.of(cube),)), tmp_path / "packed")
    scan.with_suffix(companion).write_text("")
    with pytest.raises(CubelensError, match="changed"):
        cubelens.cluster(cube, 3)
    np.testing.assert_allclose(cubelens.load_project(tmp_path / "packed").scans[0].cube.read(), counts / 3000, 1e-6)


def test_one_for_raw_files_leaves_those_of_envi_alone(install, tmp_path):
    scene = striped_scene(3)[0].astype("f4")
    (tmp_path / "own.raw").write_bytes(b"MARK" + scene.tobytes())
    scene[::-1].tofile(tmp_path / "envi.raw")
    header = "ENVI\nlines = 24\nsamples = 30\nbands = 40\ndata type = 4\ninterleave = bip\nbyte order = 0\n"
    (tmp_path / "envi.hdr").write_text(header)
    install(MARKED)
    assert [scan.name for scan in cubelens.cluster(tmp_path, 3).scans] == ["envi", "own"]
    np.testing.assert_array_equal(cubelens.open_cube(tmp_path / "envi.raw").read(), scene[::-1])
    np.testing.assert_array_equal(cubelens.open_cube(tmp_path / "own.raw").read(), scene)


def test_a_reload_forgets_what_the_old_code_has_read(install, tmp_path):
    scan = write_pair(tmp_path / "a", np.full((24, 30, 40), 1)).with_suffix(".cam")
    install(PAIR.replace("<u2", ">u2"))
    wrong = cubelens.open_cube(scan)
    install(PAIR)
    assert (wrong.read().max(), cubelens.open_cube(scan).read().max()) == (256, 1)


def test_the_check_finds_wavelengths_that_do_not_fit_the_axes(install, tmp_path):
    reader = install(ZARR.replace('"yxb"', '"byx"')).own_readers[0]
    report = check_reader(reader, write_zarr(tmp_path / "a.zarr", striped_scene(3)[0]))
    assert "a wavelength for each of the 24 bands" in str(report)


def test_of_several_readers_in_a_file_only_the_samples_own_is_tried_on_it(install, tmp_path, plugin_folder, capsys):
    install(ZARR + PAIR)
    command = ["plugins", "check", str(plugin_folder / "mine.py"), "--sample"]
    assert main([*command, str(write_zarr(tmp_path / "a.zarr", striped_scene(3)[0]))]) == 0
    assert capsys.readouterr().out.count("24 lines") == 1
    assert main([*command, str(write_capture(tmp_path / "other", striped_scene(3)[0]))]) == 1
