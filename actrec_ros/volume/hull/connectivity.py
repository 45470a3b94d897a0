"""The connectivity of a hull's voxels, in space and from frame to frame."""

from typing import NamedTuple

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.volume.hull.bits import BLOCK_SIDE, count_bits, find_lowest_bit, kernel
from actrec_ros.volume.hull.carving import Hull
from actrec_ros.volume.hull.space import WorkingVolume

UNASSIGNED = -1  # in an integer array of owner indices, for a block without an owner
# For x, y and z: the distance between the bits of adjacent voxels, and a block's first layer.
_BIT_STRIDES = (16, 4, 1)
_FIRST_LAYER_MASKS = (0xFFFF, 0x000F000F000F000F, 0x1111111111111111)


class Lattice(NamedTuple):
    """Flattened arrays with a cell for each block, and a border of empty cells.

    They persist between frames, because only the few cells of a hull are written and cleared.
    """

    origin: IntArray
    strides: IntArray
    hull_rows: IntArray  # 1 + the block's row in the current hull, or 0
    previous_bits: IntArray
    previous_owners: IntArray  # the track number of the block's owner in the previous frame, or 0


class BlockCentroids(NamedTuple):
    """The centroid and the volume of the voxels in each block of a hull."""

    positions: FloatArray  # (n, 3) in metres
    volumes_m3: FloatArray  # (n,)


def make_lattice(volume: WorkingVolume) -> Lattice:
    """Return an empty lattice that covers `volume`."""
    shape = np.array([*volume.floor.shape, volume.layer_count]) + 2
    return Lattice(
        np.array([*volume.corner, 0], np.int64) - 1,
        np.array([shape[1] * shape[2], shape[2], 1]),
        np.zeros(shape.prod(), np.int32),
        np.zeros(shape.prod(), np.int64),
        np.zeros(shape.prod(), np.int64),
    )


@kernel
def compute_cell_indices(lattice: Lattice, blocks: IntArray) -> IntArray:
    """Return the `(n,)` indices in the lattice's arrays of `(n, 3)` blocks."""
    cells = np.zeros(len(blocks), np.int64)
    for row in range(len(blocks)):
        for axis in range(3):
            cells[row] += (blocks[row, axis] - lattice.origin[axis]) * lattice.strides[axis]
    return cells


@kernel
def _get_first_layer(bits: int, axis: int) -> int:
    return bits & _FIRST_LAYER_MASKS[axis]


@kernel
def _get_last_layer(bits: int, axis: int) -> int:
    return bits >> 3 * _BIT_STRIDES[axis] & _FIRST_LAYER_MASKS[axis]


@kernel
def has_shared_face(lower_bits: int, upper_bits: int, axis: int) -> bool:
    """Return whether voxels of two blocks that are consecutive along `axis` share a face."""
    return (_get_last_layer(lower_bits, axis) & _get_first_layer(upper_bits, axis)) != 0


@kernel
def filter_connected(
    hull: Hull, lattice: Lattice, previous_cells: IntArray
) -> tuple[Hull, IntArray]:
    """Keep the voxels with two neighbours, of the six in space and itself in the previous frame.

    Return the filtered hull, and the cells to pass as `previous_cells` for the next frame.
    """
    cells = compute_cell_indices(lattice, hull.blocks)
    kept = np.zeros_like(hull.bits)
    hull_rows = lattice.hull_rows
    hull_rows[cells] = np.arange(1, len(cells) + 1)
    for row, cell in enumerate(cells):
        bits = hull.bits[row]
        has_one = lattice.previous_bits[cell]
        has_two = 0
        for axis in range(3):
            stride = _BIT_STRIDES[axis]
            first_layer = _FIRST_LAYER_MASKS[axis]
            last_layer = first_layer << 3 * stride
            lower_row = hull_rows[cell - lattice.strides[axis]]
            upper_row = hull_rows[cell + lattice.strides[axis]]
            below = bits << stride & ~first_layer
            above = bits >> stride & ~last_layer
            if lower_row:
                below |= _get_last_layer(hull.bits[lower_row - 1], axis)
            if upper_row:
                above |= _get_first_layer(hull.bits[upper_row - 1], axis) << 3 * stride
            has_two |= has_one & (below | above) | below & above
            has_one |= below | above
        kept[row] = bits & has_two
    hull_rows[cells] = 0
    lattice.previous_bits[previous_cells] = 0
    lattice.previous_bits[cells] = hull.bits
    rows = np.flatnonzero(kept)
    return Hull(hull.blocks[rows], kept[rows], hull.slots[rows], hull.leaves[rows]), cells


@kernel
def compute_block_centroids(hull: Hull, voxel_m: float) -> BlockCentroids:
    """Return the centroid and the volume of each block's voxels."""
    positions = np.empty((len(hull.bits), 3))
    volumes_m3 = np.empty(len(hull.bits))
    for row, bits in enumerate(hull.bits):
        voxel_count = count_bits(bits)
        for axis in range(3):
            moment = 0
            for layer in range(1, BLOCK_SIDE):
                layer_mask = _FIRST_LAYER_MASKS[axis] << layer * _BIT_STRIDES[axis]
                moment += layer * count_bits(bits & layer_mask)
            start = BLOCK_SIDE * hull.blocks[row, axis]
            positions[row, axis] = (start + moment / voxel_count + 0.5) * voxel_m
        volumes_m3[row] = voxel_count * voxel_m**3
    return BlockCentroids(positions, volumes_m3)


@kernel
def extract_voxels(
    hull: Hull, owners: IntArray, owner: int
) -> tuple[IntArray, float, float, float]:
    """Return the `(n, 3)` voxels of the blocks whose entry in `owners` is `owner`.

    Also return their mean x, their mean y and their top, in voxels.
    """
    voxels = np.empty((64 * np.count_nonzero(owners == owner), 3), np.int16)
    voxel_count = sum_x = sum_y = top = 0
    for row in range(len(owners)):
        bits = hull.bits[row] if owners[row] == owner else 0
        x0 = BLOCK_SIDE * hull.blocks[row, 0]
        y0 = BLOCK_SIDE * hull.blocks[row, 1]
        z0 = BLOCK_SIDE * hull.blocks[row, 2]
        while bits:
            bit = find_lowest_bit(bits)
            bits &= bits - 1
            x = x0 + (bit >> 4)
            y = y0 + (bit >> 2 & 3)
            z = z0 + (bit & 3)
            index = np.uint64(voxel_count)
            voxels[index, 0] = x
            voxels[index, 1] = y
            voxels[index, 2] = z
            voxel_count += 1
            sum_x += x
            sum_y += y
            top = max(top, z)
    mean_x = sum_x / voxel_count + 0.5
    mean_y = sum_y / voxel_count + 0.5
    return voxels[:voxel_count].copy(), mean_x, mean_y, top + 1.0
