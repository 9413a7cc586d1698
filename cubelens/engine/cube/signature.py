"""What tells whether a scan is still read as it was when a run was made."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from cubelens.engine.core.digests import short_digest
from cubelens.engine.cube.verdict import Verdict
from cubelens.engine.io.formats.statements import EXPORTED, SCALE_FACTOR
from cubelens.engine.io.raster import Raster
from cubelens.engine.io.revisions import Revised
from cubelens.engine.io.source import Source

FORMAT_1_EVIDENCE = {"user", "prefix", EXPORTED, SCALE_FACTOR}  # by all else, whole numbers were taken for counts


@dataclass(frozen=True)
class Signature:
    """Tells whether a scan and its calibration are still the same."""

    content: str
    written: int
    """When its newest file was, in nanoseconds. That catches small edits, but a copy changes it too."""
    capture: str = field(default="", compare=False)
    """Of the scan alone, however it is calibrated. Format 1 has none."""


def capture_of(fingerprint: bytes, source: Source) -> str:
    return short_digest(fingerprint + (source.options.dataset + source.revision).encode())


def signature_of(
    scan: Raster, references: Mapping[str, Raster], source: Source, verdict: Verdict, notes: Iterable[str]
) -> Signature:
    """Stored runs hold these hashes, so what goes into them must not change for a scan that is read as before."""
    rasters = (scan, *references.values())
    choices = (
        list(references),
        source.options.changed(),
        source.certificate,
        source.white_region and source.white_region.digest,
    )
    every_note = (*notes, *(note for raster in rasters for note in raster.metadata.notes))
    rules = {note.rule for note in every_note if isinstance(note, Revised)}
    if scan.dtype.kind in "iu" and verdict.quantity.is_calibrated and not verdict.sources & FORMAT_1_EVIDENCE:
        rules.add("quantity")
    if source.path in source.references.values():
        rules.add("references inside")
    fingerprints = [raster.fingerprint() for raster in rasters]
    content = b"".join([*fingerprints, (repr(choices) + " ".join(sorted(rules)) + source.revision).encode()])
    written = max(raster.written for raster in rasters)
    return Signature(short_digest(content), written, capture_of(fingerprints[0], source))
