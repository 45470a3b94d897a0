"""Motion volumes, voxel by voxel, as Canton-Ferrer et al. define them.

Motion is the difference of successive hulls. The motion history volume (MHV) is 1 where there is
motion now and decays to 0 over its memory; the motion energy volume (MEV) is where it is above 0.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.volume.frames import Body, compute_voxel_centres

_NO_VOXELS: IntArray = np.empty((0, 3), np.int16)
_MIN_NEIGHBOUR_COUNT = 3


class HistoryPoints(NamedTuple):
    """An MHV as points in the room."""

    points: FloatArray  # (n, 3) in metres
    values: FloatArray  # (n,), from 0 to 1
    size_m: float  # a voxel's side

    @classmethod
    def from_voxels(cls, voxels: IntArray, values: FloatArray, voxel_m: float) -> "HistoryPoints":
        """Return the MHV of `(n, 3)` voxels on the room's lattice."""
        return cls(compute_voxel_centres(voxels, voxel_m), values, voxel_m)


class MotionDetector:
    """Finds the voxels that one person has entered or left since the previous frame."""

    def __init__(self) -> None:
        self._previous_hull: IntArray | None = None
        self._changed_voxels = _NO_VOXELS

    def update(self, hull: IntArray) -> IntArray:
        """Return the `(n, 3)` voxels in motion, except those isolated in space and time."""
        previous_hull = hull if self._previous_hull is None else self._previous_hull
        self._previous_hull = hull
        voxel_sets = (hull, previous_hull, self._changed_voxels)
        all_voxels = np.concatenate(voxel_sets)
        corner = all_voxels.min(axis=0) - 1
        grids = np.zeros((3, *(all_voxels.max(axis=0) - corner + 2)), np.uint8)
        for grid, voxels in zip(grids, voxel_sets, strict=True):
            grid[tuple((voxels - corner).T)] = 1
        occupied, previously_occupied, previously_changed = grids
        changed = occupied ^ previously_occupied
        indices = np.flatnonzero(changed)
        offsets = np.transpose(np.unravel_index(indices, changed.shape))
        self._changed_voxels = (offsets + corner).astype(np.int16)
        neighbours = indices[:, None] + np.outer((1, -1), changed.strides).ravel()
        neighbour_counts = changed.ravel()[neighbours].sum(axis=1)
        # A voxel's previous change does not support its current one: that is a flickering edge.
        neighbour_counts += previously_changed.ravel()[neighbours].any(axis=1)
        return self._changed_voxels[np.flatnonzero(neighbour_counts >= _MIN_NEIGHBOUR_COUNT)]


class MotionHistory:
    """One person's MHV, updated by the paper's recursion: `(n, 3)` `voxels` and their `values`."""

    def __init__(self, memory_s: float) -> None:
        self.memory_s = memory_s
        self.voxels = _NO_VOXELS
        self.values: FloatArray = np.empty(0)

    def update(self, moving_voxels: IntArray, elapsed_s: float) -> None:
        """Decay all values by `elapsed_s`, and set those of the `(n, 3)` `moving_voxels` to 1."""
        voxels = np.concatenate([moving_voxels, self.voxels])
        decayed_values = self.values - elapsed_s / self.memory_s
        values = np.concatenate([np.ones(len(moving_voxels)), decayed_values])
        self.voxels, self.values = _deduplicate_voxels(voxels, values)


def compute_motion_history(
    times: FloatArray, moving_voxels: Sequence[IntArray], end: float, memory_s: float
) -> tuple[IntArray, FloatArray]:
    """Return the `(n, 3)` voxels and `(n,)` values of the MHV at `end` seconds.

    `moving_voxels` holds the result of `MotionDetector` at each of `times`.
    """
    values = np.repeat(1 - (end - times) / memory_s, [len(voxels) for voxels in moving_voxels])
    return _deduplicate_voxels(np.concatenate([_NO_VOXELS, *moving_voxels])[::-1], values[::-1])


class LiveHistories:
    """The MHV of everyone in view, for display."""

    def __init__(self, memory_s: float = 1.5) -> None:
        self._memory_s = memory_s
        self._previous_time = -np.inf
        self._states: dict[str, tuple[MotionDetector, MotionHistory]] = {}

    def update(self, time: float, bodies: Sequence[Body]) -> dict[str, HistoryPoints]:
        """Return each person's MHV. A pause or a jump back in time clears them all."""
        elapsed_s = time - self._previous_time
        self._previous_time = time
        previous_states = self._states if 0 <= elapsed_s < self._memory_s else {}
        self._states = {}
        histories = {}
        for body in bodies:
            state = previous_states.get(body.person)
            detector, history = state or (MotionDetector(), MotionHistory(self._memory_s))
            self._states[body.person] = (detector, history)
            history.update(detector.update(body.voxels), elapsed_s)
            histories[body.person] = HistoryPoints.from_voxels(
                history.voxels, history.values, body.voxel_m
            )
        return histories


def _deduplicate_voxels(voxels: IntArray, values: FloatArray) -> tuple[IntArray, FloatArray]:
    """Keep the first occurrence of each voxel, unless its value has decayed to zero."""
    indices = np.unique(voxels.astype(np.int64) @ (2**32, 2**16, 1), return_index=True)[1]
    indices = indices[values[indices] > 1e-9]
    return voxels[indices], values[indices]
