"""Cubelens for scripts. Everything here works without a display and without Qt.

The examples in these docstrings assume ``import cubelens`` and ``import numpy as np``, and a folder ``demo`` that the
command ``cubelens demo demo`` has written. A "path" is a string or a `pathlib.Path`.

Attributes
----------
BUNDLE : tuple of str
    The kinds of file that a paper and its supplement need, to pass to `export`.
__version__ : str
    The version of Cubelens, which every run records.

Examples
--------
>>> run = cubelens.cluster("demo/simulated_tray_1", clusters=3, sample_size=2000)
>>> run.version == cubelens.__version__
True
>>> cubelens.BUNDLE
('labels', 'figure-png', 'figure-pdf', 'tables', 'model', 'methods', 'recipe')
"""

from cubelens.api.associating import associate, study_bands
from cubelens.api.comparing import compare, study_measures, study_stability
from cubelens.api.editing import group_units, merge_clusters, split_cluster
from cubelens.api.exploring import decompose, match, unmix
from cubelens.api.figures import compose_figure
from cubelens.api.fitting import cluster, measure, teach, transform
from cubelens.api.groups import compare_groups, compare_spectra, screen_traits
from cubelens.api.maps import study_ensembles, train_map
from cubelens.api.results import batch, export, load_measure, load_model, load_project, repeat, save_measure, save_model
from cubelens.api.scans import export_cube, find_objects, load_library, open_cube
from cubelens.api.tables import read_table
from cubelens.api.traits import arrange_objects, trait_table
from cubelens.engine.core.errors import CubelensError, UnfamiliarWarning
from cubelens.engine.core.version import VERSION as __version__
from cubelens.engine.cube.cube import Cube
from cubelens.engine.export.results import BUNDLE
from cubelens.engine.model.model import Model
from cubelens.engine.model.run import Run
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.report.composition import Panel

__all__ = [
    "BUNDLE",
    "Cube",
    "CubelensError",
    "Model",
    "Panel",
    "PreparationSettings",
    "Run",
    "UnfamiliarWarning",
    "__version__",
    "arrange_objects",
    "associate",
    "batch",
    "cluster",
    "compare",
    "compare_groups",
    "compare_spectra",
    "compose_figure",
    "decompose",
    "export",
    "export_cube",
    "find_objects",
    "group_units",
    "load_library",
    "load_measure",
    "load_model",
    "load_project",
    "match",
    "measure",
    "merge_clusters",
    "open_cube",
    "read_table",
    "repeat",
    "save_measure",
    "save_model",
    "screen_traits",
    "split_cluster",
    "study_bands",
    "study_ensembles",
    "study_measures",
    "study_stability",
    "teach",
    "train_map",
    "trait_table",
    "transform",
    "unmix",
]
