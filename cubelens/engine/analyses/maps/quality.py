"""The measures of how well a map represents some pixels. Lower is better throughout."""

from dataclasses import dataclass

import numpy as np

from cubelens.engine.analyses.maps.lattice import Codebook, neighbourhood, path_lengths
from cubelens.engine.analyses.maps.space import Space, in_degrees
from cubelens.engine.core.statistics import unit_sum
from cubelens.engine.core.wording import percent
from cubelens.engine.prototypes.objective import Objective

TITLES = {
    "quantisation_error": "Quantisation error",
    "topographic_error": "Topographic error",
    "distortion": "Distortion",
    "goodness": "Goodness",
    "dead_share": "Dead share",
}


@dataclass(frozen=True)
class Quality:
    quantisation_error: float
    """The mean distance from a pixel to its winner."""
    topographic_error: float
    """The share of pixels whose best two units are not adjacent."""
    distortion: float
    """The mean squared distance from a pixel to the units around its winner."""
    goodness: float
    """The mean distance from a pixel to its winner, plus the path along the lattice to its second-best unit."""
    dead_share: float
    """The share of units that win no pixel. A collapsed map has no topographic error, so read the two together."""
    pathless_share: float
    """The share of pixels whose best two units lie in different pieces of a graph."""
    degrees: float | None
    """The quantisation error as a mean angle, or None if the map does not compare by angle."""

    @property
    def brief(self) -> str:
        error = f"{self.quantisation_error:.3g}" if self.degrees is None else f"{self.degrees:.3g}°"
        return (
            f"Quantisation error {error}, topographic error {self.topographic_error:.2f}, "
            f"{self.dead_share:.0%} of units dead."
        )

    def __str__(self) -> str:
        text = f"{self.brief} Distortion {self.distortion:.3g}, goodness {self.goodness:.3g}."
        if self.pathless_share:
            text += f" {percent(self.pathless_share)} of pixels fall between unlinked pieces."
        return text


def evaluate_map(codebook: Codebook, pixels: Objective, space: Space) -> Quality:
    """Return the quality of a map on the given pixels."""
    lattice, gaps = codebook.lattice, space.unit_distances(codebook.weights)
    h = unit_sum(neighbourhood(lattice.distances))

    def best_two(piece: slice) -> tuple[np.ndarray, ...]:
        scores, distances = space.compare(pixels[piece], codebook.weights)
        rows, first = np.arange(len(scores)), scores.argmin(axis=1)
        scores[rows, first] = np.inf
        return first, scores.argmin(axis=1), distances[rows, first], np.einsum("ij,ij->i", h[first], distances**2)

    pieces = map(best_two, space.pieces(pixels, codebook.weights))
    first, second, errors, distortions = map(np.concatenate, zip(*pieces, strict=True))
    paths = path_lengths(lattice.edges, gaps[tuple(lattice.edges.T)], len(lattice))
    pathless = np.isinf(paths)
    paths = np.where(pathless, gaps + paths[~pathless].max(), paths)
    return Quality(
        quantisation_error=float(errors.mean()),
        topographic_error=float(np.mean(~lattice.adjacent[first, second] & (first != second))),
        distortion=float(distortions.mean()),
        goodness=float(np.mean(errors + paths[first, second])),
        dead_share=1 - len(np.unique(first)) / len(lattice),
        pathless_share=float(pathless[first, second].mean()),
        degrees=float(in_degrees(errors).mean()) if space.settings.is_spherical else None,
    )


def u_heights(codebook: Codebook, space: Space) -> np.ndarray:
    """Return the U-matrix: each unit's mean distance from its neighbours, in degrees if the map compares by angle."""
    gaps, adjacent = space.unit_distances(codebook.weights), codebook.lattice.adjacent
    with np.errstate(invalid="ignore"):  # a node of a graph may have no neighbour
        return ((in_degrees(gaps) if space.settings.is_spherical else gaps) * adjacent).sum(axis=1) / adjacent.sum(1)
