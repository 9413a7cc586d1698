"""A fitted mapping, which gives each pixel a class or some values.

A mapping to values has a single label, which marks the familiar pixels.
"""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from cubelens.engine.analyses.association.adaptation import Adaptation
from cubelens.engine.analyses.association.basis import Basis
from cubelens.engine.analyses.association.charts import MIXING_FORMS, charts_of, reported_charts
from cubelens.engine.analyses.association.columns import interval_titles, object_titles
from cubelens.engine.analyses.association.domain import Domain, as_means
from cubelens.engine.analyses.association.intervals import LEVEL, half_widths
from cubelens.engine.analyses.association.learning import Predictor
from cubelens.engine.analyses.association.objects import aligned_to_objects, predict_from_means
from cubelens.engine.analyses.association.painting import can_paint_in_single, layers_of, paint_in_single
from cubelens.engine.analyses.association.rows import filled_rows, map_spectra, prepared_rows
from cubelens.engine.analyses.association.settings import AssociationSettings
from cubelens.engine.analyses.association.slopes import band_importance
from cubelens.engine.analyses.association.storage import PARTS, read_parts, write_parts
from cubelens.engine.analyses.association.tables import TABLES
from cubelens.engine.analyses.association.validation import Validation
from cubelens.engine.analyses.association.values import InnerErrors, Regressions, predict_values
from cubelens.engine.analyses.association.wording import methods_of, summary_of
from cubelens.engine.core.errors import CubelensError, UnfamiliarWarning
from cubelens.engine.core.parallel import map_threads
from cubelens.engine.core.plugin import MakePlugin
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.statistics import softmax
from cubelens.engine.core.wording import counted
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.opening import Cubes, one_cube_or_table
from cubelens.engine.lab.places import Place
from cubelens.engine.model.layers import Block, Layer, ObjectPrediction
from cubelens.engine.model.model import Model
from cubelens.engine.model.record import Record
from cubelens.engine.model.run import Run, ScanResult
from cubelens.engine.preparation.novelty import NoveltyDetector
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.spectra import Spectra
from cubelens.engine.prototypes.mapped_measure import MappedMeasure
from cubelens.engine.report.charts import Chart
from cubelens.engine.report.citations import Paragraph
from cubelens.engine.report.deferred import Deferred
from cubelens.engine.report.table import Table


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class AssociationModel(Model):
    """A mapping from spectra to lab values, classes or dissimilarities, together with its test.

    Attributes
    ----------
    validation : Validation
        The held-out predictions of the mapping, of PLS and of the plain mean. Its `scores` method scores them.
    outcome : str
        Sentences that say how well each target was predicted for held-out samples.
    importance : numpy.ndarray
        The importance of each prepared band to what predicts, from 0 to 1.
    methods_used : tuple of str
        For each value, what predicts it: 'gp' for Gaussian processes, 'mapping', or 'pls'.
    measure : Measure
        The squared distance between mapped spectra.
    """

    kind = "mapping"

    settings: AssociationSettings
    subject: str
    """The name of what the mapping predicts."""
    predictor: Predictor
    basis: Basis
    """The PCA of the training spectra before any transform, from which gaps are filled."""
    novelty: NoveltyDetector
    validation: Validation
    cautions: tuple[str, ...]
    """The notes that put the result in doubt."""
    sample_kind: str
    of_all_pixels: bool
    """Whether the samples' atypical pixels were averaged with the others."""
    places: tuple[Place, ...]
    spectra: np.ndarray
    """The spectra of the samples, as (samples, all bands)."""
    projections: np.ndarray
    """The samples in the planes of the mapping, of PCA and of PCoA, as (3, samples, 2)."""
    projection_fits: np.ndarray
    """The correlation of the distances in each projection with the reference distances."""
    loadings: np.ndarray
    """The matrix in each of the `MIXING_FORMS`, as (3, bands, dimensions)."""
    regressions: Regressions = ()
    """What predicts each value of a sample. If there are none, the `predictor` does."""
    pixel_regressions: Regressions | None = None
    """What paints each value. With these, its pictures are shifted to agree with each object."""
    inner: InnerErrors | None = None
    is_training: np.ndarray | None = None
    """A mask of the samples that it was fitted on. Formats 1 and 2 did not keep it."""
    excluded: tuple[tuple[str, str], ...] = ()
    mistakes: tuple[tuple[str, str], ...] = ()
    """The name of a value and the id of a sample, wherever the fit has left one out as a gross error."""
    adaptation: Adaptation | None = None

    @property
    def title(self) -> str:
        return f"Mapping to {self.subject}{', adapted' if self.adaptation else ''}"

    @property
    def methods_used(self) -> tuple[str, ...]:
        """What predicts each value: 'gp', 'mapping' or 'pls'."""
        regressions = self.regressions or (None,) * len(self.predicted_names)
        return tuple(one.method if one else "mapping" for one in regressions)

    @property
    def has_labels(self) -> bool:
        return self.has_classes

    @property
    def layer_caution(self) -> str:
        return "Grey: unfamiliar. The error of single pixels is not known."

    @property
    def has_classes(self) -> bool:
        return self.validation.kind == "classes"

    @property
    def summary(self) -> str:
        own = replace(self.settings, method="auto")  # the method that was used is named in any case
        return " ".join(filter(None, [summary_of(self), own.described(), self.preparation.settings.described()]))

    @property
    def choices(self) -> dict[str, str]:
        return {"Mapped to": self.subject, **self.settings.labelled(), **self.preparation.settings.labelled()}

    @property
    def outcome(self) -> str:
        targets = range(len(self.validation.names) if self.validation.kind == "values" else 1)
        return " ".join(dict.fromkeys(map(self.outcome_for, targets)))

    def outcome_for(self, target: int) -> str:
        adapted = [self.adaptation.sentence(self.validation.names, target)] if self.adaptation else []
        return " ".join([self.validation.outcome(self.subject, target), *adapted])

    @property
    def predicted_names(self) -> list[str]:
        """The names of the values that it predicts, or of the one thing that its classes are of."""
        return [layer.name for layer in self.layers] or [self.subject]

    @cached_property
    def layers(self) -> tuple[Layer, ...]:
        return layers_of(self)

    @property
    def measure(self) -> MappedMeasure:
        """The squared distance between mapped spectra, as a measure for clustering and maps."""
        own = self.predictor
        return MappedMeasure.of("snv" if own.choice.snv else "plain", own.mean, own.matrix, self.preparation.positions)

    @cached_property
    def importance(self) -> np.ndarray:
        """The importance of each prepared band to what predicts, scaled to a maximum of 1."""
        return band_importance(self)

    def mixing_matrix(self, form: str = "whitened") -> np.ndarray:
        """Return the mixing matrix |L L'|, which shows the pairs of bands that the mapping L combines.

        Parameters
        ----------
        form : {'whitened', 'scaled', 'raw'}, default 'whitened'
            Whether L is first multiplied by the root of the spectra's covariance, by each band's standard deviation, or
            by nothing.

        Returns
        -------
        numpy.ndarray
            The matrix, as (prepared bands, prepared bands).
        """
        if form not in MIXING_FORMS:
            raise CubelensError(f"The forms of the mixing matrix are {', '.join(MIXING_FORMS)}, not {form!r}.")
        loadings = self.loadings[list(MIXING_FORMS).index(form)]
        return np.abs(loadings @ loadings.T)

    def predict(self, spectra: Cubes) -> np.ndarray:
        """Predict the targets of some spectra.

        The rows of a table that are unlike the training spectra are predicted too, but with an `UnfamiliarWarning`.

        Parameters
        ----------
        spectra : array of (n, bands), Cube or path
            A table of spectra, or one scan.

        Returns
        -------
        numpy.ndarray
            Values in the targets' units, class names, or coordinates for dissimilarities. The shape is (n,) for a table
            and (lines, samples) for a scan, with a last axis for several values or coordinates. An unusable spectrum
            gives NaN, or an empty name.
        """
        predicted = self.predict_silently(cube := one_cube_or_table(spectra))
        if cube.is_table and (count := np.count_nonzero(~self.is_familiar(cube))):
            text = f"{count:,} of {len(predicted):,} spectra are unusable, or unlike the mapping's training spectra."
            warnings.warn(f"{text} Its method is_familiar tells which.", UnfamiliarWarning, stacklevel=2)
        return predicted

    def predict_silently(self, cube: Cube) -> np.ndarray:
        scan = PreparedCube(cube, self.preparation)
        outputs = map_spectra(scan, self.basis, partial(self.outputs, are_means=cube.is_table))
        if self.has_classes:
            return np.where(np.isnan(outputs[..., 0]), "", np.array(self.validation.names)[outputs.argmax(axis=-1)])
        return outputs[..., 0] if len(self.validation.names) == 1 else outputs

    def interval(self, spectra: Cubes, level: float = LEVEL) -> tuple[np.ndarray, np.ndarray]:
        """Give a prediction interval for the values of some samples, from the errors on held-out samples.

        It holds for the mean spectra of samples like those of the training set, and not for single pixels.

        Parameters
        ----------
        spectra : array of (n, bands)
            The spectra of the samples.
        level : float, default 0.9
            The share of true values that the intervals are to hold.

        Returns
        -------
        low, high : numpy.ndarray
            The ends of the intervals, each in the shape that `predict` gives.
        """
        if not (cube := one_cube_or_table(spectra)).is_table:
            raise CubelensError("An interval is known for the mean spectrum of a sample, and not for a pixel.")
        if np.isnan(widths := half_widths(self, level)).all():
            raise CubelensError(f"{self.title} has no intervals. They need values, and errors on held-out samples.")
        predicted = self.predict(cube)
        return predicted - widths.squeeze(), predicted + widths.squeeze()

    def is_familiar(self, spectra: Cubes) -> np.ndarray:
        """Tell which spectra lie in the domain of the training spectra, by their T², their Q and their likeness.

        Parameters
        ----------
        spectra : array of (n, bands), Cube or path
            A table of spectra, or one scan.

        Returns
        -------
        numpy.ndarray
            A bool for each spectrum, as (n,) or (lines, samples). An unusable spectrum is not familiar.
        """
        scan = PreparedCube(cube := one_cube_or_table(spectra), self.preparation)

        def block(lines: slice) -> np.ndarray:
            if not cube.is_table:
                return self._is_familiar(scan.block(lines))
            rows, usable = filled_rows(scan, lines, self.basis)
            return usable & self._is_familiar(as_means(rows, self.preparation))

        familiar = np.concatenate(map_threads(block, cube.raster.blocks()))
        return familiar if cube.is_table else familiar.reshape(cube.shape[:2])

    def adapted(self, spectra: Cubes, values: Any) -> AssociationModel:
        """Adapt the mapping to another instrument or season, from a few samples whose values are known.

        Each value gets a bias and, with eight or more samples that call for one, a slope. The domain moves to the new
        spectra, and the intervals widen if the new samples' errors are larger.

        Parameters
        ----------
        spectra : array of (n, bands)
            The spectra of three or more samples. About ten, spread over the usual range of values, serve well.
        values : array of (n,) or (n, values)
            Their lab values, with NaN for missing ones.

        Returns
        -------
        Model
            A new mapping, for spectra like these.
        """
        names, cube = self.validation.names, one_cube_or_table(spectra)
        if self.validation.kind != "values" or not cube.is_table:
            raise CubelensError("Only a mapping to values can be adapted, and only by spectra of (n, bands).")
        try:
            measured = np.array(values, float).reshape(cube.shape[0], len(names))
        except (TypeError, ValueError):
            raise CubelensError(
                f"Give {counted(len(names), 'number')} for each of the {cube.shape[0]} spectra."
            ) from None
        rows, usable = filled_rows(PreparedCube(cube, self.preparation), slice(None), self.basis)
        predicted = replace(self, adaptation=None).outputs(prepared_rows(rows[usable], None, self.preparation))
        return replace(self, adaptation=Adaptation.of(rows[usable], predicted, measured[usable], names))

    def transform(self, spectra: Cubes) -> np.ndarray:
        """Project some spectra into the mapping's subspace.

        Parameters
        ----------
        spectra : array of (n, bands), Cube or path
            A table of spectra, or one scan.

        Returns
        -------
        numpy.ndarray
            The mapped spectra, as (n, dimensions) or (lines, samples, dimensions). An unusable spectrum gives NaN.
        """
        scan = PreparedCube(one_cube_or_table(spectra), self.preparation)
        return map_spectra(scan, self.basis, self.predictor.project)

    def predict_block(self, spectra: Spectra, *, only_familiar: bool = False) -> Block:
        known = self._is_familiar(spectra) if only_familiar else spectra.usable
        if not spectra.are_means and self._paints_in_single:
            return Block(known * 1, paint_in_single(self, spectra))
        outputs = spectra.in_double(lambda x, _: self.outputs(x, are_means=spectra.are_means), self._output_count)
        if self.has_classes:
            return Block(known * (outputs.argmax(axis=1) + 1))
        return Block(known * 1, outputs[:, : len(self.layers)])

    def memberships(self, spectra: Spectra) -> np.ndarray:
        if len(self.legend) == 1:
            return np.ones((len(spectra.usable), 1))
        return softmax(spectra.in_double(lambda x, _: self.outputs(x), self._output_count))

    @property
    def object_columns(self) -> list[str]:
        return object_titles(self)

    @property
    def interval_columns(self) -> list[str]:
        return interval_titles(self)

    def with_objects(self, result: ScanResult, objects: np.ndarray, count: int, progress: Progress) -> ScanResult:
        return result if self.pixel_regressions is None else aligned_to_objects(self, result, objects, count, progress)

    def predict_objects(
        self, result: ScanResult, objects: np.ndarray, count: int, progress: Progress
    ) -> list[ObjectPrediction]:
        return predict_from_means(self, result.its_cube(), objects, count, progress)

    def methods(self) -> Paragraph:
        return methods_of(self)

    def tables(self, run: Run, progress: Progress = SILENT) -> dict[str, Deferred[Table]]:
        own = {key: Deferred(title, partial(make, self)) for key, (title, make) in TABLES.items()}
        return super().tables(run, progress) | own

    def charts(self, layer: int = 0) -> dict[str, Deferred[Chart]]:
        return charts_of(self, layer if self.validation.kind == "values" else 0)

    def figures(self) -> dict[str, list[Deferred[Chart]]]:
        return {"validation": reported_charts(self)}

    def to_record(self, *without: str) -> Record:
        record = super().to_record(*PARTS, *without)
        write_parts(self, record)
        return record

    @classmethod
    def from_record(cls, record: Record, make_plugin: MakePlugin, **given: Any) -> Self:
        return super().from_record(record, make_plugin, **read_parts(record), **given)

    def with_scan_names(self, names: Mapping[str, str]) -> AssociationModel:
        return replace(self, places=tuple(replace(one, scan=names.get(one.scan, one.scan)) for one in self.places))

    def was_fitted_on(self, cube: Cube) -> bool:
        """Return False, because a mapping is fitted on mean spectra and never on a pixel."""
        return False

    @cached_property
    def filled(self) -> np.ndarray:
        """The spectra of all its samples on the kept bands, with their gaps filled."""
        return self.basis.fill_gaps(self.spectra[:, self.preparation.kept].astype(float))

    @property
    def training(self) -> np.ndarray | slice:
        return slice(None) if self.is_training is None else self.is_training

    @cached_property
    def domain(self) -> Domain:
        """The limits of T² and Q. Spectra are judged by them once the `_shift` is taken off."""
        domain = Domain.of(self.filled[self.training])
        return domain.widened_for(self.adaptation.spectra - self._shift) if self.adaptation else domain

    @cached_property
    def _shift(self) -> np.ndarray:
        """The difference between the spectra that it was adapted to and those that it was fitted on."""
        assert self.adaptation is not None
        return self.adaptation.spectra.mean(axis=0) - self.filled[self.training].mean(axis=0)

    def _is_familiar(self, spectra: Spectra) -> np.ndarray:
        if self.adaptation:
            shifted = spectra.filled - self._shift.astype(spectra.filled.dtype)
            spectra = replace(spectra, get_filled=lambda: shifted)
        known = spectra.usable & self.domain.is_inlier(spectra.filled) if spectra.are_means else spectra.usable
        if self.adaptation and spectra.are_means:  # the domain has been widened for them, but the landmarks have not
            return known
        return known & self.novelty.is_inlier(spectra, np.zeros(len(known), int))

    def prepared(self, rows: np.ndarray) -> np.ndarray:
        """Prepare spectra of (samples, all bands)."""
        return prepared_rows(rows[:, self.preparation.kept].astype(float), self.basis, self.preparation)

    @cached_property
    def _paints_in_single(self) -> bool:
        return can_paint_in_single(self)

    @cached_property
    def _output_count(self) -> int:
        return self.outputs(np.ones((1, len(self.preparation.positions)))).shape[1]

    def outputs(self, x: np.ndarray, *, are_means: bool = True) -> np.ndarray:
        """Return the values, class scores or coordinates of prepared spectra, as (spectra, outputs)."""
        regressions = self.regressions if are_means else self.pixel_regressions or ()
        outputs = predict_values(x, regressions, self.predictor)
        return self.adaptation.corrected(outputs) if self.adaptation else outputs
