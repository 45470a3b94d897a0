"""Chooses when and where the detector searches for people who are not yet tracked."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import count, cycle

import cv2
import numpy as np

from actrec_ros.core.support.arrays import BoolArray, FloatArray, ImageArray
from actrec_ros.pose.changes import ReferencePatch
from actrec_ros.pose.crops import Crop

_CELL_COUNT = 80
_MIN_CHANGED_CELLS = 6
_BACKOFF_STEP_S = 0.05
_OCCUPIED_BACKOFF_STEP_S = 0.2  # as most changes are then the shadows of tracked people
_MAX_BACKOFF_S = 0.6
_SWEEP_INTERVAL_S = 1.0
_OCCUPIED_SWEEP_INTERVAL_S = 2.0
_INITIAL_BATCH_SIZE = 3
_MOTION_MARGIN = 1.6  # as only part of a person may have moved
_MIN_REGION_SIDE = 0.2  # of the image's longer side
_MAX_REJECTED_COUNT = 24


class SearchScheduler:
    """Searches where the image changes outside the tracked people, and slowly sweeps all of it.

    The detector misses people who are small in its input, so the sweep also zooms in on tiles.
    The first sweep is fast until it finds someone. An image that has been swept, and
    has not changed since, costs nothing.

    Attributes:
        motion: The crop of a body that would explain the change behind the latest regions, if any.
    """

    def __init__(self) -> None:
        self.motion: Crop | None = None
        self._reference: ReferencePatch | None = None
        self._sweep_indices = count()
        self._should_zoom = cycle((True, True, False))  # What moves may be a near person's hand.
        self._should_assume_upper_body = cycle((True, True, False))
        self._initial_regions: list[Crop] = []
        self._unswept_count = 0
        self._searched_s = 0.0
        self._backoff_s = 0.0

    def select_regions(
        self, grey: ImageArray, time: float, occupied_boxes: Sequence[FloatArray]
    ) -> Sequence[Crop]:
        """Return the regions to search at `time`, given the `(2, 2)` boxes of tracked people."""
        sweep = _make_sweep(*grey.shape[::-1])
        elapsed_s = time - self._searched_s
        self.motion = None
        if self._reference is None:
            regions: Sequence[Crop] = sweep[:1]
            self._unswept_count = len(sweep)
            self._initial_regions = [*dict.fromkeys(sweep), replace(sweep[0], angle=math.pi)][1:]
        elif self._initial_regions and not occupied_boxes:
            regions = self._initial_regions[:_INITIAL_BATCH_SIZE]
            del self._initial_regions[:_INITIAL_BATCH_SIZE]
            if not self._initial_regions:
                self._unswept_count = 0
            return regions  # The reference stays, so that motion meanwhile is not missed.
        else:
            self._initial_regions = []
            # This runs on every image, so that the reference follows `occupied_boxes`.
            changes = self._reference.detect_changes(grey, occupied_boxes)
            if elapsed_s < self._backoff_s:
                return ()
            motion = None
            if blob := _find_largest_blob(changes, self._reference.cell_px):
                left, top, width, height = blob
                motion = Crop(left + width / 2, top + height / 2, 1.25 * max(width, height))
                self.motion = motion
                if top + height >= 0.95 * len(grey) and next(self._should_assume_upper_body):
                    self.motion = Crop(motion.x, top + 0.8 * height, 2.1 * height)
                self._unswept_count = len(sweep)
            longer_side = max(grey.shape)
            interval_s = _OCCUPIED_SWEEP_INTERVAL_S if occupied_boxes else _SWEEP_INTERVAL_S
            if motion and _MOTION_MARGIN * motion.side < longer_side and next(self._should_zoom):
                side = max(_MOTION_MARGIN * motion.side, _MIN_REGION_SIDE * longer_side)
                regions = (replace(motion, side=side),)
            elif motion or (self._unswept_count and elapsed_s >= interval_s):
                regions = (sweep[next(self._sweep_indices) % len(sweep)],)
                self._unswept_count -= 1
            else:
                return ()
            # The search is prompt after a still period, and backs off for a screen or a curtain.
            step_s = _OCCUPIED_BACKOFF_STEP_S if occupied_boxes else _BACKOFF_STEP_S
            backoff_s = min(self._backoff_s + step_s, _MAX_BACKOFF_S)
            self._backoff_s = 0.0 if elapsed_s >= _SWEEP_INTERVAL_S else backoff_s
        self._reference = ReferencePatch(grey, np.array([(0, 0), grey.shape[::-1]]), _CELL_COUNT)
        self._searched_s = time
        return regions


def _find_largest_blob(changes: BoolArray, cell_px: int) -> list[int] | None:
    """Return the left, top, width and height in pixels of the largest group of changed cells."""
    if np.count_nonzero(changes) < _MIN_CHANGED_CELLS:
        return None
    dilated = cv2.dilate(changes.view(np.uint8), np.ones((5, 5)))
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(dilated)
    counts = np.bincount(labels[changes].astype(int))
    if counts.max() < _MIN_CHANGED_CELLS:
        return None
    return [int(value) * cell_px for value in boxes[counts.argmax(), :4]]


@lru_cache(maxsize=8)
def _make_sweep(width: int, height: int) -> list[Crop]:
    """Return the whole image and other views of it, alternating with rows of tiles."""
    whole = Crop((width - 1) / 2, (height - 1) / 2, max(width, height))
    wide = replace(whole, side=2.2 * whole.side)  # for someone near, who may be blurred
    side = 0.45 * whole.side
    xs = _compute_tile_centres(width, side)
    ys = _compute_tile_centres(height, side)
    sweep = [crop for y in ys for crop in (whole, wide, *(Crop(x, y, side) for x in xs))]
    # The detector misses someone who lies, unless the image is rotated.
    return [*sweep, replace(whole, angle=math.pi / 2), replace(whole, angle=-math.pi / 2)]


def _compute_tile_centres(length: int, side: float) -> list[float]:
    if length <= side:
        return [length / 2]
    tile_count = math.ceil((length / side - 1) / 0.7) + 1
    return [float(centre) for centre in np.linspace(side / 2, length - side / 2, tile_count)]


class RejectedCrops:
    """Remembers where the landmark network found nobody, until the image changes there.

    The detector proposes the same furniture again and again.
    """

    def __init__(self) -> None:
        self._entries: deque[tuple[Crop, ReferencePatch]] = deque(maxlen=_MAX_REJECTED_COUNT)

    def add_crop(self, crop: Crop, grey: ImageArray) -> None:
        """Record that `crop` holds nobody in the image `grey`."""
        self._entries.append((crop, ReferencePatch(grey, crop.compute_box(0.6), 16)))

    def contains_crop(self, crop: Crop, grey: ImageArray) -> bool:
        """Return whether a crop much like `crop` was rejected, and is unchanged in `grey`."""
        return any(
            math.hypot(crop.x - other.x, crop.y - other.y, crop.side - other.side) < 0.2 * crop.side
            and math.cos(crop.angle - other.angle) > 0.8
            and not patch.has_changed(grey)
            for other, patch in self._entries
        )
