"""The user's options for reading a recording or a live topic."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from actrec_ros.core.errors import ErrorCode, InputError

_UP_VECTORS = {
    "x": (1.0, 0.0, 0.0),
    "y": (0.0, 1.0, 0.0),
    "z": (0.0, 0.0, 1.0),
    "-x": (-1.0, 0.0, 0.0),
    "-y": (0.0, -1.0, 0.0),
    "-z": (0.0, 0.0, -1.0),
}


@dataclass(frozen=True)
class TrackerOptions:
    """How to read a tracker. By default, each setting is inferred from the input.

    An invalid value raises `InputError`.

    Attributes:
        topic: The tracker's topic; in a camera bag, the image topics, separated by commas.
        layout: The joint order, if messages name no joints: a layout, or comma-separated names.
        fixed_frame: A static TF frame with +Z up, in which positions are given.
        up: The input's axis that points up, such as `z` or `-y`.
        swap_sides: Exchange left and right, for a tracker that sees a mirrored image.
        aspect_ratio: The image's width over its height, for points given as fractions of it.
        horizontal_fov: The camera's horizontal field of view in degrees, or 0 if it is unknown.
    """

    topic: str = ""
    layout: str = ""
    fixed_frame: str = ""
    up: str = ""
    swap_sides: bool = False
    aspect_ratio: float = 0.0
    horizontal_fov: float = field(default=0.0, kw_only=True)

    def __post_init__(self) -> None:
        if self.up and self.up_vector is None:
            raise InputError(
                f"up: {self.up!r} is not one of {', '.join(_UP_VECTORS)}.",
                ErrorCode.INVALID_ARGUMENT,
            )
        _check_not_negative("aspect_ratio", self.aspect_ratio)
        if self.horizontal_fov:
            from actrec_ros.geometry.camera_view import CameraView  # imports numba

            CameraView.from_horizontal_fov(self.horizontal_fov, 1, 1)  # checks the range

    @property
    def up_vector(self) -> tuple[float, float, float] | None:
        """`up` as a unit vector."""
        return _UP_VECTORS.get(str(self.up).strip().lower().removeprefix("+"))


@dataclass(frozen=True)
class ReadOptions(TrackerOptions):
    """How to read a recording.

    Attributes:
        rig: A rig file that replaces the recording's calibration.
        fps: The rate of a recording that has frame numbers or no time.
        pose: On a rig's colour footage, also triangulate skeletons, and fuse both paths' events.
        networks: A directory with the pose networks, instead of the user's cache.
        camera_info: The calibration file of the one camera behind a video or 2D skeletons.
    """

    rig: Path | None = None
    fps: float = 0.0
    pose: bool = False
    networks: Path | None = None
    camera_info: Path | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_not_negative("fps", self.fps)
        if self.camera_info and self.horizontal_fov:
            raise InputError(
                "give either --camera-info or --horizontal-fov, not both.",
                ErrorCode.INVALID_ARGUMENT,
            )


def _check_not_negative(name: str, value: float) -> None:
    if not 0 <= value < math.inf:
        raise InputError(f"{name}: {value} is not a positive number.", ErrorCode.INVALID_ARGUMENT)


DEFAULT_OPTIONS = ReadOptions()
