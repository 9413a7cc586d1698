"""A call that never returns can be given up."""

import signal
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import cubelens
from cubelens.engine.core.errors import Cancelled
from cubelens.engine.core.parallel import THREAD_NAME, map_threads
from cubelens.engine.core.progress import Progress, giving_up_when
from tests.helpers import striped_scene, write_capture
from tests.plugins.misbehaving import BLOCK, SPIN, environment, wait_for, write_plugin

X = np.ones((2, 3))


def in_background(function):
    """Call a function in a daemon thread, so that a test of a hang fails instead of hanging."""
    future = Future()

    def run():
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


@pytest.mark.usefixtures("no_trial")
def test_cancelling_frees_the_pool_and_blas_and_ends_an_endless_loop(plugin_folder):
    write_plugin(plugin_folder, hang=SPIN)
    measure, progress = cubelens.measure("mine"), Progress()
    (plugin_folder / "hang").touch()
    threads, blas = set(threading.enumerate()), threadpool_info()

    def work():
        with suppress(Cancelled):
            map_threads(lambda x: measure.pairwise(x, x), [X] * 20, progress)
        (plugin_folder / "hang").unlink()
        return map_threads(lambda x: measure.pairwise(x, 0 * x)[0, 0], [X, 2 * X])

    future = in_background(work)
    wait_for((plugin_folder / "hanging").exists)
    progress.cancel()
    assert future.result(60) == [3, 6]
    assert threadpool_info() == blas
    wait_for(lambda: set(threading.enumerate()) <= threads)


@pytest.mark.usefixtures("no_trial")
def test_a_measure_that_a_plugin_returns_can_be_given_up_too(plugin_folder):
    path = write_plugin(plugin_folder)
    path.write_text(path.read_text() + "    def for_bands(self, positions):\n        return Mine(weight=2)\n")
    measure = cubelens.measure("mine").for_bands(np.arange(3.0))
    assert measure == cubelens.measure("mine", weight=2)
    (plugin_folder / "hang").touch()

    def work():
        with giving_up_when(lambda _: (plugin_folder / "hanging").exists()):
            measure.pairwise(X, X)

    assert isinstance(in_background(work).exception(60), Cancelled)


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl+C cannot be sent to one process there")
@pytest.mark.parametrize(("command", "hang"), [("cluster", BLOCK), ("apply", BLOCK), ("check", BLOCK), ("load", SPIN)])
@pytest.mark.usefixtures("no_trial")  # only in this process: the command still tries its plugins
def test_ctrl_c_ends_a_command_that_waits_for_a_plugin(plugin_folder, tmp_path, command, hang):
    top = f"Path(__file__).with_name('hanging').touch()\n{hang}" if command == "load" else ""
    path = write_plugin(folder := tmp_path / "plugins", top=top, hang=hang)
    if command in ("cluster", "apply"):  # in the pool, where Ctrl+C does not reach
        in_pool = f"if threading.current_thread().name.startswith({THREAD_NAME!r}) and Path"
        path.write_text(path.read_text().replace("if Path", in_pool))
    scan, out = write_capture(tmp_path, np.tile(striped_scene(3)[0], (12, 8, 1))), tmp_path / "out"
    if command == "apply":
        write_plugin(plugin_folder)
        cubelens.save_model(
            cubelens.cluster(write_capture(tmp_path, striped_scene(3)[0], "small"), 3, "mine").model,
            tmp_path / "model.h5",
        )
    (folder / "hang").touch()
    arguments = {
        "apply": ["apply", tmp_path / "model.h5", scan, "--out", out],
        "check": ["plugins", "check", "mine"],
    }.get(command, ["cluster", scan, "--measure", "mine", "--out", out])
    # A test run in the background hands down an ignored SIGINT.
    code = "import signal, runpy; signal.signal(2, signal.default_int_handler); runpy.run_module('cubelens')"
    process = subprocess.Popen(
        [sys.executable, "-c", code, *arguments], env=environment(folder), stderr=subprocess.PIPE
    )
    try:
        wait_for((folder / "hanging").exists)
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[1], process.returncode) == (b"cubelens: cancelled.\n", 130)
    finally:
        process.kill()
