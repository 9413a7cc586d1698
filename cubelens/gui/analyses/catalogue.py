"""The analyses that have a page of their own. Any other gets the default one."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from cubelens.engine.analyses.analysis import Analysis
from cubelens.engine.analyses.catalogue import ANALYSES
from cubelens.gui.analyses.association.page import AssociatePage
from cubelens.gui.analyses.clustering.page import ClusterPage
from cubelens.gui.analyses.maps.page import MapPage
from cubelens.gui.analyses.page import AnalysisPage
from cubelens.gui.analyses.teaching.page import TeachPage
from cubelens.gui.state.workspace import Workspace

PAGES: dict[str, Callable[[Analysis, Workspace], QWidget]] = {
    "cluster": ClusterPage,
    "teach": TeachPage,
    "map": MapPage,
    "associate": AssociatePage,
}


def analysis_pages(workspace: Workspace) -> dict[str, QWidget]:
    """Make a page for each analysis, by its title."""
    return {analysis.title: PAGES.get(analysis.id, AnalysisPage)(analysis, workspace) for analysis in ANALYSES}
