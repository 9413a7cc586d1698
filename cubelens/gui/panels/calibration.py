"""The form for the references and reading options of the current scan."""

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
from cubelens.gui.widgets.controls import (
    ChangeTracker,
    as_widget,
    column,
    enable,
    set_text_or_hide,
    text_label,
    tooltip,
)
from cubelens.gui.widgets.dialogs import ask_for_paths
from cubelens.gui.widgets.forms import Collapsible, Form, ParameterForm, add_field_button
from cubelens.gui.workflows.reopening import reopen


class PickedField(QLineEdit):
    """A field that shows what was picked, with a button to pick another and a button to use none."""

    def __init__(self, picture: str, tip: str, pick: Callable[[], object], drop: Callable[[], object]) -> None:
        super().__init__(readOnly=True, placeholderText="None")
        self.pick = add_field_button(self, picture, tip, pick)
        self.drop = add_field_button(self, "close", "Use none", drop)

    def show_pick(self, text: str, tip: str = "") -> None:
        self.setText(text)
        self.setCursorPosition(0)
        self.setToolTip(tooltip(tip or text))
        self.drop.setVisible(bool(text))


class CalibrationForm(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen = workspace, ChangeTracker()
        self.references = {
            role: PickedField(
                "folder", f"Pick the {role_name(role)}", partial(self._pick, role), partial(self._use, role, None)
            )
            for role in ROLES
        }
        no_certificate, no_region = partial(self._change_all, certificate=None), partial(self._set_region, None)
        self.certificate = PickedField("folder", "Pick the panel's certificate", self._pick_certificate, no_certificate)
        self.region = PickedField("rectangle", "Use the selected region", self._use_region, no_region)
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
        more = Collapsible(as_widget(column(advanced, self.forms[1])))
        self.setLayout(column(self.holds, self.verdict, plain, self.forms[0], panel, more))
        workspace.changed.connect(self._refresh)
        workspace.noticed.connect(self._show_options)  # after a refusal, the form goes back to what holds
        self._refresh()

    def _refresh(self) -> None:
        scan = self._workspace.scan
        source = scan.source if scan else None
        enable(self, self._workspace.why_no_scan)
        no_region = "" if self._workspace.picked_regions else "Select a region on the white panel first."
        enable(self.region.pick, no_region, "Use the selected region")
        verdict = scan.cube.verdict if scan and scan.cube else None
        set_text_or_hide(self.verdict, verdict.sentence if verdict else "")
        if self._seen.is_new("source", source):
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
            title, folder = f"Pick the {role_name(role)}", scan.source.path.parent
            ask_for_paths(self, title, lambda paths: self._use(role, paths[0]), start=folder)

    def _use(self, role: str, path: Path | None) -> None:
        """Set a reference of this scan, and of the ticked scans that had the same one, or that also had none."""
        if scan := self._workspace.scan:
            current = getattr(scan.source, role)
            alike = [one.name for one in self._workspace.active_scans if getattr(one.source, role) == current]
            reopen(self._workspace, alike, lambda source: replace(source, **{role: path}))  # type: ignore[arg-type]

    def _pick_certificate(self) -> None:
        def read(paths: list[Path]) -> None:
            self._workspace.jobs.submit(
                lambda _: read_certificate(paths[0]), lambda read: self._change_all(certificate=read)
            )

        ask_for_paths(self, "Pick the panel's certificate", read)

    def _use_region(self) -> None:
        self._set_region(PackedImage.of(union_of(self._workspace.picked_regions)))

    def _set_region(self, region: PackedImage | None) -> None:
        if scan := self._workspace.scan:
            reopen(self._workspace, [scan.name], lambda source: replace(source, white_region=region, panel_look=None))

    def change_option(self, change: tuple[str, Any]) -> None:
        """Change a reading option of the ticked scans.

        The quantity and the scale are changed only for those scans that are stored like the one in view.
        """
        (name, value), scan = change, self._workspace.scan

        def changed(source: Source) -> Source:
            if name == "quantity":
                return source.with_quantity(value)
            source = replace(source, options=replace(source.options, **{name: value}))
            if name == "scale" and value and source.references and source.options.quantity == "auto":
                return source.with_quantity("reflectance")
            return source

        chosen = [
            one for one in self._workspace.active_scans if name not in self.holds.fields or _stored_alike(one, scan)
        ]
        reopen(self._workspace, [one.name for one in chosen], changed)

    def _change_all(self, **changes: Any) -> None:
        names = [scan.name for scan in self._workspace.active_scans]
        reopen(self._workspace, names, lambda source: replace(source, **changes))


def _stored_alike(scan: Scan, other: Scan | None) -> bool:
    def storage(one: Scan | None) -> object:
        return one and one.cube and (one.cube.raster.dtype, one.cube.verdict.quantity, one.cube.raster.metadata.scale)

    return storage(scan) == storage(other)
