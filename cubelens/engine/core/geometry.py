"""The orientation in which a scan is shown, and the size of its pixels. The stored pixels never move."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from cubelens.engine.core.parameters import Parameters, parameter


def _pixel_size(label: str, help: str) -> float:
    return parameter(0.0, label=label, help=help, minimum=0, maximum=1e7, unit="mm", lowest="Unknown")


class Geometry(Parameters):
    turns: int = parameter(0, label="Quarter turns", help="Clockwise, after any mirroring", minimum=0, maximum=3)
    mirrored: bool = parameter(False, label="Mirrored", help="Left to right")
    sample_size: float = _pixel_size("Across the line", "The size of a pixel along the camera's line of samples")
    line_size: float = _pixel_size("Along the scan", "How far the stage moves from one line to the next")

    @property
    def pixel_area(self) -> float | None:
        """The area of a pixel in mm², or None unless both of its sizes are known."""
        return self.sample_size * self.line_size or None

    @property
    def stretch(self) -> float:
        """The ratio of a stored pixel's height to its width."""
        return self.line_size / self.sample_size if self.pixel_area else 1.0

    @property
    def shown_stretch(self) -> float:
        """The ratio of a pixel's height to its width, as it is shown."""
        return 1 / self.stretch if self.turns % 2 else self.stretch

    def turned(self, turns: int) -> Geometry:
        """Return the geometry after some more clockwise quarter turns."""
        return replace(self, turns=(self.turns + turns) % 4)

    def flipped(self) -> Geometry:
        """Return the geometry that mirrors the shown image from left to right."""
        return replace(self, mirrored=not self.mirrored, turns=-self.turns % 4)

    def shown(self, image: np.ndarray) -> np.ndarray:
        """Return a view of a (lines, samples, ...) image in the orientation in which it is shown."""
        return np.rot90(image[:, ::-1] if self.mirrored else image, -self.turns)


def round_length(length: float) -> float:
    """Round a length down to 1, 2 or 5 times a power of ten, for a scale bar."""
    power = 10 ** math.floor(math.log10(length))
    return power * max(step for step in (1, 2, 5) if step * power <= length * 1.0001)
