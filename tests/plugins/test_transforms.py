"""A transform from a plugin is used, stored and checked as the built-in ones are."""

import numpy as np
import pytest
import tifffile
from scipy.signal import savgol_filter

import cubelens
from cubelens import CubelensError
from cubelens.cli import main
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.plugins import Transform, check_transform, registry
from tests.helpers import striped_scene, write_capture
from tests.plugins.guide import BANDS, BASELINE, DOCS, WASSERSTEIN

pytestmark = pytest.mark.usefixtures("no_trial")

HALVING = """
from cubelens.plugins import Stage, Transform

class Halving(Transform):
    id, label = "halving", "halving"
    def for_bands(self, segments):
        return Stage(lambda x: x[:, ::2], [segments[0][::2]])
"""


@pytest.fixture
def scan(tmp_path):
    return write_capture(tmp_path, striped_scene(3)[0])


def test_the_guides_baseline_correction_leaves_the_peaks(install):
    install(BASELINE)
    peak, curve = np.exp(-(((BANDS - 600) / 15) ** 2)), 2 + BANDS / 300 - (BANDS / 900) ** 2
    below = peak + curve
    for _ in range(30):
        baseline = np.polynomial.Polynomial.fit(BANDS, below, 2)(BANDS)
        below = np.minimum(below, baseline + np.std(below - baseline))
    (found,) = cubelens.transform("baseline", rounds=30).apply((peak + curve)[None], BANDS)
    np.testing.assert_allclose(found, peak + curve - baseline, atol=1e-9)
    np.testing.assert_allclose(found, peak, atol=0.01)
    assert (report := check_transform(cubelens.transform("baseline"))).ok, report


def test_the_guides_resampling_keeps_a_straight_line_and_a_gap(install):
    install((DOCS / "examples" / "resampling.py").read_text("utf-8"))
    step, segments = cubelens.transform("resampling", step=50), [np.array([400.0, 430, 500]), np.array([950.0, 900])]
    stage = step.for_bands(segments)
    assert [list(segment) for segment in stage.segments] == [[400, 450, 500], [900, 950]]
    np.testing.assert_allclose(stage.apply(np.hstack(segments)[None]), [[400, 450, 500, 900, 950]])
    assert (report := check_transform(step)).ok, report


def test_further_steps_are_taken_in_the_order_given():
    cube = cubelens.open_cube(scene := striped_scene(3)[0], wavelengths=np.arange(400, 440))
    steps = [cubelens.transform(name) for name in ("absorbance", "snv")] + [
        cubelens.transform("savitzky-golay", window=5, derivative=1)
    ]
    model = cubelens.cluster(cube, 2, "euclidean", preparation={"further": steps}).model
    x = -np.log10(scene[0])
    truth = savgol_filter((x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, ddof=1, keepdims=True), 5, 2, deriv=1)
    np.testing.assert_allclose(PreparedCube(cube, model.preparation).block(slice(1)).values, truth, atol=1e-5)
    with pytest.raises(CubelensError, match=r"what cubelens.transform returns, not 'snv'"):
        cubelens.cluster(cube, 2, preparation={"further": "snv"})


def test_it_reaches_the_command_line_the_model_the_methods_and_a_repeat(install, scan, tmp_path):
    install(BASELINE)
    options = "--measure euclidean --transform baseline:order=1,rounds=3 --transform snv --also methods recipe"
    out = tmp_path / "out"
    assert main(["cluster", str(scan), "--out", str(out), *options.split()]) == 0
    model = cubelens.load_model(out / "model.h5")
    steps = cubelens.transform("baseline", order=1, rounds=3), cubelens.transform("snv")
    assert (model.preparation.settings.further, model.lacks) == (steps, [])
    assert "by baseline correction (Order: 1, Rounds: 3), then standard normal" in (out / "methods.txt").read_text(
        "utf-8"
    )
    np.testing.assert_array_equal(model.apply(scan).labels, tifffile.imread(out / "scan_labels.tif"))
    assert cubelens.repeat(out).differing == 0


@pytest.mark.parametrize(
    ("now", "lack"),
    [
        (WASSERSTEIN, "the transform halving, whose plugin is missing"),
        (HALVING, "the measure Wasserstein, whose plugin is missing"),
        (WASSERSTEIN + HALVING.replace("::2", "::3"), "It gives other bands than before"),
        (WASSERSTEIN + HALVING.replace("x[:, ::2]", "x[:, 1::2]"), "transform halving.*It gives other values"),
        (WASSERSTEIN.replace("cumsum(x,", "cumsum(x**1.01,") + HALVING, "measure Wasserstein.*It gives other values"),
    ],
    ids=["no transform", "no measure", "other bands", "edited transform", "edited measure"],
)
def test_a_model_without_its_plugin_opens_says_what_it_lacks_and_is_saved_whole(install, scan, tmp_path, now, lack):
    install(WASSERSTEIN + HALVING)
    run = cubelens.cluster(scan, 3, "wasserstein", preparation={"further": [cubelens.transform("halving")]})
    cubelens.save_model(cubelens.merge_clusters(run, [1, 2]).model, tmp_path / "a.h5")
    install(now)
    with pytest.warns(UserWarning, match=lack):
        model = cubelens.load_model(tmp_path / "a.h5")
    np.testing.assert_array_equal(model.preparation.positions, run.model.preparation.positions)
    assert "Wasserstein" in model.methods().text
    with pytest.raises(CubelensError, match=lack):
        model.apply(scan)
    cubelens.save_model(model, tmp_path / "b.h5")
    assert (tmp_path / "a.h5").read_bytes() == (tmp_path / "b.h5").read_bytes()


def test_a_model_still_applies_after_edits_that_change_no_result(install, scan, tmp_path):
    install(WASSERSTEIN + HALVING)
    run = cubelens.cluster(scan, 3, "wasserstein", preparation={"further": [cubelens.transform("halving")]})
    cubelens.save_model(run.model, tmp_path / "a.h5")
    install("# A remark.\n" + WASSERSTEIN + HALVING.replace("x[:, ::2]", "x[:, ::2] / 3 * 3"))
    np.testing.assert_array_equal(cubelens.load_model(tmp_path / "a.h5").apply(scan).labels, run.labels)


RECTIFYING = """
import numpy as np
from cubelens.plugins import Transform

class Rectifying(Transform):
    id, label = "rectifying", "rectifying"
    def apply(self, x, wavelengths):
        return np.maximum(x, 0)
"""


def test_a_step_is_probed_with_what_it_is_given_and_is_the_only_one_blamed(install, scan, tmp_path):
    install(BASELINE + RECTIFYING + HALVING)
    steps = list(map(cubelens.transform, ("baseline", "rectifying", "halving")))
    cubelens.save_model(cubelens.cluster(scan, 3, "euclidean", preparation={"further": steps}).model, tmp_path / "a.h5")
    install(BASELINE + RECTIFYING.replace("np.maximum(x, 0)", "np.abs(x)") + HALVING)
    with pytest.warns(UserWarning, match="other values"):
        model = cubelens.load_model(tmp_path / "a.h5")
    assert ["transform rectifying" in lack for lack in model.lacks] == [True]
    cubelens.save_model(model, tmp_path / "b.h5")
    assert (tmp_path / "a.h5").read_bytes() == (tmp_path / "b.h5").read_bytes()


def test_a_step_that_refuses_one_probe_is_saved_and_still_checked(install, scan, tmp_path):
    cube = cubelens.open_cube(scan).read()
    fussy = RECTIFYING.replace("return np.maximum(x, 0)", f"assert x.min() >= {cube.min()}\n        return np.sqrt(x)")
    install(fussy)
    model = cubelens.cluster(cube, 3, preparation={"further": [cubelens.transform("rectifying")]}).model
    cubelens.save_model(model, tmp_path / "a.h5")
    assert not cubelens.load_model(tmp_path / "a.h5").lacks
    assert len(model.to_record().values["preparation"]["settings"]["further"][0]["plugin-probe"]["spectra"]) == 2
    install(fussy.replace("np.sqrt(x)", "x**3"))
    with pytest.warns(UserWarning, match="other values"):
        cubelens.load_model(tmp_path / "a.h5")


def test_a_batch_goes_on_in_a_folder_whose_model_has_no_probes(install, scan, tmp_path, monkeypatch):
    install(WASSERSTEIN)
    model = cubelens.cluster(scan, 3, "wasserstein").model
    with monkeypatch.context() as patch:
        patch.setattr("cubelens.engine.prototypes.model.probe_json", lambda *_: {})
        cubelens.batch(model, [scan], tmp_path / "out")
    assert b"probe" not in (tmp_path / "out" / "model.h5").read_bytes()
    cubelens.batch(model, [scan], tmp_path / "out")
    assert b"probe" in (tmp_path / "out" / "model.h5").read_bytes()


@pytest.mark.parametrize(
    ("line", "message"),
    [("return x[:, 99]", "line 23: IndexError"), ("return x[:, 1:]", r"line 15: apply returned the shape")],
)
def test_one_that_fails_is_reported_with_its_line(install, scan, line, message):
    install(BASELINE.replace("return x - baseline", line))
    with pytest.raises(CubelensError, match=rf"mine\.py, {message}"):
        cubelens.cluster(scan, 3, "euclidean", preparation={"further": [cubelens.transform("baseline")]})


@pytest.mark.parametrize(
    ("function", "declared", "failed"),
    [
        (lambda x: x[:, 1:], {}, "shape"),
        (lambda x: np.log(x - 0.1), {}, "finite"),
        (lambda x: x / x.max(), {}, "block independence"),
        (lambda x: np.gradient(x, axis=1), {}, "sign"),
        (lambda x: x**2, {"normalises": True}, "normalising"),
        (lambda x: x / x[:, -1:], {}, "normalising"),
    ],
)
def test_the_check_finds_each_fault(function, declared, failed):
    members = {"label": "faulty", "apply": lambda self, x, wavelengths: function(x), **declared}
    assert check_transform(type("Faulty", (Transform,), members)).failed == [failed]


def test_a_reload_renews_the_steps_of_a_preparation(install):
    install(BASELINE)
    settings = cubelens.PreparationSettings(further=[cubelens.transform("baseline", order=1)])
    assert registry.plugin_registry().renewed(settings) is settings
    missing = install("").renewed(settings)
    assert missing.further[0].why_missing
    assert "There is no transform 'baseline'. A plugin failed to load" in missing.further[0].why_missing
    assert registry.plugin_registry().renewed(missing) is missing
    assert install(BASELINE).renewed(missing).further == (cubelens.transform("baseline", order=1),)


@pytest.mark.parametrize(
    ("stage", "message"),
    [("Stage(lambda x: x[:, ::2], segments[0][::2])", "not a list of arrays"), ("np.diff, segments", "of a Stage")],
)
def test_the_check_says_what_is_wrong_with_a_stage(install, stage, message):
    text = HALVING.replace("Stage(lambda x: x[:, ::2], [segments[0][::2]])", stage)
    assert message in str(check_transform(install(f"import numpy as np{text}").plugins[-1].cls))


def test_the_new_bands_may_be_a_list(install, scan, tmp_path):
    install(HALVING.replace("[segments[0][::2]]", "[list(segments[0][::2])]"))
    run = cubelens.cluster(scan, 3, preparation={"further": [cubelens.transform("halving")]})
    cubelens.save_model(run.model, tmp_path / "a.h5")
    np.testing.assert_array_equal(cubelens.load_model(tmp_path / "a.h5").apply(scan).labels, run.labels)


def test_one_cannot_shift_the_wavelengths_of_its_later_calls(install, scan):
    plugin = install(BASELINE.replace("below = x\n", "below = x\n        wavelengths -= 400\n")).plugins[-1]
    assert "read-only" in str(check_transform(plugin.cls))
    with pytest.raises(CubelensError, match=r"line 19: .*read-only"):
        cubelens.cluster(scan, 3, "euclidean", preparation={"further": [cubelens.transform("baseline")]})


def test_converting_with_a_further_step_applies_it(scan, tmp_path):
    assert main(["convert", str(scan), "--transform", "snv", "--out", str(tmp_path / "cube.h5")]) == 0
    np.testing.assert_allclose(cubelens.open_cube(tmp_path / "cube.h5").read().std(axis=2, ddof=1), 1, rtol=1e-5)
