"""Strictly increasing times for video frames whose timestamps may be absent or wrong."""

from collections import deque
from statistics import median

_MIN_INTERVAL_S = 0.002


class FrameClock:
    """Keeps valid timestamps, as phones vary their frame rate, and extrapolates over the others.

    A timestamp is invalid if it is absent, earlier than the previous frame's, or almost equal.

    Attributes:
        max_correction_s: The largest amount by which a timestamp has been moved.
    """

    def __init__(self, frame_rate: float) -> None:
        self.max_correction_s = 0.0
        self._intervals_s = deque([1 / frame_rate], maxlen=15)
        self._time: float | None = None
        self._timestamp_s: float | None = None

    def assign_time(self, timestamp_s: float | None) -> float:
        """Return the next frame's time. Both count seconds from the start of the stream."""
        interval_s = 0.0
        if timestamp_s is not None and self._timestamp_s is not None:
            interval_s = timestamp_s - self._timestamp_s
        self._timestamp_s = timestamp_s

        if self._time is None:
            time = max(timestamp_s or 0.0, 0.0)
        elif timestamp_s is not None and timestamp_s - self._time >= _MIN_INTERVAL_S:
            time = timestamp_s
            self._intervals_s.append(time - self._time)
        elif interval_s >= _MIN_INTERVAL_S:  # valid, but behind an earlier extrapolation
            time = self._time + min(interval_s, median(self._intervals_s))
        else:
            time = self._time + median(self._intervals_s)

        if timestamp_s is not None:
            self.max_correction_s = max(self.max_correction_s, time - timestamp_s)
        self._time = time
        return time
