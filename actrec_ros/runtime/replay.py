"""Runs a whole track through the live recogniser's pipeline, for training and evaluation."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from actrec_ros.core.events import Event
from actrec_ros.core.observations import Observation
from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.core.tracks import Track
from actrec_ros.models.model import Model
from actrec_ros.runtime.arbiter import Arbiter, Decision
from actrec_ros.runtime.decoders.base import compute_tick_index
from actrec_ros.runtime.detectors.base import Detector, TrackedPerson
from actrec_ros.runtime.detectors.pipeline import DetectorPipeline
from actrec_ros.runtime.detectors.window import WindowDetector, WindowScorer, split_scores
from actrec_ros.runtime.registry import create_features, create_state_detectors, get_method

_TICKS_PER_BATCH = 500


class ReplayStep(NamedTuple):
    """One tick: the events that begin at it, and all that are in progress."""

    time: float
    decisions: list[Decision]
    active_events: list[Event]


class _CachedScorer(WindowScorer):
    """Scores one track's windows in large batches, and keeps the scores for every threshold."""

    def __init__(self, model: Model, track: Track, tick_times: FloatArray) -> None:
        super().__init__(model, create_features(model), get_method(model.method).decoding)
        self.windows: dict[float, FloatArray] = {}
        self._track = track
        self._activity: dict[float, float] = {}
        self._scores: dict[float, FloatArray] = {}
        if not (model.classifiers and len(tick_times)):
            return
        times = tick_times.tolist()
        activity = self.decoding.compute_activity(track, self.features, tick_times).tolist()
        self._activity = dict(zip(times, activity, strict=True))
        decoder = self.decoding.create_decoder(model.classes, math.inf, -math.inf)
        for time in times:
            self.windows[time] = decoder.select_windows(track, time, self._activity[time])
        for start in range(0, len(times), _TICKS_PER_BATCH):
            batch = times[start : start + _TICKS_PER_BATCH]
            self._compute_scores(batch, [self.windows[time] for time in batch])

    def measure_activity(self, person: TrackedPerson) -> float:
        return self._activity[person.time]

    def score_windows(
        self, people: Sequence[TrackedPerson], windows: Sequence[FloatArray]
    ) -> list[FloatArray]:
        time = people[0].time
        if len(windows[0]) > len(self._scores[time]):  # An occurrence continues on a still body.
            self._compute_scores([time], windows)
        return [self._scores[time][: len(windows[0])]]

    def _compute_scores(self, times: Sequence[float], windows: Sequence[FloatArray]) -> None:
        descriptors = self.features.describe(self._track, np.concatenate(windows))
        scores = split_scores(self.model.compute_scores(descriptors), windows)
        self._scores.update(zip(times, scores, strict=True))


class TrackReplay:
    """Gives the events that a live recogniser gives for `track`, at any window threshold."""

    def __init__(self, track: Track, model: Model) -> None:
        self.track = track
        self.model = model
        self._scorer = _CachedScorer(model, track, track.times[_find_tick_frames(track)])

    @property
    def windows(self) -> dict[float, FloatArray]:
        """The `(n, 2)` windows that are scored at each tick's time when no action is active."""
        return self._scorer.windows

    def run(self, threshold: float | None = None) -> list[Decision]:
        """Return the events at `threshold`; by default, at the model's."""
        return [decision for _, decisions in self.iter_ticks(threshold) for decision in decisions]

    def iter_steps(self, threshold: float | None = None) -> Iterator[ReplayStep]:
        """Yield the new and the active events of each tick."""
        for arbiter, decisions in self.iter_ticks(threshold):
            yield ReplayStep(arbiter.person.time, decisions, arbiter.get_active_events())

    def iter_ticks(
        self, threshold: float | None = None
    ) -> Iterator[tuple[Arbiter, list[Decision]]]:
        """Yield the arbiter after each tick, and the new events.

        `arbiter.person` holds that tick's history, embedding and detector outputs.
        """
        model = self.model if threshold is None else replace(self.model, threshold=threshold)
        detectors: list[Detector] = []
        if model.detectors or model.network:  # Otherwise they measure state, and affect no event.
            detectors += create_state_detectors(model)
        detectors.append(WindowDetector(lambda _: self._scorer))
        return replay_ticks(self.track, DetectorPipeline(model, self._scorer.features, detectors))


def replay_ticks(
    track: Track, pipeline: DetectorPipeline
) -> Iterator[tuple[Arbiter, list[Decision]]]:
    """Pass each tick of `track` to `pipeline`; yield the person's arbiter and the new events."""
    times = track.times.tolist()
    person = TrackedPerson(times[0], times[0], Observation("1", track.rows[0], None, 0.0), track)
    arbiter = Arbiter(person)
    event_ids = count(1)
    for index in _find_tick_frames(track).tolist():
        person.time = times[index]
        person.history = track.select(slice(index + 1))
        yield arbiter, pipeline.step([arbiter], event_ids)


def _find_tick_frames(track: Track) -> IntArray:
    """Return the indices of the frames that begin a tick."""
    return np.flatnonzero(np.diff(compute_tick_index(track.times - track.times[0])) > 0) + 1
