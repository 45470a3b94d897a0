"""Turns the scores of sliding windows into one decision for each occurrence."""

from functools import reduce

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.tracks import Track
from actrec_ros.runtime.decoders.base import NO_WINDOWS, WindowOccurrence

WINDOWS_S: FloatArray = np.array([0.6, 1.0, 1.6, 2.5, 4.0])
_MIN_TRACK_AGE_S = 0.39
_MIN_FRAME_COUNT = 4
# An occurrence continues while a window shows it that is this short, or no longer than the
# occurrence: all through a wave, but not between two squats.
_SHORT_WINDOW_S = 2.0
_SMOOTHING_S = 0.27
_RELEASE_THRESHOLD_FRACTION = 0.5
_RELEASE_PEAK_FRACTION = 0.5
_RELEASE_DELAY_S = 0.15
_MAX_REUSED_FRACTION = 0.3  # Of a window, which may overlap the motion of an earlier event.
_COMPETITOR_FRACTION = 0.4  # Of the leading score.


def _select_windows_ending_at(track: Track, end: float) -> FloatArray:
    """Return `(n, 2)` windows, shortest first; none while the track is too short."""
    age_s = end - track.times[0]
    has_frames = len(track.times) >= _MIN_FRAME_COUNT and track.times[_MIN_FRAME_COUNT - 1] <= end
    if age_s < _MIN_TRACK_AGE_S or not has_frames:
        return NO_WINDOWS
    window_count = WINDOWS_S.searchsorted(age_s * 0.9871) + 1
    windows = np.full((min(window_count, len(WINDOWS_S)), 2), end)
    # A start exactly on a frame would let rounding, and so the clock's origin, change the scores.
    windows[:, 0] -= np.minimum(WINDOWS_S[:window_count] + 1e-4, age_s)
    return windows


def _compute_window_agreement(scores: FloatArray, class_index: int) -> float:
    """A false detection is usually one window's alone, and another action scores beside it."""
    other_scores = scores.max(axis=0)
    other_scores[class_index] = 0
    return float(scores[:, class_index].mean() - other_scores.max() ** 0.5)


class WindowDecoder:
    """An `EventDecoder` that reports an action once its smoothed score reaches `threshold`."""

    def __init__(self, threshold: float, since: float = -np.inf) -> None:
        self.threshold = threshold
        self.occurrence: WindowOccurrence | None = None
        self._tick_times: list[float] = []
        self._recent_scores: list[FloatArray] = []
        self._peak_score = 0.0
        self._consumed_until: FloatArray = np.array([since])  # By class.
        self._windows = NO_WINDOWS
        self._is_moving = False

    def select_windows(self, track: Track, time: float, activity: float) -> FloatArray:
        """Return the `(n, 2)` windows to score.

        No occurrence begins on a still body, but one may continue: a small wave is nearly still.
        """
        self._is_moving = activity >= 1
        needs_scores = self._is_moving or self.occurrence is not None
        self._windows = _select_windows_ending_at(track, time) if needs_scores else NO_WINDOWS
        return self._windows

    def step(self, time: float, scores: FloatArray) -> bool:
        """Take the windows' `(n, classes)` scores; return whether an occurrence began."""
        ongoing_score = self._update_occurrence(time, scores)
        self._tick_times = [tick for tick in self._tick_times if time - tick < _SMOOTHING_S]
        self._tick_times.append(time)
        if not (self._is_moving and len(scores)):
            self._recent_scores = []
            return False
        starts = self._windows[:, 0]
        # Motion that has raised one event must not raise another.
        is_unused = (starts + _MAX_REUSED_FRACTION * (time - starts))[
            :, None
        ] >= self._consumed_until
        unused_scores = scores * is_unused
        best_scores = unused_scores.max(axis=0)
        tick_count = max(len(self._tick_times), 2)
        self._recent_scores = [*self._recent_scores, best_scores][-tick_count:]
        smoothed = reduce(np.add, self._recent_scores) / tick_count
        class_index = int(smoothed.argmax())
        if smoothed[class_index] < max(self.threshold, ongoing_score):
            return False
        # Wait while another action's score is rising: a wave begins as a raised hand.
        is_competitor = best_scores > _COMPETITOR_FRACTION * best_scores[class_index]
        if np.delete(is_competitor & (best_scores > smoothed), class_index).any():
            return False
        if self.occurrence is not None and self.occurrence.class_index == class_index:
            return False
        start = max(starts[unused_scores[:, class_index].argmax()], self._consumed_until.max())
        agreement = _compute_window_agreement(scores, class_index)
        self.occurrence = WindowOccurrence(
            class_index, float(min(start, time)), time, smoothed, agreement
        )
        self._consumed_until = np.full(len(smoothed), time)
        self._recent_scores = []
        self._peak_score = 0.0
        return True

    def _update_occurrence(self, time: float, scores: FloatArray) -> float:
        """Extend or end the ongoing occurrence, and return its score; 0 if there is none."""
        occurrence = self.occurrence
        if occurrence is None:
            return 0.0
        class_index = occurrence.class_index
        window_count = WINDOWS_S.searchsorted(
            max(_SHORT_WINDOW_S, occurrence.end - occurrence.start)
        )
        score = float(scores[:window_count, class_index].max(initial=0))
        self._peak_score = max(self._peak_score, score)
        release_score = max(
            _RELEASE_THRESHOLD_FRACTION * self.threshold, _RELEASE_PEAK_FRACTION * self._peak_score
        )
        if score >= release_score:
            occurrence.end = time
            if score >= self.threshold:
                self._consumed_until[class_index] = time
                agreement = _compute_window_agreement(scores, class_index)
                occurrence.window_agreement = max(occurrence.window_agreement, agreement)
                if score > occurrence.scores[class_index]:
                    occurrence.scores = scores[:window_count].max(axis=0)
        elif time - occurrence.end > _RELEASE_DELAY_S:
            self.occurrence = None
            return 0.0
        return float(scores[:, class_index].max(initial=0))
