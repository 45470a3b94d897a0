"""Running a node as a process: start-up, the executor loop and a clean exit."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Callable

import rclpy
from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import TransitionCallbackReturn
from rclpy.logging import get_logger
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from actrec_ros.nodes.base.lifecycle_node import ManagedNode
from actrec_ros.nodes.base.logs import log_exception
from actrec_ros.nodes.base.parameters import SettingsT
from actrec_ros.nodes.base.transport import get_large_image_environment

_STOP_TIMEOUT_S = 1.0
_DRAIN_S = 0.05
_START_FAILURE_STATUS = 2

logger = logging.getLogger(__name__)


def run_node(create_node: Callable[[], ManagedNode[SettingsT]]) -> None:
    """Run a node until SIGINT or SIGTERM. If it cannot start, log why and exit with status 2."""
    # Not a `threading.Event`, on whose lock a second signal could deadlock.
    stop_signals: list[int] = []

    def request_stop(signal_number: int, _: object) -> None:
        stop_signals.append(signal_number)
        signal.setitimer(signal.ITIMER_REAL, _STOP_TIMEOUT_S)

    def exit_immediately(*_: object) -> None:
        # The node is blocked, as while compiling, where numba would discard an exception.
        _shutdown_node(node)
        os._exit(0)

    # rclpy's handler would shut the context down during a running callback.
    signal.signal(signal.SIGINT, request_stop)
    signal.signal(signal.SIGTERM, request_stop)
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    os.environ.update(get_large_image_environment())
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = create_node()
    except ParameterException as error:
        get_logger("actrec").error(str(error))
        sys.exit(_START_FAILURE_STATUS)
    logging.getLogger().addHandler(node.log)
    signal.signal(signal.SIGALRM, exit_immediately)
    try:
        if node.get_parameter("autostart").value and not stop_signals:
            for trigger_transition in (node.trigger_configure, node.trigger_activate):
                if trigger_transition() != TransitionCallbackReturn.SUCCESS:
                    sys.exit(_START_FAILURE_STATUS)
        gc.freeze()  # A full collection of the imported objects would stall a frame.
        _spin_node(node, stop_signals)
    finally:
        _shutdown_node(node)


def _spin_node(node: ManagedNode[SettingsT], stop_signals: list[int]) -> None:
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not stop_signals:
        try:
            executor.spin_once()
        except Exception as error:  # One bad message or request must not end the node.
            log_exception(logger, error)
    node.on_deactivate(None)
    executor.spin_until_future_complete(Future(), _DRAIN_S)  # Sends the aborted goals' results.
    executor.shutdown()  # It references the subscriptions, which must be freed before the node.


def _shutdown_node(node: ManagedNode[SettingsT]) -> None:
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
        signal.signal(signal_number, signal.SIG_IGN)
    node.on_cleanup(None)
    node.destroy_node()
    del node._state_machine  # It would keep the middleware's threads running during the exit.
    rclpy.shutdown()
