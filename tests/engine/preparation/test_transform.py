"""Transforms that the engine has never heard of."""

import numpy as np
import pytest
from scipy.linalg import lstsq
from sklearn.metrics import adjusted_rand_score

import cubelens
from cubelens import CubelensError, PreparationSettings
from cubelens.engine.analyses.clustering.fitting import fit_clusters
from cubelens.engine.analyses.clustering.settings import ClusterSettings
from cubelens.engine.core.parameters import parameter
from cubelens.engine.core.progress import SILENT
from cubelens.engine.preparation.preparation import plan_preparation, preparation_notes
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.sampling import draw_sample
from cubelens.engine.preparation.transform import Stage, Transform
from cubelens.engine.preparation.transforms import UnitScaling
from tests.helpers import striped_scene

AXIS = np.arange(400.0, 600, 5)
PLAIN = PreparationSettings()


class Baseline(Transform):
    label = "Baseline correction"
    goes_negative = True
    order: int = parameter(1, label="Order")

    def apply(self, x, positions):
        powers = np.vander(positions - positions.mean(), self.order + 1)
        return x - (powers @ lstsq(powers, x.T)[0]).T


@pytest.fixture
def cube():
    return cubelens.open_cube(striped_scene(3)[0], wavelengths=AXIS)


def test_it_is_applied_in_sampling_after_the_built_in_ones(cube):
    preparation = plan_preparation([cube], PreparationSettings(absorbance=True, further=(Baseline(),)))
    sample = draw_sample([PreparedCube(cube, preparation)], 100, 0, SILENT)
    np.testing.assert_allclose(sample.values, Baseline().apply(-np.log10(sample.calibrated), AXIS), atol=1e-6)


def test_it_is_applied_in_labelling():
    scene, truth = striped_scene(3, noise=0.001)
    tilts = np.random.default_rng(0).uniform(0, 9, (*truth.shape, 1)) * np.linspace(0, 1, 40)
    cube = cubelens.open_cube(scene / scene.mean(axis=2, keepdims=True) + tilts, wavelengths=AXIS)

    def agreement(*further):
        preparation = plan_preparation([cube], PreparationSettings(further=further), cubelens.measure("euclidean"))
        model = fit_clusters([cube], preparation, cubelens.measure("euclidean"), ClusterSettings(clusters=3), SILENT)
        return adjusted_rand_score(truth.ravel(), model.apply([cube]).labels.ravel())

    assert agreement() < 0.5 < 0.99 < agreement(Baseline())


def test_it_shows_in_the_methods(cube):
    methods = plan_preparation([cube], PreparationSettings(binning=2, further=(Baseline(order=2),))).methods()
    assert methods.text.endswith("prepared by binning by 2 bands, then Baseline correction (Order: 2).")


def test_decisions_go_by_the_whole_list(cube):
    with pytest.raises(CubelensError, match="but Baseline correction spectra go below zero"):
        plan_preparation([cube], PreparationSettings(further=(Baseline(),)), cubelens.measure("gamma"))
    plain, scaled = (
        plan_preparation([cube], PreparationSettings(further=(one,))) for one in (Baseline(), UnitScaling())
    )
    assert (plain.needs_signal, plain.settings.normalises, scaled.needs_signal, scaled.settings.normalises) == (
        False,
        False,
        True,
        True,
    )


def test_it_never_sees_a_spectrum_that_an_earlier_step_left_undefined():
    scene = striped_scene(3)[0]
    scene[0, 0] = 0.5
    cube = cubelens.open_cube(scene)
    preparation = plan_preparation([cube], PreparationSettings(scaling="snv", further=(Baseline(),)))
    assert np.flatnonzero(~PreparedCube(cube, preparation).block(slice(None)).usable).tolist() == [0]


def test_it_may_change_the_bands_if_it_says_so(cube):
    class Silent(Transform):
        label = "Halving"

        def apply(self, x, positions):
            return x[:, ::2]

    class Declared(Transform):
        label = "Halving"

        def for_bands(self, segments):
            return Stage(lambda x: x[:, ::2], [segments[0][::2]], ("Every other band was dropped.",))

    preparation = plan_preparation([cube], PreparationSettings(further=(Declared(),)))
    np.testing.assert_array_equal(preparation.positions, AXIS[::2])
    assert PreparedCube(cube, preparation).block(slice(1)).values.shape[1] == 20
    assert preparation_notes(cube, preparation) == ["Every other band was dropped."]
    with pytest.raises(CubelensError, match="Halving must return the shape"):
        PreparedCube(cube, plan_preparation([cube], PreparationSettings(further=(Silent(),)))).block(slice(1))
