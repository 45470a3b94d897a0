"""Fitting of the verifier that holds back a model's detections of taught or corrected motion."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from actrec_ros.core.events import FALL, IGNORE
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.core.support.arrays import BoolArray, FloatArray, IntArray
from actrec_ros.core.tracks import Features
from actrec_ros.models.classifiers.event_verifier import EventVerifier, describe_ticks
from actrec_ros.models.classifiers.kernel_ridge import KernelRidge
from actrec_ros.models.classifiers.landmarks import Landmarks, fit_landmarks, sample_indices
from actrec_ros.models.classifiers.ridge_solver import solve
from actrec_ros.models.classifiers.whitening import Whitening
from actrec_ros.models.model import Model
from actrec_ros.runtime.registry import create_features
from actrec_ros.teaching.replays import ReplayedTrack, ReportedEvent
from actrec_ros.training.bank_descriptors import get_bank_descriptors

_TICKS_PER_EVENT = 6
_TICKS_PER_GESTURE = 4
_MAX_TICKS = 400  # of one kind, for one column
_CENTRE_COUNT = 200  # of taught motion, and as many of true examples
_RANK = 160
_ORIGINAL_WEIGHT = 3.0  # of a false event's tick in a taught track; 1 in an augmented copy
_FALSE_EVENT_WEIGHT = 100.0  # of all their windows together
_GESTURE_WEIGHT = 100.0  # likewise, of the taught gestures
_EXAMPLE_WEIGHT = 200.0  # likewise, of an action's true examples
_FOLD_COUNT = 3
_KEPT_FRACTION = 0.98  # of the true examples
_THRESHOLD_RANGE = (0.55, 0.8)
_MIN_FORCED_THRESHOLD = 0.25
_FORCED_MARGIN = 0.9
_NEIGHBOUR_COUNT = 5
_MIN_FALL_RESEMBLANCE = 0.15  # about twice the falls' fraction of the bank's windows


class _Ticks(NamedTuple):
    """`(ticks, window lengths, size)` descriptors, and whether each is from an original track."""

    descriptors: FloatArray
    is_original: BoolArray


class _Column(NamedTuple):
    weights: FloatArray
    threshold: float
    cost: float


def fit_verifier(
    model: Model,
    replays: Sequence[ReplayedTrack],
    gestures: Collection[str],
    whitening: Whitening,
    random: np.random.Generator,
) -> EventVerifier | None:
    """Return the verifier of `model.detectors`, or None if nothing has to be held back.

    It separates each action's true examples in the bank from the false events in `replays`, and
    from the taught `gestures`, which other people may perform more like that action.
    """
    features = create_features(model)
    bank = get_bank_descriptors(model)
    gesture_ticks = _describe_gestures(replays, gestures, features, random)
    false_ticks = {
        action: _describe_false_events(replays, action, features, random)
        for action in model.detectors
    }
    # Only a false fall that was observed may cost true falls.
    competes = {
        action: bool(len(gesture_ticks) and len(bank.negatives)) and action not in (FALL, *gestures)
        for action in model.detectors
    }
    examples = {
        action: bank.describe_examples(action)
        for action in model.detectors
        if len(false_ticks[action].descriptors)
        or (competes[action] and len(bank.describe_examples(action)))
    }
    if not examples:
        return None
    taught = [gesture_ticks, *(false_ticks[action].descriptors for action in examples)]
    space = _KernelSpace(taught, list(examples.values()), whitening, random)
    gesture_kernel = space.compute_kernel(gesture_ticks)
    columns = [
        _fit_column(
            space.compute_kernel(false_ticks[action].descriptors),
            false_ticks[action].is_original,
            gesture_kernel if competes[action] else gesture_kernel[:0],
            space.compute_kernel(descriptors),
            space.landmarks.centres,
        )
        for action, descriptors in examples.items()
    ]
    costs = {action: column.cost for action, column in zip(examples, columns, strict=True)}
    # The verifier may separate a site's falls from the bank's by sensor or person alone, and then
    # hold back that site's true falls at no measured cost. So a resemblance counts as a cost too.
    if FALL in examples and len(bank.negatives):
        others = bank.collect_background([action for action in model.detectors if action != FALL])
        rejected = false_ticks[FALL].descriptors[false_ticks[FALL].is_original]
        resemblance = space.measure_resemblance(rejected, examples[FALL], others)
        if resemblance >= _MIN_FALL_RESEMBLANCE:
            costs[FALL] = max(costs[FALL], resemblance)
    return EventVerifier(
        np.array(list(examples)),
        whitening,
        KernelRidge(space.landmarks, np.column_stack([column.weights for column in columns])),
        np.array([column.threshold for column in columns]),
        np.array(list(costs.values())),
    )


class _KernelSpace:
    """Landmarks on taught motion and on true examples, shared by all columns."""

    def __init__(
        self,
        taught: Sequence[FloatArray],
        examples: Sequence[FloatArray],
        whitening: Whitening,
        random: np.random.Generator,
    ) -> None:
        centres = np.vstack([_sample_windows(group, random) for group in (taught, examples)])
        is_seen = np.isfinite(centres)
        self._mean = np.nansum(centres, axis=0) / np.maximum(is_seen.sum(axis=0), 1, dtype="f4")
        self._whitening = whitening
        self.landmarks: Landmarks = fit_landmarks(self._whiten(centres), rank=_RANK)

    def compute_kernel(self, descriptors: FloatArray) -> FloatArray:
        """Return `(..., centres)` kernel values for `(..., size)` descriptors."""
        rows = self._whiten(descriptors.reshape(-1, descriptors.shape[-1]).astype(np.float32))
        values = self.landmarks.compute_kernel(rows)
        return values.reshape(*descriptors.shape[:-1], values.shape[1])

    def measure_resemblance(
        self, queries: FloatArray, examples: FloatArray, others: FloatArray
    ) -> float:
        """Return the fraction of the queries' nearest neighbours that are among `examples`."""
        query_rows, example_rows, other_rows = (
            self.landmarks.normalize(self._whiten(group.reshape(-1, group.shape[-1]).astype("f4")))
            for group in (queries, examples, others)
        )
        similarities = query_rows @ np.vstack([example_rows, other_rows]).T
        nearest = np.argsort(-similarities, axis=1)[:, :_NEIGHBOUR_COUNT]
        return float((nearest < len(example_rows)).sum() / max(nearest.size, 1))

    def _whiten(self, rows: FloatArray) -> FloatArray:
        return self._whitening.apply(np.where(np.isnan(rows), self._mean, rows))


def _sample_windows(groups: Sequence[FloatArray], random: np.random.Generator) -> FloatArray:
    """Return up to `_CENTRE_COUNT` descriptors, about equally many from each group."""
    rows = [group.reshape(-1, group.shape[-1]) for group in groups]
    count = _CENTRE_COUNT // max(sum(len(group) > 0 for group in rows), 1)
    sampled = [group[random.permutation(len(group))[:count]] for group in rows]
    return np.concatenate(sampled, dtype=np.float32)


def _fit_column(
    false_kernel: FloatArray,
    is_original: BoolArray,
    gesture_kernel: FloatArray,
    example_kernel: FloatArray,
    centres: FloatArray,
) -> _Column:
    """Fit one action's column to kernel values, whose last two axes are (lengths, centres)."""

    def fit_weights(examples: FloatArray) -> FloatArray:
        groups = [
            (false_kernel, np.where(is_original, _ORIGINAL_WEIGHT, 1), _FALSE_EVENT_WEIGHT, 1.0),
            (gesture_kernel, np.ones(len(gesture_kernel)), _GESTURE_WEIGHT, 1.0),
            (examples, np.ones(len(examples)), _EXAMPLE_WEIGHT, 0.0),
        ]
        rows = []
        importance = []
        targets = []
        for kernel, weights, total_weight, target in groups:
            if len(kernel):
                rows.append(kernel.reshape(-1, len(centres)))
                window_weights = weights.repeat(len(rows[-1]) // len(kernel))
                importance.append(window_weights * total_weight / window_weights.sum())
                targets.append(np.full((len(window_weights), 1), target))
        arrays = (np.vstack(rows), centres, np.vstack(targets), np.concatenate(importance))
        return solve(*arrays, one_sided=False)[:, 0]

    weights = fit_weights(example_kernel)
    # A true event is lost only if every one of its ticks is held back.
    example_scores = np.zeros(len(example_kernel))
    folds = np.arange(len(example_kernel)) % _FOLD_COUNT
    for fold in np.unique(folds):
        scores = example_kernel[folds == fold] @ fit_weights(example_kernel[folds != fold])
        example_scores[folds == fold] = scores.mean(axis=2).min(axis=1)
    threshold = _THRESHOLD_RANGE[1]
    if len(example_scores):
        highest_kept = np.quantile(example_scores, _KEPT_FRACTION, method="higher")
        threshold = float(np.clip(highest_kept + 1e-3, *_THRESHOLD_RANGE))
    # Where the two are not separable, the taught tracks take precedence.
    if is_original.any():
        min_score = float((false_kernel[is_original] @ weights).mean(axis=1).min())
        threshold = min(threshold, max(_FORCED_MARGIN * min_score, _MIN_FORCED_THRESHOLD))
    cost = float((example_scores >= threshold).mean()) if len(example_scores) else 0.0
    return _Column(weights, threshold, cost)


def _describe_gestures(
    replays: Sequence[ReplayedTrack],
    gestures: Collection[str],
    features: Features,
    random: np.random.Generator,
) -> FloatArray:
    """Return the `(ticks, window lengths, size)` descriptors of moments in taught gestures."""
    times = [
        np.ravel(
            [
                _sample_times(interval.start + 0.4, interval.end + 0.3, _TICKS_PER_GESTURE, random)
                for interval in replay.labelled.intervals
                if interval.action in gestures
            ]
        )
        for replay in replays
    ]
    return _describe(replays, times, features, random).descriptors


def _describe_false_events(
    replays: Sequence[ReplayedTrack], action: str, features: Features, random: np.random.Generator
) -> _Ticks:
    """Return the ticks at which `action` is reported falsely, or at which a verdict says it was."""
    times = [np.ravel(list(_iter_false_times(replay, action))) for replay in replays]
    return _describe(replays, times, features, random)


def _iter_false_times(replay: ReplayedTrack, action: str) -> Iterator[FloatArray]:
    intervals = replay.labelled.intervals
    events = [event for event in replay.events if event.action == action]
    for event in events:
        if _is_false(event, intervals):
            yield np.linspace(event.times[0], event.times[-1], _TICKS_PER_EVENT)
    for interval in intervals:
        # A marginal event may not recur, as a replay's ticks differ from the node's.
        is_rejected = interval.predicted == action and interval.action not in (action, IGNORE)
        if is_rejected and not any(event.is_within(interval) for event in events):
            yield np.linspace((interval.start + interval.end) / 2, interval.end, _TICKS_PER_EVENT)


def _is_false(event: ReportedEvent, intervals: Sequence[LabelInterval]) -> bool:
    """Return whether the labels contradict `event`; unlabelled time contradicts all but a fall."""
    covering = [interval for interval in intervals if event.is_within(interval)]
    if any(interval.action == event.action for interval in covering):
        return False
    if any(interval.predicted for interval in intervals):  # a verdict is on its own event alone
        return any(
            interval.predicted == event.action and interval.action != IGNORE
            for interval in covering
        )
    if any(interval.action == IGNORE and event.times[0] <= interval.end for interval in covering):
        return False
    return event.action != FALL or any(interval.action != IGNORE for interval in covering)


def _sample_times(start: float, end: float, count: int, random: np.random.Generator) -> FloatArray:
    """Return one random time in each of `count` equal parts of an interval."""
    return start + (end - start) * (np.arange(count) + random.random(count)) / count


def _describe(
    replays: Sequence[ReplayedTrack],
    times: Sequence[FloatArray],
    features: Features,
    random: np.random.Generator,
) -> _Ticks:
    """Describe up to `_MAX_TICKS` of each replay's `times`, preferring the original tracks."""
    replay_indices = np.repeat(np.arange(len(replays)), [len(group) for group in times])
    is_original = np.array([replay.is_original for replay in replays])[replay_indices]
    all_times = np.concatenate(times)
    chosen: IntArray = np.arange(len(all_times))
    if len(chosen) > _MAX_TICKS:
        chosen = sample_indices(np.where(is_original, _ORIGINAL_WEIGHT, 1.0), _MAX_TICKS, random)
    descriptors = [describe_ticks(features, replays[0].labelled.track, np.empty(0))]
    for index in np.unique(replay_indices[chosen]):
        track = replays[index].labelled.track
        track_times = all_times[chosen[replay_indices[chosen] == index]]
        track_times = np.clip(track_times, track.times[1], track.times[-1])
        descriptors.append(describe_ticks(features, track, track_times))
    return _Ticks(np.concatenate(descriptors), is_original[chosen])
