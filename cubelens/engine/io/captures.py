"""Finding scans in folders, and their references, by the names that cameras give them."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from cubelens.engine.errors import CubelensError, file_errors
from cubelens.engine.files import files_in
from cubelens.engine.io.formats import READERS, main_file, read_contents, scan_name
from cubelens.engine.io.formats.envi_header import read_header
from cubelens.engine.io.formats.stored import NoScan
from cubelens.engine.wording import listed

NAME_PATTERNS = {"white_dark": "white[ _-]?dark", "white": "white", "dark": "dark"}
# 'WHITEREF_x' and 'darkReference' can only be references; 'white_bean' and 'white_2' may be samples.
REFERENCE_ENDING = re.compile(r"[ _-]?(ref|reference|cal|calibration|current|panel|tile|frame)(?![a-z])|$")
NUMBER_ENDING = re.compile(r"[\d _-]*$")
SEARCH_DEPTH = 3
MOST_PICTURE_PLANES, SURELY_BANDS = 4, 8


class AmbiguousReference(CubelensError):
    """Several files could be the scan's `role` reference."""

    def __init__(self, scan: Path, role: str, candidates: list[Path]) -> None:
        names = listed(path.name for path in candidates)
        super().__init__(f"Several files could be the {role_name(role)} of {scan.name}: {names}. Pick one.")
        self.role = role
        self.candidates = candidates


class UnfitReference(CubelensError):
    """A reference cannot be read, or does not go with its scan."""


def role_name(role: str) -> str:
    return "dark reference for the white" if role == "white_dark" else f"{role} reference"


def find_scans(path: Path) -> list[Path]:
    """A file stands for itself; a folder for the scans in and below it, without their references."""
    if not main_file(path).is_dir():
        return [path]
    folders = _folders(path, SEARCH_DEPTH)
    files = {folder: _scan_files(folder) for folder in folders}
    bands = {folder: _band_count(folder) for folder in folders}
    # A few numbered pictures may be anything, so those count only where there is nothing else.
    least = SURELY_BANDS if any(files.values()) else 1
    scans = []
    for folder in folders:
        scans += [folder, *files[folder]] if bands[folder] >= least else files[folder]
    if scans:
        return scans
    raise NoScan(
        f"There is no scan in {path}. Cubelens looks for cubes in {', '.join(READERS)} files, and for three or "
        "more grey images whose names differ only in a number."
    )


def kind_of(path: Path) -> str:
    """'library', 'labels', 'scan', or the 'values' of a mapping. Opening a file tells what is wrong with it."""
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
    references = _references_beside(by_main_file)
    return [path for main, path in by_main_file.items() if main not in references] or list(by_main_file.values())


def find_reference(file: Path, role: str) -> Path | None:
    """The scan's reference in `role`, if one lies beside it in the same format."""
    files = _alike(file)
    references = _references(files)
    if file in references:
        return None
    candidates = [path for path, its_role in references.items() if its_role == role]
    name = scan_name(file).lower()
    own = [path for path in candidates if _owner(path) == name]
    other_scans = {scan_name(path).lower() for path in files if path not in references} - {name}
    candidates = own or [path for path in candidates if _owner(path) not in other_scans]
    if len(candidates) > 1:
        raise AmbiguousReference(file, role, candidates)
    return candidates[0] if candidates else None


def has_doubtful_references(file: Path) -> bool:
    return not all(map(surely_reference, _references(_alike(file))))


def surely_reference(file: Path) -> bool:
    role, ending = _split(file)
    return bool(role and REFERENCE_ENDING.match(ending))


def _folders(folder: Path, depth: int) -> list[Path]:
    with file_errors("list", folder):
        folders = sorted(path for path in folder.iterdir() if not path.name.startswith(".") and path.is_dir())
    # Beside Specim's `capture` lie only previews and results made from it.
    if captures := [path for path in folders if path.name.lower() == "capture"]:
        return captures[:1]
    return [folder, *(further for below in folders if depth for further in _folders(below, depth - 1))]


def _scan_files(folder: Path) -> list[Path]:
    files = [path for path in files_in(folder).values() if path.suffix.lower() in READERS]
    references = _references_beside(files)
    return [path for path in files if path not in references and _holds_a_scan(path)]


def _band_count(folder: Path) -> int:
    """Of its longest series of images. A folder of results has such series too."""
    if "model.h5" in files_in(folder) or (_split(folder)[0] and folder in _references(_alike(folder))):
        return 0
    try:
        return max((cube.shape[0] for cube in read_contents(folder).cubes), default=0)
    except CubelensError:
        return 1  # opening it will tell the user what is wrong


def _holds_a_scan(path: Path) -> bool:
    """Folders also hold previews, masks, abundances and models."""
    if path.suffix.lower() == ".hdr":
        return kind_of(path) == "scan"
    try:
        return any(min(cube.shape) > MOST_PICTURE_PLANES for cube in read_contents(path).cubes)
    except NoScan:
        return False
    except CubelensError:
        return True  # opening it will tell the user what is wrong


def _alike(path: Path) -> list[Path]:
    """What lies beside `path` in the same format, itself included."""
    if path.is_dir():
        with file_errors("list", path.parent):
            return sorted(other for other in path.parent.iterdir() if os.path.isdir(other))  # noqa: PTH112 (never raises)
    return [
        other
        for other in files_in(path.parent).values()
        if READERS.get(other.suffix.lower()) is READERS[path.suffix.lower()]
    ]


def _references_beside(files: Iterable[Path]) -> set[Path]:
    """Each folder is listed once for each format."""
    examples = {(path.parent, path.suffix.lower()): path for path in files}
    return {found for path in examples.values() for found in _references(_alike(path))}


def _references(files: list[Path]) -> dict[Path, str]:
    """The role of each file that is a reference. Doubtful names count only where white and dark go together."""
    owners = {_owner(path) for path in files if surely_reference(path)}
    named = {path: role for path in files if (role := _split(path)[0]) and scan_name(path).lower() not in owners}
    scans = {scan_name(path).lower() for path in files if path not in named}
    if scans and sorted(named.values()) == ["dark", "white"]:
        return named
    numbered = {path: role for path, role in named.items() if NUMBER_ENDING.match(_split(path)[1])}
    paired = numbered if scans and {"white", "dark"} <= set(numbered.values()) else {}
    with_white = {_owner(path) for path, role in named.items() if role == "white"} & scans
    return paired | {path: role for path, role in named.items() if surely_reference(path) or _owner(path) in with_white}


def _split(file: Path) -> tuple[str, str]:
    """The role that a name begins with, and the rest of the name."""
    name = scan_name(file).lower()
    for role, pattern in NAME_PATTERNS.items():
        if match := re.match(pattern, name):
            return role, name[match.end() :]
    return "", name


def _owner(reference: Path) -> str:
    """'leaf' for WHITEREF_leaf and white_leaf."""
    return re.sub(r"^[ _-]?(reference|ref)?[ _-]", "", _split(reference)[1])
