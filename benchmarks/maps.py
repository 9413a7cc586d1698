"""Maps of Jasper Ridge beside MiniSom, and the default map's quality on the real scans."""

import time

import numpy as np
from measuring import describe_machine, real_data
from minisom import MiniSom

import cubelens
from cubelens.engine.analyses.maps.rules import SIM_STEPS
from cubelens.engine.analyses.maps.settings import MapSettings

ROUNDS, SEEDS = 5, 20
SAMPLES = SIM_STEPS * MapSettings.batch


def minisom(u):
    som = MiniSom(10, 10, u.shape[1], sigma=2.5, topology="hexagonal", random_seed=0)
    som.pca_weights_init(u)
    som.train(u, SAMPLES, random_order=True)
    return som.get_weights().reshape(100, -1)


def main():
    cube = cubelens.open_cube(real_data() / "jasper").read().astype(float)
    u = np.random.default_rng(0).permutation(cube.reshape(-1, cube.shape[2]))
    u /= np.linalg.norm(u, axis=1, keepdims=True)
    test, train = u[:2000], u[2000:]
    tools = {
        "MiniSom": lambda: minisom(train),
        "SIM": lambda: cubelens.train_map(train).weights,
        "WeVoS of 10": lambda: cubelens.train_map(train, ensemble=10).weights,
    }
    seconds, degrees = {name: [] for name in tools}, {}
    for _ in range(ROUNDS):
        for name, tool in tools.items():
            start = time.perf_counter()
            w = tool()
            seconds[name].append(time.perf_counter() - start)
            cosines = test @ w.T / np.linalg.norm(w, axis=1)
            degrees[name] = np.degrees(np.arccos(cosines.max(axis=1))).mean()
    print(describe_machine(), f"{SAMPLES:,} samples a map", sep="\n")
    for name, times in seconds.items():
        speed = min(seconds["MiniSom"]) / min(times)
        print(f"{name:12}{min(times):6.2f} s{speed:6.1f} x MiniSom's speed{degrees[name]:6.2f} degrees")

    print(f"Least, median and most of {SEEDS} seeds")
    for name in ("jasper", "maize_kernel", "rock"):
        maps = [cubelens.train_map(real_data() / name, seed=seed).held_out for seed in range(SEEDS)]
        for score in ("degrees", "topographic_error", "dead_share"):
            print(f"{name:14}{score:19}", np.quantile([getattr(one, score) for one in maps], [0, 0.5, 1]).round(3))
    print(cubelens.study_ensembles(real_data() / "jasper").outcome)


if __name__ == "__main__":
    main()
