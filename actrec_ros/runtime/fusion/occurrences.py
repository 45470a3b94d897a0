"""Groups the sources' events that describe one motion, and chooses its action."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from actrec_ros.core.events import FALL, SIGNAL_ACTIONS, STOP, Event, Side, get_action_key
from actrec_ros.runtime.fusion.arrival_clock import MAX_LATENCY_S, ArrivalClock
from actrec_ros.runtime.fusion.identity_map import FusedPerson

_IMMEDIATE_CONFIDENCE = 0.8
_MIN_UNCONFIRMED_CONFIDENCE = 0.5
_CONFIRMATION_TIMEOUT_S = 0.6
_MAX_REPEAT_GAP_S = 1.0
_MAX_CONFLICT_GAP_S = 0.5
_URGENT_ACTIONS = (FALL, STOP)  # Never delayed, nor suppressed by another label for their start.


@dataclass
class SourceEvent:
    """One source's event.

    Attributes:
        decided_time: When the source first reported it, on the source's clock.
        latest: The source's last report of it.
        clock_offset: What turns the source's timestamps into arrival times.
    """

    source: str
    decided_time: float
    latest: Event
    clock_offset: float

    @property
    def end(self) -> float:
        """When it was last known to be under way, on the source's clock."""
        return max(self.latest.end, self.decided_time)

    def is_continued_by(self, event: Event) -> bool:
        """Return whether `event` reports this one again. A restarted source reuses its ids."""
        return (
            event.event_id == self.latest.event_id
            and get_action_key(event.action) == get_action_key(self.latest.action)
            and event.start <= self.latest.time
            and self.latest.start <= event.time
        )

    def compute_gap(self, other: "SourceEvent", shift_s: float) -> float:
        """Return the seconds between two events, after adding `shift_s` to the times of `other`."""
        last_decided = max(self.decided_time, other.decided_time + shift_s)
        return last_decided - min(self.end, other.end + shift_s)

    def is_repeated_by(self, other: "SourceEvent") -> bool:
        """Return whether two events of one action coincide, by timestamp or by arrival.

        Both are tried, because a clock offset cannot be told from latency.
        """
        return any(
            self.compute_gap(other, shift_s) <= _MAX_REPEAT_GAP_S
            or other.latest.start + shift_s < self.latest.end <= other.end + shift_s
            for shift_s in (0.0, other.clock_offset - self.clock_offset)
        )

    def is_simultaneous_with(self, other: "SourceEvent") -> bool:
        """Return whether two events are near enough in time to describe one motion."""
        skew_s = other.clock_offset - self.clock_offset
        shift_s = skew_s if abs(skew_s) > MAX_LATENCY_S else 0.0
        return self.compute_gap(other, shift_s) <= _MAX_CONFLICT_GAP_S


@dataclass(eq=False)
class FusedOccurrence:
    """One motion of one person. `action` and `event_id` are set when it is published."""

    person: FusedPerson
    events: list[SourceEvent] = field(default_factory=list)
    action: str = ""
    event_id: int = 0

    @property
    def end_arrival(self) -> float:
        """The last arrival time at which any source saw it under way."""
        return max(event.end + event.clock_offset for event in self.events)

    @property
    def sources(self) -> set[str]:
        """The sources that have reported it, under any action."""
        return {event.source for event in self.events}

    def can_belong_to(self, person: FusedPerson, new: SourceEvent) -> bool:
        """Return whether this can be `person`'s occurrence; without positions, any can."""
        if self.person.fused_id == person.fused_id:
            return True
        return new.source not in self.person.observing_sources and any(
            event.source != new.source and None in (event.latest.position, new.latest.position)
            for event in self.events
        )

    def is_repeated_by(self, new: SourceEvent) -> bool:
        """Return whether `new` is the same action, detected again by another source or track."""
        same_action = self._select_events(new.latest.action)
        track = (new.source, new.latest.person)
        if any((event.source, event.latest.person) == track for event in same_action):
            return False  # A second event on one unbroken track is a second occurrence.
        return any(event.is_repeated_by(new) for event in same_action)

    def is_contradicted_by(self, new: SourceEvent) -> bool:
        """Return whether `new` is another source's different label for this motion."""
        if new.latest.action in SIGNAL_ACTIONS and self.action == FALL:
            return False  # Someone who has fallen may signal for help.
        return (
            new.latest.action not in _URGENT_ACTIONS
            and new.source not in self.sources
            and any(event.is_simultaneous_with(new) for event in self.events)
        )

    def pop_confirmed_events(self, new: SourceEvent) -> list[SourceEvent]:
        """Remove and return the overruled events whose action `new` confirms."""
        if self.action in ("", new.latest.action) or new.source not in self.sources:
            return []
        confirmed = self._select_events(new.latest.action)
        self.events = [event for event in self.events if event not in confirmed]
        return confirmed

    def is_ready(self, now: float, action_keys: Mapping[str, Collection[str]]) -> bool:
        """Return whether to publish it at the arrival time `now`.

        An unconfident event waits for the other sources that see the person. Their silence counts
        against it only if its action is among their `action_keys`.
        """
        probabilities = self._compute_probabilities()
        action = max(probabilities, key=probabilities.__getitem__)
        confidence = probabilities[action]
        silent_sources = set(self.person.observing_sources) - self.sources
        if confidence >= _IMMEDIATE_CONFIDENCE or action in _URGENT_ACTIONS or not silent_sources:
            return True
        waited_s = now - min(event.decided_time + event.clock_offset for event in self.events)
        is_detectable = any(
            get_action_key(action) in action_keys.get(source, ()) for source in silent_sources
        )
        is_credible = confidence >= _MIN_UNCONFIRMED_CONFIDENCE or not is_detectable
        return waited_s >= _CONFIRMATION_TIMEOUT_S and is_credible

    def fuse(self, clock: ArrivalClock) -> Event:
        """Return the fused event on the leading clock: the published action, or the likeliest."""
        probabilities = self._compute_probabilities()
        ranking = sorted(probabilities.items(), key=lambda item: -item[1])
        action = self.action or ranking[0][0]
        aligned = [
            shift_event(event.latest, clock.convert_to_lag(event.clock_offset))
            for event in self.events
        ]
        agreeing = [event for event in aligned if event.action == action]
        agreeing.sort(key=lambda event: -event.confidence)
        return replace(
            agreeing[0],
            time=max(event.time for event in aligned),
            person=str(self.person.fused_id),
            confidence=probabilities[action],
            start=min(event.start for event in agreeing),
            end=max(event.end for event in agreeing),
            event_id=self.event_id,
            side=next((event.side for event in agreeing if event.side), Side.UNKNOWN),
            runners_up=tuple(item for item in ranking if item[0] != action)
            or agreeing[0].runners_up,
            direction=next((event.direction for event in agreeing if event.direction), None),
            source="+".join(sorted({event.source for event in self._select_events(action)})),
        )

    def _select_events(self, action: str) -> list[SourceEvent]:
        return [event for event in self.events if event.latest.action == action]

    def _compute_probabilities(self) -> dict[str, float]:
        """Return each action's probability, given that sources err independently."""
        confidences: dict[str, dict[str, float]] = {}
        for event in self.events:
            by_source = confidences.setdefault(event.latest.action, {})
            by_source[event.source] = max(by_source.get(event.source, 0.0), event.latest.confidence)
        odds = {
            action: 1 / max(math.prod(1 - value for value in by_source.values()), 1e-6) - 1
            for action, by_source in confidences.items()
        }
        # At most one of the actions is true, so their odds are normalised together.
        return {action: value / (1 + sum(odds.values())) for action, value in odds.items()}


def shift_event(event: Event, shift_s: float) -> Event:
    """Return `event` with `shift_s` added to all its times."""
    if not shift_s:
        return event
    return replace(
        event, time=event.time + shift_s, start=event.start + shift_s, end=event.end + shift_s
    )
