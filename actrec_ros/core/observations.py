"""The typed record of one person in one frame, and the protocol that produces it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from actrec_ros.core.support.arrays import FloatArray, RecordArray
from actrec_ros.core.tracks import Frame

BoundingBox = tuple[float, float, float, float]  # x_min, y_min, x_max, y_max in pixels
_FrameT_contra = TypeVar("_FrameT_contra", bound=Frame, contravariant=True)

# The joints are named in `skeleton.body` and `skeleton.joints`.
_BODY_JOINT_COUNT = 15
_HAND_KEYPOINT_COUNT = 21
_FACE_JOINT_COUNT = 5
_LEFT_HIP = 6

# One skeleton in one frame.
# Coordinates are in a frame that does not move with the sensor, as far as its motion is known.
# 2D keypoints have z = 0. A value that is unseen or unknown is NaN, and its confidence is 0.
# Pairs are ordered left, right.
SKELETON_DTYPE = np.dtype(
    [
        ("body", "f4", (_BODY_JOINT_COUNT, 3)),  # a wrist here is the mean of `wrists` and `palms`
        ("body_confidence", "f4", (_BODY_JOINT_COUNT,)),
        ("wrists", "f4", (2, 3)),
        ("palms", "f4", (2, 3)),  # the body tracker's hand joints
        ("hands", "f4", (2, _HAND_KEYPOINT_COUNT, 3)),
        ("hand_confidence", "f4", (2,)),
        ("face", "f4", (_FACE_JOINT_COUNT, 3)),
        ("face_confidence", "f4", (_FACE_JOINT_COUNT,)),
        ("up", "f4", (3,)),  # the unit vector against gravity
        ("front", "f4", (3,)),  # the unit vector out of a 3D chest; it reveals a mirrored body
        # The next four are in 3D space, also for 2D keypoints whose camera is known.
        ("position", "f4", (3,)),  # the midpoint of the hips
        ("sensor_position", "f4", (3,)),
        ("up_3d", "f4", (3,)),
        ("lifted_body", "f4", (_BODY_JOINT_COUNT, 3)),  # a 2D `body`, where there is a depth image
        ("hand_shape", "i2", (2,)),  # the `HandShape` that the tracker reports
        ("is_visible", "?"),
        ("has_estimated_hips", "?"),  # both hips are one estimated point
        ("is_mirrored", "?"),  # the keypoints are a mirror image of the person
        ("has_floor", "?"),  # the floor is known to be at z = 0 in 3D space
    ]
)
KEYPOINT_FIELDS = ("body", "wrists", "palms", "hands", "face")
VECTOR_FIELDS = (
    *KEYPOINT_FIELDS,
    *("up", "front", "position", "sensor_position", "up_3d", "lifted_body"),
)
_EMPTY_ROW = np.zeros(1, SKELETON_DTYPE)
for _field in VECTOR_FIELDS:
    _EMPTY_ROW[_field] = np.nan


class Viewpoint(Protocol):
    """The camera that gave 2D keypoints, such as a `geometry.camera_view.CameraView`."""

    @property
    def frame_id(self) -> str:
        """The coordinate frame of positions that are estimated from this camera."""


class Observation(NamedTuple):
    """One person in one frame.

    Attributes:
        person: The id that the input gives the person.
        row: The keypoints or the hull, as one record of the input kind's structured dtype.
        position: The body's centre in the input's frame, or in that of `view`; None if unknown.
        height: The estimated stature, in the input's length unit.
        is_continuous: False if the body cannot be the one that had this id in the previous frame.
            That starts a new track.
        previous_person: The id that this body had until now, if the tracker has just changed it.
        to_input: The `(4, 4)` transform from `row`'s 3D frame to the input's, if they differ.
        track_id: The track's number, which `TrackManager` assigns.
        is_visible: False for a placeholder: the person has just dropped out of view.
        to_image: The `(3, 3)` transform from `row`'s stabilized pixels to the image's, if they
            differ.
        bounding_box: The extent of 2D keypoints in the image.
        bearing: The angle from the sensor's axis in radians, positive to the left.
        distance: The distance from the sensor in metres.
        position_std: The standard deviation of an estimated `position`, in metres.
        view: The camera that gave 2D keypoints, if its intrinsics are known.
    """

    person: str
    row: np.void
    position: tuple[float, float, float] | None
    height: float
    is_continuous: bool = True
    previous_person: str | None = None
    to_input: FloatArray | None = None
    track_id: int = 0
    is_visible: bool = True
    to_image: FloatArray | None = None
    bounding_box: BoundingBox | None = None
    bearing: float | None = None
    distance: float | None = None
    position_std: float | None = None
    view: Viewpoint | None = None


class Observer(Protocol[_FrameT_contra]):
    """Detects and measures the people in one kind of frame."""

    def observe(self, frame: _FrameT_contra) -> Sequence[Observation]:
        """Return an observation for each person in the next frame."""

    def reset(self) -> None:
        """Discard all state, because time has restarted."""


def make_empty_rows(count: int) -> RecordArray:
    """Return `(count,)` skeleton rows in which nothing is seen or known."""
    return _EMPTY_ROW.repeat(count)


def make_rows(
    body: FloatArray, up: ArrayLike | None = None, front: ArrayLike | None = None
) -> RecordArray:
    """Return skeleton rows from `(n, 15, 3)` body joints and `(n, 3)` or `(3,)` unit vectors.

    Hips that coincide count as estimated. The other keypoint sets are unseen.
    """
    rows = make_empty_rows(len(body))
    is_seen = np.isfinite(body[..., 0])
    rows["body"] = body
    rows["body_confidence"] = is_seen
    rows["is_visible"] = is_seen.any(axis=1)
    rows["has_estimated_hips"] = (body[:, _LEFT_HIP] == body[:, _LEFT_HIP + 1]).all(axis=1)
    if up is not None:
        rows["up"] = up
    if front is not None:
        rows["front"] = front
    return rows
