"""A person's position in space, and their bearing and distance from the sensor."""

from dataclasses import replace
from functools import lru_cache
from math import atan2, hypot, isnan
from operator import mul, sub
from typing import NamedTuple

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.geometry.camera_view import CameraView
from actrec_ros.geometry.position import PositionEstimator, backproject_keypoints
from actrec_ros.skeleton.body import BODY_JOINTS
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.skeleton.joints import FACE_JOINTS
from actrec_ros.skeleton.preprocessing.continuity import TrackedBody
from actrec_ros.skeleton.vectors import NAN_VECTOR, Vector, cross, project_horizontal, to_vector


class Location(NamedTuple):
    """The fields of an `Observation` that say where a person is."""

    position: Vector | None = None
    bearing: float | None = None
    distance: float | None = None
    position_std: float | None = None


def locate_2d(
    body: TrackedBody, view: CameraView, to_image: FloatArray | None, is_image_mirrored: bool
) -> Location:
    """Estimate a 2D body's position from its camera, and write the 3D fields of its row."""
    rows = body.rows
    pixels = np.concatenate([body.joints[0], rows["face"][0]])[:, :2].astype(float)
    if to_image is not None:
        pixels = pixels @ to_image[:2, :2].T + to_image[:2, 2]
    if is_image_mirrored:
        pixels[:, 0] = view.camera.width - 1 - pixels[:, 0]
        view = replace(
            view, depth=view.depth and view.depth._replace(values=view.depth.values[:, ::-1])
        )
    body.position_estimator = body.position_estimator or PositionEstimator()
    estimate = body.position_estimator.update(body.time, view, BODY_JOINTS + FACE_JOINTS, pixels)
    if estimate is None:
        return Location()
    rows["position"] = estimate.position
    rows["sensor_position"] = view.camera.position
    rows["up_3d"] = view.up
    rows["has_floor"] = view.has_floor
    if estimate.has_depth:
        rows["lifted_body"] = backproject_keypoints(view, pixels[: len(BODY_JOINTS)], estimate)
    x, y, z = estimate.position.tolist()
    return Location((x, y, z), estimate.bearing, estimate.distance, estimate.distance_std)


class SensorAxes:
    """Locates the 3D bodies of one frame. `up` is in the static frame that their rows are in."""

    def __init__(self, frame: SkeletonFrame, up: Vector) -> None:
        self._origin = frame.sensor_position
        self.static_origin = NAN_VECTOR if self._origin is None else to_vector(self._origin)
        self.to_input: FloatArray | None = None
        if frame.to_world is not None:
            self.to_input = np.linalg.inv(frame.to_world)
            self.static_origin = to_vector(frame.to_world[:3] @ (*self.static_origin, 1))
            up = to_vector(self.to_input[:3, :3] @ up)
        self._forward, self._left = _compute_horizontal_axes(up)

    def locate(self, position: Vector) -> Location:
        """Return the location in the input's frame of a `position` in the static frame."""
        if self.to_input is not None:
            position = to_vector(self.to_input[:3] @ (*position, 1))
        if self._origin is None:
            return Location(position)
        offset = list(map(sub, position, self._origin))
        bearing = atan2(sum(map(mul, offset, self._left)), sum(map(mul, offset, self._forward)))
        return Location(position, None if isnan(bearing) else bearing, hypot(*offset))


@lru_cache(maxsize=8)
def _compute_horizontal_axes(up: Vector) -> tuple[Vector, Vector]:
    """Return forward and left. With z up, x is ahead, as on a robot; otherwise z is."""
    is_z_up = abs(up[2]) > max(abs(up[0]), abs(up[1]))
    forward = project_horizontal((1.0, 0.0, 0.0) if is_z_up else (0.0, 0.0, 1.0), up)
    return forward, cross(up, forward)
