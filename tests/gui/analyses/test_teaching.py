"""Classes are taught from painted strokes or from soft labels."""

import numpy as np
import pytest
from scipy.ndimage import binary_erosion

import cubelens
from cubelens.engine.demo.scene import MATERIALS
from cubelens.engine.demo.writing import TRAYS
from tests.helpers import demo_truth


def paint_stripes(user):
    for name, sample in (("left", 5), ("middle", 15), ("<b>right", 25)):
        user.paint_class(name, width=3)
        for line in (3, 18):
            user.drag("image", [user.position(line, sample + step) for step in (-2, 0, 2)])


def test_the_teaching_report_and_the_object_table_take_turns(user, capture):
    user.drop(capture)
    paint_stripes(user)
    user.teach()
    user.keep_clusters(0)
    user.find_objects()
    user.wait_until(lambda: user.sees("trait table"))
    user.find("teaching report")
    user.wait_until(lambda: not user.sees("trait table"))


def test_paint_teach_read_the_report_and_cluster_with_the_measure(user, capture):
    user.drop(capture)
    paint_stripes(user)
    user.teach()
    model = user.workspace.run.model
    assert [entry.name for entry in model.legend] == ["left", "middle", "<b>right"]
    np.testing.assert_array_equal(user.workspace.result.labels, np.broadcast_to(np.arange(30) // 10 + 1, (24, 30)))
    assert user.text("run outcome") == model.outcome
    user.press("Show how it did")
    assert user.sees("teaching report")
    assert len(user.rows("teaching candidates")) == 6
    assert [user.rows("confusion matrix")[n][n] for n in range(3)] == list(map(str, model.sample_sizes))
    assert len(user.find("relevance plot").chart.series[0].x) == 40
    assert "one stroke" not in user.text("teaching summary")

    user.press("Save measure…")
    user.answer("Stripes")
    user.cluster({"Measure": "Stripes"})
    assert user.workspace.run.model.measure == model.measure
    reopened = cubelens.load_project(user.store.folder)
    assert [run.model.measure for run in reopened.runs] == [model.measure] * 2


def test_a_few_strokes_on_one_tray_classify_them_all(user, demo):
    user.drop(demo)
    materials, rng = demo_truth(demo, TRAYS[0], "materials"), np.random.default_rng(0)
    user.begin("teach", {"Update as I paint": False})
    for label, name in enumerate(MATERIALS, 1):
        user.paint_class(name, width=1)
        interior = binary_erosion(materials == label, np.ones((3, 3)))
        for pixel in rng.permutation(np.argwhere(interior))[:5]:
            user.click_at(*pixel)
    user.teach()
    for result in user.workspace.run.scans:
        assert np.mean(result.labels == demo_truth(demo, result.name, "materials")) > 0.97


@pytest.mark.parametrize("source", ["This run's memberships", "Labels or abundances…"])
def test_teaching_from_soft_labels(clustered, tmp_path, source):
    first = clustered.workspace.run
    np.save(tmp_path / "shares.npy", first.memberships())
    clustered.teach({"Learn from": source})
    if source.startswith("Labels"):
        clustered.pick_file(tmp_path / "shares.npy")
    assert clustered.workspace.run.model.settings.method == "frslvq"
    np.testing.assert_allclose(clustered.workspace.run.memberships(), first.memberships(), atol=0.03)


def taught_runs(user):
    return [run for run in user.workspace.experiment.runs if run.model.has_classes]


def test_each_stroke_teaches_again_and_there_is_one_run(user, capture):
    user.drop(capture)
    user.begin("teach")
    for name, sample in (("left", 5), ("middle", 15)):
        assert not taught_runs(user)
        user.paint_class(name, width=3)
        user.stroke((3, sample - 2), (3, sample + 2))
    (first,) = taught_runs(user)
    assert (user.workspace.result.labels[:, :20] == np.arange(20) // 10 + 1).all()
    assert "dashed ring" in user.text("teaching advice")
    assert user.workspace.previews.least_sure[1] >= 20  # the stripe that has no class yet
    assert min(user.colour_at(12, 25)) > min(user.colour_at(12, 15)) + 80  # it lies under a white haze
    user.enter("Mark the uncertain", False)
    assert min(user.colour_at(12, 25)) < 150

    user.paint_class("right", width=3)
    user.stroke((3, 23), (3, 27))
    (second,) = taught_runs(user)
    assert (user.workspace.result.labels == np.arange(30) // 10 + 1).all()
    assert second is not first

    user.undo()  # the stroke, and not the run
    assert user.names("classes") == ["left", "middle"]
    assert [len(run.model.legend) for run in taught_runs(user)] == [2]
    user.teach()
    assert len(taught_runs(user)) == 1
    user.click_row("classes", 0)
    user.stroke((18, 3), (18, 7))
    assert len(taught_runs(user)) == 2  # Run has kept the first
    assert taught_runs(user)[1].model.sample_sizes[0] > taught_runs(user)[0].model.sample_sizes[0]
    assert len(cubelens.load_project(user.store.folder).runs) == 2


def test_a_stroke_shows_before_the_search_is_done(user, capture):
    user.drop(capture)
    paint_stripes(user)
    user.enter("Update as I paint", False)
    before = user.workspace.run
    user.click_row("classes", 0)
    user.stroke((10, 3), (10, 7))
    assert user.workspace.run is before
    seen = []
    user.workspace.previews.changed.connect(lambda: seen.append((user.workspace.previews.current, user.workspace.run)))
    user.enter("Update as I paint", True)
    preview, run = seen[0]
    assert (run, preview.model.scores) == (before, {})
    assert preview.model.chosen == before.model.chosen
    assert (preview.labels == np.arange(30) // 10 + 1).all()
    assert user.workspace.run is not before


def test_a_wrong_stroke_is_pointed_out_until_it_is_undone(user, capture):
    user.drop(capture)
    paint_stripes(user)
    user.click_row("classes", 0)
    user.stroke((10, 14), (10, 16))
    assert user.text("teaching advice").startswith("The stroke of left at x 1")
    assert "looks like middle" in user.text("teaching advice")
    user.undo()
    assert "looks like" not in user.text("teaching advice")


def test_a_live_run_that_masks_the_scan_stays(user, capture):
    user.drop(capture)
    paint_stripes(user)
    used = user.workspace.run
    user.keep_clusters(0, 1)
    assert taught_runs(user) == [used]
    user.click_row("classes", 0)
    user.stroke((10, 3), (10, 7))
    assert [run is used for run in taught_runs(user)] == [True, False]


def test_a_class_is_renamed_in_the_palette(user, capture):
    user.drop(capture)
    paint_stripes(user)
    user.edit("classes", 0, "middle")
    assert "already a class middle" in user.notices()
    user.edit("classes", 0, "leaf")
    assert [entry.name for entry in user.workspace.run.model.legend] == ["leaf", "middle", "<b>right"]
