"""The manual, readable on a camera's PC that has no network."""

import re
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QImage, QTextBlock, QTextCursor, QTextDocument, QTextTable
from PySide6.QtWidgets import QDialog, QTextBrowser, QWidget

import cubelens
from cubelens.gui.widgets.controls import button, column, row
from cubelens.gui.widgets.dialogs import resize_within_screen

PACKAGE = Path(cubelens.__file__).parent
FOLDER = PACKAGE / "manual" if (PACKAGE / "manual").is_dir() else PACKAGE.parent / "docs"  # installed, or a checkout
CONTENTS = "README.md"
PAGES = {
    "prepare": "scans.md",
    "mask": "objects.md#masks",
    "objects": "objects.md",
    "design": "design.md",
    "traits": "traits.md",
    "groups": "groups.md",
    "decompose": "exploring.md",
    "match": "exploring.md#match",
    "unmix": "exploring.md#unmix",
    "cluster": "clustering.md",
    "teach": "teaching.md",
    "map": "maps.md",
    "associate": "association.md",
    "compare": "comparing.md",
}


def anchor(heading: str) -> str:
    """Return the name by which a link refers to a heading, as GitHub makes it."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


class Browser(QTextBrowser):
    def __init__(self) -> None:
        super().__init__(openExternalLinks=True)
        self.document().setDocumentMargin(18)
        self.sourceChanged.connect(self._polish_page)

    def loadResource(self, kind: int, name: QUrl | str) -> object:
        """Scale screenshots down to the width of the page, since Qt would show them at their full size."""
        if kind != QTextDocument.ResourceType.ImageResource.value:
            return super().loadResource(kind, name)
        image, ratio = QImage(str(FOLDER / "images" / QUrl(name).fileName())), self.devicePixelRatio()
        width = min(image.width(), self.viewport().width() - 70)
        image = image.scaledToWidth(round(width * ratio), Qt.TransformationMode.SmoothTransformation)
        image.setDevicePixelRatio(ratio)
        return image

    def _polish_page(self, source: QUrl) -> None:
        """Space the page out and scroll to the linked heading, since Qt's Markdown is cramped and has no anchors."""
        (editing := QTextCursor(self.document())).beginEditBlock()  # so that the page is laid out once
        for table in self.document().rootFrame().childFrames():
            if isinstance(table, QTextTable):
                style = table.format()
                style.setCellPadding(4)
                style.setBottomMargin(10)
                table.setFormat(style)
        headings: dict[str, QTextBlock] = {}
        block = self.document().begin()
        while block.isValid():
            if (spacing := block.blockFormat()).headingLevel():
                spacing.setTopMargin(16)
                spacing.setBottomMargin(6)
                QTextCursor(block).setBlockFormat(spacing)
                headings.setdefault(anchor(block.text()), block)
            block = block.next()
        editing.endEditBlock()
        if source.fragment() in headings:
            self.moveCursor(QTextCursor.MoveOperation.End)
            self.setTextCursor(QTextCursor(headings[source.fragment()]))


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Cubelens manual")
        resize_within_screen(self, 900, 900)
        self.browser = Browser()
        back, contents = button("Back", self.browser.backward), button("Contents", lambda: self.show_page(CONTENTS))
        back.setEnabled(False)
        self.browser.backwardAvailable.connect(back.setEnabled)
        self.setLayout(column(row(back, contents, None), self.browser, margin=8))

    def show_page(self, link: str) -> None:
        """Show a page by its file's name, which may be followed by # and the anchor of a heading."""
        self.show()
        self.raise_()
        self.browser.setSource(QUrl.fromLocalFile(FOLDER / CONTENTS).resolved(QUrl(link)))
