"""The levels of a factor are the same however they are spelt."""

import pandas as pd
import pytest

from cubelens import CubelensError, compare_groups
from cubelens.engine.lab.factors import as_levels, is_factor_title, is_time_title, is_unit_title, ordered_levels


@pytest.mark.parametrize(
    ("title", "cells", "levels"),
    [
        ("Day", ["03", "3.0", "Day 3", "d3", "0", "00", "-2", "10", "NA"], [*"333300", "-2", "10", ""]),
        ("dpi", ["3 dpi", "0.5"], ["3", "0.5"]),
        ("plant", ["1.10", "1.1", "010"], ["1.10", "1.1", "10"]),
        ("seedling", ["1.10", "1.1"], ["1.10", "1.1"]),
        ("date", ["4.10", "4.1"], ["4.10", "4.1"]),
        ("hours", ["1.50", "1,5"], ["1.5", "1.5"]),
        ("Dose (mM)", ["1.50", "1,5", "10.0", "1,000"], ["1.5", "1.5", "10", "1,000"]),
        ("NaCl", ["0.50", "0.5", "1.50"], ["0.5", "0.5", "1.5"]),
        ("treatment", ["mock", "2.50%", "2,5%", "2,4-D", "2,4 D"], ["mock", "2.5%", "2.5%", "2,4-D", "2,4 D"]),
        ("plant", ["P1", "p1", "01"], ["P1", "P1", "01"]),
        ("genotype", ["Wild type", "wild  TYPE", "-"], ["Wild type", "Wild type", ""]),
        ("Genotype", ["AA", "Aa", "aa", "R/r", "r/r", "WT", "wt"], ["AA", "Aa", "aa", "R/r", "r/r", "WT", "WT"]),
        ("tray", ["AA", "aa"], ["AA", "AA"]),
        ("date", ["4.1.2027", "11.01.2027"], ["2027-01-04", "2027-01-11"]),
        ("date", ["1/4/2027", "1/14/2027"], ["2027-01-04", "2027-01-14"]),
        ("date", ["4/1/27", "14/1/27"], ["2027-01-04", "2027-01-14"]),
        ("date", ["20270104", "2027/1/11", "2027-01-04 00:00:00"], ["2027-01-04", "2027-01-11", "2027-01-04"]),
        ("date", ["2027-01-04", "4.1.2027", "4 Jan 2027", "04 January 2027"], ["2027-01-04"] * 4),
        ("date", ["1/2/2027", "before"], ["1/2/2027", "before"]),
        ("Date", ["Jan 4, 2027"], ["2027-01-04"]),
        ("Date", ["04-Jan-27"], ["2027-01-04"]),
        ("date", ["46391"], ["2027-01-04"]),
        ("line", ["wild\N{NO-BREAK SPACE}type"], ["wild type"]),
    ],
)
def test_levels_have_one_spelling(title, cells, levels):
    assert as_levels(title, cells) == levels


def test_a_date_that_can_be_read_in_two_ways_is_not_guessed():
    with pytest.raises(CubelensError, match="01/02/2027 may be 2027-02-01 or 2027-01-02"):
        as_levels("date", ["01/02/2027", "01/03/2027"])


def test_levels_are_ordered_as_people_expect():
    assert ordered_levels(["10", "3", "-1", "3"]) == ["-1", "3", "10"]
    assert ordered_levels(["10", "baseline", "3"]) == ["baseline", "3", "10"]
    assert ordered_levels(["line 10", "Line 2", "Mock"]) == ["Mock", "Line 2", "line 10"]


def test_titles_show_what_a_column_is():
    assert all(map(is_time_title, ["Day", "DAI", "days after sowing", "Time (h)", "time_point", "Sampling date"]))
    assert all(map(is_unit_title, ["Plant", "plant_ID", "Pot no."]))
    assert not any(map(is_factor_title, ["plant height", "leaf area", "flowering time", "chlorophyll", "data"]))


@pytest.mark.parametrize(
    "months",
    [
        ["April", "May", "June", "August"],
        ["baseline", "Feb", "apr", "Sept."],
        ["März", "Mai", "Oktober", "Dezember"],
        ["Nov 2026", "Dec 2026", "Jan 2027"],
        ["28 May", "4 June", "11 June"],
    ],
)
def test_months_are_in_the_order_of_the_calendar(months):
    table = pd.DataFrame({"month": months * 3, "height": range(3 * len(months))})
    assert compare_groups(table, "height", by="month").groups["month"].tolist() == months


def test_a_name_among_others_is_no_month():
    assert ordered_levels(["May", "Julia", "August"]) == ["August", "Julia", "May"]


@pytest.mark.parametrize("unit", ["", " mM"])
def test_a_dose_is_one_group_however_it_is_written(unit):
    doses = [dose + unit for dose in ("0.5", "0.50", "0,5", "0.25", ".25", "0,250")]
    groups = compare_groups(pd.DataFrame({"dose": doses, "height": range(6)}), "height", by="dose").groups
    assert groups[["dose", "n", "mean"]].to_numpy().tolist() == [[f"0.25{unit}", 3, 4], [f"0.5{unit}", 3, 1]]
