"""The one decision on what a file holds. Calibration, notes and models follow from it."""

from dataclasses import dataclass

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.cube.probe import Probe
from cubelens.engine.io.formats.statements import EXPORTED, name_evidence
from cubelens.engine.io.quantity import Evidence, Quantity
from cubelens.engine.io.raster import Raster, StoredRaster
from cubelens.engine.io.revisions import Revised
from cubelens.engine.io.source import ReadOptions

HIGHEST_REFLECTANCE = 2.0  # glare passes 1, but counts and radiance pass this by far
HIGHEST_PERCENT = 120.0
LEAST_STALE_SCALE = 100  # a smaller scale cannot be told from a dark scene


class UnclearQuantity(CubelensError):
    """The evidence conflicts on whether references apply. `choices` are what the scan may hold."""

    def __init__(self, question: str, *choices: Quantity) -> None:
        super().__init__(f"{question} Say what it holds with the option 'quantity'.")
        self.question, self.choices = question, choices


@dataclass(frozen=True)
class Verdict:
    quantity: Quantity
    """What the file holds, before any reference is applied."""
    evidence: tuple[Evidence, ...] = ()
    """What speaks for it."""
    doubt: Evidence | None = None
    """A hint that whole numbers are no raw counts, which nothing confirms."""

    @property
    def sentence(self) -> str:
        if self.doubt:
            return f"It is not known what the file holds: {self.doubt.reason}, but its values may be raw counts."
        if not self.evidence:
            return "The file does not say what it holds."
        return f"The file holds {self.quantity.phrase}: {', and '.join(one.reason for one in self.evidence[:2])}."

    @property
    def sources(self) -> set[str]:
        return {one.source for one in self.evidence}

    @property
    def is_final(self) -> bool:
        """Whether it is the user's word or Cubelens' own, which no other evidence outweighs."""
        return bool(self.sources & {"user", EXPORTED})

    @property
    def wants_references(self) -> bool:
        """What Cubelens exported is as calibrated as it was meant to be, whatever lies beside it."""
        if self.is_final:
            return "user" in self.sources and self.quantity is Quantity.COUNTS
        return not self.quantity.is_calibrated


def judge(scan: Raster, probe: Probe, options: ReadOptions, *, has_own_white: bool) -> Verdict:
    """Weigh what the header, the name and the values say. `has_own_white` is whether a white bears the scan's name.

    Processing goes one way, and programs copy the header that they were given, so the latest stage counts.
    """
    if options.quantity != "auto":
        return Verdict(Quantity(options.quantity), (Evidence(Quantity(options.quantity), "user", "you said so"),))
    evidence = list(scan.metadata.evidence)
    if EXPORTED in {one.source for one in evidence}:
        return _for(_latest(evidence), evidence)
    # A camera that names its white after the scan has also been given the scan's name before it recorded anything.
    if has_own_white and probe.is_whole:
        evidence = [one for one in evidence if one.is_stated]
    else:
        evidence += name_evidence(scan.name)
    stated = _latest([one for one in evidence if one.is_stated])
    if options.scale and not stated.is_calibrated:
        return Verdict(Quantity.REFLECTANCE, (Evidence(Quantity.REFLECTANCE, "user", "you gave its scale"),))
    for hinted in sorted(
        {one.quantity for one in evidence if one.quantity.stage > stated.stage}, key=lambda one: -one.stage
    ):
        if _values_fit(hinted, scan, probe, stated):
            return _for(hinted, [*evidence, Evidence(hinted, "values", "its values fit that")])
    if not stated.is_calibrated and (hints := [one for one in evidence if one.quantity.is_calibrated]):
        return Verdict(Quantity.UNKNOWN, doubt=hints[-1])
    if stated is Quantity.UNKNOWN and scan.dtype.kind in "iu" and not scan.metadata.is_scaled:
        reason = "its values are whole numbers, and nothing says otherwise"
        return Verdict(Quantity.COUNTS, (Evidence(Quantity.COUNTS, "values", reason, is_stated=False),))
    return _for(stated, evidence)


def stated_quantity(raster: Raster) -> Quantity:
    """What a reference holds. Its name and description often mention the reflectance of its panel, and do not count."""
    stated = _latest([one for one in raster.metadata.evidence if one.is_stated])
    return Quantity.COUNTS if stated is Quantity.UNKNOWN and raster.dtype.kind in "iu" else stated


def without_stale_scale(scan: StoredRaster, probe: Probe, options: ReadOptions) -> StoredRaster:
    """A program that divides by the scale often keeps the header that states it, and a file may give it twice."""
    metadata = scan.metadata
    has_gain = np.any(metadata.span != metadata.scale)
    if options.scale or metadata.scale < LEAST_STALE_SCALE or (probe.is_whole and not has_gain):
        return scan
    if probe.top(scan) * metadata.scale > HIGHEST_REFLECTANCE:
        return scan
    text = f"The stated scale of {metadata.scale:,.10g} was not applied: the values are fractions already."
    notes = [one for one in metadata.notes if getattr(one, "rule", "") != "scale"]
    note = Revised(text, "stale scale") if len(notes) == len(metadata.notes) else text  # format 1 read no title's scale
    return scan.with_metadata(span=metadata.span / metadata.scale, scale=1.0, notes=(*notes, note))


def scaling_notes(scan: Raster, probe: Probe, verdict: Verdict, options: ReadOptions) -> list[str]:
    """Say how stored numbers became values, unless the header's own notes have."""
    zero, span = (
        np.unique(term[np.isfinite(term)]) for term in map(np.atleast_1d, (scan.metadata.zero, scan.metadata.span))
    )
    if verdict.quantity is Quantity.REFLECTANCE and (top := probe.top(scan)) > HIGHEST_REFLECTANCE:
        fault = "states no scale" if np.all(span == 1) else "states a scale that does not fit"
        return [f"The file {fault}, so values reach about {top:,.0f}. Set Scale to get fractions."]
    if any(getattr(note, "rule", "") == "scale" for note in scan.metadata.notes):
        return []
    if len(zero) > 1 or len(span) > 1:
        return ["The file's gain and offset for each band were applied."]
    if zero[0] or span[0] != 1:
        offset = f", and {-zero[0] / span[0]:.7g} was added" if zero[0] else ""
        who = "you said" if options.scale else "the file says"
        return [f"Stored values were divided by {span[0]:,.7g}{offset}, as {who}."]
    return []


def _latest(evidence: list[Evidence]) -> Quantity:
    return max((one.quantity for one in evidence), key=lambda quantity: quantity.stage, default=Quantity.UNKNOWN)


def _for(quantity: Quantity, evidence: list[Evidence]) -> Verdict:
    return Verdict(quantity, tuple(dict.fromkeys(one for one in evidence if one.quantity is quantity)))


def _values_fit(hinted: Quantity, scan: Raster, probe: Probe, stated: Quantity) -> bool:
    """Whether the values confirm a hint. Whole numbers never do, since raw counts look the same."""
    if scan.dtype.kind != "f":
        return False
    if hinted is Quantity.RADIANCE:
        return not probe.is_whole or probe.top(scan) < HIGHEST_PERCENT
    # Radiance and percent lie in the same range.
    return probe.top(scan) < (HIGHEST_REFLECTANCE if stated.is_calibrated else HIGHEST_PERCENT)
