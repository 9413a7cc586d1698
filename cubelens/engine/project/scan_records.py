"""The records of scans, the lab sheets, the library and the figure in `project.json`.

A record's keys are the field names of the dataclass that it stores. Images, spectra and models are "parts": files of
their own, which a record refers to by name.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast, get_type_hints

from cubelens.engine.core.converter import converter
from cubelens.engine.core.errors import CubelensError, file_errors
from cubelens.engine.core.files import Writer, from_relative, relative_to
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.plugin import MakePlugin
from cubelens.engine.cube.mask import Mask, Step
from cubelens.engine.io.certificate import Certificate
from cubelens.engine.io.source import Source
from cubelens.engine.lab.table import Bands, LabTable
from cubelens.engine.model.model import Model
from cubelens.engine.model.record import Json
from cubelens.engine.model.stored_forms import rule_from_json, rule_json
from cubelens.engine.project import checksums
from cubelens.engine.project.figure_file import figure_digest, read_figure_file, write_figure_file
from cubelens.engine.project.model_file import read_model_file, write_model_file
from cubelens.engine.report.composition import Composition
from cubelens.engine.selection.objects import Layout, Objects
from cubelens.engine.selection.places import place_objects
from cubelens.engine.selection.regions import Region
from cubelens.engine.selection.scan import Scan
from cubelens.engine.selection.settings import GridSettings, OutlineSettings

Value = TypeVar("Value")

STORED_FIELDS: dict[type, tuple[str, ...]] = {
    Scan: ("name", "shape", "signature", "ticked", "geometry", "factors"),
    Objects: ("settings", "mask", "items", "footprints", "pixels", "lost", "lost_footprints", "layout", "made_on"),
    Source: ("options", "certificate", "white_region", "panel_look", "revision"),
}
"""The fields that are stored as they are, for the classes that also have others."""
OPTIONAL_KEYS: Json = dict.fromkeys(("panel_look", "box", "template", "tray"))
OPTIONAL_KEYS |= {"revision": "", "made_on": "", "factors": {}, "keys": ()}
"""The keys that earlier formats may lack, with their defaults. A record that lacks any other key is damaged."""
LONG_TUPLES = (tuple[float, ...], tuple[str, ...])

# Plain values are taken as they are. That is fast, and signatures hash a certificate's repr, in which 1 is not 1.0.
_converter = converter.copy(forbid_extra_keys=True)
for _plain in (str, int, float, bool):
    _converter.register_structure_hook(_plain, lambda value, _: value)
_converter.register_structure_hook_func(LONG_TUPLES.__contains__, lambda values, _: tuple(values))
_converter.register_unstructure_hook_func(LONG_TUPLES.__contains__, tuple)


@cache
def _stored_types(kind: type) -> dict[str, Any]:
    """Return the declared type of each stored field of a dataclass, by name."""
    types = get_type_hints(kind)
    return {name: types[name] for name in STORED_FIELDS.get(kind) or (field.name for field in fields(kind))}


@dataclass(frozen=True)
class StoredScan:
    """A scan as it was read, with what a later save must not lose."""

    scan: Scan
    files: Json
    """Its paths as they were stored."""
    unread: dict[str, list[Any]]
    """The records whose parts could not be read, by their key in the scan's record."""


class RecordWriter:
    """Makes records, and collects in `parts` a writer for each file that they refer to."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.parts: dict[str, Writer] = {}

    def record(self, value: object) -> Json:
        """Return the stored fields of a dataclass as JSON."""
        types = _stored_types(cast(type, type(value)))
        return {name: self._json(getattr(value, name), kind) for name, kind in types.items()}

    def scan(self, scan: Scan, stored: StoredScan | None) -> Json:
        """Return a scan's record, keeping from `stored` whatever could not be found or read when it was opened."""
        record = {
            **self.record(scan),
            **self.record(scan.source),
            "files": {role: self._paths(path) for role, path in scan.source.files.items()},
            "checksum": checksums.KNOWN_CHECKSUMS.get(scan.signature),
            "regions": list(map(self.record, scan.regions)),
            "mask": list(map(self._step, scan.mask.steps)),
            "objects": scan.objects and self._objects(scan.objects),
        }
        if stored is None:
            return record
        if scan.cube is None and scan.source is stored.scan.source:
            record["files"] = stored.files  # its files may yet turn up at the relative path
        # An unreadable part may be back tomorrow. It stays on record until the user makes it anew.
        for key in ("white_region", "objects"):
            record[key] = record[key] or next(iter(stored.unread[key]), None)
        for key, name in (("regions", "name"), ("mask", "source")):
            remade = {part[name] for part in record[key]}
            record[key] += [part for part in stored.unread[key] if part[name] not in remade]
        return record

    def figure(self, figure: Composition) -> str:
        name = f"{figure_digest(figure)}.figure.h5"
        self.parts[name] = partial(write_figure_file, figure)
        return name

    def _step(self, step: Step) -> Json:
        rule = step.rule and rule_json(step.rule, partial(self._model, step.source))
        return self.record(replace(step, rule=None)) | {"rule": rule}

    def _objects(self, objects: Objects) -> Json:
        record = self.record(objects) | self.record(objects.layout) | {"way": "grid" if objects.is_grid else "outline"}
        del record["layout"]  # its fields stand beside those of the objects
        return record

    def _json(self, value: Any, kind: Any) -> Any:
        if isinstance(value, PackedImage):
            name = f"{value.digest}.npy.gz"
            self.parts[name] = lambda path: path.write_bytes(value.data)
            return name
        return _converter.unstructure(value, kind)

    def _paths(self, path: Path) -> Json:
        relative = relative_to(self._folder, path)
        return {"relative": relative and relative.as_posix(), "absolute": str(path)}

    def _model(self, run_id: str, model: Model) -> str:
        name = f"{Path(run_id).name}.h5"
        self.parts[name] = partial(write_model_file, model)
        return name


class RecordReader:
    """Reads records. A damaged part costs only the region, mask step, objects or table that it belongs to."""

    def __init__(self, folder: Path, make_plugin: MakePlugin) -> None:
        self._folder, self._make_plugin = folder, make_plugin
        self._models: dict[str, Model] = {}
        self.problems: list[str] = []
        self.intact_parts: set[str] = set()

    def build(self, kind: type[Value], record: Json, **given: Any) -> Value:
        """Make a dataclass from the `given` values, and from the record for all its other stored fields."""
        record, types = OPTIONAL_KEYS | record, _stored_types(cast(type, kind))
        return kind(**given, **{name: self._value(record[name], types[name]) for name in types if name not in given})

    def scan(self, record: Json) -> StoredScan:
        unread: dict[str, list[Any]] = {}

        def readable(key: str, read: Callable[[Any], Value], what: str) -> tuple[Value, ...]:
            stored = record[key] if isinstance(record[key], list) else [record[key]]
            found, unread[key] = self._read_each(read, stored, f"{what} of {record['name']}")
            return found

        source = self.build(
            Source,
            record,
            **{role: self._path(paths) for role, paths in record["files"].items()},
            find_references=False,
            certificate=record["certificate"] and self.build(Certificate, record["certificate"]),
            white_region=next(iter(readable("white_region", self._image, "The white region")), None),
        )
        scan = self.build(
            Scan,
            record,
            source=source,
            has_moved=str(source.path) != record["files"]["path"]["absolute"],
            regions=readable("regions", partial(self.build, Region), "A region"),
            mask=Mask(readable("mask", self._step, "A step of the mask")),
            objects=next(iter(readable("objects", self._objects, "The objects")), None),
        )
        if known := record.get("checksum"):
            checksums.KNOWN_CHECKSUMS[scan.signature] = known
        if (found := scan.objects) and not found.is_grid and "tray" not in record["objects"]:  # as in format 1
            tray = place_objects(scan.geometry.shown(found.footprints.array), scan.geometry.shown_stretch)[1]
            scan = replace(scan, objects=replace(found, layout=Layout(tray=tray)))
        return StoredScan(scan, record["files"], unread)

    def sheets(self, records: list[Json | None]) -> tuple[tuple[LabTable, ...], list[Json]]:
        """Return the lab sheets, and the records of those that could not be read."""
        return self._read_each(self._lab, records, "A lab sheet")

    def figure(self, name: str | None) -> Composition | None:
        return self._read_optional(self._figure, name, "The figure")

    def _figure(self, name: str) -> Composition:
        figure = read_figure_file(self._folder / "parts" / Path(name).name)
        self.intact_parts.add(name)
        return figure

    def _lab(self, record: Json) -> LabTable:
        table = self.build(LabTable, record, bands=None)
        if table.spectra is None:
            return table
        stored = record.get("bands")
        return replace(table, bands=self.build(Bands, stored) if stored else _format_1_bands(record, table.spectra))

    def _step(self, record: Json) -> Step:
        # Without its rule the step still masks this scan; it only no longer carries over to others.
        rule = self._read_optional(partial(rule_from_json, fetch=self._model), record["rule"], "The rule behind a mask")
        return self.build(Step, record, rule=rule)

    def _objects(self, record: Json) -> Objects:
        settings = (GridSettings if record["way"] == "grid" else OutlineSettings).from_values(record["settings"])
        return self.build(Objects, record, settings=settings, layout=self.build(Layout, record))

    def _read_each(
        self, read: Callable[[Any], Value], records: list[Any], what: str
    ) -> tuple[tuple[Value, ...], list[Any]]:
        """Return the values that could be read, and the records that could not. Each failure is noted as a problem."""
        values, unread = [], []
        for record in filter(None, records):
            try:
                values.append(read(record))
            except CubelensError as error:
                self.problems.append(f"{what} could not be opened. {error}")
                unread.append(record)
        return tuple(values), unread

    def _read_optional(self, read: Callable[[Any], Value], record: Json | str | None, what: str) -> Value | None:
        return next(iter(self._read_each(read, [record], what)[0]), None)

    def _value(self, stored: Any, kind: Any) -> Any:
        is_image = kind is PackedImage or (kind == PackedImage | None and stored)
        return self._image(stored) if is_image else _converter.structure(stored, kind)

    def _path(self, paths: Json) -> Path:
        relative = paths["relative"] and from_relative(self._folder, paths["relative"])
        return relative if relative and os.path.exists(relative) else Path(paths["absolute"])  # noqa: PTH110 (never raises)

    def _image(self, name: str) -> PackedImage:
        path = self._folder / "parts" / Path(name).name
        with file_errors("read", path):
            image = PackedImage(path.read_bytes())
        if not name.startswith(image.digest):
            raise CubelensError(f"{path} is damaged.")
        self.intact_parts.add(name)
        return image

    def _model(self, name: str) -> Model:
        if name not in self._models:
            self._models[name] = read_model_file(self._folder / "parts" / Path(name).name, self._make_plugin)
        self.intact_parts.add(name)
        return self._models[name]


def _format_1_bands(record: Json, spectra: PackedImage) -> Bands:
    """Describe the bands of a table of format 1, which kept only their wavelengths, in nm."""
    place, wavelengths = len(record["titles"]), tuple(record["wavelengths"] or ())
    if wavelengths:
        return Bands(tuple(f"{one:.10g}" for one in wavelengths), place, wavelengths, "nm")
    return Bands(tuple(f"band {band + 1}" for band in range(spectra.array.shape[1])), place)
