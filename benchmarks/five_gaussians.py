"""Baruque and Corchado's experiment, on simulated data: a ring of 20 units under the published rules.

Writes its figures to docs/images.
"""

from pathlib import Path

import numpy as np

import cubelens
from cubelens.engine.analyses.maps.drawing import by_legend, drawing_of
from cubelens.engine.analyses.maps.quality import TITLES
from cubelens.engine.analyses.maps.study import NAMES, EnsembleStudy
from cubelens.engine.export.chart_figure import write_charts
from cubelens.engine.export.lattice_figure import draw_lattice
from cubelens.engine.export.style import WIDTH, saved_figure

IMAGES = Path(__file__).parents[1] / "docs" / "images"
RING = {"lattice": "ring", "shape": 20, "published": True}
RULES = {"sim": {}, "max-sim": {"p": 1.5}}
FUSIONS = ["wevos", "greedy", "distance", "voronoi"]
SEEDS, POINTS = 5, 1000


def five_gaussians(seed):
    rng = np.random.default_rng(seed)
    angles = 2 * np.pi * rng.integers(5, size=POINTS) / 5
    return np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(0, 0.2, (POINTS, 2))


def draw_maps():
    """The paper's Fig. 1: a single map, and three fusions of the same six."""
    with saved_figure(IMAGES / "five_gaussians_maps.png", WIDTH, 3.9) as figure:
        for row, (rule, options) in zip(figure.subplots(2, 4), RULES.items(), strict=True):
            for axes, fusion in zip(row, ("single", "greedy", "voronoi", "wevos"), strict=True):
                fused = {} if fusion == "single" else {"ensemble": 6, "fusion": fusion}
                fmap = cubelens.train_map(five_gaussians(0), rule, **RING, **options, **fused)
                draw_lattice(
                    axes,
                    drawing_of(fmap.snapshot, by_legend(fmap.legend), in_data=True),
                    f"{rule.upper()}: {NAMES[fusion]}",
                )
                axes.set_axis_off()


def main():
    draw_maps()
    for rule, options in RULES.items():
        studies = [
            cubelens.study_ensembles(five_gaussians(seed), rule=rule, fusions=FUSIONS, seed=seed, **RING, **options)
            for seed in range(SEEDS)
        ]
        scores = {key: np.concatenate([one.scores[key] for one in studies]) for key in studies[0].scores}
        pooled = EnsembleStudy(studies[0].title, False, scores)
        write_charts(
            pooled.charts()[:4], f"{pooled.title}, on five simulated Gaussians", IMAGES / f"five_gaussians_{rule}.png"
        )
        print(f"{pooled.title}, 15 maps: {', '.join(TITLES)}")
        for key, values in scores.items():
            print(f"  {NAMES[key]:20}", values[:, -1].mean(axis=0).round(3))
        print(" ", pooled.outcome)


if __name__ == "__main__":
    main()
