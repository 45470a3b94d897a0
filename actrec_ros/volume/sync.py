"""Groups the frames of unsynchronised cameras by their timestamps."""

import logging
from collections import deque
from collections.abc import Iterable
from enum import Enum
from statistics import median_high, median_low
from typing import Generic, NamedTuple, TypeVar

from actrec_ros.core.errors import ErrorCode, log_warning

_ASSEMBLY_TIMEOUT_NS = 300_000_000
_MIN_SKEW_NS = 10_000_000
_MAX_SKEW_NS = 110_000_000
_CONSECUTIVE_FAULT_LIMIT = 3
_MAX_QUEUE_LENGTH = 90

Payload = TypeVar("Payload")
FrameGroup = tuple[int, dict[str, Payload]]
"""A timestamp in nanoseconds, and each camera's payload."""

_log = logging.getLogger(__name__)


class FeedState(Enum):
    """Whether a camera's timestamps are usable."""

    OK = "ok"
    SILENT = "silent"
    LATE = "late"
    AHEAD = "ahead"
    STUCK = "stuck"


class FeedFault(NamedTuple):
    """The code of a faulty `FeedState`, and a predicate that describes the camera."""

    code: ErrorCode
    description: str


FEED_FAULTS = {
    FeedState.SILENT: FeedFault(ErrorCode.INPUT_TIMEOUT, "sends nothing"),
    FeedState.LATE: FeedFault(
        ErrorCode.CLOCK_OFFSET,
        "is late: its frames are slow to arrive, or its clock is behind the others'",
    ),
    FeedState.AHEAD: FeedFault(ErrorCode.CLOCK_OFFSET, "has a clock that is ahead of the others'"),
    FeedState.STUCK: FeedFault(ErrorCode.INVALID_TIMESTAMPS, "has stamps that do not advance"),
}


class CameraFeed(Generic[Payload]):
    """One camera's queue of `(stamp_ns, payload)`, its `state` and its frame counts."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.state = FeedState.OK
        self.received_count = 0
        self.dropped_count = 0
        self.newest_ns: int | None = None
        self.intervals_ns: deque[int] = deque(maxlen=9)
        self.queue: deque[tuple[int, Payload]] = deque()
        self.last_used: tuple[int, Payload] | None = None
        self.rejected: deque[tuple[int, Payload]] = deque(maxlen=4 * _CONSECUTIVE_FAULT_LIMIT)

    @property
    def period_ns(self) -> int:
        """The median interval between frames; 0 while it is unknown."""
        return median_low(self.intervals_ns) if self.intervals_ns else 0

    @property
    def backlog_ns(self) -> int:
        """The time that the queued frames span."""
        return self.queue[-1][0] - self.queue[0][0] if self.queue else 0

    def set_state(self, state: FeedState) -> None:
        """Set `state`, and log it if it has changed."""
        if state == self.state:
            return
        self.state = state
        if fault := FEED_FAULTS.get(state):
            message = "Camera %s %s. It is left out until that ends."
            log_warning(_log, fault.code, message, self.name, fault.description)
        else:
            log_warning(_log, ErrorCode.CAMERA_RECOVERED, "Camera %s is back.", self.name)

    def pop_nearest(self, stamp_ns: int) -> tuple[int, Payload] | None:
        """Dequeue the frames up to `stamp_ns`, and return the nearest frame within the skew limit.

        A slow camera's frame may be used twice, which disturbs a hull less than its absence would.
        """
        max_skew_ns = min(max(0.6 * self.period_ns, _MIN_SKEW_NS), _MAX_SKEW_NS)
        frames = [*self.queue, self.last_used] if self.last_used else self.queue
        self.last_used = min(
            (frame for frame in frames if abs(frame[0] - stamp_ns) <= max_skew_ns),
            key=lambda frame: abs(frame[0] - stamp_ns),
            default=None,
        )
        used_ns = self.last_used[0] if self.last_used else -1
        while self.queue and self.queue[0][0] <= max(stamp_ns, used_ns):
            self.dropped_count += self.queue.popleft()[0] != used_ns
        return self.last_used

    def discard_frames(self) -> None:
        """Drop all queued frames."""
        self.dropped_count += len(self.queue)
        self.queue.clear()
        self.last_used = None


class FrameGrouper(Generic[Payload]):
    """Makes groups of one frame for each camera. The majority of cameras defines the time.

    A camera whose timestamps deviate is logged and excluded, and rejoins when they agree again.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self.cameras = {name: CameraFeed[Payload](name) for name in names}
        self._last_group_ns: int | None = None

    def add(self, name: str, stamp_ns: int, payload: Payload) -> list[FrameGroup[Payload]]:
        """Add a frame of the camera `name`, and return the groups that it completes."""
        feed = self.cameras[name]
        feed.received_count += 1
        if (state := self._classify_stamp(feed, stamp_ns)) == FeedState.OK:
            feed.rejected.clear()
            feed.set_state(state)
            self._enqueue_frame(feed, stamp_ns, payload)
            return self._assemble_groups(can_wait=True)
        feed.dropped_count += 1
        feed.rejected.append((stamp_ns, payload))
        if len(feed.rejected) < _CONSECUTIVE_FAULT_LIMIT:
            return []
        if self._has_majority_rewound():
            return self._restart()
        if len(feed.rejected) > _CONSECUTIVE_FAULT_LIMIT:
            feed.set_state(state)
        return []

    def flush(self) -> list[FrameGroup[Payload]]:
        """Return the groups that the queued frames can form, at the end of a recording."""
        return self._assemble_groups(can_wait=False)

    def _compute_timeout_ns(self) -> float:
        periods_ns = [feed.period_ns for feed in self.cameras.values() if feed.intervals_ns]
        return max(_ASSEMBLY_TIMEOUT_NS, 2.5 * median_low(periods_ns or [0]))

    def _classify_stamp(self, feed: CameraFeed[Payload], stamp_ns: int) -> FeedState:
        if stamp_ns == (feed.rejected[-1][0] if feed.rejected else feed.newest_ns):
            return FeedState.STUCK
        if self._last_group_ns is not None:
            # Hysteresis: rejoining needs a smaller offset than exclusion, or a camera would flap.
            lead_ns = stamp_ns - self._last_group_ns
            margin_ns = self._compute_timeout_ns() / 2
            if lead_ns < -margin_ns:
                return FeedState.LATE
            if feed.state == FeedState.AHEAD and lead_ns > 1.5 * margin_ns:
                return FeedState.AHEAD
        if feed.newest_ns is not None and 0 <= feed.newest_ns - stamp_ns < _ASSEMBLY_TIMEOUT_NS:
            return FeedState.STUCK
        return FeedState.OK

    def _enqueue_frame(self, feed: CameraFeed[Payload], stamp_ns: int, payload: Payload) -> None:
        if feed.newest_ns is not None and stamp_ns > feed.newest_ns:
            feed.intervals_ns.append(stamp_ns - feed.newest_ns)
        feed.newest_ns = stamp_ns
        while feed.queue and feed.queue[-1][0] >= stamp_ns:  # Those were stamped in the future.
            feed.queue.pop()
            feed.dropped_count += 1
        if self._last_group_ns is not None and stamp_ns <= self._last_group_ns:
            feed.dropped_count += 1
            return
        feed.queue.append((stamp_ns, payload))
        if len(feed.queue) > _MAX_QUEUE_LENGTH:
            feed.queue.popleft()
            feed.dropped_count += 1

    def _has_majority_rewound(self) -> bool:
        feeds = [feed for feed in self.cameras.values() if feed.state != FeedState.SILENT]
        rewound_count = sum(
            len({stamp for stamp, _ in feed.rejected if stamp < (self._last_group_ns or 0)})
            >= _CONSECUTIVE_FAULT_LIMIT
            for feed in feeds
        )
        return 2 * rewound_count > len(feeds)

    def _restart(self) -> list[FrameGroup[Payload]]:
        """Follow a jump back in time, as when a bag loops, without losing the frames after it."""
        groups = self.flush()
        self._last_group_ns = None
        for feed in self.cameras.values():
            feed.last_used = None
            feed.newest_ns = None
            feed.dropped_count -= len(feed.rejected)
            while feed.rejected:
                feed.set_state(FeedState.OK)
                self._enqueue_frame(feed, *feed.rejected.popleft())
        return groups + self._assemble_groups(can_wait=True)

    def _assemble_groups(self, can_wait: bool) -> list[FrameGroup[Payload]]:
        groups: list[FrameGroup[Payload]] = []
        while True:
            feeds = [feed for feed in self.cameras.values() if feed.state == FeedState.OK]
            if not (oldest_stamps_ns := [feed.queue[0][0] for feed in feeds if feed.queue]):
                return groups
            stamp_ns = median_low(oldest_stamps_ns)
            pending_feeds = [
                feed
                for feed in feeds
                if not feed.queue or feed.queue[-1][0] < stamp_ns - feed.period_ns / 2
            ]
            if can_wait and pending_feeds:
                if not self._has_timed_out(feeds):
                    return groups
                for feed in pending_feeds:
                    has_frames = feed.queue or feed.rejected
                    feed.set_state(FeedState.LATE if has_frames else FeedState.SILENT)
                    feed.discard_frames()
                continue
            if can_wait:
                self._exclude_leading_feeds(feeds)
            frames = {feed.name: feed.pop_nearest(stamp_ns) for feed in feeds}
            groups.append((stamp_ns, {name: frame[1] for name, frame in frames.items() if frame}))
            self._last_group_ns = stamp_ns

    def _has_timed_out(self, feeds: list[CameraFeed[Payload]]) -> bool:
        """Return whether most feeds have waited for the timeout, or any feed for much longer."""
        timeout_ns = self._compute_timeout_ns()
        return median_high(feed.backlog_ns for feed in feeds) > timeout_ns or any(
            len(feed.queue) >= _MAX_QUEUE_LENGTH
            or (feed.backlog_ns > 4 * timeout_ns and len(feed.queue) > 5)
            for feed in feeds
        )

    def _exclude_leading_feeds(self, feeds: list[CameraFeed[Payload]]) -> None:
        max_stamp_ns = median_low(feed.queue[-1][0] for feed in feeds) + self._compute_timeout_ns()
        for feed in feeds:
            if len(feed.queue) >= _CONSECUTIVE_FAULT_LIMIT and feed.queue[-2][0] > max_stamp_ns:
                feed.set_state(FeedState.AHEAD)
                feed.discard_frames()
