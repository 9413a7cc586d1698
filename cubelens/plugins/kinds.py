"""The three kinds of plugin: what each must declare, and how it is checked."""

import re
from pathlib import Path

from cubelens.engine.core.measure import Measure
from cubelens.engine.core.plugin import Plugin
from cubelens.engine.io.formats.reader import Reader
from cubelens.engine.preparation.transform import Transform
from cubelens.plugins.checking import Report
from cubelens.plugins.measure_checks import check_measure
from cubelens.plugins.reader_checks import check_reader
from cubelens.plugins.transform_checks import check_transform

KINDS: dict[str, type[Plugin]] = {kind.noun: kind for kind in (Measure, Transform, Reader)}


def undeclared(cls: type[Plugin]) -> list[str]:
    """List what a class lacks to be a plugin."""
    needs: dict[str, object] = {
        "an id of lower-case letters, digits and hyphens": re.fullmatch(
            r"[a-z0-9][a-z0-9_-]*", str(getattr(cls, "id", ""))
        ),
        "a label": isinstance(getattr(cls, "label", None), str),
    }
    if issubclass(cls, Measure):
        needs['accepts = "any" or "positive"'] = cls.accepts in ("any", "positive")
        needs["a pairwise method"] = cls.has("pairwise")
    elif issubclass(cls, Transform):
        needs["an apply method"] = cls.has("apply") or cls.has("for_bands")
    elif issubclass(cls, Reader):
        needs['suffixes in a tuple and in lower case, such as (".xyz",)'] = all(
            isinstance(suffixes, tuple | list) and all(re.fullmatch(r"\.[^A-Z.]+", str(one)) for one in suffixes)
            for suffixes in (cls.suffixes, cls.companion_suffixes)
        )
        needs['magic as a tuple of bytes, such as (b"XYZ",)'] = isinstance(cls.magic, tuple) and all(
            isinstance(start, bytes) and start for start in cls.magic
        )
        needs["suffixes, magic or a recognises method"] = (
            cls.suffixes or cls.magic or cls.has("recognises") or cls.has("may_read")
        )
        needs["a read method"] = cls.has("read")
    return [need for need, is_met in needs.items() if not is_met]


def check_plugin(cls: type[Plugin], sample: Path | None = None) -> Report:
    """Check a plugin of any kind. A reader is tried on the `sample`."""
    if issubclass(cls, Reader):
        return check_reader(cls, sample)
    if issubclass(cls, Transform):
        return check_transform(cls)
    assert issubclass(cls, Measure)
    return check_measure(cls)
