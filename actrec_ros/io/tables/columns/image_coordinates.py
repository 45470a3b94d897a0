"""Distinguishing image coordinates from 3D coordinates, although both may have a z.

`points` is `(bodies, joints, 2 or 3)`, as written in the file.
"""

import math

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.skeleton.sizes import compute_body_sizes

_MIN_BODY_SIZE_PX = 30.0
_MIN_DEPTH_TO_SIZE_RATIO = 0.02  # of a 3D body
_MAX_RAW_Z_EXTENT = 4.0  # of a body whose z is in image widths or in metres
_MIN_UPPER_ARM_MM = 170.0
_MIN_SENSOR_DISTANCE_MM = 700.0


def has_depth(points: FloatArray) -> bool:
    """Return whether there is a z that is not zero or lost throughout."""
    return bool(np.nan_to_num(points[..., 2:]).any())


def is_in_pixels(points: FloatArray, joints: tuple[str, ...]) -> bool:
    """Return whether x and y are pixels, whatever z is."""
    size = _compute_median(compute_body_sizes(points[..., :2]))
    if not size >= _MIN_BODY_SIZE_PX:
        return False
    if points.shape[2] == 2:
        return True
    z_extent = _compute_median(compute_body_sizes(points[..., 2:]))
    if not z_extent >= max(_MIN_DEPTH_TO_SIZE_RATIO * size, _MAX_RAW_Z_EXTENT):
        return True
    if not _is_upright_in_image(points, joints, math.inf):
        return False
    shoulders = _select_pair(points, joints, "shoulder")
    elbows = _select_pair(points, joints, "elbow")
    upper_arm = _compute_median(np.linalg.norm(shoulders - elbows, axis=2))
    distance = _compute_median(shoulders[..., 2])
    if distance > _MIN_SENSOR_DISTANCE_MM and upper_arm < _MIN_UPPER_ARM_MM:
        return True  # z is a depth in millimetres
    return abs(_compute_hip_depth(points, joints)) < _MIN_DEPTH_TO_SIZE_RATIO * size


def is_normalized(points: FloatArray, joints: tuple[str, ...]) -> bool:
    """Return whether x and y are fractions of an image, with MediaPipe's z if there is any."""
    if not _is_upright_in_image(points, joints, 1.0):
        return False
    if not has_depth(points):
        return True
    hip_depth = _compute_hip_depth(points, joints)  # MediaPipe's origin of z
    if math.isnan(hip_depth):
        return -1.5 < _compute_median(points[..., 2]) < 0.1
    return abs(hip_depth) < 0.05


def _is_upright_in_image(points: FloatArray, joints: tuple[str, ...], image_side: float) -> bool:
    """Return whether the shoulders stay between 0 and `image_side`, and y increases downwards."""
    shoulders = _select_pair(points, joints, "shoulder")
    coordinates = shoulders[..., :2][np.isfinite(shoulders[..., :2])]
    if not len(coordinates) or ((coordinates > 0) & (coordinates < image_side)).mean() < 0.9:
        return False
    shoulder_y = shoulders[..., 1].mean(axis=1, keepdims=True)
    shoulder_width = _compute_median(abs(shoulders[:, 0, 0] - shoulders[:, 1, 0]))
    trunk_length = _compute_median(_select_pair(points, joints, "hip")[..., 1] - shoulder_y)
    if math.isnan(trunk_length):
        head_y = points[:, [name in ("head", "nose") for name in joints], 1]
        return _compute_median(shoulder_y - head_y) > 0.2 * shoulder_width
    return trunk_length > 0.5 * shoulder_width


def _compute_hip_depth(points: FloatArray, joints: tuple[str, ...]) -> float:
    return _compute_median(_select_pair(points, joints, "hip")[..., 2].mean(axis=1))


def _select_pair(points: FloatArray, joints: tuple[str, ...], joint: str) -> FloatArray:
    """Return `(bodies, 2, axes)`: the left and right `joint`, NaN if the tracker has none."""
    padded = np.concatenate([points, np.full_like(points[:, :1], np.nan)], axis=1)
    names = (f"left_{joint}", f"right_{joint}")
    return padded[:, [joints.index(name) if name in joints else -1 for name in names]]


def _compute_median(values: FloatArray) -> float:
    finite_values = values[np.isfinite(values)]
    return float(np.median(finite_values)) if len(finite_values) else math.nan
