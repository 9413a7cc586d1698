"""What ten times the lines, bands, objects, scans or runs cost, on simulated scans, in scripts and in the window."""

import os
import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import describe_machine, private_peak
from scans import write_scan
from window import spin

import cubelens
from cubelens.engine.lab.design import values_by_label
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.project.folder import Project
from cubelens.engine.selection.scan import Scan
from cubelens.gui.shell.app import start_application

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.gui.user import User
from tests.helpers import striped_scene, write_envi

BY_BANDS = {
    "cluster": "cubelens.cluster(scan, 6)",
    "scene-adapted": "cubelens.cluster(scan, 6, 'scene-adapted')",
    "teach": "cubelens.teach(scan, 1 + np.indices((40, 60))[1] // 20).apply(scan)",
    "lattice": "cubelens.train_map(scan).apply(scan)",
    "PCA": "cubelens.decompose(scan).values",
    "MNF": "cubelens.decompose(scan, 'mnf').values",
    "unmix": "cubelens.unmix(scan, 3).values",
}


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def report(what, few, many, remark=""):
    print(f"{what:44}{few:7.2f} s{many:7.2f} s{many / few:6.1f} x  {remark}", flush=True)


def bands(folder):
    scans = [
        write_envi(folder / str(count), 1e4 * striped_scene(3, (40, 60, count))[0].clip(0)) for count in (200, 2000)
    ]
    for name, code in BY_BANDS.items():
        times = [
            min(seconds(lambda scan=scan, code=code: exec(code, globals(), {"scan": scan})) for _ in range(2))
            for scan in scans
        ]
        peak = private_peak(f"import cubelens, numpy as np; scan = {str(scans[1])!r}; {code}")
        report(f"200 and 2,000 bands, {name}", *times, f"{peak / 1e6:.0f} MB")


def seeds(folder, rows, columns, pitch, count):
    """Write a scan of square seeds on a dark tray."""
    y, x = np.indices((rows * pitch + 4, columns * pitch + 4))
    is_seed = (y % pitch >= 4) & (x % pitch >= 4) & (y < rows * pitch) & (x < columns * pitch)
    spectra = np.array([np.full(count, 400), np.linspace(1000, 5000, count)], np.uint16)
    noise = np.random.default_rng(0).integers(0, 60, (*y.shape, 1), np.uint16) + np.arange(count, dtype=np.uint16) % 7
    header = {"wavelength": np.linspace(400, 1000, count), "reflectance_scale_factor": 10000}
    return write_envi(folder / "seeds", spectra[is_seed * 1] + noise, **header)


def in_window(user, start):
    """Return the seconds until the window has finished what `start` begins, and its longest stall."""
    first = seconds(start)
    rest, stall = spin(lambda: not user.workspace.busy)
    return first + rest, max(first, stall)


def objects(folder, user):
    again, colouring = [], []
    for rows in (14, 140):
        user.choose("New project")
        user.drop(seeds(folder / str(rows), rows, 140, 14, 8))
        user.find_objects()
        again.append(in_window(user, user.start_button("find objects").click))
        ids = user.workspace.scan.objects.ids
        assert len(ids) == rows * 140
        pd.DataFrame({"id": ids, "oil": np.arange(len(ids)) / 7}).to_csv(sheet := folder / f"{rows}.csv", index=False)
        user.drop(sheet)
        user.train_map()
        experiment = user.workspace.experiment
        colouring.append(seconds(lambda one=experiment: values_by_label(one.design, "oil", one.scans, one.runs[-1])))
    report("1,960 and 19,600 objects, finding again", again[0][0], again[1][0], f"stall {1e3 * again[1][1]:.0f} ms")
    report("1,960 and 19,600 objects, lab colours", *colouring)


def lines(folder, user):
    picks = []
    for rows in (20, 200):
        user.choose("New project")
        user.drop(seeds(folder / str(rows), rows, 4, 100, 100))
        user.find_objects()
        picks.append(in_window(user, lambda: user.workspace.pointer.pick((150, 150))))
    report("2,000 and 20,000 lines, picking an object", picks[0][0], picks[1][0], f"stall {1e3 * picks[1][1]:.0f} ms")


def projects(folder, user):
    first, times = write_scan(folder / "first", 50).parent, []
    for count in (5, 50):
        copies = [shutil.copytree(first, folder / str(count) / str(n), copy_function=os.link) for n in range(count)]
        cubes = [cubelens.open_cube(copy).renamed(copy.name) for copy in copies]
        model = cubelens.cluster(cubes[0], 6).model
        runs = [replace(model).apply(cube) for cube in cubes * 2]
        project = Project.create(folder / f"{count}.cubelens")
        project.save(Experiment(tuple(map(Scan.of, cubes)), tuple(runs)))
        project.close()
        user.choose("New project")
        times.append(in_window(user, lambda project=project: user.drop(project.folder, wait=False)))
        assert len(user.workspace.experiment.runs) == 2 * count
    report("5 and 50 scans with 2 runs each, reopening", times[0][0], times[1][0], f"stall {1e3 * times[1][1]:.0f} ms")


def main(scratch, wanted):
    print(describe_machine())
    os.environ |= {name: str(scratch) for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME")}
    if "bands" in wanted:
        bands(scratch / "bands")
    start_application()
    user = User()
    for measure in (objects, lines, projects):
        if measure.__name__ in wanted:
            measure(scratch / measure.__name__, user)
    user.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), sys.argv[1:] or ["bands", "objects", "lines", "projects"])
