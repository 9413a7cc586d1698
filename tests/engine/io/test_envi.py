"""ENVI and ESRI pairs are read as cameras write them, or are refused with the cause."""

import gzip
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import spectral
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

import cubelens
from cubelens import CubelensError
from tests.helpers import AXES, ENVI_TYPES, write_envi

ONE_TO_24 = np.arange(1, 25).reshape(2, 3, 4)
SLICES = st.builds(
    slice, st.none() | st.integers(-7, 7), st.none() | st.integers(-7, 7), st.sampled_from([None, 2, -1, -3])
)


@given(
    shape=array_shapes(min_dims=3, max_dims=3, max_side=6),
    kind=st.sampled_from(list(ENVI_TYPES)),
    order=st.sampled_from("<>"),
    interleave=st.sampled_from(list(AXES)),
    offset=st.sampled_from([0, 7, 128]),
    part=st.tuples(SLICES, SLICES, SLICES),
)
def test_any_part_of_any_cube_reads_back(tmp_path_factory, shape, kind, order, interleave, offset, part):
    dtype, rng = np.dtype(kind), np.random.default_rng(0)
    if dtype.kind == "f":
        values = rng.normal(size=shape).astype(dtype)
    else:
        values = rng.integers(max(np.iinfo(dtype).min, -(2**50)), min(np.iinfo(dtype).max, 2**50), shape, endpoint=True)
    cube = cubelens.open_cube(write_envi(tmp_path_factory.mktemp("e") / "a", values, order + kind, interleave, offset))
    np.testing.assert_array_equal(cube.read(), values)
    np.testing.assert_array_equal(cube.read(*part), values[part])


@pytest.mark.parametrize("header_name", ["a.hdr", "a.bil.hdr", "A.HDR"])
def test_either_file_or_the_folder_gives_the_same_cube(tmp_path, header_name):
    header = write_envi(tmp_path / "a", ONE_TO_24, suffix=".bil").rename(tmp_path / header_name)
    for path in (header, tmp_path / "a.bil", tmp_path, str(tmp_path)):
        cube = cubelens.open_cube(path)
        assert cube.name.lower() == "a"
        np.testing.assert_array_equal(cube.read(), ONE_TO_24)


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text.upper().encode(),
        lambda text: text.title().encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: (text + "note = 20 °C\n").encode("latin-1"),
        lambda text: text.replace("{", "{,").replace("}", ",}").encode(),
        lambda text: text.replace("= {", "=\n\n{\n").replace(", ", "\n,").encode(),
        lambda text: text.replace(".", ",").encode(),
        lambda text: ("\n" + text.replace(" = ", "\t=").replace("byte order", "byte   order")).encode(),
        lambda text: (text + "; lines = 9\ndescription = {\nlines = 7\n}").encode(),
    ],
)
def test_spellings_of_a_header_mean_the_same(tmp_path, respell):
    header = write_envi(
        tmp_path / "a", ONE_TO_24, ">u2", wavelength=[400.5, 500.5, 600.5, 700.5], wavelength_units="nm"
    )
    clean = cubelens.open_cube(header)
    header.write_bytes(respell(header.read_text()))
    cube = cubelens.open_cube(header)
    np.testing.assert_array_equal(cube.read(), ONE_TO_24)
    assert (cube.wavelengths.tolist(), cube.notes) == ([400.5, 500.5, 600.5, 700.5], clean.notes)


@pytest.mark.parametrize(
    ("fields", "wavelengths", "note"),
    [
        ({"wavelength": [0.4, 0.6, 0.8, 1.0]}, [400, 600, 800, 1000], "micrometres"),
        ({"wavelength": [0.4, 0.6, 0.8, 1], "wavelength_units": "Micrometers"}, [400, 600, 800, 1000], ""),
        (
            {"wavelength": [1000, 2000, 4000, 5000], "wavelength_units": "Wavenumber"},
            [1e4, 5e3, 2500, 2000],
            "Wavenumbers",
        ),
        ({"band_names": [f"Band {n} ({n}00.5 nm)" for n in (4, 5, 6, 7)]}, [400.5, 500.5, 600.5, 700.5], "band names"),
        ({"band_names": [f"Resize (Band {n}:a.dat) (0.{n})" for n in (4, 5, 6, 7)]}, [400, 500, 600, 700], "micro"),
        ({"band_names": [1, 2, 3, 4]}, None, "no wavelengths"),
        ({"band_names": [f"Band {n}" for n in (400, 500, 600, 700)]}, None, "no wavelengths"),
        ({"wavelength": [700, 600, 500, 400], "wavelength_units": "nm"}, [700, 600, 500, 400], ""),
        ({"wavelength": [400, 500, 600]}, None, "3 wavelengths for 4 bands"),
        ({"wavelength": list("abcd")}, None, "not all numbers"),
        ({"byte_order": None}, None, "little-endian"),
        ({"reflectance_scale_factor": 0}, None, "scale factor 0"),
    ],
)
def test_what_is_assumed_is_noted(tmp_path, fields, wavelengths, note):
    cube = cubelens.open_cube(write_envi(tmp_path / "a", ONE_TO_24, **fields))
    np.testing.assert_array_equal(cube.read(), ONE_TO_24)
    assert (None if cube.wavelengths is None else cube.wavelengths.tolist()) == wavelengths
    assert note in " ".join(cube.notes)


def test_scale_gain_and_ignore_value_are_each_applied_once(tmp_path):
    scaled = write_envi(
        tmp_path / "a", [[[5000, -9999]]], "<i2", reflectance_scale_factor=10000, data_ignore_value=-9999
    )
    np.testing.assert_array_equal(cubelens.open_cube(scaled).read(), [[[0.5, np.nan]]])
    assert cubelens.open_cube(scaled).quantity == "reflectance"
    gained = write_envi(tmp_path / "b", [[[10, 10]]], data_gain_values=[2, 1], data_offset_values=[1, 0])
    np.testing.assert_array_equal(cubelens.open_cube(gained).read(), [[[21, 10]]])


def test_infinity_and_a_rounded_float_ignore_value_are_invalid(tmp_path):
    values = [[[np.inf, np.finfo("f4").min, 1]]]
    cube = cubelens.open_cube(write_envi(tmp_path / "a", values, "<f4", data_ignore_value="-3.40282347e+38"))
    np.testing.assert_array_equal(cube.read(), [[[np.nan, np.nan, 1]]])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"data_type": 6}, "complex"),
        ({"data_type": 77}, "not an ENVI type"),
        ({"lines": None}, "does not give 'lines'"),
        ({"samples": "three"}, "'samples' as 'three'"),
        ({"bands": 0}, "from 1 up"),
        ({"lines": 10**6}, "incomplete"),
        ({"lines": 10**12}, "the limit is 500,000,000"),
        ({"samples": 10**8}, "in one line"),
        ({"bands": 10**7}, "limit"),
        ({"byte_order": 2}, "0 or 1"),
        ({"file_compression": 1}, "is not gzip"),
        ({"major_frame_offsets": [4, 0]}, "56 bytes, but 48"),
        ({"minor_frame_offsets": [-4, 0]}, "two whole numbers"),
        ({"file_type": "ENVI Spectral Library"}, "spectral library"),
        ({"data_gain_values": [1, 2]}, "4 numbers"),
        ({"wavelength": "{400, 500"}, "never closed"),
        ({"description": "{oops", "wavelength": [1, 2, 3, 4]}, "after 'description' is never closed"),
        ({"data_type": 1}, "24 bytes, but 48"),
    ],
)
def test_a_bad_header_is_refused_with_its_cause(tmp_path, fields, message):
    with pytest.raises(CubelensError, match=message):
        cubelens.open_cube(write_envi(tmp_path / "a", ONE_TO_24, **fields))


def test_a_short_file_is_refused_or_opened_up_to_its_last_whole_line(tmp_path):
    header, raw = write_envi(tmp_path / "a", ONE_TO_24), tmp_path / "a.raw"
    whole = raw.read_bytes()
    raw.write_bytes(whole[:38])
    with pytest.raises(CubelensError, match="48 bytes, but 38"):
        cubelens.open_cube(header)
    np.testing.assert_array_equal(cubelens.open_cube(header, allow_incomplete=True).read(), ONE_TO_24[:1])
    raw.write_bytes(whole + b"\0\0\0")
    np.testing.assert_array_equal(cubelens.open_cube(header).read(), ONE_TO_24)


def test_a_file_that_shrinks_or_vanishes_while_open_is_an_error(tmp_path):
    cube, raw = cubelens.open_cube(write_envi(tmp_path / "a", ONE_TO_24)), tmp_path / "a.raw"
    raw.write_bytes(b"short")
    with pytest.raises(CubelensError, match="shorter"):
        cube.read()
    raw.unlink()
    with pytest.raises(CubelensError, match=r"Cannot read .*a\.raw"):
        cube.read()


def test_reading_works_without_preadv_as_on_windows(tmp_path, monkeypatch):
    monkeypatch.delattr("os.preadv", raising=False)
    cube = cubelens.open_cube(write_envi(tmp_path / "a", ONE_TO_24))
    np.testing.assert_array_equal(cube.read(bands=slice(1, 2)), ONE_TO_24[..., 1:2])


def test_missing_halves_of_a_pair_are_named(tmp_path):
    write_envi(tmp_path / "a", ONE_TO_24).rename(tmp_path / "b.hdr")
    for name, message in (("a.raw", "no header"), ("b.hdr", "no data file"), ("c.hdr", "There is no file")):
        with pytest.raises(CubelensError, match=message):
            cubelens.open_cube(tmp_path / name)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("interleave", AXES)
def test_frame_offsets_and_gzip_are_read_past(tmp_path, interleave, compressed):
    fields = {"major_frame_offsets": [3, 2], "minor_frame_offsets": [1, 4], "file_compression": int(compressed)}
    header = write_envi(tmp_path / "a", ONE_TO_24, ">u2", interleave, header_offset=5, **fields)
    planes = ONE_TO_24.transpose(AXES[interleave]).astype(">u2")
    content = b"start" + b"".join(
        b"<<<" + b"".join(b"[" + row.tobytes() + b"]]]]" for row in plane) + b">>" for plane in planes
    )
    (tmp_path / "a.raw").write_bytes(gzip.compress(content) if compressed else content)
    np.testing.assert_array_equal(cubelens.open_cube(header).read(), ONE_TO_24)


@pytest.mark.parametrize(
    ("pack", "lines", "message"),
    [
        (lambda whole: gzip.compress(whole[:30]), 2, "30 of the 48 bytes"),
        (lambda whole: gzip.compress(whole)[:-12], 2, "damaged"),
        (lambda whole: gzip.compress(whole)[:-8] + bytes(8), 2, "CRC"),
        (lambda whole: gzip.compress(whole + bytes(10**7)), 2, "more than the 48 bytes"),
        (gzip.compress, 10**8, "1,000 times"),
    ],
)
def test_gzip_that_is_short_damaged_or_endless_is_refused(tmp_path, pack, lines, message):
    header = write_envi(tmp_path / "a", ONE_TO_24, lines=lines)
    (tmp_path / "a.raw.gz").write_bytes(pack((tmp_path / "a.raw").read_bytes()))
    (tmp_path / "a.raw").unlink()
    for path in (header, tmp_path / "a.raw.gz"):
        with pytest.raises(CubelensError, match=message):
            cubelens.open_cube(path)


ESRI = "BYTEORDER M\nLAYOUT BIL\nNROWS 2\nNCOLS 3\nNBANDS 4\nNBITS 12\n"
ESRI += "WAVELENGTHS\n400\n500,5\n600\n700\nWAVELENGTHS_END\n"


@pytest.mark.parametrize(("padding", "spare"), [("", b""), ("BANDROWBYTES 8\nTOTALROWBYTES 32", b"xx")])
def test_an_esri_header_with_twelve_bits_in_two_bytes(tmp_path, padding, spare):
    (tmp_path / "a.hdr").write_text(ESRI + padding)
    rows = ONE_TO_24.transpose(0, 2, 1).reshape(-1, 3).astype(">u2")
    (tmp_path / "a.bil").write_bytes(b"".join(row.tobytes() + spare for row in rows))
    cube = cubelens.open_cube(tmp_path)
    np.testing.assert_array_equal(cube.read(), ONE_TO_24)
    assert (cube.wavelengths.tolist(), cube.ceiling) == ([400, 500.5, 600, 700], 4095)


JUNK = [*"{}=,;\n-.09e \0(µ", "nan", "1e999", "1e308", "1e-320", "9" * 30, "-1", "0"]


@settings(max_examples=400)
@given(st.booleans(), st.lists(st.tuples(st.integers(0, 700), st.integers(0, 5), st.sampled_from(JUNK)), max_size=4))
def test_a_mangled_header_opens_or_is_refused_cleanly(tmp_path_factory, esri, edits):
    fields = {"wavelength": [4, 5, 6, 7], "bbl": [1, 1, 0, 1], "reflectance_scale_factor": 10, "tint": 2}
    fields |= {"bit_depth": 12, "major_frame_offsets": [0, 0], "data_gain_values": [2], "data_offset_values": [1]}
    fields |= {"band_names": ["4 nm", "5 nm", "6 nm", "7 nm"], "data_ignore_value": 3, "vimg1": [1, 2], "tint2": 1}
    header = write_envi(tmp_path_factory.getbasetemp() / "mangled", ONE_TO_24, default_bands=[1, 2, 3], **fields)
    text = ESRI + "TOTALROWBYTES 24\nPIXELTYPE SIGNEDINT\nSKIPBYTES 0" if esri else header.read_text()
    for position, length, inserted in edits:
        position %= len(text)
        text = text[:position] + inserted + text[position + length :]
    header.write_text(text, encoding="utf-8")
    with suppress(CubelensError):
        cube = cubelens.open_cube(header)
        assert cube.read().shape == cube.shape


@pytest.mark.parametrize("value", [*JUNK, "", "{}", "{1e308, 1e308, 1e-320, 0}"])
def test_any_value_under_any_key_opens_or_is_refused_cleanly(tmp_path, value):
    keys = ["lines", "bands", "header_offset", "data_type", "byte_order", "file_compression", "wavelength", "bbl"]
    keys += ["data_gain_values", "data_offset_values", "reflectance_scale_factor", "data_ignore_value", "tint"]
    for key in [*keys, "ceiling", "bit_depth", "default_bands", "minor_frame_offsets", "band_names", "vimg1"]:
        with suppress(CubelensError):
            cube = cubelens.open_cube(write_envi(tmp_path / "a", ONE_TO_24, **{key: value}))
            assert not np.isinf(cube.read()).any()


@pytest.mark.parametrize(
    "name",
    [
        *(f"envi/gdal/envi_rgbsmall_{interleave}.hdr" for interleave in AXES),
        "envi/gdal/uint16_envi_bigendian.hdr",
        "envi/orange/4_noimage_agg256.hdr",
        "envi/hyspc/toy.hdr",
        "envi/gdal/aea.hdr",
        "envi/gdal/envistat.hdr",
        "envi/gdal/rotation.hdr",
        "envi/hylite_fenix/Radiometric_8x2_1x1.hdr",
        "envi/plantcv/darkReference.hdr",
        "envi/qps/envi_wl_fwhm.hdr",
        "jasper/jasper.hdr",
        "rock/image.hdr",
    ],
)
def test_real_files_agree_with_spectral(data, name):
    theirs = np.array(spectral.envi.open(data / name).load())
    ours = cubelens.open_cube(data / name).read()
    np.testing.assert_allclose(np.nan_to_num(ours), theirs, rtol=1e-6)


REFUSED = {"max_iv": "not an ENVI header", "darkReference4": "'bup'"}
LIBRARIES = {"library_berlin": (75, 177), "speclib": (7, 177), "Wells_rep2_20180628_16h56m_pika": (1, 240)}
# First wavelength and number of bands, as read off the headers. The FTIR maps are in wavenumbers.
WAVELENGTHS = {
    "ang2017": (376.86, 425),
    "sed_95.80801ms_f11_AP1.5_rad": (377.8, 128),
    "sed_95": (377.804, 128),
    "toy": (422.16, 4),
    "example2": (1e7 / 649.9, 1738),
    "4_noimage": (1e7 / 1990.178226, 9),
    "arcgis": (899.59, 636),
    "envi_wl": (400, 2),
    "house": (456, 128),
    "image": (378.19, 450),
}


def test_every_real_header_opens_or_is_refused_for_its_cause(data, tmp_path):
    headers = sorted((data / "envi").glob("*/*.hdr"))
    assert len(headers) > 30
    for header in headers:

        def entry(table, header=header):
            return next((value for start, value in table.items() if header.stem.startswith(start)), None)

        if entry(REFUSED) or entry(LIBRARIES):
            with pytest.raises(CubelensError, match=entry(REFUSED) or "spectral library"):
                cubelens.open_cube(header)
            continue
        theirs = None if header.stem == "arcgis" else spectral.envi.read_envi_header(header)
        shape = tuple(int(theirs[key]) for key in ("lines", "samples", "bands")) if theirs else (540, 510, 636)
        if not [path for path in header.parent.iterdir() if header.stem in (path.name, path.stem) and path != header]:
            with pytest.raises(CubelensError, match="no data file"):
                cubelens.open_cube(header)
            kind = spectral.envi.envi_to_dtype[theirs["data type"]] if theirs else "u2"
            header = Path(shutil.copy(header, tmp_path))
            with header.with_suffix("").open("wb") as zeros:
                zeros.truncate(int((theirs or {}).get("header offset", 0)) + np.prod(shape) * np.dtype(kind).itemsize)
        cube = cubelens.open_cube(header, find_references=False)
        assert cube.shape == shape, header
        if entry(WAVELENGTHS):
            assert (cube.wavelengths[0], len(cube.wavelengths)) == pytest.approx(entry(WAVELENGTHS), rel=1e-5), header
        elif theirs and len(theirs.get("wavelength", ())) == shape[2]:
            factor = 1000 if float(theirs["wavelength"][0]) < 30 else 1
            np.testing.assert_allclose(cube.wavelengths, np.array(theirs["wavelength"], float) * factor)


def test_real_gzip_equals_its_plain_twin(data):
    plain, packed = (cubelens.open_cube(data / "envi" / "gdal" / name) for name in ("aea.dat", "aea_compressed.dat"))
    np.testing.assert_array_equal(packed.read(), plain.read())


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_real_libraries_agree_with_spectral(data):
    for start, shape in LIBRARIES.items():
        (header,) = (data / "envi").glob(f"*/{start}*.hdr")
        ours = cubelens.load_library(header)
        assert (len(ours), len(ours[0].wavelengths)) == shape
        if shape[0] > 1:
            theirs = spectral.envi.open(header, header.with_suffix(".sli"))
            assert [known.name for known in ours] == theirs.names
            np.testing.assert_allclose([known.values for known in ours], theirs.spectra / 10_000)
            np.testing.assert_allclose(ours[0].wavelengths, np.array(theirs.bands.centers) * 1000)
