"""What differs on Windows: shells that leave wildcards alone, programs with no console, and conda's libraries."""

import os
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import pytest

import cubelens
from cubelens.cli import console, main, scans, wildcards, window
from tests.helpers import striped_scene


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Work in a folder whose scans a.npy and b.npy lie in `day [1]`, with a shell that expands nothing."""
    monkeypatch.setattr(wildcards, "SHELL_EXPANDS", False)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "day [1]").mkdir()
    for name in ("b", "a", "._a"):
        np.save(tmp_path / "day [1]" / f"{name}.npy", striped_scene(3)[0])
    return tmp_path


READING = ["--axes", "yxb", "--quantity", "reflectance"]


def test_wildcards_are_expanded_in_order_and_brackets_are_letters(folder, capsys):
    assert main(["info", "day [1]/*.npy", *READING]) == 0
    assert [line for line in capsys.readouterr().out.splitlines() if not line.startswith(" ")] == ["a", "b"]


def test_wildcards_are_expanded_for_every_kind_of_path(folder, capsys):
    assert main(["cluster", "day*/?.npy", "--clusters", "3", "--out", "fit", *READING]) == 0
    assert main(["apply", "fit/*.h5", str(folder / "day*" / "?.npy"), "--out", "batch", *READING]) == 0
    assert "2 scans done" in capsys.readouterr().out
    assert main(["compare", "*/a_labels.tif"]) == 0


def test_the_window_gets_the_matches(folder, monkeypatch):
    opened = []
    monkeypatch.setattr(window, "open_window", lambda arguments: opened.extend(arguments.paths))
    assert main(["day*/*.npy"]) == 0
    assert opened == [Path("day [1]", "a.npy"), Path("day [1]", "b.npy")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("info *.hdr", "No file matches *.hdr."), ("info day* --white day*/*.npy", "matches 2 files, but only one")],
)
def test_a_pattern_that_matches_too_few_or_too_many_is_refused(folder, capsys, arguments, message):
    assert main(arguments.split()) == 1
    assert message in capsys.readouterr().err


def test_a_text_that_is_no_path_keeps_its_star(folder, capsys):
    assert main(["info", "day*/a.npy", "--bad-bands", "day*", *READING]) == 1
    assert "day*" in capsys.readouterr().err


@pytest.fixture
def windowed(monkeypatch):
    """Return a function that runs a command with no standard streams, and returns its status and its messages."""

    def run(*arguments):
        shown = []
        monkeypatch.setattr(console, "show_message", shown.append)
        with redirect_stdout(None), redirect_stderr(None):
            return main(arguments), shown

    return run


def test_without_a_console_a_command_does_its_work_in_silence(folder, windowed):
    assert windowed("cluster", "day [1]", "--clusters", "3", "--out", "fit", *READING) == (0, [])
    assert windowed("apply", "fit/model.h5", "day [1]", "--out", "batch", *READING) == (0, [])
    assert len(cubelens.load_model(folder / "batch" / "model.h5").means) == 3


def test_without_a_console_a_bad_path_is_shown_in_a_message_box(windowed):
    assert windowed("gone.hdr") == (1, ["gone.hdr is neither a command nor a file. See cubelens --help."])


def test_without_a_console_a_bad_option_is_shown_in_a_message_box(windowed):
    status, (message,) = windowed("--dmeo")
    assert status == 2
    assert "unrecognized arguments: --dmeo" in message


def test_without_a_console_a_crash_is_shown_in_a_message_box(windowed, monkeypatch):
    monkeypatch.setattr(scans, "info", lambda _: 1 / 0)
    status, (message,) = windowed("info", "scan")
    assert status == 1
    assert message.endswith("ZeroDivisionError: division by zero")


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows has an ICU of its own")
def test_qt_loads_although_another_icu_would_be_found_first(tmp_path):
    shutil.copy(Path(os.environ["SYSTEMROOT"], "System32", "version.dll"), tmp_path / "icuuc.dll")
    code = (
        "import ctypes, os, sys; os.add_dll_directory(sys.argv[1]); import cubelens.gui.shell.app\n"
        "name = ctypes.create_unicode_buffer(1000)\n"
        "ctypes.windll.kernel32.GetModuleFileNameW(ctypes.c_void_p(ctypes.WinDLL('icuuc.dll')._handle), name, 1000)\n"
        "print(name.value)"
    )
    loaded = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True, check=True).stdout
    assert Path(loaded.strip()).parent.name.lower() == "system32"
