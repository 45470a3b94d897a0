"""A window of a track as bone directions at a fixed rate, in the body's own axes.

This step removes position, heading, size, length unit, the sensor's axes and its frame rate.
"""

from typing import NamedTuple

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, IntArray, RecordArray
from actrec_ros.core.support.kernels import njit
from actrec_ros.skeleton.body import HEAD, HIP, LIMB_BONES, LIMB_LENGTHS, SHOULDER, WRIST
from actrec_ros.skeleton.vectors import (
    Axes,
    Vector,
    add,
    combine_linear,
    cross,
    dot,
    get_row_vector,
    get_vector,
    norm,
    project_onto_axes,
    scale_vector,
    set_vector,
    subtract,
)

RATE_HZ = 15
MAX_INTERPOLATED_GAP_S = 0.5
# Channels 0 to 7 are the limb bones. The trunk points up and the girdle left; the root is the
# position of the hips. The last two are each wrist's position relative to the head.
TRUNK, GIRDLE, ROOT, HAND = range(8, 12)
CHANNEL_COUNT = HAND + 2
FORWARD, LEFT, UP = range(3)
_LEFT_THIGH = 4
_RIGHT_THIGH = 6
_MIN_STEP_COUNT = 6
_MAX_STEP_COUNT = 900
_TYPICAL_LENGTHS = np.r_[LIMB_LENGTHS, 1.0, 1.1, 1.0, 1.0, 1.0]
_NECK_LENGTH = 0.42  # from the shoulders to the head, in torsos
_MAX_FRAME_INTERVAL_S = 0.21  # a joint that is unseen for longer counts as missing
# The values of missing channels: the limbs hang, and the trunk is upright.
_REST_POSE = np.array(
    [*[(0, 0, -1)] * TRUNK, (0, 0, 1), (0, 1, 0), (0, 0, 0), (0, 0.35, -1.5), (0, -0.35, -1.5)]
)


class Bones(NamedTuple):
    """A window's channels.

    Attributes:
        pose: `(samples, CHANNEL_COUNT, 3)`. Bones are unit vectors, and positions are in torsos.
            In a 2D track, bones keep their foreshortened length, and the forward axis holds the
            fraction of it that is missing.
        lengths: `(samples, CHANNEL_COUNT)`: each channel's unit, in torsos.
        staleness: `(samples, CHANNEL_COUNT)` from 0 to 1: how long each has been out of view.
        up: The unit vector against gravity; the mean trunk where that is unknown.
        has_legs: Whether either thigh is seen.
    """

    pose: FloatArray
    lengths: FloatArray
    staleness: FloatArray
    up: Vector
    has_legs: bool


@njit(cache=True, inline="always")
def _measure_channel(
    bodies: FloatArray, frame: int, channel: int, has_estimated_hips: bool
) -> Vector:
    if channel < TRUNK:
        parent = get_vector(bodies, frame, LIMB_BONES[channel, 0])
        return subtract(get_vector(bodies, frame, LIMB_BONES[channel, 1]), parent)
    left_hip = get_vector(bodies, frame, HIP)
    right_hip = get_vector(bodies, frame, HIP + 1)
    if channel == ROOT:
        return combine_linear(0.5, left_hip, 0.5, right_hip)
    left_shoulder = get_vector(bodies, frame, SHOULDER)
    right_shoulder = get_vector(bodies, frame, SHOULDER + 1)
    if channel == GIRDLE:
        # Estimated hips have no width, so the shoulders make up for it.
        weight = 1.5 if has_estimated_hips else 1.0
        shoulder_line = subtract(left_shoulder, right_shoulder)
        return combine_linear(weight, shoulder_line, 1.0, subtract(left_hip, right_hip))
    shoulder_sum = add(left_shoulder, right_shoulder)
    hip_sum = add(left_hip, right_hip)
    if channel == TRUNK:
        return combine_linear(0.5, shoulder_sum, -0.5, hip_sum)
    head = get_vector(bodies, frame, HEAD)
    if np.isnan(head[0]):
        head = combine_linear((1 + _NECK_LENGTH) / 2, shoulder_sum, -_NECK_LENGTH / 2, hip_sum)
    return subtract(get_vector(bodies, frame, WRIST + channel - HAND), head)


@njit(cache=True, error_model="numpy")
def _locate_half_steps(
    times: FloatArray,
    start: float,
    end: float,
    indices: IntArray,
    fractions: FloatArray,
    ages_s: FloatArray,
) -> None:
    """Write the frame before each half step, and the fraction and seconds by which it is past."""
    index = 0
    for half_step in range(len(indices)):
        time = min(start + (end - start) * (half_step - 1) / (len(indices) - 3), end)
        while index + 1 < len(times) and times[index + 1] <= time:
            index += 1
        interval = times[min(index + 1, len(times) - 1)] - times[index]
        indices[half_step] = index
        ages_s[half_step] = abs(time - times[index])
        fractions[half_step] = max(time - times[index], 0.0) / interval if interval > 0 else 0.0


@njit(cache=True, error_model="numpy", fastmath={"arcp", "contract"})
def _resample(
    times: FloatArray, rows: RecordArray, start: float, end: float, step_count: int
) -> tuple[FloatArray, FloatArray]:
    """Return the smoothed channels, NaN for one that is never seen, and their staleness."""
    first_frame = np.searchsorted(times, start - MAX_INTERPOLATED_GAP_S)
    end_frame = np.searchsorted(times, end, side="right")
    bodies = rows["body"]
    has_estimated_hips = rows["has_estimated_hips"]
    samples = np.empty((end_frame - first_frame, 4))  # x, y, z and time
    half_steps = np.empty((2 * step_count + 3, 3))
    pose = np.empty((step_count + 1, CHANNEL_COUNT, 3))
    staleness = np.ones((step_count + 1, CHANNEL_COUNT))
    indices = np.empty(len(half_steps), np.intp)
    fractions = np.empty(len(half_steps))
    ages_s = np.empty(len(half_steps))
    previous_was_complete = False
    for channel in range(CHANNEL_COUNT):
        count = 0
        for frame in range(first_frame, end_frame):
            vector = _measure_channel(bodies, frame, channel, has_estimated_hips[frame])
            if np.isnan(vector[0]):
                continue
            if count and times[frame] - samples[count - 1, 3] > MAX_INTERPOLATED_GAP_S:
                count = 0  # what happened in a long gap is unknown, so it must not be motion
            samples[count, 0], samples[count, 1], samples[count, 2] = vector
            samples[count, 3] = times[frame]
            count += 1
        if count == 0:
            pose[:, channel] = np.nan
            continue
        is_complete = count == len(samples)
        if not (is_complete and previous_was_complete):  # most channels are seen in every frame
            _locate_half_steps(samples[:count, 3], start, end, indices, fractions, ages_s)
            previous_was_complete = is_complete
        for half_step in range(len(half_steps)):
            before = indices[half_step]
            after = min(before + 1, count - 1)
            for axis in range(3):
                change = samples[after, axis] - samples[before, axis]
                half_steps[half_step, axis] = samples[before, axis] + fractions[half_step] * change
        for step in range(step_count + 1):
            excess_age = ages_s[2 * step + 1] / _MAX_FRAME_INTERVAL_S - 1
            staleness[step, channel] = min(max(excess_age, 0.0), 1.0)
            for axis in range(3):
                neighbours = half_steps[2 * step, axis] + half_steps[2 * step + 2, axis]
                pose[step, channel, axis] = (neighbours + half_steps[2 * step + 1, axis]) / 3
    return pose, staleness


@njit(cache=True)
def compute_body_axes(up: Vector, left: Vector) -> Axes:
    """Return the orthonormal forward, left and up axes that keep the direction of `up`."""
    up = scale_vector(1 / (norm(up) + 1e-30), up)
    forward = cross(left, up)
    forward = scale_vector(1 / (norm(forward) + 1e-30), forward)
    return forward, cross(up, forward), up


@njit(cache=True)
def _measure_in_row(rows: RecordArray, frame: int, channel: int) -> Vector:
    return _measure_channel(rows["body"], frame, channel, rows["has_estimated_hips"][frame])


@njit(cache=True)
def _is_mirrored(rows: RecordArray, frame: int) -> bool:
    forward = cross(_measure_in_row(rows, frame, GIRDLE), _measure_in_row(rows, frame, TRUNK))
    return dot(forward, get_row_vector(rows["front"], frame)) < 0


@njit(cache=True, error_model="numpy")
def compute_bones(
    times: FloatArray,
    rows: RecordArray,
    start: float,
    end: float,
    is_2d: bool,
    correct_mirroring: bool,
) -> Bones:
    """Return the channels of `SKELETON_DTYPE` rows from `start` to `end` in seconds."""
    step_count = round((end - start) * RATE_HZ + 0.013)
    step_count = min(max(step_count, _MIN_STEP_COUNT), _MAX_STEP_COUNT)
    pose, staleness = _resample(times, rows, start, end, step_count)
    mean = np.zeros_like(pose[:1])
    for sample in range(len(pose)):
        for channel in range(CHANNEL_COUNT):
            term = scale_vector(1 / len(pose), get_vector(pose, sample, channel))
            set_vector(mean, 0, channel, add(get_vector(mean, 0, channel), term))
    is_missing = np.isnan(mean[0, :, 0])
    if is_missing[TRUNK] or is_missing[GIRDLE]:
        is_missing[:] = True

    lengths = np.empty(pose.shape[:2])
    torso_estimates = np.zeros(TRUNK + 1)
    for bone in range(ROOT):
        for sample in range(len(pose)):
            lengths[sample, bone] = norm(get_vector(pose, sample, bone)) + 1e-30
        if bone <= TRUNK and not is_missing[bone]:
            torso_estimates[bone] = lengths[:, bone].mean() / _TYPICAL_LENGTHS[bone]
    averaged_count = max(1, int((torso_estimates > 0).sum()) * 2 // 3)
    torso_length = np.sort(torso_estimates)[-averaged_count:].mean() + 1e-30

    axes = compute_body_axes(get_vector(mean, 0, TRUNK), get_vector(mean, 0, GIRDLE))
    latest = max(int(np.searchsorted(times, end, side="right")) - 1, 0)
    while latest and times[latest] > start and np.isnan(_measure_in_row(rows, latest, GIRDLE)[0]):
        latest -= 1
    if correct_mirroring and _is_mirrored(rows, latest):
        axes = (scale_vector(-1.0, axes[0]), axes[1], axes[2])

    for channel in range(CHANNEL_COUNT):
        if is_missing[channel]:
            for sample in range(len(pose)):
                set_vector(pose, sample, channel, get_row_vector(_REST_POSE, channel))
                lengths[sample, channel] = _TYPICAL_LENGTHS[channel]
            continue
        typical_length = torso_length * _TYPICAL_LENGTHS[channel]
        for sample in range(len(pose)):
            vector = get_vector(pose, sample, channel)
            length = lengths[sample, channel]
            if channel == ROOT:
                vector = subtract(vector, get_vector(mean, 0, ROOT))
            unit_length = typical_length if is_2d or channel >= ROOT else length
            lengths[sample, channel] = unit_length / torso_length
            vector = scale_vector(1 / unit_length, project_onto_axes(axes, vector))
            set_vector(pose, sample, channel, vector)
            if is_2d and channel < ROOT:
                pose[sample, channel, FORWARD] = 1 - length / typical_length
    up = project_onto_axes(axes, get_row_vector(rows["up"], latest))
    up = scale_vector(1 / norm(up), up) if norm(up) > 0.5 else (0.0, 0.0, 1.0)
    has_legs = not (is_missing[_LEFT_THIGH] and is_missing[_RIGHT_THIGH])
    return Bones(pose, lengths, staleness, up, has_legs)
