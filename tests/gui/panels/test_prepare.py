"""The bands, the transforms and the pixel size are set in the window."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from scipy.stats import zscore

from tests.helpers import striped_scene, write_envi

SCENE = striped_scene(3)[0]


def test_preparation_is_previewed_dragged_and_checked(user, capture):
    user.drop(capture)
    user.begin("prepare")
    user.drag("spectra", [user.plot_position("spectra", nm, 0.3) for nm in (400, 430, 470, 500)])
    assert user.workspace.experiment.preparation.first_band == pytest.approx(500, abs=3)
    user.enter("Leave out", "700-750")
    user.enter("Normalise", "SNV")
    user.point_at(5, 5)
    wavelengths, shown = user.workspace.cube.wavelengths, user.find("prepared spectra").live.getData()[1]
    kept = (wavelengths > 500) & ((wavelengths < 700) | (wavelengths > 750))
    np.testing.assert_allclose(
        shown[~np.isnan(shown)], zscore(user.workspace.cube.read()[5, 5, kept], ddof=1), atol=1e-5
    )
    assert np.isnan(shown).sum() == 1
    user.enter("Smooth over", "4")
    assert ("must be odd" in user.notices(), user.text("Smooth over")) == (True, "Off")

    assert not user.start_button("cluster").isEnabled()
    assert "SNV spectra go below zero" in user.text("clustering caution")
    user.cluster({"Measure": "Euclidean"})
    assert user.workspace.run.model.preparation.kept.tolist() == kept.tolist()


def test_typing_after_a_click_into_unknown_sets_the_pixel_size(user, capture):
    user.drop(capture)
    field = user.find("Across the line")
    user.click(field.lineEdit(), wait=False)
    field.setFocus(Qt.FocusReason.MouseFocusReason)
    user.wait()
    user.type(field, "0.2\r")
    assert user.workspace.scan.geometry.sample_size == 0.2


def test_a_scan_in_wavenumbers_is_shown_and_cut_in_them_and_its_saved_spectra_are_a_library(user, tmp_path):
    wavenumbers = np.linspace(4000, 880, 40)
    user.drop(write_envi(tmp_path / "map", SCENE, "<f4", wavelength=wavenumbers, wavelength_units="Wavenumber"))
    user.enter("To", "2000")
    assert user.workspace.kept.tolist() == (wavenumbers <= 2000).tolist()
    assert user.band_range == [880, 2000]
    user.click_at(3, 3)
    user.save("Save CSV…", tmp_path / "saved.csv")
    user.drop(tmp_path / "saved.csv")
    user.press("Use 1")
    (known,) = user.workspace.experiment.library
    np.testing.assert_allclose([known.axis.positions, known.values], [wavenumbers, SCENE[3, 3]], rtol=1e-6)
