"""Inferring a file's length unit and up axis from its camera poses, where they are unambiguous.

`poses` is `(cameras, 4, 4)`, from each optical frame to the file's world frame.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import pdist

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.skeleton.sizes import METRES_PER_UNIT

# For each axis of a file that may be up, the rotation that takes it to +z.
UP_AXIS_ROTATIONS = {
    "z": np.eye(3),
    "-z": np.diag([1.0, -1, -1]),
    "y": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "-y": np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]),
    "x": np.array([[0.0, 0, -1], [0, 1, 0], [1, 0, 0]]),
    "-x": np.array([[0.0, 0, 1], [0, 1, 0], [-1, 0, 0]]),
}

_MIN_ROOM_SPAN_M = 1.0
_MAX_ROOM_SPAN_M = 25.0
_MIN_CAMERA_HEIGHT_M = 0.3
_MAX_TILT_SINE = np.sin(np.radians(15))


def compute_span(poses: FloatArray) -> float:
    """Return the longest distance among the cameras and the origin, in the file's unit."""
    return float(pdist(np.vstack([poses[:, :3, 3], np.zeros(3)])).max())


def infer_unit(poses: FloatArray, units: Sequence[str]) -> str | None:
    """Return the only one of `units` that gives the poses the span of a room, else None."""
    if len(units) == 1:
        return units[0]
    span = compute_span(poses)
    matching_units = [
        unit
        for unit in units
        if _MIN_ROOM_SPAN_M <= span * METRES_PER_UNIT[unit] <= _MAX_ROOM_SPAN_M
    ]
    # A room in centimetres has the same numbers as a stereo head in millimetres.
    return matching_units[0] if matching_units in (["m"], ["mm"]) else None


def is_origin_at_camera(poses: FloatArray) -> bool:
    """Return whether poses in metres are relative to one of the cameras, and so have no floor."""
    return bool(np.linalg.norm(poses[:, :3, 3], axis=-1).min() < _MIN_CAMERA_HEIGHT_M)


def infer_up_axis(poses: FloatArray) -> str | None:
    """Return the only axis along which at least half the cameras are upright, and none inverted.

    Of several such axes, it is the only one along which all cameras are above the origin.
    """
    camera_heights_by_axis = {}
    for axis, rotation in UP_AXIS_ROTATIONS.items():
        rotated_poses = rotation @ poses[:, :3]
        upright_fraction = np.mean([is_upright(pose[:, :3]) for pose in rotated_poses])
        if upright_fraction >= 0.5 and (rotated_poses[:, 2, 1] < _MAX_TILT_SINE).all():
            camera_heights_by_axis[axis] = rotated_poses[:, 2, 3]
    axes = list(camera_heights_by_axis)
    if len(axes) > 1:
        axes = [axis for axis in axes if has_mounting_heights(camera_heights_by_axis[axis])]
    return axes[0] if len(axes) == 1 else None


def has_mounting_heights(heights_m: FloatArray) -> bool:
    """Return whether all of `(cameras,)` heights are plausible for a mounted camera."""
    return bool(heights_m.min() > _MIN_CAMERA_HEIGHT_M)


def is_upright(rotation: FloatArray) -> bool:
    """Return whether an optical frame's `(3, 3)` rotation is level, and looks ahead or down."""
    right, down, forward = rotation[2]
    return bool(abs(right) < _MAX_TILT_SINE and down < 0 and forward < _MAX_TILT_SINE)
