"""Second-moment matrices, and a fast approximation of their matrix logarithm.

A symmetric matrix is packed as its upper triangle, row after row.
"""

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.support.kernels import njit

SIGNAL_COUNT = 22
BLOCK_SIZE = SIGNAL_COUNT * (SIGNAL_COUNT + 1) // 2
KNEE_POINTS = np.array([0.03, 0.4], np.float32)
_LANE_COUNT = 64  # matrices that are inverted together, so that the compiler can use SIMD
# Unsigned, so that numba does not check for negative indices.
_ROWS, _COLUMNS = np.array(np.triu_indices(SIGNAL_COUNT), np.uint32)
_PACKED_INDICES = np.zeros((SIGNAL_COUNT, SIGNAL_COUNT), np.uint32)
_PACKED_INDICES[_ROWS, _COLUMNS] = np.arange(BLOCK_SIZE)
_PACKED_INDICES[_COLUMNS, _ROWS] = np.arange(BLOCK_SIZE)
_IDENTITY = (_ROWS == _COLUMNS).astype(np.float32)
_NORM_WEIGHTS = np.sqrt(2 - _IDENTITY)  # an off-diagonal entry stands for two


@njit(cache=True, fastmath=True)
def write_moments(signals: FloatArray, out: FloatArray) -> None:
    """Write the `(BLOCK_SIZE,)` sums of products of `(SIGNAL_COUNT, samples)` signals to `out`."""
    for index in range(BLOCK_SIZE):
        row = _ROWS[index]
        column = _COLUMNS[index]
        total = np.float32(0)
        for sample in range(signals.shape[1]):
            total += signals[row, sample] * signals[column, sample]
        out[index] = total


@njit(cache=True, fastmath=True)
def apply_soft_logarithm(matrices: FloatArray) -> None:
    """Replace each of `(n, BLOCK_SIZE)` packed matrices by its soft matrix logarithm.

    The sum of `C / (C + k)` over knee points `k` about a decade apart rises like `log(C)` between
    them. It takes one inversion a knee point, where the logarithm takes an eigendecomposition.
    """
    lanes = np.zeros((BLOCK_SIZE, _LANE_COUNT), np.float32)
    batch_size = _LANE_COUNT // len(KNEE_POINTS)
    for first in range(0, len(matrices), batch_size):
        batch = matrices[first : first + batch_size]
        for index in range(BLOCK_SIZE):
            for matrix in range(batch_size):
                value = batch[min(matrix, len(batch) - 1), index]
                for knee in range(len(KNEE_POINTS)):
                    shifted = value + KNEE_POINTS[knee] * _IDENTITY[index]
                    lanes[index, knee * batch_size + matrix] = shifted
        _invert_and_negate(lanes)
        for matrix in range(len(batch)):
            for index in range(BLOCK_SIZE):
                value = np.float32(0)
                for knee in range(len(KNEE_POINTS)):
                    negated_inverse = lanes[index, knee * batch_size + matrix]
                    value += _IDENTITY[index] + KNEE_POINTS[knee] * negated_inverse
                batch[matrix, index] = value * _NORM_WEIGHTS[index]


@njit(cache=True, fastmath=True, error_model="numpy")
def _invert_and_negate(lanes: FloatArray) -> None:
    """Apply the sweep operator to each column, which is a packed positive definite matrix."""
    lane_count = lanes.shape[1]
    pivot_row = np.empty((SIGNAL_COUNT, lane_count), np.float32)
    scaled_row = np.empty((SIGNAL_COUNT, lane_count), np.float32)
    reciprocal = np.empty(lane_count, np.float32)
    for pivot in range(SIGNAL_COUNT):
        indices = _PACKED_INDICES[pivot]
        for lane in range(lane_count):
            reciprocal[lane] = np.float32(1) / lanes[indices[pivot], lane]
        for row, index in enumerate(indices):
            for lane in range(lane_count):
                pivot_row[row, lane] = lanes[index, lane]
                scaled_row[row, lane] = lanes[index, lane] * reciprocal[lane]
        for index in range(BLOCK_SIZE):
            row = _ROWS[index]
            column = _COLUMNS[index]
            for lane in range(lane_count):
                lanes[index, lane] -= pivot_row[row, lane] * scaled_row[column, lane]
        for lane in range(lane_count):
            scaled_row[pivot, lane] = -reciprocal[lane]
        for row, index in enumerate(indices):
            for lane in range(lane_count):
                lanes[index, lane] = scaled_row[row, lane]
