"""Draws skeleton frames upright and from the front, whatever the sensor's axes and units."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, ImageArray
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.skeleton.observer import SkeletonObserver
from actrec_ros.visualization import drawing
from actrec_ros.visualization.captions import NO_CAPTION, Caption
from actrec_ros.visualization.stick_figure import StickFigure, is_tracked

_SAMPLE_FRAME_COUNT = 1800
_SAMPLE_STEP = 6
_DEFAULT_YAW_RAD = 0.45
_PITCH_RAD = 0.2
_MIN_LEVEL_COSINE = np.cos(np.radians(10))  # A body this near to an axis means a level sensor.
# These lengths are in body sizes.
_MAX_VIEW_WIDTH = 3.0
_MAX_RAY_LENGTH = 1.5
_MIN_SPREAD_GAIN = 0.1


class SkeletonScene:
    """A fixed view, chosen from the first minute with people in `frames`.

    Scene coordinates are (left, up, forward) of the typical body, in the sensor's units.
    """

    def __init__(self, frames: Iterable[SkeletonFrame]) -> None:
        occupied_frames = (frame for frame in frames if is_tracked(frame.points).any())
        sample = list(islice(occupied_frames, 0, _SAMPLE_FRAME_COUNT, _SAMPLE_STEP))
        self.is_3d = bool(sample) and sample[0].points.shape[-1] == 3
        self._colours = drawing.PersonColours()
        self._axes: FloatArray = np.eye(3)
        self._body_size = 1.0
        self._yaw_rad = _DEFAULT_YAW_RAD
        self._bounds: FloatArray = np.zeros((2, 3))
        if not sample:
            return
        joints = sample[0].joints
        points = np.concatenate([frame.points for frame in sample if frame.joints == joints])
        bodies = _make_3d_figure(joints, points)
        self._axes = _estimate_axes_3d(bodies, sample) if self.is_3d else _estimate_axes_2d(sample)
        scene_points = bodies.points @ self._axes.T
        scene_points = scene_points[np.isfinite(scene_points).any(axis=(1, 2))]
        if not len(scene_points):
            return
        minima = np.nanmin(scene_points, axis=1)
        maxima = np.nanmax(scene_points, axis=1)
        self._body_size = float(np.percentile((maxima - minima).max(axis=1), 75)) or 1.0
        self._bounds = np.array([np.percentile(minima, 1, 0), np.percentile(maxima, 99, 0)])
        self._bounds[0, 1] = np.percentile(minima[:, 1], 30)  # the floor; noisy feet go below it
        # View from the other side if that separates the people, or shows their path, much better.
        centres = (minima + maxima) / 2
        default_spread, mirrored_spread = (
            np.std(centres @ _make_projection(sign * _DEFAULT_YAW_RAD, 0)[:, 0]) for sign in (1, -1)
        )
        if mirrored_spread > default_spread + _MIN_SPREAD_GAIN * self._body_size:
            self._yaw_rad = -_DEFAULT_YAW_RAD

    def draw(
        self,
        frame: SkeletonFrame,
        size: drawing.Size,
        captions: Mapping[str, Caption],
        yaw_rad: float = 0.0,
    ) -> ImageArray:
        """Return a BGR image of `size`. `yaw_rad` rotates a 3D scene about its vertical."""
        image = drawing.create_canvas(*size)
        angles_rad = (self._yaw_rad + yaw_rad, _PITCH_RAD) if self.is_3d else (0, 0)
        projection = _make_projection(*angles_rad)
        bodies = _make_3d_figure(frame.joints, frame.points)
        projected = bodies.points @ self._axes.T @ projection
        visible_points = projected[np.isfinite(projected).all(axis=2)]
        centre, scale = self._fit_view(visible_points, projection, np.array(size, float))
        shift = np.array(size) / 2 - centre * scale
        if self.is_3d:
            grid = self._make_floor_grid() @ projection * scale + shift
            drawing.draw_lines(image, grid, drawing.GRID_COLOUR, 1)
        body_px = self._body_size * scale
        colours = [self._colours[person] for person in frame.people]
        towards_viewer = (-np.sin(angles_rad[0]), 0, np.cos(angles_rad[0]))
        nearness = bodies.compute_midpoint("neck") @ self._axes.T @ towards_viewer
        for index in np.argsort(nearness).tolist():
            person = frame.people[index]
            figure = StickFigure(bodies.joints, projected[index] * scale + shift)
            if not np.isfinite(figure.body_points).any():
                continue
            colour = colours[index]
            caption = captions.get(person, NO_CAPTION)
            drawing.draw_figure(image, figure, colour, body_px / 55)
            drawing.draw_dots(image, [figure.compute_midpoint("head")], colour, body_px / 9)
            if caption.pointing and len(caption.pointing.direction) == frame.points.shape[-1]:
                body = StickFigure(bodies.joints, bodies.points[index])
                ray = self._compute_ray(body, caption.pointing.direction)
                start, end = ray @ projection * scale + shift
                drawing.draw_ray(image, start, end, body_px / 120)
            anchor = figure.compute_top_point() - (0, 0.09 * body_px)
            drawing.draw_caption(image, person, caption, anchor, size[1] / 26, colour)
        return image

    def _fit_view(
        self, points: FloatArray, projection: FloatArray, size: FloatArray
    ) -> tuple[FloatArray, float]:
        """Return a centre and a scale that are constant while the `(n, 2)` `points` fit in view."""
        margin = 0.45 * self._body_size
        extent = np.ptp(self._bounds, axis=0) @ abs(projection)
        extent = np.minimum(extent, _MAX_VIEW_WIDTH * self._body_size) + margin
        centre = self._bounds.mean(axis=0) @ projection - (0, margin / 5)
        if not len(points):
            return centre, min(size / extent)
        scale = min(size / np.maximum(extent, np.ptp(points, axis=0) + margin / 4))
        half_view = size / scale / 2 - margin / 8
        return np.clip(
            centre, points.max(axis=0) - half_view, points.min(axis=0) + half_view
        ), scale

    def _compute_ray(self, body: StickFigure, direction: tuple[float, ...]) -> FloatArray:
        """Return the `(2, 3)` ends of a pointing ray in the scene. It stops at the floor."""
        sensor_direction = np.pad(direction, (0, 3 - len(direction)))
        origin = self._axes @ body.find_farthest_wrist(sensor_direction)
        unit = self._axes @ sensor_direction
        floor_distance = (self._bounds[0, 1] - origin[1]) / unit[1] if unit[1] < 0 else np.inf
        length = np.clip(floor_distance, 0, _MAX_RAY_LENGTH * self._body_size)
        return np.array([origin, origin + unit * length])

    def _make_floor_grid(self) -> FloatArray:
        step = max(0.3 * self._body_size, float(np.ptp(self._bounds, axis=0).max()) / 40)
        (min_x, y, min_z), (max_x, _, max_z) = self._bounds
        xs = np.arange(min_x - step, max_x + 2 * step, step)
        zs = np.arange(min_z - step, max_z + 2 * step, step)
        x_lines = [[(xs[0], y, z), (xs[-1], y, z)] for z in zs]
        z_lines = [[(x, y, zs[0]), (x, y, zs[-1])] for x in xs]
        return np.array(x_lines + z_lines)


def _make_projection(yaw_rad: float, pitch_rad: float) -> FloatArray:
    """Return the `(3, 2)` matrix from (left, up, forward) to an image's (right, down)."""
    right = np.array([np.cos(yaw_rad), 0, np.sin(yaw_rad)])
    towards_viewer = np.cross(right, (0, 1, 0))
    return np.column_stack([right, towards_viewer * np.sin(pitch_rad) - (0, np.cos(pitch_rad), 0)])


def _make_3d_figure(joints: tuple[str, ...], points: FloatArray) -> StickFigure:
    figure = StickFigure.from_joints(joints, points)
    padding = ((0, 0), (0, 0), (0, 3 - points.shape[-1]))
    return StickFigure(figure.joints, np.pad(figure.points, padding))


def _collect_up_vectors(frames: Iterable[SkeletonFrame]) -> FloatArray:
    """Return the recogniser's `(n, 3)` estimates of up, which a lying person does not mislead."""
    observer = SkeletonObserver()
    vectors = [
        observation.row["up"]
        for frame in frames
        for observation in observer.observe(replace(frame, to_world=None, view=None))
    ]
    return np.array(vectors, float).reshape(-1, 3)


def _estimate_axes_2d(frames: Sequence[SkeletonFrame]) -> FloatArray:
    up = _compute_mean_direction(_collect_up_vectors(frames), np.array([[0, -1.0, 0]]))
    return np.diag([1.0, np.sign(up[1]) or -1.0, 1.0])


def _estimate_axes_3d(bodies: StickFigure, frames: Sequence[SkeletonFrame]) -> FloatArray:
    """Return the mean left, up and forward of the bodies, as rows."""
    up = _compute_mean_direction(_collect_up_vectors(frames), np.array([[0, 0, 1.0]]))
    if not frames[0].up and abs(up).max() > _MIN_LEVEL_COSINE:
        up = up.round()
    left = bodies.compute_midpoint("left_shoulder") - bodies.compute_midpoint("right_shoulder")
    forward = _compute_mean_direction(np.cross(left, up), *np.cross(np.eye(3), up)[:, None])
    return np.array([np.cross(up, forward), up, forward])


def _compute_mean_direction(*candidates: FloatArray) -> FloatArray:
    """Return the unit mean of the first set of `(n, 3)` vectors whose mean is not zero."""
    sums = (np.nansum(vectors, axis=0) for vectors in candidates)
    return np.asarray(next(total / np.linalg.norm(total) for total in sums if total.any()))
