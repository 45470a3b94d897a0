"""The `incidents` topic."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

from rclpy.node import Node
from rclpy.publisher import Publisher

from actrec_ros.core.errors import InputError
from actrec_ros.core.events import Event
from actrec_ros.core.states import PersonState
from actrec_ros.core.tracks import Frame
from actrec_ros.geometry.zones import check_zones_usable
from actrec_ros.io.zones import read_zones
from actrec_ros.msg import Incident as IncidentMessage
from actrec_ros.nodes.inputs.health import ErrorDebouncer
from actrec_ros.nodes.inputs.topics import LATCHED_QOS
from actrec_ros.nodes.outputs.label_messages import set_coordinates, set_stamp
from actrec_ros.runtime.incidents import Incident, IncidentTracker

_UPDATE_PERIOD_S = 0.095  # of stream time, so that the playback rate changes no incident
_MAX_LATENESS_S = 1.0  # An earlier frame is a restart of time.
_INITIAL_PUBLISHER_COUNT = 4


class IncidentOutput:
    """Tracks incidents and publishes their changes. Raises `InputError` for a bad `zones_file`.

    Each open incident has a latched publisher of its own. A late subscriber therefore gets the
    current state of every open incident, and never an outdated `still_down` of a closed one.
    `on_change` is called with each change and its frame.
    """

    def __init__(
        self, node: Node, zones_file: str, on_change: Callable[[Incident, Frame], None]
    ) -> None:
        zones = read_zones(Path(zones_file).expanduser()) if zones_file else ()
        self.tracker = IncidentTracker(zones=zones)
        self._node = node
        self._on_change = on_change
        self._last_frame: Frame | None = None
        self._frame_id = ""
        self._zone_errors = ErrorDebouncer()  # Gravity takes a moment to estimate.
        self._publishers: dict[int, Publisher] = {}
        # Created ahead, so that subscribers have been matched by the time of a fall.
        self._free_publishers = [self._create_publisher() for _ in range(_INITIAL_PUBLISHER_COUNT)]

    @property
    def zone_error(self) -> InputError | None:
        """Why a zone can never contain anyone in this input, or None."""
        error = self._zone_errors.error
        return error.with_prefix("parameter 'zones_file'") if error else None

    def is_due(self, time: float) -> bool:
        """Return whether a frame at `time` needs an `update` even if it has no event."""
        last_time = self._last_frame.time if self._last_frame else math.inf
        return not -_MAX_LATENESS_S <= time - last_time < _UPDATE_PERIOD_S

    def update(
        self,
        frame: Frame,
        frame_id: str,
        new_events: Sequence[Event],
        states: Sequence[PersonState],
    ) -> None:
        """Publish the changes that a frame causes."""
        self._last_frame = frame
        self._frame_id = frame_id
        self._publish_changes(self.tracker.update(frame.time, new_events, states), frame)

    def check_zones(
        self, states: Sequence[PersonState], has_floor_positions: Callable[[], bool]
    ) -> None:
        """Update `zone_error` from a frame's `states`."""
        if not (states and self.tracker.zones):
            return
        has_pixels = any(state.bounding_box for state in states)
        try:
            check_zones_usable(
                self.tracker.zones, has_pixels=has_pixels, has_floor_position=has_floor_positions()
            )
        except InputError as error:
            self._zone_errors.update(error)
        else:
            self._zone_errors.update(None)

    def mark_all_lost(self) -> None:
        """Publish every open incident as `lost`, because the input has stopped or is unusable."""
        if self._last_frame:
            self._publish_changes(self.tracker.mark_all_lost(), self._last_frame)

    def close(self) -> None:
        """Destroy the publishers."""
        for publisher in (*self._publishers.values(), *self._free_publishers):
            self._node.destroy_publisher(publisher)

    def _create_publisher(self) -> Publisher:
        return self._node.create_publisher(IncidentMessage, "incidents", LATCHED_QOS)

    def _publish_changes(self, changes: Sequence[Incident], frame: Frame) -> None:
        if not changes:
            return
        for incident in changes:
            if incident.incident_id not in self._publishers:
                free = self._free_publishers
                self._publishers[incident.incident_id] = (
                    free.pop() if free else self._create_publisher()
                )
            self._publishers[incident.incident_id].publish(self._make_message(incident, frame))
            self._on_change(incident, frame)
        open_ids = {incident.incident_id for incident in self.tracker.get_open_incidents()}
        for incident_id in self._publishers.keys() - open_ids:
            self._free_publishers.append(self._publishers.pop(incident_id))

    def _make_message(self, incident: Incident, frame: Frame) -> IncidentMessage:
        message = IncidentMessage(
            incident_id=incident.incident_id,
            person_id=incident.person,
            state=incident.state.value,
            zone=incident.zone,
        )
        set_stamp(message.header.stamp, incident.time, frame)
        message.header.frame_id = self._frame_id
        set_stamp(message.since, incident.since, frame)
        message.has_position = set_coordinates(message.position, incident.position)
        return message
