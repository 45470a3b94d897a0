"""Conversion of stamps, points and events to messages, and back."""

import array
from collections.abc import Sequence

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import Header

from actrec_ros.core.events import Event, Side
from actrec_ros.core.tracks import Frame
from actrec_ros.msg import ActionLabel

_ZERO = (0.0, 0.0, 0.0)


def make_header(stamp_ns: int, frame_id: str) -> Header:
    """Return a header; a negative `stamp_ns` becomes zero."""
    header = Header(frame_id=frame_id)
    _set_nanoseconds(header.stamp, stamp_ns)
    return header


def to_nanoseconds(stamp: Time) -> int:
    """Return `stamp` as one integer."""
    return int(stamp.sec * 10**9 + stamp.nanosec)


def to_seconds(stamp: Time, origin_ns: int) -> float:
    """Return the time from `origin_ns` to `stamp`."""
    return (to_nanoseconds(stamp) - origin_ns) / 1e9


def set_stamp(stamp: Time, time: float, frame: Frame) -> None:
    """Set `stamp` to `time`, which is in seconds on the axis of `frame.time`."""
    _set_nanoseconds(stamp, frame.stamp_ns + round((time - frame.time) * 1e9))


def get_coordinates(field: Point | Vector3) -> tuple[float, float, float]:
    """Return the x, y and z of `field`."""
    return field.x, field.y, field.z


def set_coordinates(field: Point | Vector3, vector: Sequence[float] | None) -> bool:
    """Copy a 2D or 3D `vector`, or zeros, into `field`; return whether there is a vector."""
    field.x, field.y, field.z = _ZERO if vector is None else map(float, (*vector, 0.0)[:3])
    return vector is not None


def make_label_message(event: Event, frame: Frame, frame_id: str, source: str) -> ActionLabel:
    """Return the message for `event`, whose times are on the axis of `frame.time`."""
    return fill_label_message(ActionLabel(), event, frame, frame_id, source)


def fill_label_message(
    label: ActionLabel, event: Event, frame: Frame, frame_id: str, source: str
) -> ActionLabel:
    """Overwrite every field of `label` as `make_label_message` would, and return it."""
    set_stamp(label.header.stamp, event.time, frame)
    label.header.frame_id = frame_id
    label.event_id = event.event_id
    label.person_id = event.person
    label.label = event.action
    label.confidence = float(event.confidence)
    label.side = int(event.side)
    set_stamp(label.start, event.start, frame)
    set_stamp(label.end, event.end, frame)
    label.has_position = set_coordinates(label.position, event.position)
    label.source = source
    label.other_labels = [action for action, _ in event.runners_up]
    label.other_confidences = array.array("f", [value for _, value in event.runners_up])
    return label


def read_event(label: ActionLabel, origin_ns: int = 0) -> Event:
    """Return the event in `label`, with times in seconds since `origin_ns`."""
    return Event(
        time=to_seconds(label.header.stamp, origin_ns),
        person=label.person_id,
        action=label.label,
        confidence=label.confidence,
        start=to_seconds(label.start, origin_ns),
        end=to_seconds(label.end, origin_ns),
        event_id=label.event_id,
        side=Side(label.side),
        position=get_coordinates(label.position) if label.has_position else None,
        runners_up=tuple(zip(label.other_labels, label.other_confidences, strict=False)),
    )


def _set_nanoseconds(stamp: Time, stamp_ns: int) -> None:
    stamp.sec, stamp.nanosec = divmod(max(stamp_ns, 0), 10**9)
