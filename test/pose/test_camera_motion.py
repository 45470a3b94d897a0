import cv2
import numpy as np
import pytest

from actrec_ros.core.errors import ErrorCode
from actrec_ros.pose.camera_motion import CameraMotionEstimator
from actrec_ros.pose.crops import to_complex
from test.pose.clips import (
    FALL,
    FPS,
    WAVE,
    add_noise,
    create_tracker,
    get_joint,
    get_problem_codes,
    read_images,
    recognize_actions,
    track_skeletons,
    warp_image,
)


def generate_texture(random):
    return cv2.resize(random.integers(0, 255, (15, 20), np.uint8), (160, 120), None, 0, 0, 2)


@pytest.mark.parametrize("seed", range(5))
def test_the_background_points_move_with_the_scene(seed):
    random = np.random.default_rng(seed)
    scene = generate_texture(random)
    degrees, dx, dy = random.uniform(1, 3, 3) * random.choice([-1, 1], 3)
    estimator = CameraMotionEstimator()
    for index in range(8):
        matrix = cv2.getRotationMatrix2D((80, 60), index * degrees, 1)
        matrix[:, 2] += (index * dx, index * dy)
        estimator.update(warp_image(scene, matrix), 1, [], index / 15)
    expected = np.array([(0, 0, 1), (0, -100, 1)]) @ matrix.T
    assert estimator.points == pytest.approx(expected, abs=3)


def test_a_moving_object_is_not_camera_motion():
    random = np.random.default_rng(0)
    scene = generate_texture(random)
    sprite = generate_texture(random)[:70, :40]
    estimator = CameraMotionEstimator()
    for index, image in enumerate(add_noise([scene] * 20)):
        image[30:100, 4 * index : 4 * index + 40] = sprite
        estimator.update(image, 1, [], index / 15)
    assert np.isnan(estimator.points).all()


def test_a_camera_that_topples_gives_a_warning_and_no_fall(videos):
    images = []
    for index, image in enumerate(read_images(videos / FALL)[FPS : FPS + 1] * 2 * FPS):
        degrees = np.clip(6 * (index - 15), 0, 90)
        images.append(warp_image(image, cv2.getRotationMatrix2D((160, 120), float(degrees), 1)))
    tracker = create_tracker()
    frames = track_skeletons(images, FPS, tracker)
    up = to_complex(get_joint(frames, "background_up") - get_joint(frames, "background_origin"))
    assert np.degrees(np.angle(up[-1] / -1j)) == pytest.approx(-90, abs=5)
    assert get_problem_codes(tracker) == [ErrorCode.ROTATED_CAMERA]
    assert not recognize_actions(frames)


@pytest.mark.parametrize("quarter_turns", [1, 2])
def test_a_rotated_camera_is_reported_and_corrected_for(videos, quarter_turns):
    images = [np.rot90(image, quarter_turns).copy() for image in read_images(videos / WAVE)[:60]]
    tracker = create_tracker()
    assert recognize_actions(track_skeletons(images, FPS, tracker)) == ["wave_hands"]
    assert get_problem_codes(tracker) == [ErrorCode.ROTATED_CAMERA]


def test_someone_who_is_found_lying_is_not_a_rotated_camera(videos):
    tracker = create_tracker()
    frames = track_skeletons(read_images(videos / "gmdcsa24/clips/003.mp4")[-15:], 15, tracker)
    assert frames[-1].people and not tracker.get_problems()
