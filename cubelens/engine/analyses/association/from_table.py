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
from cubelens.engine.lab.design import Design
from cubelens.engine.lab.factors import is_unit_title
from cubelens.engine.lab.places import Place
from cubelens.engine.lab.reading import read_dissimilarities
from cubelens.engine.lab.spelling import normalise_text
from cubelens.engine.lab.table import LabTable
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.selection.scan import Scan

MIN_UNITS = 6  # a column 'plant' with fewer levels names species, and too few to leave out in turn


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
    choice: TargetChoice,
    settings: PreparationSettings,
    progress: Progress = SILENT,
    *,
    design: Design | None = None,
) -> TrainingData:
    """Join the table to its spectra or to the scans. Without a table, the samples are the scans' objects.

    If the table is one of the sheets of a `design`, the columns of all of them can be targets, and any factor a group.
    """
    about = choice.about
    measure = about.measure if isinstance(about, SelfAssociation) else None
    has_spectra = table and table.spectra and table.joined_to == "spectra"
    if table and has_spectra:
        notes, cautions, excluded = list(table.every_note), list[str](), list[tuple[str, str]]()
    else:
        design = design or Design((table,) if table else ())
        table, places, notes, cautions, excluded = _joined_samples(
            design, table, scans, about if isinstance(about, tuple) else ()
        )
    tested = table.tested(choice.test) if choice.test else None
    asked = _from_columns(table, about, choice.as_classes) if isinstance(about, tuple) else None
    if has_spectra:
        samples = table_samples(
            table.spectra_on_axis, table.axis, table.ids, tested, settings, measure, table.exclusions
        )
    else:
        samples = scan_samples(scans, table.joined_to, places, settings, measure, progress)
    ids = [place.id for place in samples.places]

    groups = [group_numbers(list(map(normalise_text, ids)))]
    if group := choice.group or _repeated_unit(table, asked.title if asked else ""):
        members = np.array(table.labels(group))
        if choice.group and (ungrouped := np.array(ids)[members == ""].tolist()):
            raise CubelensError(f"{choice.group} is empty for {listed(ungrouped)}. Give every sample its group.")
        groups.append(group_numbers(members.tolist()))
        notes.append(f"Samples of one {group} were never tested on each other.")
    if asked and asked.kind == "values":
        notes += filter(None, map(table.gaps, asked.names))
    otherwise = _from_file(about, ids) if isinstance(about, Path) else about
    targets = asked or otherwise
    assert isinstance(targets, Targets | SelfAssociation)
    samples = replace(samples, notes=(*samples.notes, *notes), cautions=tuple(cautions), excluded=tuple(excluded))
    return TrainingData(samples, targets, groups, bool(choice.group), tested, table.exclusions)


def _repeated_unit(table: LabTable, target: str) -> str | None:
    """Return the title of a column such as the plant, if it repeats and has enough levels to be tested by."""
    levels = {
        title: len(set(table.labels(title))) for title in table.titles if is_unit_title(title) and title != target
    }
    return next((title for title, count in levels.items() if MIN_UNITS <= count < len(table.rows)), None)


def _joined_samples(
    design: Design, sheet: LabTable | None, scans: Sequence[Scan], targets: Sequence[str]
) -> tuple[LabTable, list[Place], list[str], list[str], list[tuple[str, str]]]:
    """Return the rows and places of the samples that the sheets with the targets describe.

    After them come notes, cautions, and the id of each excluded object with the reason.
    """
    kind = sheet.joined_to if sheet else "objects"
    described = design.samples(scans, kind)
    sources = {index for title in targets for index in described.sources.get(described.table.title_of(title), ())}
    joins = [join for index, join in described.joins.items() if index in sources or not sources]
    notes = [note for join in joins for note in join.notes]
    rows = sorted({row for join in joins for row in join.rows} if joins else range(len(described.places)))
    if not rows:
        raise CubelensError(" ".join([f"No id in {described.table.name} is that of any {kind} here.", *notes]))
    objects = {scan.name: scan.objects for scan in scans if scan.objects and kind == "objects"}
    if doubtful := [name for own in objects.values() for name in own.doubts]:
        notes.append(f"{counted(len(doubtful), 'object')} in doubt, and left out: {listed(doubtful, 12)}.")
    places = described.places
    reasons = {row: objects[places[row].scan].items[places[row].index].excluded for row in rows if objects}
    excluded = [(places[row].id, reason) for row, reason in reasons.items() if reason]
    if not (rows := [row for row in rows if not reasons.get(row)]):
        raise CubelensError("All the objects that have lab values are excluded.")
    amiss = sum(len(ids) for join in joins for ids in join.mismatches.values()) if len(joins) == 1 else 0
    caution = f"{counted(amiss, 'id')} could not be joined. Check that the others are what the lab means by them."
    table = replace(described.table, rows=tuple(described.table.rows[row] for row in rows))
    return table, [places[row] for row in rows], notes, [caution] * bool(amiss), excluded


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
