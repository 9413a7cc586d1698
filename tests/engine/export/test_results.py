import csv
import locale
import threading
import xml.etree.ElementTree as ET
from concurrent.futures import Future

import numpy as np
import pytest
import spectral
import tifffile
from PIL import Image

import cubelens
from cubelens import CubelensError
from cubelens.engine.core.errors import Cancelled
from cubelens.engine.core.files import file_name
from cubelens.engine.core.progress import Progress
from cubelens.engine.export import images
from cubelens.engine.export.results import KINDS, export_run, exported_names
from cubelens.engine.report.legend import Entry, default_legend
from tests.helpers import striped_scene

LEGEND = (Entry("=1+1", "#ff0000"), Entry("_$a^$ <b>x, {é}", "#00ff00"), Entry("hidden one", "#0000ff", hidden=True))


@pytest.fixture(scope="module")
def run():
    cube, _ = striped_scene(3)
    cube[0, 0] = np.nan
    return cubelens.cluster(cubelens.open_cube(cube, wavelengths=np.arange(400, 800, 10)), 3).with_legend(LEGEND)


@pytest.fixture(scope="module")
def folder(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    cubelens.export(run, folder, KINDS.keys() - {"recipe"})
    return folder


def read_csv(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_exactly_the_announced_files_are_written(folder):
    assert sorted(path.name for path in folder.iterdir()) == sorted(
        exported_names(["array"], KINDS.keys() - {"recipe"})
    )


def test_label_images_are_lossless(run, folder):
    np.testing.assert_array_equal(tifffile.imread(folder / "array_labels.tif"), run.labels)
    envi = spectral.envi.open(folder / "array_classes.hdr")
    np.testing.assert_array_equal(envi.read_band(0), run.labels)
    names = [
        name.encode(locale.getencoding()).decode() for name in envi.metadata["class names"]
    ]  # as spectral reads it
    assert names == ["Unclassified", "=1+1", "_$a^$ <b>x; (é)", "hidden one"]
    assert list(map(int, envi.metadata["class lookup"])) == [0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255]
    assert envi.metadata["classes"] == "4"


def test_hiding_a_cluster_leaves_the_others_their_colours(run, folder):
    colours = np.array([[0, 0, 0], [255, 0, 0], [0, 255, 0], [0, 0, 0]])
    np.testing.assert_array_equal(np.array(Image.open(folder / "array_clusters.png")), colours[run.labels])
    figure = np.array(Image.open(folder / "array_figure.png").convert("RGB"))
    shares = [np.mean((figure == entry.rgb).all(axis=2)) for entry in LEGEND]
    assert min(shares[:2]) > 0.05
    assert shares[2] == 0


def test_names_stay_text_in_figures(folder):
    texts = [element.text for element in ET.parse(folder / "array_figure.svg").iter("{http://www.w3.org/2000/svg}text")]
    assert {"=1+1", "_$a^$ <b>x, {é}", "Unassigned"} <= {text.rpartition(" (")[0] for text in texts}
    assert (folder / "array_figure.pdf").read_bytes().startswith(b"%PDF")


def test_tables(run, folder):
    sizes = read_csv(folder / "clusters.csv")
    assert [int(row["pixels"]) for row in sizes] == np.bincount(run.labels.ravel()).tolist()
    assert [row["name"] for row in sizes[:2]] == ["Unassigned", "'=1+1"]
    prototypes = read_csv(folder / "prototypes.csv")
    assert [float(row["wavelength_nm"]) for row in prototypes] == list(range(400, 800, 10))
    expected = striped_scene(3)[0][run.labels == 1].mean(axis=0)
    np.testing.assert_allclose([float(row["'=1+1 mean"]) for row in prototypes], expected, rtol=1e-6)


def test_nothing_is_replaced_unasked(run, tmp_path):
    (tmp_path / "clusters.csv").write_text("mine")
    with pytest.raises(CubelensError, match=r"already holds clusters\.csv"):
        cubelens.export(run, tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("clusters.csv", "mine")]
    cubelens.export(run, tmp_path, overwrite=True)
    assert len(read_csv(tmp_path / "clusters.csv")) == 4


def test_a_failed_export_leaves_the_folder_as_it_was(run, tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    (tmp_path / "clusters.csv").write_text("mine")
    monkeypatch.setattr(images, "write_label_tiff", full_disk)
    with pytest.raises(CubelensError, match="No space left"):
        cubelens.export(run, tmp_path, overwrite=True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("clusters.csv", "mine")]


def test_scans_of_one_name_do_not_overwrite_each_other(tmp_path):
    cube, _ = striped_scene(3)
    run = cubelens.cluster([cube, cube[:, ::-1]], 3)
    paths = cubelens.export(run, tmp_path, ["labels"])
    np.testing.assert_array_equal(tifffile.imread(paths[0]), tifffile.imread(paths[1])[:, ::-1])


@pytest.mark.parametrize(
    ("text", "name"), [("../a:b", "_a_b"), ("NUL", "_NUL"), ("..", "_"), ("Blätter 葉", "Blätter 葉")]
)
def test_file_names_are_safe_everywhere(text, name):
    assert file_name(text) == name


def test_every_default_colour_is_different():
    assert len({entry.colour for entry in default_legend(250)}) == 250


@pytest.mark.parametrize("kind", ["figure-png", "figure-pdf"])
def test_cancel_does_not_wait_for_a_figure_to_be_rendered(run, tmp_path, monkeypatch, kind):
    progress, has_returned, waited = Progress(), threading.Event(), Future()

    def render_for_long(*_, **__):
        progress.cancel()
        waited.set_result(has_returned.wait(60))

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", render_for_long)
    with pytest.raises(Cancelled):
        export_run(run, tmp_path / "out", [kind], progress=progress)
    has_returned.set()
    assert waited.result(60)
    assert not (tmp_path / "out").exists()
