"""The Export cube dialog, which asks what to write of the current scan, and where."""

from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QWidget

from cubelens.engine.core.files import file_name
from cubelens.engine.export.cubes import ENVI, HDF5, Crop, crop_around, export_cube
from cubelens.engine.io.raster import ALL
from cubelens.engine.selection.regions import union_of
from cubelens.engine.selection.scan import Scan
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import check_box, column, heading, text_label
from cubelens.gui.widgets.dialogs import Dialog, ask_where_to_save, dialog_buttons
from cubelens.gui.widgets.forms import ChoiceBox, Form
from cubelens.gui.workflows.exporting import with_known_suffix, write_with_confirmation


class CubeExportDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace, scan: Scan) -> None:
        super().__init__(parent, "Export cube")
        self.setMinimumWidth(480)
        self._window, self._workspace, self._scan = parent, workspace, scan
        self._crops: dict[str, Crop] = {"The whole scan": (ALL, ALL)}
        if regions := workspace.picked_regions:
            self._crops["Around the selected regions"] = crop_around(union_of(regions))
        if scan.objects and (picked := workspace.picked_objects):
            self._crops["Around the selected objects"] = crop_around(
                np.isin(scan.objects.footprints.array, np.add(picked, 1))
            )
        if scan.mask.inside:
            self._crops["Around the mask"] = crop_around(scan.mask.inside.array)
        self.values = ChoiceBox({False: "Calibrated, with all bands", True: "Prepared, as analyses see them"})
        self.crop = ChoiceBox({title: title for title in self._crops})
        self.format = ChoiceBox({ENVI[0]: "ENVI", HDF5[0]: "HDF5"})
        self.masked = check_box("Leave pixels outside the mask empty")
        self.size_text = text_label(quiet=True)
        form = Form()
        form.add("Values", self.values)
        form.add("Crop", self.crop, "Select a region or pick an object first to crop to it")
        form.add("Format", self.format)
        buttons, self.confirm = dialog_buttons(self, "Save…")
        self.setLayout(column(heading(scan.name), form, self.masked, self.size_text, buttons, margin=12))
        self.masked.setVisible(scan.mask.inside is not None)
        self.crop.currentIndexChanged.connect(self._show_size)
        self._show_size()

    def accept(self) -> None:
        workspace, scan, suffix = self._workspace, self._scan, self.format.currentData()
        cube, settings = scan.masked_cube() if self.masked.isChecked() else scan.cube, workspace.experiment.preparation
        prepared, crop, window = self.values.currentData(), self._crops[self.crop.currentData()], self._window
        assert cube is not None

        def save(typed: Path, suffix: str) -> None:
            path = with_known_suffix(typed, (suffix, *ENVI, *HDF5))
            write_with_confirmation(
                window, workspace, partial(export_cube, cube, path, settings, prepared=prepared, crop=crop)
            )

        name = file_name(f"{scan.name}_{'prepared' if prepared else cube.quantity}") + suffix
        filters = f"{self.format.currentText()} (*{suffix})"
        super().accept()
        ask_where_to_save(window, "Export cube", name, save, filters=filters, confirm=False)

    def _show_size(self) -> None:
        crop = self._crops[self.crop.currentData()]
        lines, samples = (len(range(side)[part]) for side, part in zip(self._scan.shape, crop, strict=True))
        self.size_text.setText(f"{lines:,} lines × {samples:,} samples, not turned or flipped. Invalid values are NaN.")
