from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import numpy as np

from actrec_ros.core.observations import Observation
from actrec_ros.core.states import Detection, Measurement, Ray
from actrec_ros.core.tracks import Track
from actrec_ros.models.model import Model
from actrec_ros.runtime.arbiter import Arbiter
from actrec_ros.runtime.detectors.base import DetectorOutput, TrackedPerson

ACTIONS = {"w": "wave_hands", "f": "fall", "r": "raise_hand", "s": "stop", "p": "point"}
MODEL = Model("test", 3, (), (), (), detectors=tuple(ACTIONS.values()))


def make_output(timeline, tick):
    """A letter is an active action; `s` and `x` also exclude a raised hand; `-` is a dropout."""
    letter = timeline[tick : tick + 1]
    start = len(timeline[:tick].rstrip(letter + "-"))
    detections = (Detection(ACTIONS[letter], start / 10, 0.9),) if letter in ACTIONS else ()
    return DetectorOutput(
        detections,
        measurement=Measurement(pointing=Ray((0, 0), (1, 0))),
        excluded_actions=frozenset(["raise_hand"] if letter in ("s", "x") else []),
    )


def run_arbiter(*timelines, model=MODEL):
    """Return the new events, and the arbiter after the last tick, for one timeline a detector."""
    person = TrackedPerson(0, 0, Observation("1", None, None, 1), Track(np.zeros(1), np.zeros(1)))
    arbiter = Arbiter(person)
    event_ids = count(1)
    events = []
    for tick in range(max(map(len, timelines))):
        person.time = tick / 10
        person.outputs = [make_output(timeline, tick) for timeline in timelines]
        events += [decision.event for decision in arbiter.update(model, None, event_ids)]
    return events, arbiter


def list_events(*timelines, model=MODEL):
    events, _ = run_arbiter(*timelines, model=model)
    return [(event.action, round(event.time * 10)) for event in events]


def test_several_actions_are_active_at_once_and_the_latest_is_current():
    _, arbiter = run_arbiter("ffff", "..ww")
    active = [(event.action, event.event_id) for event in arbiter.get_active_events()]
    assert active == [("fall", 1), ("wave_hands", 2)]
    assert arbiter.get_current_event().action == "wave_hands"
    assert run_arbiter("fffff", "..ww")[1].get_current_event().action == "fall"


def test_two_detectors_of_one_action_give_one_event():
    assert list_events("wwww", "..wwww") == [("wave_hands", 0)]
    assert list_events("wwww", "wwww") == [("wave_hands", 0)]
    assert list_events("ww", "." * 8 + "ww") == [("wave_hands", 0)]
    assert list_events("ww", "." * 15 + "ww") == [("wave_hands", 0), ("wave_hands", 15)]


def test_one_detector_counts_repetitions():
    assert list_events("ww..ww", ".ww..ww") == [("wave_hands", 0), ("wave_hands", 4)]


def test_a_detection_that_resumes_after_a_dropout_is_one_event():
    assert list_events("ss--ss") == [("stop", 0)]


def test_an_excluded_action_is_delayed_and_dropped_if_the_excluding_detector_fires():
    assert list_events("rrrrrr", "xxx") == [("raise_hand", 3)]
    assert list_events("rrrrrr", "xxss") == [("stop", 2)]


def test_an_action_that_the_model_lacks_is_dropped():
    assert list_events("ff", "ww", model=replace(MODEL, detectors=("fall",))) == [("fall", 0)]


def test_a_point_gets_the_direction_of_the_measured_ray():
    assert [event.direction for event in run_arbiter("pp", "ww")[0]] == [(1, 0), None]


def test_a_verifier_holds_back_and_renames():
    def verify(detection, context):
        if detection.action == "fall":
            return detection if context.time > 0.25 else None
        return detection._replace(action="salute", confidence=0.6)

    model = replace(MODEL, verifier=SimpleNamespace(verify=verify))
    assert list_events("ff.", model=model) == []
    assert list_events("fffff", model=model) == [("fall", 3)]
    current = run_arbiter("www", model=model)[1].get_current_event()
    assert (current.action, current.confidence) == ("salute", 0.6)
