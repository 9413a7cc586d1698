"""A methods paragraph for a paper, from what was really done."""

import platform
from collections.abc import Sequence
from importlib.metadata import version

import numpy as np

from cubelens.engine.analyses.association.model import Mapping
from cubelens.engine.analyses.clustering.model import ClusterModel
from cubelens.engine.analyses.maps.model import MapModel
from cubelens.engine.analyses.teaching.model import TaughtModel
from cubelens.engine.comparison.models import ConsensusModel
from cubelens.engine.core.wording import applying, counted, listed, percent
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.editing import MergedModel, SplitModel
from cubelens.engine.model.in_clusters import InClusters
from cubelens.engine.model.model import Model, Run
from cubelens.engine.preparation.preparation import Preparation
from cubelens.engine.prototypes.methods import METHODS
from cubelens.engine.prototypes.model import PrototypeModel
from cubelens.engine.selection.settings import GridSettings

REPORT = "In: MIWOCI 2010, Machine Learning Reports MLR-2010-05"
REFERENCES = {
    "Barnes et al., 1989": "Barnes RJ, Dhanoa MS, Lister SJ (1989). Standard normal variate transformation and "
    "de-trending of near-infrared diffuse reflectance spectra. Applied Spectroscopy 43, 772–777.",
    "Baruque and Corchado, 2009": "Baruque B, Corchado E (2009). A novel ensemble of scale-invariant feature maps. "
    "In: Computer Recognition Systems 3. Springer.",
    "Bezdek, 1981": "Bezdek JC (1981). Pattern Recognition with Fuzzy Objective Function Algorithms. Plenum.",
    "Bollenbeck and Seiffert, 2010": "Bollenbeck F, Seiffert U (2010). Application-adaptive dissimilarity measures "
    f"for hyperspectral images. {REPORT}.",
    "Cottrell et al., 2006": "Cottrell M, Hammer B, Hasenfuß A, Villmann T (2006). Batch and median neural gas. "
    "Neural Networks 19, 762–771.",
    "Fujisawa and Eguchi, 2008": "Fujisawa H, Eguchi S (2008). Robust parameter estimation with a small bias against "
    "heavy contamination. Journal of Multivariate Analysis 99, 2053–2081.",
    "Kohonen, 1995": "Kohonen T (1995). Self-Organizing Maps. Springer.",
    "Lloyd, 1982": "Lloyd SP (1982). Least squares quantization in PCM. IEEE Transactions on Information Theory 28, "
    "129–137.",
    "Martinetz et al., 1993": "Martinetz TM, Berkovich SG, Schulten KJ (1993). 'Neural-gas' network for vector "
    "quantization and its application to time-series prediction. IEEE Transactions on Neural Networks 4, 558–569.",
    "Sato and Yamada, 1996": "Sato A, Yamada K (1996). Generalized learning vector quantization. In: Advances in "
    "Neural Information Processing Systems 8.",
    "Savitzky and Golay, 1964": "Savitzky A, Golay MJE (1964). Smoothing and differentiation of data by simplified "
    "least squares procedures. Analytical Chemistry 36, 1627–1639.",
    "Strickert, 2010": f"Strickert M (2010). Linear data association mapping by supervised metric adaptation. "
    f"{REPORT}.",
}
LEARNERS = {
    "glvq": "generalised learning vector quantisation (Sato and Yamada, 1996)",
    "frslvq": "fuzzy robust soft learning vector quantisation",
    "flng": "fuzzy labelled neural gas",
}
SCALINGS = {
    "snv": "standard normal variate scaling (Barnes et al., 1989)",
    "length": "scaling to unit length",
    "mean": "scaling to unit mean",
    "peak": "scaling to unit peak",
}


def methods_text(run: Run) -> str:
    model, cubes = run.model, [result.its_cube() for result in run.scans]
    libraries = f"Python {platform.python_version()}, NumPy {version('numpy')}, SciPy {version('scipy')}"
    subject = counted(len(cubes), "scan") if cubes else "The spectra"
    sentences = [
        f"{subject} {'was' if len(cubes) == 1 else 'were'} analysed with Cubelens {run.version} ({libraries}).",
        *dict.fromkeys(map(_calibration, cubes)),
        *_preparation(model.preparation),
        *_masking(run),
        *_origin(run),
        _fitting(model),
        *_labelling(run, cubes),
    ]
    paragraph = " ".join(sentences)
    cited = [reference for key, reference in REFERENCES.items() if key in paragraph]
    settings = [f"{label}: {value}" for label, value in model.choices.items()]
    notes = [
        *model.notes,
        *(
            f"{one.name}: {note}"
            for one, cube in zip(run.scans, cubes, strict=True)
            for note in (*cube.notes, *one.notes)
        ),
    ]
    parts = {"Methods": [paragraph], "References": cited, "Settings": settings, "Notes": notes}
    return "\n\n".join("\n".join([title, "", *lines]) for title, lines in parts.items() if lines) + "\n"


def _calibration(cube: Cube) -> str:
    source, held, has_dark = cube.source, cube.verdict.quantity, "dark" in cube.references
    if source is None or not (source.white or source.white_region):
        how = "as stored"
        if source and source.options.scale:
            how = f"divided by {source.options.scale:,.10g}"
        elif cube.raster.metadata.is_scaled:
            how = "with the scaling that their file states"
        values = f"{held.label} values" if held.is_calibrated else "Values"
        return f"{values} were used {how}{', less a dark reference' if has_dark else ''}."
    white = "a white reference" if source.white else "a white panel in the scene"
    panel = "certified reflectance spectrum" if source.certificate else f"reflectance of {source.options.panel:g}"
    each = "pixel" if source.options.per_pixel else "detector column"
    return (
        f"{f'{held.label} values' if held.is_calibrated else 'Counts'} were converted to reflectance for each {each} "
        f"and band, against {white} with a {panel}{' and a dark reference' if has_dark else ''}."
    )


def _preparation(preparation: Preparation) -> list[str]:
    settings, kept, axis = preparation.settings, preparation.kept, preparation.axis
    span = "" if axis.wavelengths is None else f", between {axis.span(kept).replace('–', ' and ')}"
    window = f" over {settings.smoothing} bands" if settings.smoothing > 1 else ""
    filtering = f"{settings.derivative} derivative" if settings.order else "smoothing"
    steps = {
        f"binning by {settings.binning} bands": settings.binning > 1,
        "continuum removal": settings.continuum,
        "conversion to absorbance": settings.absorbance,
        f"Savitzky-Golay {filtering}{window} with a polynomial of order {settings.polynomial} "
        "(Savitzky and Golay, 1964)": settings.smoothing > 1 or settings.order,
        SCALINGS.get(settings.scaling, ""): settings.scaling != "none",
    }
    taken = applying(steps)
    prepared = [f"Spectra were prepared by {', then '.join(taken)}."] if taken else []
    return [f"Of {counted(len(kept), 'band')}, {kept.sum()} were used{span}.", *prepared]


def _masking(run: Run) -> list[str]:
    if not (masked := [result for result in run.scans if result.inside]):
        return []
    share = sum(result.sizes.sum() for result in masked) / sum(result.labels.size for result in masked)
    ways = listed(dict.fromkeys(result.mask_title for result in masked), 3)
    where = "" if len(masked) == len(run.scans) else f" in {counted(len(masked), 'scan')}"
    origins = (
        f"Its {'classes' if rule.model.has_classes else 'clusters'} came from an earlier run. {_fitting(rule.model)}"
        for rule in run.model.mask_rules
        if isinstance(rule, InClusters) and any(rule.title in result.mask_title for result in masked)
    )
    return [f"A mask ({ways}) kept {percent(share)} of the pixels{where}.", *origins]


def _origin(run: Run) -> list[str]:
    trained, ours = (
        {one.content for one in signatures}
        for signatures in (run.model.trained_on, (result.signature for result in run.scans))
    )
    if not ours or trained == ours:
        return []
    shared = f"{len(trained & ours)} of these scans" if trained & ours else "other data"
    others = " and on others" if trained & ours and trained - ours else ""
    return [f"The model had been fitted on {shared}{others}, as follows."]


def _fitting(model: Model) -> str:
    match model:
        case MergedModel():
            return f"{_fitting(model.parent)} These were then merged into {counted(len(model.legend), 'cluster')}."
        case SplitModel():
            split = model.parent.legend[model.label - 1].name
            return f"{_fitting(model.parent)} {split} was then clustered again, into {len(model.inner.legend)} parts."
        case ConsensusModel():
            repeats = counted(len(model.repeats), "repeat")
            return f"{_fitting(model.parent)} Labels are the vote of this and {repeats} on resampled pixels."
        case ClusterModel():
            known = listed((one.name for one in model.library), 12)
            start = f", starting from the library spectra {known}" if known else ""
            return (
                f"{counted(len(model.legend), 'cluster').capitalize()} were found in {model.sample_sizes.sum():,.0f} "
                f"sampled pixels by {METHODS[model.settings.method].cited} under {_measure(model)}{start}, with seed "
                f"{model.settings.seed}."
            )
        case MapModel():
            source = "Kohonen, 1995" if model.settings.rule == "som" else "after Baruque and Corchado, 2009"
            fused = (
                "" if model.settings.ensemble < 2 or model.settings.rule != "som" else " (Baruque and Corchado, 2009)"
            )
            return (
                f"A topographic map ({model.title}; {source}){fused} was trained under {_measure(model)}, with seed "
                f"{model.settings.seed}; its held-out topographic error was {model.held_out.topographic_error:.2f}."
            )
        case TaughtModel():
            return (
                f"{np.count_nonzero(model.sample_sizes)} classes were learned from {model.sample_sizes.sum():,.0f} "
                f"labelled pixels by {LEARNERS[model.settings.method]} under {_measure(model)}, the best of "
                f"{counted(len(model.scores), 'candidate')} in cross-validation. {model.outcome}"
            )
        case Mapping():
            return _mapping(model)
    return model.recipe


def _mapping(model: Mapping) -> str:
    choice, validation = model.predictor.choice, model.validation
    parts = {
        SCALINGS["snv"]: choice.snv,
        f"a penalty of {choice.strength:.2g}": True,
        f"a {'quadratic' if choice.quadratic else 'linear'} link": validation.kind == "values",
    }
    *others, last = applying(parts)
    folds, groups = validation.folds.max() + 1, len(set(validation.groups))
    spectra = "spectra" if model.sample_kind == "spectra" else "mean spectra"
    sentences = {
        f"The {spectra} of {counted(len(model.places), 'sample')} "
        f"were mapped to {model.subject} by supervised metric adaptation (after Strickert, 2010), "
        f"with {', '.join(others)}{' and ' if others else ''}{last}.": True,
        f"It was tested by {folds}-fold cross-validation over {groups:,} independent groups of samples, "
        "with any choice of settings made anew within each training part.": folds > 1,
        "It was tested on a set of samples that was kept out of all fitting.": folds == 1,
        model.outcome: True,
    }
    return " ".join(applying(sentences))


def _measure(model: PrototypeModel) -> str:
    cited = " (Fujisawa and Eguchi, 2008; Bollenbeck and Seiffert, 2010)" if model.measure.id == "gamma" else ""
    brightness = f" plus {model.beta:.3g} times the squared difference in log brightness" if model.beta else ""
    return f"the measure {model.measure.title}{cited}{brightness}"


def _labelling(run: Run, cubes: Sequence[Cube]) -> list[str]:
    if not cubes:
        return []
    unassigned = sum(result.sizes[0] for result in run.scans) / max(sum(result.sizes.sum() for result in run.scans), 1)
    where = " inside the mask" if any(result.inside for result in run.scans) else ""
    sentences = [
        f"The model was applied to every pixel{where}; "
        f"{percent(unassigned)} were unassigned as invalid, dark or unfamiliar."
    ]
    if objects := run.model.routine.objects:
        way = (
            f"a grid of {objects.rows} × {objects.columns} cells"
            if isinstance(objects, GridSettings)
            else f"connected areas of at least {objects.least_area} pixels"
        )
        rules = listed(rule.title for rule in run.model.routine.object_mask)
        within = f", within a mask ({rules})" if rules else ""
        sentences.append(f"Objects were {way}{within}. {objects.described()}".strip())
    return sentences
