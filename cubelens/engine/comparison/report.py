"""A comparison or a study, as the window shows it and as it is exported."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from cubelens.engine.comparison import views
from cubelens.engine.comparison.agreement import Agreement
from cubelens.engine.comparison.comparison import compare_fully, kappa_scores, scope, sentence
from cubelens.engine.comparison.pair_indices import Score
from cubelens.engine.comparison.studies import MeasureStudy, Stability
from cubelens.engine.core.progress import Progress
from cubelens.engine.report.legend import Entry
from cubelens.engine.report.table import Table

MAX_KEYED = 16
CONFIDENT, DOUBTFUL = (*views.AGREE.rgb, 255), (*views.DIFFER.rgb, 255)


@dataclass(frozen=True, eq=False)
class Report:
    """The verdict, indices, pictures and tables of a comparison or a study."""

    title: str
    sentence: str
    about: str
    agreement: Agreement
    scores: dict[str, Score]
    """The indices by name. Until the report is `completed`, it holds only the kappas, which are quick."""
    study: Stability | MeasureStudy | None = None

    @classmethod
    def of(cls, result: Agreement | Stability | MeasureStudy) -> Report:
        if isinstance(result, Agreement):
            return cls("Comparison", sentence(result), scope(result), result, kappa_scores(result))
        plain = replace(cls.of(result.agreement), study=result)
        if isinstance(result, MeasureStudy):
            about = " ".join([plain.about, *result.notes])
            return replace(plain, title="Measures", sentence=result.sentence, about=about)
        first, shares = result.agreement.labellings[0], views.cluster_agreement(result.agreement).mean(axis=1)
        weakest = int(np.nanargmin(shares))
        least = f" {first.legend[weakest].name} is the least stable, at {shares[weakest]:.2f}."
        verdict = least if shares[weakest] < 0.995 else " Every cluster is stable."
        return replace(plain, title=f"Stability of {first.title}", sentence=plain.sentence + verdict)

    def completed(self, progress: Progress) -> Report:
        """Return the report with the slower indices added."""
        return replace(self, scores=compare_fully(self.agreement, progress).scores)

    def pictures(self, scan: str) -> list[views.LabelPicture]:
        """Return the pictures of one scan. The pictures of the runs come first, in their order."""
        agreement = self.agreement
        if isinstance(self.study, Stability):
            first, result = views.run_picture(agreement, 0, scan), self.study.consensus.result(scan)
            assert result is not None
            colours = np.zeros((256, 4), np.uint8)
            colours[1:51], colours[51:101] = DOUBTFUL, np.linspace(DOUBTFUL, CONFIDENT, 50)
            confidence = views.LabelPicture("Confidence", self.study.confidence[scan].array, colours)
            return [first, replace(first, title="Consensus", labels=result.labels), confidence]
        runs = [views.run_picture(agreement, run, scan) for run in range(len(agreement.labellings))]
        return [*runs, views.disagreement_picture(agreement, scan)]

    def key(self) -> list[Entry]:
        """Return the entries that explain the colours of the pictures."""
        legends = (views.matched_legend(self.agreement, run) for run in range(len(self.agreement.labellings)))
        by_colour: dict[str, Entry] = {}
        for entry in (entry for legend in legends if len(legend) <= MAX_KEYED for entry in legend):
            by_colour.setdefault(entry.colour, entry)
        ends = [views.AGREE, views.DIFFER]
        if len(self.agreement.labellings) > 2:
            differ = "Half or fewer agree" if isinstance(self.study, Stability) else "All differ"
            ends = [replace(views.AGREE, name="All agree"), replace(views.DIFFER, name=differ)]
        return [*list(by_colour.values())[:MAX_KEYED], *ends]

    def tables(self) -> dict[str, Table]:
        agreement = self.agreement
        return {
            **({"ranking": self.study.ranking()} if isinstance(self.study, MeasureStudy) else {}),
            "indices": views.indices_table(agreement, self.scores),
            "overlap": views.overlap_table(agreement),
            "clusters": views.clusters_table(agreement),
            **({"pairs": views.pairs_table(agreement)} if len(agreement.labellings) > 2 else {}),
            "settings": views.settings_table(agreement),
        }
