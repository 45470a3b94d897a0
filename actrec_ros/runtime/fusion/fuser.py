"""Fuses the reports of several recognisers. It has no ROS, no clock and no threads."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import count
from typing import TypeVar

from actrec_ros.core.events import IDLE, Event, get_action_key, normalize_action_name
from actrec_ros.core.states import PersonState, Posture
from actrec_ros.core.support.limits import MAX_PEOPLE
from actrec_ros.core.tracks import FrameT
from actrec_ros.runtime.fusion.arrival_clock import ArrivalClock
from actrec_ros.runtime.fusion.identity_map import FusedPerson, IdentityMap
from actrec_ros.runtime.fusion.occurrences import FusedOccurrence, SourceEvent, shift_event
from actrec_ros.runtime.input_kinds import INPUTS
from actrec_ros.runtime.model_loading import DEFAULT_MODEL, open_model
from actrec_ros.runtime.recognizer import Recognizer

ReportT = TypeVar("ReportT", Event, PersonState)

_OCCURRENCE_TIMEOUT_S = 9.0
_MAX_OCCURRENCE_COUNT = 16 * MAX_PEOPLE
_MAX_PUBLISH_DELAY_S = 1.0


class Fuser:
    """Takes each source's reports as they arrive, in one coordinate frame.

    A source's timestamps may be on any clock. All output is on the leading clock, which is the one
    with the latest timestamps.

    `authoritative_source` names a source that sees all that the others do, and tells people from
    objects. While it reports, anyone that it has never seen is left out, unless they act.

    Attributes:
        time: The time of the last report, on the leading clock.
    """

    def __init__(self, authoritative_source: str = "") -> None:
        self.time = 0.0
        self._authoritative_source = authoritative_source
        self._clock = ArrivalClock()
        self._identities = IdentityMap(self._clock)
        self._action_keys: dict[str, frozenset[str]] = {}
        self._occurrences: list[FusedOccurrence] = []
        self._current: dict[str, dict[str, Event]] = {}
        self._states: dict[str, dict[str, PersonState]] = {}
        self._event_ids = count(1)
        for source in INPUTS:
            self.set_actions(source, _list_shipped_actions(source))

    def set_actions(self, source: str, actions: Iterable[str]) -> None:
        """Set the actions that a source can report; by default, those of its shipped model."""
        self._action_keys[source] = frozenset(map(get_action_key, actions))

    def add_frame(self, source: str, recognizer: Recognizer[FrameT], frame: FrameT) -> list[Event]:
        """Pass a frame to a source's recogniser, and return the fused events to publish."""
        decided = recognizer.update(frame)
        self.add_states(source, frame.time, recognizer.states())
        published = [fused for event in decided for fused in self.add_event(source, event)]
        return published + self.add_current(source, frame.time, recognizer.current())

    def add_event(self, source: str, event: Event) -> list[Event]:
        """Take an event that a source has just decided, and return the fused events to publish."""
        self._advance_clock(source, event.time)
        self._record_event(source, event)
        return self._publish_ready()

    def add_current(self, source: str, time: float, current: Sequence[Event]) -> list[Event]:
        """Take what everyone in a source's view is doing; return the fused events to publish."""
        current = current[:MAX_PEOPLE]
        self._advance_clock(source, time)
        self._identities.update(source, time, {event.person: event.position for event in current})
        self._current[source] = {event.person: event for event in current}
        for event in current:
            if event.action != IDLE:
                self._record_event(source, event)
        return self._publish_ready() if current else []

    def add_states(self, source: str, time: float, states: Sequence[PersonState]) -> None:
        """Take the state of everyone in a source's view."""
        states = states[:MAX_PEOPLE]
        self._advance_clock(source, time)
        self._identities.update(source, time, {state.person: state.position for state in states})
        self._states[source] = {state.person: state for state in states}

    def drop_source(self, source: str) -> None:
        """Continue without a source that has stopped."""
        self._clock.drop_source(source)
        self._identities.drop_source(source)
        self._current.pop(source, None)
        self._states.pop(source, None)

    def get_clock_lag(self, source: str) -> float:
        """Return how many seconds a source's clock is behind; 0 if that may be mere latency."""
        return self._clock.get_lag(source)

    def get_fused_id(self, source: str, person_id: str) -> str | None:
        """Return the fused id of the person that `source` knows as `person_id`."""
        person = self._identities.find(source, person_id)
        return str(person.fused_id) if person else None

    def get_current(self) -> list[Event]:
        """Return what each person in view is doing, `idle` included."""
        events = map(self._fuse_current, self._iter_visible_people())
        return [event for event in events if event]

    def get_states(self) -> list[PersonState]:
        """Return each person's state, with the fields that one source lacks taken from another."""
        states = map(self._fuse_states, self._iter_visible_people())
        return [state for state in states if state]

    def _advance_clock(self, source: str, time: float) -> None:
        self._clock.advance(source, time)
        self.time = time + self._clock.get_lag(source)

    def _iter_visible_people(self) -> Iterator[FusedPerson]:
        needs_confirmation = self._authoritative_source in self._current
        for person in sorted(self._identities.people, key=lambda person: person.fused_id):
            is_confirmed = self._authoritative_source in person.confirming_sources
            if person.observing_sources and (is_confirmed or not needs_confirmation):
                yield person

    def _record_event(self, source: str, event: Event) -> None:
        clock_offset = self._clock.get_offset(source)
        recorded = [known for occurrence in self._occurrences for known in occurrence.events]
        for known in recorded:
            if known.source == source and known.is_continued_by(event):
                if event.time >= known.latest.time:
                    known.latest = replace(event, action=known.latest.action)
                    known.clock_offset = clock_offset
                return
        action = normalize_action_name(event.action, [known.latest.action for known in recorded])
        person = self._identities.resolve(source, event.time, event.person, event.position)
        new = SourceEvent(source, event.time, replace(event, action=action), clock_offset)
        occurrence = self._find_occurrence(person, new)
        if occurrence is None:
            self._occurrences.append(FusedOccurrence(person, [new]))
        elif confirmed := occurrence.pop_confirmed_events(new):
            self._occurrences.append(FusedOccurrence(person, [*confirmed, new]))
        else:
            occurrence.events.append(new)

    def _find_occurrence(self, person: FusedPerson, new: SourceEvent) -> FusedOccurrence | None:
        """Return the latest occurrence that `new` repeats, or else one that it contradicts."""
        candidates = [
            known for known in self._occurrences[::-1] if known.can_belong_to(person, new)
        ]
        matches = [known for known in candidates if known.is_repeated_by(new)] or [
            known
            for known in candidates
            if known.person.fused_id == person.fused_id and known.is_contradicted_by(new)
        ]
        return matches[0] if matches else None

    def _publish_ready(self) -> list[Event]:
        now = self._clock.now
        self._occurrences = [
            occurrence
            for occurrence in self._occurrences[-_MAX_OCCURRENCE_COUNT:]
            if now - occurrence.end_arrival <= _OCCURRENCE_TIMEOUT_S
        ]
        published = []
        for occurrence in self._occurrences:
            if occurrence.event_id or now - occurrence.end_arrival > _MAX_PUBLISH_DELAY_S:
                continue
            if occurrence.is_ready(now, self._action_keys):
                occurrence.event_id = next(self._event_ids)
                occurrence.person.confirming_sources.add(self._authoritative_source)
                event = occurrence.fuse(self._clock)
                occurrence.action = event.action
                published.append(replace(event, time=max(event.time, self.time)))
        return published

    def _fuse_current(self, person: FusedPerson) -> Event | None:
        if not (reports := _select_reports(person, self._current)):
            return None
        idle_events = (
            shift_event(event.as_idle(), self._clock.get_lag(source))
            for source, event in reports.items()
        )
        current = min(idle_events, key=lambda event: event.confidence)
        current = replace(current, source="+".join(reports))
        for occurrence in self._occurrences:
            if occurrence.event_id and any(
                event.source in reports and event.is_continued_by(reports[event.source])
                for event in occurrence.events
                if event.latest.action == occurrence.action
            ):
                current = occurrence.fuse(self._clock)
        positions = (event.position for event in reversed(reports.values()) if event.position)
        return replace(current, person=str(person.fused_id), position=next(positions, None))

    def _fuse_states(self, person: FusedPerson) -> PersonState | None:
        states = [
            _shift_state(state, self._clock.get_lag(source))
            for source, state in _select_reports(person, self._states).items()
        ]
        if not states:
            return None
        with_posture = next((state for state in states if state.posture != Posture.UNKNOWN), None)
        with_posture = with_posture or states[0]
        with_position = next((state for state in states[::-1] if state.position), states[0])
        # Directions in an image cannot be combined with a position in the room.
        same_frame = [
            state for state in states if bool(state.position) == bool(with_position.position)
        ]
        return replace(
            states[0],
            time=max(state.time for state in states),
            person=str(person.fused_id),
            posture=with_posture.posture,
            since=with_posture.since,
            walking=with_position.walking,
            speed=with_position.speed,
            position=with_position.position,
            facing=next((state.facing for state in same_frame if state.facing), None),
            pointing=next((state.pointing for state in same_frame if state.pointing), None),
        )


@cache
def _list_shipped_actions(source: str) -> tuple[str, ...]:
    return open_model(DEFAULT_MODEL, source).actions


def _select_reports(
    person: FusedPerson, reports: Mapping[str, Mapping[str, ReportT]]
) -> dict[str, ReportT]:
    """Return each observing source's last report on `person`: the skeleton's, then the hull's."""
    return {
        source: reports[source][person_id]
        for source in sorted(person.observing_sources)
        if (person_id := person.tracks[source].person_id) in reports.get(source, ())
    }


def _shift_state(state: PersonState, shift_s: float) -> PersonState:
    if not shift_s:
        return state
    attending_since = None if state.attending_since is None else state.attending_since + shift_s
    return replace(
        state,
        time=state.time + shift_s,
        since=state.since + shift_s,
        attending_since=attending_since,
    )
