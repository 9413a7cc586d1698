"""Which cube of a file is meant, which of its axes is which, and where its wavelengths are. Nothing is guessed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from cubelens.engine.errors import CubelensError
from cubelens.engine.io.formats.stored import Contents, StoredCube
from cubelens.engine.io.formats.wavelengths import typed_fields
from cubelens.engine.io.source import ReadOptions
from cubelens.engine.wording import listed


class UnclearLayout(CubelensError):
    """The file leaves something open, which the reading option `option` settles."""

    def __init__(self, contents: Contents, question: str, option: str, example: str) -> None:
        super().__init__(f"{question} Say which with the option '{option}'.")
        self.contents, self.question, self.option, self.example = contents, question, option, example


@dataclass(frozen=True)
class Layout:
    cube: StoredCube
    axes: str
    fields: Mapping[str, str]
    notes: tuple[str, ...]


def settle_layout(contents: Contents, options: ReadOptions) -> Layout:
    cube, name = chosen_cube(contents, options.dataset), contents.path.name
    contents = with_own_lists(contents, cube)
    axes = cube.axes if options.axes == "auto" else options.axes
    if not (axes := axes or axes_by_wavelengths(contents, cube, options.wavelengths)):
        raise UnclearLayout(contents, f"{name} does not say which axis holds the bands.", "axes", cube.likely_axes)
    bands, notes = cube.shape[axes.index("b")], list(cube.notes)
    lists = fitting_lists(contents, bands)
    fields = {**cube.fields, **next(iter((lists or contents.wavelengths).values()), {})}
    if options.wavelengths in contents.wavelengths:
        fields |= contents.wavelengths[options.wavelengths]
    elif options.wavelengths:
        fields |= typed_fields(options.wavelengths, bands)
        notes.append("The wavelengths are as you gave them.")
    elif len({one["wavelength"] for one in lists.values()}) > 1:
        raise UnclearLayout(
            contents, f"In {name}, the wavelengths could be any of {listed(lists)}.", "wavelengths", next(iter(lists))
        )
    return Layout(cube, axes, fields, tuple(notes))


def chosen_cube(contents: Contents, dataset: str) -> StoredCube:
    name, titles = contents.path.name, listed((cube.title for cube in contents.cubes), 12)
    if not contents.cubes:
        raise CubelensError(f"{name} holds no cube: none of its arrays has three axes.")
    if dataset and not (named := [cube for cube in contents.cubes if cube.name == dataset.strip("/")]):
        raise CubelensError(f"{name} has no data set {dataset!r}. It has: {titles}.")
    if not dataset and len(contents.cubes) > 1:
        raise UnclearLayout(contents, f"{name} holds several cubes: {titles}.", "dataset", contents.cubes[0].name)
    return named[0] if dataset else contents.cubes[0]


def with_own_lists(contents: Contents, cube: StoredCube) -> Contents:
    """Without the wavelengths that lie in the group of another cube."""

    def group(name: str) -> str:
        return name[: max(map(name.rfind, "/.")) + 1]

    others = [one.name for one in contents.cubes if one is not cube]
    foreign = (
        *(group(name) for name in others if not cube.name.startswith(group(name))),
        *(f"{name}@" for name in others),
    )
    return replace(
        contents, wavelengths={name: one for name, one in contents.wavelengths.items() if not name.startswith(foreign)}
    )


def fitting_lists(contents: Contents, bands: int) -> dict[str, Mapping[str, str]]:
    return {name: one for name, one in contents.wavelengths.items() if one["wavelength"].count(",") + 1 == bands}


def axes_by_wavelengths(contents: Contents, cube: StoredCube, wavelengths: str = "") -> str:
    """If just one axis is as long as the wavelengths, it holds the bands, and lines come before samples."""

    def fits(length: int) -> bool:
        if not wavelengths:
            return bool(fitting_lists(contents, length))
        try:
            return wavelengths in fitting_lists(contents, length) or bool(typed_fields(wavelengths, length))
        except CubelensError:
            return False

    fitting = [axes for axes, length in zip(("byx", "ybx", "yxb"), cube.shape, strict=True) if fits(length)]
    return fitting[0] if len(fitting) == 1 else ""
