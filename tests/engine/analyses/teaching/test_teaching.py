"""Teaching learns classes and measures from labelled pixels, and scores them on held-out strokes."""

import subprocess
import sys

import numpy as np
import pytest
import tifffile
from scipy.optimize import approx_fprime
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import cubelens
from cubelens import CubelensError
from cubelens.cli import main
from cubelens.engine.analyses.teaching import learners
from cubelens.engine.analyses.teaching.classifier import Candidate, Examples
from cubelens.engine.analyses.teaching.families import EuclideanFamily, Family, GammaFamily
from cubelens.engine.analyses.teaching.network import PENALTIES, rbf_network
from cubelens.engine.core.progress import SILENT
from cubelens.engine.demo.writing import TRAYS
from cubelens.plugins import Measure, check_measure
from tests.helpers import demo_truth, material_spectra, real_scene, recalls, striped_scene, write_capture

METHODS = ["rbf", "glvq", "frslvq", "flng"]
FAMILIES = [
    GammaFamily(cubelens.measure("gamma")),
    EuclideanFamily(cubelens.measure("euclidean")),
    Family(cubelens.measure("sid")),
]
TRUTH = np.broadcast_to(np.arange(90) // 30 + 1, (60, 90))
BASE = material_spectra(3, 120)[1]


def some_pixels(truth, seed=0, count=30):
    rng, labels = np.random.default_rng(seed), np.zeros(truth.shape, int)
    for label in np.unique(truth[truth > 0]):
        labels.flat[rng.choice(np.flatnonzero(truth == label), count, replace=False)] = label
    return labels


def svm_accuracy(cube, labels, truth):
    svm = make_pipeline(StandardScaler(), SVC(C=100)).fit(cube[labels > 0], labels[labels > 0])
    return svm.score(cube.reshape(truth.size, -1), truth.ravel())


@pytest.fixture(scope="module")
def few_bands():
    """Classes that differ by 5% in three bands, under strong shade and a varying tilt; and what is taught on them."""
    rng, dips = np.random.default_rng(0), np.ones((3, 120))
    dips[1, 30:33] = dips[2, 80:83] = 0.95
    light = rng.uniform(0.3, 1, (60, 90, 1)) * (1 + rng.normal(0, 0.03, (60, 90, 1)) * np.linspace(-1, 1, 120))
    values = (BASE * dips)[TRUTH - 1] * light + rng.normal(0, 0.002, (60, 90, 120))
    cube = cubelens.open_cube(values, wavelengths=np.arange(400, 1000, 5))
    return cube, cubelens.teach(cube, some_pixels(TRUTH))


@pytest.mark.parametrize("learner", ["glvq", "frslvq"])
@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.label)
def test_gradients_match_finite_differences(monkeypatch, learner, family):
    rng, descents = np.random.default_rng(0), []
    examples = Examples(rng.uniform(0.2, 1, (40, 6)), rng.normal(size=40), rng.dirichlet([0.3] * 3, 40), np.arange(6.0))
    make = learners.Descent
    monkeypatch.setattr(learners, "Descent", lambda *arguments: descents.append(make(*arguments)) or descents[0])
    getattr(learners, learner)(Candidate(family, 2, brightness=True), examples, 0, SILENT)
    (descent,) = descents
    point = descent.first + rng.normal(0, 0.2, len(descent.first))
    np.testing.assert_allclose(
        descent(point)[1], approx_fprime(point, lambda v: descent(v)[0], 1e-7), atol=2e-5, rtol=1e-3
    )


@pytest.mark.parametrize("family", FAMILIES[:2], ids=lambda family: family.label)
def test_a_learned_measure_has_its_weights_inside_each_sum(family):
    rng = np.random.default_rng(0)
    theta, (x, w) = family.start(7)[0] + rng.normal(size=len(family.start(7)[0])), rng.uniform(0.1, 1, (2, 5, 7))
    measure, r, (a, b) = family.measure(theta, np.arange(7.0)), np.exp(theta[:7]), (x[:, None], w[None])
    if g := measure.gamma:
        plain = np.log(a ** (g + 1) @ r) / (g * (g + 1)) + np.log(b ** (g + 1) @ r) / (g + 1) - np.log(a * b**g @ r) / g
    else:
        plain = (a - b) ** 2 @ r
    np.testing.assert_allclose([measure.pairwise(x, w), family.forward(theta, x, w)[0]], [plain, plain])
    assert (report := check_measure(measure)).ok, report


def test_jasper_is_within_a_point_of_an_svm(data):
    cube = cubelens.open_cube(data / "jasper").read()
    truth = np.load(data / "jasper" / "abundances.npy").argmax(axis=2) + 1
    draws = [some_pixels(truth, seed) for seed in range(5)]
    ours = np.mean([cubelens.teach(cube, labels, context=0).apply(cube).labels == truth for labels in draws])
    assert ours > np.mean([svm_accuracy(cube, labels, truth) for labels in draws]) - 0.01


@pytest.mark.parametrize("method", METHODS)
def test_classes_that_differ_only_in_brightness(method):
    rng = np.random.default_rng(0)
    cube = BASE * (0.4 + 0.2 * TRUTH[..., None]) * rng.normal(1, 0.03, (60, 90, 1)) + rng.normal(0, 0.01, (60, 90, 120))
    run = cubelens.teach(cube, some_pixels(TRUTH), method=method).apply(cube)
    assert np.mean(run.labels == TRUTH) > 0.99
    np.testing.assert_array_equal(run.memberships().argmax(axis=2) + 1, run.labels)


def test_classes_that_differ_in_a_few_bands_under_shade(few_bands):
    cube, model = few_bands
    assert np.mean(model.apply(cube).labels == TRUTH) > max(0.9, svm_accuracy(cube.read(), some_pixels(TRUTH), TRUTH))
    # A dip shows only against other bands, so a few that cancel the shade and the tilt rank high too.
    ranked = list(np.argsort(model.measure.relevances)[::-1])
    assert set(ranked[:3]) <= {30, 31, 32, 80, 81, 82} <= set(ranked[:10])


def test_a_saved_measure_clusters_by_wavelength_what_gamma_cannot(few_bands, plugin_folder):
    cube, model = few_bands
    cubelens.save_measure(model.measure, plugin_folder / "My dips.json")
    assert cubelens.measure("my-dips") == cubelens.load_measure(plugin_folder / "My dips.json") == model.measure
    run = cubelens.cluster(cube, 3, "my-dips", brightness=0, preparation={"first_band": 450})
    ratios = np.divide(run.model.measure.relevances, model.measure.relevances[10:])
    assert ratios == pytest.approx(ratios[0])
    plain = cubelens.cluster(cube, 3, brightness=0)
    assert recalls(TRUTH, run.labels).mean() > recalls(TRUTH, plain.labels).mean() + 0.15
    with pytest.raises(CubelensError, match="learned on bands from 400 to 995"):
        cubelens.cluster(cubelens.open_cube(cube.read(), wavelengths=np.arange(900, 1500, 5)), 3, "my-dips")


def test_strokes_are_held_out_whole():
    """Each stroke has a spectrum of its own and a class by chance, so only its own pixels could predict it."""
    rng = np.random.default_rng(0)
    strokes = np.broadcast_to(np.arange(120)[:, None] // 3, (120, 8))
    cube = rng.uniform(0.2, 0.8, (40, 30))[strokes] + rng.normal(0, 0.002, (120, 8, 30))
    labels = (strokes % 2 + 1) * (np.arange(120)[:, None] % 3 > 0)
    model = cubelens.teach(cube, labels)
    assert max(model.scores.values()) < 0.75
    assert model.confusion.sum(axis=1).tolist() == [200, 200]
    assert np.trace(model.confusion) / 400 == pytest.approx(model.scores[model.chosen])
    assert "one stroke" not in model.outcome


def test_every_blas_has_one_thread_while_candidates_are_tried():
    """SciPy's own is found only if it is loaded in time, so this needs a process that has not loaded it yet."""
    script = """
import numpy as np, cubelens, threadpoolctl
from cubelens.engine.analyses.teaching import learners
descend, threads = learners.descend, set()
def counting(*arguments):
    found = descend(*arguments)
    threads.update(one["num_threads"] for one in threadpoolctl.threadpool_info() if one["user_api"] == "blas")
    return found
learners.descend = counting
rng = np.random.default_rng(0)
cubelens.teach(rng.uniform(0.2, 1, (8, 8, 6)), rng.dirichlet([1, 1], (8, 8)), method="frslvq", context=0)
print(threads)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "{1}"


def test_a_single_stroke_is_said_to_flatter():
    cube, truth = striped_scene(3)
    assert "Only one stroke of Class 1, Class 2 and Class 3, so they were" in cubelens.teach(cube, truth + 1).outcome


@pytest.mark.parametrize("method", ["rbf", "frslvq", "flng"])
def test_soft_labels_are_learned_as_shares(data, method):
    cube, abundances = cubelens.open_cube(data / "jasper"), np.load(data / "jasper" / "abundances.npy")
    memberships = cubelens.teach(cube, abundances, method=method, pixels_per_class=100).apply(cube).memberships()
    hardened = np.eye(4)[abundances.argmax(axis=2)]
    assert np.abs(memberships - abundances).mean() < 0.6 * np.abs(hardened - abundances).mean()


@pytest.mark.parametrize("method", METHODS)
def test_a_taught_model_is_a_model_like_the_others(tmp_path, method):
    cube, truth = striped_scene(3)
    labels = np.array([2, 5, 9])[truth]
    run = cubelens.teach(cube, labels * (np.arange(24)[:, None] % 6 == 0), method=method).apply(cube)
    np.testing.assert_array_equal(run.labels, labels)
    cubelens.export(run, tmp_path, ["model", "tables", "figure-png", "envi"])
    model = cubelens.load_model(tmp_path / "model.h5")
    assert (model.scores, model.outcome) == (run.model.scores, run.model.outcome)
    np.testing.assert_array_equal(model.apply(cube).memberships(), run.memberships())
    cube[0, 0] = 0.3
    assert np.argwhere(model.apply(cube).labels != labels).tolist()[0] == [0, 0]
    assert len(np.unique(cubelens.split_cluster(cubelens.merge_clusters(run, [2, 5]), 8).labels)) == 3


@pytest.mark.parametrize("method", ["rbf", "glvq"])
def test_signed_spectra_are_taught_without_a_divergence(method):
    cube, truth = striped_scene(3)
    model = cubelens.teach(cube, truth + 1, preparation={"scaling": "snv"}, method=method)
    assert not any("gamma" in name.lower() for name in model.scores)
    np.testing.assert_array_equal(model.apply(cube).labels, truth + 1)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.zeros((24, 30)), "Nothing is painted"),
        (np.ones((24, 30)), "two or more classes"),
        (np.ones((30, 24)), r"shape \(24, 30\)"),
        (np.full((24, 30), 0.5), "whole numbers"),
        (np.full((24, 30), 999), "from 0 to 250"),
        (1 + (np.arange(720).reshape(24, 30) == 0), "Class 2 has fewer than 2"),
        (np.maximum(3 - np.arange(720).reshape(24, 30), 1), "Class 2, Class 3 have fewer than 2"),
    ],
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(CubelensError, match=message):
        cubelens.teach(striped_scene()[0], labels)


def test_the_command_gives_the_same_as_the_api(tmp_path, capsys):
    cube, truth = striped_scene(3, noise=0.1)
    scan, labels = write_capture(tmp_path, cube), some_pixels(truth + 1, count=10)
    tifffile.imwrite(tmp_path / "painted.tif", labels.astype("u1"))
    options = ["--labels", tmp_path / "painted.tif", "--out", tmp_path / "out", "--save-measure", tmp_path / "m.json"]
    assert main(["teach", str(scan), *map(str, options), "--seed", "3"]) == 0
    model = cubelens.teach(scan, labels, seed=3)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out" / "scan_labels.tif"), model.apply(scan).labels)
    assert cubelens.load_measure(tmp_path / "m.json") == model.measure
    assert model.outcome in capsys.readouterr().out


def test_abundances_may_come_as_one_page_a_class(tmp_path):
    cube, shares = material_spectra(3, 20)[TRUTH[:10] - 1], np.eye(3, dtype="f4")[TRUTH[:10] - 1]
    tifffile.imwrite(tmp_path / "pages.tif", shares.transpose(2, 0, 1), photometric="minisblack")
    np.testing.assert_array_equal(cubelens.teach(cube, tmp_path / "pages.tif").apply(cube).labels, TRUTH[:10])


def test_the_command_refuses_a_parameter_that_would_do_nothing(capsys):
    assert main(["teach", "scan", "--labels", "labels.tif", "--out", "results", "--gamma", "2"]) == 1
    assert "--gamma needs --measure" in capsys.readouterr().err


def test_the_network_is_kernel_ridge_regression_if_every_pixel_is_a_prototype():
    rng = np.random.default_rng(0)
    x, others, targets = rng.normal(size=(30, 4)), rng.normal(size=(50, 4)), np.eye(3)[np.arange(30) % 3]
    x += targets @ rng.normal(size=(3, 4))
    candidate, bands = Candidate(Family(cubelens.measure("euclidean"))), np.arange(4.0)
    network = rbf_network(candidate, Examples(x, np.zeros(30), targets, bands), 0, SILENT)

    def shares(penalty, taught, tested):
        ridge = KernelRidge(penalty, kernel="rbf", gamma=1 / network.softness).fit(x[taught], targets[taught] - 1 / 3)
        clipped = np.maximum(ridge.predict(tested) + 1 / 3, 0)
        return clipped / clipped.sum(axis=1, keepdims=True)

    def left_out_error(penalty):
        return sum(np.square(shares(penalty, np.arange(30) != n, x[[n]]) - targets[n]).sum() for n in range(30))

    found = network.predict(Examples(others, np.zeros(50), np.empty(0), bands))
    np.testing.assert_allclose(found, shares(min(PENALTIES, key=left_out_error), slice(None), others), atol=1e-6)


@pytest.mark.parametrize(("name", "lead"), [("indian_pines", 0.04), ("chicken", 0), ("salinas_a", -0.005)])
def test_the_default_keeps_up_with_an_svm_on_real_scenes(data, name, lead):
    cube, truth, _ = real_scene(data, name)
    labels, known = some_pixels(truth, count=15), truth > 0
    svm = make_pipeline(StandardScaler(), SVC(C=100)).fit(cube[labels > 0], labels[labels > 0])
    ours = cubelens.teach(cube, labels).apply(cube).labels[known]
    theirs = svm.predict(cube[known])
    assert balanced_accuracy_score(truth[known], ours) > balanced_accuracy_score(truth[known], theirs) + lead


@pytest.mark.parametrize("method", ["rbf", "glvq"])
def test_strokes_in_the_light_teach_the_leaves_in_shade_and_the_veins_stay(demo, method):
    materials, light = (demo_truth(demo, TRAYS[0], kind) for kind in ("materials", "light"))
    labels = np.zeros_like(materials)
    for label in np.unique(materials):
        lit = np.argwhere((materials == label) & (light >= np.quantile(light[materials == label], 0.7)))
        labels[tuple(lit[np.abs(lit - lit[len(lit) // 4]).sum(axis=1).argsort()[:40]].T)] = label
    found = cubelens.teach(demo / TRAYS[0], labels, method=method).apply(demo / TRAYS[0]).labels
    assert np.mean(found[(materials == 2) & (light < 0.6)] == 2) > 0.97
    assert np.mean(found[materials == 3] == 3) > 0.97


def test_a_stroke_on_the_wrong_material_is_named_and_a_new_kind_of_stroke_is_not():
    cube, truth = striped_scene(4, shape=(24, 40, 40))
    labels = np.zeros_like(truth)
    labels[2::8, 1:9], labels[2::8, 11:19], labels[2::8, 21:29] = 1, 2, 3
    labels[6, 31:39] = 1  # a second material of the first class
    assert cubelens.teach(cube, labels).contradictions == ()
    labels[6, 12:18] = 3
    model = cubelens.teach(cube, labels)
    assert [(one.line, one.painted, one.taken_for) for one in model.contradictions] == [(6, 3, 2)]
    assert any(note.startswith("The stroke of Class 3 at x 15, y 6") for note in model.notes)


def test_the_network_takes_a_measure_without_a_gradient():
    class Manhattan(Measure):
        id, label = "manhattan", "Manhattan"

        def pairwise(self, x, w):
            return np.abs(x[:, None] - w).sum(axis=2)

    cube, truth = striped_scene(3)
    assert cubelens.teach(cube, some_pixels(truth + 1), measures=[Manhattan()]).scores["Manhattan"] == 1
