"""Named groups of units. A map's legend holds them, as in 'Leaf (unit 3)'."""

from cubelens.engine.analyses.maps.colour_code import unit_name
from cubelens.engine.report.legend import Entry, Legend


def groups_of(legend: Legend) -> dict[Entry, list[int]]:
    """Return the units, counted from 0, of each named group."""
    groups: dict[Entry, list[int]] = {}
    for unit, entry in enumerate(legend):
        if entry.name != unit_name(unit):
            groups.setdefault(Entry(entry.name.removesuffix(_suffix(unit)), entry.colour), []).append(unit)
    return groups


def in_group(group: Entry, unit: int) -> Entry:
    """Return the legend entry of a unit that belongs to the group."""
    return Entry(group.name + _suffix(unit), group.colour)


def _suffix(unit: int) -> str:
    return f" ({unit_name(unit).lower()})"
