"""How a table is understood, what is said about it, and what is drawn."""

import numpy as np
import pandas as pd
import pytest

from cubelens import CubelensError, compare_groups, screen_traits
from cubelens.engine.groups.question import default_unit
from tests.engine.groups.trials import trial

BOTH = ["genotype", "treatment"]


@pytest.fixture
def table():
    """Two genotypes of which the second, and only in drought, rises over three days."""
    table = trial(np.random.default_rng(1), treatments=2, days=3)
    table["y"] += table["day"] * (table["genotype"] == "G2") * (table["treatment"] == "drought")
    return table


def test_the_sentence_gives_the_direction_the_size_and_then_the_test():
    table = pd.DataFrame({"dose": [10.0] * 4 + [2.0] * 4, "height": [21, 23, 22, 24, 17, 19, 16, 18]})
    assert compare_groups(table, "Height", "dose").sentence == (
        "height is higher in dose 10 than in dose 2, by 5.0 (95% interval 2.8 to 7.2; p = 0.002, Welch's t test, "
        "n = 4 samples in each group)."
    )
    table["height"] -= 4 * (table["dose"] == 10)
    assert compare_groups(table, "height", "dose").sentence.startswith(
        "No clear difference in height was found between dose 2 and dose 10: dose 10 minus dose 2 is 1.0 (95% "
        "interval −1.2 to 3.2; p = 0.32,"
    )


def test_an_interaction_says_where_and_when(table):
    sentence = compare_groups(table, "y", BOTH, time="day").sentence
    assert sentence.startswith(
        "y is higher in G2 than in G1 at day 7 and day 14 where treatment is drought, most clearly at day 14, by "
    )
    assert (
        "No clear difference was found at day 0, day 7 or day 14 where treatment is control, or at day 0 where "
        "treatment is drought."
    ) in sentence
    table["y"] -= 9 * (table["genotype"] == "G2") * (table["treatment"] == "control")
    assert "It is lower where treatment is drought." in compare_groups(table, "y", BOTH).sentence


def test_an_interaction_names_the_factor_once_for_levels_that_behave_alike():
    table = trial(np.random.default_rng(1), genotypes=3, treatments=3)
    table["dose"] = table.pop("treatment").map({"control": 0, "drought": 10, "salt": 20})
    table["y"] += table["dose"] * (table["genotype"] == "G2")
    assert compare_groups(table, "y", ["genotype", "dose"]).sentence.startswith(
        "y differs with genotype where dose is 10 or 20, most clearly where dose is 20. There it is higher in G2 than"
    )


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"id": [1, 1, 2], "Plant ID": [1, 1, 2]}, "Plant ID"),
        ({"id": [1, 1, 2], "pot_no": [1, 2, 3]}, "id"),
        ({"id": [1, 2, 3], "plant": [1, None, None], "plant height": [1, 1, 2]}, None),
    ],
)
def test_the_default_unit(columns, expected):
    assert default_unit(pd.DataFrame(columns)) == expected


def test_time_is_followed_only_where_it_is_asked_for_and_units_repeat(table):
    in_by = compare_groups(table, "y", ["genotype", "day"])
    assert in_by.effects.equals(compare_groups(table, "y", "genotype", time="day").effects)
    assert "mixed model, n = 24 plants" in compare_groups(table, "y", "day").sentence
    assert "averaged over its values of day" in compare_groups(table, "y", "genotype").notes[0]
    table["plant"] += 100 * table["day"]
    assert "Welch's ANOVA, n = 24 plants in each group" in compare_groups(table, "y", "day").sentence


def test_spelling_numbering_and_odd_titles_change_nothing(table):
    expected, titles = compare_groups(table, "y", BOTH).effects["p"], {"y": "a ~ b'", "genotype": '1/0) + Q("'}
    table["plant"] %= 6
    table.loc[::2, "treatment"] = " " + table["treatment"].str.upper()
    table = table.rename(columns=titles).sample(frac=1, random_state=0).set_index("day")
    result = compare_groups(table, titles["y"], [titles["genotype"], "treatment"])
    np.testing.assert_allclose(result.effects["p"], expected)
    assert "choose plant as the block for a paired test" in result.notes[0]


def test_what_is_left_out_is_counted(table):
    table["excluded"] = ["torn", "torn", "blurred", " ", "NA", *[None] * (len(table) - 5)]
    table = table.astype({"plant": "Int64", "y": "Float64"})
    table.loc[10, "plant"], table.loc[11, "genotype"], table.loc[12:13, "y"] = None, "", [None, np.inf]
    result = compare_groups(table, "y", "genotype")
    assert result.p_value == compare_groups(table.drop([0, 1, 2, 10, 11, 12, 13]), "y", "genotype").p_value
    assert result.notes[:4] == (
        "3 rows were excluded (torn: 2; blurred: 1).",
        "1 row was left out for having no genotype.",
        "1 row was left out for having no plant.",
        "2 rows were left out for having no value of y.",
    )
    assert " ".join(result.notes[:4]) in result.methods().text


def test_a_small_group_gets_its_points_and_no_test():
    table = trial(np.random.default_rng(0), (5, 2, 6, 4), 4)
    table["genotype"] = pd.Categorical(table["genotype"], ["G1", "G2", "G3", "G4", "G5"])
    table.loc[table["genotype"] == "G4", "y"] = np.nan
    result = compare_groups(table, "y", "genotype")
    assert result.p_value == compare_groups(table[table["genotype"].isin(["G1", "G3"])], "y", "genotype").p_value
    assert "G2 (n = 2), G4 (n = 0)" in result.notes[1]
    assert "G5 has no rows" in result.notes[2]
    chart = result.charts()["box"].make()
    assert [len(series.y) for series in chart.series] == [5, 2, 6]
    assert [box.x for box in chart.boxes] == [mark.x for mark in chart.marks] == [0, 2]


def test_an_empty_cell_costs_a_level_and_the_sentence_says_so(table):
    result = compare_groups(table.query("genotype == 'G1' or treatment == 'drought'"), "y", BOTH)
    assert result.p_value == compare_groups(table.query("treatment == 'drought'"), "y", "genotype").p_value
    assert result.sentence.endswith("This is for drought only.")
    assert "G2, control (n = 0)" in result.notes[0]


def test_constant_controls_do_not_stop_the_test(table):
    table.loc[table["treatment"] == "control", "y"] = 0
    result = compare_groups(table, "y", BOTH)
    assert (result.effects["p"] < 0.001).all()
    assert "type III" in result.methods().text


@pytest.mark.parametrize(
    ("change", "by", "reason"),
    [
        (lambda table: table[table["plant"] < 14], "genotype", "two groups of at least 3 plants.* G2 .n = 2"),
        (lambda table: table.assign(y=0.1), BOTH, "it is 0.1 in every plant"),
        (lambda table: table.assign(y=table["day"] / 10), "day", "does not vary within any group"),
        (lambda table: table.assign(y=table["plant"] / 10), "day", "the same value at all times"),
        (lambda table: table.assign(y=table["y"] * (table["plant"] > 5), z=table["plant"] // 6), "z", "within z 0"),
    ],
)
def test_values_that_allow_no_test_say_why(table, change, by, reason):
    result = compare_groups(change(table), "y", by)
    assert np.isnan(result.p_value)
    assert pd.Series(result.sentence).str.contains(f"^y was not tested, because.*{reason}").all()
    assert result.charts()["box"].make().series
    assert result.sentence in result.methods().text


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"trait": "NDVI"}, "no column 'NDVI'. It has: plant, genotype, treatment"),
        ({"trait": "treatment"}, r"treatment holds text \(control, drought\)"),
        ({"trait": "nothing"}, "nothing has no values"),
        ({"by": "tray"}, "tray has only one level"),
        ({"by": "y", "trait": "day"}, "groups, and at most 60"),
        ({"by": []}, "Choose one factor"),
        ({"by": "plant"}, "both a factor and the unit"),
        ({"by": ["genotype", "scan"]}, "genotype and scan cannot be told apart"),
        ({"block": "scan"}, "genotype and scan cannot be told apart"),
        ({"block": "day"}, "day cannot be the block"),
        ({"by": BOTH, "ranks": True}, "ranks takes one factor"),
        ({"by": "day", "ranks": True}, "cannot follow the same plants"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(table, question, message):
    table = table.assign(nothing=None, scan=table["plant"] // 6)
    with pytest.raises(CubelensError, match=message):
        compare_groups(table, **{"trait": "y", "by": "genotype"} | question)


def test_a_factor_that_coincides_with_the_scan_is_noted_unless_each_plant_has_its_own(table):
    notes = compare_groups(table.assign(scan=table["treatment"]), "y", BOTH, time="day").notes
    assert notes == ("Each scan has only one treatment, so the effects of treatment and scan cannot be told apart.",)
    assert not compare_groups(table.assign(scan=table["plant"]), "y", BOTH, time="day").notes


def test_each_point_leads_to_its_rows_and_each_group_keeps_its_colour(table):
    table.index = table.index[::-1]
    table["excluded"] = ["torn", *[""] * (len(table) - 1)]
    result = compare_groups(table, "y", BOTH, time="day")
    box, time = (chart.make() for chart in result.charts().values())
    curves = {series.name: series for series in time.series if series.name}
    design = result.sample.design
    for series in box.series:
        for unit, y in zip(series.samples, series.y, strict=True):
            rows = table.iloc[design.rows[design.units == unit]].query("day == 14")
            assert rows["y"].mean() == pytest.approx(y)
            assert set(rows["genotype"] + ", " + rows["treatment"]) == {series.name}
        assert curves[series.name].colour == series.colour
        assert curves[series.name].y[-1] == pytest.approx(series.y.mean())
    assert (box.title, [mark.text for mark in box.marks]) == ("At day 14", ["b", "b", "b", "a"])


def test_dates_stand_as_far_apart_as_they_are(table):
    table["date"] = pd.Timestamp("2026-05-30") + pd.to_timedelta(table.pop("day") ** 2 // 49, "D")
    chart = compare_groups(table, "y", ["genotype", "date"]).charts()["time"].make()
    assert (chart.x_places, chart.x_names) == ([0, 1, 4], ("2026-05-30", "2026-05-31", "2026-06-03"))


def test_alleles_are_told_apart_and_other_spellings_are_merged_with_a_note():
    table = trial(np.random.default_rng(0), genotypes=3)
    result = compare_groups(table.replace({"G1": "AA", "G2": "Aa", "G3": "aa"}), "y", "genotype")
    assert result.p_value == pytest.approx(compare_groups(table, "y", "genotype").p_value)
    assert not result.notes
    notes = compare_groups(table.replace({"G2": "PHYB", "G3": "phyB"}), "y", "genotype").notes
    assert notes == ("PHYB and phyB were taken as one genotype. If they are not, give each its own name.",)


def test_a_reason_that_holds_only_for_the_testable_part_says_so(table):
    table["lesions"] = table["y"].abs() * (table["treatment"] == "drought")
    table["excluded"] = np.where((table["genotype"] == "G2") & (table["treatment"] == "drought"), "dead", "")
    reason = (
        "because drought had to be left out, and in the rest it is 0 in every plant. "
        "Too few plants have a value of lesions in G2, drought (n = 0)."
    )
    result = compare_groups(table, "lesions", BOTH)
    assert result.sentence == f"lesions was not tested, {reason}"
    assert result.sentence in result.methods().text
    screen = screen_traits(table, ["y", "lesions"], by=BOTH)
    assert screen.table["note"][1] == f"Not tested, {reason}"
    for text in (screen.sentence, screen.methods().text):
        assert "For lack of plants, the test of each trait left out drought." in text


def test_an_answer_on_several_groups_names_those_that_it_left_out():
    result = compare_groups(trial(np.random.default_rng(0), (5, 2, 6, 4), 4), "y", "genotype")
    assert result.sentence.endswith("For lack of plants, the test left out G2.")


def test_the_rows_of_a_trait_table_are_called_objects(table):
    table = table.groupby("plant").head(3).reset_index(drop=True)
    assert "the 3 rows of each plant were averaged" in compare_groups(table, "y", BOTH).methods().text
    table = table.assign(id=table.index, scan="a", excluded=["torn", *[""] * (len(table) - 1)], z=table["y"])
    table.loc[3, "y"], table.loc[6, "genotype"] = np.nan, ""
    methods = compare_groups(table, "y", BOTH).methods().text
    assert "the 2 to 3 objects of each plant were averaged" in methods
    assert "1 object was excluded (torn: 1). 1 object was left out for having no genotype. 1 object was" in methods
    assert "fewer objects for 1 trait" in screen_traits(table, ["y", "z"], by=BOTH).methods().text


def test_an_empty_group_costs_no_day(table):
    result = compare_groups(table.query("genotype == 'G1' or treatment == 'drought'"), "y", BOTH, time="day")
    assert result.outcome.sample.lost_levels == ["control"]
    assert result.p_value == compare_groups(table.query("treatment == 'drought'"), "y", "genotype", time="day").p_value


@pytest.mark.parametrize("title", ["excluded", "Excluded:"])
def test_a_dash_excludes_no_row_however_the_column_is_titled(table, title):
    table[title] = ["torn", "–", *["-"] * (len(table) - 2)]
    assert compare_groups(table, "y", BOTH, time="day").notes == ("1 row was excluded (torn: 1).",)
