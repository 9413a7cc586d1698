"""Work that was begun without a project. It is saved like a project, in the application's own data folder."""

import uuid
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.files import data_folder
from cubelens.engine.core.wording import counted, listed
from cubelens.engine.project.folder import INDEX, Project, read_index, run_files


def unsaved_root() -> Path:
    return data_folder() / "unsaved"


def new_unsaved_folder() -> Path:
    return unsaved_root() / f"{datetime.now():%Y-%m-%d_%H%M%S}_{uuid.uuid4().hex[:6]}"


def unsaved_work() -> dict[Path, str]:
    """Find the unsaved projects that no window is using, newest first, each with a line that describes it."""
    found = {}
    for folder in sorted(unsaved_root().glob("*"), reverse=True):
        with suppress(CubelensError, OSError, KeyError, TypeError):  # one bad folder must not hide the others
            names = listed((scan["name"] for scan in read_index(folder)["scans"]), 2) or "no scans"
            Project(folder, timeout=0).close()
            when = datetime.fromtimestamp((folder / INDEX if (folder / INDEX).exists() else folder).stat().st_mtime)
            found[folder] = f"{when:%Y-%m-%d %H:%M}, {names}, {counted(len(run_files(folder)), 'run')}"
    return dict(sorted(found.items(), key=lambda item: item[1][: len("2000-01-01 00:00")], reverse=True))
