"""Rigs of virtual cameras."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from actrec_ros.geometry.camera_view import make_camera_matrix
from actrec_ros.geometry.lens import FISHEYE
from actrec_ros.geometry.rig import Camera, Rig

_LENSES = (
    ("plumb_bob", (-0.2, 0.05, 0.0005, -0.0003, -0.005)),
    ("plumb_bob", (0.0, 0.0, 0.0, 0.0, 0.0)),
    ("rational_polynomial", (0.1, 0.0, 0.0, 0.0, 0.0, 0.3, 0.0, 0.0)),
    (FISHEYE, (-0.02, 0.004, 0.0, 0.0)),
)


@cache
def get_default_rig() -> Rig:
    """Return five wide-angle 768 x 576 cameras on the walls of a room of 7 x 6 m."""
    positions = (
        (3.4, 2.9, 2.6),
        (-3.4, 2.2, 2.5),
        (-2.4, -2.9, 2.7),
        (3.4, -1.6, 2.4),
        (-0.1, 2.9, 2.2),
    )
    cameras = (
        make_look_at_camera(f"cam{number}", position, (0.0, 0.0, 1.0), 768, 576, 480.0, *_LENSES[0])
        for number, position in enumerate(positions, 1)
    )
    return Rig(tuple(cameras), frame_rate=25.0)


def generate_random_rig(seed: int, camera_count: int | None = None) -> Rig:
    """Return a ring of mixed cameras, by default three to eight, in a room of random size."""
    random = np.random.default_rng(seed)
    count = camera_count or int(random.integers(3, 9))
    bearings = (
        2 * np.pi * (random.random() + (np.arange(count) + 0.6 * random.random(count)) / count)
    )
    radius_m = random.uniform(3.4, 5.0)
    mounting_height_m = random.uniform(1.7, 3.0)
    cameras = []
    for number, bearing in enumerate(bearings, 1):
        distance = radius_m * random.uniform(0.9, 1.15)
        position = (distance * np.cos(bearing), distance * np.sin(bearing), mounting_height_m)
        width, height = ((640, 480), (768, 576), (800, 600))[random.integers(3)]
        cameras.append(
            make_look_at_camera(
                f"cam{number}",
                random.normal(position, 0.15),
                random.normal((0.0, 0.0, 1.05), (0.2, 0.2, 0.05)),
                width,
                height,
                width * random.uniform(0.55, 0.72),
                *_LENSES[random.integers(len(_LENSES))],
            )
        )
    return Rig(tuple(cameras))


def make_look_at_camera(
    name: str,
    position: ArrayLike,
    target: ArrayLike,
    width: int,
    height: int,
    focal_px: float,
    distortion_model: str = "plumb_bob",
    distortion: tuple[float, ...] = (),
) -> Camera:
    """Return a camera without roll that looks from `position` at `target`, both in metres."""
    forward = np.subtract(target, position)
    right = np.cross(forward, (0.0, 0.0, 1.0))
    axes = np.stack([right, np.cross(forward, right), forward], axis=1)
    orientation = Rotation.from_matrix(axes / np.linalg.norm(axes, axis=0)).as_quat()
    matrix = make_camera_matrix(focal_px, width, height)
    pose = np.asarray(position), orientation
    return Camera(name, width, height, matrix, distortion_model, np.array(distortion), *pose)
