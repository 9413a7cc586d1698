"""This module recognises the names that cameras and people give to white and dark references."""

import re
from collections.abc import Collection

NAME_PATTERNS = {
    "white_dark": "white[ _-]?dark",
    "white": "(?:scene|ref[ _-]?)?white",
    "dark": "(?:ref[ _-]?)?(?:dark|black(?=[ _-]?ref|$))",
}
# 'WHITEREF_x' and 'darkReference' can only be references; 'white_bean' and 'white_2' may be samples.
REFERENCE_ENDING = re.compile(r"[ _-]?(ref|reference|cal|calibration|current|panel|tile|frame|mean|avg)(?![a-z])|$")


def role_name(role: str) -> str:
    """Return what messages call the reference in a role."""
    return "dark reference for the white" if role == "white_dark" else f"{role} reference"


def split_role(name: str) -> tuple[str, str]:
    """Return the role that a name begins with, which may be empty, and the rest of the name in lower case."""
    for role, pattern in NAME_PATTERNS.items():
        if match := re.match(pattern, name.lower()):
            return role, name.lower()[match.end() :]
    return "", name.lower()


def is_surely_reference(name: str) -> bool:
    """Tell whether a name is one that only a reference, and no sample, would have."""
    role, ending = split_role(name)
    return bool(role and REFERENCE_ENDING.match(ending))


def owner_of(reference: str) -> str:
    """Return the name of the scan that a reference is named after: 'leaf' for WHITEREF_leaf and white_leaf."""
    return re.sub(r"^[ _-]?(reference|ref)?[ _-]", "", split_role(reference)[1])


def role_of_data_set(name: str) -> str:
    """Return the role of an array inside a file, such as 'white', 'entry/data_dark' or 'whiteReference/data'.

    The role is empty for an array that is no reference.
    """
    parts = [re.sub(r"^data_|[ _]?(data|cube|image|field)$", "", part) for part in re.split("[/.]", name.lower())]
    own = next((part for part in reversed(parts) if part), "")
    return split_role(own)[0] if is_surely_reference(own) and "@" not in name else ""


def names_another_capture(reference: str, scans: Collection[str]) -> bool:
    """Tell whether a reference that is named after none of the `scans` beside it was taken for an absent scan.

    Cameras write WHITEREF_name. In white_morning, the word is a capture's name only if a scan begins like it.
    """
    owner, rest = owner_of(reference), split_role(reference)[1]
    word = re.match(r"[^\W\d_]{3}", owner)
    is_like_a_scan = word and not REFERENCE_ENDING.match(owner) and any(scan.startswith(word[0]) for scan in scans)
    return bool(re.match("ref_.", rest) or is_like_a_scan)
