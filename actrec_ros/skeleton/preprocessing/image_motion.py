"""The camera's own motion in the image, as the background keypoints of a 2D frame give it."""

import cmath
from typing import NamedTuple

import numpy as np

from actrec_ros.core.support.arrays import FloatArray


class ImageMotion(NamedTuple):
    """The rigid map `origin + rotation * p` from stabilized pixels to an image's, as complex."""

    origin: complex = 0j
    rotation: complex = 1 + 0j

    @property
    def to_image(self) -> FloatArray:
        """The `(3, 3)` transform from stabilized pixels to the image's."""
        cosine = self.rotation.real
        sine = self.rotation.imag
        return np.array(
            [[cosine, -sine, self.origin.real], [sine, cosine, self.origin.imag], [0, 0, 1]]
        )

    @property
    def to_stabilized(self) -> FloatArray:
        """The `(4, 4)` transform from the image's pixels, with z = 0, to stabilized pixels."""
        inverse = ImageMotion(-self.origin / self.rotation, 1 / self.rotation).to_image
        matrix = np.eye(4)
        matrix[:2, (0, 1, 3)] = inverse[:2]
        return matrix

    def compute_roll_from(self, other: "ImageMotion") -> float:
        """Return the unsigned angle between the two rotations, in radians."""
        return abs(cmath.phase(self.rotation / other.rotation))


NO_MOTION = ImageMotion()


def read_image_motion(points: FloatArray, background_columns: list[int]) -> ImageMotion:
    """Return the motion in one person's `(joints, 2)` points; `NO_MOTION` if they hold none."""
    if len(background_columns) != 2:
        return NO_MOTION
    origin, top = (complex(*points[column].tolist()) for column in background_columns)
    if not 0 < (length := abs(top - origin)) < np.inf:
        return NO_MOTION
    return ImageMotion(origin, (top - origin) / (-1j * length))
