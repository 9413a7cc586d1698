"""Packing a project with copies of its scans into one folder, which opens on any computer."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from cubelens.engine.core.errors import CubelensError, file_errors
from cubelens.engine.core.files import file_name
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import distinct, listed
from cubelens.engine.cube.opening import open_source
from cubelens.engine.io.raster import StoredRaster
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.project.folder import Project

SCANS = "scans"
PIECE_BYTES = 2**24


def pack_project(experiment: Experiment, folder: Path, progress: Progress = SILENT) -> None:
    """Save the experiment in a new folder, with its scans and their references inside it.

    Each copy is opened to see that it is read as its original is. If anything fails, the folder is removed again.
    """
    if offline := [scan.name for scan in experiment.scans if scan.cube is None]:
        verb = "is" if len(offline) == 1 else "are"
        raise CubelensError(f"A project is packed with all its scans, but {listed(offline)} {verb} offline.")
    cubes = [scan.cube for scan in experiment.scans if scan.cube]
    rasters = [
        one for cube in cubes for one in (cube.raster, *cube.references.values()) if isinstance(one, StoredRaster)
    ]
    sizes = {file: size for cube in cubes for file, size in cube.files.items()}
    # Files that lay together stay together, since a header finds its data file by name. A scan that is a folder keeps
    # its name and its subfolders.
    origins = {
        path: raster.path.parent if path.is_relative_to(raster.path) else path.parent
        for raster in rasters
        for path in (raster.path, *raster.stamps)
    }
    folders = list(dict.fromkeys(origins.values()))
    places = dict(zip(folders, distinct(map(_folder_name, folders)), strict=True))

    def packed(path: Path) -> Path:
        origin = origins.get(path, path.parent)
        return folder / SCANS / places[origin] / path.relative_to(origin)

    project = Project.create(folder)
    try:
        with file_errors("write to", folder):
            if (needed := sum(sizes.values())) > (free := shutil.disk_usage(folder).free):
                raise CubelensError(f"The scans take {needed / 1e6:,.0f} MB, but only {free / 1e6:,.0f} MB are free.")
        for file, step in progress.part(0, 0.8, "Copying scans").each(list(sizes)):
            _copy(file, packed(file), sizes[file], step)
        scans = []
        for scan, step in progress.part(0.8, 1, "Checking the copies").each(experiment.scans):
            cube = open_source(scan.source.moved(packed), step)
            if cube.signature.content != scan.signature.content:
                raise CubelensError(f"{scan.name} has changed on disk since it was opened, so nothing was packed.")
            scans.append(scan.with_cube(cube))
        project.save(replace(experiment, scans=tuple(scans)))
    except BaseException:
        shutil.rmtree(folder / SCANS, ignore_errors=True)
        project.discard()
        raise
    project.close()


def _folder_name(origin: Path) -> str:
    """Name a copy of a folder. One called capture, as all of Specim's are, takes its parent's name."""
    return file_name(origin.parent.name if origin.name.lower() == "capture" else origin.name) or SCANS


def _copy(source: Path, target: Path, size: int, progress: Progress) -> None:
    """Copy a file in pieces, so that it can be cancelled. Its time is kept, since a scan's signature holds it."""
    with file_errors("copy", source):
        target.parent.mkdir(parents=True, exist_ok=True)
        with source.open("rb") as reading, target.open("xb") as writing:
            while piece := reading.read(PIECE_BYTES):
                progress.report(writing.tell() / max(size, 1))
                writing.write(piece)
        status = source.stat()
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
