"""Work is never lost."""

import errno
import shutil
import threading

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QMessageBox

import cubelens
from cubelens.engine.export import images
from cubelens.engine.project import folder as folder_module
from cubelens.gui.widgets.swatch_list import NAME
from tests.engine.project.example import described, example_experiment
from tests.gui.user import User
from tests.helpers import striped_scene, write_capture


def save_as(user, folder):
    user.choose(user.window.projects.save_as)
    user.pick_file(folder)


@pytest.fixture
def project(clustered, tmp_path):
    save_as(clustered, tmp_path / "trial")
    return tmp_path / "trial.cubelens"


def test_changes_are_saved_as_they_are_made_and_come_back(clustered, project, home):
    clustered.rename(clustered.window.legend.list, 0, NAME, "Leaf")
    clustered.draw("rectangle", (2, 2), (8, 8))
    clustered.choose(clustered.window.commands.turn)
    before = described(clustered.workspace.experiment)
    assert described(cubelens.load_project(project)) == before
    assert not list(home.glob("data/unsaved/*"))
    clustered.restart()
    clustered.drop(project)
    assert described(clustered.workspace.experiment) == before
    assert clustered.window.legend.list.topLevelItem(0).text(NAME) == "Leaf"
    assert clustered.window.windowTitle() == "scan – trial – Cubelens"


def test_a_run_keeps_the_name_that_it_is_given(clustered, project, home):
    runs = clustered.window.runs
    clustered.rename(runs, 0, 0, "  <b>Day 1/2 ")
    clustered.choose(clustered.window.commands.export)
    assert [path.name for path in (home / "Cubelens").iterdir()] == ["scan - _b_Day 1_2"]
    assert clustered.window.compare.list.topLevelItem(0).text(0) == "<b>Day 1/2"

    clustered.choose_in(runs, "Rename")
    clustered.qtbot.keyClicks(clustered.showing(QLineEdit, runs), "Day")
    clustered.choose(clustered.window.commands.run)  # it arrives while the name is half typed
    clustered.qtbot.keyClicks(editor := clustered.showing(QLineEdit, runs), " 2")
    clustered.qtbot.keyClick(editor, Qt.Key.Key_Return)
    clustered.qtbot.waitUntil(lambda: runs.topLevelItemCount() == 2)
    clustered.restart()
    clustered.drop(project)
    runs = clustered.window.runs
    assert [runs.topLevelItem(row).text(0) for row in range(2)] == ["Gamma 0.5, 3 clusters", "Day 2"]
    clustered.rename(runs, 1, 0, " ")
    assert runs.topLevelItem(1).text(0) == "Gamma 0.5, 3 clusters"
    clustered.choose(clustered.window.commands.undo)
    assert [run.name for run in cubelens.load_project(project).runs] == ["Day 2", ""]


def test_every_kind_of_work_is_shown_on_opening(user, tmp_path):
    project = folder_module.Project.create(tmp_path / "p")
    project.save(example_experiment(tmp_path / "scans"))
    project.close()
    user.drop(tmp_path / "p" / "project.json")
    window = user.window
    assert user.notices() == ""
    assert [tree.topLevelItemCount() for tree in (window.scans, window.regions, window.runs)] == [2, 1, 4]
    assert [row.id for row in window.object_table.model.rows] == ["a_02", "007", "b_A1", "b_A2", "b_A3", "b_A4"]
    assert window.prepare.bands.fields["bad_bands"].text() == "700"
    user.click_item(window.legend.list, 0, NAME)
    user.press("Split in")
    assert len(user.workspace.run.model.legend) == 4


def test_work_without_a_project_is_offered_after_a_crash(clustered, home, tmp_path):
    clustered.rename(clustered.window.legend.list, 0, NAME, "Leaf")
    before, (live,) = described(clustered.workspace.experiment), home.glob("data/unsaved/*")
    as_left_by_a_crash = shutil.copytree(live, tmp_path / "crash")
    second = User(clustered.qtbot)
    assert second.notices() == ""  # work that a window still has is not on offer
    second.quit()
    clustered.quit()
    shutil.rmtree(live)
    as_left_by_a_crash.rename(live)
    clustered.start()
    assert "scan, 1 run" in clustered.notices()
    clustered.press("Restore")
    assert described(clustered.workspace.experiment) == before


def test_merely_looking_at_a_scan_leaves_nothing_behind(user, capture, home):
    user.drop(capture)
    user.restart()
    assert (user.notices(), list(home.glob("data/unsaved/*"))) == ("", [])


def test_a_new_project_keeps_the_old_work_until_it_is_deleted(clustered, home):
    clustered.choose(clustered.window.projects.new)
    assert clustered.window.welcome.isVisible()
    clustered.restart()
    clustered.press("Delete…")
    assert len(list(home.glob("data/unsaved/*"))) == 1
    clustered.press("Delete")
    assert not list(home.glob("data/unsaved/*"))


def test_deleting_is_undone_on_disk_too(clustered, project):
    before = described(clustered.workspace.experiment)
    clustered.choose_in(clustered.window.runs, "Delete run")
    clustered.choose_in(clustered.window.scans, "Remove from the list")
    assert cubelens.load_project(project).runs == cubelens.load_project(project).scans == ()
    clustered.press("Undo")
    clustered.press("Undo")
    assert described(cubelens.load_project(project)) == before


def test_a_second_window_gets_a_copy(clustered, project):
    second = User(clustered.qtbot)
    second.drop(project)
    assert "open in another Cubelens window" in second.notices()
    clustered.rename(clustered.window.legend.list, 0, NAME, "first")
    second.rename(second.window.legend.list, 0, NAME, "second")
    assert cubelens.load_project(second.window.keeper.store.folder).runs[0].model.legend[0].name == "second"
    second.quit()
    assert cubelens.load_project(project).runs[0].model.legend[0].name == "first"


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_failed_save_keeps_the_result_and_offers_another_place(clustered, project, tmp_path, monkeypatch, code):
    write = folder_module.write_run_file

    def refuse(run, path):
        write(run, path)
        if path.is_relative_to(project):
            raise OSError(code, "No room")

    monkeypatch.setattr(folder_module, "write_run_file", refuse)
    clustered.press("Run")
    assert "No room. Your work is still here" in clustered.notices()
    assert "NOT SAVED" in clustered.window.status.saving.text()
    assert len(cubelens.load_project(project).runs) == 1
    assert not clustered.window.close()
    clustered.wait()
    assert "only in this window" in clustered.showing(QMessageBox).text()
    clustered.press("Cancel")
    clustered.press("Save elsewhere…")
    clustered.pick_file(tmp_path / "usb")
    assert len(cubelens.load_project(tmp_path / "usb.cubelens").runs) == 2
    assert "Saved" in clustered.window.status.saving.text()


def test_a_newer_project_is_refused_untouched_and_the_work_in_hand_stays(clustered, tmp_path):
    (tmp_path / "p").mkdir()
    (tmp_path / "p" / "project.json").write_text('{"format": "cubelens-project", "format_version": 99}')
    clustered.drop(tmp_path / "p")
    assert "newer Cubelens" in clustered.notices()
    assert [path.name for path in (tmp_path / "p").iterdir()] == ["project.json"]
    assert clustered.workspace.result


def test_a_moved_scan_shows_its_results_and_is_relinked(clustered, project, capture, tmp_path):
    colour = clustered.workspace.run.model.legend[clustered.workspace.result.labels[5, 5] - 1].rgb
    clustered.quit()
    (tmp_path / "archive").mkdir()
    capture.rename(tmp_path / "archive" / "scan")
    clustered.start()
    clustered.drop(project)
    assert "Offline: scan" in clustered.notices()
    np.testing.assert_array_equal(clustered.colour_at(5, 5), colour)
    assert len(clustered.window.inspector.plot.curves) == 3
    assert not clustered.window.cluster.run_button.isEnabled()
    clustered.press("Search a folder…")
    clustered.pick_file(tmp_path / "archive")
    assert (clustered.window.offline.isVisible(), clustered.workspace.is_outdated) == (False, False)
    assert cubelens.load_project(project).scans[0].cube


def test_a_scan_that_is_overwritten_is_noticed_and_its_run_marked(clustered, capture):
    write_capture(capture.parent, striped_scene(2)[0])
    clustered.press("Run")
    assert "has changed since it was opened" in clustered.notices()
    clustered.drop(capture)
    assert "Changed on disk, or now read differently: scan" in clustered.notices()
    assert clustered.window.legend.outdated.isVisible()
    clustered.press("Run")
    assert not clustered.window.legend.outdated.isVisible()


def test_closing_waits_for_an_export(clustered, home, monkeypatch):
    go_on, write = threading.Event(), images.write_label_tiff
    monkeypatch.setattr(images, "write_label_tiff", lambda *arguments: go_on.wait(10) and write(*arguments))
    clustered.press("Export", wait=False)
    assert not clustered.window.close()
    go_on.set()
    clustered.qtbot.waitUntil(clustered.window.isHidden, timeout=30_000)
    assert len(list(home.glob("Cubelens/*/scan_labels.tif"))) == 1


def test_switching_project_waits_for_a_save_that_then_fails(clustered, monkeypatch):
    go_on = threading.Event()

    def fail_slowly(*_):
        go_on.wait(10)
        raise OSError(errno.ENOSPC, "No room")

    monkeypatch.setattr(folder_module, "write_run_file", fail_slowly)
    clustered.press("Run", wait=False)
    clustered.qtbot.waitUntil(lambda: len(clustered.workspace.experiment.runs) == 2)
    clustered.window.projects.new.trigger()
    go_on.set()
    clustered.wait()
    assert len(clustered.workspace.experiment.runs) == 2
    clustered.press("Lose them")
    assert clustered.window.welcome.isVisible()


def test_a_change_of_calibration_counts_as_work(user, capture):
    user.drop(capture)
    user.open_tab("Prepare")
    user.type_into(user.window.prepare.calibration.forms[0].fields["panel"], "0.5")
    user.restart()
    user.press("Restore")
    assert user.workspace.scan.source.options.panel == 0.5


def test_the_window_stays_open_if_an_export_fails_while_it_is_closing(clustered, monkeypatch):
    go_on = threading.Event()

    def fail_slowly(*_):
        go_on.wait(10)
        raise OSError(errno.ENOSPC, "No room")

    monkeypatch.setattr(images, "write_label_tiff", fail_slowly)
    clustered.press("Export", wait=False)
    clustered.window.close()
    go_on.set()
    clustered.wait()
    assert clustered.window.isVisible()
    assert "No room" in clustered.notices()


def test_noticing_a_change_on_disk_is_no_undo_step(clustered, capture):
    clustered.press("Undo")
    write_capture(capture.parent, striped_scene(2)[0])
    clustered.drop(capture)
    clustered.press("Redo")
    assert clustered.workspace.is_outdated
