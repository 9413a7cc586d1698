"""Every public name has a valid numpydoc docstring, and its examples print what they show."""

import doctest
import os
import shutil
from pkgutil import resolve_name

import numpy as np
import pytest
from numpydoc.validate import validate

import cubelens
import cubelens.plugins
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.project.folder import Project
from cubelens.engine.selection.scan import Scan

EXPORTED = [f"{module.__name__}.{name}" for module in (cubelens, cubelens.plugins) for name in module.__all__]
# A constant cannot have a docstring, so the package's own describes it.
CONSTANTS = [name for name in EXPORTED if not callable(resolve_name(name))]
NAMES = [name for name in EXPORTED if name not in CONSTANTS]
METHODS = [
    "cubelens.Cube.read",
    "cubelens.Cube.with_mask",
    "cubelens.Model.apply",
    "cubelens.Run.memberships",
    *(f"cubelens.plugins.Measure.{hook}" for hook in ("pairwise", "update", "gradient", "for_bands", "fitted_as")),
    *(f"cubelens.plugins.ProductMeasure.{hook}" for hook in ("features", "templates", "link", "pixel_term")),
]
# Scripts get these from functions and never construct them, so their constructors' parameters need no entries.
RETURNED_ONLY = {"cubelens.Cube", "cubelens.Model", "cubelens.Run"}
MATTERS_OF_TASTE = {
    "GL01",  # the summary starts on the line after the quotes
    "ES01",  # there is an extended summary
    "SA01",  # there is a See Also section
}


@pytest.mark.parametrize("name", NAMES + METHODS)
def test_the_docstring_is_valid(name):
    ignored = set(MATTERS_OF_TASTE)
    if name in METHODS:
        ignored.add("EX01")  # the example of its class may serve
    if name in RETURNED_ONLY:
        ignored.add("PR01")
    assert [f"{code}: {text}" for code, text in validate(name)["errors"] if code not in ignored] == []


@pytest.mark.parametrize("name", CONSTANTS)
def test_the_package_describes_and_shows_its_constant(name):
    assert f"\n{name.rpartition('.')[2]} : " in cubelens.__doc__
    assert name in cubelens.__doc__


@pytest.mark.parametrize("name", ["cubelens", *NAMES])
def test_the_examples_print_what_they_show(name, demo, tmp_path, monkeypatch):
    shutil.copytree(demo, tmp_path / "demo", copy_function=os.link)
    monkeypatch.chdir(tmp_path)
    if name == "cubelens.load_project":  # only the window saves projects
        project = Project(tmp_path / "trays")
        project.save(Experiment((Scan.of(cubelens.open_cube(tmp_path / "demo" / "simulated_tray_1")),)))
        project.close()
    documented, runner = resolve_name(name), doctest.DocTestRunner(verbose=False)
    finder = doctest.DocTestFinder(recurse=isinstance(documented, type))
    tests = finder.find(documented, name, globs={"__name__": "example", "cubelens": cubelens, "np": np})
    assert any(example.want for test in tests for example in test.examples), "No example shows any output"
    assert sum(runner.run(test).failed for test in tests) == 0
