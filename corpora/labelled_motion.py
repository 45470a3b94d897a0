"""One person's motion with its labels, and transformations of it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from actrec_ros.core.scoring import LabelInterval
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.io.opening import collect_motions, open_recording
from actrec_ros.io.tables.labels import Label
from actrec_ros.simulation.actor import Performance
from actrec_ros.skeleton.body import estimate_up
from actrec_ros.skeleton.frames import Motion
from actrec_ros.skeleton.joints import mirror_joint_name


@dataclass(frozen=True)
class LabelledMotion:
    """One person's motion. An `uncertain` interval's action may or may not occur in it."""

    motion: Motion
    intervals: tuple[LabelInterval, ...]
    name: str
    subject: str | None
    uncertain: tuple[LabelInterval, ...] = ()

    @classmethod
    def from_performance(cls, performance: Performance, name: str) -> "LabelledMotion":
        """Return generated motion, whose subject is `name`."""
        intervals = (LabelInterval(*interval[:3]) for interval in performance.intervals)
        return cls(performance.motion, tuple(intervals), name, name)

    def with_points(self, points: FloatArray) -> "LabelledMotion":
        """Return a copy with other `(frames, joints, 2 or 3)` joint positions."""
        return replace(self, motion=replace(self.motion, points=points))


def read_labelled_motions(
    labels: Iterable[Label], action_names: Mapping[str, str] | None = None
) -> list[LabelledMotion]:
    """Read one-person recordings. `action_names` renames actions, and drops all that it lacks."""
    labels_by_recording: dict[Path, list[Label]] = defaultdict(list)
    for label in labels:
        if action_names is None or label.action in action_names:
            labels_by_recording[label.recording].append(label)
    items = []
    for path, recording_labels in labels_by_recording.items():
        (motion,) = collect_motions(open_recording(path)).values()
        intervals = tuple(
            LabelInterval(
                action_names[label.action] if action_names else label.action,
                motion.times[0] if label.start is None else label.start,
                motion.times[-1] if label.end is None else label.end,
            )
            for label in recording_labels
        )
        name = "/".join(path.parts[-3:])
        items.append(LabelledMotion(motion, intervals, name, recording_labels[0].subject))
    return items


def mirror_motion(item: LabelledMotion) -> LabelledMotion:
    """Return the same 3D motion on the other side of the body."""
    joints = item.motion.joints
    order = [joints.index(mirror_joint_name(joint)) for joint in joints]
    return item.with_points(item.motion.points[:, order] * (-1, 1, 1))


def add_jitter(item: LabelledMotion, sigma_m: float, random: np.random.Generator) -> LabelledMotion:
    """Return the motion with Gaussian noise on each axis of each joint."""
    return item.with_points(random.normal(item.motion.points, sigma_m))


def rotate_upright(item: LabelledMotion) -> LabelledMotion:
    """Return the 3D motion of someone who mostly stands or sits, with +Z up."""
    up = estimate_up(item.motion.points[::5], item.motion.joints)
    axis = np.abs(up).argmax()
    signs = np.array([1, np.sign(up[axis]), np.sign(up[axis])])
    return item.with_points(np.roll(item.motion.points, 2 - axis, axis=2) * signs)


def project_motion(
    item: LabelledMotion, yaw_deg: float, pitch_deg: float = 0, range_m: float = 3.5
) -> LabelledMotion:
    """Return pixels in a fixed pinhole camera, `yaw_deg` from the person's mean heading."""
    points = rotate_upright(item).motion.points
    joints = item.motion.joints
    up = np.array([0, 0, 1])
    across = points[:, joints.index("left_shoulder")] - points[:, joints.index("right_shoulder")]
    forward = np.cross(np.nanmean(across, axis=0), up)
    forward /= np.linalg.norm(forward)
    body_axes = np.stack([forward, np.cross(up, forward), up], axis=1)
    centered = (points - np.nanmean(points, axis=(0, 1))) @ body_axes
    rotation = Rotation.from_euler("zy", (yaw_deg, pitch_deg), degrees=True).as_matrix()
    rotated = centered @ rotation.T
    depth = range_m + max(np.nanmax(rotated[..., 0]) - 1, 0) - rotated[..., :1]
    return item.with_points((640, 360) + 600 * rotated[..., 1:] * (1, -1) / depth)
