"""Building a mapping's training data from a lab table and the user's choice of target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cubelens.engine.analyses.association.groups import group_numbers
from cubelens.engine.analyses.association.samples import scan_samples, table_samples
from cubelens.engine.analyses.association.screening import SelfAssociation, TrainingData
from cubelens.engine.analyses.association.targets import Targets, refuse_too_many_pairs
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import counted, listed
from cubelens.engine.lab.joining import join, places
from cubelens.engine.lab.reading import read_dissimilarities
from cubelens.engine.lab.table import LabTable, normalise_text
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.selection.scan import Scan


@dataclass(frozen=True)
class TargetChoice:
    """The user's choice of what to predict, and of the columns that hold the groups and the test set."""

    about: tuple[str, ...] | SelfAssociation | Path
    """The target: the titles of columns, the spectra's own dissimilarities, or a file of dissimilarities."""
    as_classes: bool = False
    """Whether a column of numbers is taken as classes. A column of text always is."""
    group: str | None = None
    test: str | None = None


def build_training_data(
    table: LabTable | None,
    scans: Sequence[Scan],
    question: TargetChoice,
    settings: PreparationSettings,
    progress: Progress = SILENT,
) -> TrainingData:
    """Join the table to its spectra or to the scans. Without a table, the samples are the scans' objects."""
    about = question.about
    measure = about.measure if isinstance(about, SelfAssociation) else None
    if table is None:
        table = LabTable("The objects", ("id",), tuple((place.id,) for place in places(scans, "objects")), "id")
    tested = table.tested(question.test) if question.test else None
    asked = _from_columns(table, about, question.as_classes) if isinstance(about, tuple) else None
    if table.spectra and table.joined_to == "spectra":
        samples = table_samples(table.spectra_on_axis, table.axis, table.ids, tested, settings, measure)
        rows, notes, cautions = np.arange(len(table.rows)), list(table.every_note), []
    else:
        if not (joined := join(table, scans)).rows:
            problem = f"No id in {table.name} is that of any {table.joined_to} here."
            raise CubelensError(" ".join([problem, *joined.notes]))
        samples = scan_samples(scans, table.joined_to, list(joined.rows), settings, measure, progress)
        rows, notes = np.array(list(joined.rows.values())), joined.notes
        amiss = len(joined.without_row) + len(joined.without_place) + len(joined.repeated)
        caution = f"{counted(amiss, 'id')} could not be joined. Check that the others are what the lab means by them."
        cautions = [caution] if amiss else []
    ids = [place.id for place in samples.places]
    groups = [group_numbers(list(map(normalise_text, ids)))]
    if question.group:
        members = np.array(table.labels(question.group))[rows]
        if ungrouped := np.array(ids)[members == ""].tolist():
            raise CubelensError(f"{question.group} is empty for {listed(ungrouped)}. Give every sample its group.")
        groups.append(group_numbers(members.tolist()))
    if asked and asked.kind == "values":
        notes += filter(None, map(table.gaps, asked.names))
    otherwise = _from_file(about, ids) if isinstance(about, Path) else about
    targets = asked[rows] if asked else otherwise
    assert isinstance(targets, Targets | SelfAssociation)
    samples = replace(samples, notes=(*samples.notes, *notes), cautions=tuple(cautions))
    return TrainingData(samples, targets, groups, bool(question.group), None if tested is None else tested[rows])


def _from_columns(table: LabTable, columns: tuple[str, ...], as_classes: bool) -> Targets:
    titles = list(dict.fromkeys(map(table.title_of, columns)))
    if not titles:
        raise CubelensError("Choose a column to predict.")
    wordy = [title for title in titles if as_classes or not table.is_numeric(title)]
    if wordy and len(titles) > 1:
        raise CubelensError(f"Classes are predicted one column at a time, and {listed(wordy)} holds no numbers.")
    if wordy:
        return Targets.of_classes(wordy[0], table.labels(wordy[0]))
    return Targets.of_values(titles, np.column_stack(list(map(table.numbers, titles))))


def _from_file(path: Path, ids: list[str]) -> Targets:
    """Read the samples' dissimilarities from a file. Samples that it does not name have no reference."""
    refuse_too_many_pairs(len(ids))
    names, matrix = read_dissimilarities(path)
    known = {normalise_text(name): row for row, name in enumerate(names)}
    rows = np.array([known.get(normalise_text(name), -1) for name in ids])
    if (rows < 0).all():
        raise CubelensError(
            f"None of the {counted(len(names), 'id')} in {path.name} ({listed(names, 3)}) is a sample's."
        )
    whole = Targets.of_pairs(path.stem, matrix)
    return replace(whole, data=np.pad(whole.data, (0, 1), constant_values=np.nan))[rows]
