"""Teaching as an entry of the catalogue."""

from collections.abc import Sequence
from dataclasses import dataclass

from cubelens.engine.analyses.analysis import Analysis, Inputs
from cubelens.engine.analyses.teaching.fitting import Measures, teach_model
from cubelens.engine.analyses.teaching.label_sources import TrainingLabels
from cubelens.engine.analyses.teaching.model import TaughtModel
from cubelens.engine.analyses.teaching.settings import TeachSettings
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.progress import Progress


@dataclass(frozen=True, eq=False, kw_only=True)
class TeachingInputs(Inputs):
    labels: TrainingLabels
    candidates: Sequence[Measure] = ()
    """The measures that are tried beside the two that are learned."""


def fit(inputs: TeachingInputs, settings: TeachSettings, progress: Progress) -> TaughtModel:
    measures = Measures(inputs.make_measure("gamma", {}), inputs.make_measure("euclidean", {}), inputs.candidates)
    return teach_model(inputs.cubes, inputs.labels, inputs.preparation, measures, settings, progress)


TEACH = Analysis("teach", "Teach", TeachSettings, fit, (TaughtModel,), takes_measure=True, fitting_share=0.8)
