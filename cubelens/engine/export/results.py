"""Which files a run exports, and under which names."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.files import Writer, file_name, write_files
from cubelens.engine.core.geometry import Geometry
from cubelens.engine.core.parallel import slices
from cubelens.engine.core.progress import SILENT, Progress, giving_up_when
from cubelens.engine.core.wording import distinct, listed
from cubelens.engine.export import images
from cubelens.engine.export.images import ScanImage
from cubelens.engine.export.methods import methods_text
from cubelens.engine.export.page import USUAL_PAGE, Page
from cubelens.engine.export.tables import write_csv
from cubelens.engine.model.model import Model
from cubelens.engine.model.run import Run
from cubelens.engine.model.zones import zones_of
from cubelens.engine.project import recipe
from cubelens.engine.project.model_file import write_model_file
from cubelens.engine.project.run_file import write_run_file
from cubelens.engine.report.charts import Chart
from cubelens.engine.report.deferred import Deferred
from cubelens.engine.report.table import Table
from cubelens.engine.selection.scan import Scan
from cubelens.engine.traits.applied import applied_sources, scans_of
from cubelens.engine.traits.measuring import TraitSources, trait_table


@dataclass(frozen=True)
class Export:
    """A run that is being exported, with what its writers need to know."""

    run: Run
    folder: Path = Path()
    page: Page = USUAL_PAGE
    scans: Sequence[Scan] = ()
    """The scans as they are in an experiment, each with its own orientation and objects."""
    progress: Progress = SILENT
    """The progress through which a table that reads the scans can be cancelled."""
    zone_namer: Run | None = None
    """The run after whose clusters the zones of a lattice are named."""
    traits: TraitSources | None = None
    """What an experiment's trait table is made from. Without it, the model says which columns there are."""

    def object_table(self) -> Table:
        sources = self.traits or applied_sources(self.run, list(self.scans), self.progress)
        return trait_table(
            sources, self.progress, spectra=sources.choice.spectra, only={scan.name for scan in self.scans}
        ).wide()

    def geometry(self, name: str) -> Geometry:
        return next((scan.geometry for scan in self.scans if scan.name == name), self.run.model.batch_template.geometry)

    def images(self, layer: int | None) -> list[ScanImage]:
        run, namer = self.run, self.zone_namer
        zones = zones_of(run, namer, self.progress) if namer and run.model.has_lattice else ()
        return [ScanImage(run.model, scan, self.geometry(scan.name), layer, self.page, zones) for scan in run.scans]


@dataclass(frozen=True)
class Kind:
    """A kind of export, which the user can tick. Its images are keyed by what follows the scan's and layer's name."""

    label: str
    of_labels: dict[str, Callable[[ScanImage, Path], object]] = field(default_factory=dict)
    of_values: dict[str, Callable[[ScanImage, Path], object]] = field(default_factory=dict)
    of_many: dict[str, Callable[[list[ScanImage], Path], object]] = field(default_factory=dict)
    of_run: Callable[[Export], dict[str, Writer]] = lambda _: {}
    """A function that lists the files that are about the whole run."""


def _chart_figures(suffix: str, export: Export) -> dict[str, Writer]:
    model = export.run.model

    def write(charts: list[Deferred[Chart]], path: Path) -> None:
        from cubelens.engine.export.chart_figure import write_charts

        write_charts([chart.make() for chart in charts], model.title, path, export.page)

    return {f"{name}.{suffix}": partial(write, charts) for name, charts in model.figures().items()}


def _tables(export: Export) -> dict[str, Writer]:
    def write(make: Callable[[], Table], path: Path) -> None:
        write_csv(path, make())

    makers = {name: table.make for name, table in export.run.model.tables(export.run, export.progress).items()}
    if any(scan.objects for scan in export.scans):
        makers["objects"] = export.object_table
    return {f"{name}.csv": partial(write, make) for name, make in makers.items()}


def _methods(export: Export) -> dict[str, Writer]:
    return {"methods.txt": lambda path: path.write_text(methods_text(export.run), encoding="utf-8")}


def _recipe(export: Export) -> dict[str, Writer]:
    run = export.run
    if not run.scans or run.is_of_rows:
        return {}
    return {recipe.RECIPE: partial(recipe.write_recipe, run, export.folder), recipe.RUN: partial(write_run_file, run)}


KINDS = {
    "colour": Kind("Colour image (PNG)", {"_clusters.png": images.write_png}, {".png": images.write_png}),
    "labels": Kind(
        "Labels or values (TIFF)",
        of_labels={"_labels.tif": lambda one, path: images.write_label_tiff(one.scan.labels, one.model.legend, path)},
        of_values={".tif": lambda one, path: images.write_value_tiff(one.values, path)},
    ),
    "envi": Kind(
        "Labels or values (ENVI)",
        of_labels={
            "_classes.img": lambda one, path: path.write_bytes(one.scan.labels.tobytes()),
            "_classes.hdr": images.write_class_header,
        },
        of_values={".img": lambda one, path: path.write_bytes(one.values.tobytes()), ".hdr": images.write_value_header},
    ),
    **{
        f"figure-{suffix}": Kind(
            f"Figure ({suffix.upper()})",
            of_labels={f"_figure.{suffix}": images.write_scan_figure},
            of_values={f"_figure.{suffix}": images.write_scan_figure},
            of_many={f"_figure.{suffix}": images.write_overview},
            of_run=partial(_chart_figures, suffix),
        )
        for suffix in ("png", "svg", "pdf")
    },
    "tables": Kind("Tables (CSV)", of_run=_tables),
    "model": Kind("Model (HDF5)", of_run=lambda export: {"model.h5": partial(write_model_file, export.run.model)}),
    "methods": Kind("Methods paragraph, with citations", of_run=_methods),
    "recipe": Kind("Recipe to repeat the analysis", of_run=_recipe),
}
DEFAULT_KINDS = ("colour", "labels", "tables", "model")
BUNDLE = ("labels", "figure-png", "figure-pdf", "tables", "model", "methods", "recipe")
USUAL_RUN_FILES = {
    "tables": ("prototypes.csv", "clusters.csv"),
    "model": ("model.h5",),
    "methods": ("methods.txt",),
    "recipe": (recipe.RECIPE, recipe.RUN),
}
ALL_SCANS, MAX_SCANS_PER_SHEET = "all_scans", 24


def export_run(
    run: Run,
    folder: Path,
    kinds: Collection[str],
    *,
    page: Page = USUAL_PAGE,
    scans: Sequence[Scan] = (),
    zone_namer: Run | None = None,
    traits: TraitSources | None = None,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> list[Path]:
    scans = [scan for scan in scans if run.result(scan.name)] or ([] if run.is_of_rows else scans_of(run))
    if not (writers := _writers(Export(run, folder, page, scans, progress.muted(), zone_namer, traits), kinds)):
        if run.scans and not run.is_of_rows:
            raise CubelensError("There is nothing to export. Choose at least one kind of file.")
        if run.model.tables(run):
            raise CubelensError(f"{run.title} is on no scan, so it has no images. Export its tables or figure.")
        raise CubelensError(f"{run.title} is on no scan, so it has no images or tables. Apply it to a scan first.")
    with giving_up_when(lambda _: progress.cancelled):
        return write_files(folder, writers, overwrite=overwrite, progress=progress)


def preview_figures(run: Run, page: Page, scans: Sequence[Scan], zone_namer: Run | None = None) -> dict[str, Writer]:
    return _writers(Export(run, page=page, scans=scans, zone_namer=zone_namer), ["figure-png"])


def exported_names(scan_names: Sequence[str], kinds: Collection[str]) -> list[str]:
    """List what `export_run` would write for any clusters, so that a clash is known before there is a run."""
    of_run = (name for kind in kinds for name in USUAL_RUN_FILES.get(kind, ()))
    return [*(name for name, *_ in _images(scan_names, kinds, None)), *of_run]


def scan_files(name: str, kinds: Collection[str], model: Model) -> list[str]:
    """List the files that one scan gets."""
    return [file for file, *_ in _images([name], kinds, model)]


def scan_writers(run: Run, kinds: Collection[str]) -> dict[str, Writer]:
    """Return the writers of a run's images alone."""
    return _image_writers(Export(run), kinds)


def _writers(export: Export, kinds: Collection[str]) -> dict[str, Writer]:
    writers = _image_writers(export, kinds)
    return writers | {name: write for kind in chosen_kinds(kinds) for name, write in kind.of_run(export).items()}


def _image_writers(export: Export, kinds: Collection[str]) -> dict[str, Writer]:
    names = [] if export.run.is_of_rows else [scan.name for scan in export.run.scans]
    files = _images(names, kinds, export.run.model)
    if not export.run.model.stores_layers:  # scan by scan, so that each one's layers are computed once
        files = iter(sorted(files, key=lambda file: file[3] if isinstance(file[3], int) else len(names)))
    of_layer = cache(export.images)
    return {name: partial(write, of_layer(layer)[scans]) for name, write, layer, scans in files}


def _images(
    names: Sequence[str], kinds: Collection[str], model: Model | None
) -> Iterator[tuple[str, Callable[[Any, Path], object], int | None, int | slice]]:
    """List each image file of some scans, with its writer, the index of its layer, and which of the scans it shows."""
    pictures: list[tuple[int | None, str]] = [(None, "")] if model is None or model.has_labels else []
    pictures += enumerate(f"_{stem}" for stem in file_stems(layer.name for layer in (model.layers if model else ())))
    *stems, together = file_stems([*names, ALL_SCANS])
    pages = slices(len(names), MAX_SCANS_PER_SHEET) if len(names) > 1 else []
    for (layer, part), kind in product(pictures, chosen_kinds(kinds)):
        for number, stem in enumerate(stems):
            for end, write in (kind.of_labels if layer is None else kind.of_values).items():
                yield stem + part + end, write, layer, number
        for number, page in enumerate(pages, 1):
            stem = f"{together}_{number}" if len(pages) > 1 else together
            for end, write_many in kind.of_many.items():
                yield stem + part + end, write_many, layer, page


def chosen_kinds(kinds: Collection[str]) -> list[Kind]:
    """Look up kinds of export by their keys, and refuse an unknown one."""
    if unknown := set(kinds) - KINDS.keys():
        raise CubelensError(f"Cannot export {listed(sorted(map(str, unknown)))}. The kinds are: {listed(KINDS, 20)}.")
    return [kind for key, kind in KINDS.items() if key in kinds]


def file_stems(names: Iterable[str]) -> list[str]:
    return distinct(map(file_name, names))
