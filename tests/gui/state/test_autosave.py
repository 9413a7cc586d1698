"""Work is saved as it is done, and is never lost."""

import errno
import shutil
import threading

import pytest
from PySide6.QtWidgets import QMessageBox

import cubelens
from cubelens.engine.project import folder as folder_module
from tests.engine.project.example import described
from tests.gui.user import User


def test_changes_are_saved_as_they_are_made_and_come_back(clustered, project, home):
    clustered.edit("legend", 0, "Leaf")
    clustered.draw("Rectangle", (2, 2), (8, 8))
    clustered.choose("Turn right")
    before = described(clustered.workspace.experiment)
    assert described(cubelens.load_project(project)) == before
    assert not list(home.glob("data/unsaved/*"))
    clustered.reopen(project)
    assert described(clustered.workspace.experiment) == before
    assert clustered.names("legend")[0] == "Leaf"
    assert clustered.title == "scan – trial – Cubelens"


def test_work_without_a_project_is_offered_after_a_crash(clustered, home, tmp_path):
    clustered.edit("legend", 0, "Leaf")
    before, (live,) = described(clustered.workspace.experiment), home.glob("data/unsaved/*")
    as_left_by_a_crash = shutil.copytree(live, tmp_path / "crash")
    second = User()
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
    clustered.choose("New project")
    assert clustered.sees("welcome")
    clustered.restart()
    clustered.press("Delete…")
    assert len(list(home.glob("data/unsaved/*"))) == 1
    clustered.press("Delete")
    assert not list(home.glob("data/unsaved/*"))


def test_deleting_is_undone_on_disk_too(clustered, project):
    before = described(clustered.workspace.experiment)
    clustered.choose("Delete run", "runs")
    clustered.choose("Remove from the list", "scans")
    assert cubelens.load_project(project).runs == cubelens.load_project(project).scans == ()
    clustered.undo()
    clustered.undo()
    assert described(cubelens.load_project(project)) == before


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_failed_save_keeps_the_result_and_offers_another_place(clustered, project, tmp_path, monkeypatch, code):
    write = folder_module.write_run_file

    def refuse(run, path):
        write(run, path)
        if path.is_relative_to(project):
            raise OSError(code, "No room")

    monkeypatch.setattr(folder_module, "write_run_file", refuse)
    clustered.cluster()
    assert "No room. Your work is still here" in clustered.notices()
    assert "NOT SAVED" in clustered.text("save status")
    assert len(cubelens.load_project(project).runs) == 1
    assert not clustered.close()
    clustered.wait()
    assert "only in this window" in clustered.showing(QMessageBox).text()
    clustered.press("Cancel")
    clustered.save("Save elsewhere…", tmp_path / "usb")
    assert len(cubelens.load_project(tmp_path / "usb.cubelens").runs) == 2
    assert "Saved" in clustered.text("save status")


def test_switching_project_waits_for_a_save_that_then_fails(clustered, monkeypatch):
    go_on = threading.Event()

    def fail_slowly(*_):
        go_on.wait(10)
        raise OSError(errno.ENOSPC, "No room")

    monkeypatch.setattr(folder_module, "write_run_file", fail_slowly)
    clustered.cluster(wait=False)
    clustered.wait_until(lambda: len(clustered.workspace.experiment.runs) == 2)
    clustered.choose("New project", wait=False)
    go_on.set()
    clustered.wait()
    assert len(clustered.workspace.experiment.runs) == 2
    clustered.press("Lose them")
    assert clustered.sees("welcome")


def test_a_change_of_calibration_counts_as_work(user, capture):
    user.drop(capture)
    user.enter("Panel reflectance", "0.5")
    user.restore()
    assert user.workspace.scan.source.options.panel == 0.5


def test_a_project_is_not_left_locked_if_the_user_stays_with_unsaved_changes(clustered, project, capture, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No room")

    clustered.choose("New project")
    clustered.drop(capture)
    monkeypatch.setattr(folder_module, "write_run_file", fail)
    clustered.cluster()
    clustered.drop(project)
    clustered.press("Cancel")
    clustered.drop(project)
    clustered.press("Lose them")
    assert (clustered.title, clustered.notices()) == ("scan – trial – Cubelens", "")
