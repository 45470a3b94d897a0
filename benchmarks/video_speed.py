"""The CPU time from pixels to events: against MediaPipe's own pipelines, and as nodes."""

import itertools
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated
from unittest.mock import patch

import cv2
import numpy as np
import psutil
import typer
from sensor_msgs.msg import Image

from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.io.video.decoding import VideoReader
from actrec_ros.io.video.image_recording import track_images
from actrec_ros.msg import ActionLabelArray
from actrec_ros.nodes.outputs.image_messages import make_image_message
from actrec_ros.nodes.outputs.label_messages import make_header, to_nanoseconds
from actrec_ros.nodes.tools.replay import TimedImage, pace_frames
from actrec_ros.pose.networks import PoseNetworks, load_shared_networks
from actrec_ros.runtime.model_loading import load_model
from actrec_ros.runtime.registry import skeleton_recognizer
from actrec_ros.runtime.warmup import warm_up
from benchmarks.table import print_row
from benchmarks.video_accuracy import read_split
from corpora.paths import DATA
from test.nodes.harness import open_private_graph

_LE2I = DATA / "videos" / "le2i" / "clips"
_TIMED_CLIPS = ("002", "010", "020", "028", "046", "050")  # held out, from both rooms
_LIVE_CLIP = "028"
_FPS = 30
_SETTLING_S = 3.0
_SENSOR_NOISE = 3.0  # grey levels


def main(
    peer: Annotated[str, typer.Option(help="A Python that has mediapipe 0.10.21.")] = "",
    scale: Annotated[float, typer.Option(help="Times the usual durations.")] = 1.0,
    nodes: Annotated[bool, typer.Option(help="Also measure the nodes.")] = True,
) -> None:
    """Print the metrics."""
    clip_count = max(1, round(6 * scale))
    _benchmark_files([_LE2I / f"{name}.mp4" for name in _TIMED_CLIPS[:clip_count]], peer)
    _benchmark_hands(2 * clip_count, peer)
    if not nodes:
        return
    reader = VideoReader(_LE2I / f"{_LIVE_CLIP}.mp4")
    images = [cv2.resize(image, (640, 480)) for image in reader.read_images()]
    _benchmark_nodes("one person", images + images[::-1], 30 * scale)
    room = np.median(images[::5], axis=0)
    random = np.random.default_rng(0)
    noisy = [random.normal(room, _SENSOR_NOISE).clip(0, 255).astype(np.uint8) for _ in range(15)]
    _benchmark_nodes("an empty room", noisy, 20 * scale)


def _time_recognition(videos: Sequence[Path]) -> tuple[float, float]:
    """Return the CPU seconds from decoding to events, and the seconds that `videos` last."""
    load_shared_networks(None).warm_up()
    model = load_model("default", "skeleton", dimensions=2)
    warm_up(model)
    duration_s = 0.0
    start_s = time.process_time()
    for video in videos:
        recognizer = skeleton_recognizer(model)
        for frame in track_images(VideoReader(video).read_lazy_images(), None):
            recognizer.update(frame)
        duration_s += frame.time
    return time.process_time() - start_s, duration_s


def _time_peer(peer: str, pipeline: str, step: int, videos: Sequence[Path]) -> float:
    script = Path(__file__).with_name("mediapipe_peer.py")
    return float(subprocess.check_output([peer, "-I", script, pipeline, str(step), *videos]))


def _benchmark_files(videos: Sequence[Path], peer: str) -> None:
    cpu_s, duration_s = _time_recognition(videos)
    title = f"{duration_s:.0f} s of Le2i, pixels to events: % of a core"
    print_row(title, 100 * cpu_s / duration_s)
    for step, frames in ((2, "the same frames"), (1, "every frame")) if peer else ():
        peer_s = _time_peer(peer, "pose", step, videos)
        print_row(f"MediaPipe's pose on {frames}: % of a core", 100 * peer_s / duration_s)
        print_row(f"times faster than MediaPipe's pose on {frames}", peer_s / cpu_s)


def _benchmark_hands(clip_count: int, peer: str) -> None:
    for title, actions in (("hands down", ["static"]), ("a hand up", ["stop", "yes", "attention"])):
        labels = read_split("iri_gestures_dev", True, actions)
        # At these rates the tracker takes every frame, as the peer does.
        videos = [row.recording for row in labels if VideoReader(row.recording).frame_rate < 18]
        videos = videos[:clip_count]
        cpu_s, _ = _time_recognition(videos)
        with patch.object(PoseNetworks, "has_hands", False):
            body_cpu_s, duration_s = _time_recognition(videos)
        print_row(f"{title}: % of a core, without hand networks", 100 * body_cpu_s / duration_s)
        print_row(f"{title}: % of a core, with them", 100 * cpu_s / duration_s)
        if peer:
            peer_s = _time_peer(peer, "holistic", 1, videos)
            print_row(f"{title}: times faster than MediaPipe Holistic", peer_s / cpu_s)


def _benchmark_nodes(title: str, images: Sequence[ImageArray], duration_s: float) -> None:
    sent_times_s: dict[int, float] = {}
    delays_ms = []
    stream = (TimedImage(i / _FPS, image) for i, image in enumerate(itertools.cycle(images)))

    def on_state(state: ActionLabelArray) -> None:
        if sent_s := sent_times_s.pop(to_nanoseconds(state.header.stamp), None):
            delays_ms.append(1000 * (time.monotonic() - sent_s))

    def send_images(seconds: float) -> None:
        for time_s, image in pace_frames(itertools.islice(stream, round(seconds * _FPS))):
            stamp_ns = round(1e9 * (1 + time_s))
            message = make_image_message(image, make_header(stamp_ns, "camera"))
            sent_times_s[stamp_ns] = time.monotonic()
            camera.publish(message)

    with open_private_graph() as graph:
        nodes = {"pose_node": {}, "skeleton_node": {"topic": "skeletons"}}
        processes = [psutil.Process(graph.start(name, **nodes[name]).popen.pid) for name in nodes]
        graph.node.create_subscription(ActionLabelArray, "current_actions", on_state, 100)
        camera = graph.create_publisher(Image, "image_raw", 5)
        send_images(_SETTLING_S)
        delays_ms.clear()
        for process in processes:
            process.cpu_percent()
        send_images(duration_s)
        loads = [process.cpu_percent() for process in processes]
    for name, load in zip([*nodes, "both nodes"], [*loads, sum(loads)], strict=True):
        print_row(f"{title}, 640 x 480 at {_FPS} fps: {name}, % of a core", load)
    for name, percentile in (("median", 50), ("99th percentile", 99)):
        delay_ms = np.percentile(delays_ms, percentile)
        print_row(f"{title}: image to current_actions, {name}, ms", delay_ms)


if __name__ == "__main__":
    typer.run(main)
