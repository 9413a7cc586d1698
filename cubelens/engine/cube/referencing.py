"""This module decides whether a scan's references apply. They are for raw counts, and nothing is calibrated on a
guess.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.parallel import map_threads
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import counted
from cubelens.engine.cube import captures
from cubelens.engine.cube.calibration import References, check_fit
from cubelens.engine.cube.probe import Probe, typical_top
from cubelens.engine.cube.reference_search import Candidates, apply_candidates, open_references
from cubelens.engine.cube.references import (
    ForeignReference,
    Reference,
    average_reference,
    lines_on_the_panel,
    median_over_columns,
)
from cubelens.engine.cube.verdict import (
    HIGHEST_PERCENT,
    HIGHEST_REFLECTANCE,
    UnclearQuantity,
    Verdict,
    judge_quantity,
    stated_quantity,
)
from cubelens.engine.cube.white_panel import locate_panel
from cubelens.engine.io.formats import main_file, scan_name
from cubelens.engine.io.quantity import Evidence, Quantity
from cubelens.engine.io.raster import Lines, Raster, StoredRaster
from cubelens.engine.io.read_options import ReadOptions
from cubelens.engine.io.reference_names import is_surely_reference, role_name
from cubelens.engine.io.source import Source
from cubelens.engine.report.notes import NEEDS_ACTION, Note

WHITE_OVER_CALIBRATED = 10  # a raw white is at least this many times the top of calibrated values
FAR_BELOW_DARK = 0.5  # raw counts that stay under this share of their dark level are impossible
UNEVEN_PANEL = 0.25  # along its lines, a panel varies by less than this share of its level
LAMP_IN_DARK = 0.03  # a dark shows less than this share of the white's spectrum
SHAPED_LAMP = 0.2  # a lamp's spectrum spans more than this share of the dark level
ALREADY_CALIBRATED = "The scan is already calibrated, so the references beside it were not applied."
MAY_BE_COUNTS = "references lie beside it, and its values may be raw counts"


@dataclass(frozen=True, eq=False)
class Referencing:
    """This is the decision on what a scan holds, and the references that are applied to it."""

    verdict: Verdict
    source: Source
    """The scan's source, with just the references that are applied."""
    rasters: Mapping[str, Raster] = field(default_factory=dict)
    references: References = field(default_factory=References)
    notes: tuple[str, ...] = ()
    found_samples: bool = False
    """Whether the files that are called white and dark turned out to be samples."""


def resolve_references(
    scan: StoredRaster, probe: Probe, source: Source, candidates: Candidates, progress: Progress
) -> Referencing:
    """Judge what the scan holds, and read those of the `candidates` that go with that quantity."""
    main = source.main_file()
    whites = (main_file(path) for path in candidates.get("white", ()) if path.exists())
    has_own_white = any(captures.is_named_after(white, main) for white in whites)
    verdict = judge_quantity(scan, probe, source.options, has_own_white=has_own_white)
    if _own_dark(scan, verdict) and not source.dark:  # that was taken at the same moment and exposure
        candidates = {role: paths for role, paths in candidates.items() if role != "dark"}
    found = [role for role in candidates if role not in source.references]

    def use_picked_only(*notes: str) -> Referencing:
        picked = _load_references(scan, verdict, source, progress)
        if source.references and (reason := _reason_against(scan, probe, picked)):
            raise quantity_conflict(scan, verdict, reason)
        return replace(picked, notes=notes)

    if not found:
        return use_picked_only()
    if not verdict.wants_references:
        if has_own_white and scan.dtype.kind in "iu" and np.all(scan.metadata.span == 1) and not verdict.is_final:
            raise quantity_conflict(scan, verdict, "it holds whole numbers, and a white reference bears its name")
        if "white" in found and not verdict.is_final:
            if white_path := _white_in_radiance(scan, verdict, source, candidates["white"], progress):
                return _load_references(scan, verdict, replace(source, white=white_path), progress)
            if _may_be_counts(scan, probe, verdict):
                raise quantity_conflict(scan, verdict, MAY_BE_COUNTS)
        return use_picked_only(*([ALREADY_CALIBRATED] if verdict.quantity.is_calibrated else []))
    try:
        whole = _load_references(scan, verdict, apply_candidates(source, candidates), progress)
    except ForeignReference as error:
        if has_own_white or source.white or source.white_region:
            raise
        return use_picked_only(f"The references beside it were not applied. {error.mismatch}")
    white, dark = whole.references.white, whole.references.dark
    if white and "white" in found and not _has_certain_white(whole.source) and _looks_like_a_sample(white, dark):
        note = f"{white.raster.name} looks like a sample and not a reference, and was not applied."
        return replace(use_picked_only(note), found_samples=True)
    if reason := _reason_against(scan, probe, whole):
        if source.white or (probe.is_whole and probe.top(scan) > HIGHEST_REFLECTANCE):
            raise quantity_conflict(scan, verdict, reason)
        return use_picked_only(ALREADY_CALIBRATED)
    found_white_inside = whole.source.white == source.path != source.white
    if found_white_inside and whole.verdict.quantity is Quantity.UNKNOWN and probe.top(scan) < HIGHEST_REFLECTANCE:
        raise quantity_conflict(scan, verdict, "its values are fractions, though references lie in its file")
    if verdict.doubt and not source.white:
        raise quantity_conflict(scan, verdict, MAY_BE_COUNTS)
    return whole


def average_references(scan: Raster, rasters: Mapping[str, Raster], source: Source, progress: Progress) -> References:
    """Average the rasters of the references, and the white region of the scan itself if it has one."""
    for raster in rasters.values():
        raster.check_unchanged()
    average = partial(average_reference, progress=progress.muted())
    averages = dict(zip(rasters, map_threads(average, list(rasters.values()), progress), strict=True))
    if (white := averages.get("white")) and not source.options.per_pixel:
        on_panel = lines_on_the_panel(white)
        if not on_panel.all():
            region = np.repeat(on_panel[:, None], white.raster.shape[1], axis=1)
            averages["white"] = average(white.raster, region=region)
    if source.white_region:
        region = source.white_region.array
        if isinstance(scan, Lines) and region.shape == scan.whole.shape[:2]:  # as format 1 stored it
            region = region[: scan.shape[0]]
        if region.shape != scan.shape[:2] or not region.any():
            raise CubelensError(
                f"The white region must cover some of the {scan.shape[0]} × {scan.shape[1]} pixels of {scan.name}."
            )
        averages["region"] = average(scan, region=region)
    return References(**averages, response=scan.response if rasters.get("dark", False) is scan.dark else None)


def reference_notes(references: References, verdict: Verdict) -> list[str]:
    """Return the notes that say which references were applied and which are missing."""
    white, dark = references.white, references.dark
    used = " and ".join(reference.raster.name for reference in (white, dark) if reference)
    notes = [f"Calibrated with {used}."] if used else []
    if white and white.lines < white.raster.shape[0]:
        notes.append(f"{counted(white.raster.shape[0] - white.lines, 'line')} of the white missed the panel; left out.")
    if white or references.region:
        needs_dark = dark is None and not verdict.quantity.is_calibrated
        return notes + (["There is no dark reference; the dark level is taken as 0."] if needs_dark else [])
    if dark:
        return [
            Note(
                f"There is no white reference: {dark.raster.name} is subtracted, but values are not reflectance.",
                NEEDS_ACTION,
            )
        ]
    return [] if verdict.quantity.is_calibrated else ["No reference was applied, so values are not calibrated."]


def _load_references(scan: StoredRaster, verdict: Verdict, source: Source, progress: Progress) -> Referencing:
    """Open, check and average the source's references, and any dark that the scan or its white has in its file."""
    rasters = open_references(scan, source, progress)
    for role, raster in rasters.items():
        check_fit(scan, raster, role_name(role), per_pixel=source.options.per_pixel)
        _check_quantity(scan, verdict, raster, role)
    is_open = verdict.quantity is Quantity.UNKNOWN and not verdict.is_final
    if is_open and Quantity.COUNTS in map(stated_quantity, rasters.values()):
        verdict = Verdict(Quantity.COUNTS, (Evidence(Quantity.COUNTS, "references", "its references do"),))
    if not source.options.per_pixel:
        if "dark" not in rasters and (dark := _own_dark(scan, verdict)):
            rasters["dark"] = dark
        if "white" in rasters and "white_dark" not in rasters and (dark := _own_dark(rasters["white"], verdict)):
            rasters["white_dark" if "dark" in rasters else "dark"] = dark
    source = locate_panel(scan, rasters.get("dark"), source)
    return Referencing(verdict, source, rasters, average_references(scan, rasters, source, progress))


def _own_dark(raster: Raster, verdict: Verdict) -> Raster | None:
    return None if verdict.quantity.is_calibrated else raster.dark


def _white_in_radiance(
    scan: StoredRaster, verdict: Verdict, source: Source, paths: list[Path], progress: Progress
) -> Path | None:
    """Return the one white among `paths` that holds radiance like the scan, since their ratio is reflectance."""
    fitting = []
    for path in paths if verdict.quantity is Quantity.RADIANCE else ():
        with suppress(CubelensError):
            white = open_references(scan, replace(source, white=path), progress)["white"]
            check_fit(scan, white, "white", per_pixel=source.options.per_pixel)
            if judge_quantity(white, Probe.of(white), ReadOptions(), has_own_white=False).quantity is Quantity.RADIANCE:
                fitting.append(path)
    return fitting[0] if len(fitting) == 1 else None


def _may_be_counts(scan: Raster, probe: Probe, verdict: Verdict) -> bool:
    """Tell whether large, unscaled values are called calibrated only by a hint, or by a header that gives no scale."""
    stated = {one.source for one in verdict.evidence if one.is_stated} - {"values"}
    is_weak = not stated & {"name", "prefix", "data set"} if verdict.quantity is Quantity.REFLECTANCE else not stated
    return is_weak and bool(np.all(scan.metadata.span == 1)) and probe.top(scan) > HIGHEST_PERCENT


def _check_quantity(scan: Raster, verdict: Verdict, reference: Raster, role: str) -> None:
    """Refuse a reference of another quantity. Radiance may be divided by radiance, but never mixed with counts."""
    held = stated_quantity(reference)
    if verdict.quantity.is_calibrated and held is Quantity.COUNTS:
        raise quantity_conflict(scan, verdict, f"its {role_name(role)} {reference.name} holds raw counts")
    if held.is_calibrated and verdict.quantity not in (held, Quantity.UNKNOWN) and "user" not in verdict.sources:
        raise ForeignReference(
            f"The {role_name(role)} {reference.name} holds {held.phrase}, but {scan.name} {verdict.quantity.phrase}."
        )


def _reason_against(scan: Raster, probe: Probe, referencing: Referencing) -> str:
    """Say why the scan cannot hold raw counts of the camera that took the references, or return an empty string."""
    white, dark = referencing.references.white, referencing.references.dark
    if referencing.source.options.quantity == "counts" or not (white or dark):
        return ""
    top, dark_top = probe.top(scan), typical_top(dark.mean[::8]) if dark else 0
    white_top = typical_top(white.mean[::8]) if white else np.inf
    if dark and HIGHEST_REFLECTANCE < dark_top < white_top and 0 < top < FAR_BELOW_DARK * dark_top:
        return f"its values lie far below those of {dark.raster.name}"
    highest = HIGHEST_REFLECTANCE if probe.is_whole else HIGHEST_PERCENT
    if white and 0 < top < highest < white_top / WHITE_OVER_CALIBRATED:
        return f"its values are tiny beside those of {white.raster.name}"
    return ""


def quantity_conflict(scan: Raster, verdict: Verdict, reason: str) -> UnclearQuantity:
    """Return the error that asks the user what a scan holds, because `reason` contradicts the other evidence."""
    claims = [verdict.doubt] if verdict.doubt else [one for one in verdict.evidence if one.quantity.is_calibrated]
    if not claims:
        question = f"{scan.name} may be calibrated already: {reason}."
        return UnclearQuantity(question, Quantity.COUNTS, Quantity.RADIANCE, Quantity.REFLECTANCE)
    claim = claims[0]
    question = f"{scan.name} may hold {claim.quantity}, since {claim.reason}; but {reason}."
    return UnclearQuantity(question, Quantity.COUNTS, claim.quantity)


def _has_certain_white(source: Source) -> bool:
    """Tell whether the white lies inside the scan's own file, or has a name that only a reference can have."""
    white = source.references["white"]
    return white == source.path or is_surely_reference(scan_name(main_file(white)))


def _looks_like_a_sample(white: Reference, dark: Reference | None) -> bool:
    """Tell whether a supposed white is a sample: a panel is even, and a true dark does not show the lamp's spectrum."""
    with np.errstate(invalid="ignore", divide="ignore"):
        if white.lines < white.raster.shape[0] / 2 or typical_top(white.deviation / white.mean) > UNEVEN_PANEL:
            return True
    if dark is None:
        return False
    lamp, level = (np.nan_to_num(median_over_columns(each.mean)) for each in (white, dark))
    lamp -= lamp.mean()
    return bool(lamp @ level > LAMP_IN_DARK * (lamp @ lamp) and np.ptp(lamp) > SHAPED_LAMP * level.mean())
