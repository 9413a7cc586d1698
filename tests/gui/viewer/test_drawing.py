"""Regions are drawn on the image with the drawing tools."""

import numpy as np
import pytest


@pytest.mark.parametrize("turns", [0, 1])
def test_drawing_erasing_and_undoing_regions(user, capture, turns):
    user.drop(capture)
    for _ in range(turns):
        user.choose("Turn right")
        user.choose("Flip left to right")

    def region(number):
        return user.workspace.scan.regions[number].inside.array

    user.draw("Rectangle", (1.5, 2.5), (7.5, 8.5))
    assert [ends.tolist() for ends in np.nonzero(region(0))[::-1]] == [
        [*range(3, 9)] * 6,
        np.repeat(range(2, 8), 6).tolist(),
    ]
    (curve,) = user.curves
    pixels = user.workspace.cube.read()[2:8, 3:9].astype(float)
    np.testing.assert_allclose([curve.mean, curve.spread], [pixels.mean(axis=(0, 1)), pixels.std(axis=(0, 1))])

    user.draw("Ellipse", (9.5, 9.5), (19.5, 25.5))
    assert region(1).sum() == pytest.approx(np.pi * 5 * 8, rel=0.05)
    user.choose("Polygon")
    for corner in ((1, 15), (1, 28), (9, 28), (1, 15)):
        user.click_at(*corner)
    assert (region(2)[3, 26], region(2)[7, 17]) == (True, False)

    user.choose("Brush")
    user.enter("brush width", "3")
    user.draw("Brush", (21, 2), (21, 9))
    assert region(2)[20:23, 2:10].all()
    user.click_row("regions", 0)
    user.draw("Eraser", (4, 0), (4, 12))
    assert region(0).sum() == 18
    user.undo()
    assert region(0).sum() == 36
    user.edit("regions", 0, "Region 2")
    assert "already has a region called Region 2" in user.notices()
    user.choose("Delete", "regions")
    assert [one.name for one in user.workspace.scan.regions] == ["Region 2", "Region 3"]


def test_the_later_stroke_wins(user, capture):
    user.drop(capture)
    user.draw("Brush", (12, 2), (12, 28))
    user.workspace.set_view(regions=frozenset())
    user.draw("Brush", (2, 15), (22, 15))
    first, second = (region.inside.array for region in user.workspace.scan.regions)
    assert second[12, 15]
    assert first[12, 2]
    assert not (first & second).any()


def test_the_brush_has_its_width_also_beside_the_score_plot(user, capture):
    user.drop(capture)
    user.run("decompose")
    user.paint_class("Leaf", width=1)
    user.stroke((5, 2), (5, 7))
    assert user.sees("score plot")
    assert user.workspace.scan.regions[0].area == 6
