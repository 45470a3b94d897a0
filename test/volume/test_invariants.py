import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from actrec_ros.volume.invariants import compute_invariant_moments


@pytest.mark.parametrize("seed", range(20))
def test_moments_ignore_position_rotation_mirroring_and_size_but_not_shape(seed):
    random = np.random.default_rng(seed)
    points = random.exponential((0.1, 0.2, 0.5), (300, 3))
    masses = random.uniform(0, 1e-3, 300)
    moments = compute_invariant_moments(points, masses)
    scale = random.uniform(0.3, 3)
    rotation = Rotation.from_quat(random.normal(size=4)).as_matrix() * random.choice((-1, 1))
    moved = scale * points @ rotation + random.uniform(-20, 20, 3)
    np.testing.assert_allclose(
        compute_invariant_moments(moved, scale**3 * masses), moments, rtol=1e-8
    )
    assert (compute_invariant_moments(points * (1, 1, 1.3), masses) > 1.1 * moments).all()


def test_a_cube_has_the_moments_that_calculus_gives():
    points = np.argwhere(np.ones((40, 40, 40))) / 40
    moments = compute_invariant_moments(points, np.full(len(points), 40.0**-3))
    np.testing.assert_allclose(moments, [3 / 12, 3 / 12**2, 1 / 12**3, 0, 0], 3e-3, 1e-12)


def test_an_empty_volume_has_zeros():
    assert not compute_invariant_moments(np.empty((0, 3)), np.empty(0)).any()
