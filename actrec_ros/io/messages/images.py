"""Image messages as arrays. This is the only module that uses cv_bridge."""

import sys
from collections.abc import Callable
from enum import Enum, auto
from functools import cache
from types import SimpleNamespace

import cv2
import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.io.messages.image_files import (
    check_image_size,
    decompress_image,
    read_image_header,
    reduce_to_8_bits,
)
from actrec_ros.io.messages.mask_png import decode_mask
from actrec_ros.io.messages.serialization import RosMessage
from actrec_ros.volume.mask_detection import convert_to_mask_or_colour

IMAGE_TYPE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE_TYPE = "sensor_msgs/msg/CompressedImage"
IMAGE_MESSAGE_TYPES = (IMAGE_TYPE, COMPRESSED_IMAGE_TYPE)

_DEPTH_ENCODINGS = ("16UC1", "32FC1")
# The channel count, and the conversion to BGR. OpenCV names a Bayer pattern by its second row.
_CHANNEL_LAYOUTS: dict[str, tuple[int, int | None]] = {
    "mono": (1, None),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
}
# The bytes per channel, the channel count and the conversion.
_PACKED_ENCODINGS: dict[str, tuple[int, int, int | None]] = {
    **{
        f"{name}{8 * sample_bytes}": (sample_bytes, *layout)
        for name, layout in _CHANNEL_LAYOUTS.items()
        for sample_bytes in (1, 2)
    },
    **dict.fromkeys(("yuv422", "uyvy"), (1, 2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (1, 2, cv2.COLOR_YUV2BGR_YUY2)),
    "8UC1": (1, *_CHANNEL_LAYOUTS["mono"]),
    "8UC3": (1, *_CHANNEL_LAYOUTS["bgr"]),
    "8UC4": (1, *_CHANNEL_LAYOUTS["bgra"]),
}
# A luma plane and a plane of interleaved chroma: the chroma's subsampling, and the conversion.
_SEMI_PLANAR_ENCODINGS = {
    "nv12": (2, cv2.COLOR_YUV2BGR_NV12),
    "nv21": (2, cv2.COLOR_YUV2BGR_NV21),
    "nv24": (1, cv2.COLOR_YUV2BGR_NV12),
}


class ImageContent(Enum):
    """What an image message holds, according to its encoding."""

    COLOUR = auto()
    GREY = auto()
    DEPTH = auto()
    UNSUPPORTED = auto()


def classify_image(message: RosMessage) -> ImageContent:
    """Return the content of an `Image` or `CompressedImage`, without decoding it."""
    if hasattr(message, "encoding"):
        if message.encoding in _DEPTH_ENCODINGS:
            return ImageContent.DEPTH
        if message.encoding in ("mono8", "mono16", "8UC1"):
            return ImageContent.GREY
        is_colour = message.encoding in _PACKED_ENCODINGS | _SEMI_PLANAR_ENCODINGS
        return ImageContent.COLOUR if is_colour else ImageContent.UNSUPPORTED
    if "compressedDepth" in message.format:
        return ImageContent.DEPTH
    try:
        is_grey = read_image_header(_get_bytes(message)).is_grey
    except InputError:
        return ImageContent.UNSUPPORTED
    if message.format.startswith(_DEPTH_ENCODINGS):
        return ImageContent.DEPTH
    return ImageContent.GREY if is_grey else ImageContent.COLOUR


def decode_image(message: RosMessage) -> ImageArray:
    """Return an `Image` or `CompressedImage` as `(h, w, 3)` BGR, or as an `(h, w)` mask.

    A grey photograph becomes BGR. Raises `InputError` for a bad message.
    """
    if hasattr(message, "encoding"):
        return convert_to_mask_or_colour(decode_photograph(message))
    return decode_image_file(_get_compressed_bytes(message))


def decode_photograph(message: RosMessage) -> ImageArray:
    """Return such a message as `(h, w, 3)` BGR or `(h, w)` grey, however dark it is."""
    if not hasattr(message, "encoding"):
        return decompress_image(_get_compressed_bytes(message))
    if message.encoding in _PACKED_ENCODINGS:
        return _decode_packed(message)
    if message.encoding in _SEMI_PLANAR_ENCODINGS:
        return _decode_semi_planar(message)
    raise InputError(
        f"the encoding {message.encoding!r} is not supported; "
        "use mono, rgb, bgr, rgba, bgra, bayer, yuv422, nv12, nv21 or nv24.",
        ErrorCode.UNSUPPORTED_ENCODING,
    )


def decode_image_file(data: bytes | memoryview | ImageArray) -> ImageArray:
    """Return the bytes of an image file as `decode_image` would. This does not need ROS."""
    content = bytes(data)
    if (mask := decode_mask(content)) is not None:
        return mask
    return convert_to_mask_or_colour(decompress_image(content))


def read_rows(message: RosMessage, row_bytes: int) -> ImageArray:
    """Return an `Image`'s `(height, row_bytes)` bytes without padding, or raise `InputError`."""
    check_image_size(message.width, message.height)
    return _read_plane(message, 0, message.height, message.step or row_bytes, row_bytes)


def _get_bytes(message: RosMessage) -> memoryview:
    return np.frombuffer(message.data, np.uint8).data


def _get_compressed_bytes(message: RosMessage) -> memoryview:
    if "compressedDepth" in message.format:
        raise InputError(
            "this is a depth image; use the camera's colour topic.", ErrorCode.UNSUPPORTED_ENCODING
        )
    return _get_bytes(message)


def _decode_packed(message: RosMessage) -> ImageArray:
    sample_bytes, channel_count, conversion = _PACKED_ENCODINGS[message.encoding]
    rows = read_rows(message, message.width * channel_count * sample_bytes)
    if channel_count == 2 and message.width % 2:
        raise _make_layout_error(message)
    if sample_bytes == 2:
        byte_order = ">" if message.is_bigendian else "<"
        rows = reduce_to_8_bits(np.ascontiguousarray(rows).view(f"{byte_order}u2"))
    image = _convert_with_bridge(rows)
    if channel_count > 1:
        image = image.reshape(message.height, message.width, channel_count)
    return image if conversion is None else np.asarray(cv2.cvtColor(image, conversion), np.uint8)


def _decode_semi_planar(message: RosMessage) -> ImageArray:
    subsampling, conversion = _SEMI_PLANAR_ENCODINGS[message.encoding]
    width: int = message.width
    height: int = message.height
    check_image_size(width, height)
    if width % subsampling or height % subsampling:
        raise _make_layout_error(message)
    # `step` is the luma plane's stride. Some drivers divide the size of both planes by the height.
    stride = message.step or width
    if stride * height == len(message.data):
        stride = stride * subsampling**2 // (subsampling**2 + 2)
    luma = _read_plane(message, 0, height, stride, width)
    chroma = _read_plane(
        message,
        stride * height,
        height // subsampling,
        2 * stride // subsampling,
        2 * width // subsampling,
    )
    if subsampling == 1:
        # OpenCV converts limited-range YUV only if it is subsampled, which needs even sides.
        chroma = chroma.reshape(height, width, 2)[::2, ::2].reshape((height + 1) // 2, -1)
        luma = np.pad(luma, ((0, height % 2), (0, width % 2)), "edge")
    image = cv2.cvtColor(_convert_with_bridge(np.vstack([luma, chroma])), conversion)
    return np.ascontiguousarray(image[:height, :width], np.uint8)


def _read_plane(
    message: RosMessage, offset: int, row_count: int, stride: int, row_bytes: int
) -> ImageArray:
    plane = np.frombuffer(message.data, np.uint8)[offset : offset + stride * row_count]
    if stride < row_bytes or len(plane) < stride * row_count:
        raise _make_layout_error(message)
    return plane.reshape(row_count, stride)[:, :row_bytes]


def _make_layout_error(message: RosMessage) -> InputError:
    return InputError(
        f"{len(message.data)} bytes in rows of {message.step} are not a "
        f"{message.width} x {message.height} {message.encoding} image.",
        ErrorCode.INVALID_MESSAGE,
    )


def _convert_with_bridge(rows: ImageArray) -> ImageArray:
    """Return `(height, width)` bytes as cv_bridge's contiguous image of them."""
    # PyPI's cv_bridge ignores `step`, knows no YUV, fails on foreign byte order and miscounts
    # OpenCV 5's channels. So it is given only what every version reads alike: unpadded bytes.
    message = SimpleNamespace(
        width=rows.shape[1],
        height=rows.shape[0],
        step=rows.shape[1],
        encoding="8UC1",
        is_bigendian=sys.byteorder == "big",
        data=np.ascontiguousarray(rows).ravel(),
    )
    return _load_bridge()(message)


@cache
def _load_bridge() -> Callable[[SimpleNamespace], ImageArray]:
    try:
        from cv_bridge import CvBridge
    except (ImportError, AttributeError) as error:  # the latter when built for another NumPy
        raise InputError(
            f"image messages need cv_bridge, which fails to import: {error}",
            ErrorCode.MISSING_CV_BRIDGE,
        ) from error
    convert: Callable[[SimpleNamespace], ImageArray] = CvBridge().imgmsg_to_cv2
    return convert
