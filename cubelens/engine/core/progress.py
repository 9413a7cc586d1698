"""The one object through which long work reports and is cancelled."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import TypeVar

from cubelens.engine.core.errors import Cancelled

Item = TypeVar("Item")


@dataclass(frozen=True)
class Progress:
    """The progress of a job or of one of its steps."""

    listener: Callable[[float, str], None] | None = None
    """The function that is told the fraction done and what is being done."""
    watcher: Callable[[Callable[[], object]], None] | None = None
    """The function that is offered previews. It calls what it is given only if it wants one."""
    _stop: threading.Event = field(default_factory=threading.Event)
    _start: float = 0.0
    _width: float = 1.0
    _message: str = ""

    def report(self, fraction: float) -> None:
        """Report the fraction of this part that is done. Raise `Cancelled` once `cancel` has been called."""
        if self.cancelled:
            raise Cancelled
        if self.listener:
            self.listener(self._start + fraction * self._width, self._message)

    def preview(self, make: Callable[[], object]) -> None:
        """Offer a preview of the work so far. `make` is called only if the preview is wanted now."""
        if self.watcher:
            self.watcher(make)

    def part(self, start: float, end: float, message: str = "") -> Progress:
        """Return the progress of a step that takes the stretch from `start` to `end` of this one."""
        offset, width = self._start + start * self._width, (end - start) * self._width
        return replace(self, _start=offset, _width=width, _message=message or self._message)

    def step(self, index: int, count: int, message: str = "") -> Progress:
        """Return the progress of one of `count` equal steps."""
        return self.part(index / count, (index + 1) / count, message)

    def each(self, items: Sequence[Item]) -> Iterator[tuple[Item, Progress]]:
        """Yield each item with the progress of its own equal step. Once cancelled, stop between items."""
        for index, item in enumerate(items):
            self.report(index / len(items))
            yield item, self.step(index, len(items))

    def muted(self) -> Progress:
        """Return a progress that reports nothing but can still be cancelled, for work that runs side by side."""
        return replace(self, listener=None, watcher=None)

    def cancel(self) -> None:
        self._stop.set()

    @property
    def cancelled(self) -> bool:
        return self._stop.is_set()


SILENT = Progress()

_conditions: ContextVar[tuple[Callable[[float], bool], ...]] = ContextVar("conditions", default=())


@contextmanager
def giving_up_when(condition: Callable[[float], bool]) -> Iterator[None]:
    """Say when to stop waiting for code that takes no `Progress`, such as a plugin's.

    `condition` is given the seconds that one call has lasted. Those of enclosing blocks still apply.
    """
    token = _conditions.set((*_conditions.get(), condition))
    try:
        yield
    finally:
        _conditions.reset(token)


def should_give_up(seconds: float) -> bool:
    """Return whether to stop waiting for a call that has lasted `seconds`."""
    return any(condition(seconds) for condition in _conditions.get())
