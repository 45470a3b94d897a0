"""Decoding by sliding windows."""

from collections.abc import Sequence

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.tracks import Features, Track
from actrec_ros.runtime.decoders.base import compute_recent_activity
from actrec_ros.runtime.decoders.window_decoder import WINDOWS_S, WindowDecoder


class SlidingWindows:
    """A `DecodingStrategy` that scores windows of several lengths, ending at each tick."""

    memory_s = float(WINDOWS_S[-1])
    window_lengths_s = WINDOWS_S
    crops: FloatArray = np.array([[0, 1], [0, 0.85], [0.15, 1], [0.08, 0.92]])
    thresholds: FloatArray = np.arange(0.25, 0.66, 0.05)
    learns_idle = False

    def compute_activity(self, track: Track, features: Features, ends: FloatArray) -> FloatArray:
        """Return the `(n,)` activity in the `features.recent_s` before each of `ends`."""
        return compute_recent_activity(track, features, ends, features.recent_s)

    def create_decoder(
        self, classes: Sequence[str], threshold: float, since: float
    ) -> WindowDecoder:
        """Return one person's decoder."""
        return WindowDecoder(threshold, since)
