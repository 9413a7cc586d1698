"""From raw folders and a sheet to the answer, a figure and a methods paragraph."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cubelens
from cubelens.engine.demo.trial import SHEET, TRUE_VALUES
from tests.gui.seed_trays import VALUES
from tests.trays import read_rows, tray_image, write_tray


def says(user):
    return f"{user.text('groups answer')} {user.find('groups further answer').text()}"


def test_the_simulated_trial_from_raw_folders_to_a_four_panel_figure(user, trial, tmp_path):
    workspace, truth = user.workspace, pd.read_csv(trial / "truth" / TRUE_VALUES)
    user.drop(trial, trial / SHEET)
    user.cluster({"Clusters": 4})
    user.find_objects()
    assert "joined to 216 objects, by day, tray and place" in user.text("sheet status")
    with np.errstate(invalid="ignore"):  # a cluster that lies in no leaf has no correlation
        shares = workspace.traits.table.frame().filter(like="Cluster").corrwith(truth.filter(like="lesion").iloc[:, 0])
    assert shares.max() > 0.99
    user.edit("legend", int(shares.argmax()), "Lesion")

    user.begin("groups", {"Trait": "Lesion fraction"})
    user.press("Compare groups")
    assert user.text("groups answer").startswith(
        "Lesion fraction is higher in susceptible than in resistant at day 3 and day 6 where treatment is inoculated"
    )
    leaves = workspace.traits.table.frame().query("day == 6 and treatment == 'inoculated'")
    resistant, susceptible = 100 * leaves.groupby("genotype")["Lesion fraction"].mean()
    assert f"by {susceptible - resistant:.1f} percentage points (95% interval" in user.text("groups answer")
    chart = user.find("groups chart").chart
    assert (chart.y_title, chart.series[-1].y.mean()) == ("Lesion fraction (%)", pytest.approx(susceptible))
    user.press("Numbers")
    user.enter("Show of the groups", "Groups")
    assert max(map(float, user.column("groups table", "mean (%)"))) == pytest.approx(susceptible, rel=1e-3)
    user.enter("Show of the groups", "Differences")
    for tab in ("Box plot", "Over time", "Spectra", "Pictures"):
        user.press(tab)
        user.press("Add to figure", within="groups report")
    user.press("Spectra")
    assert user.text("groups notes") == "5 bands were left out as too noisy."
    user.press("All traits")
    table = user.find("groups table")
    p_values = {
        trait: [float(cell.strip("< ")) for cell in row[:7]]
        for trait, row in zip(table.cells.rows, user.rows(table), strict=True)
    }
    assert max(p_values["Lesion fraction"]) <= 0.001
    sizes = dict(zip(table.cells.rows, user.column("groups table", "by"), strict=True))
    assert (sizes["Lesion fraction"][-1], sizes["water"][-1].isdigit()) == ("%", True)
    assert max(p_values["chlorophyll"][:3]) < 0.05 < min(p_values["pixels"] + p_values["water"])

    user.fill({"Trait": "chlorophyll", "And": "No second factor", "When": "day 6", "Among": "treatment control"})
    user.press("Numbers")
    plants = pd.read_csv(trial / SHEET, na_values="n.d.").query("day == 6 and treatment == 'control'")
    means = plants.groupby(["genotype", "plant"])["chlorophyll"].mean()
    test = stats.ttest_ind(means["susceptible"], means["resistant"], equal_var=False)
    shown = [float(user.column("groups table", title)[0]) for title in ("low", "high")]
    assert sorted(np.abs(shown)) == pytest.approx(sorted(np.abs(test.confidence_interval())), rel=1e-3)
    assert says(user).startswith("For treatment control, day 6: chlorophyll is higher in resistant")

    user.find("figure page")
    user.save("Save figure…", tmp_path / "figure.svg")
    figure, (caption,) = (tmp_path / "figure.svg").read_text("utf-8"), tmp_path.glob("figure*.txt")
    assert re.findall(r">([A-E])</text>", figure) == list("ABCD")
    methods = caption.read_text("utf-8")
    for phrase in (
        "18 scans were analysed",
        "labelled Lesion",
        "linear mixed model",
        "n = 6 plants in each group",
        "permutations of whole plants",
        "the 3 objects of each plant",
        "5 bands were left out as too noisy",
    ):
        assert phrase in methods
    assert methods.count("18 scans were analysed") == 1

    user.choose_file("Save project as…", tmp_path / "trial")
    user.reopen(tmp_path / "trial.cubelens")
    assert len(user.rows("figure panels")) == 4
    assert not user.sees("figure warning")
    user.click_row("trait table", 0)
    user.press("Exclude…")
    user.answer("torn")
    assert "panels A, B, C, D were added" in user.text("figure warning")


@pytest.fixture
def sown(user, tmp_path):
    """A user who has found the seeds of two trays, which a sheet puts in three varieties."""
    user.drop(*(write_tray(tmp_path / "scans", name, tray_image(3, 4), VALUES) for name in "ab"))
    user.find_objects()
    rows = (f"{name}_{n:02},{'xyz'[(n - 1) // 4]},{n + (name == 'b') / 2}" for name in "ab" for n in range(1, 13))
    (tmp_path / "lab.csv").write_text("\n".join(["id,variety,oil", *rows]))
    user.drop(tmp_path / "lab.csv")
    user.begin("groups")
    user.press("Compare groups")
    return user


def test_a_point_or_a_picture_selects_its_object_and_an_exclusion_changes_the_answer(sown, tmp_path):
    user = sown
    assert "n = 8 samples in each group" in says(user)
    points = next(series for series in user.find("groups chart").chart.series if series.samples is not None)
    user.click_plot("groups chart", points.x[points.y.argmax()], points.y.max())
    assert (user.workspace.view.scan, user.workspace.picked_objects) == ("b", [3])
    user.choose("Exclude the selected objects…")
    user.answer("=cracked")
    assert "n = 7 to 8" in says(user)
    user.press("Methods")
    assert "=cracked" in user.text("groups methods")
    user.press("Save all")
    (points,) = tmp_path.rglob("units.csv")
    assert len(read_rows(points)) == 23
    user.undo()
    assert "n = 8 samples in each group" in says(user)

    user.press("Pictures")
    canvas = user.find("groups pictures")
    row, column = np.argwhere(canvas.plate.pixels[..., 3])[0] + (4, 1)
    user.click(canvas, canvas.mapFromScene(canvas.scene_point((row, column))))
    assert user.workspace.selection.objects == {("a", 0)}
    assert cubelens.trait_table(user.workspace.experiment)["oil"].tolist()[:2] == [1, 2]


def test_what_cannot_be_tested_is_said(sown, tmp_path):
    user = sown
    user.enter("Unit", "scan")
    assert "was not tested" in says(user)
    assert user.sees("groups chart")
    user.fill({"Unit": "Each object", "And": "scan", "Compare ranks": True})
    assert "rank" in says(user)
    assert not user.find("Add to figure", within="groups report").isEnabled()


def test_without_factors_the_page_leads_to_the_design(found):
    found.begin("groups")
    found.press("Add factors")
    assert found.task == "design"
