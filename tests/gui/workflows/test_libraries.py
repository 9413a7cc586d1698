"""Spectral libraries are opened, drawn and kept."""

import numpy as np
import pytest

import cubelens
from tests.helpers import material_spectra, write_library


def test_a_library_is_drawn_starts_a_clustering_and_is_kept(user, capture, tmp_path):
    header = write_library(tmp_path / "lib", material_spectra(3, 90), ["bark", "leaf", "soil"])
    user.drop(capture, header, header.with_suffix(".sli"))
    user.tick("library spectra", 0)
    user.press("Use 2")
    drawn = {curve.name: curve.mean for curve in user.curves}
    np.testing.assert_allclose(drawn["leaf"], material_spectra(3, 40)[1], atol=2e-3)
    assert "bark" not in drawn
    user.cluster({"Start from the library spectra (2)": True, "Clusters": 3})
    run = user.workspace.run
    assert run.model.legend[run.labels[5, 25] - 1].name == "soil"
    user.choose_file("Save project", tmp_path / "work.cubelens")
    assert [known.name for known in cubelens.load_project(tmp_path / "work.cubelens").library] == ["leaf", "soil"]


def test_found_libraries_are_drawn_and_a_certificate_calibrates(user, data, capture):
    names = ("leaf.sed", "leaf.sig", "soil.asd", "b.spectrum.txt", "basic_endmember_library.csv")
    user.drop(*(data / "found" / name for name in names))
    assert len(user.rows("library spectra")) == 9
    user.press("All")
    user.press("Use 9")
    assert [0.1 < np.nanmax(curve.mean) < 0.7 for curve in user.curves] == [True] * 9
    user.drop(capture)
    before = user.workspace.cube.read()[0, 0, 0]
    user.press("Pick the panel's certificate")
    user.pick_file(data / "found" / "Spectralon_Num4.txt")
    assert user.workspace.cube.read()[0, 0, 0] / before == pytest.approx(
        np.loadtxt(data / "found" / "Spectralon_Num4.txt")[50, 1]
    )


def test_a_library_that_is_opened_again_adds_only_the_spectra_that_differ(user, tmp_path):
    spectra = material_spectra(3, 90)
    spectra[0, 5] = np.nan
    user.drop(write_library(tmp_path / "old", spectra[:2], ["bark", "leaf"]))
    user.press("Use 2")
    user.drop(write_library(tmp_path / "new", spectra[[0, 2]], ["bark", "leaf"]))
    assert user.names("library spectra") == ["bark", "leaf", "leaf"]
