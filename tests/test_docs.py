"""The pages under docs/ are true: their examples run, their commands exist and their links lead somewhere."""

import re
import shlex
from pathlib import Path

from cubelens.cli import _command_parser
from cubelens.engine.prototypes.methods import METHODS

ROOT = Path(__file__).parents[1]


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
        assert _command_parser().parse_args(shlex.split(line, comments=True)).run


def test_every_work_that_a_method_cites_has_its_reference():
    for method in METHODS.values():
        cited = set(re.findall(r"\((.*?, \d{4})\)", method.cited.text))
        assert cited
        assert cited == {citation.id for citation in method.cited.citations}


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text("utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name} links to {target}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
                assert anchor in [title.lower().replace(" ", "-") for title in titles], f"{page.name}: {anchor}"
