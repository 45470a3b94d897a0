"""Events as a bag of `ActionLabel` messages."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.events import Event
from actrec_ros.core.support.files import atomic_write
from actrec_ros.core.tracks import Frame
from actrec_ros.io.messages.serialization import RosMessage
from actrec_ros.io.recording import Recording
from actrec_ros.skeleton.frames import SkeletonFrame

LABEL_TYPE = "actrec_ros/msg/ActionLabel"

# msg/ActionLabel.msg, which an installation without ROS does not have.
_LABEL_DEFINITION = """uint8 SIDE_UNKNOWN=0
uint8 SIDE_LEFT=1
uint8 SIDE_RIGHT=2
uint8 SIDE_BOTH=3
std_msgs/Header header
uint32 event_id
string person_id
string label
float32 confidence
uint8 side
builtin_interfaces/Time start
builtin_interfaces/Time end
bool has_position
geometry_msgs/Point position
string source
string[] other_labels
float32[] other_confidences
"""


def write_event_bag(
    path: Path,
    recording: Recording,
    frame_events: Iterable[tuple[Frame, Iterable[Event]]],
    fused: bool = False,
) -> None:
    """Write a new MCAP bag of what a launched node would publish for each (frame, events).

    Raises `InputError` if `path` exists or cannot be written.
    """
    if path.exists():
        raise InputError(
            f"{path}: this exists already; name a new directory for the bag.",
            ErrorCode.OUTPUT_EXISTS,
        )
    typestore = get_typestore(Stores.ROS2_HUMBLE)
    typestore.register(get_types_from_msg(_LABEL_DEFINITION, LABEL_TYPE))
    with (
        atomic_write(path) as temporary_path,
        Writer(temporary_path, version=8, storage_plugin=StoragePlugin.MCAP) as writer,
    ):
        topic = "/actrec/actions" if fused else f"/actrec/{recording.source}/actions"
        connection = writer.add_connection(topic, LABEL_TYPE, typestore=typestore)
        for frame, events in frame_events:
            for event in events:
                label = _make_label(typestore, event, frame, recording)
                data = typestore.serialize_cdr(label, LABEL_TYPE)
                writer.write(connection, max(frame.stamp_ns, 0), data)


def _make_label(
    typestore: Typestore, event: Event, frame: Frame, recording: Recording
) -> RosMessage:
    types: dict[str, RosMessage] = typestore.types

    def make_stamp(time: float) -> RosMessage:
        stamp_ns = frame.stamp_ns + round((time - frame.time) * 1e9)
        return types["builtin_interfaces/msg/Time"](*divmod(max(stamp_ns, 0), 10**9))

    return types[LABEL_TYPE](
        header=types["std_msgs/msg/Header"](
            make_stamp(event.time), _get_frame_id(frame, recording)
        ),
        event_id=event.event_id,
        person_id=event.person,
        label=event.action,
        confidence=event.confidence,
        side=int(event.side),
        start=make_stamp(event.start),
        end=make_stamp(event.end),
        has_position=event.position is not None,
        position=types["geometry_msgs/msg/Point"](*(event.position or (0.0, 0.0, 0.0))),
        source=event.source or recording.source,
        other_labels=[action for action, _ in event.runners_up],
        other_confidences=np.array([confidence for _, confidence in event.runners_up], np.float32),
    )


def _get_frame_id(frame: Frame, recording: Recording) -> str:
    """Return the TF frame of the positions in `frame`'s events."""
    if isinstance(frame, SkeletonFrame) and not recording.rig:
        return frame.view.frame_id if frame.view else frame.frame_id
    return recording.rig.frame_id if recording.rig else ""
