from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from actrec_ros.core.events import Side
from actrec_ros.core.observations import make_rows
from actrec_ros.core.tracks import Track
from actrec_ros.skeleton.body import HEAD
from actrec_ros.skeleton.descriptor import logarithm
from actrec_ros.skeleton.features import TrajectoryFeatures, TrisareaFeatures
from test.skeleton.bodies import (
    add_jitter,
    hide_joints,
    make_track,
    project_front_view,
    replace_points,
    simulate_action,
    simulate_standing,
)

FEATURES = TrajectoryFeatures()
WINDOW = np.array([[1.5, 3.5]])


def describe_motion(motion, features=FEATURES):
    return features.describe(make_track(motion), WINDOW)[0]


def compute_distance(first, second):
    return np.linalg.norm(describe_motion(first) - describe_motion(second))


@pytest.mark.parametrize("seed", range(6))
def test_position_heading_axes_handedness_and_units_change_nothing(seed):
    track = make_track(
        simulate_action(("wave_hands", "kick", "crouch")[seed % 3], seed=seed).motion
    )
    random = np.random.default_rng(seed)
    matrix = Rotation.from_quat(random.normal(size=4)).as_matrix() * (1, 1, (-1) ** seed)
    bodies = (track.rows["body"] @ matrix + random.normal(0, 5, 3)) * random.choice([0.6, 1, 1000])
    rows = make_rows(bodies, track.rows["up"] @ matrix, track.rows["front"] @ matrix)
    other = FEATURES.describe(Track(track.times, rows), WINDOW)
    np.testing.assert_allclose(other, FEATURES.describe(track, WINDOW), atol=2e-3)


def test_position_and_size_in_the_image_change_nothing():
    features_2d = TrajectoryFeatures(2)
    motion = project_front_view(simulate_action("wave_hands").motion)
    other = replace_points(motion, motion.points * 0.3 + (50, -20))
    np.testing.assert_allclose(
        describe_motion(other, features_2d), describe_motion(motion, features_2d), atol=2e-3
    )


@pytest.mark.parametrize("fps", [10, 15, 60, 120])
def test_frame_rate_matters_far_less_than_the_action(fps):
    reference = simulate_action("kick").motion
    between_actions = compute_distance(reference, simulate_action("crouch").motion)
    assert (
        compute_distance(reference, simulate_action("kick", fps=fps).motion)
        < 0.15 * between_actions
    )


def test_motion_played_backwards_is_another_motion():
    motion = simulate_action("sit_down").motion
    inside = (WINDOW[0, 0] <= motion.times) & (motion.times <= WINDOW[0, 1])
    forwards = replace(motion, times=motion.times[inside], points=motion.points[inside])
    backwards = replace_points(forwards, forwards.points[::-1])
    assert compute_distance(forwards, backwards) > 3 * compute_distance(
        forwards, add_jitter(forwards, 0.003)
    )


def with_field(track, field, value):
    rows = track.rows.copy()
    rows[field] = value
    return Track(track.times, rows)


def test_gravity_tells_lying_from_standing_and_an_upright_body_can_do_without_it():
    track = make_track(simulate_action("wave_hands").motion)
    upright, lying, unknown = (
        FEATURES.describe(with_field(track, "up", up), WINDOW)
        for up in ((0, 0, 1), (1, 0, 0), np.nan)
    )
    assert np.linalg.norm(lying - upright) > 10 * np.linalg.norm(unknown - upright)


def test_the_head_counts_and_is_estimated_where_it_is_hidden():
    track = make_track(simulate_action("touching_face").motion)
    is_head = np.arange(15)[:, None] == HEAD
    seen, far, hidden = (
        FEATURES.describe(
            with_field(track, "body", track.rows["body"] + np.where(is_head, shift, 0)), WINDOW
        )
        for shift in (0, (0, 0.3, 0), np.nan)
    )
    assert np.linalg.norm(far - seen) > 3 * np.linalg.norm(hidden - seen)


def test_the_moments_lie_unchanged_between_the_trajectories():
    motion = simulate_action("kick").motion
    between = describe_motion(motion)[logarithm.BLOCK_SIZE : -logarithm.BLOCK_SIZE]
    np.testing.assert_array_equal(between, describe_motion(motion, TrisareaFeatures()))


def test_a_window_sees_no_frame_after_its_end():
    track = make_track(simulate_action("wave_hands").motion)
    early = FEATURES.describe(track.slice_time(0, WINDOW[0, 1]), WINDOW)
    np.testing.assert_array_equal(early, FEATURES.describe(track, WINDOW))


def test_hidden_legs_leave_the_upper_body_described():
    descriptor = describe_motion(
        hide_joints(simulate_action("wave_hands").motion, "knee", "ankle", "foot")
    )
    assert np.isfinite(descriptor[: FEATURES.partial_sizes[0]]).all()
    assert np.isnan(descriptor[FEATURES.partial_sizes[0] :]).all()


@pytest.mark.parametrize("frames", [slice(0, None, 3), slice(60, 70), slice(55, 100)])
@pytest.mark.parametrize("joints", [("wrist", "hand"), ("elbow",), ("hip", "pelvis"), ("ankle",)])
def test_a_hidden_joint_is_not_motion(joints, frames):
    track = make_track(hide_joints(simulate_standing(3), *joints, frames=frames))
    assert FEATURES.measure_activity(track, WINDOW)[0] < 0.5


def test_jitter_is_below_the_activity_threshold_and_a_wave_is_above():
    assert FEATURES.measure_activity(make_track(add_jitter(simulate_standing(3))), WINDOW)[0] < 1
    assert (
        FEATURES.measure_activity(make_track(simulate_action("wave_hands").motion), WINDOW)[0] > 2
    )


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("action", ["raise_hand", "kick"])
def test_side_is_that_of_the_limb(action, side):
    motion, (interval, *_) = simulate_action(action, side=side)
    assert (
        FEATURES.detect_side(make_track(motion), interval.start, interval.end) == Side[side.upper()]
    )


@pytest.mark.parametrize("count", [1, 31, 70])
def test_the_soft_logarithm_is_that_of_the_eigenvalues(count):
    signals = np.random.default_rng(count).normal(0, 0.2, (count, logarithm.SIGNAL_COUNT, 16))
    packed = np.empty((count, logarithm.BLOCK_SIZE), np.float32)
    for matrix_signals, out in zip(signals.astype(np.float32), packed, strict=True):
        logarithm.write_moments(matrix_signals, out)
    logarithm.apply_soft_logarithm(packed)
    values, axes = np.linalg.eigh(signals @ signals.transpose(0, 2, 1))
    soft = sum(values / (values + knee) for knee in logarithm.KNEE_POINTS)
    expected = (axes * soft[:, None]) @ axes.transpose(0, 2, 1)
    rows, columns = np.triu_indices(logarithm.SIGNAL_COUNT)
    weights = np.where(rows == columns, 1, np.sqrt(2))
    np.testing.assert_allclose(packed, expected[:, rows, columns] * weights, atol=1e-4)
