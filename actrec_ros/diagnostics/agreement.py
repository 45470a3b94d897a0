"""How well cameras' silhouettes fit one another.

`PeopleFinder` cannot measure that, because it restores what one camera carves out of a body.
"""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from actrec_ros.core.support.arrays import FloatArray, ImageArray, IntArray
from actrec_ros.geometry.rig import Rig
from actrec_ros.volume.hull.bits import BLOCK_SIDE
from actrec_ros.volume.hull.space import get_working_volume

_COLUMN_COUNT = 96  # of a downsampled mask
_MIN_FOREGROUND_FRACTION = 0.003
_MIN_CELL_COVERAGE = 0.2
_MIN_VIEW_COUNT = 3
_VOXEL_SIZE_M = 0.05
_MAX_HEIGHT_M = 2.2
_MAX_VOXEL_COUNT = 3_000_000
# The better frames count, since in the others someone may stand where few cameras see them.
_FRAME_QUANTILE = 0.6


def has_foreground(mask: ImageArray) -> bool:
    """Return whether an `(h, w)` mask holds more than noise."""
    return bool(np.count_nonzero(mask) > _MIN_FOREGROUND_FRACTION * mask.size)


class SilhouetteAgreement:
    """Carves a strict, coarse hull for some frames of masks, and reprojects it into each camera."""

    def __init__(self, rig: Rig, frames: Sequence[Mapping[str, ImageArray]]) -> None:
        points = _make_voxel_centres(rig)
        self._voxel_count = len(points)
        # Each voxel's cell in a flattened mask. -1, an appended empty cell, if it is out of view.
        self._cells: dict[str, IntArray] = {}
        self._frames: list[dict[str, FloatArray]] = [{} for _ in frames]
        for camera in rig.cameras:
            size = (_COLUMN_COUNT, max(1, _COLUMN_COUNT * camera.height // camera.width))
            coarse_camera = camera.resize(*size)
            is_visible = coarse_camera.is_visible(points)
            pixels = np.floor(coarse_camera.project(points[is_visible])[0] + 0.5)
            cells = np.full(len(points), -1, np.int32)
            cells[is_visible] = pixels @ (1, _COLUMN_COUNT)
            self._cells[camera.name] = cells
            for coarse_masks, masks in zip(self._frames, frames, strict=True):
                if camera.name in masks:
                    mask = (masks[camera.name] != 0).astype(np.float32)
                    coverage = cv2.resize(mask, size, interpolation=cv2.INTER_AREA)
                    coarse_masks[camera.name] = np.append(coverage, 0).astype(float)

    def compute_fraction(self, excluded_camera: str = "") -> float:
        """Return the fraction of the median camera's foreground that the hull covers."""
        fractions = [
            self._compute_frame_fraction(
                {name: mask for name, mask in masks.items() if name != excluded_camera}
            )
            for masks in self._frames
        ]
        return float(np.quantile(fractions, _FRAME_QUANTILE))

    def _compute_frame_fraction(self, masks: dict[str, FloatArray]) -> float:
        hull: IntArray = np.arange(self._voxel_count)
        for name, mask in masks.items():
            cells = self._cells[name][hull]
            hull = hull[(mask[cells] > _MIN_CELL_COVERAGE) | (cells < 0)]
        view_counts = np.sum([self._cells[name][hull] >= 0 for name in masks], axis=0)
        hull = hull[view_counts >= min(_MIN_VIEW_COUNT, len(masks))]
        fractions = [
            mask[np.unique(self._cells[name][hull])].sum() / mask.sum()
            for name, mask in masks.items()
            if mask.mean() > _MIN_FOREGROUND_FRACTION
        ]
        return float(np.median(fractions)) if fractions else 0.0


def _make_voxel_centres(rig: Rig) -> FloatArray:
    """Return `(voxels, 3)` points in metres over the floor that the node would watch."""
    volume = get_working_volume(rig, _VOXEL_SIZE_M, None)
    floor_indices = np.argwhere(np.kron(volume.floor, np.ones((BLOCK_SIDE, BLOCK_SIDE))))
    positions = (floor_indices + BLOCK_SIDE * volume.corner + 0.5) * _VOXEL_SIZE_M
    layer_count = np.clip(
        _MAX_VOXEL_COUNT // len(positions), 8, round(_MAX_HEIGHT_M / _VOXEL_SIZE_M)
    )
    heights = np.linspace(0, _MAX_HEIGHT_M, layer_count)
    return np.column_stack(
        [positions.repeat(layer_count, axis=0), np.tile(heights, len(positions))]
    )
