"""Matrix products for the few windows that are scored at each tick."""

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.support.kernels import njit

_MAX_KERNEL_ROWS = 64


def multiply_matrices(rows: FloatArray, matrix: FloatArray) -> FloatArray:
    """Return `rows @ matrix`.

    For a few rows, BLAS spends longer on repacking the matrix than on the product, and leaves a
    pool of threads spinning afterwards.
    """
    # The kernel checks no bounds, so NumPy gets mismatched shapes and raises the error.
    shapes_match = rows.ndim == matrix.ndim == 2 and rows.shape[1] == len(matrix)
    if not shapes_match or len(rows) > _MAX_KERNEL_ROWS:
        return rows @ matrix
    return _multiply_few_rows(np.ascontiguousarray(rows, "f4"), np.ascontiguousarray(matrix, "f4"))


@njit(cache=True, nogil=True, fastmath={"contract"})
def _multiply_few_rows(rows: FloatArray, matrix: FloatArray) -> FloatArray:
    """Read `matrix` once, in blocks of eight rows."""
    result = np.zeros((len(rows), matrix.shape[1]), np.float32)
    blocked_count = len(matrix) // 8 * 8
    for first in range(0, blocked_count, 8):
        block = matrix[first : first + 8]
        for row in range(len(rows)):
            # Local copies stay in registers, and let the compiler vectorise the inner loop.
            a0 = rows[row, first]
            a1 = rows[row, first + 1]
            a2 = rows[row, first + 2]
            a3 = rows[row, first + 3]
            a4 = rows[row, first + 4]
            a5 = rows[row, first + 5]
            a6 = rows[row, first + 6]
            a7 = rows[row, first + 7]
            for column in range(result.shape[1]):
                total = result[row, column] + a0 * block[0, column] + a1 * block[1, column]
                total = total + a2 * block[2, column] + a3 * block[3, column]
                total = total + a4 * block[4, column] + a5 * block[5, column]
                result[row, column] = total + a6 * block[6, column] + a7 * block[7, column]
    for index in range(blocked_count, len(matrix)):
        for row in range(len(rows)):
            for column in range(result.shape[1]):
                result[row, column] += rows[row, index] * matrix[index, column]
    return result
