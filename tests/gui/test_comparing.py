import csv
import threading

import numpy as np
import pytest
from PySide6.QtCore import QPoint

import cubelens
from cubelens.engine.comparison import agreement
from cubelens.gui.analyses.comparison.window import ComparisonWindow
from tests.helpers import striped_scene, write_capture

TRUTH = striped_scene(3)[1]


def cells(table):
    model = table.model()
    return [
        [model.index(row, column).data() for column in range(model.columnCount())] for row in range(model.rowCount())
    ]


def tick(user, *rows):
    for row in rows:
        user.click_item(user.window.compare.list, row, box=True)


@pytest.fixture
def two_runs(clustered):
    user = clustered
    user.rename(user.window.legend.list, 0, 2, "=Leaf")
    user.type_into(user.window.cluster.plain.fields["clusters"], "4")
    user.press(user.window.cluster.run_button)
    user.open_tab("Compare")
    return user


def test_two_runs_from_the_sentence_to_the_export(two_runs, tmp_path, monkeypatch):
    user, (three, four) = two_runs, two_runs.workspace.experiment.runs
    expected, go_on, slow = cubelens.compare([three, four]), threading.Event(), agreement.pair_scores
    monkeypatch.setattr(agreement, "pair_scores", lambda *given, **named: go_on.wait(60) and slow(*given, **named))
    tick(user, 1, 0)
    user.press(user.window.compare.run_button, wait=False)
    user.qtbot.waitUntil(lambda: bool(user.window.findChildren(ComparisonWindow)))
    window = user.showing(ComparisonWindow)
    first, second, differing = (tile.picture.colours[tile.picture.labels] for tile in window.maps.tiles)
    assert window.sentence.text() == expected.sentence
    assert [row[0] for row in cells(window.indices)][3:5] == [f"{expected.pairwise_fleiss_kappa:.3f}", "…"]
    go_on.set()
    user.wait()
    assert cells(window.indices)[5][0] == f"{expected.adjusted_rand:.3f}"
    differs = (first != second).any(axis=2)
    assert np.array_equal(differs, differing[..., 2] == 0)
    assert 0 < differs.mean() < 0.2

    leader, follower = (tile.canvas for tile in window.maps.tiles[:2])
    user.drag(leader, [QPoint(60, 60), QPoint(90, 70), QPoint(120, 80)])
    assert follower.box.viewRect().center().x() == pytest.approx(leader.box.viewRect().center().x()) != 15

    window.tabs.setCurrentWidget(window.overlap)
    row = three.labels[differs][0] - 1
    user.click_item(window.overlap.table, row, 3)
    assert cells(window.overlap.table)[row][3] == str(differs.sum())
    assert np.array_equal(window.maps.tiles[1].lit, differs)
    assert window.overlap.plot.curves[0].mean == pytest.approx(
        user.workspace.cube.read()[differs].mean(axis=0), abs=1e-6
    )

    user.press(window.adopt)
    names = np.array([entry.name for entry in user.workspace.experiment.run(four.id).model.legend])
    assert set(three.labels[names[four.labels - 1] == "=Leaf"]) == {1}
    user.press(window.export)
    (folder,) = (tmp_path / "home" / "Cubelens").iterdir()
    assert {"scan_maps.png", "matrix.png", "scan_disagreement.tif", "indices.csv", "settings.csv"} < {
        path.name for path in folder.iterdir()
    }
    with (folder / "clusters.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file))[1][0] == "'=Leaf"


def test_painted_regions_and_the_studies(two_runs):
    user, panel = two_runs, two_runs.window.compare
    user.draw("rectangle", (2, 2), (8, 8))
    tick(user, 2, 0)
    user.press(panel.run_button)
    assert (
        user.showing(ComparisonWindow)
        .sentence.text()
        .startswith("Agreement is undefined: Painted regions has a single")
    )
    assert "nan" not in str(cells(user.showing(ComparisonWindow).indices))
    user.showing(ComparisonWindow).close()

    user.draw("rectangle", (2, 22), (8, 28))
    user.press(panel.gammas)
    window = user.showing(ComparisonWindow)
    assert (window.windowTitle(), window.sentence.text()) == (
        "Gammas",
        "All 6 agree equally with Painted regions, kappa 1.00.",
    )
    assert len(window.maps.tiles) == 8
    user.click_item(window.ranking, 2)
    user.press(window.keep)
    assert user.workspace.run.model.measure.title == window.second.currentText() == window.report.study.ranking()[3][0]
    window.close()

    user.press(panel.stability)
    assert "among 11 runs" in user.showing(ComparisonWindow).sentence.text()
    assert user.workspace.run.model.title.endswith("consensus of 11")
    assert np.array_equal(
        cubelens.load_project(user.window.keeper.store.folder).runs[-1].labels, user.workspace.run.labels
    )


def test_truth_on_another_scan_of_the_run_counts_and_the_best_run_is_the_one_kept(user, tmp_path):
    for number in range(2):
        write_capture(tmp_path / "scans", striped_scene(3, seed=number)[0], f"tray{number}")
    user.drop(tmp_path / "scans")
    user.press(user.window.cluster.run_button)
    assert "differ mainly in brightness" in user.notices()  # six clusters of three materials, under shade
    user.press("Run without brightness")
    assert (user.workspace.run.model.beta, user.notices()) == (0, "")
    user.open_tab("Compare")
    user.rename(user.window.legend.list, 0, 2, "Darkest")
    user.press(user.window.compare.gammas)
    window = user.showing(ComparisonWindow)
    user.press(window.keep)
    assert "Darkest" in [entry.name for entry in user.workspace.run.model.legend]
    assert user.workspace.run.model.measure.title == window.report.study.ranking()[1][0]
    window.close()

    user.draw("rectangle", (2, 2), (8, 8))
    user.draw("rectangle", (2, 22), (8, 28))
    user.click_item(user.window.scans, 1)
    user.press(user.window.compare.gammas)
    assert "with Painted regions" in user.showing(ComparisonWindow).sentence.text()
    user.showing(ComparisonWindow).close()

    user.choose_in(user.window.scans, "Tick only this")
    user.draw("rectangle", (2, 2), (8, 8))
    user.open_tab("Cluster")
    user.press(user.window.cluster.run_button)
    user.open_tab("Compare")
    user.press(user.window.compare.gammas)
    assert "With no ground truth" in user.showing(ComparisonWindow).sentence.text()  # one region is no truth


def test_a_run_that_is_kept_late_has_the_same_place_when_the_project_is_opened_again(two_runs):
    user = two_runs
    user.press(user.window.compare.gammas)
    user.open_tab("Cluster")
    user.press(user.window.cluster.run_button)
    user.press(user.showing(ComparisonWindow).keep)
    stored = cubelens.load_project(user.window.keeper.store.folder)
    assert [run.id for run in stored.runs] == [run.id for run in user.workspace.experiment.runs]
    assert len(stored.runs) == 4


def test_jasper_s_measures_are_ranked_against_its_abundances(user, data):
    window, truth = user.window, np.load(data / "jasper" / "abundances.npy")
    user.drop(data / "jasper")
    user.type_into(window.cluster.plain.fields["clusters"], "4")
    user.press("Advanced")
    user.type_into(window.cluster.advanced.fields["sample_size"], "1500")
    user.press(window.cluster.run_button)
    run = user.workspace.run
    user.open_tab("Compare")
    user.press(window.compare.truth)
    user.pick_file(data / "jasper" / "abundances.npy")
    assert np.array_equal(user.workspace.result.labels, truth.argmax(axis=2) + 1)
    assert cubelens.load_project(window.keeper.store.folder).runs[1].memberships() == pytest.approx(truth, abs=1e-6)
    user.press(window.compare.measures)
    ranking = {row[0]: row[1] for row in user.showing(ComparisonWindow).report.study.ranking()[1:]}
    assert len(ranking) == 12
    assert ranking["Gamma 0.5"] == pytest.approx(cubelens.compare([truth, run]).cohen_kappa, abs=1e-6)
