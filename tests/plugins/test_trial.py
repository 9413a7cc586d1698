"""Plugins are tried in a child process, and only by what needs them."""

import os
import subprocess
import sys

import pytest

import cubelens
from cubelens import CubelensError
from cubelens.cli import main
from cubelens.plugins import registry
from tests.helpers import striped_scene, write_capture
from tests.plugins.misbehaving import SPIN, environment, write_plugin

NOTE_PROCESS = "with Path(__file__).with_name('loads').open('a') as file: print(os.getpid(), file=file)"


def python(folder, *arguments):
    """Run Python in a process of its own, which a plugin that got past its trial would take down."""
    settings = environment(folder) | {"CUBELENS_PLUGIN_SECONDS": "1"}
    return subprocess.run([sys.executable, *arguments], env=settings, capture_output=True, text=True, timeout=100)


def test_plugins_that_crash_or_hang_on_import_are_named_and_the_others_load(tmp_path):
    crashed, hung = "it crashed or ended the process", "it did not finish loading in 1 s"
    faults = {
        "b": ("os._exit(0)", f"b.py: {crashed}"),
        "c": ("os.abort()", f"c.py, line 5: {crashed}"),
        "d": (SPIN, f"d.py, line 5: {hung}"),
        "e": ("input()", f"e.py, line 5: {hung}"),
    }
    for name in "abcdez":
        write_plugin(tmp_path / "plugins", name, faults.get(name, [""])[0])
    listing = python(tmp_path / "plugins", "-m", "cubelens", "plugins")
    assert listing.returncode == 0
    rows = listing.stdout.splitlines()[-7:-1]
    assert [row.split()[0] for row in rows] == ["a", *["FAILED"] * 4, "z"]
    for row, (_, message) in zip(rows[1:], faults.values(), strict=False):
        assert message in row


def test_a_script_hears_of_an_installed_package_that_crashes_and_goes_on(tmp_path):
    write_plugin(site := tmp_path / "site", "crashing", "os.abort()")
    (about := site / "crashing-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Name: crashing\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[cubelens.measures]\ncrashing = crashing:Mine\n")
    write_plugin(tmp_path / "plugins")
    code = "import sys, cubelens; sys.path.append(sys.argv[1]); print(cubelens.measure('mine').title)"
    script = python(tmp_path / "plugins", "-c", code, site)
    assert (script.returncode, script.stdout) == (0, "Mine 1\n")
    assert "Package crashing 1.0 (crashing): it crashed" in script.stderr


def test_sound_plugins_share_one_child_and_none_is_started_without_them(plugin_folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "Popen", lambda *_, **__: pytest.fail("A process was started."))
        registry.reload()
    for name in "ab":
        write_plugin(plugin_folder, name, NOTE_PROCESS)
    assert not registry.reload().problems
    first, second, *own = map(int, (plugin_folder / "loads").read_text().split())
    assert first == second != os.getpid()
    assert own == [os.getpid()] * 2


def test_a_plugin_that_loads_the_plugins_starts_no_chain_of_children(plugin_folder):
    write_plugin(plugin_folder, top=f"{NOTE_PROCESS}\nimport cubelens; cubelens.measure('other')")
    with pytest.raises(CubelensError, match=r"line 6: .*only what is built in"):
        cubelens.measure("mine")
    assert len((plugin_folder / "loads").read_text().split()) == 2


def test_plugins_load_with_a_warning_where_no_child_can_be_started(plugin_folder, monkeypatch, caplog):
    write_plugin(plugin_folder)
    monkeypatch.setattr(sys, "executable", str(plugin_folder / "nonesuch"))
    assert cubelens.measure("mine").label == "Mine"
    assert "loaded untried" in caplog.text


def test_commands_that_need_no_plugin_load_none(plugin_folder, tmp_path, capsys):
    write_plugin(plugin_folder, top=NOTE_PROCESS)
    scan, out = str(write_capture(tmp_path, striped_scene(3)[0])), tmp_path / "out"
    for command in (
        ["info", scan],
        ["convert", scan, "--out", f"{out}.h5"],
        ["cluster", scan, "--out", str(out), "--measure", "gamma", "--gamma", "2"],
        ["apply", str(out / "model.h5"), scan, "--out", str(tmp_path / "batch")],
    ):
        assert main(command) == 0
    for command in (["--version"], ["--help"], ["demo", "--help"], ["info", scan, "--nonesuch"]):
        with pytest.raises(SystemExit):
            main(command)
    assert not (plugin_folder / "loads").exists()

    with pytest.raises(SystemExit):
        main(["cluster", "--help"])
    assert {"mine;", "--weight"} <= set(capsys.readouterr().out.split())
    assert main(["map", scan, "--out", str(out), "--weight", "2"]) == 1
    assert "--weight needs --measure" in capsys.readouterr().err
