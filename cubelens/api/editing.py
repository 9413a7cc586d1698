"""The functions that make a new run by merging, splitting or grouping the clusters of another."""

from collections.abc import Collection

from cubelens.api.arguments import as_list, as_run
from cubelens.engine.analyses.clustering import splitting
from cubelens.engine.analyses.maps import grouping
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.model import editing
from cubelens.engine.model.run import Run


def merge_clusters(run: Run, labels: Collection[int], progress: Progress = SILENT) -> Run:
    """Merge two or more clusters of a run into one.

    The merged cluster takes the name and colour of the largest in it, and the others keep theirs.

    Parameters
    ----------
    run : Run
        The run to edit. It is left as it is.
    labels : collection of int
        The labels of the clusters to merge, counted from 1.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    Run
        A new run, whose labels again count from 1 without gaps. Its model merges the same clusters on later scans.

    Raises
    ------
    CubelensError
        If fewer than two labels are given, or the run has no cluster with one of them.

    Examples
    --------
    >>> strip = cubelens.open_cube("demo/simulated_tray_1").read(lines=slice(40, 60))
    >>> run = cubelens.cluster(strip, 4)
    >>> merged = cubelens.merge_clusters(run, [1, 2])
    >>> len(run.model.means), len(merged.model.means)
    (4, 3)
    """
    return editing.merge_clusters(as_run(run), as_list(labels), progress)


def split_cluster(run: Run, label: int, parts: int = 2, progress: Progress = SILENT) -> Run:
    """Split one cluster of a run by clustering its pixels again, with the run's own settings.

    Parameters
    ----------
    run : Run
        The run to edit. It is left as it is.
    label : int
        The label of the cluster to split, counted from 1.
    parts : int, default=2
        The number of clusters to make of it.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    Run
        A new run. The first part keeps the label, the other parts get new labels at the end, and no other pixel
        changes.

    Raises
    ------
    CubelensError
        If the run has no such cluster, `parts` is below 2 or makes more than 250 clusters in all, or a scan is offline
        or has changed.

    Examples
    --------
    >>> strip = cubelens.open_cube("demo/simulated_tray_1").read(lines=slice(40, 60))
    >>> run = cubelens.cluster(strip, 3)
    >>> split = cubelens.split_cluster(run, label=1, parts=2)
    >>> np.unique(split.labels[run.labels == 1]).tolist()
    [1, 4]
    """
    return splitting.split_cluster(as_run(run), label, parts, progress)


def group_units(run: Run, clusters: int, progress: Progress = SILENT) -> Run:
    """Cluster the units of a map by k-means under the map's own measure.

    Each unit is weighted by its pixels over their squared scatter, so that the noise of a dark background does not
    split it.

    Parameters
    ----------
    run : Run
        A map from `train_map` that has been applied to scans.
    clusters : int
        The number of clusters, at most that of the units that won any pixels.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    Run
        A new run, in which each pixel has the cluster of its unit. Clusters are numbered from dark to bright.

    Raises
    ------
    CubelensError
        If `run` is not a run of a map, or the map cannot make that many clusters.

    Examples
    --------
    >>> strip = cubelens.open_cube("demo/simulated_tray_1").read(lines=slice(40, 60))
    >>> units = cubelens.train_map(strip, shape=(4, 4)).apply(strip)
    >>> len(cubelens.group_units(units, 3).model.means)
    3
    """
    return grouping.group_units(run, clusters, progress)
