"""The ray along a pointing arm."""

from math import isnan

import numpy as np

from actrec_ros.core.events import Side
from actrec_ros.core.states import Ray
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.tracks import Track
from actrec_ros.skeleton.body import ELBOW, SHOULDER, WRIST, compute_offset
from actrec_ros.skeleton.joints import HAND_KEYPOINTS
from actrec_ros.skeleton.states.poses import BodyPose
from actrec_ros.skeleton.vectors import (
    Vector,
    combine_linear,
    compute_height_above,
    dot,
    get_vector,
    norm,
    normalize,
    project_horizontal,
    subtract,
    to_vector,
)

_MIN_DOWNWARD_SINE = 0.05  # of a ray that meets the floor
_MIN_STRAIGHT_COSINE = 0.5  # between the upper arm and the forearm
_MEDIAN_WINDOW_S = 0.4
_MAX_DROP = 0.2  # arm lengths, within that window
_INDEX_FINGER = [HAND_KEYPOINTS.index("index_mcp"), HAND_KEYPOINTS.index("index_tip")]


def compute_ray(
    pose: BodyPose,
    track: Track,
    side: Side,
    is_2d: bool,
    floor_point: Vector | None,
    has_pointing_finger: bool,
) -> Ray | None:
    """Return the ray along the arm of `side`, or None if that arm is unseen or being lowered.

    The ray runs from the shoulder through the wrist. If the arm is bent by over 60°, it follows a
    pointing finger, or else the forearm. In 2D it is in the image, unless `track` has depth.
    """
    index = _choose_arm(pose, side)
    upper_arm = normalize(compute_offset(pose.body, 0, SHOULDER + index, ELBOW + index))
    forearm = normalize(compute_offset(pose.body, 0, ELBOW + index, WRIST + index))
    elbow_cosine = dot(upper_arm, forearm)
    joints = [(ELBOW if elbow_cosine < _MIN_STRAIGHT_COSINE else SHOULDER) + index, WRIST + index]
    rows = track.slice_time(pose.time - _MEDIAN_WINDOW_S, pose.time).rows
    if _is_being_lowered(
        rows["body"][:, WRIST + index] - rows["body"][:, SHOULDER + index], pose.up
    ):
        return None
    if is_2d and (lifted := _compute_median_segment(rows["lifted_body"][:, joints])):
        return _make_ray(*lifted, pose.up_3d, (0.0, 0.0, 0.0) if rows["has_floor"][-1] else None)
    segment = (get_vector(pose.body, 0, joints[0]), get_vector(pose.body, 0, joints[1]))
    if has_pointing_finger and not elbow_cosine >= _MIN_STRAIGHT_COSINE:
        segment = _compute_median_segment(rows["hands"][:, index, _INDEX_FINGER]) or segment
    if not is_2d:
        return _make_ray(*segment, pose.up, floor_point)
    ray = _make_ray(*segment, pose.up, None)
    return ray and Ray(ray.origin[:2], ray.direction[:2])


def _is_being_lowered(arms: FloatArray, up: Vector) -> bool:
    """Return whether `(frames, 3)` shoulder-to-wrist vectors end well below their highest.

    The network's `point` outlasts the hold by about half a second.
    """
    heights = arms @ up
    drop = np.fmax.reduce(heights) - heights[-1]
    return bool(drop > _MAX_DROP * np.fmax.reduce(np.linalg.norm(arms, axis=1)))


def _compute_median_segment(segments: FloatArray) -> tuple[Vector, Vector] | None:
    """Return the median of the complete `(frames, 2, 3)` segments, if there is one."""
    complete = segments[np.isfinite(segments).all(axis=(1, 2))]
    if not len(complete):
        return None
    start, end = np.median(complete, axis=0)
    return to_vector(start), to_vector(end)


def _choose_arm(pose: BodyPose, side: Side) -> int:
    """Return 0 for the left arm or 1; without a single `side`, the one that reaches further."""
    if side in (Side.LEFT, Side.RIGHT):
        return int(side == Side.RIGHT)
    arms = (compute_offset(pose.body, 0, SHOULDER + index, WRIST + index) for index in (0, 1))
    left, right = (norm(project_horizontal(arm, pose.up)) for arm in arms)
    return int(isnan(left) or right > left)


def _make_ray(origin: Vector, end: Vector, up: Vector, floor_point: Vector | None) -> Ray | None:
    direction = normalize(subtract(end, origin))
    if isnan(direction[0]):
        return None
    height = compute_height_above(origin, floor_point, up) if floor_point else 0.0
    downward_sine = -dot(direction, up)
    if height > 0 and downward_sine > _MIN_DOWNWARD_SINE:
        return Ray(
            origin, direction, combine_linear(1.0, origin, height / downward_sine, direction)
        )
    return Ray(origin, direction)
