"""A mapping gives no number for spectra from another instrument."""

import numpy as np
import pytest

import cubelens
from cubelens.cli import main
from tests.trays import read_rows

POSITIONS = np.linspace(0, 1, 120)


def flour(count, seed, ripple=0.0, noise=2e-4):
    """Another spectrometer adds a faint ripple, which averages out in wide bands."""
    rng = np.random.default_rng(seed)
    amounts = rng.uniform(0, 0.2, (count, 4))
    peaks = np.exp(-(((POSITIONS - np.array([[0.2], [0.4], [0.6], [0.8]])) / 0.08) ** 2))
    return 0.3 + amounts @ peaks + ripple * np.sin(24 * np.pi * POSITIONS) + rng.normal(
        0, noise, (count, 120)
    ), amounts[:, 1]


@pytest.mark.parametrize(("change", "familiar"), [({}, 1), ({"noise": 1e-3}, 1), ({"ripple": 2e-3}, 0)])
def test_a_faint_pattern_is_unfamiliar_and_more_noise_is_not(change, familiar):
    mapping = cubelens.associate(*flour(80, 0), folds=1)
    assert mapping.apply(flour(80, 1, **change)[0][:, None]).labels.mean() == pytest.approx(familiar, abs=0.1)


def test_real_tablets_on_two_instruments(data, tmp_path):
    table = cubelens.read_table(data / "tables" / "tablets1.csv")
    training = ~table.test
    mapping = cubelens.associate(
        table.spectra[training], table["assay"][training], wavelengths=table.wavelengths, folds=1
    )
    cubelens.save_model(mapping, tmp_path / "model.h5")
    files = (str(data / "tables" / f"tablets{number}.csv") for number in (1, 2))
    assert main(["apply", str(tmp_path / "model.h5"), *files, "--out", str(tmp_path)]) == 0
    same, other = (read_rows(tmp_path / f"tablets{number}_predicted.csv") for number in (1, 2))
    assert np.mean([row["familiar"] == "yes" for row in same]) > 0.97
    assert {tuple(row.values())[1:] for row in other} == {("", "no")}
