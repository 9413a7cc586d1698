"""Finding scans in folders, and their references, by the names that cameras give them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.io.formats import READERS, main_file, read_contents, refusal, scan_name
from cubelens.engine.io.formats.envi_header import read_header
from cubelens.engine.io.formats.recognition import unread_format, usual_suffix
from cubelens.engine.io.formats.stored import NoScan
from cubelens.engine.io.listing import MOST_KEPT, Listing, listing
from cubelens.engine.io.reference_names import is_surely_reference, names_another_capture, owner_of, split_role

NUMBER_ENDING = re.compile(r"[\d _-]*$")
SEARCH_DEPTH = 3
SURELY_BANDS = 8
SPECTROMETER_SUFFIXES = (".asd", ".sed", ".sig")


@dataclass(frozen=True)
class FolderReferences:
    """The references among the files of one format in a folder."""

    roles: dict[Path, str]
    by_owner: dict[tuple[str, str], list[Path]]
    """By their role and the name of the scan that they are named after."""
    shared: dict[str, list[Path]]
    """By role, those that are named after no capture."""


def find_scans(path: Path) -> list[Path]:
    """A file stands for itself; a folder for the scans in and below it, without their references."""
    if not main_file(path).is_dir():
        return [path]
    unread, files, bands = [], {}, {}
    for found in _listings(listing(path), SEARCH_DEPTH):
        if unread_format(found.folder):
            unread.append(found.folder)
        else:
            files[found.folder], bands[found.folder] = _scan_files(found), _band_count(found)
    # A few numbered pictures may be anything, so those count only where there is nothing else.
    least = SURELY_BANDS if any(files.values()) else 1
    scans = []
    for folder in files:
        scans += [folder, *files[folder]] if bands[folder] >= least else files[folder]
    if scans:
        return scans
    if unread:
        raise refusal(unread[0])
    raise NoScan(
        f"Cubelens found no scan that it can read in {path}. It looks for ENVI, HDF5, NetCDF, MATLAB, TIFF and NumPy "
        "cubes, and for three or more grey images whose names differ only in a number."
    )


def kind_of(path: Path) -> str:
    """'library', 'labels', 'scan', or the 'values' of a mapping. Opening a file tells what is wrong with it."""
    if path.suffix.lower() in SPECTROMETER_SUFFIXES:
        return "library"
    try:
        header = read_header(main) if (main := main_file(path)).suffix.lower() == ".hdr" else {}
    except CubelensError:
        return "scan"
    file_type = header.get("file type", "").lower()
    if "library" in file_type or (".spec" in path.name.lower() and header.get("lines") == header.get("samples") == "1"):
        return "library"
    if "classification" in file_type:
        return "labels"
    return "values" if header.get("description") == "Cubelens values" else "scan"


def distinct_scans(paths: Sequence[Path]) -> list[Path]:
    """Of files picked together, as by `*`: each scan once, and no reference beside a scan."""
    by_main_file: dict[Path, Path] = {}
    for path in paths:
        by_main_file.setdefault(main_file(path).absolute(), path)
    return [path for main, path in by_main_file.items() if not _is_reference(main)] or list(by_main_file.values())


def references_beside(file: Path, role: str) -> list[Path]:
    """The files in the scan's own format that may be its reference in `role`."""
    references = _references_around(file)
    if file in references.roles:
        return []
    return references.by_owner.get((role, scan_name(file).lower())) or references.shared.get(role, [])


def is_named_after(reference: Path, scan: Path) -> bool:
    """Whether a reference bears the scan's name, as when a camera has written both."""
    return reference != scan and owner_of(scan_name(reference)) == scan_name(scan).lower()


def has_doubtful_references(file: Path) -> bool:
    return not all(map(surely_reference, _references_around(file).roles))


def surely_reference(file: Path) -> bool:
    return is_surely_reference(scan_name(file))


def _listings(top: Listing, depth: int) -> Iterator[Listing]:
    # Beside Specim's `capture` lie only previews and results made from it.
    if captures := [path for path in top.folders if path.name.lower() == "capture"]:
        yield listing(captures[0])
        return
    yield top
    for folder in top.folders if depth and not unread_format(top.folder) else ():
        with suppress(CubelensError):  # a drive has folders that only its system or another user may list
            yield from _listings(listing(folder), depth - 1)


def _scan_files(found: Listing) -> list[Path]:
    return [path for path in found.files.values() if _holds_a_scan(path, found)]


def _band_count(found: Listing) -> int:
    """The length of the folder's longest series of images. A folder of results has such series too."""
    if "model.h5" in found.files or _is_reference(found.folder):
        return 0
    try:
        return max((cube.shape[0] for cube in read_contents(found.folder).cubes), default=0)
    except CubelensError:
        return 1  # opening it will tell the user what is wrong


def _holds_a_scan(path: Path, found: Listing) -> bool:
    """Folders also hold references, previews, masks, abundances and models."""
    suffix = path.suffix.lower()
    if suffix == ".hdr":
        return not _is_reference(path) and kind_of(path) == "scan"
    if suffix not in READERS and not found.files.keys().isdisjoint(
        f"{name.lower()}.hdr" for name in (path.name, path.stem)
    ):
        return False
    try:
        if (suffix not in READERS and not usual_suffix(path)) or _is_reference(path):
            return False
        contents = read_contents(path)
        return not all(map(contents.is_picture, contents.cubes))
    except NoScan:
        return False
    except CubelensError:
        return suffix in READERS  # opening it will tell the user what is wrong


def _is_reference(path: Path) -> bool:
    return bool(split_role(scan_name(path))[0]) and path in _references_around(path).roles


def _format_of(file: Path) -> object:
    return READERS.get(file.suffix.lower(), file.suffix.lower())


def _references_around(path: Path) -> FolderReferences:
    return _references_in(listing(path.parent), None if path.is_dir() else _format_of(path))


@lru_cache(MOST_KEPT)
def _references_in(found: Listing, file_format: object) -> FolderReferences:
    """Look among the files of one format, or with None among the folders."""
    files = [path for path in found.files.values() if _format_of(path) == file_format]
    names = {path: scan_name(path).lower() for path in (found.folders if file_format is None else files)}
    roles = _roles(names)
    scans = {name for path, name in names.items() if path not in roles}
    by_owner, shared = defaultdict(list), defaultdict(list)
    for path, role in roles.items():
        owner = owner_of(names[path])
        by_owner[role, owner].append(path)
        if owner not in scans and not names_another_capture(names[path], scans):
            shared[role].append(path)
    return FolderReferences(roles, dict(by_owner), dict(shared))


def _roles(names: dict[Path, str]) -> dict[Path, str]:
    """The role of each file that is a reference. Doubtful names count only where white and dark go together."""
    sure = {path for path, name in names.items() if is_surely_reference(name)}
    owners = {owner_of(names[path]) for path in sure}
    named = {path: role for path, name in names.items() if (role := split_role(name)[0]) and name not in owners}
    scans = {name for path, name in names.items() if path not in named}
    if scans and sorted(named.values()) == ["dark", "white"]:
        return named
    numbered = {path: role for path, role in named.items() if NUMBER_ENDING.match(split_role(names[path])[1])}
    paired = numbered if scans and {"white", "dark"} <= set(numbered.values()) else {}
    with_white = {owner_of(names[path]) for path, role in named.items() if role == "white"} & scans
    return paired | {path: role for path, role in named.items() if path in sure or owner_of(names[path]) in with_white}
