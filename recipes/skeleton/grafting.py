"""Grafts generated arm gestures onto the bodies of people who stand, walk, sit or lie."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from actrec_ros.core.events import IDLE, Side
from actrec_ros.core.states import Posture
from actrec_ros.core.support.arrays import FloatArray
from recipes.skeleton.arm_gestures import GENERATORS, MIDLINE, Gesture, generate_wave
from recipes.skeleton.arm_paths import (
    UP,
    count_frames,
    draw_smooth_noise,
    interpolate_keyframes,
    normalize_vectors,
    solve_arm,
)
from recipes.skeleton.clips import ELBOWS, HANDS, HEAD, SHOULDERS, WRISTS, Clip
from recipes.targets import ARM_ACTIONS, CLIP_RATE_HZ, TimedAction, make_frame_labels

HAND_LENGTH_M = 0.08
_FREQUENCIES = np.array(list(GENERATORS.values())) / sum(GENERATORS.values())


def graft_gestures(body: Clip, random: np.random.Generator, keeps_arms: bool = True) -> Clip:
    """Return a clip with gestures one after another; between them, the arms move as `body`'s do.

    Without `keeps_arms`, the arms rest between gestures.
    """
    points = body.points.astype(float)
    axes = compute_limb_axes(points)
    joints = np.stack([points[:, ELBOWS], points[:, WRISTS]], axis=2) - points[:, SHOULDERS, None]
    bones = np.diff(joints, axis=2, prepend=0)
    arm_length = np.nanmedian(np.linalg.norm(bones, axis=3).sum(axis=2))
    half_width = np.nanmedian(np.linalg.norm(points[:, 0] - points[:, 1], axis=1)) / 2 / arm_length
    paths = np.concatenate([joints, normalize_vectors(bones[:, :, 1:])], axis=2) @ axes.swapaxes(
        2, 3
    )
    paths[:, :, :2] /= arm_length
    if not keeps_arms:
        rest = random.uniform((0, -0.1, -1), (0.2, 0.25, -0.9), (2, 3))
        rest = (
            rest
            if random.random() < 0.5
            else random.uniform((0.3, -0.3, -0.8), (0.6, 0.15, -0.5), (2, 3))
        )
        paths[:] = solve_arm(rest, (-1, 0.4, -0.3))

    is_lying = (body.labels["posture"] == Posture.LYING).any()
    occurrences = []
    frame = count_frames(random.uniform(0, 1.5))
    while frame < len(points) - CLIP_RATE_HZ:
        generate = (
            generate_wave
            if is_lying
            else list(GENERATORS)[random.choice(len(GENERATORS), p=_FREQUENCIES)]
        )
        frame, occurrence = _insert_gesture(paths, generate(random), frame, half_width, random)
        if occurrence.action != IDLE:
            occurrences.append(occurrence)
        frame += count_frames(random.uniform(0.3, 1.8))

    offsets = paths @ axes
    # The shoulder follows a raised arm, and the trunk recoils from a quick one.
    reach = offsets[:, :, 1] - np.nanmedian(offsets[:, :, 1], axis=0)
    points[:, SHOULDERS] += reach * random.uniform(0, (0.07, 0.07, 0.05))
    points[:, HEAD] += reach.sum(axis=1) * random.normal(0, 0.015)
    points[:, ELBOWS] = points[:, SHOULDERS] + arm_length * offsets[:, :, 0]
    points[:, WRISTS] = points[:, SHOULDERS] + arm_length * offsets[:, :, 1]
    points[:, HANDS] = points[:, WRISTS] + HAND_LENGTH_M * normalize_vectors(offsets[:, :, 2])
    labels = make_frame_labels(len(points), occurrences)
    for field in ("targets", "sides", "elapsed_s"):
        labels[field][:, len(ARM_ACTIONS) :] = body.labels[field][:, len(ARM_ACTIONS) :]
    labels["posture"] = body.labels["posture"]
    return Clip(points.astype(np.float32), labels)


def compute_limb_axes(points: FloatArray) -> FloatArray:
    """Return `(frames, 2, 3, 3)`: each side's forward, outward and up axes as rows."""
    across = np.nan_to_num(points[:, 0] - points[:, 1]) * (1, 1, 0)
    left = normalize_vectors(gaussian_filter1d(across, 6, axis=0, mode="nearest"))
    axes = np.stack([np.cross(left, UP), left, np.broadcast_to(UP, left.shape)], axis=1)
    return np.stack([axes, axes * [[1], [-1], [1]]], axis=1)


def _insert_gesture(
    paths: FloatArray, gesture: Gesture, first: int, half_width: float, random: np.random.Generator
) -> tuple[int, TimedAction]:
    """Blend a gesture into `(frames, 2, 3, 3)` paths; return the frame after it, and its label."""
    raise_s = gesture.raise_s or random.uniform(0.35, 1.0)
    length = len(gesture.paths[0])
    rising = interpolate_keyframes([[0], [1]], [raise_s])
    falling = interpolate_keyframes([[1], [0]], [random.uniform(0.35, 1.1)])
    # A gesture's own motion begins as the arm arrives, and ends as it leaves.
    lead = len(rising) - min(int(random.uniform(0, 0.3) * len(rising)), length // 4)
    weights = np.concatenate(
        [rising, np.ones((max(lead + length - len(rising) - 2, 0), 1)), falling]
    )
    weights = weights[: len(paths) - first]
    indices = (np.arange(len(weights)) - lead).clip(0, length - 1)
    arms = random.permutation(2)[: len(gesture.paths)]
    for arm, path in zip(arms, gesture.paths, strict=True):
        path = gaussian_filter1d(path[indices], 0.6, axis=0, mode="nearest")
        path[:, :2] += random.uniform(0.003, 0.025) * draw_smooth_noise(
            random, (len(path), 1, 3), 0.4
        )
        if len(arms) == 2:
            path[:, 1, 1] -= half_width + MIDLINE
        current = paths[first : first + len(weights), arm]
        blend = current + weights[..., None] * (path - current)
        # On its way, the wrist swings out in an arc, since it cannot pass through the shoulder.
        distance = np.linalg.norm(path[:, 1] - current[:, 1], axis=1, keepdims=True)
        arc = random.uniform((0.4, -0.1, 0), (1.3, random.choice([0.3, 1.2]), 0))
        blend[:, 1] += weights * (1 - weights) * distance * arc
        current[:] = solve_arm(blend[:, 1], blend[:, 0] - 0.5 * blend[:, 1] + (-0.01, 0.005, -0.01))
        current[:, 2] += np.maximum(4 * weights - 3, 0) * (path[:, 2] - current[:, 2])
    has_two_sides = len(arms) == 2 and gesture.action != "punch"
    start = first / CLIP_RATE_HZ
    onset = start + lead / CLIP_RATE_HZ + gesture.onset_s
    end = start + (lead + length) / CLIP_RATE_HZ
    side = Side.BOTH if has_two_sides else Side(1 + arms[0])
    return first + len(weights), TimedAction(gesture.action, start, onset, end, side)
