"""Results are exported without replacing earlier files unasked."""

from PIL import Image
from PySide6.QtWidgets import QMessageBox

import cubelens


def test_exporting_twice_keeps_both(clustered, home):
    clustered.export()
    clustered.export()
    assert len(list(home.glob("Cubelens/*/scan_labels.tif"))) == 2


def test_export_as_asks_before_replacing(clustered, tmp_path):
    mine = tmp_path / "out" / "scan_figure.svg"
    mine.parent.mkdir()
    mine.write_text("mine")
    for answer, replaced in (("Cancel", False), ("Replace", True)):
        clustered.choose("Export as…")
        clustered.find("export place").setText(str(tmp_path))
        clustered.find("Subfolder").setText("out")
        clustered.enter("Figure (SVG)", True)
        clustered.press("Export")
        assert "scan_figure.svg" in clustered.showing(QMessageBox).text()
        clustered.press(answer)
        assert (mine.read_text() != "mine") == replaced == (mine.parent / "scan_labels.tif").exists()


def test_the_bundle_is_previewed_exported_and_repeated(clustered, home):
    user = clustered
    user.keep_clusters(0)
    user.find_objects()
    user.choose("Export paper bundle…")
    wide = user.find("export preview").image.size()
    user.enter("Figure width", "88.9")
    assert user.find("export preview").image.height() > 2 * wide.height()
    user.press("Export")
    (folder,) = (home / "Cubelens").iterdir()
    assert {"methods.txt", "objects.csv", "scan_figure.pdf", "scan_labels.tif"} <= {
        path.name for path in folder.iterdir()
    }
    assert Image.open(folder / "scan_figure.png").width == 1050
    assert cubelens.repeat(folder).sentence == "The model was fitted again from the scans. The labels are identical."
