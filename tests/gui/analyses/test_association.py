"""Lab values are predicted from spectra, and the predictions are shown and exported."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile
import xlsxwriter
from PySide6.QtWidgets import QApplication

import cubelens
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.demo.writing import TRAYS
from cubelens.engine.export.tables import write_csv
from cubelens.engine.selection.regions import Region
from tests.gui.seed_trays import exported_rows
from tests.helpers import demo_truth, material_spectra, read_sheet, write_capture

AMOUNTS = np.random.default_rng(0).uniform(0.1, 0.4, (12, 3))
SPECTRA = AMOUNTS @ material_spectra(3, 20)
PREDICTED, CLASS = "chlorophyll, from the mean spectrum", "genotype, from the mean spectrum"
LOW, HIGH = "chlorophyll, 90% low", "chlorophyll, 90% high"


def click_point(user, sample):
    plot = user.find("prediction chart")
    series = next(one for one in plot.chart.series if one.samples is not None and sample in one.samples)
    index = series.samples.tolist().index(sample)
    user.click_plot(plot, series.x[index], series.y[index])


def test_from_the_demo_s_scans_and_lab_sheet_to_a_chlorophyll_map(user, demo, tmp_path):
    workspace = user.workspace
    user.drop(demo)
    user.cluster()
    materials = demo_truth(demo, "simulated_tray_1", "materials")
    user.keep_clusters(*(np.bincount(workspace.result.labels[materials == kind]).argmax() - 1 for kind in (2, 3, 4)))
    user.find_objects()
    user.drop(demo / "simulated_lab_values.csv")
    assert user.task == "predict"
    assert "joined to 48 objects" in user.text("lab status")
    user.predict("chlorophyll")

    assert workspace.model.validation.scores()["Mapping"]["rmse"] < 1
    user.choose("Export")
    for scan in workspace.run.scans:
        (file,) = (tmp_path / "home" / "Cubelens").glob(f"*/{scan.name}_chlorophyll.tif")
        values, truth, kinds = (
            tifffile.imread(file),
            *(demo_truth(demo, scan.name, kind) for kind in ("chlorophyll", "materials")),
        )
        known = np.isfinite(values)
        assert known[kinds == 2].mean() > 0.98
        assert known[kinds != 2].mean() < 0.01
        assert np.corrcoef(values[known], truth[known])[0, 1] > 0.9
        assert np.mean(np.abs(values - truth)[known]) < 0.05 * truth[known].mean()
    levels = user.find("colour bar").levels
    click_point(user, 30)
    assert workspace.scan.objects.items[workspace.picked_objects[0]].id == "simulated_tray_3_07"
    assert "simulated_tray_3_07" in [curve.name for curve in user.curves]
    assert user.find("colour bar").levels == levels
    assert float(user.column("trait table", PREDICTED)[30]) == pytest.approx(
        workspace.lab.numbers("chlorophyll")[30], abs=0.4
    )
    low, value, high = (np.array(user.column("trait table", title), float) for title in (LOW, PREDICTED, HIGH))
    assert ((low < value) & (value < high)).all()
    painted = np.where(workspace.scan.objects.pixels.array == 7, workspace.result.values[..., 0], np.nan)
    assert np.nanmean(painted) == pytest.approx(value[30], abs=0.05)

    user.predict("genotype")
    assert "Single pixels may do far worse" in user.text("prediction cautions")
    genotypes = workspace.lab.column("genotype")
    assert np.mean(np.equal(user.column("trait table", CLASS), genotypes)) > 0.8

    user.edit("legend", 2, "Control")
    assert user.column("trait table", CLASS)[0] == "Control"

    user.enter("Panel reflectance", 0.5)
    assert user.column("trait table", CLASS)[0] == ""  # the mapping is of the scan as it was
    user.choose("Undo")

    (methods,) = cubelens.export(workspace.experiment.for_export(workspace.run), tmp_path / "paper", ["methods"])
    for phrase in ("came from an earlier run. 6 clusters were found", "by 5-fold cross-validation over 48 independent"):
        assert phrase in methods.read_text("utf-8")
    user.choose("Remove from the list", "scans")
    user.choose("Export")
    assert "objects.csv has no rows for simulated_tray_3" in user.notices()


def test_a_table_of_spectra_needs_no_scan(user, tmp_path):
    rows = [
        [f"{n:03}", "early" if a[0] > 0.25 else "late", a[0], a[1], *x]
        for n, (a, x) in enumerate(zip(AMOUNTS, SPECTRA, strict=True))
    ]
    with xlsxwriter.Workbook(tmp_path / "spectra.xlsx") as book:
        for name, cut in (("Old", 3), ("New", None)):
            sheet = book.add_worksheet(name)
            for line, row in enumerate([["id", "kind", "<b>fat", "water", *range(400, 600, 10)], *rows[:cut]]):
                sheet.write_row(line, 0, row)
    user.drop(tmp_path / "spectra.xlsx")
    user.answer("New")
    user.predict("<b>fat", "water")
    assert user.text("prediction outcome").startswith("The spectra predict <b>fat")
    user.enter("prediction target", "water")
    assert user.find("prediction chart").chart.x_title == "Measured water"
    click_point(user, 7)
    curve = user.curves[-1]
    assert (curve.name, curve.mean) == ("007", pytest.approx(SPECTRA[7]))
    for chart in user.names("prediction charts"):
        user.enter("prediction charts", chart)
    for entry, name in (("This figure…", "f.svg"), ("Predictions by sample…", "p.xlsx")):
        user.choose_file(entry, tmp_path / name)
    assert "Mixing matrix, raw" in (tmp_path / "f.svg").read_text("utf-8")
    assert read_sheet(tmp_path / "p.xlsx")[8][0] == "007"

    user.predict("kind")
    assert user.names("prediction charts")[0] == "ROC curve"
    write_csv(
        tmp_path / "d.csv",
        [["", *(row[0] for row in rows)], *([row[0], *abs(AMOUNTS[:, 0] - row[2])] for row in rows[::-1])],
    )
    user.run("predict", {"Map to": "A file of dissimilarities…"})
    user.pick_file(tmp_path / "d.csv")
    assert user.workspace.model.validation.scores()["Mapping"]["r"] > 0.9

    table = user.workspace.lab
    user.restore()
    assert user.workspace.lab == table
    user.click_row("runs", 2)
    assert user.text("prediction outcome").startswith("The spectra predict <b>fat")


def test_values_typed_for_regions_colour_the_lattice_and_give_a_measure(user, tmp_path):
    workspace, stripes = user.workspace, np.broadcast_to(np.arange(36) // 3, (10, 36))
    user.drop(write_capture(tmp_path, SPECTRA[stripes]))
    regions = tuple(Region(f"r{n}", "#123456", PackedImage.of(stripes == n), 30) for n in range(12))
    workspace.edit_active("Draw", lambda scan: replace(scan, regions=regions))
    user.press("Type values…")
    QApplication.clipboard().setText(
        "\r\n".join(["Chl a", "9", *(f"{value:.4f}".replace(".", ",") for value in AMOUNTS[1:11, 0]), ""])
    )
    user.click_row("lab table", 0, 1)
    user.choose("Paste", "lab table")
    user.edit("lab table", 0, f"{AMOUNTS[0, 0]:.4f}", column=1)
    assert user.find("lab table").currentIndex().row() == 1
    assert workspace.lab.numbers("value") == pytest.approx([*AMOUNTS[:11, 0], np.nan], abs=1e-4, nan_ok=True)
    user.edit("lab table", 11, "r99")
    assert "1 row matching no region: r99.\n1 region without a row: r11." in user.text("lab table notes")

    user.predict()
    assert workspace.result.values[5, 34, 0] == pytest.approx(AMOUNTS[11, 0], abs=0.02)
    user.point_at(5, 4)
    assert f"value {workspace.result.values[5, 4, 0]:.4g}" in user.text("pointer readout")
    click_point(user, 4)
    assert workspace.selection.regions == {"r4"}
    user.choose("As a measure for clusters and maps…")
    user.answer("Mine")
    user.train_map({"Rule": "SOM", "Measure": "Mine"})
    user.enter("lattice colouring", "Lab values: value")
    values = user.find("lattice").drawing.colouring.scale.values[workspace.result.labels - 1]
    assert values[:, :33] == pytest.approx(AMOUNTS[stripes[:, :33], 0], abs=0.02)


def test_found_tables_become_mappings(user, data):
    for name, target, axis in (
        ("Instant_Coffee_Quadrum.csv", "Varietal", "Wavenumber (cm⁻¹)"),
        ("leaf_traits_30_rows.csv", "LMA_g_m2", "Wavelength (nm)"),
    ):
        user.drop(data / "found" / name)
        user.predict(target)
        assert user.workspace.model.subject == target
        assert user.find("spectra").getAxis("bottom").labelText == axis


def test_a_mapping_of_three_trays_gives_the_fourths_rows_in_one_action(user, demo, tmp_path):
    user.drop(*(demo / name for name in TRAYS[:3]))
    user.find_objects()
    user.drop(demo / "simulated_lab_values.csv")
    user.predict("chlorophyll")
    mapping, lab = user.workspace.model, user.workspace.lab.numbers("chlorophyll")
    user.drop(demo / TRAYS[3])
    user.apply_model()

    rows = exported_rows(user, tmp_path)
    assert [row["id"] for row in rows[36:]] == [f"{TRAYS[3]}_{leaf:02}" for leaf in range(1, 13)]
    values = np.array([float(row[PREDICTED]) for row in rows])
    np.testing.assert_allclose(values[:36], mapping.predict(mapping.spectra), atol=0.005)
    np.testing.assert_allclose(list(map(float, user.column("trait table", PREDICTED))), values, atol=0.006)
    assert np.sqrt(np.mean((values - lab)[36:] ** 2)) < 2 * mapping.validation.scores()["Mapping"]["rmse"]
    assert not [title for title in rows[0] if "pixels" in title and "chlorophyll" in title]
    assert user.workspace.scan.mask.steps


def test_only_columns_that_name_test_rows_are_offered_to_test_on(user, tmp_path):
    sets = ["train"] * 9 + ["test"] * 3
    rows = ([f"s{n}", AMOUNTS[n, 0], "AB"[n % 2], sets[n], sets[-1 - n], *SPECTRA[n]] for n in range(12))
    write_csv(tmp_path / "flour.csv", [["id", "oil", "variety", "set", "other", *range(900, 1300, 20)], *rows])
    user.drop(tmp_path / "flour.csv")
    assert user.names("Test on") == ["Each fold in turn", "set: its test rows", "other: its test rows"]
