"""The working volume of a rig: an octree of blocks, with their bounding boxes in each camera."""

import math
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np
from numba.extending import register_jitable

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import BoolArray, FloatArray, IntArray
from actrec_ros.core.support.installation import format_actrec_command
from actrec_ros.core.support.limits import MAX_VOXELS
from actrec_ros.geometry.lens import Lens, project_to_pixel
from actrec_ros.geometry.rig import Camera, Rig
from actrec_ros.volume.hull.bits import (
    BLOCK_SIDE,
    TILE_SIDE,
    inlined_kernel,
    kernel,
    to_fixed_tuple,
)

Bounds = tuple[float, ...]  # x_min, y_min, x_max, y_max in metres

CEILING_M = 2.85  # a tall person's hand at the top of a jump
LEVEL_COUNT = 4
_ROOT_SIDE = 2 ** (LEVEL_COUNT - 1)
_MAX_FOCAL_LENGTH_PX = 800  # finer masks add nothing to voxels of a few centimetres
_MAX_MASK_SIDE_PX = 2048
_CHEST_HEIGHT_M = 1.0
_FLOOR_MARGIN_M = 0.5
_GRID_STEP_M = 0.25
_MAX_RANGE_M = 20.0
_MIN_PARALLAX_RAD = np.radians(30.0)
_LENS_PARAMETER_COUNT = len(Lens._fields) - 1
_MAX_INT16 = np.iinfo(np.int16).max

register_jitable(forceinline=True, error_model="numpy")(project_to_pixel)


class CameraArrays(NamedTuple):
    """The cameras in a form that kernels accept. Their masks are stacked in one atlas of tiles.

    A pixel's address is `64 * tile + bit`. Tile 0 is in an empty first row of the atlas, and is the
    address of every voxel outside a camera's view, so that sampling needs no branch.
    """

    lenses: FloatArray  # (cameras, fields of Lens)
    rotations: FloatArray  # (cameras, 9)
    positions: FloatArray  # (cameras, 3) in metres
    sizes: IntArray  # (cameras, 2): width and height in pixels
    first_rows: IntArray  # each camera's first row of the atlas, then the atlas's row count
    column_count: int
    voxel_m: float


class Octree(NamedTuple):
    """Nodes stored level by level; node `n` of a level has the children `8n` to `8n + 7`."""

    level_starts: IntArray  # (LEVEL_COUNT + 1,)
    boxes: IntArray  # (nodes, cameras, 4): left, top, right, bottom in atlas tiles, ends excluded
    is_fully_visible: BoolArray  # (nodes, cameras)
    blocks: IntArray  # (leaves, 3), on the room's lattice


class WorkingVolume:
    """The space in which people are detected. `get_working_volume` caches instances.

    `floor` is the `(x, y)` mask of the blocks in use, and `corner` the lattice index of its first
    block. Raises `InputError` if the rig, `voxel_m` or `bounds` leave no usable volume.
    """

    def __init__(self, rig: Rig, voxel_m: float, bounds: Bounds | None) -> None:
        _check_rig(rig)
        if not 0.01 <= voxel_m <= 0.06:
            raise InputError(
                f"the voxel size is {voxel_m} m; expected 0.01 to 0.06 m.",
                ErrorCode.INVALID_ARGUMENT,
            )
        self.cameras = tuple(_downsample_camera(camera) for camera in rig.cameras)
        self.voxel_m = voxel_m
        self.layer_count = math.ceil(CEILING_M / (BLOCK_SIDE * voxel_m))
        self.corner, self.floor = _compute_floor(rig, voxel_m, bounds)
        sizes = np.array([(camera.width, camera.height) for camera in self.cameras])
        tile_counts = -(-sizes // TILE_SIDE)
        self.camera_arrays = CameraArrays(
            np.array([camera.lens for camera in self.cameras], float),
            np.array([camera.rotation.ravel() for camera in self.cameras]),
            np.array([camera.position for camera in self.cameras]),
            sizes,
            np.cumsum([1, *tile_counts[:, 1]]),
            int(tile_counts[:, 0].max()),
            voxel_m,
        )
        self.octree = self._build_octree()
        column_order = np.lexsort(self.octree.blocks.T[::-1])
        self.leaf_above = np.empty(len(column_order), np.int32)  # undefined for the top layer
        self.leaf_above[column_order] = np.roll(column_order, -1)

    def _build_octree(self) -> Octree:
        root_columns = np.unique(np.argwhere(self.floor) // _ROOT_SIDE, axis=0)
        root_layers = range(math.ceil(self.layer_count / _ROOT_SIDE))
        blocks = np.array([(x, y, z) for x, y in root_columns for z in root_layers], np.int32)
        octants = np.array(list(np.ndindex(2, 2, 2)), np.int32)
        for _ in range(LEVEL_COUNT - 1):
            blocks = (2 * blocks[:, None] + octants).reshape(-1, 3)
        padded_floor = np.pad(self.floor, (0, _ROOT_SIDE))
        is_used = padded_floor[blocks[:, 0], blocks[:, 1]] & (blocks[:, 2] < self.layer_count)
        blocks[:, :2] += self.corner
        node_counts = [len(blocks) // 8**height for height in reversed(range(LEVEL_COUNT))]
        level_starts = np.cumsum([0, *node_counts])
        boxes = np.zeros((level_starts[-1], len(self.cameras), 4), np.int16)
        boxes[..., :2] = _MAX_INT16
        octree = Octree(level_starts, boxes, np.ones(boxes.shape[:2], bool), blocks)
        _fill_octree(octree, is_used, self.camera_arrays)
        return octree


get_working_volume = lru_cache(maxsize=4)(WorkingVolume)


def _check_rig(rig: Rig) -> None:
    if len(rig.cameras) < 2:
        raise InputError(
            "the rig has one camera; finding people needs at least two, and four are recommended.",
            ErrorCode.INVALID_CALIBRATION,
        )
    for camera in rig.cameras:
        if camera.position[2] <= 0:
            raise InputError(
                f"camera {camera.name} is not above the floor, which must be at z = 0 with +Z up; "
                f"run `{format_actrec_command('doctor')}`.",
                ErrorCode.INVALID_CALIBRATION,
            )


def _downsample_camera(camera: Camera) -> Camera:
    side = max(camera.width, camera.height)
    factor = math.ceil(max(camera.matrix[0, 0] / _MAX_FOCAL_LENGTH_PX, side / _MAX_MASK_SIDE_PX))
    return camera.resize(max(1, camera.width // factor), max(1, camera.height // factor))


def _compute_floor(rig: Rig, voxel_m: float, bounds: Bounds | None) -> tuple[IntArray, BoolArray]:
    """Return the lattice index of the working floor's first block, and the mask of its blocks.

    Floor on which the cameras cannot locate a person is excluded within `bounds` too, because it
    would hold only phantom volumes.
    """
    block_m = BLOCK_SIDE * voxel_m
    positions = _find_locatable_positions(rig, has_bounds=bounds is not None)
    if bounds is None:
        extent = np.array(
            [positions.min(axis=0) - _FLOOR_MARGIN_M, positions.max(axis=0) + _FLOOR_MARGIN_M]
        )
    elif len(bounds) == 4 and bounds[0] < bounds[2] and bounds[1] < bounds[3]:
        extent = np.reshape(bounds, (2, 2))
    else:
        raise InputError(
            f"the bounds {bounds} are not x_min, y_min, x_max, y_max in metres.",
            ErrorCode.INVALID_ARGUMENT,
        )
    if np.abs(extent).max() / voxel_m > _MAX_INT16 - 64:
        raise InputError(
            "the working volume is too far from the origin of the room's frame.",
            ErrorCode.LIMIT_EXCEEDED,
        )
    if np.ptp(extent, axis=0).prod() * CEILING_M / voxel_m**3 > MAX_VOXELS:
        raise InputError(
            f"the working volume has over {MAX_VOXELS:,} voxels; set bounds or larger voxels.",
            ErrorCode.LIMIT_EXCEEDED,
        )
    corner = np.floor(extent[0] / block_m).astype(np.int32)
    margin = round(_FLOOR_MARGIN_M / block_m)
    shape = np.floor(extent[1] / block_m).astype(int) + 1 - corner + 2 * margin
    seeds = np.zeros(shape, np.uint8)
    indices = np.floor(positions / block_m).astype(int) - corner + margin
    seeds[tuple(indices[((indices >= 0) & (indices < shape)).all(axis=1)].T)] = 1
    dilated = cv2.dilate(seeds, np.ones((2 * margin + 1,) * 2, np.uint8))
    floor = dilated[margin:-margin, margin:-margin] > 0
    if not floor.any():
        raise InputError(
            f"no two cameras see the floor within the bounds {bounds}.", ErrorCode.NO_OVERLAP
        )
    return corner, floor


def _find_locatable_positions(rig: Rig, has_bounds: bool) -> FloatArray:
    """Return the `(n, 2)` grid positions, in metres, that two cameras see with enough parallax."""
    origins = np.array([camera.position for camera in rig.cameras])
    low = origins.min(axis=0)[:2]
    high = origins.max(axis=0)[:2]
    span_m = float(np.linalg.norm(high - low))
    if span_m > 10 * _MAX_RANGE_M:
        raise InputError(
            f"the cameras are {span_m:.0f} m apart; are their positions in millimetres?",
            ErrorCode.INVALID_CALIBRATION,
        )
    margin_m = min(2 * span_m + _FLOOR_MARGIN_M, _MAX_RANGE_M)
    axes = (np.arange(low[axis] - margin_m, high[axis] + margin_m, _GRID_STEP_M) for axis in (0, 1))
    points = np.stack(np.meshgrid(*axes, [_CHEST_HEIGHT_M]), axis=-1).reshape(-1, 3)
    is_visible = np.array([camera.is_visible(points) for camera in rig.cameras])
    is_visible &= np.linalg.norm(points - origins[:, None], axis=2) < _MAX_RANGE_M
    # Outside the cameras' bounding box, what only two of many see is mostly behind a wall.
    is_among_cameras = ((points[:, :2] >= low) & (points[:, :2] <= high)).all(axis=1)
    min_view_count = np.where(is_among_cameras | (len(origins) <= 3) | has_bounds, 2, 3)
    has_enough_views = is_visible.sum(axis=0) >= min_view_count
    points = points[has_enough_views]
    is_visible = is_visible[:, has_enough_views]
    rays = points - origins[:, None]
    rays /= np.linalg.norm(rays, axis=2, keepdims=True) + 1e-9
    is_locatable = np.zeros(len(points), bool)
    for first, second in combinations(range(len(origins)), 2):
        has_parallax = np.abs((rays[first] * rays[second]).sum(axis=1)) < np.cos(_MIN_PARALLAX_RAD)
        is_locatable |= is_visible[first] & is_visible[second] & has_parallax
    if not is_locatable.any():
        raise InputError(
            "no two cameras of the rig see the same point 1 m above the floor from different "
            "sides; check that each pose is the optical frame's, in metres, with the floor at "
            "z = 0.",
            ErrorCode.NO_OVERLAP,
        )
    return points[is_locatable, :2]


@kernel
def project_block(
    cameras: CameraArrays, camera: int, block: IntArray, columns: IntArray, rows: IntArray
) -> int:
    """Write the pixel of each of a block's voxels into the `(64,)` arrays `columns` and `rows`.

    Return a bit for each voxel in the camera's view. The others get the pixel (-1, -1).
    """
    parameters = to_fixed_tuple(cameras.lenses[camera, 1:], _LENS_PARAMETER_COUNT)
    # One specialisation for each lens model, so that the pinhole's loop is vectorised.
    if cameras.lenses[camera, 0]:
        return _project_voxels(Lens(True, *parameters), cameras, camera, block, columns, rows)
    return _project_voxels(Lens(False, *parameters), cameras, camera, block, columns, rows)


@inlined_kernel
def _project_voxels(
    lens: Lens,
    cameras: CameraArrays,
    camera: int,
    block: IntArray,
    columns: IntArray,
    rows: IntArray,
) -> int:
    xx, xy, xz, yx, yy, yz, zx, zy, zz = to_fixed_tuple(cameras.rotations[camera], 9)
    width = cameras.sizes[camera, 0]
    height = cameras.sizes[camera, 1]
    voxel_m = cameras.voxel_m
    x0 = (BLOCK_SIDE * block[0] + 0.5) * voxel_m - cameras.positions[camera, 0]
    y0 = (BLOCK_SIDE * block[1] + 0.5) * voxel_m - cameras.positions[camera, 1]
    z0 = (BLOCK_SIDE * block[2] + 0.5) * voxel_m - cameras.positions[camera, 2]
    visible_bits = np.int64(0)
    for bit in range(64):
        x = x0 + (bit >> 4) * voxel_m
        y = y0 + (bit >> 2 & 3) * voxel_m
        z = z0 + (bit & 3) * voxel_m
        column, row, is_valid = project_to_pixel(
            lens, x * xx + y * yx + z * zx, x * xy + y * yy + z * zy, x * xz + y * yz + z * zz
        )
        column += 0.5
        row += 0.5
        is_valid &= (column >= 0) & (column < width) & (row >= 0) & (row < height)
        columns[bit] = np.int32(column if is_valid else -1.0)
        rows[bit] = np.int32(row if is_valid else -1.0)
        visible_bits |= np.int64(is_valid) << bit
    return int(visible_bits)


@kernel
def _fill_octree(octree: Octree, is_used: BoolArray, cameras: CameraArrays) -> None:
    columns = np.empty(64, np.int32)
    rows = np.empty(64, np.int32)
    level_starts, boxes, is_fully_visible, blocks = octree
    for leaf in np.flatnonzero(is_used):
        for camera in range(len(cameras.lenses)):
            visible_bits = project_block(cameras, camera, blocks[leaf], columns, rows)
            left = top = _MAX_INT16
            right = bottom = -1
            for bit in range(64):
                # The mask turns the -1 of an invisible voxel into the maximum.
                left = min(left, columns[bit] & _MAX_INT16)
                top = min(top, rows[bit] & _MAX_INT16)
                right = max(right, columns[bit])
                bottom = max(bottom, rows[bit])
            for level in range(LEVEL_COUNT):
                node = level_starts[level] + (leaf >> 3 * (LEVEL_COUNT - 1 - level))
                is_fully_visible[node, camera] &= visible_bits == -1
                if visible_bits:
                    box = boxes[node, camera]
                    first_row = cameras.first_rows[camera]
                    box[0] = min(box[0], left // TILE_SIDE)
                    box[1] = min(box[1], top // TILE_SIDE + first_row)
                    box[2] = max(box[2], right // TILE_SIDE + 1)
                    box[3] = max(box[3], bottom // TILE_SIDE + first_row + 1)
