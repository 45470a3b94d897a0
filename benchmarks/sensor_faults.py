"""What the shipped skeleton models find in `eight_actions` when the sensor is not perfect.

python -m benchmarks.sensor_faults [--split train] [--every N] [CONDITION ...]
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from actrec_ros.core.events import IDLE, IGNORE
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.evaluation.streams import match_events
from actrec_ros.io.in_memory import MotionRecording
from actrec_ros.io.tables.labels import Label, read_labels
from actrec_ros.skeleton.frames import Motion, SkeletonFrame
from actrec_ros.skeleton.joints import mirror_joint_name
from benchmarks.real_clips import format_counts, recognize_recording
from benchmarks.table import print_row
from corpora.labelled_motion import LabelledMotion, project_motion, read_labelled_motions
from corpora.paths import DATA, EIGHT_ACTIONS

_ARM_ACTIONS = ("raise_hand", "wave_hands", "punch")


class Condition(NamedTuple):
    """A sensor's view of a motion, and which of its actions are still visible."""

    title: str
    observe: Callable[[LabelledMotion], MotionRecording]
    is_visible: Callable[[Motion, LabelInterval], bool] = lambda *_: True


class ConditionResult(NamedTuple):
    """The number of visible actions that were found, and the misses and false events by action."""

    hit_count: int
    missed: Counter[str]
    false: Counter[str]


class _MovingRobotRecording(MotionRecording):
    """The motion as seen by a robot that drives, pans and pitches, with or without TF."""

    def __init__(self, item: LabelledMotion, with_tf: bool) -> None:
        super().__init__(item.motion)
        self._with_tf = with_tf

    def frames(self) -> Iterator[SkeletonFrame]:
        oscillations = np.sin(np.outer(self.motion.times, (0.9, 1.3, 0.6, 0.4)))
        poses = np.tile(np.eye(4), (len(oscillations), 1, 1))
        poses[:, :3, :3] = Rotation.from_euler("ZY", oscillations[:, :2] * (0.5, 0.15)).as_matrix()
        poses[:, :3, 3] = oscillations[:, [2, 3, 3]] * (0.8, 0.5, 0) + (-3, 0, 1)
        for frame, pose in zip(super().frames(), poses, strict=True):
            points = (frame.points - pose[:3, 3]) @ pose[:3, :3]
            yield replace(frame, points=points, to_world=pose if self._with_tf else None)


def _get_joint_indices(motion: Motion, *names: str) -> list[int]:
    return [motion.joints.index(name) for name in names]


def _make_recording(motion: Motion, points: FloatArray) -> MotionRecording:
    return MotionRecording(replace(motion, points=points))


def _hide_joints(names: Sequence[str], item: LabelledMotion) -> MotionRecording:
    points = item.motion.points.copy()
    points[:, _get_joint_indices(item.motion, *names)] = np.nan
    return _make_recording(item.motion, points)


def _is_visible_without_right_arm(motion: Motion, interval: LabelInterval) -> bool:
    points = motion.points[(interval.start <= motion.times) & (motion.times <= interval.end)]
    wrists = points[:, _get_joint_indices(motion, "left_wrist", "right_wrist")]
    left, right = wrists.std(axis=0).sum(axis=1)
    return interval.action not in _ARM_ACTIONS or bool(left > 0.6 * right)


def _clamp_below_waist(item: LabelledMotion) -> MotionRecording:
    motion = project_motion(item, 0).motion
    waist = motion.points[:, _get_joint_indices(motion, "spine", "pelvis"), 1].mean(axis=1)
    return _make_recording(motion, np.minimum(motion.points, (np.inf, np.median(waist))))


def _crop_above_head(item: LabelledMotion) -> MotionRecording:
    motion = project_motion(item, 0).motion
    top = np.percentile(motion.points[:, motion.joints.index("head"), 1], 20) - 20
    return _make_recording(motion, np.where(motion.points[..., 1:] < top, np.nan, motion.points))


def _downsample_to_5_hz(item: LabelledMotion) -> MotionRecording:
    motion = item.motion
    return MotionRecording(Motion(motion.times[::6], motion.joints, motion.points[::6]))


def _swap_sides(item: LabelledMotion) -> MotionRecording:
    joints = tuple(map(mirror_joint_name, item.motion.joints))
    return MotionRecording(replace(item.motion, joints=joints))


CONDITIONS = {
    "3d": Condition("3D, clean", lambda item: MotionRecording(item.motion)),
    "2d": Condition("2D, clean", lambda item: MotionRecording(project_motion(item, 0).motion)),
    "arm": Condition(
        "Right elbow and wrist lost",
        partial(_hide_joints, ("right_elbow", "right_wrist", "right_hand")),
        _is_visible_without_right_arm,
    ),
    "shoulder": Condition("One shoulder lost", partial(_hide_joints, ("right_shoulder", "neck"))),
    "hip": Condition("One hip lost", partial(_hide_joints, ("right_hip",))),
    "pinned": Condition(
        "2D, joints below the waist clamped to the image's edge",
        _clamp_below_waist,
        lambda _, interval: interval.action in _ARM_ACTIONS,
    ),
    "hands": Condition("2D, raised hands leave the image", _crop_above_head),
    "above": Condition(
        "2D, camera looking down at 45°",
        lambda item: MotionRecording(project_motion(item, 0, 45).motion),
    ),
    "5hz": Condition("3D at 5 Hz", _downsample_to_5_hz),
    "robot": Condition(
        "A robot that drives and pans, with TF", partial(_MovingRobotRecording, with_tf=True)
    ),
    "no_tf": Condition("The same robot without TF", partial(_MovingRobotRecording, with_tf=False)),
    "left_handed": Condition(
        "Left-handed axes",
        lambda item: _make_recording(item.motion, item.motion.points * (1, -1, 1)),
    ),
    "swapped": Condition("Left and right exchanged", _swap_sides),
}


def evaluate_condition(condition: Condition, items: Sequence[LabelledMotion]) -> ConditionResult:
    """Recognise each item under `condition`, and match the events to its intervals."""
    hit_count = 0
    missed = Counter[str]()
    false = Counter[str]()
    for item in items:
        events = recognize_recording(condition.observe(item))
        matches = match_events(events, item.intervals)
        false.update(event.action for event, hit in zip(events, matches, strict=True) if not hit)
        for interval in item.intervals:
            if interval.action not in (IDLE, IGNORE, "clap") and condition.is_visible(
                item.motion, interval
            ):
                hit_count += interval in matches
                missed[interval.action] += interval not in matches
    return ConditionResult(hit_count, +missed, false)


def _add_clap_labels(labels: list[Label]) -> list[Label]:
    """Add rows for the clapping that `eight_actions` labels as idle, so that it is not false."""
    sources = (DATA / "mocap" / "berkeley_mhad" / "labels.csv", DATA / "mocap/cmu/continuous.csv")
    recordings = {label.recording.resolve(): label.recording for label in labels}
    return labels + [
        replace(label, recording=recordings[label.recording.resolve()], action="clap")
        for path in sources
        for label in read_labels(path)
        if "clap" in label.action and label.recording.resolve() in recordings
    ]


def main() -> None:
    """Print a row for each condition."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conditions", nargs="*", help=f"Of: {', '.join(CONDITIONS)}.")
    parser.add_argument("--split", choices=("train", "test"), default="test")
    parser.add_argument("--every", type=int, default=1, help="Use every Nth recording.")
    arguments = parser.parse_args()
    labels = read_labels(EIGHT_ACTIONS / f"stream_{arguments.split}.csv")
    paths = sorted({label.recording for label in labels})[:: arguments.every]
    selected = [label for label in labels if label.recording in paths]
    items = read_labelled_motions(_add_clap_labels(selected))
    print_row("condition", "found", "visible", "false", "missed", "which were false")
    for name in arguments.conditions or CONDITIONS:
        hit_count, missed, false = evaluate_condition(CONDITIONS[name], items)
        counts = (hit_count, hit_count + missed.total(), false.total())
        print_row(CONDITIONS[name].title, *counts, format_counts(missed), format_counts(false))


if __name__ == "__main__":
    main()
