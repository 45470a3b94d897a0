"""The eight whole-body actions, each in a random style. `side` is the limb that leads."""

import numpy as np
from numpy.typing import ArrayLike

from actrec_ros.core.events import IGNORE
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.simulation.actor import Actor, get_opposite_side, make_arm_goals
from actrec_ros.simulation.figure import SIDE_SIGNS, polar_to_cartesian
from actrec_ros.skeleton.joints import SIDES

_LABELLED_HOLD_S = 1.0


def perform_raise_hand(actor: Actor, side: str, hold_s: float | None = None) -> None:
    """Lift one hand to the shoulder's height or above, hold it there, and lower it."""
    start = actor.time
    hold_s = hold_s or 0.2 * 50 ** (actor.sample_uniform(0, 1) ** 1.5)
    outward = actor.sample_uniform(0, 90)
    upper_arm = actor.pick(
        actor.sample_uniform(130, 175), actor.sample_uniform(70, 135), actor.sample_uniform(12, 75)
    )
    if upper_arm > 130:
        forearm = polar_to_cartesian(min(upper_arm + actor.sample_uniform(0, 25), 182), outward)
    else:
        forearm = polar_to_cartesian(
            actor.sample_uniform(142, 182),
            actor.sample_uniform(-12, 25) + outward * actor.sample_uniform(0, 0.7),
        )
    seconds = actor.pick(actor.sample_duration(0.4, 0.9), actor.sample_duration(0.6, 1.9))
    raise_arms(actor, (side,), np.append(polar_to_cartesian(upper_arm, outward), forearm), seconds)
    actor.move(
        seconds, trunk=actor.pose["trunk"] + (0, SIDE_SIGNS[side] * actor.sample_uniform(0, 6), 0)
    )
    actor.wait(seconds)
    # The label outlasts the rise, because a wave begins with the same rise.
    peak_time = actor.time
    lowering_s = actor.sample_duration(0.6, 1.4)
    actor.wait(min(hold_s + 0.7 * lowering_s, _LABELLED_HOLD_S))
    actor.add_label("raise_hand", start, (side,))
    start = actor.time
    actor.time = peak_time + hold_s
    if hold_s > 2:
        actor.add_label(IGNORE, start)
    actor.move_and_wait(lowering_s, **actor.make_rest_goals((side,)))
    if hold_s <= 2:
        actor.add_label(IGNORE, start)


def perform_wave_hands(actor: Actor, side: str) -> None:
    """Wave one hand or both: from the elbow, low or beside the head, or widely overhead."""
    start = actor.time
    sides = actor.pick((side,), (side,), SIDES)
    elevation, upper_arm_swing, forearm_swing, half_cycle_s = actor.pick(
        (
            actor.sample_uniform(12, 60),
            actor.sample_uniform(0, 5),
            actor.sample_uniform(13, 35),
            actor.sample_duration(0.16, 0.33),
        ),
        (
            actor.sample_uniform(60, 110),
            actor.sample_uniform(0, 10),
            actor.sample_uniform(16, 42),
            actor.sample_duration(0.18, 0.42),
        ),
        (
            actor.sample_uniform(95, 150),
            actor.sample_uniform(5, 18),
            actor.sample_uniform(20, 45),
            actor.sample_duration(0.25, 0.5),
        ),
        (
            actor.sample_uniform(95, 145),
            actor.sample_uniform(18, 45),
            actor.sample_uniform(40, 65),
            actor.sample_duration(0.33, 0.75),
        ),
    )
    outward = actor.sample_uniform(30 if upper_arm_swing > 18 else 10, 88)
    min_elevation = min(elevation + 15, 125) if elevation > 60 else 125
    forearm = polar_to_cartesian(
        actor.sample_uniform(min_elevation, 178), outward * actor.sample_uniform(0.1, 1)
    )
    seconds = actor.sample_duration(0.35, 0.9)
    raise_arms(actor, sides, np.append(polar_to_cartesian(elevation, outward), forearm), seconds)
    actor.wait(actor.sample_uniform(0.35, 0.8) * seconds)
    swing_signs = {side: 1, get_opposite_side(side): actor.pick(1, 1, -1)}
    for stroke in range(actor.pick(2, 3, 3, 4, 5, 6, int(actor.random.integers(6, 17)))):
        swing = (
            (-1) ** stroke
            * actor.sample_uniform(0.85, 1.15)
            * np.array([upper_arm_swing, forearm_swing])
        )
        seconds = half_cycle_s * actor.sample_uniform(0.92, 1.08)
        actor.move(
            1.35 * seconds,
            0,
            **{f"{limb_side}_swing": swing_signs[limb_side] * swing for limb_side in sides},
        )
        actor.wait(seconds)
    peak_time = actor.time
    lowering_s = actor.sample_duration(0.4, 1.1)
    actor.wait(0.8 * lowering_s)
    actor.add_label("wave_hands", start, sides)
    start = actor.time
    actor.time = peak_time
    actor.move_and_wait(lowering_s, **actor.make_rest_goals())
    actor.add_label(IGNORE, start)


def perform_punch(actor: Actor, side: str) -> None:
    """Throw one punch or a flurry, from a guard, the hip or hanging arms."""
    guard = actor.pick(
        actor.random.uniform((10, 5, 130, -35), (40, 20, 155, -5)),
        actor.random.uniform((-40, 8, 75, -10), (-5, 25, 115, 5)),
    )
    count = actor.pick(1, 1, 1, 2, 3, 5)
    guard_sides = SIDES if count > 1 else actor.pick((side,), SIDES)
    stance = actor.pose["hips"] - (
        0,
        0,
        actor.sample_uniform(0, 0.06) * (actor.seat_height is None),
    )
    actor.move_and_wait(
        actor.sample_duration(0.4, 0.7), hips=stance, **make_arm_goals(guard_sides, guard)
    )
    actor.wait(actor.pick(0, actor.sample_uniform(0, 0.6)))
    start = actor.time
    used_sides = set()
    alternates = actor.pick(True, True, False)
    for _ in range(count):
        twist = actor.sample_uniform(8, 40)
        elevation = actor.sample_uniform(72, 102)
        outward = twist + actor.sample_uniform(
            -18, 10
        )  # The arm turns with the chest, yet aims ahead.
        bend = actor.sample_uniform(0, 14)
        straight = np.append(
            polar_to_cartesian(elevation - bend, outward + bend),
            polar_to_cartesian(elevation, outward),
        )
        trunk = (actor.sample_uniform(2, 15), 0, -SIDE_SIGNS[side] * twist)
        actor.move_and_wait(
            actor.sample_duration(0.22, 0.42), trunk=trunk, **make_arm_goals((side,), straight)
        )
        actor.wait(actor.sample_uniform(0.02, 0.14))
        actor.move_and_wait(
            actor.sample_duration(0.28, 0.5), trunk=(3, 0, 0), **make_arm_goals((side,), guard)
        )
        used_sides.add(side)
        side = get_opposite_side(side) if alternates else side
    actor.add_label("punch", start, tuple(used_sides))
    perform_recovery(actor, actor.sample_duration(0.5, 1.0))


def perform_kick(actor: Actor, side: str) -> None:
    """Kick low or high, to the front or the side, with a snap of the knee or a straight leg."""
    start = actor.time
    sign = SIDE_SIGNS[side]
    ankle = f"{side}_ankle"
    elevation = actor.pick(actor.sample_uniform(35, 65), actor.sample_uniform(50, 105))
    outward = actor.pick(
        actor.sample_uniform(-10, 20), actor.sample_uniform(-10, 20), actor.sample_uniform(55, 95)
    )
    ahead, aside = polar_to_cartesian(1, outward)

    def make_foot_goal(degrees: float, stretch: float) -> dict[str, FloatArray]:
        length = 2 * actor.proportions.leg_bone
        angle = np.radians(degrees)
        out = stretch * length * np.sin(angle)
        up = length * (1 - stretch * np.cos(angle))
        return {ankle: actor.get_ankle_position(side, out * ahead, out * aside, max(up, 0.03))}

    balance_poses: tuple[ArrayLike, ...] = (
        actor.sample_resting_arm(),
        (25, 15, 135, -20),
        (5, 35, 35, 40),
        (-15, 20, 60, 9),
    )
    balance = actor.pick(*balance_poses)
    if actor.pick(True, True, False):
        perform_straight_leg_kick(actor, side, make_foot_goal(actor.sample_uniform(38, 80), 1.05))
        return
    hips = (
        0,
        -sign * 0.7 * actor.stance_width,
        actor.proportions.hip_height - actor.sample_uniform(0.01, 0.04),
    )
    actor.move(actor.sample_duration(0.4, 0.6), hips=hips, **make_arm_goals(SIDES, balance))
    actor.wait(0.15)
    chamber = make_foot_goal(0.45 * elevation, actor.sample_uniform(0.5, 0.75))
    wind_up = actor.pick(
        chamber,
        make_foot_goal(actor.sample_uniform(-25, -5), 0.88),
        make_foot_goal(0.4 * elevation, 1.0),
    )
    actor.move_and_wait(0.8 * actor.sample_duration(0.3, 0.45), **wind_up)
    actor.wait(-0.07)
    lean = actor.sample_uniform(0.05, 0.3) * elevation
    seconds = actor.sample_duration(0.25, 0.45)
    actor.move(1.5 * seconds, -0.1, trunk=(-0.6 * lean * ahead, sign * 1.3 * lean * aside, 0))
    actor.move_and_wait(seconds, **make_foot_goal(elevation, 1.08))
    actor.move(2 * seconds, trunk=(2, 0, 0))
    actor.move_and_wait(1.2 * seconds, **actor.pick(chamber, make_foot_goal(0.4 * elevation, 1.0)))
    actor.wait(-0.12)
    actor.move_and_wait(actor.sample_duration(0.35, 0.5), **{ankle: actor.get_ankle_position(side)})
    actor.add_label("kick", start, (side,))
    perform_recovery(actor, actor.sample_duration(0.5, 0.9))


def perform_straight_leg_kick(
    actor: Actor, side: str, goal: dict[str, FloatArray], back_deg: float = 8, aside_deg: float = 8
) -> None:
    """Swing a nearly straight leg to `goal` and back, leaning by up to the given degrees."""
    start = actor.time
    seconds = actor.sample_duration(0.3, 0.65)
    ankle = f"{side}_ankle"
    sway = actor.sample_uniform(0, 1) * np.array([-back_deg, SIDE_SIGNS[side] * aside_deg, 0])
    actor.move(
        seconds,
        trunk=sway,
        **make_arm_goals((actor.pick(*SIDES),), actor.sample_resting_arm() * 1.5),
    )
    lift = actor.pose[ankle] + (0, 0, actor.sample_uniform(0.02, 0.12))
    actor.move(0.6 * seconds, **{ankle: lift})
    actor.move_and_wait(seconds, **goal)
    actor.wait(actor.sample_uniform(0, 0.12))
    actor.move_and_wait(
        seconds * actor.sample_uniform(0.9, 1.4),
        **{ankle: actor.get_ankle_position(side)},
        **actor.make_rest_goals(),
    )
    actor.wait(0.1)
    actor.add_label("kick", start, (side,))


def perform_jump(actor: Actor, side: str) -> None:
    """Jump in place, once or several times."""
    start = actor.time
    standing_height = actor.proportions.hip_height
    flight_s = actor.sample_uniform(0.24, 0.5)
    dip = flight_s * actor.sample_uniform(0.25, 0.6)
    low_goals = {
        "hips": (-0.35 * dip, 0, standing_height - dip),
        "trunk": (dip * actor.sample_uniform(50, 140), 0, 0),
    }
    arm_swings: tuple[tuple[ArrayLike, ArrayLike], ...] = (
        (actor.sample_resting_arm(), actor.sample_resting_arm()),
        ((-30, 10, 10, 5), (25, 15, 100, 0)),
        ((-35, 10, -15, 5), np.array([1, 0.2, 1.15, 0.1]) * actor.sample_uniform(60, 150)),
    )
    back, up = actor.pick(*arm_swings)
    actor.move_and_wait(
        actor.sample_duration(0.35, 0.6), **low_goals, **make_arm_goals(SIDES, back)
    )
    for _ in range(actor.pick(1, 1, 1, 2, 4)):
        push_s = 0.2 + 0.7 * dip
        actor.move(push_s + 0.15, 0, **make_arm_goals(SIDES, up))
        actor.move(push_s, hips=(0, 0, standing_height + 0.07), trunk=(2, 0, 0))
        actor.schedule_flight(0.65 * push_s, flight_s)
        actor.wait(0.35 * push_s + flight_s)
        actor.move(push_s + 0.15, -0.15, **make_arm_goals(SIDES, back))
        actor.move_and_wait(push_s, **low_goals)
    actor.move_and_wait(actor.sample_duration(0.35, 0.6), **actor.make_rest_goals())
    actor.add_label("jump", start)


def perform_crouch(actor: Actor, side: str) -> None:
    """Bend the knees deeply, and come up at once or after a while."""
    start = actor.time
    height = actor.sample_uniform(0.27, 0.58)
    hands = actor.pick((10, 12, 25, 0), (25, 12, 75, -20), (75, 8, 88, 0), (20, 10, 130, -20))
    actor.move_and_wait(
        actor.sample_duration(0.7, 1.5),
        hips=(-actor.sample_uniform(0.06, 0.22), 0, height),
        trunk=(actor.sample_uniform(15, 48), 0, 0),
        **make_arm_goals(SIDES, hands),
    )
    is_held = actor.pick(True, False)
    actor.wait(0.3 if is_held else actor.sample_uniform(0.05, 0.4))
    if is_held:
        actor.add_label("crouch", start)
        actor.wait(actor.sample_uniform(1.5, 5))
    actor.move_and_wait(actor.sample_duration(0.8, 1.4), **actor.make_rest_goals())
    if not is_held:
        actor.add_label("crouch", start)


def perform_sit_down(actor: Actor, side: str) -> None:
    """Sit down on a seat just behind the feet."""
    start = actor.time
    seconds = actor.sample_duration(1.1, 1.9)
    actor.seat_height = actor.sample_uniform(0.46, 0.72)
    seated_goals = actor.make_rest_goals()
    actor.move(0.7 * seconds, 0, **_make_forward_lean_goals(actor))
    actor.move(seconds, 0.05, hips=seated_goals.pop("hips"))
    actor.wait(0.7 * seconds)
    actor.move_and_wait(0.65 * seconds, **seated_goals)
    actor.add_label("sit_down", start)


def perform_stand_up(actor: Actor, side: str) -> None:
    """Rise from the seat."""
    start = actor.time
    seconds = actor.sample_duration(0.9, 1.6)
    actor.move(0.65 * seconds, 0, **_make_forward_lean_goals(actor))
    actor.wait(0.3 * seconds)
    actor.move(0.7 * seconds, hips=(-0.08, 0, actor.pose["hips"][2] + 0.05))
    actor.seat_height = None
    actor.wait(0.25 * seconds)
    actor.move_and_wait(0.85 * seconds, **actor.make_rest_goals())
    actor.add_label("stand_up", start)


def _make_forward_lean_goals(actor: Actor) -> dict[str, FloatArray]:
    hands = actor.pick((5, 10, 20, 0), (5, 14, 45, -10), (-25, 20, 0, 12), (35, 8, 65, 0))
    goals = {
        "trunk": (actor.sample_uniform(8, 48), 0, actor.sample_uniform(-15, 15)),
        **make_arm_goals(SIDES, hands),
    }
    return {name: np.array(goal) for name, goal in goals.items()}


def raise_arms(actor: Actor, sides: tuple[str, ...], goal: FloatArray, seconds: float) -> None:
    """Schedule the arms to move to `goal`, with the elbow leading by a random fraction."""
    elbow_lead_fraction = actor.pick(0.0, actor.sample_uniform(0, 0.4))
    for side in sides:
        name = f"{side}_arm"
        actor.move(
            (1 - elbow_lead_fraction) * seconds,
            0,
            **{name: np.append(actor.pose[name][:2], goal[2:])},
        )
        actor.move(seconds, 0, **{name: goal + actor.random.normal(0, 2, 4)})


def perform_recovery(actor: Actor, seconds: float) -> None:
    """Return to the rest pose, labelled `ignore`: it is neither the action nor certainly idle."""
    start = actor.time
    actor.move_and_wait(seconds, **actor.make_rest_goals())
    actor.add_label(IGNORE, start)
