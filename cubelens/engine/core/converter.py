"""Turning values into JSON and back by their declared types, so that no list of stored fields is written by hand.

The names of a stored dataclass's fields are therefore keys in users' files, and must not change.
"""

import base64
from pathlib import Path

import cattrs

from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.parameters import Parameters


def _is_parameters(kind: type) -> bool:
    return isinstance(kind, type) and issubclass(kind, Parameters)


converter = cattrs.Converter(detailed_validation=False)
converter.register_unstructure_hook_func(_is_parameters, lambda settings: settings.values())
converter.register_structure_hook_func(_is_parameters, lambda values, kind: kind.from_values(values))
converter.register_unstructure_hook(Path, lambda path: path.as_posix())
converter.register_unstructure_hook(PackedImage, lambda image: base64.b64encode(image.data).decode())
converter.register_structure_hook(PackedImage, lambda text, _: PackedImage(base64.b64decode(text)))
