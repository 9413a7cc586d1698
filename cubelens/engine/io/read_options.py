"""This module declares the choices that a user can make about how a file is read and calibrated."""

from cubelens.engine.core.parameters import Parameters, parameter
from cubelens.engine.core.wording import sentence_case
from cubelens.engine.io.quantity import Quantity

AXIS_TITLES = {"y": "lines", "x": "samples", "b": "bands"}
ORDERS = ("yxb", "ybx", "byx", "xyb", "xby", "bxy")
AXES = {axes: ", ".join(AXIS_TITLES[letter] for letter in axes).capitalize() for axes in ORDERS}


class ReadOptions(Parameters):
    dataset: str = parameter("", label="Data set", help="Which cube to open, of a file that holds several")
    axes: str = parameter(
        "auto",
        label="Axes",
        help="The order of a file's axes: y for lines, x for samples, b for bands",
        choices={"auto": "As the file says", **AXES},
    )
    wavelengths: str = parameter(
        "",
        label="Wavelengths",
        help="A list, or a range such as 400-1000, in any unit; a unit alone; their name in the file; or none",
    )
    quantity: str = parameter(
        "auto",
        label="The file holds",
        help="What the stored values are. References are looked for only beside raw counts",
        choices={"auto": "As found", **{one.value: sentence_case(one.phrase) for one in Quantity}},
    )
    scale: float = parameter(
        0.0,
        label="Scale",
        help="The stored number that stands for 1, such as 10000; 0 takes the file's own scaling",
        minimum=0,
        maximum=1e12,
        lowest="As in the file",
        step=100,
    )
    panel: float = parameter(
        1.0,
        label="Panel reflectance",
        help="How much light the white reference reflects, as a fraction: 0.99 for a 99% panel",
        minimum=0.01,
        maximum=1.2,
    )
    saturation: int = parameter(
        0,
        label="Saturation",
        help="The raw count at which the sensor saturates; 0 reads it off the data",
        minimum=0,
        maximum=2**31 - 1,
        lowest="Automatic",
        advanced=True,
    )
    per_pixel: bool = parameter(
        False,
        label="References are whole images",
        help="For frame cameras: calibrate each pixel by the same pixel of the references",
        advanced=True,
    )
    allow_incomplete: bool = parameter(
        False,
        label="Open an incomplete file",
        help="Read the whole lines of a capture that was cut short",
        advanced=True,
    )
