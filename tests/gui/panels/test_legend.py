"""Clusters are renamed, recoloured, picked, kept, merged and split in the legend."""

import numpy as np
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog

from cubelens.gui.widgets.swatch_list import COLOUR, NAME

STRIPES = [(12, 5), (12, 15), (12, 25)]


def test_rename_recolour_and_hide_show_everywhere(clustered):
    labels = clustered.workspace.result.labels
    rows = [labels[pixel] - 1 for pixel in STRIPES]
    clustered.find("opacity").setValue(0)
    picture = [clustered.colour_at(*pixel).tolist() for pixel in STRIPES]
    clustered.find("opacity").setValue(100)
    kept_colour = clustered.workspace.run.model.legend[rows[2]]

    clustered.tick("legend", rows[0])
    clustered.click_row("legend", rows[1], COLOUR)
    dialog = clustered.showing(QColorDialog)
    dialog.setCurrentColor(QColor("#123456"))
    dialog.accept()
    clustered.wait()
    assert [clustered.colour_at(*pixel).tolist() for pixel in STRIPES] == [
        picture[0],
        [18, 52, 86],
        list(kept_colour.rgb),
    ]

    clustered.edit("legend", rows[1], "<b>x")
    assert {curve.name: curve.colour for curve in clustered.curves} == {
        "<b>x": "#123456",
        kept_colour.name: kept_colour.colour,
    }
    assert "&lt;b&gt;x" in clustered.find("legend").topLevelItem(rows[1]).toolTip(NAME)
    clustered.point_at(*STRIPES[1])
    assert clustered.text("pointer readout").startswith("x 15, y 12   |   <b>x (")

    for _ in range(3):
        clustered.undo()
    assert [entry.name for entry in clustered.workspace.run.model.legend if not entry.hidden] == [
        f"Cluster {n}" for n in (1, 2, 3)
    ]


def test_a_picked_cluster_stands_out(clustered):
    row = clustered.workspace.result.labels[STRIPES[0]] - 1
    before = [clustered.colour_at(*pixel).sum() for pixel in STRIPES]
    clustered.click_row("legend", row)
    assert clustered.colour_at(*STRIPES[0]).sum() == before[0]
    assert clustered.colour_at(*STRIPES[1]).sum() < 0.7 * before[1]
    assert [curve.faint for curve in clustered.curves] == [index != row for index in range(3)]


def test_cluster_keep_and_cluster_again_is_three_clicks(clustered):
    label = clustered.workspace.result.labels[0, 15]
    clustered.keep_clusters(label - 1)
    clustered.press("Run")
    labels = clustered.workspace.result.labels
    assert (labels > 0).all(axis=0).tolist() == [False] * 10 + [True] * 10 + [False] * 10
    assert set(labels[:, 10:20].ravel()) == {1, 2, 3}
    assert clustered.colour_at(5, 5).max() < 90
    assert clustered.detours == 0
    clustered.begin("mask")
    clustered.press("Clear")
    assert clustered.colour_at(5, 5).max() > 150


def test_merge_and_split(clustered):
    first = clustered.workspace.result.labels
    clustered.click_row("legend", 0)
    clustered.click_row("legend", 2, add=True)
    clustered.press("Merge")
    np.testing.assert_array_equal(clustered.workspace.result.labels, np.where(first == 2, 2, 1))
    clustered.click_row("legend", 0)
    clustered.press("Split in")
    np.testing.assert_array_equal(clustered.workspace.result.labels, first)
    assert len(clustered.rows("runs")) == 3
