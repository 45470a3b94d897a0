"""Copies a frame's joints into the named keypoint sets of skeleton rows."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import FloatArray, IntArray, RecordArray
from actrec_ros.core.support.kernels import njit
from actrec_ros.skeleton.body import WRIST, build_source_table, read_point
from actrec_ros.skeleton.joints import (
    BACKGROUND_JOINTS,
    FACE_JOINTS,
    HAND_JOINTS,
    HAND_KEYPOINTS,
    SIDES,
)
from actrec_ros.skeleton.layouts import normalize_joint_names
from actrec_ros.skeleton.vectors import NAN_VECTOR, Vector, get_vector, set_vector

_KEYPOINT_NAMES = (
    *(f"{side}_{joint}" for joint in ("wrist", "hand") for side in SIDES),
    *FACE_JOINTS,
    *HAND_JOINTS,
)
_PALMS_START = 2
_FACE_START = 4
_HANDS_START = _FACE_START + len(FACE_JOINTS)
_HAND_SIZE = len(HAND_KEYPOINTS)


class JointColumns(NamedTuple):
    """Indices into a frame's joints; -1 marks a joint that the tracker does not have.

    Attributes:
        body: The table of `build_source_table`.
        keypoints: The wrists, the palms, the face and both hands.
        background: Those of `BACKGROUND_JOINTS`, or none.
    """

    body: IntArray
    keypoints: IntArray
    background: list[int]

    @property
    def has_hands(self) -> bool:
        """Whether the tracker gives hand keypoints."""
        return bool(self.keypoints[_HANDS_START] >= 0)


@lru_cache(maxsize=32)
def find_joint_columns(joints: tuple[str, ...]) -> JointColumns:
    """Locate the joints that the observer reads, in any spelling.

    Raises:
        InputError: If no name is that of a body joint, or two names are of one joint.
    """
    names = normalize_joint_names(joints)
    table = build_source_table(names)
    if names and table.max() < 0:
        raise InputError(
            f"none of the joint names ({', '.join(map(repr, joints[:4]))}, ...) is a body joint; "
            "expected names such as left_shoulder, or a layout that gives them.",
            ErrorCode.MISSING_JOINTS,
        )
    keypoints = np.array([names.index(name) if name in names else -1 for name in _KEYPOINT_NAMES])
    background = [names.index(name) for name in BACKGROUND_JOINTS if name in names]
    return JointColumns(table, keypoints, background)


@njit(cache=True)
def fill_keypoint_sets(
    rows: RecordArray,
    bodies: FloatArray,
    points: FloatArray,
    confidences: FloatArray,
    table: IntArray,
    columns: IntArray,
    edges: FloatArray,
    transform: FloatArray,
) -> FloatArray:
    """Write each person's keypoints, and return their `(people, 4)` bounding boxes in `points`.

    Args:
        rows: `(people,)` empty skeleton rows.
        bodies: `(people, 15, 3)` body joints.
        points: `(people, joints, 2 or 3)`, the frame's joints.
        confidences: `(people, joints)`.
        table: `JointColumns.body`.
        columns: `JointColumns.keypoints`.
        edges: The `(2, 2)` image edges of `drop_pinned_joints`.
        transform: `(4, 4)`, from the coordinates of `points` to those of `rows`.
    """
    boxes = np.full((len(rows), 4), np.nan)
    out_bodies = rows["body"]
    body_confidences = rows["body_confidence"]
    hands = rows["hands"]
    for person in range(len(rows)):
        rows["is_visible"][person] = True
        for joint in range(bodies.shape[1]):
            point = get_vector(bodies, person, joint)
            if np.isnan(point[0]):
                continue
            _extend_box(boxes, person, point)
            set_vector(out_bodies, person, joint, _transform_point(transform, point))
            for rank in range(table.shape[1]):
                for member in range(table.shape[2]):
                    column = table[joint, rank, member]
                    if (
                        column >= 0
                        and confidences[person, column] > body_confidences[person, joint]
                    ):
                        body_confidences[person, joint] = confidences[person, column]
        for index, column in enumerate(columns):
            point = _read_unpinned_point(points, person, column, edges)
            is_outlier = index < _FACE_START and np.isnan(bodies[person, WRIST + index % 2, 0])
            if is_outlier or np.isnan(point[0]):
                continue
            _extend_box(boxes, person, point)
            point = _transform_point(transform, point)
            if index >= _HANDS_START:
                side, keypoint = divmod(index - _HANDS_START, _HAND_SIZE)
                for axis in range(3):
                    hands[person, side, keypoint, axis] = point[axis]
                rows["hand_confidence"][person, side] += confidences[person, column] / _HAND_SIZE
            elif index >= _FACE_START:
                set_vector(rows["face"], person, index - _FACE_START, point)
                rows["face_confidence"][person, index - _FACE_START] = confidences[person, column]
            else:
                set_vector(
                    rows["palms"] if index >= _PALMS_START else rows["wrists"],
                    person,
                    index % 2,
                    point,
                )
    return boxes


@njit(cache=True)
def _read_unpinned_point(points: FloatArray, person: int, column: int, edges: FloatArray) -> Vector:
    point = read_point(points, person, column)
    for end in range(2):
        if np.float32(point[0]) == edges[end, 0] or np.float32(point[1]) == edges[end, 1]:
            return NAN_VECTOR
    return point


@njit(cache=True)
def _transform_point(matrix: FloatArray, point: Vector) -> Vector:
    x, y, z = point
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3],
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3],
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3],
    )


@njit(cache=True)
def _extend_box(boxes: FloatArray, person: int, point: Vector) -> None:
    for axis in range(2):
        boxes[person, axis] = np.fmin(boxes[person, axis], point[axis])
        boxes[person, 2 + axis] = np.fmax(boxes[person, 2 + axis], point[axis])
