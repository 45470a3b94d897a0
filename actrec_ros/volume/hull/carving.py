"""Shape from silhouettes, coarse to fine, so that empty floor costs almost no time."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from actrec_ros.core.support.arrays import ImageArray, IntArray
from actrec_ros.volume.hull.bits import BLOCK_SIDE, TILE_SIDE, count_bits, find_lowest_bit, kernel
from actrec_ros.volume.hull.space import (
    LEVEL_COUNT,
    CameraArrays,
    Octree,
    WorkingVolume,
    project_block,
)

MAX_NOISE_PIXELS = 3  # a tile with no more foreground than this is cleared
_MAX_HULL_M3 = 55.0
_MAX_SLOT_COUNT = 2**17


class Hull(NamedTuple):
    """The occupied blocks of a visual hull, ordered by octree leaf."""

    blocks: IntArray  # (n, 3), on the room's lattice
    bits: IntArray  # (n,), a bit for each voxel
    slots: IntArray  # (n,), in the ProjectionCache
    leaves: IntArray  # (n,)


class ProjectionCache(NamedTuple):
    """The atlas addresses of the voxels of recently used blocks. Its size is fixed."""

    slot_of_leaf: IntArray  # (leaves,); slots count from 1, and 0 is a cache miss
    addresses: IntArray  # (slots, cameras, 64)
    visible_bits: IntArray  # (slots, cameras)
    used_slot_count: IntArray  # (1,), an array so that kernels can update it


class Carver:
    """Turns masks into the voxels that at least two cameras see, and none sees as background.

    `atlas` holds all masks as `(rows, columns)` tiles. `active_cameras` are the indices of the
    cameras that carve.
    """

    def __init__(self, volume: WorkingVolume) -> None:
        self.volume = volume
        leaf_count = len(volume.octree.blocks)
        camera_count = len(volume.cameras)
        max_block_count = int(_MAX_HULL_M3 / (BLOCK_SIDE * volume.voxel_m) ** 3)
        slot_count = 1 + min(leaf_count, max_block_count, _MAX_SLOT_COUNT)
        self.cache = ProjectionCache(
            np.zeros(leaf_count, np.int32),
            np.empty((slot_count, camera_count, 64), np.uint32),
            np.empty((slot_count, camera_count), np.int64),
            np.zeros(1, np.int64),
        )
        row_count = volume.camera_arrays.first_rows[-1]
        column_count = volume.camera_arrays.column_count
        self.atlas = np.zeros((row_count, column_count), np.int64)
        self.active_cameras = np.zeros(0, np.int64)
        self._mask_sums = np.zeros((row_count + 1, column_count + 1), np.int32)
        self._target_sums = np.zeros_like(self._mask_sums)

    def load_masks(self, masks: Sequence[ImageArray | None]) -> None:
        """Pack each camera's `(h, w)` mask, non-zero for people; None deactivates a camera."""
        active = [index for index, mask in enumerate(masks) if mask is not None]
        self.active_cameras = np.array(active, np.int64)
        first_rows = self.volume.camera_arrays.first_rows
        for index, (camera, mask) in enumerate(zip(self.volume.cameras, masks, strict=True)):
            tiles = self.atlas[first_rows[index] : first_rows[index + 1]]
            if mask is None:
                tiles[:] = 0
            else:
                _pack_tiles(_convert_to_words(mask, camera.width, camera.height), tiles)

    def find_leaves_on(self, target_tiles: IntArray) -> IntArray:
        """Return the leaves that two cameras see on `target_tiles`, and at most one rejects.

        `target_tiles` has the atlas's shape, and is non-zero for a target.
        """
        _compute_summed_area(target_tiles, self._target_sums)
        octree = self.volume.octree
        return _search_octree(octree, self._mask_sums, self._target_sums, self.active_cameras, 1)

    def allocate_slots(self, leaves: IntArray) -> IntArray:
        """Return the slots of `leaves` without evicting any; empty if the cache has no room."""
        volume = self.volume
        return _lookup_slots(volume.octree, volume.camera_arrays, self.cache, leaves, False)

    def carve(self) -> Hull:
        """Return the hull of the masks in the atlas."""
        octree = self.volume.octree
        _compute_summed_area(self.atlas, self._mask_sums)
        leaves = _search_octree(octree, self._mask_sums, self._mask_sums, self.active_cameras, 0)
        slots = _lookup_slots(octree, self.volume.camera_arrays, self.cache, leaves, True)
        bits = _intersect_views(self.atlas, self.cache, slots, self.active_cameras)
        occupied = np.flatnonzero(bits != 0)
        leaves = leaves[occupied]
        return Hull(octree.blocks.take(leaves, 0), bits[occupied], slots[occupied], leaves)


def _convert_to_words(mask: ImageArray, width: int, height: int) -> IntArray:
    """Return `mask` at the working size, padded to whole tiles, as words of eight pixels."""
    if mask.shape != (height, width):
        mask = np.asarray(cv2.resize(mask, (width, height), interpolation=cv2.INTER_NEAREST_EXACT))
    if width % TILE_SIDE or height % TILE_SIDE or not mask.flags.writeable:
        padding = (0, -height % TILE_SIDE, 0, -width % TILE_SIDE)
        mask = np.asarray(cv2.copyMakeBorder(mask, *padding, cv2.BORDER_CONSTANT, value=0))
    return np.ascontiguousarray(mask).view(np.int64)


@kernel
def _pack_tiles(words: IntArray, tiles: IntArray) -> None:
    low_bits = 0x7F7F7F7F7F7F7F7F
    for row in range(len(tiles)):
        packed = tiles[row]
        packed[:] = 0
        for line in range(TILE_SIDE):
            pixels = words[TILE_SIDE * row + line]
            for column in range(len(pixels)):
                packed[column] |= pixels[column]
        for column in range(words.shape[1]):
            if packed[column]:
                tile = 0
                for line in range(TILE_SIDE):
                    word = words[TILE_SIDE * row + line, column]
                    non_zero = (((word & low_bits) + low_bits) | word) & ~low_bits
                    # The product gathers the top bit of each byte in the top byte.
                    tile |= (non_zero * 0x0002040810204081 >> 56 & 255) << TILE_SIDE * line
                packed[column] = tile if count_bits(tile) > MAX_NOISE_PIXELS else 0


@kernel
def _compute_summed_area(atlas: IntArray, sums: IntArray) -> None:
    """Write the summed-area table of the non-empty tiles of `atlas` into `sums`."""
    for row in range(atlas.shape[0]):
        tiles = atlas[row]
        previous_sums = sums[row, 1:]
        row_sums = sums[row + 1, 1:]
        running_count = 0
        for column in range(len(tiles)):
            running_count += tiles[column] != 0
            row_sums[column] = previous_sums[column] + running_count


@kernel
def _has_tile_in_box(sums: IntArray, boxes: IntArray, node: int, camera: int) -> bool:
    left = np.uint16(boxes[node, camera, 0])
    top = np.uint16(boxes[node, camera, 1])
    right = np.uint16(boxes[node, camera, 2])
    bottom = np.uint16(boxes[node, camera, 3])
    return bool(sums[bottom, right] + sums[top, left] != sums[bottom, left] + sums[top, right])


@kernel
def _search_octree(
    octree: Octree,
    mask_sums: IntArray,
    target_sums: IntArray,
    cameras: IntArray,
    max_rejections: int,
) -> IntArray:
    """Return the leaves that overlap a target tile in two of `cameras`.

    A camera rejects a node that it sees entirely on background.
    """
    level_starts, boxes, is_fully_visible, _ = octree
    survivors = np.arange(level_starts[1])
    for level in range(LEVEL_COUNT):
        child_count = 8 if level else 1
        parents = survivors
        survivors = np.empty(len(parents) * child_count, np.int64)
        survivor_count = 0
        for parent in parents:
            for index in range(parent * child_count, (parent + 1) * child_count):
                node = level_starts[level] + index
                hits = 0
                rejections = 0
                for camera in cameras:
                    if not boxes[node, camera, 2]:
                        continue
                    if _has_tile_in_box(target_sums, boxes, node, camera):
                        hits += 1
                    elif is_fully_visible[node, camera] and not _has_tile_in_box(
                        mask_sums, boxes, node, camera
                    ):
                        rejections += 1
                        if rejections > max_rejections:
                            break
                survivors[survivor_count] = index
                survivor_count += (hits >= 2) & (rejections <= max_rejections)
        survivors = survivors[:survivor_count]
    return survivors


@kernel
def _lookup_slots(
    octree: Octree, cameras: CameraArrays, cache: ProjectionCache, leaves: IntArray, can_evict: bool
) -> IntArray:
    """Return the slots of `leaves`, after projecting those that miss the cache.

    With `can_evict`, a nearly full cache is cleared first. The result is empty if the leaves do not
    fit, as when the masks are all foreground.
    """
    slot_of_leaf, addresses, visible_bits, used_slot_count = cache
    miss_count = np.count_nonzero(slot_of_leaf[leaves] == 0)
    reserved_count = len(addresses) // 8 if can_evict else 0
    if used_slot_count[0] + miss_count >= len(addresses) - reserved_count:
        if not can_evict or len(leaves) >= len(addresses):
            return slot_of_leaf[:0]
        slot_of_leaf[:] = 0
        used_slot_count[0] = 0
    columns = np.empty(64, np.int32)
    rows = np.empty(64, np.int32)
    for leaf in leaves:
        if slot_of_leaf[leaf]:
            continue
        used_slot_count[0] += 1
        slot = slot_of_leaf[leaf] = used_slot_count[0]
        block = octree.blocks[leaf]
        for camera in range(addresses.shape[1]):
            visible_bits[slot, camera] = project_block(cameras, camera, block, columns, rows)
            for bit in range(64):
                column = columns[bit]
                row = rows[bit]
                atlas_row = (row >> 3) + cameras.first_rows[camera]
                tile = atlas_row * cameras.column_count + (column >> 3)
                address = 64 * tile + TILE_SIDE * (row & 7) + (column & 7)
                addresses[slot, camera, bit] = address if column >= 0 else 0
    return slot_of_leaf[leaves]


@kernel
def sample_block(tiles: IntArray, addresses: IntArray, slot: int, camera: int) -> int:
    """Return a bit for each voxel of the block in `slot` whose pixel is set in `tiles`."""
    bits = 0
    for bit in range(64):
        address = addresses[slot, camera, bit]
        bits |= (tiles[np.uint32(address >> 6)] >> (address & 63) & 1) << bit
    return bits


@kernel
def _intersect_views(
    atlas: IntArray, cache: ProjectionCache, slots: IntArray, cameras: IntArray
) -> IntArray:
    tiles = atlas.ravel()
    bits = np.zeros(len(slots), np.int64)
    for index, slot in enumerate(slots):
        kept = -1
        visible_once = visible_twice = 0
        for camera in cameras:
            visible = cache.visible_bits[slot, camera]
            if visible:
                kept &= sample_block(tiles, cache.addresses, slot, camera) | ~visible
                visible_twice |= visible_once & visible
                visible_once |= visible
                if not kept:
                    break
        bits[index] = kept & visible_twice
    return bits


@kernel
def mark_tiles(
    tiles: IntArray, addresses: IntArray, slot: int, bits: int, cameras: IntArray, flag: int
) -> None:
    """Set `flag` in each of `tiles` on which one of `cameras` sees a voxel in `bits`."""
    while bits:
        bit = np.uint64(find_lowest_bit(bits))
        bits &= bits - 1
        for camera in cameras:
            tiles[np.uint32(addresses[slot, camera, bit] >> 6)] |= flag
