"""The pages under docs/ are true: their examples run, their commands exist and their links lead somewhere."""

import re
import runpy
import shlex
from pathlib import Path

from cubelens.cli.parsing import parse
from cubelens.cli.window import open_window
from cubelens.engine.prototypes.methods import METHODS
from cubelens.gui.shell.manual import PAGES, anchor

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
VARYING_END = re.compile(r" (on|in) \d+ scans$|(?<=^Enlarge) .*")  # what the window fills in
NOT_ABOUT_THE_WINDOW = {"api.md", "architecture.md", "development.md", "installing.md", "measurements.md"}


def prose(page):
    """Return the text of a page without its code."""
    return re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)


def test_the_scripting_examples_run(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "scripting.md").read_text("utf-8"), re.DOTALL):
        exec(example.replace('"demo', f'"{demo.as_posix()}'), names)
    assert (tmp_path / "results" / "simulated_tray_1_figure.pdf").exists()


def test_the_commands_in_the_docs_have_only_real_options():
    pages = (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))
    lines = [line for page in pages for line in re.findall(r"^cubelens (.*)", page.read_text("utf-8"), re.MULTILINE)]
    assert lines
    for line in lines:
        assert parse(shlex.split(line, comments=True)).run is not open_window, line


def test_every_work_that_a_method_cites_has_its_reference():
    for method in METHODS.values():
        cited = set(re.findall(r"\((.*?, \d{4})\)", method.cited.text))
        assert cited
        assert cited == {citation.id for citation in method.cited.citations}


def test_links_lead_somewhere():
    pages = (ROOT / "README.md", *DOCS.glob("*.md"))
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^):]+)\)", prose(page))]
    links += [(DOCS / "README.md", link) for link in PAGES.values()]
    broken, targets = [], set()
    for page, link in links:
        name, _, fragment = link.partition("#")
        targets.add(target := page.parent / name if name else page)
        headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE) if fragment and target.exists() else []
        if not target.exists() or (fragment and list(map(anchor, headings)).count(fragment) != 1):
            broken.append(f"{page.name}: {link}")
    assert broken == []
    assert {*DOCS.glob("*.md"), *DOCS.glob("images/*")} - targets == set()


def test_the_controls_that_the_manual_names_exist():
    """The manual sets the names of buttons in bold, and those of fields, pages and menu entries in italics."""
    source = "".join(path.read_text("utf-8") for path in (ROOT / "cubelens").rglob("*.py")).replace("&", "")
    names = {
        (page.name, name)
        for page in DOCS.glob("*.md")
        if page.name not in NOT_ABOUT_THE_WINDOW
        for _, path in re.findall(r"(\*\*?)(\w[^*]*)\1", prose(page))
        for name in " ".join(path.split()).split(" > ")
    }
    assert len(names) > 200
    assert sorted(one for one in names if '"' + VARYING_END.sub("", one[1]) not in source) == []


def test_the_python_reference_is_current():
    made = runpy.run_path(str(DOCS / "api_reference.py"))["page"]()
    is_current = (DOCS / "api.md").read_text("utf-8") == made
    assert is_current, "Run python docs/api_reference.py"
