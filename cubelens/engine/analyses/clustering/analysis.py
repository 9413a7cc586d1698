"""Clustering as an entry of the catalogue."""

from cubelens.engine.analyses.analysis import Analysis, Inputs
from cubelens.engine.analyses.clustering.fitting import fit_clusters
from cubelens.engine.analyses.clustering.model import ClusterModel
from cubelens.engine.analyses.clustering.settings import ClusterSettings
from cubelens.engine.analyses.clustering.splitting import SplitModel
from cubelens.engine.core.progress import Progress
from cubelens.engine.preparation.preparation import plan_preparation


def fit(inputs: Inputs, settings: ClusterSettings, progress: Progress) -> ClusterModel:
    measure = inputs.measure_or_default
    preparation = plan_preparation(inputs.cubes, inputs.preparation, measure)
    return fit_clusters(inputs.cubes, preparation, measure, settings, progress, inputs.library)


CLUSTER = Analysis("cluster", "Cluster", ClusterSettings, fit, (ClusterModel, SplitModel), takes_measure=True)
