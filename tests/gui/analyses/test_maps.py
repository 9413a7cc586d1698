"""Maps are trained, and their lattice is linked to the image."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint

from cubelens.engine.analyses.maps import study
from cubelens.gui.state import workers
from tests.helpers import read_sheet, recalls, striped_scene

TRUTH = striped_scene(3)[1]


@pytest.fixture
def mapped(clustered):
    clustered.train_map({"Rows": 4, "Columns": 5})
    return clustered


def colour_of(user, unit):
    return user.screenshot("lattice").pixelColor(user.unit_position(unit)).name()


def units_of(user, stripe):
    return (np.unique(user.workspace.result.labels[stripe == TRUTH]) - 1).tolist()


def test_the_lattice_and_the_image_are_linked_both_ways(mapped):
    user, view = mapped, mapped.find("lattice")
    labels, legend = user.workspace.result.labels, user.workspace.run.model.legend
    assert user.sees("lattice")
    assert not user.sees("legend")
    assert view.drawing.cells.shape == (20, 6, 2)
    assert [colour_of(user, unit) for unit in range(20)] == [entry.colour for entry in legend]

    user.point_at(5, 25)
    assert view.highlighted == labels[5, 25] - 1
    user.click_units(units_of(user, 0))
    assert user.colour_at(5, 5).sum() > 2 * user.colour_at(5, 25).sum()
    assert [curve.name for curve in user.curves] == [f"Unit {unit + 1}" for unit in units_of(user, 0)]

    corner, beyond = (
        user.unit_position(0) - QPoint(8, 8),
        (user.unit_position(6) + user.unit_position(12)) / 2 + QPoint(-6, 0),
    )
    lasso = [corner, QPoint(beyond.x(), corner.y()), beyond, QPoint(corner.x(), beyond.y())]
    user.drag(view, lasso)
    assert user.workspace.selection.clusters == {1, 2, 6, 7}

    user.draw("Rectangle", (2, 21), (10, 28))
    ((entry, hits),) = view.drawing.marks
    assert entry.name == "Region 1"
    assert np.array_equal(hits, np.bincount(labels[user.workspace.scan.regions[0].inside.array], minlength=21)[1:])

    user.click_row("runs", 1)
    assert user.sees("legend")
    assert not user.sees("lattice")


def test_each_colouring_shows_its_values_and_exports(mapped, tmp_path):
    user = mapped
    clusters, run = user.workspace.experiment.runs
    model, cube, unit = run.model, user.workspace.cube.read(), units_of(user, 1)[0]

    def shown(title):
        user.enter("lattice colouring", title)
        path = user.save("Figure…", tmp_path / f"{len(list(tmp_path.glob('*.svg')))}.svg")
        assert model.title in path.read_text("utf-8")
        return user.find("lattice").drawing.colouring

    assert shown("Hits").scale.values[unit] == np.sum(run.labels == unit + 1)
    angles = np.degrees(np.arccos(model.weights[[1, 5]] @ model.weights[0]))
    assert shown("U-matrix").scale.values[0] == pytest.approx(angles.mean(), rel=1e-4)
    user.workspace.show_picture("band", band=7)
    assert shown("One band").scale.values[unit] == pytest.approx(cube[run.labels == unit + 1, 7].mean())
    curve = shown("Spectra").curves[unit]
    assert np.corrcoef(-curve[:, 1], cube[run.labels == unit + 1].mean(axis=0))[0, 1] == pytest.approx(1)
    user.press("PCA")
    shown(f"Majority of {clusters.model.title}")
    assert user.find("lattice").drawing.axis_titles[0].startswith("PC1")
    user.press("PCA")
    assert colour_of(user, unit) == clusters.model.legend[clusters.labels[0, 15] - 1].colour


def test_units_become_groups_clusters_a_class_and_a_mask(mapped):
    user, workspace = mapped, mapped.workspace
    fmap, left, right = workspace.run, units_of(user, 0), units_of(user, 2)
    user.enter("clusters of units", 3)
    user.press("Cluster in")
    assert workspace.run.model.title == "SIM 4 × 5, merged to 3 clusters"
    assert recalls(TRUTH, workspace.result.labels).min() == 1

    user.click_row("runs", 1)
    user.click_units(left)
    user.press("Group…")
    user.answer("<b>Left")
    assert [name for _, name in user.find("lattice").drawing.captions] == ["<b>Left"]
    user.press("Cluster in")
    assert [entry.name for entry in workspace.run.model.legend] == ["<b>Left", "Other units"]
    assert np.array_equal(workspace.result.labels == 1, TRUTH == 0)

    user.click_row("runs", 2)
    user.click_units(right)
    user.press("Class…")
    user.answer("Right")
    assert np.array_equal(workspace.scan.regions[0].inside.array, TRUTH == 2)
    user.click_units(left)
    user.press("Keep")
    assert np.array_equal(workspace.scan.mask.inside.array, TRUTH == 0)

    user.restore()
    restored = user.workspace.experiment.run(fmap.id)
    assert restored.model.legend[left[0]].name == f"<b>Left (unit {left[0] + 1})"
    assert np.array_equal(restored.model.weights, fmap.model.weights)


def test_the_lattice_moves_while_it_trains_and_goes_when_cancelled(clustered, monkeypatch):
    monkeypatch.setattr(workers, "REPORT_INTERVAL", 0.005)
    user, seen = clustered, {}
    user.train_map({"Maps": 30}, wait=False)

    def has_moved():
        if drawing := user.find("lattice").drawing:
            seen[drawing.colouring.scale.values.tobytes()] = user.sees("lattice")
        return len(seen) > 2

    user.wait_until(has_moved)
    user.press("Cancel")
    assert all(seen.values())
    assert len(user.workspace.experiment.runs) == 1
    assert user.sees("legend")


def test_other_kinds_of_map_and_the_study(mapped, tmp_path, monkeypatch):
    user = mapped
    assert not any(map(user.sees, ("Units", "Power p", "Fused by", "Measure")))
    user.fill({"Rule": "SOM", "Measure": "Euclidean"})
    user.begin("cluster")
    assert user.text("Measure") == "Euclidean"
    user.train_map({"Rows": 17, "Columns": 16})
    label = user.workspace.result.labels.max()
    user.click_units([label - 1])
    line, sample = np.argwhere(user.workspace.result.labels == label)[0]
    assert label > 255
    assert user.colour_at(line, sample).sum() > 2 * user.colour_at(line, (sample + 15) % 30).sum()

    user.fill({"Lattice": "Ring", "Maps": 2, "Fused by": "Voronoi similarity"})
    user.choose("Run")
    assert user.workspace.run.model.title.startswith("Euclidean SOM graph")
    assert len(user.find("lattice").drawing.edges)

    monkeypatch.setattr(study, "MAX_MAPS", 2)
    user.press("Ensemble study…")
    assert len(user.find("ensemble study").plots) == 5
    for title, name in (("Save figure…", "study.svg"), ("Save table…", "study.xlsx")):
        user.save(title, tmp_path / name)
    assert "Voronoi similarity" in (tmp_path / "study.svg").read_text("utf-8")
    assert len(read_sheet(tmp_path / "study.xlsx")) == 1 + 4 * 2 * 5
