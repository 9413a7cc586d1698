"""What the user is looking at, as an immutable value. Changing it is not an edit."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from cubelens.engine.core.measure import DEFAULT_MEASURE, Measure
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.layers import Layer
from cubelens.engine.model.run import ScanResult
from cubelens.engine.selection.indices import Index
from cubelens.plugins import registry


@dataclass(frozen=True, eq=False)
class Reading:
    """What a run's result says about one pixel."""

    result: ScanResult
    label: int
    membership: float | None
    values: dict[Layer, float]
    is_unfamiliar: bool


@dataclass(frozen=True, eq=False)
class Pixel:
    """A spectrum that the user points at or has pinned."""

    cube: Cube
    line: int
    sample: int
    spectrum: np.ndarray
    reading: Reading | None = None
    colour: str = ""


@dataclass(frozen=True, eq=False)
class View:
    scan: str | None = None
    run: str | None = None
    band: int | None = None
    index: Index | None = None
    derived: str = ""
    """The derived map that is shown: 'membership', 'uncertainty', 'dissimilarity', 'layer', or '' for none.

    Without a derived map, a band or an index, the viewer shows the composite.
    """
    layer: int = 0
    """The index of the model's layer that is shown."""
    sample: int | None = None
    """The picked sample of an association mapping, if it cannot be picked as an object or a region."""
    measure: Measure = field(default_factory=lambda: registry.make_measure(DEFAULT_MEASURE, {}))
    measure_id: str = DEFAULT_MEASURE
    """The measure's key in the plugin registry, where a saved measure goes by its own name."""
    clusters: frozenset[int] = frozenset()
    """The labels of the picked clusters."""
    regions: frozenset[str] = frozenset()
    object: int | None = None
    pins: tuple[Pixel, ...] = ()
    preparing: bool = False
