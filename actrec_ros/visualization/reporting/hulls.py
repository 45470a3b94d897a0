"""Draws one person's hulls during a clip: a row of poses, and the motion volumes."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.linalg import svd

from actrec_ros.core.support.arrays import FloatArray, ImageArray
from actrec_ros.visualization import drawing
from actrec_ros.volume.frames import Body
from actrec_ros.volume.motion_volumes import HistoryPoints, MotionDetector, compute_motion_history

_VIEW_HEIGHT_M = 2.5
_FLOOR_FRACTION = 0.94  # of an image's height
_HULL_COLOUR = (255, 190, 120)
_BACKDROP_HULL_COLOUR = (105, 92, 84)
_SHADING_DEPTH_M = 0.9  # from full brightness to the dimmest
_EDGE_SHADING = 4.0


class _OrthographicView(NamedTuple):
    axes: FloatArray  # (3, 3): rows that point right, up and at the viewer
    origin: FloatArray  # (3,) in metres, which is drawn in the middle of the floor line
    size: drawing.Size

    def rasterize(self, points: FloatArray, values: FloatArray, voxel_m: float) -> ImageArray:
        """Return `drawing.rasterize_points` of `(n, 3)` points in the room."""
        px_per_m = self.size[1] / _VIEW_HEIGHT_M
        pixels = (points - self.origin) @ self.axes[:2].T * (px_per_m, -px_per_m)
        pixels += (self.size[0] / 2, self.size[1] * _FLOOR_FRACTION)
        return drawing.rasterize_points(self.size, pixels, values, voxel_m * px_per_m)


def draw_poses(
    bodies: Sequence[Body], indices: Sequence[int], size: drawing.Size
) -> list[ImageArray]:
    """Return the hulls at `indices` of a clip, from the side that shows most of their motion."""
    axes = _compute_widest_axes(bodies)
    return [
        _draw_hull(_OrthographicView(axes, np.array([body.x, body.y, 0]), size), body, _HULL_COLOUR)
        for body in (bodies[index] for index in indices)
    ]


def draw_volumes(times: FloatArray, bodies: Sequence[Body], size: drawing.Size) -> list[ImageArray]:
    """Return the MEV, then the MHV, each from two sides and from above, over the first hull."""
    detector = MotionDetector()
    moving_voxels = [detector.update(body.voxels) for body in bodies]
    memory_s = max(float(np.ptp(times)), 1e-6)
    voxels, values = compute_motion_history(times, moving_voxels, times[-1], memory_s)
    history = HistoryPoints.from_voxels(voxels, values, bodies[0].voxel_m)
    right, up, front = _compute_widest_axes(bodies)
    origin = np.array([*np.mean([(body.x, body.y) for body in bodies], axis=0), 0])
    top_origin = origin + front * _VIEW_HEIGHT_M / 2
    views = {
        "wide side": _OrthographicView(np.array([right, up, front]), origin, size),
        "narrow side": _OrthographicView(np.array([-front, up, right]), origin, size),
        "from above": _OrthographicView(np.array([right, -front, up]), top_origin, size),
    }
    images = []
    for volume in ("MEV", "MHV"):
        for name, view in views.items():
            image = _draw_hull(view, bodies[0], _BACKDROP_HULL_COLOUR)
            heat = view.rasterize(*history)
            history_colours = drawing.HISTORY_COLOURS[heat[heat > 0]]
            image[heat > 0] = drawing.DIM_COLOUR if volume == "MEV" else history_colours
            drawing.draw_text(image, f"{volume}, {name}", (0, 0), 14)
            images.append(image)
    return images


def _draw_hull(view: _OrthographicView, body: Body, colour: drawing.Colour) -> ImageArray:
    """Return a hull on the floor line. Nearer parts are brighter, so an arm shows on the trunk."""
    image = drawing.create_canvas(*view.size)
    if view.axes[1, 2]:  # The view is horizontal.
        floor_line = np.array([(0, _FLOOR_FRACTION), (1, _FLOOR_FRACTION)]) * view.size
        drawing.draw_lines(image, [floor_line], drawing.DIM_COLOUR, 1)
    points = body.points
    depths = points @ view.axes[2]
    nearness = view.rasterize(points, 1 + (depths - depths.max()) / _SHADING_DEPTH_M, body.voxel_m)
    gradient = cv2.morphologyEx(nearness, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    edge_shade = np.maximum(1 - _EDGE_SHADING * (gradient / 255) ** 2, 0.5)
    brightness = (0.45 + 0.55 * nearness / 255) * edge_shade
    image[nearness > 0] = brightness[nearness > 0, None] * colour
    return image


def _compute_widest_axes(bodies: Sequence[Body]) -> FloatArray:
    """Return the axes of the horizontal view in which the limbs reach farthest from the trunk."""
    offsets = np.vstack([body.points[:, :2] - (body.x, body.y) for body in bodies])
    weighted_offsets = offsets * (offsets**2).sum(axis=1, keepdims=True)
    right = np.array([*svd(weighted_offsets, full_matrices=False)[2][0], 0])
    return np.array([right, (0, 0, 1), np.cross(right, (0, 0, 1))])
