"""The window follows the theme while it is open, and what is copied from it does not."""

import numpy as np
import pytest
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from tests.gui.user import pixels


@pytest.fixture
def in_the_dark(clustered):
    light, dark = QApplication.palette(), QPalette(QColor("#323232"))
    dark.setColor(QPalette.ColorRole.Base, "#242424")
    QApplication.setPalette(dark)
    clustered.wait()
    yield clustered
    QApplication.setPalette(light)


def contrast(widget):
    """Return by how many grey levels a widget's brightest pixel exceeds its median."""
    grey = pixels(widget.grab().toImage()).mean(axis=2)
    return grey.max() - np.median(grey)


def test_tabs_icons_and_hints_turn_light_in_the_dark(in_the_dark):
    user = in_the_dark
    assert contrast(user.task_buttons()["teach"][1]) > 150
    assert contrast(user.find("Turn right")) > 150
    assert contrast(user.find("measure summary")) > 110
    assert pixels(user.screenshot("viewer"))[5, 5].max() < 80


def test_a_copy_is_on_white_with_its_colour_bar_and_leaves_the_window_dark(in_the_dark):
    user, clipboard = in_the_dark, QApplication.clipboard()
    before = pixels(user.screenshot("spectra"))
    assert np.median(before) < 80
    user.choose("Copy", "spectra")
    copied = pixels(clipboard.image())
    assert np.median(copied) == 255
    assert copied[:, :150].min() < 80  # the axis' text
    np.testing.assert_array_equal(pixels(user.screenshot("spectra")), before)

    user.show("One band")
    user.enter("colour map", "Viridis")
    user.choose("Copy picture")
    beside = pixels(clipboard.image())[:, -3 * user.find("colour bar").width() :]
    assert (beside == (253, 231, 37)).all(axis=2).any()
