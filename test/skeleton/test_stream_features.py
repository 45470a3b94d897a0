import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from actrec_ros.api import perform
from actrec_ros.skeleton.body import BODY_JOINTS
from actrec_ros.skeleton.stream_features import (
    VIEW_DTYPE,
    compute_stream_features,
    create_feature_states,
)

UP = np.array([0.0, 0.0, 1.0])


@pytest.fixture(scope="module")
def points():
    motion = perform(["wave_hands", "crouch"], seed=1, fps=15).motion
    names = (*BODY_JOINTS[:13], "left_hand", "right_hand")
    return motion.points[:, [motion.joints.index(name) for name in names]]


def compute_features(points, up=UP, is_2d=False, is_mirrored=False, states=None):
    views = np.array([(up, is_2d, is_mirrored)], VIEW_DTYPE)
    states = create_feature_states(1) if states is None else states
    return compute_stream_features(points[None], views, states)[0]


@pytest.mark.parametrize("seed", range(5))
def test_3d_features_ignore_axes_units_origin_and_handedness(points, seed):
    random = np.random.default_rng(seed)
    is_mirrored = seed % 2 == 1
    matrix = Rotation.from_quat(random.normal(size=4)).as_matrix() * (-1 if is_mirrored else 1)
    moved = (points @ matrix + random.normal(size=3)) * 10 ** random.uniform(0, 3)
    actual = compute_features(moved, UP @ matrix, is_mirrored=is_mirrored)
    np.testing.assert_allclose(actual, compute_features(points), atol=5e-3)


def test_2d_features_ignore_roll_and_scale(points):
    pixels = points[..., [1, 2, 0]] * (1, -1, 0)
    up = np.array([0.0, -1.0, 0.0])
    matrix = Rotation.from_euler("z", 70, degrees=True).as_matrix()
    actual = compute_features(300 * pixels @ matrix, up @ matrix, is_2d=True)
    np.testing.assert_allclose(actual, compute_features(pixels, up, is_2d=True), atol=5e-3)


def test_frame_by_frame_equals_all_at_once(points):
    states = create_feature_states(1)
    rows = [compute_features(frame[None], states=states)[0] for frame in points]
    np.testing.assert_array_equal(rows, compute_features(points))


def test_lost_joints_give_finite_features_and_a_lost_body_gives_zeros(points):
    is_lost = np.random.default_rng(0).random(points.shape[:2]) < 0.3
    features = compute_features(np.where(is_lost[..., None], np.nan, points))
    assert np.isfinite(features).all()
    np.testing.assert_array_equal(features.any(axis=1), ~is_lost[:, :2].any(axis=1))
