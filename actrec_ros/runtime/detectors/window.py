"""The detector that scores windows of a track with a model's classifiers."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from actrec_ros.core.events import Side
from actrec_ros.core.states import Detection
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.tracks import Features
from actrec_ros.models.model import Model
from actrec_ros.runtime.decoders.base import DecodingStrategy, EventDecoder, WindowOccurrence
from actrec_ros.runtime.detectors.base import DetectorOutput, TrackedPerson

_MAX_RUNNER_UP_COUNT = 3
_NO_DETECTION = DetectorOutput(is_classified=True)


class WindowScorer:
    """Computes the inputs of an `EventDecoder`."""

    def __init__(self, model: Model, features: Features, decoding: DecodingStrategy) -> None:
        self.model = model
        self.features = features
        self.decoding = decoding
        self._no_scores: FloatArray = np.empty((0, len(model.classes)), np.float32)

    def measure_activity(self, person: TrackedPerson) -> float:
        """Return how much `person` has just moved."""
        ends = np.array([person.time])
        return float(self.decoding.compute_activity(person.history, self.features, ends)[0])

    def score_windows(
        self, people: Sequence[TrackedPerson], windows: Sequence[FloatArray]
    ) -> list[FloatArray]:
        """Return `(n, classes)` scores for each person's `(n, 2)` windows.

        All are scored in one product, which reads the model from memory once.
        """
        descriptors = [
            self.features.describe(person.history, person_windows)
            for person, person_windows in zip(people, windows, strict=True)
            if len(person_windows)
        ]
        if not descriptors:
            return [self._no_scores] * len(people)
        return split_scores(self.model.compute_scores(np.concatenate(descriptors)), windows)


def split_scores(scores: FloatArray, windows: Sequence[FloatArray]) -> list[FloatArray]:
    """Split `(n, classes)` scores into one array for each of the arrays `windows`."""
    parts = []
    start = 0
    for group in windows:
        parts.append(scores[start : start + len(group)])
        start += len(group)
    return parts


@dataclass
class _DecoderState:
    decoder: EventDecoder
    side: Side = Side.UNKNOWN


class WindowDetector:
    """A `Detector` of `Model.classes`. It does no work for a model without classifiers."""

    def __init__(self, create_scorer: Callable[[Model], WindowScorer]) -> None:
        self._create_scorer = create_scorer
        self._states: WeakKeyDictionary[TrackedPerson, _DecoderState] = WeakKeyDictionary()

    def set_model(self, model: Model) -> None:
        """Use `model`, which raises no event for the motion so far."""
        self._model = model
        self._scorer = self._create_scorer(model)
        self._states.clear()

    def update(self, people: Sequence[TrackedPerson]) -> list[DetectorOutput]:
        """Score each person's windows, and return their occurrence in progress."""
        if not self._model.classifiers:
            return [_NO_DETECTION] * len(people)
        states = [self._get_state(person) for person in people]
        windows = [
            state.decoder.select_windows(
                person.history, person.time, self._scorer.measure_activity(person)
            )
            for person, state in zip(people, states, strict=True)
        ]
        scores = self._scorer.score_windows(people, windows)
        return list(map(self._decode, people, states, scores))

    def _get_state(self, person: TrackedPerson) -> _DecoderState:
        if (state := self._states.get(person)) is None:
            since = -math.inf if person.tick_count == 1 else person.time
            state = self._states[person] = _DecoderState(self._create_decoder(since))
        return state

    def _create_decoder(self, since: float) -> EventDecoder:
        model = self._model
        return self._scorer.decoding.create_decoder(model.classes, model.threshold, since)

    def _decode(
        self, person: TrackedPerson, state: _DecoderState, scores: FloatArray
    ) -> DetectorOutput:
        if self._model.defers_to_detectors:
            if any(
                detection.action in self._model.detectors
                for output in person.outputs
                for detection in output.detections
            ):
                state.decoder = self._create_decoder(person.time)
                return _NO_DETECTION
            if (measurement := person.measurement) and measurement.vetoed:
                scores = scores * [name not in measurement.vetoed for name in self._model.classes]
        has_begun = state.decoder.step(person.time, scores)
        if (occurrence := state.decoder.occurrence) is None:
            return self._make_idle_output(scores) if len(scores) else _NO_DETECTION
        if has_begun:
            features = self._scorer.features
            state.side = features.detect_side(person.history, occurrence.start, person.time)
        return DetectorOutput((self._make_detection(occurrence, state.side),), is_classified=True)

    def _make_idle_output(self, scores: FloatArray) -> DetectorOutput:
        best_score = float(scores.max(initial=0))
        idle_confidence = max(1 - self._model.compute_confidence(best_score) * best_score, 0.0)
        return DetectorOutput(idle_confidence=idle_confidence, is_classified=True)

    def _make_detection(self, occurrence: WindowOccurrence, side: Side) -> Detection:
        classes = self._model.classes
        scores = occurrence.scores.tolist()
        action = classes[occurrence.class_index]
        score = scores[occurrence.class_index]
        confidence = self._model.compute_confidence(score, action, occurrence.window_agreement)
        odds = {
            name: other_score**2
            for name, other_score in zip(classes, scores, strict=True)
            if other_score > 0 and name != action
        }
        scale = (1 - confidence) / (sum(odds.values()) + 0.01)
        ranking = sorted(odds, key=odds.__getitem__, reverse=True)[:_MAX_RUNNER_UP_COUNT]
        return Detection(
            action,
            occurrence.start,
            confidence,
            side,
            end=occurrence.end,
            runners_up=tuple((name, scale * odds[name]) for name in ranking),
            score=score,
        )
