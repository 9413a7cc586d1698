"""The list of recently opened scans and projects."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QSettings

MAX_RECENT = 8


def recent_paths() -> list[Path]:
    return [Path(name) for name in QSettings().value("recent", [], list)]  # type: ignore[attr-defined]


def remember(paths: Sequence[Path]) -> None:
    """Put these paths at the top of the list."""
    newest_first = dict.fromkeys(str(path.absolute()) for path in [*paths, *recent_paths()])
    QSettings().setValue("recent", list(newest_first)[:MAX_RECENT])
