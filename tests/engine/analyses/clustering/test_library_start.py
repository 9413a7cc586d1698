"""A clustering can start from library spectra, and names its clusters after them."""

import numpy as np
import pytest

import cubelens
from cubelens import CubelensError
from cubelens.cli import main
from tests.helpers import METHODS, material_spectra, striped_scene, write_capture, write_envi, write_library

NAMES = ["bark", "leaf", "=soil"]


@pytest.fixture
def scan(tmp_path):
    return write_capture(tmp_path, striped_scene(3)[0])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("measure", ["gamma", "euclidean"])
def test_clusters_start_from_a_library_on_other_bands_and_take_its_names(tmp_path, scan, method, measure):
    with pytest.warns(UserWarning, match="divided by 100"):
        library = cubelens.load_library(write_library(tmp_path / "lib", 100 * material_spectra(3, 90), NAMES))
    run = cubelens.cluster(scan, 2, measure, method=method, library=library)
    assert [run.model.legend[label - 1].name for label in run.labels[10, [5, 15, 25]]] == NAMES
    cubelens.save_model(run, tmp_path / "model.h5")
    assert cubelens.load_model(tmp_path / "model.h5").library == library


def test_a_material_that_is_not_there_names_no_cluster_and_further_ones_are_found(tmp_path, scan):
    spectra = [material_spectra(3, 90)[0], 0.3 + 0.25 * np.sin(np.arange(90))]
    library = cubelens.load_library(write_library(tmp_path / "lib", spectra, ["bark", "comb"]), "comb")
    assert "No cluster stayed with comb." in cubelens.cluster(scan, 12, library=library).model.notes
    both = cubelens.load_library(
        write_library(tmp_path / "lib", [*material_spectra(3, 90), spectra[1]], [*NAMES, "comb"])
    )
    run = cubelens.cluster(scan, 4, library=both)
    assert len(run.model.legend) == 4
    assert "comb" not in [entry.name for entry in run.model.legend]
    assert "No cluster stayed with comb." in run.model.notes


def test_a_library_that_does_not_cover_the_scan_is_refused(tmp_path, scan, capsys):
    library = write_library(tmp_path / "lib", material_spectra(3, 90), NAMES, last=0.8)
    command = ["cluster", str(scan), "--library", str(library), "--spectra", "leaf", "--out", str(tmp_path / "out")]
    assert main(command) == 1
    assert "leaf has no usable bands at 815–1000 nm" in capsys.readouterr().err
    assert main([*command, "--last-band", "800"]) == 0
    with pytest.raises(CubelensError, match="not an ENVI spectral library"):
        cubelens.load_library(scan)


def test_a_classification_file_teaches_with_its_names_and_colours(tmp_path, scan):
    fields = {"class_names": ["Unclassified", *NAMES], "class_lookup": [0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255]}
    labels = write_envi(
        tmp_path / "labels", striped_scene(3)[1][..., None] + 1, "u1", file_type="ENVI Classification", **fields
    )
    legend = cubelens.teach(scan, labels).legend
    assert [(entry.name, entry.colour) for entry in legend] == list(
        zip(NAMES, ["#ff0000", "#00ff00", "#0000ff"], strict=True)
    )
