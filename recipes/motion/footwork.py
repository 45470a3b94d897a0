"""Leg motion other than kicking, jumping, crouching and sitting down. All of it is `idle`."""

from actrec_ros.simulation.actor import Actor, get_opposite_side, make_arm_goals
from actrec_ros.simulation.everyday import finish_walk, perform_step
from actrec_ros.simulation.figure import SIDE_SIGNS, polar_to_cartesian
from actrec_ros.skeleton.joints import SIDES


def perform_shuffling(actor: Actor, side: str) -> None:
    """Take short steps in any direction, backwards too, as at a counter."""
    for _ in actor.sample_range(1, 3):
        step_s = actor.sample_duration(0.35, 0.7)
        position = actor.pose["position"] + polar_to_cartesian(
            actor.sample_uniform(0.1, 0.6), actor.sample_uniform(0, 360)
        )
        heading = actor.pose["heading"] + actor.sample_uniform(-40, 40)
        actor.move(2 * step_s, position=position, heading=heading)
        for foot in (side, get_opposite_side(side)):
            _move_foot(actor, foot, step_s, actor.sample_uniform(0.02, 0.14))
        actor.wait(actor.pick(0, actor.sample_uniform(0, 1)))
    actor.move_to_rest()


def perform_staggering(actor: Actor, side: str) -> None:
    """Flinch and stumble back a few steps, as after a shove, and keep one's feet."""
    step_s = actor.sample_duration(0.25, 0.45)
    direction = actor.pose["heading"][0] + actor.sample_uniform(130, 230)
    hips = 0, 0, actor.proportions.hip_height - actor.sample_uniform(0.02, 0.14)
    actor.move(1.5 * step_s, hips=hips, trunk=actor.sample_box((-25, -20, -40), (45, 20, 40)))
    for arm in SIDES:
        actor.move_wrist(arm, actor.sample_box((-0.1, 0.05, -0.55), (0.35, 0.5, -0.05)), 2 * step_s)
    for _ in actor.sample_range(2, 4):
        actor.move(
            1.6 * step_s,
            position=actor.pose["position"]
            + polar_to_cartesian(actor.sample_uniform(0.1, 0.4), direction),
        )
        _move_foot(actor, side, step_s, actor.sample_uniform(0.03, 0.15))
        side = get_opposite_side(side)
    _move_foot(actor, side, step_s, 0.04)
    actor.move_to_rest(0, 0.8)


def perform_lifting_a_foot(actor: Actor, side: str) -> None:
    """Rest a foot on a step, cross the ankles, bend a knee, or reach down to a shoe."""
    foot = actor.sample_box(
        *actor.pick(
            ((0.1, -0.05, 0.0), (0.4, 0.25, 0.06)),
            ((0.2, -0.05, 0.1), (0.4, 0.1, 0.35)),
            ((-0.15, -0.3, 0.0), (0.15, -0.15, 0.08)),
            ((-0.45, -0.05, 0.05), (-0.15, 0.1, 0.5)),
            ((-0.1, -0.15, 0.15), (0.12, 0.05, 0.42)),
        )
    )
    seconds = actor.sample_duration(0.6, 1.3)
    lean = actor.pick(0, actor.sample_uniform(0, 75))
    hips = (
        0,
        -SIDE_SIGNS[side] * actor.sample_uniform(0, 0.08),
        actor.proportions.hip_height - actor.sample_uniform(0, 0.06),
    )
    actor.move_and_wait(
        seconds,
        hips=hips,
        trunk=(lean, 0, 0),
        **{f"{side}_ankle": actor.get_ankle_position(side, *foot)},
    )
    actor.wait(actor.sample_uniform(0.5, 3))
    actor.move_and_wait(
        seconds, **actor.make_rest_goals(), **{f"{side}_ankle": actor.get_ankle_position(side)}
    )


def perform_lunging(actor: Actor, side: str) -> None:
    """Take a long step onto a bent knee, and push back."""
    ahead, outward = polar_to_cartesian(
        actor.sample_uniform(0.45, 0.9), actor.pick(0, 0, actor.sample_uniform(0, 80))
    )
    seconds = actor.sample_duration(0.5, 0.9)
    drop = actor.sample_uniform(0.1, 0.3)
    hips = 0.55 * ahead, 0.55 * SIDE_SIGNS[side] * outward, actor.proportions.hip_height - drop
    actor.move(1.5 * seconds, hips=hips, trunk=(actor.sample_uniform(0, 30), 0, 0))
    _move_foot(actor, side, seconds, actor.sample_uniform(0.04, 0.15), ahead, outward)
    actor.wait(actor.sample_uniform(0.4, 1.3))
    actor.move(1.3 * seconds, **actor.make_rest_goals())
    actor.wait(0.3 * seconds)
    _move_foot(actor, side, seconds, 0.08)


def perform_stooping(actor: Actor, side: str) -> None:
    """Bend to the floor or to a low shelf, with one foot ahead or swinging up behind."""
    seconds = actor.sample_duration(0.6, 1.4)
    foot = actor.pick((0, 0, 0), (0.3, 0, 0), (-0.45, 0, 0.25))
    hips = (
        -actor.sample_uniform(0, 0.2),
        0,
        actor.proportions.hip_height - actor.sample_uniform(0.02, 0.2),
    )
    trunk = (
        actor.sample_uniform(55, 105),
        actor.sample_uniform(-12, 12),
        actor.sample_uniform(-20, 20),
    )
    hands = make_arm_goals(
        actor.pick(SIDES, (side,)), actor.sample_box((-5, 0, 0, -10), (45, 15, 55, 10))
    )
    actor.move_and_wait(
        seconds,
        hips=hips,
        trunk=trunk,
        **hands,
        **{f"{side}_ankle": actor.get_ankle_position(side, *foot)},
    )
    actor.wait(actor.pick(actor.sample_uniform(0, 0.4), actor.sample_uniform(0.3, 3)))
    actor.move_and_wait(
        seconds, **actor.make_rest_goals(), **{f"{side}_ankle": actor.get_ankle_position(side)}
    )


def perform_bobbing(actor: Actor, side: str) -> None:
    """Rise on the toes, or bounce at the knees, without leaving the floor."""
    seconds = actor.sample_duration(0.3, 0.8)
    toes = actor.pick(0, actor.sample_uniform(0.03, 0.08))
    hips = 0, 0, actor.proportions.hip_height - (0 if toes else actor.sample_uniform(0.03, 0.1))
    for _ in actor.sample_range(1, 4):
        actor.move_and_wait(seconds, hips=hips, flight=(toes,))
        actor.move_and_wait(seconds, hips=(0, 0, actor.proportions.hip_height), flight=(0,))


def perform_striding(actor: Actor, side: str) -> None:
    """Set off with long or quick steps, and stop short."""
    length = actor.sample_uniform(0.55, 0.95)
    step_s = actor.sample_duration(0.36, 0.6)
    swing = actor.sample_uniform(10, 40)
    bend = actor.sample_uniform(10, 80)
    curve = actor.sample_uniform(-20, 20)
    for _ in actor.sample_range(1, 6):
        for arm in SIDES:
            forward = swing * (-1 if arm == side else 1)
            actor.move(
                1.3 * step_s, **make_arm_goals((arm,), (forward, 8, 1.3 * forward + bend, 0))
            )
        perform_step(actor, side, length, curve, step_s)
        side = get_opposite_side(side)
    finish_walk(actor, side, step_s, SIDES)


def perform_shifting_in_the_seat(actor: Actor, side: str) -> None:
    """Stretch, cross, tuck in or swing the legs, and lean back or forwards."""
    for _ in actor.sample_range(1, 3):
        box = actor.pick(((-0.2, -0.1, 0), (0.38, 0.2, 0.05)), ((0, -0.3, 0.1), (0.25, -0.1, 0.35)))
        moving_sides = actor.pick(SIDES, (side,), (get_opposite_side(side),))
        feet = {
            f"{foot}_ankle": actor.get_ankle_position(foot, *actor.sample_box(*box))
            for foot in moving_sides
        }
        trunk = actor.sample_box((-35, -12, -25), (45, 12, 25))
        actor.move_and_wait(actor.sample_duration(0.4, 1.4), trunk=trunk, **feet)
        actor.wait(actor.sample_uniform(0, 2))
    feet = {f"{foot}_ankle": actor.get_ankle_position(foot) for foot in SIDES}
    actor.move_and_wait(actor.sample_duration(0.6, 1.3), **actor.make_rest_goals(), **feet)


def _move_foot(
    actor: Actor, side: str, seconds: float, lift: float, ahead: float = 0, outward: float = 0
) -> None:
    ankle = f"{side}_ankle"
    actor.move(0.5 * seconds, **{ankle: actor.pose[ankle] + (0, 0, lift)})
    actor.move(seconds, **{ankle: actor.get_ankle_position(side, ahead, outward, lift)})
    actor.move(
        0.5 * seconds, 0.5 * seconds, **{ankle: actor.get_ankle_position(side, ahead, outward)}
    )
    actor.wait(seconds)
