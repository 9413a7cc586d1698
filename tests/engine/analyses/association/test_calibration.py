"""Values are predicted by Gaussian processes or the mapping, beside tuned PLS, with intervals and diagnostics."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.signal import savgol_filter
from scipy.stats import multivariate_normal
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge

import cubelens
from cubelens import CubelensError
from cubelens.cli import main
from cubelens.engine.analyses.association import gaussian_process
from cubelens.engine.analyses.association.intervals import half_width
from cubelens.engine.analyses.association.painting import can_paint_in_single
from cubelens.engine.analyses.association.pls import pls_paths
from cubelens.engine.analyses.association.slopes import slopes_of
from cubelens.engine.analyses.association.treatments import treatments_for
from cubelens.engine.export.tables import write_csv
from tests.helpers import write_envi
from tests.trays import read_rows

POSITIONS = np.linspace(0, 1, 60)
PEAKS = np.exp(-(((POSITIONS - np.array([[0.2], [0.5], [0.8]])) / 0.06) ** 2))


def mixtures(count, seed=0):
    """Spectra of three peaks, and a value that saturates with the middle one and has an error of 0.03."""
    rng = np.random.default_rng(seed)
    amounts = rng.uniform(0, 1, (count, 3))
    x = 1 + amounts @ PEAKS + rng.normal(0, 0.002, (count, 60))
    return x, np.tanh(6 * amounts[:, 1] - 3) + rng.normal(0, 0.03, count)


@pytest.fixture(scope="module")
def mapping():
    return cubelens.associate(*mixtures(100), names=["oil"], wavelengths=900 + 600 * POSITIONS)


@given(st.integers(0, 1000), st.integers(8, 30), st.integers(2, 40))
def test_pls_on_every_part_equals_scikit_learn_s(seed, count, bands):
    rng = np.random.default_rng(seed)
    x, y, parts = rng.normal(size=(count, bands)), rng.normal(size=count), np.arange(count) % 4 != np.array([[0], [9]])
    weights, predicted = pls_paths(x, y, parts)
    for number, part in enumerate(parts):
        components = min(5, bands, part.sum() - 1)
        theirs = PLSRegression(components, scale=False).fit(x[part], y[part])
        np.testing.assert_allclose(weights[components - 1, number], theirs.coef_[0], atol=1e-6)
        np.testing.assert_allclose(predicted[components - 1, number], theirs.predict(x), atol=1e-6)


def test_the_treatments_are_snv_and_scipy_s_derivatives():
    x = np.random.default_rng(0).uniform(size=(4, 60))
    treatments = treatments_for(np.arange(60.0))
    for one in treatments:
        scaled = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True) if one.snv else x
        np.testing.assert_allclose(
            one.apply(x), savgol_filter(scaled, 7, 2, one.derivative) if one.derivative else scaled, atol=1e-9
        )
    assert [len(treatments), *(len(treatments_for(np.arange(float(bands)))) for bands in (8, 3))] == [6, 2, 1]


def test_the_likelihood_is_a_normal_density_and_its_gradient_is_right():
    rng = np.random.default_rng(0)
    x, scores, y, logs = rng.normal(size=(20, 5)), rng.normal(size=(20, 4)), rng.normal(size=20), rng.normal(-1, 0.5, 7)
    (a, b, noise), w = np.exp(logs[:3]), np.exp(logs[3:])
    covariance = (
        a * x @ x.T + b * np.exp(-np.square(w * (scores[:, None] - scores)).sum(axis=2) / 2) + 1 + noise * np.eye(20)
    )
    plain = (
        -multivariate_normal(cov=covariance).logpdf(y) - 10 * np.log(2 * np.pi) + 1.5 * np.sum(np.log(w / 0.15) ** 2)
    )
    cost, gradient = gaussian_process.likelihood_cost(logs, x @ x.T, scores, y)
    assert cost == pytest.approx(plain)
    numeric = approx_fprime(logs, lambda point: gaussian_process.likelihood_cost(point, x @ x.T, scores, y)[0], 1e-7)
    np.testing.assert_allclose(gradient, numeric, atol=1e-4)


@pytest.mark.parametrize("width", [5, 50])
def test_ridge_on_every_part_equals_scikit_learn_s(width):
    rng = np.random.default_rng(0)
    x, y, parts = rng.normal(size=(20, width)), rng.normal(size=20), np.arange(20) % 4 != np.array([[1], [9]])
    theirs = [Ridge(0.3, fit_intercept=False).fit(x[part], y[part]).coef_ for part in parts]
    np.testing.assert_allclose(gaussian_process._ridge(x, y, 0.3, parts).T, theirs, atol=1e-9)


def test_tecator_fat_beats_tuned_pls(data):
    table = cubelens.read_table(data / "tecator" / "tecator.csv")
    scores = cubelens.associate(table.spectra, table["fat"], test=table.test).validation.scores()
    assert scores["Mapping"]["rmse"] ** 2 < 0.35
    assert scores["PLS"]["rmse"] ** 2 < 4.04  # that of PLS on the raw spectra


def test_a_curved_value_takes_the_processes_and_each_method_can_be_chosen(mapping):
    x, y = mixtures(100)
    scores = mapping.validation.scores()
    assert (mapping.methods_used, scores["Mapping"]["rmse"] < scores["PLS"]["rmse"] / 3) == (("gp",), True)
    assert "Gaussian process regression" in mapping.methods().text
    pls = cubelens.associate(x, y, method="pls")
    assert pls.validation.scores()["Mapping"] == pls.validation.scores()["PLS"] == pytest.approx(scores["PLS"])
    assert [
        cubelens.associate(x, y, folds=1, **one).methods_used for one in ({"method": "mapping"}, {"snv": "no"})
    ] == [("mapping",)] * 2
    with pytest.raises(CubelensError, match="is for values"):
        cubelens.associate(x, y > 0, method="gp")


def test_held_out_samples_have_no_say_in_the_default(mapping):
    (x, y), fold = mixtures(100), mapping.validation.folds == 2
    changed = cubelens.associate(x, np.where(fold, -y, y), wavelengths=900 + 600 * POSITIONS).validation
    np.testing.assert_array_equal(changed.predicted[:, fold], mapping.validation.predicted[:, fold])


def test_pure_noise_has_no_skill():
    x, _ = mixtures(60)
    assert (
        sum(
            cubelens.associate(x, np.random.default_rng(seed).normal(size=60)).validation.has_skill()
            for seed in range(4)
        )
        == 0
    )


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_hold_their_share_of_new_samples(mapping, level):
    x, y = mixtures(3000, 1)
    low, high = mapping.interval(x, level)
    assert level - 0.08 < np.mean((low <= y) & (y <= high)) < level + 0.09


@pytest.mark.parametrize("count", [3, 9, 40])
def test_an_interval_from_few_errors_still_covers(count):
    errors = np.random.default_rng(0).normal(size=(4000, count + 1))
    assert np.mean([abs(own[0]) <= half_width(own[1:], 0.9) for own in errors]) == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("options", [{}, {"method": "pls"}, {"snv": "yes", "link": "quadratic"}])
def test_the_regression_vector_and_the_importance_are_those_of_what_predicts(options):
    x, y = mixtures(40)
    mapping = cubelens.associate(x, y, folds=1, **options)
    steps = 1e-4 * np.eye(60)
    numeric = [(mapping.predict(row + steps) - mapping.predict(row - steps)) / 2e-4 for row in x[:3]]
    np.testing.assert_allclose(slopes_of(mapping, 0)[:3], numeric, atol=1e-3 * np.abs(numeric).max())
    assert abs(POSITIONS[mapping.importance.argmax()] - 0.5) < 0.05
    assert np.isfinite(mapping.interval(x)).all()  # from the inner folds, since nothing was tested


def test_t2_is_hotelling_s(mapping):
    x, _ = mixtures(100)
    scores = PCA(3).fit_transform(x)
    domain = replace(mapping.domain, components=3)
    np.testing.assert_allclose(domain.distances(x)[0], (scores**2 / scores.var(axis=0)).sum(axis=1), rtol=2e-3)
    assert {"influence", "leverage", "regression", "complexity"} < mapping.charts().keys()
    assert all(
        np.isfinite(chart.make().series[-1].y).any() for chart in mapping.charts().values() if chart.make().series
    )


def test_one_mistyped_value_is_named_and_spoils_nothing(mapping):
    (x, y), (new, truth) = mixtures(100), mixtures(300, 1)
    y[7] += 10
    mistyped = cubelens.associate(x, y, folds=1)
    assert mistyped.mistakes == (("the target", "Row 8"),)
    assert "Row 8 was left out" in mistyped.methods().text
    assert np.std(mistyped.predict(new) - truth) < 1.2 * np.std(mapping.predict(new) - truth)


def test_replicates_count_as_one_sample():
    (x, y), (new, truth), rng = mixtures(40), mixtures(300, 1), np.random.default_rng(0)
    repeated = np.repeat(x, 4, axis=0) + rng.normal(0, 0.002, (160, 60))
    errors = [
        np.std(cubelens.associate(*given, folds=1).predict(new) - truth)
        for given in ((x, y), (repeated, np.repeat(y, 4), np.arange(160) // 4))
    ]
    assert errors[1] < 1.3 * errors[0]


def test_several_values_with_gaps_each_get_their_own_method_and_are_stored(tmp_path):
    x, y = mixtures(60)
    values = np.column_stack([y, x[:, 12]])
    values[::3, 0] = np.nan
    mapping = cubelens.associate(x, values, names=["oil", "peak"], excluded={4: "spilt", 5: "spilt"})
    cubelens.save_model(mapping, tmp_path / "model.h5")
    stored = cubelens.load_model(tmp_path / "model.h5")
    np.testing.assert_array_equal(stored.interval(x), mapping.interval(x))
    assert stored.methods().text == mapping.methods().text
    assert "2 samples had been excluded (spilt: 2)" in stored.methods().text
    assert (len(stored.places), stored.interval(x)[0].shape) == (58, (60, 2))
    np.testing.assert_array_equal(stored.importance, mapping.importance)


def test_a_few_filters_do_for_a_broad_feature_and_not_for_a_narrow_one():
    rng = np.random.default_rng(0)
    amounts = rng.uniform(0, 1, (40, 2))
    x = (
        1
        + np.outer(amounts[:, 0], POSITIONS)
        + np.outer(amounts[:, 1], np.arange(60) == 0)
        + rng.normal(0, 0.002, (40, 60))
    )
    mapping = cubelens.associate(
        x, amounts + rng.normal(0, 0.02, (40, 2)), names=["broad", "narrow"], method="pls", folds=3
    )
    broad, narrow = cubelens.study_bands(mapping), cubelens.study_bands(mapping, "narrow")
    assert broad.outcome.startswith("2 filters give")
    assert narrow.errors[0] > 5 * narrow.all_bands
    with pytest.raises(CubelensError, match="was tested"):
        cubelens.study_bands(cubelens.associate(x, amounts, method="pls", folds=1))


def test_the_command_excludes_gives_intervals_and_adapts(tmp_path, capsys):
    def write(name, x, y, reasons):
        rows = [
            ["id", "oil", "Excluded", *range(900, 1500, 10)],
            *([n, y[n], reasons.get(n, "no"), *x[n]] for n in range(len(y))),
        ]
        (tmp_path / name).write_text("\n".join(",".join(map(str, row)) for row in rows))
        return str(tmp_path / name)

    first, (x, y) = write("first.csv", *mixtures(40), {3: "mouldy"}), mixtures(10, 1)
    assert (
        main(["associate", first, "--target", "oil", "--method", "pls", "--which-bands", "--out", str(tmp_path / "a")])
        == 0
    )
    printed, rows = capsys.readouterr().out, read_rows(tmp_path / "a" / "predictions.csv")
    assert all(words in printed for words in ("1 sample excluded: 3 (mouldy)", "SEP", "filters give an RMSE"))
    assert all(float(row["oil, 90% low"]) < float(row["oil, Mapping"]) < float(row["oil, 90% high"]) for row in rows)
    second = write("second.csv", x, y + 5, {})
    assert (
        main(
            [
                "associate",
                second,
                "--target",
                "oil",
                "--adapt",
                str(tmp_path / "a" / "model.h5"),
                "--out",
                str(tmp_path / "b"),
            ]
        )
        == 0
    )
    assert np.mean(cubelens.load_model(tmp_path / "b" / "model.h5").predict(x) - y) == pytest.approx(5)


def write_mixtures(path, x, **columns):
    write_csv(path, [[*columns, *range(900, 1500, 10)], *np.column_stack([*columns.values(), x]).tolist()])
    return str(path)


def test_adapting_takes_columns_by_their_titles_and_only_new_samples(tmp_path, capsys):
    (x, y), (new_x, new_y) = mixtures(30), mixtures(6, 1)
    old = write_mixtures(tmp_path / "old.csv", x, oil=y, water=x[:, 12])
    both = np.vstack([x, new_x])
    more = write_mixtures(tmp_path / "more.csv", both, Water=both[:, 12], Oil=np.append(y, new_y + 5), ash=both[:, 3])

    def associate(table, first, second, *options):
        targets = "--target", first, "--target", second
        return main(["associate", table, *targets, *map(str, options)])

    assert associate(old, "oil", "water", "--method", "pls", "--out", tmp_path / "a") == 0
    adapting = "--adapt", tmp_path / "a" / "model.h5", "--out", tmp_path / "b"
    assert associate(more, "Water", "ash", *adapting) != 0
    assert "choose oil and water, and not Water and ash" in capsys.readouterr().err
    assert associate(old, "oil", "water", *adapting) != 0
    assert "fitted on these very samples" in capsys.readouterr().err
    assert associate(more, "Water", "Oil", *adapting) == 0
    assert "adapted to 6 new samples" in capsys.readouterr().out
    assert cubelens.load_model(tmp_path / "b" / "model.h5").adaptation.biases == pytest.approx([5, 0], abs=0.3)


def test_excluded_rows_and_test_rows_have_no_say_in_the_reference_of_msc():
    x, y = mixtures(30)
    x[0] = 1000 * POSITIONS
    options = {"preparation": {"scaling": "msc"}, "method": "pls"}
    mapping = cubelens.associate(x, y, excluded={0: "in counts"}, test=np.arange(30) >= 20, **options)
    np.testing.assert_allclose(mapping.preparation.reference, x[1:20].mean(axis=0), rtol=1e-5)


def test_a_value_that_the_test_set_lacks_has_the_interval_of_the_inner_folds():
    x, y = mixtures(30)
    values = np.column_stack([y, np.where(tested := np.arange(30) >= 20, np.nan, x[:, 12])])
    low, high = cubelens.associate(x, values, test=tested, method="pls").interval(x)
    assert (low < high).all()


def test_one_value_among_zeros_gives_no_skill():
    mapping = cubelens.associate(mixtures(30)[0], (np.arange(30) == 3) * 1.0, method="gp", folds=3)
    assert mapping.outcome.startswith("No skill")
    assert mapping.cautions[0].startswith("For the target, Row 4 is far")


def test_the_command_applies_a_clustering_to_a_table(tmp_path):
    x, y = mixtures(30)
    table = write_mixtures(tmp_path / "flour.csv", x, oil=y)
    assert main(["cluster", table, "--clusters", "3", "--out", str(tmp_path / "a")]) == 0
    assert main(["apply", str(tmp_path / "a" / "model.h5"), table, "--out", str(tmp_path / "b")]) == 0
    assert read_rows(tmp_path / "b" / "flour_predicted.csv") == read_rows(tmp_path / "a" / "rows.csv")


@pytest.mark.parametrize(
    ("offset", "options", "in_single"),
    [
        (0, {"snv": "no", "penalty": 0.01}, True),
        (0, {"snv": "yes", "link": "quadratic", "penalty": 0.01}, True),
        (0, {"method": "pls"}, True),
        (0, {"snv": "no", "penalty": 0.01, "preparation": {"smoothing": 7, "derivative": "first"}}, True),
        (50, {"snv": "yes"}, False),
    ],
)
@pytest.mark.parametrize("is_masked", [False, True])
def test_a_painted_image_is_that_of_double_precision_within_rounding(tmp_path, offset, options, in_single, is_masked):
    x, y = mixtures(60)
    pixels = (mixtures(1200, 1)[0] + offset).astype("f4").reshape(30, 40, 60)
    pixels[0, 0] = 0
    wavelengths = range(900, 1500, 10)
    cube = cubelens.open_cube(write_envi(tmp_path / "t", pixels / (2 + offset), "<f4", wavelength=wavelengths))
    mapping = cubelens.associate((x + offset) / (2 + offset), y, wavelengths=wavelengths, folds=1, **options)
    assert can_paint_in_single(mapping) is in_single
    inside = np.random.default_rng(0).random((30, 40)) < (0.5 if is_masked else 1)
    result = mapping.apply(cube.with_mask(inside)).scans[0]
    painted, is_painted = result.layers[0].image(cube), result.labels > 0
    assert is_painted.sum() > 0.9 * inside.sum()
    assert np.isnan([painted[0, 0], *painted[~inside]]).all()
    np.testing.assert_allclose(painted[is_painted], mapping.predict(cube)[is_painted], rtol=0, atol=1e-4 * np.ptp(y))
