"""How much faster than it plays a bag is recognised offline. The people are generated."""

import argparse
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import cv2
import numpy as np

from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.io.bags.recovery import BagMessage
from actrec_ros.io.messages.mask_png import MASK_FORMAT, encode_mask
from actrec_ros.io.messages.serialization import RosMessage
from actrec_ros.io.opening import open_recording
from actrec_ros.runtime.model_loading import load_model
from actrec_ros.runtime.playback import play_recording
from actrec_ros.simulation.demo_scene import DemoScene
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.volume.frames import CameraFrames
from benchmarks.table import print_row
from test.io.messages import wire

CAMERA_FPS = 25


def generate_crowd(scene: DemoScene, person_count: int, seconds: float) -> Iterator[SkeletonFrame]:
    """Yield copies of the scene's two people side by side, at 30 Hz."""
    frames = list(scene.generate_skeleton_frames())
    frames += frames[::-1]  # forwards and backwards, so that positions are continuous
    for index in range(round(seconds * 30)):
        frame = frames[index % len(frames)]
        bodies = [
            frame.points[person % 2] + (3 * (person // 2), 0, 0) for person in range(person_count)
        ]
        ids = tuple(str(person + 1) for person in range(person_count))
        yield replace(frame, time=index / 30, people=ids, points=np.array(bodies))


def compress_image(image: ImageArray, header: RosMessage) -> RosMessage:
    """Return a mask as PNG, or a colour image as JPEG."""
    if image.ndim == 2:
        return wire.make_compressed_image(encode_mask(image), header, MASK_FORMAT)
    jpeg = cv2.imencode(".jpg", image)[1]
    return wire.make_compressed_image(jpeg, header, "bgr8; jpeg compressed bgr8")


def measure_bag(title: str, messages: Iterable[BagMessage], storage: str = "mcap") -> None:
    """Print a bag's play time over the time to read it, and over the time to recognise it."""
    with tempfile.TemporaryDirectory() as directory:
        bag = wire.write_bag(Path(directory, "bag"), messages, storage)
        recording = open_recording(bag)
        model = load_model("default", recording.source, recording.dimensions)
        list(islice(play_recording(recording, model), 40))  # compiles and loads the kernels
        start_s = time.perf_counter()
        seconds = max(frame.time for frame in open_recording(bag).frames())
        read_s = time.perf_counter() - start_s
        event_count = sum(
            len(events) for _, events, _ in play_recording(open_recording(bag), model)
        )
        print_row(
            title,
            seconds,
            seconds / read_s,
            seconds / (time.perf_counter() - start_s - read_s),
            event_count,
        )


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skeleton-seconds", type=float, default=60)
    parser.add_argument("--camera-seconds", type=float, default=8)
    arguments = parser.parse_args()
    scene = DemoScene()
    print_row("bag", "seconds", "read, times play speed", "recognised, times play speed", "events")
    for tracker, person_count, storage in (
        ("azure_kinect", 1, "mcap"),
        ("azure_kinect", 2, "mcap"),
        ("azure_kinect", 6, "mcap"),
        ("azure_kinect", 2, "sqlite3"),
        ("zed_38", 2, "mcap"),
        ("yolo_3d", 2, "mcap"),
        ("tf", 2, "mcap"),
    ):
        messages = wire.SENDERS[tracker].serialize(
            generate_crowd(scene, person_count, arguments.skeleton_seconds)
        )
        measure_bag(f"{tracker}, {person_count} at 30 Hz, {storage}", messages, storage)

    empty_room = {name: images[0] for name, images in scene.renderer.backgrounds.items()}
    for title, colour, encode, topic in (
        ("PNG masks", False, compress_image, "mask/compressed"),
        ("bgr8", True, wire.make_raw_image, "image_raw"),
        ("JPEG", True, compress_image, "image_raw/compressed"),
    ):
        action_frames = islice(
            scene.generate_camera_frames(CAMERA_FPS, colour),
            round(arguments.camera_seconds * CAMERA_FPS),
        )
        frames = chain([CameraFrames(-1 / CAMERA_FPS, empty_room)] * colour, action_frames)
        messages = wire.serialize_rig(scene.rig, frames, encode, topic)
        measure_bag(f"five rendered cameras at {CAMERA_FPS} fps, {title}", messages)


if __name__ == "__main__":
    main()
