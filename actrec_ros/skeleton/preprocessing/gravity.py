"""Estimates the up direction of input that does not state it, from its axes and people's poses."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.support.kernels import njit
from actrec_ros.skeleton.body import ANKLE, HEAD, HIP, KNEE, SHOULDER, compute_midpoint
from actrec_ros.skeleton.vectors import (
    add,
    dot,
    get_vector,
    norm,
    normalize,
    set_row_vector,
    subtract,
)

_Y_AXIS = np.array([0.0, 1.0, 0.0])
_Z_AXIS = np.array([0.0, 0.0, 1.0])
_MIN_STRAIGHTNESS = 0.94  # the distance from shoulders to ankles, over the length along the bones
_UPRIGHT_COSINE = np.cos(np.radians(42))
_MAX_LYING_SINE = 0.3
_UPDATE_INTERVAL_S = 0.19
# The estimate's weight is the time for which people have stood.
_MAX_WEIGHT_S = 3.0
_INITIAL_WEIGHT_S = 0.1  # of an estimate from any other pose
_MIN_TORSO_M = 0.33
_MAX_TORSO_M = 0.75
_MIN_CAMERA_RANGE_M = 0.45  # no depth camera sees anything nearer


@dataclass
class _TiltedBody:
    """A body that is straight and not upright: the person lies, or the estimate of up is wrong."""

    axis: FloatArray
    joints: FloatArray
    max_stride: float = 0.0


class GravityEstimator:
    """Estimates `up` for one sensor. In an image, it always points to one of the edges."""

    def __init__(self) -> None:
        self.up: FloatArray = np.full(3, np.nan)
        self._weight_s = 0.0
        self._pending_s = 0.0
        self._tilted: dict[str, _TiltedBody] = {}

    def update(
        self, bodies: Iterable[tuple[str, FloatArray, float]], interval_s: float, is_2d: bool
    ) -> None:
        """Add each person's id, `(15, 3)` joints and torso length, `interval_s` after the last."""
        self._pending_s += interval_s
        if self._pending_s < _UPDATE_INTERVAL_S and not np.isnan(self.up[0]):
            return
        elapsed_s = self._pending_s
        self._pending_s = 0.0
        tilted = {}
        for person, body, torso_length in bodies:
            axes, is_straight = _compute_up_candidates(body[None])
            if np.isnan(axes[0, 0]) and not is_2d:
                continue
            if np.isnan(self.up[0]):
                self.up = (
                    _initialize_2d(body, axes)
                    if is_2d
                    else _initialize_3d(body, torso_length, axes, is_straight)
                )
            cosine = axes[0] @ self.up
            is_uncertain = not is_2d and self._weight_s <= _INITIAL_WEIGHT_S
            if earlier := self._tilted.get(person):
                tilted[person] = earlier
            if earlier and is_uncertain and _has_squatted(earlier, body, torso_length, self.up):
                self.up = earlier.axis
                tilted = {}
            elif is_straight and cosine < _UPRIGHT_COSINE:
                earlier = tilted.setdefault(person, _TiltedBody(axes[0], body))
                is_inverted = is_uncertain and cosine < -_UPRIGHT_COSINE
                if is_inverted or _has_walked(earlier, axes[0], body, torso_length):
                    self.up = _round_to_axis(axes[0]) if is_2d else axes[0]
                    self._weight_s = 0.0
                    tilted = {}
            elif cosine > _UPRIGHT_COSINE and (is_straight or np.isnan(body[KNEE:HEAD]).all()):
                tilted.pop(person, None)
                if not is_2d:  # a trunk without legs may be leaning, so it has less weight
                    self._refine(axes[0], elapsed_s if is_straight else elapsed_s / 20)
        self._tilted = tilted

    def _refine(self, axis: FloatArray, weight_s: float) -> None:
        up = max(self._weight_s, _INITIAL_WEIGHT_S) * self.up + weight_s * axis
        self.up = up / np.linalg.norm(up)
        self._weight_s = min(self._weight_s + weight_s, _MAX_WEIGHT_S)


def _has_squatted(
    earlier: _TiltedBody, body: FloatArray, torso_length: float, up: FloatArray
) -> bool:
    """Return whether a body has sunk towards its feet. One that lies draws them up, or rises."""
    displacements = (body - earlier.joints)[[SHOULDER, HIP, ANKLE]] / torso_length
    chest_drop, hip_drop, _ = displacements @ -earlier.axis
    is_horizontal = np.abs(displacements[:2] @ up).max() < hip_drop
    has_still_feet = np.linalg.norm(displacements[2]) < 0.15
    return bool(min(chest_drop, hip_drop) > 0.45 and is_horizontal and has_still_feet)


def _has_walked(
    earlier: _TiltedBody, axis: FloatArray, body: FloatArray, torso_length: float
) -> bool:
    """Return whether a body has travelled by moving its legs, which one that lies cannot do."""
    if axis @ earlier.axis < 0.9:
        earlier.axis = axis
        earlier.joints = body
        earlier.max_stride = 0.0
    displacements = body - earlier.joints
    stride = float(np.linalg.norm(displacements[ANKLE] - displacements[ANKLE + 1]))
    earlier.max_stride = max(earlier.max_stride, stride)
    # Travel along the body's axis is crawling.
    travel = np.linalg.norm(np.cross(displacements[[HIP, ANKLE]], axis), axis=1)
    return bool(earlier.max_stride > 0.8 * torso_length and travel.min() > 2 * torso_length)


@njit(cache=True, error_model="numpy")
def _compute_up_candidates(body: FloatArray) -> tuple[FloatArray, bool]:
    """Return `(3, 3)`: up if the body stands, sits or bends over; and whether it is straight."""
    chest = compute_midpoint(body, 0, SHOULDER)
    hips = compute_midpoint(body, 0, HIP)
    knees = compute_midpoint(body, 0, KNEE)
    ankles = compute_midpoint(body, 0, ANKLE)
    trunk = subtract(chest, hips)
    if np.isnan(trunk[0]):
        trunk = subtract(get_vector(body, 0, HEAD), chest)
    thighs = subtract(hips, knees)
    shins = subtract(knees, ankles)
    long_axis = subtract(chest, ankles)
    is_straight = norm(long_axis) > _MIN_STRAIGHTNESS * (norm(trunk) + norm(thighs) + norm(shins))
    axes = np.empty((3, 3))
    for index, axis in enumerate((long_axis, add(trunk, shins), add(thighs, shins))):
        set_row_vector(axes, index, normalize(axis if dot(axis, axis) > 0 else trunk))
    return axes, is_straight


def _initialize_2d(body: FloatArray, axes: FloatArray) -> FloatArray:
    """Return the direction to the top of the image, unless y increases upwards, as in a plot."""
    # Someone who lies with their head towards the camera is inverted too, but foreshortened.
    offsets = body[[SHOULDER + 1, HIP, ANKLE]] - body[SHOULDER]
    shoulder_width, trunk_length, body_length = np.linalg.norm(offsets, axis=1)
    is_full_length = np.fmax(trunk_length / 1.15, body_length / 2.7) > shoulder_width
    return _Y_AXIS if axes[1] @ _Y_AXIS > 0.9 and is_full_length else -_Y_AXIS


def _initialize_3d(
    body: FloatArray, torso_length: float, axes: FloatArray, is_straight: bool
) -> FloatArray:
    """Estimate up from one pose. The axes may point any way, so a body is upright by default."""
    long_axis = axes[0] if is_straight else axes.mean(axis=0) / np.linalg.norm(axes.mean(axis=0))
    is_in_metres = _MIN_TORSO_M < torso_length < _MAX_TORSO_M
    if is_in_metres and (up := _infer_from_position(body, long_axis, is_straight)) is not None:
        return up
    nearest_axis = _round_to_axis(long_axis)
    if is_straight or long_axis @ nearest_axis < _UPRIGHT_COSINE:
        return long_axis
    bisector = axes[np.argmax(axes @ nearest_axis)] + nearest_axis
    return np.asarray(bisector / np.linalg.norm(bisector))


def _infer_from_position(
    body: FloatArray, long_axis: FloatArray, is_straight: bool
) -> FloatArray | None:
    """Return up if a body rests where a common axis convention has a floor or a bed.

    Lying differs from standing in nothing else. A room has z, or else y, up from the floor. A robot
    has x ahead and z up. A camera has z ahead, y up or down, and is above someone who lies.
    """
    visible = body[np.isfinite(body[:, 0])]
    x, y, z = visible.mean(axis=0)
    minima = visible.min(axis=0)
    is_on_floor = np.abs(minima - 0.05) < 0.15
    if is_on_floor[1] and long_axis[1] > 0.9:
        return None
    if is_on_floor[2] and z > 0.03 and not is_straight and long_axis[2] > -_MAX_LYING_SINE:
        return _Z_AXIS
    is_before_camera = minima[2] > _MIN_CAMERA_RANGE_M and z > abs(x)
    stands_before_camera = is_before_camera and abs(long_axis[1]) > 0.9
    is_in_room = minima[2] > -0.05 and 0.03 < z < 0.85 and not stands_before_camera
    is_before_robot = -2 < z < 0 and x > max(abs(y), 1)
    if abs(long_axis[2]) < _MAX_LYING_SINE * 2 / 3 and (is_in_room or is_before_robot):
        return _Z_AXIS
    if is_before_camera and z < 7 and 0.3 < abs(y) < min(2.5, 0.7 * z):
        slope = -np.sign(y) * long_axis[1]
        points_away = long_axis[2] > 0 and abs(long_axis[0]) < _MAX_LYING_SINE
        if abs(slope) < _MAX_LYING_SINE or (0 < slope < _UPRIGHT_COSINE and points_away):
            return np.asarray(-np.sign(y) * _Y_AXIS)
    return None


def _round_to_axis(vector: FloatArray) -> FloatArray:
    return np.asarray(np.sign(vector) * np.eye(3)[np.argmax(np.abs(vector))])
