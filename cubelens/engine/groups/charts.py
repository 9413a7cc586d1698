"""The box plot and the curves over time. Both show every unit as a point."""

import math
import re
from datetime import datetime

import numpy as np

from cubelens.engine.groups.columns import Factor
from cubelens.engine.groups.sample import Sample
from cubelens.engine.report.charts import Box, Chart, Mark, Series
from cubelens.engine.report.legend import colour

BOX_WIDTH = 0.6
MIN_BOXED = 3
MAX_TIME_NAMES = 12


def group_colour(sample: Sample, cell: tuple[int, ...]) -> str:
    grouping = sample.design.grouping
    places, shape = [cell[factor] for factor in grouping], [sample.shape[factor] for factor in grouping]
    return colour(int(np.ravel_multi_index(places, shape)) if grouping else 0)


def box_chart(sample: Sample, letters: np.ndarray) -> Chart:
    """Draw a box for each group at the last time, or for each time if there are no other groups.

    With two factors, the boxes stand in a cluster for each level of the second, and the legend names them.
    """
    design, time = sample.design, sample.design.time
    factors, cells, title = design.grouping or (0,), list(np.ndindex(sample.shape)), ""
    if time is not None and design.grouping:
        is_lettered = (letters != "").any(axis=design.grouping)
        last = np.flatnonzero(is_lettered if is_lettered.any() else sample.counts.any(axis=design.grouping))[-1]
        cells, title = [cell for cell in cells if cell[time] == last], f"At {design.factors[time].label(last)}"
    width, is_clustered = sample.shape[factors[0]], len(factors) == 2
    series, boxes, marks = [], [], []
    for cell in sorted(cells, key=lambda cell: cell[::-1]):  # from left to right, as the legend lists them
        own = np.flatnonzero(sample.cells == np.ravel_multi_index(cell, sample.shape))
        x = cell[factors[0]] + (cell[factors[1]] * (width + 0.6) if is_clustered else 0)
        values, shade = sample.values[own], group_colour(sample, cell)
        name = sample.label(factors, tuple(cell[factor] for factor in factors)) if is_clustered else ""
        if len(own):
            series.append(Series(name, shade, x + 0.6 * BOX_WIDTH * _jitter(values), values, samples=sample.units[own]))
        if len(own) >= MIN_BOXED:
            low, median, high = map(float, np.quantile(values, [0.25, 0.5, 0.75]))
            near = [low, high, *values[(values >= low - 1.5 * (high - low)) & (values <= high + 1.5 * (high - low))]]
            boxes.append(Box(x, BOX_WIDTH, shade, (low, median, high), (float(min(near)), float(max(near)))))
        if letters[cell]:
            marks.append(Mark(x, float(values.max()), str(letters[cell])))
    named = design.factors[factors[-1]]
    places = [level * (width + 0.6) + (width - 1) / 2 if is_clustered else level for level in range(len(named.levels))]
    return Chart(
        named.title, sample.trait, series, title=title, x_names=named.levels, x_places=places, boxes=boxes, marks=marks
    )


def time_chart(sample: Sample, time: int) -> Chart:
    """Draw each group's mean over time with its 95% interval, and its points a little to one side."""
    design = sample.design
    factor, (places, is_numeric) = design.factors[time], _time_places(design.factors[time])
    groups = list(np.ndindex(*(sample.shape[index] for index in design.grouping)))
    lane = min(0.4 * np.diff(np.sort(places)).min(initial=np.inf), 0.12 * (np.ptp(places) or 1)) / max(len(groups), 2)
    curves, points = [], []
    for number, group in enumerate(groups):
        cells = (*group[:time], slice(None), *group[time:])
        shown = [place for place in np.argsort(places) if sample.counts[cells][place]]
        own = np.flatnonzero(np.equal(sample.codes[list(design.grouping)].T, group).all(axis=1))
        if not shown:
            continue
        name, offset = sample.label(design.grouping, group), lane * (number - (len(groups) - 1) / 2)
        means, spread = sample.means[cells][shown], np.nan_to_num(sample.half_widths[cells][shown])
        curves.append(Series(name, colour(number), places[shown] + offset, means, spread))
        x = places[sample.codes[time, own]] + offset + 0.6 * lane * _jitter(sample.values[own])
        points.append(Series("", colour(number), x, sample.values[own], samples=sample.units[own]))
    has_own_ticks = is_numeric and len(places) > MAX_TIME_NAMES
    named = slice(0) if has_own_ticks else slice(None, None, math.ceil(len(places) / MAX_TIME_NAMES))
    return Chart(
        factor.title, sample.trait, [*curves, *points], x_names=factor.levels[named], x_places=places[named].tolist()
    )


def _time_places(time: Factor) -> tuple[np.ndarray, bool]:
    """Place numbers at their value, dates by the days between them, and others evenly. Tell if they are numbers."""
    are_numbers = all(re.fullmatch(r"-?\d+(\.\d+)?", level) for level in time.levels)
    if are_numbers and len(set(map(float, time.levels))) == len(time.levels):
        return np.array(time.levels, float), True
    try:
        dates = list(map(datetime.fromisoformat, time.levels))
        return np.array([(date - dates[0]).total_seconds() / 86400 for date in dates]), False
    except (TypeError, ValueError):
        return np.arange(float(len(time.levels))), False


def _jitter(values: np.ndarray) -> np.ndarray:
    """Return offsets within ±0.5. Steps of the golden ratio put points of like value far apart, and need no seed."""
    return (0.5 + 0.618034 * values.argsort().argsort()) % 1 - 0.5
