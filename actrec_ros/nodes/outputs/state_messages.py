"""Conversion to the messages on `current_actions`, `people` and `attention`, and back."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import Header

from actrec_ros.core.events import Event
from actrec_ros.core.states import PersonState, Posture, Ray, Vector
from actrec_ros.core.tracks import Frame
from actrec_ros.msg import (
    ActionLabel,
    ActionLabelArray,
    PersonAttention,
    PersonAttentionArray,
    PersonStateArray,
)
from actrec_ros.msg import PersonState as StateMessage
from actrec_ros.nodes.outputs.label_messages import (
    fill_label_message,
    get_coordinates,
    set_coordinates,
    set_stamp,
    to_seconds,
)

_EntryT = TypeVar("_EntryT")


class StateMessageBuilder:
    """Builds the three list messages, whose times are on the axis of `frame.time`.

    Each message is valid until the next of its type is built. Its entries are reused, because
    constructing them takes several times as long as filling them.
    """

    def __init__(self) -> None:
        self._labels: list[ActionLabel] = []
        self._states: list[StateMessage] = []
        self._attention: list[PersonAttention] = []

    def build_current_actions(
        self,
        events: Sequence[Event],
        frame: Frame,
        header: Header,
        get_source: Callable[[Event], str],
    ) -> ActionLabelArray:
        """Return the `current_actions` message."""
        labels = _allocate(self._labels, ActionLabel, len(events))
        for label, event in zip(labels, events, strict=True):
            fill_label_message(label, event, frame, header.frame_id, get_source(event))
        return ActionLabelArray(header=header, actions=labels)

    def build_people(
        self, states: Sequence[PersonState], frame: Frame, header: Header
    ) -> PersonStateArray:
        """Return the `people` message."""
        entries = _allocate(self._states, StateMessage, len(states))
        for entry, state in zip(entries, states, strict=True):
            _fill_state_entry(entry, state, frame)
        return PersonStateArray(header=header, people=entries)

    def build_attention(
        self, states: Sequence[PersonState], frame: Frame, header: Header
    ) -> PersonAttentionArray:
        """Return the `attention` message."""
        entries = _allocate(self._attention, PersonAttention, len(states))
        for entry, state in zip(entries, states, strict=True):
            _fill_attention_entry(entry, state, frame)
        return PersonAttentionArray(header=header, people=entries)


def read_states(message: PersonStateArray, origin_ns: int = 0) -> list[PersonState]:
    """Return the states in `message`, with times in seconds since `origin_ns`."""
    time = to_seconds(message.header.stamp, origin_ns)
    return [_read_state(person, time, origin_ns) for person in message.people]


def add_attention(state: PersonState, entry: PersonAttention, origin_ns: int = 0) -> PersonState:
    """Return `state` with the fields of `entry`, and times in seconds since `origin_ns`."""
    x_min, y_min, x_max, y_max = map(float, entry.bounding_box)
    since = to_seconds(entry.attending_since, origin_ns)
    return replace(
        state,
        attending=entry.attending if entry.has_attending else None,
        attending_since=since if entry.has_attending else None,
        head_yaw=_from_nan(entry.head_yaw),
        bounding_box=(x_min, y_min, x_max, y_max) if entry.has_bounding_box else None,
        bearing=_from_nan(entry.bearing),
        distance=_from_nan(entry.distance),
        position_std=_from_nan(entry.position_std),
    )


def _allocate(
    pool: list[_EntryT], create_entry: Callable[[], _EntryT], count: int
) -> list[_EntryT]:
    """Return the first `count` entries of `pool`, which grows as needed."""
    pool.extend(create_entry() for _ in range(count - len(pool)))
    return pool[:count]


def _fill_state_entry(entry: StateMessage, state: PersonState, frame: Frame) -> None:
    origin, direction, target = state.pointing or (None, None, None)
    entry.person_id = state.person
    entry.posture = int(state.posture)
    set_stamp(entry.posture_since, state.since, frame)
    entry.walking = bool(state.walking)
    entry.speed = _to_nan(state.speed)
    entry.has_position = set_coordinates(entry.position, state.position)
    entry.has_facing = set_coordinates(entry.facing, state.facing)
    entry.pointing = set_coordinates(entry.pointing_direction, direction)
    set_coordinates(entry.pointing_origin, origin)
    entry.has_pointing_target = set_coordinates(entry.pointing_target, target)


def _fill_attention_entry(entry: PersonAttention, state: PersonState, frame: Frame) -> None:
    since = state.time if state.attending_since is None else state.attending_since
    entry.person_id = state.person
    entry.has_attending = state.attending is not None
    entry.attending = bool(state.attending)
    set_stamp(entry.attending_since, since, frame)
    entry.head_yaw = _to_nan(state.head_yaw)
    entry.has_bounding_box = state.bounding_box is not None
    entry.bounding_box[:] = state.bounding_box or 0
    entry.bearing = _to_nan(state.bearing)
    entry.distance = _to_nan(state.distance)
    entry.position_std = _to_nan(state.position_std)


def _read_state(message: StateMessage, time: float, origin_ns: int) -> PersonState:
    return PersonState(
        time=time,
        person=message.person_id,
        posture=Posture(message.posture),
        since=to_seconds(message.posture_since, origin_ns),
        walking=message.walking,
        speed=_from_nan(message.speed),
        position=get_coordinates(message.position) if message.has_position else None,
        facing=_read_vector(message.facing, message.has_position) if message.has_facing else None,
        pointing=_read_ray(message) if message.pointing else None,
    )


def _read_ray(message: StateMessage) -> Ray:
    # A person with a position may still have a ray in the image, which z = 0 marks.
    is_3d = message.has_position and any((message.pointing_origin.z, message.pointing_direction.z))
    return Ray(
        _read_vector(message.pointing_origin, is_3d),
        _read_vector(message.pointing_direction, is_3d),
        _read_vector(message.pointing_target, is_3d) if message.has_pointing_target else None,
    )


def _read_vector(field: Point | Vector3, is_3d: bool) -> Vector:
    return get_coordinates(field)[: 3 if is_3d else 2]


def _to_nan(value: float | None) -> float:
    return math.nan if value is None else float(value)


def _from_nan(value: float) -> float | None:
    return None if math.isnan(value) else value
