"""Exports are all or nothing, and clear away what a killed one left."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cubelens
from cubelens import CubelensError
from cubelens.cli import main
from cubelens.engine.core import files
from cubelens.engine.core.files import scratch_folder, sweep_scratch, write_files
from tests.helpers import striped_scene, write_capture
from tests.holding import held


def texts(**by_name):
    return {name: lambda path, text=text: path.write_text(text) for name, text in by_name.items()}


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def test_an_export_over_a_held_file_changes_nothing_and_names_it(tmp_path, capsys):
    scan, out = write_capture(tmp_path, striped_scene(3)[0]), tmp_path / "out"
    cubelens.export(cubelens.cluster(scan, 2), out)
    before = contents(out)
    with held(out / "clusters.csv", readable=True):
        assert main(["cluster", str(scan), "--out", str(out), "--overwrite"]) == 1
    assert "clusters.csv" in capsys.readouterr().err
    assert contents(out) == before


def test_files_that_were_moved_in_are_taken_back_when_the_last_is_held(tmp_path):
    write_files(tmp_path, texts(a="old", c="old"))
    with held(tmp_path / "c", readable=True), pytest.raises(CubelensError, match=r"Cannot replace .*c: .*another prog"):
        write_files(tmp_path, texts(a="new", b="new", c="new"), overwrite=True)
    assert contents(tmp_path) == {"a": b"old", "c": b"old"}


@pytest.mark.skipif(sys.platform != "win32", reason="elsewhere, a read-only file can be replaced")
def test_a_read_only_file_is_kept(tmp_path):
    write_files(tmp_path, texts(a="old"))[0].chmod(0o444)
    with pytest.raises(CubelensError, match="read-only"):
        write_files(tmp_path, texts(a="new", b="new"), overwrite=True)
    assert contents(tmp_path) == {"a": b"old"}


def test_a_folder_in_the_way_is_kept(tmp_path):
    write_files(tmp_path / "b", texts(mine="mine"))
    with pytest.raises(CubelensError, match="Cannot replace"):
        write_files(tmp_path, texts(a="new", b="new", c="new"), overwrite=True)
    assert (contents(tmp_path), contents(tmp_path / "b")) == ({"b": False}, {"mine": b"mine"})


def test_the_next_export_sweeps_a_killed_one_but_not_a_living_one(tmp_path):
    script = (
        "import sys, pathlib; from cubelens.engine.core.files import write_files\n"
        "write = lambda path: (path.write_text('half'), print(flush=True), sys.stdin.read())\n"
        "write_files(pathlib.Path(sys.argv[1]), {'cube': write})"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) as other, scratch_folder(tmp_path) as ours:
        assert other.stdout.readline()
        with ThreadPoolExecutor() as pool:
            pool.submit(write_files, tmp_path, texts(a="a")).result()
        assert (len(list(tmp_path.rglob("cube"))), ours.exists()) == (1, True)
        other.kill()
    write_files(tmp_path, texts(b="b"))
    assert contents(tmp_path) == {"a": b"a", "b": b"b"}


def test_files_that_a_killed_export_had_set_aside_are_put_back(tmp_path):
    write_files(tmp_path, texts(a="old", b="old"))
    script = (
        "import os, sys, pathlib; from cubelens.engine.core import files; move = files.move\n"
        "files.move = lambda a, b: (move(a, b), os._exit(9))\n"
        "files.write_files(pathlib.Path(sys.argv[1]), dict.fromkeys('ab', pathlib.Path.touch), overwrite=True)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path], input=b"", capture_output=True).returncode == 9
    write_files(tmp_path, texts(c="c"))
    assert contents(tmp_path) == {"a": b"old", "b": b"old", "c": b"c"}


def test_an_export_outlives_a_sweep_that_comes_just_before_its_lock(tmp_path, monkeypatch):
    lock_of, swept = files._lock_of, []

    def overtaken(scratch):
        lock = lock_of(scratch)
        if not swept:
            swept.append(scratch)
            monkeypatch.setattr(lock, "acquire", lambda acquire=lock.acquire, **_: (sweep_scratch(tmp_path), acquire()))
        return lock

    monkeypatch.setattr(files, "_lock_of", overtaken)
    with scratch_folder(tmp_path) as scratch:
        assert (scratch.is_dir(), swept[0].exists()) == (True, False)


def test_a_name_that_begins_with_a_tilde_but_is_no_user_s_is_an_ordinary_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cubelens.export_cube(cubelens.open_cube(cube := np.arange(24.0).reshape(2, 3, 4)), "~old.hdr")
    cubelens.save_model(cubelens.cluster(cube + 1, 2).model, "~old.h5")
    assert (tmp_path / "~old.h5").exists()
    assert cubelens.load_model("~old.h5").apply("~old.hdr").labels.shape == (2, 3)
