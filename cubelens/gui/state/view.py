"""What is being looked at, as a value. Changing it is not an edit."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from cubelens.engine.core.measure import Measure
from cubelens.engine.cube.cube import Cube
from cubelens.engine.selection.indices import Index
from cubelens.plugins import registry


@dataclass(frozen=True, eq=False)
class Pixel:
    """A spectrum that the user points at or has pinned."""

    cube: Cube
    line: int
    sample: int
    spectrum: np.ndarray
    membership: float | None = None
    colour: str = ""


@dataclass(frozen=True, eq=False)
class View:
    scan: str | None = None
    run: str | None = None
    band: int | None = None
    index: Index | None = None
    derived: str = ""
    """'membership', 'uncertainty', 'dissimilarity' or 'prediction'. With no band or index either, the composite."""
    output: int = 0
    """Which of a mapping's values."""
    sample: int | None = None
    """A sample of the mapping that is not there to be picked as an object or a region."""
    measure: Measure = field(default_factory=lambda: registry.make_measure(registry.DEFAULT_MEASURE, {}))
    measure_id: str = registry.DEFAULT_MEASURE
    """In the catalogue, where a saved measure goes by its own name."""
    clusters: frozenset[int] = frozenset()
    """The labels that are picked out."""
    regions: frozenset[str] = frozenset()
    object: int | None = None
    pins: tuple[Pixel, ...] = ()
    preparing: bool = False
