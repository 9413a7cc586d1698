"""A plugin is made, checked, used and mended while the window stays open."""

import numpy as np
import tifffile
from PySide6.QtCore import Qt

from tests.helpers import recalls, striped_scene
from tests.plugins.guide import BASELINE, WASSERSTEIN, ZARR, write_zarr, write_zarr_capture


def test_from_a_new_plugin_to_a_cluster_image_without_restarting(clustered, plugin_folder):
    user = clustered
    user.choose("Plugins…")
    user.choose("New measure…")
    user.answer("City block")
    assert [user.find("plugins").currentItem().text(n) for n in (0, 3)] == ["City block", "Loaded, with medoids"]
    user.press("Check")
    assert "ok      sign" in user.text("plugin details")

    user.cluster({"Measure": "City block", "Power": 1.5})
    assert user.workspace.run.model.measure.title == "City block 1.5"
    assert recalls(user.workspace.experiment.runs[0].labels, user.workspace.result.labels).min() == 1
    assert "medoids" in user.text("measure summary")

    path = plugin_folder / "city_block.py"
    working = path.read_text()
    path.write_text(working.replace("np.sum", "np.summ"))
    user.press("Check")
    assert "line 16: AttributeError" in user.text("plugin details")
    user.press("Reload")
    user.cluster()
    assert "city_block.py, line 16: AttributeError" in user.notices()
    assert user.workspace.view.measure.power == 1.5
    path.write_text("import sys\nsys.exit()")
    user.press("Reload")
    assert "line 2: it called sys.exit" in user.text("plugin details")
    assert not user.start_button("cluster").isEnabled()
    assert "not loaded" in user.text("clustering caution")

    path.write_text(working)
    user.press("Check")
    assert "ok      sign" in user.text("plugin details")
    user.press("Reload")
    assert user.notices() == "The plugins were reloaded."
    user.cluster()
    assert [run.model.measure.title for run in user.workspace.experiment.runs[1:]] == ["City block 1.5"] * 2


def select(user, name):
    user.click_row("plugins", user.names("plugins").index(name))


def test_the_guides_three_plugins_from_a_drop_to_a_batch(user, plugin_folder, tmp_path):
    plugin_folder.mkdir(parents=True)
    for name, text in {"moving": WASSERSTEIN, "baseline": BASELINE, "store": ZARR}.items():
        (plugin_folder / f"{name}.py").write_text(text)
    scan, _ = (write_zarr_capture(tmp_path / "scans", name, seed)[0] for seed, name in enumerate("ab"))
    user.choose("Plugins…")
    user.press("Reload")
    select(user, "Wasserstein")
    assert not user.find("Try on this scan").isEnabled()
    user.drop(scan)
    user.enter(user.find("trial clusters"), 3)
    user.press("Try on this scan")
    assert (
        user.text("plugin details")
        == "On a, Wasserstein and Gamma 0.5 put 100.0% of the pixels into matching clusters."
    )
    own, gamma = (user.find(name).image for name in ("trial picture", "gamma picture"))
    assert own == gamma
    assert len({own.pixel(x, 0) for x in range(own.width())}) == 3
    select(user, "Zarr")
    user.press("Check")
    assert "24 lines, 30 samples and 40 bands" in user.text("plugin details")
    user.press("Close")

    user.begin("prepare")
    user.choose("Baseline correction")
    user.enter("Order", 1)
    user.choose("SNV")
    assert [step.title for step in user.workspace.experiment.preparation.further] == [
        "baseline correction (Order: 1, Rounds: 10)",
        "SNV",
    ]
    user.press("Remove SNV")
    user.cluster({"Measure": "Spectral angle", "Clusters": 3})
    run = user.workspace.run
    assert "Then baseline correction (Order: 1, Rounds: 10)." in run.model.summary
    assert recalls(striped_scene(3)[1] + 1, run.labels).min() == 1

    user.choose("Batch and watch…")
    user.fill({"Scans": tmp_path / "scans", "Results": tmp_path / "out"})
    user.press("Start")
    user.wait_until(user.find("Start").isEnabled)
    assert user.text("batch tally") == "2 scans: 2 done"
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out" / "a_labels.tif"), run.labels)


def test_a_project_whose_transform_is_gone_says_so_and_takes_it_up_again(clustered, plugin_folder, tmp_path):
    user = clustered
    user.choose("Plugins…")
    user.choose("New transform…")
    user.answer("Roots")
    user.press("Close")
    user.begin("prepare")
    user.choose("Roots")
    user.cluster()
    labels = user.workspace.run.labels
    user.choose_file("Save project as…", tmp_path / "trial")
    (plugin_folder / "roots.py").rename(plugin_folder / "_roots.py")
    user.reopen(tmp_path / "trial.cubelens")
    assert "This needs the transform Roots (Power: 0.5), whose plugin is missing" in user.notices()
    user.begin("prepare")
    assert user.notices().count("whose plugin is missing") == 1
    assert not user.sees("prepared spectra")
    np.testing.assert_array_equal(user.workspace.run.labels, labels)
    user.cluster()
    assert len(user.workspace.experiment.runs) == 2

    (plugin_folder / "_roots.py").rename(plugin_folder / "roots.py")
    user.choose("Reload")
    user.cluster({"Clusters": 3})
    np.testing.assert_array_equal(user.workspace.experiment.runs[2].labels, labels)


def test_a_reload_reads_a_scan_as_its_reader_now_does_and_brings_it_back(user, plugin_folder, tmp_path):
    plugin_folder.mkdir(parents=True)
    (reader := plugin_folder / "store.py").write_text(ZARR)
    user.choose("Reload")
    user.drop(write_zarr(tmp_path / "a.zarr", scene := striped_scene(3)[0]))
    user.cluster()
    reader.write_text(edited := ZARR.replace("path, array,", "path, array[:][:, ::-1],"))
    user.choose("Reload")
    np.testing.assert_array_equal(user.workspace.cube.read(), scene[:, ::-1])
    assert user.workspace.is_outdated

    user.choose_file("Save project as…", tmp_path / "trial")
    reader.unlink()
    user.choose("Reload")
    user.reopen(tmp_path / "trial.cubelens")
    assert user.workspace.cube is None
    reader.write_text(edited)
    user.choose("Reload")
    np.testing.assert_array_equal(user.workspace.cube.read(), scene[:, ::-1])


def test_the_pictures_of_a_trial_leave_the_selected_plugin_in_sight(user, capture):
    user.drop(capture)
    user.choose("Plugins…")
    for _ in range(9):
        user.press_key("plugins", Qt.Key.Key_Down)
    user.press("Try on this scan")
    assert user.sees("trial picture")
    assert user.sees_current_row("plugins")


def test_resetting_the_layout_does_not_read_a_plugins_scan_again(user, plugin_folder, tmp_path):
    plugin_folder.mkdir(parents=True)
    (plugin_folder / "store.py").write_text(ZARR)
    user.choose("Reload")
    user.drop(write_zarr(tmp_path / "a.zarr", striped_scene(3)[0]))
    user.click_at(3, 4)
    user.choose("Reset layout")
    assert [(pin.line, pin.sample) for pin in user.workspace.view.pins] == [(3, 4)]


def test_neither_a_reload_nor_an_undo_leaves_a_transforms_old_code(user, capture, plugin_folder):
    plugin_folder.mkdir(parents=True)
    (path := plugin_folder / "baseline.py").write_text(BASELINE)
    user.choose("Reload")
    user.drop(capture)
    user.begin("prepare")
    user.choose("Baseline correction")
    user.choose("Turn right")
    path.write_text(BASELINE.replace("baseline correction", "edited correction"))
    for command in ("Reload", "Undo", "Redo"):
        user.choose(command)
        assert [step.label for step in user.workspace.experiment.preparation.further] == ["edited correction"]
