"""Builds the self-contained app for this system, in dist/Cubelens: python dev.py package"""

import os
import shutil
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import installer
import PyInstaller.__main__
from packaging.requirements import Requirement
from PIL import Image

import cubelens.gui  # noqa: F401 (it lets Qt load in a conda environment)

HERE = Path(__file__).resolve().parent
BUILD, DIST = HERE.parent / "build", HERE.parent / "dist"
APP = DIST / ("Cubelens.app/Contents/Resources" if sys.platform == "darwin" else "Cubelens")
LOGO = HERE.parent / "cubelens" / "resources" / "icons" / "cubelens.svg"
QT_NOTICE = """Qt and PySide6 are used under the GNU Lesser General Public License, version 3
(https://www.gnu.org/licenses/lgpl-3.0.html). They are unmodified shared libraries in this folder, and may be replaced.
Their source is at https://download.qt.io/."""


def write_icon():
    """Write the icon as a PNG, which PyInstaller turns into the system's own kind, and as the installer's ICO."""
    from PySide6.QtCore import QSize
    from PySide6.QtGui import QImageReader

    reader = QImageReader(str(LOGO))
    reader.setScaledSize(QSize(512, 512))
    if not reader.read().save(str(BUILD / "cubelens.png")):
        sys.exit(f"The icon could not be drawn: {reader.errorString()}")
    Image.open(BUILD / "cubelens.png").save(BUILD / "cubelens.ico")


def strip_symbols():
    """Remove the debugging symbols that many Linux wheels carry.

    The libraries that wheels bring along are left alone, since strip can break their patched headers.
    """
    files = [path for path in (APP / "_internal").rglob("*.so*") if path.is_file() and not path.is_symlink()]
    own = [path for path in files if path.name.startswith("libpython") or not path.name.startswith("lib")]
    subprocess.run(["strip", "--strip-unneeded", *own], check=True)


def python_licence():
    folders = Path(os.__file__).parents
    found = (folder / name for folder in folders for name in ("LICENSE.txt", "LICENSE_PYTHON.txt"))  # conda's name
    if not (path := next(filter(Path.exists, found), None)):
        sys.exit(f"Python's licence is in none of the folders above {os.__file__}.")
    return path.read_text("utf-8")


def packages(name, found):
    if (own := distribution(name)).name not in found:
        found[own.name] = own
        for needed in map(Requirement, own.requires or ()):
            if not needed.marker or needed.marker.evaluate({"extra": ""}):
                packages(needed.name, found)
    return found


def licences():
    yield "Python", python_licence()
    yield "Qt", QT_NOTICE
    for name, package in sorted(packages("cubelens", {}).items(), key=lambda item: item[0].lower()):
        files = [
            file
            for file in package.files or ()
            if file.name.upper().startswith(("LICEN", "COPYING", "NOTICE")) and file.suffix not in (".py", ".pyc")
        ]
        stated = package.metadata["License-Expression"] or package.metadata["License"] or ""
        yield (
            f"{name} {package.version}",
            "\n\n".join([stated, *(file.locate().read_text("utf-8", "replace") for file in files)]),
        )
    if shutil.which("dpkg"):  # the system's own libraries, which PyInstaller copies too
        names = [f"*/{path.name}" for path in (APP / "_internal").glob("lib*.so*") if not path.is_symlink()]
        owners = subprocess.run(["dpkg", "-S", *names], capture_output=True, text=True, check=False).stdout
        for owner in sorted({line.partition(":")[0] for line in owners.splitlines()}):
            if (notice := Path("/usr/share/doc", owner, "copyright")).exists():
                yield owner, notice.read_text("utf-8", "replace")


def main():
    BUILD.mkdir(exist_ok=True)
    write_icon()
    PyInstaller.__main__.run(
        [str(HERE / "cubelens.spec"), "--noconfirm", "--log-level=WARN", f"--distpath={DIST}", f"--workpath={BUILD}"]
    )
    text = "\n\n".join(f"{'=' * 79}\n{title}\n\n{terms}" for title, terms in licences())
    (APP / "THIRD-PARTY-LICENCES.txt").write_text(text, encoding="utf-8")
    shutil.copy(HERE.parent / "LICENSE", APP)
    if sys.platform == "linux":
        strip_symbols()
        for path in (LOGO, HERE / "cubelens.desktop", HERE / "add-to-menu.sh"):
            shutil.copy(path, APP)
    if sys.platform == "darwin":  # the files added above have broken PyInstaller's own signature
        subprocess.run(["codesign", "--force", "--deep", "--sign", "-", APP.parents[1]], check=True)
    print(f"Built {APP}")
    if sys.platform == "win32" and shutil.which("makensis"):
        installer.main()


if __name__ == "__main__":
    main()
