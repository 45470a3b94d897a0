"""Checks of a calibration that need no images."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from actrec_ros.core.errors import ErrorCode
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.support.installation import format_actrec_command
from actrec_ros.diagnostics.findings import Finding, make_finding
from actrec_ros.geometry.rig import Camera, Rig
from actrec_ros.io.calibration.floor import is_upright

_MAX_CAMERA_HEIGHT_M = 30.0
_MAX_PRINCIPAL_POINT_OFFSET = 0.15  # from the centre, as a fraction of the image's size
_OPTICAL_AXES_IN_BODY = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])


class _ConventionError(NamedTuple):
    """A common mistake in a pose. `correct_rotation` returns what the camera would really have."""

    cause: str
    fix: str
    correct_rotation: Callable[[Camera], FloatArray]


_CONVENTION_ERRORS = (
    _ConventionError(
        "is inverted: it takes the room into the camera, as OpenCV's rvec and tvec do",
        "Give the camera's pose in the room, or let `{rig_command}` convert the files. In TF, the "
        "room is the parent and the camera the child.",
        lambda camera: camera.rotation.T,
    ),
    _ConventionError(
        "is that of the camera's body, with x forward, and not of its optical frame",
        "Give the pose of the optical frame (x right, y down, z forward), and put that frame in "
        "the CameraInfo's header.",
        lambda camera: camera.rotation @ _OPTICAL_AXES_IN_BODY,
    ),
    _ConventionError(
        "has its quaternion in the order w, x, y, z",
        "Write the orientation as x, y, z, w.",
        lambda camera: Rotation.from_quat(np.roll(camera.orientation, -1)).as_matrix(),
    ),
)


def check_rig(rig: Rig) -> Iterator[Finding]:
    """Yield what is wrong with the intrinsics, and the first thing that is wrong with the poses."""
    for camera in rig.cameras:
        principal_point = camera.matrix[:2, 2]
        offset = np.abs(principal_point / (camera.width, camera.height) - 0.5)
        if (offset > _MAX_PRINCIPAL_POINT_OFFSET).any():
            width, height = 2 * principal_point
            cause = (
                f"Camera {camera.name} is said to be {camera.width} x {camera.height}, but its "
                f"intrinsics suit about {width:.0f} x {height:.0f}."
            )
            yield make_finding(ErrorCode.WRONG_IMAGE_SIZE, cause)
    if len(rig.cameras) < 2:
        yield Finding("no overlap", "There is one camera.", "Use two, and better four.")
    elif finding := _check_units(rig) or _check_conventions(rig) or _check_floor(rig):
        yield finding


def _check_units(rig: Rig) -> Finding | None:
    cameras = [camera for camera in rig.cameras if abs(camera.position[2]) > _MAX_CAMERA_HEIGHT_M]
    if not cameras:
        return None
    height = cameras[0].position[2]
    unit = "millimetres" if abs(height) > 20 * _MAX_CAMERA_HEIGHT_M else "centimetres"
    cause = f"{_format_names(cameras)}: a height of {height:.0f} m; positions are in {unit}."
    fix = f"Give metres; `{format_actrec_command('rig --units')}` converts a rig file."
    return Finding("wrong units", cause, fix)


def _check_conventions(rig: Rig) -> Finding | None:
    """Report a mistake whose correction makes all cameras upright, or an implausible one.

    An unusual mount alone is no error.
    """
    tilted = [camera for camera in rig.cameras if not is_upright(camera.rotation)]
    for error in _CONVENTION_ERRORS:
        if tilted and all(is_upright(error.correct_rotation(camera)) for camera in rig.cameras):
            return _make_pose_finding("Each camera's pose", error)
    implausible = list(filter(_is_implausible, tilted))
    for error in _CONVENTION_ERRORS:
        if cameras := [
            camera for camera in implausible if is_upright(error.correct_rotation(camera))
        ]:
            return _make_pose_finding(f"{_format_names(cameras)}: the pose", error)
    return None


def _make_pose_finding(subject: str, error: _ConventionError) -> Finding:
    fix = error.fix.format(rig_command=format_actrec_command("rig"))
    return Finding("inverted poses", f"{subject} {error.cause}.", fix)


def _is_implausible(camera: Camera) -> bool:
    """Return whether a camera is neither level, on its side, upside down nor straight down."""
    right, down, forward = camera.rotation[2]
    return bool(forward > 0.5 or (forward > -0.9 and min(abs(right), abs(down)) > 0.26))


def _check_floor(rig: Rig) -> Finding | None:
    if not (cameras := [camera for camera in rig.cameras if camera.position[2] <= 0]):
        return None
    cause = (
        f"{_format_names(cameras)}: at or below z = 0, so the frame {rig.frame_id!r} has no floor "
        "there."
    )
    fix = (
        f"Run `{format_actrec_command('rig')}` with an image of a board on the floor, or with "
        "--up; or set fixed_frame."
    )
    return Finding("no floor", cause, fix)


def _format_names(cameras: list[Camera]) -> str:
    return f"Camera{'s' * (len(cameras) > 1)} {', '.join(camera.name for camera in cameras)}"
