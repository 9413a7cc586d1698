"""Scans for timing, as the raw counts of a simulated camera, with shade and noise.

Their spectra are those of a real scene where the test data is at hand, and otherwise simulated mixtures.
"""

import os
import re
import shutil
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.ndimage import gaussian_filter, zoom
from scipy.special import softmax

SAMPLES, BANDS, REFERENCE_LINES, MATERIALS = 1000, 224, 50, 12
WAVELENGTHS = np.linspace(400, 1000, BANDS)
AXES = {"bil": (0, 2, 1), "bip": (0, 1, 2), "bsq": (2, 0, 1)}


REAL_SCENES = {
    "aviris": ("a_hsi_img_for_VI_demo.mat", "hsi_img", 10_000),
    "campus": ("an_hsi_image_sub_for_demo.mat", "hsi_img_sub", 1),
}


def real_spectra(name, lines, seed):
    """Return a function from a line to its reflectance: a small real scene, stretched to the bands and mirrored."""
    file, key, scale = REAL_SCENES[name]
    cube = loadmat(Path(os.environ["CUBELENS_TEST_DATA"], "matlab", file))[key].astype(np.float32) / scale
    cube = zoom(np.roll(cube, 7 * seed, axis=0), (1, 1, BANDS / cube.shape[2]), order=1)
    rows, columns = (
        np.pad(np.arange(own).repeat(2), (0, wanted), "symmetric")[:wanted]
        for own, wanted in zip(cube.shape, (lines, SAMPLES), strict=False)
    )
    return lambda line: cube[rows[line], columns]


def simulated_spectra(lines, rng):
    spectra = gaussian_filter(np.random.default_rng(0).normal(size=(MATERIALS, BANDS)), (0, 14))
    spectra = (0.3 * np.exp(0.4 * spectra / spectra.std())).astype(np.float32)
    fields = smooth_fields(lines, MATERIALS, rng)
    return lambda line: softmax(4 * fields[line], axis=1) @ spectra


def smooth_fields(lines, count, rng):
    fields = gaussian_filter(rng.standard_normal((lines, SAMPLES, count), np.float32), (25, 25, 0))
    return fields / fields.std()


def write_scan(folder, lines=1000, interleave="bil", seed=0, scene="aviris"):
    """Write scan, white and dark into `folder`, and return the scan's header."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    camera = np.random.default_rng(0)
    lamp = 0.02 + np.exp(-(((WAVELENGTHS - 690) / 170) ** 2))
    response = (3000 * lamp * camera.normal(1, 0.03, (SAMPLES, 1))).astype(np.float32)
    response.flat[camera.choice(response.size, 20)] = 0  # dead elements
    dark = camera.normal(200, 3, response.shape).astype(np.float32)

    rng = np.random.default_rng([seed, 1])
    shade = 0.8 + 0.2 * np.tanh(smooth_fields(lines, 1, rng))
    spectra = (
        real_spectra(scene, lines, seed) if os.environ.get("CUBELENS_TEST_DATA") else simulated_spectra(lines, rng)
    )
    for name, count, reflectance in (
        ("scan", lines, lambda line: spectra(line) * shade[line]),
        ("WHITEREF_scan", REFERENCE_LINES, lambda line: 1),
        ("DARKREF_scan", REFERENCE_LINES, lambda line: 0),
    ):
        counts = np.empty((count, SAMPLES, BANDS), np.uint16)
        for line in range(count):
            signal = reflectance(line) * response
            noise = np.sqrt(0.1 * np.abs(signal) + 16) * rng.standard_normal(signal.shape, np.float32)
            counts[line] = np.clip(np.rint(signal + dark + noise), 0, 4095)
        np.ascontiguousarray(counts.transpose(AXES[interleave])).tofile(folder / f"{name}.raw")
        (folder / f"{name}.hdr").write_text(
            f"ENVI\ndescription = {{simulated}}\nlines = {count}\nsamples = {SAMPLES}\nbands = {BANDS}\n"
            f"data type = 12\ninterleave = {interleave}\nbyte order = 0\nwavelength units = nm\n"
            f"wavelength = {{{', '.join(f'{wavelength:.2f}' for wavelength in WAVELENGTHS)}}}\n"
        )
    return folder / "scan.hdr"


def lengthened(header, folder, times):
    """A BIL scan, repeated along its lines."""
    shutil.copytree(header.parent, folder)
    content = header.with_suffix(".raw").read_bytes()
    with (folder / "scan.raw").open("ab") as file:
        file.writelines([content] * (times - 1))
    text = re.sub(r"lines = (\d+)", lambda match: f"lines = {int(match[1]) * times}", header.read_text())
    (folder / "scan.hdr").write_text(text)
    return folder / "scan.hdr"


def load_with_numpy(header):
    """As a careful script would: single precision, and no needless copy."""

    def read(name):
        return np.fromfile(header.with_name(f"{name}.raw"), np.uint16).reshape(-1, BANDS, SAMPLES).transpose(0, 2, 1)

    white, dark = (read(f"{name}_scan").mean(axis=0, dtype=np.float32).copy() for name in ("WHITEREF", "DARKREF"))
    reflectance = read("scan").astype(np.float32, order="C")
    reflectance -= dark
    reflectance /= np.where(white - dark > 10, white - dark, np.inf)
    return reflectance.reshape(-1, BANDS)
