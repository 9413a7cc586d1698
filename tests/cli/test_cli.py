import os
import re
import subprocess
import sys

import numpy as np
import pytest
import tifffile

import cubelens
from cubelens.cli import main, window
from tests.helpers import striped_scene, write_capture


@pytest.fixture
def scan(tmp_path):
    return write_capture(tmp_path, striped_scene(3)[0], "Blätter 1").parents[1]


def test_cluster_writes_what_the_api_computes(scan, tmp_path):
    out = tmp_path / "out"
    options = "--clusters 5 --gamma 2 --method k-means --seed 4 --no-small-materials --panel 0.5"
    assert main(["cluster", str(scan), "--out", str(out), *options.split()]) == 0
    names = {"model.h5", "prototypes.csv", "clusters.csv", "Blätter 1_labels.tif", "Blätter 1_clusters.png"}
    assert {path.name for path in out.iterdir()} == names
    cube, measure = cubelens.open_cube(scan, panel=0.5), cubelens.measure("gamma", gamma=2)
    run = cubelens.cluster(cube, 5, measure, method="k-means", seed=4, small_materials=False)
    np.testing.assert_array_equal(tifffile.imread(out / "Blätter 1_labels.tif"), run.labels)
    np.testing.assert_array_equal(cubelens.load_model(out / "model.h5").means, run.model.means)


def test_map_writes_what_the_api_computes(scan, tmp_path, capsys):
    command = ["map", str(scan), "--rule", "som", "--measure", "kl", "--rows", "3", "--ensemble", "2"]
    assert main([*command, "--out", str(tmp_path / "units")]) == 0
    assert main([*command, "--out", str(tmp_path / "groups"), "--clusters", "3"]) == 0
    fmap = cubelens.train_map(scan, "som", shape=(3, 10), ensemble=2, measure="kl")
    assert str(fmap.held_out) in capsys.readouterr().out
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "units" / "Blätter 1_labels.tif"), fmap.winners(scan) + 1)
    assert tifffile.imread(tmp_path / "groups" / "Blätter 1_labels.tif").max() == 3
    assert (tmp_path / "units" / "Blätter 1_figure.png").exists()


def test_associate_prints_its_validation_and_honours_the_test_column(data, tmp_path, capsys):
    command = ["associate", str(data / "tecator" / "tecator.csv"), "--out", str(tmp_path), "--target"]
    assert main([*command, "Fat", "--also", "recipe", "methods"]) == 0
    scores = cubelens.load_model(tmp_path / "model.h5").validation.scores("fat")
    printed = capsys.readouterr().out
    assert all(f"{own['rmse']:.3g}" in printed for own in scores.values())
    assert "on 43 held-out samples" in printed
    assert "--also recipe wrote nothing" in printed
    assert (tmp_path / "methods.txt").exists()
    assert scores["Mapping"]["rmse"] ** 2 <= 2.5
    assert main(["apply", str(tmp_path / "model.h5"), command[1], "--out", str(tmp_path)]) == 0
    predicted = np.loadtxt(tmp_path / "tecator_predicted.csv", delimiter=",", skiprows=173, usecols=1)
    assert predicted == pytest.approx(cubelens.load_model(tmp_path / "model.h5").validation.predicted[0, 172:, 0])
    assert main([*command, "starch", "--overwrite"]) == 1
    assert "It has: sample, set, water, fat, protein." in capsys.readouterr().err


def test_compare_takes_label_images_and_models(scan, tmp_path, capsys):
    for seed, clusters in enumerate((3, 4)):
        cubelens.export(cubelens.cluster(scan, clusters, seed=seed), tmp_path / str(seed))
    images, models = (
        [str(tmp_path / str(seed) / name) for seed in range(2)] for name in ("Blätter 1_labels.tif", "model.h5")
    )
    expected = cubelens.compare(list(map(tifffile.imread, images)))
    assert main(["compare", *images, "--out", str(tmp_path / "out")]) == 0
    assert main(["compare", *models, "--scan", str(scan)]) == 0
    assert capsys.readouterr().out.count(expected.sentence) == 2
    assert (
        np.mean(tifffile.imread(tmp_path / "out" / "array_disagreement.tif") == 1)
        == expected.agreement.matching_share(1)
        < 1
    )
    assert main(["compare", *models]) == 1


def test_cluster_replaces_files_only_when_told(scan, tmp_path, capsys):
    command = ["cluster", str(scan), "--out", str(tmp_path / "out")]
    assert [main(command), main(command), main([*command, "--overwrite"])] == [0, 1, 0]
    assert "--overwrite" in capsys.readouterr().err


def test_info(data, capsys):
    assert main(["info", str(data / "maize_kernel")]) == 0
    printed = capsys.readouterr().out
    for fact in ("31 lines × 43 samples, 580 bands", "367–1048 nm", "white_reference_crop", "526 of 580", "byte order"):
        assert fact in printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("info {scan}/missing.hdr", "There is no file"),
        ("cluster {scan} --out {scan}/out --clusters 999", "Clusters must be"),
        ("cluster {scan} --out {scan}/out --measure kl --gamma 1", "no setting gamma"),
        ("cluster {scan} --out {scan}/capture/{name}.hdr/out", "Cannot write"),
        ("clustr", "neither a command nor a file"),
    ],
)
def test_a_failure_is_one_line(scan, capsys, arguments, message):
    assert main([word.format(scan=scan, name=scan.name) for word in arguments.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_commands_need_neither_a_display_nor_qt(scan, tmp_path):
    code = "import sys; from cubelens.cli import main; sys.exit(main(sys.argv[1:]) or 'PySide6' in sys.modules)"
    environment = {key: value for key, value in os.environ.items() if key not in ("DISPLAY", "QT_QPA_PLATFORM")}
    arguments = ["cluster", scan, "--out", tmp_path / "out", "--also", "figure-pdf", "envi"]
    subprocess.run([sys.executable, "-c", code, *arguments], env=environment, check=True)
    assert (tmp_path / "out" / "Blätter 1_figure.pdf").exists()


def test_a_glob_gives_each_scan_once_and_no_reference(scan, tmp_path):
    assert main(["cluster", *map(str, (scan / "capture").iterdir()), "--out", str(tmp_path / "out")]) == 0
    assert [path.name for path in (tmp_path / "out").glob("*.tif")] == ["Blätter 1_labels.tif"]


def test_info_goes_on_past_a_bad_file(scan, tmp_path, capsys):
    (tmp_path / "a.hdr").write_text("nonsense")
    assert main(["info", str(tmp_path)]) == 1
    printed = capsys.readouterr()
    assert "a.hdr is not an ENVI header" in printed.err
    assert "Calibrated with WHITEREF_Blätter 1" in printed.out


def test_apply_repeats_the_preparation_of_the_model(scan, tmp_path):
    options = ["--measure", "euclidean", "--scaling", "snv", "--smoothing", "7", "--bad-bands", "600-650"]
    assert main(["cluster", str(scan), "--clusters", "3", "--out", str(tmp_path / "a"), *options]) == 0
    assert main(["apply", str(tmp_path / "a" / "model.h5"), str(scan), "--out", str(tmp_path / "b")]) == 0
    assert cubelens.load_model(tmp_path / "b" / "model.h5").preparation.settings.scaling == "snv"
    np.testing.assert_array_equal(*(tifffile.imread(tmp_path / out / "Blätter 1_labels.tif") for out in "ab"))


def test_missing_system_libraries_are_named_by_their_packages(monkeypatch):
    monkeypatch.setattr(window, "ALWAYS", {})
    monkeypatch.setattr(window, "FOR_X11", {"libnot-there.so.0": ("libnot-there0", "not-there")})
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    monkeypatch.setenv("DISPLAY", "unused")
    with pytest.raises(cubelens.CubelensError, match=r"apt install libnot-there0\n.*dnf install not-there"):
        window.check_linux_desktop()


def test_a_measure_that_could_not_be_saved_is_refused_before_teaching(scan, tmp_path, capsys):
    np.save(tmp_path / "labels.npy", striped_scene(3)[1] + 1)
    saved = tmp_path / "mine.json"
    command = ["teach", str(scan), "--labels", str(tmp_path / "labels.npy"), "--save-measure", str(saved), "--out"]
    assert main([*command, str(tmp_path / "gas"), "--method", "flng"]) == 1
    saved.write_text("mine")
    assert main([*command, str(tmp_path / "again")]) == 1
    printed = capsys.readouterr()
    assert "learns no measure" in printed.err
    assert "already holds mine.json" in printed.err
    assert (printed.out, saved.read_text()) == ("", "mine")
    assert main([*command, str(tmp_path / "again"), "--overwrite"]) == 0
    assert len(cubelens.load_measure(saved).relevances) == 40


def test_unmix_refuses_a_number_of_endmembers_beside_a_library(scan, tmp_path, capsys):
    options = ["--library", str(tmp_path / "library.csv"), "--endmembers", "3", "--out", str(tmp_path / "out")]
    assert main(["unmix", str(scan), *options]) != 0
    assert "either --endmembers or --library" in capsys.readouterr().err


def test_a_command_imports_no_other_and_leaves_the_collector_on(scan, tmp_path):
    code = "import gc, sys; from cubelens.cli import main; main(); print(gc.isenabled(), *sys.modules)"
    command = [sys.executable, "-c", code, "cluster", scan, "--out", tmp_path / "out"]
    is_collecting, *modules = subprocess.check_output(command).splitlines()[-1].decode().split()
    assert is_collecting == "True"
    assert "cubelens.cli.fitting" in modules
    assert not {"cubelens.api.public", "cubelens.cli.applying", "cubelens.engine.batch", "matplotlib"} & set(modules)


def test_the_help_lists_every_command_once(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    listed = re.findall(r"^    ([a-z]+)\b", capsys.readouterr().out, re.MULTILINE)
    analyses = "decompose match unmix cluster teach map associate"
    assert listed == f"info convert demo {analyses} traits groups compare apply repeat plugins".split()


@pytest.mark.parametrize("command", ["cluster missing.hdr", "associate missing.csv --target fat"])
def test_a_figures_setting_is_checked_before_any_work(command, tmp_path, capsys):
    assert main([*command.split(), "--out", str(tmp_path), "--dpi", "5"]) == 1
    assert "Resolution must be" in capsys.readouterr().err


def test_repeat_refuses_a_full_folder_before_any_work(tmp_path, capsys):
    (tmp_path / "model.h5").touch()
    assert main(["repeat", "missing", "--out", str(tmp_path)]) == 1
    assert "already holds model.h5" in capsys.readouterr().err


def test_options_for_scans_are_not_ignored_for_a_table(tmp_path, capsys):
    (table := tmp_path / "spectra.csv").touch()
    assert main(["cluster", str(table), "--out", str(tmp_path), "--panel", "0.5", "--white", "white.hdr"]) == 1
    assert "Leave out --panel, --white." in capsys.readouterr().err
