"""The shipped model on people who signal to a webcam in their own way.

python -m benchmarks.hand_signals [--split tuning] [--tracked DIRECTORY] [PART ...]

A clip is right if its events are exactly the expected one, or none where none is expected.
"""

import csv
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

import numpy as np

from actrec_ros.core.events import POINT, STOP
from actrec_ros.io.recording import SkeletonRecording
from actrec_ros.io.tables.labels import Label
from actrec_ros.skeleton.joints import HAND_JOINTS, HAND_KEYPOINTS
from benchmarks.people_states import Clips, run_parts
from benchmarks.table import print_row
from corpora.paths import DATA

_STANDING_SET = "videos/iri_gestures_dev"
_DESK_SET = "videos/tv_gestures_dev"
_ARM_GESTURES = {
    "greeting": "wave_hands",
    "come": "beckon",
    "attention": "raise_hand",
    "left": POINT,
    "right": POINT,
}
_HAND_SIGNALS = {
    STOP: STOP,
    "yes": "thumbs_up",
    "thumbs_up": "thumbs_up",
    "thumbs_down": "thumbs_down",
}
_EXPECTED_ACTIONS = _ARM_GESTURES | _HAND_SIGNALS
_SIGNAL_FREE_SETS = ("ut_interaction", "le2i", "gmdcsa24")
_KNUCKLES = [HAND_KEYPOINTS.index(f"{name}_mcp") for name in ("index", "middle", "ring", "pinky")]
_MIN_EXTENSION = 1.45  # a fingertip's distance from the wrist, over its knuckle's

_recognize = cache(Clips.recognize)


@cache
def read_distances() -> dict[str, int]:
    """Return the nominal distance in metres of each standing clip, by file name."""
    with (DATA / _STANDING_SET / "labels.csv").open() as file:
        return {Path(row["recording"]).name: int(row["metres"]) for row in csv.DictReader(file)}


def _select(clips: Clips, data_set: str, actions: Collection[str]) -> list[Label]:
    return [label for label in clips.read_labels(data_set) if label.action in actions]


def _print_accuracy(clips: Clips, title: str, labels: Iterable[Label]) -> None:
    is_right = []
    wrong_count = 0
    for label in labels:
        expected = [_EXPECTED_ACTIONS[label.action]] if label.action in _EXPECTED_ACTIONS else []
        actions = [event.action for event in _recognize(clips, label.recording)]
        is_right.append(actions == expected)
        wrong_count += bool(actions) and actions != expected
    print_row(title, np.mean(is_right), sum(is_right), len(is_right), wrong_count)


def measure_accuracy(clips: Clips) -> None:
    """Print the fraction of clips with the right event alone."""
    print_row("clips", "right alone", "count", "of", "with a wrong or extra event")
    _print_accuracy(clips, "arm gestures at 1 to 6 m", _select(clips, _STANDING_SET, _ARM_GESTURES))
    for action in _ARM_GESTURES:
        _print_accuracy(clips, f"of these, {action}", _select(clips, _STANDING_SET, [action]))
    signals = _select(clips, _STANDING_SET, _HAND_SIGNALS)
    for title, distances in (("within 4 m", (1, 4)), ("at 6 m", (6,))):
        labels = (label for label in signals if read_distances()[label.recording.name] in distances)
        _print_accuracy(clips, f"stop and thumbs up {title}", labels)
    for title, data_set, actions in (
        ("stop, thumbs up and thumbs down at a desk", _DESK_SET, _HAND_SIGNALS),
        ("standing, fidgeting and shrugging", _STANDING_SET, ("static", "random", "shrug")),
        ("swipes at a desk", _DESK_SET, ("left_swipe", "right_swipe")),
    ):
        _print_accuracy(clips, title, _select(clips, data_set, actions))


def _find_palm_time(recording: SkeletonRecording) -> float | None:
    """Return when a hand first has four extended fingers that point upwards."""
    for frame in recording.frames():
        columns = [frame.joints.index(name) for name in HAND_JOINTS]
        hands = frame.points[:, columns].reshape(-1, len(HAND_KEYPOINTS), 2)
        offsets = hands - hands[:, :1]
        tips = offsets[:, np.add(_KNUCKLES, 3)]
        extensions = np.linalg.norm(tips, axis=2) / np.linalg.norm(offsets[:, _KNUCKLES], axis=2)
        is_upright = -tips[..., 1] > np.abs(tips[..., 0])
        if ((extensions > _MIN_EXTENSION) & is_upright).all(axis=1).any():
            return frame.time
    return None


def measure_delay(clips: Clips) -> None:
    """Print the time from the first upright open hand to `stop`."""
    delays_s = []
    for label in _select(clips, _STANDING_SET, [STOP]) + _select(clips, _DESK_SET, [STOP]):
        times = [event.time for event in _recognize(clips, label.recording) if event.action == STOP]
        if times and (palm_time := _find_palm_time(clips.open(label.recording))) is not None:
            delays_s.append(times[0] - palm_time)
    print_row("delay", "median, s", "90th percentile, s", "clips")
    print_row(STOP, *np.percentile(delays_s, (50, 90)), len(delays_s))


def measure_false_signals(clips: Clips) -> None:
    """Print the stops and thumbs in videos of people who give none."""
    print_row("no signals", "stops and thumbs", "clips")
    for name in _SIGNAL_FREE_SETS:
        paths = {label.recording for label in clips.read_labels(f"videos/{name}")}
        actions = [event.action for path in paths for event in clips.recognize(path)]
        print_row(name, sum(action in _HAND_SIGNALS.values() for action in actions), len(paths))


if __name__ == "__main__":
    run_parts(
        __doc__,
        {"accuracy": measure_accuracy, "delay": measure_delay, "false": measure_false_signals},
    )
