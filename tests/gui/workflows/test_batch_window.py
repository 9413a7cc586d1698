"""A model is applied to a folder of scans: once, while watching it, or on a Dask cluster."""

import csv
import shutil

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt

import cubelens
from cubelens.engine.batch import running
from tests.helpers import striped_scene, write_capture
from tests.holding import held


@pytest.fixture
def camera(tmp_path, monkeypatch):
    """The folder that a camera writes to, which a watch looks at more often than usual."""
    monkeypatch.setattr(running, "SETTLE_SECONDS", 0.1)
    monkeypatch.setattr(running, "POLL_SECONDS", 0.02)
    return tmp_path / "camera"


def statuses(user):
    return [(name, status) for name, status, _ in user.rows("batch scans")]


def test_a_batch_then_a_watch_with_the_objects_found_in_the_window(clustered, camera, tmp_path):
    user = clustered
    for name in "ab":
        write_capture(camera, striped_scene(3)[0], name, seed=1)
    (camera / "b" / "capture" / "b.raw").write_bytes(b"short")
    user.keep_clusters(0)
    user.find_objects()
    user.choose("Batch and watch…")
    assert not user.find("Start").isEnabled()

    user.press("Choose the folder of scans")
    user.pick_file(camera)
    user.enter("Results", tmp_path / "out")
    user.press("Start")
    user.wait_until(user.find("Start").isEnabled)
    assert (statuses(user), user.text("batch tally")) == ([("a", "Done"), ("b", "Failed")], "2 scans: 1 done, 1 failed")
    (found,) = csv.DictReader((tmp_path / "out" / "objects.csv").read_text().splitlines())
    assert (found["id"], found["pixels"]) == ("a_01", "240")

    user.press("Keep watching for new captures")
    user.press("Start")
    glaring = striped_scene(3)[0]
    glaring[:3, :, 5] = 2
    shutil.move(write_capture(tmp_path / "staging", glaring, "c").parents[1], camera)
    user.wait_until(lambda: ("c", "Done, to check") in statuses(user) and not user.find("batch picture").image.isNull())
    assert user.text("batch scan name") == "c"
    assert user.text("batch scan remark") == "About 12.5% of the pixels are saturated."
    user.press_key("batch", Qt.Key.Key_Escape)
    user.press("Hide and carry on")
    assert not user.sees("batch")
    user.choose("Batch and watch…")
    assert user.find("batch").worker.busy  # and closing the main window must end it


def test_the_window_sends_a_batch_to_a_cluster(clustered, capture, tmp_path):
    from distributed import LocalCluster

    user = clustered
    user.choose("Batch and watch…")
    places = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with LocalCluster(n_workers=1, threads_per_worker=1, silence_logs=50, **places) as cluster:
        user.fill({"Scans": capture, "Results": tmp_path / "out", "Dask scheduler": cluster.scheduler_address})
        user.press("Start")
        user.wait_until(user.find("Start").isEnabled)
        assert cluster.scheduler.n_tasks == 1
    np.testing.assert_array_equal(np.array(Image.open(tmp_path / "out" / "scan_labels.tif")), user.workspace.run.labels)


def test_a_watch_shows_an_open_table_until_it_is_closed_and_a_renamed_capture_once(user, camera, tmp_path):
    write_capture(camera, striped_scene(3)[0], "a")
    cubelens.batch(cubelens.cluster(camera, 3).model, camera, out := tmp_path / "out")
    user.choose("Batch and watch…")
    user.fill({"Model file": out / "model.h5", "Scans": camera, "Results": out, "Keep watching for new captures": True})

    def shows(rows, notice):
        notices = [text.split(",")[0] for text in user.notices("batch notices").split(" | ")]
        return (statuses(user), notices) == (rows, [notice])

    with held(out / "scans.csv", readable=True):
        user.press("Start")
        user.wait_until(lambda: shows([("a", "Done")], "scans.csv is open in another program"))
    staged = (camera / "a").rename(tmp_path / "staged")
    for file in list((staged / "capture").iterdir()):
        file.rename(file.with_stem(file.stem[:-1] + "b"))
    staged.rename(camera / "b")
    user.wait_until(lambda: shows([("b", "Done")], ""))


def test_a_folder_that_is_nobodys_home_is_not_taken(clustered):
    clustered.choose("Batch and watch…")
    clustered.enter("Scans", "~no such user")
    assert "Choose the folder of scans." in clustered.find("Start").toolTip()
