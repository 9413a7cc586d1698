"""The references and reading options of the current scan."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtWidgets import QLineEdit, QWidget

from cubelens.engine.core.packed import PackedImage
from cubelens.engine.io.certificate import read_certificate
from cubelens.engine.io.read_options import ReadOptions
from cubelens.engine.io.reference_names import role_name
from cubelens.engine.io.source import ROLES, Source
from cubelens.engine.selection.regions import union_of
from cubelens.engine.selection.scan import Scan
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import Memo, action, as_widget, column, enable, text_label, tooltip
from cubelens.gui.widgets.dialogs import ask_for_paths
from cubelens.gui.widgets.forms import Collapsible, Form, ParameterForm
from cubelens.gui.widgets.theme import set_icon
from cubelens.gui.workflows.reopening import reopen


class PickedField(QLineEdit):
    """Shows what was picked, with a button to pick another and one to use none."""

    def __init__(self, picture: str, tip: str, pick: Callable[[], object], drop: Callable[[], object]) -> None:
        super().__init__(readOnly=True, placeholderText="None")
        self.pick, self.drop = action(self, tip, pick), action(self, "Use none", drop)
        for entry, name in ((self.pick, picture), (self.drop, "close")):
            set_icon(entry, name)
            self.addAction(entry, QLineEdit.ActionPosition.TrailingPosition)

    def show_pick(self, text: str, tip: str = "") -> None:
        self.setText(text)
        self.setCursorPosition(0)
        self.setToolTip(tooltip(tip or text))
        self.drop.setVisible(bool(text))


class CalibrationForm(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._memo = workspace, Memo()
        self.references = {
            role: PickedField(
                "folder", f"Pick the {role_name(role)}", partial(self._pick, role), partial(self._use, role, None)
            )
            for role in ROLES
        }
        self.certificate = PickedField(
            "folder",
            "Pick the panel's certificate",
            self._pick_certificate,
            partial(self._change_all, certificate=None),
        )
        self.region = PickedField(
            "rectangle", "Use the selected region", self._use_region, partial(self._set_region, None)
        )
        plain, panel, advanced = Form(), Form(), Form()
        plain.add("White", self.references["white"])
        plain.add("Dark", self.references["dark"])
        plain.add("White region", self.region, "A white panel that lies in the scan: draw a region on it first")
        panel.add("Certificate", self.certificate, "A table of the panel's reflectance by wavelength")
        advanced.add("White's dark", self.references["white_dark"], "A dark taken at the white's own exposure")
        self.holds, self.verdict = ParameterForm(ReadOptions, only=["quantity", "scale"]), text_label(quiet=True)
        self.forms = [ParameterForm(ReadOptions, only=["panel"]), ParameterForm(ReadOptions, advanced=True), self.holds]
        for form in self.forms:
            form.edited.connect(self.change_option)
        self.setLayout(
            column(
                self.holds,
                self.verdict,
                plain,
                self.forms[0],
                panel,
                Collapsible(as_widget(column(advanced, self.forms[1]))),
            )
        )
        workspace.changed.connect(self._refresh)
        workspace.noticed.connect(self._show_options)  # after a refusal, the form goes back to what holds
        self._refresh()

    def _refresh(self) -> None:
        scan = self._workspace.scan
        source = scan.source if scan else None
        enable(self, "" if scan else "Open a scan first.")
        enable(
            self.region.pick,
            "" if self._workspace.picked_regions else "Select a region on the white panel first.",
            "Use the selected region",
        )
        verdict = scan.cube.verdict if scan and scan.cube else None
        self.verdict.setText(verdict.sentence if verdict else "")
        self.verdict.setVisible(verdict is not None)
        if self._memo.is_new("source", source):
            for role, field in self.references.items():
                path: Path | None = getattr(source, role, None)
                field.show_pick(path.stem if path else "", str(path or ""))
            certificate, region = (source.certificate, source.white_region) if source else (None, None)
            self.certificate.show_pick(certificate.name if certificate else "")
            self.region.show_pick(f"{np.count_nonzero(region.array):,} pixels" if region else "")
            self.forms[0].setEnabled(certificate is None)
            self._show_options()

    def _show_options(self) -> None:
        # Not while a change is on its way, or the form would jump back under the user's hands.
        if (scan := self._workspace.scan) and not self._workspace.jobs.has_more:
            for form in self.forms:
                form.show_values(scan.source.options.values())

    def _pick(self, role: str) -> None:
        if scan := self._workspace.scan:
            ask_for_paths(
                self,
                f"Pick the {role_name(role)}",
                lambda paths: self._use(role, paths[0]),
                start=scan.source.path.parent,
            )

    def _use(self, role: str, path: Path | None) -> None:
        """For this scan, and for those ticked with it that shared its reference or its lack of one."""
        if scan := self._workspace.scan:
            alike = [
                one.name for one in self._workspace.chosen if getattr(one.source, role) == getattr(scan.source, role)
            ]
            reopen(self._workspace, alike, lambda source: replace(source, **{role: path}))  # type: ignore[arg-type]

    def _pick_certificate(self) -> None:
        def read(paths: list[Path]) -> None:
            self._workspace.jobs.submit(
                lambda _: read_certificate(paths[0]), lambda read: self._change_all(certificate=read)
            )

        ask_for_paths(self, "Pick the panel's certificate", read)

    def _use_region(self) -> None:
        regions = self._workspace.picked_regions
        self._set_region(PackedImage.of(union_of(regions)))

    def _set_region(self, region: PackedImage | None) -> None:
        if scan := self._workspace.scan:
            reopen(self._workspace, [scan.name], lambda source: replace(source, white_region=region, panel_look=None))

    def change_option(self, change: tuple[str, Any]) -> None:
        """What a file holds and its scale are changed only for those ticked scans that are stored like this one."""
        (name, value), scan = change, self._workspace.scan

        def changed(source: Source) -> Source:
            if name == "quantity":
                return source.with_quantity(value)
            source = replace(source, options=replace(source.options, **{name: value}))
            return (
                source.with_quantity("reflectance")
                if name == "scale" and value and source.references and source.options.quantity == "auto"
                else source
            )

        chosen = [one for one in self._workspace.chosen if name not in self.holds.fields or _stored_alike(one, scan)]
        reopen(self._workspace, [one.name for one in chosen], changed)

    def _change_all(self, **changes: Any) -> None:
        reopen(
            self._workspace, [scan.name for scan in self._workspace.chosen], lambda source: replace(source, **changes)
        )


def _stored_alike(scan: Scan, other: Scan | None) -> bool:
    def storage(one: Scan | None) -> object:
        return one and one.cube and (one.cube.raster.dtype, one.cube.verdict.quantity, one.cube.raster.metadata.scale)

    return storage(scan) == storage(other)
