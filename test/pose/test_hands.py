from unittest.mock import patch

import cv2
import numpy as np
import pytest

from actrec_ros.pose.networks import PoseNetworks
from test.pose.clips import (
    DESK_STOP,
    add_noise,
    compute_fraction_with,
    get_joint,
    read_images,
    simulate_shaking,
    track_skeletons,
)

STANDING_STOP = "iri_gestures_dev/recordings/0218.mp4"  # from 4 m, with the right hand


def assert_open_palm(frames, side):
    base, knuckle, tip = (
        get_joint(frames, f"{side}_{name}") for name in ("hand_base", "middle_mcp", "middle_tip")
    )
    assert (base[:, 1] - tip[:, 1] > 1.5 * (base[:, 1] - knuckle[:, 1])).all()
    assert (base[:, 1] > knuckle[:, 1]).all()


@pytest.mark.parametrize("side", ["right", "left"])
def test_a_palm_at_a_desk_is_read_on_its_side(videos, side):
    images = read_images(videos / DESK_STOP)[:24]
    frames = track_skeletons(images if side == "right" else [cv2.flip(i, 1) for i in images], 15)
    assert compute_fraction_with(1, frames) == 1
    assert_open_palm(frames[12:], side)
    other_side = "left" if side == "right" else "right"
    assert np.isnan(get_joint(frames[12:], f"{other_side}_hand_base")).all()


def test_the_hand_networks_run_only_once_a_hand_is_raised(videos):
    images = read_images(videos / STANDING_STOP)
    with patch.object(PoseNetworks, "estimate_hand", side_effect=AssertionError("it ran")):
        frames = track_skeletons(images[:6], 10)
    assert compute_fraction_with(1, frames) == 1
    frames = track_skeletons(images, 10)
    assert_open_palm(frames[-10:], "right")
    assert np.isnan(get_joint(frames, "left_hand_base")).all()


def test_a_signal_that_is_held_from_the_first_image_is_read(videos):
    frames = track_skeletons(read_images(videos / DESK_STOP)[18:30], 15)
    assert_open_palm(frames[6:], "right")


@pytest.mark.parametrize("alter", [add_noise, simulate_shaking])
def test_a_poster_of_a_signal_has_no_hands(videos, alter):
    frames = track_skeletons(alter(read_images(videos / DESK_STOP)[12:13] * 40))
    assert compute_fraction_with(1, frames) > 0.9
    for side in ("left", "right"):
        assert np.isnan(get_joint(frames, f"{side}_hand_base")).all()
