"""Derived maps, the sweep, teaching and plugins."""

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QInputDialog
from scipy.ndimage import binary_erosion

import cubelens
from cubelens.engine.demo.scene import MATERIALS
from cubelens.engine.demo.writing import TRAYS
from cubelens.gui.analyses.clustering.sweep import SweepWindow
from cubelens.gui.widgets.forms import NumberBox
from cubelens.gui.widgets.swatch_list import NAME
from tests.gui.user import LEFT
from tests.helpers import demo_truth, plain_formula, recalls


def answer(user, text):
    dialog = user.showing(QInputDialog)
    dialog.setTextValue(text)
    dialog.accept()
    user.wait()


def shown_values(user, tmp_path):
    path = tmp_path / f"map{len(list(tmp_path.iterdir()))}.tif"
    user.choose(user.window.commands.export_picture)
    user.pick_file(path)
    return tifffile.imread(path)


def paint_stripes(user):
    user.open_tab("Teach")
    for name, sample in (("left", 5), ("middle", 15), ("<b>right", 25)):
        user.press("Paint a class…")
        answer(user, name)
        user.type_into(user.window.tools.size, "3")
        for line in (3, 18):
            user.drag(user.window.viewer.canvas, [user.position(line, sample + step) for step in (-2, 0, 2)])


def test_the_teaching_report_and_the_object_table_take_turns(user, capture):
    user.drop(capture)
    paint_stripes(user)
    user.press("Run")
    user.click_item(user.window.legend.list, 0, NAME)
    user.press(user.window.legend.keep)
    user.open_tab("Objects")
    user.press(user.window.objects.find_button)
    user.qtbot.waitUntil(user.window.object_table.isVisible)
    user.window.docks["Teaching"].raise_()
    user.qtbot.waitUntil(lambda: not user.window.object_table.isVisible())


def test_membership_and_uncertainty_maps(clustered, tmp_path):
    viewer, memberships = clustered.window.viewer, clustered.workspace.run.memberships()
    clustered.select(viewer.mode, "Membership")
    assert "Click a name" in viewer.caption.text()
    clustered.click_item(clustered.window.legend.list, 1, NAME)
    np.testing.assert_allclose(shown_values(clustered, tmp_path), memberships[..., 1], atol=1e-6)
    inside = np.argwhere(clustered.workspace.result.labels == 2)[100]
    np.testing.assert_allclose(clustered.colour_at(*inside), [253, 231, 37], atol=12)
    assert "Membership in Cluster 2" in viewer.colour_bar.toolTip()
    clustered.select(viewer.mode, "Uncertainty")
    uncertainty = 1.5 * (1 - memberships.max(axis=2))
    np.testing.assert_allclose(shown_values(clustered, tmp_path), uncertainty, atol=1e-6)
    clustered.press(clustered.window.legend.keep)
    masked = np.where(clustered.workspace.result.labels == 2, uncertainty, np.nan)
    np.testing.assert_allclose(shown_values(clustered, tmp_path), masked, atol=1e-6)


def test_dissimilarity_to_a_pixel_or_a_region_by_the_chosen_measure(user, capture, tmp_path):
    user.drop(capture)
    cube = user.workspace.cube.read()
    user.select(user.window.viewer.mode, "Dissimilarity")
    user.click_at(4, 4)
    expected = plain_formula("gamma", cube.reshape(-1, 40), cube[4, 4][None])
    np.testing.assert_allclose(shown_values(user, tmp_path).ravel(), expected.ravel(), atol=1e-6)
    user.select(user.window.cluster.picker.choice, "Spectral angle")
    user.draw("rectangle", (1.5, 21.5), (7.5, 27.5))
    expected = plain_formula("spectral-angle", cube.reshape(-1, 40), cube[2:8, 22:28].mean(axis=(0, 1))[None])
    np.testing.assert_allclose(shown_values(user, tmp_path).ravel(), expected.ravel(), atol=1e-5)


def test_a_sweep_points_to_the_true_number_and_a_click_opens_that_run(user, capture):
    user.drop(capture)
    user.press("Sweep…")
    plot = user.showing(SweepWindow).plots[1]
    counts, silhouettes = plot.listDataItems()[0].getData()
    assert (counts.tolist(), counts[silhouettes.argmax()]) == (list(range(2, 13)), 3)
    for count in (5, 3, 5):
        position = plot.mapFromScene(plot.box.mapViewToScene(QPointF(count, silhouettes.mean())))
        user.move_to(plot, position)
        user.qtbot.mouseClick(plot.viewport(), LEFT, pos=position)
        user.wait()
    np.testing.assert_array_equal(user.workspace.result.labels, cubelens.cluster(capture, 5).labels)
    assert len(user.workspace.experiment.runs) == 2


def test_paint_teach_read_the_report_and_cluster_with_the_measure(user, capture):
    user.drop(capture)
    paint_stripes(user)
    user.press("Run")
    report, model = user.window.report, user.workspace.run.model
    assert [entry.name for entry in model.legend] == ["left", "middle", "<b>right"]
    np.testing.assert_array_equal(user.workspace.result.labels, np.broadcast_to(np.arange(30) // 10 + 1, (24, 30)))
    assert not report.visibleRegion().isEmpty()
    assert report.candidates.topLevelItemCount() == 8
    assert [report.confusion.item(n, n).text() for n in range(3)] == list(map(str, model.sample_sizes))
    assert len(report.relevance.getData()[0]) == 40
    assert "one stroke" not in report.summary.text()

    user.press("Save measure…")
    answer(user, "Stripes")
    user.open_tab("Cluster")
    user.select(user.window.cluster.picker.choice, "Stripes")
    user.press("Run")
    assert user.workspace.run.model.measure == model.measure
    reopened = cubelens.load_project(user.window.keeper.store.folder)
    assert [run.model.measure for run in reopened.runs] == [model.measure] * 2


def test_a_few_strokes_on_one_tray_classify_them_all(user, demo):
    user.drop(demo)
    user.open_tab("Teach")
    materials, rng = demo_truth(demo, TRAYS[0], "materials"), np.random.default_rng(0)
    for label, name in enumerate(MATERIALS, 1):
        user.press("Paint a class…")
        answer(user, name)
        user.type_into(user.window.tools.size, "1")
        interior = binary_erosion(materials == label, np.ones((3, 3)))
        for pixel in rng.permutation(np.argwhere(interior))[:5]:
            user.click_at(*pixel)
    user.press("Run")
    for result in user.workspace.run.scans:
        assert np.mean(result.labels == demo_truth(demo, result.name, "materials")) > 0.97


@pytest.mark.parametrize("source", ["This run's memberships", "Labels or abundances…"])
def test_teaching_from_soft_labels(clustered, tmp_path, source):
    first = clustered.workspace.run
    np.save(tmp_path / "shares.npy", first.memberships())
    clustered.open_tab("Teach")
    clustered.select(clustered.window.teach.source, source)
    clustered.press("Run")
    if source.startswith("Labels"):
        clustered.pick_file(tmp_path / "shares.npy")
    assert clustered.workspace.run.model.settings.method == "frslvq"
    np.testing.assert_allclose(clustered.workspace.run.memberships(), first.memberships(), atol=0.03)


def test_from_a_new_plugin_to_a_cluster_image_without_restarting(clustered, plugin_folder):
    user, plugins, picker = clustered, clustered.window.plugins, clustered.window.cluster.picker
    user.choose(user.window.commands.show_plugins)
    user.press("New from template…")
    answer(user, "City block")
    assert [plugins.list.currentItem().text(n) for n in (0, 2)] == ["City block", "Loaded, with medoids"]
    user.press("Check")
    assert "ok      sign" in plugins.details.toPlainText()

    user.select(picker.choice, "City block")
    user.type_into(user.showing(NumberBox, picker), "1.5")
    user.press("Run")
    assert user.workspace.run.model.measure.title == "City block 1.5"
    assert recalls(user.workspace.experiment.runs[0].labels, user.workspace.result.labels).min() == 1
    assert "medoids" in picker.summary.text()

    path = plugin_folder / "city_block.py"
    working = path.read_text()
    path.write_text(working.replace("np.sum", "np.summ"))
    user.press("Check")
    assert "line 16: AttributeError" in plugins.details.toPlainText()
    user.press("Reload")
    user.press("Run")
    assert "city_block.py, line 16: AttributeError" in user.notices()
    assert user.workspace.view.measure.power == 1.5
    path.write_text("import sys\nsys.exit()")
    user.press("Reload")
    assert "line 2: it called sys.exit" in plugins.details.toPlainText()
    assert not user.window.cluster.run_button.isEnabled()
    assert "not loaded" in user.window.cluster.caution.text()

    path.write_text(working)
    user.press("Check")
    assert "ok      sign" in plugins.details.toPlainText()
    user.press("Reload")
    assert user.notices() == "The plugins were reloaded."
    user.press("Run")
    assert [run.model.measure.title for run in user.workspace.experiment.runs[1:]] == ["City block 1.5"] * 2
