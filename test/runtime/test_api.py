"""The library obeys or refuses what the commands do."""

from dataclasses import replace

import numpy as np
import pytest

from actrec_ros.api import (
    ErrorCode,
    InputError,
    Motion,
    ReadOptions,
    Side,
    SkeletonFrame,
    open_model,
    recognize,
    skeleton_recognizer,
)
from actrec_ros.skeleton.layouts import LAYOUTS
from test.skeleton.bodies import make_frames, project_front_view, simulate_action

MODEL = open_model("default")


@pytest.fixture(scope="module")
def gesture():
    return simulate_action("raise_hand", seed=101, side="right").motion


def run_loop(frames):
    recognizer = skeleton_recognizer(MODEL)
    return [event.action for frame in frames for event in recognizer.update(frame)]


def test_the_loop_reads_documented_spellings_of_joints(gesture):
    joints = tuple(joint.title().replace("_", "") for joint in gesture.joints)
    assert run_loop(make_frames(replace(gesture, joints=joints))) == ["raise_hand"]


@pytest.mark.parametrize(
    ("corrupt", "code"),
    [
        (project_front_view, ErrorCode.MODEL_MISMATCH),
        (lambda motion: replace(motion, times=motion.times * 1000), ErrorCode.INVALID_TIMESTAMPS),
        (lambda motion: replace(motion, joints=motion.joints[1:]), ErrorCode.INVALID_ARGUMENT),
        (
            lambda motion: replace(motion, joints=tuple(map(str, range(len(motion.joints))))),
            ErrorCode.MISSING_JOINTS,
        ),
    ],
    ids=["2d", "milliseconds", "joint count", "joint names"],
)
def test_the_loop_refuses_frames_that_it_cannot_read(gesture, corrupt, code):
    motion = corrupt(gesture)
    frames = (
        SkeletonFrame(time, ("1",), motion.joints, points[None])
        for time, points in zip(motion.times, motion.points, strict=True)
    )
    with pytest.raises(InputError) as caught:
        run_loop(frames)
    assert caught.value.code == code


def test_recognize_obeys_swap_sides(gesture):
    mirrored = replace(gesture, points=gesture.points * (1, -1, 1))
    assert [event.side for event in recognize(gesture, MODEL)] == [Side.RIGHT]
    events = recognize(mirrored, MODEL, ReadOptions(swap_sides=True))
    assert [event.side for event in events] == [Side.LEFT]


def test_a_motion_may_name_a_layout(gesture):
    joints = [joint if joint in gesture.joints else "head" for joint in LAYOUTS["coco"]]
    points = gesture.points[:, [gesture.joints.index(joint) for joint in joints]]
    events = recognize(Motion(gesture.times, "coco", points), MODEL)
    assert [event.action for event in events] == ["raise_hand"]


def test_recognize_refuses_milliseconds_and_bare_arrays(gesture):
    with pytest.raises(InputError) as caught:
        recognize(replace(gesture, times=gesture.times * 1000), MODEL)
    assert caught.value.code == ErrorCode.INVALID_TIMESTAMPS
    with pytest.raises(InputError, match=r"expected a path or a Motion.*not ndarray"):
        recognize(np.array(gesture.points), MODEL)


def test_open_model_refuses_an_unknown_source_or_dimension():
    for arguments in ({"dimensions": 4}, {"source": "lidar"}):
        with pytest.raises(InputError, match="no shipped model"):
            open_model("default", **arguments)
