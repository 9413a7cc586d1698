"""Known spectra from text, tables and point spectrometers."""

import shutil

import numpy as np
import pytest
from spectral.database.ecostress import read_ecostress_file

import cubelens
from cubelens import CubelensError
from tests.helpers import striped_scene, write_capture

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NM, DARK = np.arange(400, 1000, 20), np.linspace(0.004, 0.018, 30).round(5)


@pytest.mark.parametrize(("name", "header_lines"), [("leaf.sed", 27), ("leaf.sig", 25)])
def test_real_files_of_spectral_evolution_and_svc(data, name, header_lines):
    (known,) = cubelens.load_library(data / "found" / name)
    table = np.loadtxt(data / "found" / name, skiprows=header_lines)
    assert (known.name, known.wavelengths[0], known.wavelengths[-1]) == ("leaf", table[0, 0], table[-1, 0])
    assert (np.diff(known.wavelengths) > 0).all()
    for part in (slice(500), slice(-200, None)):
        np.testing.assert_allclose(known.values[part], table[part, 3] / 100)


def test_a_real_asd_file_equals_what_pyasdreader_gives(data):
    (known,) = cubelens.load_library(data / "found" / "soil.asd")
    assert known.wavelengths == tuple(range(350, 2501))
    np.testing.assert_allclose(np.take(known.values, [0, 650, 2150]), [0.14260218, 0.47179908, 0.37633974], rtol=1e-7)


def test_an_asd_file_that_is_cut_or_has_no_white_is_refused(data, tmp_path):
    content, flag = (data / "found" / "soil.asd").read_bytes(), 484 + 8 * 2151
    for changed, message in (
        (content[:9000], "damaged"),
        (content[:flag] + bytes(2) + content[flag + 2 :], "without a white"),
    ):
        (tmp_path / "a.asd").write_bytes(changed)
        with pytest.raises(CubelensError, match=message):
            cubelens.load_library(tmp_path / "a.asd")


def test_a_real_ecostress_file_equals_what_spectral_gives(data):
    (known,), theirs = cubelens.load_library(path := data / "found" / "b.spectrum.txt"), read_ecostress_file(str(path))
    assert known.name == "lichen off trees"
    np.testing.assert_allclose(
        [known.wavelengths, known.values], [np.multiply(theirs.x, 1000), np.divide(theirs.y, 100)]
    )


def test_a_real_table_of_endmembers_and_a_folder_of_measurements(data, tmp_path):
    library = cubelens.load_library(path := data / "found" / "basic_endmember_library.csv")
    assert [known.name for known in library] == ["SOIL", "SOIL", "SOIL", "PV", "NPV"]
    theirs = np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(1, 225), encoding="utf-8")
    np.testing.assert_allclose([known.values for known in library], theirs / 10_000)
    for name in ("leaf.sed", "leaf.sig", "soil.asd"):
        shutil.copy(data / "found" / name, tmp_path)
    assert len(cubelens.load_library(tmp_path)) == 3


@pytest.mark.parametrize(
    ("name", "above", "line"),
    [
        ("coal.txt", "", "{nm} {r}"),
        ("coal.csv", "", "{nm},{r}"),
        ("coal.csv", "Wavelength (nm);Reflectance (%)\n", "{nm};{percent_comma}"),
        ("coal.csv", "nm, %R\n", "{nm}, {percent}"),
        ("coal.txt", "# From the lab\n# um reflectance\n", "  {um}   {r}"),
        ("x.txt", "Name: coal\nDescription: 50% ash, ground\nY Units: Reflectance (percent)\n\n", "{um}\t{percent}"),
        ("x.txt", "Wavelength\tcoal\n", "{nm}\t{r}"),
        ("coal.txt", "Date: 2024\nIntegration: 10\n>>>>>Begin Spectral Data<<<<<\n", "{nm}\t{r}"),
        ("coal.csv", "wavelength,reflectance,uncertainty\n", "{nm},{r},0.001"),
        ("coal.sed", "Version: 2\nData:\nChan.#\tWvl\tReflect. [1.0]\n", "{channel}\t{nm}\t{r}"),
        ("coal.sed", "Version: 2\nData:\nWvl\tNorm. DN (Ref.)\tNorm. DN (Target)\n", "{nm}\t100\t{percent}"),
    ],
)
def test_a_dark_spectrum_as_text_comes_back_on_the_right_scale(tmp_path, name, above, line):
    lines = (
        line.format(
            nm=nm,
            um=nm / 1000,
            r=r,
            percent=f"{100 * r:.3f}",
            percent_comma=f"{100 * r:.4f}".replace(".", ","),
            channel=channel,
        )
        for channel, (nm, r) in enumerate(zip(NM, DARK, strict=True))
    )
    (tmp_path / name).write_text(above + "\n".join(lines))
    (known,) = cubelens.load_library(tmp_path / name)
    assert known.name == "coal"
    np.testing.assert_allclose([known.wavelengths, known.values], [NM, DARK])


def test_absorbance_is_never_taken_for_percent(tmp_path):
    (tmp_path / "a.csv").write_text(
        "cm-1,Absorbance\n" + "".join(f"{4000 - 100 * n},{2.5 + n / 10}\n" for n in range(20))
    )
    (known,) = cubelens.load_library(tmp_path / "a.csv")
    assert (known.values[0], known.axis.positions[0], known.axis.title) == (2.5, 4000, "Wavenumber (cm⁻¹)")


@pytest.mark.parametrize("has_wavelengths", [True, False])
def test_cubelens_reads_the_spectra_that_it_saved(tmp_path, has_wavelengths):
    scene = striped_scene(3)[0]
    run = cubelens.cluster(write_capture(tmp_path, scene) if has_wavelengths else scene, 3)
    cubelens.export(run, tmp_path / "out", ["tables"])
    library = cubelens.load_library(tmp_path / "out" / "prototypes.csv")
    assert [known.name for known in library] == [entry.name for entry in run.model.legend]
    np.testing.assert_allclose([known.values for known in library], run.model.means, rtol=1e-6)
    assert bool(library[0].wavelengths) == has_wavelengths


def test_a_table_without_spectra_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("id,fat\na,1\nb,2\n")
    with pytest.raises(CubelensError, match="holds no spectra"):
        cubelens.load_library(tmp_path / "a.csv")


@pytest.mark.parametrize("text", ["", "\n\n", ",,\n,,\n"])
@pytest.mark.parametrize("name", ["empty.csv", "empty.txt"])
def test_an_empty_file_is_refused_by_name(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    for read in (cubelens.load_library, cubelens.read_table):
        with pytest.raises(cubelens.CubelensError, match=name):
            read(tmp_path / name)
