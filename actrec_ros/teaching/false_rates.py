"""Thresholds of taught actions, from their rates of false events on the bank of everyday motion."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.models.model import Model
from actrec_ros.runtime.replay import TrackReplay
from actrec_ros.training.bank_descriptors import get_bank_descriptors

TARGET_FALSE_PER_HOUR = 2.0
# Thresholds are fractions of the taught examples' own score. Above the range, other people's
# gestures are missed; below it, deliberate gestures that were not taught raise events.
_THRESHOLDS = np.array([0.3, 0.35, 0.4, 0.45])
_DEFAULT_THRESHOLD = 0.37  # for a method without a bank
_MIN_REPLAYED_SCORE = 0.2
_MAX_REPLAYED_PER_ACTION = 12
_MAX_REPLAYED = 80


def set_thresholds(model: Model, actions: Collection[str]) -> tuple[Model, dict[str, float]]:
    """Scale the scores of taught `actions`, so that `model.threshold` gives the target rate.

    Returns:
        The model, and each action's false events an hour; no rates if its method has no bank.
    """
    is_taught = np.isin(model.classes, list(actions))
    thresholds = np.full(len(model.classes), _DEFAULT_THRESHOLD)
    rates = {}
    if is_taught.any() and get_bank_descriptors(model).bank.count_rate_samples():
        false_rates = _measure_false_rates(model, np.flatnonzero(is_taught).tolist())
        for column in np.flatnonzero(is_taught):
            is_acceptable = false_rates[:, column] <= TARGET_FALSE_PER_HOUR
            row = is_acceptable.argmax() if is_acceptable.any() else -1
            thresholds[column] = _THRESHOLDS[row]
            rates[model.classes[column]] = round(float(false_rates[row, column]), 1)
    gains = np.where(is_taught, model.threshold / thresholds, 1)
    classifiers = tuple(classifier.scale_taught_scores(gains) for classifier in model.classifiers)
    return replace(model, classifiers=classifiers), rates


def _measure_false_rates(model: Model, columns: list[int]) -> FloatArray:
    """Return the `(thresholds, classes)` false events an hour.

    Sparse windows select the samples with the highest scores, and only those are replayed.
    """
    bank_descriptors = get_bank_descriptors(model)
    descriptors, sample_indices = bank_descriptors.rate_samples
    peaks = np.zeros((bank_descriptors.bank.count_rate_samples(), len(columns)))
    scores = model.compute_scores(descriptors.astype(np.float32))
    np.maximum.at(peaks, sample_indices, scores[:, columns])
    per_action = max(min(_MAX_REPLAYED_PER_ACTION, _MAX_REPLAYED // len(columns)), 2)
    highest = np.argsort(-peaks, axis=0)[:per_action]
    replayed = np.unique(highest[np.take_along_axis(peaks, highest, 0) > _MIN_REPLAYED_SCORE])
    window_model = replace(model, detectors=(), network=None, verifier=None)
    rates = np.zeros((len(_THRESHOLDS), len(model.classes)))
    for index in replayed.tolist():
        sample = bank_descriptors.bank.load_rate_sample(model.dimensions, index)
        replay = TrackReplay(sample.track, window_model)
        for row, threshold in enumerate(_THRESHOLDS.tolist()):
            decisions = replay.run(threshold)
            if not decisions:  # nor will there be any at a higher threshold
                break
            for decision in decisions:
                rates[row, model.classes.index(decision.event.action)] += sample.weight
    return rates
