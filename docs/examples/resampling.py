"""A transform that changes the bands."""

import numpy as np

from cubelens.plugins import Stage, Transform, parameter


class Resampling(Transform):
    id = "resampling"
    label = "resampling"
    summary = "Interpolates each spectrum at even steps."

    step: float = parameter(10.0, label="Step", minimum=1, maximum=200)

    def for_bands(self, segments):
        # Each segment has its own new bands, so that none falls into a gap.
        new_segments = [np.arange(segment.min(), segment.max() + 1e-6, self.step) for segment in segments]
        old, new = np.concatenate(segments), np.concatenate(new_segments)
        order = np.argsort(old)
        weights = np.array([np.interp(new, old[order], band[order]) for band in np.eye(len(old))])
        return Stage(lambda x: x @ weights, new_segments)
