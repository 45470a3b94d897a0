"""Draws a rig's frames: every view, with people's hulls, ids and motion histories."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from actrec_ros.core.association import associate
from actrec_ros.core.observations import Observation
from actrec_ros.core.support.arrays import FloatArray, ImageArray
from actrec_ros.geometry.rig import Camera, Rig
from actrec_ros.visualization import drawing
from actrec_ros.visualization.captions import NO_CAPTION, Caption
from actrec_ros.volume.frames import Body, CameraFrames
from actrec_ros.volume.motion_volumes import HistoryPoints

_MASK_GREY = 96
_RAY_LENGTH_M = 2.0
_HULL_OPACITY = 0.35
_HISTORY_OPACITY = 0.6
_MAX_MATCH_DISTANCE_M = 0.05


class Tile(NamedTuple):
    """A camera's rectangle in the mosaic, in fractions of the mosaic's width and height."""

    camera: str
    left: float
    top: float
    right: float
    bottom: float


class CameraScene:
    """A mosaic of a rig's views, of `size` pixels, with a floor plan in any spare tile."""

    def __init__(self, rig: Rig, width_px: int) -> None:
        column_count = math.ceil(math.sqrt(len(rig.cameras)))
        row_count = math.ceil(len(rig.cameras) / column_count)
        tile_width = width_px // column_count // 2 * 2  # Video codecs need even sides.
        height_ratio = np.median([camera.height / camera.width for camera in rig.cameras])
        tile_height = round(tile_width * height_ratio / 2) * 2
        self.size = (tile_width * column_count, tile_height * row_count)
        self.tiles = [
            Tile(
                camera.name,
                column / column_count,
                row / row_count,
                (column + 1) / column_count,
                (row + 1) / row_count,
            )
            for camera, (row, column) in zip(
                rig.cameras, np.ndindex(row_count, column_count), strict=False
            )
        ]
        self._rig = rig
        self._column_count = column_count
        self._row_count = row_count
        self._tile_size = (tile_width, tile_height)
        self._cameras = [_fit_camera(camera, self._tile_size) for camera in rig.cameras]
        self._text_px = tile_width / 30
        self._colours = drawing.PersonColours()

    def draw(
        self,
        frame: CameraFrames,
        bodies: Sequence[Body],
        histories: Mapping[str, HistoryPoints],
        captions: Mapping[str, Caption],
    ) -> ImageArray:
        """Return the mosaic as a BGR image. Motion fades from yellow to purple."""
        mosaic = drawing.create_canvas(*self.size)
        tiles = [
            tile
            for row in np.vsplit(mosaic, self._row_count)
            for tile in np.hsplit(row, self._column_count)
        ]
        for tile, camera in zip(tiles, self._cameras, strict=False):
            view = self._draw_view(camera, frame, bodies, histories, captions)
            tile[: camera.height, : camera.width] = view
        if len(tiles) > len(self._cameras):
            tiles[-1][:] = self._draw_floor_plan(bodies, captions)
        return mosaic

    def draw_single_view(
        self, name: str, frame: CameraFrames, bodies: Sequence[Body], max_size: drawing.Size
    ) -> ImageArray:
        """Return the view of the camera `name`, as large as fits in `max_size`."""
        camera = {camera.name: camera for camera in self._rig.cameras}[name]
        return self._draw_view(_fit_camera(camera, max_size), frame, bodies, {}, {})

    def _draw_view(
        self,
        camera: Camera,
        frame: CameraFrames,
        bodies: Sequence[Body],
        histories: Mapping[str, HistoryPoints],
        captions: Mapping[str, Caption],
    ) -> ImageArray:
        size = (camera.width, camera.height)
        if (image := frame.images.get(camera.name)) is None:
            view = drawing.create_canvas(*size)
        else:
            view = drawing.resize_image(convert_for_display(image), size)
        farthest_first = sorted(bodies, key=lambda body: -_measure_distance(camera, body))
        for body in farthest_first:
            self._draw_body(view, camera, body, histories.get(body.person))
        for ray in (caption.pointing for caption in captions.values() if caption.pointing):
            end = ray.target or np.add(ray.origin, np.multiply(ray.direction, _RAY_LENGTH_M))
            pixels, is_valid = camera.project(np.array([ray.origin, end]))
            if is_valid.all():
                drawing.draw_ray(view, pixels[0], pixels[1], self._text_px / 10)
        for body in farthest_first:
            anchor, is_valid = camera.project(np.array([body.x, body.y, body.height + 0.1]))
            if is_valid and 0 <= anchor[0] < camera.width:
                self._draw_caption(view, body, captions, anchor)
        self._draw_title(view, f"{camera.name}: no image" if image is None else camera.name)
        return view

    def _draw_body(
        self, view: ImageArray, camera: Camera, body: Body, history: HistoryPoints | None
    ) -> None:
        colour = self._colours[body.person]
        px_per_m = camera.matrix[0, 0] / max(_measure_distance(camera, body), 0.5)
        if history is not None:
            heat = _project_points(
                camera, history.points, history.values, history.size_m * px_per_m
            )
            moved = np.nonzero(heat)
            opacity = _HISTORY_OPACITY * np.sqrt(heat[moved][:, None] / 255)
            heat_colours = drawing.HISTORY_COLOURS[heat[moved]]
            view[moved] = view[moved] * (1 - opacity) + heat_colours * opacity
        values = np.ones(len(body.voxels))
        silhouette = _project_points(camera, body.points, values, body.voxel_m * px_per_m)
        inside = np.nonzero(silhouette)
        view[inside] = view[inside] * (1 - _HULL_OPACITY) + np.multiply(colour, _HULL_OPACITY)
        contours, _ = cv2.findContours(silhouette, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(view, contours, -1, colour, max(1, round(self._text_px / 12)))

    def _draw_caption(
        self, view: ImageArray, body: Body, captions: Mapping[str, Caption], anchor: FloatArray
    ) -> None:
        caption = captions.get(body.person, NO_CAPTION)
        colour = self._colours[body.person]
        drawing.draw_caption(view, body.person, caption, anchor, self._text_px, colour)

    def _draw_title(self, view: ImageArray, text: str) -> None:
        drawing.draw_text(view, text, (0, 0), 0.8 * self._text_px)

    def _draw_floor_plan(
        self, bodies: Sequence[Body], captions: Mapping[str, Caption]
    ) -> ImageArray:
        plan = drawing.create_canvas(*self._tile_size)
        size = np.array(self._tile_size)
        positions = np.array([camera.position[:2] for camera in self._cameras])
        px_per_m = 0.8 * min(size / np.maximum(np.ptp(positions, axis=0), 4))
        centre = (positions.min(axis=0) + positions.max(axis=0)) / 2

        def convert_to_pixels(points: FloatArray) -> FloatArray:
            return np.asarray((points - centre) * (px_per_m, -px_per_m) + size / 2)

        for camera, position in zip(self._cameras, positions, strict=True):
            axis = convert_to_pixels(np.array([position, position + 0.5 * camera.rotation[:2, 2]]))
            drawing.draw_lines(plan, [axis], drawing.DIM_COLOUR, 1)
            drawing.draw_dots(plan, axis[:1], drawing.DIM_COLOUR, self._text_px / 2)
        for body in bodies:
            footprint = convert_to_pixels(np.unique(body.points[:, :2], axis=0))
            drawing.draw_dots(plan, footprint, self._colours[body.person], body.voxel_m * px_per_m)
            anchor = convert_to_pixels(np.array([body.x, body.y + 0.4]))
            self._draw_caption(plan, body, captions, anchor)
        self._draw_title(plan, "from above")
        return plan


def convert_for_display(image: ImageArray) -> ImageArray:
    """Return a colour image unchanged, and a mask in a grey against which hulls stand out."""
    return (image > 0) * np.uint8(_MASK_GREY) if image.ndim == 2 else image


def rename_bodies(bodies: Sequence[Body], observations: Iterable[Observation]) -> list[Body]:
    """Return `bodies` with the ids of `observations`, which differ from the finder's in fusion."""
    positions = {person.person: person.position[:2] for person in observations if person.position}
    people = list(positions)
    distances_m = [
        [math.dist(positions[person], (body.x, body.y)) for person in people] for body in bodies
    ]
    pairs = associate(distances_m, _MAX_MATCH_DISTANCE_M)
    return [replace(bodies[row], person=people[column]) for row, column in pairs]


def _fit_camera(camera: Camera, max_size: drawing.Size) -> Camera:
    size = np.array([camera.width, camera.height])
    return camera.resize(*np.maximum(1, (size * min(max_size / size)).round().astype(int)))


def _measure_distance(camera: Camera, body: Body) -> float:
    return math.dist(camera.position, (body.x, body.y, body.height / 2))


def _project_points(
    camera: Camera, points: FloatArray, values: FloatArray, width_px: float
) -> ImageArray:
    pixels, is_valid = camera.project(points)
    size = (camera.width, camera.height)
    return drawing.rasterize_points(size, pixels[is_valid], values[is_valid], width_px)
