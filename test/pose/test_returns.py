from itertools import islice

import pytest

from actrec_ros.io.video.decoding import VideoReader
from test.pose.clips import collect_ids, create_tracker

# Two people in dark shirts, in one room.
FIRST_PERSON = "0001"
FIRST_PERSON_AGAIN = "0234"
SECOND_PERSON = "0253"


@pytest.fixture
def track_visit(videos):
    """Return a function that shows a clip's start, then a black image, and returns the ids."""
    tracker = create_tracker()

    def show_clip(name, start_s):
        reader = VideoReader(videos / f"iri_gestures_dev/recordings/{name}.mp4")
        images = list(islice(reader.read_images(), 7))
        images.append(0 * images[0])
        return collect_ids(tracker.track(image, start_s + i / 10) for i, image in enumerate(images))

    return show_clip


def test_someone_who_returns_within_a_minute_keeps_their_id(track_visit):
    assert track_visit(FIRST_PERSON, 0) == {"1"}
    assert track_visit(SECOND_PERSON, 10) == {"2"}
    assert track_visit(FIRST_PERSON_AGAIN, 55) == {"1"}
    assert track_visit(SECOND_PERSON, 80) == {"3"}


def test_someone_who_steps_into_the_place_of_another_gets_a_new_id(track_visit):
    assert track_visit(FIRST_PERSON, 0) == {"1"}
    assert track_visit(SECOND_PERSON, 2) == {"2"}
