"""The result of parsing one tracker message."""

from typing import NamedTuple

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.core.support.limits import MAX_PEOPLE


class RawSkeletons(NamedTuple):
    """Skeletons as the tracker sent them, before ids, sides, units and TF are applied.

    Attributes:
        stamp_ns: None for a message without a header.
        people: The ids, each empty if the tracker gave none.
        points: `(people, joints, 2 or 3)`.
        sensor_frame: The sensor's frame, if that is not the frame of the points.
        is_normalized: Whether x and y are fractions of the image's width and height.
        confidences: `(people, joints)` from 0 to 1, if the tracker sends them.
        hand_shapes: `(people, 2)` `HandShape` values, left then right, if the tracker sends them.
    """

    stamp_ns: int | None
    frame_id: str
    people: tuple[str, ...]
    joints: tuple[str, ...]
    points: FloatArray
    sensor_frame: str = ""
    is_normalized: bool = False
    confidences: FloatArray | None = None
    hand_shapes: IntArray | None = None


def check_person_count(person_count: int) -> int:
    """Return `person_count`, or raise `InputError` if it exceeds `MAX_PEOPLE`."""
    if person_count > MAX_PEOPLE:
        raise InputError(
            f"a message holds more than the limit of {MAX_PEOPLE} people.",
            ErrorCode.TOO_MANY_PEOPLE,
        )
    return person_count
