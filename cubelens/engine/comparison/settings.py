"""The settings of a comparison, and of a study of stability."""

from cubelens.engine.core.parameters import Parameters, parameter


class ComparisonSettings(Parameters):
    on: str = parameter(
        "auto",
        label="Compare",
        help="By default, memberships count if all runs are of fuzzy methods, and for abundances; otherwise labels",
        choices={"auto": "What suits each", "labels": "Hard labels", "memberships": "Memberships"},
    )
    t_norm: str = parameter(
        "min",
        label="T-norm",
        help="How two memberships combine. Only under the minimum does a fuzzy run agree fully with itself",
        choices={"min": "Minimum", "product": "Product", "lukasiewicz": "Łukasiewicz"},
        advanced=True,
    )


class StabilitySettings(Parameters):
    repeats: int = parameter(
        10, label="Repeats", help="How often Stability fits the run again", minimum=2, maximum=50, advanced=True
    )
