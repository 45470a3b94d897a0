"""Subscriptions that match their publishers' QoS, and the diagnosis of a topic with no messages."""

import difflib
from collections.abc import Callable, Collection
from typing import TypeVar

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from actrec_ros.core.errors import ErrorCode, InputError

LATCHED_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

# What these publish, such as markers and gestures, is never an input.
REPORTING_NODES = ("skeleton_node", "volume_node", "fusion_node")

_MessageT = TypeVar("_MessageT")


class MatchingSubscription:
    """A subscription that is reliable, unless a publisher offers only best effort.

    With `accepts_latched`, it is transient-local while every publisher is. `poll` must be called a
    few times a second, to follow the publishers as they come and go.
    """

    def __init__(
        self,
        node: Node,
        message_type: type,
        topic: str,
        callback: Callable[[_MessageT], None],
        depth: int,
        raw: bool = False,
        accepts_latched: bool = False,
    ) -> None:
        def subscribe(qos: QoSProfile) -> Subscription:
            return node.create_subscription(message_type, topic, callback, qos, raw=raw)

        self.topic: str = node.resolve_topic_name(topic)
        self._node = node
        self._accepts_latched = accepts_latched
        self._subscribe = subscribe
        self._qos = self._select_qos(QoSProfile(depth=depth))
        self._subscription = subscribe(self._qos)

    def poll(self) -> None:
        """Subscribe again if the publishers require another QoS."""
        qos = self._select_qos(self._qos)
        if qos is not self._qos:
            self.close()
            self._qos = qos
            self._subscription = self._subscribe(qos)

    def close(self) -> None:
        """Stop receiving."""
        self._node.destroy_subscription(self._subscription)

    def _select_qos(self, current: QoSProfile) -> QoSProfile:
        """Return the QoS that matches all publishers; `current` itself if it is that."""
        offers = [info.qos_profile for info in self._node.get_publishers_info_by_topic(self.topic)]
        reliability = ReliabilityPolicy.RELIABLE
        if any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers):
            reliability = ReliabilityPolicy.BEST_EFFORT
        durability = DurabilityPolicy.VOLATILE
        if self._accepts_latched and all(
            offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers
        ):
            durability = DurabilityPolicy.TRANSIENT_LOCAL
        if not offers or (reliability, durability) == (current.reliability, current.durability):
            return current
        return QoSProfile(depth=current.depth, reliability=reliability, durability=durability)


def resolve_topic(node: Node, topic: str) -> str:
    """Return `topic` with the node's namespace and remappings applied, or raise `InputError`."""
    try:
        return str(node.resolve_topic_name(topic))
    except (RuntimeError, ValueError):
        raise InputError(
            f"{topic!r} cannot be a topic: each part takes letters, digits and underscores, "
            "and does not start with a digit.",
            ErrorCode.INVALID_ARGUMENT,
        ) from None


def get_published_types(node: Node, topic: str) -> set[str]:
    """Return the message types that publishers offer on the resolved `topic`."""
    return {publisher.topic_type for publisher in node.get_publishers_info_by_topic(topic)}


def diagnose_missing_input(node: Node, topic: str, readable_types: Collection[str]) -> InputError:
    """Return the likely reason that nothing arrives on the resolved `topic`, with alternatives."""
    published_types = get_published_types(node, topic)
    if not published_types:
        code = ErrorCode.MISSING_TOPIC
        cause = "nothing publishes it (check the name, ROS_DOMAIN_ID and that the driver runs)"
    elif published_types.isdisjoint(readable_types):
        code = ErrorCode.UNSUPPORTED_FORMAT
        cause = f"it carries {', '.join(sorted(published_types))}, which this node cannot read"
    else:
        code = ErrorCode.INPUT_TIMEOUT
        cause = "it has a publisher, which sends nothing or whose messages are lost in transit"
    readable_topics = [
        name
        for name, types in node.get_topic_names_and_types()
        if name != topic
        and not set(types).isdisjoint(readable_types)
        and any(
            publisher.node_name not in (node.get_name(), *REPORTING_NODES)
            for publisher in node.get_publishers_info_by_topic(name)
        )
    ]
    similar_topics = difflib.get_close_matches(topic, readable_topics, n=5, cutoff=0)
    hint = f" Similar topics: {', '.join(similar_topics)}." if similar_topics else ""
    return InputError(f"No input on {topic}: {cause}.{hint}", code)
