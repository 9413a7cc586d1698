"""Packs the Windows app in dist/Cubelens into an installer. It needs NSIS, and runs on any system."""

import shutil
import subprocess
import sys
from pathlib import Path, PureWindowsPath

from cubelens import __version__

HERE = Path(__file__).resolve().parent
BUILD, DIST = HERE.parent / "build", HERE.parent / "dist"


def removals(app: Path) -> list[str]:
    """Return the NSIS commands that remove each of the app's files by name, and each folder after its contents."""
    commands = []
    for path in sorted(app.rglob("*"), reverse=True):
        name = str(PureWindowsPath(path.relative_to(app))).replace("$", "$$")
        commands.append(f'{"RMDir" if path.is_dir() else "Delete"} "$INSTDIR\\{name}"')
    return commands


def write_installer(app: Path, icon: Path, version: str) -> Path:
    """Compile the installer of the folder `app`, and return its path. The list of removals is left beside the icon."""
    listing, installer = icon.with_name("removals.nsh"), app.with_name(f"Cubelens-{version}-setup.exe")
    listing.write_text("\n".join(removals(app)), encoding="utf-8")
    size = sum(path.stat().st_size for path in app.rglob("*") if path.is_file()) // 1024
    values = {"VERSION": version, "APP": app, "ICON": icon, "KILOBYTES": size, "REMOVALS": listing, "OUT": installer}
    defines = [f"-D{name}={value}" for name, value in values.items()]
    subprocess.run(["makensis", "-V2", "-WX", *defines, HERE / "cubelens.nsi"], check=True)
    return installer


def main() -> None:
    if not shutil.which("makensis"):
        sys.exit("The installer needs NSIS's makensis on the PATH.")
    print(f"Built {write_installer(DIST / 'Cubelens', BUILD / 'cubelens.ico', __version__)}")


if __name__ == "__main__":
    main()
