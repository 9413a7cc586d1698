"""The tests reach the window only through the simulated user, who can do no more than a real one."""

import re
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent
REACHING_IN = re.compile(r"\b_window\b|\.window\b|\buser\.layout\b|\.findChild|\.parent(Widget)?\(|MainWindow")


def test_only_the_user_knows_the_layout_of_the_window():
    scripts = [FOLDER.parents[1] / name for name in ("docs/screenshots.py", "benchmarks/window.py")]
    tests = [path for path in FOLDER.rglob("*.py") if path.parent != FOLDER / "user" and path != Path(__file__)]
    assert not [
        f"{path.name}, line {number}: {line.strip()}"
        for path in tests + scripts
        for number, line in enumerate(path.read_text("utf-8").splitlines(), 1)
        if REACHING_IN.search(line)
    ]


def test_a_control_is_brought_on_screen_unless_the_application_withholds_it(user, capture):
    user.drop(capture)
    assert not user.sees("Smooth over")
    user.find("Smooth over")
    assert user.sees("Smooth over")
    assert user.detours > 0
    for button, refusal in (
        ("Merge", "0 things"),
        ("Clear pins", "0 things"),
        ("Clear", "2 things"),
        ("Keep inside", "is disabled"),
    ):
        with pytest.raises(AssertionError, match=refusal):
            user.press(button)
