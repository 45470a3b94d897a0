"""`fusion_node`: one stream of actions and people from both recognisers."""

import logging
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import Header
from visualization_msgs.msg import Marker

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.events import Event
from actrec_ros.core.states import PersonState, Ray, Vector
from actrec_ros.io.messages.transforms import RigidTransform, TransformBuffer
from actrec_ros.msg import (
    ActionLabel,
    ActionLabelArray,
    PersonAttention,
    PersonAttentionArray,
    PersonStateArray,
)
from actrec_ros.nodes.base.process import run_node
from actrec_ros.nodes.base.reporting_node import ReportingNode
from actrec_ros.nodes.base.settings import FusionSettings
from actrec_ros.nodes.inputs.action_list_client import ActionListClient
from actrec_ros.nodes.inputs.health import INPUT_TIMEOUT_S
from actrec_ros.nodes.inputs.tf_listener import TfListener
from actrec_ros.nodes.inputs.topics import diagnose_missing_input
from actrec_ros.nodes.outputs.diagnostics import make_diagnostic_status
from actrec_ros.nodes.outputs.label_messages import read_event, to_nanoseconds, to_seconds
from actrec_ros.nodes.outputs.markers import DisplayedPerson, make_person_markers
from actrec_ros.nodes.outputs.state_messages import add_attention, read_states
from actrec_ros.runtime.fusion.fuser import Fuser
from actrec_ros.runtime.input_kinds import CAMERAS, INPUTS, SKELETONS

_MIN_HEARTBEAT_INTERVAL_S = 0.9  # A recogniser with no input sends an empty list once a second.
_SOURCE_TIMEOUT_S = 1.5
_MIN_LAG_DURATION_S = 1.5
_LABEL_HEIGHT_M = 1.1

logger = logging.getLogger(__name__)


class _FusedFrame(NamedTuple):
    time: float
    stamp_ns: int


@dataclass
class _Source:
    """One recogniser. Times that end in `_s` are on the steady clock."""

    last_message_s: float
    last_in_sync_s: float
    is_alive: bool = False
    transform_error: InputError | None = None
    actions: Sequence[str] = ()
    attention: dict[str, PersonAttention] = field(default_factory=dict)


class FusionNode(ReportingNode[FusionSettings, _FusedFrame]):
    """Transforms both recognisers' reports into one frame, and publishes a `Fuser`'s result."""

    settings_type = FusionSettings

    def __init__(self) -> None:
        super().__init__("fusion_node")

    def configure(self) -> None:
        """Create the fuser and the publishers."""
        super().configure()
        self._fuser = Fuser(SKELETONS.source if self.settings.pose else "")
        self._fused_frame_id = self.settings.fixed_frame
        self._origin_ns = 0
        self._has_origin = False

    def activate(self) -> None:
        """Subscribe to both recognisers, and to TF."""
        super().activate()
        self._sources = {name: _Source(time.monotonic(), time.monotonic()) for name in INPUTS}
        self._action_list_clients: list[ActionListClient] = []
        for name in INPUTS:
            self._subscribe_to_source(name)
        self._transforms = TransformBuffer()
        self._tf_listener: TfListener | None = None
        self._tf_error: InputError | None = None
        try:
            self._tf_listener = TfListener(self, self._transforms)
            self.deactivation_stack.callback(self._tf_listener.close)
        except InputError as error:  # Recognisers that share a frame need no TF.
            self._tf_error = error

    def poll(self) -> None:
        """Drop a recogniser that has timed out, and warn about one whose clock is behind."""
        now_s = time.monotonic()
        for name, source in self._sources.items():
            if now_s - source.last_message_s > _SOURCE_TIMEOUT_S:
                self._drop_source(name)
            if not (source.is_alive and self._fuser.get_clock_lag(name)):
                source.last_in_sync_s = now_s
            elif error := self._diagnose_clock(name):
                log_warning(logger, error.code, "%s", error)
        for client in self._action_list_clients:
            client.poll()
        if self._tf_listener:
            self._tf_listener.poll()
        super().poll()

    def diagnose_missing_input(self) -> InputError:
        """Return why neither recogniser reports."""
        errors = filter(None, map(self._diagnose_source, self._sources))
        return InputError(" ".join(map(str, errors)), ErrorCode.INPUT_TIMEOUT)

    def make_input_statuses(self) -> list[DiagnosticStatus]:
        """Return each recogniser's status."""
        return [make_diagnostic_status(name, self._diagnose_source(name)) for name in self._sources]

    def get_source(self, event: Event) -> str:
        """Return the recognisers that saw `event`."""
        return event.source

    def get_states(self) -> Sequence[PersonState]:
        """Return everyone's fused state."""
        return self._fuser.get_states()

    def get_known_actions(self) -> Collection[str]:
        """Return the actions of both recognisers, once both have told theirs."""
        action_lists = [source.actions for source in self._sources.values()]
        return sorted(set().union(*action_lists)) if all(action_lists) else ()

    def make_markers(self, frame: _FusedFrame, people: Sequence[DisplayedPerson]) -> list[Marker]:
        """Return the labels and rays of the people who have a position."""
        markers = []
        for person in people:
            if position := person.state.position:
                markers += make_person_markers(person, np.add(position, (0, 0, _LABEL_HEIGHT_M)))
        return markers

    def _subscribe_to_source(self, name: str) -> None:
        self.deactivation_stack.callback(self._fuser.drop_source, name)
        for message_type, topic, callback in (
            (PersonAttentionArray, "attention", self._on_attention),
            (ActionLabel, "actions", self._on_action),
            (ActionLabelArray, "current_actions", self._on_current_actions),
            (PersonStateArray, "people", self._on_people),
        ):
            subscription = self.create_subscription(
                message_type, f"{name}/{topic}", partial(callback, name), 100
            )
            self.deactivation_stack.callback(self.destroy_subscription, subscription)
        client = ActionListClient(self, f"{name}/actions", partial(self._on_action_list, name))
        self.deactivation_stack.callback(client.close)
        self._action_list_clients.append(client)

    def _on_action_list(self, name: str, actions: Sequence[str]) -> None:
        self._sources[name].actions = actions
        self._fuser.set_actions(name, actions)

    def _on_attention(self, name: str, message: PersonAttentionArray) -> None:
        self._sources[name].attention = {entry.person_id: entry for entry in message.people}

    def _on_action(self, name: str, label: ActionLabel) -> None:
        self._register_message(name, label.header)
        (event,) = self._read_events(name, label.header, [label])
        self._publish_fused(self._fuser.add_event(name, event))

    def _on_current_actions(self, name: str, message: ActionLabelArray) -> None:
        source = self._sources[name]
        interval_s = time.monotonic() - source.last_message_s
        if not message.actions and interval_s > _MIN_HEARTBEAT_INTERVAL_S:
            source.last_message_s = time.monotonic()
            self._drop_source(name)
            return
        message_time = self._register_message(name, message.header)
        current_events = self._read_events(name, message.header, message.actions)
        self._publish_fused(self._fuser.add_current(name, message_time, current_events))

    def _on_people(self, name: str, message: PersonStateArray) -> None:
        if not message.people:  # `current_actions` reports an empty scene.
            return
        message_time = self._register_message(name, message.header)
        attention = self._sources[name].attention
        states = [
            add_attention(state, attention[state.person], self._origin_ns)
            if state.person in attention
            else state
            for state in read_states(message, self._origin_ns)
        ]
        if any(state.position for state in states):
            transform = self._lookup_transform(name, message.header)
            states = [_transform_state(state, transform) for state in states]
        self._fuser.add_states(name, message_time, states)

    def _publish_fused(self, new_events: list[Event]) -> None:
        frame = _FusedFrame(self._fuser.time, self._origin_ns + round(self._fuser.time * 1e9))
        with self.meter.measure_frame():
            self.report_frame(frame, self._fused_frame_id, new_events, self._fuser.get_current())

    def _register_message(self, name: str, header: Header) -> float:
        """Mark a source as alive, and return the time of `header` since the first message."""
        source = self._sources[name]
        source.last_message_s = time.monotonic()
        source.is_alive = True
        if not self._has_origin:
            self._origin_ns = to_nanoseconds(header.stamp)
            self._has_origin = True
        if not self.settings.fixed_frame and (name == CAMERAS.source or not self._fused_frame_id):
            self._fused_frame_id = header.frame_id
        return to_seconds(header.stamp, self._origin_ns)

    def _drop_source(self, name: str) -> None:
        if self._sources[name].is_alive:
            text = "The %s recogniser has stopped reporting; continuing without it."
            log_warning(logger, ErrorCode.INPUT_TIMEOUT, text, name)
            self._sources[name].is_alive = False
            self._fuser.drop_source(name)

    def _read_events(self, name: str, header: Header, labels: Sequence[ActionLabel]) -> list[Event]:
        events = [read_event(label, self._origin_ns) for label in labels]
        if not any(event.position for event in events):
            return events
        transform = self._lookup_transform(name, header)
        return [
            replace(event, position=_transform_point(event.position, transform)) for event in events
        ]

    def _lookup_transform(self, name: str, header: Header) -> RigidTransform | None:
        source = self._sources[name]
        source.transform_error = None
        try:
            stamp_ns = to_nanoseconds(header.stamp)
            return self._transforms.lookup(self._fused_frame_id, header.frame_id, stamp_ns)
        except InputError as error:
            prefix = f"The {name} recogniser's people cannot be matched by position"
            source.transform_error = (self._tf_error or error).with_prefix(prefix)
            log_warning(logger, source.transform_error.code, "%s", source.transform_error)
            return None

    def _diagnose_source(self, name: str) -> InputError | None:
        source = self._sources[name]
        if time.monotonic() - source.last_message_s > INPUT_TIMEOUT_S:
            topic = self.resolve_topic_name(f"{name}/current_actions")
            return diagnose_missing_input(self, topic, ["actrec_ros/msg/ActionLabelArray"])
        if not source.is_alive:
            return InputError(f"The {name} recogniser has no input.", ErrorCode.INPUT_TIMEOUT)
        return self._diagnose_clock(name) or source.transform_error

    def _diagnose_clock(self, name: str) -> InputError | None:
        lag_s = self._fuser.get_clock_lag(name)
        if not lag_s or time.monotonic() - self._sources[name].last_in_sync_s < _MIN_LAG_DURATION_S:
            return None
        return InputError(
            f"The {name} recogniser's stamps are {lag_s:.1f} s behind the other's; "
            "synchronise the clocks.",
            ErrorCode.CLOCK_OFFSET,
        )


def _transform_point(
    point: Vector | None, transform: RigidTransform | None
) -> tuple[float, float, float] | None:
    """Return a 3D `point` after `transform`; None if either is unknown, or the point is 2D."""
    if transform is None or point is None or len(point) != 3 or not np.isfinite(point).all():
        return None
    x, y, z = transform.apply(np.array(point)).tolist()
    return x, y, z


def _transform_state(state: PersonState, transform: RigidTransform | None) -> PersonState:
    rotation = RigidTransform(orientation=transform.orientation) if transform else None
    ray = None
    if state.pointing:
        origin = _transform_point(state.pointing.origin, transform)
        direction = _transform_point(state.pointing.direction, rotation)
        if origin and direction:
            ray = Ray(origin, direction, _transform_point(state.pointing.target, transform))
    return replace(
        state,
        position=_transform_point(state.position, transform),
        facing=_transform_point(state.facing, rotation),
        pointing=ray,
    )


def main() -> None:
    """Run the node."""
    run_node(FusionNode)


if __name__ == "__main__":
    main()
