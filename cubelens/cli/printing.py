"""What commands show on the terminal."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from cubelens.engine.core.progress import Progress


def print_table(rows: Sequence[Sequence[str]], align: str = "<") -> None:
    """`align` holds '<' or '>' for the first columns; the others go to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(
            "  "
            + "  ".join(
                f"{cell:{side}{width}}"
                for cell, side, width in zip(row, align.ljust(len(row), ">"), widths, strict=True)
            ).rstrip()
        )


def print_notes(notes: Sequence[str]) -> None:
    for note in notes:
        print(f"  - {note}")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    from tqdm import tqdm

    with tqdm(total=1, disable=None, leave=False, bar_format="{desc} {percentage:3.0f}% {bar}") as bar:

        def show(fraction: float, message: str) -> None:
            bar.set_description_str(message, refresh=False)
            bar.update(fraction - bar.n)

        yield Progress(show)
