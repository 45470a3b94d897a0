"""Restores the voxels that a hole in one camera's mask has carved out of a body.

Tolerating one rejecting camera everywhere would inflate every body and create phantom volumes. So a
single rejection is overruled only where there is evidence of a hole: the other cameras agree on
foreground that no voxel explains, or the hull continues both below and above.
"""

import cv2
import numpy as np

from actrec_ros.core.support.arrays import BoolArray, IntArray
from actrec_ros.volume.hull.bits import BLOCK_SIDE, count_bits, find_lowest_bit, kernel
from actrec_ros.volume.hull.carving import Carver, Hull, ProjectionCache, sample_block
from actrec_ros.volume.hull.coverage import Coverage

_MAX_GAP_HEIGHT_M = 0.65
_MIN_GAP_AREA_M2 = 0.006
_MIN_HOLE_VOXELS = 4
_HOLE_MARGIN = np.ones((5, 3), np.uint8)
_PINHOLE_RADIUS_PX = 2
_LEFT_COLUMN_MASK = 0x0101010101010101  # of a tile
_BOTTOM_LAYER_MASK = 0x1111111111111111  # of a block


def fill_holes(carver: Carver, coverage: Coverage) -> Hull:
    """Return the hull of `coverage`, which `carver` has just carved, as if no mask had holes."""
    atlas = carver.atlas
    cameras = carver.active_cameras
    volume = carver.volume
    hull = coverage.hull
    slots = carver.allocate_slots(carver.find_leaves_on(coverage.unexplained_tiles))
    is_hole = _find_hole_tiles(atlas, coverage.unexplained_tiles, carver.cache, cameras, slots)
    if is_hole.any():
        atlas[1:][cv2.dilate(is_hole.view(np.uint8), _HOLE_MARGIN)[1:] > 0] = -1
        hull = carver.carve()
    leaves, bits = _find_vertical_gaps(hull, volume.leaf_above, volume.layer_count, volume.voxel_m)
    gaps = Hull(volume.octree.blocks[leaves], bits, carver.allocate_slots(leaves), leaves)
    return _fill_gaps(hull, gaps, atlas, carver.cache, cameras)


@kernel
def close_pinholes(atlas: IntArray) -> None:
    """Fill gaps of a few pixels in place; each would carve a flickering tunnel through a body."""
    column_count = atlas.shape[1]
    right_column_mask = _LEFT_COLUMN_MASK << 7
    tiles = atlas.ravel()[column_count:]
    # Shifted views of padded buffers give each tile's four neighbours without a bounds check.
    vertical_buffer = np.zeros(atlas.size + column_count, np.int64)
    above = vertical_buffer[: len(tiles)]
    widened = vertical_buffer[column_count:]
    below = vertical_buffer[2 * column_count :]
    horizontal_buffer = np.zeros(len(tiles) + 2, np.int64)
    left = horizontal_buffer[:-2]
    current = horizontal_buffer[1:-1]
    right = horizontal_buffer[2:]
    for index in range(len(tiles)):
        current[index] = tiles[index]
    # Dilate the foreground, then the background.
    for step in range(2 * _PINHOLE_RADIUS_PX):
        for index in range(len(tiles)):
            tile = current[index]
            shifted_right = tile << 1 & ~_LEFT_COLUMN_MASK | left[index] >> 7 & _LEFT_COLUMN_MASK
            shifted_left = tile >> 1 & ~right_column_mask | right[index] << 7 & right_column_mask
            widened[index] = tile | shifted_right | shifted_left
        inversion = -1 if (step + 1) % _PINHOLE_RADIUS_PX == 0 else 0
        for index in range(len(tiles)):
            tile = widened[index]
            shifted_down = tile << 8 | above[index] >> 56 & 255
            shifted_up = tile >> 8 & (1 << 56) - 1 | below[index] << 56
            current[index] = (tile | shifted_down | shifted_up) ^ inversion
    for index in range(len(tiles)):
        tiles[index] = current[index]


@kernel
def _find_single_rejections(
    tiles: IntArray, cache: ProjectionCache, cameras: IntArray, slot: int, rejected: IntArray
) -> int:
    """Return the voxels of a block that exactly one camera rejects and at least two accept.

    The bits that each of `cameras` rejects are written into `rejected`.
    """
    rejected_once = rejected_twice = accepted_once = accepted_twice = 0
    for index, camera in enumerate(cameras):
        accepted = sample_block(tiles, cache.addresses, slot, camera)
        rejected[index] = cache.visible_bits[slot, camera] & ~accepted
        rejected_twice |= rejected_once & rejected[index]
        rejected_once |= rejected[index]
        accepted_twice |= accepted_once & accepted
        accepted_once |= accepted
    return rejected_once & ~rejected_twice & accepted_twice


@kernel
def _find_hole_tiles(
    atlas: IntArray,
    unexplained_atlas: IntArray,
    cache: ProjectionCache,
    cameras: IntArray,
    slots: IntArray,
) -> BoolArray:
    """Return the tiles that alone reject several voxels which would explain two other views."""
    tiles = atlas.ravel()
    unexplained_tiles = unexplained_atlas.ravel()
    votes = np.zeros(atlas.size, np.int32)
    rejected = np.zeros(len(cameras), np.int64)
    for slot in slots:
        needed_once = needed_twice = 0
        for camera in cameras:
            needed = sample_block(unexplained_tiles, cache.addresses, slot, camera)
            needed_twice |= needed_once & needed
            needed_once |= needed
        if needed_twice:
            needed_twice &= _find_single_rejections(tiles, cache, cameras, slot, rejected)
            for index, camera in enumerate(cameras):
                bits = rejected[index] & needed_twice
                while bits:
                    votes[cache.addresses[slot, camera, find_lowest_bit(bits)] >> 6] += 1
                    bits &= bits - 1
    return (votes >= _MIN_HOLE_VOXELS).reshape(atlas.shape)


@kernel
def _find_vertical_gaps(
    hull: Hull, leaf_above: IntArray, layer_count: int, voxel_m: float
) -> tuple[IntArray, IntArray]:
    """Return the leaves, and their voxel bits, that lie between two solid parts of the hull."""
    bits = hull.bits
    solid_columns = bits & bits >> 1 & bits >> 2 & bits >> 3 & _BOTTOM_LAYER_MASK
    gap_leaves = [np.int64(0)][:0]  # an empty list whose type numba can infer
    gap_bits = [np.int64(0)][:0]
    path = np.empty(int(_MAX_GAP_HEIGHT_M / (BLOCK_SIDE * voxel_m)) + 2, np.int64)
    for row in range(len(bits)):
        leaf = hull.leaves[row]
        open_columns = solid_columns[row]
        for step in range(min(len(path), layer_count - 1 - hull.blocks[row, 2])):
            if count_bits(open_columns) * voxel_m**2 < _MIN_GAP_AREA_M2:
                break
            leaf = path[step] = leaf_above[leaf]
            upper_row = min(np.searchsorted(hull.leaves, leaf), len(bits) - 1)
            is_occupied = hull.leaves[upper_row] == leaf
            closed_columns = open_columns & solid_columns[upper_row] if is_occupied else 0
            if count_bits(closed_columns) * voxel_m**2 >= _MIN_GAP_AREA_M2:
                for gap_leaf in path[:step]:
                    gap_leaves.append(gap_leaf)
                    gap_bits.append(np.int64(closed_columns * 0b1111))
            open_columns &= ~closed_columns
    return np.array(gap_leaves), np.array(gap_bits)


@kernel
def _fill_gaps(
    hull: Hull, gaps: Hull, atlas: IntArray, cache: ProjectionCache, cameras: IntArray
) -> Hull:
    """Return `hull` merged with those voxels of `gaps` that a single camera rejects."""
    rejected = np.zeros(len(cameras), np.int64)
    blocks = np.concatenate((hull.blocks, gaps.blocks))
    bits = np.concatenate((hull.bits, gaps.bits))
    slots = np.concatenate((hull.slots, gaps.slots))  # `gaps` has none if the cache was full
    leaves = np.concatenate((hull.leaves, gaps.leaves))
    for row in range(len(hull.bits), len(slots)):
        bits[row] &= _find_single_rejections(atlas.ravel(), cache, cameras, slots[row], rejected)
    rows = np.argsort(leaves[: len(slots)], kind="mergesort")
    row_count = 0
    for row in rows:
        if row_count and leaves[rows[row_count - 1]] == leaves[row]:
            bits[rows[row_count - 1]] |= bits[row]
        elif bits[row]:
            rows[row_count] = row
            row_count += 1
    rows = rows[:row_count]
    return Hull(blocks[rows], bits[rows], slots[rows], leaves[rows])
