import cv2
import numpy as np
import pytest

from actrec_ros.volume.foreground import BackgroundSubtractor

BODY = np.s_[60:200, 140:190]
RANDOM = np.random.default_rng(0)
ROOM = cv2.resize(RANDOM.uniform(90, 170, (12, 16, 1)) * (0.9, 1.0, 1.1), (320, 240))
ROOM = (ROOM + RANDOM.normal(0, 3, (240, 320, 1))).astype(np.float32)
SENSOR_NOISE = RANDOM.normal(0, 2, (7, *ROOM.shape)).astype(np.float32)


def capture_image(scene, time=0.0):
    return np.clip(scene + SENSOR_NOISE[round(time * 10) % 7], 0, 255).astype(np.uint8)


def add_person(region=BODY, colour=(140, 70, 50), room=ROOM):
    scene = room.copy()
    scene[region] = colour
    return scene


def compute_iou(mask, region=BODY):
    truth = np.zeros(mask.shape, bool)
    truth[region] = True
    return (truth & (mask > 0)).sum() / (truth | (mask > 0)).sum()


def make_subtractor(room=ROOM):
    return BackgroundSubtractor([capture_image(room, time / 10) for time in range(5)])


def test_someone_who_stands_still_for_ten_minutes_does_not_fade():
    subtractor = make_subtractor()
    for time in np.arange(0, 600, 0.9):
        mask = subtractor.apply(capture_image(add_person(), time), time)
    assert compute_iou(mask) > 0.95


@pytest.mark.parametrize("light", [0.35, 0.7, 1.35, (0.7, 0.9, 1.2)])
def test_a_sudden_change_of_light_is_nobody_and_hides_nobody(light):
    subtractor = make_subtractor()
    assert not subtractor.apply(capture_image(ROOM * light), 0.0).any()
    assert compute_iou(subtractor.apply(capture_image(add_person() * light), 0.1)) > 0.9


@pytest.mark.parametrize("light", [0.55, 0.8, 1.3])
def test_a_shadow_or_a_patch_of_light_is_nobody(light):
    scene = ROOM.copy()
    scene[170:230, 20:260] *= light
    assert compute_iou(make_subtractor().apply(capture_image(add_person(room=scene)), 0.0)) > 0.95


def test_a_grey_camera_tells_people_by_brightness():
    wall = np.repeat(ROOM[..., 1:2], 3, axis=2) * 0.3 + 90
    subtractor = BackgroundSubtractor([wall.astype(np.uint8)])
    assert (
        compute_iou(subtractor.apply(add_person(colour=70, room=wall).astype(np.uint8), 0.0)) > 0.95
    )


def test_slow_change_is_learnt():
    subtractor = make_subtractor()
    tint = np.zeros_like(ROOM)
    tint[:, :100, 2] = 70
    for time in np.arange(0, 120, 0.3):
        assert not subtractor.apply(capture_image(ROOM + tint * time / 120, time), time).any()


def test_a_vacated_region_becomes_background_and_the_person_stays():
    subtractor = BackgroundSubtractor()
    other_region = np.s_[60:200, 30:80]
    assert not subtractor.apply(capture_image(add_person()), 0.0).any()
    for time in (0.2, 0.4, 0.6):
        mask = subtractor.apply(capture_image(add_person(other_region), time), time)
    assert compute_iou(mask, other_region) > 0.95


def test_a_turned_camera_reinitializes_its_background():
    subtractor = make_subtractor()
    other_view = cv2.resize(RANDOM.uniform(0, 255, (24, 32, 3)), (320, 240), interpolation=0)
    masks = [
        subtractor.apply(capture_image(other_view, time), time) for time in np.arange(0, 3, 0.1)
    ]
    assert masks[0].mean() > 200
    assert not masks[-1].any()


def test_darkness_does_not_corrupt_the_background():
    subtractor = make_subtractor()
    for time in np.arange(0, 20, 0.3):
        assert not subtractor.apply(capture_image(ROOM * 0.0, time), time).any()
    assert compute_iou(subtractor.apply(capture_image(add_person()), 20.0)) > 0.95


def test_a_reset_absorbs_moved_furniture():
    subtractor = make_subtractor()
    assert subtractor.apply(capture_image(add_person()), 0.0).any()
    subtractor.reset()
    assert not subtractor.apply(capture_image(add_person()), 0.1).any()


def test_a_mask_has_its_image_s_size_even_when_that_changes():
    subtractor = make_subtractor()
    for size in ((1280, 960), (643, 481), (2, 2)):
        assert subtractor.apply(cv2.resize(capture_image(ROOM), size), 0.0).shape == size[::-1]


def test_a_camera_that_is_turned_back_has_its_empty_room_again():
    subtractor = make_subtractor()
    other_view = cv2.resize(RANDOM.uniform(0, 255, (24, 32, 3)), (320, 240), interpolation=0)
    for time in np.arange(0, 3, 0.3):
        subtractor.apply(capture_image(other_view, time), time)
    assert compute_iou(subtractor.apply(capture_image(add_person()), 3.0)) > 0.95
