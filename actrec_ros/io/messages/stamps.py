"""Times for messages, some of which have no stamp."""

from collections import deque

_MIN_INTERVAL_NS = 8_000_000
_MAX_INTERVAL_NS = 250_000_000


class ZeroStampDetector:
    """One zero may be the start of simulated time; more mean that the header is never filled."""

    def __init__(self) -> None:
        self._was_zero = False

    def is_unstamped(self, stamp_ns: int) -> bool:
        """Record the next stamp, and return whether the time of arrival must replace it."""
        was_zero = self._was_zero
        self._was_zero = stamp_ns == 0
        return was_zero and self._was_zero


class StampClock:
    """Counts seconds from the first message."""

    def __init__(self) -> None:
        self._first_arrival_ns: int | None = None
        self._origin_ns: int | None = None
        self._last_stamp_ns: int | None = None
        self._headerless_count = 0  # since `_last_stamp_ns`
        self._zero_stamps = ZeroStampDetector()
        self._intervals_ns: deque[int] = deque(maxlen=16)

    def assign_time(self, stamp_ns: int | None, arrival_ns: int) -> tuple[float, int]:
        """Return a message's time and stamp; `stamp_ns` is None if it has no header."""
        if self._first_arrival_ns is None:
            self._first_arrival_ns = arrival_ns
        elapsed_ns = arrival_ns - self._first_arrival_ns
        if stamp_ns is not None:
            stamp_ns = self._record_stamp(stamp_ns, arrival_ns)
        elif self._last_stamp_ns is None:
            return elapsed_ns / 1e9, arrival_ns
        else:
            # A count of frames is the same at any playback rate, and lags the next true stamp.
            self._headerless_count += 1
            interval_ns = min(self._intervals_ns, default=_MIN_INTERVAL_NS)
            stamp_ns = self._last_stamp_ns + self._headerless_count * interval_ns
        if self._origin_ns is None:
            self._origin_ns = stamp_ns - elapsed_ns
        return (stamp_ns - self._origin_ns) / 1e9, stamp_ns

    def _record_stamp(self, stamp_ns: int, arrival_ns: int) -> int:
        if self._zero_stamps.is_unstamped(stamp_ns):
            stamp_ns = arrival_ns
            if self._origin_ns == 0:
                self._origin_ns = self._first_arrival_ns
        interval_ns = 0 if self._last_stamp_ns is None else stamp_ns - self._last_stamp_ns
        if 0 < interval_ns <= _MAX_INTERVAL_NS:
            self._intervals_ns.append(interval_ns // (self._headerless_count + 1))
        self._last_stamp_ns = stamp_ns
        self._headerless_count = 0
        return stamp_ns
