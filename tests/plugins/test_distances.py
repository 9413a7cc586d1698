"""Measures that are a plain distance between features, and measures that use the wavelengths."""

from functools import cached_property

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance
from sklearn.metrics import adjusted_rand_score

import cubelens
from cubelens import CubelensError
from cubelens.engine.core.progress import SILENT
from cubelens.plugins import L1Measure, L2Measure, Measure, check_measure, parameter
from tests.helpers import METHODS, real_scene, striped_scene
from tests.plugins.guide import BANDS, WASSERSTEIN

pytestmark = pytest.mark.usefixtures("no_trial")


class Slopes(L1Measure):
    """Its features change sign from band to band, so that sums of them bound the distance badly."""

    id, label = "slopes", "Slopes"

    def features(self, x):
        return np.diff(x, axis=1)


class Hellinger(L2Measure):
    id, label, accepts, scale_free = "hellinger", "Hellinger", "positive", True

    def features(self, x):
        return np.sqrt(x / x.sum(axis=1, keepdims=True))


@pytest.fixture
def wasserstein(install):
    assert not install(WASSERSTEIN).problems
    return cubelens.measure("wasserstein")


@pytest.fixture
def cube():
    return cubelens.open_cube(striped_scene(3)[0], wavelengths=BANDS)


@pytest.mark.parametrize("bands", [BANDS, BANDS[::-1]], ids=["rising", "falling"])
def test_the_guides_wasserstein_distance_is_scipys(wasserstein, bands):
    x, w = np.random.default_rng(0).uniform(0.01, 1, (2, 5, 40))
    truth = [[wasserstein_distance(bands, bands, one, other) for other in w] for one in x]
    np.testing.assert_allclose(wasserstein.for_bands(bands).pairwise(x, w), truth)
    assert (report := check_measure(wasserstein)).ok, report
    with pytest.raises(CubelensError, match="Wasserstein needs the wavelengths"):
        wasserstein.pairwise(x, w)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ["wasserstein", "hellinger"])
def test_it_works_in_every_clustering_method(wasserstein, cube, method, name):
    run = cubelens.cluster(cube, 3, wasserstein if name == "wasserstein" else Hellinger(), method=method)
    assert adjusted_rand_score(striped_scene(3)[1].ravel(), run.labels.ravel()) == 1


def test_every_analysis_gives_it_the_wavelengths(wasserstein, cube, tmp_path):
    scene, truth = striped_scene(3)
    np.testing.assert_array_equal(cubelens.match(cube, scene[0, ::10], wasserstein).labels, truth + 1)
    runs = [
        cubelens.train_map(cube, rows=3, columns=3, rule="som", measure=wasserstein).apply(cube),
        cubelens.cluster(cube, 2, wasserstein, preparation={"binning": 2}),
    ]
    np.testing.assert_allclose(runs[1].model.measure.wavelengths, BANDS.reshape(-1, 2).mean(axis=1))
    assert len(cubelens.split_cluster(runs[1], 1).model.legend) == 3
    assert len(cubelens.study_measures(runs[1], [wasserstein, "gamma"]).agreement.labellings) == 2
    for index, run in enumerate(runs):
        cubelens.save_model(run.model, path := tmp_path / f"{index}.h5")
        np.testing.assert_array_equal(cubelens.load_model(path).apply(cube).labels, run.labels)


def _assert_winners_are_exact(cube, measure, clusters):
    model = cubelens.cluster(cube, clusters, measure, sample_size=2000).model
    x = cube.read().reshape(-1, cube.shape[2]).astype(float)
    level = x.mean(axis=1)
    x = np.maximum(x, 1e-3 * level[:, None]) if measure.accepts == "positive" else x
    points = (model.measure.features(spectra) for spectra in (x, model.prototypes.spectra))
    costs = cdist(*points, "cityblock" if isinstance(measure, L1Measure) else "sqeuclidean")
    costs += model.beta * (np.log(level)[:, None] - model.prototypes.log_levels) ** 2
    labels = model.apply(cube).labels.ravel()
    np.testing.assert_array_equal(labels[labels > 0], costs.argmin(axis=1)[labels > 0] + 1)
    assert np.mean(labels > 0) > 0.99


@settings(max_examples=10)
@given(st.integers(0, 99), st.sampled_from([Slopes(), Hellinger()]), st.integers(1, 9), st.integers(3, 40))
def test_the_fast_path_finds_the_winners_of_the_plain_formula(seed, measure, clusters, bands):
    _assert_winners_are_exact(cubelens.open_cube(striped_scene(2, (12, 20, bands), 0.001, seed)[0]), measure, clusters)


def test_it_does_so_on_a_real_scene(wasserstein, data):
    _assert_winners_are_exact(cubelens.open_cube(real_scene(data, "salinas_a")[0][..., 10:100]), wasserstein, 12)


def test_a_squared_distance_takes_the_very_best_medoid():
    x, h = np.random.default_rng(0).random((50, 6)), np.random.default_rng(1).random((50, 3))
    best = (h.T @ Hellinger().pairwise(x, x)).argmin(axis=1)
    np.testing.assert_array_equal(Hellinger().update_from(Hellinger().features(x), x, h, x[:3]), x[best])


def test_what_is_cached_for_some_bands_is_not_used_on_others():
    class Spanning(Measure):
        @cached_property
        def span(self):
            return np.ptp(self.wavelengths)

    first = Spanning().for_bands([1, 3])
    assert (first.span, first.for_bands([1, 9]).span, first.span) == (2, 8, 2)


OWN_WAYS = """
import numpy as np
from cubelens.plugins import Measure

class Base(Measure):
    label = "Own"
    def pairwise(self, x, w):
        return np.abs(x[:, None] - w) @ np.gradient(self.wavelengths)

class ByAttribute(Base):
    id = "attribute"
    def for_bands(self, positions):
        object.__setattr__(measure := ByAttribute(), "wavelengths", positions)
        return measure

class ByField(Base):
    id = "field"
    wavelengths: np.ndarray | None = None
    def for_bands(self, positions):
        return ByField(wavelengths=positions)
"""


@pytest.mark.parametrize("name", ["attribute", "field"])
def test_a_measure_with_its_own_for_bands_keeps_working(install, cube, name):
    assert not install(OWN_WAYS).problems
    assert (report := check_measure(cubelens.measure(name))).ok, report
    np.testing.assert_array_equal(cubelens.cluster(cube, 3, name).model.measure.wavelengths, BANDS)
    assert (
        cubelens.teach(cube, striped_scene(3)[1] + 1, measures=[name], method="glvq", pixels_per_class=10).scores[
            "Own, 3 prototypes per class"
        ]
        == 1
    )


@pytest.mark.parametrize("method", ["rbf", "glvq", "frslvq", "flng"])
def test_teach_takes_a_measure_with_no_gradient(wasserstein, cube, method):
    model = cubelens.teach(cube, striped_scene(3)[1] + 1, measures=[wasserstein], method=method, pixels_per_class=15)
    assert min(score for name, score in model.scores.items() if name.startswith("Wasserstein")) == 1


class Window(L2Measure):
    """It sees only the bands around a centre."""

    id, label = "window", "Window"
    centre: float = parameter(450.0, label="Centre", minimum=400, maximum=1000)
    blind: bool = parameter(False, label="Blind")

    def features(self, x):
        if self.centre == 1000:
            raise CubelensError("This value is refused.")
        return x * np.exp(-(((self.wavelengths - self.centre) / 40) ** 2)) * (not self.blind)


def test_teach_tunes_a_parameter_to_where_the_classes_differ():
    truth = np.repeat([1, 2], 200).reshape(20, 20)
    scene = np.random.default_rng(0).normal(0.5, 0.02, (20, 20, 40)) + 0.1 * truth[..., None] * (abs(BANDS - 700) < 30)
    cube = cubelens.open_cube(scene, wavelengths=BANDS)
    plain, tuned = (cubelens.teach(cube, truth, measures=[Window()], tune=tune).scores for tune in (False, True))
    assert tuned.keys() - plain.keys() == {"Window 700 False"}
    assert tuned["Window 450 False"] < 0.65 < 0.99 < tuned["Window 700 False"]


def test_tuning_closes_in_on_a_wavelength_between_its_first_tries():
    truth = np.repeat([1, 2], 200).reshape(20, 20)
    scene = np.random.default_rng(0).normal(0.5, 0.02, (20, 20, 40)) + 0.06 * truth[..., None] * (abs(BANDS - 740) < 15)
    model = cubelens.teach(cubelens.open_cube(scene, wavelengths=BANDS), truth, measures=[Window()], tune=True)
    best = max((name for name in model.scores if name.startswith("Window")), key=model.scores.get)
    assert abs(float(best.split()[1]) - 740) < 20


def test_a_parameter_has_the_type_of_its_annotation_and_choices_need_no_labels():
    class Loose(Window):
        width: float = parameter(40, label="Width")
        shape: str = parameter("bell", label="Shape", choices=["bell", "box"])

    assert Loose(width=2.5, shape="box").labelled().items() >= {"Width": "2.5", "Shape": "box"}.items()


def test_the_check_has_bands_within_a_narrow_range():
    class RedEdge(L2Measure):
        id, label = "red-edge", "Red edge"

        def features(self, x):
            return np.diff(x[:, (self.wavelengths > 680) & (self.wavelengths < 750)])

    assert (report := check_measure(RedEdge)).ok, report


PARTICULAR = """
import numpy as np
from cubelens.plugins import Measure, ProductMeasure

class Helped(Measure):
    id, label, bounds = "helped", "Helped", (0, 1)
    def features(self, x):
        return x[..., None]
    def pairwise(self, x, w):
        return np.abs(self.features(x) - w.T).sum(axis=1)

class Double(ProductMeasure):
    id, label = "double", "Double"
    def templates(self, w):
        return -2 * w, self.pixel_term(w)
    def pixel_term(self, x):
        assert x.dtype == float
        return (x**2).sum(axis=1)
    def update(self, x, h, w):
        assert x.dtype == h.dtype == w.dtype == float
        return h.T @ x / h.sum(axis=0)[:, None]

class Late(Helped):
    id, label = "late", "Late"
    def pairwise(self, x, w):
        return super().pairwise(x, w) if (x < 5).all() else 1 / 0
"""


@pytest.mark.parametrize("name", ["helped", "double"])
def test_a_plugin_keeps_its_own_helpers_and_its_double_precision(install, name):
    install(PARTICULAR)
    scene, truth = striped_scene(3)
    assert adjusted_rand_score(truth.ravel(), cubelens.cluster(scene.astype(np.float32), 3, name).labels.ravel()) == 1


def test_a_measure_that_fails_only_in_labelling_is_left_out_of_a_study(install):
    install(PARTICULAR)
    scene = striped_scene(3, (60, 90, 40))[0]
    scene[31, 47] = 9  # which the sample misses
    run = cubelens.cluster(scene, 3, "euclidean", sample_size=500)
    assert run.model.refit([run.scans[0].cube], 0, SILENT, cubelens.measure("late")).measure.id == "late"
    study = cubelens.study_measures(run, ["euclidean", "late", "helped"])
    assert sorted(one.title for one in study.agreement.labellings) == ["Euclidean", "Helped"]
    assert "Late was left out" in study.notes[0]
