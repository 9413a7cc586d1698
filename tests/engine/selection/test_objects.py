import traceback
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import cubelens
from cubelens import CubelensError
from cubelens.engine.core.geometry import Geometry
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.progress import Progress
from cubelens.engine.demo.writing import TRAYS
from cubelens.engine.export.tables import write_table
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.report.legend import Entry
from cubelens.engine.selection.grid import lay_grid
from cubelens.engine.selection.objects import Layout
from cubelens.engine.selection.segmentation import find_by_outlines, find_objects, foreground_of
from cubelens.engine.selection.settings import GridSettings, OutlineSettings
from tests.helpers import demo_truth, read_sheet, striped_scene, write_envi
from tests.trays import object_table

Y, X = np.indices((80, 120))
UPRIGHT = Geometry()


def discs(*centres, radius=10):
    return np.any([np.hypot(Y - y, X - x) <= radius for y, x in centres], axis=0)


def find(inside, earlier=None, geometry=UPRIGHT, **settings):
    return find_by_outlines("t", inside, OutlineSettings(**settings), geometry, Layout(), earlier)


def grid_over(seen, inside, settings, geometry, earlier=None):
    return lay_grid("t", seen, inside, settings, Layout(None, PackedImage.of(seen)), geometry, earlier)


def ids_at(objects, *centres):
    return [objects.items[objects.footprints.array[centre] - 1].id for centre in centres]


def test_objects_are_numbered_in_reading_order_as_shown_and_dust_is_dropped():
    centres = (22, 20), (17, 60), (20, 100), (60, 20), (56, 60)
    inside = discs(*centres) | discs((70, 100), radius=3)
    assert ids_at(find(inside), *centres) == ["t_01", "t_02", "t_03", "t_04", "t_05"]
    assert ids_at(find(inside, geometry=Geometry(mirrored=True)), *centres) == ["t_03", "t_02", "t_01", "t_06", "t_05"]
    assert len(find(inside, least_area=20).items) == 6
    assert find(inside & False).items == ()


def test_trimming_equals_erosion_by_a_disc():
    inside = discs((20, 20), (5, 60))
    disc = np.hypot(*np.mgrid[-2:3, -2:3]) <= 2
    np.testing.assert_array_equal(find(inside, erosion=2).pixels.array > 0, ndimage.binary_erosion(inside, disc))


def test_touching_kernels_are_separated_and_whole_leaves_are_not(demo):
    centres = (20, 20), (20, 39), (36, 30), (60, 80), (62, 99)
    inside = discs(*centres)
    inside[58, 78] = False
    assert len(find(inside).items) == 2
    objects = find(inside, separate=True)
    assert len(objects.items) == len(set(ids_at(objects, *centres))) == 5
    np.testing.assert_array_equal(objects.pixels.array > 0, inside)
    assert len(find(demo_truth(demo, TRAYS[0], "leaves") > 0, separate=True).items) == 12


def test_ids_survive_segmenting_again_and_lost_ones_are_listed_and_not_reused():
    first = find(discs((20, 20), (20, 60), (20, 100))).renamed(2, "007")
    second = find(discs((23, 18), (18, 103), (60, 60), radius=8), first)
    assert ids_at(second, (23, 18), (18, 103), (60, 60)) == ["t_01", "007", "t_03"]
    assert second.unmatched == ("t_02",)
    third = find(discs((23, 18), (60, 20)), second)
    assert ids_at(third, (23, 18), (60, 20)) == ["t_01", "t_04"]
    assert third.unmatched == ("t_02", "007", "t_03")


def test_an_id_cannot_be_empty_or_repeated():
    objects = find(discs((20, 20), (20, 60)))
    for new_id in (" ", "t_02"):
        with pytest.raises(CubelensError):
            objects.renamed(0, new_id)


def test_a_grid_follows_what_is_shown_and_keeps_only_typed_ids():
    whole = np.ones(Y.shape, bool)
    grid = grid_over(whole, None, GridSettings(rows=2, columns=3, margin=10), UPRIGHT)
    assert ids_at(grid, (20, 20), (20, 100), (60, 60)) == ["t_A1", "t_A3", "t_B2"]
    assert np.bincount(grid.pixels.array.ravel())[1:].tolist() == [32 * 32] * 6
    turned = grid_over(whole, None, GridSettings(rows=3, columns=2), Geometry(turns=1), grid.renamed(4, "control"))
    assert ids_at(turned, (60, 20), (20, 20), (60, 60)) == ["t_A1", "t_A2", "control"]
    assert turned.unmatched == ()


@pytest.fixture
def wells(tmp_path):
    """Three wells, the middle one empty."""
    values = striped_scene(3)[0].astype("f4")
    cube = cubelens.open_cube(write_envi(tmp_path / "t", values, "<f4", wavelength=range(400, 800, 10)))
    inside = np.ones((24, 30), bool)
    inside[:, 10:20] = inside[:4] = False
    objects = grid_over(inside, inside, GridSettings(rows=1, columns=3), UPRIGHT)
    (scan,) = Experiment().with_cubes([cube]).with_steps({"t": cube.with_mask(inside).mask.steps[0]}).scans
    run = cubelens.cluster(cube, 3)
    run = run.with_legend(tuple(Entry(name, "#000000") for name in ("=1+1", "<b>x", "c")))
    return replace(scan, objects=objects, geometry=Geometry(sample_size=0.5, line_size=0.2)), run, values


def test_an_empty_well_keeps_its_row(wells):
    scan, run, values = wells
    titles, *rows = object_table([scan], run)
    rows = [dict(zip(titles, row, strict=True)) for row in rows]
    assert [(row["id"], row["pixels"]) for row in rows] == [("t_A1", 200), ("t_A2", 0), ("t_A3", 200)]
    assert rows[2]["area_mm2"] == pytest.approx(20)
    assert rows[2]["450"] == pytest.approx(values[4:, 20:, 5].mean())
    assert rows[2][f"{run.model.legend[run.labels[9, 25] - 1].name} fraction"] == 1
    assert np.isnan([rows[1]["450"], rows[1]["c fraction"]]).all()


def test_ids_and_names_stay_text_in_a_workbook(wells, tmp_path):
    scan, run, _ = wells
    scan = replace(scan, objects=scan.objects.renamed(0, "007").renamed(2, "=1+1"))
    write_table(tmp_path / "objects.xlsx", object_table([scan], run))
    titles, *rows = read_sheet(tmp_path / "objects.xlsx")
    assert [row[0] for row in rows] == ["007", "t_A2", "=1+1"]
    assert {"=1+1 fraction", "<b>x fraction"} < set(titles)
    assert [row[titles.index("pixels")] for row in rows] == [200, 0, 200]
    assert rows[1][titles.index("450")] == ""


@pytest.mark.parametrize("mistake", ["all too small", "all joined", "a grid"])
def test_ids_come_back_after_a_bad_segmentation(mistake):
    centres = (20, 20), (20, 60), (20, 100)
    inside = discs(*centres) | discs((20, 100), radius=14)
    first = find(inside).renamed(0, "007")
    bad = {
        "all too small": lambda: find(inside, first, least_area=500),
        "all joined": lambda: find(inside | (Y == 20), first),
        "a grid": lambda: grid_over(inside, inside, GridSettings(rows=2, columns=3), UPRIGHT, first),
    }[mistake]()
    assert len(bad.unmatched) == 2
    again = find(inside, bad)
    assert (ids_at(again, *centres), again.unmatched) == (["007", "t_02", "t_03"], ())


def test_rows_say_why_they_are_incomplete(wells):
    scan, run, _ = wells
    titles, row, *_ = object_table([replace(scan, cube=None, name="other")], run)
    assert "offline" in row[titles.index("note")]
    assert "does not cover" in row[titles.index("note")]


@pytest.mark.parametrize(
    ("settings", "slow_steps"),
    [
        (OutlineSettings(separate=True), {"_without_halo", "_grey_samples", "split_at_necks", "place_objects"}),
        (GridSettings(), {"_mark_rectangles", "_best_turn"}),
    ],
)
def test_each_slow_step_of_finding_objects_reports_and_so_can_be_cancelled(demo, settings, slow_steps):
    cube, fractions, callers = cubelens.open_cube(demo / TRAYS[0]), [], set()

    def listen(fraction, _):
        fractions.append(round(fraction, 9))
        callers.update(frame.name for frame in traceback.extract_stack(limit=5))

    layout = Layout(None, PackedImage.of(np.roll(foreground_of(cube), 5, axis=0)))
    assert len(find_objects(cube, settings, UPRIGHT, layout, None, Progress(listen)).items) == 12
    assert slow_steps <= callers
    assert fractions == sorted(fractions)
