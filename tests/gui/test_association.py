from dataclasses import replace

import numpy as np
import pytest
import tifffile
import xlsxwriter
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QApplication, QComboBox, QInputDialog

import cubelens
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.export.tables import write_csv
from cubelens.engine.selection.regions import Region
from cubelens.gui.widgets.forms import NumberBox
from tests.gui.user import LEFT
from tests.helpers import demo_truth, material_spectra, read_sheet, write_capture

AMOUNTS = np.random.default_rng(0).uniform(0.1, 0.4, (12, 3))
SPECTRA = AMOUNTS @ material_spectra(3, 20)


def tick(user, title):
    columns = user.window.associate.columns
    user.click_item(
        columns, columns.indexOfTopLevelItem(columns.findItems(title, Qt.MatchFlag.MatchExactly)[0]), box=True
    )


def click_point(user, sample):
    plot = user.window.validation.view.plot
    series = next(one for one in plot.chart.series if one.samples is not None and sample in one.samples)
    index = series.samples.tolist().index(sample)
    position = plot.mapFromScene(plot.box.mapViewToScene(QPointF(series.x[index], series.y[index])))
    user.move_to(plot, position)
    user.qtbot.mouseClick(plot.viewport(), LEFT, pos=position)
    user.wait()


def save(user, title):
    user.choose_in(user.window.validation.save.menu(), title)


def test_from_the_demo_s_scans_and_lab_sheet_to_a_chlorophyll_map(user, demo, tmp_path):
    window, workspace = user.window, user.workspace
    user.drop(demo)
    user.press(window.cluster.run_button)
    materials = demo_truth(demo, "simulated_tray_1", "materials")
    for number, material in enumerate((2, 3, 4)):
        label = np.bincount(workspace.result.labels[materials == material]).argmax()
        user.click_item(
            window.legend.list,
            label - 1,
            2,
            keys=Qt.KeyboardModifier(number and Qt.KeyboardModifier.ControlModifier.value),
        )
    user.press(window.legend.keep)
    user.open_tab("Objects")
    user.press(window.objects.find_button)
    user.drop(demo / "simulated_lab_values.csv")
    assert "joined to 48 objects" in window.associate.state.text()
    tick(user, "chlorophyll")
    user.press(window.associate.run_button)

    assert workspace.mapping.validation.scores()["Mapping"]["rmse"] < 1
    user.choose(window.commands.export)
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
    levels = window.viewer.colour_bar.levels
    click_point(user, 30)
    assert workspace.scan.objects.items[workspace.view.object].id == "simulated_tray_3_07"
    assert "simulated_tray_3_07" in [curve.name for curve in window.inspector.plot.curves]
    assert window.viewer.colour_bar.levels == levels
    assert float(window.object_table.model.index(30, 2).data()) == pytest.approx(
        workspace.experiment.lab.numbers("chlorophyll")[30], abs=0.4
    )

    tick(user, "genotype")
    user.press(window.associate.run_button)
    assert "Single pixels may do far worse" in window.validation.cautions.text()
    table, genotypes = window.object_table.model, workspace.experiment.lab.column("genotype")
    assert np.mean([table.index(row, 2).data() == genotype for row, genotype in enumerate(genotypes)]) > 0.8

    user.rename(window.legend.list, 2, 2, "Control")
    assert table.index(0, 2).data() == "Control"

    user.open_tab("Prepare")
    user.type_into(window.prepare.calibration.findChild(NumberBox, "panel"), "0.5")
    assert table.index(0, 2).data() == ""  # the mapping is of the scan as it was
    user.choose(window.commands.undo)

    (methods,) = cubelens.export(workspace.experiment.for_export(workspace.run), tmp_path / "paper", ["methods"])
    for phrase in ("came from an earlier run. 6 clusters were found", "by 5-fold cross-validation over 48 independent"):
        assert phrase in methods.read_text("utf-8")
    user.choose_in(window.scans, "Remove from the list")
    user.choose(window.commands.export)
    assert "objects.csv has no rows for simulated_tray_3" in user.notices()


def test_a_table_of_spectra_needs_no_scan(user, tmp_path):
    window, report = user.window, user.window.validation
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
    dialog = user.showing(QInputDialog)
    user.select(user.showing(QComboBox, dialog), "New")
    dialog.accept()
    user.wait()
    for title in ("<b>fat", "water"):
        tick(user, title)
    user.press(window.associate.run_button)
    assert report.outcome.text().startswith("The spectra predict <b>fat")
    user.select(report.target, "water")
    assert report.view.plot.chart.x_title == "Measured water"
    click_point(user, 7)
    curve = window.inspector.plot.curves[-1]
    assert (curve.name, curve.mean) == ("007", pytest.approx(SPECTRA[7]))
    for index in range(report.choice.count()):
        user.select(report.choice, report.choice.itemText(index))
    for entry, name in (("This figure…", "f.svg"), ("Predictions by sample…", "p.xlsx")):
        save(user, entry)
        user.pick_file(tmp_path / name)
    assert "Mixing matrix, raw" in (tmp_path / "f.svg").read_text("utf-8")
    assert read_sheet(tmp_path / "p.xlsx")[8][0] == "007"

    tick(user, "kind")
    user.press(window.associate.run_button)
    assert report.choice.itemText(0) == "ROC curve"
    write_csv(
        tmp_path / "d.csv",
        [["", *(row[0] for row in rows)], *([row[0], *abs(AMOUNTS[:, 0] - row[2])] for row in rows[::-1])],
    )
    user.select(window.associate.reference, "A file of dissimilarities…")
    user.press(window.associate.run_button)
    user.pick_file(tmp_path / "d.csv")
    assert user.workspace.mapping.validation.scores()["Mapping"]["r"] > 0.9

    table = user.workspace.experiment.lab
    user.restart()
    user.press("Restore")
    assert user.workspace.experiment.lab == table
    user.click_item(user.window.runs, 2)
    assert user.window.validation.outcome.text().startswith("The spectra predict <b>fat")


def test_values_typed_for_regions_colour_the_lattice_and_give_a_measure(user, tmp_path):
    window, workspace, stripes = user.window, user.workspace, np.broadcast_to(np.arange(36) // 3, (10, 36))
    user.drop(write_capture(tmp_path, SPECTRA[stripes]))
    regions = tuple(Region(f"r{n}", "#123456", PackedImage.of(stripes == n), 30) for n in range(12))
    workspace.edit_chosen("Draw", lambda scan: replace(scan, regions=regions))
    user.open_tab("Associate")
    user.press(window.associate.edit)
    lab = window.associate.lab_window
    QApplication.clipboard().setText(
        "\r\n".join(["Chl a", "9", *(f"{value:.4f}".replace(".", ",") for value in AMOUNTS[1:11, 0]), ""])
    )
    user.click_item(lab.cells, 0, 1)
    user.choose_in(lab.cells, "Paste")
    user.rename(lab.cells, 0, 1, f"{AMOUNTS[0, 0]:.4f}")
    assert lab.cells.currentIndex().row() == 1
    assert workspace.experiment.lab.numbers("value") == pytest.approx([*AMOUNTS[:11, 0], np.nan], abs=1e-4, nan_ok=True)
    user.rename(lab.cells, 11, 0, "r99")
    assert "1 row matching no region: r99.\n1 region without a row: r11." in lab.preview.toPlainText()
    user.press("Close")

    user.press(window.associate.run_button)
    assert workspace.result.values.array[5, 34, 0] == pytest.approx(AMOUNTS[11, 0], abs=0.02)
    user.point_at(5, 4)
    assert f"value {workspace.result.values.array[5, 4, 0]:.4g}" in window.status.pointer.text()
    click_point(user, 4)
    assert workspace.view.regions == {"r4"}
    save(user, "As a measure for clusters and maps…")
    user.answer("Mine")
    user.open_tab("Map")
    user.select(window.mapping.plain.fields["rule"], "SOM")
    user.select(window.mapping.picker.choice, "Mine")
    user.press(window.mapping.run_button)
    user.select(window.lattice.colouring, "Lab values: value")
    values = window.lattice.view.drawing.colouring.scale.values[workspace.result.labels - 1]
    assert values[:, :33] == pytest.approx(AMOUNTS[stripes[:, :33], 0], abs=0.02)
