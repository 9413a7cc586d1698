"""All indices of two simulated fuzzy runs of 12 clusters, beside sorting their membership columns."""

import time
from pathlib import Path

import numpy as np
from measuring import describe_machine, private_peak

import cubelens

ROUNDS = 3


def simulated(pixels):
    rng = np.random.default_rng(0)
    cause = rng.random((pixels, 12), np.float32) ** 6
    runs = [cause[:, rng.permutation(12)] + rng.random((pixels, 12), np.float32) ** 12 for _ in range(2)]
    return [np.ascontiguousarray(run / run.sum(axis=1, keepdims=True)) for run in runs]


def best_time(work):
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def main():
    print(describe_machine())
    for pixels in (10**6, 3 * 10**6, 10**7):
        runs = simulated(pixels)
        columns = [np.ascontiguousarray(run.T) for run in runs]  # the layout in which sorting is quickest
        sorting = best_time(lambda columns=columns: [np.sort(own, axis=1) for own in columns])
        del columns
        for t_norm in ("min", "product", "lukasiewicz") if pixels == 10**6 else ("min",):
            ours = best_time(lambda runs=runs, t_norm=t_norm: cubelens.compare(runs, t_norm))
            print(f"{pixels:>11,} {t_norm:12}{ours:6.2f} s; sorting {sorting:.3f} s; {ours / sorting:.1f} x")
    setup = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); from comparison import *"
    print(f"Peak at a million pixels: {private_peak(f'{setup}; cubelens.compare(simulated(10**6))') / 2**20:.0f} MB")


if __name__ == "__main__":
    main()
