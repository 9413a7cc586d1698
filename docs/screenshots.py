"""Remake the pictures in docs/images from the real window: python docs/screenshots.py [TOUR...]

The tours are the functions in `TOURS`, and with no name all of them are run. All that they show is simulated.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import platformdirs
import tifffile
from PIL import Image
from PySide6.QtCore import QSettings

from cubelens.engine.demo.scene import MATERIALS
from cubelens.engine.demo.writing import LAB_TABLE, TRAYS, write_demo
from cubelens.gui.shell.app import start_application
from tests.gui.tutorial import follow_tutorial
from tests.gui.user import User
from tests.plugins.guide import BASELINE, WASSERSTEIN, ZARR

IMAGES = Path(__file__).parent / "images"
LEAF = (55, 55)


class Photographer(User):
    def photograph(self, name, view=None):
        self.screenshot(view)  # thumbnails are made only once they have been painted blank
        settled = time.monotonic() + 1
        self.wait_until(lambda: time.monotonic() > settled)
        self.wait()
        self.screenshot(view).save(str(IMAGES / f"{name}.png"))

    def dismiss_notices(self):
        for strip in self.find("notices").strips():
            strip.dismiss()


def first_result(user, scratch):
    """Show what a new user sees after opening the demo and pressing Run, with nothing else done."""
    user.press("Try the simulated demo")
    user.cluster()
    user.photograph("window")


def tutorial(user, scratch):
    follow_tutorial(user, scratch, user.photograph)
    user.choose("Reset layout")
    user.dismiss_notices()
    user.begin("design")
    user.find("trait table")
    user.photograph("design")
    user.find("lab table")
    user.photograph("lab_table")
    user.press("Add an index…")
    user.press("Add")
    user.click_row("trait table", 3, user.titles("trait table").index("NDVI"))
    user.photograph("traits")


def one_scan(user, scratch):
    user.drop(demo_folder(scratch) / TRAYS[0])
    user.begin("prepare")
    user.find("The file holds")
    user.press("note count")
    user.point_at(*LEAF)
    user.photograph("scans")
    user.press("note count")
    user.press("Calibration")

    user.fill({"Smooth over": 9, "Derivative": "First"})
    user.click_at(*LEAF)
    user.photograph("preparation")
    user.undo()
    user.undo()
    user.press("Clear pins")

    user.begin("teach")
    for name, start, end in (("Leaf", (50, 45), (70, 48)), ("Tray", (8, 100), (10, 200))):
        user.paint_class(name, 5)
        user.stroke(start, end)
    user.photograph("teaching")
    user.choose("Pick")

    user.choose("New project")
    user.drop(demo_folder(scratch) / TRAYS[0])
    user.run("decompose")
    user.fill({"Across": "PC2", "Up": "PC3"})
    user.photograph("exploring")


def trays(user, scratch):
    demo = demo_folder(scratch)
    truth = demo / "truth" / f"{TRAYS[0]}_materials.tif"
    user.drop(demo)
    user.cluster()
    materials, labels = tifffile.imread(truth), user.workspace.run.scans[0].labels
    for row in range(labels.max()):
        user.edit("legend", row, MATERIALS[np.bincount(materials[labels == row + 1]).argmax() - 1])
    user.press("Sweep…")
    user.photograph("sweep")
    user.dismiss("silhouette plot")
    user.choose("Reset layout")

    user.train_map()
    user.point_at(*LEAF)
    user.photograph("lattice")

    user.press("Import ground truth…")
    user.pick_file(truth)
    user.click_row("runs", 2)
    user.press("Measures")
    user.photograph("comparison")
    user.dismiss("comparison")

    user.fill({"Across the line": 0.5, "Along the scan": 0.5})
    user.find_objects()
    user.dismiss_notices()
    user.choose("Side by side")
    user.click_row("trait table", 1)
    user.photograph("objects")
    user.choose("Reset layout")
    user.choose("Clear the selection")

    QSettings().setValue("export/place", "~/Documents/Cubelens")
    user.choose("Export paper bundle…")
    user.photograph("bundle", "export dialog")
    user.press("Cancel")

    user.choose("Batch and watch…")
    user.fill({"Scans": demo, "Results": scratch / "results"})
    user.press("Start")
    user.wait_until(lambda: user.find("Start").isEnabled() and not user.find("batch picture").image.isNull())
    user.fill({"Scans": "~/Captures", "Results": "~/Documents/Cubelens/Batch"})
    user.photograph("batch", "batch")
    user.dismiss("batch")

    user.drop(demo / LAB_TABLE)
    user.predict("chlorophyll")
    user.dismiss_notices()
    user.find("image")
    user.photograph("association")
    user.press("Show how it did")
    user.photograph("calibration")


def index(user, scratch):
    user.drop(demo_folder(scratch) / TRAYS[0])
    user.press("Remove background")
    user.show("Index")
    user.dismiss_notices()
    user.photograph("index")


def dialogs(user, scratch):
    user.drop(demo_folder(scratch) / TRAYS[0])
    np.save(scratch / "tray.npy", user.workspace.cube.read(bands=slice(10, -10)).transpose(2, 0, 1))
    user.drop(scratch / "tray.npy")
    axes = user.find("Axes")
    user.enter(axes, axes.itemText(axes.findData("byx")))
    user.find("Wavelengths").submit("450-950")
    user.photograph("layout", "layout dialog")
    user.dismiss("layout dialog")

    (scratch / "data" / "plugins").mkdir(parents=True)
    for name, text in {"baseline": BASELINE, "wasserstein": WASSERSTEIN, "zarr_reader": ZARR}.items():
        (scratch / "data" / "plugins" / f"{name}.py").write_text(text, "utf-8")
    user.choose("Plugins…")
    user.press("Reload")
    user.click_row("plugins", user.names("plugins").index("Wasserstein"))
    user.press("Try on this scan")
    user.photograph("plugins", "plugin window")
    user.press("Close")


TOURS = {tour.__name__: tour for tour in (first_result, tutorial, one_scan, trays, index, dialogs)}


def demo_folder(scratch):
    if not (folder := scratch / "demo").exists():
        write_demo(folder)
    return folder


def hide_own_work(scratch):
    """Give the application empty folders and settings, as a new user has."""
    for kind in ("data", "cache"):
        setattr(platformdirs, f"user_{kind}_path", lambda *_, kind=kind, **__: scratch / kind)
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(scratch))


def reduce_colours(path):
    """Store a picture with 256 colours, since the pictures ship in the application."""
    with Image.open(path) as image:
        if image.mode == "P":
            return
        reduced = image.convert("RGB").quantize(
            method=Image.Quantize.MAXCOVERAGE, kmeans=2000, dither=Image.Dither.NONE
        )
    reduced.save(path, optimize=True)


def main(names):
    app = start_application()
    for name in names or TOURS:
        with tempfile.TemporaryDirectory() as folder:
            hide_own_work(Path(folder))
            user = Photographer(size=(1366, 768))
            TOURS[name](user, Path(folder))
            user.quit()
    app.quit()
    for path in IMAGES.glob("*.png"):
        reduce_colours(path)


if __name__ == "__main__":
    main(sys.argv[1:])
