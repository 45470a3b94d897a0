"""Checks a layout's joint names against the proportions of the bodies that it would give."""

from math import log

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.skeleton.joints import rename_feet_to_ankles
from actrec_ros.skeleton.layouts import normalize_joint_names

# Typical distances in torsos. A name with `*` stands for both sides.
_DISTANCES = (
    ("*_shoulder", "*_elbow", 0.58),
    ("*_elbow", "*_wrist", 0.55),
    ("*_hip", "*_knee", 0.87),
    ("*_knee", "*_ankle", 0.83),
    ("*_shoulder", "*_hip", 1.0),
)
# Maximum distances, since a view from the side reduces these to nothing.
_MAX_DISTANCES = (
    ("left_shoulder", "right_shoulder", 1.0),
    ("left_hip", "right_hip", 0.7),
    ("*_shoulder", "neck", 0.65),
    ("*_shoulder", "head", 1.0),
    ("*_shoulder", "nose", 0.95),
    ("*_hip", "pelvis", 0.5),
    ("*_eye", "nose", 0.25),
    ("*_ear", "nose", 0.45),
    ("*_wrist", "*_hand", 0.4),
    ("*_ankle", "*_foot", 0.55),
)
_MAX_FRAME_COUNT = 200
_MAX_ERROR = log(1.8)
_MIN_2D_RATIO = 0.5  # a bone may be foreshortened this much without error


def fits_body_proportions(points: FloatArray, joints: tuple[str, ...]) -> bool:
    """Return whether `(frames, joints, 2 or 3)` points can be a human body with these `joints`."""
    return _measure_error(points, normalize_joint_names(joints)) <= _MAX_ERROR


def _measure_error(points: FloatArray, joints: tuple[str, ...]) -> float:
    """Return the second largest log ratio of a distance to its expected value; 0 if unseen."""
    sample = np.array(points[:: len(points) // _MAX_FRAME_COUNT + 1], float)
    sample[~sample.any(axis=2)] = np.nan  # several trackers put an unseen joint at exactly zero
    joints = rename_feet_to_ankles(joints)
    bone_ratios = _measure_ratios(sample, joints, _DISTANCES)
    if len(bone_ratios) < 2:
        return 0.0
    torso_length = np.quantile(bone_ratios, 0.6)
    min_ratio = _MIN_2D_RATIO if points.shape[2] == 2 else 1.0
    excess_ratios = _measure_ratios(sample, joints, _MAX_DISTANCES) / torso_length
    errors = np.log(
        np.r_[bone_ratios / torso_length, min_ratio * torso_length / bone_ratios, excess_ratios]
    )
    return float(np.sort(errors)[-2])


def _measure_ratios(
    points: FloatArray, joints: tuple[str, ...], distances: tuple[tuple[str, str, float], ...]
) -> FloatArray:
    """Return the median length over the expected one, for each of `distances` that is seen."""
    pairs = {
        (first.replace("*", side), second.replace("*", side)): expected
        for first, second, expected in distances
        for side in ("left", "right")
    }
    ratios = []
    for (first, second), expected in pairs.items():
        if first in joints and second in joints:
            offsets = points[:, joints.index(first)] - points[:, joints.index(second)]
            lengths = np.linalg.norm(offsets, axis=1)
            if len(lengths := lengths[np.isfinite(lengths)]):
                ratios.append(max(np.median(lengths), 1e-12) / expected)
    return np.array(ratios)
