"""The streaming network's input: one causal feature vector for each frame, in 2D and in 3D.

Vectors are given in the axes forward, left and up, in torso lengths. In 3D these axes turn with the
person's heading. In 2D, left is the image's right and every forward component is 0.
"""

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, RecordArray
from actrec_ros.core.support.kernels import njit

# The first 13 joints of `body.BODY_JOINTS`, then the left and right hand joint.
JOINT_COUNT = 15
_WRIST = 4
_HIP = 6
_HEAD = 12
_HAND = 13
# The limbs' upper bones, their lower bones, the trunk's sides, and the shoulder line.
_BONE_STARTS = np.array([0, 1, 6, 7, 2, 3, 8, 9, 0, 1, 1])
_BONE_ENDS = np.array([2, 3, 8, 9, 4, 5, 10, 11, 6, 7, 0])
_BONE_LENGTHS = np.array([0.58, 0.58, 0.87, 0.87, 0.55, 0.55, 0.83, 0.83, 1.0, 1.0, 0.7])
_BONE_COUNT = len(_BONE_LENGTHS)
_CONTACT_PAIRS = np.array([(_WRIST, _WRIST + 1), (_WRIST, _HEAD), (_WRIST + 1, _HEAD)])

# Weights of the newest frame in exponential moving averages.
_SIZE_RATE = 1 / 25
_HEADING_RATE = 0.4
_HEIGHT_RATES = np.array([1 / 5, 1 / 15, 1 / 45])

# Where each group of features starts.
POSITIONS = 0
_VELOCITIES = POSITIONS + 3 * JOINT_COUNT
_VISIBILITY = _VELOCITIES + 3 * JOINT_COUNT
_BONES = _VISIBILITY + JOINT_COUNT
_AREAS = _BONES + 4 * _BONE_COUNT
_CONTACTS = _AREAS + 3 * 4
_ROOT = _CONTACTS + 4 * len(_CONTACT_PAIRS)
FEATURE_COUNT = _ROOT + 8

# How a person is seen; `up` is the unit vector against gravity.
VIEW_DTYPE = np.dtype([("up", np.float32, (3,)), ("is_2d", bool), ("is_mirrored", bool)])
STATE_DTYPE = np.dtype(
    [
        ("offsets", np.float32, (JOINT_COUNT + 1, 3)),  # of the previous frame; see `_set_offsets`
        ("left", np.float32, (3,)),
        ("heights", np.float32, (len(_HEIGHT_RATES),)),
        ("size", np.float32),
        ("frame_count", np.float32),
    ]
)


def create_feature_states(person_count: int) -> RecordArray:
    """Return the `(person_count,)` states of people of whom no frame has been seen."""
    states = np.zeros(person_count, STATE_DTYPE)
    states["offsets"] = np.nan
    return states


def extract_stream_points(rows: RecordArray) -> FloatArray:
    """Return the `(rows, JOINT_COUNT, 3)` points of skeleton rows, without estimated hips."""
    points = np.concatenate([rows["body"][:, :_HAND], rows["palms"]], axis=1)
    points[rows["has_estimated_hips"], _HIP : _HIP + 2] = np.nan
    return points


def compute_stream_features(
    points: FloatArray, views: RecordArray, states: RecordArray
) -> FloatArray:
    """Return `(people, frames, FEATURE_COUNT)` features, and advance `states` past those frames.

    `points` is `(people, frames, JOINT_COUNT, 3)` at the network's rate, in any unit and axes,
    NaN where lost; 2D points are pixels with z = 0. `views` is `(people,)` of `VIEW_DTYPE`. A frame
    without both shoulders gives zeros.
    """
    features = np.zeros((*points.shape[:2], FEATURE_COUNT), np.float32)
    _fill_features(np.ascontiguousarray(points, np.float32), views, states, features)
    return np.clip(features, -5, 5, out=features)


@njit(cache=True, error_model="numpy")
def _fill_features(
    points: FloatArray, views: RecordArray, states: RecordArray, features: FloatArray
) -> None:
    axes = np.empty((3, 3), np.float32)
    offsets = np.empty((JOINT_COUNT + 1, 3), np.float32)
    for person in range(len(points)):
        state = states[person]
        view = views[person]
        for frame in range(points.shape[1]):
            body = points[person, frame]
            row = features[person, frame]
            _set_offsets(body, offsets)
            size = _measure_size(body, view["is_2d"])
            if size > 0 and not np.isnan(offsets[0, 0]):
                state["frame_count"] += 1
                rate = max(_SIZE_RATE, 1 / state["frame_count"])
                state["size"] += rate * (size - state["size"])
                _update_axes(body, view, state["left"], axes)
                _fill_joint_features(offsets, state["offsets"], axes, state["size"], row)
                _fill_bone_features(row)
                height = _project(offsets, JOINT_COUNT, axes, 2)
                for index in range(len(_HEIGHT_RATES)):
                    rise = height - state["heights"][index] if state["frame_count"] > 1 else 0.0
                    state["heights"][index] = height - (1 - _HEIGHT_RATES[index]) * rise
                    row[_ROOT + 3 + index] = np.arcsinh(3 * rise / state["size"])
                row[_ROOT + 6] = 4 * np.log(size / state["size"])
                row[_ROOT + 7] = view["is_2d"]
            for joint in range(JOINT_COUNT + 1):
                for axis in range(3):
                    state["offsets"][joint, axis] = offsets[joint, axis]


@njit(cache=True, error_model="numpy")
def _set_offsets(body: FloatArray, offsets: FloatArray) -> None:
    """Set each hand relative to its wrist, other joints relative to the chest, then the chest."""
    for axis in range(3):
        chest = (body[0, axis] + body[1, axis]) / 2
        offsets[JOINT_COUNT, axis] = chest
        for joint in range(JOINT_COUNT):
            origin = chest if joint < _HAND else body[joint - _HAND + _WRIST, axis]
            offsets[joint, axis] = body[joint, axis] - origin


@njit(cache=True, error_model="numpy")
def _measure_size(body: FloatArray, is_2d: bool) -> float:
    """Return the torso length that the visible bones imply, or NaN."""
    # An image only shortens bones, so in 2D a power mean favours the long ones.
    total = 0.0
    count = 0
    for bone in range(_BONE_COUNT):
        square = 0.0
        for axis in range(3):
            square += (body[_BONE_ENDS[bone], axis] - body[_BONE_STARTS[bone], axis]) ** 2
        square /= _BONE_LENGTHS[bone] ** 2
        if square > 0:
            total += square**3 if is_2d else np.sqrt(square)
            count += 1
    return float((total / count) ** (1 / 6) if is_2d else total / count)


@njit(cache=True, error_model="numpy")
def _update_axes(body: FloatArray, view: np.void, left: FloatArray, axes: FloatArray) -> None:
    """Advance the moving average `left`, and set the rows of `axes` to forward, left and up."""
    up = view["up"]
    handedness = -1.0 if view["is_mirrored"] else 1.0
    vertical = 0.0
    for axis in range(3):
        across = body[0, axis] - body[1, axis]
        if not np.isnan(body[_HIP, axis] + body[_HIP + 1, axis]):
            across += body[_HIP, axis] - body[_HIP + 1, axis]
        left[axis] += _HEADING_RATE * (across - left[axis])
        vertical += left[axis] * up[axis]
    for axis in range(3):
        axes[1, axis] = left[axis] - vertical * up[axis]
        axes[2, axis] = up[axis]
    if view["is_2d"]:
        axes[1, 0] = -handedness * up[1]
        axes[1, 1] = handedness * up[0]
    length = np.sqrt(axes[1, 0] ** 2 + axes[1, 1] ** 2 + axes[1, 2] ** 2) + 1e-12
    for axis in range(3):
        axes[1, axis] /= length
    for axis in range(3):
        first = (axis + 1) % 3
        second = (axis + 2) % 3
        axes[0, axis] = handedness * (axes[1, first] * up[second] - axes[1, second] * up[first])


@njit(cache=True, error_model="numpy")
def _project(vectors: FloatArray, index: int, axes: FloatArray, axis: int) -> float:
    total = 0.0
    for component in range(3):
        total += vectors[index, component] * axes[axis, component]
    return total


@njit(cache=True, error_model="numpy")
def _fill_joint_features(
    offsets: FloatArray, previous: FloatArray, axes: FloatArray, size: float, row: FloatArray
) -> None:
    """Set the joints' positions, velocities and visibility, and the chest's velocity."""
    for joint in range(JOINT_COUNT + 1):
        if np.isnan(offsets[joint, 0]):
            continue
        is_hand = _HAND <= joint < JOINT_COUNT
        scale = (8.0 if is_hand else 1.0) / size  # A hand's offset is about an eighth of an arm's.
        velocity_index = _VELOCITIES + 3 * joint if joint < JOINT_COUNT else _ROOT
        for axis in range(3):
            position = scale * _project(offsets, joint, axes, axis)
            step = position - scale * _project(previous, joint, axes, axis)
            if not np.isnan(step):
                row[velocity_index + axis] = 0.6 * np.arcsinh((4.0 if is_hand else 20.0) * step)
            if joint < JOINT_COUNT:
                row[POSITIONS + 3 * joint + axis] = position
                row[_VISIBILITY + joint] = 1.0


@njit(cache=True, error_model="numpy")
def _fill_bone_features(row: FloatArray) -> None:
    """Set bone directions and lengths, the limbs' oriented triangle areas, and contact gaps."""
    for bone in range(_BONE_COUNT):
        index = _BONES + 4 * bone
        length = _fill_difference(row, _BONE_STARTS[bone], _BONE_ENDS[bone], index)
        if length > 0:
            for axis in range(3):
                row[index + axis] /= length
            row[index + 3] = 2 * (length / _BONE_LENGTHS[bone] - 1)
    for limb in range(4):
        upper = _BONES + 4 * limb
        lower = _BONES + 4 * (limb + 4)
        for axis in range(3):
            first = (axis + 1) % 3
            second = (axis + 2) % 3
            area = (
                row[upper + first] * row[lower + second] - row[upper + second] * row[lower + first]
            )
            row[_AREAS + 3 * limb + axis] = area
    for pair in range(len(_CONTACT_PAIRS)):
        index = _CONTACTS + 4 * pair
        distance = _fill_difference(row, _CONTACT_PAIRS[pair, 0], _CONTACT_PAIRS[pair, 1], index)
        if distance > 0:
            row[index + 3] = np.log(distance + 0.1)


@njit(cache=True, error_model="numpy")
def _fill_difference(row: FloatArray, start: int, end: int, index: int) -> float:
    """Write the vector between two joints at `index`; return its length, or 0 if one is lost."""
    square = 0.0
    if row[_VISIBILITY + start] * row[_VISIBILITY + end] > 0:
        for axis in range(3):
            row[index + axis] = row[POSITIONS + 3 * end + axis] - row[POSITIONS + 3 * start + axis]
            square += row[index + axis] ** 2
    return float(np.sqrt(square))
