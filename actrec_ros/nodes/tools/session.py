"""Starting and stopping ROS for a command that needs a temporary node."""

import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import rclpy
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from actrec_ros.nodes.base.transport import get_large_image_environment


@contextmanager
def open_command_node(name: str, namespace: str = "") -> Iterator[Node]:
    """Yield a node in a context of its own; `node.executor.spin_once(0.1)` serves it.

    SIGINT and SIGTERM both raise `KeyboardInterrupt`, so that child processes and shared memory
    are cleaned up.
    """
    os.environ.update(get_large_image_environment())
    context = Context()
    rclpy.init(args=[], context=context)
    executor = SingleThreadedExecutor(context=context)
    with ExitStack() as stack:
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            previous_handler = signal.signal(signal_number, signal.default_int_handler)
            stack.callback(signal.signal, signal_number, previous_handler)
        stack.callback(context.try_shutdown)
        node = Node(name, namespace=namespace, context=context, start_parameter_services=False)
        stack.callback(node.destroy_node)
        stack.callback(executor.shutdown)
        executor.add_node(node)
        yield node
