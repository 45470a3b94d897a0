"""Depth image messages, as REP 118 and compressed_depth_image_transport define them."""

import re
import struct

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.geometry.camera_view import DepthImage
from actrec_ros.io.messages.image_files import decompress_samples
from actrec_ros.io.messages.images import read_rows
from actrec_ros.io.messages.serialization import RosMessage

_MILLIMETRE_M = 1e-3
_SAMPLE_TYPES = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}
_COMPRESSED_HEADER = struct.Struct("<iff")  # the codec, and the quantisation of inverse depth


def decode_depth(message: RosMessage) -> DepthImage:
    """Return the depth in an `Image` or `CompressedImage`. Raises `InputError` for any other."""
    if hasattr(message, "encoding"):
        return _decode_raw(message)
    data = bytes(message.data)
    has_header = "compressedDepth" in message.format
    if "rvl" in message.format:
        raise _make_encoding_error(message.format)
    samples = decompress_samples(data[_COMPRESSED_HEADER.size :] if has_header else data)
    if samples.dtype != np.uint16 or samples.ndim != 2:
        raise _make_encoding_error(message.format)
    if not (has_header and message.format.startswith("32FC1")):
        return DepthImage(np.asarray(samples, np.uint16), _MILLIMETRE_M)
    _, scale, offset = _COMPRESSED_HEADER.unpack_from(data)
    with np.errstate(all="ignore"):
        return DepthImage(np.where(samples > 0, scale / (samples.astype(np.float32) - offset), 0))


def is_aligned_depth(topic: str, depth_frame: str, camera_frame: str) -> bool:
    """Return whether a depth topic's pixels correspond to those of the camera in `camera_frame`."""
    is_named_aligned = bool(re.search("(?<!un)(align|regist)|depth_to_(rgb|color)", topic))
    return is_named_aligned or depth_frame == camera_frame or not (depth_frame and camera_frame)


def _decode_raw(message: RosMessage) -> DepthImage:
    if message.encoding not in _SAMPLE_TYPES:
        raise _make_encoding_error(message.encoding)
    dtype = np.dtype((">" if message.is_bigendian else "<") + _SAMPLE_TYPES[message.encoding])
    rows = read_rows(message, message.width * dtype.itemsize)
    values = np.ascontiguousarray(rows).view(dtype).astype(dtype.newbyteorder("="), copy=False)
    return DepthImage(values, 1.0 if dtype.kind == "f" else _MILLIMETRE_M)


def _make_encoding_error(encoding: str) -> InputError:
    return InputError(
        f"the encoding {encoding!r} is not supported for depth; use 16UC1 or 32FC1, raw or as PNG.",
        ErrorCode.UNSUPPORTED_ENCODING,
    )
