"""Options that several commands share: adding them to a parser, and reading what was given."""

import argparse
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.parameters import Parameters
from cubelens.engine.core.plugin import Kind
from cubelens.engine.core.wording import listed
from cubelens.engine.cube.opening import scans_in
from cubelens.engine.export.page import Page
from cubelens.engine.export.results import DEFAULT_KINDS, KINDS
from cubelens.engine.io.certificate import read_certificate
from cubelens.engine.io.read_options import ReadOptions
from cubelens.engine.io.reference_names import role_name
from cubelens.engine.io.source import ROLES, Source
from cubelens.engine.io.wavelength_files import resolve_wavelengths
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.preparation.transform import Transform
from cubelens.plugins.registry import PluginRegistry, make_plugin

Settings = TypeVar("Settings", bound=Parameters)


def add_scans(parser: argparse.ArgumentParser) -> None:
    """Add the scans to open, and the options for reading and calibrating them."""
    parser.add_argument(
        "scans",
        nargs="+",
        type=Path,
        metavar="SCAN",
        help="a file or a folder; for an analysis, also a table of spectra",
    )
    group = add_options(parser, "reading", ReadOptions)
    for role in ROLES:
        group.add_argument(flag(role), type=Path, metavar="FILE", help=f"the {role_name(role)}")
    group.add_argument("--certificate", type=Path, metavar="FILE", help="the panel's reflectance by wavelength")
    group.add_argument("--no-references", action="store_true", help="do not look for references beside the scan")


def add_output(parser: argparse.ArgumentParser, *, whole_run: bool = True) -> None:
    """Add the options for exporting. Without `whole_run`, offer only the files that are written scan by scan."""
    group = parser.add_argument_group("output")
    group.add_argument("--out", required=True, type=Path, metavar="DIR", help="the folder for the results")
    extra = [key for key, kind in KINDS.items() if key not in DEFAULT_KINDS and (whole_run or kind.of_labels)]
    if whole_run:
        add_options(parser, "figures", Page)
    group.add_argument("--also", nargs="+", action="extend", default=[], choices=extra, help="further files")
    add_overwrite(group)


def add_overwrite(parser: Any) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace files that are already there")


def add_design(parser: argparse.ArgumentParser) -> Any:
    """Add the options that give objects their factors and lab values, and return the new group that holds them."""
    group = parser.add_argument_group("design")
    group.add_argument("--lab", action="append", default=[], type=Path, metavar="SHEET", help="a lab sheet to join")
    group.add_argument("--names", metavar="PATTERN", help="factors from names, such as day_{day}/tray_{tray}")
    return group


def add_options(parser: argparse.ArgumentParser, title: str, settings: type[Parameters]) -> Any:
    """Add an option for each declared setting, and return the new group that holds them."""
    group = parser.add_argument_group(title)
    for name, parameter in settings.declared().items():
        text = f"{parameter.help} (default {parameter.default!r})".replace("%", "%%")
        kind = type(parameter.default)
        if kind is bool:
            group.add_argument(flag(name), action=argparse.BooleanOptionalAction, help=text)
        else:
            metavar = None if parameter.choices else {int: "N", float: "X", str: "TEXT"}[kind]
            group.add_argument(flag(name), type=kind, choices=parameter.choices or None, metavar=metavar, help=text)
    return group


def add_preparation(parser: argparse.ArgumentParser) -> None:
    add_options(parser, "preparation", PreparationSettings).add_argument(
        "--transform",
        action="append",
        default=[],
        metavar="ID[:NAME=X,...]",
        help="a further step, such as savitzky-golay:window=9,derivative=1 or a plugin; it may be given several times",
    )


def given_preparation(arguments: argparse.Namespace) -> PreparationSettings:
    return replace(given_settings(PreparationSettings, arguments), further=tuple(map(_transform, arguments.transform)))


def _transform(text: str) -> Transform:
    transform_id, _, rest = text.partition(":")
    pairs = (item.partition("=") for item in rest.split(",") if item.strip())
    return _parsed(
        Transform, transform_id.strip(), {name.strip().replace("-", "_"): value.strip() for name, _, value in pairs}
    )


def _parsed(kind: type[Kind], plugin_id: str, texts: Mapping[str, str]) -> Kind:
    declared = make_plugin(kind, plugin_id, {}).declared()
    return make_plugin(
        kind,
        plugin_id,
        {name: declared[name].parse(text) if name in declared else text for name, text in texts.items()},
    )


def flag(name: str) -> str:
    """Return the option for a setting's name, such as --sample-size for sample_size."""
    return "--" + name.replace("_", "-")


def add_measure(parser: argparse.ArgumentParser, known: PluginRegistry, default: str | None, help: str) -> None:
    """Add --measure and an option for each parameter of any known measure.

    Call this last, so that a parameter with the name of another option can become --measure-NAME.
    """
    group = parser.add_argument_group("measure")
    group.add_argument("--measure", default=default, metavar="ID", help=f"{', '.join(known.measures)}; {help}")
    parameters = {name: declared for kind in known.measures.values() for name, declared in kind.declared().items()}
    for name, declared in parameters.items():
        dest, text = f"measure_{name}", (declared.help or declared.label).replace("%", "%%")
        try:
            group.add_argument(flag(name), dest=dest, metavar="X", help=text)
        except argparse.ArgumentError:
            group.add_argument(flag(dest), dest=dest, metavar="X", help=text)


def given_values(kind: type[Parameters], arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the values of those settings that the command line names."""
    return {name: value for name in kind.declared() if (value := getattr(arguments, name)) is not None}


def given_settings(kind: type[Settings], arguments: argparse.Namespace) -> Settings:
    return kind.from_given(given_values(kind, arguments))


def given_measure(arguments: argparse.Namespace) -> Measure | None:
    """Return the measure that --measure names, with its parameters, or None if it names none.

    Two measures may have parameters of one name and different types, so their texts are parsed only now.
    """
    texts = {
        name.removeprefix("measure_"): text
        for name, text in vars(arguments).items()
        if name.startswith("measure_") and text is not None
    }
    if not arguments.measure:
        if texts:
            raise CubelensError(f"{listed(map(flag, texts))} needs --measure.")
        return None
    return _parsed(Measure, arguments.measure, texts)


def given_reading_options(arguments: argparse.Namespace) -> list[str]:
    """List the names of the options for reading and calibrating scans that the command line gives."""
    others = (name for name in (*ROLES, "certificate", "no_references") if getattr(arguments, name))
    return [*given_values(ReadOptions, arguments), *others]


def given_sources(arguments: argparse.Namespace) -> list[Source]:
    """Return a source for each scan that was named or that lies in a named folder."""
    return scans_in(given_places(arguments))


def given_places(arguments: argparse.Namespace) -> list[Source]:
    """Return each named file or folder with the reading options, without searching the folders for scans."""
    references = (arguments.white, arguments.dark, arguments.white_dark, not arguments.no_references)
    arguments.wavelengths = arguments.wavelengths and resolve_wavelengths(arguments.wavelengths)
    reading = given_settings(ReadOptions, arguments), arguments.certificate and read_certificate(arguments.certificate)
    return [Source(path, *references, *reading) for path in arguments.scans]
