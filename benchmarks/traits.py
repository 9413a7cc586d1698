"""The trait table's time and memory over more objects and more scans, and the window's longest stalls with it.

The scans are simulated trays of seeds. The peer is a lab's own script: NumPy, scikit-image's region table and pandas.
The window's part needs a display.
"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import best_times, describe_machine
from PySide6.QtCore import Qt
from skimage.measure import regionprops_table
from window import spin

import cubelens
from cubelens.engine.model.trait_choice import IndexTrait, TraitChoice
from cubelens.engine.selection.indices import NAMED_INDICES
from cubelens.gui.shell.app import start_application

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.gui.user import User
from tests.helpers import write_envi

WAVELENGTHS, PITCH = np.linspace(400, 1000, 112), 24
SIZES = {"500 objects": (10, 5, 10), "5,000 objects": (10, 20, 25), "20 scans": (20, 5, 5), "200 scans": (200, 5, 5)}
"""The numbers of scans, and of rows and columns in each."""
INDICES, SHAPES = {"NDVI": (800, 670), "NDRE": (790, 720), "PRI": (531, 570)}, ["length", "width", "perimeter"]


def write_trial(folder, scans, rows, columns):
    """Write half of the scans for each of two days, and a long sheet. Return the scans' headers."""
    rng, (y, x) = np.random.default_rng(0), np.indices((rows * PITCH + 8, columns * PITCH + 8)) - 4
    seed = (np.hypot(y % PITCH - 12, (x % PITCH - 12) * 1.3) < 9).astype(int)
    leaf = 0.06 + 0.4 / (1 + np.exp((715 - WAVELENGTHS) / 12))
    materials, headers, sheet = 1e4 * np.array([np.full(112, 0.05), leaf, 0.1 + WAVELENGTHS / 5000]), [], []
    noise = rng.normal(0, 20, (*seed.shape, 112))
    for number in range(scans):
        day, tray = 3 * (number % 2), number // 2
        scene = materials[seed * (1 + (rng.random(seed.shape) < 0.1))] + np.roll(noise, number, axis=2)
        stem = folder / f"day_{day}" / f"tray_{tray}"
        headers.append(write_envi(stem, scene, wavelength=WAVELENGTHS, reflectance_scale_factor=10000))
        sheet += [
            (day, tray, n + 1, f"P{tray}-{n // 5}", "ab"[n // 5 % 2], rng.normal(40, 4)) for n in range(rows * columns)
        ]
    titles = ["day", "tray", "place", "plant", "genotype", "chlorophyll"]
    pd.DataFrame(sheet, columns=titles).round(2).to_csv(folder / "sheet.csv", index=False)
    return headers


def own_script(headers, objects, run, sheet):
    """Make the same columns by hand, reading only the bands that are needed."""
    tables = []
    for header, found, result in zip(headers, objects, run.scans, strict=True):
        labels = found.labels
        stored = np.memmap(header.with_suffix(".raw"), "<u2", "r", shape=(len(labels), 112, labels.shape[1]))
        band = lambda nm: stored[:, np.abs(WAVELENGTHS - nm).argmin()] / 1e4  # noqa: B023, E731
        images = [(band(a) - band(b)) / (band(a) + band(b)) for a, b in INDICES.values()]
        images += [result.labels == label for label in range(1, 4)]
        wanted = ["label", "area", "axis_major_length", "axis_minor_length", "perimeter_crofton", "intensity_mean"]
        table = pd.DataFrame(regionprops_table(labels, np.dstack(images), wanted))
        tables.append(table.assign(day=int(header.parent.name[4:]), tray=int(header.stem[5:])))
    return pd.concat(tables).merge(
        pd.read_csv(sheet), left_on=["day", "tray", "label"], right_on=["day", "tray", "place"]
    )


def measure(folder, size):
    headers, sheet = write_trial(folder, *size), folder / "sheet.csv"
    cubes = list(map(cubelens.open_cube, headers))
    objects, run = list(map(cubelens.find_objects, cubes)), cubelens.cluster(cubes, 3)

    def ours():
        return cubelens.trait_table(objects, run, list(INDICES), sheet, shapes=SHAPES)

    table, theirs = ours(), own_script(headers, objects, run, sheet)
    same = table[["NDVI", "length_px", "perimeter_px", "chlorophyll"]]
    np.testing.assert_allclose(
        same, theirs[["intensity_mean-0", "axis_major_length", "perimeter_crofton", "chlorophyll"]], 1e-4
    )
    times = best_times({"ours": ours, "peer": lambda: own_script(headers, objects, run, sheet)}, turns=2)
    tracemalloc.start()
    ours()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    options = [f"--index={name}" for name in INDICES] + [f"--shape={name}" for name in SHAPES]
    start, command = time.perf_counter(), [sys.executable, "-m", "cubelens", "traits", folder, "--lab", sheet, *options]
    subprocess.run([*command, "--out", folder / "traits.csv"], check=True, capture_output=True)
    return times["ours"], times["peer"], peak / 1e6, time.perf_counter() - start


def stalls(user, folder):
    """Return the seconds and the longest stall of each thing that a user does with the table."""
    workspace, found = user.workspace, {}

    def timed(name, act):
        pending = [act]
        found[name] = spin(lambda: not (pending or workspace.busy), lambda: pending.pop()() if pending else None)

    user.choose("New project")
    user.drop(folder)
    user.cluster({"Clusters": 3})
    user.find_objects()
    table, count = user.find("trait table"), len(workspace.traits.table.places)
    timed("joining the sheet", lambda: user.drop(folder / "sheet.csv", wait=False))
    indices = tuple(IndexTrait(name, NAMED_INDICES[name]) for name in INDICES)
    timed("adding columns", lambda: workspace.edit_traits("", TraitChoice(shapes=tuple(SHAPES), indices=indices)))
    user.find(table)
    timed("sorting by id", lambda: table.sortByColumn(0, Qt.SortOrder.DescendingOrder))
    timed("scrolling", lambda: (table.scrollToBottom(), table.viewport().repaint()))
    timed("picking a row", lambda: table.selectRow(count // 2))
    torn = workspace.experiment.with_entries(workspace.selection.objects, lambda item: replace(item, excluded="torn"))
    timed("excluding", lambda: workspace.edit("", torn))
    field = user.find("Filter")
    timed("filtering", lambda: (field.setText("day = 3, NDVI > 0"), field.returnPressed.emit()))
    timed("selecting all", table.selectAll)
    table.clearSelection()
    field.clear()
    user.begin("groups")
    timed("comparing groups", user.find("Compare groups").click)
    for tab in ("Spectra", "All traits", "Pictures"):
        timed(tab, user.find(tab).click)
    return found


def main(scratch):
    print(describe_machine())
    print(f"{'':14}seconds  x the script's speed     MB  command, with finding objects")
    results = {}
    for name, size in SIZES.items():
        results[name] = ours, peer, peak, command = measure(scratch / name, size)
        print(f"{name:14}{ours:7.2f}{peer / ours:22.1f}{peak:7.1f}{command:9.1f}")
    for small, large in (list(SIZES)[:2], list(SIZES)[2:]):
        growth = np.divide(results[large], results[small])
        print(f"From {small} to {large}: {growth[0]:.1f} x the time, {growth[2]:.1f} x the memory")

    os.environ |= {name: str(scratch) for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME")}
    start_application()
    user = User()
    timings = {name: stalls(user, scratch / name) for name in SIZES}
    print(f"\n{'seconds, longest stall in ms':28}" + "".join(f"{name:>16}" for name in timings))
    for action in timings["20 scans"]:
        print(
            f"{action:28}" + "".join(f"{own[action][0]:10.2f}{1000 * own[action][1]:6.0f}" for own in timings.values())
        )
    user.quit()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
