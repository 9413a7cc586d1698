"""Turning what a script or a command says about objects, their design and their traits into the engine's terms."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from cubelens.api.arguments import File, as_list, as_numbers, as_paths
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import counted, distinct, listed
from cubelens.engine.io.naming import names_by_folder
from cubelens.engine.lab.design import LINKS
from cubelens.engine.lab.factors import factor_title
from cubelens.engine.lab.names import check_pattern, factors_in, path_of
from cubelens.engine.lab.reading import SeveralSheets, read_lab_table
from cubelens.engine.lab.spelling import normalise_text
from cubelens.engine.model.model import Model
from cubelens.engine.model.run import Run
from cubelens.engine.model.trait_choice import Cluster, IndexTrait, TraitChoice
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.selection.indices import index_named
from cubelens.engine.selection.objects import Objects
from cubelens.engine.selection.scan import Scan
from cubelens.engine.traits.from_runs import cluster_name
from cubelens.engine.traits.from_spectra import why_no_trait
from cubelens.engine.traits.measuring import TraitSources
from cubelens.engine.traits.shape import SHAPES

Indices = Mapping[str, str | tuple[str, str | int]] | Sequence[str] | str


def chosen_sources(
    experiment: Experiment,
    runs: Run | Model | Iterable[Run | Model],
    indices: Indices,
    lab: File | Iterable[File] | None,
    *,
    shapes: Iterable[str],
    spots: Iterable[str | int],
    pixel_size: float | Sequence[float] | None,
    names: str | None,
    link: str | None,
    progress: Progress,
) -> TraitSources:
    """Add what a script or a command has asked for to an experiment's own trait table. See `trait_table`."""
    sources = _with_design(with_pixel_size(experiment, pixel_size), lab, names, link).trait_sources()
    given = {run.id: run for one, step in progress.each(as_list(runs)) if (run := on_scans(one, sources.scans, step))}
    known = [*given.values(), *reversed(sources.runs)]
    choice = _with_traits(sources.choice, known, indices, as_list(shapes), as_list(spots))
    for trait in choice.indices:
        reasons = [trait.index.why_not(scan.cube) for scan in sources.scans if scan.cube]
        if reasons and all(reasons):
            raise CubelensError(reasons[0])
    all_runs = {run.id: run for run in sources.runs} | given
    return replace(sources, runs=list(all_runs.values()), choice=replace(choice, runs=(*choice.runs, *given)))


def _with_design(
    experiment: Experiment, lab: File | Iterable[File] | None, names: str | None, link: str | None
) -> Experiment:
    if names:
        check_pattern(names)
        unfit = [path for path in map(path_of, experiment.scans) if not factors_in(names, path)]
        problem = f"The pattern {names} does not fit {listed(unfit, 3)}."
        if unfit and len(unfit) == len(experiment.scans):
            raise CubelensError(problem)
        if unfit:
            warnings.warn(problem, stacklevel=4)
        experiment = experiment.with_names(names)
    if link is not None:
        if link not in LINKS:
            raise CubelensError(f"link must be one of {listed(LINKS)}, not {link!r}.")
        experiment = replace(experiment, design=replace(experiment.design, link=link))
    own = len(experiment.design.sheets)
    for file in as_paths(lab or ()):
        try:
            experiment = experiment.with_sheet(read_lab_table(file))
        except SeveralSheets as error:
            raise CubelensError(f"{error} Save each that you need as a file of its own.") from None
    samples = experiment.design.samples(experiment.scans)
    joins = samples.joins
    for note in (*samples.merged, *(note for index in joins if index < own for note in joins[index].merged)):
        warnings.warn(note, stacklevel=4)
    for index, sheet in enumerate(experiment.design.sheets[own:], own):
        notes = joins[index].notes if index in joins else ["It holds spectra, and no ids of these objects."]
        if not (index in joins and joins[index].rows):
            raise CubelensError(" ".join([f"{sheet.name} could not be joined to the objects.", *notes]))
        if notes:
            warnings.warn(" ".join([f"{sheet.name}:", *notes]), stacklevel=4)
    return experiment


def with_pixel_size(experiment: Experiment, pixel_size: float | Sequence[float] | None) -> Experiment:
    if pixel_size is None:
        return experiment
    if len(sizes := as_numbers(pixel_size, "The pixel size").tolist()) not in (1, 2):
        raise CubelensError("Give a pixel's size as one number, or as two: along the scan, and across it.")
    sized = (replace(one.geometry, line_size=sizes[0], sample_size=sizes[-1]) for one in experiment.scans)
    return experiment.with_scans(*map(Scan.oriented, experiment.scans, sized))


def with_factors(experiment: Experiment, factors: Mapping[str, Sequence[object]]) -> Experiment:
    import pandas as pd

    for typed, given in factors.items():
        if len(levels := as_list(given)) != len(experiment.scans):
            raise CubelensError(
                f"The factor {typed} needs a list of {counted(len(experiment.scans), 'level')}, one for each scan."
            )
        title = factor_title(typed, (title for scan in experiment.scans for title in scan.factors))
        pairs = zip(experiment.scans, ("" if pd.isna(level) else str(level) for level in levels), strict=True)
        experiment = experiment.with_scans(
            *(replace(one, factors=one.factors | {title: level}) for one, level in pairs)
        )
    return experiment


def as_experiment(objects: Objects | Iterable[Objects] | Experiment) -> Experiment:
    """Make a scan of each set of objects.

    Namesakes are told apart by their folders, as in the window. Their ids follow, or they would pass for one plant.
    """
    if isinstance(objects, Experiment):
        return objects
    scans = []
    for found in as_list(objects):
        if not (isinstance(found, Objects) and found.cube):
            raise CubelensError(f"Expected what find_objects returns, or a project, and not {type(found).__name__}.")
        scan = replace(Scan.of(found.cube), mask=found.cube.mask)
        scans.append(replace(scan, objects=replace(found, mask=scan.mask.digest, cube=None)))
    names = distinct(names_by_folder([(scan.name, scan.source.path) for scan in scans]))
    return Experiment(tuple(scan.renamed(name, with_ids=True) for scan, name in zip(scans, names, strict=True)))


def with_exclusions(experiment: Experiment, excluded: Mapping[str, str]) -> Experiment:
    if not isinstance(excluded, Mapping):
        raise CubelensError('Give each excluded object with its reason, as in {"tray_1_03": "torn"}.')
    found = {
        (scan.name, n): item.id
        for scan in experiment.scans
        if scan.objects
        for n, item in enumerate(scan.objects.items)
    }
    if unknown := excluded.keys() - found.values():
        raise CubelensError(
            f"No object has the id {listed(sorted(map(str, unknown)))}. The ids are: {listed(found.values(), 3)}."
        )
    if unexplained := [name for name, reason in excluded.items() if not str(reason or "").strip()]:
        raise CubelensError(f"Give a reason for excluding {listed(unexplained)}.")
    wanted = [key for key, name in found.items() if name in excluded]
    return experiment.with_entries(wanted, lambda item: replace(item, excluded=str(excluded[item.id])))


def on_scans(run: Run | Model, scans: Sequence[Scan], progress: Progress) -> Run:
    """Return a run whose results bear the scans' names. They are matched by content, since namesakes are common."""
    if isinstance(run, Model):
        return Run(run, [run.label_scan(scan.masked_cube(), step) for scan, step in progress.each(scans) if scan.cube])
    if not isinstance(run, Run):
        raise CubelensError(f"Expected a run or a model, not {type(run).__name__}.")
    by_content = {result.signature.content: result for result in run.scans}
    pairs = ((scan, by_content.get(scan.signature.content)) for scan in scans)
    if not (results := [replace(result, name=scan.name) for scan, result in pairs if result]):
        raise CubelensError(f"The run {run.title} covers none of these scans. Pass its model, which is then applied.")
    return replace(run, scans=results)


def _with_traits(
    choice: TraitChoice, runs: Sequence[Run], indices: Indices, shapes: list[str], spots: list[str | int]
) -> TraitChoice:
    def cluster(wanted: str | int) -> Cluster:
        labelled = [run for run in runs if run.model.has_labels]
        known = [(Cluster(run.id, n), entry.name) for run in labelled for n, entry in enumerate(run.model.legend, 1)]
        for one, name in known:
            if one.label == wanted or normalise_text(name) == normalise_text(str(wanted)):
                return one
        others = f"They have: {listed((name for _, name in known), 12)}." if known else "Pass a run that has clusters."
        raise CubelensError(f"No run has a cluster {wanted!r}. {others}")

    def trait(title: str | None, given: str | tuple[str, str | int]) -> IndexTrait:
        text, within = (given[0], cluster(given[1])) if isinstance(given, tuple) else (given, None)
        if reason := why_no_trait(index := index_named(text)):
            raise CubelensError(reason)
        part = f" in {cluster_name(next(run for run in runs if run.id == within.run), within.label)}" if within else ""
        return IndexTrait(title or index.name + part, index, within)

    if unknown := set(shapes) - SHAPES.keys():
        raise CubelensError(
            f"There is no shape {listed(sorted(map(str, unknown)))}. The shapes are: {listed(SHAPES, 9)}."
        )
    titled = indices.items() if isinstance(indices, Mapping) else ((None, one) for one in as_list(indices))
    return replace(
        choice,
        shapes=(*choice.shapes, *shapes),
        spots=tuple(dict.fromkeys([*choice.spots, *map(cluster, spots)])),
        indices=(*choice.indices, *(trait(title, given) for title, given in titled)),
    )
