"""The base class of the nodes that publish actions and people."""

import time
from collections.abc import Collection, Sequence
from typing import Generic, TypeVar

from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from actrec_ros.action import WaitForAction
from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.events import Event, normalize_action_name
from actrec_ros.core.states import PersonState
from actrec_ros.core.tracks import Frame, FrameT
from actrec_ros.msg import ActionLabel, ActionLabelArray, PersonAttentionArray, PersonStateArray
from actrec_ros.nodes.base.lifecycle_node import ManagedNode
from actrec_ros.nodes.base.settings import ReportingSettings
from actrec_ros.nodes.inputs.health import INPUT_TIMEOUT_S
from actrec_ros.nodes.outputs.hri_output import HriOutput
from actrec_ros.nodes.outputs.incidents import IncidentOutput
from actrec_ros.nodes.outputs.label_messages import make_header, make_label_message
from actrec_ros.nodes.outputs.markers import DisplayedPerson, make_replacing_array
from actrec_ros.nodes.outputs.selection import EventFilter, is_action_enabled, is_in_range
from actrec_ros.nodes.outputs.state_messages import StateMessageBuilder
from actrec_ros.nodes.servers.wait_for_action import WaitForActionServer
from actrec_ros.runtime.incidents import Incident

_STATE_PERIOD_S = 0.1
_HEARTBEAT_PERIOD_S = 1.0
_STALE_TIMEOUT_S = 1.5

ReportingSettingsT = TypeVar("ReportingSettingsT", bound=ReportingSettings)


class ReportingNode(ManagedNode[ReportingSettingsT], Generic[ReportingSettingsT, FrameT]):
    """Publishes a stream of events and states on all output topics, and serves `WaitForAction`.

    A subclass calls `report_frame` for each frame, inside `self.meter.measure_frame()`.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        # It outlives the lifecycle's transitions, so that aborted goals still get their results.
        self._action_server = WaitForActionServer(self, self._validate_goal)

    @property
    def has_attention(self) -> bool:
        """Whether the input has a single sensor, which people can face."""
        return True

    def get_source(self, event: Event) -> str:
        """Return the `source` field of an event's message."""
        raise NotImplementedError

    def get_states(self) -> Sequence[PersonState]:
        """Return everyone's state, as of the last frame."""
        raise NotImplementedError

    def get_active_events(self) -> Sequence[Event]:
        """Return the occurrences in progress, if a person can have more than the current one."""
        return ()

    def get_known_actions(self) -> Collection[str]:
        """Return the actions that can be recognised; empty if that is not known."""
        raise NotImplementedError

    def make_markers(self, frame: FrameT, people: Sequence[DisplayedPerson]) -> list[Marker]:
        """Return the RViz markers for a frame."""
        raise NotImplementedError

    def has_floor_positions(self) -> bool:
        """Return whether the last frame's positions have +Z up, as zones on the floor require."""
        return any(state.position for state in self.get_states())

    def on_incident(self, incident: Incident, frame: Frame) -> None:
        """Handle a change of an incident, which has just been published."""
        self.log.log_info(
            f"{incident.person}: incident {incident.incident_id} is {incident.state.value}"
        )

    def configure(self) -> None:
        """Read the zones, and create the publishers."""
        self._incident_output = IncidentOutput(self, self.settings.zones_file, self.on_incident)
        self.cleanup_stack.callback(self._incident_output.close)
        self._actions_publisher = self.advertise(ActionLabel, "actions", 100)
        self._current_publisher = self.advertise(ActionLabelArray, "current_actions", 10)
        self._people_publisher = self.advertise(PersonStateArray, "people", 10)
        self._attention_publisher = self.advertise(PersonAttentionArray, "attention", 10)
        self.marker_publisher = self.advertise(MarkerArray, "markers", 1)
        self.hri_output = self._create_hri_output()
        self._event_filter = EventFilter()
        self._message_builder = StateMessageBuilder()
        self._current_events: list[Event] = []
        self._frame_id = ""
        self._next_state_s = 0.0
        self._unpublished_frame: FrameT | None = None

    def activate(self) -> None:
        """Register the clearing of all outputs at deactivation."""
        self.deactivation_stack.callback(self._clear_outputs)

    def destroy_node(self) -> None:
        """Destroy the action server too, which rclpy leaves to its owner."""
        self._action_server.destroy()
        super().destroy_node()

    def report_frame(
        self,
        frame: FrameT,
        frame_id: str,
        new_events: Sequence[Event],
        current_events: Sequence[Event],
        sensor_position: Sequence[float] = (0, 0, 0),
    ) -> list[Event]:
        """Publish `new_events` at once, and the states if they are due; return what was published.

        Times are on the axis of `frame.time`, and ranges are measured from `sensor_position`.
        """
        active_events = self.get_active_events()
        announced, self._current_events = self._event_filter.apply(
            (*new_events, *active_events),
            current_events,
            self.settings,
            sensor_position,
            self._is_attending,
        )
        self._frame_id = frame_id
        self._unpublished_frame = frame
        for event in announced:
            self._actions_publisher.publish(self._make_label(event, frame))
        self._action_server.add_events(
            announced,
            (*self._current_events, *active_events),
            self._is_attending,
            lambda event: self._make_label(event, frame),
        )
        for event in announced:
            self.log.log_info(f"{event.person}: {event.action} ({event.confidence:.2f})")
        if self.hri_output and announced:
            self.hri_output.publish_gestures(make_header(frame.stamp_ns, frame_id), announced)
        if (new_events or self._incident_output.is_due(frame.time)) and not self.get_input_error():
            self._update_incidents(frame, new_events, sensor_position)
        if self._acquire_state_slot():
            self._publish_states(frame)
        return announced

    def poll(self) -> None:
        """Update the goals. If the input has stopped, publish its last frame, then empty lists."""
        if self._unpublished_frame:
            if self._acquire_state_slot():
                self._publish_states(self._unpublished_frame)
        elif self.meter.idle_s > _STALE_TIMEOUT_S and (
            self._current_events or self._acquire_state_slot(_HEARTBEAT_PERIOD_S)
        ):
            self._publish_empty_states()
        if self.hri_output:
            self.hri_output.update_bodies(self.get_published_people())
        input_error = self.get_input_error()
        if input_error or self.meter.idle_s > INPUT_TIMEOUT_S:
            self._incident_output.mark_all_lost()
        if input_error:
            self._action_server.abort_goals(input_error)
        self._action_server.poll(self.meter.idle_s, self._diagnose_missing_frames)

    def get_secondary_error(self) -> InputError | None:
        """Return the error of a parameter that does not suit the input."""
        if self.settings.require_attention and not self.has_attention:
            return InputError(
                "parameter 'require_attention' is set, but a rig has no single sensor to face, "
                "so no signal is published.",
                ErrorCode.INVALID_ARGUMENT,
            )
        return self._incident_output.zone_error

    def get_published_people(self) -> set[str]:
        """Return the ids of the people on the state topics."""
        return {event.person for event in self._current_events}

    def get_diagnostic_values(self) -> dict[str, float | str]:
        """Return the numbers of people and of open incidents."""
        incident_count = len(self._incident_output.tracker.get_open_incidents())
        return {"people": len(self._current_events), "incidents": incident_count}

    def _make_label(self, event: Event, frame: FrameT) -> ActionLabel:
        return make_label_message(event, frame, self._frame_id, self.get_source(event))

    def _update_incidents(
        self, frame: FrameT, new_events: Sequence[Event], sensor_position: Sequence[float]
    ) -> None:
        """Pass on everyone in range; the filters by action and confidence do not apply."""
        settings = self.settings
        events = [
            event for event in new_events if is_in_range(event.position, sensor_position, settings)
        ]
        states = [
            state
            for state in self.get_states()
            if is_in_range(state.position, sensor_position, settings)
        ]
        self._incident_output.tracker.still_down_timeout_s = settings.still_down_timeout_s
        self._incident_output.update(frame, self._frame_id, events, states)
        self._incident_output.check_zones(states, self.has_floor_positions)

    def _is_attending(self, person: str) -> bool:
        return any(state.person == person and state.attending for state in self.get_states())

    def _diagnose_missing_frames(self) -> InputError | None:
        """Prefer a logged error, which tells why messages that do arrive give no frame."""
        error = self.diagnose_missing_input()
        return error and (self.log.get_recent_error() or error)

    def _validate_goal(self, goal: WaitForAction.Goal) -> None:
        if not self.is_active:
            raise InputError("The node is not active.", ErrorCode.INVALID_STATE)
        if goal.require_attention and not self.has_attention:
            message = "require_attention is set, but a rig has no single sensor to face."
            raise InputError(message, ErrorCode.INVALID_ARGUMENT)
        known_actions = self.get_known_actions()
        for label in goal.labels:
            if known_actions and normalize_action_name(label, known_actions) not in known_actions:
                message = f"The model has no {label!r}, only {', '.join(known_actions)}."
                raise InputError(message, ErrorCode.UNKNOWN_ACTION)
            if not is_action_enabled(label, self.settings):
                message = f"The parameter 'actions' excludes {label!r}."
                raise InputError(message, ErrorCode.UNKNOWN_ACTION)

    def _create_hri_output(self) -> HriOutput | None:
        if self.settings.ros4hri == "never":
            return None
        try:
            return HriOutput(self, yields_to_others=self.settings.ros4hri == "auto")
        except ImportError:
            if self.settings.ros4hri == "auto":
                return None
            message = "parameter 'ros4hri' is 'always', but the package hri_msgs is not installed."
            raise InputError(message, ErrorCode.MISSING_PACKAGE) from None

    def _acquire_state_slot(self, period_s: float = _STATE_PERIOD_S) -> bool:
        """Return whether the state topics are due, and if so schedule their next message."""
        now_s = time.monotonic()
        if now_s < self._next_state_s + period_s - _STATE_PERIOD_S:
            return False
        # Counting from the scheduled time keeps the rate at 10 Hz for any input rate.
        self._next_state_s = max(self._next_state_s + _STATE_PERIOD_S, now_s + _STATE_PERIOD_S / 2)
        return True

    def _publish_states(self, frame: FrameT) -> None:
        self._unpublished_frame = None
        header = make_header(frame.stamp_ns, self._frame_id)
        events = {event.person: event for event in self._current_events}
        states = [state for state in self.get_states() if state.person in events]
        builder = self._message_builder
        # In this order, a subscriber already has the state of everyone on `current_actions`.
        if self._attention_publisher.get_subscription_count():
            self._attention_publisher.publish(builder.build_attention(states, frame, header))
        if self._people_publisher.get_subscription_count():
            self._people_publisher.publish(builder.build_people(states, frame, header))
        if self._current_publisher.get_subscription_count():
            self._current_publisher.publish(
                builder.build_current_actions(self._current_events, frame, header, self.get_source)
            )
        if self.hri_output:
            self.hri_output.publish_gestures(header, self._current_events)
            self.hri_output.publish_postures(header, states)
        if self.marker_publisher.get_subscription_count():
            people = [DisplayedPerson(events[state.person], state) for state in states]
            markers = self.make_markers(frame, people)
            self.marker_publisher.publish(make_replacing_array(header, markers))

    def _publish_empty_states(self) -> None:
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id=self._frame_id)
        self._attention_publisher.publish(PersonAttentionArray(header=header))
        self._people_publisher.publish(PersonStateArray(header=header))
        self._current_publisher.publish(ActionLabelArray(header=header))
        if self._current_events:
            self.marker_publisher.publish(make_replacing_array(header, []))
        self._current_events = []
        self._unpublished_frame = None

    def _clear_outputs(self) -> None:
        self._publish_empty_states()
        self._incident_output.mark_all_lost()
        if self.hri_output:
            self.hri_output.update_bodies(())
        error = InputError("The node was deactivated.", ErrorCode.INVALID_STATE)
        self._action_server.abort_goals(error)
