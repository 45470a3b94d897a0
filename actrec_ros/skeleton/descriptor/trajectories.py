"""What the moments omit: the body's position relative to gravity and the head, over time.

Each block holds `_SIGNAL_COUNT` signals at `_KNOT_COUNT` times of a window. Lengths are in torsos.
"""

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.support.kernels import njit
from actrec_ros.skeleton.descriptor.bones import HAND, ROOT, TRUNK, Bones, compute_body_axes
from actrec_ros.skeleton.vectors import (
    Vector,
    add,
    dot,
    get_vector,
    norm,
    project_onto_axes,
    subtract,
)

_KNOT_COUNT = 11
_SIGNAL_COUNT = 23
# Relative to the moments' blocks.
_UPPER_BODY_WEIGHT = 0.33
_LEGS_WEIGHT = 0.35
_HEAD_PROXIMITY_RADIUS = 0.6
_MAX_MAGNITUDE = 2.0  # so that a tracker's outlier does not dominate
_VELOCITY_SCALE_S = 0.15  # a speed counts as the distance covered in this time
_HIP_WIDTH = 0.4


@njit(cache=True, inline="always")
def _get_bone(bones: Bones, sample: int, channel: int, is_2d: bool) -> Vector:
    forward, left, up = get_vector(bones.pose, sample, channel)
    length = bones.lengths[sample, channel]
    return 0.0 if is_2d else length * forward, length * left, length * up


@njit(cache=True, inline="always")
def _clamp(value: float) -> float:
    return min(max(value, -_MAX_MAGNITUDE), _MAX_MAGNITUDE)


@njit(cache=True, inline="always")
def _compute_speed(distance: float, sample_count: int, duration: float) -> float:
    """Return the speed of a step from one sample to the next, square-rooted as in the moments."""
    return _clamp(np.sqrt(distance * _VELOCITY_SCALE_S * (sample_count - 1) / duration))


@njit(cache=True, fastmath=True, error_model="numpy")
def write_upper_body(bones: Bones, duration: float, is_2d: bool, out: FloatArray) -> None:
    """Write each hand's position and height, the trunk's lean, and the hips' rise and speed."""
    pose = bones.pose
    gravity_axes = compute_body_axes(bones.up, (0.0, 1.0, 0.0))
    signals = np.empty((len(pose), _SIGNAL_COUNT), np.float32)
    log_duration = np.log(duration)
    for sample in range(len(pose)):
        for side in range(2):
            hand = get_vector(pose, sample, HAND + side)
            upper_arm = _get_bone(bones, sample, 2 * side, is_2d)
            arm = add(upper_arm, _get_bone(bones, sample, 2 * side + 1, is_2d))
            arm_signals = (
                *hand,
                1 / (1 + (dot(hand, hand) / _HEAD_PROXIMITY_RADIUS**2) ** 2),
                dot(arm, bones.up) / 2,
                dot(upper_arm, bones.up),
                norm(arm),
                bones.staleness[sample, HAND + side] / 2,
            )
            for index, value in enumerate(arm_signals):
                signals[sample, 8 * side + index] = _clamp(value)
        hand_offset = subtract(get_vector(pose, sample, HAND), get_vector(pose, sample, HAND + 1))
        later = max(sample, 1)
        step = subtract(get_vector(pose, later, ROOT), get_vector(pose, later - 1, ROOT))
        step = project_onto_axes(gravity_axes, step)
        trunk_signals = (
            _clamp(norm(hand_offset)),
            *project_onto_axes(gravity_axes, _get_bone(bones, sample, TRUNK, is_2d)),
            2 * _clamp(dot(get_vector(pose, sample, ROOT), bones.up)),
            _compute_speed(norm((step[0], step[1], 0.0)), len(pose), duration),
            0.15 * log_duration,
        )
        for index, value in enumerate(trunk_signals):
            signals[sample, 16 + index] = value
    _write_knots(signals, _UPPER_BODY_WEIGHT, out)


@njit(cache=True, fastmath=True, error_model="numpy")
def write_legs(bones: Bones, duration: float, is_2d: bool, out: FloatArray) -> None:
    """Write each leg's slope and extension, and its foot's height and speed."""
    count = len(bones.pose)
    gravity_axes = compute_body_axes(bones.up, (0.0, 1.0, 0.0))
    signals = np.empty((count, _SIGNAL_COUNT), np.float32)
    feet = np.empty((count, 4, 3))  # both feet in the room, then both relative to the hips
    for sample in range(count):
        root = project_onto_axes(gravity_axes, get_vector(bones.pose, sample, ROOT))
        for side in range(2):
            thigh = project_onto_axes(gravity_axes, _get_bone(bones, sample, 4 + 2 * side, is_2d))
            shin = project_onto_axes(gravity_axes, _get_bone(bones, sample, 5 + 2 * side, is_2d))
            leg = add(thigh, shin)
            for axis in range(3):
                feet[sample, side, axis] = leg[axis] + root[axis]
                feet[sample, 2 + side, axis] = leg[axis]
            staleness = bones.staleness[sample, 5 + 2 * side] / 2
            leg_signals = (thigh[0], thigh[2], shin[0], shin[2], leg[1], norm(leg), staleness)
            for index, value in enumerate(leg_signals):
                signals[sample, 10 * side + index] = value
    floor_height = np.minimum(feet[:, 0, 2], feet[:, 1, 2]).mean()
    for sample in range(count):
        later = max(sample, 1)
        for foot in range(4):
            step = norm(subtract(get_vector(feet, later, foot), get_vector(feet, later - 1, foot)))
            signals[sample, 10 * (foot % 2) + 7 + foot // 2] = _compute_speed(step, count, duration)
        left_height = _clamp(feet[sample, 0, 2] - floor_height)
        right_height = _clamp(feet[sample, 1, 2] - floor_height)
        stride, spread, _ = subtract(get_vector(feet, sample, 0), get_vector(feet, sample, 1))
        signals[sample, 9] = left_height
        signals[sample, 19] = right_height
        signals[sample, 20] = 2 * min(left_height, right_height)
        signals[sample, 21] = abs(left_height - right_height)
        signals[sample, 22] = norm((stride, spread + _HIP_WIDTH, 0.0))
    _write_knots(signals, _LEGS_WEIGHT, out)


@njit(cache=True, fastmath=True, error_model="numpy")
def _write_knots(signals: FloatArray, weight: float, out: FloatArray) -> None:
    """Write triangular means of `(samples, _SIGNAL_COUNT)` signals about evenly spaced knots."""
    last_sample = len(signals) - 1
    knots = out.reshape(_KNOT_COUNT, _SIGNAL_COUNT)
    spacing = last_sample / (_KNOT_COUNT - 1)
    radius = max(spacing, 1.0)
    knots[:] = 0
    for knot in range(_KNOT_COUNT):
        centre = knot * spacing
        total_weight = 0.0
        first_sample = max(int(centre - radius), 0)
        for sample in range(first_sample, min(int(centre + radius), last_sample) + 1):
            sample_weight = np.float32(max(1 - abs(sample - centre) / radius, 0.0))
            total_weight += float(sample_weight)
            for signal in range(_SIGNAL_COUNT):
                knots[knot, signal] += sample_weight * signals[sample, signal]
        for signal in range(_SIGNAL_COUNT):
            knots[knot, signal] *= np.float32(weight / total_weight)
