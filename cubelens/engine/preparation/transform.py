"""The contract that every step of spectral preprocessing keeps, built in or not.

Throughout, `x` is (pixels, bands) in double precision. Band positions are in the unit of the scan's axis.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cubelens.engine.core.plugin import Plugin
from cubelens.engine.cube.cube import Cube
from cubelens.engine.report.citations import Paragraph

Segments = list[np.ndarray]
"""The band positions, with one array for each series of bands that has no gap."""


@dataclass(frozen=True, eq=False)
class Stage:
    """A transform that has been set up for particular bands, as its `for_bands` returns it.

    Parameters
    ----------
    apply : callable
        A function from spectra of (pixels, bands) to the new spectra.
    segments : list of ndarray
        The positions of the new bands, with an array for each series of them that has no gap.
    notes : tuple of str, optional
        Sentences for the model's notes, such as how many bands were lost.

    Examples
    --------
    >>> from cubelens.plugins import Stage
    >>> every_other = Stage(lambda x: x[:, ::2], [np.array([500.0, 700.0])])
    >>> every_other.apply(np.array([[1.0, 2.0, 3.0]]))
    array([[1., 3.]])
    """

    apply: Callable[[np.ndarray], np.ndarray]
    segments: Segments
    notes: tuple[str, ...] = ()


class Transform(Plugin):
    """The base of every step that changes spectra before they are analysed.

    A subclass needs only an `id`, a `label` and `apply`. Its settings are fields that are declared with `parameter`. It
    is called on small pieces, from several threads, so it must keep no state.

    Attributes
    ----------
    id : str
        The name in saved runs and commands, in lower-case letters, digits and hyphens.
    label : str
        The name of the step, as it stands within a sentence.
    summary : str
        One line on what the step is good for.
    goes_negative : bool
        Whether the result swings below zero, which rules out the measures that need positive spectra.
    normalises : bool
        Whether the result is the same however bright a pixel is. This implies `magnifies_dark`.
    magnifies_dark : bool
        Whether the noise of dark pixels is magnified, so that pixels without signal must be set aside.

    Examples
    --------
    >>> from cubelens.plugins import Transform
    >>> class Centring(Transform):
    ...     id, label, goes_negative = "centring", "centring", True
    ...
    ...     def apply(self, x, wavelengths):
    ...         return x - x.mean(axis=1, keepdims=True)
    >>> Centring().apply(np.array([[1.0, 3.0]]), np.array([500.0, 600.0]))
    array([[-1.,  1.]])
    """

    noun = "transform"
    goes_negative: ClassVar[bool] = False
    normalises: ClassVar[bool] = False
    magnifies_dark: ClassVar[bool] = False
    keeps_precision: ClassVar[bool] = False
    """Whether it may be given single precision. It must then return a new array, and leave its argument as it is."""
    needs_reference: ClassVar[str] = ""
    """If it is set up by `for_reference`, the field of the `Preparation` that holds what it learned in training."""

    def apply(self, x: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Return the transformed spectra on the same bands, with NaN in each row that has no result.

        A row's result must not depend on the other rows, because a scan arrives in blocks, on several threads.
        """
        raise NotImplementedError

    def for_bands(self, segments: Segments) -> Stage:
        """Set the transform up for these bands. Override this instead of `apply` to change bands or to precompute."""
        positions = np.concatenate(segments)
        return Stage(lambda x: self.apply(x, positions), segments)

    def for_reference(self, segments: Segments, reference: np.ndarray) -> Stage:
        """Set up a transform that `needs_reference`."""
        raise NotImplementedError

    def check(self, cubes: Sequence[Cube]) -> None:
        """Raise a `CubelensError` if the transform makes no sense for these scans."""

    def methods(self) -> Paragraph:
        """Return the phrase that follows "Spectra were prepared by" in a methods paragraph."""
        return Paragraph(self.title)

    @property
    def title(self) -> str:
        """The label with the names and values of its parameters."""
        values = ", ".join(f"{label}: {value}" for label, value in self.labelled().items())
        return f"{self.label} ({values})" if values else self.label

    @property
    def result_name(self) -> str:
        """The word that messages use for a result that goes negative, as in "SNV spectra go below zero"."""
        return self.label
