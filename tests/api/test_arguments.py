"""An argument of the wrong kind is refused with a sentence that says what was expected."""

import pytest

import cubelens
from tests.helpers import striped_scene

SCENE = striped_scene(3)[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run, _: cubelens.merge_clusters(run.model, [1, 2]), "Expected a run, not"),
        (lambda run, _: cubelens.split_cluster(run.model, 1), "Expected a run, not"),
        (lambda run, path: cubelens.save_model(path, run), "Expected a run or a model, not"),
        (lambda run, path: cubelens.export(path, run), "Expected a run or a model, not"),
        (lambda run, path: cubelens.export(run, path, []), "Choose at least one kind of file"),
        (lambda _, path: cubelens.save_measure("gamma", path), "Gamma 0.5 was not learned"),
        (lambda *_: cubelens.cluster(SCENE, preparation="snv"), "A preparation is PreparationSettings or a dict"),
    ],
)
def test_a_wrong_argument_is_named(call, message, tmp_path):
    with pytest.raises(cubelens.CubelensError, match=message):
        call(cubelens.cluster(SCENE, 3), tmp_path / "out")
    assert not any(tmp_path.iterdir())
