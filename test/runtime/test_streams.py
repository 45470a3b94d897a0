"""The live recogniser with the shipped model, on the streams that trackers really give."""

import gc
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from actrec_ros.api import Side, open_model, recognize, skeleton_recognizer
from actrec_ros.runtime.replay import TrackReplay
from actrec_ros.simulation import actions
from actrec_ros.skeleton.layouts import LAYOUTS
from recipes.motion.library import ACTIONS, DISTRACTORS, GESTURES
from test.models.test_model import STORED_MODELS
from test.skeleton.bodies import (
    add_jitter,
    hide_joints,
    make_frames,
    make_track,
    project_front_view,
    replace_points,
    simulate_action,
    simulate_standing,
    transform_randomly,
)

MODELS = {dimensions: open_model("default", dimensions=dimensions) for dimensions in (2, 3)}


def recognize_motion(motion):
    return recognize(motion, MODELS[motion.points.shape[2]])


def list_actions(motion):
    return [event.action for event in recognize_motion(motion)]


def play_frames(frames):
    recognizer = skeleton_recognizer(MODELS[3])
    return [event for frame in frames for event in recognizer.update(frame)]


def get_timeline(events):
    return [(event.action, event.time) for event in events]


def test_a_minute_of_standing_with_jitter_gives_nothing():
    motion = add_jitter(simulate_standing(60))
    assert list_actions(motion) == list_actions(project_front_view(motion)) == []


def test_a_body_that_exists_for_three_frames_gives_nothing():
    frames = list(make_frames(simulate_action("wave_hands").motion))
    empty = [replace(frame, people=(), points=frame.points[:0]) for frame in frames]
    for start in range(40, 120, 7):
        assert play_frames([*empty[:start], *frames[start : start + 3], *empty[start + 3 :]]) == []


def test_one_wave_gives_one_event():
    results = [
        list_actions(add_jitter(simulate_action("wave_hands", seed=seed).motion, 0.01))
        for seed in range(2000, 2040)
    ]
    assert all(result.count("wave_hands") <= 1 for result in results)
    assert results.count(["wave_hands"]) >= 26  # Some waves are missed.


@pytest.mark.parametrize("action", ACTIONS | GESTURES)
def test_each_action_is_found_on_either_side(action):
    hit_count = sum(
        list_actions(simulate_action(action, seed=seed, side=side).motion)[-1:] == [action]
        for seed, side in enumerate(("left", "right") * 10, 1000)
    )
    assert hit_count >= (12 if action == "raise_hand" else 18)  # The network misses many of those.


@pytest.mark.parametrize("distractor", DISTRACTORS)
def test_brisk_motion_that_is_no_action_seldom_gives_an_event(distractor):
    motions = (simulate_action(distractor, seed=seed).motion for seed in range(1000, 1020))
    event_count = sum(len(list_actions(add_jitter(motion))) for motion in motions)
    assert event_count <= 2  # A deep dip borders on a crouch.


def test_a_hand_held_up_lowered_and_raised_again_gives_two_events():
    hold = partial(actions.perform_raise_hand, side="left", hold_s=10)
    results = [
        recognize_motion(add_jitter(simulate_action(hold, hold, seed=seed).motion, 0.01))
        for seed in range(12)
    ]
    labels = [[(event.action, event.side) for event in events] for events in results]
    assert labels.count([("raise_hand", Side.LEFT)] * 2) >= 6  # Some raised hands are missed.
    assert all(len({event.event_id for event in events}) == len(events) <= 2 for events in results)


@pytest.mark.parametrize("joints", [("right_wrist",), ("right_wrist", "right_hand")])
def test_a_wrist_that_flips_to_zero_is_no_wave(joints):
    motion = add_jitter(simulate_standing(10), 0.005)
    flickering = hide_joints(motion, *joints, frames=slice(0, None, 5))
    assert list_actions(replace_points(motion, np.nan_to_num(flickering.points))) == []


def test_two_people_who_swap_ids_give_nothing():
    seated = simulate_action("sit_down", lambda actor: actor.wait(15)).motion
    seated = replace(seated, times=seated.times[:-150], points=seated.points[150:])
    frames = make_frames(
        simulate_standing(10), seated, ids=lambda time: ("a", "b")[:: (-1) ** int(time / 1.3)]
    )
    assert play_frames(frames) == []


def test_an_id_that_changes_in_mid_action_gives_no_double_event():
    motion = simulate_action("raise_hand", seed=101).motion
    (event,) = play_frames(make_frames(motion))
    for change_time in (event.time - 0.4, event.time, event.time + 0.2):
        frames = make_frames(motion, ids=lambda time, at=change_time: ("a" if time < at else "b",))
        assert get_timeline(play_frames(frames)) == [("raise_hand", event.time)]


def test_cutting_a_recording_short_changes_no_earlier_event():
    motion = simulate_action("wave_hands", "crouch", "kick", "sit_down").motion
    frames = list(make_frames(add_jitter(motion)))
    events = play_frames(frames)
    assert len(events) >= 3
    for cut in range(60, len(frames), 71):
        expected = [event for event in events if event.time < frames[cut].time]
        assert play_frames(frames[:cut]) == expected


def test_each_person_gets_their_own_events():
    motions = [
        simulate_action(action, "standing", seed=101).motion for action in ("raise_hand", "crouch")
    ]
    events = play_frames(make_frames(simulate_standing(20), *motions))
    labels = sorted((event.person, event.action) for event in events)
    assert labels == [("1", "raise_hand"), ("2", "crouch")]


@pytest.mark.parametrize("seed", range(3))
def test_axes_and_units_change_no_event(seed):
    motion = simulate_action("wave_hands", "crouch", seed=101).motion
    transformed = transform_randomly(motion, np.random.default_rng(seed))
    expected = get_timeline(recognize_motion(motion))
    assert get_timeline(recognize_motion(transformed)) == expected != []


@pytest.mark.parametrize("fps", [5, 12, 120])
def test_any_frame_rate_even_an_uneven_one(fps):
    motion = simulate_action("raise_hand", "crouch", "sit_down", seed=101, fps=2 * fps).motion
    indices = np.arange(0, len(motion.times) - 1, 2)
    indices += np.random.default_rng(0).integers(2, size=len(indices))
    uneven = replace(motion, times=motion.times[indices], points=motion.points[indices])
    assert list_actions(uneven) == ["raise_hand", "crouch", "sit_down"]


def test_other_joint_sets_upper_bodies_and_2d():
    motion = simulate_action("wave_hands", "raise_hand", seed=101).motion
    coco = hide_joints(motion, *(joint for joint in motion.joints if joint not in LAYOUTS["coco"]))
    upper_body = hide_joints(motion, "pelvis", "hip", "knee", "ankle", "foot")
    for variant in (coco, upper_body, project_front_view(motion), project_front_view(upper_body)):
        assert list_actions(variant) == ["wave_hands", "raise_hand"]


def test_a_still_person_seen_from_a_moving_sensor_gives_nothing():
    motion = add_jitter(simulate_standing(30), 0.01)
    offsets = np.sin(motion.times[:, None] * (0.9, 1.7, 2.3))
    rotations = Rotation.from_euler("xyz", offsets * (0.1, 0.4, 1.0)).as_matrix()
    points = (motion.points + (3, 0, 0) + offsets[:, None]) @ rotations
    assert list_actions(replace_points(motion, points)) == []


def test_a_looped_recording_gives_the_same_events_and_a_late_frame_changes_none():
    frames = list(make_frames(simulate_action("wave_hands", "crouch", seed=101).motion))
    expected = get_timeline(play_frames(frames))
    assert get_timeline(play_frames(frames * 2)) == expected * 2 != []
    assert get_timeline(play_frames([*frames[:70], frames[5], *frames[70:]])) == expected


def test_current_shows_an_occurrence_between_idles_and_drops_who_left():
    recognizer = skeleton_recognizer(MODELS[3])
    changes = []
    for frame in make_frames(simulate_action("raise_hand", "standing", seed=101).motion):
        recognizer.update(frame)
        (current,) = recognizer.current()
        if changes[-1:] != [(current.action, current.event_id)]:
            changes.append((current.action, current.event_id))
    assert changes == [("idle", 0), ("raise_hand", 1), ("idle", 0)]
    recognizer.update(replace(frame, time=frame.time + 0.5, people=(), points=frame.points[:0]))
    assert recognizer.current() == []


def test_swapping_the_model_in_mid_action_repeats_no_event():
    recognizer = skeleton_recognizer(MODELS[3])
    events = []
    for frame in make_frames(simulate_action("raise_hand", seed=101).motion):
        if new_events := recognizer.update(frame):
            recognizer.swap_model(replace(MODELS[3], threshold=0.61))
        events += new_events
    assert [event.action for event in events].count("raise_hand") == 1


def test_state_stays_bounded_under_thousands_of_ids():
    recognizer = skeleton_recognizer(MODELS[3])
    frame = next(make_frames(simulate_standing(0)))
    offsets = np.random.default_rng(0).normal(0, 50, (2000, 3))
    object_counts = []
    for index in range(2 * len(offsets)):  # Each id lasts for two frames, and so for one tick.
        points = frame.points + offsets[index // 2]
        renamed = replace(frame, time=index / 10, people=(str(index // 2),), points=points)
        assert recognizer.update(renamed) == []
        if index in (499, 3999):
            gc.collect()
            object_counts.append(len(gc.get_objects()))
    assert object_counts[1] < object_counts[0] + 500


@pytest.mark.parametrize("name", ["default", *STORED_MODELS[:3]], ids=lambda name: str(name)[-20:])
def test_replaying_a_track_gives_the_live_events(name):
    model = open_model(name)
    event_count = 0
    for seed in range(2005, 2008):
        motion = add_jitter(simulate_action("wave_hands", "crouch", seed=seed).motion, 0.01)
        replayed = [decision.event for decision in TrackReplay(make_track(motion), model).run()]
        live = recognize(motion, model)
        assert get_timeline(replayed) == get_timeline(live)
        confidences = [event.confidence for event in replayed]
        assert confidences == pytest.approx([event.confidence for event in live], abs=1e-3)
        event_count += len(live)
    assert event_count
