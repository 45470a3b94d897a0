"""Detection of input that arrives but is unusable, which must not be taken for an idle scene."""

import time
from collections import deque

from actrec_ros.core.errors import ErrorCode, InputError

INPUT_TIMEOUT_S = 3.0
"""How long input may be missing or unusable before a node reports it."""
MAX_FRAME_INTERVAL_S = 0.4
"""With longer intervals, a gesture can fall between two frames."""
DEGRADED_INPUT_CODES = frozenset(
    {ErrorCode.DARK_CAMERA, ErrorCode.ROTATED_CAMERA, ErrorCode.TOO_MANY_PEOPLE}
)
"""Camera errors under which actions are still recognised, though less reliably."""

_INTERVAL_COUNT = 8
_MIN_BAD_FRAME_COUNT = 5


class StampMonitor:
    """Checks the intervals between the last frames. One jump, as when a bag loops, is no error."""

    def __init__(self) -> None:
        self._previous_s: float | None = None
        self._intervals_s: deque[float] = deque(maxlen=_INTERVAL_COUNT)

    def add_frame(self, time_s: float) -> None:
        """Record the stamp of the next frame."""
        if self._previous_s is not None:
            self._intervals_s.append(time_s - self._previous_s)
        self._previous_s = time_s

    def diagnose(self, max_interval_s: float = MAX_FRAME_INTERVAL_S) -> InputError | None:
        """Return an error if the stamps do not advance, or exceed `max_interval_s` on average."""
        intervals_s = sorted(self._intervals_s)
        if len(intervals_s) < 2:
            return None
        mean_s = sum(intervals_s) / len(intervals_s)
        stalled_count = sum(interval_s <= 0 for interval_s in intervals_s)
        if stalled_count > _INTERVAL_COUNT / 2 or (intervals_s[1] < 0 and mean_s <= 0):
            return InputError(
                "its stamps do not advance. Have the driver stamp each message with its capture "
                "time.",
                ErrorCode.INVALID_TIMESTAMPS,
            )
        if min(intervals_s[-2], mean_s) > max_interval_s:
            return InputError(
                f"the processed frames are {mean_s:.1f} s apart; expected at most "
                f"{MAX_FRAME_INTERVAL_S} s. Send 10 frames a second or more, and check that the "
                "computer is not overloaded.",
                ErrorCode.OVERLOADED,
            )
        return None


class ErrorDebouncer:
    """Sets `error` once every frame has had one for `INPUT_TIMEOUT_S`."""

    def __init__(self) -> None:
        self.error: InputError | None = None
        self._bad_frame_count = 0
        self._first_bad_frame_s = 0.0

    def update(self, error: InputError | None) -> None:
        """Record the next frame's error, or None if it is usable."""
        self._bad_frame_count = self._bad_frame_count + 1 if error else 0
        if self._bad_frame_count == 1:
            self._first_bad_frame_s = time.monotonic()
        is_persistent = (
            self._bad_frame_count >= _MIN_BAD_FRAME_COUNT
            and time.monotonic() - self._first_bad_frame_s > INPUT_TIMEOUT_S
        )
        self.error = error if is_persistent else None
