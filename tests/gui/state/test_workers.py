"""Work runs off the GUI thread and in order. It can be cancelled, and closing waits for what must finish."""

import errno
import threading

import numpy as np
import pytest

from cubelens.engine.export import images
from cubelens.engine.io.raster import FileRaster


def test_cancel_stops_a_run_and_the_next_one_works(user, capture, monkeypatch):
    user.drop(capture)
    reading, go_on, read = threading.Event(), threading.Event(), FileRaster.read

    def slow_read(*arguments):
        reading.set()
        go_on.wait(10)
        return read(*arguments)

    monkeypatch.setattr(FileRaster, "read", slow_read)
    user.cluster(wait=False)
    user.wait_until(reading.is_set)
    user.press("Cancel", wait=False)
    go_on.set()
    user.wait()
    assert (user.workspace.run, user.notices(), user.sees("progress")) == (None, "", False)
    user.cluster()
    assert user.workspace.run


def test_no_file_is_read_on_the_gui_thread(user, capture, monkeypatch):
    threads, read = set(), FileRaster.read
    monkeypatch.setattr(FileRaster, "read", lambda *args: threads.add(threading.get_ident()) or read(*args))
    user.drop(capture)
    user.cluster()
    user.click_at(3, 3)
    user.show("One band")
    assert threads
    assert threading.get_ident() not in threads


def test_a_run_builds_on_the_job_queued_before_it(clustered):
    clustered.click_row("legend", 0)
    clustered.press("Keep", wait=False)
    clustered.cluster()
    assert np.mean(clustered.workspace.result.labels > 0) == pytest.approx(1 / 3)


def test_closing_waits_for_an_export(clustered, home, monkeypatch):
    go_on, write = threading.Event(), images.write_label_tiff
    monkeypatch.setattr(images, "write_label_tiff", lambda *arguments: go_on.wait(10) and write(*arguments))
    clustered.export(wait=False)
    assert not clustered.close()
    go_on.set()
    clustered.wait_until(lambda: not clustered.has_window)
    assert len(list(home.glob("Cubelens/*/scan_labels.tif"))) == 1


def test_the_window_stays_open_if_an_export_fails_while_it_is_closing(clustered, monkeypatch):
    go_on = threading.Event()

    def fail_slowly(*_):
        go_on.wait(10)
        raise OSError(errno.ENOSPC, "No room")

    monkeypatch.setattr(images, "write_label_tiff", fail_slowly)
    clustered.export(wait=False)
    clustered.close()
    go_on.set()
    clustered.wait()
    assert clustered.has_window
    assert "No room" in clustered.notices()
