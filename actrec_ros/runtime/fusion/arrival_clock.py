"""One time axis for sources whose own clocks may differ by any offset."""

# Sources whose timestamps differ by at most this on arrival are taken to share one clock.
MAX_LATENCY_S = 0.5
_MAX_STEP_S = 2.0  # A jump in one source's timestamps must not expire the others' tracks.


class ArrivalClock:
    """Measures when reports arrive, using only the sources' timestamps and the order of calls.

    Attributes:
        now: The arrival time of the last report, in seconds. It starts at 0 and never decreases.
    """

    def __init__(self) -> None:
        self.now = 0.0
        self._anchors: dict[str, float] = {}  # The offsets through which each source drives `now`.
        self._offsets: dict[str, float] = {}

    def advance(self, source: str, time: float) -> None:
        """Record the arrival of a report that `source` stamped with `time`."""
        arrival = time + self._anchors.get(source, self.now - time)
        if arrival < self.now - MAX_LATENCY_S:
            arrival = self.now
        arrival = min(arrival, self.now + _MAX_STEP_S)
        self._anchors[source] = arrival - time
        self.now = max(self.now, arrival)
        self._offsets[source] = self.now - time

    def drop_source(self, source: str) -> None:
        """Forget a source that has stopped."""
        self._anchors.pop(source, None)
        self._offsets.pop(source, None)

    def get_offset(self, source: str) -> float:
        """Return the arrival time minus the timestamp of a source's last report."""
        return self._offsets[source]

    def get_lag(self, source: str) -> float:
        """Return how far a source's clock is behind the leading one; 0 for an unknown source."""
        return self.convert_to_lag(self._offsets[source]) if source in self._offsets else 0.0

    def convert_to_lag(self, offset: float) -> float:
        """Return what to add to a timestamp with this offset to put it on the leading clock."""
        lag = offset - min(self._offsets.values(), default=offset)
        return lag if abs(lag) > MAX_LATENCY_S else 0.0
