"""The recorded motion that the camera model learns from, and its labels as a hull shows them."""

from dataclasses import replace

import numpy as np

from actrec_ros.core.events import IDLE, IGNORE
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.io.tables.labels import read_labels
from actrec_ros.simulation.motion_generator import ACTIONS
from actrec_ros.skeleton.frames import Motion
from actrec_ros.skeleton.joints import SIDES
from corpora.labelled_motion import LabelledMotion, read_labelled_motions
from corpora.paths import DATA, EIGHT_ACTIONS

_IDLE_LABELS = (
    *("walk", "side_step", "stand", "look_around", "talk", "carry_box", "swing_arms"),
    *("run", "bow", "clap"),
)
_MIN_HAND_TO_HEAD_M = 0.27  # a hand that is nearer may be holding a telephone
_CROUCH_TAIL_S = 0.8


def read_recorded_motions() -> list[LabelledMotion]:
    """Return the training people of `eight_actions`, more of their motion, and PRECOG."""
    labels = read_labels(EIGHT_ACTIONS / "stream_train.csv")
    subjects = {label.subject for label in labels}
    paths = {label.recording for label in labels}
    other_labels = [
        label
        for set_name in ("berkeley_mhad", "accad")
        for label in read_labels(DATA / "mocap" / set_name / "labels.csv")
        if label.subject in subjects and label.recording not in paths
    ]
    other_actions = {"wave_one_hand": "wave_hands", **dict.fromkeys(_IDLE_LABELS, IDLE)}
    precog_labels = read_labels(DATA / "skeletons" / "precog" / "labels.csv")
    last_words = {label.action: label.action.rpartition("_")[2] for label in precog_labels}
    precog_actions = {
        name: word if word in ACTIONS else IGNORE for name, word in last_words.items()
    }
    return [
        *read_labelled_motions(labels),
        *read_labelled_motions(other_labels, other_actions),
        *read_labelled_motions(precog_labels, precog_actions),
    ]


def relabel_for_hulls(person: LabelledMotion) -> LabelledMotion:
    """Keep the labels of what a hull shows. Lying down begins with a crouch, so it is ignored."""
    intervals = []
    for interval in person.intervals:
        if interval.action == "raise_hand":
            intervals.append(_delay_raise_hand(person.motion, interval))
        elif interval.action == "crouch":
            intervals.append(_trim_crouch(person.motion, interval))
        elif interval.action == "lie_down":
            intervals.append(interval._replace(action=IGNORE))
        elif interval.action in (*ACTIONS, IDLE, IGNORE):
            intervals.append(interval)
    return replace(person, intervals=tuple(sorted(intervals, key=lambda interval: interval.start)))


def _delay_raise_hand(motion: Motion, interval: LabelInterval) -> LabelInterval:
    """Label a raised hand once it has stayed up, because a wave begins with the same rise."""
    is_inside = (interval.start <= motion.times) & (motion.times <= interval.end)
    points = motion.points[is_inside]
    wrists = [motion.joints.index(f"{side}_wrist") for side in SIDES]
    wrist_path = points[:, wrists[np.ptp(points[:, wrists, 2], axis=0).argmax()]]
    heights = wrist_path[:, 2]
    peak_index = np.argmax(heights > heights.max() - 0.08 * np.ptp(heights))
    peak_time = motion.times[is_inside][peak_index]
    head = points[peak_index, motion.joints.index("head")]
    is_clear_of_head = np.linalg.norm(wrist_path[peak_index] - head) > _MIN_HAND_TO_HEAD_M
    action = interval.action if is_clear_of_head else IGNORE
    return LabelInterval(action, peak_time - 0.8, peak_time + 0.9, min_delay_s=1.3)


def _trim_crouch(motion: Motion, interval: LabelInterval) -> LabelInterval:
    """End a crouch's label soon after its lowest point, because rising alone is no crouch."""
    is_inside = (interval.start <= motion.times) & (motion.times <= interval.end)
    hip_heights = motion.points[is_inside, motion.joints.index("left_hip"), 2]
    lowest_time = motion.times[is_inside][hip_heights.argmin()]
    return interval._replace(end=min(interval.end, lowest_time + _CROUCH_TAIL_S))
