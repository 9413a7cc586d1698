# Run by build.py.
import re
import sys
from pathlib import Path

from PyInstaller.depend.bindepend import get_imports
from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

from cubelens import __version__

root = Path(SPECPATH).parent
icon = None if sys.platform == "linux" else str(root / "build" / "cubelens.png")

# What tifffile decodes with. The other codecs of imagecodecs are for other formats.
TIFF_CODECS = "ccitt deflate imcd jpeg2k jpeg8 jpegsof3 jpegxl jpegxr lerc ljpeg lzma png shared shared_cython webp zlib zstd"
# What PyInstaller finds but Cubelens never loads, by package. try_app.py fails if one of these comes into use.
UNUSED_MODULES = {
    "": "dask distributed faiss hypothesis imageio IPython mypy networkx numpydoc pygments pytest readline setuptools "
    "sphinx tkinter",
    "pandas.": "io.formats.style plotting._matplotlib",
    "PIL.": "_avif _imagingcms _imagingft _imagingtk _webp AvifImagePlugin",
    "pyqtgraph.": "examples opengl",
    "PySide6.": "QtNetwork",
    "skimage.": "data feature future graph io metrics registration restoration",
    "sklearn.": "cluster datasets ensemble feature_extraction inspection manifold tree",
    "statsmodels.": "api datasets discrete duration gam genmod imputation multivariate nonparametric sandbox tsa",
}
UNUSED_FILES = re.compile(
    r"""PySide6/(Qt/)?translations/ | opengl32sw\.dll
    | plugins/(egldeviceintegrations|generic|networkinformation|tls)/
    | plugins/platforms/(lib)?q(direct2d|eglfs|linuxfb|minimal|vkkhrdisplay|vnc) | libqgtk3
    | plugins/imageformats/(lib)?q(gif|icns|pdf|tga|tiff|wbmp|webp)
    | mpl-data/(images|sample_data)/ | skimage/data/ | sklearn/datasets/ | \.(c|cpp|h|lib|pxd|pxi|pyx|tp)$
    # Windows has these itself. A copy from the machine that builds, such as conda's ICU, would be loaded in their place.
    | ^(api-ms-win-.*|icu.*|mscms|ucrtbase)\.dll$""",
    re.VERBOSE | re.IGNORECASE,
)


def whole(package):
    return collect_submodules(package, lambda name: not any("test" in part for part in name.split(".")[1:] if part != "testing"))


def used(entries):
    return [entry for entry in entries if not UNUSED_FILES.search(Path(entry[0]).as_posix())]


def libraries_of(binaries):
    return {Path(name).name for _, source, kind in binaries if kind != "SYMLINK" for name, _ in get_imports(source)}


def without_orphans(binaries, datas):
    """Return the used binaries and data, less the Linux libraries that only unused binaries need, and their links."""
    orphans, kept = set(), used(binaries)
    if sys.platform == "linux":
        suspects = libraries_of(set(binaries) - set(kept))
        orphans = suspects - libraries_of(entry for entry in kept if Path(entry[0]).name not in suspects)
    return [entry for entry in kept + used(datas) if Path(entry[0]).name not in orphans]


codecs = {f"imagecodecs._{name}" for name in TIFF_CODECS.split()}
other_codecs = {name for name in whole("imagecodecs") if re.fullmatch(r"imagecodecs\._[a-z0-9_]+", name)} - codecs
analysis = Analysis(
    [str(root / "main.py")],
    pathex=[str(root)],
    # Plugins may import any part of NumPy and SciPy. The rest is loaded by name, which PyInstaller cannot see.
    hiddenimports=[
        *(name for package in ("cubelens", "numpy", "scipy") for name in whole(package)),
        *codecs,
        *(f"matplotlib.backends.backend_{kind}" for kind in ("agg", "pdf", "svg")),
    ],
    datas=[(str(root / "docs"), "cubelens/manual"), *collect_data_files("cubelens"), *copy_metadata("numpy"), *copy_metadata("scipy")],
    excludes=[*other_codecs, *(package + name for package, names in UNUSED_MODULES.items() for name in names.split())],
    hooksconfig={"matplotlib": {"backends": ["Agg"]}},
)
modules = PYZ(analysis.pure)
# Only on Linux can one program be both a window and a command.
names = {"cubelens": True} if sys.platform == "linux" else {"Cubelens": False, "cubelens-cli": True}
programs = [
    EXE(modules, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon)
    for name, console in names.items()
]
folder = COLLECT(*programs, without_orphans(analysis.binaries, analysis.datas), name="Cubelens")
if sys.platform == "darwin":
    BUNDLE(folder, name="Cubelens.app", icon=icon, version=__version__, info_plist={"LSBackgroundOnly": False})
