"""Views are copied to the clipboard."""

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from cubelens.gui.widgets.text_table import TextTable
from tests.gui.user import pixels


def test_views_are_copied_as_pictures_and_tables_as_text(clustered):
    user, clipboard = clustered, QApplication.clipboard()
    user.choose("Copy picture")
    copied = pixels(clipboard.image())
    assert copied.shape[1] / copied.shape[0] == pytest.approx(30 / 24, abs=0.02)
    np.testing.assert_allclose(copied[len(copied) // 2, copied.shape[1] // 2], user.colour_at(12, 15), atol=6)
    user.show("One band")
    user.choose("Copy picture")
    assert 30 < clipboard.image().width() - copied.shape[1] < 3 * user.find("colour bar").width() + 30
    user.choose("Copy", "spectra")
    assert clipboard.image().width() == pytest.approx(3 * user.find("spectra").width(), rel=0.05)
    user.keep_clusters(0)
    user.find_objects()
    user.edit("trait table", 0, "=1+1")
    user.choose("Copy", "trait table")
    assert clipboard.text().splitlines()[1].split("\t")[:2] == ["'=1+1", "240"]


def test_negative_numbers_are_copied_as_numbers_however_they_are_written(qtbot):
    qtbot.addWidget(table := TextTable())
    numbers = ["-0.5", "-1.2e-05", "-1,234.5", "-3.1%"]
    table.show_table([["", *"abcde"], ["row", *numbers, "-1+A1"]])
    table.actions()[0].trigger()
    assert QApplication.clipboard().text().splitlines()[1].split("\t") == ["row", *numbers, "'-1+A1"]
