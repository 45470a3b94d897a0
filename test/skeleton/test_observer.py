from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from actrec_ros.api import Side, recognize
from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.observations import SKELETON_DTYPE, make_rows
from actrec_ros.core.states import Measurement, Ray
from actrec_ros.core.track_manager import extract_tracks
from actrec_ros.simulation.falls import generate_descent
from actrec_ros.simulation.motion_generator import perform
from actrec_ros.skeleton.body import ANKLE, BODY_JOINTS, HIP, KNEE, SHOULDER, WRIST
from actrec_ros.skeleton.frames import HandShape, SkeletonFrame
from actrec_ros.skeleton.joints import (
    BACKGROUND_JOINTS,
    FACE_JOINTS,
    HAND_JOINTS,
    mirror_joint_name,
)
from actrec_ros.skeleton.observer import SkeletonObserver
from actrec_ros.skeleton.rows import mirror_rows
from test.skeleton.bodies import (
    hide_joints,
    make_frames,
    make_track,
    project_front_view,
    replace_points,
    select_frames,
    simulate_action,
)

X, Y, Z = np.eye(3)
# Each frame's axes and origin, in a room with z up.
FRAMES = {
    "room": (np.eye(3), (0, 0, 0)),
    "robot": (np.eye(3), (-3, 0, 1.2)),
    "optical": (np.array([-Y, -Z, X]), (-3, 0, 1.2)),
    "depth camera": (np.array([Y, Z, X]), (-3, 0, 1.2)),
}
PUNCH = simulate_action("punch", fps=10).motion


def transform_to_frame(frame, motion):
    axes, origin = FRAMES[frame]
    return replace_points(motion, (motion.points - origin) @ axes.T), axes @ Z


def compute_angles_deg(vectors, other):
    return np.degrees(np.arccos(np.clip(vectors @ other, -1, 1)))


def select_last_frames(motion, frames=10):
    return select_frames(motion, slice(-frames, None))


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("pose", ["standing", "sitting", "lying"])
def test_up_is_known_from_the_first_frame(frame, pose):
    for seed in range(3):
        if pose == "lying":
            motion = generate_descent("back", seed, fps=10).motion
        else:
            motion = perform([pose], seed, fps=10).motion
        motion, up = transform_to_frame(frame, select_last_frames(motion))
        assert compute_angles_deg(make_track(motion).rows["up"], up).max() < 15


@pytest.mark.parametrize("pose", ["standing", "sitting"])
def test_up_does_not_depend_on_where_in_a_room_someone_is(pose):
    motion = select_last_frames(perform([pose], fps=10).motion, frames=2)
    for position in np.random.default_rng(0).normal(0, (1, 1, 0), (100, 3)):
        rows = make_track(replace_points(motion, motion.points + position)).rows
        assert compute_angles_deg(rows["up"], Z).max() < 15


def test_up_follows_a_camera_that_looks_down():
    motion, up = transform_to_frame("optical", PUNCH)
    pitch = Rotation.from_euler("x", 35, degrees=True)
    rows = make_track(replace_points(motion, motion.points @ pitch.as_matrix().T)).rows
    assert compute_angles_deg(rows["up"], pitch.apply(up)).max() < 8


def test_up_stays_when_someone_falls():
    rows = make_track(generate_descent("topple", fps=10).motion).rows
    assert compute_angles_deg(rows["up"], Z).max() < 8


@pytest.mark.parametrize("action", ["walking", "crouch"])
def test_moving_corrects_a_camera_on_its_side(action):
    motion, up = transform_to_frame("optical", perform([action] * 2, fps=10).motion)
    roll = Rotation.from_euler("z", 90, degrees=True)
    ups = make_track(replace_points(motion, motion.points @ roll.as_matrix().T + Y)).rows["up"]
    first, last = compute_angles_deg(ups[[0, -1]], roll.apply(up))
    assert first > 80 and last < 10


@pytest.mark.parametrize("sign", [1, -1])
def test_up_in_an_image_or_a_plot(sign):
    pixels = project_front_view(PUNCH)
    rows = make_track(replace_points(pixels, pixels.points * (1, sign))).rows
    assert (rows["up"] == -sign * Y).all()


@pytest.mark.parametrize("negated", [False, True])
@pytest.mark.parametrize("swapped", [False, True])
def test_the_front_is_found_whatever_the_handedness(negated, swapped):
    axes = np.array([-1 if negated else 1, 1, 1])
    joints = tuple(map(mirror_joint_name, PUNCH.joints)) if swapped else PUNCH.joints
    rows = make_track(replace(PUNCH, joints=joints, points=PUNCH.points * axes)).rows
    assert compute_angles_deg(rows["front"][-1], X * axes) < 15


@pytest.mark.parametrize("hidden", [("left_shoulder",), ("right_shoulder", "neck"), ("left_hip",)])
def test_a_hidden_shoulder_or_hip_is_estimated_from_the_other(hidden):
    corners = [SHOULDER, SHOULDER + 1, HIP, HIP + 1]
    errors = (
        make_track(hide_joints(PUNCH, *hidden)).rows["body"] - make_track(PUNCH).rows["body"]
    )[:, corners]
    assert np.median(np.linalg.norm(errors, axis=2).max(axis=1)) < 0.12  # as widths vary


def test_joints_pinned_to_the_edge_are_dropped():
    pixels = project_front_view(PUNCH)
    rows = make_track(replace_points(pixels, np.minimum(pixels.points, (640, 270)))).rows
    assert (
        np.isnan(rows["body"][:, KNEE : ANKLE + 2]).all()
        and np.isfinite(rows["body"][:, :KNEE]).all()
    )
    assert np.isfinite(make_track(replace_points(pixels, pixels.points.round())).rows["body"]).all()


def test_a_moving_sensor_changes_positions_but_not_rows():
    driving = []
    for frame in make_frames(PUNCH):
        pose = np.eye(4)
        pose[:3, :3] = Rotation.from_euler("z", frame.time).as_matrix()
        pose[:3, 3] = (frame.time, 0, 1)
        points = (frame.points - pose[:3, 3]) @ pose[:3, :3]
        driving.append(replace(frame, points=points, to_world=pose))
    ((_, track),) = extract_tracks(driving, SkeletonObserver())
    np.testing.assert_allclose(track.rows["body"], make_track(PUNCH).rows["body"], atol=1e-4)
    (observation,) = SkeletonObserver().observe(driving[-1])
    hips = [PUNCH.joints.index(name) for name in ("left_hip", "right_hip")]
    assert observation.position == pytest.approx(driving[-1].points[0, hips].mean(axis=0), abs=1e-4)


@pytest.mark.parametrize("negated", [False, True])
@pytest.mark.parametrize("swapped", [False, True])
def test_mirroring_changes_only_the_side_that_is_named(negated, swapped):
    motion = simulate_action("punch", "kick", "sit_down", fps=15).motion
    joints = tuple(map(mirror_joint_name, motion.joints)) if swapped else motion.joints
    points = motion.points * (-1 if negated else 1, 1, 1)
    events = recognize(replace(motion, joints=joints, points=points))
    assert [event.action for event in events] == ["punch", "kick", "sit_down"]
    assert events[1].side == (Side.LEFT if swapped else Side.RIGHT)


def make_full_frame(seed=0):
    """Return a frame with a body, a face, hands and confidences."""
    random = np.random.default_rng(seed)
    joints = PUNCH.joints + FACE_JOINTS + HAND_JOINTS
    extra_points = random.normal((0, 0, 1.5), 0.1, (len(joints) - len(PUNCH.joints), 3))
    return SkeletonFrame(
        0.0,
        ("1",),
        joints,
        np.concatenate([PUNCH.points[0], extra_points])[None],
        confidences=random.uniform(0.5, 1, (1, len(joints))),
        hand_shapes=np.array([[HandShape.THUMB_UP, HandShape.UNKNOWN]]),
    )


def test_each_keypoint_set_is_filled_by_name():
    frame = make_full_frame()
    points = dict(zip(frame.joints, frame.points[0], strict=True))
    confidences = dict(zip(frame.joints, frame.confidences[0], strict=True))
    (observation,) = SkeletonObserver().observe(frame)
    row = observation.row
    assert row.dtype == SKELETON_DTYPE and row["is_visible"] and not row["has_estimated_hips"]
    assert row["wrists"][1] == pytest.approx(points["right_wrist"])
    assert row["palms"][1] == pytest.approx(points["right_hand"])
    assert row["body"][WRIST + 1] == pytest.approx((row["wrists"][1] + row["palms"][1]) / 2)
    np.testing.assert_allclose(row["face"], [points[name] for name in FACE_JOINTS], 1e-6)
    np.testing.assert_allclose(row["hands"].reshape(-1, 3), [points[n] for n in HAND_JOINTS], 1e-6)
    assert row["body_confidence"][KNEE] == pytest.approx(confidences["left_knee"])
    assert row["face_confidence"][0] == pytest.approx(confidences["nose"])
    assert row["hand_confidence"].mean() == pytest.approx(frame.confidences[0, -42:].mean())
    assert row["hand_shape"].tolist() == [HandShape.THUMB_UP, HandShape.UNKNOWN]


def test_mirrored_rows_equal_the_rows_of_a_mirrored_frame():
    frame = make_full_frame()
    mirrored_frame = replace(
        frame,
        joints=tuple(map(mirror_joint_name, frame.joints)),
        points=frame.points * (-1, 1, 1),
        hand_shapes=frame.hand_shapes[:, ::-1],
    )
    rows, expected = (
        extract_tracks([source], SkeletonObserver())[0].track.rows
        for source in (frame, mirrored_frame)
    )
    for field in SKELETON_DTYPE.names:
        np.testing.assert_allclose(mirror_rows(rows)[field], expected[field], atol=1e-6)


def test_estimated_hips_and_placeholders_are_flagged():
    motion = hide_joints(generate_descent("topple", seed=2, fps=15).motion, "hip", "pelvis")
    is_low = motion.points[:, motion.joints.index("neck"), 2, None, None] < 0.6
    rows = make_track(replace_points(motion, np.where(is_low, np.nan, motion.points))).rows
    assert rows["is_visible"][0] and not rows["is_visible"][-1]
    assert (rows["has_estimated_hips"] == rows["is_visible"]).all()
    rebuilt = make_rows(rows["body"])
    assert rebuilt["body"].shape[1] == len(BODY_JOINTS)
    for flag in ("is_visible", "has_estimated_hips"):
        assert (rebuilt[flag] == rows[flag]).all()


@pytest.mark.parametrize(
    "respell", [lambda name: name.title().replace("_", ""), lambda name: name.upper()]
)
def test_documented_spellings_give_the_same_row(respell):
    frame = make_full_frame()
    (expected,) = SkeletonObserver().observe(frame)
    (actual,) = SkeletonObserver().observe(replace(frame, joints=list(map(respell, frame.joints))))
    assert actual.row.tobytes() == expected.row.tobytes()


def test_unknown_joint_names_are_refused():
    frame = SkeletonFrame(0.0, ("1",), ("j0", "j1"), np.ones((1, 2, 3)))
    with pytest.raises(InputError, match="j0") as error:
        SkeletonObserver().observe(frame)
    assert error.value.code == ErrorCode.MISSING_JOINTS


def add_camera_motion(motion, rolls_rad, shifts):
    """Return 2D motion in a moving camera, with its background keypoints."""
    background = np.broadcast_to([0, -100j], (len(motion.times), 2))
    points = np.hstack([motion.points @ (1, 1j), background])
    points = points * np.exp(1j * rolls_rad)[:, None] + shifts[:, None]
    pixels = np.stack([points.real, points.imag], axis=-1)
    return replace(motion, joints=motion.joints + BACKGROUND_JOINTS, points=pixels)


@pytest.mark.parametrize("seed", range(3))
def test_the_motion_of_the_image_is_removed(seed):
    still = project_front_view(PUNCH)
    rolls_rad, shift_x, shift_y = np.random.default_rng(seed).normal(size=(3, len(still.times)))
    moving = add_camera_motion(still, 0.2 * rolls_rad.cumsum(), 80 * (shift_x + 1j * shift_y))
    np.testing.assert_allclose(
        make_track(moving).rows["body"], make_track(still).rows["body"], atol=1e-3
    )
    pixels = moving.points[-1]
    (observation,) = SkeletonObserver().observe(
        SkeletonFrame(0, ("1",), moving.joints, pixels[None])
    )
    ray = Ray(tuple(observation.row["body"][SHOULDER, :2]), (1.0, 0.0))
    origin = Measurement(pointing=ray).transform(observation).pointing.origin
    assert origin == pytest.approx(pixels[moving.joints.index("left_shoulder")], abs=1e-2)
    corners = np.reshape(observation.bounding_box, (2, 2))
    assert corners == pytest.approx(np.percentile(pixels[:-2], (0, 100), axis=0), abs=45)


def test_a_corrected_camera_orientation_starts_a_new_track():
    still = project_front_view(PUNCH)
    moving = add_camera_motion(still, np.where(still.times < 1, 0, np.pi / 2), 0 * still.times)
    frames = (
        SkeletonFrame(t, ("1",), moving.joints, p[None])
        for t, p in zip(moving.times, moving.points, strict=True)
    )
    assert len(extract_tracks(frames, SkeletonObserver())) == 2
