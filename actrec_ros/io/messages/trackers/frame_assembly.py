"""Assembling frames for trackers that send each body or joint in a separate message."""

from collections import deque
from collections.abc import Collection
from typing import Generic, TypeVar

PartT = TypeVar("PartT")

_STAMP_TOLERANCE_NS = 8_000_000  # within one frame
_ASSEMBLY_TIMEOUT_NS = 250_000_000
_MAX_STAMP_JUMP_NS = 10**9
_MAX_QUEUE_LENGTH = 64
_MAX_SENDER_COUNT = 4096


class FrameAssembler(Generic[PartT]):
    """A frame is complete once every known sender has reached it; one that lags is dropped."""

    def __init__(self) -> None:
        self._queues: dict[str, deque[tuple[int, PartT]]] = {}
        self._latest_ns = 0
        self._has_repeated_sender = False

    def add(self, sender: str, stamp_ns: int, part: PartT) -> None:
        """Queue one part."""
        is_jump = abs(stamp_ns - self._latest_ns) > _MAX_STAMP_JUMP_NS
        if is_jump or len(self._queues) > _MAX_SENDER_COUNT:
            self._queues.clear()
            self._has_repeated_sender = False
        self._has_repeated_sender |= sender in self._queues
        queue = self._queues.setdefault(sender, deque())
        queue.append((stamp_ns, part))
        self._latest_ns = stamp_ns
        if len(queue) > _MAX_QUEUE_LENGTH or stamp_ns - queue[0][0] > _ASSEMBLY_TIMEOUT_NS:
            self.expect_only(())

    def is_first_frame(self) -> bool:
        """Return whether no sender has sent twice yet, so that more senders may follow."""
        return not self._has_repeated_sender

    def expect_only(self, senders: Collection[str]) -> None:
        """Stop waiting for any other sender."""
        self._queues = {
            sender: queue for sender, queue in self._queues.items() if queue or sender in senders
        }

    def pop_complete_frames(self) -> list[tuple[int, dict[str, PartT]]]:
        """Remove and return the complete frames, each as its stamp and its parts by sender."""
        frames = []
        while self._queues and all(self._queues.values()):
            stamp_ns = min(queue[0][0] for queue in self._queues.values())
            parts = {
                sender: queue.popleft()[1]
                for sender, queue in self._queues.items()
                if queue[0][0] - stamp_ns < _STAMP_TOLERANCE_NS
            }
            frames.append((stamp_ns, parts))
        return frames
