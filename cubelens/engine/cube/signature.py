"""A signature tells whether a scan is still read as it was when a run was made."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from cubelens.engine.core.digests import short_digest
from cubelens.engine.cube.verdict import Verdict
from cubelens.engine.io.formats.statements import EXPORTED, SCALE_FACTOR
from cubelens.engine.io.raster import Raster
from cubelens.engine.io.revisions import Revision
from cubelens.engine.io.source import Source
from cubelens.engine.report.notes import code_of

FORMAT_1_EVIDENCE = {"user", "prefix", EXPORTED, SCALE_FACTOR}  # by all else, whole numbers were taken for counts


@dataclass(frozen=True)
class Signature:
    """A signature is equal to an earlier one while the scan and its calibration are still the same."""

    content: str
    """A digest of the scan, its references, and the choices with which it was read."""
    written: int
    """The modification time of the newest file, in nanoseconds. It catches small edits, but a copy changes it too."""
    capture: str = field(default="", compare=False)
    """A digest of the scan alone, however it is calibrated. Format 1 has none."""


def capture_digest(fingerprint: bytes, source: Source) -> str:
    """Return the digest that identifies a capture, from its raster's fingerprint."""
    return short_digest(fingerprint + (source.options.dataset + source.revision).encode())


def signature_of(
    scan: Raster, references: Mapping[str, Raster], source: Source, verdict: Verdict, notes: Iterable[str]
) -> Signature:
    """Compute a scan's signature.

    Stored runs hold these hashes, so what goes into them must not change for a scan that is read as before.
    """
    rasters = (scan, *references.values())
    region = source.white_region and source.white_region.digest
    choices = (list(references), source.options.changed(), source.certificate, region)
    every_note = (*notes, *(note for raster in rasters for note in raster.metadata.notes))
    rules = set(map(code_of, every_note)).intersection(Revision)
    if scan.dtype.kind in "iu" and verdict.quantity.is_calibrated and not verdict.sources & FORMAT_1_EVIDENCE:
        rules.add(Revision.QUANTITY)
    if source.path in source.references.values():
        rules.add(Revision.REFERENCES_INSIDE)
    fingerprints = [raster.fingerprint() for raster in rasters]
    content = b"".join([*fingerprints, (repr(choices) + " ".join(sorted(rules)) + source.revision).encode()])
    written = max(raster.written for raster in rasters)
    return Signature(short_digest(content), written, capture_digest(fingerprints[0], source))
