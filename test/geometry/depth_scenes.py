"""Generated people as one camera with aligned depth sees them."""

from dataclasses import replace

import numpy as np

from actrec_ros.geometry.camera_view import CameraView, DepthImage
from actrec_ros.simulation.body_shape import compute_capsule_endpoints, sample_capsule_radii
from actrec_ros.simulation.rooms import make_look_at_camera

_SPHERES_PER_CAPSULE = 7
_DEPTH_SIZE = (320, 240)


def sample_view(target, rng, min_range_m=2.0, max_range_m=6.0):
    """Return a 640 x 480 camera, 0.8 to 2.4 m high, that looks roughly at a `(3,)` target."""
    angle = rng.uniform(0, 2 * np.pi)
    offset = rng.uniform(min_range_m, max_range_m) * np.array([np.cos(angle), np.sin(angle)])
    position = np.append(target[:2] + offset, rng.uniform(0.8, 2.4))
    aim = rng.normal(target, (0.4, 0.4, 0.1))
    return CameraView(make_look_at_camera("camera", position, aim, 640, 480, 460.0), "room", True)


def remove_pose(view):
    """Return the view as it is without TF."""
    camera = replace(view.camera, position=(0, 0, 0), orientation=(0, 0, 0, 1))
    return replace(view, camera=camera, has_floor=False)


def project_keypoints(view, points, rng, noise_px=1.5):
    """Return noisy `(joints, 2)` pixels of room points, NaN outside the image."""
    pixels = rng.normal(view.camera.project(points)[0], noise_px)
    pixels[~view.camera.is_visible(points)] = np.nan
    return pixels


def render_depth(view, points, rng):
    """Return a stereo camera's depth of `(FULL_BODY, 3)` joints, 1.5 m in front of a wall.

    It is in millimetres at half the resolution. Its noise grows with the square of the depth, to
    3 cm at 4 m. Holes cover 20% of the pixels singly and 15% in blocks, and 2% are outliers.
    """
    camera = view.camera.resize(*_DEPTH_SIZE)
    fractions = np.linspace(0, 1, _SPHERES_PER_CAPSULE)
    weights = np.column_stack([1 - fractions, fractions])
    centres = (weights @ compute_capsule_endpoints(points[None])[0]).reshape(-1, 3)
    radii = (sample_capsule_radii(rng) @ weights.T).ravel()
    centre_depths = (centres - camera.position) @ camera.rotation[:, 2]
    depth = np.full(_DEPTH_SIZE[::-1], centre_depths.max() + 1.5)
    rows, columns = np.indices(depth.shape)
    for (column, row), z, radius in zip(
        camera.project(centres)[0], centre_depths, radii, strict=True
    ):
        metres_per_pixel = z / camera.matrix[0, 0]
        extent = radius / metres_per_pixel + 1
        window = tuple(
            slice(max(0, int(c - extent)), max(0, int(c + extent) + 1)) for c in (row, column)
        )
        squared_offsets = (
            (rows[window] - row) ** 2 + (columns[window] - column) ** 2
        ) * metres_per_pixel**2
        with np.errstate(invalid="ignore"):
            depth[window] = np.fmin(depth[window], z - np.sqrt(radius**2 - squared_offsets))
    depth = rng.normal(depth, 0.002 * depth**2)
    is_outlier = rng.random(depth.shape) < 0.02
    depth[is_outlier] = rng.uniform(0.3, 10, is_outlier.sum())
    block_holes = np.kron(rng.random((30, 40)) < 0.15, np.ones((8, 8), bool))
    depth[block_holes | (rng.random(depth.shape) < 0.2)] = 0
    return DepthImage((1000 * depth).clip(0, 65535).astype(np.uint16), 0.001)
