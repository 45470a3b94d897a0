"""Posture, walking and falls, in rooms and on people that nothing was tuned on."""

from itertools import groupby, islice

import numpy as np
import pytest

from actrec_ros.core.states import Posture
from actrec_ros.io.video.camera_directory import CameraDirectory
from actrec_ros.runtime.model_loading import load_model
from actrec_ros.runtime.registry import create_volume_recognizer
from actrec_ros.simulation.falls import FALLS, LYING_DOWN, generate_descent
from actrec_ros.simulation.motion_generator import perform
from actrec_ros.volume.people.finder import PeopleFinder
from test.volume.scenes import make_ring_rig, make_walker, render_masks

HELD_OUT_SEED = 70_000
RIG = make_ring_rig(HELD_OUT_SEED, 4)


def recognize_frames(frames, rig=RIG, backgrounds=None):
    """Return the events, and each frame's states."""
    finder = PeopleFinder(rig, backgrounds=backgrounds)
    recognizer = create_volume_recognizer(load_model("default", "volume"), finder)
    events = []
    states = []
    for frame in frames:
        events += recognizer.update(frame)
        states.append(recognizer.states())
    return events, states


@pytest.mark.parametrize("kind", [*FALLS, *LYING_DOWN])
def test_only_a_fall_is_one_and_whoever_lies_keeps_their_id(kind):
    motion, intervals = generate_descent(kind, HELD_OUT_SEED)
    events, states = recognize_frames(render_masks(RIG, motion, fps=8))
    falls = [event.time for event in events if event.action == "fall"]
    assert len(falls) == (kind in FALLS)
    assert all(intervals[-1].start < time < intervals[-1].end + 2 for time in falls)
    assert {tuple(state.person for state in frame_states) for frame_states in states} == {("1",)}
    assert {frame_states[0].posture for frame_states in states[-16:]} == {Posture.LYING}


def test_someone_who_lies_from_the_start_is_found_and_stays_beside_a_helper():
    motion = generate_descent("topple", HELD_OUT_SEED).motion
    lying = type(motion)(motion.times[:90], motion.joints, motion.points[-90:])
    head, middle, feet = (
        lying.points[0, motion.joints.index(j), :2] for j in ("head", "spine", "left_ankle")
    )
    sideways = (head - feet)[::-1] * (1, -1) / np.linalg.norm(head - feet)
    helper = make_walker(
        [(0, *(middle + 2 * sideways)), (1.5, *(middle + 0.6 * sideways))], seconds=3
    )
    events, states = recognize_frames(render_masks(RIG, lying, helper))
    assert "fall" not in [event.action for event in events]
    assert {frozenset(state.person for state in frame_states) for frame_states in states} == {
        frozenset("12")
    }
    assert {state.posture for state in states[-1]} == {Posture.LYING, Posture.STANDING}


def test_postures_follow_one_another():
    actor = perform(["sit_down", "sitting", "standing", "crouch"], HELD_OUT_SEED).motion
    postures = [state.posture for (state,) in recognize_frames(render_masks(RIG, actor, fps=8))[1]]
    stable_postures = [posture.name for posture, run in groupby(postures) if len(list(run)) > 3]
    assert stable_postures == ["STANDING", "SITTING", "STANDING", "CROUCHING", "STANDING"]


def test_speed_and_walking():
    _, states = recognize_frames(
        render_masks(RIG, make_walker([(0, -1, 0), (2, 1, 0)], seconds=4), fps=5)
    )
    (moving,) = states[9]
    (stopped,) = states[-1]
    assert (moving.walking, stopped.walking) == (True, False)
    assert (moving.speed, stopped.speed) == pytest.approx((1, 0), abs=0.1)


@pytest.mark.parametrize(
    ("name", "posture"),
    [("utrecht_1person", Posture.SITTING), ("utrecht_4persons", Posture.STANDING)],
)
def test_real_people_s_postures(data, name, posture):
    directory = CameraDirectory(data / "cameras" / name)
    _, states = recognize_frames(
        islice(directory.frames(), 30), directory.rig, directory.backgrounds
    )
    assert {state.posture for frame_states in states[6:] for state in frame_states} == {posture}
