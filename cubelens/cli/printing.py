"""What commands show on the terminal."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from cubelens.engine.progress import Progress


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *others in rows:
        print(
            f"  {first:{widths[0]}}", *(cell.rjust(width + 1) for cell, width in zip(others, widths[1:], strict=True))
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
