"""What the tests of batches share."""

import csv
import threading
import time
from contextlib import contextmanager, suppress

from cubelens.engine.batch import running
from cubelens.engine.batch.folder import BatchFolder
from cubelens.engine.core.errors import Cancelled
from cubelens.engine.core.progress import Progress
from cubelens.engine.io.source import Source
from tests.helpers import striped_scene

SCENE, TRUTH = striped_scene(3)


def table(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def column(folder, title, file="scans.csv"):
    """Read a column. It is empty while the table is not there, or is just being replaced on Windows."""
    with suppress(FileNotFoundError, PermissionError):
        return [row[title] for row in table(folder / file)]
    return []


@contextmanager
def watching(model, folder):
    heard, progress = [], Progress()

    def work():
        with suppress(Cancelled):
            batch = BatchFolder(folder / "results", model, ["labels", "envi"], overwrite=False)
            running.watch(batch, [Source(folder)], running.run_here, heard.append, progress)

    (thread := threading.Thread(target=work)).start()
    try:
        yield heard
    finally:
        progress.cancel()
        thread.join()
