"""The geometry of figures, as measured by the renderer of each format while it draws them."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import BboxTransformFrom

import cubelens
from cubelens.engine.analyses.maps.colouring import by_majority
from cubelens.engine.analyses.maps.drawing import drawing_of
from cubelens.engine.comparison.report import Report
from cubelens.engine.core.geometry import Geometry
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.export.chart_figure import write_charts
from cubelens.engine.export.comparison import export_report
from cubelens.engine.export.figure import write_contact_sheet, write_figure, write_map_figure
from cubelens.engine.export.images import viridis
from cubelens.engine.export.lattice_figure import write_lattice_figure
from cubelens.engine.export.page import Page
from cubelens.engine.export.text import MAX_LINES, elided, text_width, wrapped
from cubelens.engine.report.charts import Chart, Series
from tests.helpers import material_spectra, striped_scene

SCENE, TRUTH = striped_scene(3, (24, 30, 20))
LONG = [f"WHEAT with early symptoms of POWDERY MILDEW, watered weekly, block {number}" for number in range(3)]
SCAN = "2024_05_17_WHEAT_MILDEW_GREENHOUSE_WEST_tray_12"
SIZED = Geometry(sample_size=0.5, line_size=0.5)
PAGES = pytest.mark.parametrize(
    ("page", "suffix"),
    [(Page(figure_width=70, font_size=12), "pdf"), (Page(figure_width=89), "svg"), (Page(dpi=72), "png")],
    ids=["tiny", "narrow", "wide"],
)
pytestmark = pytest.mark.filterwarnings("error:constrained_layout")


@pytest.fixture
def drawn(monkeypatch):
    """For each figure that is saved, the box of each of its texts in fractions of the page."""
    figures: dict[Figure, dict] = {}
    draw = Text.draw

    def record(text, renderer):
        if text.get_visible() and text.get_text():
            on_page = BboxTransformFrom(text.figure.bbox)
            figures.setdefault(text.figure, {})[text] = text.get_window_extent(renderer).transformed(on_page)
        draw(text, renderer)

    monkeypatch.setattr(Text, "draw", record)
    return figures


def assert_legible(figures):
    """Every text lies on its page, and no title, axis label or legend entry touches another."""
    assert figures
    for figure, boxes in figures.items():
        assert [text.get_text() for text, box in boxes.items() if box.min.min() < 0 or box.max.max() > 1] == []
        labels = [text for axes in figure.axes for text in (axes.title, axes.xaxis.label, axes.yaxis.label)]
        labels += [*figure.texts, *(text for legend in figure.legends for text in legend.texts)]
        labels += [text for axes in figure.axes for bar in axes.artists for text in bar.findobj(Text)]
        pairs = combinations([text for text in labels if text in boxes], 2)
        assert [(a.get_text(), b.get_text()) for a, b in pairs if boxes[a].overlaps(boxes[b])] == []


def words_of(figures):
    return [" ".join(text.get_text().split()) for boxes in figures.values() for text in boxes]


def with_long_names(run):
    legend = tuple(replace(entry, name=LONG[index % 3]) for index, entry in enumerate(run.model.legend))
    return replace(run, model=replace(run.model, legend=legend), scans=(replace(run.scans[0], name=SCAN),))


@pytest.fixture(scope="module")
def runs():
    spectra = SCENE[:, ::10].reshape(-1, 20)
    som = cubelens.train_map(SCENE, shape=(3, 3)).apply(SCENE)
    values = cubelens.associate(spectra, spectra[:, 9], names=LONG[:1]).apply(SCENE)
    return {
        "clusters": with_long_names(cubelens.cluster(SCENE, 3)),
        "map": som,
        "named map": with_long_names(som),
        "values": values,
        "classes": cubelens.associate(spectra, np.array(LONG)[TRUTH[:, ::10].ravel()]).apply(SCENE),
    }


@PAGES
@pytest.mark.parametrize("kind", ["clusters", "map", "named map"])
def test_the_text_of_a_scans_figure_is_on_the_page(runs, kind, page, suffix, drawn, tmp_path):
    write_figure(runs[kind].model, runs[kind].scans[0], SIZED.turned(1), tmp_path / f"figure.{suffix}", page)
    assert_legible(drawn)
    assert "2 mm" in words_of(drawn)
    if kind == "clusters":
        assert {f"{name} (33.3%)" for name in LONG} <= set(words_of(drawn))


def test_a_scale_label_is_on_the_page_when_the_image_just_fills_its_panel(runs, drawn, tmp_path):
    scan = replace(runs["map"].scans[0], packed=PackedImage.of(np.ones((30, 40), np.uint8)))
    write_figure(runs["map"].model, scan, SIZED, tmp_path / "figure.png", Page(dpi=80))
    assert_legible(drawn)
    assert "2 mm" in words_of(drawn)


@PAGES
@pytest.mark.parametrize("kind", ["clusters", "values"])
def test_the_text_of_a_contact_sheet_is_on_the_page(runs, kind, page, suffix, drawn, tmp_path):
    scans = [(replace(runs[kind].scans[0], name=SCAN), SIZED)] * 3
    write_contact_sheet(runs[kind].model, scans, 0 if kind == "values" else None, tmp_path / f"sheet.{suffix}", page)
    assert_legible(drawn)


@PAGES
@pytest.mark.parametrize("shape", [(10, 100), (100, 40)])
def test_the_text_of_a_value_map_is_on_the_page(shape, page, suffix, drawn, tmp_path):
    appearance = {"title": SCAN, "label": LONG[0], "colours": viridis(), "levels": (0, 0.01), "page": page}
    write_map_figure(np.zeros(shape), SIZED, tmp_path / f"map.{suffix}", grey=np.ones(shape, bool), **appearance)
    assert_legible(drawn)


@PAGES
@pytest.mark.parametrize("kind", ["values", "classes"])
def test_the_text_of_charts_is_on_the_page(runs, kind, page, suffix, drawn, tmp_path):
    model, views = runs[kind].model, {chart.title: chart.make for chart in runs[kind].model.charts().values()}
    charts = [views[title]() for title in ("Predicted against measured", "Projection", "Mixing matrix, raw")]
    write_charts(charts, model.title, tmp_path / f"charts.{suffix}", page)
    assert_legible(drawn)
    assert any(f"r = {model.projection_fits[0]:.3f}" in text.get_text() for boxes in drawn.values() for text in boxes)


def test_long_names_leave_a_lattice_its_size(runs, drawn, tmp_path):
    som = runs["map"]
    colouring = by_majority(som, replace(runs["clusters"], scans=cubelens.cluster(SCENE, 3).scans))
    write_lattice_figure(drawing_of(som.model.snapshot, colouring), som.model.title, tmp_path / "lattice.png")
    assert_legible(drawn)
    (figure,) = drawn
    assert figure.axes[0].get_position().width > 0.6


def test_the_text_of_a_comparison_is_on_the_page(runs, drawn, tmp_path):
    plain = cubelens.cluster(SCENE, 4)
    comparison = cubelens.compare([replace(with_long_names(plain), scans=plain.scans), cubelens.cluster(SCENE, 3)])
    export_report(Report.of(comparison.agreement), tmp_path, ["svg"], geometries={"array": SIZED})
    assert_legible(drawn)
    assert set(LONG) <= set(words_of(drawn))


def test_a_legend_covers_no_point(drawn, tmp_path):
    x, y = np.random.default_rng(0).random((2, 300))
    charts = [Chart("x", "y", [Series(name, "red", x, y, samples=np.arange(300))]) for name in ("One", "Other")]
    write_charts(charts, "", tmp_path / "charts.svg")
    ((figure, boxes),) = drawn.items()
    entries = [box for text, box in boxes.items() if text.get_text() in ("One", "Other")]
    assert len(entries) == 2
    assert not any(box.overlaps(axes.get_position()) for box in entries for axes in figure.axes)


@pytest.mark.parametrize(("rest", "filled"), [(1e-7, (0, 0.01)), (0.3, (0.8, 1))])
def test_a_projections_second_axis_fills_the_height_only_if_it_is_more_than_rounding(rest, filled, drawn, tmp_path):
    share, other = np.linspace(0, 1, 30), rest * np.random.default_rng(0).random(30)
    # The spectra's unit is small, which must not count as rounding.
    spectra = 1e-3 * np.column_stack([share, 1 - share, other]) @ material_spectra(3, 20)
    chart = cubelens.associate(spectra, share).charts()["projection"].make()
    write_charts([chart], "", tmp_path / "projection.svg")
    (figure,) = drawn
    assert filled[0] <= np.ptp(chart.series[0].y) / np.ptp(figure.axes[0].get_ylim()) <= filled[1]


@pytest.mark.parametrize("inches", np.arange(1.5, 3.5, 0.25))
def test_a_line_never_breaks_between_a_name_and_its_number(inches):
    lines = wrapped("The mapping, on its samples, r = 0.639, RMSE 0.12", inches).split("\n")
    assert all(any(whole in line for line in lines) for whole in ("r = 0.639", "RMSE 0.12"))
    assert max(map(text_width, lines)) <= inches


def test_a_name_without_end_is_cut_in_the_middle():
    name = "First" + "W" * 500 + "7"
    lines = wrapped(name, 2).split("\n")
    assert (len(lines), lines[0][:5], lines[-1][-1]) == (MAX_LINES, "First", "7")
    assert 1.8 < text_width(elided(name, 2)) <= 2
