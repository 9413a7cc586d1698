"""The functions and classes that `import cubelens` offers, gathered from their modules."""

# ruff: noqa: F401
from cubelens.api.associating import associate, study_bands
from cubelens.api.batches import batch
from cubelens.api.comparing import compare, study_measures, study_stability
from cubelens.api.editing import group_units, merge_clusters, split_cluster
from cubelens.api.exploring import decompose, match, unmix
from cubelens.api.figures import compose_figure
from cubelens.api.fitting import cluster, measure, teach, transform
from cubelens.api.groups import compare_groups, compare_spectra, screen_traits
from cubelens.api.maps import study_ensembles, train_map
from cubelens.api.results import export, load_measure, load_model, load_project, repeat, save_measure, save_model
from cubelens.api.scans import export_cube, find_objects, load_library, open_cube
from cubelens.api.tables import read_table
from cubelens.api.traits import arrange_objects, trait_table
from cubelens.engine.core.errors import CubelensError, UnfamiliarWarning
from cubelens.engine.cube.cube import Cube
from cubelens.engine.export.results import BUNDLE
from cubelens.engine.model.model import Model
from cubelens.engine.model.run import Run
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.report.composition import Panel
