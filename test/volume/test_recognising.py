"""The whole path with the shipped model, in rooms that it was not trained in."""

from dataclasses import replace

import numpy as np
import pytest

from actrec_ros.api import ReadOptions, Side, recognize
from actrec_ros.core.labelled_tracks import LabelledTrack
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.geometry.rig_file import write_rig
from actrec_ros.io.rendered import render_motions
from actrec_ros.io.video.camera_directory import CameraDirectory
from actrec_ros.runtime.model_loading import load_model
from actrec_ros.runtime.playback import FrameSource
from actrec_ros.runtime.registry import create_volume_recognizer
from actrec_ros.simulation.actor import Actor
from actrec_ros.simulation.everyday import perform_walk_to
from actrec_ros.simulation.motion_generator import (
    apply_motion,
    generate_random_performance,
    perform,
)
from actrec_ros.simulation.rendering import Renderer
from actrec_ros.simulation.rooms import get_default_rig
from actrec_ros.training.train import fit_model
from actrec_ros.volume.motion_volumes import LiveHistories
from actrec_ros.volume.people.finder import PeopleFinder
from test.volume.scenes import get_joints_at, make_ring_rig, make_walker, render_masks

HELD_OUT_SEED = 70_000


def recognize_events(rig, frames, backgrounds=None):
    finder = PeopleFinder(rig, backgrounds=backgrounds)
    recognizer = create_volume_recognizer(load_model("default", "volume"), finder)
    return [event for frame in frames for event in recognizer.update(frame)]


def perform_after_walk(action):
    actor = Actor(np.random.default_rng(HELD_OUT_SEED), (-1.2, -0.5))
    actor.wait(0.5)
    perform_walk_to(actor, (0.6, 0.3))
    apply_motion(actor, action)
    actor.wait(1.0)
    return actor.build_performance()


@pytest.mark.parametrize(("cameras", "fps"), [(3, 15), (4, 5), (8, 10)])
def test_walking_raises_nothing(cameras, fps):
    rig = make_ring_rig(HELD_OUT_SEED, cameras)
    walker = generate_random_performance(15, HELD_OUT_SEED + cameras, ("walking", "turning"))
    assert recognize_events(rig, render_masks(rig, walker.motion, fps=fps)) == []


@pytest.mark.parametrize(
    ("action", "cameras", "fps"),
    [("wave_hands", 3, 15), ("sit_down", 4, 5), ("kick", 8, 10), ("jump", 4, 60)],
)
def test_an_action_straight_after_a_walk_is_found(action, cameras, fps):
    rig = make_ring_rig(HELD_OUT_SEED, cameras)
    (motion, (acted, *_)) = perform_after_walk(action)
    (event,) = recognize_events(rig, render_masks(rig, motion, fps=fps))
    assert event.action == action
    assert acted.start <= event.time <= acted.end + 1


def test_the_library_renders_a_skeleton_through_the_rig_that_it_is_given(tmp_path):
    motion = perform(["crouch"], HELD_OUT_SEED).motion
    options = ReadOptions(rig=tmp_path / "rig.yaml")
    write_rig(make_ring_rig(HELD_OUT_SEED, 4), options.rig)
    (tracked,) = recognize(motion)
    (rendered,) = recognize(motion, options=options)
    assert (tracked.action, rendered.action) == ("crouch", "crouch")
    assert (tracked.side, rendered.side) == (Side.BOTH, Side.UNKNOWN)


def test_colour_images_give_the_event_and_a_cut_changes_nothing():
    renderer = Renderer({"1": perform_after_walk("crouch").motion}, get_default_rig())
    times = renderer.get_frame_times(10)
    (event,) = recognize_events(renderer.rig, renderer.render_images(times), renderer.backgrounds)
    assert event.action == "crouch"
    cut = renderer.render_images(times[times <= event.time])
    assert recognize_events(renderer.rig, cut, renderer.backgrounds) == [event]


@pytest.mark.parametrize(("action", "position"), [("wave_hands", (0, 1.2)), ("kick", (1.3, 0))])
def test_a_neighbour_s_motion_gets_into_no_history_and_raises_no_event(action, position):
    actor = make_walker([(0, 0, 0)], (action,), seconds=4)
    still = make_walker([(0, *position)], (), 180, 1, 4)
    still = replace(still, points=still.points[[0] * len(still.times)])
    frames = render_masks(get_default_rig(), actor, still, fps=15, noise=0)
    finder = PeopleFinder(get_default_rig())
    live = LiveHistories()
    max_motion = np.zeros(2)
    for frame in frames:
        bodies = sorted(finder.update(frame), key=lambda body: np.hypot(body.x, body.y))
        actor_history, neighbour_history = live.update(frame.time, bodies).values()
        max_motion = np.maximum(
            max_motion, (actor_history.values.sum(), neighbour_history.values.sum())
        )
        distances = np.linalg.norm(
            neighbour_history.points[:, None] - get_joints_at(actor, frame.time), axis=2
        )
        assert (distances > 0.15).all()
    assert max_motion[1] < 0.03 * max_motion[0]
    events = recognize_events(get_default_rig(), frames)
    assert [(event.person, event.action) for event in events] == [(bodies[0].person, action)]


@pytest.mark.parametrize("name", ["utrecht_4persons", "utrecht_1person"])
def test_real_people_who_walk_or_sit_raise_nothing(data, name):
    directory = CameraDirectory(data / "cameras" / name)
    assert recognize_events(directory.rig, directory.frames(), directory.backgrounds) == []


def make_labelled_tracks(*scripts):
    """Return a labelled track of each script, in which walking is an action too."""
    labelled_tracks = []
    for seed, script in enumerate(scripts * 3):
        motion, acted = perform(script, HELD_OUT_SEED + seed)
        intervals = [LabelInterval(*interval[:3]) for interval in acted] or [
            LabelInterval("walk", 1.5, motion.times[-1] - 1.5)
        ]
        ((_, track),) = FrameSource(render_motions({"1": motion}, fps=10)).collect_tracks()
        labelled_tracks.append(LabelledTrack(track, tuple(intervals), str(seed)))
    return labelled_tracks


@pytest.mark.parametrize(("taught", "expected"), [("kick", set()), ("walking", {"walk"})])
def test_a_user_s_model_is_silent_on_walking_unless_that_is_one_of_its_actions(taught, expected):
    model = fit_model(make_labelled_tracks(["jump"], [taught]), "mhv")
    frames = render_masks(
        get_default_rig(), generate_random_performance(12, HELD_OUT_SEED, ("walking",)).motion
    )
    recognizer = create_volume_recognizer(model, PeopleFinder(get_default_rig()))
    assert {event.action for frame in frames for event in recognizer.update(frame)} == expected
