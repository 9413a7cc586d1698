"""A cache of one value."""

from collections.abc import Callable
from typing import Generic, TypeVar

Kept = TypeVar("Kept")


class Memo(Generic[Kept]):
    """The last thing that was made, such as a pixel sample, for as long as it is asked for with an equal key."""

    def __init__(self) -> None:
        self._kept: tuple[object, Kept] | None = None

    def get(self, key: object, make: Callable[[], Kept]) -> Kept:
        if (kept := self._kept) is None or kept[0] != key:
            kept = self._kept = key, make()
        return kept[1]

    def clear(self) -> None:
        self._kept = None
