import math

import numpy as np
import pytest

from actrec_ros.api import open_model, pose_tracker, skeleton_recognizer
from actrec_ros.core.errors import InputError
from test.pose.clips import FPS, WAVE, create_tracker, read_images


def test_a_program_can_feed_its_own_images(videos, networks):
    tracker = pose_tracker(networks)
    recognizer = skeleton_recognizer(open_model("default", dimensions=2))
    events = []
    for index, image in enumerate(read_images(videos / WAVE)[:60]):
        if tracker.is_due(index / FPS):
            events += recognizer.update(tracker.track(image, index / FPS))
    assert [event.action for event in events] == ["wave_hands"]
    assert [state.posture.name for state in recognizer.states()] == ["STANDING"]


@pytest.mark.parametrize(
    ("image", "time", "expected_text"),
    [
        (None, 0.0, "NoneType"),
        (np.zeros((48, 64, 4), np.uint8), 0.0, "(48, 64, 4)"),
        (np.zeros((48, 64, 3)), 0.0, "float64"),
        (np.zeros((0, 64, 3), np.uint8), 0.0, "empty"),
        (np.zeros((48, 64, 3), np.uint8), math.nan, "time is nan"),
    ],
)
def test_an_invalid_image_or_time_is_refused(networks, image, time, expected_text):
    with pytest.raises(InputError) as raised:
        create_tracker().track(image, time)
    assert expected_text in str(raised.value)


@pytest.mark.parametrize("shape", [(1, 1), (2, 700), (9, 5, 3)])
def test_a_tiny_image_shows_nobody(networks, shape):
    random = np.random.default_rng(0)
    tracker = create_tracker()
    for index in range(3):
        assert not tracker.track(random.integers(0, 255, shape, np.uint8), index).people


def test_a_repeated_time_keeps_the_ids(videos):
    images = read_images(videos / WAVE)
    tracker = create_tracker()
    frames = [tracker.track(images[index], index // 2 / 10) for index in range(4)]
    assert [frame.people for frame in frames] == [("1",)] * 4
