"""The functions that fit a mapping from spectra to lab values, classes or dissimilarities, and study its bands."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cubelens.api.arguments import (
    as_axis,
    as_mapping,
    as_measure,
    as_preparation,
    as_settings,
    on_unknown_keywords,
)
from cubelens.engine.analyses.association import band_study
from cubelens.engine.analyses.association.analysis import ASSOCIATE, AssociationInputs
from cubelens.engine.analyses.association.band_study import BandStudy
from cubelens.engine.analyses.association.from_arrays import array_targets, array_training_data
from cubelens.engine.analyses.association.model import AssociationModel
from cubelens.engine.analyses.association.screening import SelfAssociation
from cubelens.engine.analyses.association.settings import AssociationSettings
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.cube.opening import one_cube_or_table
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.plugins.registry import make_measure


@on_unknown_keywords(AssociationSettings.from_values)
def associate(
    spectra: Any,
    targets: Any = None,
    groups: Any = None,
    seed: int = AssociationSettings.seed,
    *,
    classes: bool = False,
    dissimilarities: Any = None,
    test: Any = None,
    excluded: Mapping[int, str] | None = None,
    names: Sequence[str] = (),
    wavelengths: Any = None,
    wavenumbers: Any = None,
    earlier: AssociationModel | None = None,
    preparation: PreparationSettings | Mapping[str, Any] | None = None,
    method: str = AssociationSettings.method,
    pixels: str = AssociationSettings.pixels,
    snv: str = AssociationSettings.snv,
    link: str = AssociationSettings.link,
    penalty: float = AssociationSettings.penalty,
    dimensions: int = AssociationSettings.dimensions,
    start: str = AssociationSettings.start,
    folds: int = AssociationSettings.folds,
    progress: Progress = SILENT,
) -> AssociationModel:
    """Fit and cross-validate a mapping from spectra to lab values, classes or dissimilarities.

    Parameters
    ----------
    spectra : array of shape (n, bands)
        One spectrum for each sample, such as the mean of each leaf.
    targets : array of shape (n,) or (n, values), Measure or str, optional
        Numbers, with NaN for missing ones; or class labels; or, to map the spectra to their own dissimilarities, a
        measure, its id or "kendall".
    groups : array of shape (n,), optional
        Samples with the same entry, such as replicates, are never split between training and testing.
    seed : int, default=0
        The seed of all random choices. The same seed gives the same result.
    classes : bool, default=False
        Whether targets that are numbers are class labels.
    dissimilarities : array of shape (n, n), optional
        Dissimilarities between the samples, in place of `targets`.
    test : array of bool of shape (n,), optional
        A test set of your own, in place of the folds. The mapping is then fitted on the other samples alone.
    excluded : dict of int to str, optional
        The rows to leave out, counted from 0, each with the reason. The methods paragraph counts them.
    names : sequence of str, optional
        The name of each target.
    wavelengths : array of shape (bands,), optional
        The positions of the bands in nm.
    wavenumbers : array of shape (bands,), optional
        The positions of the bands in cm-1, in place of `wavelengths`.
    earlier : Model, optional
        A mapping to continue. Its choices are kept, and fitting goes on from its matrix.
    preparation : PreparationSettings or dict, optional
        The bands to use and how to transform the spectra. By default they are not transformed.
    method : {"auto", "gp", "mapping", "pls"}, default="auto"
        What predicts values: Gaussian processes, the association mapping, or tuned PLS. "auto" takes the better of the
        first two in the inner folds, or the mapping if `snv`, `link`, `penalty`, `dimensions` or `start` is set.
    pixels : {"auto", "typical", "all"}, default="auto"
        Which pixels the window averages into a sample's spectrum. It is only recorded here, where the spectra are
        given.
    snv : {"auto", "yes", "no"}, default="auto"
        Whether to remove each spectrum's offset and scale (standard normal variate). "auto" does so if it helps.
    link : {"auto", "linear", "quadratic"}, default="auto"
        The curve from the mapped spectra to the values. "auto" takes the better one.
    penalty : float, default=0.0
        How much the use of faint variation is held back, usually from 1e-12 to 0.01. With 0, it is chosen by
        cross-validation.
    dimensions : int, default=0
        The dimensions of the subspace. With 0, there is one for each value, one less than the classes, or else two.
    start : {"ridge", "published"}, default="ridge"
        Where fitting starts: from a ridge regression, or with all bands alike, which cannot be used with SNV.
    folds : int, default=5
        The number of test folds, up to 20. With 1, the mapping is not tested.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    Model
        The mapping. It has ``predict``, ``interval``, ``is_familiar``, ``adapted`` and ``transform``, each band's
        ``importance``, its metric as ``measure``, the held-out ``validation``, and the ``outcome`` as a sentence.

    Raises
    ------
    CubelensError
        If a setting is unknown or out of range, not exactly one of `targets` and `dissimilarities` is given, the arrays
        differ in length, or there are fewer than 8 independent samples.

    References
    ----------
    .. [1] Strickert M (2010). Linear data association mapping by supervised metric adaptation. In: MIWOCI 2010, Machine
       Learning Reports MLR-2010-05.

    Examples
    --------
    >>> spectra = np.random.default_rng(0).uniform(0.1, 1, (30, 5))
    >>> water = 50 + 20 * spectra[:, 2]
    >>> mapping = cubelens.associate(spectra, water, names=["water"], snv="no", penalty=1e-6)
    >>> print(mapping.importance.argmax())
    2
    >>> mapping.predict(np.full((1, 5), 0.5)).round(1)
    array([60.])
    """
    settings = as_settings(AssociationSettings, locals())
    x = one_cube_or_table(np.asarray(spectra) if hasattr(spectra, "to_numpy") else spectra)
    if not x.is_table:
        raise CubelensError("A mapping is fitted on spectra of (n, bands), such as one mean for each leaf.")
    if (targets is None) == (dissimilarities is None):
        raise CubelensError("Give either targets or dissimilarities.")
    if isinstance(targets, str | Measure):
        targets = SelfAssociation(None if targets == "kendall" else as_measure(targets))
    axis = as_axis(wavelengths, wavenumbers)
    if not isinstance(targets, SelfAssociation):
        targets = array_targets(targets, dissimilarities, classes, names)
    preparation = as_preparation(preparation)
    if not all(
        row in range(x.shape[0]) and str(reason).strip() for row, reason in (as_mapping(excluded, "excluded")).items()
    ):
        raise CubelensError(f"Each excluded row needs a number from 0 to {x.shape[0] - 1}, and a reason.")
    exclusions = [str(as_mapping(excluded, "excluded").get(row, "")) for row in range(x.shape[0])]
    data = array_training_data(x.read()[:, 0], axis, targets, groups, test, preparation, exclusions)
    inputs = AssociationInputs((), preparation, make_measure, training_data=lambda _: data, earlier=earlier)
    return ASSOCIATE.fit(inputs, settings, progress)


def study_bands(mapping: AssociationModel, target: int | str = 0, *, progress: Progress = SILENT) -> BandStudy:
    """Find how few bands would do, by testing simulated filter cameras of 2 to 32 evenly spaced bands.

    Parameters
    ----------
    mapping : Model
        A tested mapping to values, from `associate`. Each camera gets its samples, groups and folds.
    target : int or str, default=0
        The value to judge by, as its index or name.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    BandStudy
        Each camera's ``counts`` of filters, their ``centres`` and ``widths``, its held-out ``errors``, and the
        ``outcome`` as a sentence.

    Raises
    ------
    CubelensError
        If the mapping is not to values, was not tested, or has no such target.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> slopes = rng.uniform(0, 1, 30)
    >>> spectra = 1 + np.outer(slopes, np.linspace(0, 1, 8)) + rng.normal(0, 0.01, (30, 8))
    >>> cubelens.study_bands(cubelens.associate(spectra, slopes, method="pls")).counts
    [2, 3]
    """
    names = mapping.validation.names if isinstance(mapping, AssociationModel) else ()
    if target not in (*names, *range(len(names))):
        raise CubelensError(f"Expected a mapping to values, and the name or index of one of them, not {target!r}.")
    return band_study.study_bands(mapping, names.index(target) if isinstance(target, str) else target, progress)
