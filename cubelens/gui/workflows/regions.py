"""Making a region or a class out of selected pixels, which more than one panel offers."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtWidgets import QWidget

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import unused_name
from cubelens.engine.report.legend import spare_colour
from cubelens.engine.selection.regions import Region, erase_from_others, with_region
from cubelens.gui.state.selection import Selection
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.dialogs import ask_for_text

Pixels = Callable[[Progress], Iterable[tuple[str, np.ndarray]]]
"""A function that gives the name of each scan with a mask of its pixels. It is called in the background."""


def ask_for_class(parent: QWidget, workspace: Workspace, pixels: Pixels, /, **view: Any) -> None:
    """Ask for the name of a new or a known class, and move the pixels into its regions."""
    colours = {region.name: region.colour for scan in workspace.experiment.scans for region in scan.regions}

    def make(name: str) -> None:
        colour = colours.get(name) or spare_colour(colours.values())

        def work(progress: Progress) -> dict[str, Region]:
            return {scan: Region.of(name, colour, inside) for scan, inside in pixels(progress)}

        workspace.jobs.submit(work, add, title="Making a class")

    def add(regions: dict[str, Region]) -> None:
        changed = [
            replace(scan, regions=erase_from_others(with_region(scan.regions, new), new.name, new.inside.array))
            for scan in workspace.scans_named(regions)
            if (new := regions[scan.name]).area
        ]
        if changed:
            workspace.edit_scans("Make a class", changed, **view)
        else:
            workspace.show_error("The selection has no pixels.")

    ask_for_text(parent, "Make a class", "Name of a new class, or one to add to", make, list(colours))


def region_of_selection(workspace: Workspace) -> None:
    """Make a new region of all that is selected in the scan in view."""
    scan, result, selection = workspace.scan, workspace.result, workspace.selection
    colours = {region.name: region.colour for one in workspace.experiment.scans for region in one.regions}
    name = unused_name("Selection", colours)

    def add(region: Region) -> None:
        with workspace.showing_errors():
            if not region.area:
                raise CubelensError("Nothing is selected in this scan.")
            scans = workspace.scans_named([scan.name] if scan else [])
            changed = [replace(one, regions=with_region(one.regions, region)) for one in scans]
            workspace.edit_scans("Make a region", changed, selection=Selection(regions=frozenset([name])))

    if scan:
        colour = spare_colour(colours.values())
        workspace.jobs.submit(lambda _: Region.of(name, colour, selection.image(scan, result)), add)
