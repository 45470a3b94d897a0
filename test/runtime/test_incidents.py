import numpy as np
import pytest

from actrec_ros.api import InputError, open_model
from actrec_ros.core.events import Event
from actrec_ros.core.states import PersonState, Posture
from actrec_ros.geometry.zones import Zone, ZoneSpace
from actrec_ros.io.in_memory import MotionRecording
from actrec_ros.runtime.incidents import IncidentTracker
from actrec_ros.runtime.people import find_incidents
from actrec_ros.simulation.falls import generate_descent

STANDING = Posture.STANDING
LYING = Posture.LYING
SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


class Room:
    """Feeds a tracker at 10 Hz. A person is a posture and an x in metres, or in 100 pixels."""

    def __init__(self, is_2d, **settings):
        self.tracker = IncidentTracker(**settings)
        self.is_2d = is_2d
        self.time = 0.0
        self.changes = []

    def run(self, seconds, falling=None, **people):
        for step in range(round(seconds * 10)):
            self.time = round(self.time + 0.1, 1)
            states = [self._make_state(person, *values) for person, values in people.items()]
            fall = Event(self.time, falling, "fall", 0.9, self.time - 1, self.time, 1)
            events = [fall] if falling and not step else []
            self.changes += self.tracker.update(self.time, events, states)
        return self

    def _make_state(self, person, posture, x):
        if self.is_2d:
            box = (100 * x - 70, -20, 100 * x + 70, 20)
            return PersonState(self.time, person, posture, 0, bounding_box=box)
        return PersonState(self.time, person, posture, 0, position=(x, 0, 0.2))

    @property
    def states(self):
        return [change.state.value for change in self.changes]


@pytest.fixture(params=[False, True], ids=["3d", "2d"])
def fallen(request):
    return Room(request.param).run(1, a=(STANDING, 0)).run(2, "a", a=(LYING, 0))


def test_a_fall_becomes_still_down_and_ends_as_recovered(fallen):
    fallen.run(10, a=(LYING, 0))
    assert fallen.tracker.get_open_incidents() == fallen.changes[-1:]
    fallen.run(3, a=(STANDING, 0))
    assert fallen.states == ["fallen", "still_down", "recovered"]
    assert [change.time for change in fallen.changes] == pytest.approx([1.1, 11.1, 14.1], abs=0.11)
    assert {(change.incident_id, change.since) for change in fallen.changes} == {(1, 1.1)}
    assert fallen.tracker.get_open_incidents() == []


def test_getting_up_in_time_never_gives_still_down_and_a_second_fall_is_new(fallen):
    fallen.run(7.5, a=(LYING, 0)).run(20, a=(STANDING, 0)).run(1, "a", a=(LYING, 0))
    assert fallen.states == ["fallen", "recovered", "fallen"]
    assert fallen.changes[-1].incident_id == 2


@pytest.mark.parametrize("posture", [Posture.SITTING, Posture.CROUCHING, Posture.UNKNOWN])
def test_only_standing_is_recovery(fallen, posture):
    fallen.run(0.5, a=(STANDING, 0)).run(12, a=(posture, 0))
    assert fallen.states == ["fallen", "still_down"]


def test_a_person_who_vanishes_is_lost_and_stays_open_until_seen_again(fallen):
    fallen.run(2).run(1, a=(LYING, 0))
    assert fallen.states == ["fallen"]
    assert fallen.run(100).tracker.get_open_incidents()[0].state == "lost"
    fallen.run(5, b=(LYING, 0.3)).run(2, b=(STANDING, 0.3))
    assert fallen.states == ["fallen", "lost", "still_down", "recovered"]
    assert {change.incident_id for change in fallen.changes} == {1}


def test_a_fall_out_of_view_opens_an_incident_that_is_lost():
    assert Room(False).run(1, a=(STANDING, 0)).run(5, "a").states == ["fallen", "lost"]


def test_a_stopped_input_loses_every_incident_once(fallen):
    assert [change.state for change in fallen.tracker.mark_all_lost()] == ["lost"]
    assert fallen.tracker.mark_all_lost() == []
    assert fallen.run(1).run(1, a=(LYING, 0)).states == ["fallen", "fallen"]


def test_an_incident_outlasts_changes_of_id(fallen):
    fallen.run(1).run(8, "b", b=(LYING, 0.2)).run(1).run(2, c=(STANDING, 0.5))
    assert [(change.state, change.person) for change in fallen.changes] == [
        ("fallen", "a"),
        ("still_down", "b"),
        ("recovered", "c"),
    ]


def test_a_helper_who_hides_the_person_does_not_close_the_incident(fallen):
    fallen.run(2, a=(LYING, 0), b=(STANDING, 0.5)).run(5, b=(STANDING, 0.2))
    fallen.run(1, c=(STANDING, 4)).run(5, c=(STANDING, 0))
    assert fallen.states == ["fallen", "lost"]


def test_a_helper_does_not_close_the_incident_after_a_gap_in_the_input(fallen):
    fallen.run(2, a=(LYING, 0), b=(STANDING, 0.5)).tracker.mark_all_lost()
    fallen.run(5, c=(STANDING, 0.5))
    assert fallen.tracker.get_open_incidents()[0].state == "lost"


def test_a_later_id_closes_the_incident_only_by_getting_up_there(fallen):
    assert fallen.run(20).run(5, b=(STANDING, 0.5)).states == ["fallen", "lost"]
    fallen.run(5).run(1, c=(Posture.CROUCHING, 0.2)).run(2, c=(STANDING, 0.2))
    assert fallen.states == ["fallen", "lost", "still_down", "recovered"]


@pytest.mark.parametrize("error_s", [-0.3, 1e6, -1e6, np.nan])
def test_late_frames_and_corrupt_timestamps_do_not_hasten_still_down(fallen, error_s):
    for _ in range(25):
        fallen.run(0.3, a=(LYING, 0))
        assert fallen.tracker.update(fallen.time + error_s, [], []) == []
    assert fallen.states == ["fallen"]
    assert fallen.run(5, a=(LYING, 0)).states == ["fallen", "still_down"]


def test_a_gap_in_the_input_counts_as_time_down(fallen):
    fallen.time += 20
    assert fallen.run(0.3, a=(LYING, 0)).states == ["fallen", "still_down"]


def test_a_reused_id_does_not_close_an_old_incident(fallen):
    assert fallen.run(100).run(5, a=(STANDING, 0)).states == ["fallen", "lost"]


def test_the_incident_stays_with_the_body_when_two_ids_swap(fallen):
    fallen.run(2, a=(LYING, 0), b=(STANDING, 1.5)).run(8, b=(LYING, 0), a=(STANDING, 1.5))
    assert [(change.state, change.person) for change in fallen.changes[1:]] == [("still_down", "b")]


def test_two_people_have_an_incident_each(fallen):
    fallen.run(2, "b", a=(LYING, 0), b=(LYING, 0.5)).run(2, a=(LYING, 0), b=(STANDING, 0.5))
    changes = [(change.state, change.incident_id) for change in fallen.changes]
    assert changes == [("fallen", 1), ("fallen", 2), ("recovered", 2)]


def test_a_restart_of_time_does_not_postpone_still_down(fallen):
    fallen.time = -500.0
    assert fallen.run(9, a=(LYING, 0)).states == ["fallen", "still_down"]


@pytest.mark.parametrize("is_2d", [False, True])
def test_lying_opens_an_incident_only_where_it_is_not_expected(is_2d):
    scale, space = (100, ZoneSpace.IMAGE) if is_2d else (1, ZoneSpace.FLOOR)
    zones = [Zone("bed", SQUARE * scale, space, True), Zone("ward", SQUARE * scale * 9, space)]
    room = Room(is_2d, zones=zones, still_down_timeout_s=3)
    assert room.run(30, a=(LYING, 0)).run(1, a=(LYING, 2)).run(1, a=(LYING, 0)).states == []
    room.run(5, a=(LYING, 2))
    changes = [(change.state, change.zone) for change in room.changes]
    assert changes == [("found_down", "ward"), ("still_down", "ward")]


def test_a_recording_of_a_fall_gives_incidents_and_refuses_a_zone_in_pixels():
    motion = generate_descent("trip", fps=15).motion
    recording = MotionRecording(motion)
    model = open_model("default")
    changes = list(find_incidents(recording, model, still_down_timeout_s=1.5))
    assert [change.state for change in changes] == ["fallen", "still_down"]
    with pytest.raises(InputError, match="zone 'bed' is in the image"):
        list(find_incidents(recording, model, zones=[Zone("bed", SQUARE, ZoneSpace.IMAGE)]))
