"""Labelled motion in the form that training samples from."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline

from actrec_ros.core.scoring import LabelInterval
from actrec_ros.core.support.arrays import FloatArray, RecordArray
from actrec_ros.skeleton.frames import Motion
from actrec_ros.skeleton.joints import SIDES
from corpora.labelled_motion import LabelledMotion
from corpora.model_labels import label_postures
from recipes.targets import ACTIONS, CLIP_RATE_HZ, locate_occurrence, make_frame_labels

_PAIRED_JOINTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
JOINTS = (
    *(f"{side}_{joint}" for joint in _PAIRED_JOINTS for side in SIDES),
    *("head", "left_hand", "right_hand"),
)
SHOULDERS, ELBOWS, WRISTS, HIPS, KNEES, ANKLES = (slice(left, left + 2) for left in range(0, 12, 2))
HEAD = 12
HANDS = slice(13, 15)
_MIN_HEAD_CLEARANCE_M = 0.25  # A nearer hand may as well hold a telephone.


class Clip(NamedTuple):
    """`(frames, JOINTS, 3)` points at `CLIP_RATE_HZ` in metres with +Z up, and their labels.

    A joint that the source lacks is NaN. A 2D clip lies in the plane x = 0, seen from +X.
    """

    points: FloatArray
    labels: RecordArray
    is_2d: bool = False


def resample_points(motion: Motion) -> FloatArray:
    """Return a motion's `(frames, JOINTS, 2 or 3)` float32 points at `CLIP_RATE_HZ`."""
    points = np.full((len(motion.times), len(JOINTS), motion.points.shape[2]), np.nan)
    for index, joint in enumerate(JOINTS):
        if joint in motion.joints:
            points[:, index] = motion.points[:, motion.joints.index(joint)]
    times = np.arange(0, motion.times[-1] + 1e-3, 1 / CLIP_RATE_HZ).clip(min=motion.times[0])
    spline = make_interp_spline(motion.times, points, k=1, check_finite=False)
    return spline(times).astype(np.float32)


def make_clip(item: LabelledMotion) -> Clip:
    """Return upright 3D motion as a clip. Intervals of other actions than `ACTIONS` are idle."""
    points = resample_points(item.motion)
    occurrences = []
    uncertain = list(item.uncertain)
    for interval in item.intervals:
        if interval.action not in ACTIONS:
            continue
        occurrence = locate_occurrence(interval, points)
        if interval.action != "crouch":  # Rising from a crouch must not raise it again.
            uncertain.append(interval._replace(start=occurrence.onset))
        pose = points[min(round((occurrence.onset - 0.4) * CLIP_RATE_HZ), len(points) - 1)]
        head_distance = np.linalg.norm(pose[WRISTS] - pose[HEAD], axis=1).min()
        if interval.action == "raise_hand" and head_distance < _MIN_HEAD_CLEARANCE_M:
            uncertain.append(LabelInterval(interval.action, interval.start, occurrence.end + 1))
        else:
            occurrences.append(occurrence)
    labels = make_frame_labels(len(points), occurrences, uncertain)
    times = np.arange(len(points)) / CLIP_RATE_HZ
    labels["posture"] = label_postures(Motion(times, JOINTS, points))
    return Clip(points, labels)
