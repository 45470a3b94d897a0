"""Skeletons from a rig: how well they fit a real recording, and their CPU time."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice
from time import process_time

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, ImageArray
from actrec_ros.geometry.rig import Camera, Rig
from actrec_ros.geometry.triangulation import compute_ray_directions, compute_ray_distances
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.video.camera_directory import CameraDirectory
from actrec_ros.pose.crops import Crop
from actrec_ros.pose.networks import load_shared_networks
from actrec_ros.pose.rig.lifting import HIPS, NETWORK_INDICES
from actrec_ros.pose.rig.tracker import RigTracker
from actrec_ros.runtime.model_loading import open_model
from actrec_ros.runtime.people import find_people
from actrec_ros.runtime.registry import skeleton_recognizer
from actrec_ros.runtime.warmup import warm_up
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.volume.frames import CameraFrames
from benchmarks.table import print_row
from corpora.paths import DATA
from test.pose import planar_rig


def track_skeletons(rig: Rig, frames: Sequence[CameraFrames]) -> tuple[list[SkeletonFrame], float]:
    """Return the skeletons, and the fraction of a core that they and their events took."""
    model = open_model("default")
    warm_up(model)
    tracker = RigTracker(rig, load_shared_networks(None))
    recognizer = skeleton_recognizer(model)
    results = []
    start_s = process_time()
    for frame in frames:
        if skeletons := tracker.update(frame):
            recognizer.update(skeletons)
            results.append(skeletons)
    return results, (process_time() - start_s) / frames[-1].time


def compute_ray_errors(camera: Camera, image: ImageArray, points: FloatArray) -> FloatArray:
    """Return the distances in metres from `(15, 3)` joints to their rays in `camera`'s `image`."""
    networks = load_shared_networks(None)
    hips = points[HIPS].mean(axis=0)
    crop = Crop.from_body(*camera.project(np.array([hips, hips + np.array([0, 0, 0.9])]))[0])
    pose = networks.estimate_pose(image, networks.estimate_pose(image, crop).crop)
    rays = compute_ray_directions(camera, pose.points[NETWORK_INDICES])
    return compute_ray_distances(points, camera.position[None], rays[None])


def _benchmark_real_rig() -> None:
    recording = CameraDirectory(DATA / "cameras" / "utrecht_1person")
    frames = list(islice(recording.frames(), 0, None, 5))
    results, load = track_skeletons(recording.rig, frames)
    print_row("real: frames with one skeleton", np.mean([len(r.people) == 1 for r in results]))
    print_row("real: % of a core, one seated person", 100 * load)
    postures = [row.posture for row in find_people(recording, ReadOptions(pose=True))]
    print_row("real: fused people who are `sitting`", postures.count("sitting") / len(postures))
    for camera in recording.rig.cameras:
        others = tuple(other for other in recording.rig.cameras if other != camera)
        results, _ = track_skeletons(replace(recording.rig, cameras=others), frames)
        errors = [
            compute_ray_errors(camera, frame.images[camera.name], skeletons.points[0])
            for frame, skeletons in list(zip(frames, results, strict=True))[::5]
        ]
        title = f"real: median cm from the rays of {camera.name}, held out"
        print_row(title, 100 * np.nanmedian(errors))


def _benchmark_moving_person() -> None:
    jumping = planar_rig.render_rig_frames(DATA / "videos" / "weizmann" / "clips" / "006.mp4")
    looped = islice(cycle(jumping + jumping[::-1]), round(20 * planar_rig.FPS))
    frames = [replace(frame, time=index / planar_rig.FPS) for index, frame in enumerate(looped)]
    _, load = track_skeletons(planar_rig.RIG, frames)
    print_row("video on a flat screen: % of a core, one moving person", 100 * load)


def main() -> None:
    """Print the metrics."""
    _benchmark_real_rig()
    _benchmark_moving_person()


if __name__ == "__main__":
    main()
