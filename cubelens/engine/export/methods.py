"""Writing a paper's methods paragraph from what a run really did."""

import math
import platform
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version

from cubelens.engine.core.version import VERSION
from cubelens.engine.core.wording import counted, listed, percent
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.mask import Rule
from cubelens.engine.model.in_clusters import InClusters
from cubelens.engine.model.run import Run
from cubelens.engine.report.citations import Paragraph
from cubelens.engine.selection.rules import Threshold
from cubelens.engine.selection.settings import GridSettings, OutlineSettings


def run_methods(run: Run, *, with_scans: bool = True) -> Paragraph:
    """Say how a run's scans were calibrated, prepared, masked and analysed."""
    model, cubes = run.model, [result.its_cube() for result in run.scans]
    sentences: list[str | Paragraph] = [
        *(on_scans(cubes, run.version) if with_scans else ()),
        model.preparation.methods(),
        *_masking(run),
        *_origin(run),
        model.methods(),
        *_labelling(run, cubes),
    ]
    return Paragraph.joined(" ", sentences)


def methods_text(run: Run) -> str:
    run = replace(run, scans=()) if run.is_of_rows else run  # a table has no calibration or mask to tell of
    model, cubes, paragraph = run.model, [result.its_cube() for result in run.scans], run_methods(run)
    settings = [f"{label}: {value}" for label, value in model.choices.items()]
    notes = list(model.notes)
    for result, cube in zip(run.scans, cubes, strict=True):
        notes += [f"{result.name}: {note}" for note in (*cube.notes, *result.notes)]
    return with_references(paragraph, {"Settings": settings, "Notes": notes})


def with_references(paragraph: Paragraph, further: Mapping[str, Sequence[str]], caption: Sequence[str] = ()) -> str:
    """Lay out a methods paragraph, its references and some further sections as plain text, after any caption."""
    cited = [citation.reference for citation in sorted(paragraph.citations)]
    parts = {"Caption": caption, "Methods": [paragraph.text], "References": cited, **further}
    return "\n\n".join("\n".join([title, "", *lines]) for title, lines in parts.items() if any(lines)) + "\n"


def on_scans(cubes: Sequence[Cube], cubelens_version: str = VERSION) -> list[str]:
    """Say how many scans there were, with what they were analysed, and how they were calibrated."""
    libraries = f"Python {platform.python_version()}, NumPy {version('numpy')}, SciPy {version('scipy')}"
    subject = f"{counted(len(cubes), 'scan') if cubes else 'The spectra'} {'was' if len(cubes) == 1 else 'were'}"
    return [
        f"{subject} analysed with Cubelens {cubelens_version} ({libraries}).",
        *dict.fromkeys(map(_calibration, cubes)),
    ]


def on_objects(settings: OutlineSettings | GridSettings, mask: Iterable[Rule]) -> str:
    way = (
        f"a grid of {settings.rows} × {settings.columns} cells"
        if isinstance(settings, GridSettings)
        else f"connected areas of at least {settings.least_area} pixels"
    )
    rules = listed(rule.title for rule in mask)
    within = f", within a mask ({rules})" if rules else ""
    return f"Objects were {way}{within}. {settings.described()}".strip()


def _calibration(cube: Cube) -> str:
    source, held, has_dark = cube.source, cube.verdict.quantity, "dark" in cube.references
    if source is None or not (source.white or source.white_region):
        how = "as stored"
        if source and source.options.scale:
            how = f"divided by {source.options.scale:,.10g}"
        elif cube.raster.metadata.is_scaled:
            how = "with the scaling that their file states"
        values = f"{held.label} values" if held.is_calibrated else "Values"
        return f"{values} were used {how}{', less a dark reference' if has_dark else ''}."
    white = "a white reference" if source.white else "a white panel in the scene"
    panel = "certified reflectance spectrum" if source.certificate else f"reflectance of {source.options.panel:g}"
    each = "pixel" if source.options.per_pixel else "detector column"
    return (
        f"{f'{held.label} values' if held.is_calibrated else 'Counts'} were converted to reflectance for each {each} "
        f"and band, against {white} with a {panel}{' and a dark reference' if has_dark else ''}."
    )


def _masking(run: Run) -> list[str | Paragraph]:
    if not (masked := [result for result in run.scans if result.inside]):
        return []
    share = sum(result.sizes.sum() for result in masked) / sum(math.prod(result.shape) for result in masked)
    ways = listed(dict.fromkeys(result.mask_title for result in masked), 3)
    where = "" if len(masked) == len(run.scans) else f" in {counted(len(masked), 'scan')}"
    sentences: list[str | Paragraph] = [f"A mask ({ways}) kept {percent(share)} of the pixels{where}."]
    for rule in run.model.mask_rules:
        if isinstance(rule, Threshold) and rule.index.published and any(rule.title in one.mask_title for one in masked):
            sentences.append(Paragraph.of(f"{rule.index.name} was ", rule.index.methods(), "."))
        # A stored run keeps its masks' pixels and titles but not their rules, so only a title shows what was used.
        if isinstance(rule, InClusters) and any(rule.title in result.mask_title for result in masked):
            groups = "classes" if rule.model.has_classes else "clusters"
            sentences.append(Paragraph.of(f"Its {groups} came from an earlier run. ", rule.model.methods()))
    return sentences


def _origin(run: Run) -> list[str]:
    trained = {signature.content for signature in run.model.trained_on}
    ours = {result.signature.content for result in run.scans}
    if not ours or trained == ours:
        return []
    shared = f"{len(trained & ours)} of these scans" if trained & ours else "other data"
    others = " and on others" if trained & ours and trained - ours else ""
    return [f"The model had been fitted on {shared}{others}, as follows."]


def _labelling(run: Run, cubes: Sequence[Cube]) -> list[str]:
    if not cubes:
        return []
    unassigned = sum(result.sizes[0] for result in run.scans) / max(sum(result.sizes.sum() for result in run.scans), 1)
    where = " inside the mask" if any(result.inside for result in run.scans) else ""
    left_out = f"{percent(unassigned)} were unassigned as invalid, dark or unfamiliar"
    sentences = [f"The model was applied to every pixel{where}; {left_out}."]
    template = run.model.batch_template
    return [*sentences, on_objects(template.objects, template.object_mask)] if template.objects else sentences
