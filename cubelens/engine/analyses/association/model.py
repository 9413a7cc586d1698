"""A fitted mapping. It gives each pixel a class, or values; with values, the one label marks the familiar pixels."""

from __future__ import annotations

from collections import abc
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cubelens.engine.analyses.association.basis import Basis
from cubelens.engine.analyses.association.learning import Predictor
from cubelens.engine.analyses.association.mapped_measure import MappedMeasure
from cubelens.engine.analyses.association.residuals import ResidualLimit
from cubelens.engine.analyses.association.settings import AssociationSettings
from cubelens.engine.analyses.association.validation import Validation
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.parallel import map_threads
from cubelens.engine.core.statistics import softmax
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.opening import Cubes, one_cube_or_table
from cubelens.engine.lab.joining import Place
from cubelens.engine.model.model import Model, Output
from cubelens.engine.preparation.novelty import Familiarity
from cubelens.engine.preparation.preparation import Preparation
from cubelens.engine.preparation.prepared import PreparedCube, Spectra

MOST_MISSING = 0.5  # of a sample's bands
MARGIN = 0.2  # of the measured range; single pixels vary more than the means that were measured
MOST_AXES = 3
MIXING_FORMS = {"whitened": "whitened", "scaled": "times each band's deviation", "raw": "raw"}


def prepared_rows(x: np.ndarray, basis: Basis | None, preparation: Preparation) -> np.ndarray:
    """Of (samples, kept bands), with gaps filled from `basis`. A row that cannot be used is all NaN."""
    unusable = (np.isnan(x).mean(axis=1) > MOST_MISSING) | ~np.nan_to_num(x).any(axis=1)
    x = np.where(unusable[:, None], 1, x)
    x = basis.filled(x) if basis and np.isnan(x).any() else x
    values, fates = preparation.finish(x, x.mean(axis=1))
    return np.where((unusable | fates.get("undefined", False))[:, None], np.nan, values)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Mapping(Model):
    settings: AssociationSettings
    subject: str
    """What it predicts, in words."""
    predictor: Predictor
    basis: Basis
    """Of the training spectra before any transform, for filling gaps."""
    familiarity: Familiarity
    validation: Validation
    cautions: tuple[str, ...]
    """Those of the notes that put the result in doubt."""
    sample_kind: str
    of_all_pixels: bool
    """Whether the samples' odd pixels were averaged with the others."""
    places: tuple[Place, ...]
    spectra: np.ndarray
    """The samples', on all bands."""
    projections: np.ndarray
    """(3, samples, 2): by the mapping, by PCA and by PCoA."""
    projection_fits: np.ndarray
    """How the distances in each correlate with the reference's."""
    loadings: np.ndarray
    """The matrix in each of the `MIXING_FORMS`, as (3, bands, dimensions)."""

    @property
    def family(self) -> str:
        return f"Mapping to {self.subject}"

    @property
    def title(self) -> str:
        return self.family

    @property
    def has_classes(self) -> bool:
        return self.validation.kind == "classes"

    @property
    def recipe(self) -> str:
        choice = self.predictor.choice
        link = f", {'quadratic' if choice.quadratic else 'linear'} link" if self.validation.kind == "values" else ""
        chosen = f"{'SNV' if choice.snv else 'No SNV'}, penalty {choice.strength:.2g}{link}."
        return " ".join(filter(None, [chosen, self.settings.described(), self.preparation.settings.described()]))

    @property
    def choices(self) -> dict[str, str]:
        return {"Mapped to": self.subject, **self.settings.labelled(), **self.preparation.settings.labelled()}

    @property
    def outcome(self) -> str:
        targets = range(len(self.validation.names) if self.validation.kind == "values" else 1)
        return " ".join(dict.fromkeys(self.validation.outcome(self.subject, target) for target in targets))

    @property
    def predicted_names(self) -> list[str]:
        """The names of the values that it predicts, or of the one thing that its classes are of."""
        return [output.name for output in self.outputs] or [self.subject]

    @cached_property
    def outputs(self) -> tuple[Output, ...]:
        if self.has_classes:
            return ()
        names, values = self.validation.names, self.validation.measured
        if self.validation.kind == "pairs":
            values = self._axes_of_samples
            names = tuple(f"Axis {axis + 1}" for axis in range(values.shape[1]))
        lows, highs = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
        lowest = np.where(lows >= 0, np.maximum(lows - MARGIN * (highs - lows), 0), lows - MARGIN * (highs - lows))
        return tuple(map(Output, names, zip(lowest.tolist(), (highs + MARGIN * (highs - lows)).tolist(), strict=True)))

    @property
    def measure(self) -> MappedMeasure:
        """For clustering and maps."""
        own = self.predictor
        return MappedMeasure.of("snv" if own.choice.snv else "plain", own.mean, own.matrix, self.preparation.positions)

    @property
    def importance(self) -> np.ndarray:
        """Of each prepared band: the root of the whitened mixing matrix's diagonal, with 1 for the highest."""
        lengths = np.linalg.norm(self.loadings[0], axis=1)
        return lengths / (lengths.max() or 1)

    def mixing_matrix(self, form: str = "whitened") -> np.ndarray:
        """|L L'|, as (bands, bands)."""
        if form not in MIXING_FORMS:
            raise CubelensError(f"The forms of the mixing matrix are {', '.join(MIXING_FORMS)}, not {form!r}.")
        loadings = self.loadings[list(MIXING_FORMS).index(form)]
        return np.abs(loadings @ loadings.T)

    def predict(self, spectra: Cubes) -> np.ndarray:
        """For (n, bands) or a cube: values in the targets' units, class names, or coordinates for dissimilarities.

        A single value has no axis of its own. An unusable spectrum gives NaN, or no name.
        """
        outputs = self._over(spectra, self.predictor.predict)
        if self.has_classes:
            return np.where(np.isnan(outputs[..., 0]), "", np.array(self.validation.names)[outputs.argmax(axis=-1)])
        return outputs[..., 0] if len(self.validation.names) == 1 else outputs

    def transform(self, spectra: Cubes) -> np.ndarray:
        """The mapped spectra, with the subspace as the last axis."""
        return self._over(spectra, self.predictor.project)

    def assign(self, spectra: Spectra, *, only_familiar: bool = False) -> np.ndarray:
        known = spectra.usable & (
            not only_familiar or self.familiarity.knows(spectra, np.zeros(len(spectra.usable), int))
        )
        if only_familiar and spectra.are_means:
            known &= self._residual_limit.holds_for(spectra.filled)
        return known * (1 if len(self.legend) == 1 else self._outputs(spectra).argmax(axis=1) + 1)

    def memberships(self, spectra: Spectra) -> np.ndarray:
        if len(self.legend) == 1:
            return np.ones((len(spectra.usable), 1))
        return softmax(self._outputs(spectra))

    def estimate(self, spectra: Spectra) -> np.ndarray:
        return self._outputs(spectra)[:, : MOST_AXES if self.validation.kind == "pairs" else None]

    def with_scan_names(self, names: abc.Mapping[str, str]) -> Mapping:
        return replace(self, places=tuple(replace(one, scan=names.get(one.scan, one.scan)) for one in self.places))

    def was_fitted_on(self, cube: Cube) -> bool:
        """It saw means, and never a pixel."""
        return False

    @cached_property
    def _residual_limit(self) -> ResidualLimit:
        return ResidualLimit.of(self.basis.filled(self.spectra[:, self.preparation.kept].astype(float)))

    @property
    def _axes_of_samples(self) -> np.ndarray:
        return self.predictor.predict(self._prepared(self.spectra))[:, :MOST_AXES]

    def _prepared(self, rows: np.ndarray) -> np.ndarray:
        return prepared_rows(rows[:, self.preparation.kept].astype(float), self.basis, self.preparation)

    def _outputs(self, spectra: Spectra) -> np.ndarray:
        return self.predictor.predict(spectra.exactly(slice(None))[0])

    def _over(self, spectra: Cubes, compute: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        scan = PreparedCube(cube := one_cube_or_table(spectra), self.preparation)

        def block(lines: slice) -> np.ndarray:
            if cube.is_table and scan.match.weights is None:
                return compute(self._prepared(cube.read(lines)[:, 0]))
            pixels = scan.block(lines)
            return np.where(pixels.usable[:, None], compute(pixels.exactly(slice(None))[0]), np.nan)

        results = np.concatenate(map_threads(block, cube.raster.blocks()))
        return results if cube.is_table else results.reshape(*cube.shape[:2], -1)
