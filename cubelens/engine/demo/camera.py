"""A simulated 12-bit line-scan camera that saves in Specim's layout."""

from pathlib import Path

import numpy as np

from cubelens.engine.demo.spectra import LAMP, WAVELENGTHS

MAX_COUNT = 4095
REFERENCE_LINES = 24
DEAD_ELEMENTS = 12


class Camera:
    """A sensor with vignetting, stripes, dark current and a few dead elements, which are the same in every capture."""

    def __init__(self, samples: int, rng: np.random.Generator) -> None:
        self._rng = rng
        shape = (samples, len(WAVELENGTHS))
        vignette = 1 - 0.25 * np.linspace(-1, 1, samples)[:, None] ** 2
        stripes = rng.normal(1, 0.04, (samples, 1)) * rng.normal(1, 0.01, shape)
        self._response = (3100 * LAMP * vignette * stripes).astype(np.float32)
        self._response.flat[rng.choice(self._response.size, DEAD_ELEMENTS)] = 0
        self._dark = rng.normal(210, 3, shape).astype(np.float32)

    def counts(self, reflectance: np.ndarray) -> np.ndarray:
        """Return the raw counts for a reflectance cube of (lines, samples, bands), with shot and read noise."""
        signal = reflectance * self._response
        noise = np.sqrt(0.08 * signal + 3.5**2) * self._rng.standard_normal(signal.shape, np.float32)
        return np.clip(np.rint(signal + noise + self._dark), 0, MAX_COUNT).astype(np.uint16)

    def capture(self, folder: Path, reflectance: np.ndarray) -> None:
        """Write `folder/capture/` with the scan and its two references."""
        from spectral.io import envi

        (folder / "capture").mkdir(parents=True)
        white = np.ones((REFERENCE_LINES, *self._response.shape), np.float32)
        header = {
            "description": "SIMULATED by Cubelens; not a measurement",
            "tint": 12.0,
            "wavelength units": "nm",
            "wavelength": [f"{wavelength:.2f}" for wavelength in WAVELENGTHS],
        }
        for prefix, scene in (("", reflectance), ("WHITEREF_", white), ("DARKREF_", 0 * white)):
            path = folder / "capture" / f"{prefix}{folder.name}.hdr"
            envi.save_image(str(path), self.counts(scene), interleave="bil", ext=".raw", metadata=header)
