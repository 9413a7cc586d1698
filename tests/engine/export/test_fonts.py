"""Names in other scripts. The font is made here, so the tests do not depend on what is installed."""

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from PIL import Image

from cubelens.engine.export import fonts
from cubelens.engine.export.chart_figure import write_charts
from cubelens.engine.export.page import Page
from cubelens.engine.export.text import text_width
from cubelens.engine.report.charts import Chart, Series

NAME = "小麦叶片"
FAMILY = "SolidSquares"


def write_font(path):
    """Each character of the name is a black square."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    for corner in ((0, 900), (900, 900), (900, 0)):
        pen.lineTo(corner)
    pen.closePath()
    glyphs = {".notdef": TTGlyphPen(None).glyph(), "square": pen.glyph()}
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(dict.fromkeys(map(ord, NAME), "square"))
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    builder.setupHorizontalHeader(ascent=900, descent=-100)
    builder.setupNameTable({"familyName": FAMILY, "styleName": "Regular", "psName": FAMILY})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)


@pytest.fixture(autouse=True)
def searches(tmp_path, monkeypatch):
    """The system has a damaged font and ours, both newer than matplotlib's list. Returns a log of the searches."""
    write_font(ours := tmp_path / "ours.ttf")
    (damaged := tmp_path / "damaged.ttf").write_text("Not a font")
    bundled, log = [font for font in font_manager.fontManager.ttflist if "mpl-data" in font.fname], []
    monkeypatch.setattr(font_manager.fontManager, "ttflist", bundled)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: log.append(1) or [str(damaged), str(ours)])
    caches = (fonts._installed_fonts, fonts._families_with)
    for cached in caches:
        cached.cache_clear()
    yield log
    for cached in caches:
        cached.cache_clear()


def write_chart(name, path):
    series = Series(name, "red", np.arange(2), np.arange(2))
    write_charts([Chart(name, name, [series], title=name, x_names=[name, "b"])], name, path, Page(dpi=100))


@pytest.mark.filterwarnings("error:Glyph")
def test_characters_that_the_main_font_lacks_come_from_an_installed_one(tmp_path):
    for suffix in ("png", "svg", "pdf"):
        write_chart(NAME, tmp_path / f"chart.{suffix}")
    black = np.array(Image.open(tmp_path / "chart.png").convert("L")) < 50
    assert black.sum() > 6 * len(NAME) * 80  # the name is there six times, and a square has about 100 pixels
    assert FAMILY.encode() in (tmp_path / "chart.pdf").read_bytes()
    assert f">{NAME}<" in (tmp_path / "chart.svg").read_text("utf-8")


def test_text_is_measured_in_the_font_that_draws_it():
    assert text_width(NAME * 10) == pytest.approx(40 * 10 / 72, rel=0.01)


def test_the_usual_figure_searches_no_fonts(searches, tmp_path):
    write_chart("Größe, хлорофилл (µg/cm², cm⁻¹)", tmp_path / "chart.png")
    assert not searches
