"""Forward kinematics of an articulated figure: from pose channels to joint positions.

Lengths are those of a person 1.75 m tall, and angles are in degrees. The channels are:

- `position` (x, y) and `heading`: the figure's origin on the room's floor;
- `hips`: forward, left and up from that origin;
- `trunk`: lean forward, tilt to the right and twist to the left;
- `<side>_arm`: how far the upper arm, then the forearm, is rotated forward and outward;
- `<side>_swing`: a further rotation of each about the forward axis, as in waving;
- `<side>_hand`: the wrist's target, forward, outward and up from the neck, followed by the
  direction in which the elbow points;
- `<side>_grip`: from 0, where the arm follows its angles, to 1, where it follows the hand;
- `<side>_ankle`: the ankle's target in the room, so that a planted foot does not slide;
- `flight`: the height of a jump.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.skeleton.joints import FULL_BODY

NOMINAL_HEIGHT_M = 1.75
ANKLE_HEIGHT_M = 0.08
SIDE_SIGNS = {"left": 1.0, "right": -1.0}


@dataclass(frozen=True)
class BodyProportions:
    """Bone lengths in metres. Widths are measured from the body's midline."""

    leg_bone: float
    hip_width: float
    pelvis_rise: float
    back: float
    neck: float
    shoulder_width: float
    shoulder_drop: float
    upper_arm: float
    forearm: float

    @classmethod
    def sample(cls, random: np.random.Generator) -> "BodyProportions":
        """Return random proportions, which cover both people and trackers' joint conventions."""
        low = (0.39, 0.06, 0.0, 0.50, 0.13, 0.15, 0.01, 0.26, 0.23)
        high = (0.44, 0.12, 0.09, 0.58, 0.20, 0.21, 0.08, 0.32, 0.28)
        return cls(*random.uniform(low, high))

    @property
    def hip_height(self) -> float:
        """The height of the hips in the standing rest pose."""
        return ANKLE_HEIGHT_M + 1.985 * self.leg_bone

    def solve_arm_angles(self, wrist: ArrayLike, elbow_towards: ArrayLike) -> FloatArray:
        """Return the `(4,)` arm channel for a wrist at (forward, outward, up) from the neck."""
        goal = np.subtract(wrist, (0.0, self.shoulder_width, -self.shoulder_drop))
        bones = _solve_two_bone_ik(goal, np.asarray(elbow_towards), self.upper_arm, self.forearm)
        channel = []
        for x, y, z in map(_normalize, bones):
            elevation = np.degrees(np.arccos(-z))
            # A bone that points up and back has passed through the vertical.
            elevation -= 360 * (z > 0 and -x > abs(y))
            channel.append(polar_to_cartesian(elevation, np.degrees(np.arctan2(y, x))))
        return np.concatenate(channel)


def polar_to_cartesian(radius: float, degrees: float) -> FloatArray:
    """Return the `(2,)` vector of length `radius` at an angle of `degrees` from the first axis.

    For one bone of an arm channel, `radius` is its elevation, where 180 is straight up, and
    `degrees` its outward angle, where 0 is ahead.
    """
    angle = np.radians(degrees)
    return np.array([radius * np.cos(angle), radius * np.sin(angle)])


def rotate_about_z(vectors: ArrayLike, degrees: ArrayLike) -> FloatArray:
    """Rotate `(..., 3)` vectors counterclockwise about +Z."""
    return _rotate_in_plane(vectors, degrees, 0, 1)


def compute_joint_positions(
    proportions: BodyProportions, channels: Mapping[str, FloatArray]
) -> FloatArray:
    """Return `(frames, FULL_BODY, 3)` positions, given each channel as `(frames, size)`."""
    heading = channels["heading"][:, 0]
    lean, tilt, twist = channels["trunk"].T
    hips = rotate_about_z(channels["hips"], heading)
    hips[:, :2] += channels["position"]

    def rotate_with_trunk(vector: ArrayLike, fraction: float) -> FloatArray:
        bent = _rotate_in_plane(rotate_about_z(vector, fraction * twist), fraction * tilt, 1, 2)
        return rotate_about_z(_rotate_in_plane(bent, fraction * lean, 2, 0), heading)

    half_back = (0.0, 0.0, (proportions.back - proportions.pelvis_rise) / 2)
    joints = {"pelvis": hips + rotate_with_trunk((0.0, 0.0, proportions.pelvis_rise), 0.6)}
    joints["spine"] = joints["pelvis"] + rotate_with_trunk(half_back, 0.8)
    joints["neck"] = joints["spine"] + rotate_with_trunk(half_back, 1.15)
    joints["head"] = joints["neck"] + rotate_with_trunk((0.02, 0.0, proportions.neck), 0.9)
    for side, sign in SIDE_SIGNS.items():
        arm = channels[f"{side}_arm"]
        swing = channels[f"{side}_swing"]
        upper_arm_direction, forearm_direction = (
            rotate_about_z(
                _rotate_in_plane(_compute_bone_direction(angles), turn, 1, 2) * (1, sign, 1),
                heading + twist,
            )
            for angles, turn in ((arm[:, :2], swing[:, 0]), (arm[:, 2:], swing[:, 1]))
        )
        shoulder = joints["neck"] + rotate_with_trunk(
            (0, sign * proportions.shoulder_width, -proportions.shoulder_drop), 1
        )
        shoulder += 0.025 * (
            upper_arm_direction + np.array([0, 0, 1])
        )  # The shoulder blade follows the arm.
        if (grip := channels[f"{side}_grip"]).any():
            hand = channels[f"{side}_hand"] * np.tile((1, sign, 1), 2)
            goal = joints["neck"] + rotate_with_trunk(hand[:, :3], 1) - shoulder
            bones = _solve_two_bone_ik(
                goal, rotate_with_trunk(hand[:, 3:], 1), proportions.upper_arm, proportions.forearm
            )
            ahead = (
                3 * grip * (1 - grip) * rotate_with_trunk((1.0, 0.0, 0.0), 1)
            )  # An elbow bends forwards.
            upper_arm_direction = _normalize(
                (1 - grip) * upper_arm_direction + grip * _normalize(bones[0])
            )
            forearm_direction = _normalize(
                (1 - grip) * forearm_direction + grip * _normalize(bones[1]) + ahead
            )
        elbow = shoulder + proportions.upper_arm * upper_arm_direction
        wrist = elbow + proportions.forearm * forearm_direction

        hip = hips + rotate_with_trunk((0.0, sign * proportions.hip_width, 0.0), 0.35)
        ankle_goal = rotate_about_z(channels[f"{side}_ankle"] - hip, -heading)
        knee_towards = np.array([1.0, 0.2 * sign, 0.0]) + _normalize(ankle_goal)[:, :1] * (0, 0, 2)
        thigh, shin = _solve_two_bone_ik(
            ankle_goal, knee_towards, proportions.leg_bone, proportions.leg_bone
        )
        knee = hip + rotate_about_z(thigh, heading)
        ankle = knee + rotate_about_z(shin, heading)
        # A foot lies flat on the floor, and keeps its angle to the shin in the air.
        lifted = np.clip((ankle[:, 2] - ANKLE_HEIGHT_M) / 0.15, 0, 1)
        pitch = lifted * np.degrees(np.arctan2(-shin[:, 0], -shin[:, 2]))
        toes = rotate_about_z(_rotate_in_plane((0.13, 0.02 * sign, -0.06), pitch, 2, 0), heading)

        names = ("shoulder", "elbow", "wrist", "hand", "hip", "knee", "ankle", "foot")
        positions = (
            shoulder,
            elbow,
            wrist,
            wrist + 0.08 * forearm_direction,
            hip,
            knee,
            ankle,
            ankle + toes,
        )
        joints |= {
            f"{side}_{name}": position for name, position in zip(names, positions, strict=True)
        }
    points = np.stack([joints[name] for name in FULL_BODY], axis=1)
    points[..., 2] += channels["flight"]
    return points


def _rotate_in_plane(vectors: ArrayLike, degrees: ArrayLike, first: int, second: int) -> FloatArray:
    """Rotate vectors from their `first` axis towards their `second`."""
    cos = np.cos(np.radians(degrees))
    sin = np.sin(np.radians(degrees))
    parts = list(np.moveaxis(np.asarray(vectors, float), -1, 0))
    a = parts[first]
    b = parts[second]
    parts[first] = cos * a - sin * b
    parts[second] = sin * a + cos * b
    return np.stack(np.broadcast_arrays(*parts), axis=-1)


def _compute_bone_direction(angles: FloatArray) -> FloatArray:
    turn = np.radians(angles)
    elevation = np.linalg.norm(turn, axis=1, keepdims=True)
    return np.hstack([turn * np.sinc(elevation / np.pi), -np.cos(elevation)])


def _normalize(vectors: FloatArray) -> FloatArray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def _solve_two_bone_ik(
    goal: FloatArray, bend_towards: FloatArray, first_length: float, second_length: float
) -> tuple[FloatArray, FloatArray]:
    """Return the two bones of a limb that reaches `goal`, or points straight at it."""
    along = _normalize(goal)
    distance = np.linalg.norm(goal, axis=-1, keepdims=True).clip(
        0.1, 0.999 * (first_length + second_length)
    )
    across = _normalize(bend_towards - along * np.sum(bend_towards * along, axis=-1, keepdims=True))
    projected_length = (distance**2 + first_length**2 - second_length**2) / (2 * distance)
    first = projected_length * along + np.sqrt(first_length**2 - projected_length**2) * across
    return first, distance * along - first
