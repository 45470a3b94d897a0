import pytest

from actrec_ros.skeleton.joints import mirror_joint_name
from actrec_ros.skeleton.layouts import LAYOUTS, normalize_joint_names, parse_layout


@pytest.mark.parametrize(
    "name", ["LeftWrist", "l_wrist", "wrist_left", "LWrist", "WRIST.L", "left wrist"]
)
def test_spellings_of_one_joint(name):
    assert normalize_joint_names((name,)) == ("left_wrist",)


def test_synonyms_give_way_and_unknown_names_pass():
    assert normalize_joint_names(("MidHip", "Torso", "ear", "Tail Tip")) == (
        "pelvis",
        "spine",
        "ear",
        "tail_tip",
    )
    assert normalize_joint_names(("torso", "spine")) == ("torso", "spine")


@pytest.mark.parametrize(
    ("layout", "count", "left_wrist", "right_ankle"),
    [
        ("coco", 17, 9, 16),
        ("MediaPipe", 33, 15, 28),
        ("openpose", 25, 7, 11),
        ("kinect_v1", 20, 6, 18),
        ("kinect-v2", 25, 6, 18),
        ("nuitrack", 25, 8, 23),
        ("h36m", 17, 13, 3),
    ],
)
def test_layouts_follow_their_trackers(layout, count, left_wrist, right_ankle):
    joints = parse_layout(layout)
    assert (len(joints), joints[left_wrist], joints[right_ankle]) == (
        count,
        "left_wrist",
        "right_ankle",
    )


def test_layouts_are_symmetric_and_normalized():
    for joints in LAYOUTS.values():
        assert normalize_joint_names(joints) == joints
        assert set(map(mirror_joint_name, joints)) == set(joints)
