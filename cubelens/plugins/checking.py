"""What the checks of all kinds of plugin share: their findings, and the simulated spectra that they use."""

import inspect
import timeit
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.plugins.faults import describe_error

BANDS = 200  # as close as a camera's, or a plugin that looks at a narrow range would find no band in it
WAVELENGTHS = (400, 2500)  # nm


class CheckFailed(Exception):
    """The plugin breaks the part of the contract that is being checked."""


class CheckSkipped(Exception):
    """The check does not apply, because the plugin does not declare that property or define that hook."""


@dataclass(frozen=True)
class Finding:
    """The outcome of one check."""

    check: str
    passed: bool | None
    """Whether the check passed, or None if the plugin does not declare or define what is checked."""
    detail: str = ""

    def __str__(self) -> str:
        return f"{ {True: 'ok', False: 'FAILED', None: 'skipped'}[self.passed]:8}{self.check:20}{self.detail}".rstrip()


@dataclass(frozen=True)
class Report:
    """The findings of all checks of one plugin. Printing a report gives a line for each check."""

    title: str
    findings: tuple[Finding, ...]

    @property
    def failed(self) -> list[str]:
        """The names of the checks that failed."""
        return [finding.check for finding in self.findings if finding.passed is False]

    @property
    def ok(self) -> bool:
        return not self.failed

    def __str__(self) -> str:
        verdict = "Every check passed." if self.ok else f"It failed: {', '.join(self.failed)}."
        return "\n".join([self.title, *(f"  {finding}" for finding in self.findings), verdict])


def finding(name: str, check: Callable[[], str | None], hook: Callable[..., object]) -> Finding:
    """Run one check, which may return a remark. An error is looked for in the file of the plugin's `hook`."""
    try:
        with np.errstate(all="ignore"):
            return Finding(name, True, check() or "")
    except CheckSkipped as reason:
        return Finding(name, None, str(reason))
    except (CheckFailed, CubelensError) as reason:
        return Finding(name, False, str(reason))
    except (Exception, SystemExit) as error:
        return Finding(name, False, describe_error(error, inspect.unwrap(hook).__code__.co_filename))


def simulate_spectra(count: int, bands: int) -> np.ndarray:
    """Simulate positive spectra, of which some are nearly alike and some far apart. The first has a band near zero."""
    rng = np.random.default_rng(0)
    logs = np.cumsum(rng.normal(size=(count, bands)), axis=1) / bands**0.5 * rng.choice([0.05, 0.6], (count, 1))
    spectra = np.exp(logs) * rng.uniform(0.05, 0.6, (count, 1))
    spectra[0, 0] = 1e-3 * spectra[0].mean()
    return spectra


def require_close(found: np.ndarray, wanted: np.ndarray, size: float, tolerance: float, what: str) -> None:
    if not (off := float(np.abs(found - wanted).max())) <= tolerance * size:
        raise CheckFailed(f"{what}: off by {off:.3g}, where values reach {size:.3g}.")


def least_seconds(function: Callable[[], object]) -> float:
    return min(timeit.repeat(function, number=1, repeat=3))
