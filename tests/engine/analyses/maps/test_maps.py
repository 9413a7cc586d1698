"""Feature maps are trained, scored, grouped and stored."""

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import cubelens
from cubelens import CubelensError, train_map
from cubelens.engine.analyses.maps.grouping import clusters_from_groups, name_units
from cubelens.engine.analyses.maps.quality import TITLES
from cubelens.engine.core.errors import Cancelled
from cubelens.engine.core.progress import Progress
from tests.engine.analyses.maps import plain
from tests.engine.analyses.maps.plain import unit
from tests.helpers import MEASURES, demo_truth, material_spectra, plain_cost, recalls, striped_scene

LATTICES = [("hex", (4, 4)), ("hex", (3, 6)), ("hex", (5, 2)), ("rect", (4, 4)), ("rect", (2, 7)), ("rect", (6, 3))]
LATTICES += [("ring", (1, 9)), ("line", (1, 7))]


def mixtures(count=500, seed=0):
    rng = np.random.default_rng(seed)
    return rng.dirichlet(np.ones(4), count) @ material_spectra(4, 20) * rng.uniform(0.5, 1, (count, 1))


def scores(quality):
    return [getattr(quality, name) for name in TITLES]


def euclidean(a, b):
    return np.linalg.norm(a[:, None] - b, axis=2)


@pytest.mark.parametrize(("kind", "shape"), LATTICES)
@pytest.mark.parametrize("rule", ["sim", "som", "published"])
def test_quality_matches_brute_force(kind, shape, rule):
    make = plain.five_gaussians if rule == "published" else mixtures
    fmap = train_map(
        make(), lattice=kind, shape=shape, **({"published": True} if rule == "published" else {"rule": rule})
    )
    x, w = make(150, seed=1), fmap.weights
    if rule == "som":
        ranks, between = plain_cost("gamma", x, w), np.sqrt(np.abs(plain_cost("gamma", w, w)))
        distances, gaps = np.sqrt(ranks), (between + between.T) / 2
    else:
        ranks, distances, gaps = -x @ w.T, euclidean(unit(x) if rule == "sim" else x, w), euclidean(w, w)
    expected = plain.quality(ranks, distances, gaps, plain.lattice_distances(kind, shape), plain.adjacency(kind, shape))
    assert scores(fmap.quality(x)) == pytest.approx(expected, rel=1e-6)
    assert np.array_equal(fmap.winners(x), ranks.argmin(axis=1))


def test_quality_matches_brute_force_on_a_graph_in_pieces():
    fmap = train_map(mixtures(150), shape=(5, 6), ensemble=2, fusion="voronoi")
    x, w = mixtures(300, seed=1), fmap.weights
    adjacent = np.zeros((len(w), len(w)), bool)
    adjacent[*fmap.lattice.links.T] = adjacent[*fmap.lattice.links.T[::-1]] = True
    expected = plain.quality(
        -x @ w.T, euclidean(unit(x), w), euclidean(w, w), plain.floyd_warshall(adjacent, 1), adjacent
    )
    assert scores(fmap.quality(x)) == pytest.approx(expected, rel=1e-6)
    assert fmap.quality(x).pathless_share > 0
    assert len(np.unique(fmap.lattice.positions, axis=0)) == len(w) > 30


@pytest.mark.parametrize("seed", range(3))
def test_the_default_map_of_jasper(data, seed):
    fmap = train_map(data / "jasper", seed=seed)
    assert fmap.held_out.dead_share <= 0.10
    assert fmap.held_out.topographic_error <= 0.15
    assert fmap.held_out.degrees <= 3.2


@pytest.mark.parametrize("name", ["maize_kernel", "rock"])
def test_the_default_map_of_other_real_scans(data, name):
    """Their noise sets their error, so the yardstick is as many prototypes with no lattice to keep."""
    cube = cubelens.open_cube(data / name)
    fmap = train_map(cube)
    assert fmap.held_out.dead_share <= 0.10
    assert fmap.held_out.topographic_error <= 0.15
    x = cube.read().reshape(-1, cube.shape[2])[:, fmap.preparation.kept]
    u = np.random.default_rng(0).permutation(unit(x[np.isfinite(x).all(axis=1)].astype(float)))
    free = KMeans(100, n_init=1, random_state=0).fit(u[len(u) // 5 :]).transform(u[: len(u) // 5]).min(axis=1).mean()
    assert fmap.held_out.quantisation_error <= 1.25 * free


def test_a_gain_for_each_pixel_changes_no_winner(data):
    cube = cubelens.open_cube(data / "jasper").read().astype(float)
    x, rng = cube.reshape(-1, cube.shape[2]), np.random.default_rng(0)
    fmap, gained = train_map(x), x * 10 ** rng.uniform(-4, 4, (len(x), 1))
    assert fmap.winners(x).min() == 0
    assert np.array_equal(fmap.winners(gained), fmap.winners(x))
    assert np.array_equal(train_map(gained).winners(x), fmap.winners(x))
    assert np.array_equal(fmap.winners(cube * rng.uniform(0.3, 3, (100, 100, 1))).ravel(), fmap.winners(x))


@settings(max_examples=12)
@given(st.sampled_from(LATTICES), st.floats(1, 3), st.integers(0, 99))
def test_any_power_gives_an_ordered_map_of_unit_weights(lattice, p, seed):
    x = mixtures(seed=seed)
    fmap = train_map(x, "max-sim", *lattice, p=p, seed=seed)
    assert np.linalg.norm(fmap.weights, axis=1) == pytest.approx(1)
    assert fmap.quality(x).quantisation_error < 0.7 * np.linalg.norm(unit(x) - unit(x).mean(axis=0), axis=1).mean()
    gaps = euclidean(fmap.weights, fmap.weights)
    assert gaps[plain.adjacency(*lattice)].mean() < 0.75 * gaps[gaps > 0].mean()


def test_sim_is_max_sim_at_two_and_repeats_by_seed():
    x = mixtures()
    assert np.array_equal(train_map(x).weights, train_map(x, "max-sim", p=2).weights)
    assert not np.allclose(train_map(x).weights, train_map(x, "max-sim", p=1).weights)
    assert not np.allclose(train_map(x).weights, train_map(x, seed=1).weights)


def test_the_published_rule_suits_centred_data_and_collapses_on_spectra():
    fmap = train_map(plain.five_gaussians(2000), lattice="ring", shape=20, published=True)
    assert scores(fmap.quality(plain.five_gaussians(2000, 1)))[:4] == pytest.approx([0.186, 0, 0.146, 0.492], abs=0.03)
    on_spectra = train_map(1 + mixtures(), published=True)
    assert on_spectra.held_out.dead_share > 0.9
    assert "collapsed" in on_spectra.notes[-1]


@pytest.mark.parametrize("measure", MEASURES)
def test_a_som_under_every_measure(measure):
    x = mixtures(300)
    fmap = train_map(x, "som", shape=(3, 4), measure=measure, ensemble=2)
    with np.errstate(divide="ignore"):  # the formula also divides by sums, which under correlation are 0
        costs = plain_cost(measure, x, fmap.weights)
    assert np.array_equal(fmap.winners(x), costs.argmin(axis=1))
    assert costs.min(axis=1).mean() < 0.6 * plain_cost(measure, x, x.mean(axis=0, keepdims=True)).mean()
    # In the PCA view, the units lie among the pixels.
    assert np.abs(fmap.plane.project(fmap.weights)).max() < np.abs(fmap.cloud).max()


def test_a_som_under_a_plugin_with_no_update_rule(plugin_folder):
    plugin_folder.mkdir(parents=True)
    (plugin_folder / "city.py").write_text(
        "from cubelens.plugins import Measure\n"
        "class City(Measure):\n    id = 'city'\n    label = 'City'\n"
        "    def pairwise(self, x, w):\n        return abs(x[:, None] - w).sum(axis=2)\n"
    )
    x = mixtures()
    fmap = train_map(x, "som", shape=(4, 4), measure="city")
    assert np.array_equal(fmap.winners(x), np.abs(x[:, None] - fmap.weights).sum(axis=2).argmin(axis=1))
    assert fmap.quality(x).dead_share <= 0.125


@pytest.mark.parametrize("options", [{}, {"ensemble": 3, "fusion": "voronoi"}, {"shape": (17, 16)}, {"rule": "som"}])
def test_a_map_is_saved_applied_and_exported(tmp_path, options):
    cube, other = striped_scene(4, (40, 40, 30))[0], striped_scene(4, (40, 40, 30), seed=1)[0]
    other[:2] = material_spectra(9, 30)[[1, 7]].sum(axis=0)
    fmap = train_map(cube, **options)
    run = fmap.apply(other)
    assert not run.labels[:2].any()
    assert np.mean(run.labels[2:] == fmap.winners(other)[2:] + 1) > 0.97
    cubelens.export(run, tmp_path, ["labels", "model", "tables", "colour", "envi"])
    loaded = cubelens.load_model(tmp_path / "model.h5")
    assert np.array_equal(loaded.apply(other).labels, run.labels)
    assert (loaded.title, loaded.held_out, loaded.quality(cube)) == (fmap.title, fmap.held_out, fmap.quality(cube))
    assert np.array_equal(tifffile.imread(tmp_path / "array_labels.tif"), run.labels)
    assert np.array_equal(cubelens.open_cube(tmp_path / "array_classes.hdr").read()[..., 0], run.labels)
    assert run.labels.max() > 255 or "shape" not in options


def test_grouped_units_find_the_materials(demo):
    scan = demo / "simulated_tray_1"
    run = cubelens.group_units(train_map(scan).apply(scan), 4)
    truth = demo_truth(demo, "simulated_tray_1", "materials")
    assert adjusted_rand_score(truth.ravel(), run.labels.ravel()) > 0.9
    assert np.array_equal(run.model.apply(scan).labels, run.labels)
    assert np.mean(run.model.apply(demo / "simulated_tray_2").labels == 0) < 0.005


def test_named_groups_become_clusters_with_their_pixels_mean():
    cube, truth = striped_scene(3)
    run = train_map(cube, shape=(5, 5)).apply(cube)
    left, right = (set(run.labels[truth == stripe].tolist()) for stripe in (0, 2))
    grouped = clusters_from_groups(
        name_units(name_units(name_units(run, left, "Left"), {*right, *left}, "Right"), left, "Left")
    )
    assert sorted(entry.name for entry in grouped.model.legend) == ["Left", "Other units", "Right"]
    assert recalls(truth, grouped.labels).min() == 1
    for label in (1, 2, 3):
        assert grouped.model.means[label - 1] == pytest.approx(cube[grouped.labels == label].mean(axis=0), abs=1e-6)
        assert grouped.model.spreads[label - 1] == pytest.approx(cube[grouped.labels == label].std(axis=0), abs=1e-6)
    assert name_units(name_units(run, left, "Left"), left, None).model.legend == run.model.legend


def test_grouping_that_joins_no_units_claims_no_merge():
    cube, _ = striped_scene(2)
    run = train_map(cube, shape=(1, 2)).apply(cube)
    assert cubelens.group_units(run, 2).model.summary.endswith(" Grouped into 2 clusters.")


def test_a_fusion_that_does_harm_says_so():
    assert "worse than that of the single maps" in train_map(mixtures(), shape=(2, 2), ensemble=2).notes[-1]
    assert "worse" not in train_map(mixtures(), shape=(2, 2), ensemble=2, fusion="distance").notes[-1]


def test_unusable_spectra_get_no_unit():
    x = mixtures()
    x[3], x[4] = np.nan, 0
    assert np.flatnonzero(train_map(x.tolist(), shape=(3, 3)).winners(x) < 0).tolist() == [3, 4]


def test_training_can_be_watched_and_cancelled():
    seen = []

    def watch(make):
        seen.append(make().codebook.weights)
        if len(seen) == 20:
            progress.cancel()

    progress = Progress(watcher=watch)
    with pytest.raises(Cancelled):
        train_map(mixtures(), progress=progress)
    assert len(seen) == 20
    assert not np.allclose(seen[0], seen[-1])


@pytest.mark.parametrize(
    ("spectra", "options", "message"),
    [
        (np.ones((50, 6)) * np.arange(1, 51)[:, None], {}, "all alike"),
        (mixtures(3), {}, "at least 5"),
        (mixtures()[:, :1], {}, "one band"),
        (mixtures()[0], {}, r"\(n, bands\)"),
        (np.full((9, 4), np.nan), {}, "no pixel"),
        (mixtures(), {"shape": (40, 2)}, "Rows must be"),
        (mixtures(), {"shape": 9}, "A shape is"),
        (mixtures(), {"shape": (1, 1)}, "at least 2"),
        (mixtures(), {"p": 1.5}, "no effect"),
        (mixtures(), {"rule": "max-sim", "p": 3.5}, "from 1 to 3"),
        (mixtures(), {"measure": "kl"}, "choose the rule 'som'"),
        (mixtures(), {"shape": (30, 30), "ensemble": 9, "fusion": "voronoi"}, "at most 4,000"),
        (mixtures() * 1e4, {"published": True, "rule": "max-sim", "p": 3}, "ran away"),
    ],
)
def test_bad_input_is_explained(spectra, options, message):
    with pytest.raises(CubelensError, match=message):
        train_map(spectra, **options)


def test_inner_units_of_an_11_by_7_hexagonal_map_have_six_neighbours_at_distance_1():
    positions = cubelens.train_map(striped_scene()[0], shape=(11, 7)).lattice.positions
    at_one = np.isclose(np.linalg.norm(positions[:, None] - positions, axis=2), 1).sum(axis=1)
    assert (at_one.reshape(11, 7)[1:-1, 1:-1] == 6).all()
