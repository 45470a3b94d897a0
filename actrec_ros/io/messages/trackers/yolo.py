"""yolo_ros: a `DetectionArray` with 2D or 3D keypoints, with or without ids."""

import logging
from functools import cache

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.io.messages.serialization import (
    RosMessage,
    deserialize_message,
    join_definitions,
    read_header,
)
from actrec_ros.io.messages.trackers.raw_skeletons import RawSkeletons, check_person_count
from actrec_ros.skeleton.layouts import LAYOUTS

logger = logging.getLogger(__name__)

YOLO_TYPES = ("yolo_msgs/msg/DetectionArray", "yolov8_msgs/msg/DetectionArray")

_MAX_BONE_LENGTH_M = 1.0
# Nested fields are flattened, and adjacent unused ones merged. The bytes are the same.
_DETECTION_DEFINITION = """int32 class_id
string class_name
float64 score
string id
float64[15] boxes
string box_frame
int32[2] mask_size
Vertex[] mask_outline
Keypoint2[] keypoints_2d
Keypoint3[] keypoints_3d
string keypoint_frame"""
_DEFINITION = join_definitions(
    "std_msgs/Header header\nDetection[] detections",
    {
        "yolo_msgs/Detection": _DETECTION_DEFINITION,
        "yolo_msgs/Vertex": "float64 x\nfloat64 y",
        "yolo_msgs/Keypoint2": "int32 id\nfloat64 x\nfloat64 y\nfloat64 score",
        "yolo_msgs/Keypoint3": "int32 id\nfloat64 x\nfloat64 y\nfloat64 z\nfloat64 score",
    },
)


def read_yolo(data: bytes, layout: tuple[str, ...]) -> RawSkeletons:
    """Read one message, in 3D if it comes from the node that adds depth."""
    joints = layout or LAYOUTS["coco"]
    message = deserialize_message(data, YOLO_TYPES[0], _DEFINITION)
    stamp_ns, camera_frame = read_header(message)
    bodies = []
    frame_3d = ""
    for detection in message.detections:
        frame_3d = detection.keypoint_frame or detection.box_frame or frame_3d
        if detection.keypoints_2d or detection.keypoints_3d:
            bodies.append(detection)
        elif detection.class_name == "person":
            _warn_once_of_missing_keypoints()
    check_person_count(len(bodies))
    is_3d = bool(frame_3d) or any(body.keypoints_3d for body in bodies)
    values = _gather_keypoints(bodies, len(joints), is_3d)
    points = _drop_depth_outliers(values[..., :3]) if is_3d else values[..., :2]
    return RawSkeletons(
        stamp_ns,
        frame_3d.lstrip("/") or camera_frame,
        tuple(body.id for body in bodies),
        joints,
        points,
        sensor_frame=camera_frame,
        confidences=values[..., -1],
    )


@cache
def _warn_once_of_missing_keypoints() -> None:
    message = "yolo_ros found a person with no keypoints. If nobody has any, run a pose model."
    log_warning(logger, ErrorCode.MISSING_JOINTS, message)


def _gather_keypoints(bodies: list[RosMessage], joint_count: int, is_3d: bool) -> FloatArray:
    """Return `(bodies, joints, 3 or 4)` coordinates and scores, NaN for an omitted keypoint."""
    values = np.full((len(bodies), joint_count, 4 if is_3d else 3), np.nan)
    for body_values, body in zip(values, bodies, strict=True):
        keypoints = body.keypoints_3d if is_3d else body.keypoints_2d
        if not keypoints:
            continue
        indices = [keypoint.id - 1 for keypoint in keypoints]
        if min(indices) < 0 or max(indices) >= joint_count:
            raise InputError(
                f"keypoint ids go beyond 1 to {joint_count}; set `layout` to the model's.",
                ErrorCode.INVALID_LAYOUT,
            )
        body_values[indices] = [
            (point.x, point.y, point.z, point.score) if is_3d else (point.x, point.y, point.score)
            for point in keypoints
        ]
    return values


def _drop_depth_outliers(points: FloatArray) -> FloatArray:
    """Drop joints whose one depth pixel was empty, and so are at the camera, or hit the wall."""
    with np.errstate(invalid="ignore", over="ignore"):
        distances_m = np.linalg.norm(points[:, :, None] - points[:, None], axis=-1)
    is_other = ~np.eye(points.shape[1], dtype=bool)
    is_coincident = ((distances_m == 0) & is_other).any(axis=2)
    is_neighbour = (distances_m < _MAX_BONE_LENGTH_M) & is_other & ~is_coincident[:, None]
    return np.where((is_neighbour.any(axis=2) & ~is_coincident)[..., None], points, np.nan)
