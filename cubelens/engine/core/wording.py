"""Small pieces of the sentences that users read."""

from collections.abc import Iterable, Mapping
from typing import SupportsInt


def counted(number: SupportsInt, noun: str) -> str:
    """'1 pixel', '2,048 pixels'."""
    return f"{int(number):,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str], most: int = 5) -> str:
    """'a, b, c', or the first few and how many more."""
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def applying(texts: Mapping[str, object]) -> list[str]:
    """Those whose condition holds."""
    return [text for text, condition in texts.items() if condition]


def first_applying(texts: Mapping[str, object]) -> str:
    """The first whose condition holds, or none."""
    return next(iter(applying(texts)), "")


def sentence_case(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters as they are."""
    return text[:1].upper() + text[1:]


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def percent(share: float) -> str:
    """A share for people: one that is not zero never reads as 0.0%."""
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def unused_name(name: str, taken: Iterable[str]) -> str:
    """`name`, or `name_2`, `name_3`... Case is ignored, as on Windows and macOS disks."""
    taken = {other.casefold() for other in taken}
    candidate, number = name, 1
    while candidate.casefold() in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def distinct(names: Iterable[str]) -> list[str]:
    result: list[str] = []
    for name in names:
        result.append(unused_name(name, result))
    return result
