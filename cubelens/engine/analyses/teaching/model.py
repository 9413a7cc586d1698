"""A taught classifier, with its scores on held-out pixels."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cubelens.engine.analyses.teaching.learners import class_shares
from cubelens.engine.analyses.teaching.settings import STROKE_CAUTION, TeachSettings
from cubelens.engine.core.wording import counted, percent
from cubelens.engine.preparation.prepared import Spectra
from cubelens.engine.prototypes.model import PrototypeModel
from cubelens.engine.report.citations import Citation, Paragraph
from cubelens.engine.report.notes import code_of

SATO_1996 = Citation(
    "Sato and Yamada, 1996",
    "Sato A, Yamada K (1996). Generalized learning vector quantization. In: Advances in Neural Information "
    "Processing Systems 8.",
)
LEARNERS = {
    "glvq": Paragraph.of("generalised learning vector quantisation (", SATO_1996, ")"),
    "frslvq": Paragraph("fuzzy robust soft learning vector quantisation"),
    "flng": Paragraph("fuzzy labelled neural gas"),
}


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
    measure : Measure
        The chosen measure with any learned band weights, which can be saved and used for clustering.
    """

    kind = "taught"
    stored_note_codes: ClassVar = {"Only one stroke of": STROKE_CAUTION}

    settings: TeachSettings
    label_vectors: np.ndarray
    """The class shares of each prototype, as (prototypes, classes)."""
    softness: float
    scores: dict[str, float]
    chosen: str
    confusion: np.ndarray

    @property
    def title(self) -> str:
        return f"Taught, {np.count_nonzero(self.sample_sizes)} classes"

    @property
    def has_classes(self) -> bool:
        return True

    @property
    def is_fuzzy(self) -> bool:
        return self.settings.method != "glvq"

    @property
    def summary(self) -> str:
        return f"{self.chosen}. {super().summary}"

    @property
    def outcome(self) -> str:
        """A sentence on the share of held-out pixels that were classified correctly, followed by any caution."""
        cautions = [note for note in self.notes if code_of(note) == STROKE_CAUTION]
        measure = f"{self.measure.title}{' with brightness' if self.beta else ''}"
        return " ".join([f"{measure} gets {percent(self.scores[self.chosen])} of held-out pixels right.", *cautions])

    def nearest(self, spectra: Spectra) -> np.ndarray:
        """Return each pixel's class, counted from 0."""
        if self.softness:
            return self.memberships(spectra).argmax(axis=1)
        return self.label_vectors.argmax(axis=1)[super().nearest(spectra)]

    def memberships(self, spectra: Spectra) -> np.ndarray:
        return class_shares(self.costs(spectra), self.label_vectors, self.softness)

    def methods(self) -> Paragraph:
        sizes = self.sample_sizes
        return Paragraph.of(
            f"{np.count_nonzero(sizes)} classes were learned from {sizes.sum():,.0f} labelled pixels by ",
            LEARNERS[self.settings.method],
            " under ",
            self.cited_measure(),
            f", the best of {counted(len(self.scores), 'candidate')} in cross-validation. {self.outcome}",
        )
