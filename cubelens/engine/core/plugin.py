"""What measures, transforms and readers have in common, whether they are built in or a user's."""

import inspect
from collections.abc import Mapping
from dataclasses import Field, field, replace
from typing import Any, ClassVar, Protocol, TypeVar

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.parameters import Parameters


class Plugin(Parameters):
    """The base of the three kinds of plugin."""

    noun: ClassVar[str]
    """The word for its kind, such as "measure"."""
    id: ClassVar[str]
    label: ClassVar[str]
    summary: ClassVar[str] = ""
    why_missing: ClassVar[str] = ""
    """Why a plugin that stored work needs could not be made. Only the stand-in for that plugin has this reason."""
    stands_for: ClassVar[Mapping[str, Any]] = {}
    """The JSON of the plugin that a stand-in takes the place of."""

    def __init_subclass__(cls) -> None:
        """Take `width: float = parameter(80)` for a float, and choices without labels for their own labels."""
        for name, annotation in inspect.get_annotations(cls).items():
            if isinstance(own := vars(cls).get(name), Field) and (declared := own.metadata.get("parameter")):
                default = float(declared.default) if annotation in (float, "float") else declared.default
                choices = declared.choices
                choices = choices if isinstance(choices, Mapping) else {choice: str(choice) for choice in choices}
                declared = replace(declared, default=default, choices=choices)
                setattr(cls, name, field(default=default, metadata={"parameter": declared}))
        super().__init_subclass__()

    @classmethod
    def has(cls, hook: str) -> bool:
        """Return whether the plugin defines its own version of a hook, such as a measure's `update`."""
        (kind,) = (base for base in cls.__mro__ if Plugin in base.__bases__)
        return getattr(cls, hook) is not getattr(kind, hook)

    @property
    def title(self) -> str:
        """The label with the values of its parameters, as in 'Gamma 0.5'."""
        values = [f"{value:g}" if isinstance(value, float) else str(value) for value in self.values().values()]
        return " ".join([self.label, *values])


Kind = TypeVar("Kind", bound=Plugin)


class UnknownPlugin(CubelensError):
    """No plugin has an id. The `others` help whoever has mistyped it, but not one whose stored work needs it."""

    def __init__(self, what: str, others: str = "") -> None:
        super().__init__(f"{what} {others}".strip())
        self.what = what


class MakePlugin(Protocol):
    """Makes a plugin from its kind, id and parameters. The engine is handed one to read stored work with."""

    def __call__(self, kind: type[Kind], plugin_id: str, values: Mapping[str, Any], /) -> Kind: ...


def plugin_json(plugin: Plugin) -> dict[str, Any]:
    if not hasattr(plugin, "id"):
        raise CubelensError(f"The {plugin.noun} {plugin.label} has no id, by which it could be saved.")
    return {"id": plugin.id, "parameters": plugin.values(), "title": plugin.title, **plugin.stands_for}


def stand_in(
    kind: type[Kind], stored: Mapping[str, Any], error: CubelensError | str, *hooks: str, **members: Any
) -> Kind:
    """Return what takes the place of a plugin that `error` has kept from being made.

    Stored work still opens with it, and is saved unchanged. Its `hooks` raise an error that says what is lacking.
    A sentence in place of the error is the whole reason, for a plugin that only follows a missing one.
    """
    why = error.what if isinstance(error, UnknownPlugin) else error
    reason = f"This needs the {kind.noun} {stored['title']}, whose plugin is missing or has changed. {why}"
    reason = error if isinstance(error, str) else reason

    def refuse(*_: object) -> None:
        raise CubelensError(reason)

    members |= {"id": stored["id"], "label": stored["title"], "title": stored["title"], "why_missing": reason}
    members |= {"stands_for": stored, "values": lambda _: stored["parameters"], **dict.fromkeys(hooks, refuse)}
    return type("Missing", (kind,), members)()
