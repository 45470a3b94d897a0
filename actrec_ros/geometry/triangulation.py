"""From pixels to rays, and from several cameras' rays to points in the room.

`origins` is `(views, 3)` in metres, unit `directions` are `(..., views, points, 3)`, and `weights`
are `(..., views, points)`.
"""

from itertools import combinations

import cv2
import numpy as np

from actrec_ros.core.support.arrays import BoolArray, FloatArray
from actrec_ros.geometry.lens import FISHEYE
from actrec_ros.geometry.rig import Camera

# OpenCV's default of five iterations leaves errors of whole pixels.
_UNDISTORT_CRITERIA = (cv2.TERM_CRITERIA_COUNT, 100, 0.0)


def undistort_pixels(camera: Camera, pixels: FloatArray) -> FloatArray:
    """Return the `(n, 2)` coordinates of `(n, 2)` pixels on the optical frame's plane z = 1."""
    arguments = (pixels.astype(float).reshape(-1, 1, 2), camera.matrix, camera.distortion)
    if camera.distortion_model == FISHEYE:
        points = cv2.fisheye.undistortPoints(*arguments)
    else:
        undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)  # merged in OpenCV 5
        points = undistort(*arguments, R=np.eye(3), P=np.eye(3), criteria=_UNDISTORT_CRITERIA)
    return np.asarray(points, float).reshape(-1, 2)


def compute_ray_directions(camera: Camera, pixels: FloatArray) -> FloatArray:
    """Return the `(n, 3)` unit directions, in the room's frame, of `(n, 2)` pixels."""
    optical = np.column_stack([undistort_pixels(camera, pixels), np.ones(len(pixels))])
    return np.asarray(optical @ camera.rotation.T / np.linalg.norm(optical, axis=1, keepdims=True))


def intersect_rays(origins: FloatArray, directions: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the `(..., points, 3)` points of least weighted squared distance to their rays."""
    projectors = np.eye(3) - directions[..., :, None] * directions[..., None, :]
    projectors *= weights[..., None, None]
    right_hand_sides = (projectors @ origins[:, None, :, None]).sum(axis=-4)
    return np.linalg.solve(projectors.sum(axis=-4) + 1e-12 * np.eye(3), right_hand_sides)[..., 0]


def compute_ray_distances(
    points: FloatArray, origins: FloatArray, directions: FloatArray
) -> FloatArray:
    """Return the `(..., views, points)` distances in metres from `(..., points, 3)` to each ray."""
    offsets = points[..., None, :, :] - origins[:, None]
    ranges = np.maximum((offsets * directions).sum(axis=-1, keepdims=True), 0)
    return np.asarray(np.linalg.norm(offsets - ranges * directions, axis=-1))


def triangulate(
    origins: FloatArray, directions: FloatArray, weights: FloatArray, tolerance_m: float
) -> tuple[FloatArray, BoolArray]:
    """Return the `(points, 3)` points with the most inlier weight, and `(views, points)` inliers.

    A point is NaN unless two rays pass within `tolerance_m` of it.
    """
    views = np.arange(len(origins))
    pairs = np.array([np.isin(views, pair) for pair in combinations(views, 2)])[..., None]
    candidates = intersect_rays(origins, directions[None].repeat(len(pairs), 0), pairs * weights)
    residuals = compute_ray_distances(candidates, origins, directions)
    costs = (np.minimum(residuals, tolerance_m) * weights).sum(axis=1)
    costs[(pairs * weights > 0).sum(axis=1) < 2] = np.inf
    best_residuals = np.take_along_axis(residuals, costs.argmin(axis=0)[None, None], axis=0)[0]
    is_inlier = (best_residuals < tolerance_m) & (weights > 0)
    points = intersect_rays(origins, directions, weights * is_inlier)
    points[is_inlier.sum(axis=0) < 2] = np.nan
    return points, is_inlier
