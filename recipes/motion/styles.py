"""The actions as untrained people do them: smaller, looser, and straight out of a walk."""

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.simulation import actions, everyday
from actrec_ros.simulation.actor import Actor, get_opposite_side, make_arm_goals
from actrec_ros.simulation.figure import SIDE_SIGNS, polar_to_cartesian
from actrec_ros.skeleton.joints import SIDES

# Hands on the thighs, the knees, the seat or arm rests, or held ahead.
_SUPPORT_ARM_ANGLES = (
    (5, 10, 20, 0),
    (15, 14, 45, -10),
    (-25, 20, -5, 12),
    (-25, 30, 50, 10),
    (45, 8, 70, 0),
)


def perform_boxing(actor: Actor, side: str) -> None:
    """Throw loose jabs, hooks or a swing, standing square or stepping in."""
    guard = actor.sample_box((0.08, 0.08, -0.3), (0.28, 0.25, 0.03))
    count = actor.pick(1, 1, 1, 2, 2, 4, 6)
    hook = actor.pick(0, 0, actor.sample_uniform(0.1, 0.35))
    guard_sides = SIDES if count > 1 else actor.pick((side,), SIDES)
    actor.trace(guard_sides, [guard], actor.sample_duration(0.3, 0.6))
    actor.wait(actor.pick(0, actor.sample_uniform(0, 0.5)))
    start = actor.time
    used_sides = set()
    alternates = actor.pick(True, True, False)
    foot = actor.pick(*SIDES)
    aim = actor.pick(0, 0, actor.sample_uniform(-10, 75) * (count == 1))
    lunge = actor.pick(0, 0, actor.sample_uniform(0.1, 0.35)) * (actor.seat_height is None)
    hold_s = actor.sample_uniform(0, 0.35 if count == 1 else 0.1)
    hips = actor.pose["hips"] + (lunge, 0, -0.2 * lunge)
    actor.move(0.5, hips=hips, **{f"{foot}_ankle": actor.get_ankle_position(foot, 1.7 * lunge)})
    for _ in range(count):
        twist = SIDE_SIGNS[side] * actor.sample_uniform(3, 40)
        out_s = actor.sample_duration(0.18, 0.36)
        if hook:
            actor.move(1.5 * out_s, trunk=(0, 0, twist / 2))
            actor.trace(
                (side,), [(actor.sample_uniform(-0.15, 0.2), 0.2 + hook, guard[2])], 1.2 * out_s
            )
        ahead, outward = polar_to_cartesian(
            actor.sample_uniform(0.47, 0.62), aim + 0.8 * abs(twist)
        )
        target = ahead, 0.15 + outward, actor.sample_uniform(-0.15, 0.18)
        actor.move(out_s, trunk=(actor.sample_uniform(0, 12) + 40 * lunge, 0, -twist))
        actor.wait(actor.move_wrist(side, target, out_s, (0, 0.4 + 5 * hook, -1)) + hold_s)
        back_s = actor.sample_duration(0.25, 0.5)
        actor.move(back_s, trunk=(3, 0, 0))
        actor.wait(actor.move_wrist(side, guard, back_s) * actor.sample_uniform(0.5, 1.1))
        used_sides.add(side)
        side = get_opposite_side(side) if alternates else side
    actor.add_label("punch", start, tuple(used_sides))
    actor.move(0.6, **{f"{foot}_ankle": actor.get_ankle_position(foot)})
    actions.perform_recovery(actor, actor.sample_duration(0.5, 1.0))


def perform_jab(actor: Actor, side: str) -> None:
    """Punch once from hanging arms, ahead or to the side, with hardly a turn of the trunk."""
    aim = actor.pick(
        actor.sample_uniform(-15, 20), actor.sample_uniform(-15, 20), actor.sample_uniform(50, 95)
    )
    chamber = actor.sample_box((0.04, 0.1, -0.28), (0.24, 0.32, 0.03))
    seconds = actor.sample_duration(0.35, 0.8)
    elbow = -0.3, actor.sample_uniform(0.3, 0.8 + aim / 50), -1
    for arm in actor.pick((side,), (side,), (side,), SIDES):
        actor.move_wrist(arm, chamber, seconds, elbow)
    actor.wait(0.5 * seconds)
    start = actor.time
    actor.wait(0.4 * seconds + actor.pick(0, actor.sample_uniform(0, 0.3)))
    level, rise = polar_to_cartesian(actor.sample_uniform(0.5, 0.62), actor.sample_uniform(-10, 28))
    ahead, outward = polar_to_cartesian(level, aim)
    twist = -SIDE_SIGNS[side] * actor.sample_uniform(-5, 18) * (1 - aim / 60)
    seconds = actor.sample_duration(0.2, 0.42)
    actor.move(seconds, trunk=(actor.sample_uniform(0, 8), 0, twist))
    actor.move_wrist(side, (ahead, 0.18 + outward, rise - 0.04), seconds)
    actor.wait(seconds + actor.sample_uniform(0, 0.32))
    if actor.pick(True, False):
        actor.wait(0.7 * actor.move_wrist(side, chamber, actor.sample_duration(0.3, 0.6)))
    seconds = actor.sample_duration(0.5, 1.0)
    actor.move(seconds, **actor.make_rest_goals())
    actor.wait(0.45 * seconds)
    actor.add_label("punch", start, (side,))
    actions.perform_recovery(actor, 0.6 * seconds)


def perform_lunge_punch(actor: Actor, side: str) -> None:
    """Throw the whole body into one punch, and stay stretched out for a moment."""
    start = actor.time
    foot = actor.pick(*SIDES)
    lunge = actor.sample_uniform(0.12, 0.45)
    twist = SIDE_SIGNS[side] * actor.sample_uniform(15, 55)
    seconds = actor.sample_duration(0.3, 0.6)
    actor.move(
        seconds,
        trunk=(0, 0, twist * actor.sample_uniform(0, 0.6)),
    )
    guard = actor.sample_box((-0.15, 0.15, -0.35), (0.22, 0.35, 0.05))
    actor.trace(actor.pick((side,), SIDES), [guard], seconds)
    seconds = actor.sample_duration(0.22, 0.45)
    lean = actor.sample_uniform(8, 35)
    hips = lunge, 0, actor.proportions.hip_height - actor.sample_uniform(0.1, 0.35) * lunge
    actor.move(1.6 * seconds, -0.15, hips=hips, trunk=(lean, 0, -twist))
    actor.move(
        1.4 * seconds, -0.2, **{f"{foot}_ankle": actor.get_ankle_position(foot, 1.7 * lunge)}
    )
    ahead, outward = polar_to_cartesian(0.6, abs(twist) * actor.sample_uniform(0.3, 1))
    actor.wait(
        actor.move_wrist(
            side, (ahead, 0.18 + outward, lean / 100 + actor.sample_uniform(-0.1, 0.1)), seconds
        )
    )
    actor.wait(0.3)
    actor.add_label("punch", start, (side,))
    actor.wait(actor.sample_uniform(-0.25, 0.4))
    actor.move(0.8, **{f"{foot}_ankle": actor.get_ankle_position(foot)})
    actions.perform_recovery(actor, actor.sample_duration(0.5, 1.1))


def perform_kick_stepping(actor: Actor, side: str) -> None:
    """Take a step, and kick with the other leg."""
    everyday.perform_step(
        actor,
        get_opposite_side(side),
        actor.sample_uniform(0.2, 0.6),
        actor.sample_uniform(-25, 25),
        0.5,
    )
    actor.move(
        0.3,
        **{f"{get_opposite_side(side)}_ankle": actor.get_ankle_position(get_opposite_side(side))},
    )
    actions.perform_kick(actor, side)


def perform_hard_kick(actor: Actor, side: str) -> None:
    """Kick as in a fight: stepping in, turning, leaning far away and flinging the arms about."""
    ankle = f"{side}_ankle"
    sign = SIDE_SIGNS[side]
    if actor.pick(True, False):
        everyday.perform_step(
            actor,
            get_opposite_side(side),
            actor.sample_uniform(0.15, 0.5),
            actor.sample_uniform(-20, 20),
            0.45,
        )
    start = actor.time
    seconds = actor.sample_duration(0.22, 0.45)
    pivot = actor.pick(0, actor.sample_uniform(20, 100))
    level, rise = polar_to_cartesian(
        2.1 * actor.proportions.leg_bone, actor.sample_uniform(-45, 25)
    )
    chamber = actor.get_ankle_position(
        side,
        actor.sample_uniform(-0.25, 0.25),
        actor.sample_uniform(0, 0.2),
        actor.sample_uniform(0.2, 0.55),
    )
    impact = actor.get_ankle_position(side, level, -0.1, 2 * actor.proportions.leg_bone + rise)
    landing = actor.get_ankle_position(side, actor.pick(0, actor.sample_uniform(0.2, 0.7)))
    back, aside = polar_to_cartesian(actor.sample_uniform(5, 50), pivot)
    heading = actor.pose["heading"]
    actor.move(2.4 * seconds, heading=heading - sign * pivot, trunk=(-back, sign * aside, 0))
    for arm in SIDES:
        actor.move_wrist(arm, actor.sample_box((-0.3, 0.1, -0.5), (0.45, 0.6, 0.1)), 2 * seconds)
    actor.move_and_wait(seconds, **{ankle: chamber})
    actor.move_and_wait(seconds, **{ankle: impact})
    actor.wait(actor.sample_uniform(0, 0.25))
    seconds = actor.sample_duration(0.4, 0.8)
    actor.move(
        1.4 * seconds, heading=heading - sign * pivot * actor.sample_uniform(0, 1), trunk=(8, 0, 0)
    )
    actor.move_and_wait(0.5 * seconds, **{ankle: (chamber + landing + impact) / 3})
    actor.move_and_wait(0.7 * seconds, **{ankle: landing})
    actor.add_label("kick", start, (side,))
    actor.move(0.7, **{f"{foot}_ankle": actor.get_ankle_position(foot) for foot in SIDES})
    actions.perform_recovery(actor, actor.sample_duration(0.5, 1.0))


def perform_hop(actor: Actor, side: str) -> None:
    """Bounce low on both feet, on the spot or forwards, with little help from the arms."""
    start = actor.time
    standing_height = actor.proportions.hip_height
    flight_s = actor.sample_uniform(0.16, 0.36)
    length = actor.pick(0, 0, actor.sample_uniform(0.2, 0.9))
    dip = actor.sample_uniform(0.03, 0.16) + 0.08 * length
    push_s = actor.sample_uniform(0.13, 0.24)
    ahead = polar_to_cartesian(length, actor.pose["heading"][0])
    low_goals = {
        "hips": (-0.3 * dip, 0, standing_height - dip),
        "trunk": (dip * actor.sample_uniform(10, 140), 0, 0),
    }
    actor.move_and_wait(actor.sample_duration(0.25, 0.45), **low_goals)
    for _ in actor.sample_range(1, 7):
        actor.move(push_s + 0.05, hips=(0, 0, standing_height + 0.06), trunk=(2, 0, 0))
        actor.schedule_flight(0.7 * push_s, flight_s)
        actor.move(flight_s + 2 * push_s, position=actor.pose["position"] + ahead)
        actor.move(
            flight_s + 0.25,
            0.3 * push_s,
            **{f"{limb_side}_ankle": actor.get_ankle_position(limb_side) for limb_side in SIDES},
        )
        actor.wait(0.4 * push_s + flight_s)
        actor.move_and_wait(push_s + 0.05, **low_goals)
    actor.move_and_wait(actor.sample_duration(0.3, 0.5), **actor.make_rest_goals())
    actor.add_label("jump", start)


def perform_bound(actor: Actor, side: str) -> None:
    """Bound forwards on both feet, again and again, with the heels kicked up behind."""
    start = actor.time
    standing_height = actor.proportions.hip_height
    flight_s = actor.sample_uniform(0.18, 0.34)
    ground_s = actor.sample_uniform(0.2, 0.42)
    length = actor.sample_uniform(0.35, 1.1)
    dip = actor.sample_uniform(0.03, 0.18)
    lean = actor.sample_uniform(3, 28)
    tuck = actor.sample_uniform(0, 0.22)
    low_goals = {"hips": (-0.12, 0, standing_height - dip), "trunk": (lean, 0, 0)}
    actor.move_and_wait(actor.sample_duration(0.25, 0.45), **low_goals)
    for _ in actor.sample_range(2, 6):
        position = actor.pose["position"] + polar_to_cartesian(length, actor.pose["heading"][0])
        actor.move(1.5 * (flight_s + ground_s), -0.3 * ground_s, position=position)
        actor.move(0.8 * ground_s, hips=(0, 0, standing_height + 0.03), trunk=(0.6 * lean, 0, 0))
        actor.schedule_flight(0.5 * ground_s, flight_s)
        for foot in SIDES:
            name = f"{foot}_ankle"
            landing = actor.get_ankle_position(foot)
            actor.move(flight_s + 0.15, 0.4 * ground_s, **{name: landing})
            actor.move(0.7 * flight_s, 0.4 * ground_s, **{name: landing + np.array([0, 0, tuck])})
            actor.move(0.7 * flight_s, 0.4 * ground_s + 0.6 * flight_s, **{name: landing})
        actor.wait(0.4 * ground_s + flight_s)
        actor.move(0.75 * ground_s, **low_goals)
        actor.wait(0.6 * ground_s)
    actor.move_and_wait(actor.sample_duration(0.3, 0.5), **actor.make_rest_goals())
    actor.add_label("jump", start)


def perform_squat(actor: Actor, side: str) -> None:
    """Squat as an exercise, half way or fully, often with the arms held out."""
    height = actor.sample_uniform(0.25, 0.66)
    width = actor.pick(0, actor.sample_uniform(0, 0.12))
    extended_arms = actor.sample_box((65, -5, 75, -10), (100, 15, 105, 10))
    hands = actor.pick(
        extended_arms,
        extended_arms,
        extended_arms,
        (5, 85, 5, 88),
        (25, 12, 130, -30),
        (12, 12, 25, 0),
    )
    actor.move(
        0.5,
        **{
            f"{limb_side}_ankle": actor.get_ankle_position(limb_side, 0, width)
            for limb_side in SIDES
        },
    )
    if raises_arms_first := actor.pick(True, False):
        actor.move_and_wait(actor.sample_duration(0.4, 0.9), **make_arm_goals(SIDES, hands))
    start = actor.time
    seconds = actor.sample_duration(0.6, 1.4)
    lean = actor.sample_uniform(3, 42 if height > 0.45 else 65)
    low_goals = {"hips": (-actor.sample_uniform(0.08, 0.28), 0, height), "trunk": (lean, 0, 0)}
    actor.move_and_wait(seconds, **low_goals, **make_arm_goals(SIDES, hands))
    actor.wait(actor.sample_uniform(0, 0.5))
    actor.move_and_wait(
        seconds * actor.sample_uniform(0.75, 1.1),
        **actor.make_rest_goals(() if raises_arms_first else SIDES),
    )
    actor.add_label("crouch", start)
    actor.move_and_wait(
        0.7,
        **actor.make_rest_goals(),
        **{f"{limb_side}_ankle": actor.get_ankle_position(limb_side) for limb_side in SIDES},
    )


def perform_duck(actor: Actor, side: str) -> None:
    """Drop quickly into a half squat with the forearms ahead, and come straight up again."""
    start = actor.time
    seconds = actor.sample_duration(0.45, 0.85)
    depth = actor.sample_uniform(0.3, 0.5)
    hands = actor.sample_box((0, 5, 40, -25), (55, 25, 140, 10))
    hips = -actor.sample_uniform(0.03, 0.2), 0, actor.proportions.hip_height - depth
    actor.move_and_wait(
        seconds,
        hips=hips,
        trunk=(actor.sample_uniform(5, 45), 0, 0),
        **make_arm_goals(SIDES, hands),
    )
    actor.wait(actor.sample_uniform(0, 0.3))
    actor.move_and_wait(seconds * actor.sample_uniform(0.9, 1.3), **actor.make_rest_goals())
    actor.add_label("crouch", start)


def perform_taking_a_seat(actor: Actor, side: str) -> None:
    """Drop or ease onto a sofa, chair or stool, perhaps while still turning towards it."""
    for foot in (side, get_opposite_side(side))[: actor.pick(0, 0, 2)]:
        everyday.perform_step(
            actor,
            foot,
            0.0,
            SIDE_SIGNS[side] * actor.sample_uniform(10, 55),
            actor.sample_duration(0.4, 0.6),
        )
    start = actor.time
    seconds = actor.sample_duration(0.6, 2.0)
    actor.seat_height = actor.sample_uniform(0.42, 0.7)
    actor.seat_depth = actor.sample_uniform(0.6, 1.15)
    seated_goals = actor.make_rest_goals()
    lean = actor.sample_uniform(3, 50)
    feet = {
        f"{limb_side}_ankle": actor.get_ankle_position(
            limb_side, *actor.sample_box((-0.1, -0.03), (0.12, 0.1))
        )
        for limb_side in SIDES
    }
    actor.move(
        0.7 * seconds,
        trunk=(lean, actor.sample_uniform(-8, 8), actor.sample_uniform(-20, 20)),
        **feet,
    )
    actor.move(0.7 * seconds, **_make_support_goals(actor))
    actor.move(seconds, hips=seated_goals.pop("hips"))
    actor.wait(0.7 * seconds)
    seated_goals["trunk"][0] = actor.pick(
        seated_goals["trunk"][0], actor.sample_uniform(-25, max(lean, 10) * 0.6)
    )
    actor.move_and_wait(actor.sample_duration(0.5, 1.1), **seated_goals)
    actor.add_label("sit_down", start)


def perform_leaving_the_seat(actor: Actor, side: str) -> None:
    """Spring or heave oneself up, and perhaps walk straight off."""
    start = actor.time
    seconds = actor.sample_duration(0.6, 1.9)
    trunk = actor.sample_uniform(5, 55), actor.sample_uniform(-8, 8), actor.sample_uniform(-20, 20)
    actor.move(0.6 * seconds, trunk=trunk, **_make_support_goals(actor))
    actor.move(
        0.5 * seconds,
        **{f"{limb_side}_ankle": actor.get_ankle_position(limb_side) for limb_side in SIDES},
    )
    actor.wait(actor.sample_uniform(0.15, 0.45) * seconds)
    actor.move(
        0.7 * seconds, hips=(-actor.sample_uniform(0.03, 0.2), 0, actor.pose["hips"][2] + 0.05)
    )
    actor.seat_height = None
    actor.wait(actor.sample_uniform(0.05, 0.3) * seconds)
    actor.move_and_wait(0.85 * seconds, **actor.make_rest_goals())
    actor.add_label("stand_up", start)
    if actor.pick(True, False, False):
        actor.wait(-0.2)
        everyday.perform_walking(actor, side)


def _make_support_goals(actor: Actor) -> dict[str, FloatArray]:
    support = actor.pick(*_SUPPORT_ARM_ANGLES)
    return {
        f"{limb_side}_arm": actor.resting_arms.get(limb_side, actor.random.normal(support, 6))
        for limb_side in SIDES
    }


def perform_kick_aside(actor: Actor, side: str) -> None:
    """Swing a leg out sideways, straight or from the knee, while the trunk leans the other way."""
    angle = np.radians(actor.sample_uniform(30, 70))
    length = 2 * actor.proportions.leg_bone
    reach = length * actor.pick(1.05, 1.05, actor.sample_uniform(0.75, 1.0))
    extended_arms = reach * np.sin(angle)
    up = max(length - reach * np.cos(angle), 0.03)
    goal = {
        f"{side}_ankle": actor.get_ankle_position(
            side, actor.sample_uniform(-0.1, 0.25), extended_arms, up
        )
    }
    actions.perform_straight_leg_kick(
        actor, side, goal, back_deg=actor.sample_uniform(-10, 5), aside_deg=26
    )
