"""Hours of stream time through each node, as fast as possible: memory and CPU time per frame.

The demo's scene is repeated, each time with new person ids. Both paths run at their lowest normal
rate, because a leak would grow with stream time, people and events more than with frames. Time is
the node's CPU time, so other work on the machine has little effect.
"""

import dataclasses
import itertools
import struct
import threading
from collections.abc import Iterator
from typing import Annotated

import numpy as np
import psutil
import typer
from rclpy.publisher import Publisher
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.geometry.rig_file import write_rig
from actrec_ros.msg import ActionLabel, ActionLabelArray, SkeletonArray
from actrec_ros.nodes.outputs.image_messages import make_image_message
from actrec_ros.nodes.outputs.label_messages import make_header, to_nanoseconds
from actrec_ros.nodes.outputs.skeleton_messages import make_skeleton_array
from actrec_ros.simulation.demo_scene import DemoScene
from benchmarks.nodes import measure_memory_mb
from benchmarks.table import print_row
from test.nodes.harness import TIMEOUT_S, Graph, Process, open_private_graph

_FPS = {"skeleton": 10, "volume": 5}
_MAX_UNPROCESSED_COUNTS = {"skeleton": 90, "volume": 22}  # just under the nodes' queue depths
_EMPTY_SCENE_S = 2
_PERIOD_COUNT = 8

FrameMessages = list[tuple[Publisher, bytes]]


def main(
    hours: Annotated[float, typer.Option(help="Stream time on each path.")] = 8.0,
    path: Annotated[str, typer.Option(help="skeleton or volume; both if empty.")] = "",
) -> None:
    """Print a row for each eighth of the time."""
    scene = DemoScene()
    print_row("path", "hours", "frames", "labels", "CPU ms a frame", "private memory, MB")
    if path != "volume":
        with open_private_graph() as graph:
            node = graph.start("skeleton_node")
            _run_soak(graph, node, "skeleton", _generate_skeletons(graph, scene), hours)
    if path != "skeleton":
        with open_private_graph() as graph:
            write_rig(scene.rig, graph.directory / "rig.yaml")
            node = graph.start("volume_node", rig=graph.directory / "rig.yaml")
            _run_soak(graph, node, "volume", _generate_masks(graph, scene), hours)


def _generate_skeletons(graph: Graph, scene: DemoScene) -> Iterator[FrameMessages]:
    tracker = graph.create_publisher(SkeletonArray, "body_tracking_data")
    frames = [
        dataclasses.replace(frame, people=("a-number", "b-number"))
        for frame in list(scene.generate_skeleton_frames())[:: 30 // _FPS["skeleton"]]
    ]
    empty_frame = dataclasses.replace(frames[0], people=(), points=frames[0].points[:0])
    lap = [
        serialize_message(make_skeleton_array(frame, make_header(0, "room")))
        for frame in frames + [empty_frame] * _EMPTY_SCENE_S * _FPS["skeleton"]
    ]
    for lap_index in itertools.count():
        yield from ([(tracker, data.replace(b"number", b"%06d" % lap_index))] for data in lap)


def _generate_masks(graph: Graph, scene: DemoScene) -> Iterator[FrameMessages]:
    def serialize_mask(mask: ImageArray) -> bytes:
        half_size = (mask[::2, ::2] != 0).astype(np.uint8) * 255
        return serialize_message(make_image_message(half_size, Header()))

    cameras = [graph.create_publisher(Image, f"{name}/image_raw", 25) for name in scene.rig.names]
    lap = [list(frame.images.values()) for frame in scene.generate_camera_frames(_FPS["volume"])]
    lap += [[0 * mask for mask in lap[0]]] * _EMPTY_SCENE_S * _FPS["volume"]
    return itertools.cycle(
        [list(zip(cameras, map(serialize_mask, masks), strict=True)) for masks in lap]
    )


def _run_soak(
    graph: Graph, node: Process, path: str, frames: Iterator[FrameMessages], hours: float
) -> None:
    """Send `frames` only as far ahead of the node's output as its queue allows."""
    fps = _FPS[path]
    sent_count = 0
    processed_count = 0
    labels: list[bytes] = []
    progress = threading.Condition()

    def on_current_actions(message: ActionLabelArray) -> None:
        nonlocal processed_count
        frame_number = round(to_nanoseconds(message.header.stamp) * fps / 1e9)
        with progress:
            if frame_number <= sent_count:  # Without input, the node stamps by its own clock.
                processed_count = frame_number
            progress.notify()

    def can_send() -> bool:
        return sent_count - processed_count < _MAX_UNPROCESSED_COUNTS[path]

    process = psutil.Process(node.popen.pid)
    graph.node.create_subscription(ActionLabel, "actions", labels.append, 100, raw=True)
    graph.node.create_subscription(ActionLabelArray, "current_actions", on_current_actions, 100)
    frame_count = round(hours * 3600 * fps / _PERIOD_COUNT)
    for _ in range(_PERIOD_COUNT):
        initial_cpu_s = sum(process.cpu_times()[:2])
        for messages in itertools.islice(frames, frame_count):
            sent_count += 1
            stamp = struct.pack("<iI", *divmod(sent_count * 10**9 // fps, 10**9))
            for publisher, data in messages:
                publisher.publish(data[:4] + stamp + data[12:])
            with progress:
                assert progress.wait_for(can_send, TIMEOUT_S), node.describe()
        cpu_ms = 1000 * (sum(process.cpu_times()[:2]) - initial_cpu_s) / frame_count
        values = (str(frame_count), str(len(labels)), cpu_ms, measure_memory_mb(node, "RssAnon"))
        print_row(path, sent_count / fps / 3600, *values)
        labels.clear()


if __name__ == "__main__":
    typer.run(main)
