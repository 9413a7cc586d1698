"""Every format gives the same cube, and a file that is unclear or damaged is asked about or refused."""

import os
import pickle
import tracemalloc
import zipfile

import h5py
import numpy as np
import pytest
import scipy.io
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from PIL import Image

import cubelens
from cubelens import CubelensError
from cubelens.cli import main
from cubelens.engine.cube.captures import find_scans
from cubelens.engine.cube.opening import as_cubes
from cubelens.engine.lab.reading import read_lab_table
from tests.helpers import ENVI_TYPES, striped_scene, write_envi

COUNTS = (striped_scene(3, (21, 30, 12))[0] * 4000).astype(np.uint16)
NM = np.linspace(400, 950, 12)
ORDERS = ["yxb", "ybx", "byx", "xyb", "xby", "bxy"]


def ordered(values, axes):
    return values.transpose(["yxb".index(letter) for letter in axes])


def write_hdf5(path, datasets, userblock=0, **options):
    with h5py.File(path, "w", userblock_size=userblock) as file:
        for name, values in datasets.items():
            file.create_dataset(name, data=values, **(options if np.ndim(values) == 3 else {}))


def write_mat73(path, variables):
    """Write HDF5 with reversed axes, behind MATLAB's own first bytes."""
    write_hdf5(path, {name: np.atleast_2d(values).T for name, values in variables.items()}, userblock=512)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def write_pages(path, planes, **options):
    with tifffile.TiffWriter(path) as file:
        for plane in planes:
            file.write(plane, **options)


def write_bands(folder, values, name="leaf_{:.0f}nm.png"):
    folder.mkdir()
    for band, wavelength in enumerate(NM):
        Image.fromarray(values[..., band]).save(folder / name.format(wavelength, band + 1))


def tiff(axes, **options):
    return lambda path, values: tifffile.imwrite(
        path, ordered(values, axes), **{"photometric": "minisblack", **options}
    )


# The name, how it is written, and what has to be said to open it.
FORMATS = [
    ("flat.h5", lambda path, v: write_hdf5(path, {"a/cube": v, "a/wavelength": NM}), {}),
    (
        "gzip.hdf5",
        lambda path, v: write_hdf5(
            path, {"c": ordered(v, "byx"), "wl": NM / 1000}, compression="gzip", chunks=(5, 4, 7)
        ),
        {},
    ),
    ("v5.mat", lambda path, v: scipy.io.savemat(path, {"cube": v, "lambda": NM, "mask": v[..., 0]}), {}),
    (
        "v7.mat",
        lambda path, v: scipy.io.savemat(path, {"scan": {"data": v, "wavelengths": NM}}, do_compression=True),
        {},
    ),
    ("v73.MAT", lambda path, v: write_mat73(path, {"cube": v, "wavelengths": NM}), {}),
    ("samples.tif", tiff("yxb", planarconfig="contig"), {"wavelengths": "400-950"}),
    (
        "lzw.tif",
        tiff("yxb", planarconfig="contig", compression="lzw", rowsperstrip=4, predictor=True),
        {"wavelengths": NM},
    ),
    (
        "tiles.tiff",
        tiff("byx", planarconfig="separate", compression="zstd", tile=(16, 16), byteorder=">"),
        {"wavelengths": NM},
    ),
    ("imagej.tif", tiff("byx", imagej=True, metadata={"Labels": [f"{nm} nm" for nm in NM]}), {}),
    ("truncated.tif", tiff("byx", imagej=True, truncate=True), {"wavelengths": NM}),
    ("shaped.tif", tiff("yxb"), {"wavelengths": NM}),
    ("named.tif", tiff("yxb", metadata={"axes": "YXC"}), {"wavelengths": "400-950"}),
    ("pages.tif", lambda path, v: write_pages(path, ordered(v, "byx"), compression="zlib"), {"wavelengths": NM}),
    ("c.npy", np.save, {"wavelengths": NM}),
    (
        "fortran.npy",
        lambda path, v: np.save(path, np.asfortranarray(v)),
        {"axes": "yxb", "wavelengths": "0,4 – 0,95 µm"},
    ),
    ("pngs", write_bands, {}),
    ("tiffs v1.2", lambda path, v: write_bands(path, v, "2024_{1}_{0:.0f}.tif"), {}),
]


@pytest.mark.parametrize(("name", "write", "options"), FORMATS, ids=[name for name, _, _ in FORMATS])
def test_every_format_gives_the_same_cube_and_labels(tmp_path, name, write, options):
    folder = tmp_path / "Blätter 葉 №1"
    envi = cubelens.open_cube(write_envi(tmp_path / "envi" / "a", COUNTS, wavelength=NM))
    folder.mkdir()
    write(folder / name, COUNTS)
    folder.chmod(0o555)
    for path in (folder / name, folder):
        cube = cubelens.open_cube(path, **options)
        np.testing.assert_array_equal(cube.read(), COUNTS)
        np.testing.assert_allclose(cube.wavelengths, NM)
    np.testing.assert_array_equal(cubelens.cluster(cube, 3).labels, cubelens.cluster(envi, 3).labels)
    folder.chmod(0o755)


@pytest.mark.parametrize(("name", "write", "options"), FORMATS[:-2], ids=[name for name, _, _ in FORMATS[:-2]])
def test_a_cut_or_vanished_file_is_an_error_or_still_right(tmp_path, name, write, options):
    write(path := tmp_path / name, COUNTS)
    cube, whole = cubelens.open_cube(path, **options), path.read_bytes()
    for length in (len(whole) // 2, 150, 3, 0):
        path.write_bytes(whole[:length])
        with pytest.raises(CubelensError):
            cubelens.open_cube(path, **options)
    path.unlink()
    assert not cube.is_current()
    try:
        values = cube.read()
    except CubelensError as error:
        assert name in str(error)  # noqa: PT017
    else:
        np.testing.assert_array_equal(values, COUNTS)


@given(
    shape=array_shapes(min_dims=3, max_dims=3, max_side=6),
    kind=st.sampled_from([*ENVI_TYPES, "i1", "f2"]),
    order=st.sampled_from("<>"),
    axes=st.sampled_from(ORDERS),
    way=st.sampled_from(["c.npy", "f.npy", "flat.h5", "chunks.h5", "v73.mat"]),
)
def test_any_type_in_any_order_reads_back(tmp_path_factory, shape, kind, order, axes, way):
    values = np.random.default_rng(0).integers(0, 100, shape).astype(order + kind)
    path, stored = tmp_path_factory.mktemp("f") / way, ordered(values, axes)
    if way.endswith("npy"):
        np.save(path, np.asarray(stored, order=way[0].upper()))
    elif way.endswith("h5"):
        write_hdf5(path, {"cube": stored}, chunks=way == "chunks.h5" or None)
    else:
        write_mat73(path, {"cube": stored})
    cube = cubelens.open_cube(path, axes=axes)
    np.testing.assert_array_equal(cube.read(), values)
    np.testing.assert_array_equal(cube.read(slice(1, None), bands=slice(None, None, 2)), values[1:, :, ::2])


def test_falling_wavelengths_give_the_same_labels(tmp_path):
    rising, falling = (
        write_envi(tmp_path / name, COUNTS[..., ::step], wavelength=NM[::step]) for name, step in (("a", 1), ("b", -1))
    )
    preparation = {"smoothing": 5, "derivative": "first"}
    first, second = (cubelens.cluster(one, 3, "spectral-angle", preparation=preparation) for one in (rising, falling))
    np.testing.assert_array_equal(first.labels, second.labels)
    np.testing.assert_array_equal(first.model.apply(falling).labels, first.labels)


def test_what_is_unclear_is_asked_and_the_command_names_the_option(tmp_path, capsys):
    square = COUNTS[:12]
    write_hdf5(path := tmp_path / "a.h5", {"raw": square, "g/smooth": square + 1, "wl": NM, "g/wavelength": NM + 5})
    given = []
    for option, answer in (("--dataset", "g/smooth"), ("--axes", "yxb"), ("--wavelengths", "wl")):
        assert main(["info", str(path), *given]) == 1
        assert option in capsys.readouterr().err
        given += [option, answer]
    assert main(["info", str(path), *given]) == 0
    cube = cubelens.open_cube(path, dataset="/g/smooth", axes="yxb", wavelengths="wl")
    assert (cube.name, cube.wavelengths[0]) == ("a smooth", 400)
    np.testing.assert_array_equal(cube.read(), square + 1)


def test_hdf5_attributes_name_axes_and_scale_values(tmp_path):
    with h5py.File(tmp_path / "a.nc", "w") as file:
        dataset = file.create_dataset("r", data=np.array([[[5000, -9999]], [[100, 200]]], "i2"))
        dataset.attrs.update(scale_factor=1e-4, add_offset=0.1, _FillValue=-9999, wavelength=[500, 600])
        for axis, name in zip(dataset.dims, ("band", "y", "x"), strict=True):
            file[name + "_"] = np.arange(dataset.shape[len(file) - 1])
            file[name + "_"].make_scale()
            axis.attach_scale(file[name + "_"])
    cube = cubelens.open_cube(tmp_path / "a.nc")
    np.testing.assert_allclose(cube.read(), [[[0.6, 0.11], [np.nan, 0.12]]], rtol=1e-6)
    assert cube.wavelengths.tolist() == [500, 600]


@pytest.mark.parametrize(
    "text",
    [
        "400.5\n500\n600\n700\n",
        "400,5\r\n500\r\n600\r\n700\r\n",
        "400.5, 500, 600, 700",
        "Camera 3\n\nBand;Wavelength (µm);FWHM\n1;0,4005;0,002\n2;0,5;0,003\n\n3;0,6;0,004\n4;0,7;0,005\n",
        "0\t400.5\n1\t500\n2\t600\n3\t700\n",
        "Wellenlänge\n0,4005\n0,5\n0,6\n0,7",
        "band,nm\n1,400.5\n2,500\n3,600\n4,700",
        "nm,400.5,500,600,700",
    ],
)
def test_wavelengths_from_a_file_as_people_save_it(tmp_path, text):
    header = write_envi(tmp_path / "a", COUNTS[..., :4], wavelength=[1, 2, 3, 4])
    (tmp_path / "w.txt").write_text(text, encoding="utf-8")
    assert cubelens.open_cube(header, wavelengths=tmp_path / "w.txt").wavelengths.tolist() == [400.5, 500, 600, 700]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("400, 500", "2 wavelengths given for 12"),
        ("red", "not 'red'"),
        ("5-5", "different"),
        ("1.000-2.500 nm", "thousands"),
    ],
)
def test_wrong_wavelengths_are_refused(tmp_path, typed, message):
    with pytest.raises(CubelensError, match=message):
        cubelens.open_cube(write_envi(tmp_path / "a", COUNTS), wavelengths=typed)


def test_a_unit_alone_reinterprets_the_files_numbers(tmp_path):
    header = write_envi(tmp_path / "a", COUNTS[..., :2], wavelength=[2000, 2500])
    assert cubelens.open_cube(header, wavelengths="cm-1").wavelengths.tolist() == [5000, 4000]
    assert cubelens.open_cube(header, wavelengths="none").wavelengths is None


@pytest.mark.parametrize("index", [0, 4, 6, -4, -2])
def test_references_are_found_in_the_scans_own_format(tmp_path, index):
    name, write, options = FORMATS[index]
    for prefix, values in (("", COUNTS + 100), ("WHITEREF_", 0 * COUNTS + 4000), ("DARKREF_", 0 * COUNTS + 100)):
        write(tmp_path / f"{prefix}{name}", values)
    np.testing.assert_allclose(cubelens.open_cube(tmp_path, **options).read(), COUNTS / 3900, rtol=1e-6)


def test_a_folder_search_passes_over_results_masks_and_pictures(tmp_path):
    header = write_envi(tmp_path / "a", COUNTS)
    cubelens.export(cubelens.cluster(header, 3), tmp_path / "out", ["labels", "model", "envi", "colour"])
    np.save(tmp_path / "abundances.npy", COUNTS[..., :4])
    tifffile.imwrite(tmp_path / "photo.tif", COUNTS[..., :3])
    for number in range(5):
        Image.fromarray(COUNTS[..., number]).save(tmp_path / f"preview_{number}.png")
    np.save(tmp_path / "b.npy", COUNTS)
    assert find_scans(tmp_path) == [header, tmp_path / "b.npy"]


def test_band_images_go_by_number_and_a_gap_or_an_odd_one_is_named(tmp_path):
    write_bands(folder := tmp_path / "a", COUNTS, "IMG_4{1:02}.png")
    (folder / "IMG_405.png").unlink()
    cube = cubelens.open_cube(folder)
    np.testing.assert_array_equal(cube.read(), np.delete(COUNTS, 4, axis=2))
    assert cube.wavelengths is None
    assert "missing after IMG_404.png" in " ".join(cube.notes)
    Image.fromarray(COUNTS[1:, :, 0]).save(folder / "IMG_405.png")
    with pytest.raises(CubelensError, match=r"IMG_405\.png differs"):
        cubelens.open_cube(folder)


@pytest.mark.parametrize("link", ["external link", "external storage", "virtual"])
def test_links_to_other_files_are_not_followed(tmp_path, link):
    write_hdf5(other := tmp_path / "other.h5", {"cube": COUNTS})
    cubelens.save_model(cubelens.cluster(COUNTS, 2), model := tmp_path / "model.h5")
    for path in (tmp_path / "a.h5", model):
        with h5py.File(path, "a") as file:
            if link == "external link":
                file["cube"] = h5py.ExternalLink(str(other), "cube")
                file["alias"] = h5py.SoftLink("/cube")
            elif link == "external storage":
                file.create_dataset("cube", (5, 5, 5), "u1", external=[(str(other), 0, 125)])
            else:
                layout = h5py.VirtualLayout(COUNTS.shape, "u2")
                layout[:] = h5py.VirtualSource(str(other), "cube", COUNTS.shape)
                file.create_virtual_dataset("cube", layout)
    with pytest.raises(CubelensError, match="links to data in other files"):
        cubelens.open_cube(tmp_path / "a.h5", axes="yxb")
    with pytest.raises(CubelensError, match="links to other files"):
        cubelens.load_model(model)


def test_npy_is_never_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    np.save(tmp_path / "a.npy", np.array([[[Trap()]]]), allow_pickle=True)
    (tmp_path / "b.npy").write_bytes(pickle.dumps(Trap()))
    for name, message in (("a.npy", "never loaded"), ("b.npy", "not a NumPy file")):
        with pytest.raises(CubelensError, match=message):
            cubelens.open_cube(tmp_path / name, axes="yxb")
    assert not (tmp_path / "sprung").exists()


def test_files_past_a_limit_are_refused_before_anything_is_allocated(tmp_path):
    with h5py.File(tmp_path / "hollow.h5", "w") as file:
        file.create_dataset("cube", (20_000, 20_000, 200), "f4", chunks=(10, 10, 10), compression="gzip")
    with (tmp_path / "huge.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (10**12, 5, 5)})
    tifffile.imwrite(
        tmp_path / "wide.tif",
        COUNTS,
        planarconfig="contig",
        photometric="minisblack",
        compression="zlib",
        metadata=None,
        tile=(16, 16),
    )
    with tifffile.TiffFile(tmp_path / "wide.tif", mode="r+") as file:
        for tag in ("ImageLength", "ImageWidth"):
            file.pages[0].tags[tag].overwrite(20_000)
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "x")
        book.infolist()[0].file_size = 2**31
    tracemalloc.start()
    for name, message in (("hollow.h5", "1,000 times"), ("huge.npy", "pixels; the limit"), ("wide.tif", "1,000 times")):
        with pytest.raises(CubelensError, match=message):
            cubelens.open_cube(tmp_path / name, axes="yxb")
    with pytest.raises(CubelensError, match="limit for a workbook"):
        read_lab_table(tmp_path / "bomb.xlsx")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_complex_numbers_and_other_shapes_are_refused(tmp_path):
    scipy.io.savemat(tmp_path / "complex.mat", {"cube": COUNTS * 1j})
    scipy.io.savemat(tmp_path / "flat.mat", {"table": COUNTS[0]})
    tifffile.imwrite(tmp_path / "movie.tif", np.stack([COUNTS] * 5), photometric="minisblack")
    for name, message in (("complex.mat", "complex"), ("flat.mat", "no cube"), ("movie.tif", "three axes")):
        with pytest.raises(CubelensError, match=message):
            cubelens.open_cube(tmp_path / name, axes="yxb")


def test_real_matlab_and_tiff_files(data):
    for name, variable in (("an_hsi_image_sub_for_demo", "hsi_img_sub"), ("a_hsi_img_for_VI_demo", "hsi_img")):
        theirs = scipy.io.loadmat(path := data / "matlab" / f"{name}.mat")
        cube = cubelens.open_cube(path)
        np.testing.assert_array_equal(cube.read(), theirs[variable])
        np.testing.assert_allclose(cube.wavelengths, theirs["wavelengths"].ravel(), rtol=1e-6)
    with pytest.raises(CubelensError, match="1,312 columns, but CORE_XYZ has 1,199"):
        cubelens.open_cube(data / "sediment")
    core = cubelens.open_cube(data / "sediment", find_references=False)
    np.testing.assert_array_equal(core.read(), tifffile.imread(data / "sediment" / "CORE_XYZ.tif"))
    assert core.wavelengths[:2].tolist() == [560.84, 585.49]


def test_samples_called_white_and_dark_all_open_and_a_lone_dark_spares_reflectance(tmp_path):
    for name, level in (("milk_chocolate", 0.6), ("white_chocolate", 1), ("dark_chocolate", 0.3)):
        write_envi(tmp_path / "sweets" / name, COUNTS * level)
    for name in ("bean", "dark_bean"):
        write_envi(tmp_path / "beans" / name, COUNTS)
    assert [len(as_cubes(tmp_path / name)) for name in ("sweets", "beans")] == [3, 2]
    np.testing.assert_array_equal(cubelens.open_cube(tmp_path / "beans" / "bean.hdr").read(), COUNTS)
    write_envi(tmp_path / "darkReference", 0 * COUNTS + 100)
    leaf = write_envi(tmp_path / "leaf", COUNTS, reflectance_scale_factor=4000)
    np.testing.assert_allclose(cubelens.open_cube(leaf).read(), COUNTS / 4000, rtol=1e-6)


def test_gdal_scales_one_band_and_ome_series_stay_apart(tmp_path):
    items = '<GDALMetadata><Item name="SCALE" sample="11" role="scale">0.5</Item></GDALMetadata>'
    tiff("yxb", planarconfig="contig", extratags=[(42112, "s", 0, items)])(tmp_path / "a.tif", COUNTS)
    np.testing.assert_array_equal(cubelens.open_cube(tmp_path / "a.tif").read(), COUNTS * np.append(np.ones(11), 0.5))
    write_pages(tmp_path / "b.ome.tif", [ordered(COUNTS, "byx"), ordered(COUNTS + 1, "byx")], metadata={"axes": "CYX"})
    np.testing.assert_array_equal(cubelens.open_cube(tmp_path / "b.ome.tif", dataset="page 13").read(), COUNTS + 1)


def test_netcdf_conventions_and_whose_wavelengths_are_whose(tmp_path):
    with h5py.File(tmp_path / "a.nc", "w") as file:
        for name in ("vnir", "swir"):
            cube = file.create_dataset(f"{name}/cube", data=np.array([[[-2, -1, 7]], [[1, -3, 2]]], "i2"))
            cube.attrs.update(_Unsigned="true", _FillValue=-1, missing_value=7)
            for axis, label in zip(cube.dims, ("wavelength", "lon", "lat"), strict=True):
                axis.label = label
        file["vnir/wavenumber"], file["band"] = [20_000, 10_000], [1, 2]
    vnir, swir = (cubelens.open_cube(tmp_path / "a.nc", dataset=f"{name}/cube") for name in ("vnir", "swir"))
    np.testing.assert_array_equal(vnir.read(), [[[65534, 1]], [[np.nan, 65533]], [[np.nan, 2]]])
    assert (vnir.wavelengths.tolist(), swir.wavelengths) == ([500, 1000], None)
    scipy.io.savemat(tmp_path / "b.mat", {"cube": COUNTS, "info": {"wavelength": NM}})
    np.testing.assert_array_equal(cubelens.open_cube(tmp_path / "b.mat").wavelengths, NM)


@pytest.mark.parametrize(
    "name", ["a_{0:.0f},5nm.png", "a_{0:.0f}_5nm.png", "fwhm10nm_{0:.0f}.5nm.png", "{2}ms_{0:.0f}.5 nm.png"]
)
def test_wavelengths_in_the_names_of_band_images(tmp_path, name):
    for band, wavelength in enumerate(NM):
        Image.fromarray(COUNTS[..., band]).save(tmp_path / name.format(wavelength, band, 90 - band))
    cubelens.export_cube(tmp_path, tmp_path / "out.h5")
    cube = cubelens.open_cube(tmp_path)
    np.testing.assert_array_equal(cube.read(), COUNTS)
    np.testing.assert_array_equal(cube.wavelengths, NM + 0.5)


def test_a_title_gives_the_unit_and_a_bad_cell_is_named(tmp_path):
    header, table = write_envi(tmp_path / "a", COUNTS[..., :3]), tmp_path / "w.txt"
    for title, first in (("Wellenzahl [cm-1]", 2500), ("Wave number", 2500), ("Wavelength (Angstrom)", 400)):
        table.write_text(f"{title}\n4000\n5000\n6000")
        assert cubelens.open_cube(header, wavelengths=table).wavelengths[0] == first
    table.write_text("400\n5oo\n600")
    with pytest.raises(CubelensError, match="'5oo', after 400"):
        cubelens.open_cube(header, wavelengths=table)
