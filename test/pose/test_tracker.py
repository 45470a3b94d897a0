from unittest.mock import patch

import cv2
import numpy as np
import pytest

from actrec_ros.pose.networks import PoseNetworks
from test.pose.clips import (
    FPS,
    WALKS,
    WAVE,
    add_noise,
    collect_ids,
    compute_fraction_with,
    create_tracker,
    get_joint,
    read_images,
    recognize_actions,
    simulate_shaking,
    track_skeletons,
)


def convert_to_grey(images):
    return [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in images]


def move_far_away(images):
    return [cv2.copyMakeBorder(image, 250, 86, 40, 420, cv2.BORDER_REPLICATE) for image in images]


@pytest.mark.parametrize("alter", [convert_to_grey, move_far_away, simulate_shaking])
def test_a_wave_is_recognised_with_any_camera(videos, alter):
    frames = track_skeletons(alter(read_images(videos / WAVE)))
    assert collect_ids(frames) == {"1"} and compute_fraction_with(1, frames) > 0.9
    assert recognize_actions(frames) == ["wave_hands"]


def test_a_near_and_blurred_upper_body_is_found_within_two_seconds(videos):
    images = [cv2.resize(image[30:84, 32:104], (640, 480)) for image in read_images(videos / WAVE)]
    frames = track_skeletons(images)
    assert all(frame.people == ("1",) for frame in frames if frame.time > 2)
    assert recognize_actions(frames) == ["wave_hands"]


def test_ids_persist_while_two_people_cross(videos):
    far_images = read_images(videos / WALKS[0])[:80]
    near_images = read_images(videos / WALKS[1])[:80]
    wall = np.median(near_images[::4], axis=0)
    frames = track_skeletons(
        np.where((abs(near - wall).max(axis=2) > 30)[..., None], near, far)
        for far, near in zip(far_images, near_images, strict=False)
    )
    assert collect_ids(frames) == {"1", "2"}
    xs = [get_joint(frames, "left_hip", person)[:, 0] for person in "12"]
    leftwards, rightwards = sorted(x[-1] - x[0] for x in xs)
    assert leftwards < -90 and rightwards > 90


@pytest.mark.parametrize("occluder", ["image border", "desk"])
def test_hidden_legs_are_lost_and_not_estimated(videos, occluder):
    images = [image.copy() for image in read_images(videos / WAVE)]
    for image in images:
        image[86:] = (60, 90, 130)
    frames = track_skeletons(images if occluder == "desk" else [image[:86] for image in images])
    for name in ("left_knee", "right_knee", "left_ankle", "right_ankle"):
        assert np.isnan(get_joint(frames, name)).mean() > 0.9
    assert np.isfinite(get_joint(frames, "right_wrist")).mean() > 0.9
    assert recognize_actions(frames) == ["wave_hands"]


def test_a_poster_and_furniture_raise_no_event_before_a_moving_camera(videos):
    # The row of chairs in this room looks to the networks like someone side-on.
    room = np.median(read_images(videos / "le2i/clips/003.mp4")[::10], axis=0).astype(np.uint8)
    assert not collect_ids(track_skeletons(simulate_shaking([room] * 3 * FPS)))
    room[20:120, 110:190] = read_images(videos / WAVE)[0][25:125, 30:110]
    frames = track_skeletons(simulate_shaking([room] * 3 * FPS))
    assert collect_ids(frames) and not recognize_actions(frames)


def count_estimates(images):
    estimate_pose = PoseNetworks.estimate_pose
    with patch.object(
        PoseNetworks, "estimate_pose", autospec=True, side_effect=estimate_pose
    ) as spy:
        frames = track_skeletons(images)
    assert compute_fraction_with(1, frames) == 1
    return spy.call_count


def test_the_landmark_network_is_idle_while_nothing_moves(videos):
    images = add_noise(read_images(videos / WAVE)[:1] * 4 * FPS)
    assert count_estimates(images) - count_estimates(images[:1]) < 5


def test_optical_flow_replaces_many_estimates_of_a_moving_person(videos):
    images = read_images(videos / WAVE)[:60]
    assert count_estimates(images) < 0.75 * len(images[::2])


def test_someone_who_goes_behind_a_wall_leaves_no_skeleton(videos):
    images = [image.copy() for image in read_images(videos / WALKS[1])]
    for image in images:
        image[:, 90:] = images[0][:, 90:]
    frames = track_skeletons(images)
    assert compute_fraction_with(1, frames[2:16]) == 1 and not collect_ids(frames[35:])


def test_the_tracker_is_idle_only_while_the_room_is_empty_and_still(videos):
    images = read_images(videos / WALKS[1])
    tracker = create_tracker()
    is_idle = []
    for index, image in enumerate([images[-1]] * 40 + [images[30]] * 40):
        frame = tracker.track(image, index / 10)
        is_idle.append(tracker.is_idle)
    assert not is_idle[0] and all(is_idle[25:40]) and not any(is_idle[40:])
    assert frame.people == ("1",)


def test_a_new_image_size_resets_the_tracker(videos):
    image = read_images(videos / WAVE)[0]
    small, _, large, _ = track_skeletons([image] * 4 + [cv2.resize(image, None, fx=2, fy=2)] * 4)
    assert get_joint([large], "nose", "2") == pytest.approx(2 * get_joint([small], "nose"), abs=5)
