"""The skeleton methods on the public depth-camera sets, each on its own test subjects.

python -m benchmarks.skeleton_accuracy [clips] [streams] [ablations] [walking] [few] [published]
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from unittest.mock import patch

import numpy as np

from actrec_ros.api import recognize
from actrec_ros.core.events import IDLE
from actrec_ros.core.labelled_tracks import LabelledTrack
from actrec_ros.evaluation.clips import score_clips
from actrec_ros.evaluation.dataset import read_labelled_tracks
from actrec_ros.evaluation.streams import evaluate_stream
from actrec_ros.io.in_memory import make_labelled_track
from actrec_ros.io.tables.labels import Label, read_labels
from actrec_ros.models.model import Model
from actrec_ros.runtime.replay import TrackReplay
from actrec_ros.skeleton.descriptor.moments import WEIGHTS
from actrec_ros.skeleton.features import TrisareaFeatures
from actrec_ros.skeleton.frames import Motion
from actrec_ros.training.train import fit_model
from benchmarks.table import print_row
from corpora.labelled_motion import read_labelled_motions
from corpora.paths import DATA

MSR = "msr_action3d"
DATASETS = (MSR, "utkinect", "precog", "msrc12_dev")
SUBSETS = ("as1_", "as2_", "as3_")


def read_split_labels(dataset: str, split: str) -> list[Label]:
    """Return the labels of one split."""
    return read_labels(DATA / "skeletons" / dataset / f"{split}.csv")


@cache
def read_split_tracks(dataset: str, split: str) -> list[LabelledTrack]:
    """Return the tracks of one split."""
    return list(read_labelled_tracks(read_split_labels(dataset, split), "trisarea", 3))


@cache
def train_on_dataset(dataset: str) -> Model:
    """Return the default method's model of a set's training subjects."""
    return fit_model(read_split_tracks(dataset, "train"), "trisarea")


def measure_accuracy(model: Model, tracks: Sequence[LabelledTrack]) -> float:
    """Return the accuracy on the tracks' cut clips."""
    return score_clips(model, tracks).summary()["accuracy"]


def measure_subsets(method: str) -> list[float]:
    """Return the accuracy on AS1, AS2 and AS3, and its mean."""
    accuracies = [
        measure_accuracy(
            fit_model(read_split_tracks(MSR, f"{subset}train"), method),
            read_split_tracks(MSR, f"{subset}test"),
        )
        for subset in SUBSETS
    ]
    return [*accuracies, float(np.mean(accuracies))]


def measure_random_splits(method: str, subset: str) -> float:
    """Return the mean accuracy of five draws of three quarters of the clips to train."""
    tracks = read_split_tracks(MSR, f"{subset}train") + read_split_tracks(MSR, f"{subset}test")
    test_count = len(tracks) // 4
    accuracies = []
    for seed in range(5):
        shuffled = [tracks[index] for index in np.random.default_rng(seed).permutation(len(tracks))]
        model = fit_model(shuffled[test_count:], method, seed=seed)
        accuracies.append(measure_accuracy(model, shuffled[:test_count]))
    return float(np.mean(accuracies))


def print_published() -> None:
    """Print the paper's method by subject, and with any three quarters of the clips to train."""
    print_row("MSR Action3D", "AS1", "AS2", "AS3", "mean")
    for method in ("trisarea-bayes", "trisarea-centroid"):
        print_row(f"{method}, other subjects", *measure_subsets(method))
        accuracies = [measure_random_splits(method, subset) for subset in SUBSETS]
        print_row(f"{method}, three quarters to train", *accuracies, float(np.mean(accuracies)))
    print_row("trisarea, other subjects", *measure_subsets("trisarea"))


def downsample_to_5_hz(motion: Motion) -> Motion:
    """Keep the first frame of every fifth of a second."""
    _, kept = np.unique(np.floor(motion.times * 5 + 1e-6), return_index=True)
    return Motion(motion.times[kept], motion.joints, motion.points[kept])


def drop_joints(motion: Motion) -> Motion:
    """Hide a random tenth of the joints of each frame."""
    is_lost = np.random.default_rng(len(motion.times)).random(motion.points.shape[:2]) < 0.1
    return replace(motion, points=np.where(is_lost[..., None], np.nan, motion.points))


def measure_degraded(dataset: str, degrade: Callable[[Motion], Motion]) -> float:
    """Return the default model's accuracy on degraded test recordings."""
    items = read_labelled_motions(read_split_labels(dataset, "test"))
    tracks = [make_labelled_track(degrade(item.motion), item.intervals) for item in items]
    return measure_accuracy(train_on_dataset(dataset), tracks)


def print_clips() -> None:
    """Print the accuracy on cut clips, also of degraded input."""
    print_row("cut clips", *DATASETS)
    for title, degrade in (
        ("trisarea", lambda motion: motion),
        ("tested at 5 Hz", downsample_to_5_hz),
        ("tested with 10% of joints missing", drop_joints),
    ):
        print_row(title, *(measure_degraded(dataset, degrade) for dataset in DATASETS))


def print_ablations() -> None:
    """Print the accuracy on cut clips with parts of the descriptor removed."""
    print_row("cut clips", *DATASETS)
    for title, mask in (
        ("without the limbs' triangles", (1, 0, 0, 1, 1)),
        ("limbs by their triangles alone", (0, 1, 1, 0, 0)),
    ):
        with patch.object(TrisareaFeatures, "weights", WEIGHTS * mask):
            accuracies = [
                measure_accuracy(
                    fit_model(read_split_tracks(dataset, "train"), "trisarea"),
                    read_split_tracks(dataset, "test"),
                )
                for dataset in DATASETS
            ]
        print_row(title, *accuracies)


def print_streams() -> None:
    """Print the metrics of uncut recordings."""
    summaries = [
        evaluate_stream(train_on_dataset(dataset), read_split_labels(dataset, "test")).summary()
        for dataset in DATASETS[1:]
    ]
    print_row("streams", *DATASETS[1:])
    for key in (
        *("f1", "precision", "recall", "false_per_minute"),
        *("median_delay", "median_delay_from_onset", "calibration_error"),
    ):
        print_row(key, *(summary[key] for summary in summaries))


def print_walking() -> None:
    """Print the events that recorded walking raises in the models that were trained on none."""
    labels = read_labels(DATA / "mocap" / "accad" / "labels.csv")
    items = read_labelled_motions(labels, dict.fromkeys(("walk", "carry_box"), IDLE))
    minutes = sum(np.ptp(item.motion.times) for item in items) / 60
    datasets = [dataset for dataset in DATASETS if dataset != "utkinect"]
    print_row(f"false events in {minutes:.0f} minutes of walking", *datasets)
    counts = [
        sum(len(recognize(item.motion, train_on_dataset(dataset))) for item in items)
        for dataset in datasets
    ]
    print_row("trisarea", *counts)


def print_few_examples() -> None:
    """Print MSR's accuracy from three examples an action, and its rejection of unknown actions."""
    by_action: dict[str, list[LabelledTrack]] = {}
    for labelled in read_split_tracks(MSR, "train"):
        by_action.setdefault(labelled.intervals[0].action, []).append(labelled)
    test_tracks = read_split_tracks(MSR, "test")
    accuracies = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        drawn = [
            tracks[index]
            for tracks in by_action.values()
            for index in random.permutation(len(tracks))[:3]
        ]
        accuracies.append(measure_accuracy(fit_model(drawn, "trisarea"), test_tracks))
    print_row("MSR, three examples an action, mean of ten draws", float(np.mean(accuracies)))
    is_right = []
    is_rejected = []
    for seed in range(6):
        known = np.random.default_rng(seed // 2).permutation(sorted(by_action))[seed % 2 :: 2]
        model = fit_model([item for action in known for item in by_action[action]], "trisarea")
        for labelled in test_tracks:
            reported = [item.event.action for item in TrackReplay(labelled.track, model).run()]
            action = labelled.intervals[0].action
            if action in known:
                is_right.append(reported == [action])
            else:
                is_rejected.append(not reported)
    print_row("half of MSR trained: known clips, the right event alone", float(np.mean(is_right)))
    print_row("there, unknown clips that raise no event", float(np.mean(is_rejected)))


def main() -> None:
    """Print every table, or the named ones."""
    sections = {
        "clips": print_clips,
        "streams": print_streams,
        "ablations": print_ablations,
        "walking": print_walking,
        "few": print_few_examples,
        "published": print_published,
    }
    for name in sys.argv[1:] or sections:
        sections[name]()


if __name__ == "__main__":
    main()
