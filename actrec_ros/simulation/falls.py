"""Falling, lying down deliberately and getting up: an actor whose whole body tilts.

The labels are `fall`, `lie_down` and `get_up`. The person lies from the end of either of the first
two until `get_up`.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.simulation import actions, everyday
from actrec_ros.simulation.actor import Actor, Performance, make_arm_goals
from actrec_ros.simulation.figure import polar_to_cartesian, rotate_about_z
from actrec_ros.skeleton.joints import FULL_BODY, SIDES

_FORWARD = 0.0
_BACKWARD = 180.0
_PELVIS = FULL_BODY.index("pelvis")
_ANKLES = [FULL_BODY.index(f"{side}_ankle") for side in SIDES]
_IS_SUPPORTING = [not name.endswith(("elbow", "wrist", "hand", "foot")) for name in FULL_BODY]
_BODY_RADIUS_M = 0.08


class TiltingActor(Actor):
    """An actor who can tilt. The lowest part of the body rests on the floor, or on a bed."""

    def __init__(
        self,
        random: np.random.Generator,
        position: tuple[float, float] = (0.0, 0.0),
        heading: float = 0.0,
        roam_m: float = 1.5,
    ) -> None:
        super().__init__(random, position, heading, roam_m)
        self.bed_height_m = 0.0
        self.pivot_fraction = 0.0  # 0 pivots about the feet, 1 about the hips
        self._tilts: list[tuple[float, float, FloatArray, bool]] = []
        self._final_tilt = np.zeros(3)

    def start_tilt(
        self, seconds: float, degrees: float, direction: float, accelerates: bool = False
    ) -> None:
        """Schedule a tilt to `degrees` towards `direction`: eased, or accelerating."""
        goal = np.append(polar_to_cartesian(degrees, self.pose["heading"][0] + direction + 90), 0)
        self._tilts.append((self.time, seconds, goal - self._final_tilt, accelerates))
        self._final_tilt = goal

    def move_hips_down(
        self, seconds: float, height: float, lean: float, back: float = 0.15
    ) -> None:
        """Bend the knees until the hips are at `height`."""
        self.move_and_wait(seconds, hips=(-back, 0, height), trunk=(lean, 0, 0))

    def extend_limbs(self, seconds: float, curl: float) -> None:
        """Stretch out; a `curl` of up to 1 curls the body up instead."""
        self.seat_height = None
        hips = (0, 0, self.proportions.hip_height - 0.4 * curl)
        limbs = {
            f"{limb_side}_arm": self.random.uniform((-5, 5, 0, 0), (12, 70, 25, 70))
            for limb_side in SIDES
        }
        self.move(seconds, hips=hips, trunk=(25 * curl, self.sample_uniform(-8, 8), 0), **limbs)
        self.wait(seconds)

    def build_performance(self, fps: float = 30.0) -> Performance:
        """Return the scheduled motion, with the tilts applied, and its labels."""
        motion, intervals = super().build_performance(fps)
        tilts = np.zeros((len(motion.times), 3))
        for start, seconds, change, accelerates in self._tilts:
            phase = np.clip((motion.times - start) / seconds, 0, 1)
            tilts += np.outer(
                phase**2.5 if accelerates else (1 - np.cos(np.pi * phase)) / 2, change
            )
        feet = motion.points[:, _ANKLES].mean(axis=1)
        hips = motion.points[:, _PELVIS]
        pivot = (feet + self.pivot_fraction * (hips - feet))[:, None]
        rotations = Rotation.from_rotvec(-tilts, degrees=True).as_matrix()
        points = (motion.points - pivot) @ rotations + pivot
        tilt_fractions = np.clip(np.linalg.norm(tilts, axis=1) / 20, 0, 1)
        lift = _BODY_RADIUS_M - points[:, _IS_SUPPORTING, 2].min(axis=1)
        lift = np.maximum(lift, self.bed_height_m + _BODY_RADIUS_M - points[:, _PELVIS, 2])
        points[..., 2] += (tilt_fractions * lift)[:, None]
        points[..., 2] = points[..., 2].clip(min=0.02)
        return Performance(replace(motion, points=points), intervals)


def _perform_topple(actor: TiltingActor) -> None:
    """Fall in any direction with a rigid body."""
    seconds = actor.sample_uniform(0.8, 1.4)
    actor.start_tilt(
        seconds, actor.sample_uniform(84, 92), actor.sample_uniform(0, 360), accelerates=True
    )
    actor.extend_limbs(seconds, actor.sample_uniform(0, 0.1))


def _perform_trip(actor: TiltingActor) -> None:
    """Stumble forwards, with the arms out."""
    seconds = actor.sample_uniform(0.7, 1.1)
    heading = actor.pose["heading"][0]
    ahead = polar_to_cartesian(actor.sample_uniform(0.1, 0.5), heading)
    feet = {f"{side}_ankle": actor.pose[f"{side}_ankle"] + np.append(ahead, 0) for side in SIDES}
    actor.start_tilt(
        seconds, actor.sample_uniform(80, 90), actor.sample_uniform(-25, 25), accelerates=True
    )
    actor.move(0.6 * seconds, position=actor.pose["position"] + ahead, **feet)
    actor.move(0.5 * seconds, **make_arm_goals(SIDES, (80, 15, 100, 0)))
    actor.move_hips_down(
        0.6 * seconds, actor.sample_uniform(0.6, 0.8), actor.sample_uniform(10, 35)
    )
    actor.extend_limbs(0.6 * seconds, actor.sample_uniform(0, 0.3))


def _perform_slip(actor: TiltingActor) -> None:
    """Land on the back or side, as the feet shoot away."""
    seconds = actor.sample_uniform(0.55, 0.9)
    actor.pivot_fraction = actor.sample_uniform(0.4, 1)
    actor.start_tilt(
        seconds, actor.sample_uniform(75, 90), actor.sample_uniform(110, 250), accelerates=True
    )
    actor.move(0.5 * seconds, **make_arm_goals(SIDES, actor.random.uniform(20, 110, 4)))
    actor.move_hips_down(
        0.6 * seconds, actor.sample_uniform(0.55, 0.8), actor.sample_uniform(10, 35)
    )
    actor.extend_limbs(0.7 * seconds, actor.sample_uniform(0, 0.4))


def _perform_collapse(actor: TiltingActor) -> None:
    """Faint: the knees buckle, and the body rolls over."""
    actor.move_hips_down(
        actor.sample_uniform(0.45, 0.8),
        actor.sample_uniform(0.3, 0.5),
        actor.sample_uniform(10, 45),
    )
    actor.wait(-0.15)
    seconds = actor.sample_uniform(0.5, 0.8)
    actor.start_tilt(
        seconds, actor.sample_uniform(80, 92), actor.sample_uniform(0, 360), accelerates=True
    )
    actor.extend_limbs(1.2 * seconds, actor.sample_uniform(0.1, 0.8))


def _perform_fall_from_chair(actor: TiltingActor) -> None:
    """Slump off the seat, to the front or a side."""
    seconds = actor.sample_uniform(0.8, 1.3)
    actor.start_tilt(
        seconds,
        actor.sample_uniform(82, 92),
        actor.pick(-1, 1) * actor.sample_uniform(0, 100),
        accelerates=True,
    )
    actor.wait(0.4 * seconds)
    actor.extend_limbs(0.7 * seconds, actor.sample_uniform(0.1, 0.7))


def _perform_lying_back(actor: TiltingActor) -> None:
    """Squat, sit on the floor and lean back."""
    actor.move_hips_down(actor.sample_duration(1.0, 1.6), 0.3, 35)
    seconds = actor.sample_duration(0.7, 1.2)
    actor.start_tilt(seconds, 45, _BACKWARD)
    actor.move_hips_down(seconds, 0.45, 55, back=0.3)
    actor.wait(actor.sample_uniform(0.2, 1.5))
    seconds = actor.sample_duration(1.4, 2.4)
    actor.start_tilt(seconds, 88, _BACKWARD)
    actor.extend_limbs(seconds, actor.sample_uniform(0, 0.2))


def _perform_lying_forward(actor: TiltingActor) -> None:
    """Squat, go on all fours and stretch out."""
    actor.move_hips_down(actor.sample_duration(1.0, 1.6), 0.35, 35)
    seconds = actor.sample_duration(0.8, 1.3)
    actor.start_tilt(seconds, 50, _FORWARD)
    actor.move(seconds, **make_arm_goals(SIDES, (55, 10, 60, 0)))
    actor.move_hips_down(seconds, 0.6, 30)
    actor.wait(actor.sample_uniform(0.2, 1.2))
    seconds = actor.sample_duration(1.4, 2.4)
    actor.start_tilt(seconds, 88, actor.sample_uniform(-60, 60))
    actor.extend_limbs(seconds, actor.sample_uniform(0, 0.3))


def _perform_lying_on_bed(actor: TiltingActor) -> None:
    """Lean back or aside from the edge of a bed, and lift the legs onto it."""
    actor.bed_height_m = actor.size * actor.pose["hips"][2] - _BODY_RADIUS_M
    actor.pivot_fraction = 1.0
    seconds = actor.sample_duration(1.6, 2.8)
    actor.start_tilt(seconds, 87, actor.sample_uniform(90, 270))
    actor.extend_limbs(seconds, actor.sample_uniform(0, 0.4))


def _perform_getting_up(actor: TiltingActor) -> None:
    start = actor.time
    seconds = actor.sample_duration(1.5, 2.6)
    actor.start_tilt(seconds, 0, _FORWARD)
    actor.move(0.7 * seconds, hips=(-0.15, 0, max(0.35, actor.bed_height_m)), trunk=(40, 0, 0))
    actor.wait(seconds + actor.sample_uniform(0, 0.8))
    actor.move_and_wait(actor.sample_duration(1.0, 1.7), **actor.make_rest_goals())
    actor.add_label("get_up", start)


FALLS: dict[str, Callable[[TiltingActor], None]] = {
    "topple": _perform_topple,
    "trip": _perform_trip,
    "slip": _perform_slip,
    "collapse": _perform_collapse,
    "chair": _perform_fall_from_chair,
}
LYING_DOWN: dict[str, Callable[[TiltingActor], None]] = {
    "back": _perform_lying_back,
    "front": _perform_lying_forward,
    "bed": _perform_lying_on_bed,
}


def generate_descent(
    kind: str, seed: int = 0, fps: float = 30.0, get_up: bool = False, roam_m: float = 1.0
) -> Performance:
    """Stand, walk or sit, then perform one of `FALLS` or `LYING_DOWN`, and lie for 3 to 5 s."""
    random = np.random.default_rng(seed)
    actor = TiltingActor(random, heading=random.uniform(0, 360), roam_m=roam_m)
    actor.wait(actor.sample_uniform(1.0, 2.0))
    if kind in ("chair", "bed"):
        actions.perform_sit_down(actor, "left")
        actor.wait(actor.sample_uniform(1.5, 3))
    elif actor.pick(True, False):
        ahead = rotate_about_z(
            (actor.roam_radius, 0), actor.pose["heading"][0] + actor.sample_uniform(-40, 40)
        )
        everyday.perform_walk_to(actor, actor.size * ahead)
    start = actor.time
    (FALLS | LYING_DOWN)[kind](actor)
    actor.add_label("fall" if kind in FALLS else "lie_down", start)
    actor.wait(actor.sample_uniform(3, 5))
    if get_up:
        _perform_getting_up(actor)
        actor.wait(actor.sample_uniform(1.5, 2.5))
    return actor.build_performance(fps)
