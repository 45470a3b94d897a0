"""The floor under a 3D body, and the posture that its height implies when the legs are hidden."""

from math import isnan

import numpy as np

from actrec_ros.core.states import Posture
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.support.kernels import njit
from actrec_ros.skeleton.body import ANKLE
from actrec_ros.skeleton.states.poses import BodyPose
from actrec_ros.skeleton.vectors import (
    Vector,
    combine_linear,
    compute_height_above,
    dot,
    get_vector,
)

_ORIGIN = (0.0, 0.0, 0.0)
_Z_UP = (0.0, 0.0, 1.0)
_MAX_TORSO_M = 0.52  # arms alone can make a body seem larger than it is
# Heights above the floor, in torsos.
_ANKLE_HEIGHT = 0.15
_MAX_ORIGIN_ERROR = 0.3


class FloorEstimator:
    """Remembers the floor where one person last stood.

    The origin of a frame with +Z up is on the floor or above it, as `base_link` often is. So a
    height above the origin can show that someone stands, but never that they sit or lie.
    """

    def __init__(self) -> None:
        self._floor_point: Vector | None = None

    def update(self, pose: BodyPose, posture: Posture, is_walking: bool) -> Posture:
        """Return `posture`, or if that is unknown, the one that the chest's height implies."""
        if posture == Posture.STANDING and not isnan(pose.body[0, ANKLE, 0]):
            self._floor_point = self._find_floor_under_feet(pose)
        if posture != Posture.UNKNOWN:
            return posture
        if self._floor_point:
            return _classify_by_height(pose, self._floor_point)
        if pose.up == _Z_UP and _classify_by_height(pose, _ORIGIN) == Posture.STANDING:
            self._floor_point = _ORIGIN
            return Posture.STANDING
        return Posture.STANDING if is_walking else Posture.UNKNOWN

    def get_floor_point(self, pose: BodyPose) -> Vector | None:
        """Return a point of the floor: where the person stood, else under their feet."""
        point = self._floor_point or _get_point_under_feet(pose.body, pose.torso_length, pose.up)
        return None if isnan(point[0]) else point

    def _find_floor_under_feet(self, pose: BodyPose) -> Vector:
        point = _get_point_under_feet(pose.body, pose.torso_length, pose.up)
        is_at_origin = pose.up == _Z_UP and abs(point[2]) < _MAX_ORIGIN_ERROR * pose.torso_length
        return _ORIGIN if is_at_origin else point


def _classify_by_height(pose: BodyPose, floor_point: Vector) -> Posture:
    torso_length = min(pose.torso_length, _MAX_TORSO_M)
    chest_height = compute_height_above(pose.chest, floor_point, pose.up) / torso_length
    trunk_cosine = dot(pose.trunk, pose.up)
    if 2.45 < chest_height < 3.6:
        return Posture.STANDING
    if 1.5 < chest_height < 2.3 and trunk_cosine > 0.8:
        return Posture.SITTING
    return Posture.LYING if 0 < chest_height < 1.6 and abs(trunk_cosine) < 0.4 else Posture.UNKNOWN


@njit(cache=True)
def _get_point_under_feet(body: FloatArray, torso_length: float, up: Vector) -> Vector:
    left = get_vector(body, 0, ANKLE)
    right = get_vector(body, 0, ANKLE + 1)
    lower = right if np.isnan(left[0]) or compute_height_above(left, right, up) > 0 else left
    return combine_linear(1.0, lower, -_ANKLE_HEIGHT * torso_length, up)
