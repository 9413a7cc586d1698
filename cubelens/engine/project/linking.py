"""Finding a project's cubes again, where they were or where they have been moved."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.files import from_relative
from cubelens.engine.core.parallel import map_reporting
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import listed
from cubelens.engine.cube.captures import find_scans
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.opening import open_source
from cubelens.engine.cube.signature import Signature
from cubelens.engine.cube.verdict import UnclearQuantity
from cubelens.engine.io.formats import read_contents
from cubelens.engine.io.formats.catalogue import BUILT_IN_READERS, reader_by_content
from cubelens.engine.io.read_options import ReadOptions
from cubelens.engine.io.source import ROLES, PanelLook, Source
from cubelens.engine.project.checksums import KNOWN_CHECKSUMS, checksum
from cubelens.engine.selection.scan import Scan


def reopen_scan(scan: Scan, source: Source | None = None, progress: Progress = SILENT) -> Scan:
    """Open a scan's cube again, from `source` if given. If that fails, return the scan offline, with the reason."""
    try:
        return scan.with_cube(_detect_edit(scan, _open_cube(source or scan.source, progress), progress))
    except CubelensError as error:
        return replace(scan, cube=None, problem=str(error))


def reopen_scans(scans: Sequence[Scan], progress: Progress = SILENT) -> list[Scan]:
    """Reopen scans side by side."""
    return map_reporting(lambda scan, step: reopen_scan(scan, None, step), scans, progress)


def _detect_edit(scan: Scan, cube: Cube, progress: Progress) -> Cube:
    """Return the cube, marked as a new revision if its files were edited since the scan was last open.

    A signature misses a small edit, and a new time may be only a copy, so rewritten files are compared by checksum.
    """
    assert cube.source is not None
    before, now = scan.signature, cube.signature
    if before.content != now.content:
        is_unchecked = scan.source.white_region and not scan.source.panel_look and before.written != now.written
        return open_source(replace(cube.source, panel_look=PanelLook()), progress) if is_unchecked else cube
    known, has_moved = KNOWN_CHECKSUMS.get(before), scan.has_moved or cube.source.path != scan.source.path
    # Format 1 has neither captures nor checksums, and its runs must outlive a copy.
    if not _is_rewritten(before, now) or (not known and (has_moved or not before.capture)):
        return cube
    if (found := checksum(cube, progress)) == known:
        KNOWN_CHECKSUMS[now] = known
        return cube
    return open_source(replace(cube.source, revision=found), progress)


def _is_rewritten(before: Signature, now: Signature) -> bool:
    """Tell whether a scan's files have a new modification time. A time of 0 is unknown, and shows nothing."""
    return before.written != 0 and before.written != now.written


def _open_cube(source: Source, progress: Progress) -> Cube:
    """Open a source. Format 1 stored references even for calibrated scans, so those scans are judged afresh."""
    try:
        return open_source(source, progress)
    except UnclearQuantity:
        if not source.references:
            raise
        return open_source(_forget_references(source), progress)


def has_changed(before: Scan, after: Scan) -> bool:
    """Tell whether a scan's files differ from those that the work was done on."""
    return before.signature.content != after.signature.content


def change_notes(before: Sequence[Scan], after: Sequence[Scan]) -> list[str]:
    """Write notes for the user on which of the reopened scans are offline, changed or rewritten."""
    offline, changed, rewritten = [], [], []
    for old, new in zip(before, after, strict=True):
        if new.cube is None:
            offline.append(new.name)
        elif has_changed(old, new):
            changed.append(new.name)
        elif not (old.signature.capture or old.has_moved) and _is_rewritten(old.signature, new.signature):
            rewritten.append(new.name)
    notes = (
        (offline, "Offline: {}. Select one to find it again."),
        (changed, "Changed on disk, or now read differently: {}. Earlier runs are outdated."),
        (rewritten, "Written again on disk: {}. If that was an edit, earlier runs are of the old data."),
        (
            [scan.name for scan in after if scan.is_stale],
            "Masks, regions or objects made on another capture: {}. They give no numbers until you make them again, or "
            "right-click the scan and confirm them.",
        ),
    )
    return [text.format(listed(names)) for names, text in notes if names]


def reopen_changed(scans: Sequence[Scan], progress: Progress = SILENT, *, new_readers: bool = False) -> list[Scan]:
    """Reopen and return those of the scans whose files have changed, gone or come back.

    With `new_readers`, so are those that a user's reader has read, since its code may have changed.
    """
    found = []
    for scan, step in progress.each(scans):
        if scan.cube is None or not scan.cube.is_current() or (new_readers and _has_own_reader(scan.source)):
            again = reopen_scan(scan, None, step)
            if scan.cube or again.cube:
                found.append(again)
    return found


def _has_own_reader(source: Source) -> bool:
    try:
        return reader_by_content(source.main_file()) not in (None, *BUILT_IN_READERS)
    except CubelensError:  # the reader has gone, and its scan stays open as it was read
        return False


def relink(scans: Sequence[Scan], wanted: Scan, place: Path, progress: Progress = SILENT) -> list[Scan]:
    """Find the scan `wanted` at `place`, which is a file or a folder to search.

    Return it first, followed by those of the offline `scans` that have moved with it.
    """
    candidates = [_data_file(path) for path in find_scans(place)]
    if place.is_dir():
        candidates = [path for path in candidates if path == place or path.name == _parts(wanted.source.path)[-1]]
    tried = [reopen_scan(wanted, _follow_move(wanted.source, wanted.source.path, path)) for path in candidates]
    # Cameras reuse names such as raw_0, so among several only the same content will do.
    fitting = [scan for scan in tried if scan.cube and (len(tried) == 1 or not has_changed(wanted, scan))]
    if not fitting:
        raise CubelensError(tried[0].problem if len(tried) == 1 else f"{wanted.name} is not in {place}.")
    found = [_with_own_references(wanted, fitting[0])]
    for scan, step in progress.each(scans):
        if scan.cube is None and scan.name != wanted.name:
            other = reopen_scan(scan, _follow_move(scan.source, wanted.source.path, fitting[0].source.path), step)
            if other.cube and not has_changed(scan, other):
                found.append(other)
    return found


def _with_own_references(wanted: Scan, found: Scan) -> Scan:
    """If `found` is another capture, calibrate it by the references beside it, and not by those of the one it
    replaces.
    """
    if found.signature.capture == wanted.signature.capture or not has_changed(wanted, found):
        return found
    return reopen_scan(wanted, _forget_references(found.source))


def _forget_references(source: Source) -> Source:
    """Forget a source's references, so that they are looked for beside the scan."""
    return replace(source.with_files(dict.fromkeys(ROLES)), find_references=True)


def _data_file(path: Path) -> Path:
    try:
        return read_contents(path, ReadOptions(allow_incomplete=True)).path
    except CubelensError:
        return path


def _follow_move(source: Source, old: Path, new: Path) -> Source:
    """Move each file of a source in the way in which `old` has moved to `new`, if the file is found there."""

    def follow(path: Path) -> Path | None:
        ours, theirs = _parts(path), _parts(old)[:-1]
        shared = next((n for n, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), len(theirs))
        moved = from_relative(new.parent, Path(*[".."] * (len(theirs) - shared), *ours[shared:]))
        return new if path == old else next((place for place in (moved, path) if place.exists()), None)

    references = {role: follow(path) for role, path in source.references.items()}
    # A reference that is in neither place is looked for beside the scan, as when it was first opened.
    lost = None in references.values()
    return replace(source, path=follow(source.path) or source.path, find_references=lost).with_files(references)


def _parts(path: Path) -> list[str]:
    return str(path).replace("\\", "/").split("/")  # the project may come from another system
