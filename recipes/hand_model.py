"""Trains the shipped hand model, on generated hands alone.

python -m recipes.hand_model [--count N] [--output FILE]
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.core.support.parallel import limit_blas_threads
from actrec_ros.models.hand_model import HAND_MODEL_PATH, DenseNetwork, HandModel
from actrec_ros.skeleton.hands.features import (
    SHAPES,
    WINDOW_LENGTH,
    describe_samples,
    describe_shapes,
    describe_windows,
)
from recipes.hand_motion import IGNORED, TrackedHand, generate_hand_motion, track_hand

_HIDDEN_SIZES = (96, 64)
_LEARNING_RATES = (2e-3, 2e-3, 2e-3, 1e-3, 1e-3, 5e-4, 2e-4, 1e-4)  # one for each epoch
_BATCH_LENGTH = 500  # sequences whose windows are described at once


def fit_network(features: FloatArray, labels: IntArray, seed: int) -> DenseNetwork:
    """Fit `(n, features)` inputs to `(n,)` class indices, and print the accuracy on a tenth."""
    test_count = len(labels) // 10
    classifier = MLPClassifier(_HIDDEN_SIZES, alpha=3e-3, batch_size=256, random_state=seed)
    classifier.set_params(max_iter=1, warm_start=True)
    for learning_rate in _LEARNING_RATES:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            classifier.set_params(learning_rate_init=learning_rate)
            classifier.fit(features[test_count:], labels[test_count:])
    print(f"accuracy {classifier.score(features[:test_count], labels[:test_count]):.3f}")
    layers = zip(classifier.coefs_, classifier.intercepts_, strict=True)
    return DenseNetwork(tuple(np.vstack(layer) for layer in layers))


def _augment_shape_probabilities(probabilities: FloatArray, random: np.random.Generator) -> None:
    """Make `(sequences, frames, shapes)` probabilities as uncertain as those of real hands."""
    sequence_count, _, shape_count = probabilities.shape
    odds = probabilities ** random.uniform(0.4, 1.1, (sequence_count, 1, 1))
    odds *= random.lognormal(0, 1, (sequence_count, 1, shape_count))
    probabilities[:] = odds / odds.sum(axis=2, keepdims=True)


def train_hand_model(sequence_count: int, seed: int = 0) -> HandModel:
    """Return both networks, fitted to `sequence_count` generated sequences."""
    random = np.random.default_rng(seed)
    sequences = [track_hand(generate_hand_motion(random), random) for _ in range(sequence_count)]
    data = TrackedHand._make(np.array(column) for column in zip(*sequences, strict=True))
    hands = data.hands.astype(np.float32)

    is_used = (data.shape_labels != IGNORED) & (random.random(data.shape_labels.shape) < 0.5)
    shapes = fit_network(describe_shapes(hands[is_used]), data.shape_labels[is_used], seed)

    features = []
    labels = []
    for start in range(0, sequence_count, _BATCH_LENGTH):
        batch = TrackedHand._make(column[start : start + _BATCH_LENGTH] for column in data)
        samples = describe_samples(batch.hands, batch.arms, batch.reported_shapes, shapes)
        _augment_shape_probabilities(samples[..., : len(SHAPES)], random)
        samples = np.pad(samples, ((0, 0), (WINDOW_LENGTH - 1, 0), (0, 0)), constant_values=np.nan)
        windows = sliding_window_view(samples, WINDOW_LENGTH, axis=1).swapaxes(-1, -2)
        is_used = (batch.signal_labels != IGNORED) & np.isfinite(windows[..., 0]).any(axis=-1)
        is_used &= random.random(is_used.shape) < 0.5  # neighbouring windows are much alike
        features.append(describe_windows(windows[is_used]).astype(np.float32))
        labels.append(batch.signal_labels[is_used])
    return HandModel(shapes, fit_network(np.concatenate(features), np.concatenate(labels), seed))


def main() -> None:
    """Train and save the model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=24_000, help="Generated sequences.")
    parser.add_argument("--output", type=Path, default=HAND_MODEL_PATH)
    arguments = parser.parse_args()
    with limit_blas_threads():
        train_hand_model(arguments.count).save(arguments.output)


if __name__ == "__main__":
    main()
