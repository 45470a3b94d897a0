"""Bit-packed voxels and pixels, 64 to an integer, and the decorators of the kernels that use them.

A block is 4 x 4 x 4 voxels, with voxel (x, y, z) at bit `16 * x + 4 * y + z`. A tile is 8 x 8
pixels, with pixel (column, row) at bit `8 * row + column`. Words are signed, because numba turns a
mix of signed and unsigned integers into floats.
"""

from collections.abc import Callable
from typing import cast

from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic
from numba.np.unsafe import ndarray

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.support.kernels import njit

BLOCK_SIDE = 4
TILE_SIDE = 8

kernel = njit(cache=True, error_model="numpy")
inlined_kernel = njit(forceinline=True, error_model="numpy")


def _generate_population_count(typing_context: object, word: object) -> tuple[object, object]:
    """Return the signature and the code generator of LLVM's `ctpop`, as `intrinsic` requires."""
    return types.int64(types.int64), lambda _, builder, __, words: builder.ctpop(words[0])


# Intrinsics can be called only from kernels, with the signatures that the casts state.
count_bits = cast(Callable[[int], int], intrinsic(_generate_population_count))
find_lowest_bit = cast(Callable[[int], int], trailing_zeros)
to_fixed_tuple = cast(Callable[[FloatArray, int], tuple[float, ...]], ndarray.to_fixed_tuple)
