"""A fitted clustering."""

from __future__ import annotations

from dataclasses import dataclass

from cubelens.engine.analyses.clustering.brightness import MAYBE_SHADE
from cubelens.engine.analyses.clustering.settings import ClusterSettings
from cubelens.engine.core.wording import counted, listed
from cubelens.engine.cube.library import Library
from cubelens.engine.prototypes.methods import METHODS
from cubelens.engine.prototypes.model import PrototypeModel
from cubelens.engine.report.notes import code_of


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class ClusterModel(PrototypeModel):
    settings: ClusterSettings
    masked: bool
    library: Library = ()
    """The known spectra that it started from."""

    @property
    def is_fuzzy(self) -> bool:
        return METHODS[self.settings.method].is_fuzzy

    @property
    def choices(self) -> dict[str, str]:
        return super().choices | {"Started from": listed(known.name for known in self.library) or "the pixels"}

    @property
    def title(self) -> str:
        method = self.settings.labelled()["Method"].lower() if "method" in self.settings.changed() else ""
        title = ", ".join(filter(None, [self.family, method, counted(len(self.legend), "cluster")]))
        return f"{title} in a mask" if self.masked else title

    @property
    def lasting_notes(self) -> tuple[str, ...]:
        return tuple(note for note in self.notes if code_of(note) != MAYBE_SHADE)  # it names clusters by number
