"""Statistics of each cell, and of the whole body, over windows of time.

A cell's motion energy is the range of its occupancy. Its motion history is that range over the
window's last `s` seconds, averaged over `s`. For binary occupancy, these are the paper's MEV and
MHV. Tracks are resampled at uniform steps, so the frame rate does not matter.
"""

from typing import NamedTuple

import numpy as np

from actrec_ros.core.hull_rows import CELL_COUNT, HEIGHT_COUNT, LEVELS_M, SECTOR_COUNT
from actrec_ros.core.support.arrays import FloatArray, RecordArray
from actrec_ros.core.support.kernels import njit

VOLUME_COUNT = 9
(
    ENERGY,
    HISTORY,
    NET_CHANGE,
    MIDPOINT_DEVIATION,
    FINAL_POSTURE,
    MEAN_POSTURE,
    SPEED,
    LATE_SPEED,
    ACCELERATION,
) = range(VOLUME_COUNT)
PHASE_COUNT = 5  # the quarters of a window, and its last `_FINAL_PHASE_S`
KEYFRAME_COUNT = 7
PATH_SIZE = 3 + 2 * (KEYFRAME_COUNT // 2)

_STEP_S = 0.1
_MIN_STEP_COUNT = 6
_MAX_STEP_COUNT = 600
_FINAL_PHASE_S = 0.55
_SWING_STEP_COUNT = 6
# Mask noise is worst in the trunk and at the feet, and a small wave shows only high and far out.
_ACTIVITY_WEIGHTS = np.outer(np.where(LEVELS_M > 0.3, 2, 1), (0, 0.5, 2, 4)).repeat(SECTOR_COUNT)


class WindowStatistics(NamedTuple):
    """The float32 statistics of `n` windows."""

    volumes: FloatArray  # (n, VOLUME_COUNT, CELL_COUNT)
    dynamics: FloatArray  # (n, PHASE_COUNT, 2, CELL_COUNT): the mean squared speed and swing
    heights: FloatArray  # (n, KEYFRAME_COUNT, HEIGHT_COUNT) in metres
    vertical_speeds: FloatArray  # (n, 3, HEIGHT_COUNT) in m/s
    paths: FloatArray  # (n, PATH_SIZE)


class _Samples(NamedTuple):
    """The fields of `HULL_DTYPE` at uniform steps of time."""

    occupancy: FloatArray
    axis: FloatArray
    heights: FloatArray


@njit(cache=True, fastmath=True, nogil=True)
def summarize_windows(
    times: FloatArray, rows: RecordArray, windows: FloatArray
) -> WindowStatistics:
    """Return the statistics of `(n, 2)` `windows`, in seconds, of a track of `HULL_DTYPE`."""
    window_count = len(windows)
    volumes = np.zeros((window_count, VOLUME_COUNT, CELL_COUNT), np.float32)
    dynamics = np.zeros((window_count, PHASE_COUNT, 2, CELL_COUNT), np.float32)
    heights = np.zeros((window_count, KEYFRAME_COUNT, HEIGHT_COUNT), np.float32)
    vertical_speeds = np.zeros((window_count, 3, HEIGHT_COUNT), np.float32)
    paths = np.zeros((window_count, PATH_SIZE), np.float32)
    for index in range(window_count):
        start = windows[index, 0]
        end = windows[index, 1]
        step_count = _count_steps(end - start)
        lag_s = 2 * max(end - start, 0.1) / step_count  # Speeds are differences over two steps.
        samples = _resample_rows(times, rows, start, end, step_count)
        keyframes = _resample_rows(times, rows, start, end, KEYFRAME_COUNT - 1)
        _fill_volumes(volumes[index], samples.occupancy, lag_s)
        _fill_dynamics(dynamics[index], samples.occupancy, lag_s)
        _fill_vertical_speeds(vertical_speeds[index], samples.heights, lag_s)
        _fill_path(paths[index], samples.axis, keyframes.axis, lag_s)
        for keyframe in range(KEYFRAME_COUNT):
            for height in range(HEIGHT_COUNT):
                heights[index, keyframe, height] = keyframes.heights[keyframe, height]
    return WindowStatistics(volumes, dynamics, heights, vertical_speeds, paths)


@njit(cache=True, fastmath=True, nogil=True)
def compute_occupancy_deviation(
    times: FloatArray, rows: RecordArray, windows: FloatArray
) -> FloatArray:
    """Return the `(n,)` weighted standard deviation of the occupancy in `(n, 2)` `windows`."""
    variances = np.zeros(len(windows))
    for index in range(len(windows)):
        start = windows[index, 0]
        end = windows[index, 1]
        occupancy = _resample_rows(times, rows, start, end, _count_steps(end - start)).occupancy
        for cell in range(CELL_COUNT):
            if _ACTIVITY_WEIGHTS[cell]:
                variances[index] += _ACTIVITY_WEIGHTS[cell] * occupancy[:, cell].var()
    return np.sqrt(variances)


@njit(cache=True)
def _count_steps(duration_s: float) -> int:
    return min(max(int(duration_s / _STEP_S + 0.5), _MIN_STEP_COUNT), _MAX_STEP_COUNT)


@njit(cache=True, fastmath=True)
def _resample_rows(
    times: FloatArray, rows: RecordArray, start: float, end: float, step_count: int
) -> _Samples:
    """Return `step_count + 1` samples from `start` to `end`, using no frame later than `end`."""
    last = max(int(np.searchsorted(times, end + 1e-9, side="right")) - 1, 0)
    before = min(max(int(np.searchsorted(times, start)) - 1, 0), last)
    occupancy = np.empty((step_count + 1, CELL_COUNT), np.float32)
    axis = np.empty((step_count + 1, 2), np.float32)
    heights = np.empty((step_count + 1, HEIGHT_COUNT), np.float32)
    for step in range(step_count + 1):
        time = start + (end - start) * step / step_count
        while before < last and times[before + 1] <= time:
            before += 1
        after = min(before + 1, last)
        interval_s = max(times[after] - times[before], 1e-9)
        fraction = np.float32(min(max((time - times[before]) / interval_s, 0.0), 1.0))
        _interpolate(occupancy[step], rows[before]["occupancy"], rows[after]["occupancy"], fraction)
        _interpolate(axis[step], rows[before]["axis"], rows[after]["axis"], fraction)
        _interpolate(heights[step], rows[before]["heights"], rows[after]["heights"], fraction)
    return _Samples(occupancy, axis, heights)


@njit(cache=True, fastmath=True)
def _interpolate(
    output: FloatArray, first: FloatArray, second: FloatArray, fraction: np.float32
) -> None:
    for index in range(len(output)):
        output[index] = first[index] + fraction * (second[index] - first[index])


@njit(cache=True, fastmath=True)
def _fill_volumes(volumes: FloatArray, occupancy: FloatArray, lag_s: float) -> None:
    count = len(occupancy)
    minimum = occupancy[-1].copy()
    maximum = occupancy[-1].copy()
    for step in range(count - 2, -1, -1):
        for cell in range(CELL_COUNT):
            minimum[cell] = -_select_larger(-minimum[cell], -occupancy[step, cell])
            maximum[cell] = _select_larger(maximum[cell], occupancy[step, cell])
            volumes[HISTORY, cell] += maximum[cell] - minimum[cell]
    for step in range(count):
        previous = max(step - 1, 0)
        recency = np.float32((step / (count - 1)) ** 3)
        for cell in range(CELL_COUNT):
            value = occupancy[step, cell]
            volumes[MEAN_POSTURE, cell] += value
            volumes[LATE_SPEED, cell] += recency * abs(value - occupancy[previous, cell])
    for step in range(2, count):
        for cell in range(CELL_COUNT):
            volumes[SPEED, cell] += abs(occupancy[step, cell] - occupancy[step - 2, cell])
    for step in range(4, count):
        for cell in range(CELL_COUNT):
            middle = occupancy[step - 2, cell]
            curvature = occupancy[step, cell] - middle + occupancy[step - 4, cell] - middle
            volumes[ACCELERATION, cell] += abs(curvature)
    for cell in range(CELL_COUNT):
        volumes[ENERGY, cell] = maximum[cell] - minimum[cell]
        volumes[HISTORY, cell] /= count - 1
        volumes[NET_CHANGE, cell] = occupancy[count - 1, cell] - occupancy[0, cell]
        volumes[MIDPOINT_DEVIATION, cell] = occupancy[(count - 1) // 2, cell] - occupancy[0, cell]
        volumes[MIDPOINT_DEVIATION, cell] -= volumes[NET_CHANGE, cell] / 2
        volumes[FINAL_POSTURE, cell] = occupancy[count - 1, cell]
        volumes[MEAN_POSTURE, cell] /= count
        volumes[LATE_SPEED, cell] *= 8 / (count - 1)
        volumes[SPEED, cell] *= 0.2 / lag_s / (count - 2)
        volumes[ACCELERATION, cell] *= 0.5 / (count - 4)


@njit(cache=True, fastmath=True)
def _fill_dynamics(dynamics: FloatArray, occupancy: FloatArray, lag_s: float) -> None:
    """Write each cell's mean squared speed and swing in each phase.

    A swing is how far a cell's occupancy went outside the range between its current and an earlier
    value. A waving hand has one, and a rising hand does not.
    """
    step_count = len(occupancy) - 1
    sample_counts = np.zeros(PHASE_COUNT, np.float32)
    swing = np.empty(CELL_COUNT, np.float32)
    speed_scale = np.float32(0.2 / lag_s)
    for step in range(2, step_count + 1):
        first_step = max(step - _SWING_STEP_COUNT, 0)
        current = occupancy[step]
        lagged = occupancy[step - 2]
        first = occupancy[first_step]
        swing[:] = 0
        for middle_step in range(first_step + 1, step):
            for cell in range(CELL_COUNT):
                path_length = abs(occupancy[middle_step, cell] - first[cell])
                path_length += abs(occupancy[middle_step, cell] - current[cell])
                overshoot = np.float32(0.5) * (path_length - abs(current[cell] - first[cell]))
                swing[cell] = _select_larger(swing[cell], overshoot)
        quarter = min(4 * (step - 2) // (step_count - 1), 3)
        is_final = (step_count - step) * lag_s / 2 < _FINAL_PHASE_S
        for phase in range(PHASE_COUNT):
            if phase == quarter or (is_final and phase == PHASE_COUNT - 1):
                sample_counts[phase] += 1
                speeds = dynamics[phase, 0]
                swings = dynamics[phase, 1]
                for cell in range(CELL_COUNT):
                    speeds[cell] += (speed_scale * (current[cell] - lagged[cell])) ** 2
                    swings[cell] += swing[cell] ** 2
    for phase in range(PHASE_COUNT):
        dynamics[phase] *= np.float32(1) / sample_counts[phase]


@njit(cache=True, fastmath=True)
def _fill_vertical_speeds(speeds: FloatArray, heights: FloatArray, lag_s: float) -> None:
    """Write the maximum upward, the maximum downward and the mean speed of each height."""
    for step in range(2, len(heights)):
        for height in range(HEIGHT_COUNT):
            velocity = (heights[step, height] - heights[step - 2, height]) / lag_s
            speeds[0, height] = max(speeds[0, height], velocity)
            speeds[1, height] = max(speeds[1, height], -velocity)
            speeds[2, height] += abs(velocity) / (len(heights) - 2)


@njit(cache=True, fastmath=True)
def _fill_path(path: FloatArray, axis: FloatArray, keyframe_axis: FloatArray, lag_s: float) -> None:
    """Write the mean, maximum and minimum speed, then distances from the start and to the end."""
    path[2] = 1e9
    for step in range(2, len(axis)):
        speed = _measure_distance(axis[step], axis[step - 2]) / lag_s
        path[0] += speed / (len(axis) - 2)
        path[1] = max(path[1], speed / 2)
        path[2] = min(path[2], speed * 2)
    for keyframe in range(2, KEYFRAME_COUNT, 2):
        path[1 + keyframe] = 1.5 * _measure_distance(keyframe_axis[keyframe], keyframe_axis[0])
        path[2 + keyframe] = 1.5 * _measure_distance(keyframe_axis[keyframe - 1], keyframe_axis[-1])


@njit(cache=True, fastmath=True)
def _measure_distance(first: FloatArray, second: FloatArray) -> float:
    distance: float = np.hypot(first[0] - second[0], first[1] - second[1])
    return distance


@njit(cache=True, fastmath=True)
def _select_larger(first: float, second: float) -> float:
    """Return what `max` would, without its NaN check, which prevents vectorisation."""
    return first if first > second else second
