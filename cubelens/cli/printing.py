"""The tables, notes and progress bar that commands show on the terminal."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import counted


def print_table(rows: Sequence[Sequence[str]], align: str = "<") -> None:
    """Print rows in columns. `align` holds '<' or '>' for the first columns, and the others are aligned right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, align.ljust(len(row), ">"), widths, strict=True)
        print("  " + "  ".join(f"{cell:{side}{width}}" for cell, side, width in cells).rstrip())


def print_notes(notes: Sequence[str]) -> None:
    for note in notes:
        print(f"  - {note}")


def print_written(files: Sequence[Path], folder: Path) -> None:
    print(f"Wrote {counted(len(files), 'file')} to {folder}")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield a `Progress` that draws a bar, if the output is a terminal."""
    if not sys.stderr.isatty():
        yield Progress()
        return
    from tqdm import tqdm

    with tqdm(total=1, leave=False, bar_format="{desc} {percentage:3.0f}% {bar}") as bar:

        def show(fraction: float, message: str) -> None:
            bar.set_description_str(message, refresh=False)
            bar.update(fraction - bar.n)

        yield Progress(show)
