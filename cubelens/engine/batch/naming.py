"""What the scans of a batch are called, and the order in which they stand."""

import re
from collections.abc import Sequence
from pathlib import Path

from cubelens.engine.io.formats import scan_name


def natural_order(name: str) -> tuple[list[str | int], str]:
    """Return a key that sorts plot2 before plot10."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def differing_folders(scans: Sequence[Path]) -> dict[Path, tuple[str, ...]]:
    """For scans of one name, find the fewest folders that tell each from the others, or else its nearest."""
    above = {scan: _folders_above(scan) for scan in scans}
    shared = set.intersection(*map(set, above.values())) if len(above) > 1 else set()
    differing = {
        scan: [name for name in folders if name not in shared] or folders[-1:] for scan, folders in above.items()
    }
    most_distinct, depth = len(set(map(tuple, differing.values()))), 1
    while len({tuple(folders[-depth:]) for folders in differing.values()}) < most_distinct:
        depth += 1
    return {scan: tuple(folders[-depth:]) for scan, folders in differing.items()}


def _folders_above(scan: Path) -> list[str]:
    """List them from the top down, less those that a camera makes for each capture."""
    return [name for name in scan.parent.parts[1:] if name.lower() not in ("capture", scan_name(scan).lower())]
