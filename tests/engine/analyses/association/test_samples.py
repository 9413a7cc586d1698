"""Leaves with veins: the map must be right for the blade, and a value that the veins carry must still be found."""

from dataclasses import replace

import numpy as np
import pytest

import cubelens
from cubelens.engine.analyses.association.fitting import fit_mapping
from cubelens.engine.analyses.association.from_table import TargetChoice, build_training_data
from cubelens.engine.analyses.association.settings import AssociationSettings
from cubelens.engine.lab.table import LabTable
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.selection.regions import Region
from tests.helpers import material_spectra, write_envi


@pytest.mark.parametrize("target", ["pigment", "veins"])
def test_odd_pixels_are_left_out_unless_they_carry_the_value(tmp_path, target):
    rng, (blade, pigment, vein) = np.random.default_rng(0), material_spectra(3, 24)
    amounts, widths = rng.uniform(0.3, 0.5, 30), rng.integers(3, 12, 30)
    is_vein = np.arange(50) < widths[:, None]
    scene = np.where(is_vein[..., None], vein, (blade + amounts[:, None] * pigment)[:, None]) + rng.normal(
        0, 0.002, (30, 50, 24)
    )
    experiment = Experiment().with_cubes([cubelens.open_cube(write_envi(tmp_path / "leaves", scene, "<f4"))])
    regions = tuple(Region.of(f"leaf {n}", "#000000", np.arange(30)[:, None] + np.zeros(50) == n) for n in range(30))
    values = (100 * amounts if target == "pigment" else widths) + rng.normal(0, 0.5, 30)
    table = LabTable(
        "t", ("id", "v"), tuple((f"leaf {n}", str(value)) for n, value in enumerate(values)), "id", "regions"
    )
    scan = replace(experiment.scans[0], regions=regions)
    mapping = fit_mapping(
        build_training_data(table, [scan], TargetChoice(("v",)), experiment.preparation),
        AssociationSettings(snv="no", link="linear"),
    )
    painted = mapping.apply(scan.cube).values[..., 0]
    assert mapping.validation.scores()["Mapping"]["r2"] > 0.9
    assert mapping.of_all_pixels == bool(mapping.cautions) == (target == "veins")
    assert np.isnan(painted[is_vein]).mean() == pytest.approx(float(target == "pigment"), abs=0.02)
    assert np.nanmean(painted) == pytest.approx(values.mean(), rel=0.05)
