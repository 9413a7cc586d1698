"""This module makes the one decision on what a file holds. Calibration, notes and models follow from it."""

from dataclasses import dataclass

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.cube.probe import Probe
from cubelens.engine.io.formats.statements import EXPORTED, name_evidence
from cubelens.engine.io.quantity import Evidence, Quantity
from cubelens.engine.io.raster import Raster, StoredRaster
from cubelens.engine.io.read_options import ReadOptions
from cubelens.engine.io.revisions import Revision
from cubelens.engine.report.notes import Note, code_of

HIGHEST_REFLECTANCE = 2.0  # glare passes 1, but counts and radiance pass this by far
HIGHEST_PERCENT = 120.0
MIN_STALE_SCALE = 100  # a smaller scale cannot be told from a dark scene


class UnclearQuantity(CubelensError):
    """The evidence conflicts on whether references apply. `choices` are what the scan may hold."""

    def __init__(self, question: str, *choices: Quantity) -> None:
        super().__init__(f"{question} Say what it holds with the option 'quantity'.")
        self.question, self.choices = question, choices


@dataclass(frozen=True)
class Verdict:
    """A verdict names the quantity that a file holds, and the reasons for believing so."""

    quantity: Quantity
    """The quantity that the file holds, before any reference is applied."""
    evidence: tuple[Evidence, ...] = ()
    """The evidence for that quantity."""
    doubt: Evidence | None = None
    """An unconfirmed hint that the file's whole numbers are not raw counts."""

    @property
    def sentence(self) -> str:
        """The verdict and its reasons, as a sentence for the user."""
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
        """Whether the verdict is the user's word or Cubelens' own, which no other evidence outweighs."""
        return bool(self.sources & {"user", EXPORTED})

    @property
    def wants_references(self) -> bool:
        """Whether references beside the scan apply. An export of Cubelens is already as calibrated as it should be."""
        if self.is_final:
            return "user" in self.sources and self.quantity is Quantity.COUNTS
        return not self.quantity.is_calibrated


def judge_quantity(scan: Raster, probe: Probe, options: ReadOptions, *, has_own_white: bool) -> Verdict:
    """Weigh what the header, the name and the values say. `has_own_white` is whether a white bears the scan's name.

    Processing goes one way, and programs copy the header that they were given, so the latest stage counts.
    """
    if options.quantity != "auto":
        return Verdict(Quantity(options.quantity), (Evidence(Quantity(options.quantity), "user", "you said so"),))
    evidence = list(scan.metadata.evidence)
    if EXPORTED in {one.source for one in evidence}:
        return _verdict_for(_latest_stage(evidence), evidence)
    # A camera that names its white after the scan has also been given the scan's name before it recorded anything.
    if has_own_white and probe.is_whole:
        evidence = [one for one in evidence if one.is_stated]
    else:
        evidence += name_evidence(scan.name)
    stated = _latest_stage([one for one in evidence if one.is_stated])
    if options.scale and not stated.is_calibrated:
        return Verdict(Quantity.REFLECTANCE, (Evidence(Quantity.REFLECTANCE, "user", "you gave its scale"),))
    later_stages = {one.quantity for one in evidence if one.quantity.stage > stated.stage}
    for hinted in sorted(later_stages, key=lambda one: -one.stage):
        if _values_fit(hinted, scan, probe, stated):
            return _verdict_for(hinted, [*evidence, Evidence(hinted, "values", "its values fit that")])
    if not stated.is_calibrated and (hints := [one for one in evidence if one.quantity.is_calibrated]):
        return Verdict(Quantity.UNKNOWN, doubt=hints[-1])
    if stated is Quantity.UNKNOWN and scan.dtype.kind in "iu" and not scan.metadata.is_scaled:
        reason = "its values are whole numbers, and nothing says otherwise"
        return Verdict(Quantity.COUNTS, (Evidence(Quantity.COUNTS, "values", reason, is_stated=False),))
    return _verdict_for(stated, evidence)


def stated_quantity(raster: Raster) -> Quantity:
    """Return what a reference holds. Hints do not count, since its name often mentions its panel's reflectance."""
    stated = _latest_stage([one for one in raster.metadata.evidence if one.is_stated])
    return Quantity.COUNTS if stated is Quantity.UNKNOWN and raster.dtype.kind in "iu" else stated


def without_stale_scale(scan: StoredRaster, probe: Probe, options: ReadOptions) -> StoredRaster:
    """Return the scan without its stated scale if its values are fractions already.

    A program that divides by the scale often keeps the header that states it, and a file may give it twice.
    """
    metadata = scan.metadata
    has_gain = np.any(metadata.span != metadata.scale)
    if options.scale or metadata.scale < MIN_STALE_SCALE or (probe.is_whole and not has_gain):
        return scan
    if probe.top(scan) * metadata.scale > HIGHEST_REFLECTANCE:
        return scan
    text = f"The stated scale of {metadata.scale:,.10g} was not applied: the values are fractions already."
    notes = [one for one in metadata.notes if code_of(one) != Revision.SCALE]
    # Format 1 read no scale from a title, so dropping such a scale changes nothing against format 1.
    note = Note(text, Revision.STALE_SCALE) if len(notes) == len(metadata.notes) else text
    return scan.with_metadata(span=metadata.span / metadata.scale, scale=1.0, notes=(*notes, note))


def scaling_notes(scan: Raster, probe: Probe, verdict: Verdict, options: ReadOptions) -> list[str]:
    """Say how stored numbers became values, unless the header's own notes have."""
    zero, span = (np.unique(term[np.isfinite(term)]) for term in scan.scaling())
    if verdict.quantity is Quantity.REFLECTANCE and (top := probe.top(scan)) > HIGHEST_REFLECTANCE:
        fault = "states no scale" if np.all(span == 1) else "states a scale that does not fit"
        return [f"The file {fault}, so values reach about {top:,.0f}. Set Scale to get fractions."]
    if Revision.SCALE in map(code_of, scan.metadata.notes):
        return []
    if len(zero) > 1 or len(span) > 1:
        return ["The file's gain and offset for each band were applied."]
    if zero[0] or span[0] != 1:
        offset = f", and {-zero[0] / span[0]:.7g} was added" if zero[0] else ""
        who = "you said" if options.scale else "the file says"
        return [f"Stored values were divided by {span[0]:,.7g}{offset}, as {who}."]
    return []


def _latest_stage(evidence: list[Evidence]) -> Quantity:
    return max((one.quantity for one in evidence), key=lambda quantity: quantity.stage, default=Quantity.UNKNOWN)


def _verdict_for(quantity: Quantity, evidence: list[Evidence]) -> Verdict:
    return Verdict(quantity, tuple(dict.fromkeys(one for one in evidence if one.quantity is quantity)))


def _values_fit(hinted: Quantity, scan: Raster, probe: Probe, stated: Quantity) -> bool:
    """Tell whether the values confirm a hint. Whole numbers never do, since raw counts look the same."""
    if scan.dtype.kind != "f":
        return False
    if hinted is Quantity.RADIANCE:
        return not probe.is_whole or probe.top(scan) < HIGHEST_PERCENT
    # Radiance and percent lie in the same range.
    return probe.top(scan) < (HIGHEST_REFLECTANCE if stated.is_calibrated else HIGHEST_PERCENT)
