# Run by build.py.
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

from cubelens import __version__

root = Path(SPECPATH).parent
icon = None if sys.platform == "linux" else str(root / "build" / "cubelens.png")


def whole(package):
    return collect_submodules(package, lambda name: not any("test" in part for part in name.split(".")[1:] if part != "testing"))


analysis = Analysis(
    [str(root / "main.py")],
    pathex=[str(root)],
    # Plugins may import any part of NumPy and SciPy. The rest is loaded by name, which PyInstaller cannot see.
    hiddenimports=[
        *(name for package in ("cubelens", "numpy", "scipy", "imagecodecs") for name in whole(package)),
        *(f"matplotlib.backends.backend_{kind}" for kind in ("agg", "pdf", "svg")),
    ],
    datas=[(str(root / "docs"), "cubelens/manual"), *collect_data_files("cubelens"), *copy_metadata("numpy"), *copy_metadata("scipy")],
    excludes=["dask", "distributed", "faiss", "hypothesis", "IPython", "mypy", "numpydoc", "pytest", "sphinx", "tkinter"],
    hooksconfig={"matplotlib": {"backends": ["Agg"]}},
)
modules = PYZ(analysis.pure)
# Only on Linux can one program be both a window and a command.
names = {"cubelens": True} if sys.platform == "linux" else {"Cubelens": False, "cubelens-cli": True}
programs = [
    EXE(modules, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon)
    for name, console in names.items()
]
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="Cubelens")
if sys.platform == "darwin":
    BUNDLE(folder, name="Cubelens.app", icon=icon, version=__version__, info_plist={"LSBackgroundOnly": False})
