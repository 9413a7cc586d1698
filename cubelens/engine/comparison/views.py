"""Pictures and tables of an agreement. The first run is the reference, and lends the others its colours."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from cubelens.engine.analyses.maps.groups import in_group
from cubelens.engine.comparison.agreement import Agreement
from cubelens.engine.comparison.comparison import TITLES, remark
from cubelens.engine.comparison.pair_indices import Score
from cubelens.engine.core.wording import unused_name
from cubelens.engine.report.legend import Entry, Legend, colour_table, spare_colour
from cubelens.engine.report.table import Table

AGREE, DIFFER = Entry("Agree", "#c9c9c9"), Entry("Differ", "#d55e00")


@dataclass(frozen=True, eq=False)
class LabelPicture:
    """A label image of one scan, with the title and the colours that it is shown with."""

    title: str
    labels: np.ndarray
    colours: np.ndarray
    """The RGBA colour of each label."""


def matched_legend(agreement: Agreement, run: int, like: int = 0) -> Legend:
    """Return a run's legend in the names and colours of the matching clusters of the run `like`."""
    reference, own = agreement.labellings[like].legend, agreement.labellings[run].legend
    if run == like:
        return own
    partners = agreement.partners(like, run).tolist()
    if (made_by := agreement.labellings[run].run) and made_by.model.has_lattice:  # its units keep their numbers
        grouped = agreement.is_finer(run, like)

        def matched(unit: int, partner: Entry) -> Entry:
            return in_group(partner, unit) if grouped else replace(own[unit], colour=partner.colour)

        return tuple(
            matched(unit, reference[at]) if at < len(reference) else own[unit] for unit, at in enumerate(partners)
        )
    legend: list[Entry] = []
    for entry, partner in zip(own, partners, strict=True):
        is_matched = partner < len(reference)
        others = legend if is_matched else [*reference, *legend]
        name = unused_name((reference[partner] if is_matched else entry).name, (other.name for other in others))
        colour = reference[partner].colour if is_matched else spare_colour((other.colour for other in others), 0)
        legend.append(replace(entry, name=name, colour=colour))
    return tuple(legend)


def run_picture(agreement: Agreement, run: int, scan: str) -> LabelPicture:
    one = agreement.labellings[run]
    return LabelPicture(one.title, one.labels(scan), colour_table(matched_legend(agreement, run), hide=False))


def disagreement(agreement: Agreement, scan: str) -> np.ndarray:
    """Return an image of 1 plus the number of runs that differ from the first, with 0 where any run has no label."""
    first = agreement.labellings[0].labels(scan)
    differing, shared = np.ones(first.shape, np.uint8), first > 0
    for run, one in enumerate(agreement.labellings[1:], 1):
        labels = one.labels(scan)
        if agreement.is_finer(0, run):
            differing += np.append(0, agreement.partners(run, 0) + 1).astype(np.uint16)[first] != labels
        else:
            differing += np.append(0, agreement.partners(0, run) + 1).astype(np.uint16)[labels] != first
        shared &= labels > 0
    return differing * shared


def disagreement_picture(agreement: Agreement, scan: str) -> LabelPicture:
    others = len(agreement.labellings) - 1
    colours = np.zeros((256, 4), np.uint8)
    colours[1 : others + 2] = np.linspace((*AGREE.rgb, 255), (*DIFFER.rgb, 255), others + 1)
    title = "Where they differ" if others == 1 else "How many differ from the first"
    return LabelPicture(title, disagreement(agreement, scan), colours)


def cluster_agreement(agreement: Agreement) -> np.ndarray:
    """Return the Jaccard index of each of the first run's clusters with its match, as (clusters, other runs)."""
    columns = []
    for run in range(1, len(agreement.labellings)):
        table = agreement.overlap(0, run)
        if agreement.is_finer(0, run):  # the share of each that lies in its majority
            both, either = table.max(axis=1), table.sum(axis=1)
        else:
            same = agreement.agreeing(0, run)
            both = (table * same).sum(axis=1)
            either = table.sum(axis=1) + same @ table.sum(axis=0) - both
        columns.append(np.divide(both, either, out=np.full(len(table), np.nan), where=either > 0))
    return np.column_stack(columns)


def kappa_matrix(agreement: Agreement) -> np.ndarray:
    """Return the kappa of every two runs, with NaN on the diagonal and where it is undefined."""
    matrix = np.full((len(agreement.labellings),) * 2, np.nan)
    for (a, b), kappa in agreement.kappas.items():
        matrix[a, b] = matrix[b, a] = np.nan if kappa.value is None else kappa.value
    return matrix


def indices_table(agreement: Agreement, scores: Mapping[str, Score]) -> Table:
    rows: Table = [["Index", "Value", "Standard error", "Remark"]]
    for name, score in scores.items():
        value = "undefined" if score.value is None else score.value
        rows.append([TITLES[name], value, score.error or "", remark(agreement, name, score)])
    return rows


def overlap_table(agreement: Agreement) -> Table:
    rows: Table = [["Run", "Cluster", "Other run", "Its cluster", "Pixels"]]
    for (a, b), table in agreement.overlaps.items():
        first, second = agreement.labellings[a], agreement.labellings[b]
        rows += [
            [first.title, first.legend[i].name, second.title, second.legend[j].name, table[i, j]]
            for i, j in np.argwhere(table).tolist()
        ]
    return rows


def clusters_table(agreement: Agreement) -> Table:
    first, *others = agreement.labellings
    shares, titles = cluster_agreement(agreement), [one.title for one in others]
    if len(others) > 1:
        shares, titles = np.column_stack([shares.mean(axis=1), shares]), ["Mean", *titles]
    return [["Cluster", *titles], *([entry.name, *own] for entry, own in zip(first.legend, shares, strict=True))]


def pairs_table(agreement: Agreement) -> Table:
    titles = [one.title for one in agreement.labellings]
    return [["Kappa", *titles], *([title, *row] for title, row in zip(titles, kappa_matrix(agreement), strict=True))]


def settings_table(agreement: Agreement) -> Table:
    """Tabulate the settings in which the runs differ. Runs without settings are left out."""
    runs = [one for one in agreement.labellings if one.settings]
    names = dict.fromkeys(name for one in runs for name in one.settings)
    rows: Table = [[name, *(one.settings.get(name, "") for one in runs)] for name in names]
    return [["Setting", *(one.title for one in runs)], *(row for row in rows if len(set(row[1:])) > 1)]
