"""This module decides which cube of a file is meant, which of its axes is which, and where its wavelengths are."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.wording import listed
from cubelens.engine.io.formats.stored import MAX_PICTURE_PLANES, Contents, StoredCube, list_length
from cubelens.engine.io.formats.wavelengths import typed_fields
from cubelens.engine.io.read_options import ReadOptions
from cubelens.engine.io.reference_names import role_of_data_set

LINES_FIRST = ("byx", "ybx", "yxb")  # the bands come first, second or third, and lines come before samples


class UnclearLayout(CubelensError):
    """The file leaves something open, which the user must answer with the reading option `option`."""

    def __init__(self, contents: Contents, question: str, option: str, example: str) -> None:
        super().__init__(f"{question} Say which with the option '{option}'.")
        self.contents, self.question, self.option, self.example = contents, question, option, example


@dataclass(frozen=True)
class Layout:
    """A layout is the chosen cube, the order of its axes, and its header fields with the chosen wavelengths."""

    cube: StoredCube
    axes: str
    fields: Mapping[str, str]
    about: Mapping[str, str]
    notes: tuple[str, ...]


def resolve_layout(contents: Contents, options: ReadOptions) -> Layout:
    """Decide on the layout from the file and the options. Raise `UnclearLayout` if they leave it open."""
    cube, name = chosen_cube(contents, options.dataset), contents.path.name
    contents, notes = own_part(contents, cube), list(cube.notes)
    pictures = [one.title for one in contents.cubes if one is not cube and contents.is_picture(one)]
    if pictures and not options.dataset:
        notes.append(f"The cube {cube.name} was opened, and not the picture {listed(pictures)} beside it.")
    axes = cube.axes if options.axes == "auto" else options.axes
    axes = axes or axes_by_wavelengths(contents, cube, options.wavelengths) or _axes_by_shape(contents, cube, notes)
    if not axes:
        raise UnclearLayout(contents, f"{name} does not say which axis holds the bands.", "axes", cube.likely_axes)
    bands = cube.shape[axes.index("b")]
    lists = fitting_lists(contents, bands)
    fields = {**cube.fields, **next(iter((lists or contents.wavelengths).values()), {})}
    if options.wavelengths in contents.wavelengths:
        fields |= contents.wavelengths[options.wavelengths]
    elif options.wavelengths:
        fields |= typed_fields(options.wavelengths, bands)
        notes.append("The wavelengths are as you gave them.")
    elif len({one["wavelength"] for one in lists.values()}) > 1:
        question = f"In {name}, the wavelengths could be any of {listed(lists)}."
        raise UnclearLayout(contents, question, "wavelengths", next(iter(lists)))
    fitting = {
        key: text for one in contents.band_lists.values() for key, text in one.items() if list_length(text) == bands
    }
    if "bbl" in fitting and "0" in fitting["bbl"]:
        fields.setdefault("bbl", fitting["bbl"])
    about = {key: text for key, text in cube.about.items() if cube.fields.get(key) == fields.get(key)}
    return Layout(cube, axes, fields, fitting | about, tuple(notes))


def chosen_cube(contents: Contents, dataset: str) -> StoredCube:
    """Return the cube that is called `dataset`, or the file's only scan if that name is empty."""
    name, scans = contents.path.name, contents.scans
    if not scans:
        raise CubelensError(f"{name} holds no cube: none of its arrays has three axes.")
    if dataset:
        if named := [cube for cube in (*contents.cubes, *contents.frames) if cube.name == dataset.strip("/")]:
            return named[0]
        titles = listed((cube.title for cube in contents.cubes), 12)
        raise CubelensError(f"{name} has no data set {dataset!r}. It has: {titles}.")
    if len(scans) > 1:
        titles = listed((cube.title for cube in scans), 12)
        raise UnclearLayout(contents, f"{name} holds several cubes: {titles}.", "dataset", scans[0].name)
    return scans[0]


def own_part(contents: Contents, cube: StoredCube) -> Contents:
    """Return the contents without the lists and references that lie in the group of another scan than `cube`."""

    def group(name: str) -> str:
        return name[: max(map(name.rfind, "/.")) + 1]

    others = [one.name for one in contents.scans if one is not cube]
    other_groups = [group(name) for name in others if not cube.name.startswith(group(name))]
    foreign = (*other_groups, *(f"{name}@" for name in others))
    return replace(
        contents,
        cubes=[one for one in contents.cubes if one in contents.scans or not one.name.startswith(foreign)],
        frames=[one for one in contents.frames if not one.name.startswith(foreign)],
        wavelengths={name: one for name, one in contents.wavelengths.items() if not name.startswith(foreign)},
        band_lists={name: one for name, one in contents.band_lists.items() if not name.startswith(foreign)},
    )


def references_inside(contents: Contents, dataset: str) -> dict[str, StoredCube]:
    """Return the references beside a cube in its own file, by role. A role that several could have is left out."""
    cube = chosen_cube(contents, dataset)
    own = own_part(contents, cube)
    roles = {one: role_of_data_set(one.name) for one in (*own.cubes, *own.frames)}
    counts = Counter(roles.values())
    return {} if roles[cube] else {role: one for one, role in roles.items() if role and counts[role] == 1}


def fitting_lists(contents: Contents, bands: int) -> dict[str, Mapping[str, str]]:
    """Return the file's lists of wavelengths that have one entry for each band, by name."""
    return {name: one for name, one in contents.wavelengths.items() if list_length(one["wavelength"]) == bands}


def axes_by_wavelengths(contents: Contents, cube: StoredCube, wavelengths: str = "") -> str:
    """Return the order of the axes if just one is as long as the wavelengths, or else an empty string.

    That axis holds the bands, and lines are taken to come before samples.
    """

    def fits(length: int) -> bool:
        if not wavelengths:
            return bool(fitting_lists(contents, length))
        try:
            return wavelengths in fitting_lists(contents, length) or bool(typed_fields(wavelengths, length))
        except CubelensError:
            return False

    fitting = [axes for axes, length in zip(LINES_FIRST, cube.shape, strict=True) if fits(length)]
    return fitting[0] if len(fitting) == 1 else ""


def _axes_by_shape(contents: Contents, cube: StoredCube, notes: list[str]) -> str:
    """Guess the order of the axes from the cube's shape, or return an empty string.

    A picture of the same scene tells which axes are the image's. MATLAB's users keep the bands last.
    """
    pictures = [one.shape[:2] for one in contents.cubes if one is not cube and one.shape[2] <= MAX_PICTURE_PLANES]
    fitting = [axes for axes in LINES_FIRST if (cube.shape[axes.index("y")], cube.shape[axes.index("x")]) in pictures]
    if len(fitting) != 1:
        is_matlab = cube.column_major and contents.path.suffix.lower() != ".npy"
        fitting = ["yxb"] if is_matlab and cube.shape[2] > max(cube.shape[:2]) else []
    if fitting:
        bands = cube.shape[fitting[0].index("b")]
        notes.append(f"The file does not name its axes; that of length {bands:,} is taken as the bands.")
    return next(iter(fitting), "")
