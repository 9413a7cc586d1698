"""Every exported row is right, or has no number and says why."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import cubelens
from cubelens.engine.core.progress import SILENT
from cubelens.engine.project.applying import with_objects
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.selection.regions import bounding_box
from cubelens.engine.selection.settings import GridSettings, OutlineSettings
from tests.helpers import write_capture
from tests.trays import BANDS, FIRST_BAND, read_rows, tray_image, tray_scene, write_tray

ROWS, COLUMNS, PITCH = 3, 4, 16
VALUES = np.linspace(0.2, 0.64, ROWS * COLUMNS)
GRID = GridSettings(rows=ROWS, columns=COLUMNS, margin=32)


def model_of(folder, way):
    """Set up a model as in the window, on one straight and full tray."""
    image = tray_image(ROWS, COLUMNS)
    cube = cubelens.open_cube(write_tray(folder, "example", image, VALUES))
    top, bottom, left, right = bounding_box(image > 0)
    experiment = Experiment().with_cubes([cube])
    scans = with_objects(experiment.scans, way, (top - 3, bottom + 2, left - 3, right + 2), None, SILENT)
    cubelens.save_model(experiment.with_scans(*scans).for_export(cubelens.cluster(cube, 3)), folder / "model.h5")
    return cubelens.load_model(folder / "model.h5")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return {
        name: model_of(tmp_path_factory.mktemp(name), way)
        for name, way in {"outline": OutlineSettings(), "grid": GRID}.items()
    }


def place_of(row):
    name = row["id"].removeprefix(row["scan"] + "_")
    return int(name) if name.isdigit() else "ABC".index(name[0]) * COLUMNS + int(name[1:])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("way", ["outline", "grid"])
def test_trays_that_are_shifted_turned_renamed_recaptured_and_dropped(models, tmp_path_factory, way, seed):
    rng, camera = np.random.default_rng(seed), tmp_path_factory.mktemp("camera")
    out, truths = tmp_path_factory.mktemp("results") / "out", []

    def capture(name):
        touching = int(rng.choice([0, 0, 2, 5, 11])) if way == "outline" else 0
        missing = [
            place for place in rng.choice(12, rng.integers(3), replace=False) + 1 if place - touching not in (0, 1)
        ]
        moves = {"degrees": rng.uniform(-20, 20), "shift": rng.uniform(-PITCH, PITCH, 2)}
        values = rng.permutation(VALUES)
        write_tray(camera, name, tray_image(ROWS, COLUMNS, missing=missing, touching=touching, **moves), values)
        unknown = {*missing, *((touching, touching + 1) if touching else ())}
        truths.append(
            {place: value for place, value in enumerate(values, 1) if place not in unknown}
            | dict.fromkeys(missing if way == "grid" else (), 0.05)
        )

    capture("a")
    present = ["a"]
    for number, event in enumerate(rng.choice(["capture", "recapture", "rename", "drop"], 4)):
        cubelens.batch(models[way], camera, out, ["tables"])
        if event == "recapture":
            capture(present[0])
            continue
        if event == "rename":
            (old := camera / present.pop(0)).rename(new := camera / f"tray{number}")
            for file in list(new.glob("*/*")):
                file.rename(file.with_name(file.name.replace(f"{old.name}.", f"{new.name}.")))
        else:
            if event == "drop":
                shutil.rmtree(camera / present.pop(0))
            capture(f"tray{number}")
        present.append(f"tray{number}")
    cubelens.batch(models[way], camera, out, ["tables"])

    found = {}
    for row in read_rows(out / "objects.csv"):
        if row[FIRST_BAND]:
            found.setdefault(row["scan"], {})[place_of(row)] = float(row[FIRST_BAND])
        else:
            assert row["note"]
            assert not row["pixels"]
    assert len(found) == len(truths)
    for truth in truths:
        assert sum(values == pytest.approx(truth, abs=0.01) for values in found.values()) == 1


def test_a_script_gets_the_rows_that_a_batch_gets(models, tmp_path):
    header = write_tray(tmp_path, "new", tray_image(ROWS, COLUMNS, degrees=7, touching=2), VALUES)
    cubelens.batch(models["outline"], header, tmp_path / "batch")
    cubelens.export(run := models["outline"].apply(header), tmp_path / "script")
    ours, theirs = (
        [row | {"run": ""} for row in read_rows(tmp_path / name / "objects.csv")] for name in ("batch", "script")
    )
    assert ours == theirs
    assert [row["id"] for row in ours] == run.scans[0].objects.ids
    assert "touch" in ours[1]["note"]


@pytest.mark.parametrize("knows_its_tray", [True, False])
def test_a_grid_that_cannot_follow_its_tray_holds_the_scan_back(models, tmp_path, knows_its_tray):
    model = models["grid"]
    if not knows_its_tray:
        model = replace(
            model,
            batch_template=replace(model.batch_template, layout=replace(model.batch_template.layout, template=None)),
        )
    write_tray(tmp_path / "scans", "moved", tray_image(ROWS, COLUMNS, shift=(0, PITCH / 2), missing=[1, 5, 9]), VALUES)
    write_tray(tmp_path / "scans", "still", tray_image(ROWS, COLUMNS, missing=[1, 5, 9]), VALUES)
    moved, still = cubelens.batch(model, tmp_path / "scans", tmp_path / "out")
    assert (moved.status, still.status) == ("failed", "done")
    assert "tray does not lie where" in moved.remark
    assert float(read_rows(tmp_path / "out" / "objects.csv")[1][FIRST_BAND]) == pytest.approx(VALUES[1], abs=0.01)


def with_panel(start, light=1.0, lines=60, samples=slice(None)):
    scene = np.full((lines, 40, BANDS), 0.05)
    scene[34:54, 8:32] = 0.5
    if start is not None:
        scene[start : start + 12, samples] = 1
    return scene * light * np.linspace(0.8, 1, 40)[:, None] ** (samples == slice(None))


def write_without_white(folder, name, scene):
    header = write_capture(folder, scene, name)
    for file in header.parent.glob("WHITEREF*"):
        file.unlink()
    return header


@pytest.mark.parametrize("knows_its_panel", [True, False])
@pytest.mark.parametrize("samples", [slice(None), slice(10, 30)])
def test_a_white_panel_is_found_again_or_the_scan_is_held_back(tmp_path, samples, knows_its_panel):
    region = np.zeros((60, 40), bool)
    region[3:13, samples] = True
    cube = cubelens.open_cube(
        write_without_white(tmp_path, "example", with_panel(2, samples=samples)), white_region=region
    )
    model = cubelens.cluster(cube, 3, "euclidean").model
    if not knows_its_panel:
        model = replace(
            model,
            batch_template=replace(
                model.batch_template, example=replace(model.batch_template.example, panel_look=None)
            ),
        )
    for name, scene in {"a": (8, 1), "b": (17, 0.6), "c": (2, 1, 90)}.items():
        header = write_without_white(tmp_path / "scans", name, with_panel(*scene, samples=samples))
        np.testing.assert_allclose(model.apply(header).scans[0].cube.read()[36:52, 10:30], 0.5, atol=0.01)
    if knows_its_panel:
        write_without_white(tmp_path / "scans", "d", with_panel(None))
        outcomes = cubelens.batch(model, tmp_path / "scans", tmp_path / "out")
        assert [outcome.status for outcome in outcomes] == ["done", "done", "done", "failed"]
        assert "panel was not found" in outcomes[3].remark


@pytest.mark.parametrize("prefix", ["WHITEREF_test_shot", "WHITEREF_tray_c", "white_tray_c", "whiteReference_tray_c"])
def test_another_captures_references_are_not_borrowed(models, tmp_path, prefix):
    header = write_tray(tmp_path, "tray_b", tray_image(ROWS, COLUMNS), VALUES)
    for file in list(header.parent.glob("*REF_tray_b.*")):
        name = prefix if "WHITE" in file.name else prefix.replace("WHITE", "DARK").replace("white", "dark")
        file.rename(file.with_stem(name))
    assert cubelens.open_cube(header).quantity == "counts"
    assert [outcome.status for outcome in cubelens.batch(models["outline"], header, tmp_path / "out")] == ["failed"]
    assert cubelens.open_cube(header, white=header.with_stem(prefix)).quantity == "reflectance"


def test_exported_means_are_those_of_the_pixels_counted(tmp_path):
    rng = np.random.default_rng(0)
    long, short = (
        tray_scene(np.tile(tray_image(1, 2), (repeats, 1)), [value, 0.8]) + rng.normal(0, 0.002, BANDS)
        for repeats, value in ((100, 0.2), (5, 0.3))
    )
    run = cubelens.cluster([long, short], 2, "euclidean", sample_size=4000)
    cubelens.export(run, tmp_path, ["tables"])
    pixels, labels = np.vstack([long, short]), np.vstack([scan.labels for scan in run.scans])
    for label, entry in enumerate(run.model.legend, 1):
        mean, spread = (
            [float(row[f"{entry.name} {kind}"]) for row in read_rows(tmp_path / "prototypes.csv")]
            for kind in ("mean", "sd")
        )
        np.testing.assert_allclose(
            [mean, spread], [pixels[labels == label].mean(axis=0), pixels[labels == label].std(axis=0)], atol=1e-6
        )


def test_a_models_own_means_count_each_scan_by_its_size():
    noise = np.random.default_rng(0).normal(0, 0.002, (420, 20, BANDS))
    noise[:, :10] += 0.9
    run = cubelens.cluster([0.1 + noise[:400], 0.2 + noise[400:]], 2, "euclidean", sample_size=800)
    np.testing.assert_allclose(run.model.means[0], (20 * 0.1 + 0.2) / 21, atol=0.002)


def test_a_band_that_is_saturated_in_much_of_an_object_has_no_mean(models, tmp_path):
    scene = tray_scene(image := tray_image(ROWS, COLUMNS), VALUES)
    scene[::2, :, 0][image[::2] == 5] = 2
    cubelens.export(models["outline"].apply(write_capture(tmp_path, scene)), tmp_path / "out")
    rows = read_rows(tmp_path / "out" / "objects.csv")
    assert [(row[FIRST_BAND], row["note"][:15]) for row in rows if row["note"]] == [("", "1 band left out")]


def test_a_grid_heeds_neither_a_fixed_panel_nor_which_cells_are_filled(tmp_path):
    def scan(name, **how):
        image = tray_image(ROWS, COLUMNS, **how)
        image[2:26, 5:105][np.indices((24, 100))[1] // 8 > np.indices((24, 100))[0] // 3] = 13
        return cubelens.open_cube(write_tray(tmp_path, name, image, [*VALUES, 0.7]))

    cubes = [scan("a", missing=range(9, 13)), scan("b", missing=range(1, 5)), scan("c", shift=(7, 0))]
    scans = with_objects(Experiment().with_cubes(cubes).scans, GRID, (32, 80, 24, 88), "a", SILENT)
    assert [round(scan.objects.items[0].centre[0]) for scan in scans] == pytest.approx([40, 40, 47], abs=1)


def test_paper_is_not_taken_for_a_panel_that_is_gone(tmp_path):
    region = np.zeros((60, 40), bool)
    region[3:13] = True
    model = cubelens.cluster(
        cubelens.open_cube(write_without_white(tmp_path, "a", with_panel(2)), white_region=region), 3
    ).model
    with pytest.raises(cubelens.CubelensError, match="panel was not found"):
        model.apply(write_without_white(tmp_path, "b", np.minimum(with_panel(16), 0.88 * with_panel(16).max(axis=0))))


def test_a_white_that_was_too_dim_gives_no_spectra(models, tmp_path):
    header = write_tray(tmp_path, "a", tray_image(ROWS, COLUMNS), VALUES)
    white = header.with_name("WHITEREF_a.raw")
    white.write_bytes((100 + (np.frombuffer(white.read_bytes(), "<u2") - 100) // 4).tobytes())
    cubelens.batch(models["outline"], header, tmp_path / "out")
    assert {
        (row[FIRST_BAND], "brighter than the white" in row["note"])
        for row in read_rows(tmp_path / "out" / "objects.csv")
    } == {("", True)}
