"""The posture on which `legacy_vetoes` rests, from the trunk and legs. Lengths are in torsos."""

import numpy as np

from actrec_ros.core.states import Posture
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.support.kernels import njit
from actrec_ros.skeleton.body import (
    ANKLE,
    HIP,
    KNEE,
    LIMB_LENGTHS,
    SHOULDER,
    compute_midpoint,
    compute_offset,
)
from actrec_ros.skeleton.states.poses import BodyPose, is_neck_tipped
from actrec_ros.skeleton.vectors import (
    Vector,
    combine_linear,
    compute_height_above,
    dot,
    get_vector,
    norm,
    normalize,
    project_horizontal,
    subtract,
)

_THIGH_LENGTH = LIMB_LENGTHS[4]
_TIPPED_COSINE = 0.5  # of a trunk that is more horizontal than upright
_UPRIGHT_THIGH_COSINE = 0.8
_STANDING_HIP_HEIGHT = 1.1  # above the ankles
_MIN_SEATED_HIP_HEIGHT = 0.55
_MAX_BALANCED_OFFSET = 0.2  # further behind the feet than this, a body needs a seat


def classify_posture(pose: BodyPose, is_2d: bool) -> Posture:
    """Return the posture that the trunk and the legs of `pose` show."""
    if not pose.has_estimated_hips:
        return Posture(_classify_whole_body(pose.body, pose.torso_length, pose.up, is_2d))
    shoulder_line = normalize(compute_offset(pose.body, 0, SHOULDER + 1, SHOULDER))
    is_on_side = abs(dot(shoulder_line, pose.up)) > 0.8 and is_neck_tipped(pose.body, pose.up)
    return Posture.LYING if is_on_side else Posture.UNKNOWN


@njit(cache=True, error_model="numpy")
def _classify_whole_body(body: FloatArray, torso_length: float, up: Vector, is_2d: bool) -> int:
    chest = compute_midpoint(body, 0, SHOULDER)
    hips = compute_midpoint(body, 0, HIP)
    knees = compute_midpoint(body, 0, KNEE)
    trunk_cosine = _compute_cosine(chest, hips, torso_length, up, is_2d)
    thigh_cosine = -np.inf
    hip_height = -np.inf
    for side in range(2):
        hip = get_vector(body, 0, HIP + side)
        knee = get_vector(body, 0, KNEE + side)
        ankle = get_vector(body, 0, ANKLE + side)
        cosine = _compute_cosine(hip, knee, _THIGH_LENGTH * torso_length, up, is_2d)
        thigh_cosine = np.fmax(thigh_cosine, cosine)
        hip_height = np.fmax(hip_height, compute_height_above(hip, ankle, up) / torso_length)
    if np.isinf(thigh_cosine) or np.isnan(trunk_cosine):
        return Posture.UNKNOWN.value
    chest_above_knees = compute_height_above(chest, knees, up) / torso_length
    is_curled = not is_2d and chest_above_knees < 0.45 and hip_height < 0.8
    if trunk_cosine < _TIPPED_COSINE and (is_curled or (thigh_cosine < 0.65 and hip_height < 0.6)):
        return Posture.LYING.value
    if np.isinf(hip_height):
        if thigh_cosine > _UPRIGHT_THIGH_COSINE:
            return Posture.STANDING.value
        is_seated = thigh_cosine < 0.5 and trunk_cosine > 0.85
        return Posture.SITTING.value if is_seated else Posture.UNKNOWN.value
    if thigh_cosine > _UPRIGHT_THIGH_COSINE and hip_height > 0.85 * _STANDING_HIP_HEIGHT:
        return Posture.STANDING.value
    if trunk_cosine < _TIPPED_COSINE and hip_height < _STANDING_HIP_HEIGHT:  # or on all fours
        return Posture.CROUCHING.value
    thighs = project_horizontal(subtract(knees, hips), up)
    to_feet = subtract(compute_midpoint(body, 0, ANKLE), combine_linear(0.5, chest, 0.5, hips))
    if is_2d and norm(thighs) < 0.35 * torso_length:  # from the front, balance is not visible
        is_seated = hip_height > _MIN_SEATED_HIP_HEIGHT and thigh_cosine < _UPRIGHT_THIGH_COSINE
    else:
        is_seated = dot(to_feet, normalize(thighs)) > _MAX_BALANCED_OFFSET * torso_length
        is_seated |= (
            trunk_cosine > 0.96 and thigh_cosine < 0.5 and hip_height > _MIN_SEATED_HIP_HEIGHT
        )
    if is_seated:
        return Posture.SITTING.value
    return Posture.STANDING.value if hip_height > _STANDING_HIP_HEIGHT else Posture.CROUCHING.value


@njit(cache=True, error_model="numpy")
def _compute_cosine(
    top: Vector, bottom: Vector, typical_length: float, up: Vector, is_2d: bool
) -> float:
    """Return the cosine of a bone's angle to the vertical. In 2D, a short bone is tilted."""
    bone = subtract(top, bottom)
    return dot(bone, up) / (max(norm(bone), 0.9 * typical_length) if is_2d else norm(bone))
