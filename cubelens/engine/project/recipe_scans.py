"""How a recipe names its scans without naming the folders above them, and how they are found again."""

import glob
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.files import from_relative
from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.io.source import Source
from cubelens.engine.project import linking
from cubelens.engine.project.scan_locations import common_folder, known_locations
from cubelens.engine.selection.scan import Scan


def below_common_folder(sources: Sequence[Source]) -> list[tuple[Source, list[str]]]:
    """Make each source's paths relative to the scans' common folder.

    A reference outside that folder keeps only its name. The roles of such references are returned with each source.
    """
    sources = [source.moved(partial(from_relative, Path.cwd())) for source in sources]
    common = common_folder([source.path.parent for source in sources])
    return [_relative_source(common or source.path.parent, source) for source in sources]


def _relative_source(folder: Path, source: Source) -> tuple[Source, list[str]]:
    """Make a source's paths relative to `folder`, and list the roles of the references that lie outside it."""
    outside = [role for role, file in source.references.items() if not file.is_relative_to(folder)]
    relative = source.moved(lambda file: file.relative_to(folder) if file.is_relative_to(folder) else Path(file.name))
    return relative, outside


def find_cube(scan: Scan, outside: Sequence[str], bundle: Path, scans_at: Path | None, progress: Progress) -> Cube:
    """Open a recipe's scan, whose paths are relative, from the first place that holds the very same content."""
    known = [scan.source.with_files(files) for files in known_locations(scan.signature, bundle)]
    if scans_at:
        sources = [*_with_references_in(scans_at, scan.source.moved(partial(from_relative, bundle)), outside), *known]
    else:
        nearby = (scan.source.moved(partial(from_relative, folder)) for folder in _folders_near(bundle))
        # Path.exists would raise for a neighbouring folder that the user may not enter.
        sources = [source for source in (*known, *nearby) if os.path.exists(source.path)]  # noqa: PTH110
    changed, problems = [], []
    for source in dict.fromkeys(sources):
        wanted = replace(scan, source=source, has_moved=True)
        try:
            if scans_at:
                found = linking.relink([], wanted, scans_at, progress)[0]
            else:
                found = linking.reopen_scan(wanted, None, progress)
        except CubelensError as error:
            found = replace(wanted, problem=str(error))
        if found.cube is None:
            problems.append(found.problem)
        elif linking.has_changed(scan, found):
            changed.append(found.source.path)
        else:
            return found.cube
    if changed:
        raise CubelensError(f"{changed[0]}, or one of its references, is not the file that was analysed.")
    raise CubelensError(" ".join([f"{scan.name} was not found.", *problems[:1], "Say where the scans are now."]))


def _folders_near(bundle: Path) -> list[Path]:
    """List the bundle, from which the paths of format 1 start, its parent, and whatever lies in either."""
    folders = [bundle, bundle.parent]
    for parent in (bundle, bundle.parent):
        with suppress(OSError):
            folders += sorted(parent.iterdir())
    return folders


def _with_references_in(folder: Path, source: Source, roles: Sequence[str]) -> Iterator[Source]:
    """Yield `source` with each choice, among the files below `folder`, of references that have the right names."""
    wanted = (source.files[role] for role in roles)
    choices = (sorted(folder.absolute().rglob(glob.escape(file.name))) or [file] for file in wanted)
    for files in product(*choices):
        yield source.with_files(dict(zip(roles, files, strict=True)))
