"""A video file, or a directory of images, as a skeleton recording."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.io.messages.image_files import decompress_image
from actrec_ros.io.messages.options import DEFAULT_OPTIONS, ReadOptions
from actrec_ros.io.video.decoding import VideoReader
from actrec_ros.io.video.image_recording import ImageRecording
from actrec_ros.io.video.image_sequence import insert_dropped_frames, list_image_files, read_file
from actrec_ros.io.video.lazy_image import LazyImage
from actrec_ros.pose.tracker import MIN_FRAME_INTERVAL_S
from actrec_ros.skeleton.frames import SkeletonFrame


class _FileRecording(ImageRecording):
    """Images at a nominal frame rate, whose camera only the options can describe."""

    def __init__(
        self,
        path: Path,
        options: ReadOptions,
        size: tuple[int, int],
        frame_rate: float,
        image_count: int | None,
    ) -> None:
        super().__init__(path, options)
        self.frame_rate = frame_rate
        stride = math.ceil(MIN_FRAME_INTERVAL_S * frame_rate)
        self.frame_count = math.ceil(image_count / stride) if image_count else None
        self._view = None
        if options.camera_info or options.horizontal_fov:
            from actrec_ros.io.calibration.importing import make_camera_view

            self._view = make_camera_view(options, size, path.stem)

    def _attach_views(self, frames: Iterator[SkeletonFrame]) -> Iterator[SkeletonFrame]:
        return (replace(frame, view=self._view) for frame in frames) if self._view else frames


class VideoFile(_FileRecording):
    """A video, upright and with square pixels, as a player shows it. Time counts from its start.

    Raises `InputError` as `VideoReader` does.
    """

    def __init__(self, path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> None:
        reader = VideoReader(path, options.fps, self._warn)
        super().__init__(path, options, reader.size, reader.frame_rate, reader.frame_count)
        self._reader = reader

    def read_lazy_images(self) -> Iterator[LazyImage]:
        """Yield every image at its timestamp, or at the rate `options.fps`."""
        return self._reader.read_lazy_images()

    def _list_files(self) -> list[Path]:
        return [self.path]


class ImageDirectory(_FileRecording):
    """A directory's image files in the order of their numbers, at the rate `options.fps`.

    Raises `InputError` if that is not given, or no image can be read.
    """

    def __init__(self, path: Path, options: ReadOptions) -> None:
        if not options.fps:
            raise InputError(
                f"{path}: a directory of images states no frame rate. Give it with --fps.",
                ErrorCode.INVALID_TIMESTAMPS,
            )
        self.path = path
        (self._files,) = insert_dropped_frames([list_image_files(path)])
        self._size = self._find_image_size()
        super().__init__(path, options, self._size, options.fps, len(self._files))

    def read_lazy_images(self) -> Iterator[LazyImage]:
        """Yield every image. A missing number is a dropped frame, and keeps its time."""
        for index, file in enumerate(self._files):
            if file:
                time_us = round(index / self.frame_rate * 1e6)
                yield LazyImage(time_us / 1e6, partial(self._decode, file), time_us * 1000)

    def _list_files(self) -> list[Path]:
        return list(filter(None, self._files))

    def _get_cache_settings(self) -> tuple[object, ...]:
        return self.frame_rate, [file and file.name for file in self._files]

    def _find_image_size(self) -> tuple[int, int]:
        for file in self._list_files():
            try:
                height, width = decompress_image(read_file(file)).shape[:2]
            except InputError:
                continue
            return width, height
        raise InputError(
            f"{self.path}: there is no image that can be read.", ErrorCode.CORRUPT_DATA
        )

    def _decode(self, file: Path) -> ImageArray | None:
        try:
            image = decompress_image(read_file(file))
            if image.shape[1::-1] != self._size:
                raise InputError(
                    "the image is {} x {}, and the first is {} x {}.".format(
                        *image.shape[1::-1], *self._size
                    ),
                    ErrorCode.CORRUPT_DATA,
                )
        except InputError as error:
            self._warn(InputError(f"{file.name}: {error} Such images are left out.", error.code))
            return None
        return image
