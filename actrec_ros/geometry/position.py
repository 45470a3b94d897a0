"""A person's 3D position from their 2D keypoints in one calibrated camera."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.geometry.camera_view import CameraView
from actrec_ros.geometry.distance import (
    KEYPOINTS,
    LEFT_HIP,
    LEFT_SHOULDER,
    NECK,
    PELVIS,
    TRUNK_LENGTH_M,
    DistanceEstimate,
    estimate_from_body_size,
    estimate_from_depth,
    estimate_from_floor,
)
from actrec_ros.geometry.triangulation import compute_ray_directions

_MAX_DISAGREEMENT_STDS = 2.5
_SIZE_TIME_CONSTANT_S = 1.0
_SMOOTHING_TIME_CONSTANT_S = 0.35
_MAX_FRAME_GAP_S = 1.0
_MAX_SPEED_M_PER_S = 3.0
_MAX_PIXEL_COORDINATE = 1e5

_PATCH_OFFSETS = np.stack(np.meshgrid(*[(-1.0, 0.0, 1.0)] * 2), axis=-1).reshape(-1, 2)
_PATCH_SPACING_M = 0.02
_MAX_LIMB_REACH_M = 1.1  # along the line of sight, from the pelvis
_LIMB_RADIUS_M = 0.04


class PositionEstimate(NamedTuple):
    """Where a person's pelvis is.

    Attributes:
        position: `(3,)` metres in the view's `frame_id`.
        bearing: Radians from the camera's heading, about the vertical, positive to the left.
        distance: Metres from the camera to `position`.
        distance_std: The standard deviation of `distance`, in metres.
        has_depth: Whether `distance` was measured in a depth image.
    """

    position: FloatArray
    bearing: float
    distance: float
    distance_std: float
    has_depth: bool


class PositionEstimator:
    """Estimates one person's position in successive frames.

    The distance comes from depth, else from the floor and the body's size, else from the size
    alone. The first two calibrate the person's size, so that losing them causes no jump.
    """

    def __init__(self) -> None:
        self._time = -math.inf
        self._size_factor = 1.0
        self._size_weight = 0.0
        self._distance_m = 0.0
        self._radial_speed = 0.0

    def update(
        self, time: float, view: CameraView, joints: tuple[str, ...], pixels: FloatArray
    ) -> PositionEstimate | None:
        """Return the position at `time` seconds, or None if the keypoints do not determine it.

        `pixels` is `(len(joints), 2)` in the image of `view`, NaN where a joint is lost.
        """
        keypoints = _select_keypoints(joints, pixels)
        has_hips = not math.isnan(keypoints[PELVIS, 0])
        if not has_hips and math.isnan(keypoints[NECK, 0]):
            return None
        rays = _compute_rays(view, keypoints)
        anchor_ray = rays[PELVIS if has_hips else NECK]
        if (by_size := estimate_from_body_size(view, rays, anchor_ray)) is None:
            return None
        interval_s = time - self._time
        self._time = time
        by_depth = estimate_from_depth(view, keypoints, anchor_ray, self._scale(by_size))
        estimate = by_depth or _fuse_estimates(estimate_from_floor(view, rays), by_size)
        if estimate:
            self._update_size_factor(estimate.distance_m / by_size.distance_m, interval_s)
        else:
            estimate = self._scale(by_size)
        distance_m = self._smooth_distance(estimate.distance_m, interval_s)
        offset = anchor_ray * (by_depth.distance_m if by_depth else distance_m)
        if not has_hips:
            offset -= TRUNK_LENGTH_M * view.up
        distance_m = math.hypot(*offset)
        return PositionEstimate(
            view.camera.position + offset,
            compute_bearing(view, offset),
            distance_m,
            distance_m * estimate.relative_std,
            by_depth is not None,
        )

    def _scale(self, by_size: DistanceEstimate) -> DistanceEstimate:
        return DistanceEstimate(by_size.distance_m * self._size_factor, by_size.relative_std)

    def _update_size_factor(self, size_factor: float, interval_s: float) -> None:
        decay = math.exp(-min(abs(interval_s), _MAX_FRAME_GAP_S) / _SIZE_TIME_CONSTANT_S)
        self._size_weight = decay * self._size_weight + 1
        self._size_factor += (size_factor - self._size_factor) / self._size_weight

    def _smooth_distance(self, distance_m: float, interval_s: float) -> float:
        """Apply a critically damped alpha-beta filter, which does not lag a steady walk."""
        if not 0 < interval_s <= _MAX_FRAME_GAP_S:
            self._distance_m = distance_m
            self._radial_speed = 0.0
            return distance_m
        decay = math.exp(-interval_s / _SMOOTHING_TIME_CONSTANT_S)
        predicted_m = max(self._distance_m + self._radial_speed * interval_s, distance_m / 2)
        residual_m = distance_m - predicted_m
        self._distance_m = predicted_m + (1 - decay**2) * residual_m
        speed = self._radial_speed + (1 - decay) ** 2 * residual_m / interval_s
        self._radial_speed = min(max(speed, -_MAX_SPEED_M_PER_S), _MAX_SPEED_M_PER_S)
        return self._distance_m


def compute_bearing(view: CameraView, offset: FloatArray) -> float:
    """Return the angle in radians, positive to the left, of a `(3,)` offset from the camera."""
    x, y, z = offset.tolist()
    if not view.has_floor:
        return math.atan2(-x, z)
    _, down, forward = view.camera.rotation.T.tolist()
    # A camera that looks straight down has the top of its image as its heading.
    heading_x, heading_y, _ = forward if abs(forward[2]) < 0.99 else [-value for value in down]
    return math.atan2(heading_x * y - heading_y * x, heading_x * x + heading_y * y)


def backproject_keypoints(
    view: CameraView, pixels: FloatArray, estimate: PositionEstimate
) -> FloatArray:
    """Return the `(joints, 3)` positions in `view.frame_id` of a person's `(joints, 2)` pixels.

    A joint is NaN if it is lost, or if no depth near its pixel is within reach of `estimate`.
    """
    camera = view.camera
    rays = _compute_rays(view, pixels)
    spacing_px = max(1.0, _PATCH_SPACING_M * camera.matrix[0, 0] / estimate.distance)
    depths = view.sample_depth(pixels[:, None] + spacing_px * _PATCH_OFFSETS)
    distances = depths / (rays @ camera.rotation[:, 2])[:, None]
    distances[np.abs(distances - estimate.distance) > _MAX_LIMB_REACH_M] = np.nan
    # A limb is thin and in front of its background, so the lower quartile is taken.
    distances.sort(axis=1)
    quartile_indices = np.isfinite(distances).sum(axis=1, keepdims=True) // 4
    surface_distances = np.take_along_axis(distances, quartile_indices, axis=1)
    return np.asarray(camera.position + rays * (surface_distances + _LIMB_RADIUS_M))


def _fuse_estimates(
    by_floor: DistanceEstimate | None, by_size: DistanceEstimate
) -> DistanceEstimate | None:
    """Return the inverse-variance mean, or None if the floor gives no usable estimate."""
    if by_floor is None:
        return None
    log_ratio = math.log(by_floor.distance_m / by_size.distance_m)
    combined_std = math.hypot(by_floor.relative_std, by_size.relative_std)
    if abs(log_ratio) > _MAX_DISAGREEMENT_STDS * combined_std:
        # Nearer than the size implies is a child. Farther is a person on a bed or on stairs.
        return by_floor if log_ratio < 0 else None
    floor_weight = (by_size.relative_std / combined_std) ** 2
    return DistanceEstimate(
        by_size.distance_m * math.exp(floor_weight * log_ratio),
        by_floor.relative_std * by_size.relative_std / combined_std,
    )


def _select_keypoints(joints: tuple[str, ...], pixels: FloatArray) -> FloatArray:
    """Return `(KEYPOINTS, 2)` pixels, with the neck and pelvis midway between their pairs."""
    indices = _get_keypoint_indices(joints)
    keypoints = pixels[indices].astype(float)
    keypoints[(indices < 0) | ~(np.abs(keypoints) < _MAX_PIXEL_COORDINATE).all(axis=1)] = np.nan
    for centre, left in ((NECK, LEFT_SHOULDER), (PELVIS, LEFT_HIP)):
        midpoint = (keypoints[left] + keypoints[left + 1]) / 2
        if not math.isnan(midpoint[0]):
            keypoints[centre] = midpoint
        elif math.isnan(keypoints[centre, 0]):
            keypoints[centre] = np.fmax(keypoints[left], keypoints[left + 1])  # the visible one
    return keypoints


@lru_cache(maxsize=32)
def _get_keypoint_indices(joints: tuple[str, ...]) -> IntArray:
    return np.array([joints.index(name) if name in joints else -1 for name in KEYPOINTS])


def _compute_rays(view: CameraView, pixels: FloatArray) -> FloatArray:
    """Return `(n, 3)` unit rays for `(n, 2)` pixels, NaN where a pixel is."""
    is_lost = ~np.isfinite(pixels).all(axis=1)
    rays = compute_ray_directions(view.camera, np.where(is_lost[:, None], 0.0, pixels))
    rays[is_lost] = np.nan
    return rays
