"""Turns a tracker's frames into observations."""

from functools import lru_cache
from math import isnan, radians

import numpy as np

from actrec_ros.core.observations import Observation, make_empty_rows
from actrec_ros.core.support.arrays import FloatArray, RecordArray
from actrec_ros.core.support.kernels import njit
from actrec_ros.core.support.limits import MAX_PEOPLE
from actrec_ros.skeleton.body import (
    HIP,
    KNEE,
    NECK,
    SHOULDER,
    STATURE,
    compute_midpoint,
    estimate_torso_length,
    gather_bodies,
)
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.skeleton.preprocessing.completion import (
    complete_close_up_shoulders,
    complete_pairs,
    drop_pinned_joints,
    estimate_trunk,
)
from actrec_ros.skeleton.preprocessing.continuity import TrackedBody, match_previous_ids
from actrec_ros.skeleton.preprocessing.gravity import GravityEstimator
from actrec_ros.skeleton.preprocessing.handedness import HandednessEstimator
from actrec_ros.skeleton.preprocessing.image_motion import NO_MOTION, read_image_motion
from actrec_ros.skeleton.preprocessing.keypoint_sets import (
    JointColumns,
    fill_keypoint_sets,
    find_joint_columns,
)
from actrec_ros.skeleton.preprocessing.localization import Location, SensorAxes, locate_2d
from actrec_ros.skeleton.vectors import NAN_VECTOR, Vector, get_vector, set_row_vector, to_vector

_BODY_TIMEOUT_S = 1.0
_MAX_FRAME_INTERVAL_S = 0.2
_MIN_DROPOUT_SPEED = 1.5  # downwards, in torsos a second
_PLACEHOLDER_DURATION_S = 0.95
_HIP_HOLD_S = 0.5
_TRUNK_BLEND_S = 2.0
_MAX_ROLL_STEP_RAD = radians(45)
_WORLD_UP = (0.0, 0.0, 1.0)
_IDENTITY = np.eye(4)
_NO_EDGES = np.full((2, 2), np.nan, np.float32)
_UNKNOWN_LOCATION = Location()


class SkeletonObserver:
    """The `Observer` of skeleton frames; its rows have `SKELETON_DTYPE`.

    A person is in view while a shoulder or the neck, and one whole bone or both shoulders, are.
    Where a frame gives the sensor's motion, it is removed from the rows. Someone who disappears
    while moving down gets a placeholder for another second, since they may have fallen behind
    something.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Discard all bodies, and what they revealed of the sensor."""
        self._bodies: dict[str, TrackedBody] = {}
        self._edges = _NO_EDGES.copy()
        self._time = -np.inf
        self._is_in_world = False
        self._frame_id = ""
        self._image_motion = NO_MOTION
        self._reset_axes()

    def observe(self, frame: SkeletonFrame) -> list[Observation]:
        """Return an observation for each person in view.

        Raises:
            InputError: If none of `frame.joints` is a body joint, or two name the same joint.
        """
        observations = self._observe_visible(frame) if frame.people else []
        return observations + [
            _make_placeholder(body.observation)
            for body in self._bodies.values()
            if body.downward_speed > _MIN_DROPOUT_SPEED
            and body.observation
            and 0 < frame.time - body.time < _PLACEHOLDER_DURATION_S
        ]

    def _reset_axes(self) -> None:
        self._gravity = GravityEstimator()
        self.handedness = HandednessEstimator()

    def _observe_visible(self, frame: SkeletonFrame) -> list[Observation]:
        is_2d = frame.points.shape[2] == 2
        columns = find_joint_columns(tuple(frame.joints))
        self._update_sensor_state(frame, columns)
        current, boxes = self._read_bodies(frame, columns)
        unmatched = {
            person: body
            for person, body in self._bodies.items()
            if frame.time - body.time <= _BODY_TIMEOUT_S
        }
        previous_ids = match_previous_ids(unmatched, current)

        interval_s = min(frame.time - self._time, _MAX_FRAME_INTERVAL_S)
        self._time = frame.time
        given_up = _WORLD_UP if self._is_in_world else frame.up
        if not given_up:
            poses = (
                (person, body.joints[0], body.torso_length) for person, body in current.items()
            )
            self._gravity.update(poses, interval_s, is_2d)
        up = to_vector(given_up or self._gravity.up.tolist())
        axes = SensorAxes(frame, up)
        to_image = None if self._image_motion is NO_MOTION else self._image_motion.to_image

        observations = []
        for person, body in current.items():
            previous_id = previous_ids.get(person)
            previous = None if previous_id is None else unmatched.pop(previous_id)
            location = _UNKNOWN_LOCATION
            if previous:
                body.position_estimator = previous.position_estimator
            if is_2d and frame.view:  # before completion, so that no estimated joint is measured
                location = locate_2d(body, frame.view, to_image, frame.has_swapped_sides)
            _complete_trunk(body, previous, given_up)
            if previous:
                body.update_downward_speed(previous, up)
            front = NAN_VECTOR
            # Points whose y increases upwards, as in a plot, are a mirror image too.
            is_mirrored = frame.has_swapped_sides != (up[1] > 0.5)
            if not is_2d:
                front = self.handedness.update(body.joints, interval_s)
                is_mirrored = self.handedness.is_mirrored
                location = axes.locate(body.hips)
            _finish_row(body.rows, up, front, axes.static_origin, is_2d, is_mirrored)
            body.observation = Observation(
                person,
                body.rows[0],
                location.position,
                body.torso_length * STATURE,
                is_continuous=previous is not None,
                previous_person=None if previous_id == person else previous_id,
                to_input=axes.to_input,
                to_image=to_image,
                bounding_box=tuple(boxes[body.index].tolist()) if is_2d else None,
                bearing=location.bearing,
                distance=location.distance,
                position_std=location.position_std,
                view=frame.view,
            )
            observations.append(body.observation)
        absent = [(person, body) for person, body in unmatched.items() if person not in current]
        self._bodies = dict(absent[-MAX_PEOPLE:]) | current
        return observations

    def _update_sensor_state(self, frame: SkeletonFrame, columns: JointColumns) -> None:
        """Discard the state that a change of the sensor's frame invalidates."""
        if self._is_in_world != (frame.to_world is not None):
            self._is_in_world = frame.to_world is not None
            self._bodies = {}
        if frame.frame_id != self._frame_id:  # another sensor, with axes of its own
            self._frame_id = frame.frame_id
            self._reset_axes()
        motion = NO_MOTION
        if columns.background and frame.points.shape[2] == 2:
            motion = read_image_motion(frame.points[0], columns.background)
        if motion is not self._image_motion:
            # Such a step is a corrected estimate of the camera's orientation.
            if motion.compute_roll_from(self._image_motion) > _MAX_ROLL_STEP_RAD:
                self._bodies = {}
                self._reset_axes()
            self._image_motion = motion

    def _read_bodies(
        self, frame: SkeletonFrame, columns: JointColumns
    ) -> tuple[dict[str, TrackedBody], FloatArray]:
        """Return the usable bodies by id, and the `(people, 4)` bounding boxes of all."""
        points = np.ascontiguousarray(frame.points[:MAX_PEOPLE], float)
        bodies, _ = gather_bodies(points, columns.body)
        edges = _NO_EDGES
        transform: FloatArray = _IDENTITY
        if points.shape[2] == 2:
            edges = self._edges
            drop_pinned_joints(bodies, edges)
            if self._image_motion is not NO_MOTION:
                transform = self._image_motion.to_stabilized
        elif frame.to_world is not None:
            transform = np.ascontiguousarray(frame.to_world, float)
        if frame.confidences is None:
            confidences = _get_full_confidences(points.shape[:2])
        else:
            confidences = np.ascontiguousarray(frame.confidences[:MAX_PEOPLE], float)
        rows = make_empty_rows(len(points))
        boxes = fill_keypoint_sets(
            rows, bodies, points, confidences, columns.body, columns.keypoints, edges, transform
        )
        if frame.hand_shapes is not None:
            rows["hand_shape"] = frame.hand_shapes[:MAX_PEOPLE]
        joints = rows["body"]
        if points.shape[2] == 2 and columns.has_hands:
            complete_close_up_shoulders(joints)
        usable = {}
        for index, person in enumerate(frame.people[: len(rows)]):
            body_joints = joints[index : index + 1]
            torso_length, chest, hips = _measure_trunk(body_joints)
            if torso_length > 0 and not isnan(chest[0]):
                body_rows = rows[index : index + 1]
                usable[person] = TrackedBody(
                    frame.time, index, body_rows, body_joints, torso_length, chest, hips
                )
        return usable, boxes


@lru_cache(maxsize=16)
def _get_full_confidences(shape: tuple[int, ...]) -> FloatArray:
    return np.ones(shape)


def _make_placeholder(last: Observation) -> Observation:
    """Return the observation of someone who has just disappeared: all that is known is the axes."""
    rows = make_empty_rows(1)
    for field in ("up", "is_mirrored"):
        rows[field] = last.row[field]
    return last._replace(row=rows[0], is_visible=False, is_continuous=True, previous_person=None)


@njit(cache=True)
def _measure_trunk(body: FloatArray) -> tuple[float, Vector, Vector]:
    """Return the torso length, the chest and the hips of a `(1, 15, 3)` body."""
    chest = compute_midpoint(body, 0, SHOULDER)
    if isnan(chest[0]):
        chest = get_vector(body, 0, NECK)
    return estimate_torso_length(body, 0), chest, compute_midpoint(body, 0, HIP)


@njit(cache=True)
def _finish_row(
    rows: RecordArray,
    up: Vector,
    front: Vector,
    sensor_position: Vector,
    is_2d: bool,
    is_mirrored: bool,
) -> None:
    """Write the fields of a `(1,)` row that follow from its completed body."""
    body = rows["body"]
    rows["has_estimated_hips"][0] = get_vector(body, 0, HIP) == get_vector(body, 0, HIP + 1)
    set_row_vector(rows["up"], 0, up)
    rows["is_mirrored"][0] = is_mirrored
    if not is_2d:
        set_row_vector(rows["front"], 0, front)
        set_row_vector(rows["up_3d"], 0, up)
        set_row_vector(rows["position"], 0, compute_midpoint(body, 0, HIP))
        set_row_vector(rows["sensor_position"], 0, sensor_position)


def _complete_trunk(body: TrackedBody, previous: TrackedBody | None, up: Vector | None) -> None:
    """Estimate the missing shoulders and hips of `body`."""
    interval_s = 0.0 if previous is None else float(body.time - previous.time)
    if complete_pairs(body.joints, (previous or body).joints, interval_s, body.torso_length):
        _, body.chest, body.hips = _measure_trunk(body.joints)
    if not isnan(body.hips[0]):
        return
    # Missing hips go below the chest, along a trunk that turns too slowly to look like motion.
    chest = np.array(body.chest)
    trunk = estimate_trunk(body.joints[0], chest, body.torso_length, np.array(up or NAN_VECTOR))
    body.hips_seen_time = -np.inf
    if previous is not None:
        body.hips_seen_time = (
            previous.time if previous.hips_seen_time is None else previous.hips_seen_time
        )
        is_held = body.time - body.hips_seen_time <= _HIP_HOLD_S
        weight = 0 if is_held else min(1, interval_s / _TRUNK_BLEND_S)
        trunk = weight * trunk + (1 - weight) * np.subtract(previous.chest, previous.hips)
    body.hips = to_vector(chest - trunk)
    body.joints[0, HIP : HIP + 2] = body.hips
    # A thigh from an estimated hip would be an estimate too.
    body.joints[0, KNEE : KNEE + 2] = np.nan
    body.rows["body_confidence"][0, KNEE : KNEE + 2] = 0
