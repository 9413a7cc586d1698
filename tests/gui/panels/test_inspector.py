"""The spectrum inspector picks bands and saves the spectra that it shows."""

import csv

import numpy as np
from PySide6.QtCore import QPoint, Qt


def test_a_click_on_the_plot_shows_that_band(user, capture):
    user.drop(capture)
    user.click_plot("spectra", 1000, 0.2)
    assert user.find("band slider").value() == 39
    assert (user.text("band name"), user.text("image mode")) == ("1000.0 nm", "One band")
    low, high = user.find("colour bar").levels
    expected = 255 * (user.workspace.cube.read()[12, 25, 39] - low) / (high - low)
    np.testing.assert_allclose(user.colour_at(12, 25), expected, atol=1.5)

    histogram = user.find("contrast")
    user.drag("contrast", [QPoint(round(histogram.x_of(share)), 10) for share in (1, 1.5)])
    user.wait()
    np.testing.assert_allclose(user.colour_at(12, 25), expected / 1.5, atol=1.5)
    user.enter("colour map", "Viridis")
    np.testing.assert_allclose(user.colour_at(12, 5), [68, 1, 84], atol=12)
    user.press_key("band slider", Qt.Key.Key_Home)
    assert (user.text("band name"), user.find("spectra").marker.value()) == ("400.0 nm", 400)


def test_pinned_spectra_are_saved_with_the_clusters(clustered, tmp_path):
    for pixel in ((2, 3), (20, 28), (5, 5), (5, 5)):  # a second click unpins
        clustered.click_at(*pixel)
    clustered.save("Save CSV…", tmp_path / "spectra")
    rows = list(csv.DictReader((tmp_path / "spectra.csv").read_text().splitlines()))
    assert [name for name in rows[0] if name.startswith("x ")] == ["x 3, y 2", "x 28, y 20"]
    np.testing.assert_allclose([float(row["x 28, y 20"]) for row in rows], clustered.workspace.cube.read()[20, 28])
    np.testing.assert_allclose([float(row["Cluster 2 sd"]) for row in rows], clustered.workspace.run.model.spreads[1])
    clustered.press("Clear pins")
    assert len(clustered.curves) == 3
