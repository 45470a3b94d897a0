"""Generated right hands that signal, or do something else, as a camera's trackers report them.

The person faces +z, with y up and x to their left; the origin is between the shoulders. In a hand's
own frame, y runs to the knuckles, x to the thumb's side, and z out of the palm. Lengths are in
metres, and angles in degrees.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.skeleton.frames import HandShape
from actrec_ros.skeleton.hands.features import SAMPLE_INTERVAL_S, SHAPES, SIGNALS

IGNORED = -1  # the label of a sample that is between two classes
TIMES = np.arange(36) * SAMPLE_INTERVAL_S

Random = np.random.Generator
_INWARD, _UP, _FORWARD = np.eye(3)
_SHOULDER = np.array([-0.18, 0.0, 0.0])
_KNUCKLES = np.array(
    [(0.025, 0.092, 0), (0.003, 0.095, -0.003), (-0.016, 0.088, 0), (-0.034, 0.077, 0.004)]
)
_PHALANGES = np.array(
    [(0.039, 0.023, 0.021), (0.043, 0.027, 0.022), (0.040, 0.025, 0.022), (0.031, 0.019, 0.019)]
)
_THUMB_BASE = np.array([0.026, 0.025, 0.010])
_THUMB_BONES = np.array([0.038, 0.032, 0.027])
_FULL_FLEXION = np.array([85.0, 100.0, 55.0])
_FINGER_FAN = np.array([1.0, 0.1, -0.7, -1.7])
# The columns of `HandPose.angles`. Curls run from 0 for a straight finger to 1 in a fist.
_CURLS = slice(0, 4)
_KNUCKLE_BEND, _SPREAD, _THUMB_SPREAD, _THUMB_LIFT, _THUMB_FLEXION = range(4, 9)


@dataclass(frozen=True)
class HandPose:
    """The wrist's `(3,)` position, the hand's `(3, 3)` axes as columns, and `(9,)` joint angles."""

    position: FloatArray
    axes: FloatArray
    angles: FloatArray


class HandMotion(NamedTuple):
    """A `HandPose` for each of `TIMES`, as arrays, and the indices into `SIGNALS` that apply."""

    positions: FloatArray
    axes: FloatArray
    angles: FloatArray
    labels: IntArray


class TrackedHand(NamedTuple):
    """The arguments of `describe_samples` for each of `TIMES`, with labels for both networks."""

    hands: FloatArray
    arms: FloatArray
    reported_shapes: IntArray
    shape_labels: IntArray
    signal_labels: IntArray


def _make_rotations(rotation_vectors: FloatArray) -> FloatArray:
    return Rotation.from_rotvec(rotation_vectors, degrees=True).as_matrix()


def _make_axes(
    fingers: FloatArray, palm: FloatArray, random: Random, std: float = 10, yaw: float = 0
) -> FloatArray:
    """Return a hand's axes, turned inwards by `yaw` and perturbed by `std`."""
    axes = np.stack([np.cross(fingers, palm), fingers, palm], axis=1)
    return _make_rotations(random.normal(0, std, 3) + yaw * _UP) @ axes


def _sample_angles(curls: FloatArray | float, thumb: str, random: Random) -> FloatArray:
    low, high = {
        "free": ((15, 0, -12), (70, 35, 28)),
        "out": ((30, -5, -22), (88, 42, 5)),
        "tucked": ((8, 18, 12), (42, 48, 50)),
    }[thumb]
    finger_angles = (random.uniform(-12, 14), random.uniform(-4, 13))
    return np.r_[curls + random.normal(0, 0.04, 4), finger_angles, random.uniform(low, high)]


def _sample_open(random: Random) -> FloatArray:
    return _sample_angles(random.uniform(-0.03, 0.17), "free", random)


def _sample_fist(thumb: str, random: Random) -> FloatArray:
    return _sample_angles(random.uniform(0.64, 1.08), thumb, random)


def _sample_index_finger(random: Random) -> FloatArray:
    curls = np.r_[random.uniform(-0.03, 0.15), np.full(3, random.uniform(0.6, 1.05))]
    if random.random() < 0.2:  # the middle finger often points along
        curls[1] = random.uniform(0, 0.6)
    return _sample_angles(curls, random.choice(["tucked", "tucked", "free"]), random)


def _sample_in_front(random: Random, low_y: float = -0.3, high_y: float = 0.12) -> FloatArray:
    return random.uniform((-0.32, low_y, 0.18), (0.03, high_y, 0.55))


def _sample_stop(random: Random) -> HandPose:
    position = _sample_in_front(random, -0.27, 0.12)
    position[1] = min(position[1], 0.4 * position[2] - 0.07)  # a bent arm stays below the face
    return HandPose(position, _make_axes(_UP, _FORWARD, random, 13), _sample_open(random))


def _sample_thumb(direction: int, random: Random) -> HandPose:
    """Return a thumb that points up for a `direction` of 1, or down for -1."""
    angles = _sample_fist("out", random)
    if direction < 0:  # the wrist cannot tilt far this way, so the thumb spreads more
        angles[_THUMB_SPREAD] = random.uniform(50, 95)
    # The wrist tilts to bring the thumb near the vertical.
    slant = 90 - angles[_THUMB_SPREAD] + angles[_THUMB_FLEXION]
    tilt = _make_rotations(-_FORWARD * slant * random.uniform(0.6 if direction > 0 else 0.1, 1.25))
    axes = _make_axes(_FORWARD, direction * _INWARD, random, 14, random.uniform(-35, 95)) @ tilt
    return HandPose(_sample_in_front(random, -0.33, 0.15 - 0.07 * direction), axes, angles)


def _sample_raised(random: Random) -> HandPose:
    position = random.uniform((-0.42, 0.1, 0.0), (-0.17, 0.62, 0.18))
    position[0] += random.uniform(0, 0.4) * max(position[1] - 0.3, 0)  # over the head
    angles = _sample_open(random)
    if position[1] > 0.25 and random.random() < 0.3:
        angles = _sample_index_finger(random)
    return HandPose(
        position, _make_axes(_UP, _FORWARD, random, 12, random.uniform(-10, 35)), angles
    )


def _sample_waving(random: Random) -> HandPose:
    position = random.uniform((-0.48, -0.2, 0.05), (-0.12, 0.4, 0.4))
    return HandPose(position, _make_axes(_UP, _FORWARD, random, 13), _sample_open(random))


def _sample_beckoning(random: Random) -> HandPose:
    axes = _make_axes(_FORWARD, _UP, random, 12)
    axes = _make_rotations(-_INWARD * random.uniform(10, 85)) @ axes
    axes = _make_rotations(_FORWARD * random.uniform(-70, 5)) @ axes  # across the chest
    angles = _sample_index_finger(random) if random.random() < 0.2 else _sample_open(random)
    return HandPose(_sample_in_front(random, -0.32, 0.02) * (1, 1, 0.8), axes, angles)


def _sample_pointing(random: Random) -> HandPose:
    yaw = random.choice([-1, 1]) * random.choice(
        [random.uniform(55, 105), random.uniform(0, 55)], p=[0.75, 0.25]
    )
    axes = _make_axes(_FORWARD, _INWARD, random, 0)
    axes = _make_rotations(-_FORWARD * random.uniform(-15, 100)) @ axes  # the palm turns down
    axes = _make_rotations(random.normal(0, 11, 3)) @ _make_rotations(yaw * _UP) @ axes
    position = _SHOULDER + axes[:, 1] * random.uniform(0.1, 0.55) * (0.55 if yaw > 0 else 1)
    position += random.uniform((-0.05, -0.28, 0.05), (0.05, 0.08, 0.25))
    return HandPose(position, axes, _sample_index_finger(random))


def _sample_any_angles(random: Random) -> FloatArray:
    thumb = random.choice(["free", "free", "tucked", "out"])
    if random.random() < 0.2:  # counting, a V sign, and the like
        return _sample_angles(random.choice([0.05, 0.9], 4), thumb, random)
    angles = _sample_angles(
        random.uniform(0, 1) + np.arange(4) * random.uniform(-0.02, 0.1), thumb, random
    )
    angles[_KNUCKLE_BEND] += random.choice([0, random.uniform(0, 50)]) * (1 - angles[0])
    return angles


def _sample_any_pose(random: Random) -> HandPose:
    position = random.uniform((-0.5, -0.45, 0.05), (0.12, 0.25, 0.45))
    axes = Rotation.from_quat(random.normal(size=4)).as_matrix()
    return HandPose(position, axes, _sample_any_angles(random))


def _sample_grip(random: Random) -> HandPose:
    """Return a hand round a cup or a telephone, with its thumb along or on top of it."""
    angles = _sample_angles(random.uniform(0.25, 0.55), "free", random)
    if random.random() < 0.3:
        angles = _sample_fist("tucked", random)
    axes = _make_axes(_FORWARD, _INWARD, random, 22, random.uniform(0, 100))
    return HandPose(_sample_in_front(random, -0.4, 0.05) * (1, 1, 0.7), axes, angles)


def _sample_at_head(random: Random) -> HandPose:
    """Return a hand on the face, at the ear or in the hair, with its palm towards the head."""
    angle = random.uniform(-10, 125)
    outwards = _make_rotations(-angle * _UP) @ _FORWARD
    position = outwards * random.uniform(0.09, 0.16) + _UP * random.uniform(-0.08, 0.25)
    axes = _make_rotations(-_FORWARD * random.uniform(0, 60)) @ _make_axes(
        _UP, -outwards, random, 18
    )
    return HandPose(position, axes, _sample_any_angles(random))


def _sample_overhead(random: Random) -> HandPose:
    """Return a hand that stretches, reaches for a shelf, or rests on or behind the head."""
    position = random.uniform((-0.4, 0.12, -0.1), (-0.02, 0.5, 0.2))
    axes = _make_axes(_UP, _FORWARD, random, 25, random.uniform(-30, 200))
    axes = _make_rotations(-_FORWARD * random.uniform(0, 130)) @ axes
    return HandPose(position, axes, _sample_any_angles(random))


def _sample_on_body(random: Random) -> HandPose:
    """Return a hand that rests on the chest, the other arm, the hip or a table."""
    position = random.uniform((-0.28, -0.45, 0.08), (0.15, -0.05, 0.22))
    axes = _make_axes(_INWARD, -_FORWARD, random, 20)
    axes = _make_rotations(_FORWARD * random.uniform(-70, 60)) @ axes
    if random.random() < 0.25:
        axes = _make_axes(_FORWARD, -_UP, random, 15, random.uniform(0, 80))
    return HandPose(position, axes, _sample_any_angles(random))


def _sample_presenting(random: Random) -> HandPose:
    """Return an open hand of someone who talks or shrugs: palm up, down or inwards."""
    axes = _make_axes(_FORWARD, _UP, random, 0)
    axes = _make_rotations(-_FORWARD * random.choice([0, 0, 90, 180])) @ axes
    axes = _make_rotations(-_INWARD * random.uniform(-15, 45)) @ axes
    axes = _make_rotations(random.normal(0, 15, 3) + _UP * random.uniform(-90, 50)) @ axes
    position = random.uniform((-0.52, -0.42, 0.1), (-0.08, -0.02, 0.4))
    return HandPose(position, axes, _sample_angles(random.uniform(0, 0.35), "free", random))


def _sample_edge_on(random: Random) -> HandPose:
    """Return an upright open hand with its edge or its back to the camera."""
    axes = _make_axes(_UP, _FORWARD, random, 14, random.uniform(70, 190))
    return HandPose(
        _sample_in_front(random) + random.normal(0, 0.06, 3), axes, _sample_open(random)
    )


def _sample_fist_held_out(random: Random) -> HandPose:
    pose = _sample_thumb(random.choice([-1, 1]), random)
    axes = _make_rotations(_FORWARD * random.uniform(-100, 100)) @ pose.axes
    return HandPose(pose.position, axes, _sample_fist("tucked", random))


def _sample_hanging(random: Random) -> HandPose:
    position = random.normal((-0.22, -0.56, 0.08), 0.03)
    return HandPose(
        position, _make_axes(-_UP, _INWARD, random, 20), _sample_angles(0.3, "free", random)
    )


_OTHER_POSES = (
    _sample_any_pose,
    _sample_any_pose,
    _sample_grip,
    _sample_at_head,
    _sample_overhead,
    _sample_on_body,
    _sample_presenting,
    _sample_edge_on,
    _sample_fist_held_out,
)
# For each signal: its pose, and how long that is held before it may and must be recognised.
_HELD_SIGNALS: dict[str, tuple[Callable[[Random], HandPose], float, float]] = {
    "stop": (_sample_stop, 0.1, 0.3),
    "thumbs_up": (lambda random: _sample_thumb(1, random), 0.1, 0.3),
    "thumbs_down": (lambda random: _sample_thumb(-1, random), 0.1, 0.3),
    "raise_hand": (_sample_raised, 0.4, 0.6),
    "point": (_sample_pointing, 0.35, 0.6),
}


def _sample_other_pose(random: Random) -> HandPose:
    return _OTHER_POSES[random.integers(len(_OTHER_POSES))](random)


def _interpolate_poses(times: list[float], poses: list[HandPose]) -> HandMotion:
    """Return unlabelled motion that eases from each of `poses` to the next."""
    progress = np.interp(TIMES, times, np.arange(len(times)))
    indices = np.minimum(progress.astype(int), len(poses) - 2)
    weights = (1 - np.cos(np.pi * (progress - indices)))[:, None] / 2
    positions = np.array([pose.position for pose in poses])
    angles = np.array([pose.angles for pose in poses])
    axes = np.array([pose.axes for pose in poses])
    steps = Rotation.from_matrix(axes[1:] @ axes[:-1].swapaxes(-1, -2)).as_rotvec(degrees=True)
    return HandMotion(
        positions[indices] + weights * np.diff(positions, axis=0)[indices],
        _make_rotations(weights * steps[indices]) @ axes[indices],
        angles[indices] + weights * np.diff(angles, axis=0)[indices],
        np.zeros(len(TIMES), int),
    )


def _generate_hold(pose: HandPose, random: Random) -> tuple[HandMotion, float, float]:
    """Return motion into `pose` and out of it, and when the hold starts and ends."""
    before, after = (
        _sample_hanging(random) if random.random() < 0.6 else _sample_other_pose(random)
        for _ in range(2)
    )
    if random.random() < 0.2:  # the hand is already there, and only takes its shape
        before = replace(_sample_fist_held_out(random), position=random.normal(pose.position, 0.04))
    start = random.uniform(0.5, 1.3) if random.random() < 0.85 else 0.0
    end = start + random.uniform(1.2, 3.5)
    drift = random.normal(0, 0.015, 3) + _FORWARD * random.choice([0, random.uniform(0, 0.15)])
    times = [
        start - random.uniform(0.3, 1.0),
        start + 0.08,
        start + 0.9,
        end,
        end + random.uniform(0.4, 0.9),
    ]
    arrived = replace(pose, position=pose.position - drift)
    return _interpolate_poses(times, [before, arrived, pose, pose, after]), start, end


def _add_label(motion: HandMotion, signal: str, earliest: float, latest: float, end: float) -> None:
    motion.labels[(earliest <= TIMES) & (end + 0.35 > TIMES)] = IGNORED
    motion.labels[(latest <= TIMES) & (end >= TIMES)] = SIGNALS.index(signal)


def _sample_phases(start: float, end: float, frequency_hz: float, random: Random) -> FloatArray:
    """Return the radians of a slightly irregular oscillation from `start` to `end`."""
    rates = frequency_hz * random.normal(1, 0.12, len(TIMES)) * ((start < TIMES) & (end > TIMES))
    return 2 * np.pi * SAMPLE_INTERVAL_S * rates.cumsum()


def _generate_held_signal(signal: str, random: Random) -> HandMotion:
    sample_pose, earliest_s, latest_s = _HELD_SIGNALS[signal]
    motion, start, end = _generate_hold(sample_pose(random), random)
    _add_label(motion, signal, start + earliest_s, start + latest_s, end)
    if random.random() < 0.4:  # the hand overshoots, and settles
        elapsed_s = np.maximum(TIMES - start + 0.15, 0)[:, None]
        settling = np.sin(elapsed_s * random.uniform(6, 14)) * np.exp(-elapsed_s / 0.2)
        motion.positions[:] += settling * random.normal(0, 0.025, 3)
        motion.axes[:] = _make_rotations(settling * random.normal(0, 18, 3)) @ motion.axes
    if signal != "raise_hand" and random.random() < 0.25:  # emphasis
        direction = {"stop": _FORWARD, "point": motion.axes[len(TIMES) // 2, :, 1]}.get(signal, _UP)
        pulses = np.sin(_sample_phases(start, end, random.uniform(0.8, 2.2), random))
        motion.positions[:] += pulses[:, None] * direction * random.uniform(0.005, 0.035)
    return motion


def _generate_wave(random: Random) -> HandMotion:
    motion, start, end = _generate_hold(_sample_waving(random), random)
    start += random.uniform(-0.25, 0.12)
    frequency_hz = random.uniform(0.9, 3.5)
    phases = _sample_phases(start, end, frequency_hz, random)
    if random.random() < 0.12:  # with the fingers alone
        motion.angles[:, _KNUCKLE_BEND] += random.uniform(25, 42) * (1 - np.cos(phases))
    else:
        lever_m = random.choice([0.02, random.uniform(0.05, 0.28)])
        swings = np.sin(phases) * random.choice([-1, 1]) * random.uniform(9, 28 - 40 * lever_m)
        rotation_axis = _FORWARD + _UP * random.normal(0, 0.5)
        motion.axes[:] = _make_rotations(swings[:, None] * rotation_axis) @ motion.axes
        motion.positions[:, 0] -= lever_m * np.radians(swings)
    start = max(start, 0)
    _add_label(
        motion,
        "wave_hands",
        start + max(1.0 / frequency_hz, 0.6),
        start + max(1.45 / frequency_hz, 0.9),
        end,
    )
    return motion


def _generate_beckon(random: Random) -> HandMotion:
    motion, start, end = _generate_hold(_sample_beckoning(random), random)
    frequency_hz = random.uniform(1.0, 2.8)
    strokes = (1 - np.cos(_sample_phases(start, end, frequency_hz, random))) / 2
    finger_share = random.uniform(0, 1)
    curls = motion.angles[:, _CURLS]
    curls += strokes[:, None] * finger_share * random.uniform(0.3, 0.9) * (1 - curls)
    motion.angles[:, _KNUCKLE_BEND] += strokes * random.uniform(15, 40) * (1 - curls[:, 1])
    wrist_flexions = (strokes - 0.3) * (1 - finger_share) * random.uniform(45, 85)
    motion.positions[:] += strokes[:, None] * motion.axes[:, :, 2] * random.uniform(0, 0.12)
    motion.axes[:] = motion.axes @ _make_rotations(wrist_flexions[:, None] * (1, 0, 0))
    _add_label(
        motion, "beckon", start + 1.1 / frequency_hz, start + max(1.6 / frequency_hz, 0.9), end
    )
    return motion


def _generate_other_hold(random: Random) -> HandMotion:
    """Return a hand that rests or holds something, and may scratch, rub or beat time."""
    motion, start, end = _generate_hold(_sample_other_pose(random), random)
    if random.random() < 0.5:
        strokes = np.sin(_sample_phases(start, end, random.uniform(0.8, 4.5), random))[:, None]
        along_palm = motion.axes[:, :, :2] @ random.normal(0, 0.02, 2)
        motion.positions[:] += strokes * (
            along_palm if random.random() < 0.6 else random.normal(0, 0.03, 3)
        )
        motion.angles[:, _CURLS] += strokes * random.uniform(0, 0.1)
        motion.axes[:] = motion.axes @ _make_rotations(
            strokes * random.normal(0, 1, 3) * (4, 12, 8)
        )
    return motion


def _generate_passing_poses(random: Random) -> HandMotion:
    """Return a hand that talks or reaches: it passes through any pose, and holds none."""
    samplers = (_sample_other_pose, _sample_presenting, _sample_other_pose, _sample_hanging)
    times = [-random.uniform(0, 0.5)]
    poses = [_sample_other_pose(random)]
    while times[-1] < TIMES[-1]:
        is_signal_pose = len(poses) % 3 == 2 and random.random() < 0.6
        if is_signal_pose:
            pose = _HELD_SIGNALS[random.choice(list(_HELD_SIGNALS))][0](random)
        else:
            pose = samplers[random.integers(len(samplers))](random)
        arrival = times[-1] + random.uniform(0.25, 0.8)
        times += [arrival, arrival + random.uniform(0.01, 0.05 if is_signal_pose else 0.5)]
        poses += [pose, pose]
    return _interpolate_poses(times, poses)


def _generate_swipe(random: Random) -> HandMotion:
    """Return an open hand that crosses the body once, and may pause at the end."""
    first = (_sample_stop if random.random() < 0.4 else _sample_edge_on)(random)
    second = replace(_sample_edge_on(random), position=first.position.copy())
    first.position[0] = random.uniform(-0.45, -0.2)
    second.position[0] = first.position[0] + random.uniform(0.2, 0.5)
    poses = [first, second][:: random.choice([-1, 1])]
    times = np.cumsum(random.uniform((0, 0.3, 0.4, 0.01, 0.4), (0.8, 0.7, 1.1, 0.7, 0.9))).tolist()
    poses = [_sample_hanging(random), *poses, poses[-1], _sample_hanging(random)]
    return _interpolate_poses(times, poses)


def generate_hand_motion(random: Random) -> HandMotion:
    """Return a random signal in half of the calls, and else other motion."""
    kind = random.random()
    if kind < 0.33:
        return _generate_held_signal(random.choice([*_HELD_SIGNALS, "stop"]), random)
    for limit, generate in (
        (0.43, _generate_wave),
        (0.5, _generate_beckon),
        (0.8, _generate_other_hold),
        (0.95, _generate_passing_poses),
    ):
        if kind < limit:
            return generate(random)
    return _generate_swipe(random)


def compute_keypoints(angles: FloatArray, random: Random) -> FloatArray:
    """Return the `(frames, 21, 3)` keypoints, in its own frame, of a hand of random proportions."""
    flexions = (
        angles[:, _CURLS, None] * _FULL_FLEXION * random.uniform((0.7, 0.85, 0.5), (1.2, 1.15, 1.3))
    )
    flexions[..., 0] += angles[:, _KNUCKLE_BEND, None]
    flexions = np.radians(flexions.cumsum(axis=-1))
    fans = np.radians(angles[:, _SPREAD, None] * _FINGER_FAN * (1 - angles[:, _CURLS]))[..., None]
    directions = np.stack(
        [np.sin(fans) * np.cos(flexions), np.cos(fans) * np.cos(flexions), np.sin(flexions)],
        axis=-1,
    )
    # The hand network shortens the fingers that a fist hides.
    shortening = 1 - random.uniform(0, 0.5, 3) * angles[:, _CURLS, None].clip(0) ** 2
    bones = directions * (_PHALANGES * shortening * random.uniform(0.88, 1.12))[..., None]
    knuckles = _KNUCKLES * random.uniform((0.85, 0.88, 1), (1.4, 1.1, 1))
    fingers = knuckles[:, None] + np.pad(bones, ((0, 0), (0, 0), (1, 0), (0, 0))).cumsum(axis=2)

    spreads = np.radians(
        angles[:, _THUMB_SPREAD, None] - angles[:, _THUMB_FLEXION, None] * np.arange(3)
    )
    lifts = np.radians(angles[:, _THUMB_LIFT, None])
    directions = np.stack(
        np.broadcast_arrays(
            np.sin(spreads) * np.cos(lifts), np.cos(spreads) * np.cos(lifts), np.sin(lifts)
        ),
        axis=-1,
    )
    bones = directions * _THUMB_BONES[:, None] * random.uniform(0.85, 1.15)
    thumb = _THUMB_BASE + np.pad(bones, ((0, 0), (1, 0), (0, 0))).cumsum(axis=1)
    keypoints = np.hstack([np.zeros((len(angles), 1, 3)), thumb, fingers.reshape(-1, 16, 3)])
    return keypoints * random.uniform(0.85, 1.15)


def _classify_true_shapes(motion: HandMotion, local: FloatArray, to_camera: FloatArray) -> IntArray:
    """Return the true indices into `SHAPES`; poses at the border of a shape are `IGNORED`."""
    curls = motion.angles[:, _CURLS]
    thumb = np.einsum("fij,fj->fi", motion.axes, local[:, 4] - local[:, 2])
    thumb_rise = thumb[:, 1] / np.linalg.norm(thumb, axis=1)
    thumb_clearance = np.linalg.norm(local[:, 5:] - local[:, 4:5], axis=2).min(axis=1)
    thumb_margin = np.minimum((curls.min(axis=1) - 0.55) / 0.08, (thumb_clearance - 0.04) / 0.01)
    openness = curls.max(axis=1) + motion.angles[:, _KNUCKLE_BEND] / 150
    palm_cosine = (motion.axes[:, :, 2] * to_camera).sum(axis=1)
    # A margin is over 0 inside the shape, and under -1 outside it.
    margins = {
        HandShape.OPEN_PALM: np.min(
            [
                (0.33 - openness) / 0.08,
                (palm_cosine - 0.6) / 0.2,
                (motion.axes[:, 1, 1] - 0.7) / 0.2,
            ],
            axis=0,
        ),
        HandShape.THUMB_UP: np.minimum(thumb_margin, (thumb_rise - 0.7) / 0.2),
        HandShape.THUMB_DOWN: np.minimum(thumb_margin, (-thumb_rise - 0.5) / 0.2),
        HandShape.POINTING: np.minimum(0.25 - curls[:, 0], curls[:, 2:].min(axis=1) - 0.52) / 0.1,
    }
    labels = np.full(len(curls), SHAPES.index(HandShape.OTHER))
    labels[np.max(list(margins.values()), axis=0) > -1] = IGNORED
    for shape, margin in margins.items():
        labels[margin > 0] = SHAPES.index(shape)
    return labels


def _estimate_elbows(wrists: FloatArray, random: Random) -> FloatArray:
    arms = wrists - _SHOULDER
    lengths = np.linalg.norm(arms, axis=1, keepdims=True)
    bends = np.array([-random.uniform(0.1, 1.0), -1.0, -0.2])
    bends = bends - arms * (arms @ bends)[:, None] / lengths**2
    bends /= np.linalg.norm(bends, axis=1, keepdims=True)
    return _SHOULDER + arms / 2 + bends * np.sqrt(np.maximum(0.28**2 - lengths**2 / 4, 0))


def _sample_drift(shape: tuple[int, ...], random: Random) -> FloatArray:
    """Return slow noise for each of `TIMES`, with a standard deviation near 1."""
    return 3 * gaussian_filter1d(random.normal(size=(len(TIMES), *shape)), 3, axis=0)


def track_hand(motion: HandMotion, random: Random) -> TrackedHand:
    """Return `motion` as the trackers of a random camera report it, in hand coordinates."""
    positions = motion.positions + _sample_drift((3,), random) * random.uniform(0, 0.008)
    axes = _make_rotations(_sample_drift((3,), random) * random.uniform(0, 3)) @ motion.axes
    distance = random.uniform(0.5, 0.9) if random.random() < 0.3 else 6 ** random.random()
    if distance < 0.9:  # at a desk, the hand stays in view, and clear of the lens
        positions[:, 2] = np.minimum(positions[:, 2], distance - random.uniform(0.18, 0.3))
        positions[:, :2] *= 1 - 0.6 * positions[:, 2:].clip(0.15) / distance + 0.1
    view = _make_rotations(random.normal(0, (13, 12, 4)))
    local = compute_keypoints(motion.angles, random)
    keypoints = positions[:, None] + local @ axes.swapaxes(-1, -2)
    to_camera = distance * view[:, 2] - positions
    to_camera /= np.linalg.norm(to_camera, axis=1, keepdims=True)
    shape_labels = _classify_true_shapes(motion._replace(axes=axes), local, to_camera)

    noise_m = random.uniform(0.0005, 0.002 + 0.0008 * distance)
    keypoints += random.normal(0, random.uniform(0.001, 0.0065), (21, 3))
    keypoints += random.normal(0, noise_m, keypoints.shape)
    is_outlier = random.random(len(TIMES)) < random.choice([0, 0.015 * distance])
    outlier = _sample_any_pose(random)
    outlier_points = compute_keypoints(outlier.angles[None], random) @ outlier.axes.T
    keypoints[is_outlier] = (
        keypoints[is_outlier].mean(axis=1, keepdims=True)
        + outlier_points
        - outlier_points.mean(axis=1)
    )
    shape_labels[is_outlier] = IGNORED
    arms = np.stack([_estimate_elbows(positions, random), positions + 0.04 * axes[:, :, 1]], axis=1)
    arms += random.normal(0, 0.02, (2, 3)) + _sample_drift((2, 3), random) * random.uniform(0, 0.02)
    arms += random.normal(0, random.uniform(0, 0.012), arms.shape)

    points = np.hstack([keypoints, arms]) @ view
    points = points[..., :2] * (-1, 1) * distance / np.maximum(distance - points[..., 2:], 0.1)
    # The shoulders are estimates too, and poor ones where the hand hides the face.
    body_error = 2.5 if distance < 0.9 else 1.0
    points += body_error * (random.normal(0, 0.015, 2) + _sample_drift((1, 2), random) * 0.004)
    points /= 0.36 * np.exp(
        random.normal(0, 0.1) + body_error * 0.01 * _sample_drift((1, 1), random)
    )
    centres = points[:, :21].mean(axis=1, keepdims=True)
    hands = centres + (points[:, :21] - centres) @ random.normal(np.eye(2), 0.08)
    arms = points[:, 21:]
    if distance < 0.9:
        arms += _sample_drift((2, 2), random) * random.uniform(0, 0.25)
    for joint in range(2):
        if random.random() < (0.75 - 0.4 * joint if distance < 1.1 else 0.1 - 0.06 * joint):
            arms[random.random(len(TIMES)) < random.uniform(0.5, 1.5), joint] = np.nan

    for values in (hands, arms):  # the trackers skip frames in which little changes
        is_updated = random.random(len(TIMES)) > random.choice([0, random.uniform(0, 0.8)])
        is_updated |= (
            np.linalg.norm(np.gradient(positions + 0.15 * axes[..., 1], axis=0), axis=1) > 0.01
        )
        values[:] = values[np.maximum.accumulate(is_updated * np.arange(len(TIMES)))]

    speeds = np.linalg.norm(np.gradient(keypoints[:, 12], SAMPLE_INTERVAL_S, axis=0), axis=1)
    loss_rates = random.uniform(0, 0.2) * distance * speeds + random.choice([0, 0, 0.06 * distance])
    is_lost = (random.random(len(TIMES)) < loss_rates) | (
        positions[:, 1] < random.uniform(-0.45, -0.36)
    )
    if random.random() < 0.3:  # the hand is found late
        is_lost |= random.uniform(0, 2) > TIMES
    shape_labels[is_lost] = IGNORED
    hands[is_lost] = np.nan
    reported_shapes = np.zeros(len(TIMES), int)
    if random.random() < 0.12:  # a tracker that gives shapes, and no hand keypoints
        hands[:] = np.nan
        reported_shapes = np.where(
            shape_labels > 0, np.take(SHAPES, shape_labels), HandShape.UNKNOWN
        )
    if random.random() < 0.08:  # five frames a second
        for values in (hands, arms, reported_shapes, shape_labels):
            values[1::2] = values[::2]
    signal_labels = _limit_labels(motion.labels, shape_labels, ~is_lost)
    shape_labels = np.where(np.isnan(hands[:, 0, 0]), IGNORED, shape_labels)
    return TrackedHand(hands, arms, reported_shapes, shape_labels, signal_labels)


def _limit_labels(labels: IntArray, shape_labels: IntArray, is_seen: FloatArray) -> IntArray:
    """Ignore signals that were hardly seen, and other motion that holds a signal's shape."""

    def count_recent(mask: FloatArray, length: int) -> IntArray:
        return np.convolve(mask, np.ones(length, int))[: len(mask)]

    labels = labels.copy()
    has_signal = labels.any()
    is_held = np.isin(
        labels, [SIGNALS.index(name) for name in ("stop", "thumbs_up", "thumbs_down")]
    )
    seen_counts = np.where(is_held, count_recent(is_seen, 5) + 1, count_recent(is_seen, 10) - 1)
    labels[(labels > 0) & (seen_counts < 4)] = IGNORED
    labels[count_recent(is_seen, 8) < 2] = 0
    if not has_signal:
        labels[count_recent(shape_labels > 0, 9) >= 8] = IGNORED
    return labels
