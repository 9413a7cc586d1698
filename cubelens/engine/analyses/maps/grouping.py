"""Gathering a map's units into named groups, and into clusters."""

from collections.abc import Collection

import numpy as np

from cubelens.engine.analyses.maps.colour_code import unit_legend
from cubelens.engine.analyses.maps.groups import groups_of, in_group
from cubelens.engine.analyses.maps.model import MapModel
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.parallel import serial_blas
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import counted
from cubelens.engine.model.colours import with_suited_colours
from cubelens.engine.model.editing import regrouped
from cubelens.engine.model.run import Run
from cubelens.engine.prototypes.methods import k_means, rearrange
from cubelens.engine.report.legend import MAX_CLUSTERS, Entry, default_legend, spare_colour

OTHER = Entry("Other units", "#bbbbbb")


def name_units(run: Run, labels: Collection[int], name: str | None) -> Run:
    """Return the run with some units moved into the group of that name or, without a name, out of any group."""
    model = _map_of(run)
    known, plain = groups_of(model.legend), unit_legend(model.code)
    if name in (OTHER.name, *(entry.name for entry in plain)):
        raise CubelensError(f"{name} is taken. Choose another name.")
    new = Entry(name or "", spare_colour((entry.colour for entry in (*known, OTHER)), 0))
    group = next((entry for entry in known if entry.name == name), new)
    legend = list(model.legend)
    for unit in (label - 1 for label in labels):
        legend[unit] = in_group(group, unit) if name else plain[unit]
    return run.with_legend(tuple(legend))


def clusters_from_groups(run: Run, progress: Progress = SILENT) -> Run:
    """Return a run with a cluster for each named group, and one for the other units if there are any."""
    groups = groups_of(_map_of(run).legend)
    if not 0 < len(groups) < MAX_CLUSTERS:
        raise CubelensError(f"Name from 1 to {MAX_CLUSTERS - 1} groups of units first.")
    owners = np.full(len(run.model.legend), len(groups))
    for owner, units in enumerate(groups.values()):
        owners[units] = owner
    return regrouped(run, owners, (*groups, OTHER)[: owners.max() + 1], progress)


def group_units(run: Run, clusters: int, progress: Progress = SILENT) -> Run:
    """Cluster the units of a map under its own measure.

    A unit is weighted by its pixels over their squared scatter, or the noise of a dark background would split it.
    """
    model = _map_of(run)
    hits = model.sample_sizes.astype(float)
    if clusters not in range(1, (most := min(int(np.count_nonzero(hits)), MAX_CLUSTERS)) + 1):
        raise CubelensError(f"This map makes from 1 to {counted(most, 'cluster')}, not {clusters!r}.")
    rng, units = np.random.default_rng(0), model.snapshot.space.pixels(model.weights, weight=hits / model.scatters**2)
    with serial_blas():
        live = units[np.flatnonzero(hits)]
        centres = rearrange(live, k_means(live, clusters, rng, progress.part(0, 0.3)), rng, progress.part(0.3, 0.5))
        costs = units.costs(centres)
    costs = costs[:, np.unique(costs[hits > 0].argmin(axis=1))]
    owners = costs.argmin(axis=1)
    # From dark to bright, as in every clustering.
    levels = np.nan_to_num(model.means[:, model.preparation.kept]).mean(axis=1)
    ranks = np.argsort(np.argsort(np.bincount(owners, hits * levels) / np.bincount(owners, hits)))
    grouped = regrouped(run, ranks[owners], default_legend(len(ranks)), progress.part(0.5, 1))
    new = grouped.model
    return grouped.with_legend(with_suited_colours(new.legend, new.means, new.sample_sizes, new.preparation))


def _map_of(run: Run) -> MapModel:
    if not isinstance(run, Run):
        raise CubelensError("This takes a run. Apply the map to a scan first.")
    if not isinstance(run.model, MapModel):
        raise CubelensError(f"Only a map has units, and this run is {run.model.title}.")
    return run.model
