from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from actrec_ros.core.events import Side
from actrec_ros.core.states import Cues
from actrec_ros.geometry.camera_view import CameraView, DepthImage
from actrec_ros.simulation.everyday import perform_walk_to
from actrec_ros.simulation.pointing import perform_point
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.skeleton.joints import FACE_JOINTS, mirror_joint_name
from actrec_ros.skeleton.observer import SkeletonObserver
from test.skeleton.bodies import (
    hide_joints,
    measure_last,
    measure_motion,
    replace_points,
    select_frames,
    simulate_action,
)

STANDING = select_frames(simulate_action(lambda actor: actor.wait(3), fps=10).motion, slice(50))
FACE_OFFSETS = [(0.1, 0, 0), (0.07, 0.03, 0.03), (0.07, -0.03, 0.03), (0, 0.075, 0), (0, -0.075, 0)]
# A camera at x = 4 m that looks at the origin, where generated people stand and face +x.
CAMERA_POSITION = (4.0, 0.0, 1.2)
CAMERA_ORIENTATION = Rotation.from_matrix([(0, 0, -1), (1, 0, 0), (0, -1, 0)]).as_quat()
VIEW = CameraView.from_horizontal_fov(70, 640, 480).move_to(
    CAMERA_POSITION, CAMERA_ORIENTATION, "room"
)


def make_yaw_matrices(yaws_deg, frame_count):
    angles = np.broadcast_to(yaws_deg, frame_count)[:, None]
    return Rotation.from_euler("z", angles, degrees=True).as_matrix().swapaxes(1, 2)


def make_person(chest_yaw_deg, head_yaw_deg=None):
    """Return someone who stands at the origin; without `head_yaw_deg`, they have no face."""
    frame_count = len(STANDING.times)
    points = STANDING.points @ make_yaw_matrices(chest_yaw_deg, frame_count)
    if head_yaw_deg is None:
        return replace_points(STANDING, points)
    head = points[:, [STANDING.joints.index("head")]]
    face = head + FACE_OFFSETS @ make_yaw_matrices(head_yaw_deg, frame_count)
    return replace(STANDING, joints=STANDING.joints + FACE_JOINTS, points=np.hstack([points, face]))


def project(motion):
    return replace_points(motion, VIEW.camera.project(motion.points)[0])


def measure_3d(motion):
    return list(measure_motion(motion, sensor_position=CAMERA_POSITION).values())


def measure_2d(motion):
    return list(measure_motion(project(motion)).values())


@pytest.mark.parametrize("measure", [measure_3d, measure_2d])
@pytest.mark.parametrize(
    ("chest_yaw_deg", "head_yaw_deg", "expected"),
    [
        (0, None, True),
        (-20, None, True),
        (90, None, False),
        (180, None, False),
        (0, 25, True),
        (70, -10, True),  # looks over a shoulder
        (0, -80, False),
        (180, 170, False),
    ],
)
def test_the_head_decides_where_it_is_seen_and_else_the_chest(
    measure, chest_yaw_deg, head_yaw_deg, expected
):
    measurements = measure(make_person(chest_yaw_deg, head_yaw_deg))
    assert {measurement.attending for measurement in measurements[3:]} == {expected}
    assert measurements[-1].attending_since == pytest.approx(0.1)
    expected_yaw = head_yaw_deg and pytest.approx(np.radians(head_yaw_deg), abs=0.1)
    assert measurements[-1].head_yaw == expected_yaw


@pytest.mark.parametrize("measure", [measure_3d, measure_2d])
def test_a_glance_aside_keeps_attention_and_a_long_look_ends_it(measure):
    is_averted = ((STANDING.times > 1) & (STANDING.times < 2)) | (STANDING.times > 2.95)
    measurements = measure(make_person(0, 80 * is_averted))
    assert all(measurement.attending for measurement in measurements[3:40])
    assert measurements[-1].attending is False
    assert measurements[-1].attending_since == pytest.approx(3.0, abs=0.15)


@pytest.mark.parametrize("sensor_position", [None, (0.0, 0.0, 0.0)])
def test_attention_is_unknown_without_a_sensor_to_face(sensor_position):
    measurement = measure_last(make_person(0, 0), sensor_position=sensor_position)
    assert (measurement.attending, measurement.attending_since, measurement.head_yaw) == (None,) * 3


def test_a_mirrored_image_with_swapped_sides_still_attends():
    pixels = project(make_person(0, 20))
    joints = pixels.joints
    mirrored = replace_points(pixels, pixels.points * (-1, 1) + (640, 0))
    assert not measure_last(mirrored).attending
    measurement = measure_last(mirrored, has_swapped_sides=True)
    assert measurement.attending and measurement.head_yaw == pytest.approx(0.35, abs=0.1)
    assert measure_last(replace(mirrored, joints=tuple(map(mirror_joint_name, joints)))).attending


def test_head_and_shoulders_are_enough():
    lower_body = ("elbow", "wrist", "hand", "spine", "pelvis", "hip", "knee", "ankle", "foot")
    assert measure_2d(hide_joints(make_person(0, 0), *lower_body))[-1].attending


@pytest.mark.parametrize("left_m", [-1.0, 0.5])
def test_bearing_and_distance_agree_in_2d_and_in_any_3d_axes(left_m):
    joints = STANDING.joints
    points = STANDING.points[:1] + np.array([0, -left_m, 0])
    optical = (points - CAMERA_POSITION) @ VIEW.camera.rotation
    robot = optical[..., [2, 0, 1]] * (1, -1, -1)
    pixels = VIEW.camera.project(points)[0]
    for frame in (
        SkeletonFrame(0.0, ("1",), joints, optical),
        SkeletonFrame(0.0, ("1",), joints, robot),
        SkeletonFrame(0.0, ("1",), joints, pixels, view=VIEW),
        SkeletonFrame(
            0.0, ("1",), joints, pixels * (-1, 1) + (639, 0), view=VIEW, has_swapped_sides=True
        ),
    ):
        (observation,) = SkeletonObserver().observe(frame)
        assert observation.bearing == pytest.approx(np.arctan2(left_m, 4), abs=0.03)
        assert observation.distance == pytest.approx(np.hypot(left_m, 4), rel=0.1)
    (observation,) = SkeletonObserver().observe(SkeletonFrame(0.0, ("1",), joints, pixels))
    assert (observation.position, observation.bearing, observation.distance) == (None,) * 3


def test_a_walker_in_one_camera_has_a_speed_and_a_facing():
    motion = simulate_action(lambda actor: perform_walk_to(actor, (6, 0)), fps=10).motion
    motion = replace_points(motion, motion.points - (5, 0, 0))
    frame = np.searchsorted(motion.points[:, 0, 0], -1)
    measurement = measure_last(project(select_frames(motion, slice(frame + 1))), view=VIEW)
    speed = motion.points[frame, 0, 0] - motion.points[frame - 10, 0, 0]
    assert measurement.speed == pytest.approx(speed, rel=0.2)
    assert measurement.facing == pytest.approx((1, 0, 0), abs=0.3)


@pytest.mark.parametrize("yaw_deg", [-90, 90, 180])
def test_the_facing_in_one_camera_follows_the_chest(yaw_deg):
    facing = measure_last(project(make_person(yaw_deg, yaw_deg)), view=VIEW).facing
    assert facing == pytest.approx(
        (np.cos(np.radians(yaw_deg)), np.sin(np.radians(yaw_deg)), 0), abs=0.3
    )


def test_depth_lifts_the_pointing_ray_into_the_room():
    motion, (point, _) = simulate_action(
        lambda actor: perform_point(actor, "left", -30, 55), fps=10
    )
    motion = select_frames(motion, np.full(6, motion.times.searchsorted(point.end - 0.3)))
    motion = replace(motion, times=np.arange(6) / 10)
    depths = np.full((480, 640), 9.0)
    joints_far_first = sorted(motion.points[0].tolist())
    pixels = VIEW.camera.project(np.array(joints_far_first))[0].astype(int)
    for (x, _, _), (column, row) in zip(joints_far_first, pixels, strict=True):
        depths[row - 9 : row + 10, column - 9 : column + 10] = CAMERA_POSITION[0] - x - 0.04
    cues = Cues(pointing_side=Side.LEFT)
    expected = measure_last(motion, cues, up=(0.0, 0.0, 1.0)).pointing
    ray = measure_last(project(motion), cues, view=replace(VIEW, depth=DepthImage(depths))).pointing
    assert ray.direction == pytest.approx(expected.direction, abs=0.1)
    assert ray.target == pytest.approx(expected.target, abs=0.4)
    assert len(measure_last(project(motion), cues, view=VIEW).pointing.direction) == 2
