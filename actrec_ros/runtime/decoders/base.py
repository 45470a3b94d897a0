"""The protocols of window decoding: which windows are scored, and when scores make an event."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.tracks import Features, Track

SecondsT = TypeVar("SecondsT", float, FloatArray)

TICK_S = 0.1
NO_WINDOWS: FloatArray = np.empty((0, 2))
_TICK_PHASE = 0.137  # Keeps the frame times of common rates off the boundaries between ticks.


@dataclass
class WindowOccurrence:
    """One action of one person, as far as it has been seen.

    Attributes:
        scores: The `(classes,)` scores at its best tick.
        window_agreement: Up to 1: how far windows of all lengths agree on it, and on nothing else.
    """

    class_index: int
    start: float
    end: float
    scores: FloatArray
    window_agreement: float = 0.0


def compute_tick_index(age_s: SecondsT) -> SecondsT:
    """Return the index of the tick that contains each time since the start of a track."""
    return (age_s / TICK_S + _TICK_PHASE) // 1


def compute_recent_activity(
    track: Track, features: Features, ends: FloatArray, duration_s: float
) -> FloatArray:
    """Return the `(n,)` activity in the `duration_s` before each of the `(n,)` times `ends`."""
    windows = np.array([np.maximum(ends - duration_s, track.times[0]), ends]).T.copy()
    return features.measure_activity(track, windows)


class EventDecoder(Protocol):
    """One person's decoder. At each tick, `select_windows` is called and then `step`."""

    occurrence: WindowOccurrence | None

    def select_windows(self, track: Track, time: float, activity: float) -> FloatArray:
        """Return the `(n, 2)` windows to score at `time`, as start and end in seconds."""

    def step(self, time: float, scores: FloatArray) -> bool:
        """Take those windows' `(n, classes)` scores; return whether an occurrence began."""


class DecodingStrategy(Protocol):
    """The windows that a classifier is trained on, and scored on.

    Attributes:
        memory_s: The length of the longest window.
        window_lengths_s: The lengths of sliding windows; empty if each motion is scored whole.
        crops: The `(n, 2)` parts of a clip whose scores are averaged, as fractions of its length.
        thresholds: The candidates among which training chooses.
        learns_idle: Whether `idle` is a class, as it must be where scores sum to 1.
    """

    memory_s: float
    window_lengths_s: FloatArray
    crops: FloatArray
    thresholds: FloatArray
    learns_idle: bool

    def compute_activity(self, track: Track, features: Features, ends: FloatArray) -> FloatArray:
        """Return the `(n,)` activity that a decoder is given at each of the `(n,)` times `ends`."""

    def create_decoder(
        self, classes: Sequence[str], threshold: float, since: float
    ) -> EventDecoder:
        """Return a decoder that raises no event for motion before the time `since`."""
