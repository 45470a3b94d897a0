"""Publishing a recording's frames on the topics that its sensor would use."""

import heapq
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, zip_longest
from operator import attrgetter
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from rclpy.duration import Duration
from rclpy.exceptions import NameValidationException
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.geometry.rig import Camera, Rig
from actrec_ros.io.messages.serialization import serialize_image
from actrec_ros.io.messages.trackers.markers import (
    MARKER_IDS_PER_BODY,
    MARKERS_TOPIC,
    MarkerTemplate,
)
from actrec_ros.io.messages.transforms import TF_TYPE
from actrec_ros.io.recording import CameraRecording, Recording, SkeletonRecording
from actrec_ros.msg import SkeletonArray
from actrec_ros.nodes.inputs.tf_listener import STATIC_TF_QOS, import_message_class
from actrec_ros.nodes.outputs.skeleton_messages import make_skeleton_array
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.skeleton.joints import rename_feet_to_ankles
from actrec_ros.skeleton.layouts import LAYOUTS
from actrec_ros.volume.frames import CameraFrames

logger = logging.getLogger(__name__)

_MARKER_JOINT_INDICES = {joint: index for index, joint in enumerate(LAYOUTS["azure_kinect"])}
_SENSOR_FRAME = "depth_camera_link"
_SKELETON_QUEUE_DEPTH = 1000
_IMAGE_QUEUE_DEPTH = 25
_BACKGROUND_INTERVAL_S = 0.1
_MAX_PAUSE_S = 30.0  # so that one outlying stamp does not stall the replay
# A subscriber learns of a match a moment after the publisher, and misses what is sent sooner.
_MATCH_DELAY_S = 0.3


class _Timed(Protocol):
    @property
    def time(self) -> float: ...


_TimedT = TypeVar("_TimedT", bound=_Timed)


class TimedImage(NamedTuple):
    """One of a video's images: `(h, w, 3)` BGR or `(h, w)` grey."""

    time: float
    pixels: ImageArray


class SensorPublisher(Generic[_TimedT]):
    """Publishes frames reliably. Their stamps count from `origin_ns`, at first its creation."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.publishers: dict[str, Publisher] = {}
        self.origin_ns: int = node.get_clock().now().nanoseconds

    def publish(self, frame: _TimedT) -> None:
        """Send one frame now, stamped `frame.time` after `origin_ns`."""
        raise NotImplementedError

    def wait_for_subscribers(self, timeout_s: float, grace_period_s: float = 5.0) -> list[str]:
        """Wait until every topic has a subscriber, and return those that still have none.

        Once any has one, the wait ends after `grace_period_s`: a node may use only some cameras.
        """
        deadline_s = time.monotonic() + timeout_s
        while True:
            unmatched = [
                publisher.topic_name
                for publisher in self.publishers.values()
                if not publisher.get_subscription_count()
            ]
            if len(unmatched) < len(self.publishers):
                deadline_s = min(deadline_s, time.monotonic() + grace_period_s)
            if not unmatched or time.monotonic() >= deadline_s:
                time.sleep(_MATCH_DELAY_S)
                return unmatched
            time.sleep(0.05)

    def wait_until_received(self, timeout_s: float = 10.0) -> None:
        """Wait for the subscribers to acknowledge all that was sent."""
        for publisher in self.publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=timeout_s))

    def _create_publisher(
        self, message_class: type, topic: str, qos: QoSProfile | int
    ) -> Publisher:
        try:
            return self.node.create_publisher(message_class, topic, qos)
        except NameValidationException:
            message = f"{topic!r} is not a valid topic name."
            raise InputError(message, ErrorCode.INVALID_ARGUMENT) from None

    def _get_stamp_ns(self, time_s: float) -> int:
        return self.origin_ns + round(time_s * 1e9)

    def _make_header(self, time_s: float, frame_id: str) -> Header:
        seconds, nanoseconds = divmod(self._get_stamp_ns(time_s), 10**9)
        return Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=frame_id)


class SkeletonPublisher(SensorPublisher[SkeletonFrame]):
    """Sends an Azure Kinect's `MarkerArray` if that can carry frames like `sample`.

    2D points, ids that are not numbers and other joints are sent as a `SkeletonArray`.
    """

    def __init__(self, node: Node, sample: SkeletonFrame, topic: str = MARKERS_TOPIC) -> None:
        super().__init__(node)
        self._uses_markers = (
            sample.points.shape[2] == 3
            and _MARKER_JOINT_INDICES.keys() >= set(sample.joints)
            and all(map(_is_marker_body_id, sample.people))
        )
        message_class = MarkerArray if self._uses_markers else SkeletonArray
        self.publishers["skeletons"] = self._create_publisher(
            message_class, topic, _SKELETON_QUEUE_DEPTH
        )

    def publish(self, frame: SkeletonFrame) -> None:
        """Send one frame now."""
        header = self._make_header(frame.time, frame.frame_id or _SENSOR_FRAME)
        make_message = _serialize_markers if self._uses_markers else make_skeleton_array
        self.publishers["skeletons"].publish(make_message(frame, header))


class RigPublisher(SensorPublisher[CameraFrames]):
    """Sends `<camera>/image_raw` and `<camera>/camera_info`, and the poses as static TF."""

    def __init__(self, node: Node, rig: Rig, topic: str = "image_raw") -> None:
        super().__init__(node)
        self.infos: dict[str, tuple[Publisher, CameraInfo]] = {}
        for camera in rig.cameras:
            self.publishers[camera.name] = self._create_publisher(
                Image, f"{camera.name}/{topic}", _IMAGE_QUEUE_DEPTH
            )
            info_publisher = self._create_publisher(CameraInfo, f"{camera.name}/camera_info", 1)
            self.infos[camera.name] = (info_publisher, _make_camera_info(camera))
        with suppress(InputError):  # without tf2_msgs, no node on this computer can subscribe
            tf_message_class = import_message_class(TF_TYPE, "TF")
            header = self._make_header(0.0, rig.frame_id)
            transforms = [_make_camera_transform(camera, header) for camera in rig.cameras]
            tf_publisher = self._create_publisher(tf_message_class, "/tf_static", STATIC_TF_QOS)
            tf_publisher.publish(tf_message_class(transforms=transforms))

    def publish(self, frame: CameraFrames) -> None:
        """Send one frame's images now."""
        for name, image in frame.images.items():
            frame_id = _get_optical_frame(name)
            info_publisher, info = self.infos[name]
            info.header = self._make_header(frame.time, frame_id)
            info_publisher.publish(info)
            pixels = (image != 0).astype(np.uint8) * np.uint8(255) if image.ndim == 2 else image
            data = serialize_image(pixels, self._get_stamp_ns(frame.time), frame_id)
            self.publishers[name].publish(data)


class VideoPublisher(SensorPublisher[TimedImage | SkeletonFrame]):
    """Sends a video's images as a camera would, and its skeletons as a tracker would."""

    def __init__(self, node: Node, recording: SkeletonRecording, topic: str = "") -> None:
        super().__init__(node)
        self._recording = recording
        self.publishers = {
            "images": self._create_publisher(Image, topic or "image_raw", _IMAGE_QUEUE_DEPTH),
            "skeletons": self._create_publisher(
                SkeletonArray, MARKERS_TOPIC, _SKELETON_QUEUE_DEPTH
            ),
        }

    def wait_for_subscribers(self, timeout_s: float, grace_period_s: float = 0.0) -> list[str]:
        """Wait until either topic has a subscriber, and return both if neither has."""
        unmatched = super().wait_for_subscribers(timeout_s, grace_period_s)
        return unmatched if len(unmatched) == len(self.publishers) else []

    def read_frames(self) -> Iterator[TimedImage | SkeletonFrame]:
        """Yield the images, and the skeletons only for a subscriber, as they need the networks."""
        images = (TimedImage(*timed_image) for timed_image in self._recording.read_images())
        if not self.publishers["skeletons"].get_subscription_count():
            return images
        return heapq.merge(images, self._recording.frames(), key=attrgetter("time"))

    def publish(self, frame: TimedImage | SkeletonFrame) -> None:
        """Send one image or frame now."""
        frame_id = _get_optical_frame("camera")
        if isinstance(frame, TimedImage):
            data = serialize_image(frame.pixels, self._get_stamp_ns(frame.time), frame_id)
            self.publishers["images"].publish(data)
        else:
            header = self._make_header(frame.time, frame_id)
            self.publishers["skeletons"].publish(make_skeleton_array(frame, header))


def replay_recording(
    node: Node,
    recording: Recording,
    *,
    topic: str = "",
    rate: float = 1.0,
    loop: bool = False,
    wait_s: float = 30.0,
) -> None:
    """Publish a recording at `rate` times its speed. As with a bag, each loop repeats the stamps.

    Raises `InputError` if `topic` is invalid, or skeletons have no person.
    """

    def play(
        sensor: SensorPublisher[_TimedT], read_frames: Callable[[], Iterable[_TimedT]]
    ) -> None:
        if unmatched := sensor.wait_for_subscribers(wait_s):
            message = "Nobody subscribes to %s; playing anyway."
            log_warning(logger, ErrorCode.MISSING_TOPIC, message, ", ".join(unmatched))
        has_origin = False
        while True:
            for frame in pace_frames(read_frames(), rate):
                if not has_origin:
                    sensor.origin_ns = node.get_clock().now().nanoseconds - round(frame.time * 1e9)
                    has_origin = True
                sensor.publish(frame)
            if not loop:
                return sensor.wait_until_received()

    if isinstance(recording, CameraRecording):
        background_frames = _make_background_frames(recording)
        rig_publisher = RigPublisher(node, recording.rig, topic or "image_raw")
        play(rig_publisher, lambda: chain(background_frames, recording.frames()))
    elif recording.has_images:
        video_publisher = VideoPublisher(node, recording, topic)
        play(video_publisher, video_publisher.read_frames)
    elif sample := next((frame for frame in recording.frames() if frame.people), None):
        play(SkeletonPublisher(node, sample, topic or MARKERS_TOPIC), recording.frames)
    else:
        message = f"{recording.path}: there is nobody in this recording."
        raise InputError(message, ErrorCode.NO_PERSON)


def pace_frames(frames: Iterable[_TimedT], rate: float = 1.0) -> Iterator[_TimedT]:
    """Yield each frame when its `time` is due, at `rate` times real time."""
    due_s = 0.0
    previous_time = None
    for frame in frames:
        if previous_time is None:
            due_s = time.monotonic()
        else:
            due_s += min(max(0.0, frame.time - previous_time), _MAX_PAUSE_S) / rate
        previous_time = frame.time
        if (remaining_s := due_s - time.monotonic()) > 0:
            time.sleep(remaining_s)
        yield frame


def create_marker_array(frame: SkeletonFrame, header: Header) -> MarkerArray:
    """Return 3D skeletons as an Azure Kinect sends them, without the lost joints.

    Raises `InputError` if a person's id is not a number.
    """
    return deserialize_message(_serialize_markers(frame, header), MarkerArray)


def _serialize_markers(frame: SkeletonFrame, header: Header) -> bytes:
    for person in frame.people:
        if not _is_marker_body_id(person):
            raise InputError(
                f"person {person!r}: give everyone numbers, or everyone names.",
                ErrorCode.INVALID_TABLE,
            )
    joints = rename_feet_to_ankles(frame.joints)
    joint_indices = np.array([_MARKER_JOINT_INDICES.get(joint, -1) for joint in joints], int)
    body_ids = np.array([int(person) for person in frame.people], int)
    is_sent = np.isfinite(frame.points).all(axis=2) & (joint_indices >= 0)
    if not is_sent.any():  # unlike an empty message, this one has a stamp
        marker = Marker(header=header, action=Marker.DELETEALL)
        return bytes(serialize_message(MarkerArray(markers=[marker])))
    ids = (MARKER_IDS_PER_BODY * body_ids[:, None] + joint_indices)[is_sent]
    template = _get_marker_template(len(ids), header.frame_id)
    return template.fill(header.stamp.sec, header.stamp.nanosec, ids, frame.points[is_sent])


@lru_cache(maxsize=256)
def _get_marker_template(marker_count: int, frame_id: str) -> MarkerTemplate:
    """Building and serialising `Marker` objects for each frame takes 30 times as long."""
    marker = Marker(header=Header(frame_id=frame_id), type=Marker.SPHERE)
    marker.scale = Vector3(x=0.05, y=0.05, z=0.05)
    marker.color.g = 1.0
    marker.color.a = 1.0
    marker.lifetime.nanosec = 250_000_000
    return MarkerTemplate(serialize_message(MarkerArray(markers=[marker] * marker_count)))


def _is_marker_body_id(person: str) -> bool:
    return person.isdecimal() and len(person) < 8 and person == str(int(person))


def _make_background_frames(recording: CameraRecording) -> list[CameraFrames]:
    """Return the images of the empty room as frames that precede the recording's first."""
    backgrounds = recording.backgrounds or {}
    groups = list(zip_longest(*backgrounds.values()))
    return [
        CameraFrames(
            (index - len(groups)) * _BACKGROUND_INTERVAL_S,
            {
                name: image
                for name, image in zip(backgrounds, group, strict=True)
                if image is not None
            },
        )
        for index, group in enumerate(groups)
    ]


def _get_optical_frame(camera_name: str) -> str:
    return f"{camera_name}_optical_frame"


def _make_camera_info(camera: Camera) -> CameraInfo:
    return CameraInfo(
        width=int(camera.width),
        height=int(camera.height),
        distortion_model=camera.distortion_model,
        d=camera.distortion.tolist(),
        k=camera.matrix.ravel().tolist(),
        r=np.eye(3).ravel().tolist(),
        p=np.c_[camera.matrix, np.zeros(3)].ravel().tolist(),
    )


def _make_camera_transform(camera: Camera, header: Header) -> TransformStamped:
    transform = Transform(
        translation=Vector3(**dict(zip("xyz", camera.position.tolist(), strict=True))),
        rotation=Quaternion(**dict(zip("xyzw", camera.orientation.tolist(), strict=True))),
    )
    frame_id = _get_optical_frame(camera.name)
    return TransformStamped(header=header, child_frame_id=frame_id, transform=transform)
