"""Draws training sequences from groups of clips, at the network's rate and a random pace."""

from collections.abc import Mapping, Sequence

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, IntArray, RecordArray
from actrec_ros.models.stream_network import RATE_HZ
from recipes.targets import ACTIONS, CLIP_RATE_HZ, IGNORED, SUSTAINED_ACTIONS

_IS_SUSTAINED = np.isin(ACTIONS, SUSTAINED_ACTIONS)
_MIN_EVIDENCE_FRAMES = 10  # of a sustained action, before a sequence's first positive
_MAX_UNSEEN_S = 0.45  # of a transient action's beginning
_MAX_LOG_PACE = 0.25


class SequenceSampler:
    """Holds groups of `(values, labels)` clips at `CLIP_RATE_HZ`, end to end."""

    def __init__(
        self,
        groups: Mapping[str, Sequence[tuple[FloatArray, RecordArray]]],
        shares: Mapping[str, float],
    ) -> None:
        clips = [clip for group in groups.values() for clip in group]
        self._values = np.concatenate([clip[0] for clip in clips])
        self._labels = np.concatenate([clip[1] for clip in clips])
        self._lengths = np.array([len(clip[1]) for clip in clips])
        self._starts = self._lengths.cumsum() - self._lengths
        probabilities = []
        for name, group in groups.items():
            weights = np.array([len(clip[1]) for clip in group]) ** 0.8
            probabilities.append(shares[name] * weights / weights.sum())
        cumulative = np.concatenate(probabilities).cumsum()
        self._cumulative_probabilities = cumulative / cumulative[-1]

    def sample(
        self, batch_size: int, frame_count: int, random: np.random.Generator
    ) -> tuple[FloatArray, RecordArray, IntArray]:
        """Return `(batch_size, frame_count, ...)` values and labels, and each one's clip index.

        A clip that is too short holds its last frame.
        """
        clips = np.searchsorted(self._cumulative_probabilities, random.random(batch_size))
        lengths = self._lengths[clips, None]
        paces = np.exp(random.uniform(-_MAX_LOG_PACE, _MAX_LOG_PACE, (batch_size, 1)))
        offsets = np.arange(frame_count) * paces * CLIP_RATE_HZ / RATE_HZ
        spare = np.maximum(lengths - 0.8 * offsets[:, -1:], 0.25 * lengths)
        positions = (random.uniform(-0.15, 1, (batch_size, 1)) * spare).clip(min=0) + offsets
        indices = self._starts[clips, None] + np.minimum(positions.astype(int), lengths - 1)
        following = np.minimum(indices + 1, self._starts[clips, None] + lengths - 1)
        fractions = (positions % 1).astype(np.float32)
        values = self._values[indices].astype(np.float32)
        values += fractions.reshape(fractions.shape + (1,) * (values.ndim - 2)) * (
            self._values[following] - values
        )

        labels = self._labels[indices]
        labels["elapsed_s"] /= paces[..., None]
        frames = np.arange(frame_count)[:, None]
        is_too_early = np.where(
            _IS_SUSTAINED,
            frames < _MIN_EVIDENCE_FRAMES,
            labels["elapsed_s"] > frames / RATE_HZ + _MAX_UNSEEN_S,
        )
        is_padding = (positions >= lengths + 0.4 * CLIP_RATE_HZ)[..., None]
        labels["targets"][(labels["targets"] > 0) & (is_too_early | is_padding)] = IGNORED
        return values, labels, clips
