"""A client that follows which actions another node's model knows."""

import time
from collections.abc import Callable, Sequence

from rclpy.client import Client
from rclpy.node import Node
from rclpy.task import Future

from actrec_ros.srv import ListActions

_REQUEST_PERIOD_S = 2.0  # The list changes when the node is taught or loads another model.


class ActionListClient:
    """Calls `on_actions` with the actions of the node that publishes `topic`, repeatedly.

    `poll` must be called a few times a second.
    """

    def __init__(self, node: Node, topic: str, on_actions: Callable[[Sequence[str]], None]) -> None:
        self._node = node
        self._topic = node.resolve_topic_name(topic)
        self._on_actions = on_actions
        self._client: Client | None = None
        self._response: Future | None = None
        self._next_request_s = 0.0

    def poll(self) -> None:
        """Pass on a response that has arrived, and send the next request if it is due."""
        if self._response and self._response.done():
            self._on_actions(self._response.result().actions)
            self._response = None
        if time.monotonic() < self._next_request_s:
            return
        if self._client and self._client.service_is_ready():
            if self._response:
                self._client.remove_pending_request(self._response)
            self._response = self._client.call_async(ListActions.Request())
            self._next_request_s = time.monotonic() + _REQUEST_PERIOD_S
        else:
            self._connect()

    def close(self) -> None:
        """Destroy the client."""
        if self._client:
            self._node.destroy_client(self._client)
        self._client = None
        self._response = None

    def _connect(self) -> None:
        for publisher in self._node.get_publishers_info_by_topic(self._topic)[:1]:
            service = f"{publisher.node_namespace.rstrip('/')}/{publisher.node_name}/teach/list"
            is_discovered = service.startswith("/")  # Else the namespace is a placeholder.
            if is_discovered and not (self._client and self._client.srv_name == service):
                self.close()
                self._client = self._node.create_client(ListActions, service)
