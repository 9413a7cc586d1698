"""The association mapping as an entry of the catalogue."""

from collections.abc import Callable
from dataclasses import dataclass

from cubelens.engine.analyses.analysis import Analysis, Inputs
from cubelens.engine.analyses.association.fitting import adapt_mapping, fit_mapping
from cubelens.engine.analyses.association.model import AssociationModel
from cubelens.engine.analyses.association.screening import TrainingData
from cubelens.engine.analyses.association.settings import AssociationSettings
from cubelens.engine.core.progress import Progress


@dataclass(frozen=True, eq=False, kw_only=True)
class AssociationInputs(Inputs):
    training_data: Callable[[Progress], TrainingData]
    """Gathers the samples and their references, which may take a pass through the scans."""
    earlier: AssociationModel | None = None
    """A mapping whose choices are kept."""
    adapts: bool = False
    """Whether the `earlier` mapping is adapted to the samples, in place of a fit."""


def fit(inputs: AssociationInputs, settings: AssociationSettings, progress: Progress) -> AssociationModel:
    data = inputs.training_data(progress.part(0, 0.25, "Measuring"))
    if inputs.earlier and inputs.adapts:
        return adapt_mapping(inputs.earlier, data)
    return fit_mapping(data, settings, inputs.earlier, progress.part(0.25, 1))


ASSOCIATE = Analysis(
    "associate",
    "Predict",
    AssociationSettings,
    fit,
    (AssociationModel,),
    step="Predict",
    takes_measure=True,
    fitting_share=0.7,
)
