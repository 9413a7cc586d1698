"""The window follows the work, and gives the result the room."""

import numpy as np
import pytest
from PySide6.QtCore import QByteArray, QSettings, Qt
from PySide6.QtWidgets import QAbstractButton, QLabel, QScrollArea

from cubelens.engine.demo.writing import TRAYS
from tests.helpers import demo_truth, striped_scene, write_capture


@pytest.fixture
def user(user):
    user.quit()
    user.start(size=(1366, 768))
    return user


@pytest.fixture
def lab(tmp_path, found):
    ids = [item.id for item in found.workspace.scan.objects.items]
    (path := tmp_path / "lab.csv").write_text("id,sugar\n" + "".join(f"{name},{n}\n" for n, name in enumerate(ids)))
    return path


def assert_has_room(user):
    for dismiss in user.widgets(QAbstractButton):
        if dismiss.toolTip() == "Dismiss" and dismiss.isVisible():
            user.press(dismiss)
    user.find("image")
    window, area = user.screenshot().deviceIndependentSize(), user.find("result area")
    assert (window.width(), window.height()) == (1366, 768)
    assert area.width() * area.height() >= 0.45 * 1366 * 768
    assert user.find("spectra").height() >= 180


def clipped(user):
    """List the texts that are cut off, and the pages that are wider than their room."""
    cut = []
    for widget in (widget for kind in (QAbstractButton, QLabel) for widget in user.widgets(kind) if widget.isVisible()):
        is_plain = not getattr(widget, "wordWrap", bool)() and "<" not in widget.text()
        has_text = not isinstance(widget, QAbstractButton) or widget.icon().isNull()
        if is_plain and has_text and widget.fontMetrics().horizontalAdvance(widget.text()) > widget.width():
            cut.append(widget.text())
    areas = [area for area in user.widgets(QScrollArea) if area.isVisible()]
    cut += [
        area for area in areas if user.find("result area").isAncestorOf(area) and area.verticalScrollBar().maximum()
    ]
    return cut + [area.widget() for area in areas if area.widget().width() > area.viewport().width()]


def test_a_clustering_a_lattice_and_a_prediction_each_get_the_room(found, lab):
    user = found
    user.cluster({"Clusters": 2})
    assert_has_room(user)
    user.train_map({"Rows": 3, "Columns": 3})
    assert_has_room(user)
    assert user.find("lattice").height() >= 180
    user.drop(lab)
    user.run("predict")
    assert user.text("image mode") == "Values"
    assert_has_room(user)
    for task in user.task_buttons():
        user.begin(task)
        assert not clipped(user), task
    user.choose("Side by side")
    user.press("Show how it did")
    assert user.sees("image")
    assert user.sees("prediction chart")
    assert not clipped(user)
    assert_has_room(user)


def test_steps_are_in_order_show_what_is_done_and_fetch_what_they_lack(user, capture):
    assert user.steps() == dict.fromkeys(["Scans", "Explore", "Segment", "Samples", "Predict", "Compare"], False)
    assert not any(map(user.sees, ("scans", "runs", "regions", "legend", "spectra")))
    user.press("Open scans…")
    user.pick_file(capture)
    assert not any(map(user.sees, ("step lack", "runs", "regions", "legend")))
    user.begin("compare")
    user.press("Cluster the scans")
    assert [step for step, is_done in user.steps().items() if is_done] == ["Scans", "Segment"]
    assert not user.sees("step lack")
    user.begin("predict")
    user.press("Find the samples")
    assert user.steps()["Samples"]


def test_raw_trays_give_a_table_of_lesion_fractions_in_three_clicks(user, demo):
    user.drop(demo)
    user.press(user.start_button("cluster"))
    user.press(user.task_buttons()["find objects"][0])
    user.press("Find in 4 scans")
    assert user.sees("trait table")
    assert user.detours == 0
    materials, scan = demo_truth(demo, TRAYS[0], "materials"), user.workspace.scan
    true = [np.mean(materials[scan.objects.labels == number] == 4) for number in range(1, 13)]
    shown = np.array([[float(cell.strip("<%")) for cell in row[2:]] for row in user.rows("trait table")[:12]]) / 100
    assert max(true) > 0.1
    assert np.abs(shown.T - true).max(axis=1).min() < 0.01


@pytest.mark.parametrize(("panel", "view"), [("result", "image"), ("spectra", "spectra"), ("lattice", "lattice")])
def test_each_of_the_three_panels_can_fill_the_window(clustered, panel, view):
    user = clustered
    user.train_map({"Rows": 3, "Columns": 3})
    before = user.find(view).size()
    user.press(f"Enlarge the {panel}")
    assert user.find(view).width() > 1200
    assert user.find(view).height() > 480
    assert [name for name in ("image", "spectra", "lattice", "scans") if user.sees(name)] == [view]
    user.press(f"Enlarge the {panel}")
    assert user.find(view).size() == before
    user.press(f"Enlarge the {panel}")
    user.press_key(view, Qt.Key.Key_Escape)
    assert user.find(view).size() == before


def test_a_project_reopens_on_its_last_scan_run_and_step(user, tmp_path):
    for name in "abc":
        write_capture(tmp_path / "scans", striped_scene(3)[0], name)
    user.drop(tmp_path / "scans")
    user.cluster({"Clusters": 3})
    user.cluster({"Clusters": 2})
    user.choose_file("Save project as…", tmp_path / "trial")
    user.click_row("runs", 1)
    user.click_row("scans", 1)
    user.begin("mask")
    user.restart()
    user.drop(tmp_path / "trial.cubelens")
    assert (user.workspace.scan.name, len(user.workspace.model.legend), user.task) == ("b", 3, "mask")


def test_settings_that_another_version_stored_do_no_harm(user, capture):
    QSettings().setValue("window/layout", QByteArray(b"\0\0\0\xff\0\0\0\2\xfd"))
    QSettings().setValue("window/last views", "[1")
    user.quit()
    user.start(size=(1366, 768))
    user.drop(capture)
    user.cluster({"Clusters": 3})
    assert_has_room(user)


def test_notes_are_folded_with_those_to_check_on_top(user, tmp_path):
    scene = striped_scene(3)[0].copy()
    scene[:6, :10] = 2
    user.drop(write_capture(tmp_path, scene))
    assert not user.sees("scan notes")
    assert user.text("note count").endswith("notes, 1 to check")
    assert "saturated in one band" in user.text("scan notes").split("</p>")[0]


def test_a_screen_reader_can_name_every_button_in_sight(clustered):
    user = clustered
    user.export()
    for task in user.task_buttons():
        user.begin(task)
        buttons = [button for button in user.widgets(QAbstractButton) if button.isVisible()]
        assert [button for button in buttons if not (button.text() or button.accessibleName())] == []
    user.export()
    user.press("Dismiss")
    assert user.notices() == ""


def test_the_wheel_changes_only_the_field_that_has_the_focus(user, capture):
    user.drop(capture)
    user.begin("decompose")
    for name in ("Components", "Method"):
        before = user.text(name)
        user.find("image").setFocus()
        user.turn_wheel(name)
        assert user.text(name) == before
        user.find(name).setFocus()
        user.turn_wheel(name)
        assert user.text(name) != before
