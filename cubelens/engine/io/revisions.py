"""Notes on the rules that read a file differently than the release of format 1 did."""

from typing import Self


class Revised(str):
    """A note whose `rule` is part of the scan's signature, so that runs made before that rule count as outdated.

    Scans that no such rule touches keep their signatures. A rule's name must therefore never change.
    """

    rule: str

    def __new__(cls, text: str, rule: str = "") -> Self:
        note = super().__new__(cls, text)
        note.rule = rule
        return note
