"""Assessment of body poses: whether one shows a person, and whether two show the same person."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.pose.crops import Crop, to_complex
from actrec_ros.pose.networks import JOINTS, BodyPose
from actrec_ros.skeleton.joints import SIDES


def _get_pair(joint: str) -> list[int]:
    return [JOINTS.index(f"{side}_{joint}") for side in SIDES]


EARS = _get_pair("ear")
SHOULDERS = _get_pair("shoulder")
ELBOWS = _get_pair("elbow")
WRISTS = _get_pair("wrist")
HIPS = _get_pair("hip")
KNEES = _get_pair("knee")
ANKLES = _get_pair("ankle")
TRUNK = SHOULDERS + HIPS
MAIN_JOINTS = TRUNK + ELBOWS + WRISTS + KNEES + ANKLES
# `(2, 4)`: the body network's four points on each hand.
HANDS = np.transpose([WRISTS, *map(_get_pair, ("hand", "thumb", "little_finger"))])
_HEAD_AND_TRUNK = [JOINTS.index("nose"), *TRUNK]

# Levels of `BodyPose.fit`.
CERTAIN_FIT = 0.6
CLEAR_FIT = 0.45  # a person, if it persists
POOR_FIT = 0.42  # below this, a better crop is worth searching for
MIN_FIT = 0.25  # can still be someone who was there a moment ago

# In crop sides.
_DUPLICATE_DISTANCE = 0.08
_MAX_JITTER = 0.05

_HIGH_CONFIDENCE = 0.6


def is_clear(pose: BodyPose) -> bool:
    """Return whether `pose` is very likely that of a person."""
    return pose.fit >= CLEAR_FIT and (pose.score >= 0.5 or pose.fit >= CERTAIN_FIT)


def is_plausible(pose: BodyPose) -> bool:
    """Return whether `pose` can be that of a tracked person, who may have fallen or turned away."""
    if pose.fit >= CLEAR_FIT:
        return True
    is_trunk_in_image = bool(pose.confidences[TRUNK].all())
    return is_trunk_in_image and pose.fit >= MIN_FIT and pose.fit + 0.2 * pose.score >= 0.35


def is_centred_on(crop: Crop, pose: BodyPose) -> bool:
    """Return whether estimating a pose in `crop` would only find `pose` again."""
    distance = math.hypot(crop.x - pose.crop.x, crop.y - pose.crop.y)
    return distance < _DUPLICATE_DISTANCE * pose.crop.side


def deduplicate_poses(poses: Iterable[BodyPose]) -> list[BodyPose]:
    """Return the pose with the best fit of each body, by descending fit."""
    unique: list[BodyPose] = []
    for pose in sorted(poses, key=lambda pose: -pose.fit):
        if not any(_is_duplicate(pose, better) for better in unique):
            unique.append(pose)
    return unique


def has_changed_shape(pose: BodyPose, earlier: BodyPose) -> bool:
    """Return whether a joint has moved since `earlier` by more than camera motion explains."""
    confidences = np.minimum(pose.confidences, earlier.confidences)[MAIN_JOINTS]
    is_seen = confidences >= _HIGH_CONFIDENCE
    if np.count_nonzero(is_seen) < 3:
        return False
    current = to_complex(pose.points[MAIN_JOINTS][is_seen])
    previous = to_complex(earlier.points[MAIN_JOINTS][is_seen])
    current -= current.mean()
    previous -= previous.mean()
    aligned = previous * np.vdot(previous, current) / np.vdot(previous, previous)
    return bool(abs(current - aligned).max() > _MAX_JITTER * pose.crop.side)


def find_outstretched_hands(pose: BodyPose) -> IntArray:
    """Return the `(arms, 4)` hand joints of the arms that are straight and do not hang."""
    shoulders, elbows, wrists, hips = to_complex(pose.points[[SHOULDERS, ELBOWS, WRISTS, HIPS]])
    reach = wrists - shoulders
    down = (hips - shoulders).sum()
    is_straight = abs(reach) > 0.8 * (abs(elbows - shoulders) + abs(wrists - elbows))
    is_raised = abs(np.angle(reach * down.conjugate())) > math.radians(25)
    return np.asarray(HANDS[is_straight & is_raised], int)


def get_trunk_centre(pose: BodyPose) -> FloatArray:
    """Return the `(2,)` pixel between the shoulders and the hips."""
    return np.asarray(pose.points[TRUNK].sum(axis=0) / len(TRUNK), float)


def _compute_distance(pose: BodyPose, other: BodyPose) -> float:
    """Return the mean distance between two bodies' heads, chests and hips, in crop sides."""
    offsets = pose.points[_HEAD_AND_TRUNK] - other.points[_HEAD_AND_TRUNK]
    # Pairs are averaged, as the network often swaps left and right.
    gaps = [offsets[0], (offsets[1] + offsets[2]) / 2, (offsets[3] + offsets[4]) / 2]
    return sum(math.hypot(*gap) for gap in gaps) / 3 / max(pose.crop.side, other.crop.side)


def _is_duplicate(pose: BodyPose, better: BodyPose) -> bool:
    """Return whether `pose` repeats `better`, or is a poor estimate from part of that body."""
    if _compute_distance(pose, better) < _DUPLICATE_DISTANCE:
        return True
    is_inverted = math.cos(pose.crop.angle - better.crop.angle) < -0.5
    if pose.fit >= (CLEAR_FIT + CERTAIN_FIT) / 2 and not is_inverted:
        return False
    outline = cv2.convexHull(better.points.astype(np.float32))
    depth_inside = cv2.pointPolygonTest(outline, get_trunk_centre(pose).tolist(), True)
    return depth_inside > -_DUPLICATE_DISTANCE * better.crop.side
