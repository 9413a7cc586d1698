"""The settings of teaching, and the codes of its notes."""

from cubelens.engine.core.parameters import Parameters, parameter, seed_parameter

STROKE_CAUTION = "stroke-caution"
"""The code of the note that a class had only one stroke, which makes the held-out score too good."""


class TeachSettings(Parameters):
    method: str = parameter(
        "glvq",
        label="Method",
        help="GLVQ suits painted classes. The fuzzy methods also learn from memberships and abundances",
        choices={"glvq": "GLVQ", "frslvq": "Fuzzy robust soft LVQ", "flng": "Fuzzy labelled neural gas"},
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
