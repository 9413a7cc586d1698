"""The key of a chart or a picture: a coloured dot before each name."""

import html
from collections.abc import Iterable, Sequence

from PySide6.QtWidgets import QLabel

from cubelens.engine.report.charts import SPAN_COLOUR, Chart, key_of, span_names
from cubelens.gui.widgets.controls import text_label

MAX_KEY_ENTRIES = 12


def key_label(text: str = "") -> QLabel:
    """Make a label for the text of a key."""
    return text_label(text, rich=True)


def key_text(entries: Iterable[tuple[str, str]]) -> str:
    """Format (name, colour) pairs as rich text."""
    return "&nbsp; ".join(
        f"<span style='color: {colour}'>●</span>&nbsp;{html.escape(name).replace(' ', '&nbsp;')}"
        for name, colour in entries
    )


def chart_key_text(charts: Sequence[Chart]) -> str:
    """Format the key that one or more charts share."""
    entries = [(name, series.colour) for name, series in key_of(charts).items()]
    return key_text(entries + [(name, SPAN_COLOUR) for name in span_names(charts)])
