"""The methods paragraph and the files of a comparison of groups."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from cubelens.engine.core.files import Writer
from cubelens.engine.core.wording import listed
from cubelens.engine.export.methods import on_objects, on_scans, run_methods, with_references
from cubelens.engine.export.tables import write_csv
from cubelens.engine.groups.comparison import GroupComparison
from cubelens.engine.groups.screen import Screen
from cubelens.engine.groups.spectra import SpectraComparison
from cubelens.engine.model.run import Run
from cubelens.engine.report.charts import Chart
from cubelens.engine.report.citations import Paragraph
from cubelens.engine.report.deferred import Deferred
from cubelens.engine.traits.asking import Inquiry
from cubelens.engine.traits.columns import Column

Answer = GroupComparison | Screen | SpectraComparison


def on_traits(inquiry: Inquiry, columns: Sequence[Column]) -> Paragraph:
    """Say how the scans were calibrated, how their objects were found, and how some traits were measured on them."""
    scans = [scan for scan in inquiry.sources.scans if scan.objects]
    cubes = [scan.cube for scan in scans if scan.cube]
    runs = {column.run.id: column.run for column in columns if column.run}
    sizes = dict.fromkeys(
        (one.geometry.line_size, one.geometry.sample_size) for one in scans if one.geometry.pixel_area
    )
    link = inquiry.sources.design.samples(inquiry.sources.scans).link
    sentences: list[str | Paragraph] = [
        *(on_scans(cubes) if cubes else ()),
        f"A pixel measured {listed(f'{along:g} × {across:g}' for along, across in sizes)} mm." if sizes else "",
        *dict.fromkeys(on_objects(scan.objects.settings, scan.mask.rules) for scan in scans if scan.objects),
        *map(_on_run, runs.values()),
        *(Paragraph.of(f"The trait {column.title} was ", column.about, ".") for column in columns),
        link.replace(" are one ", " were taken as one "),
        f"Only the objects of {inquiry.restriction} were compared." if inquiry.only else "",
    ]
    return Paragraph.joined(" ", sentences)


def _on_run(run: Run) -> Paragraph:
    """Say what a run did. How its objects were found is said already, and without its scans only its model is known."""
    if not all(result.cube for result in run.scans):
        return run.model.methods()
    model = replace(run.model, batch_template=replace(run.model.batch_template, objects=None))
    return run_methods(replace(run, model=model), with_scans=False)


def answer_writers(answer: Answer, before: Paragraph, notes: Sequence[str]) -> dict[str, Writer]:
    """Return the writers of an answer's methods, tables and charts. `before` leads its methods paragraph."""

    def write_chart(chart: Deferred[Chart], path: Path) -> None:
        from cubelens.engine.export.chart_figure import write_charts  # matplotlib takes half a second to import

        write_charts([chart.make()], "", path)

    text = with_references(
        Paragraph.joined(" ", [before, answer.methods()]), {"Result": [answer.sentence], "Notes": notes}
    )
    writers: dict[str, Writer] = {"methods.txt": lambda path: path.write_text(text, encoding="utf-8")}
    writers |= {f"{name}.csv": partial(write_csv, rows=table.make()) for name, table in answer.tables().items()}
    for name, chart in () if isinstance(answer, Screen) else answer.charts().items():
        writers |= {f"{name}.{suffix}": partial(write_chart, chart) for suffix in ("png", "pdf")}
    return writers
