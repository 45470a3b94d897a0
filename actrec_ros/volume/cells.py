"""Converts a hull's voxels into a `HULL_DTYPE` record.

Each voxel is interpolated into the cells around it, so the record changes smoothly as the body
moves, whatever the size of the voxels.
"""

from collections.abc import Sequence

import numpy as np

from actrec_ros.core.hull_rows import (
    CELL_COUNT,
    HEIGHT_QUANTILES,
    HULL_DTYPE,
    LEVELS_M,
    RINGS_M,
    SECTOR_COUNT,
)
from actrec_ros.core.support.arrays import FloatArray, IntArray, RecordArray
from actrec_ros.core.support.kernels import njit
from actrec_ros.volume.frames import Body

_TRUNK_RADIUS_M = 0.37
# The fraction of the body at which a cell's occupancy is 0.5. Occupancy saturates, so that a limb
# counts beside a trunk.
_HALF_SATURATION = 0.006


def make_hull_rows(bodies: Sequence[Body]) -> RecordArray:
    """Return a `HULL_DTYPE` record for each body. Each must have at least one voxel."""
    rows = np.zeros(len(bodies), HULL_DTYPE)
    for row, body in zip(rows, bodies, strict=True):
        _measure_hull(body.voxels, body.voxel_m, row["occupancy"], row["axis"], row["heights"])
    return rows


def compute_volume_fractions(occupancy: FloatArray) -> FloatArray:
    """Return the fraction of the body in each cell, from a record's `(CELL_COUNT,)` occupancy."""
    return _HALF_SATURATION * occupancy / (1 - occupancy)


def compute_cell_offsets() -> FloatArray:
    """Return the `(CELL_COUNT, 3)` cell centres in metres, from the axis at the centre of mass."""
    bearings = np.arange(SECTOR_COUNT) * 2 * np.pi / SECTOR_COUNT
    level, ring, bearing = np.meshgrid(LEVELS_M, RINGS_M, bearings, indexing="ij")
    return np.stack([ring * np.cos(bearing), ring * np.sin(bearing), level], axis=-1).reshape(-1, 3)


@njit(cache=True, fastmath=True)
def _compute_centre(voxels: IntArray, voxel_m: float) -> tuple[float, float, float]:
    """Return the trunk's axis, which an extended limb does not shift, and the mean z, in voxels."""
    sum_x = sum_y = sum_z = 0
    for index in range(len(voxels)):
        sum_x += voxels[index, 0]
        sum_y += voxels[index, 1]
        sum_z += voxels[index, 2]
    x = sum_x / len(voxels)
    y = sum_y / len(voxels)
    z = sum_z / len(voxels)
    shift_x = shift_y = 0.0
    total_weight = 1e-9
    falloff = (voxel_m / _TRUNK_RADIUS_M) ** 2
    for index in range(len(voxels)):
        dx = voxels[index, 0] - x
        dy = voxels[index, 1] - y
        weight = max(1 - falloff * (dx**2 + dy**2), 0.0) * (voxels[index, 2] > 0.7 * z)
        shift_x += weight * dx
        shift_y += weight * dy
        total_weight += weight
    return x + shift_x / total_weight, y + shift_y / total_weight, z


@njit(cache=True, fastmath=True)
def _find_interval(value: float, knots: FloatArray) -> tuple[int, float]:
    """Return the index of the knot below `value`, and the fraction of the way to the next knot."""
    index = 0
    while index < len(knots) - 2 and value > knots[index + 1]:
        index += 1
    return index, min(max((value - knots[index]) / (knots[index + 1] - knots[index]), 0.0), 1.0)


@njit(cache=True, fastmath=True)
def _compute_layer_histograms(voxels: IntArray, voxel_m: float, x: float, y: float) -> FloatArray:
    """Return `(layers, rings * sectors)` voxel counts around the axis at (`x`, `y`) voxels."""
    min_x = max_x = voxels[0, 0]
    min_y = max_y = voxels[0, 1]
    max_z = 0
    for index in range(len(voxels)):
        min_x = min(min_x, voxels[index, 0])
        max_x = max(max_x, voxels[index, 0])
        min_y = min(min_y, voxels[index, 1])
        max_y = max(max_y, voxels[index, 1])
        max_z = max(max_z, voxels[index, 2])
    histograms = np.zeros((max_z + 1, len(RINGS_M) * SECTOR_COUNT))
    # Each vertical column's two inner cells and four weights are computed once, on first use.
    inner_cells = np.full((max_x - min_x + 1, max_y - min_y + 1, 2), -1, np.int8)
    weights = np.empty((max_x - min_x + 1, max_y - min_y + 1, 4))
    for index in range(len(voxels)):
        i = np.uint32(voxels[index, 0] - min_x)
        j = np.uint32(voxels[index, 1] - min_y)
        if inner_cells[i, j, 0] < 0:
            dx = voxels[index, 0] - x
            dy = voxels[index, 1] - y
            ring, radial_fraction = _find_interval(np.sqrt(dx**2 + dy**2) * voxel_m, RINGS_M)
            sector = (np.arctan2(dy, dx) / (2 * np.pi) + 1) * SECTOR_COUNT
            angular_fraction = sector - int(sector)
            for side, weight in enumerate((1 - angular_fraction, angular_fraction)):
                inner_cells[i, j, side] = ring * SECTOR_COUNT + int(sector + side) % SECTOR_COUNT
                weights[i, j, side] = weight * (1 - radial_fraction)
                weights[i, j, 2 + side] = weight * radial_fraction
        layer = np.uint32(max(voxels[index, 2], 0))
        for side in range(2):
            inner_cell = inner_cells[i, j, side]
            histograms[layer, np.uint8(inner_cell)] += weights[i, j, side]
            histograms[layer, np.uint8(inner_cell + SECTOR_COUNT)] += weights[i, j, 2 + side]
    return histograms


@njit(cache=True, fastmath=True)
def _measure_hull(
    voxels: IntArray, voxel_m: float, occupancy: FloatArray, axis: FloatArray, heights: FloatArray
) -> None:
    """Write the fields of a zeroed record."""
    x, y, z = _compute_centre(voxels, voxel_m)
    histograms = _compute_layer_histograms(voxels, voxel_m, x, y) / len(voxels)
    cumulative_fractions = np.zeros(len(histograms) + 1)
    cells_per_level = histograms.shape[1]
    for layer in range(len(histograms)):
        level, fraction = _find_interval((layer - z) * voxel_m, LEVELS_M)
        for cell in range(cells_per_level):
            occupancy[level * cells_per_level + cell] += (1 - fraction) * histograms[layer, cell]
            occupancy[(level + 1) * cells_per_level + cell] += fraction * histograms[layer, cell]
        cumulative_fractions[layer + 1] = cumulative_fractions[layer] + histograms[layer].sum()
    for cell in range(CELL_COUNT):
        occupancy[cell] /= occupancy[cell] + _HALF_SATURATION
    axis[0] = (x + 0.5) * voxel_m
    axis[1] = (y + 0.5) * voxel_m
    heights[0] = (z + 0.5) * voxel_m
    for index, quantile in enumerate(HEIGHT_QUANTILES):
        layer, fraction = _find_interval(quantile, cumulative_fractions)
        heights[1 + index] = (layer + fraction) * voxel_m
