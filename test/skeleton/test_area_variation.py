import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from actrec_ros.core.observations import make_rows
from actrec_ros.core.tracks import Track
from actrec_ros.simulation.motion_generator import generate_random_performance
from actrec_ros.skeleton.area_variation import (
    ALL_TRIANGLES,
    AreaVariationFeatures,
    compute_areas,
    select_principal_triangles,
)
from test.skeleton.bodies import make_track, simulate_action, transform_randomly

WINDOW = np.array([[1.5, 3.5]])


def test_areas_are_herons():
    bodies = np.random.default_rng(0).normal(size=(4, 15, 3))
    corners = bodies[:, ALL_TRIANGLES]
    sides = np.linalg.norm(corners - np.roll(corners, 1, axis=2), axis=3)
    semiperimeters = sides.sum(axis=2) / 2
    assert len(ALL_TRIANGLES) == 455
    np.testing.assert_allclose(
        compute_areas(bodies, ALL_TRIANGLES),
        np.sqrt(semiperimeters * (semiperimeters[..., None] - sides).prod(axis=2)),
    )


@pytest.mark.parametrize("seed", range(5))
def test_areas_ignore_rotation_and_translation(seed):
    random = np.random.default_rng(seed)
    bodies = random.normal(size=(4, 15, 3))
    other = bodies @ Rotation.from_quat(random.normal(size=4)).as_matrix() + random.normal(0, 9, 3)
    np.testing.assert_allclose(
        compute_areas(other, ALL_TRIANGLES), compute_areas(bodies, ALL_TRIANGLES), atol=1e-9
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_descriptor_also_ignores_size(seed):
    motion = simulate_action("wave_hands", seed=seed).motion
    features = AreaVariationFeatures(
        3, select_principal_triangles(make_track(motion).rows["body"])[0]
    )
    other = transform_randomly(motion, np.random.default_rng(seed))
    np.testing.assert_allclose(
        features.describe(make_track(other), WINDOW),
        features.describe(make_track(motion), WINDOW),
        atol=2e-3,
    )


def test_the_descriptor_is_deviation_over_mean():
    bodies = np.zeros((2, 15, 3), np.float32)
    bodies[:, 1, 0] = 2
    bodies[:, 2, 1] = (1, 3)
    track = Track(np.array([0.0, 1.0]), make_rows(bodies))
    features = AreaVariationFeatures(3, np.array([[0, 1, 2], [3, 4, 5]]))
    assert features.describe(track, np.array([[0.0, 1.0]])).tolist() == [[0.5, 0.0]]


def test_selection_keeps_a_few_triangles_and_none_that_is_degenerate():
    bodies = make_track(generate_random_performance(40, seed=1, fps=10).motion).rows["body"]
    bodies[:, 13:] = np.nan  # a synthetic neck and spine are collinear with other joints
    triangles, variances = select_principal_triangles(bodies)
    assert 3 <= len(triangles) <= 30
    assert variances[: len(triangles) + 2].sum() >= 0.9
    assert compute_areas(bodies, triangles).mean(axis=0).min() > 1e-4
