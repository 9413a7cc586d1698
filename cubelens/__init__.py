"""Cubelens for scripts. Everything here works without a display and without Qt."""

from cubelens.api.comparing import compare, study_measures, study_stability
from cubelens.api.fitting import associate, cluster, measure, study_ensembles, teach, train_map
from cubelens.api.results import batch, export, load_measure, load_model, load_project, repeat, save_measure, save_model
from cubelens.api.scans import export_cube, find_objects, load_library, open_cube
from cubelens.api.tables import read_table
from cubelens.engine.analyses.clustering.splitting import split_cluster
from cubelens.engine.analyses.maps.grouping import group_units
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.version import VERSION as __version__
from cubelens.engine.cube.cube import Cube
from cubelens.engine.export.results import BUNDLE
from cubelens.engine.model.editing import merge_clusters
from cubelens.engine.model.model import Model, Run
from cubelens.engine.preparation.settings import PreparationSettings

__all__ = [
    "BUNDLE",
    "Cube",
    "CubelensError",
    "Model",
    "PreparationSettings",
    "Run",
    "__version__",
    "associate",
    "batch",
    "cluster",
    "compare",
    "export",
    "export_cube",
    "find_objects",
    "group_units",
    "load_library",
    "load_measure",
    "load_model",
    "load_project",
    "measure",
    "merge_clusters",
    "open_cube",
    "read_table",
    "repeat",
    "save_measure",
    "save_model",
    "split_cluster",
    "study_ensembles",
    "study_measures",
    "study_stability",
    "teach",
    "train_map",
]
