"""Puts the built app through its work with no Python on the PATH: python packaging/try_app.py [PROGRAM]

The build leaves out what is never loaded, so this tries every import, format, analysis and export, and the window.
"""

import ast
import gzip
import os
import pkgutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import h5py
import numpy as np
import tifffile
from PIL import Image
from scipy.io import netcdf_file, savemat
from spectral.io import envi

from cubelens.engine.analyses.catalogue import ANALYSES
from cubelens.engine.export.results import DEFAULT_KINDS, KINDS

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = {"darwin": "Cubelens.app/Contents/MacOS/cubelens-cli", "win32": "Cubelens/cubelens-cli.exe"}
MEASURE = """
from scipy.spatial.distance import cdist
from cubelens.plugins import Measure

class Manhattan(Measure):
    id, label = "manhattan", "Manhattan"

    def pairwise(self, x, w):
        return cdist(x, w, "cityblock")
"""
# A plugin is the one way to run code inside the app. This one waits for the window, tries it, and ends the app.
PROBE = """
import os, traceback
from pathlib import Path
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

def probe():
    try:
        for line in Path("imports.txt").read_text().splitlines():
            exec(line, {})
        from cubelens.gui.shell.manual import CONTENTS, Manual
        from cubelens.gui.shell.window import MainWindow

        (window,) = (one for one in QApplication.topLevelWidgets() if isinstance(one, MainWindow))
        assert window.isVisible() and window.grab().save("window.png")
        assert not window.windowIcon().pixmap(32).isNull()
        manual = Manual(window)
        manual.show_page(CONTENTS)
        assert "tutorial" in manual.browser.toPlainText().lower()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)

if QApplication.instance():
    QTimer.singleShot(0, QApplication.instance(), probe)
"""
PROMISED = ("math", "functools", "itertools", "collections", "dataclasses", "json", "pathlib", "re")
COMPRESSIONS = ("lzw", "packbits", "zlib", "lzma", "zstd", "lerc", "png", "jpeg", "jpeg2000", "jpegxl", "jpegxr")
TRAY, TRUTH = "demo/simulated_tray_1", "demo/truth/simulated_tray_1_materials.tif"
EVERY_EXPORT = "--also " + " ".join(kind for kind in KINDS if kind not in DEFAULT_KINDS)
COMMANDS = (
    "demo demo",
    "info formats --axes yxb --quantity reflectance",
    "info tiffs --axes byx --quantity reflectance",
    "info bands --quantity reflectance",
    f"cluster {TRAY} --out bundle {EVERY_EXPORT}",
    "repeat bundle",
    f"cluster {TRAY} --measure manhattan --clusters 3 --out plugin",
    f"decompose {TRAY} --method mnf --components 3 --out components {EVERY_EXPORT}",
    f"unmix {TRAY} --endmembers 3 --out unmixed {EVERY_EXPORT}",
    f"match {TRAY} --library library.csv --out matched {EVERY_EXPORT}",
    f"teach {TRAY} --labels {TRUTH} --out taught {EVERY_EXPORT}",
    f"map {TRAY} --ensemble 2 --clusters 3 --out map {EVERY_EXPORT}",
    f"associate spectra.csv --target fat --which-bands --out values {EVERY_EXPORT}",
    f"associate spectra.csv --target kind --out classes {EVERY_EXPORT}",
    f"compare {TRUTH} bundle/simulated_tray_1_labels.tif --out compared",
    f"convert {TRAY} --smoothing 5 --continuum --out cube.h5",
    "convert cube.h5 --out cube.hdr",
    "apply bundle/model.h5 demo --out batch",
    "demo trial --trial",
    "traits trial --lab trial/simulated_trial.csv --index NDVI --shape solidity --shape perimeter --shape length "
    "--separate --out traits.xlsx",
    "groups traits.xlsx --trait NDVI --by genotype --by treatment --time day --out groups",
    "groups traits.xlsx --by genotype --ranks --out screen",
)


def imports() -> Iterator[str]:
    """Yield each import in Cubelens, even those inside functions, and an import of all that plugins are promised."""
    for path in (ROOT / "cubelens").rglob("*.py"):
        nodes = ast.walk(ast.parse(path.read_bytes()))
        lines = (ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom))
        yield from (line for line in lines if line.split()[1] != "distributed")  # the app does not run on a cluster
    yield from (f"import {name}" for name in PROMISED)
    for package in ("numpy", "scipy"):
        for module in pkgutil.iter_modules(find_spec(package).submodule_search_locations):
            # NumPy's distutils builds extensions, and needs setuptools and a compiler.
            if module.ispkg and not module.name.startswith(("_", "tests", "distutils")):
                yield f"import {package}.{module.name}"


def write_scans(folder: Path) -> None:
    """Write a small cube in each format to `formats`, with each compression to `tiffs`, and as images to `bands`."""
    cube = np.random.default_rng(0).integers(1, 200, (32, 48, 12), np.uint8)
    formats, tiffs, planes = folder / "formats", folder / "tiffs", np.moveaxis(cube, 2, 0)
    for made in (formats, tiffs):
        made.mkdir()
    np.save(formats / "numpy.npy", cube)
    savemat(formats / "matlab.mat", {"cube": cube}, do_compression=True)
    for compression in ("gzip", "lzf"):
        with h5py.File(formats / f"{compression}.h5", "w") as file:
            file.create_dataset("cube", data=cube, compression=compression)
    with netcdf_file(formats / "netcdf.nc", "w") as file:
        for name, size in zip("yxb", cube.shape, strict=True):
            file.createDimension(name, size)
        file.createVariable("cube", "f", tuple("yxb"))[:] = cube
    envi.save_image(str(formats / "envi.hdr"), cube, interleave="bip", metadata={"file compression": 1})
    (formats / "envi.img").write_bytes(gzip.compress(cube.tobytes()))
    for suffix in ("png", "bmp", "tif"):
        (folder / "bands" / suffix).mkdir(parents=True)
        for band, plane in enumerate(planes):
            Image.fromarray(plane).save(folder / "bands" / suffix / f"{500 + 10 * band}nm.{suffix}")
    for compression in COMPRESSIONS:
        tifffile.imwrite(tiffs / f"{compression}.tif", planes, photometric="minisblack", compression=compression)
    tifffile.imwrite(tiffs / "floats.tif", planes / 255, photometric="minisblack", compression="lzw", predictor=True)
    # These two cannot hold a cube: WebP takes only colours, and the fax codes only black and white.
    tifffile.imwrite(folder / "webp.tif", cube[..., :3], compression="webp")
    Image.fromarray(planes[0] > 99).save(folder / "fax.tif", compression="group4")


def write_tables(folder: Path) -> None:
    random, bands = np.random.default_rng(0), np.arange(380, 1040, 20)
    fat = random.uniform(0, 1, 40)
    spectra = 0.3 + 0.2 * np.outer(fat, np.sin(bands / 90)) + random.normal(0, 0.003, (40, len(bands)))
    rows = [[f"s{number}", fat[number], "ab"[int(fat[number] > 0.5)], *spectra[number]] for number in range(40)]
    tables = {
        "spectra.csv": [["id", "fat", "kind", *bands], *rows],
        "library.csv": [["wavelength", "one", "other"], *zip(bands, *spectra[:2], strict=True)],
    }
    for name, table in tables.items():
        (folder / name).write_text("\n".join(",".join(map(str, row)) for row in table))


def try_app(program: Path, folder: Path) -> None:
    def run(command: str, plugins: str = "plugins") -> str:
        print(f"$ cubelens {command}", flush=True)
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        environment |= {"PATH": str(folder), "CUBELENS_PLUGINS": str(folder / plugins)}
        if sys.platform == "linux" and "DISPLAY" not in environment:
            environment["QT_QPA_PLATFORM"] = "offscreen"
        options = {"cwd": folder, "env": environment, "check": True, "timeout": 600, "stdout": subprocess.PIPE}
        return subprocess.run([program, *command.split()], **options).stdout.decode(errors="replace")

    if untried := {analysis.id for analysis in ANALYSES} - {command.split()[0] for command in COMMANDS}:
        sys.exit(f"No command tries {', '.join(untried)}.")
    decoding = "import tifffile; tifffile.imread('webp.tif'); tifffile.imread('fax.tif')"
    files = {
        "plugins/manhattan.py": MEASURE,
        "plugins/crashing.py": "import os; os.abort()",  # the app must try it in a child, and skip it
        "probe/probe.py": PROBE,
        "imports.txt": "\n".join([*sorted(set(imports())), decoding]),
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    write_scans(folder)
    write_tables(folder)
    run("", plugins="probe")
    if not (folder / "window.png").exists():
        sys.exit("The window closed before it was tried.")
    for command in COMMANDS:
        printed = run(command)
        if command.startswith("info"):
            scans = {path.stem for path in (folder / command.split()[1]).iterdir()}
            if printed.count("32 lines") != len(scans):
                sys.exit(f"Not all of {sorted(scans)} were read:\n{printed}")


if __name__ == "__main__":
    built = ROOT / "dist" / PROGRAMS.get(sys.platform, "Cubelens/cubelens")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        try_app(Path(sys.argv[1]).resolve() if sys.argv[1:] else built, Path(name))
    print("The app did it all.")
