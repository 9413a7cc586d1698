"""Pointing at a pixel, which shows its spectrum, and clicking on one, which selects its object or pins it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.blocks import pixel_memberships
from cubelens.engine.model.layers import read_layers
from cubelens.engine.report.legend import spare_colour
from cubelens.gui.state.view import Focus, Pixel, Reading

if TYPE_CHECKING:
    from cubelens.gui.state.workspace import Workspace

MAX_PINS = 24


class Pointer(QObject):
    pointed = Signal(object)
    """Emitted with the `Pixel` under the pointer, or with None."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace

    def point_at(self, position: tuple[int, int] | None) -> None:
        """Read the pixel at (line, sample) in the background, and emit it through `pointed`."""
        if position and (cube := self._workspace.cube):
            self._workspace.views.submit(self._reader(cube, *position), self.pointed.emit, key="pointer")
        else:
            self._workspace.views.cancel("pointer")
            self.pointed.emit(None)

    def pick(self, position: tuple[int, int], *, adding: bool = False) -> None:
        """Select the object at (line, sample). Where that changes nothing, pin the spectrum there, or unpin it."""
        workspace = self._workspace
        scan, cube, pins, before = workspace.scan, workspace.cube, workspace.view.pins, workspace.selection.objects
        number = int(scan.objects.footprints.array[position]) if scan and scan.objects else 0
        objects = frozenset([(scan.name, number - 1)] if scan and number else [])
        if (objects := before ^ objects if adding else objects) != before:
            workspace.set_view(objects=objects)
        elif same := [pin for pin in pins if (pin.cube, pin.line, pin.sample) == (cube, *position)]:
            workspace.set_view(pins=tuple(pin for pin in pins if pin not in same))
        elif cube:
            workspace.views.submit(self._reader(cube, *position), self._add_pin)

    def _reader(self, cube: Cube, line: int, sample: int) -> Callable[[Progress], Pixel]:
        workspace = self._workspace
        focus = Focus(workspace.scan, None if workspace.previews.in_place_of_run else workspace.run)
        return partial(_read_pixel, cube, focus, line, sample)

    def _add_pin(self, pixel: Pixel) -> None:
        pins, scan = self._workspace.view.pins[1 - MAX_PINS :], self._workspace.scan
        taken = [pin.colour for pin in pins] + [region.colour for region in (scan.regions if scan else ())]
        pinned = replace(pixel, colour=spare_colour(taken))
        self._workspace.set_view(pins=(*pins, pinned), regions=frozenset(), pixels=None)


def _read_pixel(cube: Cube, focus: Focus, line: int, sample: int, _: Progress) -> Pixel:
    """Read a pixel's spectrum, and what the run in view says about it."""
    pixel = Pixel(cube, line, sample, cube.read(slice(line, line + 1), slice(sample, sample + 1))[0, 0])
    if focus.run is None or (result := focus.result) is None:
        return pixel
    model, label, membership = focus.run.model, int(result.labels[line, sample]), None
    if label and model.has_labels and not focus.is_outdated:
        with suppress(CubelensError):  # the measure's plugin may be missing
            membership = float(pixel_memberships(model, result.prepared_for(model, cube), line, sample)[label - 1])
    shown = [image for image in result.layers if image.is_stored or not focus.is_outdated]
    found = read_layers(shown, cube, (slice(line, line + 1), slice(sample, sample + 1)))
    values = {image.layer: float(value[0, 0]) for image, value in zip(shown, found, strict=True)}
    is_unfamiliar = bool(result.unfamiliar and result.unfamiliar.array[line, sample])
    return replace(pixel, reading=Reading(result, label, membership, values, is_unfamiliar))
