"""The single camera behind a frame of 2D keypoints: intrinsics, pose and aligned depth."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.geometry.rig import Camera

_MIN_FOV_DEG = 10.0  # also rejects a value in radians
_MAX_FOV_DEG = 170.0


class DepthImage(NamedTuple):
    """Depth along the optical axis, aligned with the colour image, at any resolution.

    `values` is `(height, width)` in units of `metres_per_unit`; a hole is 0, NaN or infinite.
    """

    values: NDArray[np.uint16] | FloatArray
    metres_per_unit: float = 1.0


@dataclass(frozen=True, eq=False)
class CameraView:
    """One camera at the time of one image.

    Attributes:
        camera: The intrinsics, at the size of the image that the keypoints are pixels of, and the
            pose of the optical frame in `frame_id`.
        frame_id: The frame in which positions are given.
        has_floor: True if `frame_id` has +Z up and the floor near z = 0. Otherwise it is the
            optical frame, and the camera's pose is the identity.
        depth: The depth image of the same moment, if there is one.
    """

    camera: Camera
    frame_id: str = ""
    has_floor: bool = False
    depth: DepthImage | None = None

    @classmethod
    def from_horizontal_fov(
        cls, degrees: float, width: int, height: int, frame_id: str = ""
    ) -> "CameraView":
        """Return an ideal pinhole camera. Raises `InputError` if `degrees` is out of range."""
        if not _MIN_FOV_DEG <= degrees <= _MAX_FOV_DEG:
            raise InputError(
                f"the horizontal field of view is {degrees:g}; expected {_MIN_FOV_DEG:g} to "
                f"{_MAX_FOV_DEG:g} degrees.",
                ErrorCode.INVALID_ARGUMENT,
            )
        matrix = make_camera_matrix(width / 2 / math.tan(math.radians(degrees) / 2), width, height)
        return cls(Camera("camera", width, height, matrix, "plumb_bob", np.zeros(5)), frame_id)

    @property
    def up(self) -> FloatArray:
        """The `(3,)` unit vector against gravity in `frame_id`; without a pose, the image's up."""
        return np.array([0.0, 0.0, 1.0] if self.has_floor else [0.0, -1.0, 0.0])

    def resize(self, width: int, height: int) -> "CameraView":
        """Return the view for images of this size. Another aspect ratio raises `InputError`."""
        if (width, height) == (self.camera.width, self.camera.height):
            return self
        if mismatch := self.camera.describe_size_mismatch(width, height):
            raise InputError(f"{mismatch}.", ErrorCode.WRONG_IMAGE_SIZE)
        return replace(self, camera=self.camera.resize(width, height))

    def move_to(self, position: ArrayLike, orientation: ArrayLike, frame_id: str) -> "CameraView":
        """Return the view with the optical frame's pose in `frame_id`, which has +Z up.

        `position` is `(3,)` in metres, and `orientation` a quaternion as x, y, z, w.
        """
        camera = replace(
            self.camera, position=np.asarray(position), orientation=np.asarray(orientation)
        )
        return CameraView(camera, frame_id, True, self.depth)

    def sample_depth(self, pixels: FloatArray) -> FloatArray:
        """Return the depth in metres at `(..., 2)` pixels; NaN in holes and outside the image."""
        if self.depth is None:
            return np.full(pixels.shape[:-1], np.nan)
        height, width = self.depth.values.shape
        scaled = (pixels + 0.5) * (width / self.camera.width, height / self.camera.height)
        is_inside = ((scaled >= 0) & (scaled < (width, height))).all(axis=-1)
        indices = np.where(is_inside[..., None], scaled, 0).astype(int)
        depths = self.depth.values[indices[..., 1], indices[..., 0]].astype(float)
        is_valid = is_inside & (depths > 0) & (depths < np.inf)
        return np.where(is_valid, depths * self.depth.metres_per_unit, np.nan)


def make_camera_matrix(focal_px: float, width: int, height: int) -> FloatArray:
    """Return the `(3, 3)` matrix of a camera with square pixels and a central principal point."""
    return np.array([[focal_px, 0, (width - 1) / 2], [0, focal_px, (height - 1) / 2], [0, 0, 1]])
