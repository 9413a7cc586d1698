"""The viewer shows and exports indices, memberships and dissimilarities."""

import numpy as np
import tifffile

from tests.helpers import plain_formula


def shown_values(user, tmp_path):
    return tifffile.imread(user.choose_file("Export picture…", tmp_path / f"map{len(list(tmp_path.iterdir()))}.tif"))


def test_an_index_is_shown_and_exported_with_its_colour_bar(user, capture, tmp_path):
    user.drop(capture)
    user.show("Index")
    cube = user.workspace.cube.read()
    ndvi = (cube[..., 26] - cube[..., 18]) / (cube[..., 26] + cube[..., 18])
    np.testing.assert_allclose(user.find("colour bar").levels, np.quantile(ndvi, [0.01, 0.99]), rtol=1e-5)
    for name in ("ndvi.tif", "ndvi.svg", "ndvi 2.5"):
        user.choose_file("Export picture…", tmp_path / name)
    np.testing.assert_allclose(tifffile.imread(tmp_path / "ndvi.tif"), ndvi, rtol=1e-5)
    assert ">NDVI</text>" in (tmp_path / "ndvi.svg").read_text()
    assert (tmp_path / "ndvi 2.5.png").exists()


def test_membership_and_uncertainty_maps(clustered, tmp_path):
    memberships = clustered.workspace.run.memberships()
    clustered.show("Membership")
    assert "Click a name" in clustered.text("image caption")
    clustered.click_row("legend", 1)
    np.testing.assert_allclose(shown_values(clustered, tmp_path), memberships[..., 1], atol=1e-6)
    inside = np.argwhere(clustered.workspace.result.labels == 2)[100]
    np.testing.assert_allclose(clustered.colour_at(*inside), [253, 231, 37], atol=12)
    assert "Membership in Cluster 2" in clustered.find("colour bar").toolTip()
    clustered.show("Uncertainty")
    uncertainty = 1.5 * (1 - memberships.max(axis=2))
    np.testing.assert_allclose(shown_values(clustered, tmp_path), uncertainty, atol=1e-6)
    clustered.press("Keep")
    masked = np.where(clustered.workspace.result.labels == 2, uncertainty, np.nan)
    np.testing.assert_allclose(shown_values(clustered, tmp_path), masked, atol=1e-6)


def test_dissimilarity_to_a_pixel_or_a_region_by_the_chosen_measure(user, capture, tmp_path):
    user.drop(capture)
    cube = user.workspace.cube.read()
    user.show("Dissimilarity")
    user.click_at(4, 4)
    expected = plain_formula("gamma", cube.reshape(-1, 40), cube[4, 4][None])
    np.testing.assert_allclose(shown_values(user, tmp_path).ravel(), expected.ravel(), atol=1e-6)
    user.enter("Measure", "Spectral angle")
    user.draw("Rectangle", (1.5, 21.5), (7.5, 27.5))
    expected = plain_formula("spectral-angle", cube.reshape(-1, 40), cube[2:8, 22:28].mean(axis=(0, 1))[None])
    np.testing.assert_allclose(shown_values(user, tmp_path).ravel(), expected.ravel(), atol=1e-5)
