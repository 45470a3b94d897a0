"""Change detection, which tells where the networks need to run again."""

from collections.abc import Iterable

import cv2
import numpy as np

from actrec_ros.core.support.arrays import BoolArray, FloatArray, ImageArray
from actrec_ros.pose.crops import downsample_image, get_window

_MIN_CHANGE = 12  # grey levels
_NOISE_MARGIN = 4  # times the mean change, which is mostly noise
_MIN_CHANGED_CELLS = 3


class ReferencePatch:
    """A box of a grey image, averaged down to at least `cell_count` cells along its longer side.

    `box` is `(2, 2)`: the pixels of the top left and the bottom right corner.
    """

    def __init__(self, grey: ImageArray, box: FloatArray, cell_count: int = 32) -> None:
        size = np.array(grey.shape[::-1])
        self._corner = np.clip(box[0], 0, size - 1).astype(int)
        extent = np.clip(box[1], self._corner + 1, size).astype(int) - self._corner
        self.cell_px = int(max(1, min(extent.max() // cell_count, extent.min())))
        self._column_count, self._row_count = (extent // self.cell_px).tolist()
        self._reference = self._downsample(grey)

    def detect_changes(
        self, grey: ImageArray, ignored_boxes: Iterable[FloatArray] = ()
    ) -> BoolArray:
        """Return a mask of the cells that differ in the later image `grey`, other than by exposure.

        The current content of `ignored_boxes` becomes their reference, so it is never a change.
        """
        cells = self._downsample(grey)
        for box in ignored_boxes:
            window = get_window((box - self._corner) / self.cell_px)
            self._reference[window] = cells[window]
        difference = cells - self._reference
        difference = np.abs(difference - cv2.mean(difference)[0])
        noise = cv2.mean(np.minimum(difference, _MIN_CHANGE / 2))[0]
        return np.asarray(difference > max(_MIN_CHANGE, _NOISE_MARGIN * noise))

    def has_changed(self, grey: ImageArray) -> bool:
        """Return whether more of the box has changed in `grey` than noise explains."""
        return bool(np.count_nonzero(self.detect_changes(grey)) >= _MIN_CHANGED_CELLS)

    def _downsample(self, grey: ImageArray) -> FloatArray:
        left, top = self._corner
        bottom = top + self._row_count * self.cell_px
        right = left + self._column_count * self.cell_px
        return downsample_image(grey[top:bottom, left:right], self.cell_px).astype(np.float32)
