from dataclasses import replace

import numpy as np
import pytest

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.io.in_memory import MotionRecording
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.simulation.motion_generator import perform
from actrec_ros.skeleton.frames import Motion
from actrec_ros.skeleton.layouts import LAYOUTS

MOTION = perform(["kick"], fps=5).motion
JOINT_INDICES = {name: index for index, name in enumerate(MOTION.joints)}
COCO_POINTS = MOTION.points[:, [JOINT_INDICES.get(name, 3) for name in LAYOUTS["coco"]]]


@pytest.mark.parametrize(
    ("joints", "layout"), [("coco", ""), (",".join(LAYOUTS["coco"]), ""), (range(17), "coco")]
)
def test_joints_may_be_given_by_a_layout(joints, layout):
    motion = Motion(MOTION.times, joints, COCO_POINTS)
    recording = MotionRecording(motion, options=ReadOptions(layout=layout))
    assert next(recording.frames()).joints == LAYOUTS["coco"]


def test_spellings_are_normalised_and_options_apply():
    motion = Motion([0.0], ["LeftWrist", "Head"], [[[0.5, 0.25], [0.25, 0.5]]])
    options = ReadOptions(swap_sides=True, up="-y", aspect_ratio=2)
    (frame,) = MotionRecording(motion, options=options).frames()
    assert (frame.joints, frame.up) == (("right_wrist", "head"), (0, -1, 0))
    assert frame.points.tolist() == [[[1.0, 0.25], [0.5, 0.5]]]


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"times": MOTION.times * 1000}, ErrorCode.INVALID_TIMESTAMPS),
        ({"times": MOTION.times[::-1]}, ErrorCode.INVALID_TIMESTAMPS),
        ({"times": MOTION.times * 0}, ErrorCode.INVALID_TIMESTAMPS),
        ({"times": MOTION.times * np.nan}, ErrorCode.INVALID_TIMESTAMPS),
        ({"points": MOTION.points[1:]}, ErrorCode.INVALID_ARGUMENT),
        ({"points": [["left"]]}, ErrorCode.INVALID_ARGUMENT),
        ({"joints": MOTION.joints[1:]}, ErrorCode.INVALID_ARGUMENT),
        ({"joints": "coco"}, ErrorCode.INVALID_LAYOUT),
        ({"joints": "h36m", "points": COCO_POINTS}, ErrorCode.INVALID_LAYOUT),
    ],
)
def test_invalid_arrays_are_refused(changes, code):
    with pytest.raises(InputError, match=r"^motion: ") as refusal:
        MotionRecording(replace(MOTION, **changes))
    assert refusal.value.code is code
