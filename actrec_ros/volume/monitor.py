"""The camera methods' `Monitor`: posture, speed and falls, from the shape of a hull."""

import math
from collections import deque
from statistics import median
from typing import NamedTuple

import numpy as np

from actrec_ros.core.hull_rows import HullHeights
from actrec_ros.core.states import NO_CUES, Cues, Measurement, Posture
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.tracks import Track
from actrec_ros.models.fall_detector import (
    VETO_DURATION_S,
    VETOED_WHILE_DOWN,
    FallDetector,
    PostureDebouncer,
)
from actrec_ros.volume.cells import compute_cell_offsets, compute_volume_fractions

_HISTORY_TICKS = 40
_SPEED_WINDOW_S = 0.8
_START_WALKING_M_S = 0.3
_STOP_WALKING_M_S = 0.2
_TORSO_M = 0.5
_MIN_DROP = 0.95  # in torsos; a hull's chest is lower than a skeleton's, and higher when it lies
_FALL_DROPS = ((0.4, 0.5), (1.1, 0.75))  # seconds and metres
_MAX_FLOOR_CONTACT_M = 0.3
# Thresholds on `_HullShape.aspect_ratio`.
_CLEARLY_UPRIGHT_RATIO = 0.14
_UPRIGHT_RATIO = 0.18
_TIPPED_RATIO = 0.45
_LYING_RATIO = 0.55
_MIN_STANDING_CHEST_M = 1.15
_DEFAULT_CHEST_M = 1.33
_MIN_STOOPING_CENTRE = 0.65  # the height of the centre of mass over that of the head

_OFFSETS = compute_cell_offsets()
# The columns: each cell's radius; then, for the lower and the upper body, its weight and moments.
_MOMENT_MATRIX = np.column_stack(
    [np.hypot(*_OFFSETS[:, :2].T)]
    + [
        is_in_half * factor
        for is_in_half in (_OFFSETS[:, 2] < -0.1, _OFFSETS[:, 2] > 0.1)
        for factor in (1, *_OFFSETS[:, :2].T)
    ]
)


class _HullShape(NamedTuple):
    """A hull as a few lengths, in metres."""

    heights: HullHeights
    mean_radius: float  # from the trunk's axis
    overhang: float  # the horizontal distance between the upper and the lower body

    @classmethod
    def from_row(cls, row: np.void) -> "_HullShape":
        mean_radius, *sums = (compute_volume_fractions(row["occupancy"]) @ _MOMENT_MATRIX).tolist()
        lower_centre, upper_centre = (
            (x_moment / (weight + 1e-6), y_moment / (weight + 1e-6))
            for weight, x_moment, y_moment in (sums[:3], sums[3:])
        )
        heights = HullHeights._make(row["heights"].tolist())
        return cls(heights, mean_radius, math.dist(lower_centre, upper_centre))

    @property
    def aspect_ratio(self) -> float:
        """Width over height, which separates upright from lying whatever the person's size."""
        return self.mean_radius / max(self.heights.chest - self.heights.feet, 0.01)

    @property
    def is_on_floor(self) -> bool:
        return self.heights.feet < _MAX_FLOOR_CONTACT_M

    def classify_posture(self, standing_chest_m: float | None) -> Posture:
        """Return the posture, given the height of the chest when standing, if that is known."""
        if self.aspect_ratio > _LYING_RATIO and self.mean_radius > 0.22:
            return Posture.LYING
        heights = self.heights
        scale = (standing_chest_m or _DEFAULT_CHEST_M) / _DEFAULT_CHEST_M
        max_upright_ratio = _CLEARLY_UPRIGHT_RATIO if standing_chest_m else _UPRIGHT_RATIO
        is_upright = self.aspect_ratio < max_upright_ratio
        is_stooping = heights.centre > _MIN_STOOPING_CENTRE * heights.head and self.is_on_floor
        if is_upright or heights.chest > _MIN_STANDING_CHEST_M * scale or is_stooping:
            return Posture.STANDING
        # A seat holds the head and the thighs up, and lets the trunk stay behind the feet.
        sitting_score = (
            (heights.head / scale - 1.08) / 0.06
            + (heights.thighs / heights.chest - 0.47) / 0.04
            + (self.overhang / scale - 0.11) / 0.07
        )
        return Posture.SITTING if sitting_score > 0 else Posture.CROUCHING


class _Sample(NamedTuple):
    time: float
    position: tuple[float, float]
    chest_m: float


class HullMonitor:
    """Measures one person, from a track that has the fields of `HULL_DTYPE`."""

    def __init__(self) -> None:
        self._fall_detector = FallDetector(_MIN_DROP)
        self._debouncer = PostureDebouncer()
        self._samples: deque[_Sample] = deque(maxlen=_HISTORY_TICKS)
        self._standing_chests_m: deque[float] = deque(maxlen=_HISTORY_TICKS)
        self._is_walking = False
        self._last_down_time = -math.inf

    def update(self, track: Track, cues: Cues = NO_CUES) -> Measurement:
        """Return the state at the end of `track`. Hulls have no network, so `cues` is unused."""
        time = float(track.times[-1])
        row = track.rows[-1]
        shape = _HullShape.from_row(row)
        self._samples.append(_Sample(time, tuple(row["axis"].tolist()), shape.heights.chest))
        standing_chest_m = median(self._standing_chests_m) if self._standing_chests_m else None
        raw_posture = shape.classify_posture(standing_chest_m)
        if shape.aspect_ratio < _CLEARLY_UPRIGHT_RATIO:
            self._standing_chests_m.append(shape.heights.chest)
        posture = self._debouncer.update(time, raw_posture)

        is_lying = posture == Posture.LYING
        samples = self._samples if is_lying else [self._samples[-1]]
        times = np.array([sample.time for sample in samples])
        chests_m = np.array([sample.chest_m for sample in samples])
        has_dropped = shape.is_on_floor and is_lying and _has_fast_drop(times, chests_m)
        is_tipped = shape.aspect_ratio > _TIPPED_RATIO
        fall = self._fall_detector.update(times, chests_m / _TORSO_M, is_tipped, has_dropped)
        if fall or is_lying or raw_posture == Posture.LYING:
            self._last_down_time = time
        vetoed = VETOED_WHILE_DOWN if time - self._last_down_time < VETO_DURATION_S else frozenset()

        speed = self._measure_speed()
        min_speed = _STOP_WALKING_M_S if self._is_walking else _START_WALKING_M_S
        self._is_walking = posture == Posture.STANDING and (speed or 0) > min_speed
        return Measurement(posture, self._is_walking, speed, detection=fall, vetoed=vetoed)

    def _measure_speed(self) -> float | None:
        current = self._samples[-1]
        old_enough = (
            sample
            for sample in reversed(self._samples)
            if current.time - sample.time >= _SPEED_WINDOW_S - 0.01
        )
        earlier = next(old_enough, self._samples[0])
        elapsed_s = current.time - earlier.time
        if elapsed_s <= 0.3 * _SPEED_WINDOW_S:
            return None
        return math.dist(current.position, earlier.position) / elapsed_s


def _has_fast_drop(times: FloatArray, chests_m: FloatArray) -> bool:
    """Return whether the chest dropped faster than in lying down, even from a chair."""
    return any(
        (np.interp(times - duration_s, times, chests_m) - chests_m).max() > drop_m
        for duration_s, drop_m in _FALL_DROPS
    )
