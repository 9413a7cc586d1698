"""Facts about a scan that a user should know before trusting it."""

import numpy as np

from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import counted, percent
from cubelens.engine.cube.cube import Cube
from cubelens.engine.report.notes import NEEDS_ACTION, Note

MAX_SATURATED = 0.001  # of the pixels; a little glare saturates fewer


def size_text(cube: Cube) -> str:
    lines, samples, bands = cube.shape
    return f"{counted(lines, 'line')} × {counted(samples, 'sample')}, {counted(bands, 'band')}"


def saturated_pixels(cube: Cube, kept: np.ndarray, progress: Progress = SILENT) -> np.ndarray | None:
    """Mark the pixels in which any kept band is saturated, as (lines, samples), or return None if none is."""
    if cube.ceiling is None:
        return None
    saturated = np.zeros(cube.shape[:2], bool)
    for lines in cube.raster.blocks():
        progress.report(lines.start / cube.shape[0])
        stored = cube.raster.read(lines)
        if not stored.max() < cube.ceiling:
            saturated[lines] = (cube.is_saturated(stored) & kept).any(axis=2)
    return saturated if saturated.any() else None


def saturation_notes(saturated: np.ndarray | None) -> list[str]:
    if saturated is None:
        return []
    count = np.count_nonzero(saturated)
    note = f"{counted(count, 'pixel')} ({percent(count / saturated.size)}) saturated in one band or more."
    return [Note(note, NEEDS_ACTION) if count > MAX_SATURATED * saturated.size else note]
