"""Casual kicks, and the lifted legs that are none, grafted onto people who stand."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from actrec_ros.core.events import Side
from actrec_ros.core.support.arrays import FloatArray
from recipes.skeleton.arm_paths import UP, count_frames, draw_smooth_noise, interpolate_keyframes
from recipes.skeleton.clips import ANKLES, HEAD, HIPS, KNEES, Clip
from recipes.skeleton.grafting import compute_limb_axes
from recipes.targets import CLIP_RATE_HZ, IGNORED, TimedAction, make_frame_labels

_REST = (0.0, 0.0)


def _draw_leg_angles(random: np.random.Generator) -> tuple[FloatArray, float, bool]:
    """Return one move's `(frames, 2)` thigh and shin angles from down, and its azimuth in degrees.

    The last value says whether it is a kick.
    """
    azimuth = random.normal(0, 15)
    kind = random.choice(
        ["kick", "side_kick", "knee", "held", "step"], p=[0.25, 0.1, 0.2, 0.25, 0.2]
    )
    if kind == "kick":
        windup = random.uniform((-30, -85), (25, -15))
        peak = random.uniform(25, 85) + np.array([0, random.uniform(-18, 8)])
        durations_s = random.uniform((0.2, 0.15, 0.3), (0.5, 0.35, 0.6))
        return interpolate_keyframes([_REST, windup, peak, _REST], durations_s), azimuth, True
    if kind == "side_kick":
        peak = np.full(2, random.uniform(35, 80))
        durations_s = random.uniform((0.28, 0.3), (0.55, 0.6))
        return (
            interpolate_keyframes([_REST, peak, _REST], durations_s),
            random.uniform(60, 100),
            True,
        )
    peak = random.uniform((35, -55), (110, 12))
    durations_s = random.uniform((0.3, 0.05, 0.3), (0.9, 2.5, 0.8))
    if kind == "step":
        durations_s = random.uniform((0.15, 0.01, 0.15), (0.45, 0.05, 0.45))
    elif kind == "held":
        azimuth = random.choice([azimuth, random.uniform(65, 110), random.uniform(65, 110), 180])
        peak = random.uniform(20, 70) + np.array([0, random.uniform(-20, 3)])
        durations_s = random.uniform((0.45, 0.5, 0.4), (1.1, 2.5, 1.0))
    return interpolate_keyframes([_REST, peak, peak, _REST], durations_s), azimuth, False


def graft_leg_motions(body: Clip, random: np.random.Generator) -> Clip:
    """Return a standing clip with leg moves one after another; quick steps repeat as a march."""
    points = body.points.astype(float)
    axes = compute_limb_axes(points)
    kicks = []
    frame = count_frames(random.uniform(0, 1.5))
    while frame < len(points) - CLIP_RATE_HZ:
        angles, azimuth, is_kick = _draw_leg_angles(random)
        side = random.integers(2)
        is_march = not is_kick and len(angles) < CLIP_RATE_HZ
        for _ in range(random.integers(3, 12) if is_march else 1):
            if frame + len(angles) > len(points):
                break
            noise = 1 + 0.05 * draw_smooth_noise(random, angles.shape, 0.2)
            frames = slice(frame, frame + len(angles))
            _swing_leg(
                points[frames],
                axes[frames, side],
                side,
                np.radians(angles * noise),
                azimuth,
                random,
            )
            if is_kick:
                start = frame / CLIP_RATE_HZ
                onset = start + angles[:, 1].argmax() / CLIP_RATE_HZ + 0.2
                kicks.append(TimedAction("kick", start, onset, onset + 0.45, Side(1 + side)))
            frame += len(angles)
            side = 1 - side
        frame += count_frames(random.uniform(0.4, 1.8))
    labels = make_frame_labels(len(points), kicks)
    labels["targets"][body.labels["targets"] == IGNORED] = IGNORED
    labels["posture"] = body.labels["posture"]
    return Clip(points.astype(np.float32), labels)


def _swing_leg(
    points: FloatArray,
    axes: FloatArray,
    side: int,
    angles: FloatArray,
    azimuth: float,
    random: np.random.Generator,
) -> None:
    """Move one leg in place by `(frames, 2)` radians; the trunk leans the other way."""
    direction = np.cos(np.radians(azimuth)) * axes[:, 0] + np.sin(np.radians(azimuth)) * axes[:, 1]
    angles = gaussian_filter1d(angles, 1.0, axis=0)
    joints = [HIPS.start + side, KNEES.start + side, ANKLES.start + side]
    lengths = np.linalg.norm(np.diff(points[0, joints], axis=0), axis=1)
    shifts = np.sin(angles)[..., None] * direction[:, None] + (1 - np.cos(angles))[..., None] * UP
    points[:, joints[1:]] += (shifts * lengths[:, None]).cumsum(axis=1)
    upper_joints = [*range(HIPS.start), *range(HEAD, points.shape[1])]
    points[:, upper_joints] -= (
        random.uniform(0, 0.15) * np.sin(angles[:, :1, None]) * direction[:, None]
    )
