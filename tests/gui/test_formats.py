import numpy as np
import scipy.io
from PySide6.QtWidgets import QInputDialog

import cubelens
from cubelens.gui.workflows.cube_export import CubeExportDialog
from cubelens.gui.workflows.layout_dialog import LayoutDialog
from cubelens.gui.workflows.libraries import LibraryDialog
from tests.helpers import material_spectra, striped_scene, write_envi, write_library

SCENE, TRUTH = striped_scene(3)


def test_an_unclear_file_is_asked_about_once_and_the_project_keeps_the_answer(user, tmp_path):
    for name in "ab":
        scipy.io.savemat(tmp_path / f"{name}.mat", {"noise": SCENE[:6], "leaf": SCENE.transpose(2, 0, 1)})
    np.savetxt(tmp_path / "bands.csv", np.linspace(400, 790, 40))
    user.drop(tmp_path / "a.mat", tmp_path / "b.mat")
    dialog = user.showing(LayoutDialog)
    user.select(dialog.dataset, "leaf (40 × 24 × 30)")
    user.choose(dialog.wavelengths.load)
    user.pick_file(tmp_path / "bands.csv")
    assert (dialog.state.text(), dialog.confirm.isEnabled()) == ("40 wavelengths given for 30 bands.", False)
    user.select(dialog.axes, "40 bands × 24 lines × 30 samples")
    assert not dialog.picture.image.isNull()
    user.press("Open all 2 this way")
    user.choose(user.window.projects.save)
    user.pick_file(tmp_path / "work.cubelens")
    user.restart()
    user.drop(tmp_path / "work.cubelens")
    assert [scan.name for scan in user.workspace.experiment.scans] == ["a leaf", "b leaf"]
    np.testing.assert_array_equal(user.workspace.cube.read(), SCENE)
    assert user.workspace.cube.wavelengths[1] == 410

    user.open_tab("Prepare")
    user.type_into(user.window.prepare.wavelengths, "1000-1390")
    assert [scan.cube.wavelengths[1] for scan in user.workspace.experiment.scans] == [1010, 1010]
    user.type_into(user.window.prepare.wavelengths, "1 2")
    assert "2 wavelengths given for 40 bands" in user.notices()
    assert user.window.prepare.wavelengths.text() == "1000-1390"


def test_a_library_is_drawn_starts_a_clustering_and_is_kept(user, capture, tmp_path):
    header = write_library(tmp_path / "lib", material_spectra(3, 90), ["bark", "leaf", "soil"])
    user.drop(capture, header, header.with_suffix(".sli"))
    user.click_item(user.showing(LibraryDialog).list, 0, box=True)
    user.press("Use 2")
    drawn = {curve.name: curve.mean for curve in user.window.inspector.plot.curves}
    np.testing.assert_allclose(drawn["leaf"], material_spectra(3, 40)[1], atol=2e-3)
    assert "bark" not in drawn
    user.press(user.window.cluster.from_library)
    user.type_into(user.window.cluster.plain.fields["clusters"], "3")
    user.press(user.window.cluster.run_button)
    run = user.workspace.run
    assert run.model.legend[run.labels[5, 25] - 1].name == "soil"
    user.choose(user.window.projects.save)
    user.pick_file(tmp_path / "work.cubelens")
    assert [known.name for known in cubelens.load_project(tmp_path / "work.cubelens").library] == ["leaf", "soil"]


def test_a_dropped_classification_becomes_labels_and_a_region_is_exported_as_a_cube(user, capture, tmp_path):
    fields = {"file_type": "ENVI Classification", "class_names": ["None", "a", "b", "c"]}
    user.drop(capture, write_envi(tmp_path / "labels", TRUTH[..., None] + 1, "u1", **fields))
    assert [entry.name for entry in user.workspace.run.model.legend] == ["a", "b", "c"]
    user.draw("rectangle", (3.6, 4.6), (12.4, 20.4))
    inside = user.workspace.scan.regions[0].inside.array
    for _ in range(2):
        user.choose(user.window.commands.export_cube)
        dialog = user.showing(CubeExportDialog)
        user.select(dialog.crop, "Around the selected regions")
        user.select(dialog.format, "HDF5")
        user.press(dialog.confirm)
        user.pick_file(tmp_path / "cut 2.5")
    user.press("Replace")
    exported = cubelens.open_cube(tmp_path / "cut 2.5.h5").read()
    np.testing.assert_array_equal(exported.reshape(-1, 40), user.workspace.cube.read()[inside])


def test_many_possible_references_are_asked_about(user, tmp_path):
    write_envi(tmp_path / "leaf", np.full((4, 4, 4), 500))
    for number in range(1, 6):
        write_envi(tmp_path / f"whiteReference_{number}", np.full((4, 4, 4), 1000 * number))
    user.drop(tmp_path / "leaf.hdr")
    user.press("Choose…")
    dialog = user.showing(QInputDialog)
    dialog.setTextValue("whiteReference_2.hdr")
    dialog.accept()
    user.wait()
    assert user.workspace.cube.read().mean() == 0.25
