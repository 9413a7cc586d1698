"""How a mapping did on samples that no part of its fit had seen, beside PLS and the plain mean."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cubelens.engine.analyses.association.learning import MAPPING, PLS
from cubelens.engine.analyses.association.pairs import correlation
from cubelens.engine.core.statistics import standard_error
from cubelens.engine.core.wording import counted, percent

MEAN = "Mean"
METHODS = (MAPPING, PLS, MEAN)
CLEARLY = 1.65  # standard errors
TITLES = {
    "rmse": "RMSE",
    "r2": "R²",
    "bias": "Bias",
    "rpd": "RPD",
    "accuracy": "Accuracy",
    "balanced": "Balanced",
    "auc": "AUC",
    "r": "r",
}


@dataclass(frozen=True, eq=False)
class Validation:
    """Arrays have a row for each sample. Methods are in the order of `METHODS`."""

    kind: str
    names: tuple[str, ...]
    measured: np.ndarray
    """Values, or a 1 under the class. For pairs, their classical scaling."""
    groups: np.ndarray
    folds: np.ndarray
    """-1 for a sample that was never tested."""
    predicted: np.ndarray
    """(methods, samples, outputs): values, or log odds of classes. NaN where not tested."""
    distances: np.ndarray
    """For pairs of samples that were tested together: the reference's, then each method's."""

    @property
    def tested(self) -> np.ndarray:
        return self.folds >= 0

    def rows_for(self, target: int) -> np.ndarray:
        return np.flatnonzero(self.tested & np.isfinite(self.measured[:, target]))

    def scores(self, target: int | str = 0) -> dict[str, dict[str, float]]:
        """By method; for values, of one target. Empty if nothing was tested."""
        target = self.names.index(target) if isinstance(target, str) else target
        if not len(rows := self.rows_for(target)):
            return {}
        if self.kind == "pairs":
            correlations = correlation(self.distances[1:], self.distances[0])
            return {m: {"r": float(r)} for m, r in zip(METHODS, correlations, strict=True)}
        score, columns = (_value_scores, target) if self.kind == "values" else (_class_scores, slice(None))
        measured = self.measured[rows, columns]
        return {m: score(measured, own[rows, columns]) for m, own in zip(METHODS, self.predicted, strict=True)}

    def has_skill(self, target: int = 0) -> bool:
        """Whether the mapping beats the mean by more than chance would, counting each group once."""
        rows = self.rows_for(target)
        _, groups = np.unique(self.groups[rows], return_inverse=True)
        if self.kind == "pairs":
            return self.scores()[MAPPING]["r"] > CLEARLY / np.sqrt(groups.max() + 1)
        if self.kind == "classes":
            members = self.measured[rows][:, self.measured[rows].any(axis=0)] > 0
            chance, sizes = 1 / members.shape[1], np.array([len(set(groups[own])) for own in members.T])
            margin = CLEARLY * chance * np.sqrt(np.sum(chance * (1 - chance) / sizes))
            return self.scores()[MAPPING]["balanced"] > chance + margin
        errors = np.square(self.predicted[:, rows, target] - self.measured[rows, target])
        gains = np.bincount(groups, errors[-1] - errors[0]) / np.bincount(groups)
        return bool(len(gains) > 1 and gains.mean() > CLEARLY * standard_error(gains))

    def outcome(self, title: str, target: int = 0) -> str:
        """In a sentence."""
        if not (scores := self.scores(target)):
            return "This mapping was not tested, so its error is unknown."
        own, where = scores[MAPPING], f"on {counted(len(self.rows_for(target)), 'held-out sample')}"
        name = self.names[target] if self.kind == "values" else title
        if not self.has_skill(target):
            rival = "the mean" if self.kind == "values" else "chance"
            return f"No skill: {where}, the spectra do not predict {name} clearly better than {rival}."
        if self.kind == "values":
            return f"The spectra predict {name} to within {own['rmse']:.3g} (RMSE), with R² {own['r2']:.3f}, {where}."
        if self.kind == "classes":
            return f"The spectra tell {name} with a balanced accuracy of {percent(own['balanced'])}, {where}."
        return f"Mapped distances follow {name} with r = {own['r']:.3f}, {where}."


def _value_scores(measured: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    squares, variance = np.mean(np.square(predicted - measured)), measured.var()
    with np.errstate(all="ignore"):
        rpd = np.sqrt(variance * len(measured) / (len(measured) - 1) / squares)
        return {
            "rmse": float(squares**0.5),
            "r2": float(1 - squares / variance),
            "bias": float(np.mean(predicted - measured)),
            "rpd": float(rpd),
        }


def _class_scores(members: np.ndarray, odds: np.ndarray) -> dict[str, float]:
    from sklearn.metrics import roc_auc_score

    classes, present = members.argmax(axis=1), members.sum(axis=0) > 0
    right = odds.argmax(axis=1) == classes
    scores = {
        "accuracy": right.mean(),
        "balanced": np.mean(right @ members[:, present] / members[:, present].sum(axis=0)),
    }
    if len(present) == present.sum() == 2:
        scores["auc"] = roc_auc_score(classes, odds[:, 1] - odds[:, 0])
    return {name: float(score) for name, score in scores.items()}
