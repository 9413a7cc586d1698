"""Keeps the calibration tables of only the last few scans used, so that memory does not grow with their number."""

import threading
from collections.abc import Callable
from dataclasses import replace

from cubelens.engine.cube.calibration import Calibration, Terms

MOST_KEPT = 2  # the scan in view, and the one that a job is at

_kept: dict[object, Calibration] = {}
_lock = threading.Lock()


def forgetful(calibration: Calibration, redo: Callable[[], Calibration]) -> Calibration:
    """`calibration`, whose tables `redo` makes again whenever they have been dropped."""
    key, redoing = object(), threading.Lock()

    def terms(lines: slice, samples: slice, bands: slice) -> Terms:
        with redoing:
            whole = _keep(key, _kept.get(key) or redo())
        return whole.terms(lines, samples, bands)

    _keep(key, calibration)
    return replace(calibration, terms=terms)


def _keep(key: object, calibration: Calibration) -> Calibration:
    with _lock:
        _kept.pop(key, None)
        _kept[key] = calibration
        while len(_kept) > MOST_KEPT:
            del _kept[next(iter(_kept))]
    return calibration
