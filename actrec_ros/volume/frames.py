"""The input of the camera path, and the people that its geometry finds."""

from collections.abc import Mapping
from dataclasses import dataclass

from actrec_ros.core.support.arrays import FloatArray, ImageArray, IntArray


@dataclass(frozen=True)
class CameraFrames:
    """The images of one moment by camera name: `(h, w, 3)` BGR, or `(h, w)` masks.

    A camera that is silent or late is absent.
    """

    time: float
    images: Mapping[str, ImageArray]
    stamp_ns: int = 0


@dataclass(frozen=True)
class Body:
    """One tracked person's hull in one frame.

    `voxels` is `(n, 3)` int16, on a lattice that is fixed to the room. `x` and `y` are the hull's
    centroid and `height` its top, in metres.
    """

    person: str
    voxels: IntArray
    voxel_m: float
    x: float
    y: float
    height: float

    @property
    def points(self) -> FloatArray:
        """The `(n, 3)` centres of the voxels, in metres."""
        return compute_voxel_centres(self.voxels, self.voxel_m)


def compute_voxel_centres(voxels: IntArray, voxel_m: float) -> FloatArray:
    """Return the centres, in metres, of `(n, 3)` voxels on the room's lattice."""
    return (voxels + 0.5) * voxel_m
