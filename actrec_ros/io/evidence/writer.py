"""Buffering a node's input, and saving the seconds around each event in the background."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

import cv2

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.events import Event
from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.core.tracks import Frame
from actrec_ros.geometry.rig import Rig
from actrec_ros.io.evidence.clips import (
    VIDEO_FRAME_RATE,
    ClipFrames,
    EventClip,
    JpegImage,
    MaskClip,
    MaskFrame,
    PackedMask,
    SkeletonClip,
)
from actrec_ros.io.evidence.entries import EvidenceKind, make_entry_name
from actrec_ros.io.evidence.store import EvidenceStore
from actrec_ros.io.tables.labels import Label
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.volume.frames import CameraFrames

logger = logging.getLogger(__name__)

_LEAD_S = 5.0  # before an event's start
_TRAIL_S = 2.0  # after it is decided
_HISTORY_S = 25.0
_MAX_HISTORY_LENGTH = 4096
_MAX_REORDERING_S = 1.0  # a larger step back is a restart of time
_IDLE_TIMEOUT_S = 3.0
_RETENTION_S = 300.0  # of clips in memory
_MAX_RETAINED_COUNT = 256
_MAX_QUEUED_CLIP_COUNT = 64
_MAX_QUEUED_IMAGE_COUNT = 8
_MIN_IMAGE_INTERVAL_NS = round(0.8e9 / VIDEO_FRAME_RATE)  # with a margin for jitter


class _PendingEvent(NamedTuple):
    event: Event
    kind: EvidenceKind
    wall_time: datetime


class EvidenceWriter:
    """Keeps the last minutes' event clips in memory, and saves them if `directory` is given.

    Only `export_event` and `close` wait for a disk. A failure to save sets `error` and is logged.

    Attributes:
        error: Why the last entry could not be saved; None again once one is.
        saved_count: The number of entries saved.
        dropped_count: The number that could not be.
    """

    def __init__(self, directory: Path | None = None, max_bytes: int = 500_000_000) -> None:
        self.error: InputError | None = None
        self.saved_count = 0
        self.dropped_count = 0
        self._store = EvidenceStore(directory, max_bytes) if directory else None
        self._lock = threading.Lock()
        self._skeletons: deque[SkeletonFrame] = deque(maxlen=_MAX_HISTORY_LENGTH)
        self._masks: deque[MaskFrame] = deque(maxlen=_MAX_HISTORY_LENGTH)
        self._input_format: object = None  # what all buffered frames have in common
        self._rig: Rig | None = None
        self._last_arrival_s = time.monotonic()
        self._pending: list[_PendingEvent] = []
        self._retained: deque[tuple[float, EventClip]] = deque(maxlen=_MAX_RETAINED_COUNT)
        self._images: deque[JpegImage] = deque(maxlen=round(1.25 * _HISTORY_S * VIDEO_FRAME_RATE))
        self._last_image_ns: int | None = None
        self._has_logged_image_error = False
        self._clip_slots = threading.Semaphore(_MAX_QUEUED_CLIP_COUNT)
        self._image_slots = threading.Semaphore(_MAX_QUEUED_IMAGE_COUNT)
        self._clip_executor = ThreadPoolExecutor(1, "evidence")
        self._image_executor = ThreadPoolExecutor(1, "evidence_images")
        if self._store:
            self._clip_executor.submit(self._prepare, self._store)

    def add_skeletons(self, frame: SkeletonFrame) -> None:
        """Buffer a frame. Its arrays must not be changed afterwards."""
        if frame.view:  # which may hold a depth image
            frame = replace(frame, view=None)
        input_format = self._input_format
        if frame.people:
            input_format = (frame.joints, frame.points.shape[2], frame.to_world is None)
        with self._lock:
            if self._advance(frame.time, input_format):
                self._skeletons.append(frame)
                self._finish_due_events(frame.time)

    def add_masks(self, frame: CameraFrames, rig: Rig) -> None:
        """Buffer a frame of `(h, w)` masks. A colour image among them is ignored."""
        masks = {
            name: PackedMask.from_mask(mask)
            for name, mask in frame.images.items()
            if mask.ndim == 2
        }
        with self._lock:
            if self._advance(frame.time, rig):
                self._rig = rig
                self._masks.append(MaskFrame(frame.time, frame.stamp_ns, masks))
                self._finish_due_events(frame.time)

    def add_image(self, stamp_ns: int, decode: Callable[[], ImageArray]) -> None:
        """Buffer up to 15 images a second for the entries' videos. `decode` runs in a thread."""
        interval_ns = -1 if self._last_image_ns is None else stamp_ns - self._last_image_ns
        is_due = not 0 <= interval_ns < _MIN_IMAGE_INTERVAL_NS
        if self._store and is_due and self._image_slots.acquire(blocking=False):
            self._last_image_ns = stamp_ns
            self._image_executor.submit(self._compress_image, stamp_ns, decode)

    def save(self, event: Event, frame: Frame, kind: EvidenceKind = "event") -> None:
        """Keep the input around `event`, once the frames after it have been added.

        `frame` is the one that decided it. For an incident, the event's action is the state.
        """
        time_s = min(event.time, frame.time)
        with self._lock:
            wall_time = datetime.now(timezone.utc)
            self._pending.append(_PendingEvent(replace(event, time=time_s), kind, wall_time))

    def poll(self) -> None:
        """Finish the pending events if the input has stopped. Call this about once a second."""
        with self._lock:
            now_s = time.monotonic()
            if now_s - self._last_arrival_s > _IDLE_TIMEOUT_S:
                self._finish_due_events(float("inf"))
            while self._retained and now_s - self._retained[0][0] > _RETENTION_S:
                self._retained.popleft()

    def export_event(self, event_id: int, directory: Path) -> Label:
        """Write a recent event's recording into `directory`, and return the event as its label.

        Raises `InputError` if the event is not among the last minutes', or cannot be written.
        """
        with self._lock:
            clips = [clip for _, clip in self._retained]
            clips += filter(None, map(self._make_clip, self._pending))
        for clip in reversed(clips):
            if clip.kind == "event" and clip.event.event_id == event_id:
                return clip.write_recording(directory)
        raise InputError(
            f"event {event_id} is not among those of the last {_RETENTION_S / 60:g} minutes.",
            ErrorCode.UNKNOWN_EVENT,
        )

    def close(self) -> None:
        """Save the pending events with the frames so far, and wait until all are on disk."""
        self._image_executor.shutdown()
        with self._lock:
            self._finish_due_events(float("inf"))
        self._clip_executor.shutdown()

    @property
    def _history(self) -> deque[SkeletonFrame] | deque[MaskFrame]:
        return self._masks or self._skeletons

    def _advance(self, time_s: float, input_format: object) -> bool:
        """Expire old frames, and return whether a frame at `time_s` can be appended."""
        self._last_arrival_s = time.monotonic()
        history = self._history
        step_s = time_s - history[-1].time if history else 1.0
        is_restart = not -_MAX_REORDERING_S < step_s < _HISTORY_S - _LEAD_S
        if is_restart or self._input_format not in (None, input_format):
            self._finish_due_events(float("inf"))
            history.clear()
        self._input_format = input_format
        while history and history[0].time < time_s - _HISTORY_S:
            history.popleft()
        return not history or step_s > 0

    def _finish_due_events(self, time_s: float) -> None:
        due = [pending for pending in self._pending if time_s >= pending.event.time + _TRAIL_S]
        for pending in due:
            self._pending.remove(pending)
            if not (clip := self._make_clip(pending)):
                continue
            self._retained.append((time.monotonic(), clip))
            if not self._store:
                continue
            if self._clip_slots.acquire(blocking=False):
                self._clip_executor.submit(self._write_entry, self._store, clip, list(self._images))
            else:
                self.dropped_count += 1
                message = f"{self._store.directory}: events come faster than they can be saved."
                self._report(InputError(message, ErrorCode.OVERLOADED))

    def _make_clip(self, pending: _PendingEvent) -> EventClip | None:
        event = pending.event

        def is_in_clip(frame: Frame) -> bool:
            return event.start - _LEAD_S <= frame.time

        frames: ClipFrames
        timed_frames: list[MaskFrame] | list[SkeletonFrame]
        if self._masks and self._rig:
            timed_frames = list(filter(is_in_clip, self._masks))
            frames = MaskClip(timed_frames, self._rig)
        else:
            timed_frames = list(filter(is_in_clip, self._skeletons))
            frames = SkeletonClip(timed_frames)
        if not timed_frames:
            return None
        first = timed_frames[0]
        duration_s = timed_frames[-1].time - first.time
        start, end, time_s = (
            min(max(value - first.time, 0.0), duration_s)
            for value in (event.start, event.end, event.time)
        )
        source = event.source or ("volume" if self._masks else "skeleton")
        event = replace(event, start=start, end=max(start, end), time=time_s, source=source)
        return EventClip(event, pending.kind, pending.wall_time, frames, first.stamp_ns, duration_s)

    def _compress_image(self, stamp_ns: int, decode: Callable[[], ImageArray]) -> None:
        try:
            image = JpegImage(stamp_ns, cv2.imencode(".jpg", decode())[1].tobytes())
            with self._lock:
                if self._images and stamp_ns <= self._images[-1].stamp_ns:
                    self._images.clear()
                self._images.append(image)
        except InputError as error:
            if not self._has_logged_image_error:
                log_warning(logger, error.code, "An image is left out of the evidence: %s", error)
            self._has_logged_image_error = True
        finally:
            self._image_slots.release()

    def _prepare(self, store: EvidenceStore) -> None:
        try:
            store.prepare()
        except InputError as error:
            self._report(error)

    def _write_entry(self, store: EvidenceStore, clip: EventClip, images: list[JpegImage]) -> None:
        end_ns = clip.first_stamp_ns + round(clip.duration_s * 1e9)
        images = [image for image in images if clip.first_stamp_ns <= image.stamp_ns <= end_ns]
        try:
            with store.add_entry(make_entry_name(clip.wall_time)) as directory:
                clip.write_entry(directory, images)
        except Exception as error:  # a future would hide it
            self.dropped_count += 1
            if not isinstance(error, InputError):
                error = InputError(f"{store.directory}: {error!r}.", ErrorCode.WRITE_FAILED)
            self._report(error)
        else:
            self.saved_count += 1
            self.error = None
        finally:
            self._clip_slots.release()

    def _report(self, error: InputError) -> None:
        if self.error is None:
            log_warning(logger, error.code, "Evidence is not saved: %s", error)
        self.error = error
