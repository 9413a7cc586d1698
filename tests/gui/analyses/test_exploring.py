"""A scan is explored in the window: components, the score plot with its lasso, matching and unmixing."""

from dataclasses import replace

import numpy as np
import pytest

import cubelens
from cubelens.engine.export.tables import write_csv
from cubelens.gui.panels.thumbnails import Thumbnails
from tests.trays import read_rows


def lasso_right_of(user, x):
    """Draw around all the points whose value across is above `x`."""
    _, right, bottom, top = user.find("score plot").chart.matrix.extent
    bottom, top, right = 0.99 * bottom + 0.01 * top, 0.99 * top + 0.01 * bottom, 0.99 * right + 0.01 * x
    corners = (x, bottom), (right, bottom), (right, top), (x, top)
    user.drag("score plot", [user.plot_position("score plot", *corner) for corner in corners])
    return user.workspace.selection.pixels.inside.array


def test_rock_goes_from_a_drop_to_a_lassoed_zone_and_its_spectrum(user, data, tmp_path):
    user.drop(data / "rock")
    user.run("decompose")
    assert user.sees("score plot")
    assert [series.name for series in user.find("loadings").chart.series] == ["PC1", "PC2", "PC3"]
    zone, scores = lasso_right_of(user, 0), cubelens.decompose(data / "rock").values[..., 0]
    assert np.mean(zone == (scores > 0)) > 0.97
    rows = read_rows(user.save("Save CSV…", tmp_path / "zone.csv"))
    expected = np.nanmean(user.workspace.cube.read()[zone], axis=0)
    assert [float(row["Lasso mean"]) for row in rows] == pytest.approx(expected, rel=1e-4)


def test_a_lasso_becomes_a_region_a_class_or_a_mask(user, capture):
    user.drop(capture)
    user.begin("decompose")
    user.press("Score plot")
    assert not user.find("Region").isEnabled()
    middle = np.mean(user.find("score plot").chart.matrix.ends)
    zone = lasso_right_of(user, middle)
    user.press("Region")
    assert user.text("score plot state") == f"{zone.sum()} pixels selected."  # the region is lit in turn
    lasso_right_of(user, middle)
    user.press("Class…")
    user.answer("Bright")
    (region,) = user.workspace.scan.regions
    assert (region.name, region.area) == ("Bright", zone.sum())
    lasso_right_of(user, middle)
    user.press("Keep")
    np.testing.assert_array_equal(user.workspace.scan.mask.inside.array, zone)


def test_clusters_light_up_among_the_components_of_a_reopened_project(user, capture, project):
    user.drop(capture)
    user.run("decompose", {"Method": "MNF"})
    user.enter("Red", "R  MNF4")
    assert [series.name for series in user.find("loadings").chart.series] == ["MNF4", "MNF2", "MNF3"]
    expected = user.workspace.run.values[5, 7, 0]
    user.reopen(user.store.folder)
    user.point_at(5, 7)
    assert f"MNF1 {expected:.4g}" in user.text("pointer readout")
    user.begin("decompose")
    user.press("Score plot")
    user.cluster({"Clusters": 3})
    user.click_row("legend", 1)
    assert user.find("score plot").chart.x_title.startswith("MNF1")
    assert user.text("score plot state") == f"{user.workspace.result.sizes[2]} pixels selected."


def test_pins_and_regions_are_matched_and_unmixed(user, capture):
    user.drop(capture)
    assert not user.start_button("match").isEnabled()
    for sample in (2, 15, 27):
        user.click("image", user.position(5, sample))
    user.run("match")
    expected = cubelens.match(capture, user.workspace.cube.read()[5, [2, 15, 27]]).labels
    np.testing.assert_array_equal(user.workspace.result.labels, expected)
    assert user.names("legend") == ["x 2, y 5", "x 15, y 5", "x 27, y 5"]
    user.click_row("legend", 0)
    assert not user.find("Split in").isEnabled()
    user.choose("Clear selection", "legend")

    user.draw("Rectangle", (2, 2), (9, 7))
    user.draw("Rectangle", (2, 22), (9, 28))
    user.run("unmix", {"Pure spectra": "Regions (2)"})
    regions, shares = user.workspace.scan.regions, user.workspace.run.values
    assert user.names("legend") == [region.name for region in regions]
    assert min(shares[region.inside.array, n].mean() for n, region in enumerate(regions)) > 0.85
    user.click_row("legend", 0)
    assert not user.find("Split in").isEnabled()
    user.show("Values")
    user.enter("layer", "residual")
    assert user.find("colour bar").levels == pytest.approx(user.workspace.model.layers[-1].levels)


def test_a_cluster_is_named_after_its_best_match(user, capture, tmp_path):
    user.drop(capture)
    user.cluster({"Clusters": 3})
    model, library = user.workspace.model, tmp_path / "library.csv"
    rows = ([name, *mean] for name, mean in zip(("Clay", "Sand", "Silt"), model.means, strict=True))
    write_csv(library, [["name", *user.workspace.cube.wavelengths], *rows])
    user.begin("match")
    user.press("Open a library…")
    user.pick_file(library)
    user.press("Use 3")
    user.click_row("legend", 1)
    assert user.find("best matches").topLevelItem(0).text(0) == "Sand"
    user.press("Name the cluster")
    assert user.names("legend") == ["Cluster 1", "Sand", "Cluster 3"]


def test_the_score_plot_can_be_closed_without_its_scan_and_returns_with_it(user, capture):
    user.drop(capture)
    user.run("decompose")
    user.choose("Remove from the list", "scans")
    assert user.find("Close this study").isEnabled()
    user.undo()
    assert user.find("score plot").chart.x_title.startswith("PC1")


def test_the_score_plot_returns_to_the_components_with_their_scan(user, capture):
    user.drop(capture)
    user.run("decompose")
    recalibrated = user.workspace.scan.with_cube(cubelens.open_cube(capture, panel=0.5))
    user.workspace.edit_scans("Calibrate", [recalibrated])
    user.wait()
    assert user.find("score plot").chart.x_title.startswith("Reflectance")
    user.undo()
    assert user.find("score plot").chart.x_title.startswith("PC1")


def test_a_cancelled_score_plot_is_drawn_on_request(user, capture):
    user.drop(capture)
    user.begin("decompose")
    user.press("Score plot", wait=False)
    user.workspace.jobs.cancel()
    user.wait()
    assert user.find("score plot").chart.matrix is None
    user.press("Score plot")
    assert user.find("score plot").chart.matrix


def test_a_run_gets_its_thumbnail_once_its_scan_is_found(user, capture):
    user.drop(capture)
    user.run("decompose")
    workspace, thumbnails = user.workspace, Thumbnails(user.workspace)
    online, run = workspace.experiment, workspace.run
    run = replace(run, scans=(replace(run.scans[0], cube=None),))

    def icon(experiment):
        workspace.edit("Link", experiment)
        thumbnails.of_run(run)
        user.wait()
        return thumbnails.of_run(run).cacheKey()

    assert icon(online.without_scan(workspace.scan.name)) != icon(online)
