"""Conversion of decoded video frames to the BGR images that a player would display."""

import cv2
import numpy as np
from av import VideoFrame, VideoStream
from av.video.reformatter import VideoReformatter

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.core.support.limits import MAX_IMAGE_SIDE_PX

# OpenCV's flip code for (flip x, flip y).
_FLIP_CODES = {(True, False): 1, (False, True): 0, (True, True): -1}


class FrameConverter:
    """Applies a stream's sample aspect ratio and display matrix (rotation and mirroring).

    Attributes:
        size: The width and height of the converted images, in pixels.
    """

    def __init__(self, stream: VideoStream, first_frame: VideoFrame) -> None:
        width = round(first_frame.width * (stream.sample_aspect_ratio or 1))
        check_frame_size(width, first_frame.height)
        self._stored_size = (max(width, 1), first_frame.height)
        self._reformatter = VideoReformatter()

        # A stored pixel (p, q) is displayed at (a * p + c * q, b * p + d * q).
        a, b, c, d = _read_display_matrix(first_frame)
        self._is_transposed = abs(b) > abs(a)
        self._flip_code = _FLIP_CODES.get((c < 0, b < 0) if self._is_transposed else (a < 0, d < 0))
        self.size = self._stored_size[::-1] if self._is_transposed else self._stored_size

    def convert(self, frame: VideoFrame) -> ImageArray:
        """Return `frame` as a `(height, width, 3)` BGR image of `size`."""
        image: cv2.typing.MatLike = self._reformatter.reformat(frame, format="bgr24").to_ndarray()
        if (frame.width, frame.height) != self._stored_size:
            image = cv2.resize(image, self._stored_size)
        if self._is_transposed:
            image = cv2.transpose(image)
        if self._flip_code is not None:
            image = cv2.flip(image, self._flip_code)
        return np.ascontiguousarray(image, np.uint8)


def check_frame_size(width: int, height: int) -> None:
    """Raise `InputError` if a side exceeds `MAX_IMAGE_SIDE_PX`."""
    if max(width, height) > MAX_IMAGE_SIDE_PX:
        raise InputError(
            f"the image is {width} x {height}; a side may be at most {MAX_IMAGE_SIDE_PX} pixels.",
            ErrorCode.LIMIT_EXCEEDED,
        )


def _read_display_matrix(frame: VideoFrame) -> list[int]:
    """Return the 2 x 2 linear part of the display matrix, row by row."""
    side_data = frame.side_data.get("DISPLAYMATRIX")
    if side_data is None:
        return [1, 0, 0, 1]
    matrix = np.frombuffer(bytes(side_data), np.int32)
    return [int(matrix[index]) for index in (0, 1, 3, 4)]
