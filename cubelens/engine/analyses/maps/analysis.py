"""Training a map as an entry of the catalogue."""

from cubelens.engine.analyses.analysis import Analysis, Inputs
from cubelens.engine.analyses.maps.fitting import fit_map
from cubelens.engine.analyses.maps.model import MapModel
from cubelens.engine.analyses.maps.settings import MapSettings
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.progress import Progress


def map_measure(inputs: Inputs, settings: MapSettings) -> Measure:
    """Return the measure that a map is trained under. Only a SOM has a choice."""
    if settings.rule == "som":
        return inputs.measure_or_default
    if inputs.measure:
        raise CubelensError("SIM and MAX-SIM have their own measure. For another, choose the rule 'som'.")
    return inputs.make_measure("euclidean" if settings.published else "spectral-angle", {})


def fit(inputs: Inputs, settings: MapSettings, progress: Progress) -> MapModel:
    return fit_map(inputs.cubes, inputs.preparation, map_measure(inputs, settings), settings, progress)


MAP = Analysis("map", "Lattice", MapSettings, fit, (MapModel,), takes_measure=True, fitting_share=0.7)
