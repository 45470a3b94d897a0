"""RViz markers: skeletons, motion history volumes, pointing rays and a label over each head."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from actrec_ros.core.events import IDLE, Event
from actrec_ros.core.states import PersonState, Posture, Ray
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.geometry.triangulation import compute_ray_directions
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.skeleton.joints import BACKGROUND_JOINTS
from actrec_ros.visualization.stick_figure import StickFigure
from actrec_ros.volume.frames import Body
from actrec_ros.volume.motion_volumes import HistoryPoints

_GREY = ColorRGBA(r=0.75, g=0.75, b=0.75, a=1.0)
_YELLOW = ColorRGBA(r=1.0, g=0.85, b=0.2, a=1.0)
_BONE_COLOURS = {
    "left": ColorRGBA(r=0.25, g=0.55, b=1.0, a=1.0),
    "right": ColorRGBA(r=1.0, g=0.5, b=0.15, a=1.0),
    "middle": _GREY,
}
_RECENCY_COLOURS = [  # from static to just moved
    ColorRGBA(r=0.3 + 0.7 * recency, g=0.4 + 0.5 * recency**2, b=0.7 * (1 - recency), a=1.0)
    for recency in np.linspace(0, 1, 16).tolist()
]
_CUBE_SIDE_M = 0.06  # Smaller cubes would cost more CPU time than the recognition does.
_BONE_WIDTH_M = 0.03
_LABEL_CLEARANCE_M = 0.3
_TEXT_HEIGHT_M = 0.15
_OPEN_RAY_LENGTH_M = 2.0  # for a ray that does not meet the floor
_IMAGE_PLANE_DISTANCE_M = 3.0
_KEYPOINT_EXTENT_M = 1.6  # of a standing adult


class DisplayedPerson(NamedTuple):
    """One person's entries on `current_actions` and `people`."""

    event: Event
    state: PersonState


def make_replacing_array(header: Header, markers: Iterable[Marker]) -> MarkerArray:
    """Return an array of `markers` that first deletes all earlier ones."""
    array = MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL)])
    for marker_id, marker in enumerate(markers, start=1):
        marker.header = header
        marker.id = marker_id
        array.markers.append(marker)
    return array


def make_skeleton_markers(frame: SkeletonFrame, people: Sequence[DisplayedPerson]) -> list[Marker]:
    """Return the bones, labels and rays of `people`.

    A 2D skeleton is drawn on a plane that faces the camera: at the person's position if that is
    known, and else `_IMAGE_PLANE_DISTANCE_M` away.
    """
    people_by_id = {person.event.person: person for person in people}
    is_background = np.isin(frame.joints, BACKGROUND_JOINTS)
    all_points = np.where(is_background[:, None], np.nan, frame.points)
    markers = []
    for person_id, points in zip(frame.people, all_points, strict=True):
        if (person := people_by_id.get(person_id)) is None or np.isnan(points).all():
            continue
        ray = person.state.pointing
        if ray and len(ray.origin) == 2:
            pixels = np.array([ray.origin, np.add(ray.origin, ray.direction)])
            origin, ahead = _lift_pixels(pixels, frame, all_points, person.state)
            direction = (ahead - origin) / np.linalg.norm(ahead - origin)
            ray = Ray(tuple(origin), tuple(direction))
        if points.shape[1] == 2:
            points = _lift_pixels(points, frame, all_points, person.state)
        figure = StickFigure.from_joints(frame.joints, points)
        markers += _make_bone_markers(figure)
        markers.append(_make_label_marker(person, _compute_label_position(figure, points)))
        markers += _make_ray_markers(ray)
    return markers


def make_volume_markers(
    bodies: Sequence[Body],
    histories: Mapping[str, HistoryPoints],
    people: Sequence[DisplayedPerson],
) -> list[Marker]:
    """Return the labels of `people`, and their hulls, coloured by how recently they moved."""
    people_by_id = {person.event.person: person for person in people}
    markers = []
    for body in bodies:
        if body.person not in people_by_id or body.person not in histories:
            continue
        history = histories[body.person]
        side_m = max(_CUBE_SIDE_M, body.voxel_m)
        centres = np.concatenate([history.points, body.points])
        cells, cell_indices = np.unique(np.floor(centres / side_m), axis=0, return_inverse=True)
        recency = np.zeros(len(cells))
        np.maximum.at(recency, cell_indices.ravel()[: len(history.values)], history.values)
        colour_indices = np.rint(recency * (len(_RECENCY_COLOURS) - 1)).astype(int).tolist()
        cubes = Marker(ns="volumes", type=Marker.CUBE_LIST, color=_GREY)
        cubes.scale = Vector3(x=side_m, y=side_m, z=side_m)
        cubes.points = _make_points((cells + 0.5) * side_m)
        cubes.colors = [_RECENCY_COLOURS[index] for index in colour_indices]
        label_position = np.array([body.x, body.y, body.height + _LABEL_CLEARANCE_M])
        markers += [cubes, *make_person_markers(people_by_id[body.person], label_position)]
    return markers


def make_person_markers(person: DisplayedPerson, label_position: FloatArray) -> list[Marker]:
    """Return a label at the `(3,)` `label_position`, and the person's 3D ray if they point."""
    return [_make_label_marker(person, label_position), *_make_ray_markers(person.state.pointing)]


def _lift_pixels(
    pixels: FloatArray, frame: SkeletonFrame, all_points: FloatArray, state: PersonState
) -> FloatArray:
    """Return `(n, 2)` pixels as `(n, 3)` points in metres, on the plane of this person."""
    if frame.view is None or state.position is None:
        visible_y = np.ma.masked_invalid(all_points[..., 1])
        pixels_per_metre = float(visible_y.ptp(axis=1).max()) / _KEYPOINT_EXTENT_M or 1.0
        return np.insert(pixels / pixels_per_metre, 2, _IMAGE_PLANE_DISTANCE_M, axis=-1)
    camera = frame.view.camera
    rays = compute_ray_directions(camera, pixels)
    optical_axis = camera.rotation[:, 2]
    depth_m = np.subtract(state.position, camera.position) @ optical_axis
    return np.asarray(camera.position + rays * (depth_m / (rays @ optical_axis))[:, None])


def _make_bone_markers(figure: StickFigure) -> list[Marker]:
    markers = []
    for side, colour in _BONE_COLOURS.items():
        bones = figure.get_bones(side)
        endpoints = _make_points(bones[np.isfinite(bones).all(axis=(1, 2))].reshape(-1, 3))
        if endpoints:
            lines = Marker(ns="skeletons", type=Marker.LINE_LIST, color=colour, points=endpoints)
            lines.scale.x = _BONE_WIDTH_M
            markers.append(lines)
    return markers


def _compute_label_position(figure: StickFigure, points: FloatArray) -> FloatArray:
    head = figure.compute_midpoint("head")
    centre: FloatArray = np.nanmean(points, axis=0)
    length = np.linalg.norm(head - centre)
    return head + (head - centre) * _LABEL_CLEARANCE_M / length if length > 0 else centre


def _make_label_marker(person: DisplayedPerson, position: FloatArray) -> Marker:
    event, state = person
    is_acting = event.action != IDLE
    label = Marker(ns="labels", type=Marker.TEXT_VIEW_FACING, color=_YELLOW if is_acting else _GREY)
    label.text = f"{event.person}: {event.action}"
    if is_acting:
        label.text += f" {event.confidence:.0%}"
    if state.walking:
        label.text += "\nwalking"
    elif state.posture != Posture.UNKNOWN:
        label.text += f"\n{state.posture.name.lower()}"
    (label.pose.position,) = _make_points(position[None])
    label.scale.x = _TEXT_HEIGHT_M / 3  # the width of a space
    label.scale.z = _TEXT_HEIGHT_M
    return label


def _make_ray_markers(ray: Ray | None) -> list[Marker]:
    if ray is None or len(ray.origin) != 3:
        return []
    end = ray.target or np.add(ray.origin, np.multiply(ray.direction, _OPEN_RAY_LENGTH_M))
    arrow = Marker(ns="pointing", type=Marker.ARROW, color=_YELLOW)
    arrow.points = _make_points(np.array([ray.origin, end], float))
    arrow.scale = Vector3(x=0.02, y=0.08, z=0.15)  # shaft width, head width and head length
    return [arrow]


def _make_points(positions: FloatArray) -> list[Point]:
    return [Point(x=x, y=y, z=z) for x, y, z in positions.tolist()]
