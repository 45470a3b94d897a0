"""Whether `attending` is true of people who signal to the sensor, and false of those who do not.

python -m benchmarks.attention [--split tuning] [--tracked DIRECTORY] [PART ...]

A clip counts if `attending` has the expected value in most of its frames.
"""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
from scipy.spatial.transform import Rotation

from actrec_ros.core.errors import InputError
from actrec_ros.io.in_memory import MotionRecording
from actrec_ros.io.recording import Recording
from actrec_ros.io.tables.labels import Label
from benchmarks.hand_signals import read_distances
from benchmarks.people_states import Clips, collect_states, run_parts
from benchmarks.table import print_row
from corpora.labelled_motion import LabelledMotion, project_motion, read_labelled_motions

_SIGNALS = ("greeting", "come", "attention", "left", "right", "stop", "yes")
_COLUMNS = ("expected", "fraction of clips", "of")


def _is_mostly(recording: Recording, expected: bool) -> bool:
    values = [state.attending for state in collect_states(recording)]
    return values.count(expected) > len(values) / 2


def _print_videos(clips: Clips, title: str, labels: Iterable[Label], expected: bool) -> None:
    results = []
    for label in labels:
        results.append(False)
        with suppress(InputError):  # a clip in which nobody is found is a miss
            results[-1] = _is_mostly(clips.open(label.recording), expected)
    print_row(title, str(expected), np.mean(results), len(results))


def measure_videos(clips: Clips) -> None:
    """Print the results on real video."""
    print_row("video", *_COLUMNS)
    signals = [
        label for label in clips.read_labels("videos/iri_gestures_dev") if label.action in _SIGNALS
    ]
    for distance in (1, 4, 6):
        labels = (label for label in signals if read_distances()[label.recording.name] == distance)
        _print_videos(clips, f"signals at {distance} m, mostly with masks", labels, True)
    _print_videos(clips, "signals at a desk", clips.read_labels("videos/tv_gestures_dev"), True)
    side_on = (
        label
        for label in clips.read_labels("videos/weizmann")
        if label.action in ("walk", "run", "skip", "jump")
    )
    _print_videos(clips, "passing side-on", side_on, False)


def _rotate_on_the_spot(item: LabelledMotion, yaw_deg: float) -> LabelledMotion:
    """Turn a person in a depth camera's axes about the vertical."""
    centre = np.nanmean(item.motion.points, axis=(0, 1))
    rotation = Rotation.from_euler("y", yaw_deg, degrees=True).as_matrix()
    return item.with_points((item.motion.points - centre) @ rotation.T + centre)


def measure_skeletons(clips: Clips) -> None:
    """Print the results on real skeletons of waves to a depth camera, turned by an angle."""
    labels = [label for label in clips.read_labels("skeletons/kard") if "wave" in label.action]
    items = read_labelled_motions(labels)
    print_row("turned skeletons", *_COLUMNS)
    for yaw_deg in (0, 90, 180):
        for title, turn in (("3D", _rotate_on_the_spot), ("2D", project_motion)):
            recordings = (MotionRecording(turn(item, yaw_deg).motion) for item in items)
            results = [_is_mostly(recording, yaw_deg == 0) for recording in recordings]
            print_row(f"{title}, {yaw_deg}°", str(yaw_deg == 0), np.mean(results), len(results))


if __name__ == "__main__":
    run_parts(__doc__, {"videos": measure_videos, "skeletons": measure_skeletons})
