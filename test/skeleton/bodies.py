"""Generated people, and the ways in which a sensor may see them."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from actrec_ros.core.states import NO_CUES
from actrec_ros.core.track_manager import extract_tracks
from actrec_ros.io.in_memory import MotionRecording, make_labelled_track
from actrec_ros.simulation.actor import Actor
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.skeleton.observer import SkeletonObserver
from actrec_ros.skeleton.states.monitor import SkeletonMonitor
from recipes.motion.library import apply_motion


def simulate_action(*script, seed=0, side="right", fps=30.0):
    """Return a performance of named motions or functions of the actor, with rest around each."""
    actor = Actor(np.random.default_rng(seed))
    for step in script:
        actor.wait(1.5)
        step(actor) if callable(step) else apply_motion(actor, step, side)
    actor.wait(1.5)
    return actor.build_performance(fps)


def simulate_standing(duration_s, seed=0):
    return simulate_action(lambda actor: actor.wait(duration_s), seed=seed).motion


def replace_points(motion, points):
    return replace(motion, points=points)


def select_frames(motion, frames):
    return replace(motion, times=motion.times[frames], points=motion.points[frames])


def add_jitter(motion, sigma_m=0.02, seed=0):
    return replace_points(motion, np.random.default_rng(seed).normal(motion.points, sigma_m))


def transform_randomly(motion, random):
    """Return the same motion in other axes and units, at another position."""
    rotation = Rotation.from_quat(random.normal(size=4)).as_matrix()
    scale = random.choice([0.6, 1.0, 1000.0])
    return replace_points(motion, (motion.points @ rotation + random.normal(0, 5, 3)) * scale)


def hide_joints(motion, *suffixes, frames=slice(None)):
    points = motion.points.copy()
    for index, joint in enumerate(motion.joints):
        if joint.endswith(suffixes):
            points[frames, index] = np.nan
    return replace_points(motion, points)


def project_front_view(motion):
    """Return the pixels of a distant camera that the person faces."""
    return replace_points(motion, (320, 400) + 200 * motion.points[..., 1:] * (1, -1))


def make_track(motion):
    return make_labelled_track(motion, ()).track


def make_frames(*motions, ids=None):
    """Yield frames of people who stand 1.5 m apart; `ids(time)` gives their ids."""
    for frame, time in enumerate(min((motion.times for motion in motions), key=len).tolist()):
        people = ids(time) if ids else tuple(str(index) for index in range(len(motions)))
        points = [
            motion.points[frame] + (0, 1.5 * index, 0) for index, motion in enumerate(motions)
        ]
        yield SkeletonFrame(time, people, motions[0].joints, np.array(points))


def measure_motion(motion, cues=NO_CUES, **frame_fields):
    """Return the monitor's measurement by time, at 10 Hz. `cues` may be a function of time."""
    frames = (replace(frame, **frame_fields) for frame in MotionRecording(motion).frames())
    ((_, track),) = extract_tracks(frames, SkeletonObserver())
    monitor = SkeletonMonitor(motion.points.shape[2])
    step = round(0.1 / np.diff(motion.times)[0])
    return {
        end: monitor.update(track.slice_time(0, end), cues(end) if callable(cues) else cues)
        for end in track.times[step::step]
    }


def measure_last(motion, *cues, **frame_fields):
    return list(measure_motion(motion, *cues, **frame_fields).values())[-1]
