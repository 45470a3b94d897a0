"""A track's last few seconds as smoothed poses, one for each tick."""

from collections import deque
from math import isnan
from typing import NamedTuple

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, RecordArray
from actrec_ros.core.support.kernels import njit
from actrec_ros.core.tracks import Track
from actrec_ros.skeleton.body import HEAD, HIP, SHOULDER, compute_midpoint, estimate_torso_length
from actrec_ros.skeleton.vectors import (
    Vector,
    add,
    dot,
    get_row_vector,
    get_vector,
    normalize,
    scale_vector,
    set_vector,
    subtract,
)

_SMOOTHING_S = 0.17
_HISTORY_S = 4.0


class BodyPose(NamedTuple):
    """The mean of the rows of the last `_SMOOTHING_S`; the fields are as in `SKELETON_DTYPE`.

    `body` is `(1, 15, 3)` and `face` is `(1, 5, 3)`. `trunk` is the unit vector from the hips to
    the chest.
    """

    time: float
    body: FloatArray
    face: FloatArray
    torso_length: float
    chest: Vector
    hips: Vector
    trunk: Vector
    up: Vector
    front: Vector
    position: Vector
    sensor_position: Vector
    up_3d: Vector
    has_estimated_hips: bool
    is_mirrored: bool


class PoseHistory(deque[BodyPose]):
    """One person's poses, the oldest first."""

    def add(self, track: Track) -> BodyPose | None:
        """Append and return the pose at the end of `track`; None if its trunk or up is unseen."""
        if not track.rows[-1]["is_visible"]:
            return None
        pose = _smooth_last_pose(track.times, track.rows)
        if not pose.torso_length > 0 or isnan(pose.trunk[0] + pose.up[0]):
            return None
        self.append(pose)
        while pose.time - self[0].time > _HISTORY_S:
            self.popleft()
        return pose

    def get_earlier(self, age_s: float) -> BodyPose:
        """Return the latest pose that is at least `age_s` old, or else the oldest."""
        max_time = self[-1].time - age_s
        return next((pose for pose in reversed(self) if pose.time <= max_time), self[0])


@njit(cache=True)
def is_neck_tipped(body: FloatArray, up: Vector) -> bool:
    """Return whether the head of a `(1, 15, 3)` body is beside the chest rather than above it."""
    neck = subtract(get_vector(body, 0, HEAD), compute_midpoint(body, 0, SHOULDER))
    return dot(normalize(neck), up) < 0.5


@njit(cache=True, error_model="numpy")
def _average_vectors(vectors: FloatArray, first_frame: int) -> Vector:
    """Return the mean of the known `(frames, 3)` vectors from `first_frame` on."""
    total = (0.0, 0.0, 0.0)
    count = 0
    for frame in range(len(vectors) - 1, first_frame - 1, -1):
        if not np.isnan(vectors[frame, 0]):
            total = add(total, get_row_vector(vectors, frame))
            count += 1
    return scale_vector(1 / count if count else np.nan, total)


@njit(cache=True)
def _average_keypoints(keypoints: FloatArray, first_frame: int) -> FloatArray:
    means = np.empty((1, keypoints.shape[1], 3), np.float32)
    for joint in range(keypoints.shape[1]):
        set_vector(means, 0, joint, _average_vectors(keypoints[:, joint], first_frame))
    return means


@njit(cache=True, error_model="numpy")
def _smooth_last_pose(times: FloatArray, rows: RecordArray) -> BodyPose:
    last_frame = len(times) - 1
    first_frame = last_frame
    while first_frame > 0 and times[-1] - times[first_frame - 1] < _SMOOTHING_S:
        first_frame -= 1
    has_estimated_hips = True
    for frame in range(first_frame, len(times)):
        if rows["is_visible"][frame] and not rows["has_estimated_hips"][frame]:
            has_estimated_hips = False
    body = _average_keypoints(rows["body"], first_frame)
    chest = compute_midpoint(body, 0, SHOULDER)
    hips = compute_midpoint(body, 0, HIP)
    return BodyPose(
        float(times[-1]),
        body,
        _average_keypoints(rows["face"], first_frame),
        estimate_torso_length(body, 0),
        chest,
        hips,
        normalize(subtract(chest, hips)),
        get_row_vector(rows["up"], last_frame),
        _average_vectors(rows["front"], first_frame),
        _average_vectors(rows["position"], first_frame),
        _average_vectors(rows["sensor_position"], first_frame),
        get_row_vector(rows["up_3d"], last_frame),
        has_estimated_hips,
        bool(rows["is_mirrored"][last_frame]),
    )
