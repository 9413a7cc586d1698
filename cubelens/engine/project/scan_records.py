"""The entries of scans and of the lab table in `project.json`. Images, spectra and models are files of their own."""

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from cubelens.engine.core.errors import CubelensError, file_errors
from cubelens.engine.core.files import Writer, from_relative, relative_to
from cubelens.engine.core.geometry import Geometry
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.cube.mask import Mask, Step
from cubelens.engine.cube.signature import Signature
from cubelens.engine.io.source import PanelLook, ReadOptions, Source
from cubelens.engine.lab.table import Bands, LabTable
from cubelens.engine.model.model import Model
from cubelens.engine.project import checksums
from cubelens.engine.project.model_file import (
    Json,
    MakeMeasure,
    layout_from,
    read_model_file,
    rule_from_json,
    rule_json,
    write_model_file,
)
from cubelens.engine.project.source_json import certificate_from_json
from cubelens.engine.selection.objects import Item, Layout, Objects
from cubelens.engine.selection.places import place_objects
from cubelens.engine.selection.regions import Region
from cubelens.engine.selection.scan import Scan
from cubelens.engine.selection.settings import GridSettings, OutlineSettings

Part = TypeVar("Part")

OBJECT_LISTS, OBJECT_IMAGES = ("items", "lost"), ("footprints", "pixels", "lost_footprints")


@dataclass(frozen=True)
class ReadScan:
    """A scan as it was read, with what a later save must not lose: its stored paths, and the unreadable parts."""

    scan: Scan
    files: Json
    unread: dict[str, list[Any]]


@dataclass
class RecordWriter:
    folder: Path
    parts: dict[str, Writer] = field(default_factory=dict)
    """The files that the records so far refer to."""

    def record(self, scan: Scan, read: ReadScan | None = None) -> Json:
        record = self._record(scan)
        if read is None:
            return record
        if scan.cube is None and scan.source is read.scan.source:
            record["files"] = read.files  # its files may yet turn up at the relative path
        # An unreadable part may be back tomorrow. It stays on record until the user makes it anew.
        for key in ("white_region", "objects"):
            record[key] = record[key] or next(iter(read.unread[key]), None)
        for key, name in (("regions", "name"), ("mask", "source")):
            anew = {part[name] for part in record[key]}
            record[key] += [part for part in read.unread[key] if part[name] not in anew]
        return record

    def lab(self, table: LabTable) -> Json:
        return vars(table) | {
            "spectra": table.spectra and self._image(table.spectra),
            "bands": table.bands and asdict(table.bands),
        }

    def _record(self, scan: Scan) -> Json:
        source, objects = scan.source, scan.objects
        return {
            "name": scan.name,
            "files": {role: self._place(path) for role, path in source.files.items()},
            "options": source.options.values(),
            "certificate": source.certificate and asdict(source.certificate),
            "white_region": source.white_region and self._image(source.white_region),
            "panel_look": source.panel_look and asdict(source.panel_look),
            "revision": source.revision,
            "shape": scan.shape,
            "signature": asdict(scan.signature),
            "checksum": checksums.KNOWN.get(scan.signature),
            "ticked": scan.ticked,
            "geometry": scan.geometry.values(),
            "regions": [
                {
                    "name": region.name,
                    "colour": region.colour,
                    "inside": self._image(region.inside),
                    "area": region.area,
                    "made_on": region.made_on,
                }
                for region in scan.regions
            ],
            "mask": [
                {
                    "source": step.source,
                    "title": step.title,
                    "inside": self._image(step.inside),
                    "rule": step.rule and rule_json(step.rule, partial(self._model, step.source)),
                    "made_on": step.made_on,
                }
                for step in scan.mask.steps
            ],
            "objects": objects
            and {
                "way": "grid" if objects.is_grid else "outline",
                "settings": objects.settings.values(),
                "mask": objects.mask,
                "box": objects.layout.box,
                "template": objects.layout.template and self._image(objects.layout.template),
                "tray": objects.layout.tray and asdict(objects.layout.tray),
                "made_on": objects.made_on,
                **{key: [vars(item) for item in getattr(objects, key)] for key in OBJECT_LISTS},
                **{key: self._image(getattr(objects, key)) for key in OBJECT_IMAGES},
            },
        }

    def _place(self, path: Path) -> Json:
        relative = relative_to(self.folder, path)
        return {"relative": relative and relative.as_posix(), "absolute": str(path)}

    def _image(self, image: PackedImage) -> str:
        name = f"{image.digest}.npy.gz"
        self.parts[name] = lambda path: path.write_bytes(image.data)
        return name

    def _model(self, run_id: str, model: Model) -> str:
        name = f"{Path(run_id).name}.h5"
        self.parts[name] = partial(write_model_file, model)
        return name


@dataclass
class RecordReader:
    """A damaged part costs only the region, mask step or objects that it belongs to."""

    folder: Path
    make_measure: MakeMeasure
    problems: list[str] = field(default_factory=list)
    sound: set[str] = field(default_factory=set)
    _models: dict[str, Model] = field(default_factory=dict)

    def scan(self, record: Json) -> ReadScan:
        name = record["name"]
        unread: dict[str, list[Any]] = {}

        def parts(key: str, read: Callable[[Any], Part], what: str) -> tuple[Part, ...]:
            stored = record[key] if isinstance(record[key], list) else [record[key]]
            found, unread[key] = self._each(read, stored, f"{what} of {name}")
            return found

        source = Source(
            **{role: self._place(place) for role, place in record["files"].items()},
            find_references=False,
            options=ReadOptions.from_values(record["options"]),
            certificate=certificate_from_json(record["certificate"]),
            white_region=next(iter(parts("white_region", self._image, "The white region")), None),
            panel_look=(look := record.get("panel_look")) and PanelLook(**look),
            revision=record.get("revision", ""),
        )
        lines, samples = record["shape"]
        scan = Scan(
            name=name,
            source=source,
            shape=(lines, samples),
            signature=Signature(**record["signature"]),
            has_moved=str(source.path) != record["files"]["path"]["absolute"],
            ticked=record["ticked"],
            geometry=Geometry.from_values(record["geometry"]),
            regions=parts("regions", self._region, "A region"),
            mask=Mask(parts("mask", self._step, "A step of the mask")),
            objects=next(iter(parts("objects", self._objects, "The objects")), None),
        )
        if known := record.get("checksum"):
            checksums.KNOWN[scan.signature] = known
        if (found := scan.objects) and not found.is_grid and "tray" not in record["objects"]:  # as in format 1
            tray = place_objects(scan.geometry.shown(found.footprints.array), scan.geometry.shown_stretch)[1]
            scan = replace(scan, objects=replace(found, layout=Layout(tray=tray)))
        return ReadScan(scan, record["files"], unread)

    def lab(self, record: Json | None) -> LabTable | None:
        return next(iter(self._each(self._lab, [record], "The lab table")[0]), None)

    def _lab(self, record: Json) -> LabTable:
        spectra = record["spectra"] and self._image(record["spectra"])
        return LabTable(
            **{key: record[key] for key in ("name", "id_column", "joined_to")},
            titles=tuple(record["titles"]),
            rows=tuple(map(tuple, record["rows"])),
            spectra=spectra,
            bands=_bands(record, spectra) if spectra else None,
            notes=tuple(record["notes"]),
        )

    def _each(self, read: Callable[[Any], Part], records: list[Any], what: str) -> tuple[tuple[Part, ...], list[Any]]:
        """The parts that could be read, and the records that could not."""
        parts, unread = [], []
        for record in filter(None, records):
            try:
                parts.append(read(record))
            except CubelensError as error:
                self.problems.append(f"{what} could not be opened. {error}")
                unread.append(record)
        return tuple(parts), unread

    def _place(self, place: Json) -> Path:
        relative = place["relative"] and from_relative(self.folder, place["relative"])
        return relative if relative and os.path.exists(relative) else Path(place["absolute"])  # noqa: PTH110 (never raises)

    def _image(self, name: str) -> PackedImage:
        path = self.folder / "parts" / Path(name).name
        with file_errors("read", path):
            image = PackedImage(path.read_bytes())
        if not name.startswith(image.digest):
            raise CubelensError(f"{path} is damaged.")
        self.sound.add(name)
        return image

    def _model(self, name: str) -> Model:
        if name not in self._models:
            self._models[name] = read_model_file(self.folder / "parts" / Path(name).name, self.make_measure)
        self.sound.add(name)
        return self._models[name]

    def _region(self, record: Json) -> Region:
        return Region(
            record["name"], record["colour"], self._image(record["inside"]), record["area"], record.get("made_on", "")
        )

    def _step(self, record: Json) -> Step:
        # Without its rule the step still masks this scan; it only no longer carries over to others.
        rules, _ = self._each(partial(rule_from_json, fetch=self._model), [record["rule"]], "The rule behind a mask")
        return Step(
            record["source"],
            record["title"],
            self._image(record["inside"]),
            next(iter(rules), None),
            record.get("made_on", ""),
        )

    def _objects(self, record: Json) -> Objects:
        way = GridSettings if record["way"] == "grid" else OutlineSettings
        parts: Json = {key: self._image(record[key]) for key in OBJECT_IMAGES}
        for key in OBJECT_LISTS:
            parts[key] = tuple(Item(**item | {"centre": tuple(item["centre"])}) for item in record[key])
        template = (name := record.get("template")) and self._image(name)
        parts |= {
            "layout": layout_from(record.get("box"), template, record.get("tray")),
            "made_on": record.get("made_on", ""),
        }
        return Objects(way.from_values(record["settings"]), record["mask"], **parts)


def _bands(record: Json, spectra: PackedImage) -> Bands:
    if stored := record.get("bands"):
        return Bands(**stored | {key: tuple(stored[key]) for key in ("titles", "positions")})
    # Format 1 kept only the wavelengths, in nm.
    place, wavelengths = len(record["titles"]), tuple(record["wavelengths"] or ())
    if wavelengths:
        return Bands(tuple(f"{one:.10g}" for one in wavelengths), place, wavelengths, "nm")
    return Bands(tuple(f"band {band + 1}" for band in range(spectra.array.shape[1])), place)
