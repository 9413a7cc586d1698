import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt

from cubelens.engine.analyses.maps import study
from cubelens.gui.analyses.maps.ensemble_study import EnsembleWindow
from cubelens.gui.state import workers
from tests.gui.user import LEFT, NO_KEY
from tests.helpers import read_sheet, recalls, striped_scene

TRUTH = striped_scene(3)[1]


@pytest.fixture
def mapped(clustered):
    user, panel = clustered, clustered.window.mapping
    user.open_tab("Map")
    user.type_into(panel.plain.fields["rows"], "4")
    user.type_into(panel.plain.fields["columns"], "5")
    user.press(panel.run_button)
    return user


def place(user, unit):
    view = user.window.lattice.view
    return QPoint(*view.on_screen(view.drawing.centres[unit]).round().astype(int).tolist())


def colour_of(user, unit):
    return user.window.lattice.view.grab().toImage().pixelColor(place(user, unit)).name()


def click_units(user, units):
    for number, unit in enumerate(units):
        keys = Qt.KeyboardModifier.ControlModifier if number else NO_KEY
        user.qtbot.mouseClick(user.window.lattice.view, LEFT, keys, place(user, unit))
    user.wait()


def units_of(user, stripe):
    return (np.unique(user.workspace.result.labels[stripe == TRUTH]) - 1).tolist()


def test_the_lattice_and_the_image_are_linked_both_ways(mapped):
    user, window, view = mapped, mapped.window, mapped.window.lattice.view
    labels, legend = user.workspace.result.labels, user.workspace.run.model.legend
    assert window.docks["Lattice"].isVisible()
    assert not window.docks["Clusters"].isVisible()
    assert view.drawing.cells.shape == (20, 6, 2)
    assert [colour_of(user, unit) for unit in range(20)] == [entry.colour for entry in legend]

    user.point_at(5, 25)
    assert view.lit == labels[5, 25] - 1
    click_units(user, units_of(user, 0))
    assert user.colour_at(5, 5).sum() > 2 * user.colour_at(5, 25).sum()
    assert [curve.name for curve in window.inspector.plot.curves] == [f"Unit {unit + 1}" for unit in units_of(user, 0)]

    corner, beyond = place(user, 0) - QPoint(8, 8), (place(user, 6) + place(user, 12)) / 2 + QPoint(-6, 0)
    lasso = [corner, QPoint(beyond.x(), corner.y()), beyond, QPoint(corner.x(), beyond.y())]
    user.drag(view, lasso)
    assert user.workspace.view.clusters == {1, 2, 6, 7}

    user.draw("rectangle", (2, 21), (10, 28))
    ((entry, hits),) = view.drawing.marks
    assert entry.name == "Region 1"
    assert np.array_equal(hits, np.bincount(labels[user.workspace.scan.regions[0].inside.array], minlength=21)[1:])

    user.click_item(window.runs, 1)
    assert window.docks["Clusters"].isVisible()
    assert not window.docks["Lattice"].isVisible()


def test_each_colouring_shows_its_values_and_exports(mapped, tmp_path):
    user, panel = mapped, mapped.window.lattice
    clusters, run = user.workspace.experiment.runs
    model, cube, unit = run.model, user.workspace.cube.read(), units_of(user, 1)[0]

    def shown(title):
        user.select(panel.colouring, title)
        user.press(panel.export)
        user.pick_file(path := tmp_path / f"{len(list(tmp_path.glob('*.svg')))}.svg")
        assert model.title in path.read_text("utf-8")
        return panel.view.drawing.colouring

    assert shown("Hits").scale.values[unit] == np.sum(run.labels == unit + 1)
    angles = np.degrees(np.arccos(model.weights[[1, 5]] @ model.weights[0]))
    assert shown("U-matrix").scale.values[0] == pytest.approx(angles.mean(), rel=1e-4)
    user.workspace.look(band=7)
    assert shown("One band").scale.values[unit] == pytest.approx(cube[run.labels == unit + 1, 7].mean())
    curve = shown("Spectra").curves[unit]
    assert np.corrcoef(-curve[:, 1], cube[run.labels == unit + 1].mean(axis=0))[0, 1] == pytest.approx(1)
    user.press(panel.in_data)
    shown(f"Majority of {clusters.model.title}")
    assert panel.view.drawing.axis_titles[0].startswith("PC1")
    user.press(panel.in_data)
    assert colour_of(user, unit) == clusters.model.legend[clusters.labels[0, 15] - 1].colour


def test_units_become_groups_clusters_a_class_and_a_mask(mapped):
    user, actions, workspace = mapped, mapped.window.lattice.actions_on_units, mapped.workspace
    fmap, left, right = workspace.run, units_of(user, 0), units_of(user, 2)
    user.type_into(actions.count, "3")
    user.press(actions.cluster)
    assert workspace.run.model.title == "SIM 4 × 5, merged to 3 clusters"
    assert recalls(TRUTH, workspace.result.labels).min() == 1

    user.click_item(user.window.runs, 1)
    click_units(user, left)
    user.press(actions.group)
    user.answer("<b>Left")
    assert [name for _, name in user.window.lattice.view.drawing.captions] == ["<b>Left"]
    user.press(actions.cluster)
    assert [entry.name for entry in workspace.run.model.legend] == ["<b>Left", "Other units"]
    assert np.array_equal(workspace.result.labels == 1, TRUTH == 0)

    user.click_item(user.window.runs, 2)
    click_units(user, right)
    user.press(actions.teach)
    user.answer("Right")
    assert np.array_equal(workspace.scan.regions[0].inside.array, TRUTH == 2)
    click_units(user, left)
    user.press(actions.keep)
    assert np.array_equal(workspace.scan.mask.inside.array, TRUTH == 0)

    user.restart()
    user.press("Restore")
    restored = user.workspace.experiment.run(fmap.id)
    assert restored.model.legend[left[0]].name == f"<b>Left (unit {left[0] + 1})"
    assert np.array_equal(restored.model.weights, fmap.model.weights)


def test_the_lattice_moves_while_it_trains_and_goes_when_cancelled(clustered, monkeypatch):
    monkeypatch.setattr(workers, "REPORT_INTERVAL", 0.005)
    user, window, seen = clustered, clustered.window, {}
    user.open_tab("Map")
    user.type_into(window.mapping.plain.fields["ensemble"], "30")
    user.press(window.mapping.run_button, wait=False)

    def has_moved():
        if drawing := window.lattice.view.drawing:
            seen[drawing.colouring.scale.values.tobytes()] = window.docks["Lattice"].isVisible()
        return len(seen) > 2

    user.qtbot.waitUntil(has_moved, timeout=30_000)
    user.press(window.status.cancel)
    assert all(seen.values())
    assert len(user.workspace.experiment.runs) == 1
    assert window.docks["Clusters"].isVisible()


def test_other_kinds_of_map_and_the_study(mapped, tmp_path, monkeypatch):
    user, panel, view = mapped, mapped.window.mapping, mapped.window.lattice.view
    fields = panel.plain.fields
    assert not any(control.isVisible() for control in (fields["units"], fields["p"], fields["fusion"], panel.picker))
    user.select(fields["rule"], "SOM")
    user.select(panel.picker.choice, "Euclidean")
    assert user.window.cluster.picker.choice.currentText() == "Euclidean"
    user.type_into(fields["rows"], "17")
    user.type_into(fields["columns"], "16")
    user.press(panel.run_button)
    label = user.workspace.result.labels.max()
    click_units(user, [label - 1])
    line, sample = np.argwhere(user.workspace.result.labels == label)[0]
    assert label > 255
    assert user.colour_at(line, sample).sum() > 2 * user.colour_at(line, (sample + 15) % 30).sum()

    user.select(fields["lattice"], "Ring")
    user.type_into(fields["ensemble"], "2")
    user.select(fields["fusion"], "Voronoi similarity")
    user.choose(user.window.commands.run)
    assert user.workspace.run.model.title.startswith("Euclidean SOM graph")
    assert len(view.drawing.edges)

    monkeypatch.setattr(study, "MOST_MAPS", 2)
    user.press(panel.study_button)
    assert len(user.showing(EnsembleWindow).plots) == 5
    for title, name in (("Save figure…", "study.svg"), ("Save table…", "study.xlsx")):
        user.press(title)
        user.pick_file(tmp_path / name)
    assert "Voronoi similarity" in (tmp_path / "study.svg").read_text("utf-8")
    assert len(read_sheet(tmp_path / "study.xlsx")) == 1 + 4 * 2 * 5
