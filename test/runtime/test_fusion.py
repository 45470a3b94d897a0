from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from actrec_ros.core.events import Event, Side
from actrec_ros.core.states import PersonState, Posture, Ray
from actrec_ros.runtime.fusion.fuser import Fuser

HERE = (0.0, 0.0, 0.9)
THERE = (2.0, 0.0, 0.9)
CLOCK_OFFSETS_S = [0, -0.4, 0.4, -0.8, -1.5, 1.5, -3, -4.5, 4.5, -10, 10, -3600, 1.7e9]


class TwoSources:
    """Two sources that report ten times a second; the skeleton's clock is `offset_s` ahead."""

    def __init__(self, skeleton=None, volume=None, authoritative_source="", offset_s=0.0):
        self.fuser = Fuser(authoritative_source)
        self.time = 0.0
        self.published = []
        self.positions = {
            "skeleton": {"a": HERE} if skeleton is None else skeleton,
            "volume": {"1": HERE} if volume is None else volume,
        }
        self.offsets_s = {"skeleton": offset_s, "volume": 0.0}
        self._active = {}
        self._event_ids = count(1)
        self.wait(0.3)

    def report_event(self, source, person, action, confidence=0.9, duration_s=0.3, **fields):
        time = self.time + self.offsets_s[source]
        event = Event(time, person, action, confidence, time - 0.5, time, next(self._event_ids))
        event = replace(event, position=self.positions[source][person], **fields)
        self._active[source, person] = event, self.time + duration_s
        self.published += self.fuser.add_event(source, event)
        return self

    def wait(self, seconds):
        for _ in range(round(seconds * 10)):
            self.time += 0.1
            for source, positions in self.positions.items():
                time = self.time + self.offsets_s[source]
                current = [self._make_current(source, time, person) for person in positions]
                self.published += self.fuser.add_current(source, time, current)
        return self

    def _make_current(self, source, time, person):
        event, end = self._active.get((source, person), (None, 0))
        position = self.positions[source][person]
        if self.time > end:
            return Event(time, person, "idle", 1.0, 0, time, position=position)
        return replace(event, time=time, end=time, position=position)

    @property
    def labels(self):
        return [(event.action, event.source) for event in self.published]

    @property
    def actions(self):
        return [event.action for event in self.published]

    @property
    def ids(self):
        return {event.position: event.person for event in self.fuser.get_current()}


def test_the_first_confident_source_publishes_and_the_second_raises_the_confidence():
    scene = TwoSources().report_event("volume", "1", "wave_hands", duration_s=2)
    assert scene.labels == [("wave_hands", "volume")]
    scene.wait(0.5).report_event("skeleton", "a", "wave_hands", side=Side.LEFT).wait(0.1)
    (current,) = scene.fuser.get_current()
    assert (current.source, current.side, current.event_id) == ("skeleton+volume", Side.LEFT, 1)
    assert current.confidence == pytest.approx(0.99)
    assert len(scene.wait(3).published) == 1


def test_two_unconfident_sources_add_up():
    scene = TwoSources().report_event("volume", "1", "kick", 0.45).wait(0.2)
    assert scene.labels == []
    assert scene.report_event("skeleton", "a", "kick", 0.6).labels == [("kick", "skeleton+volume")]


@pytest.mark.parametrize(("confidence", "expected"), [(0.3, []), (0.7, ["kick"])])
def test_an_event_that_the_other_source_does_not_confirm(confidence, expected):
    assert TwoSources().report_event("volume", "1", "kick", confidence).wait(2).actions == expected


@pytest.mark.parametrize(
    ("volume_actions", "action", "is_published"),
    [
        (None, "kick", False),
        (None, "clap", True),
        (["Clap"], "kick", True),
        (["Clap"], "clap", False),
    ],
)
def test_silence_counts_only_from_a_model_that_has_the_action(volume_actions, action, is_published):
    scene = TwoSources()
    if volume_actions:
        scene.fuser.set_actions("volume", volume_actions)
    assert bool(scene.report_event("skeleton", "a", action, 0.3).wait(2).published) == is_published


@pytest.mark.parametrize(
    ("first", "second", "winner"), [(0.9, 0.95, "punch"), (0.5, 0.95, "kick"), (0.95, 0.5, "punch")]
)
def test_one_motion_gets_one_label(first, second, winner):
    scene = TwoSources().report_event("volume", "1", "punch", first).wait(0.2)
    assert scene.report_event("skeleton", "a", "kick", second).wait(3).actions == [winner]


def test_two_spellings_of_an_action_are_one_occurrence():
    scene = TwoSources().report_event("volume", "1", "wave hands").wait(0.9)
    assert scene.report_event("skeleton", "a", "wave_hands").wait(2).actions == ["wave hands"]


@pytest.mark.parametrize(("first", "urgent"), [("sit_down", "fall"), ("raise_hand", "stop")])
def test_an_urgent_action_is_published_whatever_its_start_looked_like(first, urgent):
    scene = TwoSources().report_event("volume", "1", first).wait(0.2)
    assert scene.report_event("skeleton", "a", urgent, 0.6).actions == [first, urgent]


@pytest.mark.parametrize("offset_s", CLOCK_OFFSETS_S)
def test_repetitions_that_both_sources_count_are_counted(offset_s):
    scene = TwoSources(offset_s=offset_s)
    for _ in range(3):
        scene.report_event("skeleton", "a", "punch").wait(0.2)
        scene.report_event("volume", "1", "punch").wait(0.7)
    assert len(scene.published) == 3


@pytest.mark.parametrize("offset_s", CLOCK_OFFSETS_S)
def test_each_occurrence_is_published_once_at_any_clock_offset(offset_s):
    scene = TwoSources(offset_s=offset_s)
    scene.report_event("volume", "1", "wave_hands").wait(1).report_event(
        "skeleton", "a", "wave_hands"
    )
    scene.wait(3).report_event("skeleton", "a", "clap", 0.6).wait(3)
    scene.report_event("skeleton", "a", "fall", duration_s=3).wait(0.3)
    scene.report_event("volume", "1", "fall", duration_s=3).wait(5)
    assert scene.actions == ["wave_hands", "clap", "fall"]
    times = [event.time - max(offset_s, 0) for event in scene.published]
    np.testing.assert_allclose(times, [0.3, 4.9, 7.3], atol=0.55)
    lags_s = [scene.fuser.get_clock_lag(source) for source in ("skeleton", "volume")]
    expected_s = np.maximum([-offset_s, offset_s], 0) * (abs(offset_s) > 0.5)
    np.testing.assert_allclose(lags_s, expected_s, atol=0.11)


@pytest.mark.parametrize("offset_s", CLOCK_OFFSETS_S)
def test_a_walker_stays_one_person_at_any_clock_offset(offset_s):
    scene = TwoSources(offset_s=offset_s)
    fused_ids = set()
    for step in range(80):
        position = (0.12 * step, 0.0, 0.9)
        scene.positions = {"skeleton": {"a": position}, "volume": {"1": position}}
        fused_ids |= {event.person for event in scene.wait(0.1).fuser.get_current()}
    assert fused_ids == {"1"}


def test_a_late_source_with_correct_timestamps_repeats_nothing():
    scene = TwoSources(offset_s=-2).report_event("volume", "1", "jump").wait(2)
    assert scene.report_event("skeleton", "a", "jump").wait(2).actions == ["jump"]


@pytest.mark.parametrize("jump_s", [-100, 100])
def test_a_clock_that_jumps_repeats_nothing(jump_s):
    scene = TwoSources().report_event("volume", "1", "wave_hands", duration_s=3).wait(0.5)
    scene.offsets_s["skeleton"] = jump_s
    scene.wait(0.5).report_event("skeleton", "a", "wave_hands").wait(4)
    assert (scene.actions, scene.ids) == (["wave_hands"], {HERE: "1"})


@pytest.mark.parametrize("position", [HERE, None])
@pytest.mark.parametrize("sources", [("skeleton", "volume"), ("volume", "skeleton")])
def test_an_id_that_changes_on_the_frame_of_an_event_repeats_nothing(sources, position):
    scene = TwoSources({"a": position})
    for source in sources:
        if source == "skeleton":
            scene.positions["skeleton"] = {"b": position}
        scene.report_event(source, *scene.positions[source], "wave_hands").wait(0.2)
    assert [(event.action, event.person) for event in scene.wait(2).published] == [
        ("wave_hands", "1")
    ]


def test_a_wave_right_after_a_fall_that_only_the_other_source_saw_is_published():
    scene = TwoSources().report_event("volume", "1", "fall", duration_s=3).wait(1.5)
    assert scene.report_event("skeleton", "a", "wave_hands").actions == ["fall", "wave_hands"]


def test_an_overruled_action_is_published_once_both_sources_have_detected_it():
    scene = TwoSources().report_event("volume", "1", "kick").wait(0.4)
    scene.report_event("skeleton", "a", "punch").wait(0.5)
    scene.report_event("volume", "1", "punch").wait(2)
    assert scene.labels == [("kick", "volume"), ("punch", "skeleton+volume")]


def test_a_tracker_that_loses_a_waving_person_gives_no_second_wave_or_id():
    scene = TwoSources().report_event("skeleton", "a", "wave_hands")
    expected_ids = scene.report_event("volume", "1", "wave_hands", duration_s=5).ids
    scene.positions["skeleton"] = {}
    scene.wait(2).positions["skeleton"] = {"b": HERE}
    scene.wait(1).report_event("skeleton", "b", "wave_hands").wait(1)
    assert (len(scene.published), scene.ids) == (1, expected_ids)


def test_a_fused_id_outlasts_the_ids_of_both_sources():
    scene = TwoSources()
    expected_ids = scene.ids
    for source, positions in (("volume", {}), ("volume", {"2": HERE}), ("skeleton", {})):
        scene.positions[source] = positions
        assert scene.wait(4).ids == expected_ids


def test_fused_ids_follow_the_bodies_when_a_tracker_swaps_its_ids():
    scene = TwoSources({"a": HERE, "b": THERE}, {"1": HERE, "2": THERE})
    expected_ids = scene.ids
    scene.positions["skeleton"] = {"b": HERE, "a": THERE}
    scene.wait(0.2).report_event("skeleton", "a", "jump")
    assert (scene.ids, scene.published[0].person) == (expected_ids, expected_ids[THERE])


def test_two_people_who_wave_together_are_both_published():
    scene = TwoSources({"a": HERE}, {"1": HERE, "2": THERE})
    scene.report_event("skeleton", "a", "wave_hands").report_event("volume", "2", "wave_hands")
    assert len({event.person for event in scene.published}) == 2


def test_a_dropped_source_is_not_waited_for():
    scene = TwoSources()
    scene.fuser.drop_source("skeleton")
    assert scene.report_event("volume", "1", "kick", 0.4).labels == [("kick", "volume")]


@pytest.mark.parametrize("hulls", [{"1": HERE}, {"1": HERE, "2": THERE}])
def test_a_tracker_without_positions_repeats_nothing(hulls):
    scene = TwoSources({"a": None}, hulls).report_event("volume", "1", "jump").wait(0.2)
    assert scene.report_event("skeleton", "a", "jump").wait(1).actions == ["jump"]


def test_a_hull_that_never_has_a_skeleton_is_no_person_until_it_acts():
    scene = TwoSources({"a": HERE}, {"1": HERE, "2": THERE}, authoritative_source="skeleton")
    assert list(scene.ids) == [HERE]
    assert list(scene.report_event("volume", "2", "fall").wait(1).ids) == [HERE, THERE]


def test_a_state_takes_from_each_source_what_it_knows():
    fuser = Fuser()
    ray = Ray(HERE, (1.0, 0.0, 0.0))
    skeleton = PersonState(0, "a", Posture.UNKNOWN, 0, position=HERE, pointing=ray, attending=True)
    fuser.add_states("skeleton", 0, [skeleton])
    fuser.add_states("volume", 0, [PersonState(0, "1", Posture.SITTING, -5, position=HERE)])
    assert fuser.get_states() == [replace(skeleton, person="1", posture=Posture.SITTING, since=-5)]


@pytest.mark.parametrize("seed", range(5))
def test_walkers_keep_their_ids_through_noise_and_dropouts(seed):
    random = np.random.default_rng(seed)
    scene = TwoSources({}, {})
    assignments = set()
    for step in range(200):
        angles = step * 0.05 + np.array([0, 2.1, 4.2])
        positions = np.column_stack([1.2 * np.cos(angles), 1.2 * np.sin(angles), np.full(3, 0.9)])
        noisy = positions + random.normal(0, 0.08, (3, 3))
        period = step // 25
        scene.positions["volume"] = {str(index): tuple(positions[index]) for index in range(3)}
        scene.positions["skeleton"] = {
            f"{period}-{index}": tuple(noisy[index]) for index in range(3) if index != period % 4
        }
        ids = scene.wait(0.1).ids
        assignments |= {(index, ids[tuple(positions[index])]) for index in range(3)}
        assert len(ids) == 3
    assert len(assignments) == 3
