"""Saves a change to copies of a project, in a process that kills itself at the 1st, 2nd, 3rd... step on disk."""

import io
import itertools
import os
import shutil
import signal
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import cubelens
from cubelens.engine.project.folder import Project
from cubelens.engine.selection.regions import Region
from cubelens.plugins.registry import make_plugin


def save_until(step, project, experiment):
    steps = itertools.count()

    def maybe_die():
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    class PiecemealWrites(io.FileIO):
        def write(self, data):
            data = bytes(data)
            for start in range(0, len(data), 4096):
                super().write(data[start : start + 4096])
                maybe_die()
            return len(data)

    def open_piecemeal(path, mode="r", encoding=None, **_):
        file = PiecemealWrites(path, mode.replace("b", ""))
        return file if "b" in mode else io.TextIOWrapper(file, encoding)

    Path.open = open_piecemeal
    sys.addaudithook(lambda event, _: maybe_die() if event == "open" or event.startswith(("os.r", "os.mk")) else None)
    project.save(experiment)


def main(original, copies):
    new_run = cubelens.split_cluster(cubelens.load_project(original).runs[2], 1)
    # Reading takes far longer than saving, so the project is read once, and every child inherits what was read.
    folder = shutil.copytree(original, copies / "saving")
    opened = Project(folder)
    experiment = opened.read(make_plugin).experiment
    opened.save(experiment)
    opened.close()
    before = folder.rename(copies.with_name("before"))
    scan = replace(experiment.scans[0], regions=(Region.of("new", "#ffffff", np.eye(10, 16) > 0),), objects=None)
    changed = experiment.with_scans(scan).with_run(new_run).without_run(experiment.runs[2].id)
    rehearsal = Project(copies.with_name("rehearsal"))  # fills the caches that each child would otherwise fill again
    rehearsal.save(changed)
    rehearsal.close()
    for step in itertools.count():
        shutil.copytree(before, folder)
        if (child := os.fork()) == 0:
            project = Project(folder)  # the child takes the lock itself, and dies holding it
            project._known = opened._known
            save_until(step, project, changed)
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        folder.rename(copies / f"{step:04}")
        if status != -signal.SIGKILL:
            return status
    return None


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
