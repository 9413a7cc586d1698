"""Remake the pictures in docs/images from the real window: python docs/screenshots.py"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import platformdirs
import tifffile
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication

from cubelens.engine.demo.scene import MATERIALS
from cubelens.engine.demo.writing import LAB_TABLE, TRAYS, write_demo
from tests.gui.user import User
from tests.plugins.guide import BASELINE, WASSERSTEIN, ZARR

IMAGES = Path(__file__).parent / "images"


def name_clusters(workspace, demo):
    """Name the clusters from the simulation's truth, as a user would after a look at the image."""
    truth, run = tifffile.imread(demo / "truth" / f"{TRAYS[0]}_materials.tif"), workspace.run
    labels = run.scans[0].labels
    names = [MATERIALS[np.bincount(truth[labels == label]).argmax() - 1] for label in range(1, labels.max() + 1)]
    legend = tuple(replace(entry, name=name) for entry, name in zip(run.model.legend, names, strict=True))
    workspace.edit("Rename cluster", workspace.experiment.with_run(run.with_legend(legend)))


def main(scratch):
    app = QApplication([])
    app.setStyle("Fusion")
    for kind in ("data", "cache"):  # so that no work of whoever runs this shows
        setattr(platformdirs, f"user_{kind}_path", lambda *_, kind=kind, **__: scratch / kind)
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(scratch))
    write_demo(demo := scratch / "demo")
    user = User(size=(1366, 768))

    def photograph(name, view=None):
        user.screenshot(view).save(str(IMAGES / f"{name}.png"))

    user.drop(demo)
    user.point_at(55, 55)
    photograph("opened")

    user.cluster()
    name_clusters(user.workspace, demo)
    user.point_at(55, 56)  # the pointer must move for the readout to name the cluster
    photograph("window")

    user.begin("teach")
    for name, start, end in (("Leaf", (50, 45), (70, 48)), ("Tray", (8, 100), (10, 200))):
        user.paint_class(name, 5)
        user.stroke(start, end)
    photograph("teaching")
    while len(user.workspace.experiment.runs) > 1 or user.workspace.scan.regions:
        user.undo()
    user.choose("Pick")

    user.train_map()
    user.point_at(55, 55)
    photograph("lattice")

    user.press("Import ground truth…")
    user.pick_file(demo / "truth" / f"{TRAYS[0]}_materials.tif")
    user.click_row("runs", 2)
    user.press("Measures")
    photograph("comparison")
    user.dismiss("comparison")

    user.fill({"Across the line": 0.5, "Along the scan": 0.5})
    user.find_objects()
    QSettings().setValue("export/place", "~/Documents/Cubelens")
    user.choose("Export paper bundle…")
    photograph("bundle", "export dialog")
    user.press("Cancel")

    user.choose("Batch and watch…")
    user.fill({"Scans": demo, "Results": scratch / "results"})
    user.press("Start")
    user.wait_until(lambda: user.find("Start").isEnabled() and not user.find("batch picture").image.isNull())
    user.fill({"Scans": "~/Captures", "Results": "~/Documents/Cubelens/Batch"})
    photograph("batch", "batch")
    user.dismiss("batch")

    user.drop(demo / LAB_TABLE)
    user.predict("chlorophyll")
    user.find("image")
    photograph("association")

    np.save(scratch / "tray.npy", user.workspace.cube.read(bands=slice(10, -10)).transpose(2, 0, 1))
    user.drop(scratch / "tray.npy")
    axes = user.find("Axes")
    user.enter(axes, axes.itemText(axes.findData("byx")))
    user.find("Wavelengths").submit("450-950")
    user.wait()
    photograph("layout", "layout dialog")
    user.dismiss("layout dialog")

    user.choose("New project")
    user.drop(demo / TRAYS[0])
    (scratch / "data" / "plugins").mkdir(parents=True)
    for name, text in {"baseline": BASELINE, "wasserstein": WASSERSTEIN, "zarr_reader": ZARR}.items():
        (scratch / "data" / "plugins" / f"{name}.py").write_text(text)
    user.choose("Plugins…")
    user.press("Reload")
    user.click_row("plugins", user.names("plugins").index("Wasserstein"))
    user.press("Try on this scan")
    photograph("plugins", "plugin window")
    user.press("Close")

    user.run("decompose")
    user.fill({"Across": "PC2", "Up": "PC3"})
    photograph("exploring")

    user.choose("New project")
    user.choose("Open the simulated trial")
    user.fill({"Across the line": 0.5, "Along the scan": 0.5})
    user.cluster({"Clusters": 4})
    user.click_row("scans", 17)
    early, late = (user.workspace.run.scans[number].sizes[1:] for number in (0, 17))
    user.edit("legend", int(np.argmax(late / (early + 1))), "Lesion")
    user.find_objects()
    user.begin("design")
    photograph("design")
    user.press("Add an index…")
    user.press("Add")
    user.click_row("trait table", 3, user.titles("trait table").index("NDVI"))
    photograph("traits")
    user.choose("Clear the selection")
    user.begin("groups", {"Trait": "Lesion fraction"})
    user.press("Compare groups")
    user.press("Over time")
    photograph("groups")
    user.close()


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
