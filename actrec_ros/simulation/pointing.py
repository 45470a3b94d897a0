"""Pointing at a target with a known position."""

import numpy as np

from actrec_ros.core.events import IGNORE
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.simulation.actions import perform_sit_down
from actrec_ros.simulation.actor import Actor, Performance, make_arm_goals
from actrec_ros.simulation.figure import SIDE_SIGNS, polar_to_cartesian, rotate_about_z
from actrec_ros.skeleton.joints import FULL_BODY, SIDES


def perform_point(actor: Actor, side: str, elevation: float, outward: float) -> None:
    """Hold an arm out, `elevation` degrees above level and `outward` from ahead; lower it."""
    start = actor.time
    bend = actor.sample_uniform(0, 12)
    arm = np.append(
        polar_to_cartesian(90 + elevation - bend, outward),
        polar_to_cartesian(90 + elevation + bend, outward),
    )
    actor.move_and_wait(actor.sample_duration(0.5, 1.2), **make_arm_goals((side,), arm))
    actor.wait(actor.sample_uniform(1.2, 3))
    actor.add_label("point", start, (side,))
    start = actor.time
    actor.move_and_wait(actor.sample_duration(0.6, 1.2), **actor.make_rest_goals((side,)))
    actor.add_label(IGNORE, start)


def generate_pointing(
    seed: int = 0, fps: float = 30.0, seated: bool = False
) -> tuple[Performance, FloatArray]:
    """Point once, from the floor to a high shelf; also return the `(3,)` target in metres."""
    random = np.random.default_rng(seed)
    actor = Actor(random, heading=random.uniform(0, 360))
    if seated:
        perform_sit_down(actor, "left")
        actor.reset_timeline()
    side = actor.pick(*SIDES)
    elevation = actor.sample_uniform(-45, 30)
    outward = actor.sample_uniform(-20, 90)
    actor.wait(actor.sample_uniform(1.0, 1.5))
    perform_point(actor, side, elevation, outward)
    actor.wait(1.0)
    performance = actor.build_performance(fps)

    hold_index = int((performance.intervals[0].end - 0.5) * fps)
    shoulder = performance.motion.points[hold_index, FULL_BODY.index(f"{side}_shoulder")]
    level, rise = polar_to_cartesian(1, elevation)
    direction = rotate_about_z(
        (level, 0, rise), actor.pose["heading"][0] + SIDE_SIGNS[side] * outward
    )
    distance = shoulder[2] / -rise if elevation < -15 else actor.sample_uniform(2, 5)
    return performance, shoulder + distance * direction
