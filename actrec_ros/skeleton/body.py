"""The fifteen joints that every tracker's skeleton is reduced to, and their proportions."""

from functools import lru_cache

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.core.support.kernels import njit
from actrec_ros.skeleton.joints import SIDES, rename_feet_to_ankles
from actrec_ros.skeleton.vectors import (
    NAN_VECTOR,
    Vector,
    add,
    combine_linear,
    get_vector,
    norm,
    scale_vector,
    set_vector,
    subtract,
)

_PAIRED_JOINTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
BODY_JOINTS = (
    *(f"{side}_{joint}" for joint in _PAIRED_JOINTS for side in SIDES),
    "head",
    "neck",
    "spine",
)
# The index of the left joint of each pair; the right one follows it.
SHOULDER, ELBOW, WRIST, HIP, KNEE, ANKLE = range(0, 12, 2)
HEAD, NECK, SPINE = range(12, 15)
REQUIRED_JOINTS = BODY_JOINTS[:HIP]

# The upper and lower bone of the left arm, right arm, left leg and right leg, as (parent, child).
LIMB_BONES = np.array(
    [
        (root + side + offset, root + side + offset + 2)
        for root in (SHOULDER, HIP)
        for side in (0, 1)
        for offset in (0, 2)
    ]
)
# Typical lengths, in torsos.
LIMB_LENGTHS = np.array([0.58, 0.55, 0.58, 0.55, 0.87, 0.83, 0.87, 0.83])
SHOULDER_WIDTH = 0.7
STATURE = 3.45
_MAX_BONE_RATIO = 2.5  # to its typical length; the child joint of a longer bone is an outlier

# A joint is the mean of the visible members of the first group that has any.
_SOURCE_GROUPS: dict[str, tuple[tuple[str, ...], ...]] = {
    **{f"{side}_wrist": ((f"{side}_wrist", f"{side}_hand"),) for side in SIDES},
    "head": (("head",), ("left_ear", "right_ear"), ("nose",), ("left_eye", "right_eye")),
}


@lru_cache(maxsize=32)
def build_source_table(joints: tuple[str, ...]) -> IntArray:
    """Return `(15, groups, members)` indices into `joints` for each body joint, padded with -1."""
    table = np.full((len(BODY_JOINTS), 4, 2), -1)
    joints = rename_feet_to_ankles(joints)
    for index, name in enumerate(BODY_JOINTS):
        for rank, group in enumerate(_SOURCE_GROUPS.get(name, ((name,),))):
            columns = [joints.index(member) for member in group if member in joints]
            table[index, rank, : len(columns)] = columns
    return table


def extract_bodies(points: FloatArray, joints: tuple[str, ...]) -> FloatArray:
    """Return the `(n, 15, 3)` body joints of `(n, joints, 2 or 3)` points; NaN where unseen."""
    return gather_bodies(np.ascontiguousarray(points, float), build_source_table(joints))[0]


def estimate_up(points: FloatArray, joints: tuple[str, ...]) -> FloatArray:
    """Estimate the unit vector against gravity from one person's `(frames, joints, 2 or 3)`."""
    bodies = extract_bodies(points, joints).astype(float)
    shoulder_sums = bodies[:, SHOULDER] + bodies[:, SHOULDER + 1]
    for axes in (
        shoulder_sums - bodies[:, ANKLE] - bodies[:, ANKLE + 1],
        shoulder_sums - bodies[:, HIP] - bodies[:, HIP + 1],
        2 * bodies[:, HEAD] - shoulder_sums,
    ):
        seen_axes = axes[np.isfinite(axes).all(axis=1), : points.shape[2]]
        if len(seen_axes) and np.linalg.norm(axis := np.median(seen_axes, axis=0)) > 0:
            return np.asarray(axis / np.linalg.norm(axis))
    return np.asarray(np.eye(points.shape[2])[-1])


@njit(cache=True)
def compute_midpoint(bodies: FloatArray, index: int, left_joint: int) -> Vector:
    """Return the midpoint of a pair of joints in `bodies[index]`, or the one that is seen."""
    left = get_vector(bodies, index, left_joint)
    right = get_vector(bodies, index, left_joint + 1)
    if np.isnan(left[0]):
        return right
    return left if np.isnan(right[0]) else combine_linear(0.5, left, 0.5, right)


@njit(cache=True)
def compute_offset(bodies: FloatArray, index: int, start_joint: int, end_joint: int) -> Vector:
    """Return the vector from `start_joint` to `end_joint` in `bodies[index]`."""
    return subtract(get_vector(bodies, index, end_joint), get_vector(bodies, index, start_joint))


@njit(cache=True)
def read_point(points: FloatArray, person: int, column: int) -> Vector:
    """Return one of `(people, joints, 2 or 3)` points in 3D; NaN if unseen or `column` is -1."""
    if column < 0:
        return NAN_VECTOR
    z = points[person, column, 2] if points.shape[2] == 3 else 0.0
    point = (points[person, column, 0], points[person, column, 1], z)
    # Several trackers put an unseen joint at exactly zero.
    return point if 0 < norm(point) < 1e12 else NAN_VECTOR


@njit(cache=True)
def gather_bodies(points: FloatArray, table: IntArray) -> tuple[FloatArray, FloatArray]:
    """Return `(people, 15, 3)` body joints, NaN where unseen, and `(people,)` torso lengths.

    `points` is `(people, joints, 2 or 3)` float64, and `table` is from `build_source_table`.
    """
    bodies = np.zeros((len(points), len(table), 3), np.float32)
    torso_lengths = np.empty(len(points))
    for person in range(len(points)):
        for joint in range(len(table)):
            set_vector(bodies, person, joint, _average_sources(points, person, table, joint))
        torso_lengths[person] = estimate_torso_length(bodies, person)
        for bone in range(len(LIMB_BONES)):
            child = LIMB_BONES[bone, 1]
            length = norm(compute_offset(bodies, person, LIMB_BONES[bone, 0], child))
            if length > _MAX_BONE_RATIO * LIMB_LENGTHS[bone] * torso_lengths[person]:
                set_vector(bodies, person, child, NAN_VECTOR)
    return bodies, torso_lengths


@njit(cache=True)
def _average_sources(points: FloatArray, person: int, table: IntArray, joint: int) -> Vector:
    total = (0.0, 0.0, 0.0)
    count = 0
    for rank in range(table.shape[1]):
        for member in range(table.shape[2]):
            point = read_point(points, person, table[joint, rank, member])
            if not np.isnan(point[0]):
                total = add(total, point)
                count += 1
        if count:
            break
    return scale_vector(1 / count if count else np.nan, total)


@njit(cache=True)
def estimate_torso_length(bodies: FloatArray, index: int) -> float:
    """Estimate the torso length of `bodies[index]` from the visible bones; NaN if there is none."""
    estimates = np.empty(len(LIMB_BONES) + 1)
    estimates[-1] = norm(compute_offset(bodies, index, SHOULDER, SHOULDER + 1)) / SHOULDER_WIDTH
    for bone, (parent, child) in enumerate(LIMB_BONES):
        estimates[bone] = norm(compute_offset(bodies, index, parent, child)) / LIMB_LENGTHS[bone]
    valid = np.sort(estimates[estimates > 0])
    if not len(valid):
        return np.nan
    # Above the median, as a 2D view shortens bones. From the side, the shoulders have no width.
    trunk = subtract(
        compute_midpoint(bodies, index, SHOULDER), compute_midpoint(bodies, index, HIP)
    )
    return float(np.fmax(valid[len(valid) * 3 // 5], 0.75 * norm(trunk)))
