"""Indices are read as people write them, equal plain NumPy, and say what is wrong with a bad formula."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import cubelens
from cubelens import CubelensError
from cubelens.engine.core.converter import converter
from cubelens.engine.io.raster import FileRaster
from cubelens.engine.model.stored_forms import rule_from_json, rule_json
from cubelens.engine.selection import indices
from cubelens.engine.selection.indices import NAMED_INDICES, Index, index_for, index_images, index_named
from cubelens.engine.selection.rules import Threshold
from tests.helpers import write_envi

WAVELENGTHS = np.arange(400.0, 1701, 5)
VALUES = np.random.default_rng(0).uniform(0.05, 0.9, (7, 4, len(WAVELENGTHS)))
CUBE = cubelens.open_cube(VALUES, wavelengths=WAVELENGTHS)


def r(wavelength):
    return VALUES[..., round((wavelength - 400) / 5)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(r750 - R_705) / (R 750 + R[705])", (r(750) - r(705)) / (r(750) + r(705))),
        ("R(750.5) − 2 × R_{445} ÷ 705 nm · R₅₀₀", r(750) - 2 * r(445) / r(705) * r(500)),
        ("3*[(R700–R670) - .2*{R700 - R550}]", 3 * (r(700) - r(670) - 0.2 * (r(700) - r(550)))),
        ("R800 - (R700 - R600) - R500 / (R450 / R400)", r(800) - r(700) + r(600) - r(500) * r(400) / r(450)),
        ("-R800^2 + R700**-1 + R600² + R500⁻¹", -(r(800) ** 2) + 1 / r(700) + r(600) ** 2 + 1 / r(500)),
        ("(-R800)^2 * (R700^2)^3 * R600^2^3", r(800) ** 2 * r(700) ** 6 * r(600) ** 8),
        ("log(1/R800) + LN(R700) + 1e-3", -np.log10(r(800)) + np.log(r(700)) + 0.001),
        ("sqrt(abs(R800 - R700)) * exp(R600)", np.abs(r(800) - r(700)) ** 0.5 * np.e ** r(600)),
        ("mean(R800:R790) / R795", (r(790) + r(795) + r(800)) / 3 / r(795)),
        ("12500 cm-1 / R20000cm⁻¹ - 1", r(800) / r(500) - 1),
        ("R800 / (R700 - R600)", r(800) / (r(700) - r(600))),
    ],
)
def test_a_formula_equals_numpy_and_so_does_its_stored_form(text, expected):
    index = Index(text)
    stored = converter.structure(json.loads(json.dumps(converter.unstructure(Threshold(index, 1)))), Threshold).index
    assert {stored} == {index}
    for one in (index, stored):
        np.testing.assert_allclose(one.image(CUBE), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" ", "Type a formula"),
        ("NIR / R670", "“NIR” is unknown"),
        ("__import__('os')", "“__import__” is unknown"),
        ("R800 > 1", "cannot hold “>”"),
        ("(R800 - R670", "never closed"),
        ("R800 - R670)", "never opened"),
        ("[R800 - R670)", "closed by “\\)”"),
        ("2(R800)", "between “2” and “\\(”. To multiply"),
        ("2R800", "To multiply"),
        ("R800 /", "missing after “/”"),
        ("* R800", "missing before"),
        ("0,5 * R800", "0.5, not 0,5"),
        ("800 / 670", "uses no band"),
        ("sqrt R800", "needs brackets"),
        ("mean(R800)", "range of bands"),
        ("R760:R800", "range of bands"),
        ("1e999 * R800", "too large"),
        pytest.param("+".join(["R800"] * 5000), "too long", id="long"),
        pytest.param("(" * 100 + "R800" + ")" * 100, "too deeply", id="deep"),
        pytest.param("-" * 300 + "R800", "too deeply", id="signs"),
        ("NDVl705", "Did you mean NDVI705"),
        ("R800 / R2200", "needs 2200 nm, but the nearest band of .* is 1700.0 nm"),
        ("R800 - R801", "R800 and R801 apart, but in .* both fall on 800.0 nm"),
    ],
)
def test_a_bad_formula_is_refused_with_its_cause(text, message):
    with pytest.raises(CubelensError, match=message):
        index_named(text).image(CUBE)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("text", ["R1/R2", "1/(1/R2)", "ln(R2)", "sqrt(R3)", "R1*9^9^9^9", "R1*1e300", "R1/(R2+R3)"])
def test_what_is_undefined_is_nan(text):
    image = Index(text).image(cubelens.open_cube(np.array([[[0.5, 0, -0.01]]], np.float32)))
    assert np.isnan(image).all()
    assert image.dtype == np.float32


@pytest.mark.parametrize("interleave", ["bil", "bip", "bsq"])
def test_several_indices_read_nothing_twice_and_bridge_dead_elements(interleave, tmp_path, monkeypatch):
    values = VALUES.copy()
    values[:, 1, WAVELENGTHS == 800] = np.nan
    cube = cubelens.open_cube(write_envi(tmp_path / "scan", values, "<f8", interleave, wavelength=WAVELENGTHS))
    times, read = Counter(), FileRaster.read

    def counted_read(raster, lines, samples, bands):
        parts = ["all"] if interleave == "bip" else range(len(WAVELENGTHS))[bands]
        times.update((line, part) for line in range(7)[lines] for part in parts)
        return read(raster, lines, samples, bands)

    monkeypatch.setattr(FileRaster, "read", counted_read)
    monkeypatch.setattr(indices, "BLOCK_VALUES", 130)  # for several slabs
    window = slice(1, None, 2), slice(1, 3)
    images = index_images([Index("R800 / R670"), Index("R670 + R795"), Index("mean(R790:R800)")], cube, window)
    dead = np.arange(4) == 1
    bridged = np.where(dead, (r(795) + r(805)) / 2, r(800))
    mean = np.where(dead, (r(790) + r(795)) / 2, (r(790) + r(795) + r(800)) / 3)
    np.testing.assert_allclose(images, [one[window] for one in (bridged / r(670), r(670) + r(795), mean)])
    assert set(times.values()) == {1}


def test_a_scan_in_wavenumbers_or_band_numbers_gets_an_index_that_it_can_give(tmp_path):
    axis = {"wavelength": [4000, 5000, 6000, 7000, 8000], "wavelength_units": "Wavenumber"}
    cube = cubelens.open_cube(write_envi(tmp_path / "scan", VALUES[..., :5], "<f8", **axis))
    for scan in (cube, cubelens.open_cube(VALUES[..., :5])):
        index = index_for(scan, NAMED_INDICES["PRI"])
        np.testing.assert_allclose(index.image(scan), (r(410) - r(405)) / (r(410) + r(405)))
    with pytest.raises(CubelensError, match="Write a wavenumber as 6000 cm-1"):
        Index("R6000").image(cube)


@pytest.mark.parametrize(
    ("stored", "name", "values"),
    [
        (("difference", 800, 670, "nm"), "NDVI", (r(800) - r(670)) / (r(800) + r(670))),
        (("ratio", 900, 970, "nm"), "Water index", r(900) / r(970)),
        (("ratio", 740, 720, "nm"), "R740 / R720", r(740) / r(720)),
        (("band", 702.5001, 670, "nm"), "R702.5", r(705)),
        (("ratio", 12500, 20000, "cm-1"), "12500 cm⁻¹ / 20000 cm⁻¹", r(800) / r(500)),
    ],
)
def test_a_rule_stored_with_two_bands_keeps_its_pixels_title_and_source(stored, name, values):
    index = dict(zip(("formula", "a", "b", "unit"), stored, strict=True))
    rule = rule_from_json({"kind": "threshold", "index": index, "level": 0.6, "above": True}, None)
    for one in (rule, rule_from_json(rule_json(rule, None), None)):
        step = one.step(CUBE)
        assert (step.source, step.title) == (name, f"{name} above 0.6")
        np.testing.assert_array_equal(step.inside.array, values > 0.6)


def test_the_catalogue_is_found_by_name_or_formula_and_is_cited_and_documented():
    assert index_named(" ci Red Edge").name == "CI red edge"
    assert index_named("((r750-r705))/[r750+r705]").name == "NDVI705"
    methods = index_named("ndvi").methods()
    assert methods.text == "(R800 − R670) / (R800 + R670) (Rouse et al., 1974)"
    assert [work.reference[:8] for work in methods.citations] == ["Rouse JW"]
    page = (Path(__file__).parents[3] / "docs" / "indices.md").read_text("utf-8")
    for name, index in NAMED_INDICES.items():
        assert f"| {name} | {index.formula} |" in page
        assert all(work.reference in page for work in index.published.citations)


def test_the_red_edge_of_a_straight_ramp_is_at_its_middle():
    ramp = np.interp(WAVELENGTHS, [690, 760], [0.05, 0.5])
    cube = cubelens.open_cube(ramp[None, None], wavelengths=WAVELENGTHS)
    assert NAMED_INDICES["REP"].image(cube).item() == pytest.approx(725)


def test_a_real_leaf_has_the_values_of_a_green_leaf(data):
    (leaf,) = cubelens.load_library(data / "found" / "leaf.sed")
    cube = cubelens.open_cube(np.array([[leaf.values]]), wavelengths=leaf.wavelengths)
    usual = {"NDVI": (0.6, 0.95), "REP": (700, 730), "SIPI": (0.9, 1.2), "Water index": (1, 1.2), "MSI": (0.3, 0.9)}
    for name, (low, high) in usual.items():
        assert low < NAMED_INDICES[name].image(cube).item() < high, name


def test_a_formula_may_be_nested_thirty_times():
    assert Index("(" * 30 + "R800" + ")" * 30) == Index("R800")
    with pytest.raises(CubelensError, match="may have 30 levels"):
        Index("(" * 31 + "R800" + ")" * 31)
