"""The same motion as another person, tracker or moving robot would give it."""

import numpy as np
from scipy.interpolate import interp1d
from scipy.spatial.transform import Rotation

from actrec_ros.core.observations import make_rows
from actrec_ros.core.support.arrays import FloatArray, RecordArray
from actrec_ros.skeleton.body import HIP, LIMB_BONES, SHOULDER

_BONE_ROTATION_STD_RAD = 0.1
_UP_ROTATION_STD_RAD = 0.08
_UNKNOWN_UP_PROBABILITY = 0.3
_SENSOR_MOTION_PROBABILITY = 0.3
_LOW_FRAME_RATE_PROBABILITY = 0.2
# In torsos.
_MAX_JOINT_DRIFT = 0.07
_MAX_JITTER_STD = 0.05
_ARM_OFFSET_STD = 0.06


def augment_rows(
    times: FloatArray, rows: RecordArray, is_2d: bool, random: np.random.Generator
) -> RecordArray:
    """Return `(frames,)` rows with other proportions, noise, sensor motion and frame rate.

    The result holds what window features read: `body`, `up` and `front`.
    """
    bodies = rows["body"]
    trunks = bodies[:, SHOULDER : SHOULDER + 2].mean(axis=1) - bodies[:, HIP : HIP + 2].mean(axis=1)
    torso_length = np.median(np.nan_to_num(np.linalg.norm(trunks, axis=1), nan=np.inf))
    if not np.isfinite(torso_length):
        return rows
    translation_mask = np.array([1, 1, 0] if is_2d else [1, 1, 1])
    rotation_mask = np.array([0, 0, 1] if is_2d else [1, 1, 1])

    augmented = bodies.astype(float)
    # Trackers disagree on where shoulders and hips are, which tilts the trunk against the limbs.
    arm_offset = random.normal(0, _ARM_OFFSET_STD * torso_length, 3)
    augmented[:, SHOULDER:HIP] += arm_offset * translation_mask
    bone_rotations = random.normal(size=(8, 3)) + random.normal(size=(2, 3)).repeat(4, 0)
    bone_rotations *= _BONE_ROTATION_STD_RAD * rotation_mask
    attach_limbs(augmented, bodies, bone_rotations, random.uniform(0.88, 1.12, 8))

    directions = np.stack([rows["up"], rows["front"]], axis=1)
    up_rotation = random.normal(0, _UP_ROTATION_STD_RAD, 3) * rotation_mask
    directions = directions @ _make_rotation_matrices(up_rotation)
    if random.random() < _UNKNOWN_UP_PROBABILITY:
        directions[:] = np.nan

    augmented += (
        _sample_joint_noise(times, bodies.shape[1], random) * torso_length * translation_mask
    )

    if random.random() < _SENSOR_MOTION_PROBABILITY:
        pivot = bodies[:, HIP, None]
        rotations = _make_rotation_matrices(_sample_sway(times, 0.12, random) * rotation_mask)
        augmented = (augmented - pivot) @ rotations + pivot
        directions = directions @ rotations
        augmented += _sample_sway(times, 0.5 * torso_length, random)[:, None] * translation_mask
    if random.random() < _LOW_FRAME_RATE_PROBABILITY:
        frame_numbers = np.floor(times * random.uniform(5, 10))
        augmented[1:][frame_numbers[1:] == frame_numbers[:-1]] = np.nan
    return make_rows(augmented, directions[:, 0], directions[:, 1])


def attach_limbs(
    out: FloatArray, bodies: FloatArray, rotation_vectors: FloatArray, scales: FloatArray
) -> None:
    """Attach the limbs of `(frames, joints, 3)` bodies to the trunk of `out`.

    Each of `LIMB_BONES` is rotated by its `(8, 3)` rotation vector and scaled by its `(8,)` scale.
    """
    rotations = _make_rotation_matrices(rotation_vectors)
    for (parent, child), rotation, scale in zip(LIMB_BONES, rotations, scales, strict=True):
        position = out[:, parent] + (bodies[:, child] - bodies[:, parent]) @ rotation * scale
        out[:, child] = np.where(np.isnan(position), bodies[:, child], position)


def _make_rotation_matrices(rotation_vectors: FloatArray) -> FloatArray:
    return np.asarray(Rotation.from_rotvec(rotation_vectors).as_matrix())


def _sample_joint_noise(
    times: FloatArray, joint_count: int, random: np.random.Generator
) -> FloatArray:
    """Return `(frames, joint_count, 3)` torsos: frame jitter, plus a slow drift of each joint."""
    knot_times = np.arange(times[0], times[-1] + 0.3, random.uniform(0.1, 0.3))
    drift = random.standard_t(4, (len(knot_times), joint_count, 3))
    drift *= random.exponential(random.uniform(0, _MAX_JOINT_DRIFT), (joint_count, 1))
    jitter = random.normal(0, random.uniform(0, _MAX_JITTER_STD), (len(times), joint_count, 3))
    return np.asarray(interp1d(knot_times, drift, axis=0)(times) + jitter)


def _sample_sway(times: FloatArray, amplitude: float, random: np.random.Generator) -> FloatArray:
    phases = times[:, None] * random.uniform(0.3, 1.5, 3) + random.uniform(0, 2 * np.pi, 3)
    return np.sin(phases) * random.normal(0, amplitude, 3)
