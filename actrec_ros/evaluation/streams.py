"""Evaluation of a model's events on uncut recordings."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TypedDict

import numpy as np

from actrec_ros.core.events import IDLE, IGNORE, Event, get_action_key, normalize_action_name
from actrec_ros.core.scoring import LabelInterval, Prediction, compute_f1, match_predictions
from actrec_ros.core.support.progress import Progress, null_progress
from actrec_ros.evaluation.clips import TEST_SEED
from actrec_ros.evaluation.dataset import (
    check_person,
    make_intervals,
    make_unreviewed_intervals,
    map_recordings,
)
from actrec_ros.io.messages.options import DEFAULT_OPTIONS, ReadOptions
from actrec_ros.io.tables.labels import Label, normalize_action_names
from actrec_ros.models.model import Model
from actrec_ros.runtime.playback import FrameSource

_CALIBRATION_BIN_COUNT = 10


class ActionCounts(TypedDict):
    """One action's counts. `recall` is None if it has no occurrence."""

    occurrences: int
    hits: int
    false: int
    recall: float | None


class StreamSummary(TypedDict):
    """The metrics of events, as `actrec evaluate --stream --json` prints them.

    Delays are in seconds, from the labelled end unless they say otherwise; None without a hit.
    """

    precision: float
    recall: float
    f1: float
    false_per_minute: float
    false_per_hour: float
    median_delay: float | None
    p90_delay: float | None
    median_delay_from_onset: float | None
    calibration_error: float | None
    hits: int
    false: int
    occurrences: int
    minutes: float
    actions: dict[str, ActionCounts]


@dataclass(frozen=True)
class StreamResult:
    """One played recording.

    Attributes:
        matches: For each event the interval that it hit, its `ignore` interval, or None if false.
        presence: The first and last time at which each person was observed.
        confidence_updates: The events again, each time that their confidence rose.
    """

    recording: Path
    first_s: float
    last_s: float
    intervals: list[LabelInterval]
    events: list[Event]
    matches: list[LabelInterval | None]
    presence: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    confidence_updates: Sequence[Event] = ()

    def filter_by_confidence(self, min_confidence: float) -> "StreamResult":
        """Return the stream as a node with this `min_confidence` would have published it."""
        published: dict[int, Event] = {}
        for event in sorted([*self.events, *self.confidence_updates], key=lambda item: item.time):
            if event.confidence >= min_confidence:
                published.setdefault(event.event_id, event)
        events = list(published.values())
        return replace(self, events=events, matches=match_events(events, self.intervals))

    @property
    def scored_s(self) -> float:
        """The recording's length, less the time in which everyone in view is ignored."""
        ignored = [interval for interval in self.intervals if interval.action == IGNORE]
        if not ignored:
            return self.last_s - self.first_s
        bounds = [
            *((interval.start, interval.end) for interval in ignored),
            *self.presence.values(),
        ]
        edges = np.unique(
            np.clip([self.first_s, *np.ravel(bounds), self.last_s], self.first_s, self.last_s)
        )

        def is_ignored(time: float) -> bool:
            people = {item.person for item in ignored if item.start <= time <= item.end}
            present = {
                person for person, (first, last) in self.presence.items() if first <= time <= last
            }
            return None in people or (bool(people) and present <= people)

        return float(
            sum(end - start for start, end in pairwise(edges) if not is_ignored((start + end) / 2))
        )


@dataclass(frozen=True)
class StreamScores:
    """The streams of an evaluation, by a model that has `actions`.

    Every labelled action counts, in the model or not, unless `evaluated_actions` selects some.
    """

    actions: tuple[str, ...]
    streams: list[StreamResult]
    evaluated_actions: Collection[str] | None = None

    def is_evaluated(self, action: str) -> bool:
        """Return whether the labels and events of `action` count."""
        selected = self.evaluated_actions
        return action not in (IDLE, IGNORE) and (selected is None or action in selected)

    def filter_by_confidence(self, min_confidence: float) -> "StreamScores":
        """Return the scores of a node with this `min_confidence`."""
        streams = [stream.filter_by_confidence(min_confidence) for stream in self.streams]
        return replace(self, streams=streams)

    def summary(self) -> StreamSummary:
        """Return the metrics."""
        scored = [
            (event, interval)
            for stream in self.streams
            for event, interval in zip(stream.events, stream.matches, strict=True)
            if self.is_evaluated(event.action) and (interval is None or interval.action != IGNORE)
        ]
        hits = [(event, interval) for event, interval in scored if interval is not None]
        occurrences = Counter(
            interval.action
            for stream in self.streams
            for interval in stream.intervals
            if self.is_evaluated(interval.action)
        )
        hit_counts = Counter(event.action for event, _ in hits)
        event_counts = Counter(event.action for event, _ in scored)
        false_count = len(scored) - len(hits)
        minutes = sum(stream.scored_s for stream in self.streams) / 60
        false_per_minute = false_count / minutes if minutes > 0 else 0.0
        delays = [event.time - interval.end for event, interval in hits]
        onset_delays = [event.time - interval.start for event, interval in hits]
        f1 = compute_f1(len(hits), false_count, occurrences.total())
        return {
            "precision": len(hits) / len(scored) if scored else float(not occurrences),
            "recall": len(hits) / occurrences.total() if occurrences else 1.0,
            "f1": f1 if scored or occurrences else 1.0,
            "false_per_minute": false_per_minute,
            "false_per_hour": 60 * false_per_minute,
            "median_delay": _compute_percentile(delays, 50),
            "p90_delay": _compute_percentile(delays, 90),
            "median_delay_from_onset": _compute_percentile(onset_delays, 50),
            "calibration_error": compute_calibration_error(
                [event.confidence for event, _ in scored],
                [interval is not None for _, interval in scored],
            ),
            "hits": len(hits),
            "false": false_count,
            "occurrences": occurrences.total(),
            "minutes": minutes,
            "actions": {
                action: {
                    "occurrences": (count := occurrences[action]),
                    "hits": hit_counts[action],
                    "false": event_counts[action] - hit_counts[action],
                    "recall": hit_counts[action] / count if count else None,
                }
                for action in sorted(occurrences | event_counts)
            },
        }


def _compute_percentile(values: Sequence[float], percent: float) -> float | None:
    return float(np.percentile(values, percent)) if values else None


def compute_calibration_error(confidences: Sequence[float], is_hit: Sequence[bool]) -> float | None:
    """Return the expected calibration error over ten bins of confidence; None without events."""
    if not confidences:
        return None
    bins = np.minimum(np.multiply(confidences, _CALIBRATION_BIN_COUNT), _CALIBRATION_BIN_COUNT - 1)
    excess = np.bincount(bins.astype(int), np.subtract(confidences, is_hit))
    return float(np.abs(excess).sum() / len(confidences))


def evaluate_stream(
    model: Model,
    labels: Sequence[Label],
    options: ReadOptions = DEFAULT_OPTIONS,
    progress: Progress = null_progress,
    actions: Collection[str] | None = None,
    spellings: Collection[str] = (),
) -> StreamScores:
    """Play each labelled recording through the live recogniser, and match events to labels.

    A label whose action the model lacks is a miss, unless `actions` selects those to evaluate. The
    result spells an action as `spellings` does, or else as the model does.

    Raises:
        InputError: A recording is unusable, or a label does not fit its recording.
    """
    model_actions = tuple(normalize_action_name(action, spellings) for action in model.actions)
    labels = normalize_action_names(labels, model_actions)
    known = {*model_actions, *(label.action for label in labels)}
    selected = None if actions is None else {normalize_action_name(name, known) for name in actions}
    play = partial(play_stream, model, spellings=model_actions)
    streams = map_recordings(
        play, labels, model.method, model.dimensions, options, TEST_SEED, progress
    )
    return StreamScores(model_actions, streams, selected)


def play_stream(
    model: Model, source: FrameSource, labels: list[Label], spellings: Collection[str] = ()
) -> StreamResult:
    """Play one recording, and match its events, spelt as in `spellings`, to its labels."""
    events: list[Event] = []
    updates: list[Event] = []
    presence: dict[str, tuple[float, float]] = {}
    max_confidences: dict[int, float] = {}  # of each active occurrence
    for frame, new_events, recognizer in source.play(model):
        events += new_events
        max_confidences |= {event.event_id: event.confidence for event in new_events}
        if max_confidences:
            active = [
                event
                for event in recognizer.get_active_events()
                if event.event_id in max_confidences
            ]
            updates += [
                event for event in active if event.confidence > max_confidences[event.event_id]
            ]
            max_confidences = {
                event.event_id: max(event.confidence, max_confidences[event.event_id])
                for event in active
            }
        for observation in recognizer.observations:
            first_s = presence.get(observation.person, (frame.time,))[0]
            presence[observation.person] = (first_s, frame.time)
    for label in labels:
        check_person(label, presence)
    events = _rename_events(events, spellings)
    intervals = make_intervals(source, labels) + make_unreviewed_intervals(source, labels)
    return StreamResult(
        labels[0].recording,
        source.first_s,
        source.last_s,
        intervals,
        events,
        match_events(events, intervals),
        presence,
        _rename_events(updates, spellings),
    )


def _rename_events(events: Sequence[Event], spellings: Collection[str]) -> list[Event]:
    return [replace(item, action=normalize_action_name(item.action, spellings)) for item in events]


def match_events(
    events: Sequence[Event], intervals: Sequence[LabelInterval]
) -> list[LabelInterval | None]:
    """Apply `match_predictions` to events. Among verdicts, events without one are ignored."""
    predictions = [Prediction(event.time, event.action, event.person) for event in events]
    matches = match_predictions(predictions, intervals)
    verdicts = [interval for interval in intervals if interval.action != IGNORE]
    if not (verdicts and all(verdict.predicted for verdict in verdicts)):
        return matches

    def has_verdict(event: Event) -> bool:
        return any(
            verdict.person in (None, event.person)
            and get_action_key(event.action)
            in map(get_action_key, (verdict.predicted, verdict.action))
            for verdict in verdicts
        )

    return [
        match or (None if has_verdict(event) else LabelInterval(IGNORE, event.time, event.time))
        for event, match in zip(events, matches, strict=True)
    ]
