"""Opening 500 small captures, each with its own references, from one flat folder and from a folder each."""

import os
import tempfile
from pathlib import Path

from measuring import best_times, describe_machine
from scans import write_scan

import cubelens
from cubelens.engine.cube.opening import as_cubes

COUNT, LINES = 500, 20


def main():
    print(describe_machine())
    with tempfile.TemporaryDirectory() as scratch:
        first, flat, nested = (Path(scratch, name) for name in ("first", "flat", "nested"))
        write_scan(first, LINES)
        files = [path for path in first.rglob("*") if path.is_file()]
        for number in range(COUNT):
            for folder in (flat, nested / str(number)):
                folder.mkdir(parents=True, exist_ok=True)
                for file in files:
                    os.link(file, folder / f"{file.stem}{number}{file.suffix}")
        name = min((file.stem for file in files), key=len)
        works = {
            "all, in a folder each": lambda: as_cubes(nested),
            "all, in one folder": lambda: as_cubes(flat),
            "one, alone in its folder": lambda: cubelens.open_cube(nested / "7" / f"{name}7.hdr"),
            "one, among all": lambda: cubelens.open_cube(flat / f"{name}7.hdr"),
        }
        times = best_times(works, turns=1)
    seconds = list(times.values())
    for index, title in enumerate(times):
        print(f"{title:26}{seconds[index]:8.3f} s{seconds[index] / seconds[index - index % 2]:6.2f} x")


if __name__ == "__main__":
    main()
