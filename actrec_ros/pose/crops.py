"""The rotated squares of an image that the networks read."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from actrec_ros.core.support.arrays import FloatArray, ImageArray

_SIDE_IN_RADII = 2.5


@dataclass(frozen=True)
class Crop:
    """A square about the pixel `(x, y)`, whose top is rotated clockwise by `angle` radians."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    @classmethod
    def from_body(cls, hips: FloatArray, top: FloatArray) -> "Crop":
        """Return a body's crop, from the `(2,)` pixels of its hips and a point above its head."""
        dx, dy = (top - hips).tolist()
        side = _SIDE_IN_RADII * math.hypot(dx, dy)
        return cls(float(hips[0]), float(hips[1]), side, math.atan2(dx, -dy))

    @classmethod
    def from_image(cls, image: ImageArray) -> "Crop":
        """Return the smallest upright crop that contains all of `image`."""
        height, width = image.shape[:2]
        return cls((width - 1) / 2, (height - 1) / 2, max(width, height))

    def to_image(self, points: FloatArray) -> FloatArray:
        """Convert `(..., 2)` fractions of the side, from the crop's corner, to image pixels."""
        return (points - 0.5) @ self._axes.T + (self.x, self.y)

    def from_pixels(self, pixels: FloatArray) -> FloatArray:
        """Convert `(..., 2)` image pixels to fractions of the side; the inverse of `to_image`."""
        return (pixels - (self.x, self.y)) @ self._axes / self.side**2 + 0.5

    def compute_box(self, scale: float) -> FloatArray:
        """Return the `(2, 2)` corners of an upright square about the centre, of `scale` sides."""
        radius = scale * self.side / 2
        return np.array([(self.x - radius, self.y - radius), (self.x + radius, self.y + radius)])

    def extract(
        self, image: ImageArray, size: int, border: int = cv2.BORDER_CONSTANT
    ) -> ImageArray:
        """Return this part of `image`, `size` pixels a side, padded by OpenCV's mode `border`."""
        matrix = np.column_stack([self._axes / size, self.to_image(np.full(2, 0.5 / size))])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        part = cv2.warpAffine(image, matrix, (size, size), flags=flags, borderMode=border)
        return np.asarray(part, np.uint8)

    @property
    def _axes(self) -> FloatArray:
        cos = self.side * math.cos(self.angle)
        sin = self.side * math.sin(self.angle)
        return np.array([[cos, -sin], [sin, cos]])


def to_grey(image: ImageArray) -> ImageArray:
    """Convert a `(height, width, 3)` BGR image to `(height, width)` grey levels."""
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)


def to_complex(points: FloatArray) -> NDArray[np.complex128]:
    """Convert `(..., 2)` points to complex numbers, for which a rotation and scale is a factor."""
    return np.asarray(points @ (1, 1j), np.complex128)


def downsample_image(image: ImageArray, factor: int) -> ImageArray:
    """Return the means of the whole blocks of `factor` by `factor` pixels in `image`."""
    row_count = image.shape[0] // factor
    column_count = image.shape[1] // factor
    blocks = image[: row_count * factor, : column_count * factor]
    small = cv2.resize(blocks, (column_count, row_count), interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.uint8)


def get_window(box: FloatArray) -> tuple[slice, slice]:
    """Return the rows and columns of an image that lie in the `(2, 2)` corners `box`."""
    (left, top), (right, bottom) = box.clip(0).astype(int).tolist()
    return slice(top, bottom + 1), slice(left, right + 1)
