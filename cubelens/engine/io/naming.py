"""Names for scans that a camera has all called the same, and the order in which people expect them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path


def natural_order(name: str) -> tuple[list[tuple[str, int]], str]:
    """A key by which plot2 comes before plot10."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d*)", name.casefold())], name


def names_by_folder(scans: Sequence[tuple[str, Path]]) -> list[str]:
    """The names of some scans. One that is shared gets in front of it the folders that tell its scans apart."""
    namesakes = defaultdict(list)
    for index, (name, _) in enumerate(scans):
        namesakes[name.casefold()].append(index)
    names = [name for name, _ in scans]
    for indices in namesakes.values():
        folders = [_folders(*scans[index]) for index in indices]
        depths: list[int] = []
        for depth in range(max(map(len, folders))):
            if _kinds(folders, [*depths, depth]) > _kinds(folders, depths):
                depths.append(depth)
        for index, own in zip(indices, folders, strict=True):
            names[index] = "_".join([*(own[depth] for depth in reversed(depths) if depth < len(own)), names[index]])
    return names


def _folders(name: str, path: Path) -> list[str]:
    """From the nearest upwards, without those that the camera has made for the scan."""
    return [up.name for up in path.absolute().parents if up.name.casefold() not in ("", "capture", name.casefold())]


def _kinds(folders: list[list[str]], depths: list[int]) -> int:
    return len({tuple(tuple(own[depth : depth + 1]) for depth in depths) for own in folders})
