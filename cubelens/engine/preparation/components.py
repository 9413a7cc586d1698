"""The components of some spectra, by PCA or by the minimum noise fraction (MNF), and denoising by the first of them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.parallel import serial_blas
from cubelens.engine.core.parameters import parameter
from cubelens.engine.core.pca import pca, shrunken_root
from cubelens.engine.core.wording import counted
from cubelens.engine.preparation.transform import Segments, Stage, Transform
from cubelens.engine.report.citations import GREEN_1988, Citation, Paragraph

if TYPE_CHECKING:
    from cubelens.engine.preparation.sampling import PixelSample

HOTELLING_1933 = Citation(
    "Hotelling, 1933",
    "Hotelling H (1933). Analysis of a complex of statistical variables into principal components. Journal of "
    "Educational Psychology 24, 417–441.",
)
METHODS = {"pca": "PCA", "mnf": "MNF"}
CITED = {
    "pca": Paragraph.of("principal component analysis (", HOTELLING_1933, ")"),
    "mnf": Paragraph.of("the minimum noise fraction (", GREEN_1988, "), with the noise taken from diagonal neighbours"),
}
MAX_COMPONENTS = 50
LEAST_NOISE = 1e-10  # of all the noise, in any one direction; it only keeps the covariance invertible


@dataclass(frozen=True, eq=False)
class Components:
    mean: np.ndarray
    loadings: np.ndarray
    """The weights that turn a spectrum less the mean into scores, as (components, bands)."""
    patterns: np.ndarray
    """What each score adds to a spectrum, in the same shape. For PCA these are the loadings."""
    explained: np.ndarray
    """Each component's share of the variance, which for MNF is measured in units of the noise."""

    @classmethod
    def of(cls, sample: PixelSample, method: str, count: int) -> Components:
        """Find up to `count` components. For MNF, the sample must have been drawn with neighbours."""
        with serial_blas():
            loadings, patterns, explained = _mnf(sample, count) if method == "mnf" else _pca(sample.values, count)
        # A component has no sign of its own, so its largest weight is made positive.
        signs = np.sign(np.take_along_axis(loadings, np.abs(loadings).argmax(axis=1)[:, None], axis=1))
        return cls(sample.values.mean(axis=0), signs * loadings, signs * patterns, explained)

    @property
    def rows(self) -> np.ndarray:
        """The mean, the loadings and the patterns as the rows of one array, which `Denoising` is set up with."""
        return np.vstack([self.mean, self.loadings, self.patterns])


def _pca(x: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the loadings, patterns and explained shares of the first principal components."""
    mean, axes, variances = pca(x, count)
    if not len(variances):
        raise CubelensError("These spectra are all the same, so they have no components.")
    return axes.T, axes.T, variances * len(x) / np.einsum("ij,ij->", centred := x - mean, centred)


def _mnf(sample: PixelSample, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return what `_pca` does for MNF, which is the PCA of spectra whose noise has been made white."""
    from scipy.linalg import solve_triangular

    x, paired = sample.values, sample.paired
    if not len(paired):
        raise CubelensError(
            "MNF needs more pairs of neighbouring pixels, and a table or a single line has none. Choose PCA."
        )
    if len(paired) <= x.shape[1] and len(paired) <= (rank := len(pca(x)[2])):
        raise CubelensError(
            f"MNF needs more pairs of neighbouring pixels than the {rank} directions in which the spectra vary, and "
            f"there are {len(paired)}. Choose PCA."
        )
    with serial_blas(with_scipy=True):
        steps = x[paired] - sample.neighbours[paired]
        steps -= steps.mean(axis=0)
        noise = steps.T @ steps / (2 * max(len(steps) - 1, 1))
        root = shrunken_root(noise, LEAST_NOISE, x.var(axis=0).sum())
        axes, _, explained = _pca(solve_triangular(root, x.T, lower=True).T, count)
        return solve_triangular(root, axes.T, lower=True, trans="T").T, axes @ root.T, explained


class Denoising(Transform):
    """Rebuild each spectrum from its first components."""

    label = "denoising"
    needs_reference = "components"
    count: int = parameter(1, label="Components", minimum=1)
    method: str = parameter("pca", label="Method", choices=METHODS)

    def for_bands(self, segments: Segments) -> Stage:
        """Change nothing, as is needed while the components are being found."""
        return Stage(lambda x: x, segments)

    def for_reference(self, segments: Segments, reference: np.ndarray) -> Stage:
        mean, (loadings, patterns) = reference[0], np.split(reference[1:], 2)
        return Stage(lambda x: (x - mean) @ loadings.T @ patterns + mean, segments)

    def methods(self) -> Paragraph:
        return Paragraph.of(f"keeping the first {counted(self.count, 'component')} of ", CITED[self.method])
