"""Calibrated cameras, fixed in a room whose floor is at z = 0."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import BoolArray, FloatArray
from actrec_ros.core.support.limits import MAX_CAMERAS, MAX_IMAGE_SIDE_PX
from actrec_ros.geometry.lens import COEFFICIENT_COUNTS, Lens, make_lens, project_to_pixel

QUATERNION_NORM_TOLERANCE = 0.02
_ASPECT_RATIO_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class Camera:
    """One camera: `CameraInfo`'s intrinsics, and the pose of its optical frame in the room.

    Arrays may be given as any sequences of numbers. Invalid values raise `InputError`.

    Attributes:
        matrix: The `(3, 3)` camera matrix, in pixels.
        distortion: The coefficients of `distortion_model`, in OpenCV's order.
        position: `(3,)`, in metres; the origin by default.
        orientation: A unit quaternion as x, y, z, w; the identity by default.
    """

    name: str
    width: int
    height: int
    matrix: FloatArray
    distortion_model: str
    distortion: FloatArray
    position: FloatArray = field(default_factory=lambda: np.zeros(3))
    orientation: FloatArray = field(default_factory=lambda: np.array([0.0, 0.0, 0.0, 1.0]))

    def __post_init__(self) -> None:
        if self.distortion_model not in COEFFICIENT_COUNTS:
            models = ", ".join(COEFFICIENT_COUNTS)
            raise self._make_error(
                f"distortion_model {self.distortion_model!r} is none of {models}"
            )
        for attribute, key, counts in (
            ("matrix", "camera_matrix", (9,)),
            ("distortion", "distortion_coefficients", COEFFICIENT_COUNTS[self.distortion_model]),
            ("position", "position", (3,)),
            ("orientation", "orientation", (4,)),
        ):
            values = np.array(getattr(self, attribute), float).ravel()
            if len(values) not in counts:
                raise self._make_error(f"{key} needs {counts[-1]} numbers, and has {len(values)}")
            if not (np.abs(values) < 1e9).all():
                raise self._make_error(f"{key} holds a number that is not finite, or exceeds 1e9")
            object.__setattr__(
                self, attribute, values.reshape(3, 3) if len(values) == 9 else values
            )
        if not all(1 <= side <= MAX_IMAGE_SIDE_PX for side in (self.width, self.height)):
            raise self._make_error(
                f"the image is {self.width} x {self.height}; a side may be 1 to "
                f"{MAX_IMAGE_SIDE_PX} pixels"
            )
        if min(self.matrix[0, 0], self.matrix[1, 1]) <= 0:
            raise self._make_error(
                "camera_matrix has no focal length; calibrate the camera",
                ErrorCode.UNCALIBRATED_CAMERA,
            )
        if not np.allclose(self.matrix[2], (0, 0, 1)):
            raise self._make_error("camera_matrix must be given row by row, and end in 0, 0, 1")
        if abs(np.linalg.norm(self.orientation) - 1) > QUATERNION_NORM_TOLERANCE:
            raise self._make_error("orientation must be a quaternion x, y, z, w of length 1")

    # Equal by value, so that recordings with copies of one rig file share what is built from it.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Camera) and self._get_key() == other._get_key()

    def __hash__(self) -> int:
        return hash(self._get_key())

    def _get_key(self) -> tuple[object, ...]:
        arrays = (self.matrix, self.distortion, self.position, self.orientation)
        array_bytes = (array.tobytes() for array in arrays)
        return self.name, self.distortion_model, self.width, self.height, *array_bytes

    def _make_error(
        self, cause: str, code: ErrorCode = ErrorCode.INVALID_CALIBRATION
    ) -> InputError:
        return InputError(f"camera {self.name}: {cause}.", code)

    @cached_property
    def lens(self) -> Lens:
        """The intrinsics, with the field of view in which they are valid."""
        return make_lens(self.matrix, self.distortion_model, self.distortion)

    @cached_property
    def rotation(self) -> FloatArray:
        """`(3, 3)`: the optical frame's axes (right, down, forward) as columns, in the room."""
        return np.ascontiguousarray(Rotation.from_quat(self.orientation).as_matrix())

    def project(self, points: FloatArray) -> tuple[FloatArray, BoolArray]:
        """Return the `(..., 2)` pixels of `(..., 3)` room points, and which of them are valid.

        A point is valid inside the lens's field, even if its pixel lies outside the image.
        """
        x, y, z = np.moveaxis((np.asarray(points) - self.position) @ self.rotation, -1, 0)
        with np.errstate(all="ignore"):
            column, row, is_valid = project_to_pixel(self.lens, x, y, z)
        return np.stack([column, row], axis=-1), is_valid

    def is_visible(self, points: FloatArray) -> BoolArray:
        """Return which of `(..., 3)` room points project into the image."""
        pixels, is_valid = self.project(points)
        is_inside = (pixels >= -0.5) & (pixels + 0.5 < (self.width, self.height))
        return np.asarray(is_valid & is_inside.all(axis=-1))

    def describe_size_mismatch(self, width: int, height: int) -> str | None:
        """Return why an image of this size cannot be this camera's, even resized; else None."""
        if max(width, height) > MAX_IMAGE_SIDE_PX:
            return f"the image is {width} x {height}; a side may be {MAX_IMAGE_SIDE_PX} pixels"
        difference = abs(width * self.height - height * self.width)
        if difference >= _ASPECT_RATIO_TOLERANCE * height * self.width:
            return (
                f"the image is {width} x {height}, but camera {self.name} is calibrated for "
                f"{self.width} x {self.height}, which is another aspect ratio"
            )
        return None

    def resize(self, width: int, height: int) -> "Camera":
        """Return the camera whose images are this camera's, resized to `width` x `height`."""
        scale_x = width / self.width
        scale_y = height / self.height
        scaling = np.array(
            [[scale_x, 0, (scale_x - 1) / 2], [0, scale_y, (scale_y - 1) / 2], [0, 0, 1]]
        )
        return replace(self, width=width, height=height, matrix=scaling @ self.matrix)


@dataclass(frozen=True)
class Rig:
    """The cameras of one room. `frame_rate` is that of a recording's images, where known."""

    cameras: tuple[Camera, ...]
    frame_id: str = "room"
    frame_rate: float | None = None

    def __post_init__(self) -> None:
        if not 1 <= len(self.cameras) <= MAX_CAMERAS:
            raise InputError(
                f"a rig has 1 to {MAX_CAMERAS} cameras, not {len(self.cameras)}.",
                ErrorCode.INVALID_CALIBRATION,
            )
        for name in self.names:
            if self.names.count(name) > 1:
                raise InputError(
                    f"camera {name}: two cameras have this name.", ErrorCode.INVALID_CALIBRATION
                )

    @property
    def names(self) -> tuple[str, ...]:
        """The cameras' names, in order."""
        return tuple(camera.name for camera in self.cameras)
