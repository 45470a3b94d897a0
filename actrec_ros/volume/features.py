"""The default camera descriptor: circular moments of a person's motion volumes.

The moment of order `m` of a ring of cells is the magnitude of its `m`th harmonic about the person's
axis. It is invariant to position and heading, while the rings keep height and reach apart.
"""

import numpy as np

from actrec_ros.core.events import Side
from actrec_ros.core.hull_rows import (
    CELL_COUNT,
    GRID_SHAPE,
    HEIGHT_COUNT,
    LEVELS_M,
    RINGS_M,
    SECTOR_COUNT,
)
from actrec_ros.core.support.arrays import FloatArray, RecordArray
from actrec_ros.core.tracks import Track
from actrec_ros.volume import windows as statistics

# Each volume that is used, the orders of its moments, and their weight.
_MOMENT_BLOCKS = (
    (statistics.ENERGY, (0, 1, 2), 1.0),
    (statistics.HISTORY, (0, 1), 1.0),
    (statistics.NET_CHANGE, (0, 1), 0.6),
    (statistics.MIDPOINT_DEVIATION, (0, 1), 0.7),
    (statistics.FINAL_POSTURE, (0, 1, 2), 0.7),
    (statistics.MEAN_POSTURE, (0, 1, 2), 0.7),
    (statistics.SPEED, (0, 1), 1.5),
    (statistics.LATE_SPEED, (0, 1), 1.0),
    (statistics.ACCELERATION, (0, 1), 1.5),
)
_MOMENT_COUNT = 3 * statistics.VOLUME_COUNT * CELL_COUNT // SECTOR_COUNT
_DYNAMICS_WEIGHT = 0.8
_HEIGHT_WEIGHT = 0.4
_VERTICAL_SPEED_WEIGHT = 0.4
_PATH_WEIGHT = 0.6
_NOISE_DEVIATION = 0.21

_ANGLES = np.outer(np.arange(SECTOR_COUNT), (0, 1, 2)) * 2 * np.pi / SECTOR_COUNT
_HARMONICS = np.hstack([np.cos(_ANGLES), np.sin(_ANGLES)]).astype(np.float32) / SECTOR_COUNT
# (CELL_COUNT, 4): each cell's weight in raised hands, arms, legs and the trunk.
_PART_WEIGHTS = np.array(
    [
        np.outer(level_weights, ring_weights).repeat(SECTOR_COUNT)
        for level_weights, ring_weights in (
            (LEVELS_M > 0.4, (0.15, 0.5, 1, 1)),
            ((LEVELS_M > -0.1) & (LEVELS_M < 0.4), (0, 0.2, 1, 1)),
            (LEVELS_M < -0.1, (0, 0.2, 1, 1)),
            (np.ones(len(LEVELS_M)), (0.3, 0.15, 0, 0)),
        )
    ],
    np.float32,
).T.copy()


class MhvFeatures:
    """The `Features` of tracks of `HULL_DTYPE`."""

    partial_sizes = ()
    recent_s = 0.9

    def __init__(self) -> None:
        columns = np.arange(_MOMENT_COUNT).reshape(statistics.VOLUME_COUNT, -1, 3)
        blocks = [columns[volume][:, orders].ravel() for volume, orders, _ in _MOMENT_BLOCKS]
        block_weights = np.array([weight for _, _, weight in _MOMENT_BLOCKS], np.float32)
        self._moment_columns = np.concatenate(blocks)
        self._moment_weights = block_weights.repeat([len(block) for block in blocks])
        self.size: int = (
            len(self._moment_columns)
            + 2 * statistics.PHASE_COUNT * _PART_WEIGHTS.shape[1]
            + (statistics.KEYFRAME_COUNT + 4) * HEIGHT_COUNT
            + statistics.PATH_SIZE
        )
        self.part_size = self.size

    def describe(self, track: Track, windows: FloatArray) -> FloatArray:
        """Return `(n, size)`: the volumes' moments, the limbs' dynamics and the body's path."""
        summary = statistics.summarize_windows(*_make_kernel_arguments(track, windows))
        cell_dynamics = summary.dynamics.reshape(-1, 2 * statistics.PHASE_COUNT, CELL_COUNT)
        mean_heights = summary.heights.mean(axis=1, keepdims=True)
        heights = np.hstack([summary.heights - mean_heights, mean_heights])
        blocks = (
            (self._moment_weights, _compute_moments(summary.volumes)[:, self._moment_columns]),
            (_DYNAMICS_WEIGHT, np.sqrt(_flatten_rows(cell_dynamics @ _PART_WEIGHTS))),
            (_HEIGHT_WEIGHT, _flatten_rows(heights)),
            (_VERTICAL_SPEED_WEIGHT, np.tanh(_flatten_rows(summary.vertical_speeds) / 1.5)),
            (_PATH_WEIGHT, np.tanh(summary.paths)),
        )
        return np.hstack([weight * _compress_range(values) for weight, values in blocks])

    def measure_activity(self, track: Track, windows: FloatArray) -> FloatArray:
        """Return the `(n,)` change of the body's shape in each window."""
        return measure_hull_activity(track, windows)

    def detect_side(self, track: Track, start: float, end: float) -> Side:
        """Return `Side.UNKNOWN`: a hull does not show reliably which way a person faces."""
        return Side.UNKNOWN

    def augment(self, track: Track, random: np.random.Generator) -> Track:
        """Return the motion of a person of another height and width, from noisier masks."""
        height_scale, width_scale = random.uniform(0.9, 1.1, 2)
        frame_count = len(track.rows)
        grids = track.rows["occupancy"].reshape(-1, *GRID_SHAPE)
        grids = _make_scaling_matrix(RINGS_M, width_scale) @ grids
        grids = grids.reshape(frame_count, len(LEVELS_M), -1)
        occupancy = (_make_scaling_matrix(LEVELS_M, height_scale) @ grids).reshape(-1, CELL_COUNT)
        occupancy_std = random.uniform(0, 0.08)
        occupancy *= 1 + occupancy_std * random.standard_normal(occupancy.shape, np.float32)
        noise_m = random.normal(0, random.uniform(0, 0.008), (frame_count, 2 + HEIGHT_COUNT))
        rows = track.rows.copy()
        rows["occupancy"] = occupancy
        rows["axis"] = rows["axis"] + noise_m[:, :2]
        rows["heights"] = rows["heights"] * height_scale + noise_m[:, 2:]
        return Track(track.times, rows)


def measure_hull_activity(track: Track, windows: FloatArray) -> FloatArray:
    """Return the `(n,)` activity in `(n, 2)` `windows` of a track of `HULL_DTYPE`; noise is < 1."""
    arguments = _make_kernel_arguments(track, windows)
    return statistics.compute_occupancy_deviation(*arguments) / _NOISE_DEVIATION


def _make_kernel_arguments(
    track: Track, windows: FloatArray
) -> tuple[FloatArray, RecordArray, FloatArray]:
    """Return the times, rows and windows in the one layout that the kernels are compiled for."""
    times = np.ascontiguousarray(track.times, float)
    return times, np.ascontiguousarray(track.rows), np.ascontiguousarray(windows, float)


def _compute_moments(volumes: FloatArray) -> FloatArray:
    """Return the mean, and the magnitudes of two harmonics, of each ring of each volume."""
    components = _HARMONICS.T @ volumes.reshape(-1, SECTOR_COUNT).T
    moments: FloatArray = np.sqrt(components[:3] ** 2 + components[3:] ** 2)
    moments[0] = components[0]
    return moments.T.reshape(len(volumes), _MOMENT_COUNT)


def _flatten_rows(values: FloatArray) -> FloatArray:
    return values.reshape(len(values), values.shape[1] * values.shape[2])


def _compress_range(values: FloatArray) -> FloatArray:
    """Take a soft square root, so that a hand's motion is not lost beside a trunk's."""
    return np.asarray(np.copysign(np.sqrt(np.abs(values) + 0.01) - 0.1, values))


def _make_scaling_matrix(knots: FloatArray, factor: float) -> FloatArray:
    """Return the matrix that moves the value at each knot to `factor` times the knot's position."""
    weights = [np.interp(factor * knots, knots, unit) for unit in np.eye(len(knots))]
    return np.array(weights, np.float32)
