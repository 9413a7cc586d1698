"""The words that go with a composed figure, and saving the two together."""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from cubelens.engine.core.errors import CubelensError, file_errors
from cubelens.engine.core.files import Writer, write_files
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.export.methods import run_methods, with_references
from cubelens.engine.model.run import Run
from cubelens.engine.report.citations import Paragraph
from cubelens.engine.report.composition import Composition, Content, Panel

SUFFIXES = (".png", ".svg", ".pdf")
# A full stop ends no sentence within brackets, after an initial, or in "et al."
BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])(?<!\bal\.)(?<!\b[A-Z]\.)\s+(?=[A-Z\d])(?![^()]*\))")


def panel_of_run(run: Run, content: Content, **fields: Any) -> Panel:
    """Make a panel that shows something of a run. With a scan offline, its methods are those of the model alone."""
    is_at_hand = all(result.cube for result in run.scans)
    return Panel(content, methods=run_methods(run) if is_at_hand else run.model.methods(), **fields)


def export_composition(
    composition: Composition, path: Path, *, overwrite: bool = False, progress: Progress = SILENT
) -> list[Path]:
    """Write a figure, and beside it its caption and methods."""
    from cubelens.engine.export.composed_figure import write_composition  # matplotlib takes half a second to import

    if path.suffix.lower() not in SUFFIXES:
        raise CubelensError(f"A figure's name must end in .png, .svg or .pdf, which {path.name} does not.")
    if not composition.panels:
        raise CubelensError("A figure needs at least one panel.")
    words, text = path.with_name(f"{path.stem}_caption.txt"), caption_text(composition).encode()
    writers: dict[str, Writer] = {path.name: partial(write_composition, composition, progress=progress)}
    with file_errors("read", words):
        if not (words.is_file() and words.read_bytes() == text):  # saving in a second format replaces nothing
            writers[words.name] = lambda scratch: scratch.write_bytes(text)
    write_files(path.parent, writers, overwrite=overwrite)
    return [path, words]


def caption_text(composition: Composition) -> str:
    panels, captions = composition.panels, []
    for letter, panel in zip(composition.letters, panels, strict=True):
        words = (panel.caption or panel.shown["title"]).strip()
        sentence = words if words.endswith((".", "!", "?")) or not words else f"{words}."
        captions.append(f"({letter}) {sentence}".strip() if panels[1:] else sentence)
    return with_references(merged(panel.methods for panel in panels), {}, captions)


def merged(paragraphs: Iterable[Paragraph]) -> Paragraph:
    """Join paragraphs, and leave out each sentence that an earlier one of them has said."""
    sentences, citations = list[str](), Paragraph().citations
    for paragraph in paragraphs:
        sentences += [one for one in BETWEEN_SENTENCES.split(paragraph.text) if one and one not in sentences]
        citations |= paragraph.citations
    return Paragraph(" ".join(sentences), citations)
