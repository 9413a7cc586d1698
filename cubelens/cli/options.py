"""Options that several commands share: adding them to a parser, and reading what was given."""

import argparse
from pathlib import Path
from typing import Any, TypeVar

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.parameters import Parameter, Parameters
from cubelens.engine.core.wording import listed
from cubelens.engine.cube.opening import scans_in
from cubelens.engine.export.page import Page
from cubelens.engine.export.results import DEFAULT_KINDS, KINDS
from cubelens.engine.io.certificate import read_certificate
from cubelens.engine.io.read_options import ReadOptions
from cubelens.engine.io.reference_names import role_name
from cubelens.engine.io.source import ROLES, Source
from cubelens.engine.io.wavelength_files import resolve_wavelengths
from cubelens.plugins.registry import PluginRegistry, make_measure

Settings = TypeVar("Settings", bound=Parameters)


def add_scans(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scans", nargs="+", type=Path, metavar="SCAN", help="a file or a folder")
    group = add_options(parser, "reading", ReadOptions.declared())
    for role in ROLES:
        group.add_argument(flag(role), type=Path, metavar="FILE", help=f"the {role_name(role)}")
    group.add_argument("--certificate", type=Path, metavar="FILE", help="the panel's reflectance by wavelength")
    group.add_argument("--no-references", action="store_true", help="do not look for references beside the scan")


def add_output(parser: argparse.ArgumentParser, *, whole_run: bool = True) -> None:
    group = parser.add_argument_group("output")
    group.add_argument("--out", required=True, type=Path, metavar="DIR", help="the folder for the results")
    extra = [key for key, kind in KINDS.items() if key not in DEFAULT_KINDS and (whole_run or kind.of_labels)]
    if whole_run:
        add_options(parser, "figures", Page.declared())
    group.add_argument("--also", nargs="+", action="extend", default=[], choices=extra, help="further files")
    group.add_argument("--overwrite", action="store_true", help="replace files that are already there")


def add_options(parser: argparse.ArgumentParser, title: str, declared: dict[str, Parameter]) -> Any:
    group = parser.add_argument_group(title)
    for name, parameter in declared.items():
        text = f"{parameter.help} (default {parameter.default!r})".replace("%", "%%")
        kind = type(parameter.default)
        if kind is bool:
            group.add_argument(flag(name), action=argparse.BooleanOptionalAction, help=text)
        else:
            metavar = None if parameter.choices else {int: "N", float: "X", str: "TEXT"}[kind]
            group.add_argument(flag(name), type=kind, choices=parameter.choices or None, metavar=metavar, help=text)
    return group


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def add_measure(parser: argparse.ArgumentParser, known: PluginRegistry, default: str | None, help: str) -> None:
    """Last, so that a parameter with the name of another option can become --measure-NAME."""
    group = parser.add_argument_group("measure")
    group.add_argument("--measure", default=default, metavar="ID", help=f"{', '.join(known.measures)}; {help}")
    parameters = {name: declared for kind in known.measures.values() for name, declared in kind.declared().items()}
    for name, declared in parameters.items():
        options = {
            "dest": f"measure_{name}",
            "metavar": "X",
            "help": f"{declared.help or declared.label}".replace("%", "%%"),
        }
        try:
            group.add_argument(flag(name), **options)  # type: ignore[arg-type]
        except argparse.ArgumentError:
            group.add_argument(flag(f"measure_{name}"), **options)  # type: ignore[arg-type]


def _given_parameters(arguments: argparse.Namespace) -> dict[str, str]:
    return {
        name.removeprefix("measure_"): text
        for name, text in vars(arguments).items()
        if name.startswith("measure_") and text is not None
    }


def _given(arguments: argparse.Namespace, declared: dict[str, Parameter]) -> dict[str, Any]:
    return {name: value for name in declared if (value := getattr(arguments, name)) is not None}


def given_settings(kind: type[Settings], arguments: argparse.Namespace) -> Settings:
    return kind.from_given(_given(arguments, kind.declared()))


def given_measure(arguments: argparse.Namespace) -> Measure:
    """Two measures may have parameters of one name and different types, so the text is read only now."""
    declared = make_measure(arguments.measure, {}).declared()
    given = _given_parameters(arguments)
    return make_measure(
        arguments.measure,
        {name: declared[name].parse(text) if name in declared else text for name, text in given.items()},
    )


def optional_measure(arguments: argparse.Namespace) -> Measure | None:
    if arguments.measure:
        return given_measure(arguments)
    if names := _given_parameters(arguments):
        raise CubelensError(f"{listed(map(flag, names))} needs --measure.")
    return None


def given_sources(arguments: argparse.Namespace) -> list[Source]:
    return scans_in(given_places(arguments))


def given_places(arguments: argparse.Namespace) -> list[Source]:
    references = (arguments.white, arguments.dark, arguments.white_dark, not arguments.no_references)
    arguments.wavelengths = arguments.wavelengths and resolve_wavelengths(arguments.wavelengths)
    reading = given_settings(ReadOptions, arguments), arguments.certificate and read_certificate(arguments.certificate)
    return [Source(path, *references, *reading) for path in arguments.scans]
