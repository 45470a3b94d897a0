"""Clean `(batch, frames, JOINTS, 3)` motion as trackers report it, in metres with +Z up."""

from collections.abc import Iterable

import numpy as np
from scipy.ndimage import gaussian_filter1d

from actrec_ros.core.support.arrays import BoolArray, FloatArray
from recipes.random_fields import RandomFields
from recipes.skeleton.arm_paths import normalize_vectors
from recipes.skeleton.clips import (
    ANKLES,
    ELBOWS,
    HANDS,
    HEAD,
    HIPS,
    JOINTS,
    KNEES,
    SHOULDERS,
    WRISTS,
    Clip,
)
from recipes.skeleton.grafting import HAND_LENGTH_M

# The relative error of each joint, in the order of `JOINTS`.
_ERROR_SCALES = np.float32([*np.repeat([0.4, 0.9, 0.9, 0.45, 1.0, 1.2], 2), 0.5, 0, 0])[:, None]
_LEGS = slice(KNEES.start, ANKLES.stop)
_ARMS = slice(ELBOWS.start, WRISTS.stop)
_SIDE_SIGNS = np.float32([1, -1])[:, None]
_MAX_RESIDUAL_M = 0.2


def extract_residuals(clips: Iterable[Clip]) -> FloatArray:
    """Return a real tracker's `(frames, JOINTS, 3)` jitter at 15 Hz, from clips of slow motion."""
    residuals = [(clip.points - gaussian_filter1d(clip.points, 3.5, axis=0))[::2] for clip in clips]
    return np.nan_to_num(np.concatenate(residuals)).clip(-_MAX_RESIDUAL_M, _MAX_RESIDUAL_M)


def rotate_points(points: FloatArray, angles: FloatArray, first: int, second: int) -> None:
    """Rotate `points` in place from axis `first` towards axis `second`, by `angles` in radians."""
    cosine = np.cos(angles)
    sine = np.sin(angles)
    rotated = cosine * points[..., first] - sine * points[..., second]
    points[..., second] = sine * points[..., first] + cosine * points[..., second]
    points[..., first] = rotated


def add_missing_hands(points: FloatArray) -> None:
    """Extend the forearms of a source that has no hand joints."""
    hands = points[:, :, WRISTS] + HAND_LENGTH_M * normalize_vectors(
        points[:, :, WRISTS] - points[:, :, ELBOWS]
    )
    np.copyto(points[:, :, HANDS], hands, where=np.isnan(points[:, :, HANDS]))


def vary_proportions(points: FloatArray, fields: RandomFields) -> None:
    """Vary the skeleton as people, children included, and trackers' joint definitions do."""
    chest = points[:, :, SHOULDERS].mean(axis=2, keepdims=True)
    pelvis = points[:, :, HIPS].mean(axis=2, keepdims=True)
    trunk = chest - pelvis
    across = points[:, :, :1] - points[:, :, 1:2]
    front = np.cross(across, trunk) * 5  # about a metre long

    # Scaling both arms about the chest keeps the hands' contacts.
    arm_scale = fields.sample_uniform(0.85, 1.1)
    for joints in (SHOULDERS, _ARMS, HANDS):
        points[:, :, joints] = chest + arm_scale * (points[:, :, joints] - chest)
    widening = _SIDE_SIGNS * across * fields.sample_uniform(-0.12, 0.12)
    points[:, :, SHOULDERS] += widening + trunk * fields.sample_uniform(-0.12, 0.06)
    points[:, :, ELBOWS] += widening / 2
    head_shift = trunk * fields.sample_uniform(-0.12, 0.15) + front * fields.sample_uniform(
        -0.04, 0.1
    )
    points[:, :, HEAD : HEAD + 1] += head_shift

    points[:, :, _LEGS] = pelvis + fields.sample_uniform(0.78, 1.18) * (
        points[:, :, _LEGS] - pelvis
    )
    points[:, :, _LEGS] += (
        front * fields.sample_normal(0.05) * np.float32([0.5, 0.5, 1, 1])[:, None]
    )
    hip_line = points[:, :, HIPS.start, None] - points[:, :, HIPS.start + 1, None]
    # Some trackers turn the hips with the shoulders.
    hip_line = np.where(
        fields.sample_flags(0.3), 0.55 * across, hip_line * fields.sample_uniform(0.7, 1.7)
    )
    hip_rise = fields.sample_uniform(-0.08, 0.3)
    points[:, :, HIPS] = pelvis + _SIDE_SIGNS * hip_line / 2 + trunk * hip_rise


def add_sway(points: FloatArray, fields: RandomFields) -> None:
    """Lean and twist the upper body slowly, so that a still trunk is no sign of a gesture."""
    pelvis = points[:, :, HIPS].mean(axis=2, keepdims=True)
    upper_joints = [*range(HIPS.start), *range(HEAD, len(JOINTS))]
    upper_body = points[:, :, upper_joints] - pelvis
    angles = fields.sample_noise(10, 3) * fields.sample_level(0.11, 3)
    for axis, gain in enumerate((0.5, 1.0, 1.6)):
        rotate_points(upper_body, gain * angles[..., axis, None], (axis + 1) % 3, (axis + 2) % 3)
    points[:, :, upper_joints] = upper_body + pelvis


def add_tracking_errors(
    points: FloatArray,
    residuals: FloatArray,
    has_leg_action: BoolArray,
    is_down: BoolArray,
    fields: RandomFields,
) -> None:
    """Add a tracker's errors; the sensor looks along -X.

    `has_leg_action` is `(batch,)`, and `is_down` is `(batch, frames)`.
    """
    joint_count = len(JOINTS)
    hands = points[:, :, HANDS] - points[:, :, WRISTS]
    across = points[:, :, 0] - points[:, :, 1]
    # Trackers do worst on someone who is side-on, bent over or on the floor.
    side_on = abs(across[..., 0]) / (np.linalg.norm(across, axis=2) + 1e-6)
    difficulty = (1 + 1.2 * side_on**2 + 1.5 * is_down)[..., None, None].astype(np.float32)
    errors = fields.sample_noise(0, joint_count, 3) * fields.sample_level(0.014)
    errors += fields.sample_noise(2.5, joint_count, 3) * fields.sample_level(0.03)
    errors *= difficulty
    errors += fields.sample_offsets(joint_count, 3) * 0.018

    # A moving limb drags other joints along.
    limbs = np.concatenate(
        [points[:, :, WRISTS] - points[:, :, SHOULDERS], points[:, :, ANKLES] - points[:, :, HIPS]],
        axis=2,
    )
    limbs = np.nan_to_num(limbs - limbs[:, :1]).reshape(*points.shape[:2], 12)
    pulls = fields.sample_offsets(12, joint_count * 3)[:, 0] * fields.sample_uniform(0, 0.045, 3)
    errors += (limbs @ pulls).reshape(points.shape)

    # A joint jumps aside for a while, above all an arm aimed at the sensor or near the head.
    risk = np.zeros((*points.shape[:3], 1), np.float32)
    arms = points[:, :, WRISTS] - points[:, :, SHOULDERS]
    is_foreshortened = np.linalg.norm(arms[..., 1:], axis=3) < 0.2
    is_at_head = np.linalg.norm(points[:, :, WRISTS] - points[:, :, HEAD, None], axis=3) < 0.24
    risk[:, :, _ARMS, 0] = np.tile(is_foreshortened | is_at_head, 2)
    limit = fields.sample_uniform(1.9, 4.5) - risk - 0.4 * (difficulty - 1)
    has_slipped = fields.sample_noise(2, joint_count, 1) > limit
    errors += has_slipped * fields.sample_noise(12, joint_count, 3) * np.float32(0.085)
    errors *= _ERROR_SCALES
    errors += fields.sample_windows(residuals) * fields.sample_level(1.4)

    # Legs behind furniture are guessed, and jump between wrong positions.
    is_guessed = fields.sample_flags(0.16) & ~has_leg_action[:, None, None, None]
    guesses = np.round(fields.sample_noise(6, 4, 3) * 0.8) + fields.sample_offsets(4, 3) * 0.5
    guesses[..., 2] = abs(guesses[..., 2])
    errors[:, :, _LEGS] += is_guessed * guesses * fields.sample_uniform(0.02, 0.11)
    points += errors

    hands += fields.sample_noise(0, 2, 3) * fields.sample_level(0.022)
    hands += fields.sample_noise(1.5, 2, 3) * fields.sample_level(0.03)
    hands += fields.sample_noise(10, 2, 3) * fields.sample_uniform(0.005, 0.03)
    points[:, :, HANDS] = points[:, :, WRISTS] + hands * fields.sample_uniform(0.75, 1.35)

    is_swapped = (
        (fields.sample_noise(2, 1, 1) > 1.3) & fields.sample_flags(0.3) & (difficulty > 1.8)
    )
    swapped_legs = points[:, :, np.arange(_LEGS.start, _LEGS.stop) ^ 1]
    np.copyto(points[:, :, _LEGS], swapped_legs, where=is_swapped)


def apply_timing(points: FloatArray, fields: RandomFields) -> FloatArray:
    """Return the motion with a tracker's smoothing, or at a lower frame rate and interpolated."""
    frames = np.arange(fields.frame_count)
    step = fields.random.choice([1, 1.5, 2, 3], (fields.batch_size, 1), p=[0.82, 0.08, 0.05, 0.05])
    before = np.round(frames // step * step).astype(int)
    after = np.round((frames // step + 1) * step).astype(int)
    weights = ((frames - before) / (after - before)).astype(np.float32)[..., None, None]
    lag = fields.sample_flags(0.35) * fields.sample_uniform(0, 0.55) * (step == 1)[..., None, None]
    rows = np.arange(fields.batch_size)[:, None]
    first = points[rows, before.clip(max=frames[-1])]
    second = points[rows, np.where(step == 1, frames - 1, after).clip(0, frames[-1])]
    blended = first + (weights + lag) * (second - first)
    return np.where(np.isnan(blended), first, blended)


def apply_hand_convention(points: FloatArray, fields: RandomFields) -> None:
    """Report the wrist and the hand, the hand as the wrist, or the wrist alone."""
    choice = fields.sample_uniform(0, 1)
    wrist_fraction = np.select([choice < 0.55, choice < 0.8], [0.5, 1.0], 0.0).astype(np.float32)
    points[:, :, WRISTS] += wrist_fraction * np.nan_to_num(
        points[:, :, HANDS] - points[:, :, WRISTS]
    )
    np.copyto(points[:, :, HANDS], np.nan, where=choice >= 0.55)
