"""What every kind of model must do. A new analysis adds its line to `CASES`."""

import csv
import re
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from sklearn.metrics import adjusted_rand_score

import cubelens
from cubelens import CubelensError
from cubelens.cli import main
from cubelens.engine.analyses.catalogue import model_classes
from cubelens.engine.core.progress import SILENT
from cubelens.engine.export.results import KINDS, exported_names
from cubelens.engine.project.run_file import read_run_file, write_run_file
from cubelens.engine.report.notes import code_of
from cubelens.engine.selection.settings import GridSettings
from cubelens.plugins.registry import make_plugin
from tests.conformance.cases import CASES, SHAPE, TRUTH, toy_in_catalogue, write_scans
from tests.conformance.toy import tilt_of


@pytest.fixture(scope="module", autouse=True)
def _catalogue():
    with toy_in_catalogue():
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("scans")


@pytest.fixture(scope="module")
def cubes(folder):
    return write_scans(folder)


@pytest.fixture(scope="module")
def runs(cubes):
    return {name: make(cubes) for name, make in CASES.items()}


@pytest.fixture(params=CASES)
def run(request, runs):
    return runs[request.param]


def assert_same_results(ours, theirs):
    for one, other in zip(ours.scans, theirs.scans, strict=True):
        np.testing.assert_array_equal(one.labels, other.labels)
        assert [image.layer for image in one.layers] == [image.layer for image in other.layers]
        if one.layers:
            np.testing.assert_array_equal(one.values, other.values)


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_every_model_in_the_catalogue_has_a_case(runs):
    assert set(model_classes()) <= {type(run.model) for run in runs.values()}
    assert len({cls.kind for cls in model_classes()}) == len(model_classes())


def test_applying_it_again_gives_its_labels_and_layers(run, cubes):
    assert_same_results(run.model.apply(cubes), run)
    for index, result in enumerate(run.scans):
        assigned = result.labels > 0
        assert result.shape == SHAPE[:2]
        assert assigned.mean() > 0.9
        assert result.sizes.tolist() == np.bincount(result.labels.ravel(), minlength=len(run.model.legend) + 1).tolist()
        np.testing.assert_allclose(run.memberships(index).sum(axis=2), assigned, atol=1e-5)
        assert tuple(image.layer for image in result.layers) == run.model.layers
        assert all((np.isfinite(image.image(result.cube)) == assigned).all() for image in result.layers)


def test_a_mask_leaves_neither_labels_nor_values(run, cubes):
    (result,) = run.model.apply(cubes[0].with_mask(TRUTH == 1)).scans
    np.testing.assert_array_equal(result.labels, run.scans[0].labels * (TRUTH == 1))
    assert all(np.isnan(image.image(result.cube)[TRUTH != 1]).all() for image in result.layers)


def test_its_model_is_saved_and_loaded(run, cubes, tmp_path):
    cubelens.save_model(run, tmp_path / "model.h5")
    model = cubelens.load_model(tmp_path / "model.h5")
    assert type(model) is type(run.model)
    for name in ("title", "summary", "choices", "legend", "layers", "notes", "seed"):
        assert getattr(model, name) == getattr(run.model, name)
    assert list(map(code_of, model.notes)) == list(map(code_of, run.model.notes))
    assert model.methods() == run.model.methods()
    assert_same_results(model.apply(cubes), run)
    cubelens.save_model(model, tmp_path / "again.h5")
    assert (tmp_path / "again.h5").read_bytes() == (tmp_path / "model.h5").read_bytes()


def test_its_run_is_saved_and_loaded(run, cubes, tmp_path):
    write_run_file(run, tmp_path / "run.h5")
    stored = read_run_file(tmp_path / "run.h5", make_plugin)
    if not run.model.stores_layers:
        with pytest.raises(CubelensError, match="need their scan"):
            stored.scans[0].layers[0].image(None)
        stored = replace(stored, scans=[replace(one, cube=cube) for one, cube in zip(stored.scans, cubes, strict=True)])
    assert_same_results(stored, run)


def test_every_kind_of_export_is_written(run, tmp_path):
    first, model = replace(run, scans=run.scans[:1]), run.model
    written = {path.name for path in cubelens.export(first, tmp_path, list(KINDS), dpi=72)}
    assert all((tmp_path / name).stat().st_size for name in written)
    assert {f"{name}.csv" for name in model.tables(first)} <= written
    assert {f"{name}.{suffix}" for name in model.figures() for suffix in ("png", "svg", "pdf")} <= written
    assert bool(model.figures()) == bool(model.charts())
    assert (set(exported_names(["first"], KINDS)) <= written) == model.has_labels
    if model.has_labels:
        np.testing.assert_array_equal(tifffile.imread(tmp_path / "first_labels.tif"), first.labels)
    for image in first.scans[0].layers:
        stem = f"first_{image.layer.name}"
        assert {stem + end for end in (".png", ".hdr", ".img", "_figure.pdf")} <= written
        np.testing.assert_array_equal(tifffile.imread(tmp_path / f"{stem}.tif"), image.image(first.scans[0].cube))


def test_each_work_that_its_methods_cite_has_a_reference(run, tmp_path):
    _, paragraph, _, references, *_ = cubelens.export(run, tmp_path, "methods")[0].read_text("utf-8").split("\n\n")
    assert run.model.methods().text in paragraph
    years = [year for _, year in sorted(set(re.findall(r"([A-Z][\w .]+), (\d{4})", paragraph)))]
    assert years
    assert re.findall(r"\((\d{4})\)", references) == years


def test_a_batch_gives_its_results_and_a_row_for_each_object(run, folder, tmp_path):
    model = replace(
        run.model, batch_template=replace(run.model.batch_template, objects=GridSettings(rows=1, columns=3))
    )
    assert [outcome.status for outcome in cubelens.batch(model, folder, tmp_path)] == ["done", "done"]
    assert (tmp_path / "clusters.csv").exists() == model.has_labels
    for result in run.scans:
        if model.has_labels:
            np.testing.assert_array_equal(tifffile.imread(tmp_path / f"{result.name}_labels.tif"), result.labels)
        for image in result.layers:
            stored = tifffile.imread(tmp_path / f"{result.name}_{image.layer.name}.tif")
            np.testing.assert_array_equal(stored, image.image(result.cube))
    objects, scans = rows_of(tmp_path / "objects.csv"), rows_of(tmp_path / "scans.csv")
    assert len(objects) == 6
    assert all(row[title] for row in objects for title in model.object_columns)
    assert all(row[f"{layer.name}, mean"] for row in scans for layer in model.layers)


def test_its_bundle_repeats(run, tmp_path):
    cubelens.export(run, tmp_path, "recipe")
    again = cubelens.repeat(tmp_path)
    assert again.differing == 0
    assert again.refitted or not run.model.can_refit
    assert_same_results(again.run, run)


def test_it_is_compared_if_it_has_labels(run, runs):
    if not run.model.has_labels:
        with pytest.raises(CubelensError, match="no clusters or classes"):
            cubelens.compare([runs["clustering"], run])
        return
    ours, theirs = (np.concatenate([scan.labels for scan in one.scans]) for one in (run, runs["clustering"]))
    both = (ours > 0) & (theirs > 0)
    result = cubelens.compare([runs["clustering"], run])
    assert result.adjusted_rand == pytest.approx(adjusted_rand_score(ours[both], theirs[both]))


def test_its_stability_is_studied_if_it_can_be_fitted_again(run):
    if run.model.can_refit and run.model.has_labels:
        assert cubelens.study_stability(run, repeats=2).consensus.model.layers == run.model.layers
    else:
        with pytest.raises(CubelensError, match="This needs"):
            cubelens.study_stability(run, repeats=2)


def test_the_toy_gives_what_its_formula_does(runs, cubes):
    (result, _), spectra = runs["toy"].scans, cubes[0].read().reshape(-1, SHAPE[2]).astype(float)
    np.testing.assert_allclose(result.values.reshape(-1, 2).T, [tilt_of(spectra), spectra.mean(axis=1)], atol=1e-6)
    assert adjusted_rand_score(TRUTH.ravel(), result.labels.ravel()) == 1
    predictions = runs["toy"].model.predict_objects(result, TRUTH + 1, 4, SILENT)
    expected = [result.values[material == TRUTH].mean(axis=0) for material in range(3)]
    np.testing.assert_allclose([one.cells for one in predictions[:3]], expected, atol=1e-6)
    assert not predictions[3].cells


def test_the_toy_has_a_command(runs, folder, tmp_path):
    assert main(["tilt", str(folder), "--grades", "3", "--seed", "4", "--out", str(tmp_path)]) == 0
    result = runs["toy"].scans[1]
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "second_labels.tif"), result.labels)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "second_tilt.tif"), result.values[..., 0])
