"""Detects camera images in which nobody could be recognised: blank, too dark or frozen."""

import math

import cv2
import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import ImageArray

_MIN_CONTRAST = 5  # grey levels between the 1st and the 99th percentile of a thumbnail
_MIN_HIGHLIGHT = 70  # the grey level of its 95th percentile
_EXPOSURE_INTERVAL_S = 0.25
# How long each problem must last, so that auto-exposure or a passer-by does not raise it.
_MIN_DURATIONS_S = {
    ErrorCode.BLANK_CAMERA: 1.0,
    ErrorCode.DARK_CAMERA: 1.0,
    ErrorCode.FROZEN_CAMERA: 2.0,
}
_MESSAGES = {
    ErrorCode.BLANK_CAMERA: "the image is black or of one colour. Check the lens cover and light.",
    ErrorCode.DARK_CAMERA: "the image is too dark to find people reliably. Add light.",
    ErrorCode.FROZEN_CAMERA: "the image is frozen: every frame is identical. Restart the camera.",
}


class ImageHealthMonitor:
    """Reports a problem once every image has had it for a while, and until one image has not."""

    def __init__(self) -> None:
        self._since_s: dict[ErrorCode, float] = {}
        self._time = -math.inf
        self._measured_s = -math.inf
        self._exposure_code: ErrorCode | None = None

    @property
    def is_uniform(self) -> bool:
        """Whether the image is of one colour, however briefly."""
        return self._exposure_code is ErrorCode.BLANK_CAMERA

    def update(self, thumbnail: ImageArray, is_repeated: bool, time: float) -> None:
        """Check a grey `thumbnail` of an image; `is_repeated` if that equals the previous image."""
        if time < self._time:
            self._since_s = {}
        self._time = time
        if self._exposure_code or not 0 <= time - self._measured_s < _EXPOSURE_INTERVAL_S:
            self._exposure_code = _classify_exposure(thumbnail)
            self._measured_s = time
        codes = [self._exposure_code] if self._exposure_code else []
        if is_repeated and not self.is_uniform:
            codes.append(ErrorCode.FROZEN_CAMERA)
        self._since_s = {code: self._since_s.get(code, time) for code in codes}

    def get_problems(self) -> list[InputError]:
        """Return the current problems."""
        return [
            InputError(_MESSAGES[code], code)
            for code, since_s in self._since_s.items()
            if self._time - since_s >= _MIN_DURATIONS_S[code]
        ]


def _classify_exposure(thumbnail: ImageArray) -> ErrorCode | None:
    denoised = cv2.blur(thumbnail, (5, 5))
    counts = cv2.calcHist([denoised], [0], None, [256], [0, 256]).cumsum()
    darkest, highlight, brightest = np.searchsorted(counts / counts[-1], [0.01, 0.95, 0.99])
    if brightest - darkest < _MIN_CONTRAST:
        return ErrorCode.BLANK_CAMERA
    return ErrorCode.DARK_CAMERA if highlight < _MIN_HIGHLIGHT else None
