from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from actrec_ros.simulation.falls import generate_descent
from actrec_ros.simulation.motion_generator import perform
from actrec_ros.simulation.rooms import generate_random_rig, get_default_rig
from actrec_ros.simulation.staging import complete_skeleton, transform_into_room
from actrec_ros.skeleton.frames import Motion
from actrec_ros.skeleton.joints import FULL_BODY

MOTION = perform(["jump", "crouch"], seed=1).motion


def transform_points(motion, seed=0, rig=None):
    return transform_into_room(
        {"1": motion}, rig or get_default_rig(), np.random.default_rng(seed)
    )["1"].points


def select_joints(joints):
    return Motion(
        MOTION.times, joints, MOTION.points[:, [FULL_BODY.index(joint) for joint in joints]]
    )


@pytest.mark.parametrize(
    ("angles_deg", "unit"),
    [((0, 0, 0), 1), ((-90, 0, 0), 100), ((90, 0, 0), 1000), ((180, 0, 0), 1), ((105, 0, 30), 1)],
)
def test_any_up_axis_and_unit_give_a_body_that_stands_jumps_and_crouches(angles_deg, unit):
    rotation = Rotation.from_euler("xyz", angles_deg, degrees=True).as_matrix()
    points = transform_points(
        replace(MOTION, points=unit * (MOTION.points @ rotation.T + (1, -2, 3)))
    )
    np.testing.assert_allclose(points[..., 2], MOTION.points[..., 2], atol=0.08)


@pytest.mark.parametrize("kind", ["topple", "bed"])
@pytest.mark.parametrize("angles_deg", [0, 90])
def test_someone_who_mostly_lies_stays_on_their_floor_or_bed(kind, angles_deg):
    motion = generate_descent(kind, 1).motion
    rotation = Rotation.from_euler("x", angles_deg, degrees=True)
    points = transform_points(
        replace(motion, points=motion.points @ rotation.as_matrix().T + (0, 0, angles_deg / 30))
    )
    np.testing.assert_allclose(points[..., 2], motion.points[..., 2], atol=0.15)


def test_an_unknown_unit_gives_a_person_of_typical_size():
    assert 1.45 < transform_points(replace(MOTION, points=17 * MOTION.points))[0, :, 2].max() < 1.8


@pytest.mark.parametrize(
    "rig", [get_default_rig(), generate_random_rig(1, 3), generate_random_rig(2, 8)]
)
def test_positions_and_headings_vary_within_the_cameras_view(rig):
    first_poses = np.array([transform_points(MOTION, seed, rig)[0] for seed in range(12)])
    across = (
        first_poses[:, FULL_BODY.index("left_hip")] - first_poses[:, FULL_BODY.index("right_hip")]
    )
    assert np.linalg.norm(across.mean(axis=0)) < 0.6 * np.linalg.norm(across[0])
    assert np.ptp(first_poses[:, 0, :2], axis=0).min() > 0.5
    assert all(camera.is_visible(first_poses).all() for camera in rig.cameras)


def test_people_keep_their_distance():
    other = replace(MOTION, points=MOTION.points + np.array([1.2, 0, 0]))
    pair = transform_into_room(
        {"a": MOTION, "b": other}, get_default_rig(), np.random.default_rng(0)
    )
    np.testing.assert_allclose(np.linalg.norm(pair["a"].points - pair["b"].points, axis=2), 1.2)


def test_absent_joints_are_inferred_and_lost_ones_interpolated():
    inferred_joints = ("pelvis", "spine", "neck", "head", "hand", "foot")
    motion = select_joints(
        tuple(joint for joint in FULL_BODY if not joint.endswith(inferred_joints))
    )
    motion.points[3:6, 0] = np.nan
    motion.points[8, 1] = 0
    assert np.linalg.norm(complete_skeleton(motion).points - MOTION.points, axis=2).max() < 0.2


def test_2d_or_trunkless_skeletons_have_no_body():
    assert complete_skeleton(replace(MOTION, points=MOTION.points[..., :2])) is None
    assert complete_skeleton(select_joints(("head", "left_wrist", "right_wrist"))) is None
