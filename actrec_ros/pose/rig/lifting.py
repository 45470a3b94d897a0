"""Triangulates one person's 3D skeleton from their 2D poses in several views."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.geometry.rig import Camera
from actrec_ros.geometry.triangulation import (
    compute_ray_directions,
    compute_ray_distances,
    intersect_rays,
    triangulate,
)
from actrec_ros.pose.networks import JOINTS, BodyPose
from actrec_ros.skeleton.joints import SIDES, mirror_joint_name

_PAIRED_JOINTS = ("ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
RIG_JOINTS = ("nose", *(f"{side}_{joint}" for joint in _PAIRED_JOINTS for side in SIDES))
SHOULDERS = [RIG_JOINTS.index(f"{side}_shoulder") for side in SIDES]
HIPS = [RIG_JOINTS.index(f"{side}_hip") for side in SIDES]
ANKLES = [RIG_JOINTS.index(f"{side}_ankle") for side in SIDES]
NETWORK_INDICES = [JOINTS.index(name) for name in RIG_JOINTS]
MIN_CONFIDENCE = 0.5

_MIRRORED_INDICES = np.array([RIG_JOINTS.index(mirror_joint_name(name)) for name in RIG_JOINTS])
# The network swaps left and right in either half of the body, or in both.
_BODY_HALVES = (np.arange(HIPS[0]), np.arange(HIPS[0], len(RIG_JOINTS)))
_TOLERANCE_M = 0.15
_SWAP_COST_M = 0.02
_PRIOR_WEIGHT = 0.25
_MIN_TRUNK_M = 0.2
_MAX_TRUNK_M = 0.8


class PoseView(NamedTuple):
    """One camera's pose of a person."""

    camera: Camera
    pose: BodyPose


class LiftedSkeleton(NamedTuple):
    """A triangulated skeleton.

    Attributes:
        points: `RIG_JOINTS` in metres, `(15, 3)`; NaN where a joint is lost.
        support: `(views,)`, the mean confidence with which each view agrees on the joints.
        is_unanimous: Whether all views agree on left and right.
    """

    points: FloatArray
    support: FloatArray
    is_unanimous: bool


def triangulate_skeleton(
    views: Sequence[PoseView], prior: FloatArray | None = None
) -> LiftedSkeleton | None:
    """Triangulate a skeleton, or return None if `views` are not of one body.

    A view that swaps left and right is outvoted; the `(15, 3)` skeleton `prior` breaks a tie.
    """
    origins = np.array([camera.position for camera, _ in views])
    directions = np.array(
        [compute_ray_directions(camera, pose.points[NETWORK_INDICES]) for camera, pose in views]
    )
    confidences = np.array([pose.confidences[NETWORK_INDICES] for _, pose in views], float)
    order = np.hstack(
        [_resolve_sides(origins, directions, confidences, half, prior) for half in _BODY_HALVES]
    )
    rows = np.arange(len(views))[:, None]
    confidences = confidences[rows, order]
    points, is_inlier = triangulate(origins, directions[rows, order], confidences**2, _TOLERANCE_M)
    # One clear view of a limb suffices, as another view's estimate gives the depth along its ray.
    is_hidden = (confidences * is_inlier).max(axis=0) < MIN_CONFIDENCE
    is_hidden[SHOULDERS + HIPS] = False
    points[is_hidden] = np.nan
    trunk_m = np.linalg.norm(compute_midpoint(points, SHOULDERS) - compute_midpoint(points, HIPS))
    if not _MIN_TRUNK_M < trunk_m < _MAX_TRUNK_M:
        return None
    is_unanimous = bool((order == np.arange(len(RIG_JOINTS))).all())
    return LiftedSkeleton(points, (confidences * is_inlier).mean(axis=1), is_unanimous)


def compute_midpoint(points: FloatArray, pair: list[int]) -> FloatArray:
    """Return the `(3,)` midpoint of the joints `pair`, or the one of them that is not lost."""
    first, second = points[pair]
    return np.asarray((np.fmin(first, second) + np.fmax(first, second)) / 2, float)


def _resolve_sides(
    origins: FloatArray,
    directions: FloatArray,
    confidences: FloatArray,
    half: IntArray,
    prior: FloatArray | None,
) -> IntArray:
    """Return, for each view, the indices of its joints that are truly the joints `half`."""
    swaps = np.array([*product((False, True), repeat=len(origins))])
    orders = np.where(swaps[..., None], _MIRRORED_INDICES[half], half)
    rows = np.arange(len(origins))[:, None]
    rays = directions[rows, orders]
    weights = confidences[rows, orders] ** 2 + 1e-6
    points = intersect_rays(origins, rays, weights)
    errors = np.minimum(compute_ray_distances(points, origins, rays), _TOLERANCE_M)
    costs = np.average(errors, axis=(1, 2), weights=weights)
    costs += _SWAP_COST_M * swaps @ confidences[:, half].mean(axis=1)
    if prior is not None:
        displacements = np.linalg.norm(points - prior[half], axis=-1)
        costs += _PRIOR_WEIGHT * np.fmin(displacements, 2 * _TOLERANCE_M).mean(axis=1)
    return np.asarray(orders[costs.argmin()], int)
