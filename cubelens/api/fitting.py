"""The functions that segment scans into clusters or taught classes, and the measures that they use."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from cubelens.api.arguments import (
    File,
    as_list,
    as_measure,
    as_measures,
    as_path,
    as_preparation,
    as_settings,
    on_unknown_keywords,
)
from cubelens.api.scans import open_cube
from cubelens.engine.analyses.analysis import Inputs
from cubelens.engine.analyses.clustering.analysis import CLUSTER
from cubelens.engine.analyses.clustering.settings import ClusterSettings
from cubelens.engine.analyses.teaching.analysis import TEACH, TeachingInputs
from cubelens.engine.analyses.teaching.label_sources import from_file, from_image
from cubelens.engine.analyses.teaching.model import TaughtModel
from cubelens.engine.analyses.teaching.settings import TeachSettings
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import DEFAULT_MEASURE, Measure
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.cube.library import KnownSpectrum
from cubelens.engine.cube.opening import CubeLike, Cubes, as_cubes
from cubelens.engine.model.run import Run
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.preparation.transform import Transform
from cubelens.plugins.registry import make_measure, make_plugin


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


def transform(transform_id: str, /, **parameters: Any) -> Transform:
    """Make a step of preprocessing from its id, for the `further` steps of a preparation.

    Parameters
    ----------
    transform_id : str
        The id of a built-in transform, such as "snv" or "savitzky-golay", or of a plugin. The command
        ``cubelens plugins`` lists them all.
    **parameters
        The parameters that this transform declares. Those left out keep their defaults.

    Returns
    -------
    Transform
        The step.

    Raises
    ------
    CubelensError
        If no transform has this id, or a parameter is unknown or out of range.

    Examples
    --------
    Take the derivative after SNV, and not before it as the plain settings would:

    >>> steps = [cubelens.transform("snv"), cubelens.transform("savitzky-golay", window=9, derivative=1)]
    >>> run = cubelens.cluster("demo/simulated_tray_1", 3, "euclidean", preparation={"further": steps})
    >>> [step.label for step in run.model.preparation.settings.further]
    ['SNV', 'Savitzky-Golay']
    """
    return make_plugin(Transform, transform_id, parameters)


@on_unknown_keywords(ClusterSettings.from_values)
def cluster(
    cube: Cubes,
    clusters: int = ClusterSettings.clusters,
    measure: Measure | str = DEFAULT_MEASURE,
    *,
    preparation: PreparationSettings | Mapping[str, Any] | None = None,
    library: Iterable[KnownSpectrum] = (),
    method: str = ClusterSettings.method,
    context: float = ClusterSettings.context,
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
        The dissimilarity measure, or its id. "scene-adapted" is learned from the neighbouring pixels of these scans.
    preparation : PreparationSettings or dict, optional
        The bands to use and how to transform the spectra. By default they are not transformed.
    library : iterable of KnownSpectrum, optional
        Spectra from `load_library` to start from. There are at least as many clusters as these.
    method : {"neural-gas", "k-means", "fuzzy-c-means", "median-fuzzy-c-means"}, default="neural-gas"
        The algorithm. Neural gas gives much the same result for every seed. The fuzzy methods let clusters overlap, and
        the median one takes real pixels as prototypes.
    context : float, default=0
        How far neighbouring pixels with like spectra agree on a label, from 0, which is not at all, to 10. 2 is usual.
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
    starts = tuple(as_list(library))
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
    context: float = TeachSettings.context,
    tune: bool = TeachSettings.tune,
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
        Measures to try as they are, beside those that are learned.
    preparation : PreparationSettings or dict, optional
        The bands to use and how to transform the spectra. By default they are not transformed.
    method : {"rbf", "glvq", "frslvq", "flng"}, default="rbf"
        A radial basis function network, generalised LVQ, fuzzy robust soft LVQ, or fuzzy labelled neural gas. All but
        GLVQ also learn from shares.
    context : float, default=2
        How far neighbouring pixels with like spectra agree on a label, from 0, which is not at all, to 10.
    tune : bool, default=False
        Whether the declared parameters of the given `measures` are tuned on the labels too.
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
    .. [1] Moody J, Darken CJ (1989). Fast learning in networks of locally-tuned processing units. Neural Computation 1,
       281–294.
    .. [2] Sato A, Yamada K (1996). Generalized learning vector quantization. In: Advances in Neural Information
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
