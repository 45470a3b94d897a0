"""The camera's own motion, from the background, and its orientation, from the people in view."""

import cmath
import math
from collections.abc import Sequence
from enum import IntEnum

import cv2
import numpy as np

from actrec_ros.core.support.arrays import FloatArray, ImageArray
from actrec_ros.pose.bodies import ANKLES, CERTAIN_FIT, HIPS
from actrec_ros.pose.crops import get_window, to_complex
from actrec_ros.pose.flow import compute_flow, detect_corners
from actrec_ros.pose.networks import BodyPose

_UP_LENGTH_PX = 100.0
_QUARTER_TURN = math.pi / 2
_KEYFRAME_INTERVAL_S = 1.0
_MAX_COASTING_S = 0.3
_ROLL_DECAY_S = 5.0  # towards the nearest quarter turn, which bounds the drift

# In the thumbnail.
_MIN_CHANGE = 8  # grey levels
_MIN_SHIFT_PX = 0.4
_MAX_REPROJECTION_ERROR_PX = 1.0
_MIN_INLIER_COUNT = 8
_MIN_INLIER_SPREAD = 0.4  # of the longer side, so that one moving object is not the background

_MIN_UPRIGHT_FIT = 0.5
_MIN_STANDING_FIT = 0.72  # The network sees a body on the floor less sharply.
_MAX_UPRIGHT_LEAN = math.radians(15)
_MIN_RUN_S = 0.25
_MAX_RUN_S = 2.0
# In crop sides.
_MIN_LEG_LENGTH = 0.26
_MAX_LEG_OFFSET = 0.06
_MIN_TRAVEL = 0.2
_MIN_STRIDE = 0.08


class OrientationEvidence(IntEnum):
    """How firmly a person's poses show which way is up, in ascending order."""

    NONE = 0
    STANDING = 1  # which can also be someone who lies straight
    WALKING = 2


class OrientationObserver:
    """Finds runs of one person's poses that are upright along an axis of the image."""

    def __init__(self) -> None:
        self._run: list[tuple[float, BodyPose]] = []

    def update(self, pose: BodyPose, time: float, roll: float) -> OrientationEvidence:
        """Return the evidence that `pose.crop.angle` is the scene's up, now taken to be `roll`."""
        lean = math.remainder(pose.crop.angle - roll, _QUARTER_TURN)
        if pose.fit < _MIN_UPRIGHT_FIT or abs(lean) > _MAX_UPRIGHT_LEAN:
            self._run = []
            return OrientationEvidence.NONE
        if math.cos(pose.crop.angle - roll) > 0.5:
            return (
                OrientationEvidence.STANDING
                if pose.fit >= CERTAIN_FIT
                else OrientationEvidence.NONE
            )

        self._run = [entry for entry in self._run if time - entry[0] < _MAX_RUN_S] + [(time, pose)]
        poses = [entry[1] for entry in self._run]
        # In crop sides, with y towards the feet.
        points = pose.crop.from_pixels(np.array([earlier.points for earlier in poses]))
        hips = points[:, HIPS].mean(axis=1)
        legs = np.median(points[:, ANKLES] - hips[:, None], axis=0)
        are_legs_seen = pose.confidences[ANKLES].any()
        is_straight = (
            legs[:, 1].min() > _MIN_LEG_LENGTH and abs(legs[:, 0].mean()) < _MAX_LEG_OFFSET
        )
        if time - self._run[0][0] < _MIN_RUN_S or (are_legs_seen and not is_straight):
            return OrientationEvidence.NONE
        strides = np.abs(points[:, ANKLES[0], 0] - points[:, ANKLES[1], 0])
        if are_legs_seen and np.ptp(hips[:, 0]) > _MIN_TRAVEL and np.ptp(strides) > _MIN_STRIDE:
            return OrientationEvidence.WALKING
        is_sharp = np.mean([earlier.fit for earlier in poses]) >= _MIN_STANDING_FIT
        return OrientationEvidence.STANDING if is_sharp else OrientationEvidence.NONE


class CameraMotionEstimator:
    """Accumulates the rotation and translation of the static scene in the image.

    Corners of a keyframe are tracked outside the people's boxes, and only once they have changed.
    """

    def __init__(self) -> None:
        self.is_moving = False
        # The scene's point `z`, as a complex number, is at the pixel `_origin + z * exp(i roll)`.
        self.roll = 0.0
        self._origin = 0j
        self._centre = 0j
        self._has_moved = False
        self._evidence = OrientationEvidence.NONE
        self._keyframe: ImageArray | None = None
        self._corners: FloatArray = np.empty((0, 2))
        self._keyframe_s = -math.inf
        self._moved_s = -math.inf
        self._time = -math.inf
        self._step: tuple[complex, float] = (0j, 0.0)

    @property
    def quarter_turns(self) -> int:
        """The roll in clockwise quarter turns, from 0 to 3."""
        return round(self.roll / _QUARTER_TURN) % 4

    @property
    def points(self) -> FloatArray:
        """The pixels of `BACKGROUND_JOINTS`, `(2, 2)`; NaN until the camera moves or is rotated."""
        if not self._has_moved:
            return np.full((2, 2), np.nan)
        top = self._origin - 1j * cmath.rect(_UP_LENGTH_PX, self.roll)
        return np.array([(self._origin.real, self._origin.imag), (top.real, top.imag)])

    def update(
        self, thumbnail: ImageArray, scale: float, boxes: Sequence[FloatArray], time: float
    ) -> None:
        """Add the motion up to the grey `thumbnail`, which is the image reduced by `scale`.

        `boxes` are the people's `(2, 2)` corners in pixels of the image.
        """
        height, width = thumbnail.shape
        self._centre = scale * complex(width, height) / 2
        interval_s = min(time - self._time, 1.0)
        self._time = time
        small_boxes = [box / scale for box in boxes]
        step = self._estimate_step(thumbnail, small_boxes)
        if step is None and time - self._moved_s <= _MAX_COASTING_S:
            step = self._step  # Motion blur hides the background when the camera is fastest.
        elif step and any(step):
            self._step = step
            self._moved_s = time
        self.is_moving = step is not None and any(step)
        if step and self.is_moving:
            self._origin += scale * step[0] / cmath.rect(1, step[1])
            self._rotate(step[1])
        elif self._has_moved:
            drift = math.remainder(self.roll, _QUARTER_TURN)
            self._rotate(-drift * interval_s / _ROLL_DECAY_S)
        if step is None or self.is_moving or time - self._keyframe_s >= _KEYFRAME_INTERVAL_S:
            self._set_keyframe(thumbnail, small_boxes)

    def observe_orientation(self, angle: float, evidence: OrientationEvidence) -> None:
        """Note that an upright person's head points `angle` radians clockwise in the image.

        The roll is changed only by evidence that is stronger than any for the current roll.
        """
        if evidence > self._evidence:
            self._evidence = evidence
            if turn_count := round(math.remainder(angle - self.roll, math.tau) / _QUARTER_TURN):
                self._rotate(turn_count * _QUARTER_TURN)

    def _rotate(self, angle: float) -> None:
        self._origin = self._centre + (self._origin - self._centre) * cmath.rect(1, angle)
        self.roll = math.remainder(self.roll + angle, math.tau)
        self._has_moved = True

    def _set_keyframe(self, thumbnail: ImageArray, boxes: Sequence[FloatArray]) -> None:
        mask = np.full(thumbnail.shape, 255, np.uint8)
        for box in boxes:
            mask[get_window(box)] = 0
        self._corners = detect_corners(thumbnail, 50, max(mask.shape) / 18, mask)
        self._keyframe = thumbnail
        self._keyframe_s = self._time

    def _estimate_step(
        self, thumbnail: ImageArray, boxes: Sequence[FloatArray]
    ) -> tuple[complex, float] | None:
        """Return the shift of the centre and the rotation since the keyframe; None if unknown."""
        starts = self._corners
        for box in boxes:
            starts = starts[((starts < box[0]) | (starts > box[1])).any(axis=1)]
        if self._keyframe is None or len(starts) < _MIN_INLIER_COUNT:
            return None
        changes = cv2.dilate(cv2.absdiff(thumbnail, self._keyframe), np.ones((3, 3), np.uint8))
        columns, rows = starts.astype(int).T
        if np.mean(changes[rows, columns] > _MIN_CHANGE) < 0.3:
            return 0j, 0.0

        flow = compute_flow(self._keyframe, thumbnail, starts, 13)
        starts = starts[flow.is_found]
        if len(starts) < _MIN_INLIER_COUNT:
            return None
        matrix, inliers = cv2.estimateAffinePartial2D(
            starts, flow.points[flow.is_found], ransacReprojThreshold=_MAX_REPROJECTION_ERROR_PX
        )
        starts = starts[inliers.ravel() > 0]
        if len(starts) < max(_MIN_INLIER_COUNT, 0.3 * len(inliers)):
            return None
        if np.ptp(starts, axis=0).max() < _MIN_INLIER_SPREAD * max(thumbnail.shape):
            return None
        factor, offset = to_complex(np.asarray(matrix, float).T[[0, 2]])
        if np.abs((factor - 1) * to_complex(starts) + offset).mean() < _MIN_SHIFT_PX:
            return 0j, 0.0
        centre = complex(*thumbnail.shape[::-1]) / 2
        return (factor - 1) * centre + offset, cmath.phase(factor)
