"""Putting charts and pictures together as one figure."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cubelens.api.arguments import File, as_list, as_path, as_settings, on_unknown_keywords
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.statistics import finite_quantiles
from cubelens.engine.core.wording import counted
from cubelens.engine.export.caption import export_composition, panel_of_run
from cubelens.engine.model.run import Run
from cubelens.engine.report.composition import Arrangement, Composition, Content, Panel
from cubelens.engine.report.deferred import Deferred
from cubelens.engine.report.legend import colour_table
from cubelens.engine.report.pictures import Plate


@on_unknown_keywords(Arrangement.from_values)
def compose_figure(
    panels: Iterable[Any],
    path: File,
    *,
    titles: Sequence[str | None] | None = None,
    columns: int = Arrangement.columns,
    lettering: str = Arrangement.lettering,
    figure_width: float = Arrangement.figure_width,
    font_size: float = Arrangement.font_size,
    dpi: int = Arrangement.dpi,
    overwrite: bool = False,
) -> list[Path]:
    """Write charts and pictures as the lettered panels of one figure, with its caption and methods beside it.

    Parameters
    ----------
    panels : iterable
        Each is a chart from a result's ``charts()``, a `Run` on one scan (its labels, or else its first layer), an
        array of values of shape (rows, columns), or a `Panel` that holds one of these with its texts or ranges changed.
    path : path
        The file to write. It ends in ``.png``, ``.svg`` or ``.pdf``.
    titles : sequence of str, optional
        A title for each panel. None keeps a panel's own.
    columns : int, default=0
        The number of panels in a row, up to 6, or 0 to have it chosen. A narrow page takes fewer.
    lettering : {"capital", "small"}, default="capital"
        The kind of letter that marks the panels. A single panel has none.
    figure_width : float, default=183.0
        The width in mm, from 70 to 400. Journals take about 89 for one column and 183 for two.
    font_size : float, default=8.0
        The size of the text in points, from 5 to 14.
    dpi : int, default=300
        The resolution of a PNG figure in dots per inch, from 50 to 1,200.
    overwrite : bool, default=False
        Whether existing files may be replaced.

    Returns
    -------
    list of Path
        The figure, and the text file with its caption, methods and references.

    Raises
    ------
    CubelensError
        If a panel is of no known kind, there are none or more than 26, a setting is out of range, or a file exists and
        `overwrite` is false.

    Examples
    --------
    >>> run = cubelens.cluster("demo/simulated_tray_1", 3, sample_size=2000)
    >>> surest = cubelens.Panel(run.memberships().max(axis=2), label="Membership", limits=(0.5, 1))
    >>> files = cubelens.compose_figure([run, surest], "figure.png", titles=["Clusters", "Certainty"], dpi=100)
    >>> [file.name for file in files]
    ['figure.png', 'figure_caption.txt']
    """
    arrangement = as_settings(Arrangement, locals())
    is_one = not isinstance(panels, Iterable) or (isinstance(panels, np.ndarray) and panels.ndim == 2)
    made = [_as_panel(one) for one in ([panels] if is_one else panels)]
    if titles is not None:
        if len(titles := as_list(titles)) != len(made):
            raise CubelensError(f"Give one title for each panel: {counted(len(made), 'title')}, not {len(titles)}.")
        made = [one if title is None else replace(one, title=title) for one, title in zip(made, titles, strict=True)]
    return export_composition(Composition(tuple(made), arrangement), as_path(path), overwrite=overwrite)


def _as_panel(given: Any) -> Panel:
    if isinstance(given, Panel):
        plain = _as_panel(given.content)
        methods = given.methods if given.methods.text else plain.methods
        return replace(given, content=plain.content, caption=given.caption or plain.caption, methods=methods)
    if isinstance(given, Deferred):
        return _as_panel(given.make())
    if isinstance(given, Run):
        return panel_of_run(given, _plate_of_run(given), caption=f"{given.title}, on {given.scope}.")
    if isinstance(given, Content):
        return Panel(given)
    if isinstance(given, np.ndarray) and given.ndim == 2 and given.size and given.dtype.kind in "biuf":
        values = np.ma.masked_invalid(given.astype(float)).filled(np.nan)
        return Panel(Plate(values, levels=finite_quantiles(values, 0, 1)))
    kind = f"an array of shape {given.shape}" if isinstance(given, np.ndarray) else type(given).__name__
    raise CubelensError(f"A panel is a chart, a run, a two-dimensional array of numbers or a Panel, not {kind}.")


def _plate_of_run(run: Run) -> Plate:
    if len(run.scans) != 1:
        raise CubelensError(
            f"A panel shows one scan, but this run covers {len(run.scans)}. Use `run.model.apply(scan)` for each."
        )
    (result,), model, geometry = run.scans, run.model, run.model.batch_template.geometry
    if model.has_labels:
        return Plate.of(result.labels, geometry, colour_table(model.legend), title=result.name, key=model.legend)
    image, unfamiliar = result.layers[0], result.unfamiliar.array if result.unfamiliar else None
    scale: dict[str, Any] = {"label": image.layer.title, "levels": image.layer.levels}
    return Plate.of(image.image(result.cube), geometry, unfamiliar=unfamiliar, title=result.name, **scale)
