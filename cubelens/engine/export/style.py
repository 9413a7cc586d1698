"""What every exported figure shares."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure

WIDTH = 7.2  # inches: two columns of a journal
FONTS = (
    "DejaVu Sans",
    "Noto Sans CJK JP",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Hiragino Sans",
    "Arial Unicode MS",
)


@contextmanager
def saved_figure(path: Path, width: float, height: float, *, cropped: bool = False) -> Iterator[Figure]:
    """A figure in the house style, saved on leaving. Text stays text: no formulas, and editable in SVG and PDF."""
    installed = set(font_manager.get_font_names())
    style = {
        "font.family": [font for font in FONTS if font in installed],
        "font.size": 8,
        "axes.titlesize": 8,
        "text.parse_math": False,
        "text.usetex": False,
        "svg.fonttype": "none",
        "pdf.fonttype": 42,
    }
    with matplotlib.rc_context(style):  # type: ignore[arg-type]
        figure = Figure((width, height), layout="constrained")
        yield figure
        figure.savefig(path, dpi=300, facecolor="white", bbox_inches="tight" if cropped else None)
