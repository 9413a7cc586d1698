"""Tables and charts that are listed at once, and made only when they are wanted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

Content = TypeVar("Content", covariant=True)


@dataclass(frozen=True)
class Deferred(Generic[Content]):
    title: str
    make: Callable[[], Content]
