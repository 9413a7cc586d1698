"""Files that a camera or a spreadsheet holds."""

from contextlib import ExitStack

import h5py
import numpy as np
import pytest

import cubelens
from cubelens import CubelensError
from cubelens.cli import main
from cubelens.engine.batch import running
from tests.engine.batch.batches import SCENE, column, contents, until, watching
from tests.helpers import write_capture
from tests.holding import held


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(running, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(running, "SETTLE_SECONDS", 0.05)


@pytest.mark.parametrize("file", ["tray1.raw", "tray1.hdr", "WHITEREF_tray1.raw"])
def test_a_batch_leaves_a_held_capture_waiting_and_the_next_does_it(model, scans, tmp_path, file, capsys):
    cubelens.save_model(model, tmp_path / "model.h5")
    command = ["apply", str(tmp_path / "model.h5"), str(scans), "--out", str(out := tmp_path / "out")]
    with held(scans / "tray1" / "capture" / file, readable=False):
        assert main(command) == 1
    assert "3 scans done, 1 waiting." in capsys.readouterr().out
    assert column(out, "status") == ["done", "waiting", "done", "done"]
    assert f"Cannot read tray1/capture/{file}" in column(out, "remark")[1].replace("\\", "/")
    assert main(command) == 0
    assert column(out, "status") == ["done"] * 4


@pytest.mark.parametrize("suffix", [".h5", ".npy"])
def test_a_held_file_of_another_format_waits_too(tmp_path, suffix):
    (file := tmp_path / "scans" / f"a{suffix}").parent.mkdir()
    if suffix == ".npy":
        np.save(file, SCENE)
    else:
        with h5py.File(file, "w") as stored:
            stored["cube"] = SCENE
    job = cubelens.cluster(cubelens.open_cube(file, axes="yxb"), 3).model, file.parent, tmp_path / "out"
    with held(file, readable=False):
        assert [outcome.status for outcome in cubelens.batch(*job)] == ["waiting"]
    assert [outcome.status for outcome in cubelens.batch(*job)] == ["done"]


@pytest.mark.parametrize("is_name_reused", [False, True])
def test_a_watch_waits_for_a_held_capture(model, tmp_path, is_name_reused):
    camera, out = tmp_path / "camera", tmp_path / "camera" / "results"
    if is_name_reused:
        cubelens.batch(model, write_capture(camera, SCENE, "a", seed=5), out, ["labels", "envi"])
    file = write_capture(camera, SCENE, "a").with_suffix(".raw")
    with ExitStack() as hold:
        hold.enter_context(held(file, readable=False))
        with watching(model, camera) as heard:
            until(lambda: any("Cannot read" in news.remark for news in heard))
            assert {news.status for news in heard} == {"waiting"}
            hold.close()
            until(lambda: column(out, "status") == ["done"] * (1 + is_name_reused))


def test_a_held_file_stops_the_replacement_of_another_models_results_with_nothing_changed(model, scans, tmp_path):
    cubelens.batch(model, scans, out := tmp_path / "out")
    before, other = (contents(out), contents(out / ".batch")), cubelens.cluster(scans / "tray0", 2).model
    with held(out / "clusters.csv", readable=True), pytest.raises(CubelensError, match=r"clusters\.csv.*another prog"):
        cubelens.batch(other, scans, out, overwrite=True)
    with held(out / "tray3_labels.tif", readable=True), pytest.raises(CubelensError, match=r"tray3_labels\.tif"):
        cubelens.batch(other, scans, out, overwrite=True)
    assert (contents(out), contents(out / ".batch")) == before
    assert not list(out.glob(".writing-*"))


def test_an_open_table_is_behind_and_catches_up(model, scans, tmp_path, caplog):
    cubelens.batch(model, scans / "tray0", out := scans / "results", ["labels", "envi"])
    with held(out / "scans.csv", readable=True), held(out / "prototypes.csv", readable=True):
        outcomes = cubelens.batch(model, scans, out, ["labels", "envi"])
    assert [outcome.status for outcome in outcomes] == ["done"] * 4
    assert "scans.csv is open in another program, so it is behind" in caplog.text
    assert (len(column(out, "scan")), len(set(column(out, "scan", "objects.csv")))) == (1, 4)
    with ExitStack() as hold:
        hold.enter_context(held(out / "scans.csv", readable=True))
        with watching(model, scans) as heard:
            until(lambda: any("behind" in news.remark for news in heard))
            hold.close()
            until(lambda: column(out, "status") == ["done"] * 4)
