"""Reading video files, including damaged ones and raw streams."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import av

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.io.video.frame_clock import FrameClock
from actrec_ros.io.video.frame_conversion import FrameConverter
from actrec_ros.io.video.frame_decoder import MAX_FRAME_RATE, FrameDecoder
from actrec_ros.io.video.lazy_image import LazyImage

logger = logging.getLogger(__name__)

_TIMESTAMP_TOLERANCE_S = 0.5


class VideoReader:
    """A video file as a player displays it. `fps`, if positive, replaces its timestamps.

    Raises `InputError` if the file has no decodable frame or no frame rate. Damage that leaves
    some frames readable is reported once, at the end of the file: to `on_warning`, or the log.

    Attributes:
        frame_rate: The nominal frames per second.
        frame_count: The number of frames according to the header, or None if it states none.
        size: The width and height of the images, in pixels.
    """

    def __init__(
        self, path: Path, fps: float = 0.0, on_warning: Callable[[InputError], None] | None = None
    ) -> None:
        self.path = path
        self._on_warning = on_warning or self._log_warning
        self._has_reached_end = False
        self._ignores_timestamps = fps > 0
        with self._open() as decoder:
            first_frame = next(decoder.decode_frames(), None)
            if first_frame is None:
                raise InputError("no frame of this video can be decoded.", ErrorCode.CORRUPT_DATA)
            self.size = FrameConverter(decoder.stream, first_frame).size
            self.frame_count = decoder.estimate_frame_count()
            self.frame_rate = fps or decoder.frame_rate
        if decoder.is_raw and not fps:
            # A raw stream that states no rate gets this option's value, by default 25 fps.
            with self._open(framerate=str(2 * MAX_FRAME_RATE)) as decoder:
                self.frame_rate = decoder.frame_rate
        if not self.frame_rate:
            raise InputError(
                f"{path}: this video states no usable frame rate. Give it with --fps.",
                ErrorCode.INVALID_TIMESTAMPS,
            )

    def read_images(self) -> Iterator[ImageArray]:
        """Yield each decodable frame as a `(height, width, 3)` BGR image."""
        for lazy_image in self.read_lazy_images():
            if (image := lazy_image.decode()) is not None:
                yield image

    def read_lazy_images(self) -> Iterator[LazyImage]:
        """Yield each decodable frame; its time counts seconds from the start of the video."""
        with self._open() as decoder:
            decoder.stream.codec_context.thread_type = "AUTO"
            clock = FrameClock(self.frame_rate)
            converter = None
            for frame in decoder.decode_frames():
                converter = converter or FrameConverter(decoder.stream, frame)
                timestamp_s = None if self._ignores_timestamps else decoder.get_timestamp_s(frame)
                time_us = round(clock.assign_time(timestamp_s) * 1e6)
                yield LazyImage(time_us / 1e6, partial(converter.convert, frame), time_us * 1000)
            if not self._has_reached_end:
                for problem in self._find_problems(decoder, clock):
                    self._on_warning(problem)
            self._has_reached_end = True

    @contextmanager
    def _open(self, **options: str) -> Iterator[FrameDecoder]:
        options["protocol_whitelist"] = "file"  # a playlist must not name network addresses
        try:
            # An absolute path, as FFmpeg would take a name such as `12:30.mp4` for a protocol.
            with av.open(str(self.path.resolve()), container_options=options) as container:
                yield FrameDecoder(container)
        except av.FFmpegError as error:
            raise InputError(
                f"{self.path}: this is not a video that can be read ({error.strerror}).",
                ErrorCode.UNREADABLE_FILE,
            ) from None
        except InputError as error:
            raise error.with_prefix(self.path) from None

    def _find_problems(self, decoder: FrameDecoder, clock: FrameClock) -> Iterator[InputError]:
        is_incomplete = (self.frame_count or 0) > decoder.decoded_count
        total = f" of {self.frame_count}" if is_incomplete else ""
        counts = f"{decoder.decoded_count}{total} frames were decoded"
        if decoder.is_truncated():
            yield InputError(f"this video is cut short: {counts}.", ErrorCode.CORRUPT_DATA)
        elif decoder.error_count:
            message = f"this video is damaged: {counts}, and actions may be missed."
            yield InputError(message, ErrorCode.CORRUPT_DATA)
        if clock.max_correction_s > _TIMESTAMP_TOLERANCE_S:
            yield InputError(
                "some timestamps of this video do not advance. Those frames are spaced like the "
                f"preceding ones, which moves them by up to {clock.max_correction_s:.1f} s.",
                ErrorCode.INVALID_TIMESTAMPS,
            )

    def _log_warning(self, warning: InputError) -> None:
        log_warning(logger, warning.code, "%s: %s", self.path, warning)
