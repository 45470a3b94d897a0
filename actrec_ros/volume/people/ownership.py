"""Assigns a hull's blocks to people, so that a neighbour's motion stays out of a person's track."""

import heapq

import numpy as np

from actrec_ros.core.support.arrays import BoolArray, IntArray
from actrec_ros.volume.hull.bits import BLOCK_SIDE, find_lowest_bit, kernel
from actrec_ros.volume.hull.carving import Hull, mark_tiles
from actrec_ros.volume.hull.connectivity import (
    UNASSIGNED,
    BlockCentroids,
    Lattice,
    compute_cell_indices,
    has_shared_face,
)
from actrec_ros.volume.people.trunks import Trunks, project_owners

_SEED_RADIUS_M = 0.2
_MAX_LIMB_DISTANCE_M = 1.3
_GAP_COST_M = 1.0  # of a step between blocks that share no face: more than an arm's length
_OWNER_CHANGE_COST_M = 0.5  # of a step onto a block that was another person's in the last frame
_MAX_PATH_COST_M = 4.2


@kernel
def assign_limbs(
    hull: Hull,
    centroids: BlockCentroids,
    trunks: Trunks,
    track_numbers: IntArray,
    lattice: Lattice,
    voxel_m: float,
) -> tuple[IntArray, BoolArray]:
    """Assign each block to the trunk with the cheapest path to it through the hull (Dijkstra).

    An outstretched arm thus stays with its shoulder, even when the hand is nearer another person.
    Return each block's trunk index or `UNASSIGNED`, and whether its path crosses a gap.
    """
    cells = compute_cell_indices(lattice, hull.blocks)
    points = centroids.positions
    unvisited_rows = lattice.hull_rows
    previous_owners = lattice.previous_owners
    strides = lattice.strides
    owners = np.full(len(cells), UNASSIGNED)
    costs = np.full(len(cells), _MAX_PATH_COST_M)
    is_detached = np.zeros(len(cells), np.bool_)
    queue = [(0.0, 0)][:0]  # an empty list whose type numba can infer
    for row, trunk in enumerate(trunks.block_owners):
        cost = np.inf
        if trunk != UNASSIGNED:
            x, y = trunks.positions[trunk]
            cost = np.sqrt((points[row, 0] - x) ** 2 + (points[row, 1] - y) ** 2)
        if cost < _SEED_RADIUS_M:
            owners[row] = trunk
            costs[row] = cost
            queue.append((cost, row))
        else:
            unvisited_rows[cells[row]] = row + 1
    heapq.heapify(queue)
    step_m = BLOCK_SIDE * voxel_m
    while queue:
        cost, row = heapq.heappop(queue)
        if cost > costs[row]:
            continue
        unvisited_rows[cells[row]] = 0
        owner = owners[row]
        trunk_x = trunks.positions[owner, 0]
        trunk_y = trunks.positions[owner, 1]
        free_owners = (0, track_numbers[owner], previous_owners[cells[row]])
        for dx in range(-1, 2):
            for dy in range(-1, 2):
                for dz in range(-1, 2):
                    cell = cells[row] + dx * strides[0] + dy * strides[1] + dz
                    neighbour = unvisited_rows[cell] - 1
                    if neighbour < 0:
                        continue
                    x = points[neighbour, 0] - trunk_x
                    y = points[neighbour, 1] - trunk_y
                    if x * x + y * y > _MAX_LIMB_DISTANCE_M**2:
                        continue
                    is_connected = _is_connected(hull.bits[row], hull.bits[neighbour], dx, dy, dz)
                    new_cost = cost + (step_m if is_connected else _GAP_COST_M)
                    if previous_owners[cell] not in free_owners:
                        new_cost += _OWNER_CHANGE_COST_M
                    if new_cost < costs[neighbour]:
                        owners[neighbour] = owner
                        costs[neighbour] = new_cost
                        is_detached[neighbour] = is_detached[row] or not is_connected
                        heapq.heappush(queue, (new_cost, neighbour))
    unvisited_rows[cells] = 0
    return owners, is_detached


@kernel
def _is_connected(bits: int, neighbour_bits: int, dx: int, dy: int, dz: int) -> bool:
    if abs(dx) + abs(dy) + abs(dz) != 1:
        return False
    axis = abs(dy) + 2 * abs(dz)
    if dx + dy + dz > 0:
        return has_shared_face(bits, neighbour_bits, axis)
    return has_shared_face(neighbour_bits, bits, axis)


@kernel
def remove_phantom_voxels(
    hull: Hull,
    owners: IntArray,
    is_detached: BoolArray,
    trunks: Trunks,
    addresses: IntArray,
    cameras: IntArray,
    tile_count: int,
) -> IntArray:
    """Return `hull.bits` without the voxels that exist only because of a neighbour's silhouette.

    A voxel outside a trunk is real if two cameras see nothing else on its tile. Of the others, a
    detached one is a phantom. So is one that some camera sees only on another person's tile, unless
    another camera sees nothing else on its tile.
    """
    kept = hull.bits.copy()
    if len(trunks.positions) < 2:
        return kept
    tile_owners = project_owners(hull, trunks.block_owners, addresses, cameras, tile_count)
    is_limb = (owners != UNASSIGNED) & (owners != trunks.block_owners)
    limb_rows = [row for row in range(len(owners)) if is_limb[row]]
    for row in limb_rows:
        kept[row] = _classify_voxels(hull, row, owners[row], tile_owners, addresses, cameras)[1]
    for row in limb_rows:
        mark_tiles(tile_owners, addresses, hull.slots[row], kept[row], cameras, 1 << owners[row])
    for row in limb_rows:
        if kept[row] != hull.bits[row] and not is_detached[row]:
            exclusive, _, foreign = _classify_voxels(
                hull, row, owners[row], tile_owners, addresses, cameras
            )
            kept[row] |= hull.bits[row] & (exclusive | ~foreign)
    return kept


@kernel
def _classify_voxels(
    hull: Hull, row: int, owner: int, tile_owners: IntArray, addresses: IntArray, cameras: IntArray
) -> tuple[int, int, int]:
    """Return three bit sets of the block in `row`.

    They are the voxels on an unowned tile in at least one view, those in at least two views, and
    those that some view shows on a tile of other people only.
    """
    exclusive_once = exclusive_twice = foreign = 0
    bits = hull.bits[row]
    slot = hull.slots[row]
    while bits:
        bit = find_lowest_bit(bits)
        bits &= bits - 1
        for camera in cameras:
            address = addresses[slot, camera, bit]
            if address:
                owner_bits = tile_owners[address >> 6]
                exclusive = int(owner_bits == 0) << bit
                exclusive_twice |= exclusive_once & exclusive
                exclusive_once |= exclusive
                foreign |= int((owner_bits != 0) & (owner_bits >> owner & 1 == 0)) << bit
    return exclusive_once, exclusive_twice, foreign
