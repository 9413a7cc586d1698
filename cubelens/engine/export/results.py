"""Which files a run exports, and under which names."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from cubelens.engine.analyses.association import views
from cubelens.engine.analyses.association.model import Mapping as Association
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.files import Writer, file_name, write_files
from cubelens.engine.core.geometry import Geometry
from cubelens.engine.core.parallel import slices
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import distinct, listed
from cubelens.engine.export import images, tables
from cubelens.engine.export.methods import methods_text
from cubelens.engine.export.object_table import object_table
from cubelens.engine.export.page import USUAL_PAGE, Page
from cubelens.engine.io.formats.georeference import georeference
from cubelens.engine.model.model import Model, Output, Run, ScanResult
from cubelens.engine.project import recipe
from cubelens.engine.project.model_file import write_model_file
from cubelens.engine.project.run_file import write_run_file
from cubelens.engine.report.table import Table
from cubelens.engine.selection.scan import Scan

REPORTED = (
    "Predicted against measured",
    "Mapped against reference",
    "Residuals",
    "ROC curve",
    "Projection",
    "Band importance",
)


@dataclass(frozen=True)
class Export:
    run: Run
    folder: Path = Path()
    page: Page = USUAL_PAGE
    scans: Sequence[Scan] = ()
    """As they are in an experiment, each with its own orientation and objects."""
    progress: Progress = SILENT
    """By which a table that reads the scans can be cancelled."""

    def geometry(self, name: str) -> Geometry:
        return next((scan.geometry for scan in self.scans if scan.name == name), self.run.model.routine.geometry)

    def sheets(self, index: int) -> list["Sheet"]:
        return [Sheet(self.run.model, scan, self.geometry(scan.name), index, self.page) for scan in self.run.scans]


@dataclass(frozen=True)
class Sheet:
    """One scan of a run, as it is exported; for a model of values, one of those."""

    model: Model
    scan: ScanResult
    geometry: Geometry
    index: int
    page: Page

    @property
    def output(self) -> Output:
        return self.model.outputs[self.index]

    @property
    def values(self) -> np.ndarray:
        assert self.scan.values is not None
        return self.scan.values.array[..., self.index]

    @property
    def place(self) -> dict[str, str]:
        """The header fields that put it on a map, if its scan is at hand and has any."""
        return georeference(self.scan.cube.raster.metadata.header) if self.scan.cube else {}

    @property
    def unfamiliar(self) -> np.ndarray | None:
        return self.scan.unfamiliar.array if self.scan.unfamiliar else None


@dataclass(frozen=True)
class Kind:
    """Writers by file name, or by what follows the name of the scan and of any value."""

    label: str
    of_run: dict[str, Callable[[Export, Path], object]] = field(default_factory=dict)
    of_labels: dict[str, Callable[[Sheet, Path], object]] = field(default_factory=dict)
    of_values: dict[str, Callable[[Sheet, Path], object]] = field(default_factory=dict)
    of_clusters: dict[str, Callable[[Export, Path], object]] = field(default_factory=dict)
    of_mapping: dict[str, Callable[[Export, Path], object]] = field(default_factory=dict)
    of_objects: dict[str, Callable[[Export, Path], object]] = field(default_factory=dict)
    of_scans: dict[str, Callable[[Export, Path], object]] = field(default_factory=dict)
    """For a run that is on any."""
    of_many: dict[str, Callable[[list[Sheet], Path], object]] = field(default_factory=dict)


def _colour(sheet: Sheet, path: Path) -> None:
    images.write_colour_png(sheet.geometry.shown(sheet.scan.labels), sheet.model.legend, path)


def _value_colour(sheet: Sheet, path: Path) -> None:
    images.write_value_png(sheet.values, sheet.unfamiliar, sheet.output.levels, sheet.geometry, path)


def _figure(sheet: Sheet, path: Path) -> None:
    from cubelens.engine.export.figure import write_figure  # matplotlib takes half a second to import

    write_figure(sheet.model, sheet.scan, sheet.geometry, path, sheet.page)


def _value_figure(sheet: Sheet, path: Path) -> None:
    appearance = {"label": f"Predicted {sheet.output.name}", "levels": sheet.output.levels, "grey": sheet.unfamiliar}
    images.write_map(
        sheet.values,
        sheet.geometry,
        path,
        title=sheet.scan.name,
        colours=images.viridis(),
        page=sheet.page,
        **appearance,
    )


def _contact_sheet(sheets: list[Sheet], path: Path) -> None:
    from cubelens.engine.export.figure import write_contact_sheet

    write_contact_sheet(
        sheets[0].model, [(one.scan, one.geometry) for one in sheets], sheets[0].index, path, sheets[0].page
    )


def _report(export: Export, path: Path) -> None:
    from cubelens.engine.export.chart_figure import write_charts

    model = cast(Association, export.run.model)
    targets = range(len(model.validation.names) if model.validation.kind == "values" else 1)
    shown = [(title, make) for title, make in views.views_of(model).items() if title in REPORTED]
    further = [
        make for target in targets[1:] for title, make in views.views_of(model, target).items() if title == REPORTED[0]
    ]
    write_charts(
        [make() for make in (shown[0][1], *further, *(make for _, make in shown[1:]))], model.title, path, export.page
    )


def _table(make: Callable[..., Table], export: Export, path: Path) -> None:
    tables.write_csv(path, make(export.run.model))


KINDS = {
    "colour": Kind("Colour image (PNG)", of_labels={"_clusters.png": _colour}, of_values={".png": _value_colour}),
    "labels": Kind(
        "Labels or values (TIFF)",
        of_labels={"_labels.tif": lambda one, path: images.write_label_tiff(one.scan.labels, one.model.legend, path)},
        of_values={".tif": lambda one, path: images.write_value_tiff(one.values, path)},
    ),
    "envi": Kind(
        "Labels or values (ENVI)",
        of_labels={
            "_classes.img": lambda one, path: path.write_bytes(one.scan.labels.tobytes()),
            "_classes.hdr": lambda one, path: images.write_envi_classes(
                one.scan.labels, one.model.legend, one.place, path
            ),
        },
        of_values={
            ".img": lambda one, path: path.write_bytes(one.values.tobytes()),
            ".hdr": lambda one, path: images.write_envi_values(one.values, one.output.name, one.place, path),
        },
    ),
    **{
        f"figure-{suffix}": Kind(
            f"Figure ({suffix.upper()})",
            of_labels={f"_figure.{suffix}": _figure},
            of_values={f"_figure.{suffix}": _value_figure},
            of_mapping={f"validation.{suffix}": _report},
            of_many={f"_figure.{suffix}": _contact_sheet},
        )
        for suffix in ("png", "svg", "pdf")
    },
    "tables": Kind(
        "Tables (CSV)",
        of_clusters={
            "prototypes.csv": lambda export, path: tables.write_csv(
                path, tables.counted_prototypes_table(export.run, export.progress)
            ),
            "clusters.csv": lambda export, path: tables.write_csv(path, tables.sizes_table(export.run)),
        },
        of_mapping={f"{name}.csv": partial(_table, make) for name, make in views.TABLES.items()},
        of_objects={
            "objects.csv": lambda export, path: tables.write_csv(
                path, object_table(export.scans, export.run, export.progress)
            )
        },
    ),
    "model": Kind("Model (HDF5)", of_run={"model.h5": lambda export, path: write_model_file(export.run.model, path)}),
    "methods": Kind(
        "Methods paragraph, with citations",
        of_run={"methods.txt": lambda export, path: path.write_text(methods_text(export.run), encoding="utf-8")},
    ),
    "recipe": Kind(
        "Recipe to repeat the analysis",
        of_scans={
            recipe.RECIPE: lambda export, path: recipe.write_recipe(export.run, export.folder, path),
            recipe.RUN: lambda export, path: write_run_file(export.run, path),
        },
    ),
}
DEFAULT_KINDS = ("colour", "labels", "tables", "model")
BUNDLE = ("labels", "figure-png", "figure-pdf", "tables", "model", "methods", "recipe")
ALL_SCANS, ON_A_SHEET = "all_scans", 24


def export_run(
    run: Run,
    folder: Path,
    kinds: Iterable[str],
    *,
    page: Page = USUAL_PAGE,
    scans: Sequence[Scan] = (),
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> list[Path]:
    export = Export(
        run, folder, page, [scan for scan in scans if run.result(scan.name)] or scans_of(run), progress.muted()
    )
    if not (writers := _writers([scan.name for scan in run.scans], kinds, run.model, export)):
        raise CubelensError(f"{run.title} is on no scan, so it has no images. Export its tables or figure.")
    return write_files(folder, writers, overwrite=overwrite, progress=progress)


def scans_of(run: Run) -> list[Scan]:
    """The scans in which applying the run's model has found objects."""
    found = (result for result in run.scans if result.objects and result.cube)
    return [result.completing(Scan.of(result.its_cube()), run.model.routine) for result in found]


def preview_figures(run: Run, page: Page, scans: Sequence[Scan]) -> dict[str, Writer]:
    return _writers([scan.name for scan in run.scans], ["figure-png"], run.model, Export(run, page=page, scans=scans))


def exported_names(scan_names: Iterable[str], kinds: Iterable[str]) -> list[str]:
    """What `export_run` would write for clusters, known before there is a run."""
    return list(_writers(list(scan_names), kinds, None, None))


def scan_writers(run: Run, kinds: Iterable[str]) -> dict[str, Writer]:
    """Only the files of its scans."""
    return _of_scans([scan.name for scan in run.scans], _chosen(kinds), run.model, Export(run))


def scan_files(name: str, kinds: Iterable[str], model: Model) -> list[str]:
    return list(_of_scans([name], _chosen(kinds), model, None))


def _writers(names: list[str], kinds: Iterable[str], model: Model | None, export: Export | None) -> dict[str, Writer]:
    chosen = _chosen(kinds)
    writers = _of_scans(names, chosen, model, export)
    for kind in chosen:
        for applies, own in (
            (True, kind.of_run),
            (names, kind.of_scans),
            (names and not (model and model.outputs), kind.of_clusters),
            (isinstance(model, Association), kind.of_mapping),
            (export and any(scan.objects for scan in export.scans), kind.of_objects),
        ):
            writers |= {name: partial(write, cast(Export, export)) for name, write in own.items() if applies}
    return writers


def _of_scans(names: list[str], kinds: list[Kind], model: Model | None, export: Export | None) -> dict[str, Writer]:
    outputs = file_stems(output.name for output in model.outputs) if model else []
    *stems, together = file_stems([*names, ALL_SCANS])
    pages = slices(len(names), ON_A_SHEET) if len(names) > 1 else []
    writers: dict[str, Writer] = {}
    for index, output in enumerate([f"_{name}" for name in outputs] or [""]):
        sheets: list[Any] = export.sheets(index) if export else names
        for kind in kinds:
            for stem, sheet in zip(stems, sheets, strict=True):
                own = kind.of_values if outputs else kind.of_labels
                writers |= {stem + output + end: partial(write, sheet) for end, write in own.items()}
            for number, page in enumerate(pages, 1):
                stem = f"{together}_{number}" if len(pages) > 1 else together
                writers |= {stem + output + end: partial(write, sheets[page]) for end, write in kind.of_many.items()}
    return writers


def _chosen(kinds: Iterable[str]) -> list[Kind]:
    kinds = {kinds} if isinstance(kinds, str) else set(kinds)
    if unknown := kinds - KINDS.keys():
        raise CubelensError(f"Cannot export {listed(sorted(unknown))}. The kinds are: {listed(KINDS, 20)}.")
    return [kind for key, kind in KINDS.items() if key in kinds]


def file_stems(names: Iterable[str]) -> list[str]:
    return distinct(map(file_name, names))
