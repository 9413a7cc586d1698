"""The histogram, a free choice of bands, the profile, the scale bar, and two images side by side."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint

import cubelens
from tests.helpers import striped_scene, write_capture


def test_the_histogram_counts_the_band_in_view(user, capture):
    user.drop(capture)
    user.click_plot("spectra", 400, 0.2)
    histogram, values = user.find("contrast"), user.workspace.cube.read()[..., 0]
    (low, high), bins = histogram.usual, len(histogram.counts)
    ends = low - 0.25 * (high - low), low + 1.5 * (high - low)
    assert np.abs(histogram.counts - np.histogram(values.clip(*ends), bins, ends)[0]).sum() <= 2
    assert histogram.counts.sum() == values.size


def test_a_threshold_is_dragged_on_the_histogram_and_then_masks(user, capture):
    user.drop(capture)
    user.begin("mask")
    user.press("Preview")
    histogram, values = user.find("contrast"), user.workspace.view.index.image(user.workspace.cube)
    first = histogram.threshold
    assert values.min() < first < values.max()
    wanted = (
        (values[:, :10].max() + np.sort(values[:, 10:].ravel())[0]) / 2 if first > 0 else values[:, 20:].min() - 0.02
    )
    share = (wanted - histogram.usual[0]) / np.ptp(histogram.usual)
    user.drag("contrast", [QPoint(round(histogram.x_of(at)), 10) for at in (histogram.handles[2], share)])
    level = histogram.threshold
    assert level != first
    assert level == pytest.approx(wanted, abs=0.02 * np.ptp(histogram.usual))
    np.testing.assert_array_equal(user.image_layer.image[..., 3] == 255, values > level)
    user.press("Enlarge the result")
    assert histogram.threshold == level
    user.press("Apply threshold")
    np.testing.assert_array_equal(user.workspace.scan.mask.inside.array, values > level)
    assert histogram.threshold is None


def test_any_three_bands_can_be_red_green_and_blue(user, capture):
    user.drop(capture)
    user.show("Three bands")
    user.fill({"Red": "R  400.0 nm", "Green": "G  707.7 nm", "Blue": "B  1000.0 nm"})
    assert [user.colour_at(2, sample).argmax() for sample in (5, 15, 25)] == [0, 1, 2]


def test_a_profile_follows_the_picture_and_the_pixel_size(user, capture):
    user.drop(capture)
    assert not user.sees("profile")
    user.draw("Profile", (4, 25), (4, 3))
    chart, cube = user.find("profile").chart, user.workspace.cube
    red = int(np.abs(cube.wavelengths - 630).argmin())
    np.testing.assert_allclose(chart.series[0].y, cube.read()[4, 25:2:-1, red])
    user.click_plot("spectra", 1000, 0.2)
    user.fill({"Across the line": 0.5, "Along the scan": 0.5})
    (series,) = (chart := user.find("profile").chart).series
    np.testing.assert_allclose(series.y, cube.read()[4, 25:2:-1, 39])
    assert (chart.x_title, series.x[-1]) == ("Distance (mm)", 11)
    user.press("Close the profile")
    assert not user.sees("profile")


def test_a_profile_of_three_components_has_a_curve_for_each(user, capture):
    user.drop(capture)
    user.run("decompose")
    user.draw("Profile", (4, 3), (4, 25))
    series = user.find("profile").chart.series
    assert [one.name.split()[0] for one in series] == ["PC1", "PC2", "PC3"]
    scores = cubelens.decompose(capture).values[4, 3:26, :3]
    np.testing.assert_allclose(np.transpose([one.y for one in series]), scores, atol=1e-5)


@pytest.mark.parametrize("turns", [0, 1])
def test_the_scale_bar_is_as_long_as_it_says(user, capture, turns):
    user.drop(capture)
    assert user.find("image").scale_bar[1].endswith(" px")
    user.fill({"Across the line": 0.5, "Along the scan": 2})
    for _ in range(turns):
        user.press("Turn right")
    length, text = user.find("image").scale_bar
    far, millimetres = ((20, 0), 40) if turns else ((0, 20), 10)
    on_screen = abs(user.position(*far).x() - user.position(0, 0).x())
    assert float(text.removesuffix(" mm")) / length == pytest.approx(millimetres / on_screen, rel=0.02)


def test_two_scans_side_by_side_share_their_zoom_and_their_scale(user, tmp_path):
    for name, light in (("a", 1), ("b", 0.5)):
        write_capture(tmp_path / "scans", light * striped_scene(3)[0], name)
    user.drop(tmp_path / "scans")
    user.click_row("scans", 0)
    user.click_plot("spectra", 400, 0.2)
    user.choose("Side by side")
    left, right = user.find("image"), user.find("second image")
    assert user.text("Second scan") == "b"
    ours, theirs = (canvas.frame.childItems()[0].image[2, 5, 0] for canvas in (left, right))
    assert theirs < 0.6 * ours
    user.choose("Zoom in")
    user.choose("Zoom in")
    assert right.box.viewRect().center() == left.box.viewRect().center()
    assert right.box.viewRect().width() == pytest.approx(left.box.viewRect().width(), rel=0.25)
    assert right.box.viewRect().width() < 20


def test_every_tool_stays_in_sight_beside_a_second_pane(clustered):
    user = clustered
    one_row = user.find("viewer").height()
    user.choose("Side by side")
    user.press("Brush")
    assert user.sees("brush width")
    assert all(map(user.sees, ("Pick", "Rectangle", "Ellipse", "Polygon", "Brush", "Eraser", "Profile", "Turn right")))
    user.choose("Side by side")
    assert user.find("viewer").height() == one_row


@pytest.mark.parametrize("mode", ["True colour", "Index"])
def test_two_images_are_level_whatever_lies_above_and_below_them(clustered, mode):
    user = clustered
    user.cluster({"Clusters": 12})
    user.cluster({"Clusters": 2})
    user.choose("Side by side")
    user.show(mode)
    user.wait()
    left, right = (
        (view.mapToGlobal(QPoint()).y(), view.height()) for view in map(user.find, ("image", "second image"))
    )
    assert left == right
    tabs = user.find("result tabs")
    assert tabs.height() >= tabs.sizeHint().height()


def test_two_runs_side_by_side(clustered):
    user = clustered
    user.cluster({"Clusters": 2})
    user.choose("Side by side")
    shown = [canvas.frame.childItems()[1].image for canvas in (user.find("image"), user.find("second image"))]
    for image, run in zip(shown, user.workspace.experiment.runs[::-1], strict=True):
        np.testing.assert_array_equal(image, run.labels)
    assert user.sees("second key")
    user.show("One band")  # which no clusters cover
    assert not user.sees("second key")
