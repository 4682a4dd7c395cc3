"""What readers call the keys of a table. Each section adds its own."""

from collections.abc import Mapping
from typing import Any

_NAMES: dict[Any, str] = {}
# The keys that have one colour in every figure, and its place in the palette.
COLOUR_PLACES: dict[Any, int] = {}


def add_names(names: Mapping[str, str], coloured: bool = False) -> None:
    _NAMES.update(names)
    if coloured:
        COLOUR_PLACES.update({key: place for place, key in enumerate(names)})


def name_of(key: Any) -> str:
    """How a reader knows an algorithm, task or criterion. A user's own name stays as it is."""
    return _NAMES.get(key, str(key))
