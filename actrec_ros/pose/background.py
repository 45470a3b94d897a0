"""A model of the empty scene, which tells whether someone is still where they went down."""

from collections.abc import Sequence

import cv2
import numpy as np

from actrec_ros.core.support.arrays import FloatArray, ImageArray
from actrec_ros.pose.crops import get_window

_UPDATE_INTERVAL_S = 0.5
_MIN_DIFFERENCE = 12  # grey levels
_MIN_KNOWN_FRACTION = 0.3
_MIN_FOREGROUND_FRACTION = 0.35


class BackgroundModel:
    """Each pixel of a grey thumbnail, as it last stayed while no person was near it."""

    def __init__(self) -> None:
        self._scale = 1
        self._thumbnail: ImageArray = np.zeros((0, 0), np.uint8)
        self._candidate = self._thumbnail
        self._background: FloatArray = np.zeros((0, 0))  # NaN where it is unknown
        self._updated_s = 0.0

    def update(
        self, thumbnail: ImageArray, scale: int, boxes: Sequence[FloatArray], time: float
    ) -> None:
        """Learn from `thumbnail`, the image reduced by `scale`, outside the `(2, 2)` `boxes`."""
        self._thumbnail = thumbnail
        self._scale = scale
        if self._background.shape != thumbnail.shape:
            self._background = np.full(thumbnail.shape, np.nan, np.float32)
        elif time - self._updated_s < _UPDATE_INTERVAL_S:
            return
        else:
            is_stable = cv2.absdiff(thumbnail, self._candidate) < _MIN_DIFFERENCE
            for box in boxes:
                is_stable[get_window(box / scale)] = False
            np.copyto(self._background, thumbnail, where=is_stable)
        self._candidate = thumbnail
        self._updated_s = time

    def forget_box(self, box: FloatArray) -> None:
        """Mark `box` as unknown, because a person may have been there unnoticed."""
        self._background[get_window(box / self._scale)] = np.nan

    def detect_foreground(self, points: FloatArray) -> bool | None:
        """Return whether the convex hull of the `(n, 2)` pixels differs from the empty scene.

        Return None if the scene there is unknown.
        """
        mask = np.zeros(self._thumbnail.shape, np.uint8)
        cv2.fillConvexPoly(mask, cv2.convexHull((points / self._scale).astype(np.int32)), [1])
        differences = self._thumbnail - self._background
        is_known = np.isfinite(differences)
        inside = differences[is_known & (mask > 0)]
        if len(inside) <= _MIN_KNOWN_FRACTION * np.count_nonzero(mask):
            return None
        exposure_change = np.median(differences[is_known][::7])
        is_foreground = np.abs(inside - exposure_change) > _MIN_DIFFERENCE
        return bool(is_foreground.mean() >= _MIN_FOREGROUND_FRACTION)
