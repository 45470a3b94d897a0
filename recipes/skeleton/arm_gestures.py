"""Generated arm gestures, and the look-alikes that must raise nothing."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from actrec_ros.core.events import IDLE
from actrec_ros.core.support.arrays import FloatArray
from recipes.skeleton.arm_paths import (
    UP,
    count_frames,
    draw_elbow_hint,
    draw_oscillation,
    draw_smooth_noise,
    interpolate_keyframes,
    join_bones,
    make_direction,
    normalize_vectors,
    rotate_vector,
    solve_arm,
)

MIDLINE = -0.32  # The body's middle, outward of a shoulder; grafting corrects it for each body.


class Gesture(NamedTuple):
    """The paths of one arm or both, between raising and lowering them.

    `onset_s` is the time into the paths from which the `action` is certain.
    """

    action: str
    paths: tuple[FloatArray, ...]
    onset_s: float = 0.0
    raise_s: float | None = None


def _draw_log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _repeat_pose(pose: FloatArray, seconds: float) -> FloatArray:
    return np.repeat(pose, count_frames(seconds), axis=0)


def _draw_arms(
    random: Generator, path: FloatArray, both_probability: float
) -> tuple[FloatArray, ...]:
    return (path, path) if random.random() < both_probability else (path,)


def generate_wave(random: Generator) -> Gesture:
    """Wave from the wrist, the elbow or the shoulder, at any height from the chest upwards."""
    azimuth = random.uniform(5, 95)
    elevation = random.uniform(-75, random.choice([-20, 20, 70]))
    upper = make_direction(elevation, azimuth)
    lower = make_direction(
        random.uniform(max(elevation, 35), 88), azimuth * random.uniform(-0.2, 0.9)
    )
    swing = _draw_log_uniform(random, 3, 50)
    frequency_hz = random.uniform(1.7, 4.2) * (1 - swing / 80)
    duration_s = max(random.uniform(0.9, 3.5), 1.7 / frequency_hz)
    phases, amplitudes = draw_oscillation(random, frequency_hz, duration_s)
    facing = make_direction(random.normal(0, 12), random.normal(0.3 * azimuth, 22))
    axis = facing - lower * (facing @ lower)
    shoulder_swing = swing * random.choice([random.uniform(-0.2, 0.3), random.uniform(0.2, 1)])
    hand_swing = swing + random.uniform(16 if swing < 10 else 0, 40)
    hand = normalize_vectors(lower + random.uniform(0, 1) * UP)
    path = join_bones(
        rotate_vector(upper, axis, shoulder_swing * amplitudes * np.sin(phases + 0.4)),
        rotate_vector(lower, axis, swing * amplitudes * np.sin(phases)),
        rotate_vector(hand, axis, hand_swing * amplitudes * np.sin(phases - random.uniform(0, 1))),
    )
    onset_s = min(max(1.15 / frequency_hz, 0.55), 1.2)
    return Gesture("wave_hands", _draw_arms(random, path, 0.2), onset_s)


def generate_raised_hand(random: Generator) -> Gesture:
    """Hold one hand up: overhead, or beside the head and clear of it."""
    azimuth = random.uniform(0, 100)
    if random.random() < 0.6:
        upper = make_direction(elevation := random.uniform(30, 85), azimuth)
        lower = make_direction(
            random.uniform(max(elevation, 52), 90), azimuth * random.uniform(0, 1)
        )
    else:
        upper = make_direction(random.uniform(-15, 35), max(azimuth, random.uniform(30, 90)))
        lower = make_direction(random.uniform(65, 90), random.uniform(0, 100))
    path = _repeat_pose(
        join_bones(upper, lower, normalize_vectors(lower + UP)), random.uniform(0.5, 3.5)
    )
    return Gesture("raise_hand", (path,), 0.75)


def generate_point(random: Generator) -> Gesture:
    """Hold one arm out, straight or a little bent, in any direction before or beside the body."""
    elevation = float(np.clip(random.normal(2, 15), -38, 33))
    azimuth = random.choice(
        [random.normal(-3, 14), random.uniform(-40, 100), random.normal(82, 12)]
    )
    bend = abs(random.normal(0, 24))
    upper = make_direction(elevation - 0.7 * bend, azimuth + random.uniform(0, 0.5) * bend)
    lower = make_direction(elevation + 0.3 * bend, azimuth)
    hand = make_direction(elevation + random.normal(3, 10), azimuth)
    return Gesture(
        "point", (_repeat_pose(join_bones(upper, lower, hand), random.uniform(0.8, 3.0)),), 0.7
    )


def generate_beckon(random: Generator) -> Gesture:
    """Curl the hand or the forearm towards oneself repeatedly, upwards or across the body."""
    azimuth = random.choice([random.normal(0, 14), random.uniform(-20, 70)])
    swing = _draw_log_uniform(random, 6, 50)
    frequency_hz = random.uniform(1.5, 3.3) * (1 - swing / 85)
    duration_s = max(random.uniform(0.9, 2.8), 1.4 / frequency_hz)
    phases, amplitudes = draw_oscillation(random, frequency_hz, duration_s)
    upper = make_direction(elevation := random.uniform(-75, 0), azimuth + random.uniform(0, 25))
    lower = make_direction(max(elevation + swing + 15, random.uniform(10, 70)), azimuth - 10)
    sideways = make_direction(0, azimuth - 90)
    tilt = random.choice([random.normal(0, 15), random.uniform(10, 75)])
    axis = rotate_vector(sideways, upper, np.array([tilt]))[0]
    if random.random() < 0.3:  # a scoop with the whole arm, towards the chest
        far = make_direction(random.uniform(-30, 15), azimuth + 10) * random.uniform(0.75, 0.98)
        near = random.uniform((0.15, -0.45, -0.35), (0.45, 0.05, 0.2))
        phases, _ = draw_oscillation(
            random, frequency_hz := random.uniform(0.7, 1.6), duration_s + 0.6
        )
        phases -= phases[0]
        wrists = far + (near - far) * (1 - np.cos(phases))[:, None] / 2
        wrists[:, 2] -= random.uniform(-0.05, 0.25) * np.sin(phases)
        return Gesture("beckon", (solve_arm(wrists, draw_elbow_hint(random)),), 1.3 / frequency_hz)
    hand_swing = swing + random.uniform(15, 45)
    path = join_bones(
        rotate_vector(upper, sideways, swing * random.uniform(-0.5, 0.2) * np.sin(phases)),
        rotate_vector(lower, axis, swing * amplitudes * np.sin(phases)),
        rotate_vector(lower, axis, hand_swing * amplitudes * (np.sin(phases - 0.4) + 0.4)),
    )
    return Gesture("beckon", _draw_arms(random, path, 0.12), min(max(1.2 / frequency_hz, 0.6), 1.3))


def generate_clap(random: Generator) -> Gesture:
    """Clap once or many times, narrowly or widely, between the belly and the face."""
    contact = random.uniform((0.35, MIDLINE + 0.01, -0.6), (0.88, MIDLINE + 0.13, 0.15))
    width = _draw_log_uniform(random, 0.09, 0.95)
    frequency_hz = random.uniform(1.6, 4) / (1 + 1.6 * width)
    clap_count = random.integers(1 if width > 0.25 else 3, random.choice([4, 9]))
    phases = np.linspace(0, clap_count - 0.3, count_frames((clap_count - 0.3) / frequency_hz))
    opening = abs(np.cos(np.pi * phases))[:, None] ** random.uniform(1, 2)
    stroke = width * np.array([-random.uniform(0, 0.8) * width, 1, random.normal(0, 0.15)])
    hint = draw_elbow_hint(random)
    ratios = (1, random.choice([1, 1, random.uniform(0.4, 1)]))
    paths = tuple(solve_arm(contact + ratio * stroke * opening, hint) for ratio in ratios)
    return Gesture("clap", paths, (0.6 if width > 0.25 else 1.6) / frequency_hz)


def generate_punch(random: Generator) -> Gesture:
    """Thrust a fist from the shoulder, the chest or the hip, forwards or aside, once or more."""
    chamber = random.uniform((0.0, -0.15, -0.55), (0.42, 0.35, 0.15))
    azimuth = random.choice([random.normal(-8, 14)] * 3 + [random.uniform(-40, 90)])
    target = make_direction(random.normal(5, 10), azimuth) * random.uniform(0.85, 1.0)
    pause_s = random.uniform(0.03, 0.35)
    thrust_s = random.uniform(0.14, 0.32)
    keyframes = [chamber, chamber]
    durations_s = [pause_s]
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        keyframes += [target, target, chamber]
        durations_s += [thrust_s, _draw_log_uniform(random, 0.03, 0.55), random.uniform(0.2, 0.5)]
    if random.random() < 0.35:  # The arm drops from where it struck.
        del keyframes[-1], durations_s[-1]
    path = solve_arm(interpolate_keyframes(keyframes, durations_s), draw_elbow_hint(random))
    guard = solve_arm(
        np.tile(random.uniform((0.2, -0.2, -0.4), (0.45, 0.1, 0.15)), (len(path), 1)), -UP
    )
    paths = (path, guard) if random.random() < 0.35 else (path,)
    return Gesture("punch", paths, pause_s + thrust_s + 0.18, random.uniform(0.3, 0.7))


def generate_drawing(random: Generator) -> Gesture:
    """Draw a circle, a polygon or a letter in the air."""
    center = random.uniform((0.5, -0.25, -0.25), (0.9, 0.35, 0.35))
    size = random.uniform(0.15, 0.7)
    if random.random() < 0.3:
        angles = np.linspace(0, random.uniform(0.7, 1.3), count_frames(random.uniform(0.9, 3)))
        angles = 2 * np.pi * (random.choice([-1, 1]) * angles + random.random())
        wrists = center + size * np.stack([0 * angles, np.cos(angles), np.sin(angles)], axis=1)
    else:
        corners = center + size * random.uniform(
            (-0.2, -1, -1), (0.2, 1, 1), (random.integers(3, 7), 3)
        )
        corners[1::2, 2] = center[2] - abs(corners[1::2, 2] - center[2])
        corners[::2, 2] = center[2] + abs(corners[::2, 2] - center[2]) * random.choice([1, 1, -1])
        stroke_s = random.uniform(0.35, 0.9)
        wrists = interpolate_keyframes(
            corners, stroke_s * random.uniform(0.8, 1.3, len(corners) - 1)
        )
    return Gesture(IDLE, (solve_arm(wrists, draw_elbow_hint(random)),))


def generate_reach(random: Generator) -> Gesture:
    """Push a button, swipe, or take something from a shelf, with no long hold."""
    target = make_direction(random.uniform(-45, 60), random.normal(5, 30)) * random.uniform(0.7, 1)
    before = target * random.uniform(0.45, 1)
    after = target * random.uniform(0.5, 1)
    if random.random() < 0.4:
        before[1] += (stroke := random.choice([-1, 1]) * random.uniform(0.2, 0.7))
        after[1] -= stroke
        wrists = interpolate_keyframes([before, after], [random.uniform(0.4, 1.2)])
    else:
        durations_s = random.uniform((0.38, 0.05, 0.3), (0.8, 0.3, 0.7))
        wrists = interpolate_keyframes([before, target, target, after], durations_s)
    return Gesture(IDLE, _draw_arms(random, solve_arm(wrists, draw_elbow_hint(random)), 0.15))


def generate_throw(random: Generator) -> Gesture:
    """Throw overarm, from beside the ear, or underarm."""
    if random.random() < 0.8:
        windup = random.uniform((-0.5, 0.0, 0.15), (0.2, 0.65, 0.7))
        release = random.uniform((0.45, -0.1, 0.2), (0.95, 0.4, 0.8))
        finish = random.uniform((0.2, -0.6, -0.9), (1.0, 0.15, 0.05))
    else:
        windup = random.uniform((-0.6, 0.1, -1), (0, 0.3, -0.7))
        release = random.uniform((0.5, 0, -0.8), (0.8, 0.2, -0.5))
        finish = random.uniform((0.6, -0.2, -0.2), (0.9, 0.2, 0.6))
    phase = interpolate_keyframes([[0], [0], [1]], random.uniform((0.05, 0.22), (0.5, 0.8)))
    control = 2 * release - (windup + finish) / 2
    wrists = (1 - phase) ** 2 * windup + 2 * phase * (1 - phase) * control + phase**2 * finish
    path = solve_arm(wrists, random.uniform((0, 0.3, -1), (0.6, 1, 0)))
    # The other arm often aims, and then drops.
    aim = random.uniform((0.3, -0.3, -0.6), (0.9, 0.3, 0.1))
    other = solve_arm(aim + phase * ((0.1, 0.1, -0.8) - aim), -UP)
    return Gesture(IDLE, (path, other) if random.random() < 0.3 else (path,))


def generate_wiping(random: Generator) -> Gesture:
    """Wipe, paint, stir or crank: repeated circles or upright strokes in front of the body."""
    center = random.uniform((0.5, -0.2, -0.6), (0.9, 0.4, 0.45))
    phases, amplitudes = draw_oscillation(random, random.uniform(0.7, 2.4), random.uniform(1, 4))
    size = random.uniform(0.07, 0.45)
    major = make_direction(random.normal(90, 25), random.uniform(0, 180))
    minor = make_direction(0, random.choice([0, 90, 90])) * random.uniform(-1.2, 1.2)
    wrists = center + size * (
        np.outer(amplitudes * np.sin(phases), major) + np.outer(np.cos(phases), minor)
    )
    wrists += 0.08 * draw_smooth_noise(random, wrists.shape, 0.5)
    return Gesture(IDLE, _draw_arms(random, solve_arm(wrists, draw_elbow_hint(random)), 0.2))


def generate_handshake(random: Generator) -> Gesture:
    """Hold a hand out low, to shake another's, to hand something over or to rest it."""
    upper = make_direction(random.uniform(-70, -32), azimuth := random.normal(-8, 20))
    lower = make_direction(random.uniform(-42, 5), azimuth - 10)
    phases, amplitudes = draw_oscillation(random, random.uniform(1.5, 3.5), random.uniform(0.8, 4))
    angles = random.choice([0, random.uniform(0, 12)]) * amplitudes * np.sin(phases)
    lower = rotate_vector(lower, make_direction(0, azimuth + 90), angles)
    return Gesture(IDLE, (join_bones(upper, lower, lower),))


def generate_scissoring(random: Generator) -> Gesture:
    """Swing the forearms across each other, once or repeatedly."""
    crossed = random.uniform((0.3, MIDLINE - 0.45, -0.55), (0.7, MIDLINE - 0.13, 0.25))
    apart = crossed + random.uniform((-0.15, 0.4, -0.3), (0.25, 1.1, 0.2))
    keyframes = [apart, crossed] * random.integers(1, 5)
    durations_s = random.uniform(0.22, 0.7) * random.uniform(0.85, 1.15, len(keyframes) - 1)
    wrists = interpolate_keyframes(keyframes, durations_s)
    hint = draw_elbow_hint(random)
    return Gesture(
        IDLE, (solve_arm(wrists, hint), solve_arm(wrists + random.normal(0, 0.06, 3), hint))
    )


def generate_flapping(random: Generator) -> Gesture:
    """Beat both arms like wings, about or below the level of the shoulders."""
    phases, amplitudes = draw_oscillation(random, random.uniform(0.6, 2.2), random.uniform(1, 4))
    swing = random.uniform(15, 50) * amplitudes
    middle = make_direction(random.uniform(-40, 0), random.uniform(70, 95))
    forward = make_direction(0, 0)
    lower = rotate_vector(middle, forward, swing * np.sin(phases - random.uniform(0, 0.8)))
    path = join_bones(rotate_vector(middle, forward, swing * np.sin(phases)), lower, lower)
    return Gesture(IDLE, (path, path))


def generate_head_contact(random: Generator) -> Gesture:
    """Hold a phone or a cup to the head, or brush, scratch or adjust something there."""
    position = random.uniform((-0.05, MIDLINE, -0.05), (0.38, MIDLINE + 0.3, 0.55))
    frame_count = count_frames(duration_s := random.uniform(0.5, 5))
    wrists = position + random.uniform(0, 0.06) * draw_smooth_noise(random, (frame_count, 3), 0.3)
    if random.random() < 0.4:
        phases, amplitudes = draw_oscillation(random, random.uniform(1, 4.5), duration_s)
        wrists += np.outer(amplitudes * np.sin(phases), random.normal(0, 0.03, 3))
    path = solve_arm(wrists, random.uniform((0.3, 0, -1), (1, 1, 0)))
    return Gesture(IDLE, _draw_arms(random, path, 0.2))


def generate_crossed_arms(random: Generator) -> Gesture:
    """Fold the arms, cross the forearms, or hold something in both hands."""
    position = random.uniform((0.25, MIDLINE - 0.35, -0.65), (0.65, MIDLINE + 0.1, 0.2))
    frame_count = count_frames(random.uniform(0.4, 4))
    fidgeting = random.choice([0.005, random.uniform(0, 0.06)])
    hint = draw_elbow_hint(random)
    paths = [
        solve_arm(position + fidgeting * draw_smooth_noise(random, (frame_count, 3), 0.2), hint)
        for _ in range(2)
    ]
    return Gesture(IDLE, tuple(paths), raise_s=random.uniform(0.5, 1.3))


def generate_two_arm_motion(random: Generator) -> Gesture:
    """Hold both arms out or up, or move them in wide cycles: flapping, swimming, climbing."""
    duration_s = random.uniform(0.5, 4)
    center = make_direction(random.uniform(-35, 80), random.uniform(0, 95)) * random.uniform(0.7, 1)
    axes = np.zeros((2, 3))
    lag = random.choice([0, np.pi])
    if random.random() < 0.6:
        center[2] = min(center[2], 0.3)
        axes = random.uniform((-0.4, -0.1, 0.2), (0.4, 0.1, 0.7), (2, 3)) * [
            [1],
            [random.normal(0, 0.5)],
        ]
        axes[1] = np.roll(axes[1], 1)
    phases, _ = draw_oscillation(random, random.uniform(0.5, 1.8), duration_s)
    hint = draw_elbow_hint(random)
    paths = [
        solve_arm(center + np.stack([np.sin(angles), np.cos(angles)], axis=1) @ axes, hint)
        for angles in (phases, phases + lag)
    ]
    return Gesture(IDLE, tuple(paths))


def generate_manipulation(random: Generator) -> Gesture:
    """Move the hands without a pattern, as in talking, dressing, cooking or writing on a board."""
    frame_count = count_frames(random.uniform(1.5, 5))
    paths = []
    for _ in range(random.integers(1, 3)):
        center = random.uniform((0.15, -0.4, -0.75), (0.75, 0.45, random.choice([-0.2, -0.2, 0.4])))
        wrists = center + random.uniform(0.08, 0.28) * draw_smooth_noise(
            random, (frame_count, 3), 0.35
        )
        wrists += random.uniform(0, 0.04) * draw_smooth_noise(random, (frame_count, 3), 0.08)
        paths.append(solve_arm(wrists, draw_elbow_hint(random)))
    return Gesture(IDLE, tuple(paths))


def generate_held_palm(random: Generator) -> Gesture:
    """Hold a bent arm out: a palm, a thumb, a phone or a cup. Only hand keypoints tell which."""
    upper = make_direction(random.uniform(-85, -35), random.uniform(-10, 60))
    lower = make_direction(random.uniform(-10, 75), random.uniform(-45, 25))
    hand = normalize_vectors(lower + random.uniform(0, 2) * UP)
    path = _repeat_pose(join_bones(upper, lower, hand), random.uniform(0.5, 4))
    return Gesture(IDLE, _draw_arms(random, path, 0.2))


# Each generator with its relative frequency.
GENERATORS: dict[Callable[[Generator], Gesture], float] = {
    generate_wave: 15,
    generate_raised_hand: 7,
    generate_point: 10,
    generate_beckon: 10,
    generate_clap: 8,
    generate_punch: 8,
    generate_drawing: 11,
    generate_reach: 7,
    generate_throw: 9,
    generate_wiping: 5,
    generate_handshake: 4,
    generate_scissoring: 4,
    generate_flapping: 2,
    generate_head_contact: 6,
    generate_crossed_arms: 5,
    generate_two_arm_motion: 4,
    generate_manipulation: 6,
    generate_held_palm: 4,
}
