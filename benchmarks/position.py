"""Position from one camera: on real cameras against the rig's result, and on rendered ones."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from time import process_time
from typing import NamedTuple

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.geometry.camera_view import CameraView
from actrec_ros.geometry.position import PositionEstimate, PositionEstimator, compute_bearing
from actrec_ros.io.opening import open_recording
from actrec_ros.io.video.camera_directory import CameraDirectory
from actrec_ros.pose.networks import load_shared_networks
from actrec_ros.pose.rig.tracker import RigTracker
from actrec_ros.simulation.staging import complete_skeleton
from actrec_ros.skeleton.frames import Motion
from actrec_ros.skeleton.joints import FULL_BODY
from benchmarks.table import print_row
from corpora.corpus import Split, read_corpus
from corpora.paths import DATA
from test.geometry.depth_scenes import project_keypoints, remove_pose, render_depth, sample_view

_HIPS = ("left_hip", "right_hip")
_CLIP_COUNT = 120
_CLIP_FRAME_COUNT = 20
_CLIP_FPS = 10
_DEPTH_FRAME_STRIDE = 5
# Estimates from body size use only the joints that a 2D pose network has.
_IS_2D_JOINT = np.array([name not in ("neck", "pelvis") for name in FULL_BODY])


class PositionError(NamedTuple):
    """One frame's absolute errors; NaN if it has no estimate."""

    bearing_deg: float = math.nan
    distance_m: float = math.nan
    relative_distance: float = math.nan
    relative_std: float = math.nan


def measure_error(
    estimate: PositionEstimate | None, view: CameraView, posed_view: CameraView, hips: FloatArray
) -> PositionError:
    """Compare an estimate in `view` with the `(3,)` true hips in the room of `posed_view`."""
    if estimate is None:
        return PositionError()
    offset = hips - posed_view.camera.position
    bearing = compute_bearing(
        view, offset if view.has_floor else offset @ posed_view.camera.rotation
    )
    distance_m = float(np.linalg.norm(offset))
    error_m = abs(estimate.distance - distance_m)
    bearing_deg = abs(math.degrees(estimate.bearing - bearing))
    return PositionError(
        bearing_deg, error_m, error_m / distance_m, estimate.distance_std / distance_m
    )


def print_errors(title: str, errors: list[PositionError]) -> None:
    """Print one row. A frame without an estimate counts as outside two standard deviations."""
    bearings, distances, relative_errors, relative_stds = np.array(errors).T
    print_row(
        title,
        len(errors),
        float(np.nanquantile(bearings, 0.9)),
        100 * float(np.nanmedian(relative_errors)),
        100 * float(np.nanmedian(distances)),
        100 * float(np.nanquantile(distances, 0.9)),
        100 * float(np.nanmedian(relative_stds)),
        float(np.mean(relative_errors <= 2 * relative_stds)),
    )


def benchmark_real_cameras() -> None:
    """Measure each Utrecht camera alone against the hips that all four triangulate."""
    directory = DATA / "cameras" / "utrecht_1person"
    recording = CameraDirectory(directory)
    tracker = RigTracker(recording.rig, load_shared_networks(None))
    skeletons = map(tracker.update, islice(recording.frames(), 0, None, 10))
    rig_frames = [frame for frame in skeletons if frame and len(frame.people) == 1]
    rig_times = np.array([frame.time for frame in rig_frames])
    hip_indices = [rig_frames[0].joints.index(name) for name in _HIPS]
    rig_hips = [frame.points[0, hip_indices].mean(axis=0) for frame in rig_frames]
    for camera in recording.rig.cameras:
        frames = [
            frame
            for frame in open_recording(directory / f"{camera.name}.avi").frames()
            if frame.people
        ]
        posed_view = CameraView(camera, "room", True)
        for title, view in (("with its pose", posed_view), ("without", remove_pose(posed_view))):
            estimator = PositionEstimator()
            errors = [
                measure_error(
                    estimator.update(frame.time, view, frame.joints, frame.points[0]),
                    view,
                    posed_view,
                    rig_hips[np.abs(rig_times - frame.time).argmin()],
                )
                for frame in frames
            ]
            print_errors(f"real: {camera.name}, {title}", errors)


def read_clips(split: Split) -> Iterator[Motion]:
    """Yield two seconds from the middle of evenly spaced recordings of real motion."""
    motions = [recording.motion for recording in read_corpus("cmu", split)]
    for motion in motions[:: max(1, len(motions) // _CLIP_COUNT)]:
        times = (
            motion.times[-1] / 2
            + (np.arange(_CLIP_FRAME_COUNT) - _CLIP_FRAME_COUNT / 2) / _CLIP_FPS
        )
        indices = np.searchsorted(motion.times, times)
        if times[0] >= 0 and (
            clip := complete_skeleton(Motion(times, motion.joints, motion.points[indices]))
        ):
            yield clip


def benchmark_rendered_cameras(split: Split = "test") -> None:
    """Measure real motion of any posture in rendered cameras, 2 to 6 m away."""
    rng = np.random.default_rng(0)
    errors = defaultdict(list)
    cpu_times = []
    for clip in read_clips(split):
        hips = clip.points[:, [FULL_BODY.index(name) for name in _HIPS]].mean(axis=1)
        posed_view = sample_view(hips.mean(axis=0), rng)
        optical_view = remove_pose(posed_view)
        estimators: dict[str, PositionEstimator] = defaultdict(PositionEstimator)
        for index in np.flatnonzero(posed_view.camera.is_visible(hips)):
            pixels = project_keypoints(posed_view, clip.points[index], rng)
            pixels[~_IS_2D_JOINT] = np.nan
            views = {"with its pose": posed_view, "without": optical_view}
            if index % _DEPTH_FRAME_STRIDE == 0:
                depth = render_depth(posed_view, clip.points[index], rng)
                views["depth with holes and noise"] = replace(optical_view, depth=depth)
            for title, view in views.items():
                start_s = process_time()
                estimate = estimators[title].update(clip.times[index], view, FULL_BODY, pixels)
                cpu_times.append(process_time() - start_s)
                errors[title].append(measure_error(estimate, view, posed_view, hips[index]))
    for title, case_errors in errors.items():
        print_errors(f"rendered: {title}", case_errors)
    print_row("CPU ms for each person and frame", 1000 * float(np.median(cpu_times)))


def main() -> None:
    """Print the table."""
    print_row(
        "camera",
        "frames",
        "bearing error, 90th percentile (°)",
        "median distance error (%)",
        "median (cm)",
        "90th percentile (cm)",
        "stated deviation (%)",
        "within two deviations",
    )
    benchmark_rendered_cameras()
    benchmark_real_cameras()


if __name__ == "__main__":
    main()
