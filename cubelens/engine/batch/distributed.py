"""The same tasks on a Dask cluster. Its workers read the scans and write the results over a shared file system."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from cubelens.engine.batch.folder import MODEL, BatchFolder
from cubelens.engine.batch.task import Outcome, Task, process
from cubelens.engine.errors import CubelensError
from cubelens.engine.progress import SILENT, Progress
from cubelens.engine.project.model_file import MakeMeasure, read_model_file
from cubelens.engine.version import VERSION


def run_on_cluster(
    address: str, portable: Callable[[Path], MakeMeasure], batch: BatchFolder, tasks: Sequence[Task], progress: Progress
) -> Iterator[Outcome]:
    """`portable` gives a way to make a model file's measures that can be sent to a worker."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise CubelensError("Running on a cluster needs Dask: pip install 'cubelens[cluster]'.") from None
    make_measure = portable(batch.folder / MODEL)
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CubelensError(f"No Dask scheduler answers at {address}.") from error
    with client:
        futures = {client.submit(_work, _absolute(task), make_measure, VERSION, pure=False): task for task in tasks}
        arrivals, where = as_completed(futures, loop=client.loop), f"On {address}"
        for count in range(len(tasks)):
            while not arrivals.has_ready():
                progress.part(0, 1, where).report(count / len(tasks))
                time.sleep(0.05)
            future = next(arrivals)
            try:
                yield future.result()
            except Exception as error:  # Dask has already tried it on other workers
                yield Outcome(futures[future].name, "failed", f"On the cluster: {str(error)[:300]}")


def _absolute(task: Task) -> Task:
    return replace(task, source=task.source.moved(Path.absolute))


def _work(task: Task, make_measure: MakeMeasure, version: str) -> Outcome:
    if version != VERSION:
        raise CubelensError(f"A worker has Cubelens {VERSION}, and not {version}.")
    return process(read_model_file(task.folder / MODEL, make_measure), task, SILENT)
