from unittest.mock import patch

import numpy as np
import pytest

from actrec_ros.core.errors import ErrorCode
from test.pose.clips import FALL, add_noise, create_tracker, get_problem_codes, read_images


@pytest.mark.parametrize(
    ("alter", "code"),
    [
        (lambda images: [0 * image for image in images], ErrorCode.BLANK_CAMERA),
        (lambda images: add_noise([0 * image + 200 for image in images]), ErrorCode.BLANK_CAMERA),
        (lambda images: add_noise([image // 8 for image in images]), ErrorCode.DARK_CAMERA),
        (lambda images: images, ErrorCode.FROZEN_CAMERA),
    ],
    ids=["black", "covered", "dark", "frozen"],
)
def test_an_unusable_camera_is_reported_while_it_lasts(videos, alter, code):
    image = read_images(videos / FALL)[0]
    tracker = create_tracker()
    codes = []
    for index, current in enumerate(alter([image] * 12) + add_noise([image] * 12)):
        tracker.track(current, index / 4)
        codes.append(get_problem_codes(tracker))
    assert not any(codes[:3])
    assert codes[11] == [code]
    assert not any(codes[12:])


def test_more_people_than_are_tracked_are_reported(videos):
    image = read_images(videos / "ut_interaction/clips/001.mp4")[0]
    tracker = create_tracker()
    assert len(tracker.track(image, 0.0).people) == 2 and not tracker.get_problems()
    with patch("actrec_ros.pose.tracker.MAX_PERSON_COUNT", 1):
        tracker = create_tracker()
        for index, current in enumerate(add_noise([image] * 12)):
            assert len(tracker.track(current, index / 2).people) == 1
            assert get_problem_codes(tracker) == [ErrorCode.TOO_MANY_PEOPLE]
        without_second = np.hstack([image[:, :230], 0 * image[:, 230:] + 128])
        for index, current in enumerate(add_noise([without_second] * 20), start=12):
            tracker.track(current, index / 2)
        assert not tracker.get_problems()
