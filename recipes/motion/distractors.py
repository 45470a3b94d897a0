"""Motion with the speed or amplitude of the actions. All of it is `idle`."""

import numpy as np
from numpy.typing import ArrayLike

from actrec_ros.simulation.actor import Actor, get_opposite_side, make_arm_goals
from actrec_ros.simulation.figure import SIDE_SIGNS, polar_to_cartesian
from actrec_ros.skeleton.joints import SIDES


def perform_jogging(actor: Actor, side: str) -> None:
    """Jog or march on the spot."""
    step_s = actor.sample_duration(0.3, 0.55)
    height = actor.sample_uniform(0.08, 0.3)
    swing = actor.sample_uniform(5, 30)
    bend = actor.sample_uniform(30, 110)
    back = height * actor.sample_uniform(-0.3, 0.8)
    for _ in range(actor.random.integers(5, 14)):
        for arm in SIDES:
            forward = swing * (-1 if arm == side else 1)
            actor.move(1.2 * step_s, 0, **make_arm_goals((arm,), (forward, 10, forward + bend, -5)))
        ankle = f"{side}_ankle"
        actor.move(0.7 * step_s, 0, **{ankle: actor.get_ankle_position(side, -back, 0, height)})
        actor.move(0.7 * step_s, 0.55 * step_s, **{ankle: actor.get_ankle_position(side)})
        actor.move(0.5 * step_s, 0, hips=(0, 0, actor.proportions.hip_height + 0.01))
        actor.move(0.5 * step_s, 0.5 * step_s, hips=(0, 0, actor.proportions.hip_height - 0.03))
        actor.wait(step_s)
        side = get_opposite_side(side)
    actor.move_and_wait(actor.sample_duration(0.5, 1.0), **actor.make_rest_goals())


def perform_swinging_across(actor: Actor, side: str) -> None:
    """Swing one arm or both across the body, as with a broom, bat or racket."""
    uses_both_arms = actor.pick(True, False)
    lean = actor.sample_uniform(0, 35)
    for stroke in range(actor.pick(2, 2, 3, 4)):
        direction = (-1) ** stroke
        elevation = actor.sample_uniform(35, 85)
        outward = direction * actor.sample_uniform(25, 70) + 15 * (not uses_both_arms)
        goals: dict[str, ArrayLike] = {}
        for arm, angle in ((side, outward), (get_opposite_side(side), -outward))[
            : 1 + uses_both_arms
        ]:
            bones = (
                polar_to_cartesian(elevation, angle),
                polar_to_cartesian(elevation + actor.sample_uniform(0, 35), angle - 15),
            )
            goals |= make_arm_goals((arm,), np.concatenate(bones))
        twist = direction * SIDE_SIGNS[side] * actor.sample_uniform(5, 40)
        actor.move_and_wait(actor.sample_duration(0.45, 1.0), trunk=(lean, 0, twist), **goals)
    actor.move_and_wait(actor.sample_duration(0.6, 1.1), **actor.make_rest_goals())


def perform_tracing(actor: Actor, side: str) -> None:
    """Move one hand or both along a random path, as in wiping, signing or writing on a wall."""
    sides = actor.pick((side,), (side,), SIDES)
    seconds = actor.sample_duration(0.4, 0.9)
    near_the_body = (0.15, -0.1, -0.5), (0.45, 0.6, 0.02)
    corners = actor.pick(near_the_body, ((0.35, -0.1, -0.35), (0.55, 0.45, 0.2)))
    for _ in range(actor.random.integers(2, 7)):
        wrist = actor.random.uniform(*corners)
        actor.move_and_wait(
            seconds,
            **make_arm_goals(sides, actor.proportions.solve_arm_angles(wrist, (-0.2, 0.5, -1))),
        )
    actor.move_and_wait(actor.sample_duration(0.6, 1.1), **actor.make_rest_goals())


def perform_hands_to_head(actor: Actor, side: str) -> None:
    """Bring both hands to the eyes, ears or hair, and keep them there a while."""
    wrist = actor.random.uniform((-0.03, 0.05, -0.03), (0.2, 0.17, 0.17))
    elbow = (
        actor.sample_uniform(0.2, 1),
        actor.sample_uniform(0.2, 1.5),
        actor.sample_uniform(-1, -0.2),
    )
    actor.move_and_wait(
        actor.sample_duration(0.5, 1.2),
        **make_arm_goals(SIDES, actor.proportions.solve_arm_angles(wrist, elbow)),
    )
    actor.wait(actor.sample_uniform(0.2, 2))
    actor.move_and_wait(actor.sample_duration(0.6, 1.2), **actor.make_rest_goals())


def perform_stepping_aside(actor: Actor, side: str) -> None:
    """Step sideways, once or several times, without turning."""
    width = actor.sample_uniform(0.25, 0.75)
    step_s = actor.sample_duration(0.4, 0.8)
    standing = actor.proportions.hip_height
    for _ in range(actor.pick(1, 1, 2, 3)):
        position = actor.pose["position"] + polar_to_cartesian(
            width, actor.pose["heading"][0] + 90 * SIDE_SIGNS[side]
        )
        actor.move(1.7 * step_s, actor.sample_uniform(0.1, 0.5) * step_s, position=position)
        for leg, drop in ((side, 0.12 * width), (get_opposite_side(side), 0.0)):
            ankle = f"{leg}_ankle"
            lift = np.array([0, 0, actor.sample_uniform(0.03, 0.14)])
            actor.move(0.5 * step_s, 0, **{ankle: actor.pose[ankle] + lift})
            actor.move(
                step_s,
                0,
                hips=(0, 0, standing - drop),
                **{ankle: actor.get_ankle_position(leg) + lift},
            )
            actor.move(0.5 * step_s, 0.5 * step_s, **{ankle: actor.get_ankle_position(leg)})
            actor.wait(step_s)
    actor.move_and_wait(actor.sample_duration(0.4, 0.8), **actor.make_rest_goals())


def perform_dipping(actor: Actor, side: str) -> None:
    """Bend the knees a little and straighten up, as in landing or bracing."""
    depth = actor.sample_uniform(0.05, 0.2)
    hips = (-actor.sample_uniform(0.2, 0.8) * depth, 0, actor.proportions.hip_height - depth)
    hands = actor.random.uniform((-25, 5, 0, -10), (40, 25, 80, 15))
    actor.move_and_wait(
        actor.sample_duration(0.3, 0.8),
        hips=hips,
        trunk=(actor.sample_uniform(5, 45), 0, 0),
        **make_arm_goals(SIDES, hands),
    )
    actor.wait(actor.sample_uniform(0, 0.8))
    actor.move_and_wait(actor.sample_duration(0.6, 1.3), **actor.make_rest_goals())


def perform_drawing(actor: Actor, side: str) -> None:
    """Draw a cross, a tick, a ring, a polygon or a scribble with one hand."""
    angles = actor.sample_uniform(0, 360) + np.linspace(0, actor.pick(-360, 360), 9)
    shape = actor.pick(
        [(-1, 1), (1, -1), (1, 1), (-1, -1)],
        [(1, 1), (-1, -1), (-1, 1), (1, -1)],
        [(-1, 0.2), (-0.4, -0.8), (1.2, 1.2)],
        [(0, 1), (-1, -0.8), (1, -0.8), (0, 1)],
        [(0, 1), (1, -0.8), (-1, -0.8), (0, 1)],
        [polar_to_cartesian(1.1, angle) for angle in angles],
        [polar_to_cartesian(1.1, angle) for angle in angles],
        actor.random.uniform(-1, 1, (5, 2)),
    )
    centre = actor.sample_box((0.25, 0.05, -0.15), (0.5, 0.3, 0.2))
    size = actor.sample_uniform(0.12, 0.32)
    path = centre + np.pad(shape, ((0, 0), (1, 0))) * size * actor.sample_box(0.8, (1.2, 1.2, 1.2))
    actor.wait(0.9 * actor.move_wrist(side, path[0], actor.sample_duration(0.45, 1.0)))
    actor.trace((side,), path[1:], actor.sample_duration(0.9, 2.2) / (len(path) - 1))
    actor.move_to_rest(0, 0.3)


def perform_swiping(actor: Actor, side: str) -> None:
    """Sweep a hand across once, in any direction, as in turning a page or drawing a curtain."""
    across = actor.sample_box((0.25, -0.25, -0.25), (0.45, 0.0, 0.15))
    ends = actor.pick(
        (across, actor.sample_box((0.15, 0.4, -0.25), (0.4, 0.7, 0.15))),
        (across, actor.sample_box((0.15, 0.4, -0.25), (0.4, 0.7, 0.15))),
        (actor.sample_box((0.35, 0.1, 0.0), (0.5, 0.3, 0.3)), (0.35, 0.2, -0.4)),
    )[:: actor.pick(1, -1)]
    actor.wait(
        actor.move_wrist(side, ends[0], actor.sample_duration(0.45, 1.0))
        + actor.sample_uniform(-0.1, 0.2)
    )
    actor.trace(
        (side,),
        [np.add(np.mean(ends, axis=0), (0.15, 0, 0)), ends[1]],
        actor.sample_duration(0.2, 0.6),
    )
    actor.move_to_rest(0, 0.3)


def perform_throwing(actor: Actor, side: str) -> None:
    """Throw or serve from above the shoulder, shoot with both hands, or bowl from below."""
    sides, back, through, lean = actor.pick(
        ((side,), ((-0.2, 0.2, 0.05), (0.1, 0.4, 0.4)), ((0.4, 0, -0.1), (0.55, 0.25, 0.3)), 25),
        (SIDES, ((0.1, 0.08, 0), (0.25, 0.18, 0.3)), ((0.25, 0.08, 0.3), (0.45, 0.2, 0.5)), 5),
        ((side,), ((-0.4, 0.2, -0.5), (-0.1, 0.35, -0.4)), ((0.4, 0.1, -0.3), (0.6, 0.3, 0.1)), 45),
    )
    twist = SIDE_SIGNS[side] * actor.sample_uniform(0, 30) * (len(sides) == 1)
    seconds = actor.sample_duration(0.5, 1.0)
    actor.move(
        seconds,
        trunk=(actor.sample_uniform(-8, lean / 2), 0, twist),
    )
    actor.trace(sides, [actor.sample_box(*back)], seconds)
    actor.move(
        2 * (seconds := actor.sample_duration(0.2, 0.45)),
        trunk=(actor.sample_uniform(0, lean), 0, -twist),
    )
    path = np.array([actor.sample_box(*through), (0.35, 0.1, -0.35)])
    actor.trace(sides, path[: actor.pick(1, 2)], seconds)
    actor.move_to_rest(0, 0.3)


def perform_lobbing(actor: Actor, side: str) -> None:
    """Thrust a ball steeply upwards from the shoulder, and follow it for a moment."""
    shoulder = actor.sample_box((-0.08, 0.12, -0.15), (0.18, 0.35, 0.08))
    twist = actor.sample_uniform(0, 30)
    seconds = actor.sample_duration(0.5, 1.0)
    actor.move(seconds, trunk=(0, 0, SIDE_SIGNS[side] * twist))
    actor.wait(actor.move_wrist(side, shoulder, seconds, (-0.2, actor.sample_uniform(0.4, 2), -1)))
    level, rise = polar_to_cartesian(actor.sample_uniform(0.5, 0.62), actor.sample_uniform(42, 65))
    ahead, outward = polar_to_cartesian(level, actor.sample_uniform(0, 45))
    seconds = actor.sample_duration(0.22, 0.45)
    actor.move(seconds, trunk=(actor.sample_uniform(-5, 12), 0, -SIDE_SIGNS[side] * twist))
    actor.wait(
        actor.move_wrist(side, (ahead, 0.18 + outward, rise), seconds)
        + actor.sample_uniform(0, 0.3)
    )
    actor.trace((side,), [shoulder] * actor.pick(0, 1), actor.sample_duration(0.3, 0.6))
    actor.move_to_rest()


def perform_stretching(actor: Actor, side: str) -> None:
    """Swing both arms out and up, rest the hands on the head or reach high, and lower them."""
    spread = actor.sample_box((0, 65, 0, 75), (30, 105, 30, 140))
    seconds = actor.sample_duration(0.35, 0.8)
    on_the_head = actor.sample_box((-0.06, 0.07, 0.08), (0.1, 0.17, 0.27))
    wrist = actor.pick(
        on_the_head, on_the_head, actor.sample_box((-0.05, 0.05, 0.4), (0.15, 0.35, 0.55))
    )
    actor.move_and_wait(seconds, **make_arm_goals(SIDES, spread))
    for arm in SIDES:
        actor.move_wrist(arm, wrist, seconds, (0.2, 1, 0))
    actor.wait(seconds + actor.sample_uniform(0.5, 2.5))
    if actor.pick(True, False):
        actor.move_and_wait(seconds, left_grip=(0,), right_grip=(0,))
    actor.move_to_rest()


def perform_pushing(actor: Actor, side: str) -> None:
    """Push or pull with both hands, or slowly with one, as at a door or a trolley."""
    sides = actor.pick(SIDES, SIDES, (side,))
    height = actor.sample_uniform(-0.3, 0.05)
    ends = [
        (actor.sample_uniform(0.12, 0.3), 0.2, height - 0.05),
        (0.56, actor.sample_uniform(0.1, 0.3), height),
    ]
    actor.trace(sides, ends[:1], actor.sample_duration(0.4, 0.8))
    seconds = (
        actor.sample_duration(0.3, 0.9) if len(sides) == 2 else actor.sample_duration(0.6, 1.2)
    )
    actor.move(seconds, trunk=(actor.sample_uniform(0, 22), 0, 0))
    actor.trace(sides, ends[1:], seconds)
    actor.wait(actor.sample_uniform(0, 0.8))
    actor.trace(sides, ends[: actor.pick(0, 1)], actor.sample_duration(0.6, 1.1))
    actor.move_to_rest()


def perform_crossing_forearms(actor: Actor, side: str) -> None:
    """Cross the forearms before the chest, once or again and again."""
    crossed = actor.sample_box((0.15, -0.16, -0.08), (0.38, 0.02, 0.18))
    actor.trace(SIDES, [crossed], actor.sample_duration(0.4, 0.9))
    apart = np.add(crossed, (0, actor.sample_uniform(0.2, 0.5), 0))
    actor.trace(SIDES, [apart, crossed] * actor.pick(0, 1, 3, 5), actor.sample_duration(0.2, 0.55))
    actor.move_to_rest(0.1, 1.5)


def perform_signalling_stop(actor: Actor, side: str) -> None:
    """Swing both upright forearms across each other from the elbows, again and again."""
    upper = polar_to_cartesian(actor.sample_uniform(15, 75), actor.sample_uniform(-5, 45))
    fore = polar_to_cartesian(actor.sample_uniform(125, 175), actor.sample_uniform(-10, 10))
    actor.move_and_wait(
        actor.sample_duration(0.4, 0.8), **make_arm_goals(SIDES, np.append(upper, fore))
    )
    crossed = actor.sample_uniform(35, 70)
    apart = actor.sample_uniform(-15, 20)
    half_cycle_s = actor.sample_duration(0.2, 0.5)
    for angle in [crossed, -apart] * actor.pick(2, 3, 5):
        actor.move(1.3 * half_cycle_s, **{f"{arm}_swing": (-0.25 * angle, angle) for arm in SIDES})
        actor.wait(half_cycle_s)
    actor.move_to_rest()


def perform_catching(actor: Actor, side: str) -> None:
    """Snatch at something in the air, from below, and bring it to the chest."""
    sides = actor.pick((side,), (side,), SIDES)
    wrist = actor.sample_box((0.15, 0.1, 0.05), (0.45, 0.5 if len(sides) == 1 else 0.2, 0.45))
    actor.trace(sides, [wrist], actor.sample_duration(0.35, 0.8))
    actor.wait(actor.sample_uniform(0, 0.15))
    actor.trace(
        sides,
        [actor.sample_box((0.15, 0, -0.35), (0.35, 0.25, -0.05))],
        actor.sample_duration(0.25, 0.6),
    )
    actor.move_to_rest(0, 0.6)


def perform_knocking(actor: Actor, side: str) -> None:
    """Knock on a door with a few short taps, or swing a hammer downwards."""
    door = actor.sample_box((0.36, 0.05, -0.2), (0.5, 0.3, 0.12))
    bench = actor.sample_box((0.35, 0.05, -0.4), (0.5, 0.25, -0.18))
    impact, back, half_cycle_s = actor.pick(
        (
            door,
            door - (actor.sample_uniform(0.03, 0.08), 0, -0.01),
            actor.sample_duration(0.1, 0.2),
        ),
        (
            bench,
            actor.sample_box((0.1, 0.15, 0), (0.35, 0.3, 0.25)),
            actor.sample_duration(0.28, 0.55),
        ),
    )
    actor.trace((side,), [back], actor.sample_duration(0.5, 0.9))
    actor.trace((side,), [impact, back] * actor.pick(1, 2, 3) + [impact], half_cycle_s)
    actor.move_to_rest(0, 0.3)


def perform_embracing(actor: Actor, side: str) -> None:
    """Step up to someone with open arms, and hug or shove them."""
    seconds = actor.sample_duration(0.45, 0.9)
    ahead = actor.sample_uniform(0.1, 0.45) * (actor.seat_height is None)
    hips = actor.pose["hips"] + (ahead, 0, -0.1 * ahead)
    ankle = f"{side}_ankle"
    first, second, closing_s = actor.pick(
        (((0.2, 0.35, -0.35), (0.45, 0.6, 0.1)), ((0.35, 0, -0.3), (0.5, 0.2, 0.08)), seconds),
        (
            ((0.1, 0.15, -0.4), (0.3, 0.25, -0.1)),
            ((0.5, 0.1, -0.15), (0.6, 0.25, 0.1)),
            0.55 * seconds,
        ),
    )
    actor.move(
        2 * seconds,
        hips=hips,
        trunk=(actor.sample_uniform(0, 25), 0, actor.sample_uniform(-15, 15)),
    )
    actor.move(1.3 * seconds, **{ankle: actor.get_ankle_position(side, 1.6 * ahead)})
    for box, step_s in ((first, seconds), (second, closing_s)):
        for arm in SIDES:
            actor.move_wrist(arm, actor.sample_box(*box), 1.3 * step_s, (-0.1, 1, -0.7))
        actor.wait(step_s)
    actor.wait(actor.pick(actor.sample_uniform(0, 0.4), actor.sample_uniform(0.3, 2.5)))
    actor.move(1.0, **{ankle: actor.get_ankle_position(side)})
    actor.move_to_rest()


def perform_exercising(actor: Actor, side: str) -> None:
    """Curl weights, spread the arms, shrug or stretch."""
    sides, goal = actor.pick(
        (SIDES, actor.sample_box((0, 5, 130, -10), (30, 15, 165, 10))),
        (SIDES, actor.sample_box((0, 60, 0, 60), (30, 110, 30, 120))),
        (SIDES, actor.sample_box((-5, 10, 50, 30), (10, 30, 80, 80))),
        (SIDES, actor.sample_box((40, 90, 60, 120), (70, 130, 90, 160))),
        ((side,), actor.sample_box((-45, 5, -30, 0), (40, 40, 60, 50))),
    )
    for _ in actor.sample_range(1, 3):
        seconds = actor.sample_duration(0.75, 1.5)
        actor.move_and_wait(seconds, **make_arm_goals(sides, goal))
        actor.wait(actor.sample_uniform(0, 0.5))
        actor.move_and_wait(seconds, **actor.make_rest_goals())
