"""The subscriptions that convert a tracker's topic, of any supported type, to skeleton frames."""

import logging
import time
from collections.abc import Callable, Mapping
from functools import partial
from importlib.util import find_spec

from rclpy.node import Node

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.support.limits import MAX_PEOPLE
from actrec_ros.io.messages.camera_info import CAMERA_INFO_TYPE, get_camera_info_topic
from actrec_ros.io.messages.camera_views import SKELETON_SOURCE_TYPE
from actrec_ros.io.messages.options import TrackerOptions
from actrec_ros.io.messages.trackers.generic import SKELETONS_TYPE
from actrec_ros.io.messages.trackers.markers import MARKERS_TOPIC, MARKERS_TYPE
from actrec_ros.io.messages.trackers.ros4hri import (
    GESTURE_TYPE,
    IDS_TYPE,
    SKELETON_2D_TYPE,
    get_gesture_topic,
    get_skeleton_topic,
)
from actrec_ros.io.messages.trackers.tracker import TRACKER_TYPES, TrackerReader
from actrec_ros.io.messages.transforms import TF_TYPE, TransformBuffer
from actrec_ros.nodes.inputs.health import INPUT_TIMEOUT_S
from actrec_ros.nodes.inputs.image_topic import IMAGE_TYPES
from actrec_ros.nodes.inputs.tf_listener import TfListener, import_message_class
from actrec_ros.nodes.inputs.topics import (
    REPORTING_NODES,
    MatchingSubscription,
    diagnose_missing_input,
    get_published_types,
    resolve_topic,
)
from actrec_ros.skeleton.frames import SkeletonFrame

_DEFAULT_QUEUE_DEPTH = 100
_QUEUE_DEPTHS = {
    TF_TYPE: 1000,  # Some trackers send a message for each joint.
    CAMERA_INFO_TYPE: 1,
    **dict.fromkeys(IMAGE_TYPES, 10),
}
_LATCHED_TYPES = (CAMERA_INFO_TYPE, SKELETON_SOURCE_TYPE)
_BODY_TIMEOUT_S = 5.0  # A ROS4HRI id may leave the list and return within this time.

logger = logging.getLogger(__name__)


class TrackerInput:
    """Calls `on_frame` with each frame. `poll` must be called a few times a second.

    For 2D skeletons it also subscribes to `depth_topic`, and to `camera_info_topic` or else to the
    `CameraInfo` that it finds. `poll` and the callbacks raise `InputError` for bad input, and can
    continue afterwards.

    Attributes:
        topic: The tracker's resolved topic.
        type_name: Its type, one of `TRACKER_TYPES`, or empty until that is known.
        dropped_count: How many messages could not be read, or transformed to the fixed frame.
        reader: The reader of all these messages.
    """

    def __init__(
        self,
        node: Node,
        options: TrackerOptions,
        on_frame: Callable[[SkeletonFrame], None],
        camera_info_topic: str = "",
        depth_topic: str = "",
    ) -> None:
        self.topic = resolve_topic(node, options.topic or MARKERS_TOPIC)
        self.type_name = ""
        self.dropped_count = 0
        self.reader = TrackerReader(options, TransformBuffer())
        self._node = node
        self._options = options
        self._on_frame = on_frame
        self._camera_info_topic = camera_info_topic and resolve_topic(node, camera_info_topic)
        self._depth_topic = depth_topic and resolve_topic(node, depth_topic)
        self._source_topic = f"{self.topic}/source"
        self._subscriptions: dict[tuple[str, str], MatchingSubscription] = {}
        self._last_message_s: dict[str, float] = {}
        self._body_listed_s: dict[str, float] = {}
        self._has_3d_input = False
        self._first_2d_frame_s: float | None = None
        self._tf_listener: TfListener | None = None
        self._has_tf_package = find_spec("tf2_msgs") is not None
        if self.topic.endswith(f"/{MARKERS_TOPIC}"):  # Subscribed in time for a bag's first frame.
            self.type_name = MARKERS_TYPE
        self._update_tf_listener()
        self._update_subscriptions()

    @property
    def is_ros4hri(self) -> bool:
        """Whether the people's ids are those under `/humans/bodies`."""
        return self.type_name in (IDS_TYPE, SKELETON_2D_TYPE)

    @property
    def has_source(self) -> bool:
        """Whether a publisher of `SkeletonSource`, such as `pose_node`, describes the skeletons."""
        is_subscribed = (self._source_topic, SKELETON_SOURCE_TYPE) in self._subscriptions
        return is_subscribed and self._source_topic in self._last_message_s

    def poll(self) -> None:
        """Find the topic's type, and follow publishers, bodies and cameras as they come and go."""
        published_types = get_published_types(self._node, self.topic).intersection(TRACKER_TYPES)
        if published_types and self.type_name not in published_types:
            import_message_class(min(published_types), f"Reading {self.topic}")
            self.type_name = min(published_types)
            self._body_listed_s.clear()
            self._has_3d_input = False
        self._update_subscriptions()
        for subscription in self._subscriptions.values():
            subscription.poll()
        self._update_tf_listener()
        if self._tf_listener:
            self._tf_listener.poll()

    def diagnose_camera_topics(self) -> InputError | None:
        """Return why `camera_info_topic` or `depth_topic` gives nothing for 2D skeletons."""
        if self._first_2d_frame_s is None or self._has_3d_input:
            return None
        now_s = time.monotonic()
        for topic, readable_types, is_stream in (
            (self._camera_info_topic, [CAMERA_INFO_TYPE], False),
            (self._depth_topic, list(IMAGE_TYPES), True),
        ):
            last_s = self._last_message_s.get(topic, self._first_2d_frame_s)
            is_required = is_stream or topic not in self._last_message_s
            if topic and is_required and now_s - last_s > INPUT_TIMEOUT_S:
                return diagnose_missing_input(self._node, topic, readable_types)
        return None

    def close(self) -> None:
        """Stop receiving."""
        self._set_subscriptions({})
        self._stop_tf_listener()

    def _update_subscriptions(self) -> None:
        topics = {**self._select_camera_topics(), **self._select_body_topics()}
        if self.type_name:
            topics[self.topic] = self.type_name
        self._set_subscriptions(topics)

    def _set_subscriptions(self, types_by_topic: Mapping[str, str]) -> None:
        """Make the subscriptions exactly these; new ones are created, and so served, in order."""
        for key in self._subscriptions.keys() - types_by_topic.items():
            self._subscriptions.pop(key).close()
        for topic, type_name in types_by_topic.items():
            if (topic, type_name) not in self._subscriptions:
                self._subscriptions[topic, type_name] = MatchingSubscription(
                    self._node,
                    import_message_class(type_name, f"Reading {topic}"),
                    topic,
                    partial(self._on_message, topic, type_name),
                    _QUEUE_DEPTHS.get(type_name, _DEFAULT_QUEUE_DEPTH),
                    raw=True,
                    accepts_latched=type_name in _LATCHED_TYPES,
                )

    def _select_camera_topics(self) -> dict[str, str]:
        """Return the types, by topic, of the messages that describe the camera."""
        topics = {}
        if self.type_name == SKELETONS_TYPE and self._node.count_publishers(self._source_topic):
            topics[self._source_topic] = SKELETON_SOURCE_TYPE
        if self._has_3d_input:
            return topics
        if self._depth_topic:
            image_types = get_published_types(self._node, self._depth_topic) & IMAGE_TYPES.keys()
            topics[self._depth_topic] = min(image_types, default=next(iter(IMAGE_TYPES)))
        if self._camera_info_topic:
            topics[self._camera_info_topic] = CAMERA_INFO_TYPE
        elif self.reader.cameras.image_topic:
            topics[get_camera_info_topic(self.reader.cameras.image_topic)] = CAMERA_INFO_TYPE
        else:  # One message from each camera; the reader selects by the skeletons' frame_id.
            for topic, type_names in self._node.get_topic_names_and_types():
                if type_names == [CAMERA_INFO_TYPE] and topic not in self._last_message_s:
                    topics[topic] = CAMERA_INFO_TYPE
        return topics

    def _select_body_topics(self) -> dict[str, str]:
        """Return the types, by topic, of the messages of ROS4HRI's recently listed bodies."""
        if not self.is_ros4hri:
            return {}
        now_s = time.monotonic()
        for body_id in self.reader.ros4hri.tracked_ids:
            self._body_listed_s.pop(body_id, None)
            self._body_listed_s[body_id] = now_s
        self._body_listed_s = {
            body_id: listed_s
            for body_id, listed_s in list(self._body_listed_s.items())[-MAX_PEOPLE:]
            if now_s - listed_s <= _BODY_TIMEOUT_S
        }
        topics = {}
        for body_id in self._body_listed_s:
            skeleton_topic = get_skeleton_topic(self.topic, body_id)
            gesture_topic = get_gesture_topic(self.topic, body_id)
            if not (skeleton_topic and gesture_topic):
                text = "%s: a body's id cannot be part of a topic's name."
                log_warning(logger, ErrorCode.INVALID_MESSAGE, text, self.topic)
                continue
            topics[skeleton_topic] = SKELETON_2D_TYPE
            if self._is_published_by_tracker(gesture_topic):
                topics[gesture_topic] = GESTURE_TYPE
        return topics

    def _is_published_by_tracker(self, topic: str) -> bool:
        """Return False if this package publishes `topic` too: its output must not be fed back."""
        names = {info.node_name for info in self._node.get_publishers_info_by_topic(topic)}
        return bool(names) and names.isdisjoint((self._node.get_name(), *REPORTING_NODES))

    def _on_message(self, topic: str, type_name: str, data: bytes) -> None:
        if type_name not in (SKELETON_2D_TYPE, GESTURE_TYPE):  # whose topics are unbounded
            self._last_message_s[topic] = time.monotonic()
        arrival_ns = self._node.get_clock().now().nanoseconds
        try:
            frames = self.reader.read(topic, type_name, data, arrival_ns)
        except InputError:
            self.dropped_count += 1
            raise
        for frame in frames:
            if frame.people:
                self._has_3d_input = not self.reader.is_2d
                if self.reader.is_2d and self._first_2d_frame_s is None:
                    self._first_2d_frame_s = time.monotonic()
            self._on_frame(frame)
        has_new_body = type_name == IDS_TYPE and not (
            self._body_listed_s.keys() >= set(self.reader.ros4hri.tracked_ids)
        )
        if has_new_body or type_name == SKELETON_SOURCE_TYPE:
            self._update_subscriptions()

    def _update_tf_listener(self) -> None:
        """Listen to TF for the sensor's pose, which 2D input needs only with intrinsics."""
        is_required = self._options.fixed_frame or self.type_name == TF_TYPE
        is_useful = self._has_tf_package and (
            not self.reader.is_2d or self.reader.cameras.has_camera
        )
        if not (is_required or is_useful):
            self._stop_tf_listener()
        elif not self._tf_listener:
            reads_tf = self.topic == self._node.resolve_topic_name("/tf")
            self._tf_listener = TfListener(self._node, self.reader.transforms, static_only=reads_tf)

    def _stop_tf_listener(self) -> None:
        if self._tf_listener:
            self._tf_listener.close()
            self._tf_listener = None
