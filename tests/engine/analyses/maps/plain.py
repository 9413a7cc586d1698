"""Maps by their plain formulas, in loops. None of it calls the product."""

import math

import numpy as np


def unit(x):
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def lattice_distances(kind, shape):
    rows, columns = shape
    count = rows * columns

    def distance(a, b):
        if kind in ("ring", "line"):
            return min(abs(a - b), count - abs(a - b)) if kind == "ring" else abs(a - b)
        places = [divmod(a, columns), divmod(b, columns)]
        return math.dist(*(places if kind == "rect" else [(r * 3**0.5 / 2, c + 0.5 * (r % 2)) for r, c in places]))

    return np.array([[distance(a, b) for b in range(count)] for a in range(count)], float)


def adjacency(kind, shape):
    if kind != "rect":
        return np.isclose(lattice_distances(kind, shape), 1)
    places = np.array([divmod(a, shape[1]) for a in range(shape[0] * shape[1])])
    return np.abs(places[:, None] - places).max(axis=2) == 1


def floyd_warshall(adjacent, lengths):
    paths = np.where(adjacent, lengths, np.inf)
    np.fill_diagonal(paths, 0)
    for via in range(len(paths)):
        paths = np.minimum(paths, paths[:, [via]] + paths[[via]])
    return paths


def quality(scores, distances, gaps, steps, adjacent):
    paths, rows = floyd_warshall(adjacent, gaps), []
    for score, d in zip(scores, distances, strict=True):
        first, second = np.argsort(score, kind="stable")[:2]
        h, path = np.exp(-(steps[first] ** 2) / 2), paths[first, second]
        path = path if np.isfinite(path) else gaps[first, second] + paths[np.isfinite(paths)].max()
        rows.append([d[first], not adjacent[first, second], h @ d**2 / h.sum(), d[first] + path])
    return [*np.mean(rows, axis=0), 1 - len(set(scores.argmin(axis=1))) / len(gaps)]


def five_gaussians(count=1000, seed=0):
    rng = np.random.default_rng(seed)
    angles = 2 * np.pi * rng.integers(5, size=count) / 5
    return np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(0, 0.2, (count, 2))
