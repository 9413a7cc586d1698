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

from importlib import import_module
from typing import TYPE_CHECKING

from cubelens.engine.core.version import VERSION as __version__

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

# ruff: noqa: F403, F405
if TYPE_CHECKING:
    from cubelens.api.public import *
else:

    def __getattr__(name: str) -> object:
        """Import the API when it is first used, so that the commands and the window load only what they need."""
        if name == "plugins":
            return import_module("cubelens.plugins")
        if name not in __all__:
            raise AttributeError(f"module 'cubelens' has no attribute {name!r}")
        return getattr(import_module("cubelens.api.public"), name)

    def __dir__() -> list[str]:
        return __all__
