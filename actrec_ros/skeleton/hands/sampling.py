"""The end of a track as evenly spaced samples in hand coordinates; see `features`."""

from typing import NamedTuple

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.core.tracks import Track
from actrec_ros.skeleton.body import ELBOW, SHOULDER, WRIST
from actrec_ros.skeleton.hands.features import SAMPLE_INTERVAL_S, WINDOW_LENGTH
from actrec_ros.skeleton.states.poses import BodyPose
from actrec_ros.skeleton.vectors import Vector, cross, normalize, subtract

_SAMPLE_OFFSETS_S = SAMPLE_INTERVAL_S * np.arange(1 - WINDOW_LENGTH, 1)
_MAX_SAMPLE_AGE_S = 0.25
_MIN_SHOULDER_WIDTH = 0.55  # in torsos; it applies to someone who is seen from the side
_ARM_JOINTS = np.array([[ELBOW, WRIST], [ELBOW + 1, WRIST + 1]])
_OUTWARDS = np.array([[1.0, 1.0], [-1.0, 1.0]])[:, None, None]  # by side, from (left, up)


class HandSamples(NamedTuple):
    """The arguments of `describe_samples`, with the leading axes `(2, WINDOW_LENGTH)`."""

    hands: FloatArray
    arms: FloatArray
    reported_shapes: IntArray


def sample_hands(track: Track, pose: BodyPose, is_2d: bool) -> HandSamples:
    """Return the left and the right hand's samples at the end of `track`, where `pose` is."""
    sample_times = pose.time + _SAMPLE_OFFSETS_S
    indices = track.times.searchsorted(sample_times + 0.02) - 1
    is_stale = (indices < 0) | (sample_times - track.times[indices] > _MAX_SAMPLE_AGE_S)
    rows = track.rows[indices]
    bodies = rows["body"]
    shoulders = bodies[:, SHOULDER : SHOULDER + 2]
    chests = shoulders.mean(axis=1)
    chests[is_stale] = np.nan
    widths = np.linalg.norm(shoulders[:, 0] - shoulders[:, 1], axis=1)
    widths = np.sort(widths[widths > 0])
    width = max([*widths[len(widths) // 2 :][:1], _MIN_SHOULDER_WIDTH * pose.torso_length])
    axes = np.array([_compute_left_axis(pose, is_2d), pose.up]).T / width

    def project(points: FloatArray) -> FloatArray:
        return np.asarray(((points - chests[:, None, None]) @ axes).swapaxes(0, 1) * _OUTWARDS)

    reported_shapes = rows["hand_shape"].T * ~is_stale
    return HandSamples(project(rows["hands"]), project(bodies[:, _ARM_JOINTS]), reported_shapes)


def _compute_left_axis(pose: BodyPose, is_2d: bool) -> Vector:
    """Return the unit vector to the left of someone who faces the sensor."""
    to_sensor = (0.0, 0.0, -1.0) if is_2d else subtract(pose.sensor_position, pose.chest)
    if np.isnan(to_sensor[0]):
        to_sensor = pose.front
    return normalize(cross(to_sensor, pose.up) if pose.is_mirrored else cross(pose.up, to_sensor))
