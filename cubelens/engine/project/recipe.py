"""A recipe says how to open a run's scans. With the run's own file beside it, the analysis can be done again."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cubelens.engine.core.errors import CubelensError, file_errors
from cubelens.engine.core.files import from_relative
from cubelens.engine.core.plugin import MakePlugin
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import counted
from cubelens.engine.model.run import Run, ScanResult
from cubelens.engine.model.stored_forms import source_from_json, source_json
from cubelens.engine.project.format_version import FORMAT_VERSION
from cubelens.engine.project.recipe_scans import below_common_folder, find_cube
from cubelens.engine.project.run_file import read_run_file
from cubelens.engine.project.scan_locations import remember_location
from cubelens.engine.selection.scan import Scan

RECIPE, RUN = "recipe.json", "recipe.h5"


@dataclass(frozen=True)
class Repeat:
    """The run that repeating a recipe gave, and how it compares with the stored one."""

    run: Run
    refitted: bool
    differing: int
    """The number of pixels with another label than the recipe's, or a value that is off beyond single precision."""
    first_version: str

    @property
    def sentence(self) -> str:
        how = "The model was fitted again from the scans" if self.refitted else "The stored model was applied again"
        if not self.differing:
            return f"{how}. The labels are identical."
        versions = f" It was first made with Cubelens {self.first_version}, and this is {self.run.version}."
        cause = "" if self.first_version == self.run.version else versions
        return f"{how}. The result differs in {counted(self.differing, 'pixel')}.{cause}"


def write_recipe(run: Run, folder: Path, path: Path) -> None:
    """Write the recipe of a bundle in `folder`. It is passed around, so it names nothing above the scans' folder."""
    sources = []
    for result in run.scans:
        if (source := result.its_cube().source) is None or not run.model.labels_any_scan:
            raise CubelensError(f"A recipe needs a model and scans from files, which {result.name} does not have.")
        sources.append(source)
        remember_location(result.signature, source, folder)
    scans = [
        {"name": result.name, **source_json(source), "outside": outside}
        for result, (source, outside) in zip(run.scans, below_common_folder(sources), strict=True)
    ]
    header = {"format": "cubelens-recipe", "format_version": FORMAT_VERSION, "cubelens_version": run.version}
    path.write_text(json.dumps({**header, "scans": scans}, indent=1), encoding="utf-8")


def repeat(bundle: Path, make_plugin: MakePlugin, scans_at: Path | None = None, progress: Progress = SILENT) -> Repeat:
    """Find a recipe's scans, and fit its model again if that can be done, or else apply the stored one."""
    folder = from_relative(Path.cwd(), bundle.parent if bundle.suffix == ".json" else bundle)
    with file_errors("read", folder / RECIPE):
        content = (folder / RECIPE).read_bytes()
    stored = read_run_file(folder / RUN, make_plugin)
    try:
        scans = []
        for record, result in zip(json.loads(content)["scans"], stored.scans, strict=True):
            source, (lines, samples) = source_from_json(record), result.shape
            outside = [role for role in source.references if role in record.get("outside", ())]
            scans.append((Scan(result.name, source, (lines, samples), result.signature), outside))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise CubelensError(f"{folder / RECIPE} is damaged, or is not a Cubelens recipe.") from error
    cubes = [
        find_cube(scan, outside, folder, scans_at, step).signed_as(result.signature).with_mask(result.mask)
        for ((scan, outside), result), step in progress.part(0, 0.1).each(list(zip(scans, stored.scans, strict=True)))
    ]
    refitted = stored.model.repeat(cubes, progress.part(0.1, 1))
    run = refitted or stored.model.apply(cubes, progress=progress.part(0.1, 1))
    if len(run.model.legend) == len(stored.model.legend):
        own = {name: getattr(stored.model, name) for name in ("legend", "batch_template", "mask_rules")}
        run = replace(run, model=replace(run.model, **own))
    return Repeat(run, refitted is not None, sum(map(_differing, stored.scans, run.scans)), stored.version)


def _differing(stored: ScanResult, again: ScanResult) -> int:
    differs = stored.labels != again.labels
    for old, new in zip(stored.layers, again.layers, strict=True):
        differs |= ~np.isclose(old.image(again.cube), new.image(again.cube), 1e-5, 1e-7, equal_nan=True)
    return int(np.count_nonzero(differs))
