"""A simulated tray of leaves: what lies where, and how it is lit."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from cubelens.engine.demo import spectra

SHAPE = (372, 512)
ROWS, COLUMNS = 3, 4
MATERIALS = ("Tray", "Leaf", "Vein", "Lesion", "Calibration pad", "Tape")
TRAY, LEAF, VEIN, LESION, PAD, TAPE = range(1, 7)

# Each genotype has a mean chlorophyll content, a mean water content and a mean number of lesions.
GENOTYPES = {"resistant": (46, 80, 1.0), "wild type": (39, 76, 3.0), "susceptible": (32, 70, 5.5)}


@dataclass(frozen=True)
class Leaf:
    genotype: str
    chlorophyll: float
    water: float


class Tray:
    """A tray of random leaves, with images of its ground truth. Leaves are numbered from 1 in reading order."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self.leaves: list[Leaf] = []
        self.materials = np.full(SHAPE, TRAY, np.uint8)
        self.leaf_numbers = np.zeros(SHAPE, np.uint8)
        self.chlorophyll = np.zeros(SHAPE, np.float32)
        self.water = np.zeros(SHAPE, np.float32)
        self._browning = np.zeros(SHAPE, np.float32)
        self._relief = np.ones(SHAPE, np.float32)
        self._y, self._x = np.indices(SHAPE, dtype=np.float32)
        self._mottle = self._texture(7)
        self._ragged = self._texture(2)
        self.materials[130:242, 470:500] = PAD
        for row, column in np.ndindex(ROWS, COLUMNS):
            self._lay_leaf(66 + 120 * row + rng.normal(0, 2), 66 + 110 * column + rng.normal(0, 3))
        self.light = self._light()

    def reflectance(self) -> np.ndarray:
        """Return the reflectance as (lines, samples, bands), before any shade is applied."""
        cube = np.empty((*SHAPE, len(spectra.WAVELENGTHS)), np.float32)
        cube[:] = spectra.TRAY
        cube[self.materials == PAD] = spectra.PAD
        cube[self.materials == TAPE] = spectra.TAPE
        leaf = self.leaf_numbers > 0
        cube[leaf] = spectra.leaf_reflectance(self.chlorophyll[leaf], self.water[leaf], self._browning[leaf])
        return cube

    def _texture(self, grain: float) -> np.ndarray:
        """Return smooth noise of unit variance, whose features are about `grain` pixels wide."""
        texture = gaussian_filter(self._rng.standard_normal(SHAPE, np.float32), grain)
        return texture / texture.std()

    def _lay_leaf(self, centre_y: float, centre_x: float) -> None:
        rng = self._rng
        genotype = str(rng.choice(list(GENOTYPES)))
        chlorophyll, water, lesions = GENOTYPES[genotype]
        leaf = Leaf(genotype, round(rng.normal(chlorophyll, 3.5), 1), round(rng.normal(water, 4), 1))
        self.leaves.append(leaf)

        # The leaf's own frame: `along` runs from 0 at its base to 1 at its tip; `across` is in pixels.
        angle, length, half_width = rng.normal(0.45, 0.14), rng.uniform(94, 102), rng.uniform(32, 38)
        dy, dx = centre_y - 8 - self._y, self._x - centre_x
        along = (dy * np.cos(angle) + dx * np.sin(angle)) / length + 0.5
        across = dx * np.cos(angle) - dy * np.sin(angle) - rng.normal(0, 14) * (along - 0.5) ** 2
        inner = np.clip(along, 0, 1)
        outline = half_width * 2.6 * inner**0.55 * (1 - inner) ** 0.95 * (1 + 0.05 * (along * 17 % 1))
        blade = np.abs(across) < outline
        tape = (np.abs(across) < 13) & (np.abs(along + 0.115) < 0.045)
        stalk = (np.abs(across) < 1.6) & (along > -0.1) & (along < 0.05) & ~tape
        rib = (along - 0.011 * np.abs(across) ** 0.93) * 7 + 0.25 * (across > 0)
        side_vein = (np.abs(rib % 1 - 0.5) < 0.055) & (np.abs(across) < 0.82 * outline)
        vein = stalk | blade & (side_vein | (np.abs(across) < 1.9 - 1.3 * along))
        whole = blade | stalk

        depth = np.full(SHAPE, -np.inf, np.float32)  # pixels inside the nearest lesion's edge
        for _ in range(rng.poisson(lesions)):
            y, x = rng.choice(np.argwhere(np.abs(across) < outline - 6))
            distance = np.hypot(self._y - y, self._x - x)
            depth = np.maximum(depth, rng.uniform(4, 10) + 0.8 * self._ragged - distance)
        lesion = blade & (depth > 0)

        greenness = (1 + 0.04 * self._mottle) * (1 - 0.3 * np.exp(np.minimum(depth, 0) / 1.5))
        greenness /= greenness[blade & ~vein & ~lesion].mean()  # the lab measures healthy blade
        self.materials[tape] = TAPE
        self.materials[whole] = np.select([lesion, vein], [LESION, VEIN], LEAF)[whole]
        self.leaf_numbers[whole] = len(self.leaves)
        self.chlorophyll[whole] = np.select([lesion, vein], [1.5, 9.0], leaf.chlorophyll * greenness)[whole]
        self.water[whole] = np.where(lesion, 15, leaf.water)[whole]
        self._browning[lesion] = np.minimum(0.55 + 0.05 * depth[lesion], 0.9)
        self._relief[blade] = (0.95 + 0.1 * across / half_width + 0.04 * np.cos(2 * np.pi * rib))[blade]

    def _light(self) -> np.ndarray:
        """Return the share of full light at each pixel.

        It combines the leaves' relief, their shadows, and a broad band of shade that halves the light.
        """
        leaf = self.leaf_numbers > 0
        shadow = gaussian_filter(np.roll(leaf, (4, 3), axis=(0, 1)).astype(np.float32), 2.5) * ~leaf
        band = self._y + self._rng.uniform(0.3, 0.6) * (self._x - SHAPE[1] / 2) - self._rng.uniform(130, 240)
        return self._relief * (1 - 0.35 * shadow) * (1 - 0.5 * np.exp(-((band / 48) ** 4)))
