"""The size of bodies, and the length unit that follows from it."""

from collections import Counter

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.skeleton.body import STATURE, build_source_table, gather_bodies

METRES_PER_UNIT = {"m": 1.0, "cm": 1e-2, "mm": 1e-3}
_HUMAN_SIZE_RANGES = {"cm": (30.0, 350.0), "mm": (350.0, 5000.0)}
_DECISIVE_VOTE_COUNT = 100


def compute_body_sizes(points: FloatArray) -> FloatArray:
    """Return the `(...)` bounding-box diagonals of `(..., joints, dimensions)` points."""
    extents = np.fmax.reduce(points, axis=-2) - np.fmin.reduce(points, axis=-2)
    return np.asarray(np.sqrt((extents**2).sum(axis=-1)))


def infer_length_unit(points: FloatArray, joints: tuple[str, ...] = ()) -> str:
    """Return the unit in which `(bodies, joints, 3)` points are of human size; `m` by default.

    With the names of the `joints`, bone lengths decide, which holds for partly seen bodies too.
    """
    return _classify_sizes(_estimate_statures(points, joints)) or (
        _classify_sizes(compute_body_sizes(points)) or "m"
    )


class LengthUnitEstimator:
    """Infers one stream's length unit by a vote of its first messages."""

    def __init__(self) -> None:
        self._votes = Counter[str]()

    def update(self, points: FloatArray, joints: tuple[str, ...]) -> str:
        """Return the stream's unit, given the next message's `(bodies, joints, 3)` points."""
        is_undecided = self._votes.total() < _DECISIVE_VOTE_COUNT
        if is_undecided and (unit := _classify_sizes(_estimate_statures(points, joints))):
            self._votes[unit] += 1
        return self._votes.most_common(1)[0][0] if self._votes else infer_length_unit(points)


def _estimate_statures(points: FloatArray, joints: tuple[str, ...]) -> FloatArray:
    table = build_source_table(joints)
    return STATURE * gather_bodies(np.ascontiguousarray(points, float), table)[1]


def _classify_sizes(sizes: FloatArray) -> str | None:
    """Return the unit that the median of the positive `sizes` implies; None if there is none."""
    if not (valid := sorted(size for size in sizes.tolist() if size > 0)):
        return None
    median = valid[len(valid) // 2]
    units = (unit for unit, (low, high) in _HUMAN_SIZE_RANGES.items() if low <= median < high)
    return next(units, "m")
