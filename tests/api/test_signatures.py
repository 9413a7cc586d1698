"""The public functions' keywords, their docstrings and the declared settings cannot drift apart."""

import ast
import re
import subprocess
import sys
from inspect import Parameter, isfunction, signature

import numpy as np
import pytest
from numpydoc.docscrape import FunctionDoc

import cubelens
from cubelens import CubelensError
from cubelens.api.maps import ONLY_SOME_MAPS
from cubelens.engine.analyses.association.settings import AssociationSettings
from cubelens.engine.analyses.clustering.settings import ClusterSettings
from cubelens.engine.analyses.exploring.components import ComponentSettings
from cubelens.engine.analyses.exploring.matching import MatchSettings
from cubelens.engine.analyses.maps.settings import MapSettings
from cubelens.engine.analyses.teaching.settings import TeachSettings
from cubelens.engine.comparison.settings import ComparisonSettings, StabilitySettings
from cubelens.engine.export.page import Page
from cubelens.engine.io.read_options import ReadOptions
from cubelens.engine.lab.settings import TableOptions
from cubelens.engine.report.composition import Arrangement
from cubelens.engine.selection.settings import OutlineSettings

FUNCTIONS = [name for name in cubelens.__all__ if isfunction(getattr(cubelens, name))]
SETTINGS = {
    "associate": [AssociationSettings],
    "cluster": [ClusterSettings],
    "compare": [ComparisonSettings],
    "compose_figure": [Arrangement],
    "decompose": [ComponentSettings],
    "match": [MatchSettings],
    "export": [Page],
    "find_objects": [OutlineSettings],
    "load_library": [TableOptions],
    "open_cube": [ReadOptions],
    "read_table": [TableOptions],
    "study_ensembles": [MapSettings],
    "study_measures": [ComparisonSettings],
    "study_stability": [ComparisonSettings, StabilitySettings],
    "teach": [TeachSettings],
    "train_map": [MapSettings],
}
# These default to None, because it matters whether they were given at all.
NONE_UNLESS_GIVEN = {"train_map": ONLY_SOME_MAPS, "study_ensembles": ONLY_SOME_MAPS, "open_cube": {"wavelengths"}}
SPECTRA = np.random.default_rng(0).uniform(0.1, 1, (40, 4))


def declared(name):
    settings = {key: setting for kind in SETTINGS.get(name, ()) for key, setting in kind.declared().items()}
    if name == "study_ensembles":  # it varies these itself
        del settings["ensemble"], settings["fusion"]
    return settings


def keywords(name):
    return signature(getattr(cubelens, name)).parameters


def entries(name):
    return {
        key: entry for entry in FunctionDoc(getattr(cubelens, name))["Parameters"] for key in entry.name.split(", ")
    }


def test_only_the_makers_of_plugins_take_any_keyword():
    open_ended = [name for name in FUNCTIONS if any(p.kind is Parameter.VAR_KEYWORD for p in keywords(name).values())]
    assert open_ended == ["measure", "transform"]


@pytest.mark.parametrize("name", SETTINGS)
def test_every_setting_is_a_keyword_with_its_declared_default(name):
    expected = {key: setting.default for key, setting in declared(name).items()}
    expected |= dict.fromkeys(NONE_UNLESS_GIVEN.get(name, ()))
    assert {key: keyword.default for key, keyword in keywords(name).items() if key in expected} == expected


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_docstring_gives_the_real_defaults_and_choices(name):
    settings = declared(name)
    for key, entry in entries(name).items():
        if default := re.search(r"default=(.*)", entry.type):
            assert ast.literal_eval(default[1]) == keywords(name)[key].default, key
        if default := re.search(r"If not given, ([\d.]+)\.", " ".join(entry.desc)):
            assert float(default[1]) == settings[key].default, key
        if choices := re.match(r"\{.*\}", entry.type):
            assert ast.literal_eval(choices[0]) == set(settings[key].choices), key


@pytest.mark.parametrize("name", SETTINGS)
def test_a_misspelt_setting_is_a_cubelens_error(name):
    with pytest.raises(CubelensError, match=r"has no setting sead\. It has: "):
        getattr(cubelens, name)(SPECTRA, sead=1)


@pytest.mark.parametrize("function", [cubelens.train_map, cubelens.study_ensembles])
@pytest.mark.parametrize("key", ONLY_SOME_MAPS)
def test_a_map_setting_without_effect_is_refused_even_at_its_default(function, key):
    lattice = "hex" if key == "units" else "ring"
    with pytest.raises(CubelensError, match="no effect"):
        function(SPECTRA, rule="som", lattice=lattice, **{key: MapSettings.declared()[key].default})


def test_none_is_no_seed_for_a_map():
    with pytest.raises(CubelensError, match="Seed must be"):
        cubelens.train_map(SPECTRA, seed=None)


@pytest.mark.parametrize("given", [{"ensemble": 3}, {"fusion": "wevos"}])
def test_the_ensemble_study_refuses_what_it_varies_itself(given):
    with pytest.raises(CubelensError, match="tries every size"):
        cubelens.study_ensembles(SPECTRA, **given)


def test_a_library_warns_at_the_line_that_loads_it(tmp_path, monkeypatch):
    monkeypatch.setattr("cubelens.api.scans.read_library", lambda *_: ((), ["Something was assumed."]))
    with pytest.warns(UserWarning, match="assumed") as caught:
        cubelens.load_library(tmp_path / "known.csv")
    assert caught[0].filename == __file__


def test_importing_the_package_alone_gives_the_plugin_bases():
    code = "import cubelens; print(cubelens.plugins.Measure.noun)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "measure"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: cubelens.associate(x[0], x[0, :, 0], excluded=[1]), "`excluded` must be a dict"),
        (lambda x: cubelens.trait_table([], factors=["a"]), "`factors` must be a dict"),
        (lambda x: cubelens.open_cube(x).read(slice(0.5, 2)), "chosen by slices"),
        (lambda x: cubelens.open_cube(x).read(slice(0, 2, 0)), "chosen by slices"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(call, message):
    with pytest.raises(CubelensError, match=message):
        call(np.random.default_rng(0).random((3, 20, 8)))
