"""The viewer, the legend and the inspector."""

import csv

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog

from cubelens.gui.plots import canvas
from cubelens.gui.widgets.swatch_list import COLOUR, NAME, SHOWN
from tests.gui.user import LEFT
from tests.helpers import striped_scene, write_capture, write_envi

STRIPES = [(12, 5), (12, 15), (12, 25)]


def test_leaves_are_green_in_true_colour(user, demo):
    user.drop(demo / "simulated_tray_1")
    red, green, blue = user.colour_at(50, 52)
    assert user.window.viewer.mode.currentText() == "True colour"
    assert green > red > blue


def test_a_click_on_the_plot_shows_that_band(user, capture):
    user.drop(capture)
    viewer, plot = user.window.viewer, user.window.inspector.plot
    position = plot.mapFromScene(plot.box.mapViewToScene(QPointF(1000, 0.2)))
    user.move_to(plot, position)
    user.qtbot.mouseClick(plot.viewport(), LEFT, pos=position)
    user.wait()
    assert (viewer.band.value(), viewer.band_name.text(), viewer.mode.currentText()) == (39, "1000.0 nm", "One band")
    low, high = viewer.colour_bar.levels
    expected = 255 * (user.workspace.cube.read()[12, 25, 39] - low) / (high - low)
    np.testing.assert_allclose(user.colour_at(12, 25), expected, atol=1.5)

    viewer.contrast.setValue((0, 150))
    user.wait()
    np.testing.assert_allclose(user.colour_at(12, 25), expected / 1.5, atol=1.5)
    user.select(viewer.colours, "Viridis")
    np.testing.assert_allclose(user.colour_at(12, 5), [68, 1, 84], atol=12)
    user.qtbot.keyClick(viewer.band, Qt.Key.Key_Home)
    user.wait()
    assert (viewer.band_name.text(), plot.marker.value()) == ("400.0 nm", 400)


def test_pan_zoom_and_fit(user, capture):
    user.drop(capture)
    view, start = user.window.viewer.canvas, user.position(0, 0)
    user.drag(view, [user.position(5, 5), user.position(5, 8), user.position(5, 15)])
    assert user.position(0, 0).x() > start.x() + 50
    assert not user.workspace.view.pins
    view.zoom(2)
    user.press("Fit")
    assert (user.position(0, 0) - start).manhattanLength() <= 1


def test_a_large_scan_is_thinned_until_zoomed_in(user, tmp_path, monkeypatch):
    monkeypatch.setattr(canvas, "MOST_PIXELS", 40_000)
    board = np.indices((600, 600)).sum(axis=0) % 2
    board[0, 0] = 0
    user.drop(write_envi(tmp_path / "a", board[..., None] * 100 + np.arange(600)[:, None, None] % 7))
    assert user.window.viewer.picture.image.shape[:2] == (200, 200)
    user.window.viewer.canvas.zoom(30)
    user.wait()
    assert user.colour_at(300, 300)[0] < 30 < 220 < user.colour_at(300, 301)[0]


def test_rename_recolour_and_hide_show_everywhere(clustered):
    window, labels = clustered.window, clustered.workspace.result.labels
    rows = [labels[pixel] - 1 for pixel in STRIPES]
    window.viewer.opacity.setValue(0)
    picture = [clustered.colour_at(*pixel).tolist() for pixel in STRIPES]
    window.viewer.opacity.setValue(100)
    kept_colour = clustered.workspace.run.model.legend[rows[2]]

    clustered.click_item(window.legend.list, rows[0], SHOWN, box=True)
    clustered.click_item(window.legend.list, rows[1], COLOUR)
    dialog = clustered.showing(QColorDialog)
    dialog.setCurrentColor(QColor("#123456"))
    dialog.accept()
    clustered.wait()
    assert [clustered.colour_at(*pixel).tolist() for pixel in STRIPES] == [
        picture[0],
        [18, 52, 86],
        list(kept_colour.rgb),
    ]

    clustered.rename(window.legend.list, rows[1], NAME, "<b>x")
    assert {curve.name: curve.colour for curve in window.inspector.plot.curves} == {
        "<b>x": "#123456",
        kept_colour.name: kept_colour.colour,
    }
    assert "&lt;b&gt;x" in window.legend.list.topLevelItem(rows[1]).toolTip(NAME)
    clustered.point_at(*STRIPES[1])
    assert window.status.pointer.text().startswith("x 15, y 12   |   <b>x (")

    for _ in range(3):
        clustered.press("Undo")
    assert [entry.name for entry in clustered.workspace.run.model.legend if not entry.hidden] == [
        f"Cluster {n}" for n in (1, 2, 3)
    ]


def test_a_picked_cluster_stands_out(clustered):
    row = clustered.workspace.result.labels[STRIPES[0]] - 1
    before = [clustered.colour_at(*pixel).sum() for pixel in STRIPES]
    clustered.click_item(clustered.window.legend.list, row, NAME)
    assert clustered.colour_at(*STRIPES[0]).sum() == before[0]
    assert clustered.colour_at(*STRIPES[1]).sum() < 0.7 * before[1]
    assert [curve.faint for curve in clustered.window.inspector.plot.curves] == [index != row for index in range(3)]


def test_pinned_spectra_are_saved_with_the_clusters(clustered, tmp_path):
    for pixel in ((2, 3), (20, 28), (5, 5), (5, 5)):  # a second click unpins
        clustered.click_at(*pixel)
        clustered.qtbot.wait(30)
    clustered.press("Save CSV…")
    clustered.pick_file(tmp_path / "spectra")
    rows = list(csv.DictReader((tmp_path / "spectra.csv").read_text().splitlines()))
    assert [name for name in rows[0] if name.startswith("x ")] == ["x 3, y 2", "x 28, y 20"]
    np.testing.assert_allclose([float(row["x 28, y 20"]) for row in rows], clustered.workspace.cube.read()[20, 28])
    np.testing.assert_allclose([float(row["Cluster 2 sd"]) for row in rows], clustered.workspace.run.model.spreads[1])
    clustered.press("Clear pins")
    assert len(clustered.window.inspector.plot.curves) == 3


def test_saturation_is_marked_and_counted(user, tmp_path):
    cube, _ = striped_scene(3)
    cube[4:6, 4:7, 10:12] = 5
    user.drop(write_capture(tmp_path, cube))
    assert "6 pixels (0.8%) saturated" in user.window.notes.notes.text()
    assert user.colour_at(4, 4).tolist() == [255, 0, 40]
    user.press("Saturated")
    assert user.colour_at(4, 4).tolist() != [255, 0, 40]


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 1, 30), (9, 9, 1), (2, 900, 3), (9, 9, 2)])
@pytest.mark.parametrize("value", [np.nan, 0, 1])
def test_awkward_scans_give_a_run_or_a_reason(clustered, tmp_path, shape, value):
    values = value * np.random.default_rng(0).uniform(1, 2, shape)
    clustered.drop(write_envi(tmp_path / "odd", values, "<f4"))
    clustered.click_at(0, 0)
    clustered.select(clustered.window.viewer.mode, "One band")
    clustered.press(clustered.window.cluster.run_button)
    assert (clustered.workspace.result is None) == ("." in clustered.notices())
    assert "went wrong" not in clustered.notices()
    clustered.click_item(clustered.window.scans, 0)
    assert clustered.workspace.result.name == "scan"
