"""The nodes as processes on loopback: CPU load, delay, frames processed and start-up time."""

import dataclasses
import itertools
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import psutil
import typer
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from actrec_ros.geometry.rig_file import write_rig
from actrec_ros.msg import ActionLabel, ActionLabelArray, PersonStateArray
from actrec_ros.nodes.outputs.image_messages import make_image_message
from actrec_ros.nodes.outputs.label_messages import make_header, to_nanoseconds
from actrec_ros.nodes.tools.replay import create_marker_array
from actrec_ros.simulation.actor import Actor
from actrec_ros.simulation.motion_generator import (
    ACTIONS,
    apply_motion,
    generate_random_performance,
)
from actrec_ros.simulation.rendering import Renderer
from actrec_ros.simulation.rooms import get_default_rig
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.skeleton.layouts import LAYOUTS
from benchmarks.table import print_row
from test.nodes.harness import Graph, Process, open_private_graph

_SKELETON_FPS = 30
_CAMERA_FPS = 25
_RENDERED_FRAME_COUNT = 75


def main(scale: Annotated[float, typer.Option(help="Multiplies the durations.")] = 1.0) -> None:
    """Print the measurements."""
    with open_private_graph() as graph:
        node = _measure_start(graph, "skeleton_node", 4 * scale)
        _measure_six_people(graph, node, 30 * scale)
    with open_private_graph() as graph:
        write_rig(get_default_rig(), graph.directory / "rig.yaml")
        node = _measure_start(graph, "volume_node", 4 * scale, rig=graph.directory / "rig.yaml")
        _measure_five_cameras(graph, node, 60 * scale)


def measure_memory_mb(node: Process, field: str) -> float:
    """Return a size from the kernel's status of a process, such as `VmHWM`."""
    status = Path(f"/proc/{node.popen.pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) / 1000


def _measure_start(graph: Graph, executable: str, idle_s: float, **parameters: Path) -> Process:
    graph.start(executable, **parameters).stop()  # Fills the caches.
    start_s = time.monotonic()
    node = graph.start(executable, **parameters)
    print_row(f"{executable}: start to active, s", time.monotonic() - start_s)
    time.sleep(0.5)
    print_row(f"{executable}: idle, % of a core", _measure_load(node, lambda: time.sleep(idle_s)))
    return node


def _measure_load(node: Process, workload: Callable[[], None]) -> float:
    """Return the node's CPU time while `workload` runs, as a percentage of one core."""
    process = psutil.Process(node.popen.pid)
    process.cpu_percent()
    workload()
    return process.cpu_percent()


def _serialize_six_people(duration_s: float) -> dict[int, bytes]:
    """Return Azure Kinect messages by stamp: everyone has all 32 joints, and acts repeatedly."""
    motions = [
        generate_random_performance(duration_s, seed, tuple(ACTIONS)).motion for seed in range(6)
    ]
    joints = LAYOUTS["azure_kinect"]
    simulated_joints = motions[0].joints
    columns = [
        simulated_joints.index(joint if joint in simulated_joints else "head") for joint in joints
    ]
    offsets = np.array([(2.0 * number, 3.0, 0.0) for number in range(6)])[:, None]
    frame = SkeletonFrame(0.0, tuple("123456"), joints, offsets)
    messages = {}
    for index in range(round(duration_s * _SKELETON_FPS)):
        points = np.array([motion.points[index, columns] for motion in motions]) + offsets
        stamp_ns = 10**9 + index * 10**9 // _SKELETON_FPS
        header = make_header(stamp_ns, "room")
        message = create_marker_array(dataclasses.replace(frame, points=points), header)
        messages[stamp_ns] = serialize_message(message)
    return messages


def _measure_six_people(graph: Graph, node: Process, duration_s: float) -> None:
    messages = _serialize_six_people(duration_s)
    send_times_s: dict[int, float] = {}
    delays_ms: dict[str, list[float]] = {"label": [], "current_actions": []}

    def record_delay(name: str, header: Header) -> None:
        delay_s = time.monotonic() - send_times_s[to_nanoseconds(header.stamp)]
        delays_ms[name].append(1000 * delay_s)

    def on_current_actions(message: ActionLabelArray) -> None:
        if message.actions:
            record_delay("current_actions", message.header)

    def send_messages() -> None:
        for stamp_ns, _ in zip(messages, _generate_ticks(_SKELETON_FPS), strict=False):
            send_times_s[stamp_ns] = time.monotonic()
            tracker.publish(messages[stamp_ns])

    graph.node.create_subscription(
        ActionLabel, "actions", lambda label: record_delay("label", label.header), 100
    )
    graph.node.create_subscription(ActionLabelArray, "current_actions", on_current_actions, 100)
    graph.listen(PersonStateArray, "people")
    tracker = graph.create_publisher(MarkerArray, "body_tracking_data")
    print_row("six people at 30 Hz: % of a core", _measure_load(node, send_messages))
    delays_ms["current_actions"].pop()  # The last frame may wait for the node's timer.
    for name, delays in delays_ms.items():
        print_row(f"six people: input to {name}, median of {len(delays)}, ms", np.median(delays))
        print_row(f"six people: input to {name}, 99th percentile, ms", np.percentile(delays, 99))


def _measure_five_cameras(graph: Graph, node: Process, duration_s: float) -> None:
    """Three people act; a few rendered seconds are played forwards and backwards."""
    script = (((-1.0, -0.7), "wave_hands"), ((1.1, 0.5), "kick"), ((-0.4, 1.3), "crouch"))
    motions = {}
    for person, (position, action) in enumerate(script):
        actor = Actor(np.random.default_rng(person), position)
        apply_motion(actor, action)
        actor.wait(_RENDERED_FRAME_COUNT / _CAMERA_FPS)
        motions[str(person)] = actor.build_performance().motion
    renderer = Renderer(motions, get_default_rig())
    empty_room = [
        make_image_message(images[0], Header()) for images in renderer.backgrounds.values()
    ]
    groups = [
        [make_image_message(image, Header()) for image in frame.images.values()]
        for frame in renderer.render_images(np.arange(_RENDERED_FRAME_COUNT) / _CAMERA_FPS)
    ]
    group_count = round(duration_s * _CAMERA_FPS)
    stream = itertools.chain([empty_room], itertools.cycle(groups + groups[::-1]))

    def send_images() -> None:
        ticks = _generate_ticks(_CAMERA_FPS)
        for index, images, _ in zip(range(group_count), stream, ticks, strict=False):
            for camera, image in zip(cameras, images, strict=True):
                image.header = make_header(10**9 + index * 10**9 // _CAMERA_FPS, "optical")
                camera.publish(image)

    reports = graph.listen(DiagnosticArray, "/diagnostics")
    states = graph.listen(ActionLabelArray, "current_actions")
    graph.listen(PersonStateArray, "people")
    cameras = [graph.create_publisher(Image, f"{name}/image_raw", 5) for name in renderer.rig.names]
    print_row("five bgr8 cameras at 25 fps: % of a core", _measure_load(node, send_images))
    person_counts = [len(state.actions) for state in states]
    print_row("five cameras: people seen, median", np.median(person_counts))
    time.sleep(2.5)
    node_values, *camera_values = (
        {pair.key: pair.value for pair in status.values} for status in reports[-1].status
    )
    processed_fraction = int(node_values["frames"]) / group_count
    print_row(f"five cameras: % of {group_count} frame sets processed", 100 * processed_fraction)
    used_count = sum(int(values["received"]) - int(values["dropped"]) for values in camera_values)
    used_fraction = used_count / (group_count * len(camera_values))
    print_row("five cameras: % of images that were in a set", 100 * used_fraction)
    print_row("five cameras: peak memory, shared included, MB", measure_memory_mb(node, "VmHWM"))


def _generate_ticks(rate_hz: float) -> Iterator[None]:
    start_s = time.monotonic()
    for index in itertools.count():
        time.sleep(max(0.0, start_s + index / rate_hz - time.monotonic()))
        yield


if __name__ == "__main__":
    typer.run(main)
