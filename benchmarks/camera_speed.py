"""Speed and memory of the camera path, beside plain ways to do only a part of its work.

Five rendered 768 x 576 cameras at 25 fps, three people who walk and act, noisy masks, 3 cm voxels,
a floor of 5 x 4 m, one thread. The carving row needs Open3D, which the package does not:
`pip install --target DIRECTORY open3d`, then pass `--open3d DIRECTORY`.
"""

import argparse
import importlib.util
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.geometry.rig import Rig
from actrec_ros.runtime.model_loading import load_model
from actrec_ros.runtime.registry import create_volume_recognizer
from actrec_ros.simulation.actor import Actor
from actrec_ros.simulation.everyday import perform_walk_to
from actrec_ros.simulation.motion_generator import apply_motion
from actrec_ros.simulation.rendering import Renderer
from actrec_ros.simulation.rooms import get_default_rig, make_look_at_camera
from actrec_ros.volume.frames import CameraFrames
from actrec_ros.volume.hull.carving import Carver
from actrec_ros.volume.hull.space import CEILING_M, WorkingVolume
from actrec_ros.volume.people.finder import PeopleFinder
from benchmarks.table import print_row

FPS = 25
VOXEL_M = 0.03
FLOOR = np.array([-2.5, -2.0, 2.5, 2.0])
HALL_SCALE = 10**0.5
RUN_COUNT = 3

Step = Callable[[CameraFrames], object]


def render_three_people(rig: Rig) -> Renderer:
    """Return about a quarter of a minute of three people who act, and walk in between."""
    motions = {}
    for seed, (start, goal, script) in enumerate(
        (
            ((-1.3, -0.8), (-1.2, 0.7), ("wave_hands", "kick", "jump")),
            ((0.1, 0.9), (1.2, 0.8), ("punch", "crouch", "raise_hand")),
            ((1.2, -0.7), (0.0, -0.7), ("jump", "sit_down", "stand_up")),
        )
    ):
        actor = Actor(np.random.default_rng(seed), start)
        apply_motion(actor, script[0])
        perform_walk_to(actor, goal)
        for name in script[1:]:
            apply_motion(actor, name)
        actor.wait(max(0.1, 15 - actor.time))
        motions[str(seed)] = actor.build_performance(30.0).motion
    return Renderer(motions, rig)


def make_hall_rig(rig: Rig) -> Rig:
    """Return the same cameras around ten times the floor, of which they watch nearly all."""
    cameras = (
        make_look_at_camera(
            camera.name,
            camera.position * (HALL_SCALE, HALL_SCALE, 1.5),
            (0.0, 0.0, 1.0),
            *(camera.width, camera.height, camera.matrix[0, 0]),
            *(camera.distortion_model, tuple(camera.distortion)),
        )
        for camera in rig.cameras
    )
    return Rig(tuple(cameras))


def measure_frame_times_ms(
    *candidates: tuple[Callable[[], Step], Sequence[CameraFrames]],
) -> list[float]:
    """Return each candidate's mean CPU time per frame in its fastest run. Runs are interleaved."""
    best = [np.inf] * len(candidates)
    for _ in range(RUN_COUNT):
        for index, (make, frames) in enumerate(candidates):
            process_frame = make()
            process_frame(frames[0])
            started = time.process_time()
            for frame in frames[1:]:
                process_frame(frame)
            best[index] = min(best[index], (time.process_time() - started) / (len(frames) - 1))
    return [1e3 * seconds for seconds in best]


def make_recognizer_step(renderer: Renderer, floor: FloatArray = FLOOR) -> Step:
    """Return the live recogniser with the shipped model."""
    finder = PeopleFinder(renderer.rig, VOXEL_M, tuple(floor), renderer.backgrounds)
    return create_volume_recognizer(load_model("default", "volume"), finder).update


def make_dense_carving_step(rig: Rig) -> Step:
    """Return a look-up of every voxel in every mask, followed by `ndimage.label`."""
    low = (*FLOOR[:2], 0.0)
    high = (*FLOOR[2:], CEILING_M)
    axes = [np.arange(a + VOXEL_M / 2, b, VOXEL_M) for a, b in zip(low, high, strict=True)]
    centres = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    tables = {}
    for camera in rig.cameras:
        pixels = np.rint(camera.project(centres)[0]) @ (1, camera.width)
        tables[camera.name] = np.where(camera.is_visible(centres), pixels, 0).astype(np.intp)

    def process_frame(frame: CameraFrames) -> object:
        occupied = np.full(centres.shape[:3], 255, np.uint8)
        for name, table in tables.items():
            occupied &= frame.images[name].take(table)
        return ndimage.label(occupied)

    return process_frame


def make_mog2_step(rig: Rig) -> Step:
    """Return OpenCV's background subtraction, with its defaults, on each full-size image."""
    models = {name: cv2.createBackgroundSubtractorMOG2() for name in rig.names}
    return lambda frame: [models[name].apply(image) for name, image in frame.images.items()]


def make_carving_step(volume: WorkingVolume) -> Step:
    """Return carving alone, from full-size masks."""
    carver = Carver(volume)

    def process_frame(frame: CameraFrames) -> object:
        carver.load_masks(list(frame.images.values()))
        return carver.carve()

    return process_frame


def measure_open3d_ms(rig: Rig, frames: Sequence[CameraFrames]) -> float:
    """Return the time of `carve_silhouette` alone; making its grid and images is not counted."""
    import open3d

    seconds = []
    for frame in frames:
        size = (*(FLOOR[2:] - FLOOR[:2]), CEILING_M)
        grid = open3d.geometry.VoxelGrid.create_dense((*FLOOR[:2], 0), (1, 1, 1), VOXEL_M, *size)
        seconds.append(0.0)
        for camera in rig.cameras:
            view = open3d.camera.PinholeCameraParameters()
            view.intrinsic = open3d.camera.PinholeCameraIntrinsic(
                camera.width, camera.height, camera.matrix
            )
            pose = np.vstack([np.c_[camera.rotation, camera.position], (0, 0, 0, 1)])
            view.extrinsic = np.linalg.inv(pose)
            mask = open3d.geometry.Image(frame.images[camera.name].astype(np.float32) / 255)
            started = time.process_time()
            grid.carve_silhouette(mask, view)
            seconds[-1] += time.process_time() - started
        if not grid.has_voxels():
            raise RuntimeError("Open3D carved everything away, so the comparison means nothing")
    return 1e3 * min(seconds)


def measure_peak_megabytes(seconds: float) -> float:
    """Return the peak memory of a process that draws colour frames and recognises them."""
    renderer = render_three_people(make_hall_rig(get_default_rig()))
    process_frame = make_recognizer_step(renderer, FLOOR * HALL_SCALE)
    for frame in renderer.render_images(np.arange(0, seconds, 1 / FPS)):
        process_frame(frame)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    """Print our time a frame set, the other's, and the ratio."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=8.0, help="of the scene, up to 15")
    parser.add_argument("--open3d", metavar="DIRECTORY", help="in which Open3D is installed")
    arguments = parser.parse_args()
    sys.path += [arguments.open3d] if arguments.open3d else []
    times = np.arange(0, arguments.seconds, 1 / FPS)
    cv2.setNumThreads(0)
    rig = get_default_rig()
    renderer = render_three_people(rig)
    make_recognizer_step(renderer)(
        next(renderer.render_images(times))
    )  # so that compiling is in no figure
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        megabytes = pool.apply(measure_peak_megabytes, [times[-1]])

    print_row("", "ours, ms", "theirs, ms", "theirs / ours")
    if importlib.util.find_spec("open3d"):
        pinholes = Rig(tuple(replace(camera, distortion=np.zeros(5)) for camera in rig.cameras))
        masks = list(render_three_people(pinholes).masks(times))
        volume = WorkingVolume(pinholes, VOXEL_M, tuple(FLOOR))
        (our_ms,) = measure_frame_times_ms((lambda: make_carving_step(volume), masks))
        their_ms = measure_open3d_ms(pinholes, masks[:: len(masks) // RUN_COUNT][:RUN_COUNT])
        print_row("carving, against Open3D's carve_silhouette", our_ms, their_ms, their_ms / our_ms)
    else:
        print_row("carving, against Open3D's carve_silhouette", "-", "Open3D is not installed", "-")

    masks = list(renderer.render_masks(times))
    dense = make_dense_carving_step(rig)
    hall_renderer = render_three_people(make_hall_rig(rig))
    our_ms, their_ms, hall_ms, large_bounds_ms = measure_frame_times_ms(
        (lambda: make_recognizer_step(renderer), masks),
        (lambda: dense, masks[::4]),
        (
            lambda: make_recognizer_step(hall_renderer, FLOOR * HALL_SCALE),
            list(hall_renderer.masks(times)),
        ),
        (lambda: make_recognizer_step(renderer, FLOOR * HALL_SCALE), masks),
    )
    print_row(
        "masks to events, against a dense carve and ndimage.label",
        our_ms,
        their_ms,
        their_ms / our_ms,
    )
    print_row(
        "the same, against ourselves in a hall of ten times the floor",
        our_ms,
        hall_ms,
        hall_ms / our_ms,
    )
    print_row(
        "the same, with ten times the bounds in the same room",
        our_ms,
        large_bounds_ms,
        large_bounds_ms / our_ms,
    )
    images = list(renderer.render_images(times))
    our_ms, their_ms = measure_frame_times_ms(
        (lambda: make_recognizer_step(renderer), images), (lambda: make_mog2_step(rig), images)
    )
    print_row("colour to events, against MOG2 alone", our_ms, their_ms, their_ms / our_ms)
    print_row(
        "peak memory in MB: colour, ten times the floor, with the renderer", megabytes, "-", "-"
    )


if __name__ == "__main__":
    main()
