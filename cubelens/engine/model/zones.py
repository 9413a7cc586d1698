"""Which cluster or class of another run fills each unit of a lattice."""

import numpy as np

from cubelens.engine.core.parallel import slices
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.model.run import Run
from cubelens.engine.report.drawing import Zones

MIN_MAJORITY = 0.5


def cross_counts(run: Run, other: Run, progress: Progress = SILENT) -> np.ndarray:
    """Count the pixels that two runs share, as (the labels of `run`, those of `other`), without the unassigned."""
    counts = np.zeros((len(run.model.legend) + 1, len(other.model.legend) + 1))
    for own, _ in progress.each(run.scans):
        if (theirs := other.result(own.name)) and theirs.signature.content == own.signature.content:
            for lines in slices(len(own.labels), 256):
                pairs = own.labels[lines].astype(np.intp) * counts.shape[1] + theirs.labels[lines]
                counts += np.bincount(pairs.ravel(), minlength=counts.size).reshape(counts.shape)
    return counts[1:, 1:]


def zones_of(run: Run, other: Run, progress: Progress = SILENT) -> Zones:
    """List, by the name of each of the other run's clusters, the units in which it has most of the pixels."""
    counts, zones = cross_counts(run, other, progress), dict[str, list[int]]()
    for unit in np.flatnonzero(counts.max(axis=1) > MIN_MAJORITY * counts.sum(axis=1)).tolist():
        zones.setdefault(other.model.legend[counts[unit].argmax()].name, []).append(unit)
    return list(zones.items())
