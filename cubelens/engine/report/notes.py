"""Sentences for the user that code can recognise without reading them."""

from typing import Self

NEEDS_ACTION = "needs-action"
"""The code of a note that the user should do something about, and not only know."""


class Note(str):
    """A sentence with a code. A note that no code acts on stays a plain string."""

    code: str

    def __new__(cls, text: str, code: str = "") -> Self:
        note = super().__new__(cls, text)
        note.code = code
        return note


def code_of(note: str) -> str:
    """Return the code of a note, which is empty for a plain sentence."""
    return note.code if isinstance(note, Note) else ""
