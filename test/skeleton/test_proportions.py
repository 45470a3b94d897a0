import numpy as np
import pytest

from actrec_ros.skeleton.layouts import LAYOUTS
from actrec_ros.skeleton.proportions import fits_body_proportions
from actrec_ros.skeleton.sizes import METRES_PER_UNIT, LengthUnitEstimator, infer_length_unit
from test.skeleton.bodies import (
    add_jitter,
    hide_joints,
    project_front_view,
    simulate_action,
    transform_randomly,
)

MOTION = add_jitter(simulate_action("punch", "kick", fps=5).motion, 0.01)
NEAREST_JOINTS = {"eye": "head", "ear": "head", "nose": "head", "upper": "neck", "chest": "spine"}


def convert_to_layout(motion, layout):
    """Return `(frames, joints, axes)` points in a layout's order; a face is at the head."""
    points = np.full((len(motion.times), len(LAYOUTS[layout]), motion.points.shape[2]), np.nan)
    for index, name in enumerate(LAYOUTS[layout]):
        source = next((NEAREST_JOINTS[w] for w in name.split("_") if w in NEAREST_JOINTS), name)
        if source in motion.joints:
            points[:, index] = motion.points[:, motion.joints.index(source)]
    return points


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_body_fits_its_layout_in_any_axes_and_in_2d(layout):
    for motion in (
        transform_randomly(MOTION, np.random.default_rng(0)),
        project_front_view(MOTION),
    ):
        assert fits_body_proportions(convert_to_layout(motion, layout), LAYOUTS[layout])


@pytest.mark.parametrize("layout", ["coco", "h36m", "kinect_v2", "nuitrack", "openpose_25"])
@pytest.mark.parametrize("motion", [MOTION, project_front_view(MOTION)])
def test_no_other_layout_of_the_same_length_fits(layout, motion):
    points = convert_to_layout(motion, layout)
    candidates = [name for name, joints in LAYOUTS.items() if len(joints) == points.shape[1]]
    assert [name for name in candidates if fits_body_proportions(points, LAYOUTS[name])] == [layout]


@pytest.mark.parametrize("unit", METRES_PER_UNIT)
def test_a_partly_seen_body_has_the_unit_of_a_whole_one(unit):
    others = (joint for joint in MOTION.joints if joint not in ("left_elbow", "left_wrist"))
    forearm = hide_joints(MOTION, *others).points[:1] / METRES_PER_UNIT[unit]
    assert infer_length_unit(forearm, MOTION.joints) == unit
    assert LengthUnitEstimator().update(forearm, MOTION.joints) == unit


def test_a_stream_keeps_its_unit_through_odd_messages():
    estimator = LengthUnitEstimator()
    bodies = 1000 * MOTION.points[:, None]
    head_and_neck = 1000 * hide_joints(MOTION, *MOTION.joints[4:]).points[:1]
    messages = [*bodies[:3], bodies[3] / 20, head_and_neck, bodies[0, :0], bodies[4]]
    assert {estimator.update(points, MOTION.joints) for points in messages} == {"mm"}
