"""Plugins are found in folders and packages, and those that go wrong are reported with their file and line."""

import re
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import tifffile
from sklearn.metrics import adjusted_rand_score

import cubelens
from cubelens import CubelensError
from cubelens.cli import main
from cubelens.plugins import check_measure, registry
from cubelens.plugins.kinds import check_plugin, undeclared
from tests.helpers import METHODS, striped_scene, write_capture
from tests.plugins.guide import BASELINE, DOCS, OWN_TEST, SOBOLEV, ZARR, write_zarr

EXAMPLE = DOCS / "examples" / "sobolev"
PLUGIN = """\
import sys
import numpy as np
from cubelens.plugins import Measure, parameter
{top}
class Mine(Measure):
    id, label = "{id}", "Mine"
    def pairwise(self, x, w):
        {body}
        return np.abs(x[:, None] - w).sum(axis=2)
"""


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.usefixtures("no_trial")
def test_the_guides_short_plugin_works_in_every_method(install, method):
    assert not install(SOBOLEV).problems
    cube, truth = striped_scene(3)
    run = cubelens.cluster(cube, 3, cubelens.measure("sobolev", weight=2), method=method)
    assert adjusted_rand_score(truth.ravel(), run.labels.ravel()) == 1
    assert all((cube == prototype).all(axis=2).any() for prototype in run.model.prototypes.spectra)


def test_the_guides_full_plugin_equals_the_short_one_and_passes_every_check(monkeypatch):
    short = {"__name__": __name__}
    exec(SOBOLEV + OWN_TEST, short)
    monkeypatch.setenv("CUBELENS_PLUGINS", str(EXAMPLE))
    full, (x, w) = cubelens.measure("sobolev", weight=5), np.random.default_rng(0).random((2, 6, 9))
    np.testing.assert_allclose(full.pairwise(x, w), short["Sobolev"](weight=5).pairwise(x, w))
    assert [finding.check for finding in check_measure(full).findings if not finding.passed] == [
        "scale invariance",
        "bounds",
    ]
    cube, truth = striped_scene(3)
    assert any("Sobolev" in name for name in cubelens.teach(cube, truth + 1, measures=[full]).scores)


def test_the_example_works_as_an_installed_package(tmp_path, monkeypatch):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=EXAMPLE, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert registry.reload().plugins[-1].origin == "Package cubelens-sobolev 1.0"
    cube, truth = striped_scene(3)
    assert adjusted_rand_score(truth.ravel(), cubelens.cluster(cube, 3, "sobolev").labels.ravel()) == 1


UNLOADABLE = {
    "import_error": (PLUGIN.format(top="import nonesuch", id="mine", body=""), "line 4: ModuleNotFoundError"),
    "syntax_error": (PLUGIN.format(top="def (", id="mine", body=""), "line 4: SyntaxError"),
    "exits": (PLUGIN.format(top="sys.exit(3)", id="mine", body=""), "line 4: it called sys.exit"),
    "taken_id": (PLUGIN.format(top="", id="gamma", body=""), "line 5: the id 'gamma' is taken by Gamma (Built in)"),
    "invalid_id": (PLUGIN.format(top="", id="My Id", body=""), "line 5: Mine needs an id of lower-case"),
    "no_pairwise": (SOBOLEV.replace("def pairwise", "def pairwize"), "needs a pairwise method"),
    "no_annotation": (SOBOLEV.replace("weight: float", "weight"), "'weight' is a field but has no type annotation"),
    "invalid_default": (SOBOLEV.replace("minimum=0", "minimum=200"), "Slope weight must be"),
    "no_apply": (BASELINE.replace("def apply", "def applied"), "Baseline needs an apply method"),
    "no_read": (ZARR.replace("def read", "def open"), "Zarr needs a read method"),
    "suffix_as_text": (ZARR.replace('(".zarr",)', '(".zarr")'), "Zarr needs suffixes in a tuple"),
    "taken_step": (BASELINE.replace('"baseline"', '"snv"'), "the id 'snv' is taken by SNV (Built in)"),
    "no_measure": ("x = 1", "defines no subclass of Measure"),
}


def test_each_plugin_that_cannot_load_is_reported_and_the_others_work(install, plugin_folder):
    """The plugins are installed together, so that one child process tries them all."""
    plugin_folder.mkdir(parents=True)
    for name, (text, _) in UNLOADABLE.items():
        (plugin_folder / f"{name}.py").write_text(text)
    plugin_registry = install(PLUGIN.format(top="", id="working", body=""), "working.py")
    for problem, (name, (_, message)) in zip(plugin_registry.problems, sorted(UNLOADABLE.items()), strict=True):
        assert problem.startswith(str(plugin_folder / f"{name}.py"))
        assert message in problem
    assert len(plugin_registry.measures) == 14
    assert "working" in plugin_registry.measures
    assert cubelens.measure("gamma").label == "Gamma"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("1 / (len(x) < 100)", "line 8: ZeroDivisionError"),
        ("sys.exit()", "line 8: it called sys.exit"),
        ("x /= 2", "line 8: ValueError.*read-only"),
        ("x = np.log(x - 0.2)", "line 7: pairwise returned NaN"),
        ("return np.ones(3)", r"line 7: pairwise returned the shape \(3,\)"),
        ("return -x @ w.T", "line 7: pairwise returned a value below 0"),
    ],
)
@pytest.mark.usefixtures("no_trial")
def test_a_plugin_that_fails_in_a_run_is_reported_with_its_line(install, body, message):
    install(PLUGIN.format(top="", id="mine", body=body))
    with pytest.raises(CubelensError, match=rf"mine\.py, {message}"):
        cubelens.cluster(striped_scene()[0], 3, "mine")


def test_a_project_folder_is_never_searched(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(SOBOLEV)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUBELENS_PLUGINS", "")
    assert "sobolev" not in registry.reload().measures


def test_parameters_reach_the_command_line_and_the_saved_model(install, tmp_path):
    install(
        SOBOLEV.replace("    def pairwise", '    seed: bool = parameter(False, label="A clash")\n\n    def pairwise')
    )
    scan = write_capture(tmp_path, striped_scene(3)[0])
    options = "--measure sobolev --weight 2.5 --measure-seed yes --seed 7 --clusters 3"
    assert main(["cluster", str(scan), "--out", str(tmp_path / "out"), *options.split()]) == 0
    model = cubelens.load_model(tmp_path / "out" / "model.h5")
    assert (model.measure.values(), model.settings.seed) == ({"weight": 2.5, "seed": True}, 7)
    assert "medoids" in model.notes[-1]
    np.testing.assert_array_equal(model.apply(scan).labels, tifffile.imread(tmp_path / "out" / "scan_labels.tif"))


def test_the_plugins_command(plugin_folder, capsys):
    assert main(["plugins", "new", 'Ana\'s "best"']) == 0
    (path,) = plugin_folder.iterdir()
    assert main(["plugins", "check", str(path)]) == 0
    registry.reload()
    assert main(["plugins"]) == 0
    assert re.search(r"ana-s-best +Ana's \"best\"", capsys.readouterr().out)
    assert main(["plugins", "new", "ana s best"]) == 1
    path.write_text(path.read_text().replace("axis=2)", "axis=2) + 1"))
    assert main(["plugins", "check", str(path)]) == 1
    assert "FAILED  D(x, x) = 0" in capsys.readouterr().out


def test_the_commands_say_why_a_plugin_is_refused(plugin_folder, tmp_path, capsys):
    for folder in (tmp_path, plugin_folder):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "mine.py").write_text(PLUGIN.format(top="", id="gamma", body=""))
        assert main(["plugins", "check", str(folder / "mine.py")]) == 1
        assert "'gamma' is taken" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        main(["cluster", "scan", "--out", "results", "--its-parameter", "2"])
    assert "'gamma' is taken" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["transform", "reader"])
@pytest.mark.usefixtures("no_trial")
def test_the_template_of_each_kind_passes_its_check_and_works(kind, tmp_path, capsys):
    cube = striped_scene(3)[0]
    np.savez(scan := tmp_path / "leaf.npz", cube=cube, wavelengths=np.linspace(400, 1000, 40))
    assert main(["plugins", "new", "Mine", "--kind", kind]) == 0
    assert main(["plugins", "check", "mine", "--sample", str(scan)]) == 0
    assert "skipped" not in capsys.readouterr().out
    if kind == "reader":
        np.testing.assert_allclose(cubelens.open_cube(scan).read(), cube, rtol=1e-6)
    else:
        np.testing.assert_allclose(cubelens.transform("mine").apply(cube[0], None), cube[0] ** 0.5)


def test_a_package_names_each_kind_in_its_own_group(tmp_path, monkeypatch):
    (info := tmp_path / "site" / "lab-2.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: lab\nVersion: 2.0\n")
    (info / "entry_points.txt").write_text("[cubelens.transforms]\na = lab_tools\n[cubelens.readers]\nb = lab_tools\n")
    (tmp_path / "site" / "lab_tools.py").write_text(BASELINE + ZARR)
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert cubelens.open_cube(write_zarr(tmp_path / "a.zarr", striped_scene(3)[0])).shape == (24, 30, 40)
    own = [(one.cls.noun, one.cls.id) for one in registry.plugin_registry().plugins if one.origin == "Package lab 2.0"]
    assert (own, registry.plugin_registry().problems) == ([("transform", "baseline"), ("reader", "zarr")], [])


def test_opening_a_scan_runs_no_plugin_unless_one_may_be_a_reader(plugin_folder, tmp_path):
    plugin_folder.mkdir(parents=True)
    (plugin_folder / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n{SOBOLEV}")
    cubelens.open_cube(write_capture(tmp_path, striped_scene(3)[0]))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "plugin", [one for one in registry.built_in().plugins if one.cls.noun != "measure"], ids=lambda one: one.cls.id
)
def test_the_built_in_transforms_and_readers_keep_the_contract(plugin):
    assert not undeclared(plugin.cls)
    assert (report := check_plugin(plugin.cls)).ok, report
