"""Spreading blocks over threads so that the result does not depend on how many there are."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from functools import cache
from importlib import import_module
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import SILENT, Progress, giving_up_when

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 8  # more only queue for memory bandwidth, and each holds a block

PIECE_VALUES = 2**18  # so many numbers in double precision stay in a core's cache

THREAD_NAME = "cubelens-block"
POLL_SECONDS = 0.05

_own = threading.local()
_lock = threading.Lock()
_limit = ExitStack()
_holders = 0


@cache
def _libraries(with_scipy: bool) -> ThreadpoolController:
    if with_scipy:
        import_module("scipy.linalg")  # a library can be limited only once it is loaded
    return ThreadpoolController()


@contextmanager
def serial_blas(*, with_scipy: bool = False) -> Iterator[None]:
    """Hold BLAS to one thread, so that its sums have one order. The limit is process-wide, hence counted.

    SciPy brings a BLAS of its own, whose threads would spin against ours. It is slow to load, so it must be asked for.
    """
    global _holders
    libraries = _libraries(with_scipy)
    with _lock:
        if _holders == 0 or with_scipy:
            _limit.enter_context(libraries.limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _limit.close()


def thread_count() -> int:
    """Return the number of worker threads, which `CUBELENS_THREADS` may set."""
    wanted = os.environ.get("CUBELENS_THREADS") or str(min(os.cpu_count() or 1, MAX_THREADS))
    if not wanted.isdecimal() or int(wanted) < 1:
        raise CubelensError(f"CUBELENS_THREADS must be a whole number above 0, not {wanted!r}.")
    return int(wanted)


def map_threads(function: Callable[[Item], Result], items: Sequence[Item], progress: Progress = SILENT) -> list[Result]:
    """Return `function` of each item, in the items' order, computed on the worker threads."""
    progress.report(0)
    results, is_over = [], False
    with serial_blas(), giving_up_when(lambda _: is_over or progress.cancelled):
        in_place = len(items) == 1 or threading.current_thread().name.startswith(THREAD_NAME)
        futures = [] if in_place else [_pool().submit(copy_context().run, function, item) for item in items]
        try:
            for result in map(function, items) if in_place else map(_result, futures):
                results.append(result)
                progress.report(len(results) / len(items))
        finally:
            is_over = True  # after an error or Ctrl+C, no block may go on waiting for a plugin
            wait([future for future in futures if not future.cancel()])
    return results


def map_reporting(
    function: Callable[[Item, Progress], Result], items: Sequence[Item], progress: Progress
) -> list[Result]:
    """Run a few long tasks as `map_threads` does, and give each a `Progress` of its own to report to."""
    done = [0.0] * len(items)

    def task(index: int) -> Result:
        def note(fraction: float, _: str) -> None:
            done[index] = fraction
            progress.report(sum(done) / len(done))

        return function(items[index], Progress(note))

    return map_threads(task, range(len(items)), progress.muted())


def ends_within(future: Future[Result], seconds: float) -> bool:
    """Wait for up to `seconds`, and return whether the future has ended."""
    try:
        future.exception(seconds)
    except TimeoutError:
        return False
    return True


def _result(future: Future[Result]) -> Result:
    """Return a future's result. It waits in short spells, because on Windows Ctrl+C does not interrupt a wait."""
    while not ends_within(future, POLL_SECONDS):
        pass
    return future.result()


def _pool() -> ThreadPoolExecutor:
    """Return the calling thread's own pool, so that the viewer never queues behind a job.

    The pool is kept, because each new thread gets a heap of its own, and memory would creep up from scan to scan.
    """
    wanted = os.getpid(), thread_count()
    if getattr(_own, "made_for", None) != wanted:
        _own.made_for, _own.pool = wanted, ThreadPoolExecutor(wanted[1], THREAD_NAME)
    return _own.pool


def slices(length: int, size: int) -> list[slice]:
    """Return consecutive slices of at most `size` that cover `length`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
