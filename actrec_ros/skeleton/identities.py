"""Ids for skeletons that come without any."""

import math
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from actrec_ros.core.association import associate
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.support.limits import MAX_PEOPLE
from actrec_ros.skeleton.sizes import compute_body_sizes

_ID_TIMEOUT_S = 1.0
# How far a body may move, in body sizes: at once, and more for each second that passes.
_MAX_JUMP = 0.35
_MAX_SPEED = 1.2


def compute_separations(first_bodies: FloatArray, second_bodies: FloatArray) -> FloatArray:
    """Return the `(n, m)` mean distances between corresponding joints, in body sizes.

    The bodies are `(n, joints, dimensions)` and `(m, joints, dimensions)`. The result is NaN for
    two bodies that have no visible joint in common.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        distances = np.sqrt(((first_bodies[:, None] - second_bodies) ** 2).sum(axis=-1))
        means = np.nansum(distances, axis=-1) / np.isfinite(distances).sum(axis=-1)
        sizes = np.fmax(
            compute_body_sizes(first_bodies)[:, None], compute_body_sizes(second_bodies)
        )
        return np.where(means == 0, 0.0, means / sizes)


class IdAssigner:
    """Numbers people from 1, and associates them from frame to frame by distance.

    When time restarts, so do the numbers; a single frame with an outlier time changes nothing.
    """

    def __init__(self) -> None:
        self._session = _IdSession(count(1))
        self._session_before_jump: _IdSession | None = None

    def assign(self, time: float, points: FloatArray) -> tuple[str, ...]:
        """Return an id for each of `(people, joints, dimensions)` points."""
        earlier = self._session_before_jump
        self._session_before_jump = None
        if earlier and 0 < time - earlier.time <= _ID_TIMEOUT_S:
            self._session = earlier
        elif abs(time - self._session.time) > _ID_TIMEOUT_S:
            numbers = self._session.numbers if time > self._session.time else count(1)
            self._session_before_jump = self._session
            self._session = _IdSession(numbers)
        return self._session.assign(time, points)


class _LastBody(NamedTuple):
    person: str
    time: float
    points: FloatArray


class _IdSession:
    """The ids of one period without a jump in time."""

    def __init__(self, numbers: Iterator[int]) -> None:
        self.time = -math.inf
        self.numbers = numbers
        self._bodies: list[_LastBody] = []

    def assign(self, time: float, points: FloatArray) -> tuple[str, ...]:
        self.time = time
        recent = [
            body
            for body in self._bodies
            if abs(time - body.time) <= _ID_TIMEOUT_S and body.points.shape == points.shape[1:]
        ][-2 * MAX_PEOPLE :]
        matches: dict[int, str] = {}
        if recent and len(points):
            separations = compute_separations(points, np.stack([body.points for body in recent]))
            gates = [_MAX_JUMP + _MAX_SPEED * abs(time - body.time) for body in recent]
            pairs = associate(np.where(separations <= gates, separations, np.inf), max(gates))
            matches = {row: recent[column].person for row, column in pairs}
        ids = tuple(matches.get(row) or str(next(self.numbers)) for row in range(len(points)))
        self._bodies = [body for body in recent if body.person not in ids]
        self._bodies += [_LastBody(person, time, points[row]) for row, person in enumerate(ids)]
        return ids
