"""This module names the physical quantities that a file can hold, and the evidence for them."""

from dataclasses import dataclass
from enum import StrEnum


class Quantity(StrEnum):
    """A quantity is what a cube's numbers measure. The members stand in the order in which processing makes them."""

    UNKNOWN = "unknown"
    COUNTS = "counts"
    RADIANCE = "radiance"
    REFLECTANCE = "reflectance"
    ABSORBANCE = "absorbance"

    @classmethod
    def _missing_(cls, value: object) -> "Quantity | None":
        return cls.UNKNOWN if value == "value" else None  # as format 1 stored it

    @property
    def stage(self) -> int:
        """The quantity's position in the order of processing."""
        return list(Quantity).index(self)

    @property
    def is_calibrated(self) -> bool:
        return self.stage > Quantity.COUNTS.stage

    @property
    def label(self) -> str:
        """The title of an axis or a colour bar."""
        return "Value" if self is Quantity.UNKNOWN else self.capitalize()

    @property
    def phrase(self) -> str:
        """The words that follow 'The file holds' in a sentence."""
        return {Quantity.UNKNOWN: "values of an unknown kind", Quantity.COUNTS: "raw counts"}.get(self, self.value)


@dataclass(frozen=True)
class Evidence:
    """A piece of evidence is one reason to believe that a file holds a certain quantity."""

    quantity: Quantity
    source: str
    """Where the evidence comes from: a key of the header, or 'user', 'prefix', 'name', 'values' or 'references'."""
    reason: str
    """A clause for the user, such as "its 'data units' entry says so"."""
    is_stated: bool = True
    """Whether it is a statement, and not a hint such as a word in a description that may be about something else."""
