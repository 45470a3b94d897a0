"""One camera's images as a skeleton recording."""

import logging
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.messages.trackers.tracker import swap_sides
from actrec_ros.io.recording import SkeletonRecording
from actrec_ros.io.video.lazy_image import LazyImage
from actrec_ros.io.video.skeleton_cache import CacheEntry, SkeletonCache
from actrec_ros.pose.network_files import read_networks
from actrec_ros.pose.networks import load_shared_networks
from actrec_ros.pose.tracker import PoseTracker
from actrec_ros.skeleton.frames import SkeletonFrame

logger = logging.getLogger(__name__)

# A video codec repeats the image of a still room exactly. So repeated images count as frozen only
# if they show a person, last for `_MAX_STILL_ROOM_S`, or end the recording and are much of it.
_MAX_STILL_ROOM_FRACTION = 0.25
_MAX_STILL_ROOM_S = 30.0


def track_images(images: Iterable[LazyImage], networks: Path | None) -> Iterator[SkeletonFrame]:
    """Yield the skeletons in as many of `images` as recognition needs.

    `networks` is the directory of the pose networks, or None for the user's cache. A black, dark,
    frozen or rotated camera is logged once.
    """
    logged_codes = set()
    for frame, problems in _track_with_problems(images, networks):
        for problem in problems:
            if problem.code not in logged_codes:
                logged_codes.add(problem.code)
                log_warning(logger, problem.code, "%s", problem)
        yield frame


def _track_with_problems(
    images: Iterable[LazyImage], networks: Path | None
) -> Iterator[tuple[SkeletonFrame, list[InputError]]]:
    tracker = PoseTracker(load_shared_networks(networks))
    for image in images:
        if tracker.is_due(image.time) and (pixels := image.decode()) is not None:
            frame = tracker.track(pixels, image.time)
            frame = replace(frame, stamp_ns=image.stamp_ns, frame_id=image.frame_id)
            yield frame, tracker.get_problems()


class ImageRecording(SkeletonRecording):
    """The skeletons that the pose networks find in one camera's images, in pixels."""

    dimensions = 2
    has_images = True

    def __init__(self, path: Path, options: ReadOptions, topic: str = "") -> None:
        self.path = path
        self.topic = topic
        self.frame_count: int | None = None
        self._options = options
        self._warnings: dict[ErrorCode, InputError] = {}  # the first of each code

    @abstractmethod
    def read_lazy_images(self) -> Iterator[LazyImage]:
        """Yield every image from the start."""

    def read_images(self) -> Iterator[tuple[float, ImageArray]]:
        """Yield the time and the `(h, w, 3)` BGR or `(h, w)` grey pixels of every image."""
        for image in self.read_lazy_images():
            if (pixels := image.decode()) is not None:
                yield image.time, pixels

    def frames(self) -> Iterator[SkeletonFrame]:
        """Yield the skeletons of about 15 images a second, from the cache if it has them.

        Raises `InputError` if no image can be read, or the networks are missing.
        """
        has_person = False
        for frame in self._attach_views(self._read_skeletons()):
            has_person |= bool(frame.people)
            yield swap_sides(frame) if self._options.swap_sides else frame
        if not has_person:
            message = "%s: nobody was found in these images."
            log_warning(logger, ErrorCode.NO_PERSON, message, self.path)

    @abstractmethod
    def _list_files(self) -> list[Path]:
        """Return the files whose content determines the images."""

    @abstractmethod
    def _attach_views(self, frames: Iterator[SkeletonFrame]) -> Iterator[SkeletonFrame]:
        """Return `frames` with their camera, if its intrinsics are known."""

    def _get_cache_settings(self) -> tuple[object, ...]:
        """Return what determines the images and their times, besides the files' content."""
        return self.topic, self._options.fps

    def _warn(self, warning: InputError) -> None:
        if warning.code not in self._warnings:
            self._warnings[warning.code] = warning
            log_warning(logger, warning.code, "%s: %s", self.path, warning)

    def _read_skeletons(self) -> Iterator[SkeletonFrame]:
        network_names = sorted(read_networks(self._options.networks, download=True))
        cache = SkeletonCache(self._list_files(), self._get_cache_settings(), network_names)
        if entry := cache.read():
            for warning in entry.warnings:
                self._warn(warning)
            yield from entry.frames
            return
        frames = []
        for frame in self._track():
            frames.append(frame)
            yield frame
        if not frames:
            raise InputError(
                f"{self.path}: there is no image that can be read.", ErrorCode.CORRUPT_DATA
            )
        cache.write(CacheEntry(frames, list(self._warnings.values())))

    def _track(self) -> Iterator[SkeletonFrame]:
        still_room_problem = None
        still_since_s = 0.0
        time = 0.0
        for frame, problems in _track_with_problems(
            self.read_lazy_images(), self._options.networks
        ):
            time = frame.time
            still_room_problem = None
            for problem in problems:
                if problem.code is ErrorCode.FROZEN_CAMERA and not frame.people:
                    still_room_problem = problem.with_prefix(f"at {still_since_s:.1f} s")
                else:
                    self._warn(problem.with_prefix(f"at {time:.1f} s"))
            if still_room_problem is None:
                still_since_s = time
            elif time - still_since_s > _MAX_STILL_ROOM_S:
                self._warn(still_room_problem)
            yield frame
        if still_room_problem and time - still_since_s > _MAX_STILL_ROOM_FRACTION * time:
            self._warn(still_room_problem)
