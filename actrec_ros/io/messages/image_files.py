"""Decoding the bytes of an image file, such as a PNG or a JPEG."""

import warnings
from io import BytesIO
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.core.support.limits import MAX_IMAGE_SIDE_PX

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "PPM", "WEBP")

# `check_image_size` has a lower limit than Pillow's warning, and names the size.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning, module="PIL")


class ImageHeader(NamedTuple):
    """What an image file declares. `is_grey` means a single channel."""

    width: int
    height: int
    is_grey: bool


def read_image_header(data: bytes | memoryview) -> ImageHeader:
    """Return a file's header without decoding pixels. Raises `InputError` if it has none."""
    try:
        with Image.open(BytesIO(data), formats=_FORMATS) as image:
            return ImageHeader(*image.size, Image.getmodebase(image.mode) == "L")
    except Image.DecompressionBombError:
        raise _make_size_error("too large") from None
    except (OSError, ValueError):
        raise _make_damage_error() from None


def decompress_image(data: bytes | memoryview) -> ImageArray:
    """Return a file as an 8-bit `(h, w, 3)` BGR or `(h, w)` grey image, or raise `InputError`."""
    image = decompress_samples(data)
    if image.dtype == np.uint16:
        return reduce_to_8_bits(np.asarray(image, np.uint16))
    if image.dtype != np.uint8:  # a TIFF of floats or of 32-bit ids
        image = cv2.convertScaleAbs(image, alpha=255 if image.max() <= 1 else 1)
    return np.asarray(image, np.uint8)


def decompress_samples(data: bytes | memoryview) -> cv2.typing.MatLike:
    """Return a file's samples at their stored bit depth, without alpha, or raise `InputError`."""
    header = read_image_header(data)
    check_image_size(header.width, header.height)  # a few kilobytes can decompress to gigabytes
    # Not through cv_bridge, whose versions either keep alpha or truncate 16 bits to their top 8.
    try:
        image = cv2.imdecode(
            np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
        )
    except cv2.error:
        raise _make_damage_error() from None
    if image is None:
        raise _make_damage_error()
    return image


def reduce_to_8_bits(samples: NDArray[np.uint16]) -> ImageArray:
    """Keep the top eight bits in use: sensors put 10, 12 or 16 bits in 16, and masks small ids."""
    bit_count = int(samples.max()).bit_length()
    return (samples >> max(0, bit_count + bit_count % 2 - 8)).astype(np.uint8)


def check_image_size(width: int, height: int) -> None:
    """Raise `InputError` unless both sides are from 2 to `MAX_IMAGE_SIDE_PX` pixels."""
    if min(width, height) < 2 or max(width, height) > MAX_IMAGE_SIDE_PX:
        raise _make_size_error(f"{width} x {height}")


def _make_size_error(size: str) -> InputError:
    message = f"the image is {size}; a side may be 2 to {MAX_IMAGE_SIDE_PX} pixels."
    return InputError(message, ErrorCode.LIMIT_EXCEEDED)


def _make_damage_error() -> InputError:
    return InputError("the image is damaged, or not of a known format.", ErrorCode.CORRUPT_DATA)
