"""The callback through which long operations report their progress."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Progress(Protocol):
    """Wraps an iterable, to show how much of it has been consumed."""

    def __call__(self, items: Iterable[Item], title: str, total: int | None) -> Iterable[Item]:
        """Yield `items` unchanged; `total` is their number, or None if it is unknown."""


def null_progress(items: Iterable[Item], title: str, total: int | None) -> Iterable[Item]:
    """Return `items`, and show no progress."""
    return items
