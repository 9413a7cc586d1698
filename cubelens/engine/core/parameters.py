"""Settings declared once. The declaration drives validation, forms, command options and saved recipes."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, Self, TypeVar, dataclass_transform

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.wording import listed

Value = TypeVar("Value", bool, int, float, str)


@dataclass(frozen=True)
class Parameter:
    """What is declared about one setting. Its type is that of its default."""

    default: Any
    label: str
    help: str
    minimum: float
    maximum: float
    unit: str
    choices: Mapping[str, str]
    lowest: str
    advanced: bool
    step: float

    def checked(self, value: Any) -> Any:
        """`value` as this setting's own type, or an error that says what is allowed."""
        kind = type(self.default)
        if self.choices:
            valid, wanted = value in list(self.choices), f"one of {listed(self.choices, 20)}"
        elif kind is bool:
            valid, wanted = value in (True, False), "true or false"
        elif kind is str:
            valid, wanted = isinstance(value, str), "text"
        else:
            is_number = isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
            valid = is_number and self.minimum <= value <= self.maximum and math.isfinite(value)
            wanted = f"a {('whole ' if kind is int else '')}number from {self.minimum:.10g} to {self.maximum:.10g}"
        if not valid:
            raise CubelensError(f"{self.label} must be {wanted}, not {value!r:.60}.")
        return kind(value)

    def parsed(self, text: str) -> Any:
        """As typed on a command line. What cannot be read stays text, for `checked` to refuse."""
        if isinstance(self.default, bool):
            return {"true": True, "yes": True, "false": False, "no": False}.get(text.lower(), text)
        try:
            return type(self.default)(text)
        except ValueError:
            return text

    def shown(self, value: Any) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, str):
            return self.choices.get(value, value)
        return self.lowest.lower() if self.lowest and value == self.minimum else f"{value:.10g} {self.unit}".strip()


def parameter(
    default: Value,
    *,
    label: str,
    help: str = "",
    minimum: float = -math.inf,
    maximum: float = math.inf,
    unit: str = "",
    choices: Mapping[str, str] | None = None,
    lowest: str = "",
    advanced: bool = False,
    step: float = 0,
) -> Value:
    """Declare a field of a `Parameters` class.

    `choices` maps ids to labels. `lowest` is the word shown for the minimum where that means "off" or "automatic".
    `step` is how far the form's arrows move a number, where its default does not suggest it.
    """
    declared = Parameter(default, label, help, minimum, maximum, unit, choices or {}, lowest, advanced, step)
    return field(default=default, metadata={"parameter": declared})


def seed_parameter() -> int:
    return parameter(
        0, label="Seed", help="The same seed gives the same result", minimum=0, maximum=2**31 - 1, advanced=True
    )


@dataclass_transform(frozen_default=True, kw_only_default=True)
@dataclass(frozen=True, kw_only=True)
class Parameters:
    """Subclasses are frozen dataclasses that check their values when made."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)

    def __post_init__(self) -> None:
        for name, declared in self.declared().items():
            object.__setattr__(self, name, declared.checked(getattr(self, name)))

    @classmethod
    def declared(cls) -> dict[str, Parameter]:
        return {f.name: f.metadata["parameter"] for f in dataclasses.fields(cls) if "parameter" in f.metadata}

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        if unknown := values.keys() - cls.declared().keys():
            owner, known = getattr(cls, "label", "This"), listed(cls.declared(), 20)
            raise CubelensError(
                f"{owner} has no setting {listed(sorted(unknown))}." + (f" It has: {known}." if known else "")
            )
        return cls(**values)

    @classmethod
    def from_given(cls, given: dict[str, object]) -> Self:
        """From only those values that a user has named."""
        return cls.from_values(given)

    def changed(self) -> dict[str, Any]:
        """The values that are not the default."""
        return {name: value for name, value in self.values().items() if value != self.declared()[name].default}

    def described(self) -> str:
        """Those values for people, as in 'Method: k-means. Seed: 3.'"""
        declared = self.declared()
        return " ".join(
            f"{declared[name].label}: {declared[name].shown(value)}." for name, value in self.changed().items()
        )

    def labelled(self) -> dict[str, str]:
        """All values for people, by label."""
        return {declared.label: declared.shown(getattr(self, name)) for name, declared in self.declared().items()}

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.declared()}
