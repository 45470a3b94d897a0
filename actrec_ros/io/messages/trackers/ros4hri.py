"""ROS4HRI: a list of tracked bodies, and `Skeleton2D` and `Gesture` topics for each."""

import re
from typing import NamedTuple

import numpy as np

from actrec_ros.core.errors import InputError
from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.io.messages.serialization import deserialize_message, read_header
from actrec_ros.io.messages.trackers.frame_assembly import FrameAssembler
from actrec_ros.io.messages.trackers.raw_skeletons import RawSkeletons, check_person_count
from actrec_ros.skeleton.frames import HandShape
from actrec_ros.skeleton.layouts import LAYOUTS

IDS_TYPE = "hri_msgs/msg/IdsList"
SKELETON_2D_TYPE = "hri_msgs/msg/Skeleton2D"
GESTURE_TYPE = "hri_msgs/msg/Gesture"

_JOINTS = LAYOUTS["ros4hri"]
_MIN_CONFIDENCE = 0.3
_IDS_DEFINITION = "std_msgs/Header header\nstring[] ids"
_SKELETON_DEFINITION = f"std_msgs/Header header\nfloat32[{3 * len(_JOINTS)}] x_y_confidence"
_GESTURE_DEFINITION = "std_msgs/Header header\nuint8 gesture\nuint8 handedness"
_HUMBLE_GESTURE_DEFINITION = "std_msgs/Header header\nuint8 gesture"
_HAND_SHAPES = {
    7: HandShape.OTHER,  # CLOSED_FIST
    8: HandShape.OPEN_PALM,
    9: HandShape.POINTING,  # POINTING_UP
    10: HandShape.THUMB_DOWN,
    11: HandShape.THUMB_UP,
    12: HandShape.OTHER,  # VICTORY
    13: HandShape.OTHER,  # LOVE
}
_HAND_INDICES = {2: 0, 1: 1}  # from `handedness` LEFT and RIGHT
# hri_body_detect sends a gesture after the skeleton of the same image, so it applies to the next.
_MAX_HAND_SHAPE_AGE_NS = 300_000_000


class _HandReading(NamedTuple):
    stamp_ns: int
    hand_index: int
    shape: HandShape


def get_skeleton_topic(list_topic: str, person: str) -> str | None:
    """Return a body's `Skeleton2D` topic, or None if its id cannot be part of a topic name."""
    return _get_body_topic(list_topic, person, "skeleton2d")


def get_gesture_topic(list_topic: str, person: str) -> str | None:
    """Return a body's `Gesture` topic, or None if its id cannot be part of a topic name."""
    return _get_body_topic(list_topic, person, "gesture")


def _get_body_topic(list_topic: str, person: str, name: str) -> str | None:
    if not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9]){0,100}", person):
        return None
    return f"{list_topic.rpartition('/')[0]}/{person}/{name}"


class Ros4HriReader:
    """Joins the bodies' topics into frames. `tracked_ids` is the latest list of bodies."""

    def __init__(self) -> None:
        self.tracked_ids: list[str] = []
        self._assembler: FrameAssembler[tuple[str, FloatArray]] = FrameAssembler()
        self._hand_readings: dict[str, _HandReading] = {}

    def read(self, topic: str, message_type: str, data: bytes) -> list[RawSkeletons]:
        """Return the frames that a list, skeleton or gesture completes, or raise `InputError`."""
        if message_type == IDS_TYPE:
            return self._read_ids(data)
        person = topic.rpartition("/")[0].rpartition("/")[2]
        if message_type == GESTURE_TYPE:
            self._read_gesture(person, data)
            return []
        message = deserialize_message(data, SKELETON_2D_TYPE, _SKELETON_DEFINITION)
        stamp_ns, frame_id = read_header(message)
        with np.errstate(invalid="ignore"):  # a signalling NaN is a lost joint like any other
            values = message.x_y_confidence.astype(float).reshape(-1, 3)
        values[~(values[:, 2] >= _MIN_CONFIDENCE)] = np.nan
        self._assembler.add(person, stamp_ns, (frame_id, values))
        return self._pop_frames()

    def _read_ids(self, data: bytes) -> list[RawSkeletons]:
        message = deserialize_message(data, IDS_TYPE, _IDS_DEFINITION)
        check_person_count(len(message.ids))
        self.tracked_ids = message.ids
        self._assembler.expect_only(self.tracked_ids)
        frames = self._pop_frames()
        for person in self._hand_readings.keys() - set(self.tracked_ids):
            del self._hand_readings[person]
        if not self.tracked_ids:
            # The list's stamp need not be on the camera's clock.
            _, frame_id = read_header(message)
            frames.append(RawSkeletons(None, frame_id, (), _JOINTS, np.empty((0, len(_JOINTS), 2))))
        return frames

    def _read_gesture(self, person: str, data: bytes) -> None:
        try:
            message = deserialize_message(data, GESTURE_TYPE, _GESTURE_DEFINITION)
        except InputError:
            # This version has no hand shapes, so it is only checked for damage.
            deserialize_message(data, "hri_humble/msg/Gesture", _HUMBLE_GESTURE_DEFINITION)
            return
        self._hand_readings.pop(person, None)
        if message.gesture in _HAND_SHAPES and message.handedness in _HAND_INDICES:
            self._hand_readings[person] = _HandReading(
                read_header(message)[0],
                _HAND_INDICES[message.handedness],
                _HAND_SHAPES[message.gesture],
            )

    def _pop_frames(self) -> list[RawSkeletons]:
        frames = []
        for stamp_ns, bodies in self._assembler.pop_complete_frames():
            frame_ids, body_values = zip(*bodies.values(), strict=True)
            values = np.array(body_values)
            people = tuple(bodies)
            frames.append(
                RawSkeletons(
                    stamp_ns,
                    frame_ids[0],
                    people,
                    _JOINTS,
                    values[..., :2],
                    is_normalized=True,
                    confidences=values[..., 2],
                    hand_shapes=self._get_hand_shapes(people, stamp_ns),
                )
            )
        return frames

    def _get_hand_shapes(self, people: tuple[str, ...], stamp_ns: int) -> IntArray:
        shapes = np.full((len(people), 2), HandShape.UNKNOWN, np.uint8)
        for index, person in enumerate(people):
            reading = self._hand_readings.get(person)
            if reading and abs(stamp_ns - reading.stamp_ns) <= _MAX_HAND_SHAPE_AGE_NS:
                shapes[index, reading.hand_index] = reading.shape
        return shapes
