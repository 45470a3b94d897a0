"""Follows each person who is down until they get up. It has no ROS, no clock and no threads."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from itertools import count

from actrec_ros.core.association import associate
from actrec_ros.core.events import FALL, Event
from actrec_ros.core.frame_order import MAX_FRAME_INTERVAL_S
from actrec_ros.core.states import PersonState, Posture
from actrec_ros.core.support.limits import MAX_PEOPLE
from actrec_ros.geometry.zones import Zone, find_zone

DEFAULT_STILL_DOWN_TIMEOUT_S = 10.0
_FOUND_DOWN_DELAY_S = 1.5  # Lets a fall's event arrive before its posture opens an incident.
_RECOVERY_DELAY_S = 1.0
_LOST_TIMEOUT_S = 3.0
_IDENTITY_TIMEOUT_S = 60.0  # After this, a standing person is not taken for the one who was lost.
_MAX_ID_OVERLAP_S = 1.0  # A new id may appear this long before the old one disappears.
_BODY_LENGTH_M = 1.5
_SAME_ID_DISCOUNT = 0.5
_MAX_BYSTANDER_SEPARATION = 2.0  # In body lengths.
_MAX_OPEN_COUNT = 4 * MAX_PEOPLE
_MAX_LATENESS_S = 1.0
_MAX_COUNTED_GAP_S = 30.0
_LOW_POSTURES = (Posture.SITTING, Posture.CROUCHING, Posture.LYING)


class IncidentState(str, Enum):
    """The stage of an incident. Only `RECOVERED` closes it."""

    FALLEN = "fallen"
    FOUND_DOWN = "found_down"
    STILL_DOWN = "still_down"
    RECOVERED = "recovered"
    LOST = "lost"


@dataclass(frozen=True)
class Incident:
    """An incident as of its last change, at `time`.

    Attributes:
        person: The person's latest id, which may differ from the one that they fell with.
        since: When the incident opened.
        zone: The name of the zone in which it opened; empty if none.
        position: Where the person was last seen, if the input gives positions.
    """

    time: float
    incident_id: int
    person: str
    state: IncidentState
    since: float
    zone: str = ""
    position: tuple[float, float, float] | None = None


@dataclass
class _PersonRecord:
    """One person id. All times are on the tracker's monotonic clock; inf means not now."""

    first_state: PersonState
    first_seen: float
    state: PersonState
    last_seen: float
    unexpected_lying_since: float = math.inf
    upright_since: float = math.inf
    has_been_low: bool = False


@dataclass(eq=False)
class _OpenIncident:
    """`opened` and `last_seen` are on the tracker's monotonic clock."""

    published: Incident
    cause: IncidentState
    opened: float
    state: PersonState
    last_seen: float
    has_bystander: bool = False


class _ElapsedClock:
    """Counts the seconds of input, through late frames, restarts and corrupt timestamps."""

    def __init__(self) -> None:
        self._elapsed_s = 0.0
        self._latest: float | None = None
        self._pending_gap_s = 0.0
        self._has_jumped = False

    def advance(self, time: float) -> float:
        """Take a frame's time, and return the seconds elapsed, which never decrease."""
        step_s = 0.0 if self._latest is None else time - self._latest
        if not math.isfinite(time) or -_MAX_LATENESS_S <= step_s < 0:
            return self._elapsed_s
        self._latest = time
        if 0 <= step_s <= MAX_FRAME_INTERVAL_S:
            self._elapsed_s += step_s + self._pending_gap_s
            self._pending_gap_s = 0.0
        else:  # A gap counts once the next frame continues from it, unless it undoes a restart.
            self._pending_gap_s = (
                0.0 if self._has_jumped else min(max(step_s, 0.0), _MAX_COUNTED_GAP_S)
            )
        self._has_jumped = not 0 <= step_s <= MAX_FRAME_INTERVAL_S
        return self._elapsed_s


class IncidentTracker:
    """Opens an incident at a fall, or when someone lies where no zone expects it.

    An incident becomes `STILL_DOWN` after `still_down_timeout_s`, and `RECOVERED` once the person
    stands. It is `LOST` while the person is out of view, and resumes if they are seen again.
    """

    def __init__(
        self, still_down_timeout_s: float = DEFAULT_STILL_DOWN_TIMEOUT_S, zones: Sequence[Zone] = ()
    ) -> None:
        self.still_down_timeout_s = still_down_timeout_s
        self.zones = zones
        self._clock = _ElapsedClock()
        self._time = 0.0
        self._now = 0.0
        self._people: dict[str, _PersonRecord] = {}
        self._open: list[_OpenIncident] = []
        self._incident_ids = count(1)

    def update(
        self, time: float, events: Iterable[Event], states: Sequence[PersonState]
    ) -> list[Incident]:
        """Take a frame's new events and everyone's state; return the incidents that changed."""
        self._now = self._clock.advance(time)
        self._time = time
        falls = {event.person: event for event in events if event.action == FALL}
        records = self._update_people(states, falls.values())
        costs = [
            [
                self._compute_cost(incident, record, record.state.person in falls)
                for record in records
            ]
            for incident in self._open
        ]
        matches = {self._open[row]: records[column] for row, column in associate(costs)}
        changes = []
        for incident in list(self._open):
            record = matches.get(incident)
            if record and record.state.person in falls:
                incident.cause = IncidentState.FALLEN
            incident.has_bystander |= any(
                self._is_bystander(incident, other) for other in records if other is not record
            )
            changes += self._set_state(incident, self._decide_state(incident, record))
        followed_ids = {record.state.person for record in matches.values()}
        for record in records:
            if record.state.person in followed_ids:
                continue
            if record.state.person in falls:
                changes.append(self._open_incident(record, IncidentState.FALLEN))
            elif self._now - record.unexpected_lying_since >= _FOUND_DOWN_DELAY_S:
                changes.append(self._open_incident(record, IncidentState.FOUND_DOWN))
        return changes

    def mark_all_lost(self) -> list[Incident]:
        """Report that the input has stopped or is unusable; return the incidents that changed."""
        self._people = {}
        return [
            change
            for incident in self._open
            for change in self._set_state(incident, IncidentState.LOST)
        ]

    def get_open_incidents(self) -> list[Incident]:
        """Return the last change of every incident that has not recovered, oldest first."""
        return [incident.published for incident in self._open]

    def _update_people(
        self, states: Sequence[PersonState], falls: Iterable[Event]
    ) -> list[_PersonRecord]:
        """Return the record of each person in view, and of each who has just fallen out of it."""
        now = self._now
        self._people = {
            person: record
            for person, record in self._people.items()
            if now - record.last_seen <= _LOST_TIMEOUT_S
        }
        current = {state.person: state for state in states}
        for fall in falls:
            known = self._people.get(fall.person)
            unseen = PersonState(fall.time, fall.person, Posture.UNKNOWN, 0, position=fall.position)
            state = current.get(fall.person, known.state if known else unseen)
            if state.posture == Posture.STANDING:  # The posture lags behind the event.
                state = replace(state, posture=Posture.UNKNOWN)
            current[fall.person] = state
        for person, state in current.items():
            record = self._people.setdefault(person, _PersonRecord(state, now, state, now))
            record.state = state
            record.last_seen = now
            record.has_been_low |= state.posture in _LOW_POSTURES
            is_upright = state.posture == Posture.STANDING
            record.upright_since = min(record.upright_since, now) if is_upright else math.inf
            if self._is_lying_unexpectedly(state):
                record.unexpected_lying_since = min(record.unexpected_lying_since, now)
            elif state.posture != Posture.UNKNOWN:
                record.unexpected_lying_since = math.inf
        return [self._people[person] for person in current]

    def _is_lying_unexpectedly(self, state: PersonState) -> bool:
        if state.posture != Posture.LYING:
            return False
        zone = self._find_zone(state)
        return not (zone and zone.lying_expected)

    def _find_zone(self, state: PersonState) -> Zone | None:
        return find_zone(self.zones, pixel=_get_center_pixel(state), position=state.position)

    def _compute_cost(
        self, incident: _OpenIncident, record: _PersonRecord, has_just_fallen: bool
    ) -> float:
        """Return the cost of taking `record` for the incident's person; inf if it cannot be.

        A helper who walks up to the person must never close the incident. So another id qualifies
        only if it is down at that position, or if nobody else was near and it first appeared
        there: at once, or later and from a low posture.
        """
        is_recent = self._now - incident.last_seen <= _IDENTITY_TIMEOUT_S
        separation = _measure_separation(incident.state, record.state)
        is_down = has_just_fallen or record.state.posture == Posture.LYING
        if is_recent and record.state.person == incident.state.person:
            # If a tracker swaps two ids, whoever is still down there is the better match.
            return min(separation, 2.0) - _SAME_ID_DISCOUNT
        if is_down:
            return separation if separation <= 1 else math.inf
        gap_s = record.first_seen - incident.last_seen
        is_successor = (
            is_recent
            and not incident.has_bystander
            and gap_s >= -_MAX_ID_OVERLAP_S
            and (gap_s <= _LOST_TIMEOUT_S or record.has_been_low)
            and _measure_separation(incident.state, record.first_state) <= 1
        )
        return 2.0 if is_successor else math.inf

    def _is_bystander(self, incident: _OpenIncident, record: _PersonRecord) -> bool:
        """Return whether `record` is near, and was in view together with the incident's person."""
        return (
            record.first_seen < incident.last_seen - _MAX_ID_OVERLAP_S
            and _measure_separation(incident.state, record.state) <= _MAX_BYSTANDER_SEPARATION
        )

    def _decide_state(self, incident: _OpenIncident, record: _PersonRecord | None) -> IncidentState:
        """Update the incident's person from `record`, if they are in view; return its state."""
        previous = incident.published.state
        if record is None:
            if self._now - incident.last_seen > _LOST_TIMEOUT_S or previous == IncidentState.LOST:
                return IncidentState.LOST
        else:
            incident.state = record.state
            incident.last_seen = self._now
            if self._now - record.upright_since >= _RECOVERY_DELAY_S:
                return IncidentState.RECOVERED
            if record.state.posture == Posture.STANDING:
                return previous
        is_overdue = self._now - incident.opened >= self.still_down_timeout_s
        return IncidentState.STILL_DOWN if is_overdue else incident.cause

    def _set_state(self, incident: _OpenIncident, state: IncidentState) -> list[Incident]:
        """Return the changed incident in a list, which is empty if it already has `state`."""
        if state == incident.published.state:
            return []
        incident.published = replace(
            incident.published,
            time=self._time,
            person=incident.state.person,
            state=state,
            position=incident.state.position,
        )
        if state == IncidentState.RECOVERED:
            self._open.remove(incident)
        return [incident.published]

    def _open_incident(self, record: _PersonRecord, cause: IncidentState) -> Incident:
        state = record.state
        zone = self._find_zone(state)
        incident = Incident(
            time=self._time,
            incident_id=next(self._incident_ids),
            person=state.person,
            state=cause,
            since=self._time,
            zone=zone.name if zone else "",
            position=state.position,
        )
        if len(self._open) >= _MAX_OPEN_COUNT:
            self._open.remove(min(self._open, key=lambda known: known.last_seen))
        self._open.append(_OpenIncident(incident, cause, self._now, state, self._now))
        return incident


def _get_center_pixel(state: PersonState) -> tuple[float, float] | None:
    if state.bounding_box is None:
        return None
    x_min, y_min, x_max, y_max = state.bounding_box
    return (x_min + x_max) / 2, (y_min + y_max) / 2


def _measure_separation(first: PersonState, second: PersonState) -> float:
    """Return the distance between two people in body lengths; 1 if it is unknown.

    It is the smaller of those in the image and in space, as a camera that turns changes the first.
    """
    separations = []
    first_center = _get_center_pixel(first)
    second_center = _get_center_pixel(second)
    if first_center and second_center:
        boxes = (box for box in (first.bounding_box, second.bounding_box) if box)
        body_length = max(math.dist(box[:2], box[2:]) for box in boxes)
        separations.append(math.dist(first_center, second_center) / (body_length or 1.0))
    if first.position and second.position:
        separations.append(math.dist(first.position, second.position) / _BODY_LENGTH_M)
    return min(separations, default=1.0)
