"""This module finds scans in folders, and their references, by the names that cameras give them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.io.formats import (
    AS_STORED,
    format_names,
    main_file,
    read_contents,
    refusal,
    scan_name,
    unread_format,
)
from cubelens.engine.io.formats.catalogue import Readers, reader_by_content, reader_by_suffix, readers
from cubelens.engine.io.formats.envi_header import read_header
from cubelens.engine.io.formats.reader import Reader
from cubelens.engine.io.formats.stored import NoScan
from cubelens.engine.io.listing import MAX_KEPT, Listing, listing
from cubelens.engine.io.reference_names import is_surely_reference, names_another_capture, owner_of, split_role
from cubelens.engine.io.source import Source

NUMBER_ENDING = re.compile(r"[\d _-]*$")
SEARCH_DEPTH = 3
CERTAIN_BAND_COUNT = 8
SPECTROMETER_SUFFIXES = (".asd", ".sed", ".sig")


@dataclass(frozen=True)
class FolderReferences:
    """These are the references among the files of one format in a folder."""

    roles: dict[Path, str]
    by_owner: dict[tuple[str, str], list[Path]]
    """The references, keyed by their role and the name of the scan that they are named after."""
    shared: dict[str, list[Path]]
    """The references that are named after no capture and so may serve any scan, by role."""


def find_scans(path: Path) -> list[Path]:
    """List the scans in and below a folder, without their references. A path that is a scan is returned alone."""
    if not (main := main_file(path)).is_dir() or reader_by_content(main):
        return [path]
    unread, files, bands = [], {}, {}
    for found in _listings(listing(path), SEARCH_DEPTH):
        if reader_by_content(folder := found.folder):
            files[folder] = [folder] if _holds_a_scan(folder, found) else []
        elif unread_format(folder):
            unread.append(folder)
        else:
            files[folder] = [file for file in found.files.values() if _holds_a_scan(file, found)]
            bands[folder] = _band_count(found)
    # A few numbered pictures may be anything, so those count only where there is nothing else.
    min_bands = CERTAIN_BAND_COUNT if any(files.values()) else 1
    scans = []
    for folder in files:
        scans += [folder, *files[folder]] if bands.get(folder, 0) >= min_bands else files[folder]
    if scans:
        return scans
    if unread:
        raise refusal(unread[0])
    formats = format_names((reader for reader in readers() if reader.suffixes), "and")
    raise NoScan(
        f"Cubelens found no scan that it can read in {path}. It looks for {formats} cubes, and for three or more grey "
        "images whose names differ only in a number."
    )


def kind_of(path: Path) -> str:
    """Tell whether a file holds a 'library', 'labels', a 'scan', or predicted 'values'.

    A file that cannot be read counts as a scan, because opening it tells the user what is wrong.
    """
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


def distinct_scans(sources: Iterable[Source]) -> list[Source]:
    """Keep each scan once among files that were picked together, as by `*`, and drop the references beside a scan."""
    by_main_file: dict[Path, Source] = {}
    for source in sources:
        by_main_file.setdefault(source.main_file().absolute(), source)
    scans = [source for main, source in by_main_file.items() if not _is_reference(main)]
    return scans or list(by_main_file.values())


def references_beside(file: Path, role: str) -> list[Path]:
    """List the files in a scan's own format that may be its reference in `role`. `file` is the scan's main file."""
    references = _references_around(file)
    if file in references.roles:
        return []
    return references.by_owner.get((role, scan_name(file).lower())) or references.shared.get(role, [])


def is_named_after(reference: Path, scan: Path) -> bool:
    """Tell whether a reference bears the scan's name, as when a camera has written both."""
    return reference != scan and owner_of(scan_name(reference)) == scan_name(scan).lower()


def has_doubtful_references(file: Path) -> bool:
    """Tell whether any reference beside a scan has a name that a sample could also have."""
    return not all(is_surely_reference(scan_name(path)) for path in _references_around(file).roles)


def _listings(top: Listing, depth: int) -> Iterator[Listing]:
    """Yield the listings of a folder and of those up to `depth` levels below it in which scans may lie."""
    # Beside Specim's `capture` lie only previews and results made from it.
    if captures := [path for path in top.folders if path.name.lower() == "capture"]:
        yield listing(captures[0])
        return
    yield top
    if depth and top.folders and not (unread_format(top.folder) or reader_by_content(top.folder)):
        for folder in top.folders:
            with suppress(CubelensError):  # a drive has folders that only its system or another user may list
                yield from _listings(listing(folder), depth - 1)


def _band_count(found: Listing) -> int:
    """Return the length of the folder's longest series of images. A folder of results has series too, but counts 0."""
    reader = next((reader for reader in readers() if reader.may_read(found.folder)), None)
    if reader is None or "model.h5" in found.files or _is_reference(found.folder):
        return 0
    try:
        return max((cube.shape[0] for cube in reader.read(found.folder, AS_STORED).cubes), default=0)
    except CubelensError:
        return 1  # opening it will tell the user what is wrong


def _holds_a_scan(path: Path, found: Listing) -> bool:
    """Tell a scan from the references, previews, masks, abundances and models that folders also hold."""
    if path.suffix.lower() == ".hdr":
        return not _is_reference(path) and kind_of(path) == "scan"
    is_known = path is found.folder or reader_by_suffix(path) is not None
    if not is_known and any(reader.main_file(path, found) for reader in readers()):
        return False
    try:
        if not (is_known or reader_by_content(path)) or _is_reference(path):
            return False
        contents = read_contents(path)
        return not all(map(contents.is_picture, contents.cubes))
    except NoScan:
        return False
    except CubelensError:
        return is_known  # opening it will tell the user what is wrong


def _is_reference(path: Path) -> bool:
    return bool(split_role(scan_name(path))[0]) and path in _references_around(path).roles


def _format_of(file: Path) -> Reader | str:
    return reader_by_suffix(file) or file.suffix.lower()


def _references_around(path: Path) -> FolderReferences:
    return _references_in(listing(path.parent), None if path.is_dir() else _format_of(path), readers())


@lru_cache(MAX_KEPT)
def _references_in(found: Listing, file_format: Reader | str | None, _: Readers) -> FolderReferences:
    """Find the references among a folder's files of one format, or among its subfolders if the format is None.

    The readers are part of the cache's key.
    """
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
    """Return the role of each file that is a reference. Doubtful names count only where white and dark go together."""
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
