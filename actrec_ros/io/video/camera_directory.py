"""A camera recording as a directory: `rig.yaml`, and a video or image directory per camera."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count, islice, repeat
from pathlib import Path

import cv2

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.core.support.files import atomic_write
from actrec_ros.geometry.rig import Camera, Rig
from actrec_ros.geometry.rig_file import read_rig, write_rig
from actrec_ros.io.messages.images import decode_image_file
from actrec_ros.io.messages.mask_png import encode_mask
from actrec_ros.io.recording import CameraRecording
from actrec_ros.io.recording_types import IMAGE_SUFFIXES, RIG_FILE, VIDEO_SUFFIXES
from actrec_ros.io.unsupported_formats import make_not_a_recording_error
from actrec_ros.io.video.image_sequence import insert_dropped_frames, list_image_files, read_file
from actrec_ros.volume.frames import CameraFrames
from actrec_ros.volume.mask_detection import convert_to_mask_or_colour

logger = logging.getLogger(__name__)

_BACKGROUND_IMAGE_COUNT = 15
_MAX_BACKGROUND_STEP = 10  # frames


class CameraDirectory(CameraRecording):
    """A camera recording. `rig`, if given, replaces the directory's.

    Raises `InputError` if a camera has no footage, or the frame rate is unknown.
    """

    def __init__(self, path: Path | str, rig: Rig | None = None) -> None:
        self.path = Path(path)
        is_footage = (
            file.suffix.lower() in {*IMAGE_SUFFIXES, *VIDEO_SUFFIXES}
            for pattern in ("*", "*/*")
            for file in self.path.glob(pattern)
        )
        if not (rig or (self.path / RIG_FILE).exists() or any(is_footage)):
            raise make_not_a_recording_error(self.path)
        self.rig = rig or read_rig(self.path / RIG_FILE)
        self._footage: dict[str, _ImageFootage | _VideoFootage] = {}
        for camera in self.rig.cameras:
            if not (footage := _find_footage(self.path, camera, self.rig.frame_rate)):
                raise InputError(
                    f"{self.path}: the rig names the camera {camera.name}, "
                    "but there is no video or directory of images of that name.",
                    ErrorCode.UNREADABLE_FILE,
                )
            self._footage[camera.name] = footage
        all_footage = list(self._footage.values())
        self.frame_rate = self.rig.frame_rate or max(footage.frame_rate for footage in all_footage)
        if not self.frame_rate > 0:
            raise InputError(
                f"{self.path / RIG_FILE}: add frame_rate, which image files do not state.",
                ErrorCode.INVALID_TIMESTAMPS,
            )
        sequences = [footage for footage in all_footage if isinstance(footage, _ImageFootage)]
        if len(sequences) == len(all_footage):
            aligned = insert_dropped_frames([list(filter(None, item.files)) for item in sequences])
            for sequence, files in zip(sequences, aligned, strict=True):
                sequence.files = files
        self.frame_count: int | None = max(footage.frame_count for footage in all_footage) or None

    @cached_property
    def backgrounds(self) -> dict[str, list[ImageArray]] | None:
        """Some images of the empty room by camera, from `background/` if it exists."""
        backgrounds = {}
        for camera in self.rig.cameras:
            if footage := _find_footage(self.path / "background", camera, self.frame_rate):
                step = footage.frame_count // _BACKGROUND_IMAGE_COUNT
                step = min(max(1, step), _MAX_BACKGROUND_STEP)
                images = islice(footage.read_images(), 0, step * _BACKGROUND_IMAGE_COUNT, step)
                backgrounds[camera.name] = [image for image in images if image is not None]
        return backgrounds or None

    def frames(self) -> Iterator[CameraFrames]:
        """Yield each frame's images, for as long as at least two cameras have some."""
        streams = {name: footage.read_images() for name, footage in self._footage.items()}
        for index in count():
            images = {}
            for name, stream in list(streams.items()):
                try:
                    if (image := next(stream)) is not None:
                        images[name] = image
                except StopIteration:
                    del streams[name]
            if len(streams) < min(2, len(self._footage)):
                return
            time = index / self.frame_rate
            yield CameraFrames(time, images, round(time * 1e9))


def write_camera_directory(
    path: Path, rig: Rig, frames: Iterable[CameraFrames], frame_rate: float
) -> None:
    """Write evenly spaced frames as a new directory, which appears only once it is complete.

    Raises `InputError` if it cannot be written, or a camera's name is no file name.
    """
    for name in rig.names:
        if Path(name).name != name or name == "..":
            raise InputError(
                f"{path}: the camera name {name!r} cannot be a directory's name.",
                ErrorCode.INVALID_CALIBRATION,
            )
    with atomic_write(path) as temporary_path:
        write_rig(replace(rig, frame_rate=frame_rate), temporary_path / RIG_FILE)
        for name in rig.names:
            (temporary_path / name).mkdir()
        for index, frame in enumerate(frames):
            for name, image in frame.images.items():
                (temporary_path / name / f"{index:06d}.png").write_bytes(_encode_png(image))


def _encode_png(image: ImageArray) -> bytes:
    return encode_mask(image) if image.ndim == 2 else cv2.imencode(".png", image)[1].tobytes()


class _ImageFootage:
    """One camera's image files; None is a dropped frame."""

    frame_rate = 0.0

    def __init__(self, camera: Camera, path: Path, files: Sequence[Path]) -> None:
        self.path = path
        self.files: list[Path | None] = list(files)
        self._camera = camera

    @property
    def frame_count(self) -> int:
        return len(self.files)

    def read_images(self) -> Iterator[ImageArray | None]:
        """Yield each image, or None where one is missing or damaged."""
        has_warned = False
        has_image = False
        for file in self.files:
            image = None
            try:
                image = decode_image_file(read_file(file)) if file else None
            except InputError as error:
                if not has_warned:
                    log_warning(logger, error.code, "%s: %s Such frames are left out.", file, error)
                has_warned = True
            if file and image is not None:
                _check_size(self._camera, file, image.shape[1], image.shape[0])
                has_image = True
            yield image
        if not has_image:
            raise InputError(
                f"{self.path}: there is no image that can be read.", ErrorCode.CORRUPT_DATA
            )


class _VideoFootage:
    """One camera's video. `default_rate` applies to a raw stream that states no frame rate."""

    def __init__(self, camera: Camera, path: Path, default_rate: float | None) -> None:
        from actrec_ros.io.video.decoding import VideoReader  # loads FFmpeg

        self.path = path
        try:
            self._reader = VideoReader(path)
        except InputError as error:
            if error.code is not ErrorCode.INVALID_TIMESTAMPS or not default_rate:
                raise
            self._reader = VideoReader(path, default_rate)
        self.frame_rate = self._reader.frame_rate
        self.frame_count = self._reader.frame_count or 0
        _check_size(camera, path, *self._reader.size)

    def read_images(self) -> Iterator[ImageArray | None]:
        """Yield each image, and None for each that is missing, so that cameras stay in step."""
        next_index = 0
        for lazy_image in self._reader.read_lazy_images():
            # A quarter of a frame more than rounding needs, so that jitter is not taken for a gap.
            missing_count = max(0, int(lazy_image.time * self.frame_rate + 0.25) - next_index)
            yield from repeat(None, missing_count)
            next_index += missing_count + 1
            image = lazy_image.decode()
            yield None if image is None else convert_to_mask_or_colour(image)


def _check_size(camera: Camera, path: Path, width: int, height: int) -> None:
    if mismatch := camera.describe_size_mismatch(width, height):
        raise InputError(f"{path}: {mismatch}.", ErrorCode.WRONG_IMAGE_SIZE)


def _find_footage(
    directory: Path, camera: Camera, default_rate: float | None
) -> _ImageFootage | _VideoFootage | None:
    candidates: dict[Path, list[Path]] = {}  # with their image files
    for path in sorted(directory.iterdir()) if directory.is_dir() else ():
        if path.name == camera.name and path.is_dir():
            if files := list_image_files(path):
                candidates[path] = files
        elif path.stem == camera.name and path.suffix.lower() in VIDEO_SUFFIXES:
            candidates[path] = []
        elif path.stem == camera.name and path.suffix.lower() in IMAGE_SUFFIXES:
            candidates[path] = [path]
    if len(candidates) > 1:
        names = " and ".join(path.name for path in candidates)
        raise InputError(
            f"{directory}: {names} are both camera {camera.name}; keep one.",
            ErrorCode.AMBIGUOUS_INPUT,
        )
    if not candidates:
        return None
    path, files = candidates.popitem()
    return (
        _ImageFootage(camera, path, files) if files else _VideoFootage(camera, path, default_rate)
    )
