"""One second of synthetic input for each kind of observer, which exercises all its kernels."""

from collections.abc import Callable
from math import cos, sin
from typing import TYPE_CHECKING

import numpy as np

from actrec_ros.core.tracks import Track, stack_rows
from actrec_ros.runtime.stages import create_skeleton_observer
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.volume.frames import Body

if TYPE_CHECKING:
    from actrec_ros.runtime.input_kinds import Finder
    from actrec_ros.volume.observer import VolumeObserver

_TIMES = np.arange(8) / 8
# A standing person's left side in metres: x forward, y left, z up.
_LEFT_JOINTS = {
    "ear": (0.0, 0.07, 1.62),
    "eye": (0.08, 0.03, 1.64),
    "shoulder": (0.0, 0.18, 1.42),
    "elbow": (0.0, 0.22, 1.13),
    "wrist": (0.05, 0.22, 0.87),
    "hip": (0.0, 0.1, 0.92),
    "knee": (0.02, 0.1, 0.5),
    "ankle": (0.0, 0.1, 0.08),
}
_JOINTS = {
    "nose": (0.1, 0.0, 1.6),
    **{f"left_{name}": position for name, position in _LEFT_JOINTS.items()},
    **{f"right_{name}": (x, -y, z) for name, (x, y, z) in _LEFT_JOINTS.items()},
}


def make_skeleton_tracks(finder: "Finder") -> dict[int, Track]:
    """Return a 2D and a 3D track of a person who trembles and topples sideways."""
    rotations = [
        [[1, 0, 0], [0, cos(angle), sin(angle)], [0, -sin(angle), cos(angle)]]
        for angle in 1.8 * _TIMES**2
    ]
    points = np.random.default_rng(0).normal(np.array([*_JOINTS.values()]) @ rotations, 0.01)
    tracks = {}
    for dimensions, poses in ((2, -points[..., 1:]), (3, points)):
        observer = create_skeleton_observer(finder)
        frames = (
            SkeletonFrame(time, ("1",), tuple(_JOINTS), pose[None])
            for time, pose in zip(_TIMES.tolist(), poses, strict=True)
        )
        rows = [observer.observe(frame)[0].row for frame in frames]
        tracks[dimensions] = Track(_TIMES, stack_rows(rows))
    return tracks


def make_hull_tracks(
    create_observer: Callable[["Finder"], "VolumeObserver"], finder: "Finder"
) -> dict[int, Track]:
    """Return a 3D track of random hulls."""
    observer = create_observer(finder)
    random = np.random.default_rng(0)
    hulls = (random.integers((8, 8, 50), size=(2000, 3), dtype=np.int16) for _ in _TIMES)
    rows = [observer.make_rows([Body("1", hull, 0.03, 0.1, 0.1, 1.5)])[0] for hull in hulls]
    return {3: Track(_TIMES, stack_rows(rows))}
