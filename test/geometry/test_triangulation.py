import numpy as np
import pytest

from actrec_ros.geometry.triangulation import compute_ray_directions, triangulate
from actrec_ros.simulation.rooms import generate_random_rig


def make_observations(seed, camera_count=4):
    rig = generate_random_rig(seed, camera_count)
    rng = np.random.default_rng(seed)
    points = rng.uniform((-0.7, -0.7, 0.3), (0.7, 0.7, 1.8), (20, 3))
    origins = np.array([camera.position for camera in rig.cameras])
    rays = np.array(
        [compute_ray_directions(camera, camera.project(points)[0]) for camera in rig.cameras]
    )
    return points, origins, rays, rng.uniform(0.5, 1, rays.shape[:2])


@pytest.mark.parametrize("seed", range(5))
def test_projected_points_are_recovered_through_any_lens(seed):
    points, *observations = make_observations(seed)
    triangulated, is_inlier = triangulate(*observations, tolerance_m=0.1)
    assert triangulated == pytest.approx(points, abs=1e-4)
    assert is_inlier.all()


@pytest.mark.parametrize("seed", range(5))
def test_an_outlier_view_is_rejected(seed):
    points, origins, rays, weights = make_observations(seed)
    wrong_rays = points + np.array([0, 0, 0.5]) - origins[0]
    rays[0] = wrong_rays / np.linalg.norm(wrong_rays, axis=1, keepdims=True)
    triangulated, is_inlier = triangulate(origins, rays, weights, 0.1)
    assert triangulated == pytest.approx(points, abs=1e-4)
    assert not is_inlier[0].any()


def test_a_point_that_one_camera_sees_is_lost():
    _, origins, rays, weights = make_observations(0)
    weights[1:, 7] = 0
    triangulated, _ = triangulate(origins, rays, weights, 0.1)
    assert np.flatnonzero(np.isnan(triangulated[:, 0])).tolist() == [7]
