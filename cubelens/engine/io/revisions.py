"""This module lists the rules that read a file differently than the release of format 1 did."""

from enum import StrEnum


class Revision(StrEnum):
    """The code of a note that says that such a rule was applied.

    These codes are hashed into the scan's signature, so that runs made before the rule count as outdated. Scans that no
    such rule touches keep their signatures. A value must therefore never change.
    """

    BINARY_HEADER = "binary header"
    DARK_LINES = "dark lines"
    EXPOSURE = "exposure"
    FILL = "fill"
    GAIN = "gain"
    QUANTITY = "quantity"
    REFERENCES_INSIDE = "references inside"
    SATURATION = "saturation"
    SCALE = "scale"
    STALE_SCALE = "stale scale"
    WAVELENGTHS = "wavelengths"
