"""The skeleton recogniser's CPU time, beside MiniRocket's where `aeon` is installed."""

import resource
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter, process_time

import numpy as np
from scipy.interpolate import interp1d
from sklearn.base import TransformerMixin
from sklearn.linear_model import RidgeClassifierCV
from threadpoolctl import threadpool_limits

from actrec_ros.api import Model, SkeletonFrame, open_model, skeleton_recognizer, train
from actrec_ros.core.labelled_tracks import extract_clips
from actrec_ros.core.tracks import Track
from actrec_ros.io.in_memory import MotionRecording
from actrec_ros.io.tables.labels import write_labels
from actrec_ros.runtime.replay import TrackReplay
from actrec_ros.simulation.motion_generator import ACTIONS, generate_random_performance
from actrec_ros.skeleton.body import HIP
from actrec_ros.training.train import collect_action_names
from benchmarks.skeleton_accuracy import (
    DATASETS,
    MSR,
    read_split_labels,
    read_split_tracks,
    train_on_dataset,
)
from benchmarks.table import print_row
from corpora.labelled_motion import read_labelled_motions

_SAMPLE_COUNT = 32  # A window's length for MiniRocket: 15 Hz over the mean window, rounded up.
_RECORDING_COUNT = 4
_LARGE_ACTION_COUNT = 190


def measure_cpu_s(function: Callable[[], object]) -> float:
    """Return the minimum CPU time of three calls."""
    durations_s = []
    for _ in range(3):
        start = process_time()
        function()
        durations_s.append(process_time() - start)
    return min(durations_s)


def play_frames(model: Model, frames: Sequence[SkeletonFrame]) -> None:
    """Pass `frames` to a new live recogniser."""
    recognizer = skeleton_recognizer(model)
    for frame in frames:
        recognizer.update(frame)


def benchmark_crowds() -> None:
    """Print the percentage of a core that people who never stop acting take at 30 Hz."""
    model = open_model("default")
    motions = [
        generate_random_performance(30, 70_000 + seed, tuple(ACTIONS)).motion for seed in range(60)
    ]
    for person_count in (1, 6, 60):
        people = tuple(map(str, range(person_count)))
        bodies = [motions[index].points[:900] + 3 * index for index in range(person_count)]
        frames = [
            SkeletonFrame(index / 30, people, motions[0].joints, points)
            for index, points in enumerate(np.stack(bodies, axis=1))
        ]
        cpu_s = measure_cpu_s(partial(play_frames, model, frames))
        print_row(f"{person_count} acting at 30 Hz, % of one core", 100 * cpu_s / 30)


def resample_window(track: Track, start: float, end: float) -> np.ndarray:
    """Return a window as MiniRocket's `(channels, samples)`: joints about the hips."""
    body = track.rows["body"]
    centered = np.nan_to_num(body - body[:, HIP : HIP + 2].mean(axis=1, keepdims=True))
    interpolate = interp1d(track.times, centered.reshape(len(body), -1), axis=0)
    return interpolate(np.linspace(start, end, _SAMPLE_COUNT)).T.astype(np.float32)


def read_clip_series(name: str, split: str) -> tuple[np.ndarray, np.ndarray]:
    """Return a split's clips as MiniRocket's input, and their class indices."""
    actions = collect_action_names([label.action for label in read_split_labels(name, "train")])
    clips, class_indices, _ = extract_clips(read_split_tracks(name, split), actions)
    return np.array([resample_window(clip, *clip.times[[0, -1]]) for clip in clips]), class_indices


def score_batches(
    rocket: TransformerMixin, ridge: RidgeClassifierCV, batches: Sequence[np.ndarray]
) -> None:
    """Score each batch of windows with MiniRocket and its classifier."""
    for batch in batches:
        ridge.decision_function(rocket.transform(batch))


def benchmark_minirocket() -> None:
    """Print MiniRocket's accuracy, and its time for only the windows that the recogniser scores."""
    from aeon.transformations.collection.convolution_based import MiniRocket

    warnings.filterwarnings("ignore", "Data seen by instance")  # A lost joint is a constant series.
    scorers = {}
    accuracies = []
    for name in DATASETS:
        X, y = read_clip_series(name, "train")
        rocket = MiniRocket(random_state=0).fit(X)
        ridge = RidgeClassifierCV(np.logspace(-3, 3, 10)).fit(rocket.transform(X), y)
        X, y = read_clip_series(name, "test")
        scorers[name] = partial(score_batches, rocket, ridge)
        accuracies.append(ridge.score(rocket.transform(X), y))
    print_row("MiniRocket with ridge, cut clips", *accuracies)
    print_row("CPU seconds", "our live recogniser", "MiniRocket, live", "MiniRocket, in one batch")
    for name in DATASETS[1:3]:
        model = train_on_dataset(name)
        motions = read_labelled_motions(read_split_labels(name, "test"))[:_RECORDING_COUNT]
        recordings = [list(MotionRecording(labelled.motion).frames()) for labelled in motions]
        # MiniRocket's windows are cut beforehand, at no cost to it.
        batches = [
            np.array([resample_window(labelled.track, *window) for window in windows])
            for labelled in read_split_tracks(name, "test")[:_RECORDING_COUNT]
            for windows in TrackReplay(labelled.track, model).windows.values()
            if len(windows)
        ]
        print_row(
            f"{name}, {sum(map(len, batches))} windows",
            sum(measure_cpu_s(partial(play_frames, model, frames)) for frames in recordings),
            measure_cpu_s(partial(scorers[name], batches)),
            measure_cpu_s(partial(scorers[name], [np.concatenate(batches)])),
        )


def benchmark_many_actions() -> None:
    """Print what `actrec train` costs for all of MSR's clips, as 190 actions of about three."""
    labels = sorted(read_split_labels(MSR, "labels"), key=lambda label: label.action)
    labels = [
        replace(label, action=f"a{index * _LARGE_ACTION_COUNT // len(labels)}")
        for index, label in enumerate(labels)
    ]
    with tempfile.TemporaryDirectory() as directory:
        labels_path = Path(directory, "labels.csv")
        write_labels(labels, labels_path)
        command = Path(sys.executable).with_name("actrec")
        start = perf_counter()
        subprocess.check_output([command, "train", labels_path, "-o", Path(directory, "model")])
    peak_gb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    title = f"training {len(labels)} clips as {_LARGE_ACTION_COUNT} actions: s, GB"
    print_row(title, perf_counter() - start, peak_gb)


def main() -> None:
    """Print every row."""
    train_on_dataset("precog")
    start = perf_counter()
    train(read_split_labels(MSR, "train"))
    print_row("training on MSR's 284 clips, seconds on all cores", perf_counter() - start)
    benchmark_many_actions()
    with threadpool_limits(1):
        benchmark_crowds()
        if find_spec("aeon"):
            benchmark_minirocket()
        else:
            print_row("MiniRocket", "not run: it needs the package aeon")


if __name__ == "__main__":
    main()
