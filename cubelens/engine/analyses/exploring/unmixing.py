"""How much of each material a pixel holds, by linear unmixing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from cubelens.engine.analyses.analysis import Analysis, Inputs
from cubelens.engine.analyses.exploring.endmembers import purest_pixels
from cubelens.engine.analyses.exploring.known_classes import SAMPLE_SIZE, class_fields
from cubelens.engine.analyses.exploring.simplex import Simplex
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.parallel import serial_blas
from cubelens.engine.core.parameters import Parameters, parameter, seed_parameter
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import listed, percent
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.library import Library
from cubelens.engine.model.layers import Block, Layer
from cubelens.engine.model.model import Model, provenance
from cubelens.engine.model.run import Run
from cubelens.engine.preparation.bands import across_gaps
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.sampling import draw_sample
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.preparation.spectra import Spectra
from cubelens.engine.prototypes.known import plan_for_known, prepare_known
from cubelens.engine.report.charts import Chart, Series
from cubelens.engine.report.citations import Citation, Paragraph
from cubelens.engine.report.deferred import Deferred
from cubelens.engine.report.table import Table

MAX_ENDMEMBERS = 20
SUMMARISED = 5000  # pixels
HEINZ_2001 = Citation(
    "Heinz and Chang, 2001",
    "Heinz DC, Chang CI (2001). Fully constrained least squares linear spectral mixture analysis method for material "
    "quantification in hyperspectral imagery. IEEE Transactions on Geoscience and Remote Sensing 39, 529–545.",
)
WINTER_1999 = Citation(
    "Winter, 1999",
    "Winter ME (1999). N-FINDR: an algorithm for fast autonomous spectral end-member determination in hyperspectral "
    "data. Proceedings of SPIE 3753, 266–275.",
)


class UnmixSettings(Parameters):
    endmembers: int = parameter(
        4,
        label="Endmembers",
        help="How many pure spectra to find in the scans, if no known spectra are given",
        minimum=2,
        maximum=MAX_ENDMEMBERS,
    )
    seed: int = seed_parameter()


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class UnmixModel(Model):
    """Endmembers, of which each pixel is taken to be a mixture. Its label is that of its largest abundance.

    Attributes
    ----------
    endmembers : numpy.ndarray
        The pure spectra, as (endmembers, prepared bands).
    """

    kind = "unmixing"

    settings: UnmixSettings
    endmembers: np.ndarray
    were_found: bool
    """Whether the endmembers were found in the scans, and not known before."""
    usual_residual: float
    """The residual that most training pixels stay within."""
    relative_residual: float
    """The median residual of the training pixels, over the root mean square of their values."""

    @property
    def title(self) -> str:
        return f"Unmixing of {len(self.endmembers)} endmembers"

    @property
    def family(self) -> str:
        return "Unmixing"

    @property
    def has_classes(self) -> bool:
        return not self.were_found

    @property
    def is_fuzzy(self) -> bool:
        return True

    @property
    def stores_layers(self) -> bool:
        return False

    @property
    def seed(self) -> int:
        return self.settings.seed

    @property
    def outcome(self) -> str:
        return f"The mixtures miss a typical pixel by {percent(self.relative_residual)} of the signal."

    @property
    def needs_its_scale(self) -> bool:
        return True

    @property
    def layers(self) -> tuple[Layer, ...]:
        abundances = (Layer(f"{entry.name} abundance", f"Abundance of {entry.name}", (0, 1)) for entry in self.legend)
        return *abundances, Layer("residual", "Residual (RMS)", (0, self.usual_residual), is_residual=True)

    def predict_block(self, spectra: Spectra, *, only_familiar: bool = False) -> Block:
        abundances, residuals = self._simplex.unmix(spectra.values)
        return Block((abundances.argmax(axis=0) + 1) * spectra.usable, np.vstack([abundances, residuals]).T)

    def memberships(self, spectra: Spectra) -> np.ndarray:
        return self._simplex.unmix(spectra.values)[0].T

    def repeat(self, cubes: Sequence[Cube], progress: Progress) -> Run | None:
        if not (self.were_found and self.trained_on == tuple(cube.signature for cube in cubes)):
            return None
        model = fit_unmixing(cubes, self.preparation.settings, (), self.settings, progress.part(0, 0.4))
        return replace(model, legend=self.legend).apply(cubes, progress=progress.part(0.4, 1))

    def methods(self) -> Paragraph:
        found = Paragraph.of(
            "that were found by N-FINDR (", WINTER_1999, ") and averaged with the pixels most like them"
        )
        known = Paragraph(f"that were known beforehand ({listed((entry.name for entry in self.legend), 20)})")
        unmixed = "Pixels were unmixed by fully constrained least squares ("
        into = f") into {len(self.endmembers)} endmembers "
        return Paragraph.of(unmixed, HEINZ_2001, into, found if self.were_found else known, ". ", self.outcome)

    def charts(self, layer: int = 0) -> dict[str, Deferred[Chart]]:
        return {"endmembers": Deferred("Endmembers", self._chart)}

    def tables(self, run: Run, progress: Progress = SILENT) -> dict[str, Deferred[Table]]:
        titles = [self.preparation.axis.column_title, *(entry.name for entry in self.legend)]
        rows = partial(np.column_stack, [self.preparation.shown_positions, self.endmembers.T])
        return super().tables(run, progress) | {
            "endmembers": Deferred("Endmembers", lambda: [titles, *rows().tolist()])
        }

    def _chart(self) -> Chart:
        x, *curves = across_gaps(self.preparation.shown_positions, *self.endmembers)
        series = [Series(entry.name, entry.colour, x, y) for entry, y in zip(self.legend, curves, strict=True)]
        y_title = "Prepared value" if self.preparation.pipeline else self.preparation.quantity.label
        return Chart(self.preparation.axis.title, y_title, series)

    @cached_property
    def _simplex(self) -> Simplex:
        return Simplex(self.endmembers)


def fit_unmixing(
    cubes: Sequence[Cube],
    preparation_settings: PreparationSettings,
    library: Library,
    settings: UnmixSettings,
    progress: Progress,
) -> UnmixModel:
    if len(library) == 1 or len(library) > MAX_ENDMEMBERS:
        raise CubelensError(f"Unmixing takes from 2 to {MAX_ENDMEMBERS} known spectra, and there are {len(library)}.")
    preparation, notes = plan_for_known(cubes, preparation_settings, library)
    size = SUMMARISED if library else SAMPLE_SIZE
    sample = draw_sample([PreparedCube(cube, preparation) for cube in cubes], size, settings.seed, progress)
    with serial_blas():
        if library:
            names, endmembers = [known.name for known in library], prepare_known(library, cubes[0], preparation)
        else:
            names = [f"Endmember {number + 1}" for number in range(settings.endmembers)]
            endmembers = np.array([sample.values[own].mean(axis=0) for own in purest_pixels(sample.values, len(names))])
        if (simplex := Simplex(endmembers)).is_flat:
            raise CubelensError(
                f"On these bands, one of {listed(names)} is a copy or a mixture of the others, so their amounts cannot "
                "be told apart. Leave one out, or use more bands."
            )
        some = sample.some(SUMMARISED)
        abundances, residuals = simplex.unmix(some.values)
    return UnmixModel(
        **provenance(cubes, preparation),
        **class_fields(names, abundances.argmax(axis=0), some, preparation),
        notes=tuple(notes),
        settings=replace(settings, endmembers=len(names)),
        endmembers=endmembers,
        were_found=not library,
        usual_residual=float(np.quantile(residuals, 0.99)) or 1.0,
        relative_residual=float(np.median(residuals) / np.sqrt(np.mean(some.values**2))),
    )


def fit(inputs: Inputs, settings: UnmixSettings, progress: Progress) -> UnmixModel:
    return fit_unmixing(inputs.cubes, inputs.preparation, inputs.library, settings, progress)


UNMIX = Analysis("unmix", "Unmix", UnmixSettings, fit, (UnmixModel,), step="Explore", fitting_share=0.2)
