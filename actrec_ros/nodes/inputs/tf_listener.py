"""Subscriptions to TF, and the import of message packages that may not be installed."""

import importlib
from functools import partial

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.io.messages.transforms import TF_TYPE, TransformBuffer, read_transforms
from actrec_ros.nodes.inputs.topics import MatchingSubscription

STATIC_TF_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def import_message_class(type_name: str, purpose: str) -> type:
    """Return the class of a type such as `zed_msgs/msg/Object`.

    Raises an `InputError` that starts with `purpose` if its package is not installed.
    """
    package, _, name = type_name.split("/")
    try:
        message_class: type = getattr(importlib.import_module(f"{package}.msg"), name)
    except (ImportError, AttributeError):
        raise InputError(
            f"{purpose} needs the package {package}, which is missing. "
            "Install it, source its workspace and start again.",
            ErrorCode.MISSING_PACKAGE,
        ) from None
    return message_class


class TfListener:
    """Fills `buffer` from `/tf` and `/tf_static`. Raises `InputError` without tf2_msgs."""

    def __init__(self, node: Node, buffer: TransformBuffer, static_only: bool = False) -> None:
        message_class = import_message_class(TF_TYPE, "Reading TF")
        self.buffer = buffer
        self._node = node
        self._static_subscription = node.create_subscription(
            message_class, "/tf_static", partial(self._on_message, True), STATIC_TF_QOS, raw=True
        )
        self._dynamic_subscription = None
        if not static_only:
            self._dynamic_subscription = MatchingSubscription(
                node, message_class, "/tf", partial(self._on_message, False), 100, raw=True
            )

    def poll(self) -> None:
        """Follow the publishers of `/tf` as they come and go."""
        if self._dynamic_subscription:
            self._dynamic_subscription.poll()

    def close(self) -> None:
        """Stop receiving."""
        self._node.destroy_subscription(self._static_subscription)
        if self._dynamic_subscription:
            self._dynamic_subscription.close()

    def _on_message(self, is_static: bool, data: bytes) -> None:
        self.buffer.add(read_transforms(data), is_static)
