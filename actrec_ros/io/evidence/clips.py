"""The buffered frames around one event, and writing them as a recording."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

import cv2
import numpy as np

from actrec_ros.core.association import associate
from actrec_ros.core.events import Event
from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.geometry.rig import Rig
from actrec_ros.io.evidence.entries import (
    LABELS_FILE,
    MASKS_DIRECTORY,
    SKELETONS_FILE,
    VIDEO_FILE,
    EvidenceKind,
    write_event_file,
)
from actrec_ros.io.messages.image_files import decompress_image
from actrec_ros.io.messages.transforms import transform_points
from actrec_ros.io.tables.labels import Label, write_labels
from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from actrec_ros.io.video.camera_directory import write_camera_directory
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.volume.frames import CameraFrames
from actrec_ros.volume.people.finder import PeopleFinder

VIDEO_FRAME_RATE = 15.0

_MAX_FRAME_RATE = 120.0
_MAX_PERSON_DISTANCE_M = 1.0
_GIL_RELEASE_S = 0.0002

_ItemT = TypeVar("_ItemT")


class PackedMask(NamedTuple):
    """The bounding box of a mask's foreground, at one bit per pixel. Packing is faster than PNG."""

    shape: tuple[int, ...]
    box: Sequence[int]  # x, y, width, height
    bits: ImageArray

    @classmethod
    def from_mask(cls, mask: ImageArray) -> "PackedMask":
        """Pack an `(h, w)` mask."""
        x, y, width, height = cv2.boundingRect(mask)
        bits = np.packbits(mask[y : y + height, x : x + width], axis=1)
        return cls(mask.shape, (x, y, width, height), bits)

    def unpack(self) -> ImageArray:
        """Return the `(h, w)` mask, of 0 and 255."""
        x, y, width, height = self.box
        mask = np.zeros(self.shape, np.uint8)
        mask[y : y + height, x : x + width] = 255 * np.unpackbits(self.bits, axis=1, count=width)
        return mask


class MaskFrame(NamedTuple):
    """A rig's masks at one time, by camera."""

    time: float
    stamp_ns: int
    masks: dict[str, PackedMask]

    def unpack(self, time: float) -> CameraFrames:
        """Return the masks as a frame at `time`."""
        return CameraFrames(time, {name: mask.unpack() for name, mask in self.masks.items()})


class JpegImage(NamedTuple):
    """One camera image."""

    stamp_ns: int
    data: bytes


class ClipFrames(Protocol):
    """Consecutive frames of one kind of input."""

    def write(self, directory: Path, event: Event) -> tuple[Path, str]:
        """Write the frames with times from 0; return the recording and the event's person in it."""


@dataclass(frozen=True)
class SkeletonClip:
    """Skeleton frames with equal joints."""

    frames: Sequence[SkeletonFrame]

    def write(self, directory: Path, event: Event) -> tuple[Path, str]:
        """Write a skeleton CSV."""
        path = directory / SKELETONS_FILE
        write_skeleton_csv(map(self._normalize, _iterate_slowly(self.frames)), path)
        return path, event.person

    def _normalize(self, frame: SkeletonFrame) -> SkeletonFrame:
        """Remove the sensor's motion, for which a CSV has no column."""
        points = frame.points
        if frame.to_world is not None:
            points = transform_points(frame.to_world, points)
        return replace(frame, time=frame.time - self.frames[0].time, points=points)


@dataclass(frozen=True)
class MaskClip:
    """Mask frames of one rig."""

    frames: Sequence[MaskFrame]
    rig: Rig

    def write(self, directory: Path, event: Event) -> tuple[Path, str]:
        """Write a camera directory at the frames' median rate."""
        path = directory / MASKS_DIRECTORY
        times = [frame.time - self.frames[0].time for frame in self.frames]
        interval_s = float(np.median(np.diff(times))) if len(times) > 1 else 1.0
        frame_rate = min(1 / interval_s, _MAX_FRAME_RATE)
        indices = _resample(times, times[-1], frame_rate)

        def read_frames() -> Iterator[CameraFrames]:
            for number, index in enumerate(_iterate_slowly(indices)):
                yield self.frames[index].unpack(number / frame_rate)

        write_camera_directory(path, self.rig, read_frames(), frame_rate)
        frames_until_event = islice(read_frames(), round(event.time * frame_rate) + 1)
        return path, self._find_person(frames_until_event, event)

    def _find_person(self, frames: Iterable[CameraFrames], event: Event) -> str:
        """Return the id that reading the recording gives to the person at the event's position."""
        finder = PeopleFinder(self.rig)
        for frame in frames:
            finder.update(frame)
        if event.position is None:
            return finder.bodies[0].person if len(finder.bodies) == 1 else ""
        distances = [math.dist(event.position[:2], (body.x, body.y)) for body in finder.bodies]
        matches = associate([distances], _MAX_PERSON_DISTANCE_M)
        return finder.bodies[matches[0][1]].person if matches else ""


@dataclass(frozen=True)
class EventClip:
    """An event with the input around it.

    Attributes:
        event: Its times count from the first of `frames`.
        first_stamp_ns: That frame's stamp.
        duration_s: The time of the last frame.
    """

    event: Event
    kind: EvidenceKind
    wall_time: datetime
    frames: ClipFrames
    first_stamp_ns: int
    duration_s: float

    def write_recording(self, directory: Path) -> Label:
        """Write the recording into `directory`, and return the event as its label."""
        recording, person = self.frames.write(directory, self.event)
        end = max(self.event.end, self.event.time)
        return Label(recording, self.event.action, self.event.start, end, person or None)

    def write_entry(self, directory: Path, images: Sequence[JpegImage]) -> None:
        """Write all files of an evidence entry, with a video if there are `images`."""
        label = self.write_recording(directory)
        write_labels([label], directory / LABELS_FILE)
        if images:
            self._write_video(directory / VIDEO_FILE, images)
        event = replace(self.event, person=label.person or "")
        write_event_file(directory, event, self.kind, self.wall_time, self.first_stamp_ns)

    def _write_video(self, path: Path, images: Sequence[JpegImage]) -> None:
        from actrec_ros.io.video.encoding import write_video  # loads FFmpeg

        times = [(image.stamp_ns - self.first_stamp_ns) / 1e9 for image in images]
        indices = _resample(times, self.duration_s, VIDEO_FRAME_RATE)
        pixels = (decompress_image(images[index].data) for index in _iterate_slowly(indices))
        write_video(path, pixels, VIDEO_FRAME_RATE)


def _resample(times: Sequence[float], duration_s: float, frame_rate: float) -> list[int]:
    """Return the index of the nearest of sorted `times` for each frame from 0 to `duration_s`."""
    frame_times = np.arange(round(duration_s * frame_rate) + 1) / frame_rate
    indices: list[int] = (
        np.interp(frame_times, times, range(len(times))).round().astype(int).tolist()
    )
    return indices


def _iterate_slowly(items: Iterable[_ItemT]) -> Iterator[_ItemT]:
    """Release the GIL between items. Otherwise the frame thread waits 5 ms for it each time."""
    for item in items:
        yield item
        time.sleep(_GIL_RELEASE_S)
