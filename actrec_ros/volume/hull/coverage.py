"""The fraction of each camera's foreground that a hull explains."""

from typing import NamedTuple

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.volume.hull.bits import count_bits, kernel
from actrec_ros.volume.hull.carving import Carver, Hull, ProjectionCache, mark_tiles
from actrec_ros.volume.hull.space import CameraArrays

_MIN_FOREGROUND_PIXELS = 24  # of a tile's 64, for it to count as foreground


class Coverage(NamedTuple):
    """A hull, and how its reprojection compares with the foreground tiles of the atlas."""

    hull: Hull
    unexplained_tiles: IntArray  # the atlas, cleared except for foreground tiles without a voxel
    foreground_fractions: FloatArray  # (cameras,), of each camera's tiles
    explained_fractions: FloatArray  # (cameras,), of each camera's foreground tiles


def carve_with_coverage(carver: Carver) -> Coverage:
    """Carve with the carver's active cameras, and reproject the hull into each of them."""
    return _reproject_hull(
        carver.atlas,
        carver.carve(),
        carver.cache,
        carver.active_cameras,
        carver.volume.camera_arrays,
    )


@kernel
def _reproject_hull(
    atlas: IntArray,
    hull: Hull,
    cache: ProjectionCache,
    active_cameras: IntArray,
    cameras: CameraArrays,
) -> Coverage:
    tiles = atlas.ravel()
    marks = np.zeros(atlas.size, np.int64)  # first the tiles with a voxel, then the result
    for row in range(len(hull.bits)):
        mark_tiles(marks, cache.addresses, hull.slots[row], hull.bits[row], active_cameras, 1)
    marks[0] = 0  # the tile of voxels outside a camera's view
    sizes = cameras.sizes
    foreground_fractions = np.zeros(len(sizes))
    explained_fractions = np.zeros(len(sizes))
    for camera in range(len(sizes)):
        start, stop = cameras.first_rows[camera : camera + 2] * atlas.shape[1]
        camera_tiles = tiles[start:stop]
        camera_marks = marks[start:stop]
        foreground_count = explained_count = 0
        for index in range(len(camera_tiles)):
            is_foreground = count_bits(camera_tiles[index]) >= _MIN_FOREGROUND_PIXELS
            has_voxel = camera_marks[index]
            foreground_count += is_foreground
            explained_count += is_foreground * has_voxel
            camera_marks[index] = camera_tiles[index] if is_foreground & (has_voxel == 0) else 0
        foreground_fractions[camera] = 64 * foreground_count / (sizes[camera, 0] * sizes[camera, 1])
        explained_fractions[camera] = explained_count / max(foreground_count, 1)
    return Coverage(hull, marks.reshape(atlas.shape), foreground_fractions, explained_fractions)
