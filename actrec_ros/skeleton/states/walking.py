"""Speed over the floor, and whether the legs cause it. Lengths are in torsos."""

from math import hypot, isnan

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.support.kernels import njit
from actrec_ros.skeleton.body import ANKLE, KNEE, compute_offset
from actrec_ros.skeleton.states.poses import PoseHistory
from actrec_ros.skeleton.vectors import get_vector, norm, project_horizontal, subtract

_SWING_WINDOW_S = 0.35
_SPEED_WINDOW_S = 0.8
_STRIDE_WINDOW_S = 1.3
# The speeds at which walking starts and stops, in torsos a second.
_START_SPEED = 0.6
_STOP_SPEED = 0.4
_MIN_STEP = 0.25
_NOMINAL_DISTANCE = 5.0  # from the camera; converts growth in an image to a speed


class GaitEstimator:
    """Estimates one person's gait. `speed` is None at first, and without a 3D position."""

    def __init__(self, is_2d: bool) -> None:
        self._is_2d = is_2d
        self._last_step_time = -np.inf
        self.is_walking = False
        self.speed: float | None = None

    def update(self, poses: PoseHistory) -> None:
        """Update `speed` and `is_walking` for the last of `poses`."""
        pose = poses[-1]
        earlier = poses.get_earlier(_SPEED_WINDOW_S)
        if (interval_s := pose.time - earlier.time) < 0.3 * _SPEED_WINDOW_S:
            return
        if self._is_2d:
            travel = project_horizontal(subtract(pose.position, earlier.position), pose.up_3d)
            lateral = norm(subtract(pose.hips, earlier.hips)) / pose.torso_length
            radial = _NOMINAL_DISTANCE * (pose.torso_length / earlier.torso_length - 1)
            relative_speed = hypot(lateral, radial) / interval_s
        else:
            travel = project_horizontal(subtract(pose.hips, earlier.hips), pose.up)
            relative_speed = norm(travel) / interval_s / pose.torso_length
        self.speed = None if isnan(travel[0]) else norm(travel) / interval_s

        # An image moves with its camera, so in 2D the legs must be seen to step.
        swing = _measure_swing(pose.body, poses.get_earlier(_SWING_WINDOW_S).body)
        if swing > _MIN_STEP * pose.torso_length or (isnan(swing) and not self._is_2d):
            self._last_step_time = pose.time
        # In a kick, a lunge or a squat, one foot stays where it is.
        foot_travel = _measure_min_foot_travel(pose.body, poses.get_earlier(_STRIDE_WINDOW_S).body)
        has_planted_foot = foot_travel < _MIN_STEP * pose.torso_length
        is_moving = relative_speed > (_STOP_SPEED if self.is_walking else _START_SPEED)
        has_stepped = pose.time - self._last_step_time < _SPEED_WINDOW_S
        self.is_walking = is_moving and has_stepped and not has_planted_foot


@njit(cache=True)
def _measure_swing(body: FloatArray, earlier: FloatArray) -> float:
    """Return how far one foot has moved relative to the other; NaN if the legs are unseen."""
    swing = np.nan
    for pair, gain in ((ANKLE, 1.0), (KNEE, 2.0)):
        gap = compute_offset(body, 0, pair + 1, pair)
        earlier_gap = compute_offset(earlier, 0, pair + 1, pair)
        swing = np.fmax(swing, gain * norm(subtract(gap, earlier_gap)))
    return swing


@njit(cache=True)
def _measure_min_foot_travel(body: FloatArray, earlier: FloatArray) -> float:
    left = norm(subtract(get_vector(body, 0, ANKLE), get_vector(earlier, 0, ANKLE)))
    right = norm(subtract(get_vector(body, 0, ANKLE + 1), get_vector(earlier, 0, ANKLE + 1)))
    return float(np.fmin(left, right))
