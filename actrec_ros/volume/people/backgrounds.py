"""The background models of a rig, which together distinguish a person from their ghost.

A ghost is the false foreground where a person stood in the background image. It appears in every
camera, and so forms a hull. Each camera removes such a blob by itself, but not while it touches the
person's blob. In 3D the two separate much sooner.
"""

import logging
import math
from collections.abc import Mapping, Sequence

import numpy as np

from actrec_ros.core.errors import ErrorCode, log_warning
from actrec_ros.core.support.arrays import ImageArray, IntArray
from actrec_ros.volume.foreground import BackgroundSubtractor
from actrec_ros.volume.hull.bits import TILE_SIDE
from actrec_ros.volume.hull.space import CameraArrays

PERSON_IN_BACKGROUND_WARNING = (
    "Someone was in view when the background was taken, so they are found only once they move, "
    "and only in part at first."
)
_MAX_GHOST_EDGE_RATIO = 0.7  # the edge strength in the image over that in the background
_HOLD_TIME_S = 2.0

_log = logging.getLogger(__name__)


class Backgrounds:
    """A `BackgroundSubtractor` for each camera.

    `contains_person` is true while most backgrounds contain a person, and for `_HOLD_TIME_S` after.
    """

    def __init__(self, names: Sequence[str], images: Mapping[str, Sequence[ImageArray]]) -> None:
        self.contains_person = False
        self._names = names
        self._subtractors = {name: BackgroundSubtractor(images.get(name)) for name in names}
        self._active: dict[str, BackgroundSubtractor] = {}
        self._last_person_time = -math.inf

    @property
    def covered_cameras(self) -> list[str]:
        """The names of the cameras whose last image had no contrast."""
        return [name for name, subtractor in self._active.items() if subtractor.is_covered]

    def reset(self) -> None:
        """Take each camera's next image as the empty room."""
        for subtractor in self._subtractors.values():
            subtractor.reset()

    def subtract(self, images: Mapping[str, ImageArray], time: float) -> dict[str, ImageArray]:
        """Return the `(h, w)` masks of one frame's `(h, w, 3)` BGR images, by camera name."""
        self._active = {name: self._subtractors[name] for name in images}
        masks = {name: self._active[name].apply(image, time) for name, image in images.items()}
        vote_count = sum(subtractor.contains_person for subtractor in self._active.values())
        if 2 * vote_count > max(len(masks), 2):
            if self._last_person_time == -math.inf:
                log_warning(_log, ErrorCode.PERSON_IN_BACKGROUND, PERSON_IN_BACKGROUND_WARNING)
            self._last_person_time = time
        self.contains_person = 0 <= time - self._last_person_time < _HOLD_TIME_S
        return masks

    def remove_ghosts(
        self,
        tile_owners: IntArray,
        trunk_count: int,
        cameras: CameraArrays,
        active_cameras: IntArray,
    ) -> list[int]:
        """Return the trunks whose edges are in the backgrounds rather than in the images.

        Their regions are copied into the backgrounds. `tile_owners` has the atlas's shape, and a
        bit for each trunk that one of `active_cameras` sees in a tile.
        """
        # The label `trunk_count` is for empty and shared tiles, which are no evidence.
        tile_labels = np.full(tile_owners.shape, trunk_count, np.int32)
        for trunk in range(trunk_count):
            tile_labels[tile_owners == 1 << trunk] = trunk
        pixel_labels = {}
        edges = np.zeros((2, trunk_count + 1))
        for camera in active_cameras:
            if subtractor := self._active.get(self._names[camera]):
                columns, rows = (
                    np.arange(side) * mask_side // side // TILE_SIDE
                    for side, mask_side in zip(subtractor.size, cameras.sizes[camera], strict=True)
                )
                labels = tile_labels[cameras.first_rows[camera] + rows][:, columns]
                edges += subtractor.measure_edges(labels, trunk_count + 1)
                pixel_labels[subtractor] = labels
        image_edges, background_edges = edges[:, :trunk_count]
        is_ghost = np.append(image_edges < _MAX_GHOST_EDGE_RATIO * background_edges, False)
        if is_ghost.any():
            for subtractor, labels in pixel_labels.items():
                subtractor.update_stale_background(is_ghost[labels])
        return [int(trunk) for trunk in np.flatnonzero(is_ghost)]
