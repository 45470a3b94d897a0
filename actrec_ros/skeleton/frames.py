"""Skeletons as trackers and recordings provide them."""

from dataclasses import dataclass
from enum import IntEnum

from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.geometry.camera_view import CameraView


class HandShape(IntEnum):
    """The shape of one hand. `UNKNOWN` is a hand that was not read; `OTHER` is no signal."""

    UNKNOWN = 0
    OTHER = 1
    OPEN_PALM = 2
    THUMB_UP = 3
    THUMB_DOWN = 4
    POINTING = 5


@dataclass(frozen=True)
class SkeletonFrame:
    """All people that a tracker saw at one time.

    Attributes:
        points: `(people, joints, 2 or 3)` in the sensor's axes and unit; NaN where a joint is not
            seen. 2D points have square pixels.
        up: The unit vector against gravity, if it is known.
        to_world: The `(4, 4)` transform from 3D points to a static frame with +Z up, if the
            sensor's frame may move.
        confidences: `(people, joints)` from 0 to 1. None means 1 for each joint that is seen.
        view: The camera of 2D points, with its pose and depth image if it has them.
        hand_shapes: `(people, 2)` `HandShape` values, left then right, from a tracker that
            classifies hands.
        sensor_position: The sensor's position among 3D points; None if there is no single sensor.
        has_swapped_sides: Whether left and right were swapped on request. For 2D points, that
            means that the image is mirrored.
    """

    time: float
    people: tuple[str, ...]
    joints: tuple[str, ...]
    points: FloatArray
    up: tuple[float, float, float] | None = None
    frame_id: str = ""
    stamp_ns: int = 0
    to_world: FloatArray | None = None
    confidences: FloatArray | None = None
    view: CameraView | None = None
    hand_shapes: IntArray | None = None
    sensor_position: tuple[float, float, float] | None = (0.0, 0.0, 0.0)
    has_swapped_sides: bool = False


@dataclass(frozen=True)
class Motion:
    """One person over time: `points` is `(frames, joints, 2 or 3)`, NaN where a joint is unseen."""

    times: FloatArray
    joints: tuple[str, ...]
    points: FloatArray
