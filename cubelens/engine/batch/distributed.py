"""Running a batch on a Dask cluster, whose workers read the scans and write the results over a shared file system."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path

from cubelens.engine.batch.folder import MODEL, BatchFolder
from cubelens.engine.batch.records import Holdup, Outcome
from cubelens.engine.batch.task import Task, process
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.plugin import MakePlugin
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.version import VERSION
from cubelens.engine.model.stored_forms import source_from_json, source_json
from cubelens.engine.project.model_file import read_model_file

WORKER_POLL_SECONDS = 1.0  # between asking the scheduler whether it has workers

Packed = Callable[[], AbstractContextManager[MakePlugin]]
"""Plugins that can be sent to a worker, and are in use there within the context."""


def run_on_cluster(
    address: str,
    pack: Callable[[Path, list[Path]], Packed],
    batch: BatchFolder,
    tasks: Sequence[Task],
    progress: Progress,
) -> Iterator[Outcome | Holdup]:
    """Send the tasks to the scheduler at `address`, and yield their outcomes as they arrive.

    `pack` takes a model file and the scans, and returns the plugins that they need.
    """
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise CubelensError("Running on a cluster needs Dask: pip install 'cubelens[cluster]'.") from None
    plugins = pack(batch.folder / MODEL, [path for task in tasks for path in task.source.files.values()])
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CubelensError(f"No Dask scheduler answers at {address}.") from error
    # The batch waits all the same, since a queue may start workers only once there is work.
    idle = f"The Dask scheduler at {address} has no workers. The batch waits for one: dask worker {address}"
    with client:
        futures = {client.submit(_run_task, _to_json(task), plugins, VERSION, pure=False): task for task in tasks}
        arrivals, where, next_poll = as_completed(futures, loop=client.loop), f"On {address}", 0.0
        for count in range(len(tasks)):
            while not arrivals.has_ready():
                if time.monotonic() >= next_poll:
                    next_poll = time.monotonic() + WORKER_POLL_SECONDS
                    with suppress(OSError):  # a scheduler that is lost cancels the tasks, which tells more
                        yield Holdup("cluster", "" if client.nthreads() else idle)
                progress.part(0, 1, where).report(count / len(tasks))
                time.sleep(0.05)
            yield Holdup("cluster")
            task = futures[future := next(arrivals)]
            try:
                yield future.result()
            except Exception as error:  # Dask has already tried it on other workers
                yield Outcome(task.name, "failed", f"On the cluster: {task.without_folders(str(error))[:300]}")


def _to_json(task: Task) -> str:
    """Write a task as JSON, because Linux cannot unpickle the paths of Windows, nor Windows those of Linux."""
    source = {"source": source_json(task.source), "find_references": task.source.find_references}
    folders = {"folder": task.folder.as_posix(), "root": task.root.as_posix()}
    return json.dumps({"name": task.name, "kinds": task.kinds, **source, **folders})


def _from_json(text: str) -> Task:
    sent = json.loads(text)
    source = replace(source_from_json(sent["source"]), find_references=sent["find_references"])
    return Task(sent["name"], source, Path(sent["folder"]), tuple(sent["kinds"]), Path(sent["root"]))


def _run_task(text: str, plugins: Packed, version: str) -> Outcome:
    if version != VERSION:
        raise CubelensError(f"A worker has Cubelens {VERSION}, and not {version}.")
    task = _from_json(text)
    if not (task.folder / MODEL).exists():
        raise CubelensError("A worker cannot see the folder of results. All machines must see it under the same path.")
    with plugins() as make_plugin:
        return process(read_model_file(task.folder / MODEL, make_plugin), task, SILENT)
