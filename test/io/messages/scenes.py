"""Small synthetic inputs that the tests of messages, bags and replay share."""

import numpy as np

from actrec_ros.geometry.rig import Rig
from actrec_ros.simulation.rooms import get_default_rig
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.skeleton.joints import FULL_BODY
from actrec_ros.volume.frames import CameraFrames

SMALL_RIG = Rig(tuple(camera.resize(64, 48) for camera in get_default_rig().cameras[:3]))


def generate_scene(frame_count=12, people=("1", "2"), seed=0):
    """Return people a metre apart who sway; in every third frame the left elbows are lost."""
    rng = np.random.default_rng(seed)
    bodies = rng.uniform((-0.3, -0.8, 2.9), (0.3, 0.8, 3.1), (len(people), len(FULL_BODY), 3))
    bodies[..., 0] += np.arange(len(people))[:, None]
    frames = []
    for index in range(frame_count):
        points = bodies + rng.normal(0, 0.005, bodies.shape)
        if index % 3 == 2:
            points[:, FULL_BODY.index("left_elbow")] = np.nan
        frames.append(SkeletonFrame(index / 30, people, FULL_BODY, points))
    return frames


def make_empty_frame(time):
    return SkeletonFrame(time, (), FULL_BODY, np.empty((0, len(FULL_BODY), 3)))


def get_points(frame, joints=FULL_BODY):
    return frame.points[:, [frame.joints.index(joint) for joint in joints]]


def generate_masks(frame_count=8):
    """Return random masks of `SMALL_RIG` at 25 fps."""
    rng = np.random.default_rng(0)
    block = np.full((8, 8), 255, np.uint8)
    return [
        CameraFrames(
            index / 25, {name: np.kron(rng.random((6, 8)) < 0.3, block) for name in SMALL_RIG.names}
        )
        for index in range(frame_count)
    ]
