"""The choice of the decoder's threshold and the calibration of confidence, on held-out tracks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from actrec_ros.core.events import IDLE, IGNORE
from actrec_ros.core.labelled_tracks import LabelledTrack
from actrec_ros.core.scoring import Prediction, compute_f1, match_predictions
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.models.classifiers.perceptron import compute_sigmoid
from actrec_ros.models.model import Model
from actrec_ros.runtime.replay import TrackReplay

# The highest threshold whose F1 is this near the best is chosen: it gives the fewest false events
# on motion that the training data lacks. Cut clips have no such motion, so their tolerance is more.
_F1_TOLERANCE = 0.01
_CUT_CLIP_F1_TOLERANCE = 0.025
_MIN_IDLE_FRACTION = 0.05
_DEFAULT_CALIBRATION = (6.0, -2.0)
_PRIOR_SCORES = np.linspace(-0.5, 1.5, 9)
_PRIOR_EVENT_COUNT = 10.0
_WEIGHT_SCALE = 1e3  # makes the default L2 penalty negligible, in every scikit-learn version


class ScoredEvent(NamedTuple):
    """A held-out event's raw score, and whether it hit a label."""

    score: float
    is_hit: bool


class HeldOutResult(NamedTuple):
    """One track's events at each threshold, by the model that was fitted without its fold."""

    labelled: LabelledTrack
    fold: int
    events: list[list[ScoredEvent]]
    occurrence_count: int


def replay_held_out(
    labelled: LabelledTrack, fold: int, model: Model, thresholds: FloatArray
) -> HeldOutResult:
    """Recognise the track at each of `thresholds`. Events in `ignore` intervals are dropped."""
    replay = TrackReplay(labelled.track, model)
    events = []
    for threshold in thresholds.tolist():
        decisions = replay.run(threshold)
        predictions = [
            Prediction(decided.event.time, decided.event.action) for decided in decisions
        ]
        matches = match_predictions(predictions, labelled.intervals)
        events.append(
            [
                ScoredEvent(decided.score, interval is not None)
                for decided, interval in zip(decisions, matches, strict=True)
                if interval is None or interval.action != IGNORE
            ]
        )
    occurrence_count = sum(interval.action in model.actions for interval in labelled.intervals)
    return HeldOutResult(labelled, fold, events, occurrence_count)


def choose_threshold(results: Sequence[HeldOutResult], thresholds: FloatArray) -> float:
    """Return the highest threshold whose F1 is within the tolerance of the best."""
    f1 = np.array([compute_f1(*counts) for counts in _count_events(results)])
    has_idle_time = _compute_idle_fraction(results) > _MIN_IDLE_FRACTION
    min_f1 = f1.max() - (_F1_TOLERANCE if has_idle_time else _CUT_CLIP_F1_TOLERANCE)
    if min_f1 <= 0:
        return float(np.median(thresholds))
    last = np.flatnonzero(f1 >= min_f1)[-1]
    bracket = [min(last + 1, len(f1) - 1), last]
    return round(float(np.interp(min_f1, f1[bracket], thresholds[bracket])), 3)


def estimate_f1(results: Sequence[HeldOutResult], thresholds: FloatArray) -> float | None:
    """Return the F1 with each fold at the threshold that the others choose; None for one fold."""
    folds = {result.fold for result in results}
    if len(folds) < 2:
        return None
    totals = np.zeros(3)
    for fold in folds:
        others = [result for result in results if result.fold != fold]
        threshold = choose_threshold(others, thresholds)
        counts = _count_events([result for result in results if result.fold == fold])
        totals += [np.interp(threshold, thresholds, column) for column in counts.T]
    return float(compute_f1(*totals))


def _count_events(results: Sequence[HeldOutResult]) -> FloatArray:
    """Return `(thresholds, 3)`: the numbers of hits, of false events and of occurrences."""
    counts = np.zeros((len(results[0].events), 3))
    for result in results:
        for row, events in zip(counts, result.events, strict=True):
            hit_count = sum(event.is_hit for event in events)
            row += (hit_count, len(events) - hit_count, result.occurrence_count)
    return counts


def _compute_idle_fraction(results: Sequence[HeldOutResult]) -> float:
    labelled_s = sum(
        interval.end - interval.start
        for result in results
        for interval in result.labelled.intervals
        if interval.action != IDLE
    )
    return 1 - labelled_s / max(sum(result.labelled.duration_s for result in results), 1e-9)


def calibrate(events: Sequence[ScoredEvent]) -> tuple[float, float]:
    """Return the slope and offset from a score to the log odds of a hit.

    Pseudo-events from `_DEFAULT_CALIBRATION` keep the result near it when `events` are few.
    """
    from sklearn.linear_model import LogisticRegression

    slope, offset = _DEFAULT_CALIBRATION
    prior = compute_sigmoid(slope * _PRIOR_SCORES + offset)
    scores = np.r_[_PRIOR_SCORES, _PRIOR_SCORES, [event.score for event in events]]
    is_hit = np.r_[np.repeat([1, 0], len(prior)), [event.is_hit for event in events]]
    weights = np.r_[np.r_[prior, 1 - prior] * _PRIOR_EVENT_COUNT / len(prior), np.ones(len(events))]
    regression = LogisticRegression().fit(scores[:, None], is_hit, weights * _WEIGHT_SCALE)
    return float(regression.coef_[0, 0]), float(regression.intercept_[0])
