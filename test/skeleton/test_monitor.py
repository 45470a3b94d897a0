from functools import partial

import numpy as np
import pytest

from actrec_ros.api import Side, recognize
from actrec_ros.core.states import Cues, Posture
from actrec_ros.simulation.everyday import perform_walk_to
from actrec_ros.simulation.falls import generate_descent
from actrec_ros.simulation.motion_generator import perform
from actrec_ros.simulation.pointing import generate_pointing, perform_point
from test.skeleton.bodies import (
    add_jitter,
    hide_joints,
    measure_last,
    measure_motion,
    project_front_view,
    replace_points,
    select_frames,
    simulate_action,
)

FPS = 10
Z_UP = (0.0, 0.0, 1.0)
LEGS = ("knee", "ankle", "foot")
STANDING = Cues(Posture.STANDING)
LEGACY = Cues(needs_vetoes=True)


def truncate_motion(motion, time):
    return select_frames(motion, motion.times <= time)


@pytest.mark.parametrize("origin_height_m", [0.0, 0.2, 0.3, 0.5, 1.0])
@pytest.mark.parametrize("seed", range(3))
def test_standing_with_hidden_legs_is_never_another_posture(seed, origin_height_m):
    motion = hide_joints(perform(["standing"], seed, fps=FPS).motion, *LEGS)
    motion = replace_points(motion, motion.points - (0, 0, origin_height_m))
    allowed = {Posture.STANDING} if origin_height_m == 0 else {Posture.STANDING, Posture.UNKNOWN}
    assert {state.posture for state in measure_motion(motion, up=Z_UP).values()} <= allowed


def test_hidden_legs_give_no_posture_in_unknown_axes():
    motion = hide_joints(perform(["standing"], seed=4, fps=FPS).motion, *LEGS)
    assert {state.posture for state in measure_motion(motion).values()} == {Posture.UNKNOWN}


@pytest.mark.parametrize(("origin_height_m", "first_hidden_frame"), [(0.0, 0), (0.3, FPS)])
def test_sitting_down_behind_a_desk_is_sitting(origin_height_m, first_hidden_frame):
    motion = simulate_action("sit_down", seed=4, fps=FPS).motion
    motion = hide_joints(motion, *LEGS, frames=slice(first_hidden_frame, None))
    motion = replace_points(motion, motion.points - (0, 0, origin_height_m))
    standing_until_s = first_hidden_frame / FPS
    measurement = measure_last(
        motion, lambda time: STANDING if time < standing_until_s else Cues(), up=Z_UP
    )
    assert measurement.posture == Posture.SITTING


def test_the_networks_posture_is_kept_and_nothing_is_vetoed():
    motion = generate_descent("trip", fps=FPS).motion
    measurements = measure_motion(motion, Cues(Posture.CROUCHING)).values()
    results = {(state.posture, state.vetoed) for state in measurements}
    assert results == {(Posture.CROUCHING, frozenset())}


@pytest.mark.parametrize("mirror", [1, -1])
def test_a_walker_has_a_speed_and_faces_the_way_ahead(mirror):
    motion = simulate_action(lambda actor: perform_walk_to(actor, (6, 0)), fps=FPS).motion
    frame = np.searchsorted(motion.points[:, 0, 0], 3)
    mirrored = replace_points(motion, motion.points * (mirror, 1, 1))
    measurement = measure_last(truncate_motion(mirrored, motion.times[frame + 1]), STANDING)
    speed = motion.points[frame, 0, 0] - motion.points[frame - FPS, 0, 0]
    assert measurement.walking and measurement.speed == pytest.approx(speed, rel=0.15)
    assert measurement.facing == pytest.approx((mirror, 0, 0), abs=0.2)


@pytest.mark.parametrize("view", [add_jitter, project_front_view])
def test_a_kick_is_not_walking(view):
    measurements = measure_motion(view(simulate_action("kick", fps=FPS).motion), STANDING)
    assert not any(measurement.walking for measurement in measurements.values())


@pytest.mark.parametrize("seed", range(8))
def test_the_ray_finds_its_target(seed):
    (motion, (point, _)), target = generate_pointing(seed, FPS * 3, seated=seed == 7)
    motion = truncate_motion(add_jitter(motion, seed=seed), point.end - 0.3)
    ray = measure_last(motion, Cues(pointing_side=point.side)).pointing
    offset = target - ray.origin
    assert offset @ ray.direction > np.cos(np.radians(8)) * np.linalg.norm(offset)
    if abs(target[2]) < 1e-6:
        assert np.linalg.norm(target - ray.target) < 0.25 * np.linalg.norm(offset)


@pytest.mark.parametrize("side", [Side.LEFT, Side.UNKNOWN])
def test_a_bent_arm_points_along_its_forearm(side):
    motion = simulate_action(
        lambda actor: actor.move_and_wait(0.5, left_arm=(0, 0, 90, 0)), fps=FPS
    ).motion
    assert measure_last(motion).pointing is None
    ray = measure_last(motion, Cues(pointing_side=side)).pointing
    assert ray.direction == pytest.approx((1, 0, 0), abs=0.25)


def test_a_point_event_in_an_image_has_its_side_and_direction():
    motion = simulate_action(lambda actor: perform_point(actor, "left", 0, 90), fps=15).motion
    (event,) = recognize(project_front_view(motion))
    assert (event.action, event.side) == ("point", Side.LEFT)
    assert event.direction == pytest.approx((1, 0), abs=0.15)


def test_stored_models_get_their_vetoes():
    lying = generate_descent("back", seed=1, fps=FPS).motion
    assert {"stand_up", "kick"} <= measure_last(lying, LEGACY).vetoed
    standing = perform(["standing"], fps=FPS).motion
    assert measure_last(truncate_motion(standing, 2), LEGACY).vetoed == {"crouch"}
    assert "punch" in measure_last(standing, LEGACY._replace(actions=frozenset({"point"}))).vetoed
    for elevation, is_vetoed in ((25, True), (70, False)):
        raise_arm = partial(perform_point, side="right", elevation=elevation, outward=20)
        motion, (point, _) = simulate_action(raise_arm, fps=FPS)
        vetoed = measure_last(truncate_motion(motion, point.end - 0.3), LEGACY).vetoed
        assert ("raise_hand" in vetoed) == is_vetoed
