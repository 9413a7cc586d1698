"""PCA and unmixing of the large simulated scan beside their peers, and unmixing of Jasper Ridge beside its truth."""

import tempfile
import time
from pathlib import Path

import numpy as np
import spectral
from measuring import best_times, describe_machine, private_peak, real_data
from scans import load_with_numpy, write_scan
from scipy.optimize import linear_sum_assignment, nnls
from sklearn.decomposition import PCA

import cubelens

ENDMEMBERS = 6


def by_spectral(x):
    return spectral.principal_components(cube := x[:, None]).reduce(num=3).transform(cube)


def by_nnls(x, endmembers):
    """Solve pixel by pixel, with a heavy row of ones for the sum."""
    system = np.vstack([endmembers.T, np.full(len(endmembers), 1e3)])
    return [nnls(system, pixel) for pixel in np.column_stack([x, np.full(len(x), 1e3, x.dtype)])]


def speed(scan):
    times = best_times(
        {
            "Cubelens, PCA": lambda: cubelens.decompose(scan, "pca", 3).values,
            "Cubelens, MNF": lambda: cubelens.decompose(scan, "mnf", 3).values,
            "NumPy and scikit-learn": lambda: PCA(3).fit_transform(load_with_numpy(scan)),
            "NumPy and spectral": lambda: by_spectral(load_with_numpy(scan)),
        },
        turns=2,
    )
    for name, seconds in times.items():
        print(f"{name:24}{seconds:6.2f} s {seconds / times['Cubelens, PCA']:5.1f} x")
    model = cubelens.unmix(scan, ENDMEMBERS).model
    known = np.full((ENDMEMBERS, len(model.preparation.kept)), np.nan)
    known[:, model.preparation.kept] = model.endmembers
    works = {"Unmixing": lambda: cubelens.unmix(scan, known).values, "Matching": lambda: cubelens.match(scan, known)}
    times, start = best_times(works, turns=2), time.perf_counter()
    by_nnls(load_with_numpy(scan)[:, model.preparation.kept], model.endmembers)
    peer = time.perf_counter() - start
    print(f"Unmixing {times['Unmixing']:.2f} s, NumPy and nnls {peer:.1f} s, {peer / times['Unmixing']:.1f} x")
    print(f"Matching {times['Matching']:.2f} s")
    for call in ("decompose(scan, 'pca', 3)", f"unmix(scan, {ENDMEMBERS})"):
        peak = private_peak(f"import cubelens; scan = {str(scan)!r}; cubelens.{call}.values")
        print(f"{call}: {peak / 2**20:.0f} MB")


def jasper():
    truth = np.load(real_data() / "jasper" / "abundances.npy").reshape(-1, 4, 1)
    errors = np.square(truth - cubelens.unmix(real_data() / "jasper", 4).values.reshape(-1, 1, 4)).mean(axis=0)
    print(f"Jasper Ridge, RMSE of the abundances: {np.sqrt(errors[linear_sum_assignment(errors)].mean()):.3f}")


if __name__ == "__main__":
    print(describe_machine())
    jasper()
    with tempfile.TemporaryDirectory() as folder:
        speed(write_scan(Path(folder) / "scan"))
