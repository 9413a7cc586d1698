"""Running, resuming and watching a batch."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import tifffile

import cubelens
from cubelens import CubelensError
from cubelens.cli import main
from cubelens.engine.batch import running, task
from cubelens.engine.batch.folder import BatchFolder
from cubelens.engine.core.errors import Cancelled
from cubelens.engine.core.progress import Progress
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.selection.objects import Layout
from cubelens.engine.selection.settings import GridSettings
from tests.engine.batch.batches import SCENE, TRUTH, contents, table, until, watching
from tests.helpers import material_spectra, write_capture


def test_each_scan_is_treated_like_the_models_own_and_a_bad_one_stops_nothing(model, scans, tmp_path, capsys):
    (scans / "tray1" / "capture" / "tray1.raw").write_bytes(b"short")
    write_capture(scans / "later", SCENE[:, ::-1], "tray0")
    cubelens.save_model(model, tmp_path / "model.h5")
    out = tmp_path / "out"
    assert main(["apply", str(tmp_path / "model.h5"), str(scans), "--out", str(out)]) == 1
    assert "tray1: failed. tray1.raw is incomplete" in capsys.readouterr().err
    statuses = {row["scan"]: row["status"] for row in table(out / "scans.csv")}
    assert statuses == {
        "later_tray0": "done",
        "scans_tray0": "done",
        "tray1": "failed",
        "tray2": "done",
        "tray3": "done",
    }
    for name, path in (("later_tray0", "later/tray0"), ("scans_tray0", "tray0")):
        expected = model.apply(cubelens.open_cube(scans / path, panel=0.5)).labels
        np.testing.assert_array_equal(tifffile.imread(out / f"{name}_labels.tif"), expected)
        assert expected.all()
    objects = table(out / "objects.csv")
    assert [(row["id"], row["pixels"]) for row in objects[-2:]] == [("tray3_01", "240"), ("tray3_02", "240")]
    assert len(objects) == 8
    assert float(objects[-2]["400"]) == pytest.approx(0.5 * SCENE[:, :10, 0].mean(), abs=1e-3)
    assert str(tmp_path).encode() not in (out / "model.h5").read_bytes()


@pytest.mark.parametrize("kind", ["taught", "map", "mapping"])
def test_any_kind_of_model_runs_with_a_grid(kind, scans, tmp_path):
    cube, spectra = cubelens.open_cube(scans / "tray0"), SCENE.reshape(-1, 40)[::7]
    model = {
        "taught": lambda: cubelens.teach(cube, TRUTH + 1),
        "map": lambda: cubelens.train_map(cube, shape=(3, 3)),
        "mapping": lambda: cubelens.associate(spectra, spectra[:, 20], names=["middle"], wavelengths=cube.wavelengths),
    }[kind]()
    model = replace(
        model,
        batch_template=replace(
            model.batch_template, objects=GridSettings(rows=1, columns=2), layout=Layout((0, 24, 10, 30))
        ),
    )
    assert {outcome.status for outcome in cubelens.batch(model, scans, tmp_path / "out")} == {"done"}
    rows = table(tmp_path / "out" / "objects.csv")
    assert [row["id"] for row in rows[:3]] == ["tray0_A1", "tray0_A2", "tray1_A1"]
    if kind == "mapping":
        assert float(rows[2]["middle, from the mean spectrum"]) == pytest.approx(SCENE[:, 10:20, 20].mean(), abs=0.02)


def test_resuming_redoes_only_what_is_missing_or_changed(model, scans, tmp_path, monkeypatch):
    cubelens.batch(model, scans, whole := tmp_path / "whole")
    done, process, out = [], task._process, tmp_path / "out"
    monkeypatch.setattr(
        task, "_process", lambda model, one, step: (process(model, one, step), done.append(one.name))[0]
    )
    progress = Progress(lambda fraction, _: progress.cancel() if fraction > 0.6 else None)
    with pytest.raises(Cancelled):
        cubelens.batch(model, scans, out, progress=progress)
    assert [row["status"] for row in table(out / "scans.csv")] == ["done", "done", "waiting", "waiting"]
    cubelens.batch(cubelens.load_model(out / "model.h5"), scans, out)
    assert done == ["tray0", "tray1", "tray2", "tray3"]
    assert contents(out) == contents(whole)
    (out / "tray0_labels.tif").unlink()
    os.utime(scans / "tray2" / "capture" / "WHITEREF_tray2.raw", (1e9, 1e9))
    write_capture(scans / "more", SCENE, "tray3")
    outcomes = cubelens.batch(model, scans, out)
    assert sorted(done[4:]) == ["more_tray3", "tray0", "tray2"]
    assert "The white was taken" in next(outcome.remark for outcome in outcomes if outcome.name == "tray2")


def test_a_killed_batch_leaves_only_whole_files_and_resumes(model, scans, tmp_path):
    cubelens.batch(model, scans, whole := tmp_path / "whole")
    dying = (
        "import os, sys, cubelens; from cubelens.engine.core import files; move = files.move\n"
        "files.move = lambda a, b: os._exit(9) if b.name == 'tray1_labels.tif' else move(a, b)\n"
        "cubelens.batch(*sys.argv[1:])"
    )
    out = tmp_path / "out"
    assert subprocess.call([sys.executable, "-c", dying, whole / "model.h5", scans, out]) == 9
    assert "tray1_clusters.png" in contents(out)
    assert contents(out).items() <= contents(whole).items()
    cubelens.batch(whole / "model.h5", scans, out)
    assert contents(out) == contents(whole)
    assert not list(out.rglob(".writing*"))


def test_other_results_are_neither_replaced_nor_mixed_unasked(model, scans, tmp_path):
    other = cubelens.cluster(scans / "tray0", 2)
    cubelens.export(other, tmp_path / "export")
    cubelens.batch(model, scans, out := tmp_path / "out")
    before = contents(out)
    for folder, message in (
        (tmp_path / "export", r"already holds model\.h5"),
        (out, "another model's results for 4 scans"),
    ):
        with pytest.raises(CubelensError, match=message):
            cubelens.batch(other.model, scans, folder)
    with BatchFolder(out, model, [], overwrite=False).held(), pytest.raises(CubelensError, match="Another batch"):
        cubelens.batch(model, scans, out)
    assert contents(out) == before
    (out / "tray1_classes.hdr").write_text("mine")
    with pytest.raises(CubelensError, match=r"tray1_classes\.hdr"):
        cubelens.batch(model, scans, out, ["labels", "envi"])
    cubelens.batch(model, scans / "tray1", out, ["labels", "envi"], overwrite=True)
    assert contents(out)["tray2_labels.tif"] == before["tray2_labels.tif"]
    (out / "tray2_clusters.png").unlink()
    cubelens.batch(other.model, scans / "tray0", out, overwrite=True)
    assert [name for name in contents(out) if name.endswith((".tif", ".img"))] == ["tray0_labels.tif"]
    assert "objects.csv" not in contents(out)


def test_the_checks_name_saturation_unfamiliar_pixels_and_an_old_or_missing_white(model, tmp_path):
    glaring, alien = SCENE.copy(), SCENE.copy()
    glaring[:3, :, 5] = 2
    alien[:6] = material_spectra(9, 40)[2][::-1] * (1 + 0.5 * np.sin(np.arange(40) / 2))
    for name, scene in (("fine", SCENE), ("glaring", glaring), ("alien", alien), ("old", SCENE), ("bare", SCENE)):
        header = write_capture(
            tmp_path / "scans",
            scene,
            name,
            acquisition_date="DATE(yyyy-mm-dd): 2024-05-02",
            start_time="UTC TIME: 14:00:00",
        )
        if name == "old":
            header.write_text(header.read_text().replace("14:00", "17:30"))
    for file in header.parent.glob("WHITEREF*"):
        file.unlink()
    remarks = {outcome.name: outcome.remark for outcome in cubelens.batch(model, tmp_path / "scans", tmp_path / "out")}
    assert "Check its references" in remarks.pop("bare")
    assert remarks == {
        "fine": "",
        "glaring": "About 12.5% of the pixels are saturated.",
        "alien": "25.0% of the pixels are unfamiliar.",
        "old": "The white was taken 3.5 hours from the scan.",
    }


def test_watching_waits_for_a_slow_writer_and_its_references_and_outlives_one_that_stops(
    model, scans, tmp_path, monkeypatch
):
    monkeypatch.setattr(running, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(running, "SETTLE_SECONDS", 0.4)
    (camera := tmp_path / "camera").mkdir()
    with watching(model, camera) as heard:

        def said(name):
            return [outcome.remark or outcome.status for outcome in heard if outcome.name == name]

        for name in ("tray0", "tray1"):
            shutil.copy(scans / name / "capture" / f"{name}.hdr", camera)
        slow, stopping = ((scans / name / "capture" / f"{name}.raw").read_bytes() for name in ("tray0", "tray1"))
        (camera / "tray1.raw").write_bytes(stopping[: len(stopping) // 2])
        for length in (100, len(slow) // 2, len(slow)):
            (camera / "tray0.raw").write_bytes(slow[:length])
            until(lambda: "It is incomplete." in said("tray0"))
        until(lambda: "Its white reference is missing." in said("tray0"))
        for file in sorted((scans / "tray0" / "capture").glob("*REF*")):
            shutil.copy(file, camera)
        until(lambda: "done" in said("tray0"))
        assert said("tray0")[-2:] == ["It may still be changing.", "done"]
        assert said("tray1")[-1] == "It is incomplete."
    expected = model.apply(cubelens.open_cube(scans / "tray0", panel=0.5)).labels
    np.testing.assert_array_equal(tifffile.imread(camera / "results" / "tray0_labels.tif"), expected)
    assert [(row["scan"], row["status"]) for row in table(camera / "results" / "scans.csv")] == [
        ("tray0", "done"),
        ("tray1", "waiting"),
    ]


PLUGIN = """
import os
import numpy as np
from cubelens.plugins import Measure

class Manhattan(Measure):
    id, label = "manhattan", "Manhattan"

    def pairwise(self, x, w):
        if (fuse := os.environ.get("FUSE")) and os.path.exists(fuse + "/out/tray0_labels.tif"):
            try:
                os.mkdir(fuse + "/blown")
                os._exit(1)
            except FileExistsError:
                pass
        return np.abs(x[:, None] - w).sum(axis=2)
"""


def test_a_cluster_that_loses_a_worker_gives_the_local_results_under_a_plugin(scans, tmp_path, plugin_folder):
    from distributed import LocalCluster

    plugin_folder.mkdir(parents=True)
    (plugin_folder / "manhattan.py").write_text(PLUGIN)
    for number in range(4, 10):
        shutil.copytree(scans / "tray1", scans / f"z{number}")
    (scans / "z5" / "capture" / "tray1.raw").write_bytes(b"short")
    model = cubelens.cluster(scans / "tray0", 3, "manhattan").model
    model = replace(model, batch_template=replace(model.batch_template, objects=GridSettings()))
    cubelens.batch(model, scans, tmp_path / "local")
    places = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with LocalCluster(
        n_workers=2, threads_per_worker=1, env={"FUSE": str(tmp_path)}, silence_logs=50, **places
    ) as cluster:
        cubelens.batch(model, scans, tmp_path / "out", scheduler=cluster.scheduler_address)
    assert (tmp_path / "blown").exists()
    assert contents(tmp_path / "out") == contents(tmp_path / "local")
    with pytest.raises(CubelensError, match="No Dask scheduler"):
        cubelens.batch(model, scans, tmp_path / "none", scheduler="nonsense://")


def test_the_tables_keep_each_scans_last_outcome_and_follow_a_move(model, scans, tmp_path):
    cubelens.batch(model, scans, out := tmp_path / "out")
    (out / "tray0_clusters.png").unlink()
    (scans / "tray1" / "capture" / "tray1.raw").write_bytes(b"short")
    cubelens.batch(model, scans / "tray1", out)
    cubelens.batch(model, (scans / "tray2").rename(tmp_path / "moved"), out)
    assert [(row["scan"], row["status"]) for row in table(out / "scans.csv")] == [
        ("tray0", "done"),
        ("tray1", "failed"),
        ("tray2", "done"),
        ("tray3", "done"),
    ]
    assert {row["scan"] for row in table(out / "objects.csv")} == {"tray0", "tray2", "tray3"}


def test_given_options_outrank_the_models_and_raw_counts_stay_raw(model, scans, tmp_path):
    cubelens.save_model(model, tmp_path / "model.h5")
    main(["apply", str(tmp_path / "model.h5"), str(scans / "tray0"), "--out", str(tmp_path / "a"), "--panel", "1"])
    assert float(table(tmp_path / "a" / "objects.csv")[0]["400"]) == pytest.approx(SCENE[:, :10, 0].mean(), abs=1e-3)
    raw = cubelens.cluster(cubelens.open_cube(scans / "tray0", find_references=False), 3).model
    assert cubelens.batch(raw, scans / "tray0", tmp_path / "b")[0].status == "done"


def test_a_half_written_file_of_full_size_and_a_missing_dark_are_held_back(model, scans, tmp_path):
    whole = (file := scans / "tray0" / "capture" / "tray0.raw").read_bytes()
    file.write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    (scans / "tray1" / "capture" / "DARKREF_tray1.hdr").unlink()
    halved, bare, *_ = cubelens.batch(model, scans, tmp_path / "out")
    assert "50.0% of the lines are empty" in halved.remark
    assert "no dark reference" in bare.remark
    assert (halved.status, bare.status) == ("failed", "failed")


def test_a_model_does_not_warn_of_what_was_unfamiliar_in_its_own_scans(scans, tmp_path):
    cube, spectra = cubelens.open_cube(scans / "tray0"), SCENE[:, :20].reshape(-1, 40)[::5]
    mapping = cubelens.associate(spectra, spectra[:, 20], wavelengths=cube.wavelengths)
    run = replace(mapping, trained_on=(cube.signature,)).apply(cube)
    assert "unfamiliar" in cubelens.batch(mapping, scans / "tray1", tmp_path / "a")[0].remark
    cubelens.save_model(Experiment().with_cubes([cube]).for_export(run), tmp_path / "model.h5")
    assert cubelens.batch(tmp_path / "model.h5", scans / "tray1", tmp_path / "b")[0].remark == ""


def test_a_misspelt_kind_is_refused_before_another_models_results_are_removed(model, scans, tmp_path):
    (outcome,) = cubelens.batch(model, scans / "tray0", tmp_path / "out", "labels")
    assert outcome.files == ("tray0_labels.tif",)
    before = contents(tmp_path / "out")
    with pytest.raises(CubelensError, match="Cannot export lables"):
        cubelens.batch(cubelens.cluster(scans / "tray1", 2), scans, tmp_path / "out", ["lables"], overwrite=True)
    assert contents(tmp_path / "out") == before
