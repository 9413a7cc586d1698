import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PIL import Image

import cubelens
from cubelens import CubelensError
from cubelens.cli import main
from cubelens.engine.core.geometry import Geometry
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.cube.mask import Mask
from cubelens.engine.export.methods import methods_text
from cubelens.engine.model.in_clusters import cluster_steps
from tests.helpers import striped_scene, write_capture

SCENE, TRUTH = striped_scene(3, (40, 60, 40))
QUICK = ["labels", "methods", "recipe"]


@pytest.fixture
def cubes(tmp_path):
    headers = [write_capture(tmp_path / "Private" / "scans", SCENE, name, seed=seed) for seed, name in enumerate("ab")]
    return [cubelens.open_cube(header, panel=0.9).with_mask(np.arange(60) + 0 * TRUTH > 4) for header in headers]


RUNS = {
    "clustering": (lambda cubes: cubelens.cluster(cubes, 5, "euclidean", seed=3, sample_size=500), True),
    "edited": (
        lambda cubes: cubelens.split_cluster(cubelens.merge_clusters(cubelens.cluster(cubes, 4), [1, 2]), 1, 3),
        True,
    ),
    "map": (lambda cubes: cubelens.group_units(cubelens.train_map(cubes, shape=(4, 4)).apply(cubes), 3), True),
    "applied": (lambda cubes: cubelens.cluster(cubes[0], 3).model.apply(cubes), False),
    "taught": (lambda cubes: cubelens.teach(cubes[0], TRUTH + 1).apply(cubes), False),
    "mapping": (
        lambda cubes: cubelens.associate(SCENE[:, ::20].reshape(-1, 40), SCENE[:, ::20, 9].ravel()).apply(cubes),
        False,
    ),
}


@pytest.mark.parametrize("kind", RUNS)
def test_a_recipe_gives_identical_labels_from_a_copy_of_the_scans(cubes, tmp_path, kind):
    run = RUNS[kind][0](cubes)
    cubelens.export(run, tmp_path / "Private" / "bundle", QUICK)
    shutil.copytree(tmp_path / "Private", tmp_path / "elsewhere", copy_function=shutil.copyfile)
    shutil.rmtree(tmp_path / "Private")
    again = cubelens.repeat(bundle := tmp_path / "elsewhere" / "bundle")
    assert (again.refitted, again.differing) == (RUNS[kind][1], 0)
    for ours, theirs in zip(run.scans, again.run.scans, strict=True):
        np.testing.assert_array_equal(ours.labels, theirs.labels)
    assert not [path for path in bundle.iterdir() if b"Private" in path.read_bytes()]
    paragraph, references = re.split(r"\n\n(?:References|Settings)\n\n", (bundle / "methods.txt").read_text("utf-8"))[
        :2
    ]
    assert ("had been fitted on" in paragraph) == (not RUNS[kind][1])
    for author, year in re.findall(r"(\w+)(?: et al\.| and \w+)?, (\d{4})[;)]", paragraph):
        assert re.search(rf"^{author} .*\({year}\)", references, re.MULTILINE)


def test_the_command_finds_moved_scans_and_tells_of_other_data_or_other_labels(cubes, tmp_path, capsys):
    run = cubelens.cluster(cubes, 3)
    cubelens.export(run, tmp_path / "bundle", QUICK)
    cubelens.export(
        replace(run, model=replace(run.model, settings=replace(run.model.settings, clusters=2))),
        tmp_path / "wrong",
        QUICK,
    )
    assert main(["repeat", str(tmp_path / "wrong")]) == 1
    assert "The result differs in" in capsys.readouterr().out
    moved = (tmp_path / "Private").rename(tmp_path / "moved")
    assert main(["repeat", str(tmp_path / "bundle")]) == 1
    assert main(["repeat", str(tmp_path / "bundle"), "--scans", str(moved), "--out", str(tmp_path / "out")]) == 0
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out" / "b_labels.tif"), run.scans[1].labels)
    write_capture(moved / "scans", SCENE, "a", seed=9)
    with pytest.raises(CubelensError, match="not the file that was analysed"):
        cubelens.repeat(tmp_path / "bundle", moved)


def test_the_methods_paragraph_has_the_real_settings(cubes, tmp_path):
    run = cubelens.cluster(
        cubes,
        3,
        "euclidean",
        method="k-means",
        seed=7,
        preparation={"smoothing": 9, "scaling": "snv", "first_band": 500},
    )
    (path,) = cubelens.export(run, tmp_path / "out", ["methods"])
    for phrase in (
        f"2 scans were analysed with Cubelens {cubelens.__version__}",
        f"NumPy {np.__version__}",
        "with a reflectance of 0.9 and a dark reference",
        "Of 40 bands, 33 were used, between 508 and 1000 nm",
        "smoothing over 9 bands with a polynomial of order 2 (Savitzky and Golay, 1964), then standard normal",
        "A mask (An array) kept 91.7% of the pixels",
        "3 clusters were found in 4,400 sampled pixels by k-means (Lloyd, 1982)",
        "under the measure Euclidean, with seed 7",
    ):
        assert phrase in path.read_text("utf-8")


def test_the_methods_paragraph_tells_only_of_the_mask_that_was_used(cubes):
    plain = cubes[0].with_mask(Mask())
    (step,) = cluster_steps(cubelens.cluster(plain, 3), [1, 2]).values()
    model = cubelens.cluster(plain.with_mask(Mask((step,))), 2).model
    assert "earlier run. 3 clusters" in methods_text(model.apply(plain))
    assert "earlier run" not in methods_text(model.apply(cubes[0]))


def test_a_repeat_that_differs_names_another_version(cubes, tmp_path):
    run = cubelens.cluster(cubes[0], 3)
    flipped = replace(run.scans[0], packed=PackedImage.of(run.labels[:, ::-1]))
    cubelens.export(replace(run, scans=(flipped,), version="0.0.1"), tmp_path / "bundle", QUICK)
    assert f"first made with Cubelens 0.0.1, and this is {run.version}" in cubelens.repeat(tmp_path / "bundle").sentence


@pytest.mark.parametrize("kind", ["clustering", "mapping"])
def test_figures_have_the_chosen_size_and_a_true_scale_bar(cubes, tmp_path, kind):
    run = RUNS[kind][0](cubes)
    geometry = Geometry(turns=1, sample_size=9, line_size=2.5)
    run = replace(
        run,
        model=replace(run.model, batch_template=replace(run.model.batch_template, geometry=geometry)),
        scans=run.scans,
    )
    paths = cubelens.export(run, tmp_path / "out", ["figure-png"], figure_width=101.6, dpi=100)
    assert {Image.open(path).width for path in paths} == {400}
    assert any(path.name.startswith("all_scans") for path in paths)
    svg = cubelens.export(replace(run, scans=run.scans[:1]), tmp_path / "svg", ["figure-svg"])[0].read_text("utf-8")
    assert ">20 mm<" in svg  # turned, it is 40 lines of 2.5 mm across
    bare = cubelens.export(replace(run, scans=run.scans[:1]), tmp_path / "bare", ["figure-svg"], titles=False)[0]
    assert (">a<" in svg, ">a<" in bare.read_text("utf-8")) == (True, False)
