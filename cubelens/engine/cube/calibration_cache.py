"""Only the last few scans used keep their calibration tables, so that memory does not grow with the number of scans."""

import threading
from collections.abc import Callable
from dataclasses import replace

from cubelens.engine.cube.calibration import Calibration, Terms

MAX_KEPT = 2  # the scan in view, and the one that a job is at

_cache: dict[object, Calibration] = {}
_lock = threading.Lock()


def with_evictable_tables(calibration: Calibration, recompute: Callable[[], Calibration]) -> Calibration:
    """Return the calibration with tables that may be dropped, and that `recompute` makes again when needed."""
    key, recomputing = object(), threading.Lock()

    def terms(lines: slice, samples: slice, bands: slice) -> Terms:
        with recomputing:
            whole = _remember(key, _cache.get(key) or recompute())
        return whole.terms(lines, samples, bands)

    _remember(key, calibration)
    return replace(calibration, terms=terms)


def _remember(key: object, calibration: Calibration) -> Calibration:
    with _lock:
        _cache.pop(key, None)
        _cache[key] = calibration
        while len(_cache) > MAX_KEPT:
            del _cache[next(iter(_cache))]
    return calibration
