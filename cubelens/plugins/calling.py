"""Calling plugin code so that the caller can give up on it.

The call runs in a daemon thread while the caller waits. A caller that gives up unwinds as usual, and so releases its
locks, BLAS limits and scratch folders. The thread that is left behind holds none of them, and nobody reads its result.
"""

import ctypes
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from cubelens.engine.core.errors import Cancelled
from cubelens.engine.core.parallel import POLL_SECONDS, ends_within
from cubelens.engine.core.progress import should_give_up

Result = TypeVar("Result")

GRACE_SECONDS = 0.5  # a working plugin returns by itself in this time, which is safer than being interrupted

_thread_state = threading.local()


def call_plugin(name: str, function: Callable[[], Result]) -> Result:
    """Call `function` and return its result, or raise `Cancelled` once the work that waits for it gives up."""
    if isinstance(threading.current_thread(), _PluginThread):
        return function()
    if not (hasattr(_thread_state, "runner") and _thread_state.runner.thread.is_alive()):  # no thread survives a fork
        _thread_state.runner = _Runner()
    start, future = time.monotonic(), Future[Result]()
    try:
        _thread_state.runner.thread.calls.put((partial(copy_context().run, function), future))
        while not should_give_up(time.monotonic() - start):
            if ends_within(future, POLL_SECONDS):
                return future.result()
        raise Cancelled(f"The plugin {name} did not return, so the work was given up.")
    finally:
        if not ends_within(future, GRACE_SECONDS):
            vars(_thread_state).pop("runner").abandon()


class _Abandoned(BaseException):
    """This unwinds a call that nobody waits for. It is not an `Exception`, so that the plugin does not catch it."""


class _PluginThread(threading.Thread):
    def __init__(self) -> None:
        # The name begins with the caller's, by which `map_threads` knows that the cores are already in use.
        super().__init__(name=f"{threading.current_thread().name}-plugin", daemon=True)
        self.calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()

    def run(self) -> None:
        with suppress(_Abandoned):
            while call := self.calls.get():
                _run_into_future(*call)
                del call  # it holds large arrays


class _Runner:
    """A runner owns the plugin thread of one calling thread, and ends it when the calling thread ends."""

    def __init__(self) -> None:
        self.thread = _PluginThread()
        self.thread.start()
        self._end_thread = weakref.finalize(self, self.thread.calls.put, None)

    def abandon(self) -> None:
        """Interrupt the call at its next line of Python, since an endless loop would slow every other thread."""
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self.thread.ident or 0), ctypes.py_object(_Abandoned))
        self._end_thread()


def _run_into_future(function: Callable[[], Result], future: Future[Result]) -> None:
    try:
        future.set_result(function())
    except BaseException as error:
        future.set_exception(error)
