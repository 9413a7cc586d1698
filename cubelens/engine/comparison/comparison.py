"""All the indices of agreement between some runs, with sentences on how to read each for these runs."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from cubelens.engine.comparison.agreement import Agreement
from cubelens.engine.comparison.kappa import Kappa
from cubelens.engine.comparison.pair_indices import CAMPELLO, Score
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import counted, listed, percent

TITLES = {
    "cohen_kappa": "Cohen's kappa",
    "majority_kappa": "Kappa by majority",
    "fleiss_kappa": "Fleiss' kappa, unanimous",
    "pairwise_fleiss_kappa": "Fleiss' kappa, classical",
    "rand": "Rand",
    "adjusted_rand": "Adjusted Rand",
    "jaccard": "Jaccard",
    "fowlkes_mallows": "Fowlkes-Mallows",
    "minkowski": "Minkowski",
    "gamma": "Gamma",
    "hullermeier": "Hüllermeier-Rifqi",
}
FLEISS_KAPPAS = "fleiss_kappa", "pairwise_fleiss_kappa"
VERDICTS = {-0.01: "Poor", 0.2: "Slight", 0.4: "Fair", 0.6: "Moderate", 0.8: "Substantial"}
"""The word for a kappa up to each value."""


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The indices of agreement between two or more runs.

    Each index is an attribute, which is None if it is undefined. With more than two runs, the indices that compare two
    are means over the pairs.

    Attributes
    ----------
    cohen_kappa, majority_kappa, fleiss_kappa, pairwise_fleiss_kappa : float or None
        The kappas, which compare the clusters after matching them.
    rand, adjusted_rand, jaccard, fowlkes_mallows, minkowski, gamma, hullermeier : float or None
        The indices over pairs of pixels, which need no matching.
    scores : dict of str to Score
        Each index by its name, with its standard `error` if it was estimated from a draw.
    """

    agreement: Agreement
    scores: dict[str, Score]

    def __getattr__(self, name: str) -> float | None:
        if name not in TITLES:
            raise AttributeError(name)
        return self.scores[name].value

    def __repr__(self) -> str:
        return f"<Comparison: {self.sentence} {scope(self.agreement)}>"

    @property
    def sentence(self) -> str:
        """A verdict on the agreement, from the index that suits these runs."""
        return sentence(self.agreement)

    @property
    def pixels(self) -> int:
        """The number of pixels that all runs have assigned."""
        return self.agreement.pixels

    @property
    def matching(self) -> np.ndarray:
        """The cluster, from 0, of each run in each slot, as (runs, slots). Clusters beyond a run's own are padding."""
        return self.agreement.alignment


def compare_fully(agreement: Agreement, progress: Progress = SILENT) -> Comparison:
    """Compute every index, including the slower ones over pairs of pixels."""
    by_pair = [agreement.pair_scores(pair, step) for pair, step in progress.each(list(agreement.kappas))]
    means = {name: _mean([one[name] for one in by_pair]) for name in by_pair[0]}
    return Comparison(agreement, kappa_scores(agreement) | means)


def kappa_scores(agreement: Agreement) -> dict[str, Score]:
    def score(kappa: Kappa, ceiling: float | None = None) -> Score:
        # No pixel's agreement lies outside 0 to 1, which bounds its variance.
        variance = abs(kappa.observed * (1 - kappa.observed)) / len(agreement.parts[0])
        error = np.sqrt(variance) / max(1 - kappa.chance, 1e-12)
        return Score(kappa.value, float(error) if agreement.is_sample else None, ceiling)

    return {
        "cohen_kappa": _mean([score(kappa, _ceiling(agreement)) for kappa in agreement.kappas.values()]),
        "majority_kappa": _mean([Score(agreement.majority_kappa(*pair).value) for pair in agreement.kappas]),
        "fleiss_kappa": score(agreement.fleiss),
        "pairwise_fleiss_kappa": score(agreement.pairwise_fleiss),
    }


def _ceiling(agreement: Agreement) -> float | None:
    """Return the kappa of the first run against itself, or None where that is bound to be 1."""
    is_short = agreement.t_norm != "min" and all(part.shares is not None for part in agreement.parts)
    return agreement.own_kappa.value if is_short else None


def _mean(scores: list[Score]) -> Score:
    """Return the mean of the scores with their largest error. It is undefined if any of them is."""
    if len(scores) == 1 or any(score.value is None for score in scores):
        return min(scores, key=lambda score: score.value is not None)
    error = max(score.error or 0 for score in scores) or None
    return Score(float(np.mean([score.value or 0 for score in scores])), error)


def sentence(agreement: Agreement) -> str:
    """Return a verdict on the agreement, from the index that suits these runs."""
    parts, fuzzy = agreement.parts, sum(part.shares is not None for part in agreement.parts)
    for labelling, part in zip(agreement.labellings, parts, strict=True):
        if np.count_nonzero(part.means) < 2:
            return f"Agreement is undefined: {labelling.title} has a single cluster on these pixels."
    finer = [a for a, b in permutations(range(len(parts)), 2) if agreement.is_finer(a, b)]
    if finer:
        value = _mean([Score(agreement.fair_kappa(*pair).value) for pair in agreement.kappas]).value
        merged = f"once the finer clusters of {agreement.labellings[finer[0]].title} go to their majority"
        if len(parts) > 2:
            return _verdict(value, f" among {len(parts)} runs {merged}, mean kappa")
        return _verdict(value, f" {merged}, kappa")
    if len(parts) > 2:
        return _verdict(agreement.pairwise_fleiss.value, f" among {len(parts)} runs, Fleiss' kappa")
    if fuzzy == 1:
        rand = agreement.pair_scores((0, 1))["adjusted_rand"].value
        sentences = [
            _verdict(rand, " of memberships with hard labels, adjusted Rand"),
            f"{percent(agreement.matching_share(1))} of the labels match.",
        ]
    else:
        sentences = [_verdict(agreement.kappas[0, 1].value, ", fuzzy kappa" if fuzzy else ", kappa")]
        if (ceiling := _ceiling(agreement)) is not None:
            sentences.append(f"The first run scores {ceiling:.2f} against itself.")
    if agreement.is_finer(0, 1, 1) or agreement.is_finer(1, 0, 1):
        sentences.append(f"With the extra clusters merged, kappa {agreement.majority_kappa(0, 1).value or 0:z.2f}.")
    return " ".join(sentences)


def _verdict(value: float | None, what: str) -> str:
    """Return a sentence that grades a value. In it, `what` follows the word 'agreement'."""
    if value is None:
        return "Agreement is undefined for so few pixels."
    word = next((word for top, word in VERDICTS.items() if round(value, 2) <= top), "Almost perfect")
    return f"{'Perfect' if value > 1 - 1e-7 else word} agreement{what} {value:z.2f}."


def scope(agreement: Agreement) -> str:
    """Return sentences that say which pixels were compared, and which were left out."""
    share = percent(len(agreement.parts[0]) / agreement.pixels)
    lacking = {scan: None for one in agreement.labellings for scan in one.images if scan not in agreement.scans}
    total = sum(agreement.labellings[0].labels(scan).size for scan in agreement.scans)
    of_all = f" of {total:,}" if total > agreement.pixels else ""
    sentences = [f"On the {counted(agreement.pixels, 'pixel')}{of_all} that all have assigned."]
    if agreement.left_out:
        sentences.append(f"{agreement.left_out:,} more have a label in only some.")
    if lacking:
        sentences.append(f"Left out, since not all runs are on them: {listed(lacking)}.")
    if agreement.is_sample:
        sentences.append(f"Memberships are a sample of {share} of them.")
    return " ".join(sentences)


def format_score(score: Score) -> str:
    """Return a score as text, with its standard error if it has one."""
    if score.value is None:
        return "undefined"
    return f"{score.value:z.3f}" if score.error is None else f"{score.value:z.4f} ± {max(score.error, 1e-4):.4f}"


def remark(agreement: Agreement, name: str, score: Score) -> str:
    """Return sentences on why an index does not suit these runs, or on how to read it."""
    parts, runs = agreement.parts, range(len(agreement.parts))
    if score.value is None:
        return "A run has a single cluster, or no two pixels in one."
    remarks = []
    if len(parts) > 2 and name not in FLEISS_KAPPAS:
        remarks.append("Mean over the pairs.")
    if len(parts) == 2 and name in FLEISS_KAPPAS:
        remarks.append("Meant for three or more runs.")
    if len(parts) > 2 and name == "fleiss_kappa":
        remarks.append("Falls with every run that is added.")
    if name in ("cohen_kappa", *FLEISS_KAPPAS) and any(agreement.is_finer(a, b) for a in runs for b in runs):
        remarks.append("Matches one to one, but one run has far more clusters.")
    if name == "majority_kappa":
        remarks.append("Each cluster of the run with more goes to its majority in the other; on hard labels.")
    if name in CAMPELLO and sum(part.shares is not None for part in parts) > 1:
        remarks.append("Does not suit two fuzzy runs.")
    if score.ceiling is not None:
        remarks.append(f"The first run scores {score.ceiling:.2f} against itself.")
    if name == "minkowski":
        remarks.append("0 is best; the first run is the reference.")
    if name in ("rand", "jaccard", "fowlkes_mallows", "hullermeier"):
        remarks.append("Not corrected for chance.")
    return " ".join(remarks)
