"""What every exported figure shares."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure

from cubelens.engine.export.page import USUAL_PAGE, Page

WIDTH = USUAL_PAGE.inches
FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Hiragino Sans", "Arial Unicode MS")


@contextmanager
def saved_figure(
    path: Path, width: float, height: float, *, cropped: bool = False, page: Page = USUAL_PAGE
) -> Iterator[Figure]:
    """A figure in the house style, saved on leaving. Text stays text: no formulas, and editable in SVG and PDF."""
    installed = set(font_manager.get_font_names())
    style = {
        "font.family": [font for font in FONTS if font in installed],
        "font.size": page.font_size,
        "axes.titlesize": page.font_size,
        "text.parse_math": False,
        "text.usetex": False,
        "svg.fonttype": "none",
        "pdf.fonttype": 42,
    }
    with matplotlib.rc_context(style):  # type: ignore[arg-type]
        figure = Figure((width, height), layout="constrained")
        yield figure
        figure.savefig(path, dpi=page.dpi, facecolor="white", bbox_inches="tight" if cropped else None)
