"""Help opens the manual, and its tutorial can be followed."""

import re

from PySide6.QtCore import QUrl
from PySide6.QtGui import QTextDocument

from cubelens.gui.shell.manual import FOLDER
from tests.gui.tutorial import follow_tutorial

HEADINGS = {
    "prepare": "Opening and calibrating scans",
    "mask": "Masks",
    "find objects": "Objects, masks and regions",
    "design": "The design of a trial",
    "traits": "The trait table",
    "groups": "Comparing groups",
    "decompose": "Exploring an unknown scan",
    "match": "Match",
    "unmix": "Unmix",
    "cluster": "Clustering",
    "teach": "Teaching classes",
    "train a map": "Lattice maps",
    "predict": "Predicting lab values",
    "compare": "Comparing runs",
}


def top_lines(browser):
    """Return the first two lines in the manual's window, of which the first may be only a margin."""
    block = browser.cursorForPosition(browser.viewport().rect().topLeft()).block()
    return {block.text(), block.next().text()}


def follow_link(user, words):
    """Click the first place on the page that has some words, and return the lines that are then at the top."""
    browser = user.find("manual")
    cursor = browser.document().find(words, 0, QTextDocument.FindFlag.FindCaseSensitively)
    cursor.setPosition(cursor.selectionStart() + 2)
    browser.setTextCursor(cursor)
    user.click(browser, browser.cursorRect().center())
    return top_lines(browser)


def test_help_opens_the_manual_at_the_current_task_and_its_links_work(user):
    assert HEADINGS.keys() == user.task_buttons().keys()
    for task, heading in HEADINGS.items():
        user.begin(task)
        user.choose("Manual")
        assert heading in top_lines(user.find("manual"))
    user.press("Contents")
    assert "Python reference" in follow_link(user, "Python reference")
    assert "ScanResult" in follow_link(user, "ScanResult")
    user.press("Contents")
    follow_link(user, "Glossary")
    assert "Spatial context" in follow_link(user, "Smoothing of the labels")


def test_every_page_is_shown_without_any_markdown_left_over(user):
    user.choose("Manual")
    browser = user.find("manual")
    for page in FOLDER.glob("*.md"):
        browser.setSource(QUrl(page.name))
        text, source = browser.toPlainText(), page.read_text("utf-8")
        assert re.findall(r".*(?:\]\(|```|\|---|^#+ ).*", text, re.MULTILINE) == [], page.name
        assert text.count("\N{OBJECT REPLACEMENT CHARACTER}") == source.count("!["), page.name
        assert re.findall(r"^#+ (.*)", source, re.MULTILINE)[-1] in text, page.name


def test_the_tutorial_gives_what_it_promises_even_after_the_demo(user, demo, tmp_path):
    user.drop(demo)
    tutorial, pictures = (FOLDER / "tutorial.md").read_text("utf-8"), []
    follow_tutorial(user, tmp_path, pictures.append)
    assert pictures == re.findall(r"images/(\w+)\.png", tutorial)
    assert user.sees("scans")
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
    assert "n = 6 plants in each group" in (tmp_path / "figure_caption.txt").read_text("utf-8")
    assert len(user.rows("figure panels")) == 4
    assert len(user.rows("trait table")) == 216
    user.press("Box plot", within=user.find("groups report"))
    (answer,) = re.findall(r"^> (.*)", tutorial, re.MULTILINE)
    assert user.text("groups answer").startswith(answer)

    for trait, answer in {"chlorophyll": "higher in resistant", "water": "no clear difference"}.items():
        user.enter("Trait", trait)
        user.press("Compare groups")
        assert answer in user.text("groups answer").lower()
