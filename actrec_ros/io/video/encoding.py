"""Writing H.264 videos that browsers play."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.core.support.files import atomic_write

_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".avi", ".ts")
# The colour conversion is BT.601. Without that tag, browsers assume BT.709 for large images.
_ENCODER_OPTIONS = {"crf": "18", "preset": "veryfast", "colorspace": "smpte170m"}


def write_video(path: Path, images: Iterable[ImageArray], frame_rate: float) -> int:
    """Write images as H.264 in the container that the suffix of `path` names; return their count.

    `images` are `(height, width, 3)` BGR or `(height, width)` grey, and get the size of the first,
    padded to even sides. The file appears only once it is complete. Raises `InputError` if there
    is no image or the file cannot be written.
    """
    remaining = iter(images)
    first_image = next(remaining, None)
    if first_image is None:
        raise InputError(f"{path}: there is no image to write.", ErrorCode.EMPTY_INPUT)
    if path.suffix.lower() not in _SUFFIXES:
        message = f"{path}: an H.264 video's name must end in {', '.join(_SUFFIXES)}."
        raise InputError(message, ErrorCode.UNSUPPORTED_FORMAT)
    height, width = first_image.shape[:2]
    reformatter = VideoReformatter()
    frame_count = 0
    with atomic_write(path) as temporary_path:
        try:
            with av.open(str(temporary_path), "w") as container:
                if container.format.name in ("mp4", "mov", "ipod"):
                    container.container_options["movflags"] = "+faststart"  # the index goes first
                rate = Fraction(frame_rate).limit_denominator(1001)
                stream = container.add_stream("libx264", rate, dict(_ENCODER_OPTIONS))
                stream.codec_context.width = width + width % 2
                stream.codec_context.height = height + height % 2
                stream.codec_context.pix_fmt = "yuv420p"
                for image in chain([first_image], remaining):
                    frame = reformatter.reformat(
                        _make_frame(image, width, height), format="yuv420p"
                    )
                    frame.pts = frame_count
                    container.mux(stream.encode(frame))
                    frame_count += 1
                container.mux(stream.encode(None))
        except av.FFmpegError as error:
            message = f"{path}: the video cannot be written ({error.strerror})."
            raise InputError(message, ErrorCode.WRITE_FAILED) from None
    return frame_count


def _make_frame(image: ImageArray, width: int, height: int) -> av.VideoFrame:
    """Return `image` resized to `width` x `height`, and padded to the even sides of 4:2:0."""
    pixels = image if image.shape[:2] == (height, width) else cv2.resize(image, (width, height))
    pixels = cv2.copyMakeBorder(pixels, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    pixel_format = "gray" if pixels.ndim == 2 else "bgr24"
    return av.VideoFrame.from_ndarray(np.asarray(pixels, np.uint8), format=pixel_format)
