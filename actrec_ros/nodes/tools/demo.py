"""The demo's scene through both nodes, as real processes that communicate on loopback only."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from rclpy.node import Node
from std_msgs.msg import String

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.events import Event
from actrec_ros.geometry.rig_file import write_rig
from actrec_ros.msg import ActionLabel
from actrec_ros.nodes.answer_wave import AnswerWave
from actrec_ros.nodes.base.transport import acquire_private_domain, get_loopback_environment
from actrec_ros.nodes.outputs.label_messages import read_event
from actrec_ros.nodes.tools.replay import RigPublisher, SkeletonPublisher, pace_frames
from actrec_ros.nodes.tools.session import open_command_node
from actrec_ros.runtime.demo import iter_scene_frames
from actrec_ros.simulation.demo_scene import DemoScene
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.volume.frames import CameraFrames

_START_TIMEOUT_S = 180.0  # The first run compiles kernels.
_STOP_TIMEOUT_S = 5.0
_DRAIN_S = 1.0
_SPINS_PER_FRAME = 4
_STILL_DOWN_TIMEOUT_S = 2.0  # The scene ends a few seconds after its fall.


class _NodeProcess(NamedTuple):
    name: str
    process: subprocess.Popen[bytes]
    log_path: Path

    def check_running(self) -> None:
        if self.process.poll() is not None:
            message = f"{self.name} has stopped:\n{self.log_path.read_text()}"
            raise InputError(message, ErrorCode.NODE_UNAVAILABLE)


def iterate_ros_events(
    scene: DemoScene, on_speech: Callable[[str], None] = lambda text: None
) -> Generator[tuple[str, Event], None, None]:
    """Yield each event as it arrives, with its source, and with times on the scene's axis.

    `on_speech` is called with each reply of `answer_wave` to the skeleton node.
    """
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="actrec-demo-")))
        domain = stack.enter_context(acquire_private_domain())
        os.environ.update(
            get_loopback_environment(), ROS_DOMAIN_ID=str(domain), ROS_HOME=str(directory)
        )
        write_rig(scene.rig, directory / "rig.yaml")
        parameters = {
            "skeleton": [
                "topic:=/body_tracking_data",
                f"still_down_timeout_s:={_STILL_DOWN_TIMEOUT_S}",
            ],
            "volume": [f"rig:={directory}/rig.yaml", "image_topic:=/{camera}/image_raw"],
        }
        processes = {
            source: stack.enter_context(_start_node(source, assignments, directory))
            for source, assignments in parameters.items()
        }
        node = stack.enter_context(open_command_node("actrec_demo"))
        behaviour = AnswerWave("/actrec/skeleton", node.context)
        stack.callback(behaviour.destroy_node)
        node.executor.add_node(behaviour)
        stack.callback(node.executor.remove_node, behaviour)
        labels: list[ActionLabel] = []
        for source in processes:
            node.create_subscription(ActionLabel, f"/actrec/{source}/actions", labels.append, 100)
        node.create_subscription(
            String, "/actrec/skeleton/speech", lambda speech: on_speech(speech.data), 10
        )
        tracker = SkeletonPublisher(node, next(scene.generate_skeleton_frames()))
        cameras = RigPublisher(node, scene.rig)
        next(scene.generate_camera_frames())  # Compiles the renderer while the nodes start.
        _wait_until_subscribed(tracker, processes["skeleton"])
        _wait_until_subscribed(cameras, processes["volume"])
        origin_ns = node.get_clock().now().nanoseconds
        tracker.origin_ns = origin_ns
        cameras.origin_ns = origin_ns
        for frame in pace_frames(iter_scene_frames(scene)):
            if isinstance(frame, SkeletonFrame):
                tracker.publish(frame)
            elif isinstance(frame, CameraFrames):
                cameras.publish(frame)
            for _ in range(_SPINS_PER_FRAME):
                yield from _receive_events(node, labels, origin_ns, timeout_s=0.0)
        deadline_s = time.monotonic() + _DRAIN_S
        while (remaining_s := deadline_s - time.monotonic()) > 0:
            yield from _receive_events(node, labels, origin_ns, remaining_s)
        for process in processes.values():
            process.check_running()


@contextmanager
def _start_node(source: str, assignments: list[str], directory: Path) -> Iterator[_NodeProcess]:
    command = [sys.executable, "-m", f"actrec_ros.nodes.{source}_node", "--ros-args"]
    command += ["-r", f"__ns:=/actrec/{source}"]
    for assignment in assignments:
        command += ["-p", assignment]
    log_path = directory / f"{source}.log"
    with log_path.open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        yield _NodeProcess(f"{source}_node", process, log_path)
    finally:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(_STOP_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            process.kill()


def _wait_until_subscribed(sensor: SkeletonPublisher | RigPublisher, node: _NodeProcess) -> None:
    deadline_s = time.monotonic() + _START_TIMEOUT_S
    while sensor.wait_for_subscribers(0.2):
        node.check_running()
        if time.monotonic() > deadline_s:
            message = f"{node.name} cannot be reached on loopback."
            raise InputError(message, ErrorCode.NODE_UNAVAILABLE)


def _receive_events(
    node: Node, labels: list[ActionLabel], origin_ns: int, timeout_s: float
) -> Iterator[tuple[str, Event]]:
    """Run one callback, and yield what it has appended to `labels`."""
    node.executor.spin_once(timeout_s)
    while labels:
        label = labels.pop(0)
        yield label.source, read_event(label, origin_ns)
