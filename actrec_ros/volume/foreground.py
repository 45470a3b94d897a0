"""Background subtraction for one fixed camera."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32

from actrec_ros.core.support.arrays import BoolArray, FloatArray, ImageArray, IntArray
from actrec_ros.volume.hull.bits import kernel

_MAX_WORKING_WIDTH_PX = 480
_LEARNING_PERIOD_S = 0.25
_TIME_CONSTANT_S = 8.0
_INITIAL_NOISE_STD = 4.0  # grey levels
_MIN_NOISE_STD = 3.0
_THRESHOLD_STDS = 4.0
_MIN_SHADOW_GAIN = 0.5
_MIN_GREY_SHADOW_GAIN = 0.7  # without colour, only brightness separates a person from a shadow
_MAX_HIGHLIGHT_GAIN = 1.4
_MAX_HUE_SHIFT_RAD = 0.06  # the angle by which light and shade may rotate a colour vector
_MIN_LEARNING_GAIN = 0.25  # a darker image is not learnt from
_CHANGED_VIEW_FRACTION = 0.7  # of the image in the foreground
_CHANGED_VIEW_TIMEOUT_S = 2.0
_MATCHING_VIEW_FRACTION = 0.3
_MIN_GHOST_EDGE_RATIO = 0.6  # the edge strength in the background over that in the image
_NOISE_EDGE_PER_PIXEL = 0.05  # a weaker total edge is only noise
_MIN_CONTRAST_RATIO = 0.15  # the image's contrast over the background's
_DILATION_KERNEL = np.ones((5, 5), np.uint8)


class _Background(NamedTuple):
    mean: FloatArray  # (3, h, w) float32
    variance: FloatArray  # (h, w) float32


class BackgroundSubtractor:
    """Turns one camera's BGR images into masks.

    `background` holds `(h, w, 3)` images of the empty room; without it, the first image serves.
    Foreground is never learnt, so a person who keeps still does not fade. `is_covered` is true if
    the image has lost nearly all of the background's contrast. `contains_person` is true if the
    foreground's edges are largely in the background, as when someone was in that image.
    """

    def __init__(self, background: Sequence[ImageArray] | None = None) -> None:
        self.reset()
        if samples := [_split_planes(image) for image in background or () if image.ndim == 3]:
            self._initialize_background(samples)

    def reset(self) -> None:
        """Take the next image as the empty room."""
        self._background = _Background(np.zeros((0, 0, 0), float32), np.zeros((0, 0), float32))
        self._previous_background: _Background | None = None  # from before the whole view changed
        self._last_learning_time = math.nan
        self._last_matching_time = math.nan
        self.is_covered = False
        self.contains_person = False

    @property
    def size(self) -> tuple[int, int]:
        """The width and height, in pixels, at which images are compared."""
        height, width = self._background.variance.shape
        return width, height

    def apply(self, image: ImageArray, time: float) -> ImageArray:
        """Return the `(h, w)` mask, 0 or 255, of the `(h, w, 3)` BGR `image` taken at `time`."""
        self._planes = _split_planes(image)
        if self._planes.shape != self._background.mean.shape:
            self._initialize_background([self._planes])
            self._previous_background = None
        self._gains, self._mask = self._compare_with(self._background)
        if not 0 <= time - self._last_learning_time < _LEARNING_PERIOD_S:
            self._last_learning_time = time
            self._update_background(time)
        return _resize_mask(self._mask, image.shape[1], image.shape[0])

    def measure_edges(self, labels: IntArray, label_count: int) -> FloatArray:
        """Return `(2, label_count)`: each region's edge strength in the image and the background.

        `labels` divides the last mask into regions. It has the size `size`.
        """
        blobs = np.where(self._mask, labels + 1, 0).astype(np.int32)
        mean = self._background.mean
        return _measure_edges(self._planes, mean, self._gains, blobs, label_count + 1)[:2, 1:]

    def update_stale_background(self, region: BoolArray) -> None:
        """Copy the last image's foreground within `region`, of size `size`, into the background."""
        is_foreground = self._mask > 0
        is_stale = cv2.dilate((region & is_foreground).view(np.uint8), _DILATION_KERNEL).view(bool)
        is_stale &= region | ~is_foreground
        self._background.mean[:, is_stale] = self._planes[:, is_stale] / self._gains[:, None]
        self._mask[is_stale] = 0

    def _compare_with(self, background: _Background) -> tuple[FloatArray, ImageArray]:
        """Return the channel gains and the mask of the last image against `background`."""
        gains = _estimate_gains(self._planes, background.mean)
        min_gain = _MIN_GREY_SHADOW_GAIN if self._is_grey else _MIN_SHADOW_GAIN
        mask = _subtract_background(self._planes, *background, gains, min_gain)
        return gains, np.asarray(cv2.medianBlur(mask, 3))

    def _initialize_background(self, samples: list[ImageArray]) -> None:
        stack = np.array([planes for planes in samples if planes.shape == samples[0].shape])
        median = np.sort(stack, axis=0)[len(stack) // 2].astype(float32)
        variance = np.full(median.shape[1:], _INITIAL_NOISE_STD**2, float32)
        if len(stack) > 2:  # A quantile, not the mean, because someone may have walked through.
            squared_errors = np.square(stack - median).mean(axis=1)
            variance = np.sort(squared_errors, axis=0)[len(stack) * 2 // 3]
        self._background = _Background(median, variance)
        self._is_grey = bool(np.ptp(median, axis=0).max() <= 2)

    def _update_background(self, time: float) -> None:
        """Follow slow change, and remove from the mask what proves to be the room itself."""
        planes = self._planes
        gains = self._gains
        mask = self._mask
        mean, variance = self._background
        self.is_covered = _measure_contrast(planes) < _MIN_CONTRAST_RATIO * _measure_contrast(mean)
        has_view_changed = not self.is_covered and _is_filled(mask, _CHANGED_VIEW_FRACTION)
        if not (has_view_changed and self._last_matching_time <= time):
            self._last_matching_time = time
        if self._try_previous_background():
            return
        if time - self._last_matching_time > _CHANGED_VIEW_TIMEOUT_S:
            # The lighting is different, or the camera was turned.
            self._previous_background = self._previous_background or self._background
            self._initialize_background([planes])
            mask[:] = 0
            return
        if self.is_covered or gains.min() < _MIN_LEARNING_GAIN:
            return
        blob_count, labels = cv2.connectedComponents(mask)
        blobs = np.asarray(labels, np.int32)
        edges, background_edges, difference = _measure_edges(planes, mean, gains, blobs, blob_count)
        self.contains_person = background_edges.sum() > max(
            _MIN_GHOST_EDGE_RATIO * edges.sum(), _NOISE_EDGE_PER_PIXEL * mask.size
        )
        excluded = np.asarray(cv2.dilate(mask, _DILATION_KERNEL), np.uint8)
        rate = _LEARNING_PERIOD_S / _TIME_CONSTANT_S
        _blend_background(planes, mean, variance, gains, excluded, rate)
        # A blob without an edge is a region that someone has left, or a patch of light.
        if (is_stale := (edges < 0.3 * difference) | (edges < 0.5 * background_edges)).any():
            self.update_stale_background(is_stale[blobs])

    def _try_previous_background(self) -> bool:
        """Restore the previous background if it matches again, as people may be in view by now."""
        if not (self._previous_background and _is_filled(self._mask, _MATCHING_VIEW_FRACTION)):
            return False
        gains, mask = self._compare_with(self._previous_background)
        if _is_filled(mask, _MATCHING_VIEW_FRACTION) or self.is_covered:
            return False
        self._background = self._previous_background
        self._previous_background = None
        self._gains = gains
        self._mask = mask
        return True


def _is_filled(mask: ImageArray, min_fraction: float) -> bool:
    return cv2.countNonZero(mask) >= min_fraction * mask.size


def _measure_contrast(planes: ImageArray | FloatArray) -> float:
    return float(planes[1, ::12, ::12].std())


def _split_planes(image: ImageArray) -> ImageArray:
    """Return a BGR image as `(3, h, w)`, halved until it is within `_MAX_WORKING_WIDTH_PX`."""
    while image.shape[1] > _MAX_WORKING_WIDTH_PX and image.shape[0] > 1:
        half_size = (image.shape[1] // 2, image.shape[0] // 2)
        image = np.asarray(cv2.resize(image, half_size, interpolation=cv2.INTER_LINEAR))
    planes = np.empty((3, *image.shape[:2]), np.uint8)
    cv2.split(image, list(planes))
    return planes


def _resize_mask(mask: ImageArray, width: int, height: int) -> ImageArray:
    if mask.shape == (height, width):
        return mask
    if mask.shape == (height / 2, width / 2):  # the same result as below, several times as fast
        return (mask.astype(np.uint16) * 0x0101).view(np.uint8).repeat(2, axis=0)
    resized = cv2.resize(mask, (width, height), interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.threshold(resized, 127, 255, cv2.THRESH_BINARY)[1])


@kernel
def _estimate_gains(planes: ImageArray, mean: FloatArray) -> FloatArray:
    """Return each channel's brightness over the background's: lamps, exposure, white balance."""
    gains = np.ones(3, float32)
    step = 18
    ratios = np.empty((planes.shape[1] // step + 1) * (planes.shape[2] // step + 1), float32)
    for channel in range(3):
        ratio_count = 0
        for row in range(0, planes.shape[1], step):
            for column in range(0, planes.shape[2], step):
                value = planes[channel, row, column]
                background_value = mean[channel, row, column]
                if value < 250 and 16 < background_value < 250:
                    ratios[ratio_count] = value / background_value
                    ratio_count += 1
        if ratio_count > len(ratios) // 20:
            gains[channel] = np.median(ratios[:ratio_count])
    return gains


@kernel
def _subtract_background(
    planes: ImageArray, mean: FloatArray, variance: FloatArray, gains: FloatArray, min_gain: float
) -> ImageArray:
    """Mark the pixels whose difference from the background is not noise, light or shade."""
    mask = np.empty(variance.shape, np.uint8)
    blue_gain, green_gain, red_gain = gains
    for row in range(mask.shape[0]):
        blues = planes[0, row]
        greens = planes[1, row]
        reds = planes[2, row]
        mean_blues = mean[0, row]
        mean_greens = mean[1, row]
        mean_reds = mean[2, row]
        variances = variance[row]
        mask_row = mask[row]
        for column in range(len(mask_row)):
            blue = float32(blues[column])
            green = float32(greens[column])
            red = float32(reds[column])
            b = min(mean_blues[column] * blue_gain, float32(255)) + float32(0.01)
            g = min(mean_greens[column] * green_gain, float32(255))
            r = min(mean_reds[column] * red_gain, float32(255))
            # Scale the background's colour, within limits, to come nearest to the pixel's.
            squared_norm = b * b + g * g + r * r
            gain = (blue * b + green * g + red * r) / squared_norm
            gain = min(max(gain, float32(min_gain)), float32(_MAX_HIGHLIGHT_GAIN))
            b = blue - gain * b
            g = green - gain * g
            r = red - gain * r
            noise_variance = max(variances[column], float32(_MIN_NOISE_STD**2))
            tolerance = float32(_THRESHOLD_STDS**2) * noise_variance
            tolerance += float32(_MAX_HUE_SHIFT_RAD**2) * squared_norm * gain * gain
            mask_row[column] = 255 if b * b + g * g + r * r > tolerance else 0
    return mask


@kernel
def _blend_background(
    planes: ImageArray,
    mean: FloatArray,
    variance: FloatArray,
    gains: FloatArray,
    excluded: ImageArray,
    rate: float,
) -> None:
    for row in range(excluded.shape[0]):
        variances = variance[row]
        is_excluded = excluded[row]
        for channel in range(3):
            values = planes[channel, row]
            means = mean[channel, row]
            scale = float32(1) / gains[channel]
            for column in range(len(values)):
                step = float32(0) if is_excluded[column] or values[column] >= 250 else float32(rate)
                error = float32(values[column]) * scale - means[column]
                means[column] += step * error
                # Clamped, so that passing shadows do not make the pixel insensitive to people.
                limit = float32(4) * variances[column] + float32(1)
                squared_error = min(error * error, limit, float32(12**2))
                variances[column] += step / float32(3) * (squared_error - variances[column])


@kernel
def _measure_edges(
    planes: ImageArray, mean: FloatArray, gains: FloatArray, blobs: IntArray, blob_count: int
) -> FloatArray:
    """Return `(3, blob_count)` sums along each blob's boundary.

    They are the edge strength in the image, that in the background, and the images' difference.
    """
    sums = np.zeros((3, blob_count))
    edges, background_edges, difference = sums
    height, width = blobs.shape
    for row in range(3, height - 3):
        for column in range(3, width - 3):
            blob = blobs[row, column]
            if not blob:
                continue
            for dy, dx in ((0, 1), (0, -1), (1, 0), (-1, 0)):
                outer = (row + 3 * dy, column + 3 * dx)
                if blobs[row + dy, column + dx] or blobs[outer]:
                    continue
                inner = (row - dy, column - dx)
                for channel in range(3):
                    gain = gains[channel]
                    value = float(planes[channel][inner])
                    background_value = mean[channel][inner]
                    edges[blob] += abs(value - planes[channel][outer])
                    background_edges[blob] += gain * abs(background_value - mean[channel][outer])
                    difference[blob] += abs(value - gain * background_value)
    return sums
