"""Turns the detectors' outputs for one person into events, several of which may be active."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from actrec_ros.core.events import IDLE, POINT, Event
from actrec_ros.core.states import Detection, Measurement, PersonState, make_person_state
from actrec_ros.core.tracks import Features
from actrec_ros.models.model import Model
from actrec_ros.models.verifier import EventContext
from actrec_ros.runtime.detectors.base import DetectorOutput, TrackedPerson

_MAX_DUPLICATE_GAP_S = 1.0  # Between two detectors' reports of one occurrence.
_NO_MEASUREMENT = Measurement()


class Decision(NamedTuple):
    """A new event, with its `score` before calibration and the data that it was decided on."""

    event: Event
    score: float
    context: EventContext


class _DetectionKey(NamedTuple):
    detector_index: int
    action: str
    start: float


@dataclass(eq=False)
class _Occurrence:
    """A published event. `is_revised` is set if a verifier changed its action or confidence."""

    event_id: int
    detection: Detection
    is_revised: bool
    last_time: float
    keys: set[_DetectionKey] = field(default_factory=set)

    def refresh(self, time: float, detection: Detection) -> None:
        if time == self.last_time:  # An earlier detector has already reported it at this tick.
            return
        self.last_time = time
        previous = self.detection
        self.detection = detection._replace(
            action=previous.action,
            start=previous.start,
            confidence=previous.confidence if self.is_revised else detection.confidence,
        )


class Arbiter:
    """One person's published occurrences.

    A detection is published once, unless it is excluded by another detector, rejected by the
    model's verifier, or a duplicate of another detector's.
    """

    def __init__(self, person: TrackedPerson) -> None:
        self.person = person
        # None marks a detection that is discarded for as long as it lasts.
        self._resolved: dict[_DetectionKey, _Occurrence | None] = {}
        self._recent: list[_Occurrence] = []
        self._measurement = _NO_MEASUREMENT
        self._posture_since = person.first_seen
        self._idle_since = person.first_seen

    def update(self, model: Model, features: Features, event_ids: Iterator[int]) -> list[Decision]:
        """Take `person.outputs` at a tick, and return the events that begin."""
        person = self.person
        measurement = person.measurement or _NO_MEASUREMENT
        if measurement.posture != self._measurement.posture:
            self._posture_since = person.time
        self._measurement = measurement
        detections = {
            _DetectionKey(index, detection.action, detection.start): detection
            for index, output in enumerate(person.outputs)
            for detection in output.detections
            if output.is_classified or detection.action in model.detectors
        }
        if not (detections or self._resolved):
            return []
        self._refresh_occurrences(detections)
        decisions = []
        for key, detection in detections.items():
            if key in self._resolved or self._apply_exclusions(key, detections):
                continue
            rivals = tuple(other for other in detections.values() if other is not detection)
            context = EventContext(person.time, person.history, person.embedding, rivals, features)
            verified = model.verifier.verify(detection, context) if model.verifier else detection
            if verified is None:
                continue
            occurrence = self._find_duplicate(verified.action, key)
            if occurrence is None:
                is_revised = verified != detection
                occurrence = _Occurrence(next(event_ids), verified, is_revised, person.time)
                self._recent.append(occurrence)
                decisions.append(Decision(self._make_event(occurrence), verified.score, context))
            occurrence.keys.add(key)
            self._resolved[key] = occurrence
        if any(self._resolved.values()):
            self._idle_since = person.time
        return decisions

    def get_active_events(self) -> list[Event]:
        """Return the published occurrences that are in progress, oldest first."""
        active = self._resolved.values()
        return [self._make_event(occurrence) for occurrence in self._recent if occurrence in active]

    def get_current_event(self) -> Event:
        """Return the active event that began last, or else `idle`."""
        if self._resolved and (events := self.get_active_events()):
            return events[-1]
        person = self.person
        return Event(
            person.time,
            person.observation.person,
            IDLE,
            min(map(_get_idle_confidence, person.outputs), default=1.0),
            self._idle_since,
            person.time,
            position=person.observation.position,
        )

    def get_state(self) -> PersonState:
        """Return the person's posture, position and attention."""
        person = self.person
        return make_person_state(
            person.time, person.observation, self._measurement, self._posture_since
        )

    def _refresh_occurrences(self, detections: dict[_DetectionKey, Detection]) -> None:
        time = self.person.time
        self._resolved = {key: self._resolved[key] for key in detections if key in self._resolved}
        for key, occurrence in self._resolved.items():
            if occurrence:
                occurrence.refresh(time, detections[key])
        self._recent = [
            occurrence
            for occurrence in self._recent
            if time - occurrence.last_time <= _MAX_DUPLICATE_GAP_S
        ]

    def _apply_exclusions(
        self, key: _DetectionKey, detections: dict[_DetectionKey, Detection]
    ) -> bool:
        """Return whether another detector excludes a detection.

        It is discarded if that detector has a detection of its own, which explains the motion.
        """
        for index, output in enumerate(self.person.outputs):
            if index != key.detector_index and key.action in output.excluded_actions:
                if any(other.detector_index == index for other in detections):
                    self._resolved[key] = None
                return True
        return False

    def _find_duplicate(self, action: str, key: _DetectionKey) -> _Occurrence | None:
        """Return the occurrence that a detection resumes, or that another detector has reported."""
        for occurrence in reversed(self._recent):
            if occurrence.detection.action == action and (
                occurrence.last_time == self.person.time
                or key in occurrence.keys
                or all(known.detector_index != key.detector_index for known in occurrence.keys)
            ):
                return occurrence
        return None

    def _make_event(self, occurrence: _Occurrence) -> Event:
        person = self.person
        detection = occurrence.detection
        direction = detection.direction
        if direction is None and detection.action == POINT and self._measurement.pointing:
            direction = self._measurement.pointing.direction
        return Event(
            person.time,
            person.observation.person,
            detection.action,
            detection.confidence,
            detection.start,
            person.time if detection.end is None else detection.end,
            occurrence.event_id,
            detection.side,
            person.observation.position,
            detection.runners_up,
            direction,
        )


def _get_idle_confidence(output: DetectorOutput) -> float:
    return output.idle_confidence
