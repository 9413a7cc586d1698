"""Storing a run's model and labels in HDF5. A run file is written once and never changed."""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.plugin import MakePlugin
from cubelens.engine.cube.signature import Signature
from cubelens.engine.model.computed_layers import LayerSource
from cubelens.engine.model.layers import pack_layers, read_layers
from cubelens.engine.model.run import Run, ScanResult
from cubelens.engine.project import hdf5
from cubelens.engine.project.model_file import read_model, write_model

IMAGES = {"labels": "packed", "unfamiliar": "unfamiliar", "abundances": "abundances", "masks": "inside"}
"""The groups that hold an image for each scan, each with the field of `ScanResult` that it stores."""


def write_run_file(run: Run, path: Path) -> None:
    with hdf5.writing(path, "run") as file:
        write_model(run.model, file.create_group("model"))
        scans = []
        for scan in run.scans:
            about = {"name": scan.name, "sizes": scan.sizes.tolist(), "notes": scan.notes, "mask": scan.mask_title}
            scans.append(about | {"signature": asdict(scan.signature), "row_ids": scan.row_ids})
        hdf5.write_json(file, "run", {"created": run.created.isoformat(), "version": run.version, "scans": scans})
        for number, scan in enumerate(run.scans):
            images = {group: image.array for group, field in IMAGES.items() if (image := getattr(scan, field))}
            if scan.layers and scan.layers[0].is_stored:
                images["values"] = np.dstack(read_layers(scan.layers, None))
            for group, image in images.items():
                file.create_dataset(f"{group}/{number}", data=image, compression=1, fletcher32=True)


def read_run_file(path: Path, make_plugin: MakePlugin) -> Run:
    """Read a run, whose id is the file's name."""
    with hdf5.reading(path, "run") as file:
        stored, model = hdf5.read_json(file, "run"), read_model(file["model"], make_plugin)
        scans = []
        for number, scan in enumerate(stored["scans"]):
            names = {field: f"{group}/{number}" for group, field in IMAGES.items()}
            images: dict[str, Any] = {key: PackedImage.of(file[name][:]) for key, name in names.items() if name in file}
            if model.stores_layers or scan.get("row_ids"):
                values = np.moveaxis(file[f"values/{number}"][:], 2, 0) if model.layers else np.empty(0)
                layers = pack_layers(model.layers, values)
            else:
                layers = LayerSource(model, images["packed"]).images()
            result = ScanResult(
                name=scan["name"],
                shape=file[f"labels/{number}"].shape,
                sizes=np.array(scan["sizes"]),
                signature=Signature(**scan["signature"]),
                notes=tuple(scan["notes"]),
                layers=layers,
                mask_title=scan.get("mask", ""),
                row_ids=tuple(scan.get("row_ids", ())),
                **images,
            )
            scans.append(result)
        return Run(model, tuple(scans), path.stem, datetime.fromisoformat(stored["created"]), stored["version"])
