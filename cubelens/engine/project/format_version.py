"""The one version that all of Cubelens' own files state, whether they are HDF5 or JSON."""

from cubelens.engine.core.errors import CubelensError

FORMAT_VERSION = 4


def refuse_newer(name: str, version: int) -> None:
    """Refuse a file or project whose stated `version` is later than this Cubelens knows."""
    if version > FORMAT_VERSION:
        raise CubelensError(f"{name} was saved by a newer Cubelens. Update Cubelens to open it.")
