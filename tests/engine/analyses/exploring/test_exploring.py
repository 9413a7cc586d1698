"""Components, matching and unmixing agree with other libraries, with plain solvers and with real ground truth."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import scipy.linalg
import spectral
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment, nnls
from sklearn.decomposition import PCA

import cubelens
from cubelens import CubelensError
from cubelens.cli import main
from cubelens.engine.analyses.exploring.simplex import Simplex
from cubelens.engine.core.progress import SILENT
from cubelens.engine.cube.library import KnownSpectrum
from cubelens.engine.export.tables import write_csv
from cubelens.engine.model import computed_layers
from cubelens.engine.preparation.preparation import plan_preparation
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.project.applying import apply_model
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.selection.density import Density
from cubelens.plugins import Measure
from tests.helpers import material_spectra
from tests.trays import read_rows

PURE = material_spectra(3, 30)
WAVELENGTHS = np.linspace(400, 980, 30)


def mixed_scene(noise=0.0):
    """Return a cube whose abundances change smoothly between pure corners, and those abundances."""
    y, x = np.mgrid[:1:40j, :1:50j]
    abundances = np.dstack([(1 - x) * (1 - y), x * (1 - y), y])
    return abundances @ PURE + noise * np.random.default_rng(0).normal(size=(40, 50, 30)), abundances


def by_nnls(x, endmembers):
    weight = 1e5 * np.abs(endmembers).max()
    system = np.vstack([endmembers.T, np.full(len(endmembers), weight)])
    return np.array([nnls(system, np.append(pixel, weight))[0] for pixel in x])


@pytest.fixture
def jasper(data):
    return cubelens.open_cube(data / "jasper")


def test_pca_equals_scikit_learn_s(jasper):
    run, reference = cubelens.decompose(jasper, "pca", 5), PCA(5, svd_solver="full")
    scores = reference.fit_transform(jasper.read().reshape(-1, 198).astype(float))
    np.testing.assert_allclose(run.model.loadings, reference.components_, atol=1e-7)
    np.testing.assert_allclose(run.model.explained, reference.explained_variance_ratio_)
    np.testing.assert_allclose(run.values.reshape(-1, 5), scores, atol=1e-6 * scores.max())


def test_mnf_agrees_with_spectral(jasper):
    cube = jasper.read().astype(float)
    theirs = (
        spectral.mnf(spectral.calc_stats(cube), spectral.noise_from_diffs(cube)).reduce(cube, num=4).real.reshape(-1, 4)
    )
    ours = cubelens.decompose(jasper, "mnf", 4).values.reshape(-1, 4)
    assert np.abs(np.corrcoef(ours.T, theirs.T).diagonal(4)).min() > 0.999999
    assert ours.std(axis=0) == pytest.approx(theirs.std(axis=0), rel=1e-4)


def test_the_first_components_of_many_bands_are_exact(jasper):
    cube = np.repeat(jasper.read(slice(50), slice(50)), 4, axis=2)[..., :640].astype(float)
    cube += np.random.default_rng(0).normal(0, 0.02 * cube.mean(), cube.shape)
    truth, model = PCA(5, svd_solver="full").fit(cube.reshape(-1, 640)), cubelens.decompose(cube).model
    np.testing.assert_allclose(model.loadings, truth.components_, atol=1e-8)
    np.testing.assert_allclose(model.explained, truth.explained_variance_ratio_)
    noise = np.cov((cube[:-1, :-1] - cube[1:, 1:]).reshape(-1, 640).T) / 2
    ratios = scipy.linalg.eigvalsh(np.cov(cube.reshape(-1, 640).T), noise)[::-1]
    np.testing.assert_allclose(cubelens.decompose(cube, "mnf").model.explained, ratios[:5] / ratios.sum(), rtol=1e-4)


@pytest.mark.parametrize("count", [5, 50])
def test_many_bands_that_vary_in_two_directions_have_two_components(count):
    rng = np.random.default_rng(0)
    cube = rng.random((30, 30, 2)) @ rng.random((2, 700))
    assert len(cubelens.decompose(cube, components=count).model.explained) == 2


def test_components_are_fitted_inside_the_mask_and_weigh_no_band_that_is_left_out():
    cube, inside = mixed_scene(0.01)[0], np.tri(40, 50, dtype=bool)
    run = cubelens.decompose(cubelens.open_cube(cube).with_mask(inside), components=2, preparation={"first_band": 4})
    np.testing.assert_allclose(run.model.loadings[:, 3:], PCA(2).fit(cube[inside][:, 3:]).components_, atol=1e-5)
    assert not run.model.loadings[:, :3].any()
    np.testing.assert_array_equal(np.isfinite(run.values[..., 0]), inside)


def test_layers_that_are_too_large_to_hold_are_the_same(monkeypatch):
    cube, window = mixed_scene(0.01)[0], (slice(3, 30, 4), slice(1, 9))
    expected = cubelens.unmix(cube, PURE).values
    monkeypatch.setattr(computed_layers, "HELD_VALUES", 100)
    (result,) = cubelens.unmix(cube, PURE).scans
    assert result.layers[0].source not in computed_layers._held
    np.testing.assert_array_equal(result.values, expected)
    np.testing.assert_allclose(result.layers[1].image(result.cube, window), expected[window][..., 1], atol=1e-5)


@pytest.mark.parametrize(("method", "gain"), [("pca", 2), ("mnf", 6)])
def test_denoising_comes_near_the_truth(method, gain):
    truth, noisy = mixed_scene()[0], mixed_scene(np.where(np.arange(30) % 5, 0.002, 0.03))[0]
    cube, settings = cubelens.open_cube(noisy), cubelens.PreparationSettings(denoise=2, denoise_by=method)
    cleaned = PreparedCube(cube, plan_preparation([cube], settings)).block(slice(None)).values
    assert np.std(cleaned - truth.reshape(-1, 30)) < np.std(noisy - truth) / gain


def test_matching_by_angle_equals_spectral_s_and_rejects_what_is_far(jasper):
    known = (cube := jasper.read().astype(float))[[5, 50, 90, 20], [5, 40, 90, 70]]
    angles = spectral.spectral_angles(cube, known)
    run = cubelens.match(jasper, known, "spectral-angle", threshold=0.1)
    np.testing.assert_allclose(run.values[..., 0], angles.min(axis=2), atol=1e-5)
    np.testing.assert_array_equal(run.labels, (angles.argmin(axis=2) + 1) * (angles.min(axis=2) <= 0.1))
    assert f"{np.sum(run.labels == 0):,} pixels unassigned: further than the threshold" in run.scans[0].notes[-1]


@pytest.mark.parametrize("measure", ["gamma", "euclidean", "jensen-shannon", "scene-adapted"])
def test_a_library_with_other_and_fewer_bands_is_matched_where_it_has_them(measure):
    cube = cubelens.open_cube(mixed_scene(0.001)[0], wavelengths=WAVELENGTHS)
    own = np.linspace(500, 900, 101)
    library = [
        KnownSpectrum(name, tuple(np.interp(own, WAVELENGTHS, PURE[n])), tuple(own)) for n, name in enumerate("abc")
    ]
    run = cubelens.match(cube, library, measure)
    assert run.labels[[0, 0, -1], [0, -1, 0]].tolist() == [1, 2, 3]
    assert "not covered by every known spectrum" in run.model.notes[-1]


@given(st.integers(0, 10_000), st.integers(2, 14), st.sampled_from([1e-3, 1, 1e4]))
def test_abundances_equal_a_plain_solver_s(seed, count, scale):
    rng = np.random.default_rng(seed)
    endmembers = scale * (1 + 0.05 * rng.normal(size=(count, 20)).cumsum(axis=1))
    x = rng.normal(1 / count, 0.5, (20, count)) @ endmembers + scale * rng.normal(0, 0.05, (20, 20))
    x = np.vstack([x, endmembers, endmembers[:2].mean(axis=0)]).astype(np.float32)
    abundances, residuals = Simplex(endmembers).unmix(x)
    np.testing.assert_allclose(abundances.T, by_nnls(x, endmembers), atol=1e-4)
    np.testing.assert_allclose(residuals, np.sqrt(np.mean((x - abundances.T @ endmembers) ** 2, 1)), atol=1e-5 * scale)


def test_jasper_s_endmembers_are_found(jasper, data):
    run, truth = cubelens.unmix(jasper, 4), np.load(data / "jasper" / "abundances.npy")
    errors = np.square(truth[..., None] - run.values[:, :, None]).mean(axis=(0, 1))
    assert np.sqrt(errors[linear_sum_assignment(errors)].mean()) < 0.15
    np.testing.assert_allclose(run.values[::9, 7], by_nnls(jasper.read()[::9, 7], run.model.endmembers), atol=1e-4)
    np.testing.assert_allclose(run.memberships(), run.values, atol=1e-6)


def test_exact_mixtures_are_recovered_and_a_stranger_shows_in_the_residual():
    cube, truth = mixed_scene()
    cube[20, 20, ::2] += 0.3
    (result,) = cubelens.unmix(cube, 3).scans
    is_off = result.layer("residual") > 1e-3
    assert np.argwhere(is_off).tolist() == [[20, 20]]
    orders = map(list, itertools.permutations(range(3)))
    assert min(np.abs(result.values[..., order] - truth)[~is_off].max() for order in orders) < 1e-3


def test_renaming_an_endmember_renames_its_layer():
    run = cubelens.unmix(mixed_scene()[0], PURE)
    renamed = run.with_legend((replace(run.model.legend[0], name="Clay"), *run.model.legend[1:]))
    np.testing.assert_array_equal(renamed.scans[0].layer("Clay abundance"), run.values[..., 0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda cube: cubelens.unmix(cube, [*PURE, PURE[:2].mean(axis=0)]), "a copy or a mixture"),
        (lambda cube: cubelens.unmix(cube, PURE[[0, 0]]), "a copy or a mixture"),
        (lambda cube: cubelens.unmix(cube, PURE[0]), "from 2 to 20"),
        (lambda cube: cubelens.unmix(cube[..., :2], 5), "at most 3 endmembers"),
        (lambda cube: cubelens.match(cube, PURE.T), r"array of \(n, 30\)"),
        (lambda cube: cubelens.match(cube, []), r"array of \(n, 30\)"),
        (lambda cube: cubelens.match(cube, 0 * PURE), "is black"),
        (lambda cube: cubelens.decompose(cube[:1, :9], "mnf"), "more pairs"),
        (lambda cube: cubelens.decompose(0 * cube + 1), "all the same"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(CubelensError, match=message):
        call(mixed_scene(0.001)[0])


def test_the_commands_take_libraries_and_tables(tmp_path):
    cube, truth = mixed_scene()
    scan, library = tmp_path / "scan.hdr", tmp_path / "pure.csv"
    cubelens.export_cube(cubelens.open_cube(cube, wavelengths=WAVELENGTHS), scan)
    write_csv(library, [["name", *WAVELENGTHS], *([name, *PURE[n]] for n, name in enumerate("abc"))])
    for command, *rest in (
        ("unmix", scan, "--library", library),
        ("match", scan, "--library", library),
        ("decompose", library),
    ):
        assert main([command, *map(str, rest), "--out", str(tmp_path / command)]) == 0
    np.testing.assert_allclose(tifffile.imread(tmp_path / "unmix" / "scan_b abundance.tif"), truth[..., 1], atol=1e-4)
    assert tifffile.imread(tmp_path / "match" / "scan_labels.tif")[[0, 0, -1], [0, -1, 0]].tolist() == [1, 2, 3]
    scores = [float(row["PC1"]) for row in read_rows(tmp_path / "decompose" / "rows.csv")]
    assert scores == pytest.approx(PCA(1).fit_transform(PURE)[:, 0], abs=1e-4)


def test_a_lasso_takes_the_pixels_inside_it():
    x, y = np.random.default_rng(0).normal(size=(2, 300, 300))
    x[0] = np.nan
    inside = Density.of(x, 100 * y).within(np.array([[0, 0], [2, 0], [0, 200]]))
    depth = np.minimum(np.minimum(x, y), 2 - x - y)
    assert inside[depth > 0.03].all()
    assert not inside[~(depth > -0.03)].any()


def test_denoising_does_not_turn_an_absent_material_into_a_present_one():
    outside = np.linalg.svd(PURE)[2][3:]
    stranger = PURE.mean(axis=0) + outside.T @ outside @ np.sin(np.arange(30))
    run = cubelens.match(mixed_scene(0.002)[0], [*PURE, stranger], "euclidean", preparation={"denoise": 2})
    assert run.scans[0].sizes[4] == 0


@pytest.mark.parametrize("wavelengths", [WAVELENGTHS, None])
def test_bands_that_a_known_spectrum_lacks_are_left_out(wavelengths):
    (cube, truth), known = mixed_scene(), PURE.copy()
    known[0, :8] = known[1, 20] = np.nan
    run = cubelens.unmix(cubelens.open_cube(cube, wavelengths=wavelengths), known)
    np.testing.assert_allclose(run.values, truth, atol=0.01)
    assert run.model.notes[-1] == "8 of the bands left out: not covered by every known spectrum."


def test_a_known_spectrum_that_does_not_fit_is_told_why():
    cube = mixed_scene(0.002)[0]
    with pytest.raises(CubelensError, match=r"^Clay has 3 bands and .* 30, .* on both sides\.$"):
        cubelens.match(cube, [KnownSpectrum("Clay", (0.1, 0.2, 0.3), (400, 500, 600))])
    with pytest.raises(CubelensError, match="no result for the known spectrum Spectrum 1"):
        cubelens.unmix(cube, PURE, preparation={"scaling": "msc"})


@pytest.mark.parametrize("analyse", [cubelens.decompose, cubelens.unmix])
def test_scans_on_different_scales_are_refused_together_and_by_a_model(analyse):
    cube = mixed_scene(0.002)[0]
    model = analyse([cube, 0.5 * cube]).model
    for attempt in (lambda: analyse([cube, 100 * cube]), lambda: model.apply(100 * cube)):
        with pytest.raises(cubelens.CubelensError, match="They are on different scales"):
            attempt()
    assert model.apply(0.04 * cube).labels.all()
    first, second = analyse([cube, 100 * cube], preparation={"scaling": "mean"}).scans
    np.testing.assert_array_equal(first.labels, second.labels)


def test_a_match_refuses_another_scale_unless_its_measure_or_threshold_copes():
    cube = mixed_scene(0.002)[0]
    with pytest.raises(CubelensError, match="They are on different scales"):
        cubelens.match(cube, PURE, "euclidean").model.apply(100 * cube)
    by_shape = cubelens.match(cube, PURE, "spectral-angle")
    np.testing.assert_array_equal(by_shape.model.apply(100 * cube).labels, by_shape.labels)
    assert not cubelens.match(cube, PURE, "euclidean", threshold=1).model.apply(100 * cube).labels.any()


def test_a_project_s_scan_on_another_scale_is_refused_too(tmp_path):
    cube = mixed_scene(0.002)[0]
    np.save(tmp_path / "percent.npy", 100 * cube)
    experiment = Experiment().with_cubes([cubelens.open_cube(tmp_path / "percent.npy", axes="yxb")])
    with pytest.raises(CubelensError, match="They are on different scales"):
        apply_model(experiment, cubelens.unmix(cube, PURE).model, experiment.scans, SILENT)


def test_an_array_of_spectra_is_a_table():
    x, truth = (image.reshape(2000, -1)[::37] for image in mixed_scene())
    np.testing.assert_allclose(cubelens.unmix(x, PURE).values[:, 0], truth, atol=1e-4)
    np.testing.assert_allclose(cubelens.decompose(x, components=2).values[:, 0], PCA(2).fit_transform(x), atol=1e-4)
    assert cubelens.match(PURE, PURE).labels.ravel().tolist() == [1, 2, 3]
    with pytest.raises(CubelensError, match="a table or a single line has none"):
        cubelens.decompose(x, "mnf")


def test_a_pixel_without_any_distance_stays_unassigned():
    class Partial(Measure):
        id, label, accepts = "partial", "Partial", "any"

        def pairwise(self, x, w):
            return np.where(x[:, :1] > 0.5, np.nan, np.abs(x[:, None] - w).max(axis=2))

    run = cubelens.match(cube := mixed_scene(0.002)[0], PURE, Partial())
    np.testing.assert_array_equal(run.labels == 0, cube[..., 0] > 0.5)
    np.testing.assert_array_equal(np.isnan(run.values[..., 0]), cube[..., 0] > 0.5)
