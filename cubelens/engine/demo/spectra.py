"""Simulated reflectance spectra.

A leaf is a Kubelka-Munk layer with rough absorption bands. It looks plausible, but is not a physical leaf model.
"""

import numpy as np

WAVELENGTHS = np.linspace(397.0, 1003.0, 112, dtype=np.float32)


def _peak(centre: float, width: float) -> np.ndarray:
    return np.exp(-0.5 * ((WAVELENGTHS - centre) / width) ** 2)


def _rise(centre: float, width: float) -> np.ndarray:
    return 1 / (1 + np.exp((centre - WAVELENGTHS) / width))


# Absorption per unit of each constituent, relative to the layer's scattering.
CHLOROPHYLL = 0.22 * _peak(432, 36) + 0.1 * _peak(485, 20) + 0.062 * _peak(612, 48) + 0.17 * _peak(671, 19)
CAROTENOIDS = 2.6 * (1 - _rise(505, 9))
WATER = 0.0011 * _peak(972, 26) + 0.00012 * _peak(840, 30) + 0.0004 * _rise(940, 20)
BROWNING = 17 * np.exp((400 - WAVELENGTHS) / 165)

TRAY = 0.052 + 0.012 * _peak(455, 55) - 0.008 * _rise(720, 90)
TAPE = 0.09 + 0.36 * _peak(462, 42) + 0.3 * _rise(810, 25)
PAD = 0.5 + 0.00002 * (WAVELENGTHS - 700)
LAMP = 0.006 + _peak(690, 170) * _rise(432, 9) * (1 - _rise(975, 8))
"""The spectrum of a halogen lamp as a silicon sensor sees it, with little light left at either end."""


def leaf_reflectance(chlorophyll: np.ndarray, water: np.ndarray, browning: np.ndarray) -> np.ndarray:
    """Return the reflectance of leaf pixels as (pixels, bands).

    Chlorophyll is in µg/cm², water is in % of fresh weight, and browning runs from 0 to 1.
    """
    amounts = np.stack([chlorophyll, water, browning, 1 - browning], axis=1).astype(np.float32)
    absorption = 0.26 + amounts @ np.array([CHLOROPHYLL, WATER, BROWNING, CAROTENOIDS], np.float32)
    return 0.012 + 1 + absorption - np.sqrt(absorption * (absorption + 2))
