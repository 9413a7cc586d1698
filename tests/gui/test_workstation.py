import csv
import shutil

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt, QUrl
from PySide6.QtWidgets import QApplication

import cubelens
from cubelens.engine.batch import running
from cubelens.gui.shell.manual import FOLDER, PAGES, Manual
from cubelens.gui.widgets.forms import Folded
from cubelens.gui.workflows.batch_window import BatchWindow
from cubelens.gui.workflows.export_dialog import ExportDialog
from tests.gui.user import pixels
from tests.helpers import striped_scene, write_capture


def find_stripes(user):
    user.click_item(user.window.legend.list, 0, 2)
    user.press(user.window.legend.keep)
    user.open_tab("Objects")
    user.press(user.window.objects.find_button)


def test_a_batch_then_a_watch_with_the_objects_found_in_the_window(clustered, tmp_path, monkeypatch):
    user, camera = clustered, tmp_path / "camera"
    monkeypatch.setattr(running, "SETTLE_SECONDS", 0.1)
    monkeypatch.setattr(running, "POLL_SECONDS", 0.02)
    for name in "ab":
        write_capture(camera, striped_scene(3)[0], name, seed=1)
    (camera / "b" / "capture" / "b.raw").write_bytes(b"short")
    find_stripes(user)
    user.choose(user.window.commands.batch)
    batch = user.showing(BatchWindow)
    assert not batch.start.isEnabled()

    def rows():
        return [
            tuple(batch.list.topLevelItem(row).text(part) for part in (0, 1))
            for row in range(batch.list.topLevelItemCount())
        ]

    user.choose(batch.scans.pick)
    user.pick_file(camera)
    user.type_into(batch.results, str(tmp_path / "out"))
    user.press(batch.start)
    user.qtbot.waitUntil(lambda: not batch.worker.busy, timeout=60_000)
    assert (rows(), batch.tally.text()) == ([("a", "Done"), ("b", "Failed")], "2 scans: 1 done, 1 failed")
    (found,) = csv.DictReader((tmp_path / "out" / "objects.csv").read_text().splitlines())
    assert (found["id"], found["pixels"]) == ("a_01", "240")

    user.press(batch.watching)
    user.press(batch.start)
    glaring = striped_scene(3)[0]
    glaring[:3, :, 5] = 2
    shutil.move(write_capture(tmp_path / "staging", glaring, "c").parents[1], camera)
    user.qtbot.waitUntil(lambda: ("c", "Done, to check") in rows() and not batch.picture.image.isNull(), timeout=60_000)
    assert (batch.title.text(), batch.remark.text()) == ("c", "About 12.5% of the pixels are saturated.")
    user.qtbot.keyClick(batch, Qt.Key.Key_Escape)
    user.press("Hide and carry on")
    assert batch.isHidden()
    user.choose(user.window.commands.batch)
    assert batch.worker.busy  # and closing the main window must end it


def test_the_bundle_is_previewed_exported_and_repeated(clustered, home):
    user = clustered
    find_stripes(user)
    user.choose(user.window.commands.export_bundle)
    dialog = user.showing(ExportDialog)
    wide = dialog.preview.image.size()
    dialog.page.fields["figure_width"].setFocus()
    user.type_into(dialog.page.fields["figure_width"], "88.9")
    assert dialog.preview.image.height() > 2 * wide.height()
    user.press(dialog.confirm)
    (folder,) = (home / "Cubelens").iterdir()
    assert {"methods.txt", "objects.csv", "scan_figure.pdf", "scan_labels.tif"} <= {
        path.name for path in folder.iterdir()
    }
    assert Image.open(folder / "scan_figure.png").width == 1050
    assert cubelens.repeat(folder).sentence == "The model was fitted again from the scans. The labels are identical."


def test_views_are_copied_as_pictures_and_tables_as_text(clustered):
    user, clipboard = clustered, QApplication.clipboard()
    user.choose(user.window.commands.copy)
    copied = pixels(clipboard.image())
    assert copied.shape[1] / copied.shape[0] == pytest.approx(30 / 24, abs=0.02)
    np.testing.assert_allclose(copied[len(copied) // 2, copied.shape[1] // 2], user.colour_at(12, 15), atol=6)
    user.select(user.window.viewer.mode, "One band")
    user.choose(user.window.commands.copy)
    assert 30 < clipboard.image().width() - copied.shape[1] < 3 * user.window.viewer.colour_bar.width() + 30
    user.choose_in(user.window.inspector.plot, "Copy")
    assert clipboard.image().width() == pytest.approx(3 * user.window.inspector.plot.width(), rel=0.05)
    find_stripes(user)
    user.rename(user.window.object_table.table, 0, 0, "=1+1")
    user.choose_in(user.window.object_table.table, "Copy")
    assert clipboard.text().splitlines()[1].split("\t")[:2] == ["'=1+1", "240 px"]


def test_help_opens_the_manual_at_the_current_tab_and_its_links_work(user):
    for title, page in PAGES.items():
        user.open_tab(title)
        user.choose(user.window.commands.manual)
        browser = user.showing(Manual).browser
        assert browser.toPlainText().startswith((FOLDER / page).read_text("utf-8").partition("\n")[0][2:])
    assert PAGES.keys() == user.window.tabs.buttons.keys()
    browser.setSource(QUrl("scans.md#what-is-left-out"))
    assert browser.textCursor().block().text() == "What is left out"


def test_the_window_sends_a_batch_to_a_cluster(clustered, capture, tmp_path):
    from distributed import LocalCluster

    user = clustered
    user.choose(user.window.commands.batch)
    batch = user.showing(BatchWindow)
    places = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with LocalCluster(n_workers=1, threads_per_worker=1, silence_logs=50, **places) as cluster:
        user.press(batch.findChild(Folded).toggle)
        for field, text in (
            (batch.scans, capture),
            (batch.results, tmp_path / "out"),
            (batch.scheduler, cluster.scheduler_address),
        ):
            user.type_into(field, str(text))
        user.press(batch.start)
        user.qtbot.waitUntil(lambda: not batch.worker.busy, timeout=60_000)
        assert cluster.scheduler.n_tasks == 1
    np.testing.assert_array_equal(np.array(Image.open(tmp_path / "out" / "scan_labels.tif")), user.workspace.run.labels)
