"""Stereolabs ZED: `ObjectsStamped` with bodies of 18, 34 or 38 joints."""

from functools import cache

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.io.messages.serialization import (
    RosMessage,
    deserialize_message,
    join_definitions,
    read_header,
)
from actrec_ros.io.messages.trackers.raw_skeletons import RawSkeletons, check_person_count
from actrec_ros.skeleton.layouts import LAYOUTS

ZED_TYPES = ("zed_msgs/msg/ObjectsStamped", "zed_interfaces/msg/ObjectsStamped")

_BODY_FORMATS = {0: LAYOUTS["openpose_18"], 1: LAYOUTS["zed_34"], 2: LAYOUTS["zed_38"]}
_SLOT_COUNT = 70
_SLOT_COUNT_BEFORE_MARCH_2023 = 34
# In the other states, the skeleton is only a prediction.
_TRACKING_OFF = 0
_TRACKING_OK = 1
# Nested fields are flattened, and adjacent unused ones merged. The bytes are the same.
_OBJECT_DEFINITION = """string label
int16 label_id
string sublabel
float32[13] confidence_and_motion
bool tracking_available
int8 tracking_state
int8 action_state
float32[35] body_boxes
bool skeleton_available
int8 body_format
float32[35] head_boxes
float32[{}] skeleton_2d
float32[{}] skeleton_3d"""


def read_zed(data: bytes, layout: tuple[str, ...]) -> RawSkeletons:
    """Read one message. `layout` is ignored, as the message names its body format."""
    slot_count = _SLOT_COUNT
    try:
        message = _deserialize(data, slot_count)
    except InputError:
        slot_count = _SLOT_COUNT_BEFORE_MARCH_2023
        message = _deserialize(data, slot_count)
    bodies = [
        body
        for body in message.objects
        if body.skeleton_available and body.tracking_state in (_TRACKING_OFF, _TRACKING_OK)
    ]
    check_person_count(len(bodies))
    body_format = bodies[-1].body_format if bodies else 2
    if body_format not in _BODY_FORMATS:
        raise InputError(
            f"body_format is {body_format}; expected 0, 1 or 2, for 18, 34 or 38 joints.",
            ErrorCode.INVALID_LAYOUT,
        )
    joints = _BODY_FORMATS[body_format][:slot_count]
    people = tuple(str(body.label_id) if body.tracking_state else "" for body in bodies)
    with np.errstate(invalid="ignore"):  # a signalling NaN is a lost joint like any other
        points = np.array([body.skeleton_3d for body in bodies], float).reshape(-1, slot_count, 3)
    return RawSkeletons(*read_header(message), people, joints, points[:, : len(joints)])


def _deserialize(data: bytes, slot_count: int) -> RosMessage:
    message_type = f"zed_{slot_count}/msg/ObjectsStamped"
    return deserialize_message(data, message_type, _make_definition(slot_count))


@cache
def _make_definition(slot_count: int) -> str:
    body_definition = _OBJECT_DEFINITION.format(2 * slot_count, 3 * slot_count)
    dependencies = {f"zed_{slot_count}/Object": body_definition}
    return join_definitions("std_msgs/Header header\nObject[] objects", dependencies)
