"""Decoding by segments: cuts a track where motion starts and stops, and classifies each part."""

from collections.abc import Sequence

import numpy as np

from actrec_ros.core.events import IDLE
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.tracks import Features, Track
from actrec_ros.runtime.decoders.base import (
    NO_WINDOWS,
    TICK_S,
    WindowOccurrence,
    compute_recent_activity,
)

ACTIVITY_WINDOW_S = 0.5
_MAX_SEGMENT_S = 12.0
_MIN_SEGMENT_S = 0.25
_REPORT_DURATION_S = 0.5  # How long an event stays current, as it is decided after its end.


class Segmenter:
    """The papers' rule: motion starts when activity rises past 1, and ends when it falls below."""

    def __init__(self) -> None:
        self._start: float | None = None

    def step(self, time: float, activity: float) -> tuple[float, float] | None:
        """Take the activity of the last `ACTIVITY_WINDOW_S`; return a segment that just ended."""
        start = self._start
        if start is None:
            if activity >= 1:
                self._start = time - ACTIVITY_WINDOW_S * 0.6
            return None
        if activity >= 1 and time - start < _MAX_SEGMENT_S:
            return None
        self._start = None
        if time - start <= ACTIVITY_WINDOW_S + _MIN_SEGMENT_S:
            return None
        return start, time - ACTIVITY_WINDOW_S * 0.4


def find_active_intervals(track: Track, features: Features) -> list[tuple[float, float]]:
    """Return the start and end of each interval of `track` in which the person moves."""
    if not len(track.times):
        return []
    first_time = float(track.times[0])
    last_time = float(track.times[-1])
    ends = np.arange(first_time + TICK_S, last_time + 1e-6, TICK_S)
    activity = compute_recent_activity(track, features, ends, ACTIVITY_WINDOW_S)
    segmenter = Segmenter()
    segments = list(map(segmenter.step, ends.tolist(), activity.tolist()))
    segments.append(segmenter.step(last_time + ACTIVITY_WINDOW_S, 0.0))
    return [(max(start, first_time), min(end, last_time)) for start, end in filter(None, segments)]


class SegmentDecoder:
    """An `EventDecoder` that classifies each motion once it has ended."""

    def __init__(self, classes: Sequence[str]) -> None:
        self.occurrence: WindowOccurrence | None = None
        self._classes = classes
        self._segmenter = Segmenter()
        self._windows = NO_WINDOWS

    def select_windows(self, track: Track, time: float, activity: float) -> FloatArray:
        """Return the `(1, 2)` segment that has just ended, or no window."""
        segment = self._segmenter.step(time, activity)
        self._windows = NO_WINDOWS if segment is None else np.maximum([segment], track.times[0])
        return self._windows

    def step(self, time: float, scores: FloatArray) -> bool:
        """Take the segment's `(1, classes)` scores; return whether it was an action."""
        if len(scores) and self._classes[class_index := int(scores.argmax())] != IDLE:
            start, end = self._windows[0].tolist()
            self.occurrence = WindowOccurrence(class_index, start, end, scores[0])
            return True
        if self.occurrence and time - self.occurrence.end > _REPORT_DURATION_S + ACTIVITY_WINDOW_S:
            self.occurrence = None
        return False


class Segments:
    """A `DecodingStrategy` that scores each whole motion. The best class wins at any score."""

    memory_s = _MAX_SEGMENT_S
    window_lengths_s: FloatArray = np.empty(0)
    crops: FloatArray = np.array([[0.0, 1.0]])
    thresholds: FloatArray = np.array([0.45])
    learns_idle = True

    def compute_activity(self, track: Track, features: Features, ends: FloatArray) -> FloatArray:
        """Return the `(n,)` activity in the `ACTIVITY_WINDOW_S` before each of `ends`."""
        return compute_recent_activity(track, features, ends, ACTIVITY_WINDOW_S)

    def create_decoder(
        self, classes: Sequence[str], threshold: float, since: float
    ) -> SegmentDecoder:
        """Return one person's decoder."""
        return SegmentDecoder(classes)
