"""Hand motion at home, at work and in shops. All of it is `idle`."""

import numpy as np
from numpy.typing import ArrayLike

from actrec_ros.simulation.actor import Actor, get_opposite_side, make_arm_goals
from actrec_ros.simulation.figure import SIDE_SIGNS, polar_to_cartesian
from actrec_ros.skeleton.joints import SIDES

# Ranges of wrist positions: forward, outward and up from the neck.
_TABLE_BOX = (0.2, -0.05, -0.5), (0.5, 0.45, -0.22)
_MOUTH_BOX = (0.1, -0.02, -0.1), (0.24, 0.12, 0.1)
_HEAD_BOXES = (
    _MOUTH_BOX,
    _MOUTH_BOX,
    ((0.0, 0.07, -0.05), (0.14, 0.17, 0.13)),  # an ear
    ((0.0, 0.07, -0.05), (0.14, 0.17, 0.13)),
    ((0.12, 0.0, 0.05), (0.27, 0.16, 0.24)),  # the eyes, or a bottle that is tipped up
    ((-0.1, 0.03, 0.12), (0.12, 0.17, 0.27)),  # the hair
    ((-0.12, 0.04, -0.03), (0.0, 0.14, 0.12)),  # the nape
    ((0.08, -0.18, -0.15), (0.16, 0.05, 0.0)),  # the collar, or the other shoulder
)
_RESTING_ARM_BOXES = (
    ((0, 5, 65, -25), (30, 20, 115, 10)),  # holding something, or on a table
    ((-30, 25, 10, -35), (-15, 45, 35, -15)),  # on the hip
    ((-25, 5, -30, -45), (-10, 15, -10, -20)),  # behind the back
    ((5, 0, 40, -80), (25, 12, 65, -60)),  # across the belly
    ((10, 15, 20, 10), (45, 50, 70, 60)),  # on a rail or an arm rest
)


def perform_hand_to_head(actor: Actor, side: str) -> None:
    """Telephone, drink, brush teeth or hair, or put on glasses, with the elbow low or high."""
    if actor.pick(True, False, False):
        actor.trace((side,), [actor.sample_box(*_TABLE_BOX)], actor.sample_duration(0.5, 1.0))
    sides = actor.pick(*[(side,)] * 4, SIDES)
    box = actor.pick(*_HEAD_BOXES)
    elbow = actor.sample_box((0.1, 0.1, -1), (1, 1.6, -0.1))
    seconds = actor.sample_duration(0.45, 1.3)
    for _ in actor.sample_range(1, 2):
        wrist = actor.sample_box(*box)
        actor.move(seconds, trunk=actor.random.normal((0, 0, 0), (7, 3, 8)))
        for arm in sides:
            actor.move_wrist(arm, wrist, seconds, elbow)
        actor.wait(seconds)
        if actor.pick(True, False):
            _trace_ellipse(
                actor,
                sides,
                wrist,
                actor.sample_uniform(0.01, 0.04),
                actor.sample_duration(0.12, 0.4),
            )
        actor.wait(actor.pick(actor.sample_uniform(0, 0.6), actor.sample_uniform(0.3, 3)))
    actor.move_to_rest()


def perform_eating(actor: Actor, side: str) -> None:
    """Go between a plate and the mouth."""
    plate = actor.sample_box(*_TABLE_BOX)
    actor.move_wrist(get_opposite_side(side), actor.sample_box(*_TABLE_BOX), 1.0)
    for _ in actor.sample_range(1, 3):
        seconds = actor.sample_duration(0.6, 1.2)
        actor.move(seconds, trunk=(actor.sample_uniform(0, 25), 0, 0))
        actor.trace((side,), [actor.random.normal(plate, 0.04)], seconds)
        actor.wait(actor.sample_uniform(0.2, 1.2))
        actor.trace((side,), [actor.sample_box(*_MOUTH_BOX)], actor.sample_duration(0.55, 1.2))
        actor.wait(actor.sample_uniform(0.2, 1.2))
    actor.move_to_rest()


def perform_fetching(actor: Actor, side: str) -> None:
    """Take things from a shelf at any height, look at them, and put them back or in a basket."""
    sides = actor.pick(*[(side,)] * 3, SIDES)
    near_box = ((0.15, 0, -0.45), (0.35, 0.25, -0.1))
    if actor.pick(True, False):
        actor.trace(
            actor.pick(sides, SIDES), [actor.sample_box(*near_box)], actor.sample_duration(0.5, 1.0)
        )
    for _ in actor.sample_range(1, 3):
        level, rise = polar_to_cartesian(
            actor.sample_uniform(0.42, 0.6), actor.sample_uniform(-45, 42)
        )
        ahead, outward = polar_to_cartesian(
            level, actor.sample_uniform(-20, 80 if len(sides) == 1 else 10)
        )
        seconds = actor.sample_duration(0.5, 1.2)
        trunk = (
            actor.sample_uniform(0, 30) * (rise < 0.15),
            0,
            -SIDE_SIGNS[side] * actor.sample_uniform(-15, 25),
        )
        actor.move(1.4 * seconds, trunk=trunk)
        actor.trace(sides, [(ahead, 0.18 + outward, rise)], seconds)
        actor.wait(actor.sample_uniform(0.1, 0.9))
        seconds = actor.sample_duration(0.55, 1.2)
        actor.move(seconds, trunk=(actor.sample_uniform(0, 10), 0, 0))
        actor.trace(sides, [actor.sample_box(*near_box)], seconds)
        actor.wait(actor.sample_uniform(0.1, 1.5))
    actor.move_to_rest()


def perform_working(actor: Actor, side: str) -> None:
    """Stir, chop, wipe, iron or type at a table."""
    actor.move(1.0, trunk=(actor.sample_uniform(0, 30), 0, actor.sample_uniform(-15, 15)))
    if actor.pick(True, True, False):
        actor.move_wrist(get_opposite_side(side), actor.sample_box(*_TABLE_BOX), 1.0)
    for _ in actor.sample_range(1, 2):
        actor.trace(
            (side,), [wrist := actor.sample_box(*_TABLE_BOX)], actor.sample_duration(0.5, 1.0)
        )
        size = actor.sample_uniform(0.02, 0.14)
        _trace_ellipse(actor, (side,), wrist, size, actor.sample_duration(0.13, 0.35) + 1.5 * size)
    actor.move_to_rest(0, 1)


def perform_writing_on_a_board(actor: Actor, side: str) -> None:
    """Write lines on a wall, or work at something up there."""
    wrist = actor.sample_box((0.3, 0.0, -0.15), (0.5, 0.3, 0.28))
    actor.trace((side,), [wrist], actor.sample_duration(0.6, 1.2))
    drift = np.linspace(0, actor.sample_box((0, -0.2, -0.15), (0, 0.25, 0.03)), 20)
    line = wrist + drift + actor.random.normal(0, actor.sample_uniform(0.005, 0.03), drift.shape)
    actor.trace((side,), line[: actor.random.integers(6, 20)], actor.sample_duration(0.15, 0.35))
    actor.move_to_rest(0, 0.5)


def perform_working_overhead(actor: Actor, side: str) -> None:
    """Write high on a board, or feel along a top shelf: strokes of no set rhythm or direction."""
    wrist = actor.sample_box((0.24, 0.05, 0.1), (0.45, 0.48, 0.5))
    size = actor.sample_uniform(0.015, 0.06)
    seconds = actor.sample_duration(0.7, 1.4)
    actor.move(
        seconds,
        trunk=actor.sample_box((0, -10, -25), (12, 10, 25)),
    )
    actor.wait(actor.move_wrist(side, wrist, seconds, (0.2, actor.sample_uniform(0.3, 2), -1)))
    for _ in actor.sample_range(6, 20):
        actor.trace((side,), [actor.random.normal(wrist, size)], actor.sample_duration(0.15, 0.6))
        actor.wait(actor.pick(0, 0, actor.sample_uniform(0, 0.4)))
    actor.move_to_rest(0, 0.5)


def perform_fiddling(actor: Actor, side: str) -> None:
    """Handle one object with both hands: a lid, a watch, a book or a telephone."""
    object_position = actor.sample_box((0.15, -0.03, -0.42), (0.38, 0.1, -0.05))
    seconds = actor.sample_duration(0.55, 1.2)
    size = actor.sample_uniform(0.01, 0.05)
    actor.move_wrist(side, object_position, seconds, (0, actor.sample_uniform(0.3, 2.5), -1))
    actor.wait(actor.sample_uniform(0, 0.6))
    if actor.pick(True, True, False):
        actor.move_wrist(
            get_opposite_side(side), actor.random.normal(object_position, 0.04), seconds
        )
    actor.wait(seconds)
    if actor.pick(True, False, False):
        _trace_ellipse(actor, (side,), object_position, size, actor.sample_duration(0.15, 0.45))
    for _ in actor.sample_range(0, 9):
        arm = actor.pick(*SIDES)
        if actor.pose[f"{arm}_grip"].any():
            actor.trace(
                (arm,),
                [actor.random.normal(object_position, size)],
                actor.sample_duration(0.15, 0.6),
            )
    actor.move_to_rest(0.1, 1.5)


def perform_shaking_hands(actor: Actor, side: str) -> None:
    """Offer a hand, and shake."""
    wrist = actor.sample_box((0.3, 0.0, -0.42), (0.55, 0.2, -0.15))
    seconds = actor.sample_duration(0.45, 1.0)
    actor.move(seconds, trunk=(actor.sample_uniform(0, 18), 0, 0))
    actor.trace((side,), [wrist], seconds)
    shake = np.array([0, 0, actor.sample_uniform(0.01, 0.07)])
    actor.trace(
        (side,),
        [wrist + shake, wrist - shake] * actor.pick(2, 3, 5),
        actor.sample_duration(0.13, 0.3),
    )
    actor.move_to_rest()


def perform_showing(actor: Actor, side: str) -> None:
    """Point briskly or slowly, straight or from a bent arm, and perhaps at something else next."""
    if actor.pick(True, False, False):
        actor.move_and_wait(
            actor.sample_duration(0.3, 0.6),
            **make_arm_goals((side,), actor.sample_box((0, 5, 90, -9), (40, 20, 150, 9))),
        )
    for _ in range(actor.pick(1, 1, 2)):
        elevation = actor.sample_uniform(45, 125)
        outward = actor.sample_uniform(-25, 95)
        bend = actor.sample_uniform(0, 18)
        arm = np.append(
            polar_to_cartesian(elevation - bend, outward),
            polar_to_cartesian(elevation + bend, outward),
        )
        trunk = actor.sample_uniform(-3, 10), 0, SIDE_SIGNS[side] * actor.sample_uniform(-20, 20)
        actor.move_and_wait(
            actor.sample_duration(0.35, 1.0), trunk=trunk, **make_arm_goals((side,), arm)
        )
        actor.wait(actor.sample_uniform(0.6, 2.5))
    actor.move_and_wait(actor.sample_duration(0.45, 1.2), **actor.make_rest_goals())


def perform_rummaging(actor: Actor, side: str) -> None:
    """Move each hand on its own, anywhere below the face, as in dressing or tidying up."""
    for _ in actor.sample_range(3, 9):
        seconds = actor.sample_duration(0.45, 1.1)
        for arm in actor.pick(SIDES, (side,), (get_opposite_side(side),)):
            actor.move_wrist(arm, actor.sample_box((-0.05, -0.1, -0.55), (0.5, 0.55, 0.0)), seconds)
        actor.move_and_wait(seconds, trunk=actor.random.normal((10, 0, 0), (12, 6, 18)))
        actor.wait(actor.pick(0, actor.sample_uniform(0, 0.8)))
    actor.move_to_rest()


def perform_resting_arms(actor: Actor, side: str) -> None:
    """Change the arms' rest pose, which persists through the motions that follow."""
    box = actor.pick(*_RESTING_ARM_BOXES)
    actor.resting_arms = {arm: actor.sample_box(*box) for arm in actor.pick((), (side,), SIDES)}
    actor.move_to_rest()


def perform_bowing(actor: Actor, side: str) -> None:
    """Bow, or lean far over."""
    lean = actor.sample_uniform(20, 85 if actor.seat_height is None else 60)
    hips = actor.pose["hips"] - np.array([0.002, 0, 0.0005]) * lean * (actor.seat_height is None)
    hands = actor.sample_box((-25, 5, -20, -10), (25, 15, 50, 10))
    trunk = lean, actor.sample_uniform(-12, 12), 0
    actor.move_and_wait(
        actor.sample_duration(0.5, 1.3), hips=hips, trunk=trunk, **make_arm_goals(SIDES, hands)
    )
    actor.wait(actor.sample_uniform(0, 1.2))
    actor.move_and_wait(actor.sample_duration(0.5, 1.3), **actor.make_rest_goals())


def _trace_ellipse(
    actor: Actor, sides: tuple[str, ...], centre: ArrayLike, size: float, half_cycle_s: float
) -> None:
    """Move the wrists repeatedly round an ellipse of random eccentricity and orientation."""
    axes = actor.random.normal(0, size / 1.5, (2, 3)) * [[1], [actor.sample_uniform(0, 1)]]
    cycle = np.add(centre, np.vstack([axes, -axes]))
    actor.trace(sides, np.tile(cycle, (len(actor.sample_range(2, 6)), 1)), half_cycle_s / 2)
