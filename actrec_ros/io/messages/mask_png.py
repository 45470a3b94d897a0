"""Masks as one-bit PNG.

OpenCV takes 0.3 ms to write or read a 768 x 576 mask, and this 0.06 ms. That is over 5% of the
CPU time of a node that sends or receives masks.
"""

import struct
import zlib

import numpy as np

from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.core.support.limits import MAX_IMAGE_SIDE_PX

MASK_FORMAT = "mono8; png compressed "  # image_transport's spelling

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_ONE_BIT_GREY = bytes((1, 0, 0, 0, 0))  # the IHDR fields after the size


def encode_mask(mask: ImageArray) -> bytes:
    """Return an `(h, w)` mask as a one-bit PNG: a `CompressedImage`'s data in `MASK_FORMAT`."""
    height, width = mask.shape
    rows = np.zeros((height, 1 + (width + 7) // 8), np.uint8)  # each starts with filter type 0
    rows[:, 1:] = np.packbits(mask != 0, axis=1)
    chunks = (
        b"IHDR" + struct.pack(">II", width, height) + _ONE_BIT_GREY,
        b"IDAT" + zlib.compress(rows.tobytes(), 1),
        b"IEND",
    )
    return _PNG_SIGNATURE + b"".join(
        struct.pack(f">I{len(chunk)}sI", len(chunk) - 4, chunk, zlib.crc32(chunk))
        for chunk in chunks
    )


def decode_mask(png: bytes) -> ImageArray | None:
    """Return the `(h, w)` mask of 0 and 255 in an intact `encode_mask` file; otherwise None."""
    if (png[:8], png[24:29], png[37:41]) != (_PNG_SIGNATURE, _ONE_BIT_GREY, b"IDAT"):
        return None
    width, height = struct.unpack(">II", png[16:24])
    if min(width, height) < 2 or max(width, height) > MAX_IMAGE_SIDE_PX:
        return None
    row_bytes = 1 + (width + 7) // 8
    decompressor = zlib.decompressobj()
    try:
        content = decompressor.decompress(png[41:], height * row_bytes + 1)
        rows = np.frombuffer(content, np.uint8).reshape(height, row_bytes)
    except (zlib.error, ValueError):
        return None
    if not decompressor.eof or rows[:, 0].any():
        return None
    mask = np.unpackbits(rows[:, 1:], axis=1, count=width)
    np.negative(mask, out=mask)
    return mask
