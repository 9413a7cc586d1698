"""The choice of the derived map that the viewer shows, which follows from what is picked."""

from cubelens.engine.core.wording import listed
from cubelens.engine.model.derived_maps import DissimilarityMap, MembershipMap
from cubelens.engine.model.layers import LayerImage
from cubelens.gui.state.workspace import Workspace


def derived_map(workspace: Workspace) -> tuple[MembershipMap | DissimilarityMap | LayerImage | None, str]:
    """Return the map to show with its caption, or None with advice on what to do first."""
    view, run, result = workspace.view, workspace.run, workspace.result
    if view.derived == "dissimilarity":
        return _dissimilarity(workspace)
    if not view.derived:
        return None, ""
    if view.derived == "layer":
        if not (result and result.layers):
            return None, "Run in the Associate tab, or apply a mapping."
        caption = "Grey: unfamiliar. The error of single pixels is not known."
        return result.layers[view.layer], caption
    if run is None or result is None or workspace.is_outdated:
        return None, "Press Run first."
    if view.derived == "uncertainty":
        return MembershipMap(run.model, result), "0 where one cluster is sure, 1 where all are alike."
    if not view.clusters:
        return None, f"Click a name under {'Classes' if run.model.has_classes else 'Clusters'}."
    names = listed(run.model.legend[label - 1].name for label in sorted(view.clusters))
    return MembershipMap(run.model, result, view.clusters), f"In {names}."


def _dissimilarity(workspace: Workspace) -> tuple[DissimilarityMap | None, str]:
    cube, view = workspace.cube, workspace.view
    assert cube is not None
    if regions := workspace.picked_regions:
        summary = workspace.statistics.summary(f"region {regions[0].name}", cube, regions[0].inside)
        if summary is None:
            return None, f"Measuring {regions[0].name}…"
        spectrum, name = summary.means[0], regions[0].name
    elif pins := workspace.comparable_pins:
        spectrum, name = pins[-1].spectrum, f"x {pins[-1].sample}, y {pins[-1].line}"
    else:
        return None, "Click a pixel, or select a region."
    caption = f"To {name}, by {view.measure.title} (the Cluster tab's measure)."
    reference = spectrum.astype(float).tobytes()
    return DissimilarityMap(view.measure, workspace.experiment.preparation, reference, name), caption
