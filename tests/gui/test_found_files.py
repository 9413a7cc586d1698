"""Real files as their writers left them, and the questions that the window asks about others."""

import csv

import numpy as np
import pytest
import tifffile

from cubelens.gui.analyses.association.lab_window import LabWindow
from cubelens.gui.workflows.libraries import LibraryDialog
from tests.helpers import striped_scene, write_envi

SCENE = striped_scene(3)[0]


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def tick(user, title):
    columns = user.window.associate.columns
    user.click_item(
        columns, [columns.topLevelItem(row).text(0) for row in range(columns.topLevelItemCount())].index(title)
    )


def test_found_cubes_become_exported_cluster_images(user, data, home):
    for name, shape in (("Auto017.cue", (50, 50)), ("test_hyperspectral.h5", (4, 4))):
        user.drop(data / "found" / name)
        user.type_into(user.window.cluster.plain.fields["clusters"], "2")
        user.press(user.window.cluster.run_button)
        user.choose(user.window.commands.export)
        (labels,) = home.rglob(f"{name.split('.')[0]}_labels.tif")
        assert (tifffile.imread(labels).shape, tifffile.imread(labels).max()) == (shape, 2)


def test_found_tables_become_mappings(user, data):
    for name, target, axis in (
        ("Instant_Coffee_Quadrum.csv", "Varietal", "Wavenumber (cm⁻¹)"),
        ("leaf_traits_30_rows.csv", "LMA_g_m2", "Wavelength (nm)"),
    ):
        user.drop(data / "found" / name)
        tick(user, target)
        user.press(user.window.associate.run_button)
        assert user.workspace.mapping.subject == target
        assert user.window.inspector.plot.getAxis("bottom").labelText == axis


def test_found_libraries_are_drawn_and_a_certificate_calibrates(user, data, capture):
    names = ("leaf.sed", "leaf.sig", "soil.asd", "b.spectrum.txt", "basic_endmember_library.csv")
    user.drop(*(data / "found" / name for name in names))
    assert user.showing(LibraryDialog).list.topLevelItemCount() == 9
    user.press("All")
    user.press("Use 9")
    assert [0.1 < np.nanmax(curve.mean) < 0.7 for curve in user.window.inspector.plot.curves] == [True] * 9
    user.drop(capture)
    before = user.workspace.cube.read()[0, 0, 0]
    user.open_tab("Prepare")
    user.choose(user.window.prepare.calibration.certificate.pick)
    user.pick_file(data / "found" / "Spectralon_Num4.txt")
    assert user.workspace.cube.read()[0, 0, 0] / before == pytest.approx(
        np.loadtxt(data / "found" / "Spectralon_Num4.txt")[50, 1]
    )


def test_conflicting_evidence_is_asked_about_once_and_the_verdict_can_be_overruled(user, tmp_path):
    write_envi(tmp_path / "white", np.full(SCENE.shape, 3000))
    user.drop(*(write_envi(tmp_path / f"leaf{n}_refl", 3000 * SCENE) for n in range(3)))
    assert ("What does it hold?" in user.notices(), user.workspace.experiment.scans) == (True, ())
    user.press("Raw counts")
    assert [scan.cube.quantity for scan in user.workspace.experiment.scans] == ["reflectance"] * 3
    np.testing.assert_allclose(user.workspace.cube.read(), SCENE, atol=1e-3)
    user.open_tab("Prepare")
    form = user.window.prepare.calibration
    user.select(form.holds.fields["quantity"], "Reflectance")
    user.type_into(form.holds.fields["scale"], "6000")
    assert form.verdict.text() == "The file holds reflectance: you said so."
    user.choose(user.window.projects.save)
    user.pick_file(tmp_path / "work.cubelens")
    user.restart()
    user.drop(tmp_path / "work.cubelens")
    np.testing.assert_allclose(user.workspace.cube.read(), SCENE / 2, atol=1e-3)
    user.open_tab("Prepare")
    user.type_into(user.window.prepare.calibration.holds.fields["scale"], "0")
    user.select(user.window.prepare.calibration.holds.fields["quantity"], "Raw counts")
    np.testing.assert_allclose(user.workspace.cube.read(), SCENE, atol=1e-3)


def test_a_scan_in_wavenumbers_is_shown_and_cut_in_them_and_its_saved_spectra_are_a_library(user, tmp_path):
    wavenumbers = np.linspace(4000, 880, 40)
    user.drop(write_envi(tmp_path / "map", SCENE, "<f4", wavelength=wavenumbers, wavelength_units="Wavenumber"))
    user.open_tab("Prepare")
    user.type_into(user.window.prepare.bands.fields["last_band"], "2000")
    assert user.workspace.kept.tolist() == (wavenumbers <= 2000).tolist()
    assert [handle.value() for handle in user.window.inspector.handles] == [880, 2000]
    user.click_at(3, 3)
    user.press(user.window.inspector.export)
    user.pick_file(tmp_path / "saved.csv")
    user.drop(tmp_path / "saved.csv")
    user.press("Use 1")
    (known,) = user.workspace.experiment.library
    np.testing.assert_allclose([known.axis.positions, known.values], [wavenumbers, SCENE[3, 3]], rtol=1e-6)


def test_spectra_and_lab_values_are_joined_and_the_user_says_which_columns_are_spectra(user, tmp_path):
    spectra = SCENE[:12, 3, :9].round(4)
    user.drop(write_csv(tmp_path / "x.csv", [range(1800, 900, -100), *spectra]))
    user.drop(write_csv(tmp_path / "y.csv", [["fat"], *([row / 2] for row in range(12))]))
    assert user.workspace.experiment.lab.titles == ()
    user.press("Join by order")
    user.press(user.window.associate.edit)
    controls = user.showing(LabWindow).spectra
    assert (controls.first.currentText(), controls.last.currentText(), controls.unit.currentText()) == (
        "1800",
        "1000",
        "no unit",
    )
    user.select(controls.unit, "cm⁻¹")
    user.select(controls.first, "1700")
    table = user.workspace.experiment.lab
    assert (table.titles, table.axis.positions[0], table.numbers("fat")[3]) == (("1800", "fat"), 1700, 1.5)
    np.testing.assert_array_equal(table.spectra_on_axis, spectra[:, 1:])
    user.choose(user.window.projects.save)
    user.pick_file(tmp_path / "work.cubelens")
    user.restart()
    user.drop(tmp_path / "work.cubelens")
    assert user.workspace.experiment.lab == table


def test_a_table_is_turned_or_taken_as_a_library(user, tmp_path):
    rows = [["", *(f"leaf {n}" for n in range(9))], *([400 + 10 * band, *SCENE[:9, 3, band]] for band in range(10))]
    user.drop(write_csv(tmp_path / "t.csv", rows))
    user.press(user.window.associate.edit)
    user.press("Turn")
    assert (user.workspace.experiment.lab.ids[1], user.workspace.experiment.lab.wavelengths[1]) == ("leaf 1", 410)
    user.showing(LabWindow).close()
    held = user.workspace.experiment.lab
    rows[0][0] = "nm"
    user.drop(write_csv(tmp_path / "known.csv", rows))
    user.press("Use as a library")
    assert (user.showing(LibraryDialog).list.topLevelItemCount(), user.workspace.experiment.lab) == (9, held)
