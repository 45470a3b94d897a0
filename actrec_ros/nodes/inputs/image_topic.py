"""A subscription to one camera's raw or compressed images, which counts the lost ones."""

import logging
import time
from collections.abc import Callable

from rclpy.node import Node
from rclpy.serialization import serialize_message
from rclpy.utilities import get_rmw_implementation_identifier
from sensor_msgs.msg import CompressedImage, Image

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.io.messages.images import COMPRESSED_IMAGE_TYPE, IMAGE_TYPE
from actrec_ros.io.messages.serialization import (
    RosMessage,
    deserialize_message,
    read_header,
)
from actrec_ros.io.messages.stamps import ZeroStampDetector
from actrec_ros.nodes.base.transport import get_large_image_advice
from actrec_ros.nodes.inputs.topics import (
    MatchingSubscription,
    diagnose_missing_input,
    get_published_types,
    resolve_topic,
)

IMAGE_TYPES = {IMAGE_TYPE: Image, COMPRESSED_IMAGE_TYPE: CompressedImage}

_MAX_INTERVAL_NS = 2 * 10**9  # A longer gap is a camera that stopped, not lost frames.
_INTERVALS_PER_CHECK = 50
_MAX_LOST_FRACTION = 0.05
# A subscriber that keeps only the newest image also misses some when the computer is busy.
_MAX_LOST_FRACTION_AT_DEPTH_1 = 0.5

logger = logging.getLogger(__name__)


class ImageTopic:
    """Calls `on_image` with each stamp in nanoseconds and its message.

    Up to `depth` images are queued; with 1, `on_image` always gets the newest. `poll` must be
    called a few times a second.

    Attributes:
        topic: The resolved topic.
        lost_count: How many images never arrived, as estimated from the stamps.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        on_image: Callable[[int, RosMessage], None],
        depth: int = 25,
    ) -> None:
        self.topic = resolve_topic(node, topic)
        self.lost_count = 0
        self._node = node
        self._unresolved_topic = topic
        self._on_image = on_image
        self._depth = depth
        self._processing_ns = 0.0
        self._last_arrival_s = time.monotonic()
        self._last_stamp_ns: int | None = None
        self._zero_stamps = ZeroStampDetector()
        self._intervals_ns: list[int] = []
        is_compressed = self.topic.endswith(("/compressed", "/mask"))
        default_type = COMPRESSED_IMAGE_TYPE if is_compressed else IMAGE_TYPE
        self._subscribe(self._find_published_type() or default_type)

    @property
    def idle_s(self) -> float:
        """The time since the last image arrived."""
        return time.monotonic() - self._last_arrival_s

    def diagnose_missing_input(self) -> InputError:
        """Return the likely reason that no image arrives."""
        return diagnose_missing_input(self._node, self.topic, IMAGE_TYPES)

    def poll(self) -> None:
        """Follow the publisher's type and reliability, and warn if images are being lost."""
        published_type = self._find_published_type()
        if published_type and published_type != self._type_name:
            self.close()
            self._subscribe(published_type)
        self._subscription.poll()
        if len(self._intervals_ns) >= _INTERVALS_PER_CHECK:
            self._count_lost_images()

    def close(self) -> None:
        """Stop receiving."""
        self._subscription.close()

    def _find_published_type(self) -> str | None:
        published_types = get_published_types(self._node, self.topic)
        return min(published_types.intersection(IMAGE_TYPES), default=None)

    def _subscribe(self, type_name: str) -> None:
        self._type_name = type_name
        # The first call generates code, for which the first images would otherwise wait.
        deserialize_message(serialize_message(IMAGE_TYPES[type_name]()), type_name)
        self._subscription = MatchingSubscription(
            self._node,
            IMAGE_TYPES[type_name],
            self._unresolved_topic,
            self._on_message,
            self._depth,
            raw=True,
        )

    def _on_message(self, data: bytes) -> None:
        self._last_arrival_s = time.monotonic()
        try:
            message = deserialize_message(memoryview(data), self._type_name)  # copies no pixels
        except InputError as error:
            log_warning(logger, error.code, "%s", error.with_prefix(self.topic))
            return
        stamp_ns, _ = read_header(message)
        if self._zero_stamps.is_unstamped(stamp_ns):
            text = "%s has no stamps, so the time of arrival is used."
            log_warning(logger, ErrorCode.INVALID_TIMESTAMPS, text, self.topic)
            stamp_ns = self._node.get_clock().now().nanoseconds
        interval_ns = 0 if self._last_stamp_ns is None else stamp_ns - self._last_stamp_ns
        # An image that a newer one replaced during processing was not lost in transit.
        min_interval_ns = 2 * self._processing_ns if self._depth == 1 else 0
        if min_interval_ns < interval_ns < _MAX_INTERVAL_NS:
            self._intervals_ns.append(interval_ns)
        self._last_stamp_ns = stamp_ns
        self._on_image(stamp_ns, message)
        self._processing_ns = 1e9 * self.idle_s

    def _count_lost_images(self) -> None:
        intervals_ns = sorted(self._intervals_ns)
        self._intervals_ns.clear()
        period_ns = intervals_ns[len(intervals_ns) // 4]
        gaps_ns = [interval_ns for interval_ns in intervals_ns if interval_ns > 1.75 * period_ns]
        lost_count = sum(round(gap_ns / period_ns) - 1 for gap_ns in gaps_ns)
        self.lost_count += lost_count
        lost_fraction = lost_count / (lost_count + len(intervals_ns))
        max_fraction = _MAX_LOST_FRACTION_AT_DEPTH_1 if self._depth == 1 else _MAX_LOST_FRACTION
        if lost_fraction > max_fraction:
            log_warning(
                logger,
                ErrorCode.LOST_FRAMES,
                "%s: going by the stamps, %d%% of the frames are lost in transit. %s "
                "Across a network, send masks from silhouette_node instead.",
                self.topic,
                100 * lost_fraction,
                get_large_image_advice(get_rmw_implementation_identifier()),
            )
