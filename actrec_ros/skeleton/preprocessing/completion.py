"""Corrects tracker errors: joints pinned to the image's edge, and missing shoulders or hips."""

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.support.kernels import njit
from actrec_ros.skeleton.body import (
    ELBOW,
    HEAD,
    HIP,
    NECK,
    SHOULDER,
    SHOULDER_WIDTH,
    compute_midpoint,
    compute_offset,
)
from actrec_ros.skeleton.vectors import (
    Vector,
    combine_linear,
    get_vector,
    norm,
    normalize,
    project_horizontal,
    scale_vector,
    set_vector,
    subtract,
)

_HIP_WIDTH = 0.42  # in torsos
_MAX_SHOULDER_WIDTH = 1.15 * SHOULDER_WIDTH
_BLEND_S = 0.4
_MAX_SHOULDER_SLOPE = 2.0  # sideways over downwards, from an upright head


@njit(cache=True)
def drop_pinned_joints(bodies: FloatArray, edges: FloatArray) -> None:
    """Set to NaN the joints of `(people, 15, 3)` bodies that are clamped to an edge of the image.

    `edges` is `(2, 2)`, and is updated: the minimum and the maximum x and y, NaN until detected. An
    edge is detected when three joints, with a left and right pair, are exactly at a body's extreme.
    """
    for body in bodies:
        for axis in range(2):
            for end, sign in enumerate((-1.0, 1.0)):
                extreme = -np.inf
                for joint in range(len(body)):
                    if sign * body[joint, axis] > extreme:
                        extreme = sign * body[joint, axis]
                count = 0
                has_pair = False
                for joint in range(len(body)):
                    if sign * body[joint, axis] == extreme:
                        count += 1
                        has_pair |= joint < HEAD and sign * body[joint ^ 1, axis] == extreme
                if extreme > sign * edges[end, axis]:
                    edges[end, axis] = np.nan
                if count >= 3 and has_pair:
                    edges[end, axis] = sign * extreme
                for joint in range(len(body)):
                    if body[joint, axis] == edges[end, axis]:
                        body[joint] = np.nan


def complete_close_up_shoulders(bodies: FloatArray) -> None:
    """Complete `(people, 15, 3)` 2D bodies that show an upright head, one shoulder and no hips.

    At a desk, a signalling hand or the image's edge often hides a shoulder. It is put opposite the
    visible one, across the vertical through the head.
    """
    is_seen = np.isfinite(bodies[..., 0])
    has_one_shoulder = is_seen[:, SHOULDER] != is_seen[:, SHOULDER + 1]
    for index in np.flatnonzero(has_one_shoulder & ~is_seen[:, HIP : HIP + 2].any(axis=1)):
        body = bodies[index]
        hidden_side = int(is_seen[index, SHOULDER])
        visible = body[SHOULDER + 1 - hidden_side]
        right, down, _ = visible - body[HEAD]
        if abs(right) < _MAX_SHOULDER_SLOPE * down:
            body[SHOULDER + hidden_side] = visible - (2 * right, 0, 0)


@njit(cache=True, error_model="numpy")
def complete_pairs(
    body: FloatArray, previous_body: FloatArray, interval_s: float, torso_length: float
) -> bool:
    """Put a missing shoulder or hip of a `(1, 15, 3)` body opposite the visible one.

    The estimate is blended in from `previous_body`, so that losing a joint does not look like
    motion. Return whether a joint was completed.
    """
    has_completed = False
    for pair in (SHOULDER, HIP):
        is_left_missing = np.isnan(body[0, pair, 0])
        if is_left_missing == np.isnan(body[0, pair + 1, 0]):
            continue
        visible = get_vector(body, 0, pair + int(is_left_missing))
        sign = 1.0 if is_left_missing else -1.0
        if pair == SHOULDER:
            line = _estimate_shoulder_line(body, visible, sign, torso_length)
        else:
            line = scale_vector(_HIP_WIDTH / SHOULDER_WIDTH, _get_pair_line(body, SHOULDER))
        previous_line = _get_pair_line(previous_body, pair)
        if np.isnan(line[0]):
            line = previous_line
        elif norm(previous_line) > 0:
            weight = min(interval_s / _BLEND_S, 1.0)
            line = combine_linear(weight, line, 1 - weight, previous_line)
        set_vector(
            body, 0, pair + int(not is_left_missing), combine_linear(1.0, visible, sign, line)
        )
        has_completed = True
    return has_completed


@njit(cache=True)
def _get_pair_line(body: FloatArray, left_joint: int) -> Vector:
    """Return the vector from the right joint of a pair to the left one."""
    return compute_offset(body, 0, left_joint + 1, left_joint)


@njit(cache=True, error_model="numpy")
def _estimate_shoulder_line(
    body: FloatArray, visible: Vector, sign: float, torso_length: float
) -> Vector:
    """Estimate the vector from the right shoulder to the left: from the spine, else the hips."""
    neck = get_vector(body, 0, NECK)
    top = get_vector(body, 0, HEAD) if np.isnan(neck[0]) else neck
    spine = normalize(subtract(top, compute_midpoint(body, 0, HIP)))
    if np.isnan(spine[0]):
        spine = normalize(compute_offset(body, 0, NECK, HEAD))
    from_spine = combine_linear(2 * sign, top, -2 * sign, visible)
    if not np.isnan(spine[0]):
        from_spine = project_horizontal(from_spine, spine)
    from_hips = scale_vector(SHOULDER_WIDTH / _HIP_WIDTH, _get_pair_line(body, HIP))
    if visible[2] != 0:  # only a 2D view shortens the shoulders
        from_hips = scale_vector(SHOULDER_WIDTH * torso_length, normalize(from_hips))
    # The head nods and turns independently, so it is the last resort.
    line = from_hips if np.isnan(neck[0]) and not np.isnan(from_hips[0]) else from_spine
    return scale_vector(min(1.0, _MAX_SHOULDER_WIDTH * torso_length / norm(line)), line)


def estimate_trunk(
    body: FloatArray, chest: FloatArray, torso_length: float, up: FloatArray
) -> FloatArray:
    """Estimate the `(3,)` vector from the missing hips of a `(15, 3)` body to its `chest`."""
    lateral = np.nan_to_num(body[SHOULDER] - body[SHOULDER + 1])
    lateral /= np.linalg.norm(lateral) or 1
    for direction in (up, body[HEAD] - chest, chest - body[ELBOW], chest - body[ELBOW + 1]):
        perpendicular = direction - (direction @ lateral) * lateral
        if (length := np.linalg.norm(perpendicular)) > 0:
            return np.asarray(perpendicular / length * torso_length)
    return np.array([0, -torso_length, 0])
