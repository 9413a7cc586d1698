"""The ways of reading a number that tables, titles and certificates share."""

import numpy as np
import pytest

from cubelens import CubelensError
from cubelens.engine.io.numbers import certificate_number, column_numbers, strip_point_zero, title_number


@pytest.mark.parametrize(
    ("text", "mark", "value"),
    [
        ("1,050", ".", 1050),
        ("1,050", ",", 1.05),
        ("-1.050,5", ",", -1050.5),
        ("1 050,5", ".", 1050.5),
        ("4.0e2", ".", 400),
        ("1.2.3", ".", np.nan),
    ],
)
def test_a_number_in_a_title_is_read_by_the_given_decimal_mark(text, mark, value):
    np.testing.assert_equal(title_number(text, mark), value)


@pytest.mark.parametrize(("text", "value"), [("95,5 %", 95.5), ("1'250nm", 1250), ("'.99", 0.99), ("8 degrees", None)])
def test_a_number_in_a_certificate_has_no_unit_but_percent_or_nm(text, value):
    assert certificate_number(text) == value


def test_a_column_settles_its_own_decimal_mark_or_is_refused():
    np.testing.assert_equal(column_numbers(["1,250", "2,5", "n.d.", 3.0], {"."}, "t"), [1.25, 2.5, np.nan, 3])
    with pytest.raises(CubelensError, match=r"may be 1\.250 or 1250"):
        column_numbers(["1,250"], {"."}, "t")


def test_only_a_point_zero_after_a_digit_is_stripped():
    assert list(map(strip_point_zero, ["7.0", "7.05", "a.0"])) == ["7", "7.05", "a.0"]
