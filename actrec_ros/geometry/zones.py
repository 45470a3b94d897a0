"""Named polygons in the image or on the floor."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import FloatArray


class ZoneSpace(Enum):
    """The coordinates of a zone's polygon."""

    IMAGE = "image"  # column and row, in pixels
    FLOOR = "floor"  # x and y in metres, in a frame with +Z up


@dataclass(frozen=True, eq=False)
class Zone:
    """A named `(corners, 2)` polygon. Lying is no incident in it if `lying_expected` is true."""

    name: str
    polygon: FloatArray
    space: ZoneSpace
    lying_expected: bool = False

    @cached_property
    def area(self) -> float:
        """The area, in square pixels or square metres."""
        return float(cv2.contourArea(np.asarray(self.polygon, np.float32)))

    def contains(self, point: ArrayLike) -> bool:
        """Return whether the first two coordinates of `point` are inside or on the polygon."""
        x, y = np.asarray(point, float)[:2].tolist()
        if not (abs(x) < 1e9 and abs(y) < 1e9):
            return False
        return cv2.pointPolygonTest(np.asarray(self.polygon, np.float32), (x, y), False) >= 0


def find_zone(
    zones: Sequence[Zone], *, pixel: ArrayLike | None = None, position: ArrayLike | None = None
) -> Zone | None:
    """Return the smallest zone that contains a person, so that a bed wins over its room.

    `pixel` is `(2,)` in the image, and `position` is `(2 or 3,)` metres in a frame with +Z up.
    Areas in the two spaces are not comparable, so an image zone wins over a floor zone, unless
    lying is expected only in the floor zone.
    """
    smallest_zones = []
    for space, point in ((ZoneSpace.IMAGE, pixel), (ZoneSpace.FLOOR, position)):
        if point is not None:
            matches = [zone for zone in zones if zone.space is space and zone.contains(point)]
            smallest_zones += sorted(matches, key=lambda zone: zone.area)[:1]
    return max(smallest_zones, key=lambda zone: zone.lying_expected, default=None)


def check_zones_usable(
    zones: Sequence[Zone], *, has_pixels: bool, has_floor_position: bool
) -> None:
    """Raise `InputError` if a zone is in a space in which the input has no coordinates."""
    for zone in zones:
        if zone.space is ZoneSpace.IMAGE and not has_pixels:
            raise InputError(
                f"zone {zone.name!r} is in the image, but the input is 3D. Give its corners in "
                "metres under `floor`.",
                ErrorCode.INVALID_ZONES,
            )
        if zone.space is ZoneSpace.FLOOR and not has_floor_position:
            raise InputError(
                f"zone {zone.name!r} is on the floor, but the input has no positions in a frame "
                "with +Z up. Give the sensor's pose, or for one camera, give the zone's corners in "
                "pixels under `image`.",
                ErrorCode.INVALID_ZONES,
            )
