"""The settings of the two ways to find objects."""

from cubelens.engine.core.parameters import Parameters, parameter


class OutlineSettings(Parameters):
    """The settings for finding objects as the connected parts of a mask."""

    least_area: int = parameter(
        50, label="Smallest area", help="Anything smaller is dust", minimum=1, maximum=10**9, unit="px"
    )
    erosion: int = parameter(
        0,
        label="Trim the edge",
        help="Leaves out each object's rim, where it mixes with the background",
        minimum=0,
        maximum=1000,
        unit="px",
    )
    separate: bool = parameter(
        False, label="Separate touching objects", help="Cuts at the necks between rounded objects, such as kernels"
    )
    fill_holes: bool = parameter(
        False, label="Fill holes", help="Counts what the mask leaves out inside an object as part of it"
    )


class GridSettings(Parameters):
    """The settings for finding objects as the cells of a grid over a tray."""

    rows: int = parameter(3, label="Rows", minimum=1, maximum=100)
    columns: int = parameter(4, label="Columns", minimum=1, maximum=100)
    margin: float = parameter(
        0.0,
        label="Margin",
        help="The share of a cell's width and height left out on each side, for the tray's walls",
        minimum=0,
        maximum=45,
        unit="%",
    )
