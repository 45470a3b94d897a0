"""A sliding buffer of one person's most recent rows."""

import numpy as np

from actrec_ros.core.tracks import Track

_MIN_FRAME_INTERVAL_S = 0.0037  # bounds the memory for any timestamps
_SPARE_CAPACITY = 16


class TrackBuffer:
    """Stores the rows of the last `span_s` seconds contiguously, so that `track` copies nothing.

    `row` gives the dtype, and is not stored.
    """

    def __init__(self, span_s: float, row: np.void) -> None:
        self._span_s = span_s
        self._times = np.empty(_SPARE_CAPACITY)
        self._rows = np.empty((_SPARE_CAPACITY, *row.shape), row.dtype)
        self._count = 0

    @property
    def track(self) -> Track:
        """A view of the stored frames, valid until the next `add`."""
        return Track(self._times[: self._count], self._rows[: self._count])

    def add(self, time: float, row: np.void) -> None:
        """Append a frame, unless it is within `_MIN_FRAME_INTERVAL_S` of the previous one."""
        if self._count and time - self._times[self._count - 1] < _MIN_FRAME_INTERVAL_S:
            return
        if self._count == len(self._times):
            self._resize(self.track.slice_time(time - self._span_s, time))
        self._times[self._count] = time
        self._rows[self._count] = row
        self._count += 1

    def _resize(self, retained: Track) -> None:
        self._count = len(retained.times)
        capacity = self._count * 3 // 2 + _SPARE_CAPACITY
        self._times = np.empty(capacity)
        self._rows = np.empty((capacity, *retained.rows.shape[1:]), retained.rows.dtype)
        self._times[: self._count] = retained.times
        self._rows[: self._count] = retained.rows
