"""The viewer shows a scan in its true colours and shape, at any zoom."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from cubelens.gui.plots import canvas
from tests.helpers import striped_scene, write_capture, write_envi


def test_leaves_are_green_in_true_colour(user, demo):
    user.drop(demo / "simulated_tray_1")
    red, green, blue = user.colour_at(50, 52)
    assert user.text("image mode") == "True colour"
    assert green > red > blue


def test_pan_zoom_and_fit(user, capture):
    user.drop(capture)
    view, start = user.find("image"), user.position(0, 0)
    user.drag(view, [user.position(5, 5), user.position(5, 8), user.position(5, 15)])
    assert user.position(0, 0).x() > start.x() + 50
    assert not user.workspace.view.pins
    view.zoom(2)
    user.press("Fit")
    assert (user.position(0, 0) - start).manhattanLength() <= 1


def test_a_large_scan_is_thinned_until_zoomed_in(user, tmp_path, monkeypatch):
    monkeypatch.setattr(canvas, "MAX_PIXELS", 40_000)
    board = np.indices((600, 600)).sum(axis=0) % 2
    board[0, 0] = 0
    user.drop(write_envi(tmp_path / "a", board[..., None] * 100 + np.arange(600)[:, None, None] % 7))
    assert user.image_layer.image.shape[:2] == (200, 200)
    user.find("image").zoom(30)
    user.wait()
    assert user.colour_at(300, 300)[0] < 30 < 220 < user.colour_at(300, 301)[0]


def test_saturation_is_marked_and_counted(user, tmp_path):
    cube, _ = striped_scene(3)
    cube[4:6, 4:7, 10:12] = 5
    user.drop(write_capture(tmp_path, cube))
    assert "6 pixels (0.8%) saturated" in user.text("scan notes")
    assert user.colour_at(4, 4).tolist() == [255, 0, 40]
    user.press("Saturated")
    assert user.colour_at(4, 4).tolist() != [255, 0, 40]


def test_turning_and_pixel_size_reach_the_viewer_and_the_pictures_but_not_the_labels(clustered, home):
    clustered.fill({"Across the line": "0,1", "Along the scan": "0.2"})
    clustered.choose("Turn right")
    along_lines, along_samples = (clustered.position(*end) - clustered.position(0, 0) for end in ((20, 0), (0, 20)))
    assert (along_lines.y(), along_samples.x()) == (0, 0)
    assert along_lines.x() == pytest.approx(-2 * along_samples.y(), abs=3)
    assert along_samples.y() > 0
    clustered.export()
    (folder,) = (home / "Cubelens").iterdir()
    assert (
        tifffile.imread(folder / "scan_labels.tif").shape == Image.open(folder / "scan_clusters.png").size == (24, 30)
    )
