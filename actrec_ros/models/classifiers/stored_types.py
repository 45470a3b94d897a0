"""The registry of dataclasses that a model file may hold."""

from collections.abc import Callable
from typing import TypeVar

StoredType = TypeVar("StoredType", bound=type)
STORED_TYPES: dict[str, type] = {}


def register_stored_type(name: str) -> Callable[[StoredType], StoredType]:
    """Return a decorator that registers a dataclass under `name`.

    `name` and the dataclass's field names are written to model files, so they cannot change.
    """

    def register(stored_type: StoredType) -> StoredType:
        STORED_TYPES[name] = stored_type
        return stored_type

    return register
