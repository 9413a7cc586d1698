"""The learning rules of maps. Each yields its weights after every step, so that it can be watched and cancelled."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cubelens.engine.analyses.maps.lattice import Codebook, Lattice, neighbourhood
from cubelens.engine.analyses.maps.plane import Plane
from cubelens.engine.analyses.maps.space import Space, as_prototypes
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.pca import leading_axes
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.statistics import unit_length
from cubelens.engine.prototypes.objective import Objective

SIM_STEPS, FULL_STEPS, PREVIEW_STEPS = 300, 30, 5
LEADING_AXES, LEADING_PIXELS = 31, 1000
PUBLISHED_STEPS = 12_000
SOM_EPOCHS, SOM_PIXELS, SOM_LAST_SIGMA = 24, 3000, 0.5

Steps = Iterator[tuple[float, np.ndarray]]
"""The steps of a rule, each as the share of training that is done and the weights, (units, bands)."""


@dataclass(frozen=True, eq=False)
class Trainer:
    """Trains any number of maps on the same pixels, all from one start."""

    space: Space
    lattice: Lattice
    pixels: Objective
    plane: Plane
    watch: Callable[[Codebook], object] = lambda codebook: codebook
    """The function that turns a half-trained map into a preview."""

    def train(self, pool: np.ndarray, rng: np.random.Generator, progress: Progress) -> np.ndarray:
        """Return the weights, (units, bands), learned from the pixel indices in `pool`, which may repeat."""
        settings = self.space.settings
        sim = self._published if settings.published else self._sim
        rule = self._som if settings.rule == "som" else sim
        for done, weights in rule(pool, rng):
            progress.report(done)
            progress.preview(lambda weights=weights: self.watch(Codebook(self.lattice, weights.astype(float))))  # type: ignore[misc]
        return self.space.normalise(weights.astype(float))

    @cached_property
    def _start_in_plane(self) -> np.ndarray:
        """The units' first places in the plane, half as wide as the data. From a random start, maps end up twisted."""
        return 0.5 * self.lattice.standardised() * self.plane.spreads[:2]

    @cached_property
    def _directions(self) -> np.ndarray:
        """The unit spectra less their mean. This remainder of nearly collinear spectra is safe in single precision."""
        return np.subtract(self.pixels.features, self.plane.mean, out=np.empty(self.pixels.x.shape, np.float32))

    @cached_property
    def _leading(self) -> tuple[np.ndarray, np.ndarray]:
        """The first principal axes together with the mean, as orthonormal columns, and the directions along them."""
        axes = leading_axes(self._directions[:LEADING_PIXELS].astype(float), LEADING_AXES)[1]
        basis = np.linalg.qr(np.column_stack([self.plane.mean, axes]))[0].astype(np.float32)
        return basis, self._directions @ basis

    def _sim(self, pool: np.ndarray, rng: np.random.Generator) -> Steps:
        """Train by SIM or MAX-SIM in batches.

        SIM is the same in any orthonormal basis, so most of its steps are taken along a few principal axes. The last
        ones, in all bands, add what those lack.
        """
        settings, mean = self.space.settings, self.plane.mean.astype(np.float32)
        weights = unit_length(self.plane.mean + self._start_in_plane @ self.plane.axes).astype(np.float32)
        batches = list(enumerate(rng.choice(pool, (SIM_STEPS, settings.batch))))
        rough = SIM_STEPS - FULL_STEPS if settings.power == 2 and len(mean) > 2 * LEADING_AXES else 0
        if rough:
            basis, directions = self._leading
            few = weights @ basis
            for step, drawn in batches[:rough]:
                few = self._sim_step(few, directions[drawn], mean @ basis, step / SIM_STEPS)
                if step % PREVIEW_STEPS == 0:
                    yield step / SIM_STEPS, few @ basis.T
            weights = few @ basis.T
        for step, drawn in batches[rough:]:
            weights = self._sim_step(weights, self._directions[drawn], mean, step / SIM_STEPS)
            yield step / SIM_STEPS, weights

    def _sim_step(self, weights: np.ndarray, u: np.ndarray, mean: np.ndarray, done: float) -> np.ndarray:
        """Move the units by a batch of directions. Neighbours move by the winner's residual, not by their own."""
        settings, w = self.space.settings, weights - mean
        scores = u @ np.ascontiguousarray(w.T)
        scores -= np.einsum("ij,ij->i", w, w) / 2
        winners = scores.argmax(axis=1)
        hits = np.bincount(winners, minlength=len(w)).astype(np.float32)
        won = np.zeros((len(w), len(u)), np.float32)
        won[winners, np.arange(len(u))] = 1
        pulls = won @ _to_power(u - w[winners], settings.power) + settings.tension * hits[:, None] * w
        h = neighbourhood(self._chords, self.lattice.reach ** (1 - done))
        near = (h @ hits)[:, None]
        moves = h @ pulls - settings.tension * near * w
        return unit_length(weights + moves * (0.5 * 0.1**done / (1 + near)))

    @cached_property
    def _chords(self) -> np.ndarray:
        return self.lattice.chords.astype(np.float32)

    def _published(self, pool: np.ndarray, rng: np.random.Generator) -> Steps:
        """Train by the published rule, which takes one pixel at a time and normalises nothing."""
        weights, power = self.plane.mean + self._start_in_plane @ self.plane.axes, self.space.settings.power
        rates = np.geomspace(0.1, 0.005, PUBLISHED_STEPS)
        # A quarter of the longer side, also on a ring, where `Lattice.reach` is narrower.
        widths = -0.5 / np.geomspace(max(max(self.lattice.shape) / 4, 1), 0.7, PUBLISHED_STEPS) ** 2
        squares, drawn = self.lattice.distances[:, :, None] ** 2, rng.choice(pool, PUBLISHED_STEPS)
        for steps in np.split(np.arange(PUBLISHED_STEPS), 100):
            with np.errstate(all="ignore"):
                for x, rate, width in zip(self.pixels.x[drawn[steps]], rates[steps], widths[steps], strict=True):
                    winner = (weights @ x).argmax()
                    residual = x - weights[winner]
                    pull = residual if power == 2 else np.copysign(np.abs(residual) ** (power - 1), residual)
                    weights += np.exp(width * squares[winner]) * (rate * pull)
            if not np.abs(weights).max() < 1e100:
                raise CubelensError("The published rule ran away on these values. It needs data of about unit size.")
            yield steps[0] / PUBLISHED_STEPS, weights

    def _som(self, pool: np.ndarray, rng: np.random.Generator) -> Steps:
        """Train a batch SOM. This is the clustering loop, with the winner's neighbourhood as a pixel's shares."""
        size = min(len(pool), max(SOM_PIXELS, 10 * len(self.lattice)))
        pixels = self.pixels[rng.permutation(pool)[:size]]
        # Only pixels and the measure's own updates are sure to be valid prototypes.
        misses = np.square(self.plane.project(pixels.x)[:, None] - self._start_in_plane).sum(axis=2)
        prototypes, winners = as_prototypes(pixels.x[misses.argmin(axis=0)]), misses.argmin(axis=1)
        for epoch, sigma in enumerate(np.geomspace(self.lattice.reach, SOM_LAST_SIGMA, SOM_EPOCHS)):
            if epoch:
                pixels = self.pixels[rng.permutation(pool)[: size * (4 if epoch == SOM_EPOCHS - 1 else 1)]]
                winners = pixels.costs(prototypes).argmin(axis=1)
            prototypes = pixels.improve(prototypes, neighbourhood(self.lattice.chords, sigma)[winners])
            yield epoch / SOM_EPOCHS, prototypes.spectra


def _to_power(residuals: np.ndarray, power: float) -> np.ndarray:
    """Return  sign(e) |e|^(p - 1)  of the residuals e, scaled back to their size. Unscaled, p = 1 and p = 3 fail."""
    if power == 2:
        return residuals
    pulls = np.sign(residuals) * np.abs(residuals) ** (power - 1)
    return pulls * (np.linalg.norm(residuals) / (np.linalg.norm(pulls) or 1))
