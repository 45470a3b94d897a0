"""One generated person, whose motion is a sum of smooth, overlapping moves.

Lengths and channels are those of `figure`; `build_performance` scales them to the person's size.
"""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from actrec_ros.core.events import Side
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.simulation.figure import (
    ANKLE_HEIGHT_M,
    NOMINAL_HEIGHT_M,
    SIDE_SIGNS,
    BodyProportions,
    compute_joint_positions,
    rotate_about_z,
)
from actrec_ros.skeleton.frames import Motion
from actrec_ros.skeleton.joints import FULL_BODY, SIDES

_ELBOW_DOWN = (-0.1, 0.4, -1.0)
_SWAY_AMPLITUDES = {
    "hips": (0.008, 0.008, 0.001),
    "trunk": (1, 0.7, 1.5),
    "left_arm": 2,
    "right_arm": 2,
}

_ChoiceT = TypeVar("_ChoiceT")


class PerformedInterval(NamedTuple):
    """A labelled interval of a performance, in seconds."""

    action: str
    start: float
    end: float
    side: Side = Side.UNKNOWN


class Performance(NamedTuple):
    """Generated motion in metres with +Z up. Time that no interval covers is `idle`."""

    motion: Motion
    intervals: tuple[PerformedInterval, ...]


class Actor:
    """A person of random size, proportions and tempo, who stays within `roam_m` of `position`.

    `position` is in metres and `heading` in degrees. `pose` holds each channel's value after all
    scheduled moves, and `time` is the second at which the next move starts.
    """

    def __init__(
        self,
        random: np.random.Generator,
        position: tuple[float, float] = (0.0, 0.0),
        heading: float = 0.0,
        roam_m: float = 1.5,
    ) -> None:
        self.random = random
        self.proportions = BodyProportions.sample(random)
        self.size = self.sample_uniform(1.52, 1.92) / NOMINAL_HEIGHT_M
        self.duration_factor = self.sample_uniform(0.8, 1.25)
        self.start_position = np.divide(position, self.size)
        self.roam_radius = roam_m / self.size
        self.stance_width = self.sample_uniform(0.08, 0.17)
        self.seat_height: float | None = None
        self.seat_depth = 0.9  # from the feet back to the hips, in thigh lengths
        self.resting_arms: dict[str, FloatArray] = {}  # by side, for arms that do not hang at rest
        self.time = 0.0
        self.intervals: list[PerformedInterval] = []
        self.pose: dict[str, FloatArray] = {
            "position": self.start_position,
            "heading": np.array([heading]),
            "hips": np.array([0.0, 0.0, self.proportions.hip_height]),
            "trunk": np.zeros(3),
            "flight": np.zeros(1),
        }
        for side in SIDES:
            self.pose[f"{side}_arm"] = self.sample_resting_arm()
            self.pose[f"{side}_swing"] = np.zeros(2)
            self.pose[f"{side}_hand"] = np.array([0.3, 0.2, -0.3, *_ELBOW_DOWN])
            self.pose[f"{side}_grip"] = np.zeros(1)
            self.pose[f"{side}_ankle"] = self.get_ankle_position(side)
        self._moves: list[tuple[str, float, float, FloatArray]] = []
        self._jumps: list[tuple[float, float]] = []
        self.reset_timeline()

    def reset_timeline(self) -> None:
        """Make the current pose the initial one, and discard the moves and labels so far."""
        self._first_pose = dict(self.pose)
        self._moves.clear()
        self.intervals.clear()
        self.time = 0.0

    def sample_uniform(self, low: float, high: float) -> float:
        """Return a uniform random number from `low` to `high`."""
        return float(self.random.uniform(low, high))

    def sample_box(self, low: ArrayLike, high: ArrayLike) -> FloatArray:
        """Return a uniform random point in the box with the corners `low` and `high`."""
        return self.random.uniform(np.asarray(low), np.asarray(high))

    def sample_range(self, min_count: int, max_count: int) -> range:
        """Return a range of `min_count` to `max_count` elements, inclusive."""
        return range(self.random.integers(min_count, max_count + 1))

    def pick(self, *choices: _ChoiceT) -> _ChoiceT:
        """Return one of `choices` at random."""
        return choices[self.random.integers(len(choices))]

    def sample_duration(self, low_s: float, high_s: float) -> float:
        """Return a random duration in seconds, scaled by this person's tempo."""
        return self.duration_factor * self.sample_uniform(low_s, high_s)

    def get_ankle_position(
        self, side: str, forward: float = 0, outward: float = 0, up: float = 0
    ) -> FloatArray:
        """Return the `(3,)` room position at an offset from the ankle's standing position."""
        offset = (forward, SIDE_SIGNS[side] * (self.stance_width + outward), ANKLE_HEIGHT_M + up)
        origin = np.append(self.pose["position"], 0)
        return np.asarray(rotate_about_z(offset, self.pose["heading"][0]) + origin)

    def sample_resting_arm(self) -> FloatArray:
        """Return the `(4,)` angles of an arm that hangs or, if seated, lies in the lap."""
        if self.seat_height is None:
            return self.random.uniform((-8, 4, 2, 0), (4, 13, 25, 10))
        return self.random.uniform((0, 5, 45, -25), (25, 16, 80, 5))

    def move(self, seconds: float, delay_s: float = 0.0, /, **goals: ArrayLike) -> float:
        """Schedule channels to move to `goals`, starting in `delay_s`; return `seconds`."""
        for name, goal in goals.items():
            goal_values = np.asarray(goal, float)
            self._moves.append((name, self.time + delay_s, seconds, goal_values - self.pose[name]))
            self.pose[name] = goal_values
        return seconds

    def move_and_wait(self, seconds: float, /, **goals: ArrayLike) -> None:
        """Move, and advance `time` by most of `seconds`, so that the next move overlaps."""
        self.wait(0.85 * self.move(seconds, 0.0, **goals))

    def move_wrist(
        self, side: str, wrist: ArrayLike, seconds: float, elbow: ArrayLike | None = None
    ) -> float:
        """Schedule a wrist to move to (forward, outward, up) from the neck; return `seconds`."""
        hand = f"{side}_hand"
        follows_wrist = self.pose[f"{side}_grip"].any()
        if elbow is None:
            elbow = self.pose[hand][3:] if follows_wrist else _ELBOW_DOWN
        self.move(seconds if follows_wrist else 1e-3, **{hand: np.append(wrist, elbow)})
        return self.move(seconds, **{f"{side}_grip": (1,)})

    def trace(self, sides: Iterable[str], path: ArrayLike, step_s: float) -> None:
        """Move the wrists of `sides` through the `(n, 3)` points of `path` without stopping."""
        for wrist in np.asarray(path):
            for side in sides:
                self.move_wrist(side, wrist, 1.4 * step_s)
            self.wait(step_s)

    def move_to_rest(self, min_wait_s: float = 0, max_wait_s: float = 0) -> None:
        """Hold the pose for a random time, then return to the rest pose."""
        self.wait(self.sample_uniform(min_wait_s, max_wait_s))
        self.move_and_wait(self.sample_duration(0.8, 1.4), **self.make_rest_goals())

    def wait(self, seconds: float) -> None:
        """Advance `time` by `seconds`, which may be negative."""
        self.time += seconds

    def schedule_flight(self, delay_s: float, seconds: float) -> None:
        """Schedule a ballistic flight of `seconds`, starting in `delay_s`."""
        self._jumps.append((self.time + delay_s, seconds))

    def make_rest_goals(self, arms: Iterable[str] = SIDES) -> dict[str, FloatArray]:
        """Return the goals of an upright body with the arms of the sides `arms` at rest."""
        goals = {
            f"{side}_arm": self.resting_arms.get(side, self.sample_resting_arm()) for side in arms
        }
        goals |= {f"{side}_swing": np.zeros(2) for side in SIDES}
        goals |= {f"{side}_grip": np.zeros(1) for side in SIDES}
        if self.seat_height is None:
            hips = (0.0, 0.0, self.proportions.hip_height)
            lean = self.sample_uniform(-2, 5)
        else:
            hips = (-self.seat_depth * self.proportions.leg_bone, 0.0, self.seat_height)
            lean = self.sample_uniform(-14, 16)
        return {**goals, "hips": np.array(hips), "trunk": np.array([lean, 0.0, 0.0])}

    def add_label(self, action: str, start: float, sides: tuple[str, ...] = SIDES) -> None:
        """Label the interval from `start` until `time` as `action`."""
        side = Side.BOTH if len(sides) == 2 else Side[sides[0].upper()]
        self.intervals.append(PerformedInterval(action, start, self.time, side))

    def build_performance(self, fps: float = 30.0) -> Performance:
        """Return the scheduled motion sampled at `fps`, and its labels."""
        times = np.arange(int(self.time * fps) + 1) / fps
        steps = {name: np.zeros((len(times) + 1, len(self.pose[name]))) for name in self.pose}
        for name, start, seconds, change in self._moves:
            first, last = np.searchsorted(times, (start, start + seconds))
            phase = (times[first:last] - start) / seconds
            progress = phase - np.sin(2 * np.pi * phase) / (2 * np.pi)
            steps[name][first : last + 1] += np.outer(
                np.diff(progress, prepend=0, append=1), change
            )
        channels = {name: self._first_pose[name] + steps[name][:-1].cumsum(0) for name in steps}
        for start, seconds in self._jumps:
            airborne_s = np.clip(times - start, 0, seconds)
            channels["flight"][:, 0] += 9.81 / 2 * airborne_s * (seconds - airborne_s) / self.size
        for name, amplitude in _SWAY_AMPLITUDES.items():
            shape = (3, 1, channels[name].shape[1])
            frequencies = self.random.uniform(0.05, 0.6, shape)
            phase = self.random.random(shape)
            waves = np.sin(2 * np.pi * (frequencies * times[:, None] + phase))
            channels[name] += np.asarray(amplitude) * waves.mean(axis=0)
        points = self.size * compute_joint_positions(self.proportions, channels)
        return Performance(Motion(times, FULL_BODY, points), tuple(self.intervals))


def make_arm_goals(sides: Iterable[str], goal: ArrayLike) -> dict[str, ArrayLike]:
    """Return the same `(4,)` angles as the goal of each side's arm."""
    return {f"{side}_arm": goal for side in sides}


def get_opposite_side(side: str) -> str:
    """Return `right` for `left`, and `left` for `right`."""
    return SIDES[1 - SIDES.index(side)]
