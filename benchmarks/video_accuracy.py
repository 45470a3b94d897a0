"""From real pixels to skeletons and events, on the public videos."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

from actrec_ros.api import recognize
from actrec_ros.evaluation.clips import score_clips
from actrec_ros.evaluation.dataset import read_labelled_tracks
from actrec_ros.io.tables.labels import Label, read_labels
from actrec_ros.io.video.video_recording import VideoFile
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.training.train import fit_model
from benchmarks.splits import select_split
from benchmarks.table import print_row
from corpora.paths import DATA

_AFTER_FALL_S = 2.0
_TWO_PERSON_ACTIONS = ("kick", "punch", "push", "shake_hands")

Metric = Callable[[Sequence[Label]], float]


def read_split(data_set: str, held_out: bool, actions: Sequence[str] = ()) -> list[Label]:
    """Return the held-out labels of `data_set` or the others, for `actions` or for all."""
    labels = read_labels(DATA / "videos" / data_set / "labels.csv")
    labels = select_split(data_set, labels, held_out)
    return [label for label in labels if not actions or label.action in actions]


def print_metric(title: str, data_set: str, actions: Sequence[str], metric: Metric) -> None:
    """Print `metric` for the subjects that guided the design, and for those held out."""
    splits = (read_split(data_set, held_out, actions) for held_out in (False, True))
    print_row(title, *map(metric, splits))


@cache
def _read_frames(video: Path) -> list[SkeletonFrame]:
    return list(VideoFile(video).frames())


def _measure_detection_rate(min_count: int, max_count: float, labels: Sequence[Label]) -> float:
    """Return the fraction of frames with a right number of people; of a fall, until after it."""
    is_right = [
        min_count <= len(frame.people) <= max_count
        for label in labels
        for frame in _read_frames(label.recording)
        if label.start is None or label.start <= frame.time <= label.end + _AFTER_FALL_S
    ]
    return float(np.mean(is_right))


def _measure_id_accuracy(person_count: int, labels: Sequence[Label]) -> float:
    id_sets = [{p for f in _read_frames(label.recording) for p in f.people} for label in labels]
    return float(np.mean([len(ids) == person_count for ids in id_sets]))


def _measure_event_accuracy(expected_actions: list[str], labels: Sequence[Label]) -> float:
    """Return the fraction of clips whose events are exactly `expected_actions`."""
    results = [[event.action for event in recognize(label.recording)] for label in labels]
    return float(np.mean([actions == expected_actions for actions in results]))


def _measure_cross_subject_accuracy(data_set: str, held_out: bool) -> float:
    """Test each subject with a model of the others; no held-out one trains for the tuning side."""
    test_labels = read_split(data_set, held_out)
    labels = read_split(data_set, False) + (test_labels if held_out else [])
    tracks = read_labelled_tracks(labels, "trisarea", 2)
    correct_count = 0.0
    for subject in {label.subject for label in test_labels}:
        model = fit_model([track for track in tracks if track.subject != subject], "trisarea")
        scores = score_clips(model, [track for track in tracks if track.subject == subject])
        clip_count = sum(label.subject == subject for label in test_labels)
        correct_count += scores.summary()["accuracy"] * clip_count
    return correct_count / len(test_labels)


def main() -> None:
    """Print the metrics."""
    print_row("", "tuned on", "held out")
    for title, data_set, actions, count, max_count in (
        ("Weizmann, exactly one person", "weizmann", (), 1, 1),
        ("UT-Interaction, both people", "ut_interaction", _TWO_PERSON_ACTIONS, 2, np.inf),
        ("Le2i falls, the person", "le2i", ("fall",), 1, np.inf),
    ):
        detection_rate = partial(_measure_detection_rate, count, max_count)
        print_metric(f"{title}: frames", data_set, actions, detection_rate)
        id_accuracy = partial(_measure_id_accuracy, count)
        print_metric(f"{title}: clips with one id each", data_set, actions, id_accuracy)
    for title, data_set, actions, expected_actions in (
        ("Weizmann waves with one wave_hands", "weizmann", ("wave1", "wave2"), ["wave_hands"]),
        ("UT-Interaction kicks with one kick", "ut_interaction", ("kick",), ["kick"]),
        ("Weizmann walks and runs with no event", "weizmann", ("walk", "run"), []),
        ("UT-Interaction handshakes with no event", "ut_interaction", ("shake_hands",), []),
    ):
        print_metric(title, data_set, actions, partial(_measure_event_accuracy, expected_actions))
    for data_set in ("weizmann", "ut_interaction"):
        accuracies = (_measure_cross_subject_accuracy(data_set, held) for held in (False, True))
        print_row(f"{data_set}, trained on videos: accuracy on unseen people", *accuracies)


if __name__ == "__main__":
    main()
