"""Saving a project, and opening it again after moves, changes and damage."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

import cubelens
from cubelens import CubelensError
from cubelens.engine.project import linking
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.project.folder import Project, ProjectInUse, read_project
from cubelens.engine.project.format_version import FORMAT_VERSION
from cubelens.engine.project.run_file import read_run_file
from cubelens.engine.project.unsaved import new_unsaved_folder, unsaved_work
from cubelens.plugins.registry import make_plugin
from tests.engine.project.example import described, example_experiment
from tests.helpers import recalls, striped_scene, write_capture

HERE = Path(__file__).parent


@pytest.fixture
def lab(tmp_path):
    return tmp_path / "lab"


@pytest.fixture
def folder(lab):
    return lab / "trial.cubelens"


@pytest.fixture
def experiment(lab, folder):
    experiment, project = example_experiment(lab / "scans"), Project.create(folder)
    project.save(experiment)
    project.close()
    return experiment


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_everything_comes_back(experiment, folder):
    opened = cubelens.load_project(folder)
    assert described(opened) == described(experiment)
    for before, after in zip(experiment.scans, opened.scans, strict=True):
        np.testing.assert_array_equal(after.cube.read(), before.cube.read())
    assert not linking.change_notes(experiment.scans, opened.scans)


def test_a_project_stored_in_format_1_opens_whole():
    stored = HERE / "format_1"
    before = contents(stored)
    opened = cubelens.load_project(stored / "trial.cubelens")
    assert described(opened) == json.loads((stored / "expected.json").read_text())
    assert not linking.change_notes(read_project(stored / "trial.cubelens", make_plugin).experiment.scans, opened.scans)
    for run in opened.runs[:3]:
        again = run.model.apply([scan.cube for scan in opened.scans])
        assert min(np.mean(new.labels == old.labels) for new, old in zip(again.scans, run.scans, strict=True)) > 0.97
    assert contents(stored) == before


def test_a_taught_model_and_its_measure_stored_in_format_1_open_whole():
    cube, truth = striped_scene(3, (10, 15, 20))
    model = cubelens.load_model(HERE / "format_1" / "taught.h5")
    np.testing.assert_array_equal(model.apply(cube).labels, truth - truth.min() + 1)
    np.testing.assert_array_equal(model.confusion, 50 * np.eye(3))
    assert (model.settings.method, len(model.scores), model.scores[model.chosen]) == ("frslvq", 6, 1)
    assert cubelens.load_measure(HERE / "format_1" / "learned.json") == model.measure


def test_mappings_imports_votes_tables_libraries_and_recipes_stored_in_format_1_open_whole():
    opened = cubelens.load_project(HERE / "format_1" / "studies.cubelens")
    assert described(opened) == json.loads((HERE / "format_1" / "studies.json").read_text())
    clustering, mapping, imported, consensus = opened.runs
    assert (opened.design.sheets[0].rows[0], clustering.model.library) == (("007", "1.5"), opened.library)
    assert [known.name for known in opened.library] == ["bark", "leaf", "soil"]
    np.testing.assert_allclose(mapping.model.apply(cube := opened.scans[0].cube).values, mapping.values, rtol=1e-4)
    np.testing.assert_allclose(imported.memberships(), clustering.memberships(), atol=0.1)
    assert np.mean(consensus.model.apply(cube).labels == consensus.labels) > 0.97
    again = cubelens.repeat(HERE / "format_1" / "bundle")
    assert (again.refitted, again.differing, again.run.model.batch_template.objects.columns) == (True, 0, 2)


def test_a_map_stored_in_format_1_opens_whole():
    cube, truth = striped_scene(3, (10, 15, 20))
    fmap = cubelens.load_model(HERE / "format_1" / "map.h5")
    assert recalls(truth, fmap.apply(cube).labels).min() == 1
    assert (fmap.title, fmap.held_out.dead_share) == ("SIM graph of 3, Voronoi similarity of 2", 0)


def test_runs_open_without_their_scans_or_their_plugin(experiment, lab, folder, tmp_path):
    def no_plugins(*_):
        raise CubelensError("There is no such measure.")

    shutil.rmtree(lab / "scans")
    stored = read_project(folder, no_plugins)
    assert (described(stored.experiment), stored.problems) == (described(experiment), [])
    run = stored.experiment.runs[0]
    with pytest.raises(CubelensError, match=r"needs the measure Gamma 0\.5"):
        run.model.apply(striped_scene(shape=(4, 4, 20))[0])
    cubelens.export(run, tmp_path / "out", ["figure-png", "model"])
    assert cubelens.load_model(tmp_path / "out" / "model.h5").measure == experiment.runs[0].model.measure


def test_a_project_moves_with_its_scans_or_without_them(experiment, lab, folder, tmp_path):
    alone = shutil.copytree(folder, tmp_path / "elsewhere" / "deeper" / "trial")
    assert [scan.source.path for scan in cubelens.load_project(alone).scans] == [
        s.source.path for s in experiment.scans
    ]
    moved = lab.rename(tmp_path / "moved")
    assert all(
        scan.cube.source.white.is_relative_to(moved) for scan in cubelens.load_project(moved / folder.name).scans
    )


@pytest.mark.parametrize("pick", ["", "a/capture/a.hdr"])
def test_relinking_one_moved_scan_finds_the_others(experiment, lab, folder, tmp_path, pick):
    moved = (lab / "scans").rename(tmp_path / "archive")
    scans = cubelens.load_project(folder).scans
    assert linking.change_notes(scans, scans)[0].startswith("Offline: a, b")
    found = linking.relink(scans, scans[0], moved / pick)
    assert [scan.signature.content for scan in found] == [scan.signature.content for scan in experiment.scans]
    assert all(scan.source.dark.is_relative_to(moved) and scan.objects for scan in found)
    with pytest.raises(CubelensError, match="4 × 4 pixels, but a had 10 × 16"):
        linking.relink(scans, scans[0], write_capture(tmp_path, np.ones((4, 4, 20)), "other"))


@pytest.mark.parametrize("name", ["a.raw", "WHITEREF_a.raw", "a.hdr"])
def test_a_change_on_disk_is_noticed(experiment, lab, folder, name):
    path = lab / "scans" / "a" / "capture" / name
    path.write_bytes(path.read_bytes() + b"tint = 3\n" if name.endswith("hdr") else b"\1" + path.read_bytes()[1:])
    opened = cubelens.load_project(folder)
    assert linking.change_notes(experiment.scans, opened.scans)[0].startswith(
        "Changed on disk, or now read differently: a."
    )
    assert [scan.name for scan in linking.reopen_changed(experiment.scans)] == ["a"]
    with pytest.raises(CubelensError, match="offline or has changed"):
        opened.runs[0].memberships(0)


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: data.replace(b"abcdef", b"abcdee"), "newer"],
)
def test_one_unreadable_run_stops_nothing_and_is_left_alone(experiment, folder, damage):
    path = folder / "runs" / f"{experiment.runs[0].id}.h5"
    original = path.read_bytes()
    if damage == "newer":
        with h5py.File(path, "r+") as file:
            file.attrs["format_version"] = 99
    else:
        path.write_bytes(damage(original))
    damaged, project = path.read_bytes(), Project(folder)
    stored = project.read(make_plugin)
    assert described(stored.experiment) == described(replace(experiment, runs=experiment.runs[1:]))
    assert path.name in stored.problems[0]
    project.save(stored.experiment)
    assert path.read_bytes() == damaged
    path.write_bytes(original)
    assert described(cubelens.load_project(folder)) == described(experiment)


def test_damage_anywhere_in_a_run_file_is_noticed_or_harmless(experiment, folder):
    run, path = experiment.runs[0], folder / "runs" / f"{experiment.runs[0].id}.h5"
    whole, refused = path.read_bytes(), 0
    for position in range(0, len(whole), 61):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :])
        try:
            opened = read_run_file(path, make_plugin)
        except CubelensError:
            refused += 1
        else:
            assert described(Experiment(runs=(opened,))) == described(Experiment(runs=(run,)))
            np.testing.assert_array_equal(opened.model.prototypes.spectra, run.model.prototypes.spectra)
    assert refused > 50


def test_a_damaged_part_costs_only_itself(experiment, folder):
    part = folder / "parts" / f"{experiment.scans[0].objects.pixels.digest}.npy.gz"
    sound = part.read_bytes()
    part.write_bytes(b"junk")
    with pytest.warns(UserWarning, match="objects of a could not be opened"):
        opened = cubelens.load_project(folder)
    assert described(opened) == described(experiment.with_scans(replace(experiment.scans[0], objects=None)))

    project = Project(folder)
    project.save(project.read(make_plugin).experiment)
    part.write_bytes(sound)  # as when a sync client catches up
    assert described(cubelens.load_project(folder)) == described(experiment)
    part.write_bytes(b"junk")
    project.save(experiment)  # as when the user finds the same objects again
    assert part.read_bytes() == sound


def test_saving_while_a_scan_is_offline_keeps_the_way_to_it(experiment, lab, folder, tmp_path):
    (tmp_path / "new").mkdir()
    project = Project(folder.rename(tmp_path / "new" / folder.name))
    away = (lab / "scans").rename(tmp_path / "in transit")
    project.save(project.read(make_plugin).experiment)
    away.rename(tmp_path / "new" / "scans")
    assert all(scan.cube for scan in cubelens.load_project(project.folder).scans)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not let an open folder move")
def test_a_project_that_is_moved_while_open_is_not_made_anew(experiment, folder, tmp_path):
    project = Project(folder)
    folder.rename(tmp_path / "renamed")
    with pytest.raises(CubelensError, match="moved or removed"):
        project.save(experiment)
    assert not folder.exists()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ((f'"format_version": {FORMAT_VERSION}', '"format_version": 99'), "newer"),
        (("{", "", 1), "damaged"),
        (('"shape"', '"x"'), "damaged"),
    ],
)
def test_a_newer_or_damaged_index_is_refused_untouched(experiment, folder, edit, message):
    for index in folder.glob("project*.json"):
        index.write_text(index.read_text().replace(*edit))
    before = contents(folder)
    with pytest.raises(CubelensError, match=message):
        cubelens.load_project(folder)
    assert contents(folder) == before


def test_a_deleted_run_is_set_aside_and_can_come_back(experiment, folder):
    project, gone = Project(folder), experiment.runs[1]
    project.save(project.read(make_plugin).experiment.without_run(gone.id))
    assert len(cubelens.load_project(folder).runs) == 3
    assert cubelens.load_model(folder / "deleted" / f"{gone.id}.h5").title == gone.model.title
    project.save(experiment)
    assert described(cubelens.load_project(folder)) == described(experiment)
    assert not list((folder / "deleted").iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("room", [0, 3000, 12_000])
def test_a_disk_that_fills_up_is_an_error_and_no_crash(experiment, folder, tmp_path, room):
    code = f"""
import resource, sys, cubelens
run = cubelens.load_project(sys.argv[1]).runs[2]
resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))
try:
    cubelens.export(run, sys.argv[2], "model")
except cubelens.CubelensError as error:
    print(error)
"""
    ended = subprocess.run([sys.executable, "-c", code, folder, tmp_path / "out"], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")
    assert "Cannot write" in ended.stdout


def test_only_one_window_may_write_and_a_new_project_replaces_nothing(experiment, folder):
    first = Project(folder)
    with pytest.raises(ProjectInUse):
        Project(folder)
    first.close()
    Project(folder).close()
    with pytest.raises(CubelensError, match="already exists"):
        Project.create(folder)


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_killing_the_saving_process_at_any_point_loses_nothing(experiment, folder, tmp_path, monkeypatch):
    runs = {}

    def read_once(path, make_plugin):
        # A run depends on its file's name and bytes alone, and most copies hold the same files.
        if (key := (path.name, path.read_bytes())) not in runs:
            runs[key] = read_run_file(path, make_plugin)
        return runs[key]

    monkeypatch.setattr("cubelens.engine.project.folder.read_run_file", read_once)
    script = [sys.executable, "-m", "tests.engine.project.killed_while_saving", folder, tmp_path / "killed"]
    subprocess.run(script, cwd=HERE.parents[2], check=True)
    *killed, finished = sorted((tmp_path / "killed").iterdir())
    assert len(killed) > 100
    old, new = described(experiment), described(cubelens.load_project(finished))
    assert new["scans"] != old["scans"]
    outcomes = set()
    for copy in killed:
        project = Project(copy)  # the dead process holds no lock
        stored = project.read(make_plugin)
        project.close()
        found = described(stored.experiment)
        assert (stored.problems, list(copy.rglob(".writing-*"))) == ([], [])
        assert found["scans"] in (old["scans"], new["scans"])
        assert found["runs"][:2] == old["runs"][:2]
        assert all(run in old["runs"] + new["runs"] for run in found["runs"])
        outcomes.add((found["scans"] == new["scans"], len(found["runs"])))
    assert outcomes == {(False, 4), (False, 5), (True, 5), (True, 4)}


@pytest.mark.parametrize("key", ["options", "ticked", "wavelengths", "typed", "written", "area"])
def test_a_mistyped_key_is_damage_and_never_a_default(experiment, folder, key):
    index = folder / "project.json"
    index.write_text(index.read_text().replace(f'"{key}"', '"mistyped"'))
    stored = read_project(folder, make_plugin)
    assert stored.problems == ["project.json is damaged, so the project was opened from its spare copy."]
    assert described(stored.experiment) == described(experiment)


def test_a_stored_example_is_saved_again_with_the_same_records(tmp_path):
    folder = shutil.copytree(HERE / "format_3", tmp_path / "copy", copy_function=shutil.copyfile) / "trial.cubelens"
    before, project = json.loads((folder / "project.json").read_bytes()), Project(folder)
    project.save(project.read(make_plugin).experiment)
    project.close()
    after = json.loads((folder / "project.json").read_bytes())
    before["preparation"] |= {"denoise": 0, "denoise_by": "pca"}  # a setting that a file lacks takes its default
    assert after | {"cubelens_version": ""} == before | {"cubelens_version": "", "format_version": FORMAT_VERSION}


def test_unsaved_work_is_offered_if_its_first_save_wrote_only_the_spare_index():
    project = Project.create(folder := new_unsaved_folder())
    project.save(Experiment())
    project.close()
    (folder / "project.json").unlink()
    assert list(unsaved_work()) == [folder]
