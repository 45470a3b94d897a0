"""The subscriptions that group several cameras' images into synchronised frames."""

import functools
import logging
import time
from collections import deque
from collections.abc import Callable, Mapping

from rclpy.node import Node

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.io.messages.images import decode_image
from actrec_ros.io.messages.serialization import RosMessage
from actrec_ros.nodes.inputs.image_topic import ImageTopic
from actrec_ros.volume.frames import CameraFrames
from actrec_ros.volume.sync import FrameGroup, FrameGrouper

_MAX_BACKLOG = 25

logger = logging.getLogger(__name__)


class CameraInput:
    """Calls `on_frames` with each group of images. `poll` must be called a few times a second.

    A busy node receives everything that has arrived before it processes a group. If it falls
    behind, it therefore drops its oldest whole groups, where the middleware would drop single
    images from any group. With `is_due`, only the newest group is kept, and it is decoded only if
    `is_due` accepts its time.

    Attributes:
        topics: Each camera's subscription.
        grouper: Each camera's state and counts.
        decoding_errors: Why a camera's last image could not be decoded, by camera name.
        dropped_count: How many groups were dropped because the node was behind.
    """

    def __init__(
        self,
        node: Node,
        topics: Mapping[str, str],
        on_frames: Callable[[CameraFrames], None],
        is_due: Callable[[float], bool] | None = None,
    ) -> None:
        self.topics: dict[str, ImageTopic] = {}
        self.grouper: FrameGrouper[RosMessage] = FrameGrouper(topics)
        self.decoding_errors: dict[str, InputError] = {}
        self.dropped_count = 0
        self._node = node
        self._on_frames = on_frames
        self._is_due = is_due
        self._backlog: deque[FrameGroup[RosMessage]] = deque(maxlen=1 if is_due else None)
        self._origin_ns: int | None = None
        self._has_new_image = False
        self._deferral_count = 0
        self._defer_until_s = 0.0
        self._backlog_guard = node.create_guard_condition(self._on_backlog)
        try:
            for name, topic in topics.items():
                self.topics[name] = ImageTopic(node, topic, functools.partial(self._on_image, name))
        except InputError:
            self.close()
            raise

    def poll(self) -> None:
        """Follow the publishers as they come and go."""
        for topic in self.topics.values():
            topic.poll()

    def close(self) -> None:
        """Stop receiving."""
        for topic in self.topics.values():
            topic.close()
        self._backlog.clear()
        self._node.destroy_guard_condition(self._backlog_guard)

    def _on_image(self, camera_name: str, stamp_ns: int, message: RosMessage) -> None:
        self._has_new_image = True
        self._backlog.extend(self.grouper.add(camera_name, stamp_ns, message))
        while len(self._backlog) > _MAX_BACKLOG:
            self._backlog.popleft()
            self.dropped_count += 1
            log_warning(
                logger,
                ErrorCode.OVERLOADED,
                "The cameras are faster than this node, so it drops the oldest frames. Lower their "
                "rate or size, raise voxel_size, or send masks from silhouette_node.",
            )
        if self._backlog:
            self._backlog_guard.trigger()

    def _on_backlog(self) -> None:
        if not self._backlog:
            return
        # The executor delivers one image per camera between calls, so defer until none is left.
        has_new_image = self._has_new_image
        self._has_new_image = False
        start_s = time.monotonic()
        if has_new_image and start_s < self._defer_until_s and self._deferral_count < _MAX_BACKLOG:
            self._deferral_count += 1
            self._backlog_guard.trigger()
            return
        self._process_oldest_group()
        end_s = time.monotonic()
        self._deferral_count = 0
        self._defer_until_s = end_s + (end_s - start_s)

    def _process_oldest_group(self) -> None:
        stamp_ns, messages = self._backlog.popleft()
        if self._backlog:
            self._backlog_guard.trigger()
        if self._origin_ns is None:
            self._origin_ns = stamp_ns
        time_s = (stamp_ns - self._origin_ns) / 1e9
        if self._is_due and not self._is_due(time_s):
            return
        images = {}
        for name, message in messages.items():
            try:
                images[name] = decode_image(message)
                self.decoding_errors.pop(name, None)
            except InputError as error:
                self.decoding_errors[name] = error
                log_warning(logger, error.code, "%s", make_exclusion_error(name, error))
        if images:
            self._on_frames(CameraFrames(time_s, images, stamp_ns))


def make_exclusion_error(camera_name: str, cause: InputError) -> InputError:
    """Return the error that says that a camera is not used because of `cause`."""
    return cause.with_prefix(f"Camera {camera_name} is left out")
