"""Plugins that hang or crash."""

import os
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
PLUGIN = """\
import ctypes, os, threading, time
from pathlib import Path
import numpy as np
from cubelens.plugins import Measure, parameter
{top}
class Mine(Measure):
    id, label = "{id}", "{id}".title()
    weight: float = parameter(1.0, label="Weight")
    def pairwise(self, x, w):
        if Path(__file__).with_name("hang").exists():
            Path(__file__).with_name("hanging").touch()
            {hang}
        return self.weight * np.abs(x[:, None] - w).sum(axis=2)
"""
BLOCK, SPIN = "threading.Event().wait()", "while True: pass"


def write_plugin(folder, name="mine", top="", hang=BLOCK):
    """Write a plugin whose calls hang while `folder` holds a file named hang, and first make one named hanging."""
    folder.mkdir(parents=True, exist_ok=True)
    (path := folder / f"{name}.py").write_text(PLUGIN.format(id=name, top=top, hang=hang))
    return path


def environment(folder):
    """Return the environment for a process that sees only the plugins in `folder`, and keeps its settings beside it."""
    homes = dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"), str(folder.parent))
    return {**os.environ, **homes, "CUBELENS_PLUGINS": str(folder), "PYTHONPATH": str(ROOT)}


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
