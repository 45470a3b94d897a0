"""Sparse optical flow, which moves keypoints at a small fraction of a network's cost."""

import cmath
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from actrec_ros.core.support.arrays import BoolArray, FloatArray, ImageArray
from actrec_ros.pose.bodies import HIPS, KNEES, MAIN_JOINTS, MIN_FIT, SHOULDERS, TRUNK
from actrec_ros.pose.crops import Crop, get_window, to_complex
from actrec_ros.pose.networks import BodyPose, is_in_image

_TRUNK_VIEW_PX = 96
_MIN_TRUNK_POINT_COUNT = 6
_MAX_SCALE_STEP = 1.1
_RIGID_JOINTS = TRUNK + KNEES

_JOINT_VIEW_PX = 96
_MIN_JOINT_CONFIDENCE = 0.35
_MAX_JOINT_RESIDUAL = 24.0  # grey levels
_MAX_JOINT_STEP = 0.06  # crop sides

_DEFORMATION_VIEW_PX = 160
_MIN_DEFORMATION_PX = 1.0  # in that view
_MIN_DEFORMED_POINT_COUNT = 6
_MAX_ROUND_TRIP_ERROR_PX = 0.3
_MIN_PLANAR_CORRELATION = 0.85


class Flow(NamedTuple):
    """Tracked points: `(n, 2)` pixels, `(n,)` flags, and `(n,)` mean differences in grey levels."""

    points: FloatArray
    is_found: BoolArray
    residuals: FloatArray


class Similarity(NamedTuple):
    """The transform `factor * z + offset` of pixels as complex numbers."""

    factor: complex
    offset: complex

    def apply(self, points: FloatArray) -> FloatArray:
        """Return the `(n, 2)` pixels `points`, transformed."""
        numbers = self.factor * to_complex(points) + self.offset
        return np.column_stack([numbers.real, numbers.imag])


def fit_similarity(starts: FloatArray, ends: FloatArray) -> Similarity:
    """Return the least-squares transform from `starts` to `ends`, both `(n, 2)`.

    Its scale is limited to what is plausible between consecutive images.
    """
    old = to_complex(starts)
    new = to_complex(ends)
    factor = complex(np.vdot(old - old.mean(), new - new.mean()) / (len(old) * old.var() + 1e-9))
    scale = min(max(abs(factor), 1 / _MAX_SCALE_STEP), _MAX_SCALE_STEP)
    factor = cmath.rect(scale, cmath.phase(factor))
    return Similarity(factor, new.mean() - factor * old.mean())


def compute_flow(
    previous: ImageArray, current: ImageArray, points: FloatArray, window_px: int
) -> Flow:
    """Track the `(n, 2)` pixels `points` between two grey images, by pyramidal Lucas-Kanade."""
    starts = points.astype(np.float32)
    ends, status, residuals = cv2.calcOpticalFlowPyrLK(
        previous,
        current,
        starts,
        starts.copy(),
        winSize=(window_px, window_px),
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
    )
    return Flow(ends.astype(float), status.ravel() > 0, np.asarray(residuals, np.float32).ravel())


def compute_crop_flow(
    previous: ImageArray,
    current: ImageArray,
    points: FloatArray,
    view: Crop,
    view_px: int,
    window_px: int,
) -> Flow:
    """Track image pixels as `compute_flow` does, in `view` resampled to `view_px` pixels a side."""
    flow = compute_flow(
        view.extract(previous, view_px, cv2.BORDER_REPLICATE),
        view.extract(current, view_px, cv2.BORDER_REPLICATE),
        view.from_pixels(points) * view_px - 0.5,
        window_px,
    )
    return flow._replace(points=view.to_image((flow.points + 0.5) / view_px))


def propagate_joints(pose: BodyPose, previous: ImageArray, current: ImageArray) -> BodyPose | None:
    """Return `pose` with each joint moved by its own flow between two grey images.

    Return None if a visible joint moves fast or changes its look, which needs the network.
    """
    view = replace(pose.crop, angle=0.0)
    joints = np.array([0, *MAIN_JOINTS])
    is_visible = pose.confidences[joints] >= _MIN_JOINT_CONFIDENCE
    starts = pose.points[joints[is_visible]]
    if len(starts) < 3:
        return None
    flow = compute_crop_flow(previous, current, starts, view, _JOINT_VIEW_PX, 9)
    steps = flow.points - starts
    if not flow.is_found.all() or flow.residuals.max() > _MAX_JOINT_RESIDUAL:
        return None
    if np.linalg.norm(steps, axis=1).max() > _MAX_JOINT_STEP * view.side:
        return None
    # Every other point moves with the nearest tracked joint.
    points = np.vstack([pose.points, (view.x, view.y)])
    points += steps[np.abs(to_complex(points)[:, None] - to_complex(starts)).argmin(axis=1)]
    x, y = points[-1].tolist()
    confidences = pose.confidences * is_in_image(points[:-1], current)
    return replace(
        pose, points=points[:-1], confidences=confidences, crop=replace(pose.crop, x=x, y=y)
    )


def propagate_trunk(pose: BodyPose, previous: ImageArray, current: ImageArray) -> BodyPose | None:
    """Return `pose` moved rigidly with its trunk between two grey images, with its limbs lost.

    This bridges the images in which the network fails. Return None if the trunk is lost too.
    """
    shoulders = pose.points[SHOULDERS]
    sides = shoulders + np.linspace(0, 1, 6)[:, None, None] * (pose.points[HIPS] - shoulders)
    starts = np.concatenate([*sides, sides.mean(axis=1)])
    view = replace(pose.crop, angle=0.0)
    flow = compute_crop_flow(previous, current, starts, view, _TRUNK_VIEW_PX, 15)
    if np.count_nonzero(flow.is_found) < _MIN_TRUNK_POINT_COUNT:
        return None

    transform = fit_similarity(starts[flow.is_found], flow.points[flow.is_found])
    points = transform.apply(pose.points)
    confidences = np.zeros(len(points))
    confidences[_RIGID_JOINTS] = (pose.confidences * is_in_image(points, current))[_RIGID_JOINTS]
    centre = transform.factor * complex(view.x, view.y) + transform.offset
    angle = pose.crop.angle + cmath.phase(transform.factor)
    crop = Crop(centre.real, centre.imag, view.side, angle)
    return BodyPose(points, confidences, 0.0, MIN_FIT, crop) if confidences[TRUNK].all() else None


def has_deformed(
    previous: ImageArray, current: ImageArray, box: FloatArray, parts: Sequence[Crop]
) -> bool:
    """Return whether the content of `box` has moved between two grey images as no plane can.

    A person who holds a pose still sways a little, while a poster follows one homography however
    the camera moves. `box` is `(2, 2)`: the top left and the bottom right corner. `parts` are crops
    of `current` that are known to be unoccluded in both images, so any change in them counts.
    """
    (left, top), (right, bottom) = np.clip(box, 0, previous.shape[::-1])
    view = Crop((left + right) / 2, (top + bottom) / 2, max(right - left, bottom - top, 1))
    view_px = int(min(max(view.side, 32), _DEFORMATION_VIEW_PX))
    first = view.extract(previous, view_px, cv2.BORDER_REPLICATE)
    second = view.extract(current, view_px, cv2.BORDER_REPLICATE)
    starts = detect_corners(first, 120, 5)
    if len(starts) < 2 * _MIN_DEFORMED_POINT_COUNT:
        return False
    forward = compute_flow(first, second, starts, 11)
    backward = compute_flow(second, first, forward.points, 11)
    errors = np.linalg.norm(backward.points - starts, axis=1)
    is_reliable = forward.is_found & backward.is_found & (errors < _MAX_ROUND_TRIP_ERROR_PX)
    if np.count_nonzero(is_reliable) < 2 * _MIN_DEFORMED_POINT_COUNT:
        return False
    homography, is_planar = cv2.findHomography(
        starts[is_reliable], forward.points[is_reliable], cv2.RANSAC, _MIN_DEFORMATION_PX
    )
    if homography is None:
        return False
    if np.count_nonzero(is_planar == 0) >= max(_MIN_DEFORMED_POINT_COUNT, 0.12 * len(is_planar)):
        return True

    aligned = cv2.warpPerspective(first, homography, first.shape, borderMode=cv2.BORDER_REPLICATE)
    for part in parts:
        centre = view.from_pixels(np.array([part.x, part.y])) * view_px
        radius = 0.3 * part.side / view.side * view_px
        window = get_window(np.array([centre - radius, centre + radius]))
        if second[window].size:
            correlation = cv2.matchTemplate(aligned[window], second[window], cv2.TM_CCOEFF_NORMED)
            if correlation.item() < _MIN_PLANAR_CORRELATION:
                return True
    return False


def detect_corners(
    grey: ImageArray, max_count: int, spacing_px: float, mask: ImageArray | None = None
) -> FloatArray:
    """Return the `(n, 2)` pixels of `grey` that are best to track, where `mask` is not 0."""
    corners = cv2.goodFeaturesToTrack(grey, max_count, 0.004, spacing_px, mask=mask)
    return np.asarray([] if corners is None else corners, float).reshape(-1, 2)
