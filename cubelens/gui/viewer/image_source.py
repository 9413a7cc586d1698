"""The one place that turns the user's choice of picture into an image of a scan."""

from collections.abc import Callable
from functools import partial

from cubelens.engine.core.wording import listed
from cubelens.engine.cube import display
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.derived_maps import MembershipMap
from cubelens.engine.prototypes.dissimilarity_map import DissimilarityMap
from cubelens.gui.state.pictures import (
    ImageSource,
    band_source,
    composite_source,
    index_source,
    layer_source,
    layers_source,
    usual_composite,
)
from cubelens.gui.state.view import Focus
from cubelens.gui.state.workspace import Workspace

Choice = tuple[ImageSource | None, str]
"""An image with its caption, or None with advice on what to do first."""


def choose_source(workspace: Workspace, focus: Focus, cube: Cube) -> tuple[ImageSource, str]:
    """Return the picture of a scan and its caption. The colour picture stands in for one that cannot be made."""
    source, caption = CHOOSERS[workspace.view.picture.mode](workspace, focus, cube)
    return source or composite_source(cube, usual_composite(cube)), caption


def _has_bands_in_view(workspace: Workspace, cube: Cube) -> bool:
    return workspace.cube is not None and cube.has_bands_of(workspace.cube)


def _rgb(workspace: Workspace, focus: Focus, cube: Cube) -> Choice:
    bands = workspace.view.picture.rgb if _has_bands_in_view(workspace, cube) else ()
    return composite_source(cube, display.Composite(bands, true_colour=False)) if bands else None, ""


def _band(workspace: Workspace, focus: Focus, cube: Cube) -> Choice:
    band = workspace.view.band if _has_bands_in_view(workspace, cube) else None
    return None if band is None else band_source(cube, band), ""


def _index(workspace: Workspace, focus: Focus, cube: Cube) -> Choice:
    index = workspace.view.index if _has_bands_in_view(workspace, cube) else None
    return index_source(cube, index, focus.scan.mask) if index and focus.scan else None, ""


def _layer(workspace: Workspace, focus: Focus, cube: Cube) -> Choice:
    if not (focus.run and focus.result and (layers := focus.result.layers)):
        return None, "Run in the step Explore or Predict, or apply a model that gives values."
    if focus.is_outdated and not layers[0].is_stored:
        return None, "The scan has changed since this run. Run it again."
    first, *others = (layers[min(index, len(layers) - 1)] for index in workspace.view.picture.layers_in_view)
    return layers_source(cube, (first, *others)) if others else layer_source(cube, first), focus.run.model.layer_caution


def _membership(workspace: Workspace, focus: Focus, cube: Cube) -> Choice:
    if focus.run is None or focus.result is None or focus.is_outdated:
        return None, "Press Run first."
    model, labels = focus.run.model, frozenset[int]()
    if workspace.view.picture.mode == "uncertainty":
        caption = "0 where one cluster is sure, 1 where all are alike."
    elif focus.run is workspace.run and (labels := workspace.selection.clusters):
        caption = f"In {listed(model.legend[label - 1].name for label in sorted(labels))}."
    else:
        return None, f"Click a name under {'Classes' if model.has_classes else 'Clusters'}."
    shares = MembershipMap(model, focus.result, labels)
    return ImageSource(cube, shares, shares.name, partial(shares.image, cube), (0, 1), is_slow=True), caption


def _dissimilarity(workspace: Workspace, focus: Focus, cube: Cube) -> Choice:
    if not (workspace.cube and _has_bands_in_view(workspace, cube)):
        return None, ""
    if regions := workspace.picked_regions:
        summary = workspace.statistics.summary(f"region {regions[0].name}", workspace.cube, regions[0].inside)
        if summary is None:
            return None, f"Measuring {regions[0].name}…"
        spectrum, name = summary.means[0], regions[0].name
    elif pins := workspace.comparable_pins:
        spectrum, name = pins[-1].spectrum, pins[-1].name
    else:
        return None, "Click a pixel, or select a region."
    measure = workspace.view.measure
    image = DissimilarityMap(measure, workspace.experiment.preparation, spectrum.astype(float).tobytes(), name)
    caption = f"To {name}, by {measure.title} (the measure chosen under Cluster)."
    return ImageSource(cube, image, image.name, partial(image.image, cube), is_slow=True), caption


CHOOSERS: dict[str, Callable[[Workspace, Focus, Cube], Choice]] = {
    "composite": lambda *_: (None, ""),
    "rgb": _rgb,
    "band": _band,
    "index": _index,
    "membership": _membership,
    "uncertainty": _membership,
    "dissimilarity": _dissimilarity,
    "layer": _layer,
    "layers": _layer,
}
