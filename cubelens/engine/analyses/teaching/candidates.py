"""The setups that teaching tries."""

from collections.abc import Sequence
from dataclasses import dataclass

from cubelens.engine.analyses.teaching.classifier import Candidate
from cubelens.engine.analyses.teaching.families import (
    ContrastFamily,
    EuclideanFamily,
    Family,
    GammaFamily,
    MappedFamily,
)
from cubelens.engine.analyses.teaching.settings import TeachSettings
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.feature_measures import ProductMeasure
from cubelens.engine.core.measure import Measure
from cubelens.engine.preparation.preparation import Preparation
from cubelens.engine.preparation.sampling import PixelSample
from cubelens.engine.prototypes.scene_adapted import SceneAdapted, adapt, can_adapt

MAPPING_PENALTIES = 1e-2, 1e-4
SHRINKAGES = 0.1, 0.001
MOVING, FIXED = (1, 3), (3, 8)  # prototypes per class; those that no gradient moves must be more


@dataclass(frozen=True)
class Measures:
    """The two measures whose band weights can be learned, and any others to try as they are."""

    gamma: Measure
    euclidean: Measure
    others: Sequence[Measure] = ()


def list_candidates(
    measures: Measures, preparation: Preparation, sample: PixelSample, settings: TeachSettings
) -> list[Candidate]:
    """Return the setups that suit the spectra and the method. The first is the best guess before any is tried."""
    wanted = [*measures.others, *([SceneAdapted()] if can_adapt(sample) else [])]
    others = {(measure.id, measure.title): measure for measure in wanted}.values()
    for measure in others:
        if measure.accepts == "positive" and not preparation.positive:
            raise CubelensError(f"{measure.label} needs spectra above zero, and these are not.")
    given = [Family(adapt(measure, sample, preparation.positions), given=measure) for measure in others]
    if settings.method == "rbf":
        return [Candidate(family) for family in (*_contrasts(measures, preparation), *given)]

    gamma, euclidean, learns_measure = measures.gamma, measures.euclidean, settings.learns_measure
    assert isinstance(gamma, ProductMeasure)
    assert isinstance(euclidean, ProductMeasure)
    families = [GammaFamily(gamma) if learns_measure else Family(gamma)] if preparation.positive else []
    families += [EuclideanFamily(euclidean) if learns_measure else Family(euclidean), *given]
    has_shapes = learns_measure and len(preparation.positions) > 1
    distinct = {family.label: family for family in families}.values()
    return [
        Candidate(family, per_class, brightness)
        for size in range(2)
        for family in distinct
        for per_class in [(MOVING if learns_measure and not family.is_fixed else FIXED)[size]]
        for brightness in ((False, True) if family.base.scale_free and has_brightness(preparation) else (False,))
    ] + [Candidate(MappedFamily(euclidean, penalty), 1) for penalty in MAPPING_PENALTIES if has_shapes]


def has_brightness(preparation: Preparation) -> bool:
    """Return whether the prepared spectra still grow with the light."""
    return preparation.positive and not preparation.settings.normalises


def _contrasts(measures: Measures, preparation: Preparation) -> list[Family]:
    base = measures.euclidean
    if len(preparation.positions) == 1:
        return [ContrastFamily(base, "plain", SHRINKAGES[0])]
    shapes = [ContrastFamily(base, "shape", one, brightness) for one in SHRINKAGES for brightness in (True, False)]
    return [*shapes, *([ContrastFamily(base, "root", SHRINKAGES[0])] if preparation.positive else [])]
