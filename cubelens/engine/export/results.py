"""Which files a run exports, and under which names."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from cubelens.engine.association import views
from cubelens.engine.association.model import Mapping as Association
from cubelens.engine.errors import CubelensError
from cubelens.engine.export import images, tables
from cubelens.engine.files import Writer, file_name, write_files
from cubelens.engine.geometry import Geometry
from cubelens.engine.model import Model, Output, Run, ScanResult
from cubelens.engine.progress import SILENT, Progress
from cubelens.engine.project.model_file import write_model_file
from cubelens.engine.wording import listed, unused_name

REPORTED = (
    "Predicted against measured",
    "Mapped against reference",
    "Residuals",
    "ROC curve",
    "Projection",
    "Band importance",
)


@dataclass(frozen=True)
class Sheet:
    """One scan of a run, as it is exported; for a model of values, one of those."""

    model: Model
    scan: ScanResult
    geometry: Geometry
    index: int = 0

    @property
    def output(self) -> Output:
        return self.model.outputs[self.index]

    @property
    def values(self) -> np.ndarray:
        assert self.scan.values is not None
        return self.scan.values.array[..., self.index]

    @property
    def unfamiliar(self) -> np.ndarray | None:
        return self.scan.unfamiliar.array if self.scan.unfamiliar else None


@dataclass(frozen=True)
class Kind:
    """Writers by file name, or by what follows the name of the scan and of any value."""

    label: str
    of_run: dict[str, Callable[[Run, Path], object]] = field(default_factory=dict)
    of_labels: dict[str, Callable[[Sheet, Path], object]] = field(default_factory=dict)
    of_values: dict[str, Callable[[Sheet, Path], object]] = field(default_factory=dict)
    of_mapping: dict[str, Callable[[Association, Path], object]] = field(default_factory=dict)
    needs_clusters: bool = False
    """Whether `of_run` is about clusters."""


def _colour(sheet: Sheet, path: Path) -> None:
    images.write_colour_png(sheet.geometry.shown(sheet.scan.labels), sheet.model.legend, path)


def _value_colour(sheet: Sheet, path: Path) -> None:
    images.write_value_png(sheet.values, sheet.unfamiliar, sheet.output.levels, sheet.geometry, path)


def _figure(sheet: Sheet, path: Path) -> None:
    from cubelens.engine.export.figure import write_figure  # matplotlib takes half a second to import

    write_figure(sheet.model, sheet.scan, sheet.geometry, path)


def _value_figure(sheet: Sheet, path: Path) -> None:
    appearance = {"label": f"Predicted {sheet.output.name}", "levels": sheet.output.levels, "grey": sheet.unfamiliar}
    images.write_map(sheet.values, sheet.geometry, path, title=sheet.scan.name, colours=images.viridis(), **appearance)


def _report(model: Association, path: Path) -> None:
    from cubelens.engine.export.chart_figure import write_charts

    targets = range(len(model.validation.names) if model.validation.kind == "values" else 1)
    shown = [(title, make) for title, make in views.views_of(model).items() if title in REPORTED]
    further = [
        make for target in targets[1:] for title, make in views.views_of(model, target).items() if title == REPORTED[0]
    ]
    write_charts([make() for make in (shown[0][1], *further, *(make for _, make in shown[1:]))], model.title, path)


def _table(make: Callable[..., tables.Table], source: object, path: Path) -> None:
    tables.write_csv(path, make(source))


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
            "_classes.hdr": lambda one, path: images.write_envi_classes(one.scan.labels, one.model.legend, path),
        },
        of_values={
            ".img": lambda one, path: path.write_bytes(one.values.tobytes()),
            ".hdr": lambda one, path: images.write_envi_values(one.values, one.output.name, path),
        },
    ),
    **{
        f"figure-{suffix}": Kind(
            f"Figure ({suffix.upper()})",
            of_labels={f"_figure.{suffix}": _figure},
            of_values={f"_figure.{suffix}": _value_figure},
            of_mapping={f"validation.{suffix}": _report},
        )
        for suffix in ("png", "svg", "pdf")
    },
    "tables": Kind(
        "Tables (CSV)",
        of_run={
            "prototypes.csv": partial(_table, lambda run: tables.prototypes_table(run.model)),
            "clusters.csv": partial(_table, tables.sizes_table),
        },
        of_mapping={f"{name}.csv": partial(_table, make) for name, make in views.TABLES.items()},
        needs_clusters=True,
    ),
    "model": Kind("Model (HDF5)", of_run={"model.h5": lambda run, path: write_model_file(run.model, path)}),
}
DEFAULT_KINDS = ("colour", "labels", "tables", "model")


def export_run(
    run: Run,
    folder: Path,
    kinds: Iterable[str],
    *,
    geometries: Mapping[str, Geometry] | None = None,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> list[Path]:
    def sheet(number: int, index: int) -> Sheet:
        scan = run.scans[number]
        return Sheet(run.model, scan, (geometries or {}).get(scan.name, Geometry()), index)

    writers = _writers([scan.name for scan in run.scans], kinds, run.model, run, sheet)
    if not writers:
        raise CubelensError(f"{run.model.title} is on no scan, so it has no images. Export its tables or figure.")
    return write_files(folder, writers, overwrite=overwrite, progress=progress)


def exported_names(scan_names: Iterable[str], kinds: Iterable[str], model: Model | None = None) -> list[str]:
    """What `export_run` would write, known before there is a run. No model stands for one of clusters."""
    return list(_writers(list(scan_names), kinds, model, None, lambda *_: None))


def _writers(
    scan_names: list[str],
    kinds: Iterable[str],
    model: Model | None,
    run: Run | None,
    sheet: Callable[[int, int], object],
) -> dict[str, Writer]:
    outputs = file_stems(output.name for output in model.outputs) if model else []
    writers: dict[str, Writer] = {}
    for kind in _chosen(kinds):
        if not kind.needs_clusters or (scan_names and not outputs):
            writers |= {name: partial(write, run) for name, write in kind.of_run.items()}  # type: ignore[arg-type]
        if isinstance(model, Association):
            writers |= {name: partial(write, model) for name, write in kind.of_mapping.items()}
        for number, scan in enumerate(file_stems(scan_names)):
            for index, stem in enumerate([f"{scan}_{output}" for output in outputs] or [scan]):
                own = kind.of_values if outputs else kind.of_labels
                writers |= {stem + end: partial(write, sheet(number, index)) for end, write in own.items()}  # type: ignore[arg-type]
    return writers


def _chosen(kinds: Iterable[str]) -> list[Kind]:
    kinds = {kinds} if isinstance(kinds, str) else set(kinds)
    if unknown := kinds - KINDS.keys():
        raise CubelensError(f"Cannot export {listed(sorted(unknown))}. The kinds are: {listed(KINDS, 20)}.")
    return [kind for key, kind in KINDS.items() if key in kinds]


def file_stems(names: Iterable[str]) -> list[str]:
    stems: list[str] = []
    for name in names:
        stems.append(unused_name(file_name(name), stems))
    return stems
