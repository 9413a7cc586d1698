"""The scan, the run and the page that were last in view in each project. They are kept on this computer alone."""

import json
from pathlib import Path

from PySide6.QtCore import QSettings

KEY, MAX_PROJECTS = "window/last views", 30
LastView = dict[str, str | None]


def last_view(project: Path) -> LastView:
    return _stored().get(str(project), {})


def remember_view(project: Path, view: LastView) -> None:
    others = [(folder, own) for folder, own in _stored().items() if folder != str(project)]
    QSettings().setValue(KEY, json.dumps(dict([*others[1 - MAX_PROJECTS :], (str(project), view)])))


def _stored() -> dict[str, LastView]:
    try:
        return dict(json.loads(str(QSettings().value(KEY, "{}"))))
    except (ValueError, TypeError):
        return {}
