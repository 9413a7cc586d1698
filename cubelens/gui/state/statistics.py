"""Statistics that take a pass through a cube. They are computed in the background when they are first requested."""

from collections.abc import Callable, Hashable, Sequence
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


class StatisticsCache(QObject):
    """The statistics of the cube in view. A method returns None until its result is there and `ready` is emitted."""

    ready = Signal()

    def __init__(self, parent: QObject, worker: Worker) -> None:
        super().__init__(parent)
        self._worker = worker
        self._known: dict[str, tuple[Hashable, Any]] = {}

    def saturation(self, cube: Cube, kept: np.ndarray) -> np.ndarray | None:
        return self.request("saturation", kept.tobytes(), lambda progress: saturated_pixels(cube, kept, progress))

    def summary(self, topic: str, cube: Cube, image: PackedImage, labels: Sequence[int] = (1,)) -> Summary | None:
        """Summarise some labels of an image, in their order. Only the lines on which they lie are read."""

        def work(progress: Progress) -> Summary:
            rows = np.zeros(max(int(image.array.max()), *labels) + 1, np.min_scalar_type(len(labels)))
            rows[list(labels)] = np.arange(1, len(labels) + 1)
            renumbered = np.vstack([rows.take(lines) for lines in np.array_split(image.array, 64)])
            return summarise(cube, renumbered, len(labels), progress)

        return self.request(topic, (image, tuple(labels)), work)

    def request(self, topic: str, arguments: Hashable, work: Callable[[Progress], Result]) -> Result | None:
        """Return the result on a topic, starting `work` if the `arguments` are new. That cancels the earlier work."""
        if topic not in self._known or self._known[topic][0] != arguments:
            self._known[topic] = arguments, None
            self._worker.cancel(topic)

            def done(result: Result) -> None:
                self._known[topic] = arguments, result
                self.ready.emit()

            self._worker.submit(work, done, key=topic)
        return self._known[topic][1]

    def clear(self) -> None:
        """Drop all results and cancel their work, for when another cube comes into view."""
        for topic in self._known:
            self._worker.cancel(topic)
        self._known.clear()
