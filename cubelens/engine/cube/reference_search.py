"""This module finds the references that lie beside a scan or inside its file, and opens them."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import listed
from cubelens.engine.cube.captures import references_beside
from cubelens.engine.cube.references import UnfitReference
from cubelens.engine.io.formats import main_file, open_raster, read_contents
from cubelens.engine.io.formats.layout import chosen_cube, references_inside
from cubelens.engine.io.formats.stored import Contents, StoredCube
from cubelens.engine.io.raster import Raster, StoredRaster
from cubelens.engine.io.read_options import ReadOptions
from cubelens.engine.io.reference_names import role_name, role_of_data_set
from cubelens.engine.io.source import ROLES, Source

Candidates = Mapping[str, list[Path]]
"""The files that may hold each role's reference. The scan's own file stands for a data set inside it."""


class AmbiguousReference(CubelensError):
    """Several files could be the scan's `role` reference."""

    def __init__(self, scan: Path, role: str, candidates: list[Path]) -> None:
        names = listed(path.name for path in candidates)
        super().__init__(f"Several files could be the {role_name(role)} of {scan.name}: {names}. Pick one.")
        self.role = role
        self.candidates = candidates


def reference_candidates(source: Source, contents: Contents) -> Candidates:
    """Return the references that were picked, and for the other roles those found. `contents` are the scan's."""
    candidates = {role: [path] for role, path in source.references.items()}
    if source.find_references:
        main = source.main_file()
        is_chosen = len(contents.scans) == 1 or source.options.dataset
        inside = references_inside(contents, source.options.dataset) if is_chosen else {}
        # A dark that was found for some other white does not belong to the one that was picked.
        for role in set(ROLES) - candidates.keys() - ({"white_dark"} if source.white else set()):
            candidates[role] = [source.path] if role in inside else references_beside(main, role)
    return {role: candidates[role] for role in ROLES if candidates.get(role)}


def apply_candidates(source: Source, candidates: Candidates) -> Source:
    """Return the source with each role's one candidate as its reference. Raise `AmbiguousReference` for several.

    Headwall's software keeps a spectrum from the scene beside the white frame, and the frame is the better of the two.
    """
    if frames := [path for path in candidates.get("white", ()) if not path.name.lower().startswith("scene")]:
        candidates = {**candidates, "white": frames}
    for role, paths in candidates.items():
        if len(paths) > 1:
            raise AmbiguousReference(source.main_file(), role, paths)
    return source.with_files({role: paths[0] for role, paths in candidates.items()})


def open_references(scan: StoredRaster, source: Source, progress: Progress) -> dict[str, Raster]:
    """Open the source's references, and return them by role."""
    rasters: dict[str, Raster] = {}
    for role, path in source.references.items():
        try:
            rasters[role] = _open_reference(path, role, scan, source, progress)
        except UnfitReference:
            raise
        except CubelensError as error:
            raise UnfitReference(f"A reference of {scan.name} cannot be read. {error}") from error
    return rasters


def _open_reference(path: Path, role: str, scan: StoredRaster, source: Source, progress: Progress) -> Raster:
    """Open one reference. If it is in the scan's format, it is taken to be laid out like the scan."""
    contents, options = read_contents(path), source.options
    is_own_file = contents.path.samefile(scan.path)
    if is_own_file:
        if not (inside := references_inside(contents, options.dataset).get(role)):
            raise UnfitReference(f"{scan.name} cannot be its own {role_name(role)}. Pick another file.")
        in_role = [inside]
    else:
        in_role = [one for one in (*contents.cubes, *contents.frames) if role_of_data_set(one.name) == role]
    dataset = options.dataset if len(contents.scans) > 1 else ""
    cube = in_role[0] if len(in_role) == 1 else chosen_cube(contents, dataset)
    if cube in contents.frames:
        axes = _frame_axes(cube, scan)
    else:
        alike = main_file(path).suffix.lower() == source.main_file().suffix.lower()
        axes = scan.axes if alike and (options.axes != "auto" or not cube.axes) else "auto"
    # Raw counts that were misnamed in the scan's header are misnamed in those of its references too.
    as_scan = {"quantity": options.quantity, "scale": options.scale} if options.quantity == "counts" else {}
    wavelengths = "none" if options.wavelengths else ""
    reading = replace(ReadOptions.from_values(as_scan), dataset=cube.name, axes=axes, wavelengths=wavelengths)
    raster = open_raster(path, reading, progress)
    return replace(raster, name=f"the data set {cube.name}") if is_own_file else raster


def _frame_axes(frame: StoredCube, scan: StoredRaster) -> str:
    """Return the order of a reference frame's axes. A square frame has its columns and bands in the scan's order."""
    fitting = [axes for axes, length in (("yxb", frame.shape[2]), ("ybx", frame.shape[1])) if length == scan.shape[2]]
    return fitting[0] if len(fitting) == 1 else "y" + scan.axes.replace("y", "")
