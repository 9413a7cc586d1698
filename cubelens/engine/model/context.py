"""Spatial context: memberships flow between neighbouring pixels, but not across an edge in the spectra.

A majority filter would erase veins and specks along with the noise. Here two neighbours exchange memberships only as
far as their spectra are alike.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cubelens.engine.core.parameters import parameter
from cubelens.engine.core.pca import principal_axes
from cubelens.engine.core.statistics import row_means
from cubelens.engine.preparation.sampling import PixelSample
from cubelens.engine.preparation.wide_bands import COARSE_BANDS
from cubelens.engine.report.citations import Paragraph

STEPS = 10  # memberships travel one pixel a step, so this many lines around a pixel decide its label
RATE = 0.2
SCORES = 4
MIN_PAIRS = 20
MAX_REACH = 0.1  # of the total variance; it keeps materials apart in an image whose neighbours are unrelated
CONTEXT_METHODS = Paragraph(
    f" Memberships were then smoothed by {STEPS} steps of diffusion between neighbouring pixels, "
    "which stops at spectral edges."
)


def context_parameter(default: float, *, advanced: bool = False) -> float:
    return parameter(
        default,
        label="Context",
        help="Lets neighbouring pixels with like spectra agree on a label, which clears speckle and keeps edges. "
        "The larger it is, the less alike they need be; 2 is usual",
        minimum=0,
        maximum=10,
        lowest="Off",
        step=1,
        advanced=advanced,
    )


@dataclass(frozen=True, eq=False)
class Context:
    """What counts as an edge. It is fixed with the model, so that every block of every scan is treated alike."""

    axes: np.ndarray
    """The directions in which an edge is sought, as (wide bands, scores). A step of 1 along them is an edge."""

    @classmethod
    def of(cls, sample: PixelSample, strength: float) -> Context | None:
        """Set an edge at `strength` times the usual squared step between neighbours. A table has no context."""
        if not strength or len(paired := sample.paired) < MIN_PAIRS:
            return None
        roots = _wide_roots(sample.values[paired])
        variances, axes = principal_axes(np.atleast_2d(np.cov(roots.T)))
        steps = (roots - _wide_roots(sample.neighbours[paired])) @ axes[:, :SCORES]
        total = variances[:SCORES].sum()
        reach = np.clip(strength * np.median(np.square(steps).sum(axis=1)), 1e-9 * total, MAX_REACH * total)
        return cls(axes[:, :SCORES] / np.sqrt(reach)) if total > 0 else None

    def scores(self, x: np.ndarray) -> np.ndarray:
        """Return the scores along the `axes` of the prepared spectra `x`, as (pixels, scores)."""
        return _wide_roots(x) @ self.axes


def diffuse(memberships: np.ndarray, scores: np.ndarray, usable: np.ndarray) -> None:
    """Smooth `memberships` in place. Like the `scores`, they are (layers, pixels), for the image `usable`."""
    (lines, samples), usable = usable.shape, usable.ravel()
    # In the flattened image, the neighbour to the right is 1 further on, and the one below is `samples` further.
    rates = {}
    for shift in {1, samples} if lines > 1 else {1}:
        steps = np.square(scores[:, shift:] - scores[:, :-shift]).sum(axis=0)
        rates[shift] = RATE * np.exp(-steps) * (usable[shift:] & usable[:-shift])
        rates[shift][rates[shift] < 1e-9] = 0  # denormal numbers are slow
    if samples > 1:
        rates[1][samples - 1 :: samples] = 0
    for image in memberships:
        for _ in range(STEPS):
            flows = {shift: (image[shift:] - image[:-shift]) * rate for shift, rate in sorted(rates.items())}
            for shift, flow in flows.items():
                image[:-shift] += flow
                image[shift:] -= flow


def _wide_roots(x: np.ndarray) -> np.ndarray:
    """Return the roots of the spectra in wide bands. Under the root, dark and bright pixels have about one noise."""
    parts = np.array_split(x, min(x.shape[1], COARSE_BANDS), axis=1)
    wide = np.transpose([row_means(part) for part in parts]).astype(float)
    return np.sign(wide) * np.sqrt(np.abs(wide))
