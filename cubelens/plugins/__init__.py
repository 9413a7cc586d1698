"""The public interface for writing a measure, a transform or a reader: `from cubelens.plugins import Measure`."""

from cubelens.engine.core.feature_measures import L1Measure, L2Measure, ProductMeasure, pull
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.parameters import parameter
from cubelens.engine.io.formats.array_contents import array_contents
from cubelens.engine.io.formats.reader import Reader
from cubelens.engine.preparation.transform import Stage, Transform
from cubelens.plugins.measure_checks import check_measure
from cubelens.plugins.reader_checks import check_reader
from cubelens.plugins.transform_checks import check_transform

__all__ = [
    "L1Measure",
    "L2Measure",
    "Measure",
    "ProductMeasure",
    "Reader",
    "Stage",
    "Transform",
    "array_contents",
    "check_measure",
    "check_reader",
    "check_transform",
    "parameter",
    "pull",
]
