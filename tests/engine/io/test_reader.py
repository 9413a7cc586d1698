"""A further reader gives its format all that the built-in formats have."""

import pickle

import numpy as np
import pytest

from cubelens import CubelensError
from cubelens.engine.cube.captures import find_scans
from cubelens.engine.cube.opening import as_cubes, open_source
from cubelens.engine.io.formats.catalogue import using_readers
from cubelens.engine.io.formats.reader import Reader
from cubelens.engine.io.formats.stored import Contents, StoredCube
from cubelens.engine.io.source import Source
from tests.helpers import striped_scene, write_envi

COUNTS = (striped_scene(3, (9, 12, 20))[0] * 2000 + 100).astype("<u2")


class ToyReader(Reader):
    """A toy file is four magic bytes, three for the shape, and then the counts."""

    label = "Toy"
    suffixes = (".toy",)
    magic = (b"TOY!",)

    def read(self, path, options):
        shape = tuple(path.read_bytes()[4:7])
        return Contents(path, [StoredCube(shape=shape, dtype=np.dtype("<u2"), axes="yxb", offset=7)])


class StoreReader(Reader):
    """A store is a folder that is marked as Zarr marks its own, with the counts in a subfolder."""

    label = "Store"
    suffixes = (".store",)

    def recognises(self, path, head):
        return path.is_dir() and (path / ".zarray").exists()

    def read(self, path, options):
        values = np.load(chunk := path / "chunks" / "0.npy")
        cube = StoredCube(shape=values.shape, dtype=values.dtype, axes="yxb", pieces=lambda: iter([((), values)]))
        return Contents(path, [cube], files=(chunk,))


def write_toy(stem, counts):
    (path := stem.with_suffix(".toy")).write_bytes(b"TOY!" + bytes(counts.shape) + counts.tobytes())
    return path


def write_store(stem, counts):
    (path := stem.with_suffix(".store")).joinpath("chunks").mkdir(parents=True)
    (path / ".zarray").write_text("{}")
    np.save(path / "chunks" / "0.npy", counts)
    return path


@pytest.fixture
def toy_readers():
    with using_readers((ToyReader(), StoreReader())):
        yield


@pytest.mark.usefixtures("toy_readers")
@pytest.mark.parametrize("write", [write_toy, write_store])
def test_a_new_format_opens_is_found_and_is_calibrated_by_its_own_references(tmp_path, write):
    (day := tmp_path / "day 1").mkdir()
    scan = write(day / "leaf", COUNTS)
    alone = open_source(Source(scan))
    assert (alone.name, alone.quantity) == ("leaf", "counts")
    np.testing.assert_array_equal(alone.read(), COUNTS)

    white = write(day / "WHITEREF_leaf", np.full_like(COUNTS, 3100))
    dark = write(day / "DARKREF_leaf", np.full_like(COUNTS, 100))
    write_envi(day / "white", np.full_like(COUNTS, 4000))
    assert find_scans(tmp_path) == [scan]
    (cube,) = as_cubes(tmp_path)
    assert cube.source.references == {"white": white, "dark": dark}
    np.testing.assert_allclose(cube.read(), (COUNTS - 100) / 3000, rtol=1e-6)
    assert open_source(pickle.loads(pickle.dumps(cube.source))).signature == cube.signature


@pytest.mark.usefixtures("toy_readers")
def test_a_new_format_is_known_by_its_content(tmp_path):
    scan = write_toy(tmp_path / "leaf", COUNTS).rename(tmp_path / "leaf.xyz")
    assert find_scans(tmp_path) == [scan]
    np.testing.assert_array_equal(open_source(Source(scan)).read(), COUNTS)


def test_only_the_readers_in_use_are_named(tmp_path):
    with pytest.raises(CubelensError, match="is not an HDF5, NetCDF, MATLAB, TIFF or NumPy file"):
        open_source(Source(write_toy(tmp_path / "a", COUNTS)))
    with pytest.raises(CubelensError, match="looks for ENVI, HDF5, NetCDF, MATLAB, TIFF and NumPy cubes, and for"):
        find_scans(tmp_path)
