"""Further styles of beckoning and clapping, and the small waves of real greetings."""

import numpy as np

from actrec_ros.simulation.actions import perform_recovery, raise_arms
from actrec_ros.simulation.actor import Actor, make_arm_goals
from actrec_ros.simulation.figure import polar_to_cartesian
from actrec_ros.skeleton.joints import SIDES


def perform_wide_beckon(actor: Actor, side: str) -> None:
    """Scoop a forearm from about level to the shoulder or the chest, without a pause."""
    start = actor.time
    outward = actor.sample_uniform(-10, 45)
    upper_arm = actor.sample_uniform(0, 45)
    pull_s = actor.sample_duration(0.3, 0.6)
    inward = outward - actor.pick(actor.sample_uniform(0, 20), actor.sample_uniform(15, 60))
    far = np.append(
        polar_to_cartesian(upper_arm + actor.sample_uniform(0, 20), outward),
        polar_to_cartesian(actor.sample_uniform(55, 110), outward),
    )
    near = np.append(
        polar_to_cartesian(upper_arm, outward),
        polar_to_cartesian(actor.sample_uniform(130, 178), inward),
    )
    for _ in actor.sample_range(2, 5):
        for goal, seconds in ((far, pull_s * actor.sample_uniform(0.9, 1.4)), (near, pull_s)):
            actor.move(1.25 * seconds, **make_arm_goals((side,), actor.random.normal(goal, 4)))
            actor.wait(seconds)
    actor.wait(0.2)
    actor.add_label("beckon", start, (side,))
    perform_recovery(actor, actor.sample_duration(0.5, 1.0))


def perform_single_clap(actor: Actor, side: str) -> None:
    """Spread the arms, bent or straight, and bring the hands together once or twice."""
    start = actor.time
    contact = actor.sample_box((0.25, 0.02, -0.42), (0.55, 0.07, -0.04))
    width = actor.sample_uniform(0.18, 0.65)
    apart = contact + np.array(
        [-actor.sample_uniform(0.1, 0.75) * width, width, actor.sample_uniform(-0.08, 0.05)]
    )
    actor.trace(SIDES, [apart], actor.sample_duration(0.35, 0.75))
    path = [contact, *[apart, contact] * actor.pick(0, 0, 1)]
    actor.trace(SIDES, path, actor.sample_duration(0.14, 0.26) + 0.25 * width)
    actor.wait(actor.sample_uniform(0.05, 0.25))
    if actor.pick(True, False):
        actor.trace(SIDES, [(apart + contact) / 2], actor.sample_duration(0.2, 0.4))
    actor.wait(0.1)
    actor.add_label("clap", start)
    perform_recovery(actor, actor.sample_duration(0.45, 0.9))


def perform_casual_wave(actor: Actor, side: str) -> None:
    """Wave a forearm or both a little and briefly, anywhere from the chest's height upwards."""
    start = actor.time
    outward = actor.sample_uniform(0, 85)
    seconds = actor.sample_duration(0.3, 0.7)
    upper_arm = polar_to_cartesian(
        actor.pick(
            actor.sample_uniform(10, 50),
            actor.sample_uniform(25, 70),
            actor.sample_uniform(50, 115),
        ),
        outward,
    )
    forearm = polar_to_cartesian(
        actor.sample_uniform(135, 180), actor.sample_uniform(-0.1, 0.6) * outward
    )
    sides = actor.pick(*[(side,)] * 5, SIDES)
    raise_arms(actor, sides, np.append(upper_arm, forearm), seconds)
    actor.wait(actor.sample_uniform(0.5, 0.9) * seconds)
    swing = actor.pick(actor.sample_uniform(7, 16), actor.sample_uniform(12, 40))
    half_cycle_s = actor.sample_duration(0.11, 0.26) + swing * actor.sample_uniform(0, 0.007)
    swing_fractions = np.array([actor.sample_uniform(-0.3, 0.4), 1])
    first_direction = actor.pick(0, 1)
    for stroke in actor.sample_range(3 if swing > 16 else 5, actor.pick(6, 14)):
        angles = (
            (-1) ** (stroke + first_direction)
            * swing
            * actor.sample_uniform(0.75, 1.2)
            * swing_fractions
        )
        actor.move(1.35 * half_cycle_s, **{f"{arm}_swing": angles for arm in sides})
        actor.wait(half_cycle_s * actor.sample_uniform(0.9, 1.1))
    actor.wait(0.1)
    actor.add_label("wave_hands", start, sides)
    perform_recovery(actor, actor.sample_duration(0.4, 1.0))
