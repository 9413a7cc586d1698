"""Remakes the pictures in docs/images from the real window: python docs/screenshots.py"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile
from PySide6.QtCore import QEventLoop, QSettings, QTimer
from PySide6.QtWidgets import QApplication

from cubelens.engine.comparison.models import import_truth
from cubelens.engine.core.geometry import Geometry
from cubelens.engine.demo.scene import MATERIALS
from cubelens.engine.demo.writing import LAB_TABLE, TRAYS, write_demo
from cubelens.engine.report.legend import PALETTE
from cubelens.gui.analyses.comparison.window import ComparisonWindow
from cubelens.gui.shell.window import MainWindow
from cubelens.gui.state.workers import Worker
from cubelens.gui.workflows.batch_window import BatchWindow
from cubelens.gui.workflows.export_dialog import ExportDialog
from cubelens.gui.workflows.layout_dialog import LayoutDialog
from cubelens.gui.workflows.opening import open_paths

IMAGES = Path(__file__).parent / "images"
COLOURS = dict(zip(MATERIALS, (PALETTE[9], PALETTE[2], PALETTE[4], PALETTE[6], PALETTE[11], PALETTE[5]), strict=True))


def wait(window):
    loop, timer = QEventLoop(), QTimer(interval=300)
    timer.timeout.connect(lambda: any(worker.busy for worker in window.findChildren(Worker)) or loop.quit())
    timer.start()
    loop.exec()


def name_clusters(workspace, demo):
    """As a user would after a look at the image; here, from the simulation's truth."""
    truth, run = tifffile.imread(demo / "truth" / f"{TRAYS[0]}_materials.tif"), workspace.run
    labels = run.scans[0].labels
    names = [MATERIALS[np.bincount(truth[labels == label]).argmax() - 1] for label in range(1, labels.max() + 1)]
    legend = [
        replace(entry, name=name, colour=COLOURS[name]) for entry, name in zip(run.model.legend, names, strict=True)
    ]
    legend[names.index("Tray")] = replace(legend[names.index("Tray")], hidden=True)
    workspace.edit("Rename cluster", workspace.experiment.with_run(run.with_legend(tuple(legend))))


def main(scratch):
    app = QApplication([])
    app.setStyle("Fusion")
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(scratch))
    write_demo(scratch / "demo")
    window = MainWindow()
    window.showNormal()
    window.resize(1366, 800)
    open_paths(window.workspace, [scratch / "demo"])
    wait(window)
    window.workspace.point_at((55, 55))
    wait(window)
    window.grab().save(str(IMAGES / "opened.png"))
    window.cluster.run_button.click()
    wait(window)
    name_clusters(window.workspace, scratch / "demo")
    window.workspace.point_at((55, 55))
    wait(window)
    window.grab().save(str(IMAGES / "window.png"))
    window.tabs.show_page("Map")
    window.mapping.run_button.click()
    wait(window)
    window.workspace.point_at((55, 55))
    wait(window)
    window.grab().save(str(IMAGES / "lattice.png"))
    truth = import_truth(window.workspace.cube, scratch / "demo" / "truth" / f"{TRAYS[0]}_materials.tif")
    window.workspace.edit("Import", window.workspace.experiment.with_run(truth))
    window.runs.setCurrentItem(window.runs.topLevelItem(2))
    window.compare.measures.click()
    wait(window)
    (study := window.findChild(ComparisonWindow)).grab().save(str(IMAGES / "comparison.png"))
    study.close()
    window.objects.find_button.click()
    wait(window)
    window.workspace.edit_chosen("Size", lambda scan: replace(scan, geometry=Geometry(sample_size=0.5, line_size=0.5)))
    QSettings().setValue("export/place", "~/Documents/Cubelens")
    window.commands.export_bundle.trigger()
    wait(window)
    (dialog := window.findChild(ExportDialog)).grab().save(str(IMAGES / "bundle.png"))
    dialog.close()
    window.commands.batch.trigger()
    (batch := window.findChild(BatchWindow)).scans.setText(str(scratch / "demo"))
    batch.results.setText(str(scratch / "results"))
    batch.start.click()
    wait(window)
    batch.scans.setText("~/Captures")
    batch.results.setText("~/Documents/Cubelens/Batch")
    batch.grab().save(str(IMAGES / "batch.png"))
    batch.close()
    window.projects.open_paths([scratch / "demo" / LAB_TABLE])
    wait(window)
    window.associate.columns.itemClicked.emit(window.associate.columns.topLevelItem(1), 0)
    window.associate.run_button.click()
    wait(window)
    window.grab().save(str(IMAGES / "association.png"))
    np.save(scratch / "tray.npy", window.workspace.cube.read(bands=slice(10, -10)).transpose(2, 0, 1))
    window.projects.open_paths([scratch / "tray.npy"])
    wait(window)
    (dialog := window.findChild(LayoutDialog)).axes.choose("byx")
    dialog.wavelengths.give("450-950")
    wait(window)
    dialog.grab().save(str(IMAGES / "layout.png"))
    window.close()


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
