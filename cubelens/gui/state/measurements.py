"""Things that take a pass through a cube to know. They are worked out in the background, when first asked for."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
from PySide6.QtCore import QObject, Signal

from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.preparation.quality import saturated_pixels
from cubelens.engine.selection.summary import Summary, summarise
from cubelens.gui.state.workers import Worker

Result = TypeVar("Result")


class Measurements(QObject):
    """Each method gives None until its answer has `arrived`."""

    arrived = Signal()

    def __init__(self, parent: QObject, worker: Worker) -> None:
        super().__init__(parent)
        self._worker = worker
        self._known: dict[str, tuple[Hashable, Any]] = {}

    def saturation(self, cube: Cube, kept: np.ndarray) -> np.ndarray | None:
        return self.ask("saturation", kept.tobytes(), lambda progress: saturated_pixels(cube, kept, progress))

    def summary(self, topic: str, cube: Cube, image: PackedImage, count: int = 1) -> Summary | None:
        return self.ask(topic, image, lambda progress: summarise(cube, image.array.astype(np.uint16), count, progress))

    def ask(self, topic: str, question: Hashable, work: Callable[[Progress], Result]) -> Result | None:
        """A new question on a topic cancels the last."""
        if topic not in self._known or self._known[topic][0] != question:
            self._known[topic] = question, None
            self._worker.cancel(topic)

            def done(answer: Result) -> None:
                self._known[topic] = question, answer
                self.arrived.emit()

            self._worker.submit(work, done, key=topic)
        return self._known[topic][1]

    def forget(self) -> None:
        """For when another cube comes into view."""
        for topic in self._known:
            self._worker.cancel(topic)
        self._known.clear()
