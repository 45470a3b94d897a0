"""The lines that make a body from whichever joints a tracker gives."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from actrec_ros.core.support.arrays import BoolArray, FloatArray, IntArray
from actrec_ros.skeleton.joints import BACKGROUND_JOINTS, BONES, HAND_JOINTS, HAND_KEYPOINTS, SIDES

_PARENTS = {child: parent for parent, child in BONES}
# For a joint that a tracker may lack, the sets of joints whose midpoint replaces it, best first.
_SUBSTITUTES = {
    "neck": (("left_shoulder", "right_shoulder"),),
    "pelvis": (("left_hip", "right_hip"),),
    "spine": (("neck", "pelvis"),),
    "head": (("left_ear", "right_ear"), ("nose",)),
}
_KEYPOINTS_PER_FINGER = 4
_HAND_BONES = [
    (f"{side}_{parent}", f"{side}_{child}")
    for side in SIDES
    for start in range(1, len(HAND_KEYPOINTS), _KEYPOINTS_PER_FINGER)
    for finger in [HAND_KEYPOINTS[start : start + _KEYPOINTS_PER_FINGER]]
    for parent, child in pairwise((HAND_KEYPOINTS[0], *finger))
]


class StickFigure(NamedTuple):
    """One or more bodies. `points` is `(..., joints, 2 or 3)`, NaN where a joint is lost."""

    joints: tuple[str, ...]
    points: FloatArray

    @classmethod
    def from_joints(cls, joints: tuple[str, ...], points: FloatArray) -> "StickFigure":
        """Return a tracker's bodies, with a trunk and a head wherever those can be derived."""
        is_drawn = is_tracked(points) & ~np.isin(joints, BACKGROUND_JOINTS)
        joints += tuple(name for name in _SUBSTITUTES if name not in joints)
        all_points = np.full((*points.shape[:-2], len(joints), points.shape[-1]), np.nan)
        all_points[..., : points.shape[-2], :] = np.where(is_drawn[..., None], points, np.nan)
        figure = cls(joints, all_points)
        for name, substitutes in _SUBSTITUTES.items():
            point = all_points[..., joints.index(name), :]
            for neighbours in substitutes:
                np.copyto(point, figure.compute_midpoint(*neighbours), where=np.isnan(point))
        return figure

    @property
    def body_points(self) -> FloatArray:
        """`points` without the hand keypoints."""
        return self.points[..., [name not in HAND_JOINTS for name in self.joints], :]

    def compute_midpoint(self, *names: str) -> FloatArray:
        """Return the `(..., 2 or 3)` mean of the joints `names`; NaN if any is lost or absent."""
        if not set(names) <= set(self.joints):
            return np.full(self.points[..., 0, :].shape, np.nan)
        indices = [self.joints.index(name) for name in names]
        return np.asarray(self.points[..., indices, :].mean(axis=-2))

    def compute_top_point(self) -> FloatArray:
        """Return the `(2,)` pixel at the top of one body in an image, above its middle."""
        return np.array([np.nanmedian(self.body_points[:, 0]), np.nanmin(self.points[:, 1])])

    def find_farthest_wrist(self, direction: FloatArray) -> FloatArray:
        """Return the wrist of one body that reaches farthest along `direction`."""
        wrists = [self.compute_midpoint(f"{side}_wrist") for side in SIDES]
        return wrists[np.nan_to_num(np.array(wrists) @ direction, nan=-np.inf).argmax()]

    def get_bones(self, side: str) -> FloatArray:
        """Return `(..., bones, 2 ends, 2 or 3)` for the `side` `left`, `right` or `middle`."""
        return self.points[..., _find_body_bones(self.joints, side), :]

    def get_hand_bones(self) -> FloatArray:
        """Return `(..., bones, 2 ends, 2 or 3)` for the fingers of both hands."""
        return self.points[..., _find_hand_bones(self.joints), :]


def is_tracked(points: FloatArray) -> BoolArray:
    """Return which of `(..., 2 or 3)` points are not lost. Some trackers put those at zero."""
    return np.asarray(np.isfinite(points).all(axis=-1) & points.any(axis=-1))


@lru_cache(maxsize=64)
def _find_body_bones(joints: tuple[str, ...], side: str) -> IntArray:
    pairs = []
    for name in joints:
        parent = _PARENTS.get(name)
        while parent and parent not in joints:
            parent = _PARENTS.get(parent)
        if parent and side == (name.split("_")[0] if name.startswith(SIDES) else "middle"):
            pairs.append((joints.index(parent), joints.index(name)))
    return np.array(pairs, int).reshape(-1, 2)


@lru_cache(maxsize=64)
def _find_hand_bones(joints: tuple[str, ...]) -> IntArray:
    pairs = [[*map(joints.index, bone)] for bone in _HAND_BONES if set(bone) <= set(joints)]
    return np.array(pairs, int).reshape(-1, 2)
