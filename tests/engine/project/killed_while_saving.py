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
from cubelens.plugins.registry import make_measure


def save_until(step, folder, new_run):
    project = Project(folder)
    experiment = project.read(make_measure).experiment
    scan = replace(experiment.scans[0], regions=(Region.of("new", "#ffffff", np.eye(10, 16) > 0),), objects=None)
    project.save(experiment)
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
    project.save(experiment.with_scans(scan).with_run(new_run).without_run(experiment.runs[2].id))


def main(original, copies):
    new_run = cubelens.split_cluster(cubelens.load_project(original).runs[2], 1)
    for step in itertools.count():
        folder = shutil.copytree(original, copies / f"{step:04}")
        if (child := os.fork()) == 0:
            save_until(step, folder, new_run)
            os._exit(0)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            return status
    return None


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
