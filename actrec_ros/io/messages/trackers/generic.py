"""Messages for any other tracker: a `PoseArray`, or this package's `SkeletonArray`."""

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.io.messages.serialization import deserialize_message, join_definitions, read_header
from actrec_ros.io.messages.trackers.raw_skeletons import RawSkeletons, check_person_count
from actrec_ros.skeleton.layouts import LAYOUTS, normalize_joint_names

POSES_TYPE = "geometry_msgs/msg/PoseArray"
SKELETONS_TYPE = "actrec_ros/msg/SkeletonArray"

# Nested fields are flattened, so that each pose is one object. The bytes are the same.
_POSES_DEFINITION = join_definitions(
    "std_msgs/Header header\nPose[] poses",
    {
        "geometry_flattened/Pose": "\n".join(
            f"float64 {name}" for name in ("x", "y", "z", "qx", "qy", "qz", "qw")
        )
    },
)
# The files in msg/, which an installation without ROS does not have.
_SKELETONS_DEFINITION = join_definitions(
    "std_msgs/Header header\nstring[] joint_names\nbool is_2d\nSkeleton[] skeletons",
    {"actrec_ros/Skeleton": "string id\ngeometry_msgs/Point[] joints"},
)


def read_poses(data: bytes, layout: tuple[str, ...]) -> RawSkeletons:
    """Read one pose per joint, person after person. The points are 2D if every z is 0."""
    message = deserialize_message(data, "geometry_flattened/msg/PoseArray", _POSES_DEFINITION)
    positions = [(pose.x, pose.y, pose.z) for pose in message.poses]
    person_count = 0
    if positions:
        if not layout or len(positions) % len(layout):
            raise _make_layout_error(len(positions), layout)
        person_count = check_person_count(len(positions) // len(layout))
    points = np.array(positions, float).reshape(person_count, len(layout), 3)
    if not (np.abs(points[..., 2]) > 0).any():
        points = points[..., :2]
    return RawSkeletons(*read_header(message), ("",) * person_count, layout, points)


def read_skeletons(data: bytes, layout: tuple[str, ...]) -> RawSkeletons:
    """Read a `SkeletonArray`; `layout` names its joints if the message does not."""
    message = deserialize_message(data, SKELETONS_TYPE, _SKELETONS_DEFINITION)
    joints = normalize_joint_names(tuple(message.joint_names)) or layout
    points = np.full((check_person_count(len(message.skeletons)), len(joints), 3), np.nan)
    for body, skeleton in zip(points, message.skeletons, strict=True):
        if len(skeleton.joints) not in (0, len(joints)):
            raise _make_layout_error(len(skeleton.joints), joints)
        if skeleton.joints:
            body[:] = [(point.x, point.y, point.z) for point in skeleton.joints]
    people = tuple(skeleton.id for skeleton in message.skeletons)
    dimensions = 2 if message.is_2d else 3
    return RawSkeletons(*read_header(message), people, joints, points[..., :dimensions])


def _make_layout_error(point_count: int, joints: tuple[str, ...]) -> InputError:
    candidates = [name for name, layout in LAYOUTS.items() if point_count % len(layout) == 0]
    problem = f"do not fit {len(joints)} joint names" if joints else "come without joint names"
    return InputError(
        f"{point_count} points {problem}. Set `layout` to "
        f"{' or '.join([*candidates, 'the names in order, with commas between them'])}.",
        ErrorCode.INVALID_LAYOUT,
    )
