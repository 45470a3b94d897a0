"""Building blocks for generated arm motion.

An arm path is `(frames, 3, 3)` at `CLIP_RATE_HZ`: the elbow and the wrist relative to the shoulder,
in arm lengths, and the hand's direction. Its axes are forward, outward and up; angles are degrees.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from actrec_ros.core.support.arrays import FloatArray
from recipes.targets import CLIP_RATE_HZ

UPPER_ARM = 0.53
FOREARM = 1 - UPPER_ARM
UP = np.array([0.0, 0.0, 1.0])


def count_frames(seconds: float) -> int:
    """Return the number of frames in a duration, and at least 2."""
    return max(round(seconds * CLIP_RATE_HZ), 2)


def normalize_vectors(vectors: FloatArray) -> FloatArray:
    """Return `(..., 3)` vectors at unit length."""
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def make_direction(elevation: float, azimuth: float) -> FloatArray:
    """Return the unit vector at an elevation above level and an azimuth outward from forward."""
    elevation, azimuth = np.radians((elevation, azimuth))
    level = np.cos(elevation)
    return np.array([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)])


def rotate_vector(vector: FloatArray, axis: FloatArray, angles: FloatArray) -> FloatArray:
    """Return `(frames, 3)` copies of a vector, rotated about `axis` by each of `angles`."""
    return Rotation.from_rotvec(np.outer(angles, normalize_vectors(axis)), degrees=True).apply(
        vector
    )


def join_bones(upper: FloatArray, lower: FloatArray, hand: FloatArray) -> FloatArray:
    """Return the path of three bone directions, each `(3,)` or `(frames, 3)`."""
    elbow = UPPER_ARM * upper
    parts = np.broadcast_arrays(elbow, elbow + FOREARM * lower, hand)
    return np.stack(parts, axis=-2).reshape(-1, 3, 3)


def solve_arm(wrists: FloatArray, elbow_hints: ArrayLike) -> FloatArray:
    """Return the path that reaches `(frames, 3)` wrists, with the elbow towards `elbow_hints`."""
    along = normalize_vectors(wrists)
    distance = np.linalg.norm(wrists, axis=1, keepdims=True).clip(0.15, 0.999)
    hints = np.asarray(elbow_hints)
    across = normalize_vectors(hints - along * (hints * along).sum(axis=1, keepdims=True))
    projection = (distance**2 + UPPER_ARM**2 - FOREARM**2) / (2 * distance)
    elbows = projection * along + np.sqrt(UPPER_ARM**2 - projection**2) * across
    return np.stack(
        [elbows, distance * along, normalize_vectors(distance * along - elbows)], axis=1
    )


def draw_elbow_hint(random: np.random.Generator) -> FloatArray:
    """Return a direction for the elbow, between down and outward."""
    return random.uniform((-0.4, 0.1, -1.0), (0.1, 1.0, -0.4))


def interpolate_keyframes(
    keyframes: Sequence[ArrayLike], durations_s: Sequence[float]
) -> FloatArray:
    """Return the frames of minimum-jerk moves through `keyframes`; there is one duration fewer."""
    points = np.asarray(keyframes, float)
    moves = []
    for start, end, duration_s in zip(points[:-1], points[1:], durations_s, strict=True):
        phase = np.linspace(0, 1, count_frames(duration_s), endpoint=False)[:, None]
        moves.append(start + (end - start) * phase**3 * (10 - 15 * phase + 6 * phase**2))
    return np.concatenate([*moves, points[-1:]])


def draw_smooth_noise(
    random: np.random.Generator, shape: tuple[int, ...], correlation_s: float
) -> FloatArray:
    """Return noise of about unit variance that is smooth along its first axis."""
    sigma = correlation_s * CLIP_RATE_HZ
    noise = gaussian_filter1d(random.normal(size=shape), sigma, axis=0, mode="constant")
    return noise * np.sqrt(2 * np.sqrt(np.pi) * sigma)


def draw_oscillation(
    random: np.random.Generator, frequency_hz: float, duration_s: float
) -> tuple[FloatArray, FloatArray]:
    """Return the phase and the amplitude, about 1, of each frame of an uneven oscillation."""
    frame_count = count_frames(duration_s)
    rates = frequency_hz * (1 + 0.1 * draw_smooth_noise(random, (frame_count,), 0.3))
    phases = 2 * np.pi * (rates.cumsum() / CLIP_RATE_HZ + random.random())
    return phases, 1 + 0.17 * draw_smooth_noise(random, (frame_count,), 0.25)
