"""The record of one person's hull in one frame: a cylindrical occupancy grid, and its position."""

from typing import NamedTuple

import numpy as np

LEVELS_M = np.linspace(-0.9, 1.2, 10)  # above the hull's centre of mass
RINGS_M = np.array([0.1, 0.28, 0.46, 0.66])
SECTOR_COUNT = 8
GRID_SHAPE = (len(LEVELS_M), len(RINGS_M), SECTOR_COUNT)
CELL_COUNT = int(np.prod(GRID_SHAPE))
HEIGHT_QUANTILES = np.array([0.02, 0.25, 0.85, 0.97, 0.998])


class HullHeights(NamedTuple):
    """The heights of a hull's centre of mass, and of the `HEIGHT_QUANTILES` of its volume."""

    centre: float
    feet: float
    thighs: float
    chest: float
    head: float
    top: float


HEIGHT_COUNT = len(HullHeights._fields)
HULL_DTYPE = np.dtype(
    [
        ("occupancy", np.float32, (CELL_COUNT,)),  # from 0 to 1, in the order of GRID_SHAPE
        ("axis", np.float32, (2,)),  # the trunk's x and y in the room, in metres
        ("heights", np.float32, (HEIGHT_COUNT,)),  # HullHeights, in metres
    ]
)
