"""Descriptors of the shipped bank of motion, computed once for each kind of descriptor."""

from collections.abc import Collection, Iterable
from functools import cached_property

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.core.tracks import Features, Track
from actrec_ros.models.classifiers.event_verifier import WINDOW_LENGTHS_S, describe_ticks
from actrec_ros.models.model import Model
from actrec_ros.runtime.decoders.base import compute_recent_activity
from actrec_ros.runtime.decoders.window_decoder import WINDOWS_S
from actrec_ros.runtime.motion_bank import MotionBank
from actrec_ros.runtime.registry import create_features, get_method

TICKS_PER_EXAMPLE = 3
_WINDOW_STRIDE_S = 0.45
_FIRST_WINDOW_END_S = 1.0


class BankDescriptors:
    """The bank as one model's features describe it. Arrays are float16, to halve their memory."""

    def __init__(self, bank: MotionBank, features: Features, dimensions: int) -> None:
        self.bank = bank
        self._features = features
        self._dimensions = dimensions
        self._examples: dict[str, FloatArray] = {}

    @cached_property
    def negatives(self) -> FloatArray:
        """The `(windows, size)` descriptors of everyday motion to train against."""
        return self._describe_segments(self.bank.iter_negatives(self._dimensions))[0]

    @cached_property
    def rate_samples(self) -> tuple[FloatArray, IntArray]:
        """The `(windows, size)` descriptors of the rate samples, and the sample index of each."""
        indices = range(self.bank.count_rate_samples())
        return self._describe_segments(
            self.bank.load_rate_sample(self._dimensions, index).track for index in indices
        )

    def describe_examples(self, action: str) -> FloatArray:
        """Return `(examples, ticks, window lengths, size)` descriptors of true events."""
        if action not in self._examples:
            descriptors = [
                describe_ticks(
                    self._features,
                    labelled.track,
                    np.linspace(interval.start, interval.end, TICKS_PER_EXAMPLE),
                )
                for labelled in self.bank.iter_examples(self._dimensions, action)
                for interval in labelled.intervals
            ]
            shape = (-1, TICKS_PER_EXAMPLE, len(WINDOW_LENGTHS_S), self._features.size)
            self._examples[action] = np.array(descriptors, np.float16).reshape(shape)
        return self._examples[action]

    def collect_background(self, actions: Collection[str]) -> FloatArray:
        """Return `(n, size)` float32 descriptors of everyday motion and of true `actions`."""
        if not len(self.negatives):
            return np.empty((0, self._features.size), np.float32)
        # The diagonal has one window for each tick and for each length.
        examples = [
            self.describe_examples(action).diagonal(axis1=1, axis2=2).swapaxes(1, 2)
            for action in actions
        ]
        rows = [descriptors.reshape(-1, self._features.size) for descriptors in examples]
        return np.concatenate([self.negatives, *rows], dtype=np.float32)

    def _describe_segments(self, tracks: Iterable[Track]) -> tuple[FloatArray, IntArray]:
        """Describe windows of alternating lengths, where the body moves enough to be scored."""
        features = self._features
        descriptors = [np.empty((0, features.size), np.float16)]
        indices = []
        for index, track in enumerate(tracks):
            ends = np.arange(_FIRST_WINDOW_END_S, track.times[-1], _WINDOW_STRIDE_S)
            lengths_s = WINDOWS_S[(index + 2 * np.arange(len(ends))) % len(WINDOWS_S)]
            windows = np.column_stack([np.maximum(ends - lengths_s, 0), ends])
            is_active = compute_recent_activity(track, features, ends, features.recent_s) >= 1
            descriptors.append(features.describe(track, windows[is_active]).astype(np.float16))
            indices += [index] * int(is_active.sum())
        return np.concatenate(descriptors), np.array(indices, int)


_CACHE: dict[tuple[type[MotionBank], int, int], BankDescriptors] = {}


def get_bank_descriptors(model: Model) -> BankDescriptors:
    """Return the bank's descriptors for `model`, which are shared by all models like it."""
    features = create_features(model)
    bank = get_method(model.method).bank
    key = (type(bank), model.dimensions, features.size)
    if key not in _CACHE:
        _CACHE[key] = BankDescriptors(bank, features, model.dimensions)
    return _CACHE[key]
