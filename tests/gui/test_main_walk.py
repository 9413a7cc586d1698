"""From a raw capture to exported files."""

import threading

import numpy as np
import tifffile
from PIL import Image
from PySide6.QtWidgets import QMessageBox

import cubelens
from cubelens.engine.core.version import VERSION
from cubelens.engine.demo.writing import TRAYS
from cubelens.engine.io.raster import FileRaster
from cubelens.gui.workflows.export_dialog import ExportDialog
from tests.helpers import demo_truth, recalls, write_envi


def test_drop_run_export(user, demo, home):
    user.drop(demo / TRAYS[0])
    user.press("Run")
    user.press("Export")
    (folder,) = (home / "Cubelens").iterdir()
    labels = tifffile.imread(folder / f"{TRAYS[0]}_labels.tif")
    assert recalls(demo_truth(demo, TRAYS[0], "materials"), labels).min() > 0.98
    np.testing.assert_array_equal(labels, cubelens.cluster(demo / TRAYS[0]).labels)
    assert Image.open(folder / f"{TRAYS[0]}_clusters.png").size == labels.shape[::-1]
    assert (folder / f"{TRAYS[0]}_figure.png").exists()
    assert str(folder) in user.notices()


def test_maize_in_three_actions(user, data, home):
    user.drop(data / "maize_kernel")
    user.press("Run")
    user.press("Export")
    (image,) = home.glob("Cubelens/*/*_clusters.png")
    assert len(Image.open(image).getcolors()) == 6
    user.point_at(15, 20)
    shown = user.window.inspector.plot.live.getData()[1]
    np.testing.assert_allclose(shown[[100, 300, 500]], [0.194376, 0.835424, 0.837545], atol=1e-6)
    assert "526 of 580 bands" in user.window.status.bands.text()
    shaded = [region.getRegion() for region in user.window.inspector.plot.shades]
    np.testing.assert_allclose(np.ravel(shaded), user.workspace.cube.wavelengths[[0, 48, 573, 579]], atol=1)


def test_the_demo_button_opens_trays_labelled_as_simulated(user, demo, home):
    (home / "cache").mkdir(parents=True)
    (home / "cache" / f"demo-{VERSION}").symlink_to(demo)
    user.press("Try the simulated demo")
    assert user.window.scans.topLevelItemCount() == len(TRAYS)
    assert "simulated" in user.notices()
    assert "simulated" in user.window.windowTitle()


def test_exporting_twice_keeps_both(clustered, home):
    clustered.press("Export")
    clustered.press("Export")
    assert len(list(home.glob("Cubelens/*/scan_labels.tif"))) == 2


def test_export_as_asks_before_replacing(clustered, tmp_path):
    mine = tmp_path / "out" / "scan_figure.svg"
    mine.parent.mkdir()
    mine.write_text("mine")
    for answer, replaced in (("Cancel", False), ("Replace", True)):
        clustered.choose(clustered.window.commands.export_as)
        dialog = clustered.showing(ExportDialog)
        dialog.place.setText(str(tmp_path))
        dialog.name.setText("out")
        dialog.kinds["figure-svg"].setChecked(True)
        clustered.press(dialog.confirm)
        assert "scan_figure.svg" in clustered.showing(QMessageBox).text()
        clustered.press(answer)
        assert (mine.read_text() != "mine") == replaced == (mine.parent / "scan_labels.tif").exists()


def test_the_form_reaches_the_engine_and_earlier_runs_stay(clustered):
    panel, first = clustered.window.cluster, clustered.workspace.run
    clustered.type_into(panel.picker.findChild(type(panel.plain.fields["clusters"]), "gamma"), "0,004")
    clustered.select(panel.plain.fields["method"], "k-means")
    clustered.press("Advanced")
    clustered.type_into(panel.advanced.fields["brightness"], "1e-6")
    clustered.press(panel.advanced.fields["small_materials"])
    clustered.press("Run")
    model = clustered.workspace.run.model
    assert (model.measure.gamma, model.settings.method, model.settings.brightness) == (0.004, "k-means", 1e-6)
    assert not model.settings.small_materials
    clustered.click_item(clustered.window.runs, 1)
    assert clustered.workspace.run is first
    clustered.choose_in(clustered.window.runs, "Delete run")
    assert clustered.window.runs.topLevelItemCount() == 1
    clustered.press("Undo")
    assert clustered.workspace.run is first


def test_cancel_stops_a_run_and_the_next_one_works(user, capture, monkeypatch):
    user.drop(capture)
    reading, go_on, read = threading.Event(), threading.Event(), FileRaster.read

    def slow_read(*arguments):
        reading.set()
        go_on.wait(10)
        return read(*arguments)

    monkeypatch.setattr(FileRaster, "read", slow_read)
    user.press("Run", wait=False)
    user.qtbot.waitUntil(reading.is_set)
    user.press("Cancel", wait=False)
    go_on.set()
    user.wait()
    assert (user.workspace.run, user.notices(), user.window.status.job.isVisible()) == (None, "", False)
    user.press("Run")
    assert user.workspace.run


def test_no_file_is_read_on_the_gui_thread(user, capture, monkeypatch):
    threads, read = set(), FileRaster.read
    monkeypatch.setattr(FileRaster, "read", lambda *args: threads.add(threading.get_ident()) or read(*args))
    user.drop(capture)
    user.press("Run")
    user.click_at(3, 3)
    user.select(user.window.viewer.mode, "One band")
    assert threads
    assert threading.get_ident() not in threads


def test_a_bad_file_is_reported_and_the_rest_open(user, capture, tmp_path):
    (tmp_path / "b&notes.hdr").write_text("shopping list")
    user.drop(tmp_path / "b&notes.hdr", capture)
    assert "b&notes.hdr is not an ENVI header" in user.notices()
    assert user.workspace.cube.name == "scan"


def test_the_whole_lines_of_a_short_file_are_offered(user, tmp_path):
    header = write_envi(tmp_path / "a", np.arange(1, 25).reshape(2, 3, 4))
    (tmp_path / "a.raw").write_bytes((tmp_path / "a.raw").read_bytes()[:38])
    user.drop(header)
    assert "48 bytes, but 38" in user.notices()
    user.press("Open 1 line")
    assert user.workspace.cube.shape == (1, 3, 4)


def test_references_are_asked_about_picked_and_dropped(user, tmp_path):
    for name, count in (("a", 600), ("white_1", 1200), ("white_2", 2400), ("dark", 0), ("elsewhere/lid", 240)):
        write_envi(tmp_path / name, np.full((3, 4, 5), count))

    def value():
        return user.workspace.cube.read()[0, 0, 0]

    user.drop(tmp_path / "a.hdr")
    user.press("white_2")
    assert value() == 0.25
    user.open_tab("Prepare")
    calibration = user.window.prepare.calibration
    user.choose(calibration.references["dark"].pick)
    user.pick_file(tmp_path / "elsewhere" / "lid.hdr")
    user.type_into(calibration.forms[0].fields["panel"], "0.75")
    assert value() == 0.125
    user.choose(calibration.references["white"].drop)
    assert (value(), user.workspace.cube.quantity) == (360, "counts")
    user.press("Undo")
    assert (value(), calibration.references["white"].text()) == (0.125, "white_2")


def test_open_by_dialog_and_from_the_recent_list(user, capture):
    user.press("Open file")
    user.pick_file(capture / "capture" / "scan.raw")
    user.choose_in(user.window.scans, "Remove from the list")
    assert user.window.welcome.isVisible()
    recent = user.window.commands.recent
    recent.aboutToShow.emit()
    user.choose(recent.actions()[0])
    assert user.workspace.cube.quantity == "reflectance"
