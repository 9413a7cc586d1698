"""Where the scans of exported recipes lie. A recipe must not reveal that, so it is kept in the user's data folder."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.files import data_folder, file_name, from_relative, relative_to, write_file
from cubelens.engine.cube.signature import Signature
from cubelens.engine.io.source import Source

MAX_LOCATIONS = 16  # of one scan, which may be in many bundles


def common_folder(folders: Sequence[Path]) -> Path | None:
    """Return the deepest folder that holds all the given ones.

    Return None if they share only a root or what lies above the home folder, since paths from there would name users.
    """
    try:
        common = Path(os.path.commonpath(folders))
    except ValueError:  # they are on several drives
        return None
    return common if common.name and common not in Path.home().parents else None


def remember_location(signature: Signature, source: Source, bundle: Path) -> None:
    """Record where a scan's files are, and also the way to them from `bundle`, in case both are moved together."""
    absolute = {role: str(from_relative(Path.cwd(), file)) for role, file in source.files.items()}
    relative = {role: str(relative_to(bundle, Path(file)) or file) for role, file in absolute.items()}
    earlier = [files for files in _read(signature) if files not in (relative, absolute)]
    text = json.dumps([relative, absolute, *earlier][:MAX_LOCATIONS], indent=1)
    with suppress(CubelensError):  # the export is good without it, and the user can still say where the scans are
        write_file(_record_path(signature), lambda path: path.write_text(text, encoding="utf-8"))


def known_locations(signature: Signature, bundle: Path) -> list[dict[str, Path]]:
    """List where the files of a scan with this content have been, by role, the latest first."""
    return [{role: from_relative(bundle, file) for role, file in files.items()} for files in _read(signature)]


def _record_path(signature: Signature) -> Path:
    return data_folder() / "scan-locations" / f"{file_name(signature.content)}.json"


def _read(signature: Signature) -> list[dict[str, str]]:
    try:
        return json.loads(_record_path(signature).read_bytes())
    except (OSError, ValueError):
        return []
