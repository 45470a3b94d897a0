"""The measurements that tracking needs of one frame's hull."""

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.volume.hull.carving import Carver, Hull
from actrec_ros.volume.hull.connectivity import compute_block_centroids
from actrec_ros.volume.people.trunks import (
    LIMB_REACH_M,
    Trunks,
    assign_blocks,
    compute_exclusive_areas,
    find_modes,
    measure_trunks,
    project_owners,
    project_to_floor,
    refine_positions,
)

_MIN_LYING_VOLUME_M3 = 0.04
_MIN_LYING_HEIGHT_M = 0.09  # of the centroid; a shadow is lower
_MAX_LYING_HEIGHT_M = 1.1  # on a high bed


class HullAnalysis:
    """A hull, with the carver that has just carved it. Positions are `(n, 2)`, in metres."""

    def __init__(self, hull: Hull, carver: Carver) -> None:
        self.hull = hull
        self.centroids = compute_block_centroids(hull, carver.volume.voxel_m)
        self._carver = carver
        self._columns = project_to_floor(hull, self.centroids)

    def find_candidate_positions(self) -> FloatArray:
        """Return the positions at which the hull is dense enough for a person."""
        return find_modes(self._columns)

    def refine_positions(self, positions: FloatArray) -> FloatArray:
        """Return `positions`, each moved to the centroid of the part of the hull nearest to it."""
        return refine_positions(self._columns, positions)

    def measure_trunks(self, positions: FloatArray) -> Trunks:
        """Return the trunk at each of `positions`."""
        return measure_trunks(self.hull, self.centroids, positions, self._carver.volume.voxel_m)

    def is_lying_at(self, position: FloatArray) -> bool:
        """Return whether the hull around the `(2,)` `position` is shaped like a lying person."""
        is_near = np.hypot(*(self.centroids.positions[:, :2] - position).T) < LIMB_REACH_M
        points = self.centroids.positions[is_near]
        volumes = self.centroids.volumes_m3[is_near]
        if volumes.sum() < _MIN_LYING_VOLUME_M3:
            return False
        covariance = np.cov(points[:, :2].T, aweights=volumes, ddof=0)
        width, length = np.sqrt(np.abs(np.linalg.eigvalsh(covariance)))
        height = np.average(points[:, 2], weights=volumes)
        is_elongated = length > max(0.28, 1.4 * width)
        return bool(is_elongated and _MIN_LYING_HEIGHT_M < height < _MAX_LYING_HEIGHT_M)

    def compute_exclusive_areas(
        self, trunks: Trunks, predicted_positions: FloatArray
    ) -> FloatArray:
        """Return `(trunks, cameras)` square metres of foreground; all zero for a phantom."""
        carver = self._carver
        tile_owners = self.project_trunks(trunks).ravel()
        return compute_exclusive_areas(
            trunks, tile_owners, carver.atlas, carver.volume.camera_arrays, predicted_positions
        )

    def project_trunks(self, trunks: Trunks) -> IntArray:
        """Return, in the atlas's shape, a bit for each trunk visible in a tile, limbs included."""
        carver = self._carver
        owners = assign_blocks(self.centroids, trunks.positions, LIMB_REACH_M)
        return project_owners(
            self.hull, owners, carver.cache.addresses, carver.active_cameras, carver.atlas.size
        ).reshape(carver.atlas.shape)
