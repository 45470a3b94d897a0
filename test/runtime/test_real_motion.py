"""The shipped skeleton model on real depth cameras, and people that it was not trained on."""

import numpy as np
import pytest

from actrec_ros.api import Event, Label, recognize
from actrec_ros.core.events import IDLE
from benchmarks.real_clips import ReferenceClip
from benchmarks.shipped_accuracy import Outcome, evaluate_dataset, measure_confidence


@pytest.fixture(scope="module", params=[3, 2], ids=["3d", "2d"])
def kard(request, data):
    return evaluate_dataset("kard", request.param, held_out=False)


def compute_accuracy(outcomes):
    assert outcomes
    return np.mean([outcome.is_right for outcome in outcomes])


def test_a_clip_is_right_only_with_exactly_one_event():
    clip = ReferenceClip("kard", "kick", Label("clip.csv", "side_kick"))
    kick = Event(1, "1", "kick", 0.9, 0, 1)
    point = Event(1, "1", "point", 0.9, 0, 1)
    results = [Outcome(clip, events).is_right for events in ([kick], [], [kick] * 2, [kick, point])]
    assert results == [True, False, False, False]


def test_waves_kicks_claps_sitting_and_standing_give_the_right_event_alone(kard):
    assert compute_accuracy([outcome for outcome in kard if outcome.clip.expected != IDLE]) >= 0.9


def test_phoning_drinking_drawing_and_throwing_give_nothing(kard):
    idle = [outcome for outcome in kard if outcome.clip.expected == IDLE]
    near_head = [item for item in idle if item.clip.label.action in ("phone_call", "drink")]
    assert compute_accuracy(idle) >= 0.9
    assert compute_accuracy(near_head) >= 0.9


def test_casual_waves_and_beckons_are_found_and_outrank_mistakes(data):
    outcomes = evaluate_dataset("cdta_dev", 3, held_out=False)
    assert (
        compute_accuracy([item for item in outcomes if item.clip.expected == "wave_hands"]) >= 0.8
    )
    assert compute_accuracy([item for item in outcomes if item.clip.expected == "beckon"]) >= 0.47
    assert measure_confidence(outcomes)[0] >= 0.58


def test_ten_minutes_of_life_at_home_give_at_most_one_event(data):
    outcomes = evaluate_dataset("cad60_dev", 3, held_out=False)
    assert sum(len(outcome.events) for outcome in outcomes) <= 1


def test_lying_down_is_not_standing_up(data):
    assert recognize(data / "mocap" / "accad" / "recordings" / "0003.csv") == []
