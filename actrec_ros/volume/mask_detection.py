"""Distinguishes a mask from a photograph, which neither a file nor a message declares."""

import cv2
import numpy as np

from actrec_ros.core.support.arrays import ImageArray

_CODEC_TOLERANCE = 3  # grey levels
_MAX_CLASS_ID = 64
_MIN_CHROMA = 32
_SAMPLES_PER_ROW = 48


def convert_to_mask_or_colour(image: ImageArray) -> ImageArray:
    """Return a grey or BGR image as `CameraFrames` holds it: an `(h, w)` mask, or `(h, w, 3)` BGR.

    A mask is at least a quarter black and three quarters black or white, or grey with no shades.
    """
    step = max(1, image.shape[1] // _SAMPLES_PER_ROW)
    sample = image[step // 2 :: step, step // 2 :: step]
    darkest = brightest = sample
    if image.ndim == 3:
        blue, green, red = np.moveaxis(sample, 2, 0)
        darkest = np.minimum(np.minimum(blue, green), red)
        brightest = np.maximum(np.maximum(blue, green), red)
    black_count = np.count_nonzero(brightest <= _CODEC_TOLERANCE)
    binary_count = black_count + np.count_nonzero(darkest >= 255 - _CODEC_TOLERANCE)
    is_mostly_binary = 4 * black_count >= brightest.size and 4 * binary_count >= 3 * brightest.size
    if not is_mostly_binary and not (image.ndim == 2 and binary_count == brightest.size):
        return image if image.ndim == 3 else np.asarray(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR))

    if image.ndim == 3:
        blue, green, red = cv2.split(image)
        image = np.asarray(cv2.max(cv2.max(blue, green), red))
    if (brightest - darkest).max(initial=0) > _MIN_CHROMA:  # people in colours on black
        threshold = _MIN_CHROMA
    elif image.max() <= _MAX_CLASS_ID:  # class or instance numbers
        threshold = 0
    else:  # soft edges, codec ringing, and MOG2's shadows at 127
        threshold = 127
    return np.asarray(cv2.threshold(image, threshold, 255, cv2.THRESH_BINARY)[1])
