"""A capture is known by its content, and named by what tells it from the others."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile

import cubelens
from cubelens.cli import main
from cubelens.engine.batch import matching, running
from tests.engine.batch.batches import SCENE, column, contents, table, until, watching
from tests.helpers import write_capture, write_envi

MONDAY, TUESDAY = SCENE, SCENE[:, ::-1]
FORMAT_1 = Path(__file__).parents[1] / "project" / "format_1_misread"


@pytest.fixture
def camera(tmp_path):
    write_capture(tmp_path / "camera", MONDAY, "scan_001")
    return tmp_path / "camera"


@pytest.fixture
def out(camera):
    return camera / "results"


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(running, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(running, "SETTLE_SECONDS", 0.2)


def rename(folder, old, new):
    for file in list((folder / old / "capture").iterdir()):
        file.rename(file.with_name(file.name.replace(old, new)))
    (folder / old).rename(folder / new)


def swap(folder, one, other):
    for old, new in ((one, "spare"), (other, one), ("spare", other)):
        rename(folder, old, new)


def days(model, out):
    """Return the day whose labels stand under each name, and check that all tables list each name once."""
    monday = model.apply(cubelens.open_cube(out.parents[1] / "training" / "scan", panel=0.5)).labels
    found = {
        path.name.removesuffix("_labels.tif"): "Monday" if (tifffile.imread(path) == monday).all() else "Tuesday"
        for path in sorted(out.glob("*_labels.tif"))
    }
    assert sorted((row["scan"], row["status"]) for row in table(out / "scans.csv")) == [
        (name, "done") for name in sorted(found)
    ]
    assert sorted(column(out, "scan", "clusters.csv")) == sorted(3 * list(found))
    assert sorted(column(out, "id", "objects.csv")) == sorted(f"{name}_0{n}" for name in found for n in (1, 2))
    assert {path.name.removesuffix("_clusters.png") for path in out.glob("*.png")} <= found.keys()
    return found


def test_a_reused_name_keeps_both_captures_even_while_the_second_is_broken(model, camera, out, tmp_path):
    cubelens.batch(model, camera, out)
    archived = shutil.move(camera / "scan_001", tmp_path / "archive")
    write_capture(camera, TUESDAY, "scan_001").with_suffix(".raw").write_bytes(b"short")
    cubelens.batch(model, camera, out)
    assert column(out, "status") == ["done", "failed"]
    write_capture(camera, TUESDAY, "scan_001")
    for places in (camera, camera, archived, [camera, archived]):
        cubelens.batch(model, places, out)
        assert days(model, out) == {"scan_001": "Monday", "scan_001_2": "Tuesday"}


def test_a_result_returns_when_the_data_that_overwrote_its_own_proves_to_be_another_capture(model, camera, out):
    cubelens.batch(model, camera, out)
    (camera / "scan_001" / "capture" / "scan_001.raw").write_bytes(b"short")
    cubelens.batch(model, camera, out)
    write_capture(camera, TUESDAY, "scan_001")
    cubelens.batch(model, camera, out)
    assert days(model, out) == {"scan_001": "Monday", "scan_001_2": "Tuesday"}


def test_an_archived_capture_that_is_still_found_is_counted_once(model, camera, out):
    cubelens.batch(model, camera, out)
    (camera / "old").mkdir()
    shutil.move(camera / "scan_001", camera / "old")
    write_capture(camera, TUESDAY, "scan_001")
    cubelens.batch(model, camera, out)
    assert days(model, out) == {"scan_001": "Monday", "scan_001_2": "Tuesday"}
    assert column(out, "file") == ["old/scan_001/capture/scan_001.hdr", "scan_001/capture/scan_001.hdr"]


def test_swapped_names_swap_the_results_although_sizes_and_times_are_equal(model, camera, out):
    write_capture(camera, TUESDAY, "scan_002")
    for file in camera.rglob("*.*"):
        os.utime(file, (1e9, 1e9))
    cubelens.batch(model, camera, out)
    swap(camera, "scan_001", "scan_002")
    cubelens.batch(model, camera, out)
    assert days(model, out) == {"scan_001": "Tuesday", "scan_002": "Monday"}


@pytest.mark.parametrize("is_copied", [False, True])
def test_a_renamed_capture_is_counted_once_under_its_new_name(model, camera, out, is_copied):
    cubelens.batch(model, camera, out, ["labels", "colour", "envi"])
    rename(camera, "scan_001", "leaf")
    if is_copied:
        shutil.copytree(camera / "leaf", camera / "back" / "leaf", copy_function=shutil.copyfile)
        shutil.rmtree(camera / "leaf")
    write_capture(camera, TUESDAY, "scan_001")
    cubelens.batch(model, camera, out)
    assert days(model, out) == {"leaf": "Monday", "scan_001": "Tuesday"}
    assert not list(out.glob("*.hdr"))


def test_a_failed_capture_that_is_renamed_is_listed_once(model, camera, out):
    (camera / "scan_001" / "capture" / "scan_001.raw").write_bytes(b"short")
    cubelens.batch(model, camera, out)
    rename(camera, "scan_001", "leaf")
    cubelens.batch(model, camera, out)
    assert column(out, "scan") == ["leaf"]


def test_a_copy_is_a_second_scan_only_while_its_original_is_there(model, camera, out, tmp_path):
    cubelens.batch(model, camera, out)
    write_capture(tmp_path / "second", MONDAY, "copy")
    cubelens.batch(model, tmp_path / "second", out)
    assert days(model, out) == {"copy": "Monday", "scan_001": "Monday"}
    rename(camera, "scan_001", "leaf")
    cubelens.batch(model, [camera, tmp_path / "second"], out)
    assert days(model, out) == {"copy": "Monday", "leaf": "Monday"}


def test_a_difference_that_the_fingerprint_misses_makes_another_capture(tmp_path):
    scene = np.tile(MONDAY, (4, 4, 1)).astype(np.float32)
    header = write_envi(tmp_path / "scans" / "a", scene, interleave="bsq", dtype="<f4")
    cube = cubelens.open_cube(header)
    model, fingerprint = cubelens.cluster(cube, 3).model, cube.raster.fingerprint()
    cubelens.batch(model, header, out := tmp_path / "out")
    scene[30, 7, 0] += 0.01
    write_envi(tmp_path / "scans" / "a", scene, interleave="bsq", dtype="<f4")
    assert cubelens.open_cube(header).raster.fingerprint() == fingerprint
    cubelens.batch(model, header, out)
    assert column(out, "scan") == ["a", "a_2"]


@pytest.mark.parametrize("start", ["fewer lines", "bil", "bsq", "bip", "other white", "other header"])
def test_a_capture_that_grew_or_is_read_otherwise_is_done_anew_and_told_from_a_later_one(model, tmp_path, start):
    camera, layout = tmp_path / "camera", {"interleave": start} if len(start) == 3 else {}
    header = write_capture(camera, MONDAY, "a", **layout)
    whole = contents(header.parent)
    if start == "fewer lines":
        header.write_text(header.read_text().replace("lines = 24", "lines = 12"))
        header.with_suffix(".raw").write_bytes(whole["a.raw"][: len(whole["a.raw"]) // 2])
    elif start == "other white":
        (header.parent / "WHITEREF_a.raw").write_bytes((np.frombuffer(whole["WHITEREF_a.raw"], "<u2") + 99).tobytes())
    elif start == "other header":
        header.write_text(header.read_text() + "\noperator = Ada\n")
    else:
        header.with_suffix(".raw").write_bytes(whole["a.raw"][:40_001].ljust(len(whole["a.raw"]), b"\0"))
    (first,) = cubelens.batch(model, camera, out := camera / "results")
    assert first.status == ("failed" if start in ("bil", "bip") else "done")  # empty lines hold a scan back
    for name, content in whole.items():
        (header.parent / name).write_bytes(content)
    cubelens.batch(model, camera, out)
    cubelens.batch(model, camera, tmp_path / "fresh")
    assert contents(out) == contents(tmp_path / "fresh")
    write_capture(camera, TUESDAY, "a", **layout)
    cubelens.batch(model, camera, out)
    assert days(model, out) == {"a": "Monday", "a_2": "Tuesday"}


def test_a_watch_follows_a_reused_name_a_rename_and_a_swap(model, camera, out, quick, tmp_path):
    def settles_on(*names):
        until(lambda: (column(out, "scan"), column(out, "status")) == (list(names), ["done"] * len(names)))

    with watching(model, camera) as heard:
        settles_on("scan_001")
        shutil.move(camera / "scan_001", tmp_path / "archive")
        shutil.move(write_capture(tmp_path / "staging", TUESDAY, "scan_001").parents[1], camera)
        settles_on("scan_001", "scan_001_2")
        shutil.move(camera / "scan_001", tmp_path / "staging")
        rename(tmp_path / "staging", "scan_001", "leaf")
        shutil.move(tmp_path / "staging" / "leaf", camera)
        settles_on("leaf", "scan_001")
    assert days(model, out) == {"leaf": "Tuesday", "scan_001": "Monday"}
    assert [one.status for one in heard if one.name == "scan_001_2"][-1] == "withdrawn"
    shutil.move(tmp_path / "archive", camera / "scan_001")
    swap(camera, "leaf", "scan_001")
    with watching(model, camera) as heard:
        until(lambda: {one.name for one in heard if getattr(one, "status", "") == "done"} == {"leaf", "scan_001"})
    assert days(model, out) == {"leaf": "Monday", "scan_001": "Tuesday"}


def test_only_captures_that_may_be_earlier_ones_are_read_to_be_recognised(model, scans, tmp_path, monkeypatch):
    cubelens.batch(model, scans, out := tmp_path / "out")
    read, of = [], matching.Checksums.of
    monkeypatch.setattr(matching.Checksums, "of", lambda raster, step: (read.append(raster.name), of(raster, step))[1])
    shutil.rmtree(scans / "tray0")
    rename(scans, "tray1", "leaf")
    write_capture(scans, SCENE, "new", seed=9)
    cubelens.batch(model, scans, out)
    assert sorted(read) == ["leaf", "leaf", "new"]


@pytest.mark.parametrize("change", ["reused", "moved", "moved and reused"])
def test_a_folder_of_format_1_loses_no_result_and_counts_none_twice(tmp_path, change):
    shutil.copytree(FORMAT_1, tmp_path, dirs_exist_ok=True)
    scans, out = tmp_path / "scans" / "gain", tmp_path / "batch"
    before = tifffile.imread(out / "gain_labels.tif")
    if "moved" in change:
        shutil.copytree(scans, tmp_path / "archive")
        shutil.move(tmp_path / "archive", scans / "old")
    if "reused" in change:
        (scans / "gain.raw").write_bytes(np.fromfile(scans / "gain.raw", "<u2")[::-1].tobytes())
    else:
        for file in scans.glob("*.*"):
            file.unlink()
    for _ in range(2):
        cubelens.batch(out / "model.h5", scans, out, ["labels"])
        assert column(out, "status") == ["done"] * (1 + ("reused" in change))
        assert column(out, "scan", "clusters.csv")[0] == "gain"
        is_kept = (tifffile.imread(out / "gain_labels.tif") == before).all()  # a misread scan that is found is redone
        assert is_kept == ("earlier release" in column(out, "remark")[0]) == (change == "reused")
    assert "../scans" not in (out / ".batch" / "index").read_text() + (out / "scans.csv").read_text()


def as_format_1(out, header):
    """Rewrite the hidden records of a batch of one capture as format 1 had them."""
    index, record = (json.loads((out / ".batch" / name).read_text()) for name in ("index", "scan_001.json"))
    files = [
        header.with_name(f"{role}scan_001.{end}") for role in ("", "WHITEREF_", "DARKREF_") for end in ("raw", "hdr")
    ]
    stamps = [(file.name, (file.stat().st_size, file.stat().st_mtime_ns)) for file in files]
    state = repr((stamps, ({"panel": 0.5}, None, None), ["colour", "labels", "model", "tables"]))
    record["outcome"]["state"] = hashlib.sha256(state.encode()).hexdigest()[:24]
    del record["content"], record["outcome"]["references"], index["scans"]
    index |= {"format_version": 1, "names": {Path(os.path.relpath(header, out)).as_posix(): "scan_001"}}
    for name, stored in (("index", index), ("scan_001.json", record)):
        (out / ".batch" / name).write_text(json.dumps(stored))


@pytest.mark.parametrize(
    ("change", "names"),
    [("renamed", ["leaf"]), ("touched", ["scan_001"]), ("captured again", ["scan_001", "scan_001_2"])],
)
def test_format_1_knows_a_capture_by_its_files_or_else_by_its_result(model, camera, out, change, names):
    header = write_capture(camera, MONDAY, "scan_001", seed=1)
    cubelens.batch(model, camera, out)
    as_format_1(out, header)
    if change == "renamed":
        rename(camera, "scan_001", "leaf")
    else:
        write_capture(camera, MONDAY, "scan_001", seed=1 if change == "touched" else 2)
    cubelens.batch(model, camera, out)
    assert sorted(days(model, out)) == names


def test_namesakes_are_named_by_the_folders_that_differ_in_natural_order(model, tmp_path):
    for seed, folder in enumerate(("plot10/vnir", "plot2/vnir", "plot1/vnir")):
        write_capture(tmp_path / "scans" / folder, SCENE, "raw_0", seed=seed)
    for seed, folder in enumerate(("a/day0", "a/day3", "b/day0"), 3):
        write_capture(tmp_path / "scans" / folder, SCENE, "tray", seed=seed)
    outcomes = cubelens.batch(model, tmp_path / "scans", out := tmp_path / "out")
    names = ["a_day0_tray", "a_day3_tray", "b_day0_tray", "plot1_raw_0", "plot2_raw_0", "plot10_raw_0"]
    assert [outcome.name for outcome in outcomes] == column(out, "scan") == names
    assert column(out, "scan", "objects.csv")[::2] == names
    (tmp_path / "scans" / "plot2").rename(tmp_path / "scans" / "plot20")
    cubelens.batch(model, tmp_path / "scans", out)
    assert column(out, "scan")[3:] == ["plot1_raw_0", "plot10_raw_0", "plot20_raw_0"]


def test_the_results_name_the_references_and_no_folder_above_the_scans(model, tmp_path):
    scans, out = tmp_path / "ADA" / "CLIENT" / "scans", tmp_path / "out"
    write_capture(scans, SCENE, "fine")
    white = write_capture(tmp_path / "ADA" / "panels", SCENE, "panel").with_name("WHITEREF_panel.hdr")
    cubelens.save_model(model, tmp_path / "model.h5")
    main(["apply", str(tmp_path / "model.h5"), str(scans), "--out", str(out), "--white", str(white)])
    row = table(out / "scans.csv")[0]
    assert (row["file"], row["white"]) == ("fine/capture/fine.hdr", "WHITEREF_panel.hdr")
    assert row["dark"] == "fine/capture/DARKREF_fine.hdr"
    main(["apply", str(tmp_path / "model.h5"), str(scans), "--out", str(out), "--white", str(white.with_name("no"))])
    assert column(out, "remark")[0] == "There is no file no."
    written = b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())
    assert not [name for name in (b"CLIENT", b"ADA/", b"ADA\\", b"panels") if name in written]
