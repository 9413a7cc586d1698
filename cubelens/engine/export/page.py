"""The settings of a run's exported figures."""

from cubelens.engine.core.parameters import parameter
from cubelens.engine.report.page_size import PageSize

PNG_COMPRESSION = 3  # zlib's usual level takes nearly twice as long, for files that are about a tenth smaller


class Page(PageSize):
    titles: bool = parameter(
        True, label="Name the scan in its figure", help="A contact sheet names its scans in any case"
    )


USUAL_PAGE = Page()
