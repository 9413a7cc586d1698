"""Settings that are declared once. The declaration drives validation, forms, command options and saved files."""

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
    """The declaration of one setting, as made by `parameter`. The setting's type is that of its default."""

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

    def validate(self, value: Any) -> Any:
        """Return `value` as this setting's own type, or raise an error that says what is allowed."""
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

    def parse(self, text: str) -> Any:
        """Read a value as typed on a command line. What cannot be read stays text, for `validate` to refuse."""
        if isinstance(self.default, bool):
            return {"true": True, "yes": True, "false": False, "no": False}.get(text.lower(), text)
        try:
            return type(self.default)(text)
        except ValueError:
            return text

    def format(self, value: Any) -> str:
        """Return a value as it is shown to the user, with its unit or by its label."""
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
    """Declare a setting of a measure, or of any other `Parameters` class.

    The setting is checked whenever an instance is made, and appears in the form, in saved runs and on the command line.
    The field needs a type annotation.

    Parameters
    ----------
    default : bool, int, float or str
        The default value. Its type is the type of the setting.
    label : str
        The name that the user sees.
    help : str, optional
        A line that explains the setting.
    minimum, maximum : float, optional
        The smallest and the largest number that is allowed. By default, any finite number is.
    unit : str, optional
        The unit that is shown after a number.
    choices : mapping of str to str, optional
        The values that are allowed, each with its label.
    lowest : str, optional
        The word that is shown for the minimum, where that means "off" or "automatic".
    advanced : bool, default False
        Whether the form keeps the setting among the advanced ones.
    step : float, optional
        How far the form's arrows move a number, where its default does not suggest it.

    Returns
    -------
    dataclasses.Field
        The field to assign in the class body. Type checkers take it for a value of the default's type.

    Examples
    --------
    >>> from cubelens.plugins import Measure, parameter
    >>> class Minkowski(Measure):
    ...     id, label = "minkowski", "Minkowski"
    ...     power: float = parameter(2.0, label="Power", minimum=1, maximum=10)
    >>> Minkowski(power=3).power
    3.0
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
    """The base of all settings. Subclasses are frozen dataclasses that check their values when they are made."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)

    def __post_init__(self) -> None:
        for name, declared in self.declared().items():
            object.__setattr__(self, name, declared.validate(getattr(self, name)))

    @classmethod
    def declared(cls) -> dict[str, Parameter]:
        """Return the declaration of each setting, by name."""
        return {f.name: f.metadata["parameter"] for f in dataclasses.fields(cls) if "parameter" in f.metadata}

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        """Make settings from values by name, and refuse names that are not declared."""
        if unknown := values.keys() - cls.declared().keys():
            known = f" It has: {listed(cls.declared(), 20)}." if cls.declared() else ""
            raise CubelensError(f"{getattr(cls, 'label', 'This')} has no setting {listed(sorted(unknown))}.{known}")
        return cls(**values)

    @classmethod
    def from_given(cls, given: dict[str, object]) -> Self:
        """Make settings from only those values that a user has named. A subclass may refuse some of them."""
        return cls.from_values(given)

    def changed(self) -> dict[str, Any]:
        """Return the values that differ from their defaults, by name."""
        declared = self.declared()
        return {name: value for name, value in self.values().items() if value != declared[name].default}

    def described(self) -> str:
        """Describe the values that differ from their defaults, as in 'Method: k-means. Seed: 3.'"""
        declared, changed = self.declared(), self.changed()
        return " ".join(f"{declared[name].label}: {declared[name].format(value)}." for name, value in changed.items())

    def labelled(self) -> dict[str, str]:
        """Return every value as it is shown to the user, by its label."""
        return {declared.label: declared.format(getattr(self, name)) for name, declared in self.declared().items()}

    def values(self) -> dict[str, Any]:
        """Return the value of every setting, by name."""
        return {name: getattr(self, name) for name in self.declared()}
