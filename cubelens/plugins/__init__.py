"""The public interface for writing a measure: `from cubelens.plugins import Measure, parameter`."""

from cubelens.engine.core.measure import Measure, ProductMeasure, pull
from cubelens.engine.core.parameters import parameter
from cubelens.plugins.check import check_measure

__all__ = ["Measure", "ProductMeasure", "check_measure", "parameter", "pull"]
