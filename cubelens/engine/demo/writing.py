"""Writing the demo: the captures, a lab table and the ground truth."""

import shutil
from pathlib import Path

import numpy as np
import tifffile
from scipy.ndimage import gaussian_filter

from cubelens.engine.core.files import move, refuse_existing, scratch_folder
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.demo import scene
from cubelens.engine.demo.camera import Camera
from cubelens.engine.export.tables import write_csv

TRAYS = tuple(f"simulated_tray_{number}" for number in range(1, 5))
LAB_TABLE = "simulated_lab_values.csv"
CONTENTS = (*TRAYS, LAB_TABLE, "truth", "SIMULATED.txt")
LENS_BLUR = 0.35  # pixels

ABOUT = f"""\
Everything in this folder is simulated by Cubelens. Nothing was measured.

simulated_tray_N/       raw captures in Specim's layout, with white and dark references
{LAB_TABLE}
                        per leaf: chlorophyll in ug/cm2 and water in % of fresh weight; ids run in reading order
truth/*_materials.tif   {", ".join(f"{label} {name.lower()}" for label, name in enumerate(scene.MATERIALS, 1))}
truth/*_leaves.tif      each leaf's number; 0 elsewhere
truth/*_chlorophyll.tif chlorophyll of each pixel
truth/*_light.tif       the share of full light that falls on each pixel
"""


def write_demo(folder: Path, progress: Progress = SILENT) -> None:
    """Write the demo into `folder`, replacing nothing. The files appear only once all of them are written."""
    refuse_existing(folder, CONTENTS)
    with scratch_folder(folder) as scratch:
        _simulate(scratch, progress)
        for name in CONTENTS:
            move(scratch / name, folder / name)


def cached_demo(folder: Path, progress: Progress = SILENT) -> list[Path]:
    """Return the paths of the demo's trays in a cache folder, writing them first unless all are there.

    An incomplete folder is deleted, so `folder` must belong to Cubelens.
    """
    if not all((folder / name).exists() for name in CONTENTS):
        shutil.rmtree(folder, ignore_errors=True)
        write_demo(folder, progress)
    return [folder / name for name in TRAYS]


def _simulate(folder: Path, progress: Progress) -> None:
    rng = np.random.default_rng(0)
    camera = Camera(scene.SHAPE[1], rng)
    (folder / "truth").mkdir()
    rows: list[list[object]] = [["id", "genotype", "chlorophyll", "water"]]
    for index, name in enumerate(TRAYS):
        step = progress.step(index, len(TRAYS), "Simulating the demo")
        step.report(0)
        tray = scene.Tray(rng)
        step.report(0.2)
        lit = gaussian_filter(tray.reflectance() * tray.light[..., None], LENS_BLUR, axes=(0, 1), radius=1)
        step.report(0.6)
        camera.capture(folder / name, lit)
        truth: dict[str, np.ndarray] = {
            "materials": tray.materials,
            "leaves": tray.leaf_numbers,
            "chlorophyll": tray.chlorophyll,
            "light": tray.light.astype(np.float32),
        }
        for kind, image in truth.items():
            tifffile.imwrite(folder / "truth" / f"{name}_{kind}.tif", image, compression="zlib")
        for number, leaf in enumerate(tray.leaves, 1):
            rows.append([f"{name}_{number:02}", leaf.genotype, leaf.chlorophyll, leaf.water])
    write_csv(folder / LAB_TABLE, rows)
    (folder / "SIMULATED.txt").write_text(ABOUT, encoding="utf-8")
