"""The window features of the `trisarea` method."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from actrec_ros.core.events import Side
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.tracks import Track
from actrec_ros.skeleton.descriptor import moments
from actrec_ros.skeleton.descriptor.activity import measure_limb_activity
from actrec_ros.skeleton.descriptor.logarithm import BLOCK_SIZE

TRAJECTORY_SELECTION = {"trajectories": np.ones(1)}  # marks a model that reads `TrajectoryFeatures`
_BOTH_SIDES_RATIO = 0.6
_LEG_ACTIVITY_WEIGHT = 1.7  # legs are longer and rotate less, and arms swing along with a kick


@dataclass
class TrisareaFeatures:
    """`Features` in the body's own axes alone, which models of formats 1 and 2 read."""

    dimensions: int = 3
    partial_sizes: ClassVar[tuple[int, ...]] = (moments.UPPER_BODY_SIZE,)
    part_size = BLOCK_SIZE
    weights = moments.WEIGHTS
    recent_s = 1.4  # a raised hand differs from a wave only once it has stayed up
    _has_trajectories = False

    @property
    def size(self) -> int:
        """The length of a descriptor."""
        return moments.SIZE

    def describe(self, track: Track, windows: FloatArray) -> FloatArray:
        """Return the `(n, size)` descriptors of `(n, 2)` windows."""
        is_2d = self.dimensions == 2
        return moments.describe_windows(
            track.times, track.rows, windows, is_2d, self.weights, self._has_trajectories
        )

    def measure_activity(self, track: Track, windows: FloatArray) -> FloatArray:
        """Return the `(n,)` activity of the most active limb in each of `(n, 2)` windows."""
        limb_activity = self._measure_limbs(track, windows, self._has_trajectories)
        return np.asarray(limb_activity.max(axis=1))

    def detect_side(self, track: Track, start: float, end: float) -> Side:
        """Return the side of the more active pair of limbs, arms or legs."""
        window = np.array([[start, end]])
        arms, legs = self._measure_limbs(track, window, boost_small_motion=False).reshape(2, 2)
        left, right = legs if _LEG_ACTIVITY_WEIGHT * legs.max() > arms.max() else arms
        if max(left, right) < 1:
            return Side.UNKNOWN
        if min(left, right) > _BOTH_SIDES_RATIO * max(left, right):
            return Side.BOTH
        return Side.LEFT if left > right else Side.RIGHT

    def augment(self, track: Track, random: np.random.Generator) -> Track:
        """Return the motion as another person or tracker might give it."""
        from actrec_ros.skeleton.augmentation import augment_rows  # SciPy is slow to import.

        rows = augment_rows(track.times, track.rows, self.dimensions == 2, random)
        return Track(track.times, rows)

    def _measure_limbs(
        self, track: Track, windows: FloatArray, boost_small_motion: bool
    ) -> FloatArray:
        is_2d = self.dimensions == 2
        return measure_limb_activity(track.times, track.rows, windows, is_2d, boost_small_motion)


class TrajectoryFeatures(TrisareaFeatures):
    """`Features` of the `trisarea` method: the moments, between two blocks of trajectories."""

    partial_sizes: ClassVar[tuple[int, ...]] = (BLOCK_SIZE + moments.UPPER_BODY_SIZE,)
    _has_trajectories = True

    @property
    def size(self) -> int:
        """The length of a descriptor."""
        return moments.SIZE + 2 * BLOCK_SIZE
