"""The functions that fit models: clusterings, classifiers, maps and association mappings."""

import math
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from cubelens.api.arguments import (
    File,
    as_axis,
    as_measure,
    as_measures,
    as_path,
    as_preparation,
    as_settings,
    on_unknown_keywords,
)
from cubelens.api.scans import open_cube
from cubelens.engine.analyses.analysis import Inputs
from cubelens.engine.analyses.association.analysis import ASSOCIATE, AssociationInputs
from cubelens.engine.analyses.association.from_arrays import array_problem, array_targets
from cubelens.engine.analyses.association.model import AssociationModel
from cubelens.engine.analyses.association.screening import SelfAssociation
from cubelens.engine.analyses.association.settings import AssociationSettings
from cubelens.engine.analyses.clustering.analysis import CLUSTER
from cubelens.engine.analyses.clustering.settings import ClusterSettings
from cubelens.engine.analyses.maps import study
from cubelens.engine.analyses.maps.analysis import MAP, map_measure
from cubelens.engine.analyses.maps.model import MapModel
from cubelens.engine.analyses.maps.settings import MapSettings
from cubelens.engine.analyses.teaching.analysis import TEACH, TeachingInputs
from cubelens.engine.analyses.teaching.label_sources import from_file, from_image
from cubelens.engine.analyses.teaching.model import TaughtModel
from cubelens.engine.analyses.teaching.settings import TeachSettings
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import DEFAULT_MEASURE, Measure
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.cube.library import KnownSpectrum
from cubelens.engine.cube.opening import CubeLike, Cubes, as_cube_or_table, as_cubes, one_cube_or_table
from cubelens.engine.model.run import Run
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.plugins.registry import make_measure

# These settings default to None, so that one without effect on a kind of map is refused only if it was really given.
ONLY_SOME_MAPS = ("rows", "columns", "units", "p", "tension", "batch")


def measure(measure_id: str, /, **parameters: Any) -> Measure:
    """Make a dissimilarity measure from its id.

    Parameters
    ----------
    measure_id : str
        The id of a built-in measure, such as "gamma", "euclidean", "spectral-angle" or "kl", or of a plugin. The
        command ``cubelens plugins`` lists them all.
    **parameters
        The parameters that this measure declares. Those left out keep their defaults.

    Returns
    -------
    Measure
        The measure. Its ``pairwise(x, w)`` gives the dissimilarity of each pixel to each prototype.

    Raises
    ------
    CubelensError
        If no measure has this id, or a parameter is unknown or out of range.

    References
    ----------
    .. [1] Bollenbeck F, Seiffert U (2010). Application-adaptive dissimilarity measures for hyperspectral images. In:
       MIWOCI 2010, Machine Learning Reports MLR-2010-05.
    .. [2] Fujisawa H, Eguchi S (2008). Robust parameter estimation with a small bias against heavy contamination.
       Journal of Multivariate Analysis 99, 2053–2081.

    Examples
    --------
    The gamma divergence ignores brightness, so a spectrum does not differ from its double:

    >>> gamma = cubelens.measure("gamma", gamma=0.5)
    >>> gamma.pairwise([[1, 2, 3]], [[2, 4, 6], [3, 2, 1]]).round(2)
    array([[0.  , 0.35]])
    """
    return make_measure(measure_id, parameters)


@on_unknown_keywords(ClusterSettings.from_values)
def cluster(
    cube: Cubes,
    clusters: int = ClusterSettings.clusters,
    measure: Measure | str = DEFAULT_MEASURE,
    *,
    preparation: PreparationSettings | Mapping[str, Any] | None = None,
    library: Iterable[KnownSpectrum] = (),
    method: str = ClusterSettings.method,
    brightness: float = ClusterSettings.brightness,
    discount_dark: bool = ClusterSettings.discount_dark,
    ignore_noise: bool = ClusterSettings.ignore_noise,
    small_materials: bool = ClusterSettings.small_materials,
    sample_size: int = ClusterSettings.sample_size,
    seed: int = ClusterSettings.seed,
    progress: Progress = SILENT,
) -> Run:
    """Cluster the pixels of a scan, or of several scans with one model.

    Parameters
    ----------
    cube : Cube, path or array of shape (lines, samples, bands), or a list of them
        The scans. Only the pixels inside each cube's mask are clustered.
    clusters : int, default=6
        The number of clusters, from 1 to 250. Fewer are returned, with a note, if the spectra are too alike.
    measure : Measure or str, default="gamma"
        The dissimilarity measure, or its id.
    preparation : PreparationSettings or dict, optional
        The bands to use and how to transform the spectra. By default they are not transformed.
    library : iterable of KnownSpectrum, optional
        Spectra from `load_library` to start from. There are at least as many clusters as these.
    method : {"neural-gas", "k-means", "fuzzy-c-means", "median-fuzzy-c-means"}, default="neural-gas"
        The algorithm. Neural gas gives much the same result for every seed. The fuzzy methods let clusters overlap, and
        the median one takes real pixels as prototypes.
    brightness : float, default=0.1
        How much brightness counts beside a spectrum's shape, from 0, which ignores shade exactly, to 10. This and the
        next two apply only to measures that ignore brightness.
    discount_dark : bool, default=True
        Whether dark pixels count less, so that their noise takes up no cluster.
    ignore_noise : bool, default=True
        Whether the search looks past noisy bands, so that one of them cannot split an even area.
    small_materials : bool, default=True
        Whether a rare but clearly different material gets a cluster of its own.
    sample_size : int, default=20000
        The number of pixels to fit on, from 500 to 500,000. Every pixel is labelled afterwards.
    seed : int, default=0
        The seed of all random choices. The same seed gives the same result.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    Run
        The model and its labels on each scan: 1 to k from dark to bright, and 0 for unassigned.

    Raises
    ------
    CubelensError
        If a setting is unknown or out of range, a scan cannot be read, the measure does not accept the prepared
        spectra, or there are fewer usable pixels than clusters.

    References
    ----------
    .. [1] Bollenbeck F, Seiffert U (2010). Application-adaptive dissimilarity measures for hyperspectral images. In:
       MIWOCI 2010, Machine Learning Reports MLR-2010-05.
    .. [2] Martinetz TM, Berkovich SG, Schulten KJ (1993). 'Neural-gas' network for vector quantization and its
       application to time-series prediction. IEEE Transactions on Neural Networks 4, 558–569.
    .. [3] Cottrell M, Hammer B, Hasenfuß A, Villmann T (2006). Batch and median neural gas. Neural Networks 19,
       762–771.

    Examples
    --------
    >>> run = cubelens.cluster("demo/simulated_tray_1", clusters=4)
    >>> run.labels.shape, run.model.means.shape
    ((372, 512), (4, 112))
    >>> np.unique(run.labels[run.labels > 0]).tolist()
    [1, 2, 3, 4]
    """
    starts = tuple(library)
    if not all(isinstance(known, KnownSpectrum) for known in starts):
        raise CubelensError("A library is a list of the spectra that load_library gives.")
    settings = as_settings(ClusterSettings, locals())
    inputs = Inputs(as_cubes(cube), as_preparation(preparation), make_measure, as_measure(measure), starts)
    return CLUSTER.run(inputs, settings, progress)


@on_unknown_keywords(TeachSettings.from_values)
def teach(
    cube: CubeLike,
    labels: np.ndarray | File,
    *,
    measures: Sequence[Measure | str] = (),
    preparation: PreparationSettings | Mapping[str, Any] | None = None,
    method: str = TeachSettings.method,
    pixels_per_class: int = TeachSettings.pixels_per_class,
    seed: int = TeachSettings.seed,
    progress: Progress = SILENT,
) -> TaughtModel:
    """Learn a classifier, and the measure that suits it, from labelled pixels.

    Parameters
    ----------
    cube : Cube, path or array of shape (lines, samples, bands)
        The scan to learn from.
    labels : array of shape (lines, samples) or (lines, samples, classes), or path
        Each pixel's class, with 0 where it has none; or each pixel's share of each class; or a file of either.
    measures : sequence of Measure or str, optional
        Measures with a gradient to try as they are, beside those that are learned.
    preparation : PreparationSettings or dict, optional
        The bands to use and how to transform the spectra. By default they are not transformed.
    method : {"glvq", "frslvq", "flng"}, default="glvq"
        Generalised LVQ, fuzzy robust soft LVQ, or fuzzy labelled neural gas. The fuzzy two also learn from shares.
    pixels_per_class : int, default=200
        The most pixels of each class to learn from, from 10 to 5,000.
    seed : int, default=0
        The seed of all random choices. The same seed gives the same result.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    Model
        The classifier. It has the learned ``measure``, each candidate's cross-validated ``scores``, and the winner's
        ``confusion`` matrix on held-out pixels.

    Raises
    ------
    CubelensError
        If a setting is unknown or out of range, or the labels do not fit the scan or hold fewer than two classes.

    References
    ----------
    .. [1] Sato A, Yamada K (1996). Generalized learning vector quantization. In: Advances in Neural Information
       Processing Systems 8.

    Examples
    --------
    Label what is clearly bright or dark in the near infrared, and classify the rest:

    >>> strip = cubelens.open_cube("demo/simulated_tray_1").read(lines=slice(40, 60))
    >>> labels = 1 * (strip[..., 75] < 0.1) + 2 * (strip[..., 75] > 0.4)
    >>> model = cubelens.teach(strip, labels, pixels_per_class=20)
    >>> model.confusion.shape
    (2, 2)
    >>> print(np.mean((model.apply(strip).labels == labels)[labels > 0]) > 0.95)
    True
    """
    settings, scan = as_settings(TeachSettings, locals()), open_cube(cube)
    is_file = isinstance(labels, str | PathLike)
    training_labels = from_file(scan, as_path(labels)) if is_file else from_image(scan, np.asarray(labels))
    inputs = TeachingInputs(
        [scan], as_preparation(preparation), make_measure, labels=training_labels, candidates=as_measures(measures)
    )
    return TEACH.fit(inputs, settings, progress)


@on_unknown_keywords(MapSettings.from_values)
def train_map(
    spectra: Cubes,
    rule: str = MapSettings.rule,
    lattice: str = MapSettings.lattice,
    shape: int | Sequence[int] | None = None,
    ensemble: int = MapSettings.ensemble,
    fusion: str = MapSettings.fusion,
    seed: int = MapSettings.seed,
    *,
    measure: Measure | str | None = None,
    preparation: PreparationSettings | Mapping[str, Any] | None = None,
    rows: int | None = None,
    columns: int | None = None,
    units: int | None = None,
    p: float | None = None,
    tension: float | None = None,
    batch: int | None = None,
    published: bool = MapSettings.published,
    sample_size: int = MapSettings.sample_size,
    progress: Progress = SILENT,
) -> MapModel:
    """Train a topographic map, or a fused ensemble of maps, on spectra or on scans.

    Parameters
    ----------
    spectra : array of shape (n, bands), or scans as for `cluster`
        The spectra to train on.
    rule : {"sim", "max-sim", "som"}, default="sim"
        The learning rule. The scale-invariant map (SIM) goes by a spectrum's shape and ignores shade. MAX-SIM can give
        odd bands less or more weight. A self-organising map (SOM) works under any measure.
    lattice : {"hex", "rect", "ring", "line"}, default="hex"
        How the units are arranged. A line or a ring suits one gradual change.
    shape : tuple of int or int, optional
        The (rows, columns), or the number of units of a ring or a line. It takes the place of `rows`, `columns` and
        `units`.
    ensemble : int, default=1
        The number of maps, up to 30, that are trained on resampled pixels and fused into one.
    fusion : {"wevos", "distance", "greedy", "voronoi"}, default="wevos"
        How an ensemble is fused. "voronoi" gives a graph in place of a lattice.
    seed : int, default=0
        The seed of all random choices. The same seed gives the same result.
    measure : Measure or str, optional
        The measure of a SOM, by default "gamma". The other rules have their own.
    preparation : PreparationSettings or dict, optional
        The bands to use and how to transform the spectra. By default they are not transformed.
    rows, columns : int, optional
        The sides of a hexagonal or rectangular lattice, up to 32. If not given, 10.
    units : int, optional
        The number of units of a ring or a line, up to 250. If not given, 20.
    p : float, optional
        The power of MAX-SIM, from 1 to 3. Below 2, a few odd bands count less than in SIM. If not given, 1.5.
    tension : float, optional
        How strongly neighbouring units of SIM or MAX-SIM hold on to each other, from 0 to 1. If not given, 0.1.
    batch : int, optional
        The number of pixels in a step of SIM or MAX-SIM, from 16 to 8,192. If not given, 256.
    published : bool, default=False
        Whether SIM or MAX-SIM follows the rule as published, which has no `tension` or `batch`. It suits data centred
        on zero; on spectra, one unit wins nearly every pixel.
    sample_size : int, default=20000
        The number of pixels to draw, from 500 to 200,000. A fifth of them are held out to judge the map.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    Model
        The map. It has ``weights`` with a row for each unit, ``winners(spectra)``, ``quality(spectra)``, and its
        quality on the ``held_out`` pixels.

    Raises
    ------
    CubelensError
        If a setting is unknown, out of range or without effect on this kind of map, or the spectra are too few or all
        alike.

    References
    ----------
    .. [1] Baruque B, Corchado E (2009). A novel ensemble of scale-invariant feature maps. In: Computer Recognition
       Systems 3. Springer.
    .. [2] Kohonen T (1995). Self-Organizing Maps. Springer.

    Examples
    --------
    >>> cube = cubelens.open_cube("demo/simulated_tray_1")
    >>> spectra = cube.read(lines=slice(40, 60)).reshape(-1, cube.shape[2])
    >>> model = cubelens.train_map(spectra, shape=(4, 5))
    >>> len(model.weights)
    20
    >>> model.winners(spectra[:3]).shape
    (3,)
    """
    settings = _map_settings(shape, locals())
    return MAP.fit(_map_inputs(spectra, preparation, measure), settings, progress)


def _refuse_in_study(keywords: dict[str, Any]) -> None:
    if keywords.keys() & {"ensemble", "fusion"}:
        raise CubelensError("The study tries every size of ensemble itself. Name the ways to fuse them in `fusions`.")
    MapSettings.from_values(keywords)


@on_unknown_keywords(_refuse_in_study)
def study_ensembles(
    spectra: Cubes,
    *,
    shape: int | Sequence[int] | None = None,
    measure: Measure | str | None = None,
    preparation: PreparationSettings | Mapping[str, Any] | None = None,
    fusions: Sequence[str] = study.STUDIED,
    rule: str = MapSettings.rule,
    lattice: str = MapSettings.lattice,
    seed: int = MapSettings.seed,
    rows: int | None = None,
    columns: int | None = None,
    units: int | None = None,
    p: float | None = None,
    tension: float | None = None,
    batch: int | None = None,
    published: bool = MapSettings.published,
    sample_size: int = MapSettings.sample_size,
    progress: Progress = SILENT,
) -> study.EnsembleStudy:
    """Cross-validate ensembles of 1 to 15 maps, to see whether fusing pays on these spectra.

    Parameters
    ----------
    spectra : array of shape (n, bands), or scans as for `cluster`
        The spectra to train and test on, in five folds.
    shape, measure, preparation : optional
        The map's size, its measure and the preparation of the spectra, as for `train_map`.
    fusions : sequence of str, default=("wevos", "distance", "voronoi")
        The ways to fuse the maps, of those that `train_map` has. WeVoS is always among them.
    rule, lattice, seed, rows, columns, units, p, tension, batch, published : optional
        The settings of each map, with the same meanings and defaults as for `train_map`.
    sample_size : int, default=20000
        The number of pixels to draw. The study uses at most 10,000.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    EnsembleStudy
        Its ``scores`` hold an array of shape (folds, ensemble sizes, quality measures) for each fusion and for the
        "single" map. Its ``outcome`` is a sentence on what the largest WeVoS changes.

    Raises
    ------
    CubelensError
        If `train_map` would refuse the arguments, a fusion is unknown, or `ensemble` or `fusion` is given.

    References
    ----------
    .. [1] Baruque B, Corchado E (2009). A novel ensemble of scale-invariant feature maps. In: Computer Recognition
       Systems 3. Springer.

    Examples
    --------
    >>> spectra = np.random.default_rng(0).uniform(0.1, 1, (50, 4))
    >>> study = cubelens.study_ensembles(
    ...     spectra, rule="som", measure="euclidean", lattice="line", shape=3, fusions=["wevos"]
    ... )
    >>> list(study.scores), study.scores["wevos"].shape
    (['single', 'wevos'], (5, 15, 5))
    """
    settings = _map_settings(shape, locals())
    inputs = _map_inputs(spectra, preparation, measure)
    return study.study_ensembles(
        inputs.cubes, inputs.preparation, map_measure(inputs, settings), settings, progress, fusions=fusions
    )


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
    names: Sequence[str] = (),
    wavelengths: Any = None,
    wavenumbers: Any = None,
    earlier: AssociationModel | None = None,
    preparation: PreparationSettings | Mapping[str, Any] | None = None,
    pixels: str = AssociationSettings.pixels,
    snv: str = AssociationSettings.snv,
    link: str = AssociationSettings.link,
    penalty: float = AssociationSettings.penalty,
    dimensions: int = AssociationSettings.dimensions,
    start: str = AssociationSettings.start,
    folds: int = AssociationSettings.folds,
    progress: Progress = SILENT,
) -> AssociationModel:
    """Fit and cross-validate a linear mapping from spectra to lab values, classes or dissimilarities.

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
        The mapping. It has ``predict(spectra)``, ``transform(spectra)``, each band's ``importance``, its metric as
        ``measure``, the held-out ``validation``, and the ``outcome`` as a sentence.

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
    problem = array_problem(x.read()[:, 0], axis, targets, groups, test, preparation)
    inputs = AssociationInputs((), preparation, make_measure, training_data=lambda _: problem, earlier=earlier)
    return ASSOCIATE.fit(inputs, settings, progress)


def _map_inputs(spectra: Cubes, preparation: Any, measure: Measure | str | None) -> Inputs:
    chosen = None if measure is None else as_measure(measure)
    return Inputs(as_cube_or_table(spectra), as_preparation(preparation), make_measure, chosen)


def _map_settings(shape: int | Sequence[int] | None, arguments: Mapping[str, Any]) -> MapSettings:
    """Build a map's settings from those of a function's `locals()` that were given."""
    left_out = {name for name in ONLY_SOME_MAPS if arguments[name] is None}
    given = {name: arguments[name] for name in MapSettings.declared() if name in arguments.keys() - left_out}
    if shape is not None:
        sides, is_sheet = np.ravel(shape).tolist(), given["lattice"] in ("hex", "rect")
        are_counts = all(isinstance(side, int) and side > 0 for side in sides)
        if not are_counts or len(sides) not in ((2,) if is_sheet else (1, 2)):
            raise CubelensError(
                f"A shape is (rows, columns), or a number of units for a ring or a line, not {shape!r:.60}."
            )
        given |= {"rows": sides[0], "columns": sides[1]} if is_sheet else {"units": math.prod(sides)}
    return MapSettings.from_given(given)
