"""Choosing where known spectra come from: the library, the regions or the pins."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QWidget

from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.library import KnownSpectrum, Library
from cubelens.engine.selection.regions import painted_classes
from cubelens.engine.selection.scan import Scan
from cubelens.engine.selection.summary import summarise_scans
from cubelens.gui.state.view import Pixel
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import button, column
from cubelens.gui.widgets.forms import ChoiceBox, Form
from cubelens.gui.workflows.libraries import ask_for_library

LIBRARY, REGIONS, PINS, FOUND = "library", "regions", "pins", "found"
LACKS = {
    LIBRARY: "Open a library first, or choose regions or pins.",
    REGIONS: "Draw a region on each material first.",
    PINS: "Click a pixel of each material to pin it first.",
}


class KnownChoice(QWidget):
    """The choice of a source of known spectra. Until the user makes it, it is the first source that has any."""

    def __init__(self, workspace: Workspace, title: str, *, can_find: bool) -> None:
        super().__init__()
        self._workspace, self._can_find, self._is_chosen = workspace, can_find, False
        self.choice = ChoiceBox({})
        self.open = button("Open a library…", lambda: ask_for_library(self, workspace))
        form = Form()
        form.add(title, self.choice, "Regions of one name count as one material, in all the ticked scans")
        self.setLayout(column(form, self.open))
        self.choice.activated.connect(lambda: setattr(self, "_is_chosen", True))

    @property
    def source(self) -> str:
        return self.choice.currentData()

    @property
    def why_not(self) -> str:
        return "" if self.source == FOUND or self._counts()[self.source] else LACKS[self.source]

    def refresh(self) -> None:
        counts = self._counts()
        titles = {FOUND: "Found in the scan"} if self._can_find else {}
        titles |= {source: f"{source.capitalize()} ({count})" for source, count in counts.items()}
        usual = next((source for source in titles if counts.get(source, 1)), LIBRARY)
        if [self.choice.itemText(n) for n in range(self.choice.count())] != list(titles.values()):
            self.choice.show_choices(titles, self.source if self._is_chosen else usual)
        self.open.setVisible(self.source == LIBRARY and not counts[LIBRARY])

    def reader(self) -> Callable[[Progress], Library]:
        """Return a function that gives the spectra as they are chosen now. It may take a pass through the scans."""
        workspace, source = self._workspace, self.source
        scans, pins, library = workspace.active_scans, workspace.comparable_pins, workspace.experiment.library
        if source == REGIONS:
            return lambda progress: _of_regions(scans, progress)
        return lambda _: tuple(map(_of_pin, pins)) if source == PINS else library if source == LIBRARY else ()

    def _counts(self) -> dict[str, int]:
        workspace = self._workspace
        names = {region.name for scan in workspace.active_scans for region in scan.regions}
        return {LIBRARY: len(workspace.experiment.library), REGIONS: len(names), PINS: len(workspace.comparable_pins)}


def _of_pin(pin: Pixel) -> KnownSpectrum:
    return KnownSpectrum.on_bands_of(pin.cube, pin.name, pin.spectrum)


def _of_regions(scans: Sequence[Scan], progress: Progress) -> Library:
    first = next(scan.masked_cube() for scan in scans if scan.regions)
    alike = [scan for scan in scans if scan.regions and scan.masked_cube().has_bands_of(first)]
    legend, images = painted_classes([(scan.shape, scan.checked_regions) for scan in alike])
    cubes, labels = [scan.masked_cube() for scan in alike], [image.clip(0) for image in images]
    means = summarise_scans(cubes, labels, len(legend), progress).means
    return tuple(KnownSpectrum.on_bands_of(first, entry.name, mean) for entry, mean in zip(legend, means, strict=True))
