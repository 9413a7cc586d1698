"""Clusters take colours that suit what they cover, and lend their names to the zones of a lattice."""

import colorsys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

import cubelens
from cubelens.engine.core.geometry import round_length
from cubelens.engine.demo.writing import TRAYS
from cubelens.engine.export.results import export_run
from cubelens.engine.model.colours import _assign
from cubelens.engine.model.zones import zones_of
from cubelens.engine.report.legend import default_legend
from tests.helpers import demo_truth, striped_scene


def hue_and_saturation(run, pixels):
    entry = run.model.legend[np.bincount(run.labels[pixels]).argmax() - 1]
    hue, saturation, _ = colorsys.rgb_to_hsv(*entry.rgb)
    return 360 * hue, saturation


def test_leaves_are_green_and_the_tray_is_grey(demo):
    run, materials = cubelens.cluster(demo / TRAYS[0]), demo_truth(demo, TRAYS[0], "materials")
    assert hue_and_saturation(run, materials == 1)[1] == 0
    assert 90 < hue_and_saturation(run, materials == 2)[0] < 170
    assert len({entry.colour for entry in run.model.legend}) == 6


def test_a_scan_without_visible_light_keeps_the_usual_order():
    assert cubelens.cluster(striped_scene(3)[0], 3).model.legend == default_legend(3)


@given(st.integers(0, 10**6), st.integers(1, 20))
def test_swapping_gives_each_cluster_its_own_colour_at_nearly_the_least_cost(seed, count):
    rng = np.random.default_rng(seed)
    costs = np.square(rng.random((count, 1, 3)) - rng.random((count, 3))).sum(axis=2)
    order = _assign(costs)
    assert sorted(order) == list(range(count))
    assert costs[range(count), order].sum() <= 1.4 * costs[linear_sum_assignment(costs)].sum()


def test_zones_take_the_names_of_their_clusters_in_the_figure_too(tmp_path):
    scene, _ = striped_scene(3)
    clusters, units = cubelens.cluster(scene, 3), cubelens.train_map(scene, shape=(4, 4)).apply(scene)
    zones = dict(zones_of(units, clusters))
    assert zones.keys() == {"Cluster 1", "Cluster 2", "Cluster 3"}
    for label, entry in enumerate(clusters.model.legend, 1):
        assert set(clusters.labels[np.isin(units.labels - 1, zones[entry.name])]) == {label}
    (figure,) = export_run(units, tmp_path, ["figure-svg"], zone_namer=clusters)
    assert all(name in figure.read_text("utf-8") for name in zones)


def test_a_scale_bar_s_length_is_round_even_just_under_a_power_of_ten():
    assert [round_length(length) for length in (1.9, 2, 7, 99.99999999999999, 0.03)] == [1, 2, 5, 100, 0.02]
