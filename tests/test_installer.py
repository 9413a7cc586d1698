"""The Windows installer removes what it installed, and nothing else."""

import runpy
import shutil
from pathlib import Path

import pytest
from PIL import Image

installer = runpy.run_path(str(Path(__file__).parents[1] / "packaging" / "installer.py"))


@pytest.fixture
def app(tmp_path):
    for name in ("Cubelens.exe", "_internal/deep/ä $x.dll"):
        (tmp_path / "app" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "app" / name).write_text("content")
    return tmp_path / "app"


def test_each_file_is_removed_by_name_and_before_its_folder(app):
    removals = installer["removals"](app)
    removals.remove(r'Delete "$INSTDIR\Cubelens.exe"')
    assert removals == [
        r'Delete "$INSTDIR\_internal\deep\ä $$x.dll"',
        r'RMDir "$INSTDIR\_internal\deep"',
        r'RMDir "$INSTDIR\_internal"',
    ]


@pytest.mark.skipif(not shutil.which("makensis"), reason="needs NSIS")
def test_the_script_compiles_without_a_warning_and_asks_for_no_rights(app, tmp_path):
    Image.new("RGBA", (32, 32)).save(tmp_path / "icon.ico")
    written = installer["write_installer"](app, tmp_path / "icon.ico", "1.2.3")
    assert written.name == "Cubelens-1.2.3-setup.exe"
    assert b'level="asInvoker"' in written.read_bytes()
