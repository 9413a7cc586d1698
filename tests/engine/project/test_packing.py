"""A packed project opens whole where its scans never were."""

import shutil

import numpy as np
import pytest

import cubelens
from cubelens import CubelensError
from cubelens.engine.core.errors import Cancelled
from cubelens.engine.core.progress import Progress
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.project.packing import pack_project
from tests.helpers import striped_scene, write_capture


def experiment_of(cubes):
    experiment = Experiment().with_cubes(cubes)
    return experiment.with_run(cubelens.cluster(experiment.scans[0].cube, 2))


@pytest.fixture
def experiment(tmp_path):
    """Two scans of one name, of which the second has the first one's white."""
    first, second = (
        write_capture(tmp_path / "PRIVATE" / day, striped_scene(3)[0], "raw", seed=len(day)) for day in ("a", "bb")
    )
    white = first.with_name("WHITEREF_raw.hdr")
    return experiment_of([cubelens.open_cube(first), cubelens.open_cube(second, white)])


def assert_opens_whole(folder, experiment, values):
    packed = cubelens.load_project(folder)
    for scan, old, own in zip(packed.scans, experiment.scans, values, strict=True):
        assert (scan.name, scan.signature) == (old.name, old.signature)
        assert all(file.is_relative_to(folder) for file in scan.source.files.values())
        np.testing.assert_array_equal(scan.cube.read(slice(2)), own)
    assert not packed.is_outdated(packed.runs[0])
    np.testing.assert_array_equal(packed.runs[0].labels, experiment.runs[0].labels)


def test_it_opens_after_the_originals_are_gone_and_the_folder_has_moved(experiment, tmp_path):
    values = [scan.cube.read(slice(2)) for scan in experiment.scans]
    pack_project(experiment, tmp_path / "packed")
    shutil.rmtree(tmp_path / "PRIVATE")
    assert_opens_whole((tmp_path / "packed").rename(tmp_path / "elsewhere"), experiment, values)
    assert not [
        file for file in (tmp_path / "elsewhere").rglob("*.*") if file.is_file() and b"PRIVATE" in file.read_bytes()
    ]


def test_real_scans_of_several_formats_are_packed(data, tmp_path):
    files = [
        data / "maize_kernel",
        data / "fx10",
        data / "rock",
        data / "jasper",
        *sorted((data / "matlab").glob("*.mat")),
    ]
    experiment = experiment_of([cubelens.open_cube(file) for file in files])
    pack_project(experiment, tmp_path / "packed")
    assert_opens_whole(tmp_path / "packed", experiment, [scan.cube.read(slice(2)) for scan in experiment.scans])


def test_a_folder_in_use_is_left_alone_and_a_cancelled_packing_leaves_nothing(experiment, tmp_path):
    with pytest.raises(CubelensError, match="new or empty"):
        pack_project(experiment, tmp_path / "PRIVATE")
    progress = Progress(lambda fraction, _: fraction > 0.4 and progress.cancel())
    with pytest.raises(Cancelled):
        pack_project(experiment, tmp_path / "packed", progress)
    assert not (tmp_path / "packed").exists()
    assert experiment.scans[0].cube.is_current()
