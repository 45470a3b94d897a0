import pytest

from test.pose.clips import (
    FALL,
    FPS,
    add_noise,
    collect_ids,
    compute_fraction_with,
    create_tracker,
    get_joint,
    read_images,
    track_skeletons,
)

FORESHORTENED_FALL = "gmdcsa24/clips/011.mp4"  # at 15 fps; the network cannot read the lying body


@pytest.mark.parametrize("step", [1, 5])
def test_someone_who_falls_keeps_their_id_at_any_frame_rate(videos, step):
    frames = track_skeletons(read_images(videos / FALL)[FPS : 5 * FPS : step], FPS / step)
    assert collect_ids(frames) == {"1"} and compute_fraction_with(1, frames) > 0.9
    dx, dy = abs(get_joint(frames, "left_shoulder")[-1] - get_joint(frames, "left_hip")[-1])
    assert dx > dy


def test_a_fall_in_dim_light_is_tracked_to_the_floor(videos):
    frames = track_skeletons(read_images(videos / "le2i/clips/047.mp4")[5 * FPS : 8 * FPS])
    assert collect_ids(frames) == {"1"} and compute_fraction_with(1, frames) > 0.95
    assert get_joint(frames, "left_hip")[-1, 1] > 100


def test_someone_who_lies_still_stays_until_the_image_shows_that_they_have_gone(videos):
    images = read_images(videos / FORESHORTENED_FALL)[15:65]
    tracker = create_tracker()
    frames = track_skeletons(images, 15, tracker)
    start_s = frames[-1].time + 1
    frames += [tracker.track(i, start_s + s) for s, i in enumerate(add_noise(images[-1:] * 60))]
    assert collect_ids(frames) == {"1"} and compute_fraction_with(1, frames[-75:]) == 1

    empty_room = images[-1].copy()
    floor = slice(int(0.62 * len(empty_room)), None)
    half_width = empty_room.shape[1] // 2
    empty_room[floor, -half_width:] = empty_room[floor, :half_width]
    frames = [tracker.track(empty_room, start_s + 60 + index / 2) for index in range(10)]
    assert not collect_ids(frames[-2:])
