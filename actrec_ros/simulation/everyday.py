"""Everyday motion that signals nothing. All of it is `idle`."""

import numpy as np
from numpy.typing import ArrayLike

from actrec_ros.simulation.actor import Actor, get_opposite_side, make_arm_goals
from actrec_ros.simulation.figure import SIDE_SIGNS, polar_to_cartesian
from actrec_ros.skeleton.joints import SIDES


def perform_stillness(actor: Actor, side: str) -> None:
    """Stand or sit still, with one small change of posture."""
    actor.move_and_wait(actor.sample_uniform(1, 3), **actor.make_rest_goals())
    actor.wait(actor.sample_uniform(1, 4))


def perform_walking(actor: Actor, side: str, swinging_sides: tuple[str, ...] = SIDES) -> None:
    """Walk to one or two random positions."""
    for _ in range(actor.pick(1, 2)):
        goals = [
            actor.start_position
            + polar_to_cartesian(actor.roam_radius, actor.sample_uniform(0, 360))
            for _ in range(2)
        ]
        farthest_goal = max(goals, key=lambda goal: np.hypot(*(goal - actor.pose["position"])))
        perform_walk_to(
            actor,
            actor.size * (0.85 * farthest_goal + 0.15 * actor.start_position),
            side,
            swinging_sides,
        )


def perform_walk_to(
    actor: Actor, position_m: ArrayLike, side: str = "left", swinging_sides: tuple[str, ...] = SIDES
) -> None:
    """Turn towards the room position `position_m` and walk there."""
    goal = np.divide(position_m, actor.size)
    stride = actor.sample_uniform(0.4, 0.85)
    step_s = actor.sample_duration(0.46, 0.75)
    swing = actor.sample_uniform(6, 26)
    while (distance := float(np.hypot(*(goal - actor.pose["position"])))) > 0.15:
        offset_x, offset_y = goal - actor.pose["position"]
        bearing = (
            np.degrees(np.arctan2(offset_y, offset_x)) - actor.pose["heading"][0] + 180
        ) % 360 - 180
        turning = float(np.clip(bearing, -55, 55))
        length = min(stride, distance) * max(np.cos(np.radians(bearing - turning)), 0) ** 4
        length *= 1 - abs(turning) / 110
        for arm in swinging_sides:
            forward = swing * length / stride * (-1 if arm == side else 1)
            actor.move(
                1.3 * step_s, 0, **make_arm_goals((arm,), (forward - 3, 8, 1.4 * forward + 18, 4))
            )
        perform_step(actor, side, length, turning, step_s)
        side = get_opposite_side(side)
    finish_walk(actor, side, step_s, swinging_sides)


def perform_turning(actor: Actor, side: str) -> None:
    """Turn in place."""
    step_s = actor.sample_duration(0.45, 0.65)
    degrees = SIDE_SIGNS[side] * actor.sample_uniform(25, 60)
    for _ in range(actor.pick(1, 2, 3)):
        perform_step(actor, side, 0.0, degrees, step_s)
        side = get_opposite_side(side)
    finish_walk(actor, side, step_s, SIDES)


def perform_carrying(actor: Actor, side: str) -> None:
    """Walk with a box in both arms or a cup in one hand."""
    holding_sides = actor.pick(SIDES, (side,))
    grip = actor.random.uniform((0, 5, 65, -20), (35, 18, 110, 5))
    actor.move_and_wait(actor.sample_duration(0.7, 1.3), **make_arm_goals(holding_sides, grip))
    perform_walking(actor, side, tuple(arm for arm in SIDES if arm not in holding_sides))
    actor.move_to_rest(0.1, 1)


def perform_pointing(actor: Actor, side: str) -> None:
    """Point at something no higher than the head."""
    elevation = actor.sample_uniform(50, 100)
    outward = actor.sample_uniform(-15, 85)
    arm = np.append(
        polar_to_cartesian(elevation - actor.sample_uniform(3, 25), outward),
        polar_to_cartesian(elevation, outward),
    )
    actor.move_and_wait(actor.sample_duration(0.7, 1.3), **make_arm_goals((side,), arm))
    actor.move_to_rest(0.6, 3)


def perform_touching_face(actor: Actor, side: str) -> None:
    """Rub the chin, nose or eye, or hold a telephone to the ear."""
    wrist = actor.random.uniform((0.08, 0.0, -0.06), (0.17, 0.11, 0.09))
    _move_hand_to_head(actor, side, wrist, (0.4, actor.sample_uniform(0.1, 0.6), -1), 0.012)


def perform_scratching_head(actor: Actor, side: str) -> None:
    """Scratch the side, top or back of the head."""
    wrist = actor.random.uniform((-0.08, 0.08, 0.06), (0.08, 0.15, 0.24))
    _move_hand_to_head(
        actor,
        side,
        wrist,
        (actor.sample_uniform(0.3, 1), actor.sample_uniform(0.4, 1), -0.3),
        0.018,
    )


def perform_drinking(actor: Actor, side: str) -> None:
    """Lift a cup and sip."""
    held = make_arm_goals((side,), actor.random.uniform((0, 5, 80, -25), (20, 15, 105, 0)))
    actor.move_and_wait(actor.sample_duration(0.7, 1.1), **held)
    actor.wait(actor.sample_uniform(0, 1))
    sip = actor.proportions.solve_arm_angles(
        (0.2, 0.07, actor.sample_uniform(-0.08, 0.03)), (0.3, 0.4, -1)
    )
    actor.move_and_wait(
        actor.sample_duration(0.8, 1.3),
        trunk=(actor.sample_uniform(-8, 0), 0, 0),
        **make_arm_goals((side,), sip),
    )
    actor.wait(actor.sample_uniform(0.6, 2.5))
    actor.move_and_wait(actor.sample_duration(0.8, 1.2), **held)
    actor.move_to_rest(0.1, 1)


def perform_reaching(actor: Actor, side: str) -> None:
    """Take something from a table or a shelf at the chest's height."""
    elevation = actor.sample_uniform(35, 85)
    outward = actor.sample_uniform(-10, 55)
    arm = np.append(
        polar_to_cartesian(elevation, outward),
        polar_to_cartesian(elevation + actor.sample_uniform(8, 30), outward),
    )
    trunk = (actor.sample_uniform(5, 28), 0, -SIDE_SIGNS[side] * actor.sample_uniform(0, 15))
    actor.move_and_wait(
        actor.sample_duration(0.85, 1.5),
        trunk=trunk,
        **make_arm_goals(actor.pick((side,), (side,), SIDES), arm),
    )
    actor.move_to_rest(0.2, 1.2)


def perform_folding_arms(actor: Actor, side: str) -> None:
    """Cross the arms over the chest."""
    for arm, drop in ((side, 0.26), (get_opposite_side(side), 0.31)):
        folded = actor.proportions.solve_arm_angles((0.17, -0.06, -drop), (0.3, 0.5, -1))
        actor.move(actor.sample_duration(0.8, 1.3), 0, **make_arm_goals((arm,), folded))
    actor.move_to_rest(2.5, 6)


def perform_hands_on_hips(actor: Actor, side: str) -> None:
    """Rest one hand or both on the hips."""
    arm_angles = actor.proportions.solve_arm_angles(
        (0.03, 0.19, actor.sample_uniform(-0.46, -0.38)), (-0.4, 1, 0)
    )
    actor.move_and_wait(
        actor.sample_duration(0.6, 1.2),
        **make_arm_goals(actor.pick(SIDES, SIDES, (side,)), arm_angles),
    )
    actor.move_to_rest(1.5, 5)


def perform_talking(actor: Actor, side: str) -> None:
    """Gesture before the chest while speaking."""
    sides = actor.pick(SIDES, (side,))
    for _ in range(actor.random.integers(4, 12)):
        seconds = actor.sample_duration(0.45, 0.95)
        for arm in sides:
            arm_angles = actor.random.uniform((-5, 5, 55, -25), (28, 25, 120, 45))
            actor.move(seconds, actor.sample_uniform(0, 0.15), **make_arm_goals((arm,), arm_angles))
        actor.move_and_wait(seconds, trunk=actor.random.normal((3, 0, 0), (2, 1.5, 6)))
        actor.wait(actor.pick(0, actor.sample_uniform(0, 0.6)))
    actor.move_to_rest(0, 0.3)


def perform_shifting_weight(actor: Actor, side: str) -> None:
    """Lean from one side to the other and look about."""
    centre = actor.make_rest_goals()["hips"]
    for _ in range(actor.pick(1, 2, 3)):
        shift = SIDE_SIGNS[side] * actor.sample_uniform(0.03, 0.09)
        hips = np.add(centre, (0, shift, -0.008)) if actor.seat_height is None else centre
        trunk = (actor.sample_uniform(-4, 14), 70 * shift, actor.sample_uniform(-35, 35))
        actor.move_and_wait(actor.sample_duration(0.7, 1.6), hips=hips, trunk=trunk)
        actor.wait(actor.sample_uniform(0.2, 1.5))
        side = get_opposite_side(side)
    actor.move_to_rest(0, 0.3)


def perform_picking_up(actor: Actor, side: str) -> None:
    """Bend at the waist, with the knees nearly straight, for something low."""
    actor.move_and_wait(
        actor.sample_duration(0.9, 1.5),
        hips=(
            -actor.sample_uniform(0.08, 0.18),
            0,
            actor.proportions.hip_height - actor.sample_uniform(0.03, 0.12),
        ),
        trunk=(actor.sample_uniform(55, 95), 0, -SIDE_SIGNS[side] * actor.sample_uniform(0, 15)),
        **make_arm_goals(actor.pick(SIDES, (side,)), (15, 3, 22, 0)),
    )
    actor.move_to_rest(0.2, 1.2)


def _move_hand_to_head(
    actor: Actor, side: str, wrist: ArrayLike, elbow: ArrayLike, jitter_m: float
) -> None:
    """Move a wrist to a position near the head, jitter it, and lower it."""
    actor.move_and_wait(
        actor.sample_duration(0.7, 1.3),
        **make_arm_goals((side,), actor.proportions.solve_arm_angles(wrist, elbow)),
    )
    for _ in range(actor.random.integers(1, 9)):
        nearby = actor.proportions.solve_arm_angles(
            np.add(wrist, actor.random.normal(0, jitter_m, 3)), elbow
        )
        # Near the vertical, a small displacement of the wrist can be a large change of angle.
        held = actor.pose[f"{side}_arm"]
        actor.move_and_wait(
            actor.sample_duration(0.18, 0.4),
            **make_arm_goals((side,), np.clip(nearby, held - 6, held + 6)),
        )
    actor.move_to_rest(0, 1.5)


def perform_step(actor: Actor, side: str, length: float, degrees: float, step_s: float) -> None:
    """Take one step. The body's moves last two steps and overlap, which makes its speed even."""
    heading = actor.pose["heading"] + degrees
    position = actor.pose["position"] + polar_to_cartesian(length, heading[0])
    actor.move(2 * step_s, -0.25 * step_s, position=position, heading=heading)
    standing_height = actor.proportions.hip_height
    actor.move(0.6 * step_s, hips=(0, -SIDE_SIGNS[side] * 0.02, standing_height - 0.005))
    actor.move(0.6 * step_s, 0.5 * step_s, hips=(0, 0, standing_height - 0.07 * length))
    ankle = f"{side}_ankle"
    lift = np.array([0, 0, 0.04 + actor.sample_uniform(0.08, 0.25) * length])
    actor.move(0.5 * step_s, -0.1 * step_s, **{ankle: actor.pose[ankle] + lift})
    actor.move(
        1.1 * step_s,
        -0.05 * step_s,
        **{ankle: actor.get_ankle_position(side, 0.15 * length) + lift},
    )
    actor.move(0.7 * step_s, 0.25 * step_s, **{ankle: actor.pose[ankle] - lift})
    actor.wait(step_s)


def finish_walk(actor: Actor, side: str, step_s: float, resting_sides: tuple[str, ...]) -> None:
    """Bring the feet together, and the arms of `resting_sides` to rest."""
    perform_step(actor, side, 0.0, 0.0, step_s)
    actor.move(
        0.4,
        0,
        **{f"{get_opposite_side(side)}_ankle": actor.get_ankle_position(get_opposite_side(side))},
    )
    actor.move_and_wait(0.5, **actor.make_rest_goals(resting_sides))
