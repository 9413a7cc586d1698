"""Every column of the trait table equals a plain computation, and says why when it is empty."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage
from skimage.measure import regionprops

import cubelens
from cubelens import CubelensError
from cubelens.engine.core.progress import SILENT
from cubelens.engine.groups.question import Question
from cubelens.engine.model.trait_choice import IndexTrait, TraitChoice
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.selection.indices import NAMED_INDICES
from cubelens.engine.selection.scan import Scan, masked_cubes
from cubelens.engine.traits.asking import Inquiry, grouping_columns
from cubelens.engine.traits.columns import Column
from cubelens.engine.traits.filtering import matching_rows
from cubelens.engine.traits.measuring import Memo, TraitSources, trait_table
from cubelens.engine.traits.shape import Outlines
from cubelens.engine.traits.table import TraitTable
from tests.helpers import material_spectra

WAVELENGTHS = np.arange(400, 1000, 10.0)
ROWS, COLUMNS = np.indices((60, 150))
LEAVES = sum(n * (((ROWS - 30) / (10 + 4 * n)) ** 2 + ((COLUMNS - 50 * n + 25) / 12) ** 2 <= 1) for n in (1, 2, 3))
SPOTS = np.zeros(LEAVES.shape, bool)
SPOTS[24:27, 22:25] = SPOTS[32:34, 24:26] = SPOTS[30, 30] = SPOTS[20:30, 122:126] = True


def scene(seed=0):
    leaf, spot = material_spectra(2, len(WAVELENGTHS))[::-1]
    values = np.where(SPOTS[..., None], spot, leaf) * (1 + 0.1 * LEAVES[..., None])
    noise = np.random.default_rng(seed).normal(0, 0.004, values.shape)
    return (np.where(LEAVES[..., None] > 0, values, 0.04) + noise).astype(np.float32)


@pytest.fixture(scope="module")
def cube():
    return cubelens.open_cube(scene(), wavelengths=WAVELENGTHS).with_mask(LEAVES > 0)


@pytest.fixture(scope="module")
def objects(cube):
    found = cubelens.find_objects(cube)
    np.testing.assert_array_equal(found.labels, LEAVES)
    return found


@pytest.fixture(scope="module")
def run(cube):
    found = cubelens.cluster(cube, 2)
    names = ["Spot" if label == found.labels[25, 23] else "Blade" for label in (1, 2)]
    return found.with_legend(
        tuple(replace(entry, name=name) for entry, name in zip(found.model.legend, names, strict=True))
    )


@pytest.fixture
def experiment(cube, objects, run):
    scan = replace(Scan.of(cube), mask=cube.mask, objects=objects)
    return Experiment((scan,), (run,), traits=TraitChoice(indices=(IndexTrait("NDVI", NAMED_INDICES["NDVI"]),)))


def test_fractions_spots_and_indices_equal_plain_sums(objects, run):
    indices = {"red edge": "(R750 - R700) / (R750 + R700)", "of spots": ("R500 / R900", "spot")}
    table = cubelens.trait_table(objects, run, indices, spots=["Spot"], pixel_size=0.5)
    at = {nm: scene()[..., (nm - 400) // 10].astype(float) for nm in (500, 700, 750, 900)}
    np.testing.assert_allclose(table["Spot fraction"], ndimage.mean(SPOTS, LEAVES, [1, 2, 3]))
    edge = (at[750] - at[700]) / (at[750] + at[700])
    np.testing.assert_allclose(table["red edge"], ndimage.mean(edge, LEAVES, [1, 2, 3]), rtol=1e-5)
    of_spots = [
        (at[500] / at[900])[SPOTS & (number == LEAVES)].mean() if number != 2 else np.nan for number in (1, 2, 3)
    ]
    np.testing.assert_allclose(table["of spots"], of_spots, rtol=1e-5)
    assert table["Spot spots"].tolist() == [2, 0, 1]
    np.testing.assert_allclose(table["Spot spot size_mm2"], [6.5 / 4, np.nan, 10])
    assert cubelens.trait_table(objects, run, spots=["Spot"], smallest_spot=1)["Spot spots"][0] == 3


@pytest.mark.parametrize("size", [(0.5, 0.5), (0.25, 1.0), (2.0, 1.0)])
def test_shapes_are_those_of_the_ellipses_in_mm(objects, size):
    table = cubelens.trait_table(
        objects, shapes=["length", "width", "perimeter", "circularity", "solidity"], pixel_size=size
    )
    short, long = np.sort([np.array([14, 18, 22]) * size[0], np.full(3, 12 * size[1])], axis=0)
    perimeter = np.pi * (3 * (long + short) - np.sqrt((3 * long + short) * (long + 3 * short)))  # Ramanujan's formula
    np.testing.assert_allclose(table[["length_mm", "width_mm"]].T, [2 * long, 2 * short], rtol=0.03)
    np.testing.assert_allclose(table["perimeter_mm"], perimeter, rtol=0.04)
    np.testing.assert_allclose(table["circularity"], 4 * np.pi**2 * long * short / perimeter**2, rtol=0.08)
    np.testing.assert_allclose(table["area_mm2"], np.bincount(LEAVES.ravel())[1:] * size[0] * size[1])
    np.testing.assert_allclose(table["solidity"], [region.solidity for region in regionprops(LEAVES)])


@given(arrays(np.uint8, (9, 11), elements=st.integers(0, 3)), st.sampled_from([(1.0, 1.0), (0.3, 0.3), (0.5, 2.0)]))
def test_shapes_equal_those_of_scikit_image_for_any_objects(labels, spacing):
    ours = Outlines(labels, 3, spacing, SILENT)
    assert np.isnan(ours.perimeter).tolist() == [number not in labels for number in (1, 2, 3)]
    for region in regionprops(labels, spacing=spacing):
        number = region.label - 1
        np.testing.assert_allclose(
            ours.axes[:, number], [region.axis_major_length, region.axis_minor_length], atol=1e-6
        )
        if region.num_pixels > 1:
            assert ours.eccentricity[number] == pytest.approx(region.eccentricity, abs=1e-6)
        if spacing[0] == spacing[1]:
            assert ours.perimeter[number] == pytest.approx(region.perimeter_crofton)


def test_an_index_of_a_mostly_saturated_object_is_left_out():
    values = scene()
    values[:34, :50, 38:43] = np.nan
    objects = cubelens.find_objects(cubelens.open_cube(values, wavelengths=WAVELENGTHS).with_mask(LEAVES > 0))
    table = cubelens.trait_table(objects, indices=["NDVI"])
    assert table["NDVI"].isna().tolist() == [True, False, False]
    assert table["note"][0] == "NDVI left out: too many pixels are saturated or invalid."


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        *((f"R750 / {zero}", "divides by zero") for zero in ("0", "(2 - 2)", "(R700 - R700)", "(0 * R700)")),
        ("R750 + ln(0)", r"ln\(0\) is no finite number"),
    ],
)
def test_a_formula_that_never_has_a_value_is_refused(objects, formula, message):
    with pytest.raises(CubelensError, match=message):
        cubelens.trait_table(objects, indices=[formula])


def test_valid_pixels_are_not_blamed_for_a_formula_without_a_value():
    values = scene()
    values[:34, :50, 38:43] = np.nan
    objects = cubelens.find_objects(cubelens.open_cube(values, wavelengths=WAVELENGTHS).with_mask(LEAVES > 0))
    notes = cubelens.trait_table(objects, indices={"root": "sqrt(R800 - 9)"})["note"]
    assert notes[0] == "root left out: too many pixels are saturated or invalid."
    assert notes[1].startswith("root left out: the formula has no value for too many pixels")


def test_several_runs_stand_side_by_side_under_titles_of_their_own(cube, objects):
    runs = [cubelens.cluster(cube, count) for count in (2, 3)]
    table = cubelens.trait_table(objects, [runs[0], runs[1].model])
    for run in runs:
        share = ndimage.mean(run.labels == 1, LEAVES, [1, 2, 3])
        np.testing.assert_allclose(table[f"Cluster 1 fraction ({run.title})"], share)
    assert "Cluster 1 fraction" not in table


def test_an_excluded_object_has_no_numbers_and_enters_no_fit(experiment):
    excluded = experiment.with_entries([("array", 2)], lambda item: replace(item, excluded="torn"))
    table = trait_table(excluded.trait_sources(), spectra=True).frame()
    assert table["excluded"].tolist() == ["", "", "torn"]
    assert table.iloc[2][["pixels", "NDVI", "Spot fraction", "400"]].isna().all()
    later = cubelens.cluster(masked_cubes(excluded.scans), 2)
    assert later.model.sample_sizes.sum() == np.isin(LEAVES, [1, 2]).sum()
    # Taken back in, it must not pass for a leaf without spots.
    again = trait_table(TraitSources(experiment.scans, [later], TraitChoice(runs=(later.id,)))).frame()
    assert np.isnan(again["Cluster 1 fraction"][2])
    assert again["note"].tolist() == ["", "", "The run's mask left it out."]


def test_nothing_is_read_twice_and_the_memo_does_not_grow(experiment, monkeypatch):
    memo = {}
    assert not trait_table(experiment.trait_sources(), memo=memo, is_quick=True).is_complete
    first, size = trait_table(experiment.trait_sources(), memo=memo), len(memo)
    monkeypatch.setattr(cubelens.Cube, "read", None)
    excluded = experiment.with_entries([("array", 0)], lambda item: replace(item, excluded="torn"))
    again = trait_table(excluded.trait_sources(), memo=memo, is_quick=True)
    assert (again.is_complete, again.by_title["NDVI"].values[1]) == (True, first.by_title["NDVI"].values[1])
    trait_table(replace(experiment, traits=TraitChoice()).trait_sources(), memo=memo)
    assert len(memo) == size - 1


def test_the_long_form_is_the_wide_one_melted(experiment):
    table = trait_table(experiment.trait_sources())
    titles, *rows = table.long()
    melted = table.frame().melt(["id", "scan"], ["pixels", "Spot fraction", "Blade fraction", "NDVI"])
    assert titles == ["id", "scan", "trait", "value"]
    assert sorted(rows) == sorted(melted.to_numpy().tolist())


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("_02", [1]),
        ("pixels > 600", [1, 2]),
        ("spot > 0, PIX<600", [0]),
        ("spot fraction >= 3,5%", [2]),
        ("id != array_01", [1, 2]),
    ],
)
def test_filters(experiment, text, rows):
    assert matching_rows(trait_table(experiment.trait_sources()), text) == rows


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"indices": {"x": "R750 / (R700"}}, "bracket"),
        ({"indices": ["NDWI"]}, "needs 1240 nm"),
        ({"spots": ["Lesion"]}, "No run has a cluster 'Lesion'"),
        ({"shapes": ["girth"]}, "no shape girth"),
        ({"excluded": {"nobody": "torn"}}, "No object has the id nobody"),
        ({"excluded": {"array_01": " "}}, "Give a reason"),
        ({"factors": {"day": [0, 3]}}, "one for each scan"),
        ({"pixel_size": -1}, "must be a number from 0"),
        ({"excluded": ["array_01"]}, "with its reason"),
        ({"smallest_spot": "4"}, "whole number of pixels"),
        ({"names": "day_{day}/tray_{tray}"}, "does not fit"),
        ({"link": "name"}, "link must be one of"),
    ],
)
def test_bad_arguments_are_explained(objects, arguments, message):
    with pytest.raises(CubelensError, match=message):
        cubelens.trait_table(objects, **arguments)


def test_a_sheet_is_joined_or_says_why_not(objects, tmp_path):
    (path := tmp_path / "lab.csv").write_text("id;note;Pixels;mass\narray_01;a;1;1,5 g\narray_02;b;2;2 mg\nx;c;3;3 g\n")
    with pytest.warns(UserWarning, match="1 row matching no object: x. 1 object without a row: array_03"):
        table = cubelens.trait_table(objects, lab=path)
    assert (table["note (lab)"][1], table["Pixels (lab)"][1], table["mass"][0]) == ("b", 2, "1.5 g")
    path.write_text("id,v\nx,1\ny,2\n")
    with pytest.raises(CubelensError, match="could not be joined"):
        cubelens.trait_table(objects, lab=path)


def test_pictures_share_one_scale_in_size_and_brightness(objects):
    dim = cubelens.find_objects(
        cubelens.open_cube(scene(1)[::-1] / 2, wavelengths=WAVELENGTHS).with_mask(LEAVES[::-1] > 0)
    )
    table = cubelens.trait_table([objects, dim], factors={"light": ["full", "half"]})
    plate = cubelens.arrange_objects([objects, dim], table, "light", show="R900")
    upper, lower = np.split(plate.pixels, 2)
    assert [name for _, name in plate.row_names] == ["full", "half"]
    assert np.isfinite(upper).sum() == np.isfinite(lower).sum() == np.count_nonzero(LEAVES)
    assert np.nanmean(upper) == pytest.approx(scene()[LEAVES > 0, 50].mean(), rel=1e-4)
    upper, lower = np.split(cubelens.arrange_objects([objects, dim], table, "light").pixels[..., 0].astype(float), 2)
    assert lower.sum() / upper.sum() == pytest.approx(0.5 ** (1 / 2.2), abs=0.02)


def test_an_index_within_a_cluster_is_titled_after_it(objects, run):
    table = cubelens.trait_table(objects, run, ["NDVI", ("NDVI", "spot"), ("NDVI", "Blade")])
    assert list(table.filter(like="NDVI")) == ["NDVI", "NDVI in Spot", "NDVI in Blade"]


@pytest.fixture
def namesakes(tmp_path):
    """The objects of two scans that are both named tray."""
    found = []
    for number in (1, 2):
        (folder := tmp_path / f"rep_{number}").mkdir()
        np.save(folder / "tray.npy", scene(number))
        cube = cubelens.open_cube(folder / "tray.npy", axes="yxb", wavelengths=WAVELENGTHS)
        found.append(cubelens.find_objects(cube.with_mask(LEAVES > 0)))
    return found


def test_objects_of_scans_with_one_name_are_not_taken_for_each_other(namesakes):
    table = cubelens.trait_table(namesakes, excluded={"rep_2_tray_01": "torn"})
    assert table["id"].is_unique
    assert "plant" not in table
    assert table["pixels"].isna().tolist() == [False, False, False, True, False, False]


def test_a_factor_may_lack_a_level_and_stands_once_however_its_title_is_spelt(namesakes):
    table = cubelens.trait_table(namesakes, factors={"line": ["wt", None], "Rep": [1, 2]}, names="rep_{rep}/*")
    assert table["line"].isna().tolist() == [False] * 3 + [True] * 3
    assert list(table.filter(regex="(?i)rep")) == ["Rep"]


def test_a_pattern_that_fits_only_some_scans_names_the_others(namesakes):
    with pytest.warns(UserWarning, match="does not fit .*rep_2/tray"):
        cubelens.trait_table(namesakes, names="rep_1/{box}")


def test_no_rows_give_no_pictures(objects):
    with pytest.raises(CubelensError, match="nothing to picture"):
        cubelens.arrange_objects(objects, cubelens.trait_table(objects)[:0], "scan")


def test_a_workbook_with_several_tables_is_refused_with_advice(objects, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "lab.xlsx") as book:
        for name in ("layout", "values"):
            pd.DataFrame({"id": ["array_01", "array_02"], name: [1, 2]}).to_excel(book, sheet_name=name, index=False)
    with pytest.raises(CubelensError, match=r"layout, values\. Save each that you need as a file"):
        cubelens.trait_table(objects, lab=path)


def test_levels_that_are_merged_for_their_letter_case_are_named(objects, tmp_path):
    (tmp_path / "sheet.csv").write_text("id,genotype\narray_01,PHYB\narray_02,phyB\narray_03,cry1")
    with pytest.warns(UserWarning, match="PHYB and phyB"):
        cubelens.trait_table(objects, lab=tmp_path / "sheet.csv")
    with pytest.warns(UserWarning, match="PHYB and phyB"):
        cubelens.trait_table([objects, objects], factors={"genotype": ["PHYB", "phyB"]})


def test_spectra_count_the_plants_in_blocks_as_a_trait_does(experiment):
    def inquiry(days):
        levels = zip("AABB", ["mock", "salt"] * 2, days, strict=True)
        scans = [
            replace(experiment.scans[0], factors={"tray": tray, "by": by, "day": day}).renamed(tray + by, with_ids=True)
            for tray, by, day in levels
        ]
        sources = TraitSources(scans)
        return Inquiry(sources, trait_table(sources), Question("pixels", ("by",), unit="place", block="tray"))

    assert inquiry("0000").spectra(Memo()).spectra.sizes.tolist() == [6, 6]
    assert inquiry("0000").comparison().groups["n"].tolist() == [6, 6]
    with pytest.raises(CubelensError, match="in a different tray at different times"):
        inquiry("0033").spectra(Memo())


def test_spectra_follow_a_plant_over_the_days_or_say_why_they_cannot(experiment):
    scans = [
        replace(experiment.scans[0], factors={"tray": tray, "day": day}).renamed(tray + day, with_ids=True)
        for tray in "AB"
        for day in "03"
    ]
    table = trait_table(sources := TraitSources(scans))

    def spectra(*by, unit="plant", block=None):
        return Inquiry(sources, table, Question("pixels", by, unit, block=block)).spectra(Memo())

    for result in (spectra("day"), spectra("day", block="tray"), spectra("day", block="plant")):
        assert result.spectra.labels == ["day 0", "day 3"]
        assert np.bincount(result.spectra.strata).tolist() == [2] * 6
    with pytest.raises(CubelensError, match="Compare by tray at one day, or by day alone"):
        spectra("tray", "day")
    assert spectra("tray", "day", unit="id").spectra.sizes.tolist() == [3] * 4
    assert "make the place the block too" in spectra("tray", unit="place").notes[0]
    with pytest.raises(CubelensError, match=r"Each block holds only one group.* Leave out the blocks"):
        spectra("tray", block="scan")


def test_a_lab_value_of_twelve_levels_names_groups_even_if_one_sample_lacks_it():
    columns = [Column(f"of {count}", "lab", values=np.append(np.arange(13) % count, np.nan)) for count in (12, 13)]
    assert grouping_columns(TraitTable(columns=columns)) == {"of 12": list(map(str, range(12)))}
