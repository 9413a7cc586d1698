"""From a simulated tray's files to the mean spectrum of each leaf, beside the usual script.

python benchmarks/objects.py
"""

import tempfile
from pathlib import Path

import numpy as np
import spectral
from measuring import best_times, describe_machine
from skimage.filters import threshold_otsu
from skimage.measure import label, regionprops

import cubelens
from cubelens.engine.demo.writing import TRAYS, write_demo
from cubelens.engine.selection.summary import summarise


def with_cubelens(folder):
    cube = cubelens.open_cube(folder)
    objects = cubelens.find_objects(cube)
    return summarise(cube, objects.labels, len(objects.ids)).means


def with_a_script(folder):
    scan, white, dark = (
        np.asarray(
            spectral.open_image(str(folder / "capture" / f"{prefix}{folder.name}.hdr")).open_memmap(), np.float32
        )
        for prefix in ("", "WHITEREF_", "DARKREF_")
    )
    with np.errstate(all="ignore"):
        cube = (scan - dark.mean(axis=0)) / (white.mean(axis=0) - dark.mean(axis=0))
    brightness = np.nan_to_num(cube[..., 75], posinf=0, neginf=0)
    parts = regionprops(label(brightness > threshold_otsu(brightness)))
    return [cube[tuple(part.coords.T)].mean(axis=0) for part in parts if part.area >= 50]


def main():
    with tempfile.TemporaryDirectory() as folder:
        write_demo(Path(folder))
        tray = Path(folder) / TRAYS[0]
        pipelines = {"Cubelens": with_cubelens, "NumPy + Otsu": with_a_script}
        seconds = best_times({name: lambda run=run: run(tray) for name, run in pipelines.items()})
        print(describe_machine())
        for name, own in seconds.items():
            print(f"{name:16}{own:7.3f} s  {own / seconds['Cubelens']:5.2f} x  {len(pipelines[name](tray))} objects")


if __name__ == "__main__":
    main()
