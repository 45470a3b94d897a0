"""A sensor's motion and the direction of gravity, from TF, if the user names no fixed frame."""

import logging
import re

import numpy as np

from actrec_ros.core.errors import InputError, log_warning
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.io.messages.transforms import TransformBuffer
from actrec_ros.skeleton.sizes import compute_body_sizes

logger = logging.getLogger(__name__)

MIN_MOUNT_OFFSET_M = 0.2
"""A sensor that is closer than this to a static frame's origin is not placed in a room."""

# The level frames of REP 105. `odom` comes first, as `map` jumps when the robot is localised anew.
_LEVEL_FRAME_PATTERNS = [
    re.compile(rf"(?:.*[/_])?(?:{names})")
    for names in ("odom|odom_combined", "map|world", "base_footprint")
] + [re.compile(r"(?:.*/)?base_link")]
_MIN_AXIS_ALIGNMENT = np.cos(np.radians(10))
_MIN_UP_AGREEMENT = np.cos(np.radians(60))
_MIN_UPRIGHT_FRACTION = 0.6  # a body's vertical extent over its size


def find_world_frame(transforms: TransformBuffer, frame: str) -> str:
    """Return the ancestor of `frame` that is taken to be static, or "" if TF lacks `frame`."""
    ancestors = transforms.get_ancestors(frame)
    if len(ancestors) == 1 and not transforms.is_parent(frame):
        return ""
    level_frames = (
        name for pattern in _LEVEL_FRAME_PATTERNS for name in ancestors if pattern.fullmatch(name)
    )
    return next(level_frames, ancestors[-1])


class SensorMotion:
    """Follows a 3D sensor in its world frame.

    `up` is the axis that the user says points up; TF that disagrees with it is not used.
    """

    def __init__(self, transforms: TransformBuffer, up: tuple[float, ...] | None) -> None:
        self._transforms = transforms
        self._up = up
        self._frames = ("", "")  # the world's and the sensor's, of `_matrix`
        self._matrix: FloatArray | None = None
        self._is_stale = False

    def lookup_to_world(self, frame: str, stamp_ns: int, points: FloatArray) -> FloatArray | None:
        """Return the `(4, 4)` matrix from `frame` to the world, or None if TF has no usable one.

        `points` is `(people, joints, 3)` in metres. The last matrix is held through a gap in TF.
        One None precedes a jump, which ends the tracks.
        """
        if not (world := find_world_frame(self._transforms, frame)):
            self._matrix = None
            return None
        try:
            matrix = self._transforms.lookup_matrix(world, frame, stamp_ns)
        except InputError as error:
            if not self._is_stale:
                message = "%s Until then, the sensor is taken to stand still."
                log_warning(logger, error.code, message, error)
            self._is_stale = True
            return self._matrix
        is_jump = self._is_stale or self._frames != (world, frame)
        self._frames = (world, frame)
        self._is_stale = False
        if self._matrix is not None:
            self._matrix = None if is_jump else matrix
        elif self._is_plausible(matrix, points):
            self._matrix = matrix
        return self._matrix

    def _is_plausible(self, matrix: FloatArray, points: FloatArray) -> bool:
        """Reject a camera's internal tree, and a placeholder transform that was sent for RViz."""
        world, frame = self._frames
        rotation = matrix[:3, :3]
        if self._up and rotation[2] @ self._up < _MIN_UP_AGREEMENT:
            return False
        ancestors = self._transforms.get_ancestors(frame)
        is_static = all(map(self._transforms.is_static, ancestors[: ancestors.index(world)]))
        if is_static and np.linalg.norm(matrix[:3, 3]) < MIN_MOUNT_OFFSET_M:
            is_level = any(pattern.fullmatch(world) for pattern in _LEVEL_FRAME_PATTERNS)
            is_tilted = np.abs(rotation[2]).max() < _MIN_AXIS_ALIGNMENT
            if not (is_level and (is_tilted or world == frame)):
                return False
        # Points on optical axes under a frame whose z is up seem to lie, above the sensor.
        rotated = points @ rotation.T
        x, y, z = np.nanmean(rotated, axis=1).T
        heights = compute_body_sizes(rotated[..., 2:])
        is_horizontal = heights < _MIN_UPRIGHT_FRACTION * compute_body_sizes(rotated)
        return not (is_horizontal & (z > np.hypot(x, y))).any()
