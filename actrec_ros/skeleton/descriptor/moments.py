"""The core of the `trisarea` descriptor: how each limb's triangles covary over a window."""

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, RecordArray
from actrec_ros.core.support.kernels import njit
from actrec_ros.skeleton.body import SHOULDER_WIDTH
from actrec_ros.skeleton.descriptor.bones import GIRDLE, ROOT, TRUNK, compute_bones
from actrec_ros.skeleton.descriptor.logarithm import (
    BLOCK_SIZE,
    SIGNAL_COUNT,
    apply_soft_logarithm,
    write_moments,
)
from actrec_ros.skeleton.descriptor.trajectories import write_legs, write_upper_body
from actrec_ros.skeleton.vectors import (
    Vector,
    add,
    combine_linear,
    cross,
    get_vector,
    norm,
    scale_vector,
    set_vector,
)

# Blocks: left arm, right arm, trunk, both arms; then left leg and right leg.
UPPER_BODY_SIZE = 4 * BLOCK_SIZE
SIZE = 6 * BLOCK_SIZE
_TRUNK_BLOCK = 2
_ARMS_BLOCK = 3
# The weights of a limb's bones, oriented triangle, swept triangle, velocity and speed.
WEIGHTS = np.array([1.0, 1.5, 1.0, 0.7, 2.2])
_TRUNK_WEIGHTS = np.array([3.0, 1.5, 1.0])
_TRUNK_BLOCK_WEIGHT = 0.7
_POSITION_WEIGHT = 2.0
_VELOCITY_SCALE_S = 0.15  # a velocity counts as the distance covered in this time
_TIME_BASIS_COUNT = 4  # the first signals: a constant, and three that tell early from late


@njit(cache=True, fastmath=True, error_model="numpy")
def _compute_velocities(
    pose: FloatArray, channel_count: int, duration: float
) -> tuple[FloatArray, FloatArray]:
    """Return velocities and speeds, square-rooted so that one jerk does not dominate."""
    velocity = np.empty_like(pose)
    speed = np.empty(pose.shape[:2])
    for sample in range(len(pose)):
        before = max(sample - 1, 0)
        after = min(sample + 1, len(pose) - 1)
        scale = _VELOCITY_SCALE_S * (len(pose) - 1) / (duration * (after - before))
        for channel in range(channel_count):
            change = combine_linear(
                scale, get_vector(pose, after, channel), -scale, get_vector(pose, before, channel)
            )
            compression = 1 / np.sqrt(norm(change) + 0.01)
            set_vector(velocity, sample, channel, scale_vector(compression, change))
            speed[sample, channel] = norm(change) * compression
    return velocity, speed


@njit(cache=True, inline="always")
def _write_vector(
    signals: FloatArray, row: int, sample: int, weight: float, vector: Vector
) -> None:
    for axis in range(3):
        signals[_TIME_BASIS_COUNT + row + axis, sample] = weight * vector[axis]


@njit(cache=True, fastmath=True)
def _compute_arm_positions(pose: FloatArray, lengths: FloatArray) -> FloatArray:
    """Return the elbows' and wrists' positions, in torsos from the midpoint of the hips."""
    positions = np.empty((len(pose), 4, 3))
    for sample in range(len(pose)):
        trunk = get_vector(pose, sample, TRUNK)
        girdle = get_vector(pose, sample, GIRDLE)
        for upper_arm in (0, 2):
            lateral_offset = SHOULDER_WIDTH / 2 * (1 - upper_arm)
            position = combine_linear(lengths[sample, TRUNK], trunk, lateral_offset, girdle)
            for bone in (upper_arm, upper_arm + 1):
                direction = get_vector(pose, sample, bone)
                position = combine_linear(1.0, position, lengths[sample, bone], direction)
                set_vector(positions, sample, bone, position)
    return positions


@njit(cache=True, fastmath=True)
def _write_limb_signals(
    pose: FloatArray,
    velocity: FloatArray,
    speed: FloatArray,
    upper_bone: int,
    weights: FloatArray,
    signals: FloatArray,
) -> None:
    """Write two bones, their oriented triangle, the triangle that the end sweeps, and speeds."""
    for sample in range(len(pose)):
        upper = get_vector(pose, sample, upper_bone)
        lower = get_vector(pose, sample, upper_bone + 1)
        end_velocity = add(
            get_vector(velocity, sample, upper_bone), get_vector(velocity, sample, upper_bone + 1)
        )
        triangle = cross(upper, lower)
        swept_triangle = cross(combine_linear(0.5, upper, 0.5, lower), end_velocity)
        scalars = (
            weights[4] * speed[sample, upper_bone],
            weights[4] * speed[sample, upper_bone + 1],
            weights[1] * norm(triangle),
        )
        _write_vector(signals, 0, sample, weights[0], upper)
        _write_vector(signals, 3, sample, weights[0], lower)
        _write_vector(signals, 6, sample, weights[1], triangle)
        _write_vector(signals, 9, sample, weights[2], swept_triangle)
        _write_vector(signals, 12, sample, weights[3], end_velocity)
        _write_vector(signals, 15, sample, 1.0, scalars)


@njit(cache=True, fastmath=True)
def _write_channels(
    source: FloatArray, channels: tuple[int, ...], weight: float, row: int, signals: FloatArray
) -> None:
    for index, channel in enumerate(channels):
        for sample in range(len(source)):
            vector = get_vector(source, sample, channel)
            _write_vector(signals, row + 3 * index, sample, weight, vector)


@njit(cache=True, fastmath=True)
def _compute_time_basis(sample_count: int) -> FloatArray:
    basis = np.ones((_TIME_BASIS_COUNT, sample_count), np.float32)
    for sample in range(sample_count):
        phase = (2 * sample + 1) / sample_count - 1
        for row, value in enumerate((phase, np.cos(np.pi * phase), np.sin(np.pi * phase))):
            basis[1 + row, sample] = 0.35 * value
    return basis


@njit(cache=True, fastmath=True, error_model="numpy")
def _write_block(
    signals: FloatArray, time_basis: FloatArray, effort: FloatArray, out: FloatArray
) -> None:
    """Add `time_basis` and write the moments, with each sample weighted mostly by its `effort`."""
    count = len(effort)
    weights = np.sqrt(0.1 / count + 0.9 * (effort + 0.03) / (effort.sum() + 0.03 * count))
    for row in range(SIGNAL_COUNT):
        source = time_basis if row < _TIME_BASIS_COUNT else signals
        for sample in range(count):
            signals[row, sample] = source[row, sample] * weights[sample]
    write_moments(signals, out)


@njit(cache=True, fastmath=True)
def _compute_effort(speed: FloatArray, channels: tuple[int, ...]) -> FloatArray:
    effort = np.zeros(len(speed))
    for sample in range(len(speed)):
        for channel in channels:
            effort[sample] += speed[sample, channel] ** 4
    return np.sqrt(effort)


@njit(cache=True, fastmath=True)
def _write_all_blocks(
    pose: FloatArray, lengths: FloatArray, duration: float, weights: FloatArray, out: FloatArray
) -> None:
    arm_positions = _compute_arm_positions(pose, lengths)
    for sample in range(len(pose)):
        for channel in range(TRUNK, ROOT + 1):
            weight = _TRUNK_WEIGHTS[channel - TRUNK]
            set_vector(
                pose, sample, channel, scale_vector(weight, get_vector(pose, sample, channel))
            )
    velocity, speed = _compute_velocities(pose, ROOT + 1, duration)
    upper_body_effort = _compute_effort(speed, (0, 1, 2, 3, TRUNK, GIRDLE))
    whole_body_effort = _compute_effort(speed, (0, 1, 2, 3, 4, 5, 6, 7, TRUNK, GIRDLE))
    time_basis = _compute_time_basis(len(pose))
    signals = np.zeros((SIGNAL_COUNT, -(-len(pose) // 8) * 8), np.float32)  # whole SIMD registers

    for block, upper_bone in ((0, 0), (1, 2), (4, 4), (5, 6)):
        _write_limb_signals(pose, velocity, speed, upper_bone, weights, signals)
        body_effort = upper_body_effort if upper_bone < 4 else whole_body_effort
        effort = 0.6 * _compute_effort(speed, (upper_bone, upper_bone + 1)) + 0.4 * body_effort
        _write_block(signals, time_basis, effort, out[block])

    _write_channels(pose, (TRUNK, GIRDLE, ROOT), 1.0, 0, signals)
    _write_channels(velocity, (TRUNK, GIRDLE, ROOT), 0.7, 9, signals)
    _write_block(signals, time_basis, upper_body_effort, out[_TRUNK_BLOCK])

    _write_channels(arm_positions, (0, 1, 2, 3), _POSITION_WEIGHT, 0, signals)
    _write_channels(_compute_velocities(arm_positions, 4, duration)[0], (1, 3), 1.0, 12, signals)
    _write_block(signals, time_basis, upper_body_effort, out[_ARMS_BLOCK])


@njit(cache=True, nogil=True)
def describe_windows(
    times: FloatArray,
    rows: RecordArray,
    windows: FloatArray,
    is_2d: bool,
    weights: FloatArray,
    with_trajectories: bool,
) -> FloatArray:
    """Return `(windows, SIZE)` float32 descriptors; the legs' blocks are NaN if they are unseen.

    `with_trajectories` adds a block at either end: the upper body's before, and the legs' after.
    """
    first_block = int(with_trajectories)
    block_count = SIZE // BLOCK_SIZE
    moments = np.empty((len(windows), block_count, BLOCK_SIZE), np.float32)
    out = np.empty((len(windows), block_count + 2 * first_block, BLOCK_SIZE), np.float32)
    has_legs = np.empty(len(windows), np.bool_)
    for window in range(len(windows)):
        start, end = windows[window]
        bones = compute_bones(times, rows, start, end, is_2d, with_trajectories)
        duration = max(end - start, 0.1)
        has_legs[window] = bones.has_legs
        if with_trajectories:
            write_upper_body(bones, duration, is_2d, out[window, 0])
            write_legs(bones, duration, is_2d, out[window, -1])
        _write_all_blocks(bones.pose, bones.lengths, duration, weights, moments[window])
    apply_soft_logarithm(moments.reshape(-1, BLOCK_SIZE))
    for window in range(len(windows)):
        for block in range(block_count):
            weight = np.float32(_TRUNK_BLOCK_WEIGHT if block == _TRUNK_BLOCK else 1)
            for index in range(BLOCK_SIZE):
                out[window, first_block + block, index] = weight * moments[window, block, index]
        if not has_legs[window]:
            out[window, first_block + UPPER_BODY_SIZE // BLOCK_SIZE :] = np.nan
    return out.reshape(len(windows), out.shape[1] * BLOCK_SIZE)
