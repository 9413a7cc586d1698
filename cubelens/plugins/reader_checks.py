"""Checking a reader against the plugin contract, on a file of its format."""

import inspect
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.plugin import Plugin
from cubelens.engine.core.progress import SILENT
from cubelens.engine.io.formats import AS_STORED, build_raster, main_file
from cubelens.engine.io.formats.catalogue import BUILT_IN_READERS, reader_by_content, using_readers
from cubelens.engine.io.formats.layout import fitting_lists
from cubelens.engine.io.formats.reader import Reader, read_head
from cubelens.plugins.calling import call_plugin
from cubelens.plugins.checking import CheckFailed, CheckSkipped, Report, finding
from cubelens.plugins.guards import as_in_a_run, guard_class


def check_reader(reader: Reader | type[Reader], sample: str | PathLike[str] | None = None) -> Report:
    """Check a reader against the plugin contract.

    It must leave files of other formats alone. With a sample, it must also recognise it and give a cube, whose size,
    wavelengths and values are reported, so that you can see whether they are right.

    Parameters
    ----------
    reader : Reader or type of Reader
        The reader to check.
    sample : path, optional
        A file or folder in its format. Without one, the checks that need it are skipped.

    Returns
    -------
    Report
        The outcome, as for `check_measure`.

    Examples
    --------
    >>> from cubelens.plugins import Reader, check_reader
    >>> class Greedy(Reader):
    ...     id, label, suffixes = "greedy", "Greedy", (".hdr",)
    >>> check_reader(Greedy).failed
    ['other formats']
    """
    own = as_in_a_run(reader)
    path = None if sample is None else Path(sample).absolute()
    checks = {"other formats": _check_others, "recognises": _check_recognising, "reads": _check_reading}

    def run() -> Report:
        findings = (finding(name, partial(check, own, path), type(own).read) for name, check in checks.items())
        return Report(own.label, tuple(findings))

    return call_plugin(own.label, run)


def reader_of(sample: Path, classes: Sequence[type[Plugin]]) -> type[Reader] | None:
    """Return the reader among some plugins that would be given a scan, if any."""
    own = {guard_class(cls)(): cls for cls in classes if issubclass(cls, Reader)}
    with using_readers(tuple(own)), suppress(CubelensError):
        return own.get(reader) if (reader := reader_by_content(main_file(sample))) else None
    return None


def _check_others(reader: Reader, _: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        strangers = {Path(folder): "any folder"}
        for other in (one for one in BUILT_IN_READERS if one.suffixes and one != reader):
            (path := Path(folder, f"scan{other.suffixes[0]}")).write_bytes(next(iter(other.magic), b"ENVI"))
            strangers[path] = f"any {other.label} file"
        for path, what in strangers.items():
            if inspect.unwrap(type(reader).recognises)(reader, path, read_head(path)):  # its guard hides errors
                raise CheckFailed(f"It would take over {what}. Define recognises, to tell its own from the others.")


def _check_recognising(reader: Reader, sample: Path | None) -> None:
    if sample is None:
        raise CheckSkipped("There is no sample of its format.")
    with using_readers((reader,)):
        main = main_file(sample)
    if not inspect.unwrap(type(reader).recognises)(reader, main, read_head(main)):
        raise CheckFailed(f"It does not take {main.name} for its own. Look at its suffixes, magic and recognises.")


def _check_reading(reader: Reader, sample: Path | None) -> str:
    if sample is None:
        raise CheckSkipped("There is no sample of its format.")
    start = time.perf_counter()
    with using_readers((reader,)):
        raster = build_raster(contents := reader.read(sample, AS_STORED), sample, AS_STORED, SILENT)
    if contents.wavelengths and not fitting_lists(contents, raster.shape[2]):
        raise CheckFailed(f"It does not give a wavelength for each of the {raster.shape[2]} bands. Are its axes right?")
    middle, bands = raster.read(slice(raster.shape[0] // 2, raster.shape[0] // 2 + 1)), raster.metadata.wavelengths
    span = "no wavelengths" if bands is None else f"{bands.min():.5g} to {bands.max():.5g} nm"
    return (
        "{:,} lines, {:,} samples and {:,} bands, with ".format(*raster.shape)
        + f"{span}. The middle line holds {np.fmin.reduce(middle, None):.4g} to {np.fmax.reduce(middle, None):.4g}. "
        + f"It took {time.perf_counter() - start:.2g} s."
    )
