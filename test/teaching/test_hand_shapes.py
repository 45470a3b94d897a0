import numpy as np
import pytest

from actrec_ros.api import Model, recognize
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.io.in_memory import make_labelled_track
from actrec_ros.skeleton.frames import Motion
from actrec_ros.skeleton.joints import HAND_JOINTS
from actrec_ros.teaching.extending import extend_with_tracks
from recipes.hand_motion import compute_keypoints
from test.skeleton.bodies import project_front_view
from test.teaching.robot import generate_motion, load_shipped

# The four curls, knuckle bend, finger spread, and the thumb's spread, lift and flexion.
SHAPES = {
    "victory": (0.05, 0.05, 0.9, 0.9, 0, 12, 25, 35, 30),
    "horns": (0.05, 0.9, 0.9, 0.05, 0, 8, 25, 35, 30),
    "fist": (0.9, 0.9, 0.9, 0.9, 0, 0, 25, 35, 30),
    "open": (0.05, 0.05, 0.05, 0.05, 0, 5, 45, 10, 0),
}
TIMES = np.arange(50) / 10


def show_shape(name, seed):
    """Return 2D motion in which the right forearm comes up, and the hand holds a shape for 2 s."""
    random = np.random.default_rng(seed)
    standing = project_front_view(generate_motion("", seed))
    joints = standing.joints
    points = standing.points[:1].repeat(len(TIMES), axis=0)
    elbow = points[0, joints.index("right_elbow")]
    forearm_length = np.linalg.norm(points[0, joints.index("right_wrist")] - elbow)
    angles = np.interp(TIMES, (0.8, 1.4, 3.4, 4.0), (0, 1, 1, 0)) * random.uniform(2.6, 2.9)
    wrists = elbow + forearm_length * np.column_stack([-np.sin(angles), np.cos(angles)])
    points[:, [joints.index("right_wrist"), joints.index("right_hand")]] = wrists[:, None]
    keypoints = compute_keypoints(np.tile(SHAPES[name], (len(TIMES), 1)), random)[..., :2]
    hands = wrists[:, None] + keypoints * (1, -1) * forearm_length / 0.26
    hands[angles < 2] = np.nan
    points = np.hstack([points, np.full_like(hands, np.nan), hands])
    return Motion(TIMES, (*joints, *HAND_JOINTS), random.normal(points, 0.01 * forearm_length))


@pytest.mark.usefixtures("quick_teaching")
def test_hand_shapes_with_the_same_arm_motion_are_told_apart(tmp_path):
    tracks = [
        make_labelled_track(show_shape(name, seed), [LabelInterval(name, 0.8, 3.4)])
        for name in ("victory", "horns")
        for seed in range(2)
    ]
    extend_with_tracks(load_shipped(2), tracks).save(tmp_path / "model")
    model = Model.load(tmp_path / "model")
    reported = {
        name: [event.action for event in recognize(show_shape(name, 7), model)] for name in SHAPES
    }
    assert (reported["victory"], reported["horns"]) == (["victory"], ["horns"])
    assert not {"victory", "horns"} & {*reported["fist"], *reported["open"]}
