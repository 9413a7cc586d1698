"""What every benchmark shares."""

import contextlib
import os
import platform
import subprocess
import sys
import time
import timeit
from pathlib import Path

import numpy as np
import psutil
from threadpoolctl import threadpool_info


def best_times(works, turns=3):
    """Return the least time of each function by name. They take turns, so that all meet the same load."""
    times = {name: [] for name in works}
    for name in list(works) * turns:
        time.sleep(0.5)  # lets the last one's threads stop spinning
        times[name].append(best_in_a_row(works[name], rounds=2))
    return {name: min(own) for name, own in times.items()}


def best_in_a_row(work, rounds=7):
    """Return the least time of a function that is run again and again, with no pause.

    A virtual machine may hand idle memory back to its host. After a pause, a peer that loads a whole scan then takes
    three times as long, through no fault of its own.
    """
    return min(timeit.repeat(work, number=1, repeat=rounds))


def private_peak(code):
    """The most bytes, other than file-backed ones, that a fresh Python holds while running `code`."""
    peak = 0
    with subprocess.Popen([sys.executable, "-c", code]) as child:
        process = psutil.Process(child.pid)
        while child.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                memory = process.memory_info()
                peak = max(peak, memory.rss - getattr(memory, "shared", 0))
            time.sleep(0.001)
    if child.returncode:
        raise SystemExit(f"Failed: {code}")
    return peak


def describe_machine():
    kernels = sorted({pool["architecture"] for pool in threadpool_info() if pool.get("architecture")})
    return (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, "
        f"NumPy {np.__version__}, BLAS kernels {', '.join(kernels)}"
    )


def real_data():
    if not (folder := os.environ.get("CUBELENS_TEST_DATA")):
        raise SystemExit("Set CUBELENS_TEST_DATA; docs/development.md lists the data.")
    return Path(folder)
