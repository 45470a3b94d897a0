"""Distinguishes a late frame from a restart of time."""

import math
from typing import Generic

from actrec_ros.core.tracks import FrameT

MAX_FRAME_INTERVAL_S = 5.0
_MAX_LATENESS_S = 0.5
_RESTART_FRAME_COUNT = 3


class FrameOrder(Generic[FrameT]):
    """Releases frames in increasing time.

    A frame from the past is held. If the next ones continue from it, as when a bag loops, time has
    restarted and all of them are released; otherwise it was late, and is dropped. A jump far ahead
    is treated alike, so that one corrupt timestamp has no effect.

    Attributes:
        latest: The time of the last frame that was released.
    """

    def __init__(self) -> None:
        self.latest = -math.inf
        self._held: list[FrameT] = []

    def push(self, frame: FrameT) -> tuple[bool, list[FrameT]]:
        """Return whether time restarted, and the frames to process now."""
        if not math.isfinite(frame.time):
            return False, []
        if self.latest == -math.inf or 0 < frame.time - self.latest <= MAX_FRAME_INTERVAL_S:
            self.latest = frame.time
            self._held = []
            return False, [frame]
        if 0 <= self.latest - frame.time <= _MAX_LATENESS_S:
            return False, []
        if self._held and frame.time <= self._held[-1].time:
            self._held = []
        self._held.append(frame)
        if len(self._held) < _RESTART_FRAME_COUNT:
            return False, []
        released = self._held
        self._held = []
        self.latest = frame.time
        return True, released
