"""A taught classifier, with its scores on held-out pixels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from cubelens.engine.analyses.teaching.classifier import Classifier
from cubelens.engine.analyses.teaching.settings import CONTRADICTED, STROKE_CAUTION, TeachSettings
from cubelens.engine.core.wording import counted, percent
from cubelens.engine.model.context import CONTEXT_METHODS
from cubelens.engine.preparation.spectra import Spectra
from cubelens.engine.prototypes.model import PrototypeModel
from cubelens.engine.report.citations import Citation, Paragraph
from cubelens.engine.report.legend import Legend
from cubelens.engine.report.notes import code_of

SATO_1996 = Citation(
    "Sato and Yamada, 1996",
    "Sato A, Yamada K (1996). Generalized learning vector quantization. In: Advances in Neural Information "
    "Processing Systems 8.",
)
MOODY_1989 = Citation(
    "Moody and Darken, 1989",
    "Moody J, Darken CJ (1989). Fast learning in networks of locally-tuned processing units. Neural Computation 1, "
    "281–294.",
)
GEWENIGER_2010 = Citation(
    "Geweniger et al., 2010",
    "Geweniger T, Schneider P, Schleif F-M, Biehl M, Villmann T (2010). Extending RSLVQ to handle data points with "
    "fuzzy class assignments. Machine Learning Report 02/2009, University of Leipzig.",
)
VILLMANN_2006 = Citation(
    "Villmann et al., 2006",
    "Villmann T, Hammer B, Schleif F-M, Geweniger T, Herrmann W (2006). Fuzzy classification by fuzzy labeled neural "
    "gas. Neural Networks 19, 772–779.",
)
LEARNERS = {
    "rbf": Paragraph.of("a radial basis function network (", MOODY_1989, ")"),
    "glvq": Paragraph.of("generalised learning vector quantisation (", SATO_1996, ")"),
    "frslvq": Paragraph.of("fuzzy robust soft learning vector quantisation (after ", GEWENIGER_2010, ")"),
    "flng": Paragraph.of(
        "fuzzy labelled neural gas (after ", VILLMANN_2006, "; here the labels count in the ranks of the prototypes)"
    ),
}


@dataclass(frozen=True)
class Contradiction:
    """A point on a stroke that was painted as one class, and that the other strokes take for another."""

    scan: str
    line: int
    sample: int
    painted: int
    taken_for: int

    def sentence(self, legend: Legend) -> str:
        painted, other = (legend[label - 1].name for label in (self.painted, self.taken_for))
        return f"The stroke of {painted} at x {self.sample}, y {self.line} in {self.scan} looks like {other}."


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class TaughtModel(PrototypeModel):
    """A prototype classifier that was learned from labelled pixels. Its `apply` method classifies scans.

    Attributes
    ----------
    scores : dict of str to float
        Each candidate's mean recall over the classes, on held-out strokes.
    chosen : str
        The key in `scores` of the candidate that was fitted on all strokes.
    confusion : numpy.ndarray
        The chosen candidate's held-out pixels, counted by taught class (rows) and predicted class (columns).
    contradictions : tuple
        The strokes that look like another class, each with its `scan`, a `line` and `sample` on it, the label that it
        was `painted` with, and the one that it was `taken_for`.
    measure : Measure
        The chosen measure with any learned band weights, which can be saved and used for clustering.
    """

    kind = "taught"
    former_settings: ClassVar = {"context": 0}
    stored_note_codes: ClassVar = {"Only one stroke of": STROKE_CAUTION, "The stroke of": CONTRADICTED}

    settings: TeachSettings
    label_vectors: np.ndarray
    softness: float
    prior: np.ndarray | None = None
    scores: dict[str, float]
    chosen: str
    confusion: np.ndarray
    contradictions: tuple[Contradiction, ...] = ()

    @property
    def title(self) -> str:
        return f"Taught, {np.count_nonzero(self.sample_sizes)} classes"

    @property
    def has_classes(self) -> bool:
        return True

    @property
    def is_fuzzy(self) -> bool:
        return self.settings.method in ("frslvq", "flng")

    @property
    def summary(self) -> str:
        return f"{self.chosen}. {super().summary}"

    @property
    def outcome(self) -> str:
        """A sentence on the share of held-out pixels that were classified correctly, followed by any caution."""
        if not self.scores:  # a sketch has not been tested
            return ""
        cautions = [note for note in self.notes if code_of(note) == STROKE_CAUTION]
        measure = f"{self.measure.title}{' with brightness' if self.beta else ''}"
        return " ".join([f"{measure} gets {percent(self.scores[self.chosen])} of held-out pixels right.", *cautions])

    def nearest(self, spectra: Spectra) -> np.ndarray:
        """Return each pixel's class, counted from 0."""
        if self.softness:
            return self.own_memberships(spectra).argmax(axis=1)
        return self.label_vectors.argmax(axis=1)[super().nearest(spectra)]

    def own_memberships(self, spectra: Spectra) -> np.ndarray:
        classifier = Classifier(self.measure, self.beta, self.prototypes, self.label_vectors, self.softness, self.prior)
        return classifier.shares(self.costs(spectra))

    def with_scan_names(self, names: Mapping[str, str]) -> Self:
        renamed = tuple(replace(one, scan=names.get(one.scan, one.scan)) for one in self.contradictions)
        return self if renamed == self.contradictions else replace(self, contradictions=renamed)

    def methods(self) -> Paragraph:
        sizes = self.sample_sizes
        return Paragraph.of(
            f"{np.count_nonzero(sizes)} classes were learned from {sizes.sum():,.0f} labelled pixels by ",
            LEARNERS[self.settings.method],
            " under ",
            self.cited_measure(),
            f", the best of {counted(len(self.scores), 'candidate')} in cross-validation. {self.outcome}",
            " The parameters of the given measures were tuned on the same folds." if self.settings.tune else "",
            CONTEXT_METHODS if self.context else "",
        )
