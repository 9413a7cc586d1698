"""The settings of teaching, and the codes of its notes."""

from cubelens.engine.core.parameters import Parameters, parameter, seed_parameter
from cubelens.engine.model.context import context_parameter

STROKE_CAUTION = "stroke-caution"
"""The code of the note that a class had only one stroke, which makes the held-out score too good."""
CONTRADICTED = "contradicted"
"""The code of the note that a stroke looks like another class."""


class TeachSettings(Parameters):
    method: str = parameter(
        "rbf",
        label="Method",
        help="The network is the quickest, and usually the most accurate. GLVQ needs the fewest prototypes, and learns "
        "a gamma divergence. The fuzzy methods suit memberships and abundances",
        choices={
            "rbf": "RBF network",
            "glvq": "GLVQ",
            "frslvq": "Fuzzy robust soft LVQ",
            "flng": "Fuzzy labelled neural gas",
        },
    )
    context: float = context_parameter(2.0)
    tune: bool = parameter(
        False,
        label="Tune its parameters",
        help="Searches for the parameters with which a further measure does best on held-out strokes",
        advanced=True,
    )
    pixels_per_class: int = parameter(
        200,
        label="Pixels a class",
        help="At most this many of each class are learned from",
        minimum=10,
        maximum=5000,
        advanced=True,
    )
    seed: int = seed_parameter()

    @property
    def learns_measure(self) -> bool:
        return self.method != "flng"
