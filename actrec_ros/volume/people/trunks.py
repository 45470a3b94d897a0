"""Candidate positions of people in a hull, and the evidence that separates them from phantoms.

A phantom volume arises where the viewing cones of different people intersect. It may be as large as
a person, but it explains no foreground that the real people do not.
"""

from typing import NamedTuple

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.volume.hull.bits import BLOCK_SIDE, count_bits, find_lowest_bit, kernel
from actrec_ros.volume.hull.carving import Hull, mark_tiles
from actrec_ros.volume.hull.connectivity import UNASSIGNED, BlockCentroids
from actrec_ros.volume.hull.space import CEILING_M, CameraArrays

TRUNK_RADIUS_M = 0.32
LIMB_REACH_M = 1.0
_MIN_MODE_DISTANCE_M = 0.24
_MIN_MODE_VOLUME_M3 = 0.008
_MAX_MODE_COUNT = 64  # each takes one bit of a word
_ANKLE_HEIGHT_M = 0.12
_MAX_VERTICAL_GAP_M = 0.4
_MIN_EXCLUSIVE_AREA_M2 = 0.1
_PREDICTION_TOLERANCE_M = 0.3


class FloorColumns(NamedTuple):
    """The hull, projected onto the blocks of the floor."""

    positions: FloatArray  # (n, 2) in metres
    weights: FloatArray  # (n,), about the column's volume in cubic metres


class Trunks(NamedTuple):
    """Vertical cylinders of a hull, one for each candidate person."""

    positions: FloatArray  # (trunks, 2) in metres
    volumes_m3: FloatArray
    occupied_heights_m: FloatArray  # the total height of the layers that have voxels
    bottoms_m: FloatArray
    block_owners: IntArray  # (blocks,): the index of each block's trunk, or UNASSIGNED


@kernel
def project_to_floor(hull: Hull, centroids: BlockCentroids) -> FloorColumns:
    """Return the centroid and the weight of the hull above each block of the floor."""
    positions = np.zeros((len(hull.bits), 2))
    weights = np.zeros(len(hull.bits))
    if not len(weights):
        return FloorColumns(positions, weights)
    keys = hull.blocks[:, 0].astype(np.int64) * 2**20 + hull.blocks[:, 1]
    column_count = 0
    previous_key = keys.min() - 1
    for row in np.argsort(keys):
        column_count += keys[row] != previous_key
        previous_key = keys[row]
        # Shadows and striding feet are poor evidence of a person's position.
        is_low = centroids.positions[row, 2] < _ANKLE_HEIGHT_M
        weight = centroids.volumes_m3[row] * (0.2 if is_low else 1.0)
        positions[column_count - 1, 0] += weight * centroids.positions[row, 0]
        positions[column_count - 1, 1] += weight * centroids.positions[row, 1]
        weights[column_count - 1] += weight
    for column in range(column_count):
        positions[column, 0] /= weights[column]
        positions[column, 1] /= weights[column]
    return FloorColumns(positions[:column_count], weights[:column_count])


@kernel
def _find_nearest(positions: FloatArray, x: float, y: float, max_distance_m: float) -> int:
    """Return the index of the position nearest to (`x`, `y`), or `UNASSIGNED` if it is too far."""
    nearest_index = UNASSIGNED
    min_squared_distance = max_distance_m**2
    for index in range(len(positions)):
        squared_distance = (positions[index, 0] - x) ** 2 + (positions[index, 1] - y) ** 2
        if squared_distance < min_squared_distance:
            nearest_index = index
            min_squared_distance = squared_distance
    return nearest_index


@kernel
def find_modes(columns: FloorColumns) -> FloatArray:
    """Return the `(n, 2)` density maxima, in metres, by mean shift from the heaviest columns."""
    positions = columns.positions
    weights = columns.weights.copy()
    modes = np.empty((_MAX_MODE_COUNT, 2))
    mode_count = 0
    for seed in np.argsort(-weights):
        if mode_count == _MAX_MODE_COUNT or weights[seed] < _MIN_MODE_VOLUME_M3 / 16:
            continue
        x, y = positions[seed]
        total = 0.0
        for _ in range(12):
            if _find_nearest(modes[:mode_count], x, y, _MIN_MODE_DISTANCE_M) != UNASSIGNED:
                total = 0.0
                break
            shift_x = shift_y = total = 0.0
            for column in range(len(weights)):
                dx = positions[column, 0] - x
                dy = positions[column, 1] - y
                weight = weights[column] * max(0.0, 1 - (dx * dx + dy * dy) / TRUNK_RADIUS_M**2)
                shift_x += weight * dx
                shift_y += weight * dy
                total += weight
            x += shift_x / total
            y += shift_y / total
            if abs(shift_x) + abs(shift_y) < 0.003 * total:
                break
        if total >= _MIN_MODE_VOLUME_M3:
            modes[mode_count, 0] = x
            modes[mode_count, 1] = y
            mode_count += 1
            # Remove the mode's columns, or it would attract the seeds of a lighter neighbour.
            for column in range(len(weights)):
                dx = positions[column, 0] - x
                dy = positions[column, 1] - y
                if dx**2 + dy**2 < TRUNK_RADIUS_M**2:
                    weights[column] = 0.0
    return modes[:mode_count]


@kernel
def refine_positions(columns: FloorColumns, positions: FloatArray) -> FloatArray:
    """Return the `(n, 2)` `positions`, in metres, after four k-means steps on `columns`."""
    positions = positions.copy()
    for _ in range(4):
        sums = np.zeros((len(positions), 2))
        totals = np.zeros(len(positions))
        for column, weight in enumerate(columns.weights):
            x = columns.positions[column, 0]
            y = columns.positions[column, 1]
            index = _find_nearest(positions, x, y, TRUNK_RADIUS_M)
            if index != UNASSIGNED:
                sums[index, 0] += weight * x
                sums[index, 1] += weight * y
                totals[index] += weight
        for index, total in enumerate(totals):
            if total > 0:
                positions[index, 0] = sums[index, 0] / total
                positions[index, 1] = sums[index, 1] / total
    return positions


@kernel
def assign_blocks(
    centroids: BlockCentroids, positions: FloatArray, max_distance_m: float
) -> IntArray:
    """Return for each block the index of the nearest of `(n, 2)` `positions`, or `UNASSIGNED`."""
    points = centroids.positions
    owners = np.empty(len(points), np.int64)
    for row in range(len(points)):
        owners[row] = _find_nearest(positions, points[row, 0], points[row, 1], max_distance_m)
    return owners


@kernel
def measure_trunks(
    hull: Hull, centroids: BlockCentroids, positions: FloatArray, voxel_m: float
) -> Trunks:
    """Return the trunk at each of `(n, 2)` `positions`, without blocks that float far above it."""
    layer_m = BLOCK_SIDE * voxel_m
    trunk_count = len(positions)
    layers = np.zeros((trunk_count, int(CEILING_M / layer_m) + 1))
    owners = assign_blocks(centroids, positions, TRUNK_RADIUS_M)
    for row, owner in enumerate(owners):
        if owner != UNASSIGNED:
            layers[owner, hull.blocks[row, 2]] += centroids.volumes_m3[row]
    volumes, occupied_heights, bottoms = np.zeros((3, trunk_count))
    top_layers = np.zeros(trunk_count, np.int64)
    for trunk, layer_volumes in enumerate(layers):
        top_layers[trunk] = np.argmax(layer_volumes)
        for layer, volume in enumerate(layer_volumes):
            if volume > 0 and (layer - top_layers[trunk] - 1) * layer_m < _MAX_VERTICAL_GAP_M:
                top_layers[trunk] = max(top_layers[trunk], layer)
                bottoms[trunk] = bottoms[trunk] if volumes[trunk] else layer * layer_m
                volumes[trunk] += volume
                occupied_heights[trunk] += layer_m * (volume > 0.1**2 * layer_m)
    for row, owner in enumerate(owners):
        if owner != UNASSIGNED and hull.blocks[row, 2] > top_layers[owner]:
            owners[row] = UNASSIGNED
    return Trunks(positions, volumes, occupied_heights, bottoms, owners)


@kernel
def project_owners(
    hull: Hull, owners: IntArray, addresses: IntArray, cameras: IntArray, tile_count: int
) -> IntArray:
    """Return `(tile_count,)` words: for each atlas tile, a bit for each owner visible in it."""
    tile_owners = np.zeros(tile_count, np.int64)
    for row, owner in enumerate(owners):
        if owner != UNASSIGNED:
            mark_tiles(tile_owners, addresses, hull.slots[row], hull.bits[row], cameras, 1 << owner)
    return tile_owners


@kernel
def compute_exclusive_areas(
    trunks: Trunks,
    tile_owners: IntArray,
    atlas: IntArray,
    cameras: CameraArrays,
    predicted_positions: FloatArray,
) -> FloatArray:
    """Return `(trunks, cameras)`: the square metres of foreground that only that trunk explains.

    Trunks with almost none are eliminated one at a time, and get zeros. A phantom and an occluded
    person can explain each other's foreground, so trunks that are small and far from the `(n, 2)`
    `predicted_positions` are eliminated first.
    """
    trunk_count = len(trunks.positions)
    camera_count = len(cameras.lenses)
    pixel_areas_m2 = np.empty((trunk_count, camera_count))
    priors = trunks.volumes_m3.copy()
    for trunk, (x, y) in enumerate(trunks.positions):
        nearest = _find_nearest(predicted_positions, x, y, _PREDICTION_TOLERANCE_M)
        priors[trunk] += nearest != UNASSIGNED
        for camera, (camera_x, camera_y, camera_z) in enumerate(cameras.positions):
            squared_range = (x - camera_x) ** 2 + (y - camera_y) ** 2 + (1 - camera_z) ** 2
            pixel_areas_m2[trunk, camera] = squared_range / cameras.lenses[camera, 2] ** 2
    owned_tiles = np.flatnonzero(tile_owners)
    tiles = atlas.ravel()
    remaining_bits = -1
    while True:
        areas = np.zeros((trunk_count, camera_count))
        camera = 0
        for tile in owned_tiles:
            while tile >= cameras.first_rows[camera + 1] * cameras.column_count:
                camera += 1
            owner_bits = tile_owners[tile] & remaining_bits
            if count_bits(owner_bits) == 1:
                trunk = find_lowest_bit(owner_bits)
                areas[trunk, camera] += count_bits(tiles[tile]) * pixel_areas_m2[trunk, camera]
        weakest = UNASSIGNED
        min_score = np.inf
        for trunk in range(trunk_count):
            area = areas[trunk].sum()
            score = area + priors[trunk]
            if remaining_bits >> trunk & 1 and area < _MIN_EXCLUSIVE_AREA_M2 and score < min_score:
                weakest = trunk
                min_score = score
        if weakest == UNASSIGNED:
            return areas
        remaining_bits &= ~(1 << weakest)
