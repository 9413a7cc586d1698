"""What the commands, the window and scripts know of an analysis."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from cubelens.engine.core.measure import DEFAULT_MEASURE, Measure
from cubelens.engine.core.parameters import Parameters
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.library import Library
from cubelens.engine.model.model import Model
from cubelens.engine.model.run import Run
from cubelens.engine.preparation.settings import PreparationSettings


@dataclass(frozen=True, eq=False)
class Inputs:
    """What every analysis is handed. One that needs more, such as labels or lab values, has a subclass."""

    cubes: Sequence[Cube]
    """The masked scans, which the fitted model is applied to."""
    preparation: PreparationSettings
    make_measure: Callable[[str, Mapping[str, Any]], Measure]
    measure: Measure | None = None
    """The measure that the user has chosen, if any."""
    library: Library = ()

    @property
    def measure_or_default(self) -> Measure:
        return self.measure or self.make_measure(DEFAULT_MEASURE, {})


Given = TypeVar("Given", bound=Inputs)
Settings = TypeVar("Settings", bound=Parameters)
Fitted = TypeVar("Fitted", bound=Model)


@dataclass(frozen=True)
class Analysis(Generic[Given, Settings, Fitted]):
    id: str
    """The name of its command."""
    title: str
    """The name of its page in the window."""
    settings: type[Settings]
    fit: Callable[[Given, Settings, Progress], Fitted]
    models: tuple[type[Model], ...]
    """The kinds of model that it makes, which files can then hold."""
    step: str = "Segment"
    """The step of the window under which its page stands."""
    takes_measure: bool = False
    fitting_share: float = 0.5
    """The share of the progress bar that fitting takes."""

    def run(self, inputs: Given, settings: Settings, progress: Progress = SILENT) -> Run:
        """Fit one model, and apply it to all the scans."""
        model = self.fit(inputs, settings, progress.part(0, self.fitting_share))
        if not inputs.cubes:
            return Run(model, ())
        return model.apply(inputs.cubes, progress=progress.part(self.fitting_share, 1))
