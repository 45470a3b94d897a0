"""Beckoning and clapping, which skeletons show and silhouettes do not."""

import numpy as np

from actrec_ros.simulation.actions import perform_recovery
from actrec_ros.simulation.actor import Actor, get_opposite_side, make_arm_goals
from actrec_ros.simulation.figure import polar_to_cartesian
from actrec_ros.skeleton.joints import SIDES


def perform_beckon(actor: Actor, side: str) -> None:
    """Draw a hand towards oneself: from the elbow again and again, or with the whole arm."""
    start = actor.time
    outward = actor.pick(actor.sample_uniform(-15, 15), actor.sample_uniform(-15, 55))
    sides = actor.pick(*[(side,)] * 6, SIDES)
    inward = outward - actor.sample_uniform(0, 15)
    if actor.pick(True, True, False):
        upper_arm = actor.sample_uniform(0, 65)
        forearm = actor.sample_uniform(135, 185)
        swing = actor.sample_uniform(22, 70)
        far = np.append(
            polar_to_cartesian(upper_arm + actor.sample_uniform(0, 20), outward),
            polar_to_cartesian(forearm - swing, outward),
        )
        pull_s = actor.sample_duration(0.1, 0.22) + swing * actor.sample_uniform(0, 0.004)
        back_s = pull_s * actor.sample_uniform(0.9, 1.3)
        cycles = actor.sample_range(2, 3 + int(0.8 / pull_s))
    else:
        upper_arm = actor.sample_uniform(0, 50)
        forearm = actor.sample_uniform(140, 178)
        reach = actor.sample_uniform(25, 80)
        far = np.append(
            polar_to_cartesian(reach, outward),
            polar_to_cartesian(reach + actor.sample_uniform(10, 35), outward),
        )
        pull_s = actor.sample_duration(0.3, 0.5)
        back_s = actor.sample_duration(0.3, 0.65)
        cycles = actor.sample_range(1, 4)
    near = np.append(polar_to_cartesian(upper_arm, outward), polar_to_cartesian(forearm, inward))
    for cycle in cycles:
        seconds = back_s if cycle else max(back_s, actor.sample_duration(0.35, 0.7))
        actor.wait(
            actor.move(1.3 * seconds, **make_arm_goals(sides, actor.random.normal(far, 3))) / 1.3
        )
        actor.wait(
            actor.move(1.3 * pull_s, **make_arm_goals(sides, actor.random.normal(near, 3))) / 1.3
        )
    actor.wait(0.25)
    actor.add_label("beckon", start, sides)
    perform_recovery(actor, actor.sample_duration(0.5, 1.0))


def perform_clap(actor: Actor, side: str) -> None:
    """Clap before the belly, chest or face: once and widely, or many times."""
    start = actor.time
    contact = actor.sample_box((0.2, 0.02, -0.42), (0.45, 0.08, -0.06))
    width = actor.pick(actor.sample_uniform(0.07, 0.15), actor.sample_uniform(0.1, 0.35))
    half_cycle_s = actor.sample_duration(0.1, 0.2) + width * actor.sample_uniform(0, 0.8)
    swing = actor.sample_box((-0.3, 1, -0.2), (0.1, 1, 0.3)) * width
    swings = {
        side: swing,
        get_opposite_side(side): swing * actor.pick(1, 1, actor.sample_uniform(0.4, 1)),
    }
    seconds = actor.sample_duration(0.3, 0.7)
    for _ in actor.sample_range(
        1 if width > 0.18 else 3, actor.pick(3, 3 + int(1.2 / half_cycle_s))
    ):
        for fraction in (actor.sample_uniform(0.85, 1.15), 0):
            for arm in SIDES:
                actor.move_wrist(arm, contact + fraction * swings[arm], 1.3 * seconds)
            actor.wait(seconds)
            seconds = half_cycle_s * actor.sample_uniform(0.92, 1.08)
    actor.wait(0.25)
    actor.add_label("clap", start)
    perform_recovery(actor, actor.sample_duration(0.5, 1.0))
