"""A bundle names no folder above its scans, and is still repeated."""

import json
import shutil
from pathlib import Path

import pytest

import cubelens
from cubelens import CubelensError
from cubelens.engine.export.results import KINDS
from cubelens.engine.io.source import Source
from cubelens.engine.project.recipe_scans import below_common_folder
from tests.helpers import striped_scene, write_capture

SCENE, _ = striped_scene(3, (12, 15, 20))


@pytest.fixture
def disk(tmp_path):
    return tmp_path / "MEDIA" / "USERNAME" / "CLIENTNAME"


@pytest.fixture
def bundle(tmp_path):
    return tmp_path / "DOCUMENTS" / "papers" / "bundle"


@pytest.fixture
def run(disk):
    """Two scans of one name on different days. The second has a white reference from outside the scans' folder."""
    first, second = (write_capture(disk / "trial" / f"day{day}", SCENE, "raw", seed=day) for day in (1, 2))
    white = write_capture(disk / "PANELSHELF", SCENE, "panel", seed=3).with_name("WHITEREF_panel.hdr")
    (certificate := disk / "PANELSHELF" / "panel.txt").write_text(
        "".join(f"{nm} 0.98\n" for nm in range(350, 1100, 50))
    )
    return cubelens.cluster([cubelens.open_cube(first), cubelens.open_cube(second, white, panel=certificate)], 3)


def become_another_user(tmp_path):
    shutil.rmtree(tmp_path / "home")


def test_no_exported_file_names_a_folder_above_the_scans(run, bundle, tmp_path):
    paths = cubelens.export(run, bundle, KINDS, dpi=50)
    for suffix in ("hdr", "h5"):
        paths += cubelens.export_cube(run.scans[1].cube, bundle / f"cube.{suffix}")
    private = (tmp_path.name, "MEDIA", "USERNAME", "CLIENTNAME", "trial", "PANELSHELF", "DOCUMENTS")
    assert [(path.name, name) for path in paths for name in private if name.encode() in path.read_bytes()] == []
    files = [scan["files"] for scan in json.loads((bundle / "recipe.json").read_bytes())["scans"]]
    assert [Path(one["path"]).parent.as_posix() for one in files] == ["day1/raw/capture", "day2/raw/capture"]
    assert [one["white"] for one in files] == ["day1/raw/capture/WHITEREF_raw.hdr", "WHITEREF_panel.hdr"]


def test_scans_that_share_only_the_root_keep_only_their_names():
    sources = [Source(Path("/media/user/client/a.raw")), Source(Path("/home/user/b.raw"))]
    assert [source.path for source, _ in below_common_folder(sources)] == [Path("a.raw"), Path("b.raw")]


def test_scans_in_two_users_home_folders_name_neither_user(monkeypatch, tmp_path):
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "users" / "ONE")
    sources = [
        Source(tmp_path / "users" / user / "scans" / name) for user, name in (("ONE", "a.raw"), ("TWO", "b.raw"))
    ]
    assert [source.path for source, _ in below_common_folder(sources)] == [Path("a.raw"), Path("b.raw")]


def test_the_same_user_need_not_say_where_the_scans_are_wherever_the_bundle_goes(run, bundle, tmp_path):
    cubelens.export(run, bundle, ["recipe"])
    assert cubelens.repeat(bundle.rename(tmp_path / "sent")).differing == 0


def test_bundles_that_moved_with_their_scans_are_repeated(run, disk, tmp_path):
    places = ("bundle", "results/2024/bundle")
    for place in places:
        cubelens.export(run, disk / place, ["recipe"])
    moved = disk.rename(tmp_path / "archive")
    assert [cubelens.repeat(moved / place).differing for place in places] == [0, 0]


def test_another_user_says_where_the_scans_and_their_references_are(run, bundle, disk, tmp_path):
    cubelens.export(run, bundle, ["recipe"])
    become_another_user(tmp_path)
    with pytest.raises(CubelensError, match="Say where the scans are"):
        cubelens.repeat(bundle)
    write_capture(disk / "A decoy", SCENE, "panel", seed=4)
    assert cubelens.repeat(bundle, disk).differing == 0


def test_scans_that_moved_away_from_their_reference_are_repeated(run, bundle, disk, tmp_path):
    cubelens.export(run, bundle, ["recipe"])
    assert cubelens.repeat(bundle, (disk / "trial").rename(tmp_path / "moved")).differing == 0


def test_another_user_finds_the_scans_beside_the_bundle_by_their_content(disk, tmp_path):
    headers = [write_capture(disk / "scans", SCENE, name, seed=seed) for seed, name in enumerate("ab")]
    cubelens.export(cubelens.cluster(list(map(cubelens.open_cube, headers)), 3), disk / "bundle", ["recipe"])
    write_capture(disk / "other scans", SCENE, "a", seed=9)
    become_another_user(tmp_path)
    assert cubelens.repeat(disk / "bundle").differing == 0


def test_a_record_that_is_damaged_or_cannot_be_written_stops_no_export(run, bundle, tmp_path):
    cubelens.export(run, bundle, ["recipe"])
    records = list((tmp_path / "home" / "data").rglob("*.json"))
    assert len(records) == 2
    for record in records:
        record.write_bytes(record.read_bytes()[:-1])
    cubelens.export(run, bundle, ["recipe"], overwrite=True)
    assert cubelens.repeat(bundle).differing == 0
    become_another_user(tmp_path)
    (tmp_path / "home").write_text("Not a folder")
    assert len(cubelens.export(run, bundle, ["recipe"], overwrite=True)) == 2
