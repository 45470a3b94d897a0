"""Fits a network's thresholds and confidence, on people that it did not learn from."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from sklearn.linear_model import LogisticRegression

from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.models.stream_network import RATE_HZ, NetworkOutput, StreamNetwork
from actrec_ros.runtime.decoders.frame_decoder import SMOOTHING_FRAMES, FrameDecoder
from recipes.targets import IGNORED, Batch

# Logits. Below, an event is likelier wrong than right; above, so few false events prove nothing.
_THRESHOLD_RANGE = (0.0, 1.0)
_OFFSET_SCALE = 0.1  # Shrinks each action's offset, since model-labelled data has errors by action.
_TOLERANCE_FRAMES = 9  # around a label, within which an event is not false


class _ScoredEvent(NamedTuple):
    action_index: int
    score: float
    is_hit: bool


class _Sequences(NamedTuple):
    output: NetworkOutput
    targets: IntArray


def _run_batches(network: StreamNetwork, batches: Sequence[Batch]) -> list[_Sequences]:
    return [
        _Sequences(
            network.run(batch.features, network.create_history(len(batch.features))), batch.targets
        )
        for batch in batches
    ]


def _score_events(
    network: StreamNetwork, threshold: float, batches: Sequence[_Sequences]
) -> list[_ScoredEvent]:
    """Decode with one threshold; events in ignored time are left out."""
    network = replace(network, thresholds=np.full_like(network.thresholds, threshold))
    events = []
    for output, targets in batches:
        is_hit = maximum_filter1d(targets > 0, _TOLERANCE_FRAMES, axis=1)
        is_ignored = maximum_filter1d(targets == IGNORED, _TOLERANCE_FRAMES, axis=1)
        for sequence in np.flatnonzero(output.action_logits.max(axis=(1, 2)) >= threshold):
            decoder = FrameDecoder(network, 3)
            seen = set()
            for frame in range(targets.shape[1]):
                decoder.update(frame / RATE_HZ, output, (sequence, frame))
                for detection in decoder.detections:
                    index = (sequence, frame, network.actions.index(detection.action))
                    if detection[:2] not in seen and (is_hit[index] or not is_ignored[index]):
                        events.append(_ScoredEvent(index[2], detection.score, bool(is_hit[index])))
                    seen.add(detection[:2])
    return events


def _fit_thresholds(batches: Sequence[_Sequences], max_false_per_hour: float) -> FloatArray:
    """Return each action's lowest threshold at which it keeps to `max_false_per_hour`."""
    false_peaks = []
    for output, targets in batches:
        scores = uniform_filter1d(output.action_logits, SMOOTHING_FRAMES, axis=1)
        is_excused = maximum_filter1d(targets != 0, _TOLERANCE_FRAMES, axis=1)
        false_peaks.append(np.where(is_excused, -np.inf, scores).max(axis=1))
    hours = sum(targets[..., 0].size for _, targets in batches) / RATE_HZ / 3600
    descending = -np.sort(-np.concatenate(false_peaks), axis=0)
    return descending[int(max_false_per_hour * hours)].clip(*_THRESHOLD_RANGE)


def _fit_confidence(events: Sequence[_ScoredEvent], action_count: int) -> FloatArray:
    """Return `(actions, 2)`: one slope for all, and an offset for each action."""
    actions, scores, is_hit = map(np.array, zip(*events, strict=True))
    regression = LogisticRegression().fit(
        np.column_stack([scores, _OFFSET_SCALE * np.eye(action_count)[actions]]), is_hit
    )
    slope = regression.coef_[0, 0]
    offsets = _OFFSET_SCALE * regression.coef_[0, 1:]
    return np.column_stack([np.full(action_count, slope), offsets + regression.intercept_])


def calibrate_network(
    network: StreamNetwork,
    dimensions: int,
    everyday: Sequence[Batch],
    mixed: Sequence[Batch],
    max_false_per_hour: float,
) -> StreamNetwork:
    """Return the network with its settings for input of `dimensions`.

    Each action's threshold is the lowest that keeps it to `max_false_per_hour` in `everyday` and
    `mixed` motion together. Confidence is the probability of a hit among their events.
    """
    outputs = _run_batches(network, [*everyday, *mixed])
    # The lowest threshold gives enough wrong events to fit to.
    events = _score_events(network, _THRESHOLD_RANGE[0], outputs)
    thresholds = network.thresholds.copy()
    calibration = network.calibration.copy()
    thresholds[dimensions - 2] = _fit_thresholds(outputs, max_false_per_hour)
    calibration[dimensions - 2] = _fit_confidence(events, len(network.actions))
    return replace(network, thresholds=thresholds, calibration=calibration)
