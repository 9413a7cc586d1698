"""The style that all exported figures share, and saving them."""

import io
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from cubelens.engine.core.parallel import POLL_SECONDS, ends_within
from cubelens.engine.export.fonts import MAIN_FONT
from cubelens.engine.export.layout import lay_out, stop_if_cancelled
from cubelens.engine.export.page import PNG_COMPRESSION, USUAL_PAGE, Page
from cubelens.engine.report.page_size import PageSize

WIDTH = USUAL_PAGE.inches
_drawing = threading.Lock()  # matplotlib's style and fonts are shared by all threads


@contextmanager
def saved_figure(
    path: Path, width: float, height: float, *, cropped: bool = False, page: Page = USUAL_PAGE
) -> Iterator[Figure]:
    """Yield a figure in the house style, and save it on leaving. A legend and wrapped titles add to `height`."""
    with house_style(page):
        figure = Figure((width, height), layout="constrained")
        FigureCanvasAgg(figure)  # it keeps one renderer for all the measuring
        yield figure
        lay_out(figure)
    save_figure(figure, path, page, cropped=cropped)


def save_figure(figure: Figure, path: Path, page: PageSize, *, cropped: bool = False) -> None:
    """Save a figure that has been laid out, in the format that the path's suffix names. Call it outside `house_style`.

    Matplotlib cannot be interrupted, so it renders into memory on another thread, which a cancelled job leaves behind.
    """
    kind = path.suffix[1:].lower()
    options: dict[str, Any] = {"pil_kwargs": {"compress_level": PNG_COMPRESSION}} if kind == "png" else {}

    def render() -> bytes:
        content, frame = io.BytesIO(), "tight" if cropped else None
        with house_style(page):
            figure.savefig(content, format=kind, dpi=page.dpi, facecolor="white", bbox_inches=frame, **options)
        return content.getvalue()

    thread = ThreadPoolExecutor(1, "cubelens-figure")
    rendering = thread.submit(render)
    thread.shutdown(wait=False)
    while not ends_within(rendering, POLL_SECONDS):
        stop_if_cancelled()
    path.write_bytes(rendering.result())


@contextmanager
def house_style(page: PageSize) -> Iterator[None]:
    """Set the style for drawing one figure. Text is never read as a formula, and can be edited in SVG and PDF."""
    style = {
        "font.family": MAIN_FONT,
        **dict.fromkeys(("font.size", "axes.titlesize", "figure.titlesize", "figure.labelsize"), page.font_size),
        "text.hinting": "no_hinting",  # so that a text is as wide at any resolution, and in every format
        "text.parse_math": False,
        "text.usetex": False,
        "svg.fonttype": "none",
        "pdf.fonttype": 42,
    }
    with _drawing, matplotlib.rc_context(style):  # type: ignore[arg-type]
        yield
