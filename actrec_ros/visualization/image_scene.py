"""Draws 2D skeletons on the image in which they were found."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import TypeVar

import cv2
import numpy as np

from actrec_ros.core.support.arrays import FloatArray, ImageArray
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.visualization import drawing
from actrec_ros.visualization.captions import NO_CAPTION, Caption
from actrec_ros.visualization.stick_figure import StickFigure

TIME_TOLERANCE_S = 1e-3
_NO_CAPTIONS: Mapping[str, Caption] = MappingProxyType({})
_MAX_AGE_S = 0.5  # An older skeleton would be drawn beside its person.

Item = TypeVar("Item")


class ImageScene:
    """Draws on one camera's images. Each person keeps their colour."""

    def __init__(self) -> None:
        self._colours = drawing.PersonColours()

    def draw(
        self,
        image: ImageArray,
        frame: SkeletonFrame | None,
        captions: Mapping[str, Caption] = _NO_CAPTIONS,
        size: drawing.Size | None = None,
    ) -> ImageArray:
        """Return a BGR copy of `image`, resized to `size` if given, with the frame's people."""
        image_size = (image.shape[1], image.shape[0])
        canvas = drawing.resize_image(image, size or image_size)
        if frame is None:
            return canvas
        scale = np.divide(size or image_size, image_size)
        bodies = StickFigure.from_joints(frame.joints, frame.points[..., :2] * scale)
        for person, pixels in zip(frame.people, bodies.points, strict=True):
            figure = StickFigure(bodies.joints, pixels)
            if not np.isfinite(figure.body_points).any():
                continue
            colour = self._colours[person]
            caption = captions.get(person, NO_CAPTION)
            body_px = float((np.nanmax(pixels, axis=0) - np.nanmin(pixels, axis=0)).max())
            drawing.draw_figure(canvas, figure, colour, body_px / 80)
            # A ray from a depth image is in metres, and has no direction in the image.
            if caption.pointing and len(caption.pointing.direction) == 2:
                direction = np.array(caption.pointing.direction)
                wrist = figure.find_farthest_wrist(direction)
                drawing.draw_ray(canvas, wrist, wrist + direction * body_px, body_px / 120)
            anchor = figure.compute_top_point() - (0, 0.12 * body_px)
            drawing.draw_caption(canvas, person, caption, anchor, max(canvas.shape) / 45, colour)
        return canvas

    def draw_crop(
        self,
        image: ImageArray,
        frame: SkeletonFrame,
        centre: FloatArray,
        scale: float,
        size: drawing.Size,
    ) -> ImageArray:
        """Return the part of `image` around the pixel `centre`, scaled, with the frame's people."""
        shift = np.divide(size, 2) - scale * centre
        transform = np.column_stack([scale * np.eye(2), shift])
        crop = cv2.warpAffine(image, transform, size, borderValue=drawing.BACKGROUND_COLOUR)
        points = frame.points[..., :2] * scale + shift
        return self.draw(np.asarray(crop), replace(frame, points=points))


def pair_with_images(
    images: Iterable[tuple[float, ImageArray]], timed_items: Iterable[tuple[float, Item]]
) -> Iterator[tuple[float, ImageArray, Item | None]]:
    """Yield each time and image with the latest item, or None if that is too old.

    Skeletons may be found in only some of the images. `timed_items` is consumed to its end.
    """
    items = iter(timed_items)
    latest = None
    upcoming = next(items, None)
    for time, image in images:
        while upcoming and upcoming[0] <= time + TIME_TOLERANCE_S:
            latest = upcoming
            upcoming = next(items, None)
        yield time, image, latest[1] if latest and time - latest[0] <= _MAX_AGE_S else None
    deque(items, maxlen=0)
