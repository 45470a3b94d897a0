"""Real clips that no shipped model was trained on, with the event that each should give."""

from collections import Counter
from functools import cache
from typing import NamedTuple

from actrec_ros.core.events import IDLE, Event
from actrec_ros.io.in_memory import MotionRecording
from actrec_ros.io.opening import collect_motions, open_recording
from actrec_ros.io.recording import Recording
from actrec_ros.io.tables.labels import Label, read_labels
from actrec_ros.runtime.model_loading import load_model
from actrec_ros.runtime.playback import play_recording
from actrec_ros.skeleton.frames import Motion
from benchmarks.splits import select_split
from corpora.labelled_motion import LabelledMotion, project_motion
from corpora.paths import DATA

DEPTH_CAMERAS = ("kard", "cdta_dev", "msr_action3d", "utkinect", "msrc12_dev", "cad60_dev")
KINDER_GATOR = "kinder_gator_dev"
VIDEOS = ("weizmann", "ut_interaction")
_SYNONYMS = {
    "wave_hands": (
        *("high_wave", "high_arm_wave", "two_hand_wave", "wave1", "wave2"),
        *("wave_your_hand", "wave_your_other_hand"),
    ),
    "raise_hand": ("raise_your_hand", "raise_your_other_hand"),
    "kick": (
        *("forward_kick", "side_kick", "kick_a_ball", "kick_a_ball_with_the_other_leg"),
        *("kick_a_ball_as_far_as_you_can", "kick_a_ball_as_far_as_you_can_with_the_other_leg"),
    ),
    "punch": ("forward_punch", "side_boxing"),
    "clap": ("hand_clap", "clap_hands"),
    "jump": ("pjump", "jump_as_high_as_you_can"),
    "crouch": ("duck",),
    "beckon": ("signal_someone_to_come_here",),
    "point": ("point_at_the_camera",),
    "sit_down": (),
    "stand_up": (),
}
_ACTIONS = {name: action for action, names in _SYNONYMS.items() for name in (action, *names)}
# Motions that may fairly be called a shipped action, or none.
_AMBIGUOUS = (
    *("jack", "side", "skip", "hammer", "horizontal_arm_wave", "pick_up", "pick_up_and_throw"),
    *("push_right", "beat_both", "shoot", "lift_arms", "signal_someone_to_stop"),
    *("do_two_jumping_jacks", "do_a_forward_lunge", "touch_your_toes"),
)
_AMBIGUOUS_PREFIXES = ("make_the_letter_", "raise_your_arm_")

_load_model = cache(load_model)


class ReferenceClip(NamedTuple):
    """A clip's label, and the shipped action that it should give, or `idle`."""

    dataset: str
    expected: str
    label: Label


def list_clips(dataset: str, held_out: bool) -> list[ReferenceClip]:
    """Return the clips of the held-out people, or of those who may guide a choice."""
    directory = DATA / ("videos" if dataset in VIDEOS else "skeletons") / dataset
    if dataset in ("msr_action3d", "utkinect", "msrc12_dev"):
        labels = read_labels(directory / ("test.csv" if held_out else "train.csv"))
    else:
        labels = read_labels(directory / ("test.csv" if dataset == "kard" else "labels.csv"))
        labels = select_split(dataset, labels, held_out)
    return [
        ReferenceClip(dataset, _ACTIONS.get(label.action, IDLE), label)
        for label in labels
        if label.action not in _AMBIGUOUS and not label.action.startswith(_AMBIGUOUS_PREFIXES)
    ]


@cache
def read_motion(label: Label) -> Motion:
    """Return the labelled interval of a recording of one skeleton, with no lead-in."""
    (motion,) = collect_motions(open_recording(label.recording)).values()
    if label.start is None or label.end is None:
        return motion
    is_inside = (label.start <= motion.times) & (motion.times <= label.end)
    return Motion(motion.times[is_inside], motion.joints, motion.points[is_inside])


def recognize_recording(recording: Recording) -> list[Event]:
    """Return the shipped skeleton model's events for a recording."""
    model = _load_model("default", "skeleton", recording.dimensions)
    return [event for _, events, _ in play_recording(recording, model) for event in events]


def recognize_motion(motion: Motion, dimensions: int, yaw_deg: float = 0) -> list[Event]:
    """Return the events of a 3D motion; for 2 `dimensions`, of its projection from `yaw_deg`."""
    if dimensions == 2:
        motion = project_motion(LabelledMotion(motion, (), "", None), yaw_deg).motion
    return recognize_recording(MotionRecording(motion))


def format_counts(counts: Counter[str]) -> str:
    """Return counts by action as text, the most common first."""
    return ", ".join(f"{count} {action}" for action, count in counts.most_common()) or "none"
