"""A scan's files and calibration as JSON that stands alone, for models and recipes."""

import base64
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cubelens.engine.core.packed import PackedImage
from cubelens.engine.io.certificate import Certificate
from cubelens.engine.io.source import PanelLook, ReadOptions, Source


def source_json(source: Source) -> dict[str, Any]:
    return {
        "files": {role: path.as_posix() for role, path in source.files.items()},
        "options": source.options.changed(),
        "certificate": source.certificate and asdict(source.certificate),
        "white_region": source.white_region and base64.b64encode(source.white_region.data).decode(),
        "panel_look": source.panel_look and asdict(source.panel_look),
        "revision": source.revision,
    }


def source_from_json(stored: dict[str, Any]) -> Source:
    return Source(
        **{role: Path(path) for role, path in stored["files"].items()},
        find_references=False,
        options=ReadOptions.from_values(stored["options"]),
        certificate=certificate_from_json(stored["certificate"]),
        white_region=stored["white_region"] and PackedImage(base64.b64decode(stored["white_region"])),
        panel_look=(look := stored.get("panel_look")) and PanelLook(**look),
        revision=stored.get("revision", ""),
    )


def certificate_from_json(stored: dict[str, Any] | None) -> Certificate | None:
    return Certificate(stored["name"], tuple(stored["reflectance"]), tuple(stored["wavelengths"])) if stored else None
