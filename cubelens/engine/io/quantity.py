"""What the numbers of a file can be, and the evidence for it."""

from dataclasses import dataclass
from enum import StrEnum


class Quantity(StrEnum):
    """The members stand in the order in which processing makes one from another."""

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
        """What follows 'The file holds' in a sentence."""
        return {Quantity.UNKNOWN: "values of an unknown kind", Quantity.COUNTS: "raw counts"}.get(self, self.value)


@dataclass(frozen=True)
class Evidence:
    quantity: Quantity
    source: str
    """A key of the header, or else 'user', 'prefix', 'name', 'values' or 'references'."""
    reason: str
    """A clause such as "its 'data units' say so"."""
    is_stated: bool = True
    """Otherwise it is only a hint, such as a word in a description, which may be about something else."""
