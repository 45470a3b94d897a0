"""Small rendered scenes with known answers."""

from functools import cache

import numpy as np

from actrec_ros.simulation.actor import Actor
from actrec_ros.simulation.motion_generator import apply_motion
from actrec_ros.simulation.rendering import Renderer
from actrec_ros.simulation.rooms import generate_random_rig
from actrec_ros.skeleton.frames import Motion

make_ring_rig = cache(generate_random_rig)


def make_walker(path, acts=(), heading=0.0, seed=0, seconds=6.0, first_act_s=0.5):
    """Return a person who does `acts` while sliding along `path`: rows of time, x, y."""
    actor = Actor(np.random.default_rng(seed), (0.0, 0.0), heading)
    actor.wait(first_act_s)
    for name in acts:
        apply_motion(actor, name)
    actor.wait(seconds)
    motion = actor.build_performance(30.0).motion
    times = motion.times[: round(seconds * 30)]
    points = motion.points[: round(seconds * 30)].copy()
    path_times, *axes = np.transpose(path)
    for axis, values in enumerate(axes):
        points[..., axis] += np.interp(times, path_times, values)[:, None]
    return Motion(times, motion.joints, points)


def render_masks(rig, *people, fps=10, noise=1.0):
    renderer = Renderer(dict(enumerate(people)), rig, noise=noise)
    return list(renderer.render_masks(renderer.get_frame_times(fps)))


def get_joints_at(motion, time):
    return motion.points[min(round(time * 30), len(motion.times) - 1)]
