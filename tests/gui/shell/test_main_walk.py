"""The main walk leads from a raw capture to exported files in three actions."""

import numpy as np
import tifffile
from PIL import Image

import cubelens
from cubelens.engine.core.version import VERSION
from cubelens.engine.demo.writing import TRAYS
from tests.helpers import demo_truth, read_sheet, recalls


def test_drop_run_export(user, demo, home):
    user.drop(demo / TRAYS[0])
    user.press("Run")
    user.press("Export")
    assert user.detours == 0
    (folder,) = (home / "Cubelens").iterdir()
    labels = tifffile.imread(folder / f"{TRAYS[0]}_labels.tif")
    assert recalls(demo_truth(demo, TRAYS[0], "materials"), labels).min() > 0.98
    np.testing.assert_array_equal(labels, cubelens.cluster(demo / TRAYS[0]).labels)
    assert Image.open(folder / f"{TRAYS[0]}_clusters.png").size == labels.shape[::-1]
    assert (folder / f"{TRAYS[0]}_figure.png").exists()
    assert str(folder) in user.notices()


def test_maize_in_three_actions(user, data, home):
    user.drop(data / "maize_kernel")
    user.press("Run")
    user.press("Export")
    assert user.detours == 0
    (image,) = home.glob("Cubelens/*/*_clusters.png")
    assert len(Image.open(image).getcolors()) == 6
    user.point_at(15, 20)
    shown = user.find("spectra").live.getData()[1]
    np.testing.assert_allclose(shown[[100, 300, 500]], [0.194376, 0.835424, 0.837545], atol=1e-6)
    assert "526 of 580 bands" in user.text("band count")
    shaded = [region.getRegion() for region in user.find("spectra").shades]
    np.testing.assert_allclose(np.ravel(shaded), user.workspace.cube.wavelengths[[0, 48, 573, 579]], atol=1)


def test_the_demo_button_opens_trays_labelled_as_simulated(user, demo, home):
    (home / "cache").mkdir(parents=True)
    (home / "cache" / f"demo-{VERSION}").symlink_to(demo)
    user.press("Try the simulated demo")
    assert len(user.rows("scans")) == len(TRAYS)
    assert "simulated" in user.notices()
    assert "simulated" in user.title


def test_found_cubes_become_exported_cluster_images(user, data, home):
    for name, shape in (("Auto017.cue", (50, 50)), ("test_hyperspectral.h5", (4, 4))):
        user.drop(data / "found" / name)
        user.cluster({"Clusters": 2})
        user.choose("Export")
        (labels,) = home.rglob(f"{name.split('.')[0]}_labels.tif")
        assert (tifffile.imread(labels).shape, tifffile.imread(labels).max()) == (shape, 2)


def test_from_raw_trays_to_lesion_fraction_per_leaf(user, demo, tmp_path):
    user.drop(demo)
    user.press("Run on 4 scans")
    materials = demo_truth(demo, TRAYS[0], "materials")
    row_of = {
        material: np.bincount(user.workspace.result.labels[materials == material]).argmax() - 1
        for material in range(1, 7)
    }
    user.edit("legend", row_of[4], "Lesion")
    user.tick("legend", *(row_of[background] for background in (1, 5, 6)))
    user.press("Keep")
    user.press("Find in 4 scans")
    user.save("Save table…", tmp_path / "leaves")

    titles, *rows = read_sheet(tmp_path / "leaves.xlsx")
    expected = {}
    for name in TRAYS:
        leaves, lesions = demo_truth(demo, name, "leaves"), demo_truth(demo, name, "materials") == 4
        expected |= {f"{name}_{n:02}": (np.sum(leaves == n), lesions[leaves == n].mean()) for n in range(1, 13)}
    assert [row[0] for row in rows] == list(expected)
    areas, fractions = np.transpose(list(expected.values()))
    np.testing.assert_allclose([row[titles.index("pixels")] for row in rows], areas, rtol=0.005)
    np.testing.assert_allclose([row[titles.index("Lesion fraction")] for row in rows], fractions, atol=0.002)
    assert fractions.max() > 0.2
