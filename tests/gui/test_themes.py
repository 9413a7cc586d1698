"""The window follows the theme while it is open; what leaves it does not."""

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
    clustered.qtbot.wait(20)
    yield clustered
    QApplication.setPalette(light)


def contrast(widget):
    """Of its brightest pixel over its usual one, in grey levels."""
    grey = pixels(widget.grab().toImage()).mean(axis=2)
    return grey.max() - np.median(grey)


def test_tabs_icons_and_hints_turn_light_in_the_dark(in_the_dark):
    window = in_the_dark.window
    toolbar = window.commands.toolbar
    assert contrast(window.tabs.buttons["Teach"]) > 150
    assert contrast(toolbar.widgetForAction(window.commands.turn)) > 150
    assert contrast(window.cluster.picker.summary) > 110
    assert pixels(window.viewer.grab().toImage())[5, 5].max() < 80


def test_a_copy_is_on_white_with_its_colour_bar_and_leaves_the_window_dark(in_the_dark):
    user, clipboard = in_the_dark, QApplication.clipboard()
    plot = user.window.inspector.plot
    before = pixels(plot.grab().toImage())
    assert np.median(before) < 80
    user.choose_in(plot, "Copy")
    copied = pixels(clipboard.image())
    assert np.median(copied) == 255
    assert copied[:, :150].min() < 80  # the axis' text
    np.testing.assert_array_equal(pixels(plot.grab().toImage()), before)

    user.select(user.window.viewer.mode, "One band")
    user.select(user.window.viewer.colours, "Viridis")
    user.choose(user.window.commands.copy)
    beside = pixels(clipboard.image())[:, -3 * user.window.viewer.colour_bar.width() :]
    assert (beside == (253, 231, 37)).all(axis=2).any()
