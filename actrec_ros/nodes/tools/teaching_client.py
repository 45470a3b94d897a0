"""A client of a running node's teaching and correction services."""

import time
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.srv import (
    CorrectEvent,
    FinishTake,
    ForgetAction,
    ListActions,
    ListCorrections,
    StartTake,
    TeachLabels,
    UndoCorrection,
)

_SERVICES = {
    "start": (StartTake, "teach/start"),
    "start_either_hand": (StartTake, "teach/start_either_hand"),
    "finish": (FinishTake, "teach/finish"),
    "review": (FinishTake, "teach/review"),
    "keep": (Trigger, "teach/keep"),
    "cancel": (Trigger, "teach/cancel"),
    "forget": (ForgetAction, "teach/forget"),
    "list": (ListActions, "teach/list"),
    "labels": (TeachLabels, "teach/labels"),
    "correct": (CorrectEvent, "correct_event"),
    "corrections": (ListCorrections, "list_corrections"),
    "undo": (UndoCorrection, "undo_correction"),
}
_DISCOVERY_TIMEOUT_S = 10.0
_FURTHER_DISCOVERY_S = 1.0  # after the first match, for other nodes that match too
_SERVICE_LOSS_TIMEOUT_S = 5.0
_POLL_PERIOD_S = 0.1


class TeachingClient:
    """Connects to the only teachable node whose full name contains `name_pattern`.

    Raises `InputError` if there is none, or more than one.
    """

    def __init__(self, node: Node, name_pattern: str = "") -> None:
        self._node = node
        self.name = self._find_node(name_pattern)
        self._clients = {
            operation: node.create_client(service_type, f"{self.name}/{service}")
            for operation, (service_type, service) in _SERVICES.items()
        }

    def call(self, operation: str, **fields: object) -> Any:
        """Return the response of the service `operation`, however long the node trains.

        Raises `InputError` if the node refuses the request or has stopped.
        """
        client = self._clients[operation]
        unavailable_error = InputError(
            f"{self.name}: the node does not answer; has it stopped?", ErrorCode.NODE_UNAVAILABLE
        )
        if not client.wait_for_service(_DISCOVERY_TIMEOUT_S):
            raise unavailable_error
        future = client.call_async(client.srv_type.Request(**fields))
        while not future.done():
            self._node.executor.spin_once(_POLL_PERIOD_S)
            if not future.done() and not client.wait_for_service(_SERVICE_LOSS_TIMEOUT_S):
                raise unavailable_error
        response = future.result()
        if not getattr(response, "success", True):
            raise InputError(f"{self.name}: {response.message}", ErrorCode.INVALID_STATE)
        return response

    def _find_node(self, name_pattern: str) -> str:
        deadline_s = time.monotonic() + _DISCOVERY_TIMEOUT_S
        while True:
            node_names: list[str] = [
                service.removesuffix("/teach/start")
                for service, _ in self._node.get_service_names_and_types()
                if service.endswith("/teach/start")
            ]
            if name_pattern in node_names:
                return name_pattern
            matches = [name for name in node_names if name_pattern in name]
            if matches:
                deadline_s = min(deadline_s, time.monotonic() + _FURTHER_DISCOVERY_S)
            if time.monotonic() > deadline_s:
                break
            time.sleep(_POLL_PERIOD_S)
        if len(matches) == 1:
            return matches[0]
        if not node_names:
            message = "no skeleton_node or volume_node is running in this ROS domain."
            raise InputError(message, ErrorCode.NODE_UNAVAILABLE)
        choices = ", ".join(f"--node {name}" for name in sorted(node_names))
        raise InputError(
            f"select the node to teach, with one of: {choices}", ErrorCode.AMBIGUOUS_INPUT
        )
