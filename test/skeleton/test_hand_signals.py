from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from actrec_ros.core.events import Side
from actrec_ros.core.states import NO_CUES, Cues
from actrec_ros.skeleton.frames import HandShape, Motion
from actrec_ros.skeleton.joints import FACE_JOINTS, HAND_JOINTS, mirror_joint_name
from recipes.hand_motion import compute_keypoints
from test.skeleton.bodies import hide_joints, measure_motion, replace_points, select_frames

# The person faces +z, with y up and x to their left; their right hand acts.
TIMES = np.arange(30) / 10
X, Y, Z = np.eye(3)
BODY = {
    "left_shoulder": (0.18, 0, 0),
    "right_shoulder": (-0.18, 0, 0),
    **dict(
        zip(
            FACE_JOINTS,
            [
                (0, 0.2, 0.1),
                (0.03, 0.23, 0.07),
                (-0.03, 0.23, 0.07),
                (0.075, 0.21, 0),
                (-0.075, 0.21, 0),
            ],
            strict=True,
        )
    ),
}
JOINTS = (*BODY, "right_wrist", *HAND_JOINTS)
# The four curls, knuckle bend, finger spread, and the thumb's spread, lift and flexion.
OPEN = (0.05, 0.05, 0.05, 0.05, 0, 5, 45, 10, 0)
THUMB_OUT = (0.9, 0.9, 0.9, 0.9, 0, 0, 65, 10, -10)
FIST = (0.9, 0.9, 0.9, 0.9, 0, 0, 25, 35, 30)
INDEX_OUT = (0.05, 0.9, 0.9, 0.9, 0, 0, 25, 35, 30)
GRIP = (0.4, 0.4, 0.4, 0.4, 0, 0, 40, 30, 10)
IN_FRONT = (-0.15, -0.12, 0.35)
SWINGS = np.sin(2 * np.pi * 1.9 * TIMES)


def make_hand(fingers, palm, angles, position=IN_FRONT, rolls_deg=0.0, curls=0.0):
    """Return 3D motion of a head, shoulders and one hand, which is in view from the start."""
    random = np.random.default_rng(0)
    angles = np.tile(angles, (len(TIMES), 1))
    angles[:, :4] += np.reshape(curls, (-1, 1))
    rolls = Rotation.from_rotvec(np.broadcast_to(rolls_deg, len(TIMES))[:, None] * Z, degrees=True)
    axes = np.stack([np.cross(fingers, palm), fingers, palm])
    hand = position + compute_keypoints(angles, random) @ axes @ rolls.inv().as_matrix()
    body = np.tile(list(BODY.values()), (len(TIMES), 1, 1))
    points = np.hstack([body, hand[:, :1], np.full_like(hand, np.nan), hand])
    return Motion(TIMES, JOINTS, random.normal(points, 0.001))


def project(motion, distance_m=2.0):
    points = motion.points
    return replace_points(
        motion, 320 + 500 * points[..., :2] * (1, -1) / (distance_m - points[..., 2:])
    )


def detect_signals(motion, cues=NO_CUES, **frame_fields):
    """Return each signal's action and side, and the time at which it was detected."""
    signals = {}
    for time, measurement in measure_motion(motion, cues, **frame_fields).items():
        if signal := measurement.hand_signal:
            signals.setdefault((signal.action, signal.start), (signal.action, signal.side, time))
    return list(signals.values())


def detect_actions(motion, *cues, **frame_fields):
    return [action for action, _, _ in detect_signals(motion, *cues, **frame_fields)]


SIGNALS = {
    "stop": make_hand(Y, Z, OPEN),
    "thumbs_up": make_hand(X, -Z, THUMB_OUT, rolls_deg=20),
    "thumbs_down": make_hand(X, Z, THUMB_OUT, rolls_deg=-20),
    "wave_hands": make_hand(Y, Z, OPEN, (-0.3, 0.0, 0.2), rolls_deg=22 * SWINGS),
    "raise_hand": make_hand(Y, Z, OPEN, (-0.3, 0.25, 0.05)),
    "beckon": make_hand((Y + Z) / 2**0.5, (Y - Z) / 2**0.5, OPEN, curls=0.4 * (1 + SWINGS)),
    "point": make_hand(-X, Z, INDEX_OUT, (-0.35, -0.1, 0.2)),
}


@pytest.mark.parametrize("distance_m", [0.8, 3.0])
@pytest.mark.parametrize("action", SIGNALS)
def test_a_signal_gives_its_own_label_once_with_its_side(action, distance_m):
    right = project(SIGNALS[action], distance_m)
    left = Motion(TIMES, tuple(map(mirror_joint_name, JOINTS)), right.points * (-1, 1))
    for motion, side in ((right, Side.RIGHT), (left, Side.LEFT)):
        assert [signal[:2] for signal in detect_signals(motion)] == [(action, side)]


@pytest.mark.parametrize(
    "motion",
    [
        make_hand(X, -Z, FIST),
        make_hand(Z, X, GRIP),  # a cup
        make_hand(Y, X, GRIP, (-0.12, 0.05, 0.05)),  # a telephone
        make_hand(Y, X, GRIP, (-0.12, 0.15, 0.0), curls=0.08 * SWINGS),  # scratching
        make_hand(Y, -Z, OPEN),  # the back of the hand
        make_hand(Z, Y, OPEN, (-0.3, -0.3, 0.3), rolls_deg=15 * SWINGS),  # talking
    ],
)
def test_a_busy_hand_signals_nothing(motion):
    assert detect_actions(project(motion)) == []


def test_a_stop_is_prompt_and_excludes_the_arm_gestures():
    motion = project(hide_joints(SIGNALS["stop"], *HAND_JOINTS, frames=slice(10)))
    ((_, _, time),) = detect_signals(motion)
    assert 1.0 < time <= 1.6
    assert {"raise_hand", "point", "punch"} <= measure_motion(motion)[time].excluded_by_hand


def test_two_palms_are_one_stop_of_both_sides():
    motion = SIGNALS["stop"]
    points = motion.points.copy()
    points[:, -42:-21] = points[:, -21:] * (-1, 1, 1)
    assert [signal[:2] for signal in detect_signals(project(replace_points(motion, points)))] == [
        ("stop", Side.BOTH)
    ]


def test_a_palm_that_rests_after_a_wave_is_a_stop_only_if_it_stays():
    wave = project(make_hand(Y, Z, OPEN, rolls_deg=22 * SWINGS))
    points = np.concatenate(
        [wave.points, project(SIGNALS["stop"]).points, project(SIGNALS["stop"]).points]
    )
    (first, *_), (second, _, time) = detect_signals(Motion(np.arange(90) / 10, JOINTS, points))
    assert (first, second) == ("wave_hands", "stop") and 3.9 < time < 5.0


def test_a_pause_in_the_wave_that_the_body_network_sees_is_no_stop():
    cues = Cues(actions=frozenset({"wave_hands"}))
    assert detect_actions(select_frames(project(SIGNALS["stop"]), slice(10)), cues) == []


@pytest.mark.parametrize("action", ["stop", "thumbs_down"])
def test_a_hidden_shoulder_or_a_mirror_changes_no_signal(action):
    pixels = project(SIGNALS[action], 0.8)
    assert detect_actions(hide_joints(pixels, "right_shoulder", "wrist")) == [action]
    mirrored = replace_points(pixels, pixels.points * (-1, 1))
    assert detect_actions(mirrored, has_swapped_sides=True) == [action]


@pytest.mark.parametrize("seed", range(3))
def test_3d_hands_are_read_from_where_the_sensor_is(seed):
    rotation = Rotation.from_quat(np.random.default_rng(seed).normal(size=4))
    motion = replace_points(
        SIGNALS["stop"], (SIGNALS["stop"].points - 2 * Z) @ rotation.inv().as_matrix()
    )
    up = tuple(rotation.apply(Y))
    assert detect_actions(motion, up=up) == ["stop"]
    assert detect_actions(motion, up=up, sensor_position=tuple(rotation.apply(-4 * Z))) == []


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (HandShape.OPEN_PALM, ["stop"]),
        (HandShape.THUMB_UP, ["thumbs_up"]),
        (HandShape.THUMB_DOWN, ["thumbs_down"]),
        (HandShape.OTHER, []),
    ],
)
def test_a_trackers_hand_shapes_serve_without_keypoints(shape, expected):
    motion = project(SIGNALS["stop"])
    motion = replace(motion, joints=JOINTS[:-42], points=motion.points[:, :-42])
    assert detect_actions(motion, hand_shapes=np.array([[HandShape.UNKNOWN, shape]])) == expected


def test_the_ray_follows_a_pointing_finger():
    measurement = list(measure_motion(project(SIGNALS["point"])).values())[-1]
    assert measurement.pointing.direction == pytest.approx((-1, 0), abs=0.2)
