"""The state of one person who is tracked from image to image."""

import math
from dataclasses import replace
from itertools import cycle
from typing import NamedTuple

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, ImageArray
from actrec_ros.pose import bodies
from actrec_ros.pose.appearance import Appearance, sample_clothes
from actrec_ros.pose.bodies import CERTAIN_FIT, CLEAR_FIT, ELBOWS, KNEES, POOR_FIT, TRUNK, WRISTS
from actrec_ros.pose.camera_motion import OrientationObserver
from actrec_ros.pose.changes import ReferencePatch
from actrec_ros.pose.crops import Crop
from actrec_ros.pose.flow import has_deformed
from actrec_ros.pose.hands import HandTracker
from actrec_ros.pose.networks import JOINTS, BodyPose

TRACK_TIMEOUT_S = 3.0

_MAX_STILL_RETRY_COUNT = 4  # on an unchanged image that gives no clear pose
_MIN_FLOW_FIT = 0.5
_MAX_FLOW_S = 0.09  # so the network runs on every second image, at 12 Hz or more
_MAX_SLOW_FLOW_S = 0.17  # and on every third, while no joint moves by `_MAX_SLOW_STEP`
_MAX_SLOW_STEP = 0.015  # crop sides
_MAX_DROPOUT_S = 0.4  # after which the whole appearance must match
_MAX_COASTING_S = 1.0
_UNCLEAR_TIME_DISCOUNT = 0.9  # which makes the timeout ten times as long
_RETRY_INTERVAL_S = 0.1
_MAX_RETRY_BACKOFF_S = 0.5
_RETRY_ANGLES = (0.0, math.pi / 2, 0.0, -math.pi / 2, math.pi)
_MAX_LOST_FIT = 0.33
_ALTERNATIVE_SCALE = 1.2
_ALTERNATIVE_ANGLES = (0.0, math.pi / 2, 0.0, -math.pi / 2)
_STATIC_POINTING_S = 0.4  # less than a point takes
_HAND_VIEW_TIMEOUT_S = 2.0
_MAX_SIDE_STEP = 1.15  # the factor by which a crop grows or shrinks in one image
_MIN_DOWN_LEAN = math.radians(50)
_MIN_DOWN_DROP = 0.15  # of the chest, in crop sides
_PEAK_DECAY_RATE = 0.05  # crop sides a second
_MOTION_EVIDENCE = 0.02
_MIN_EVIDENCE = 0.15
_MAX_COLOUR_STEP = 0.1
_MAX_COLOUR_DRIFT = 0.25  # which allows for other light

# Hysteresis: the confidence at which a lost joint is found, and that at which it is lost again.
_FOUND_CONFIDENCES = np.full(len(JOINTS), 0.55)
_FOUND_CONFIDENCES[ELBOWS + WRISTS] = 0.5
_FOUND_CONFIDENCES[KNEES] = 0.6  # The edge of a desk passes for a faint knee.
_FOUND_CONFIDENCES[TRUNK] = 0.35
_LOST_CONFIDENCES = np.full(len(JOINTS), 0.38)
_LOST_CONFIDENCES[ELBOWS + WRISTS] = 0.35
_LOST_CONFIDENCES[KNEES] = 0.42
_LOST_CONFIDENCES[TRUNK] = 0.25


class CameraImage(NamedTuple):
    """One image of the camera in BGR and in grey, with the grey image before it.

    `roll` is the clockwise angle of the scene's up direction in the image, in radians.
    """

    time: float
    colour: ImageArray
    grey: ImageArray
    previous_grey: ImageArray
    roll: float = 0.0


class _FirstView(NamedTuple):
    time: float
    pose: BodyPose


class ImagePerson:
    """A person's latest pose, with the state that predicts their next crop and identifies them.

    Attributes:
        id: Empty until the person is confirmed.
        estimated_s: When the landmark network last ran on this person.
        unclear_count: The number of consecutive images that gave no clear pose.
    """

    def __init__(self, pose: BodyPose, image: CameraImage, hands: HandTracker) -> None:
        self.id = ""
        self.pose = pose
        self.hands = hands
        self.orientation = OrientationObserver()
        self.appearance = Appearance()
        self.appearance.add_pose(pose, image.colour)
        self.is_in_view = True
        self.unclear_count = 0
        self.first_seen_s = image.time
        self.seen_s = image.time
        self.estimated_s = image.time
        self._clear_s = image.time
        self._kept_s = image.time
        self._interval_s = 0.0
        self._flow_step = math.inf
        self._crop = pose.crop
        self._velocity: FloatArray = np.zeros(2)
        self._colours = sample_clothes(pose, image.colour)
        self._last_colours = self._colours
        self._is_shown = pose.confidences >= _FOUND_CONFIDENCES
        self._static_since: _FirstView | None = _FirstView(image.time, pose)
        self._first_hand_view: CameraImage | None = None
        self._peak_height = _get_chest_height(pose, image.roll)
        self._still_count = 0
        self._retry_angles = cycle(_RETRY_ANGLES)
        self._alternative_angles = cycle(_ALTERNATIVE_ANGLES)
        self._retry_s = image.time
        # Someone who keeps still must convince both networks, as furniture can fool either.
        self._evidence = pose.fit - CLEAR_FIT + (pose.detector_score - 0.6) / 2
        self._patch = ReferencePatch(image.grey, self.box)

    @property
    def points(self) -> FloatArray:
        """The pixels of `JOINTS` and `HAND_JOINTS`, `(75, 2)`; NaN where hidden or out of view.

        A figure that has never moved may be on a poster, so it may neither point nor signal.
        """
        points = np.where(self._is_shown[:, None], self.pose.points, np.nan)
        if self._static_since and self.seen_s - self._static_since.time > _STATIC_POINTING_S:
            points[bodies.find_outstretched_hands(self.pose)] = np.nan
        return np.concatenate([points, self.hands.points * (np.nan if self._static_since else 1)])

    @property
    def box(self) -> FloatArray:
        """The top left and bottom right corners of the space that the body takes up, `(2, 2)`."""
        margin = 0.08 * self._crop.side
        points = self.pose.points
        return np.array([points.min(axis=0) - margin, points.max(axis=0) + margin])

    @property
    def has_enough_evidence(self) -> bool:
        """Whether the poses so far confirm that this is a person."""
        return self.hands.has_hand or (not self.unclear_count and self._evidence >= _MIN_EVIDENCE)

    @property
    def needs_retry(self) -> bool:
        """Whether another estimate on an unchanged image may give a better pose."""
        return self.unclear_count > 0 and self._still_count <= _MAX_STILL_RETRY_COUNT

    def is_expired(self, time: float) -> bool:
        """Return whether to stop tracking this person."""
        return time - self._kept_s > TRACK_TIMEOUT_S if self.id else self.unclear_count > 0

    def can_skip_estimate(self, time: float) -> bool:
        """Return whether the pose is so recent and certain that optical flow may update it."""
        if not self.id or self.unclear_count or self.pose.fit < _MIN_FLOW_FIT:
            return False
        elapsed_s = time - self.estimated_s
        if self._flow_step < _MAX_SLOW_STEP * self._crop.side:
            return elapsed_s <= _MAX_SLOW_FLOW_S
        return elapsed_s <= _MAX_FLOW_S

    def detect_motion(self, grey: ImageArray) -> bool:
        """Return whether the image about the body has changed since its pose was estimated."""
        has_moved = self._patch.has_changed(grey)
        self._still_count = 0 if has_moved else self._still_count + 1
        return has_moved

    def predict_crop(self, time: float) -> Crop:
        """Return the crop in which the body is expected at `time`."""
        dx, dy = self._predict_displacement(time).tolist()
        return replace(self._crop, x=self._crop.x + dx, y=self._crop.y + dy)

    def pop_alternative_crop(self, roll: float) -> Crop | None:
        """Return a wider, rotated crop at the last position, for every second unclear image.

        The network's own crop keeps the rotation of a wrong pose, as in a fall or in getting up.
        """
        is_lost = not self.is_in_view or self.pose.fit < _MAX_LOST_FIT
        if not (self.id and is_lost and self.unclear_count % 2 == 0):
            return None
        angle = roll + next(self._alternative_angles)
        return replace(self._crop, side=_ALTERNATIVE_SCALE * self._crop.side, angle=angle)

    def pop_retry_angle(self, time: float) -> float | None:
        """Return the next rotation at which to run the detector, or None if it is too soon."""
        if not self.id or time < self._retry_s:
            return None
        backoff_s = min((time - self._clear_s) / 4, _MAX_RETRY_BACKOFF_S)
        self._retry_s = time + _RETRY_INTERVAL_S + backoff_s
        return next(self._retry_angles)

    def compute_cost(self, pose: BodyPose, image: CameraImage) -> float:
        """Return how unlike this person `pose` is, by position and clothes; over 1 is another."""
        if pose is self.pose:
            return 0.0
        is_after_gap = not self.is_in_view and image.time - self.seen_s > _MAX_DROPOUT_S
        can_compare = is_after_gap and not self.is_down(image.roll)
        if can_compare and self.appearance.is_other_person(pose, image.colour):
            return math.inf
        step = bodies.get_trunk_centre(pose) - bodies.get_trunk_centre(self.pose)
        prediction_error = step - self._predict_displacement(image.time)
        distance = min(math.hypot(*step), math.hypot(*prediction_error)) / self._crop.side
        max_distance = 0.5 + 0.8 * (image.time - self.seen_s)
        colour_difference = np.abs(sample_clothes(pose, image.colour) - self._colours).mean()
        return distance / max_distance + 2 * float(colour_difference)

    def has_same_top(self, pose: BodyPose, image: CameraImage) -> bool:
        """Return whether the trunk of `pose` has the colour of this person's top."""
        top = sample_clothes(pose, image.colour)[0]
        step = abs(top - self._last_colours[0]).mean()
        drift = abs(top - self._colours[0]).mean()
        return bool(step < _MAX_COLOUR_STEP and drift < _MAX_COLOUR_DRIFT)

    def is_down(self, roll: float) -> bool:
        """Return whether the body lies, or has just sunk, in an image whose up is at `roll`."""
        drop = self._peak_height - _get_chest_height(self.pose, roll)
        is_leaning = math.cos(self.pose.crop.angle - roll) < math.cos(_MIN_DOWN_LEAN)
        return is_leaning or drop > _MIN_DOWN_DROP * self._crop.side

    def extend_timeout(self, image: CameraImage, is_foreground: bool | None) -> None:
        """Keep a person whose pose is unclear for as long as the image shows that they are there.

        `is_foreground` tells whether their place differs from the empty scene, if that is known.
        """
        is_down = self.is_down(image.roll)
        is_still = self._still_count > 0
        if is_foreground is False:
            return
        if is_down and (is_foreground or (is_still and self.has_same_top(self.pose, image))):
            self._kept_s = image.time
        elif (is_down or is_still) and self.has_same_top(self.pose, image):
            self._kept_s += _UNCLEAR_TIME_DISCOUNT * self._interval_s

    def update_pose(self, pose: BodyPose, image: CameraImage) -> None:
        """Accept the pose in `image`, which is the previous object if the person kept still."""
        self._interval_s = image.time - self.seen_s
        if pose is self.pose:
            self._velocity = np.zeros(2)
        else:
            self._move_to(pose, image)
            self._patch = ReferencePatch(image.grey, self.box)
        self.seen_s = image.time
        self.is_in_view = True
        if bodies.is_clear(pose) or (self.id and pose.fit >= CLEAR_FIT) or self.hands.has_hand:
            self.unclear_count = 0
            self._clear_s = image.time
            self._kept_s = image.time
        else:
            self.unclear_count += 1

    def update_hands(self, image: CameraImage) -> None:
        """Track the hands in `image`."""
        greys = (image.previous_grey, image.grey)
        self.hands.update(self.pose, image.colour, greys, image.time, image.roll)
        if not self._static_since or not self.hands.has_hand:
            return
        # A held signal changes no joint angle, so a finer test tells it from a poster.
        first = self._first_hand_view
        if first is None:
            self._first_hand_view = image
        elif has_deformed(first.grey, image.grey, self.box, self.hands.crops):
            self._static_since = None
        elif image.time - first.time > _HAND_VIEW_TIMEOUT_S:
            self._first_hand_view = image

    def mark_missing(self, image: CameraImage) -> None:
        """Record that the person is not visible in `image`."""
        self.is_in_view = False
        self.unclear_count += 1
        self.hands.clear()
        self._patch = ReferencePatch(image.grey, self.box)

    def _predict_displacement(self, time: float) -> FloatArray:
        return self._velocity * min(time - self.seen_s, _MAX_COASTING_S)

    def _move_to(self, pose: BodyPose, image: CameraImage) -> None:
        crop = pose.crop
        previous = self._crop
        step = np.array([crop.x - previous.x, crop.y - previous.y])
        is_trusted = pose.fit >= POOR_FIT  # Otherwise an error would move the crop further off.
        self._velocity = (self._velocity + is_trusted * step / self._interval_s) / 2
        if self.is_in_view and pose.fit < CERTAIN_FIT:
            side = max(crop.side, previous.side / _MAX_SIDE_STEP)
            crop = replace(crop, side=min(side, previous.side * _MAX_SIDE_STEP))
        is_estimated = self.estimated_s == image.time
        self._flow_step = math.inf
        if not is_estimated:
            self._flow_step = np.abs(pose.points - self.pose.points)[bodies.MAIN_JOINTS].max()
        self._last_colours = sample_clothes(pose, image.colour)
        if pose.fit >= CLEAR_FIT:
            self._colours = self._colours + 0.1 * (self._last_colours - self._colours)
        if pose.fit >= CERTAIN_FIT:
            if is_estimated:
                self.appearance.add_pose(pose, image.colour)
            self._peak_height -= _PEAK_DECAY_RATE * crop.side * self._interval_s
        self._peak_height = max(self._peak_height, _get_chest_height(pose, image.roll))
        if self._static_since and bodies.has_changed_shape(pose, self._static_since.pose):
            self._static_since = None
        self._evidence += pose.fit - CLEAR_FIT + _MOTION_EVIDENCE
        self.pose = pose
        self._crop = crop
        thresholds = np.where(self._is_shown, _LOST_CONFIDENCES, _FOUND_CONFIDENCES)
        self._is_shown = pose.confidences >= thresholds


def _get_chest_height(pose: BodyPose, roll: float) -> float:
    """Return the position of the shoulders in pixels, along the up direction at `roll`."""
    return float(pose.points[bodies.SHOULDERS].sum(axis=0) @ (math.sin(roll), -math.cos(roll))) / 2
