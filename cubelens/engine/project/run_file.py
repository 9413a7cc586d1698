"""A run in HDF5: its model and its labels. Written once and never changed."""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path

import numpy as np

from cubelens.engine.core.packed import PackedImage
from cubelens.engine.cube.signature import Signature
from cubelens.engine.model.layers import pack_layers
from cubelens.engine.model.record import MakeMeasure
from cubelens.engine.model.run import Run, ScanResult
from cubelens.engine.project import hdf5
from cubelens.engine.project.model_file import read_model, write_model


def write_run_file(run: Run, path: Path) -> None:
    with hdf5.writing(path, "run") as file:
        write_model(run.model, file.create_group("model"))
        scans = [
            {
                "name": scan.name,
                "sizes": scan.sizes.tolist(),
                "notes": scan.notes,
                "mask": scan.mask_title,
                "signature": asdict(scan.signature),
            }
            for scan in run.scans
        ]
        hdf5.write_json(file, "run", {"created": run.created.isoformat(), "version": run.version, "scans": scans})
        for number, scan in enumerate(run.scans):
            packed = {
                "labels": scan.packed,
                "unfamiliar": scan.unfamiliar,
                "abundances": scan.abundances,
                "masks": scan.inside,
            }
            images = {name: image.array for name, image in packed.items() if image}
            for name, image in (images | ({"values": scan.values} if scan.layers else {})).items():
                file.create_dataset(f"{name}/{number}", data=image, compression=1, fletcher32=True)


def read_run_file(path: Path, make_measure: MakeMeasure) -> Run:
    """The file's name is the run's id."""
    with hdf5.reading(path, "run") as file:
        stored, model = hdf5.read_json(file, "run"), read_model(file["model"], make_measure)

        def optional(name: str) -> PackedImage | None:
            return PackedImage.of(file[name][:]) if name in file else None

        scans = tuple(
            ScanResult(
                name=scan["name"],
                shape=file[f"labels/{number}"].shape,
                packed=PackedImage.of(file[f"labels/{number}"][:]),
                sizes=np.array(scan["sizes"]),
                signature=Signature(**scan["signature"]),
                notes=tuple(scan["notes"]),
                unfamiliar=optional(f"unfamiliar/{number}"),
                layers=pack_layers(model.layers, np.moveaxis(file[f"values/{number}"][:], 2, 0))
                if model.layers
                else (),
                abundances=optional(f"abundances/{number}"),
                inside=optional(f"masks/{number}"),
                mask_title=scan.get("mask", ""),
            )
            for number, scan in enumerate(stored["scans"])
        )
        return Run(model, scans, path.stem, datetime.fromisoformat(stored["created"]), stored["version"])
