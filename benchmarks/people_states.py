"""How well falls, posture and pointing are recognised on skeletons and on video.

python -m benchmarks.people_states [--split tuning] [--tracked DIRECTORY] [PART ...]
"""

import argparse
import csv
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from actrec_ros.core.errors import InputError
from actrec_ros.core.events import FALL, POINT, Event
from actrec_ros.core.scoring import LabelInterval, Prediction, match_predictions
from actrec_ros.core.states import PersonState, Posture
from actrec_ros.io.in_memory import MotionRecording
from actrec_ros.io.opening import open_recording
from actrec_ros.io.recording import Recording
from actrec_ros.io.tables.labels import Label, read_labels
from actrec_ros.models.model import Model
from actrec_ros.runtime.model_loading import load_model
from actrec_ros.runtime.playback import play_recording
from actrec_ros.simulation.actor import Performance
from actrec_ros.simulation.falls import FALLS, LYING_DOWN, generate_descent
from actrec_ros.simulation.pointing import generate_pointing
from benchmarks.splits import select_split
from benchmarks.table import print_row
from corpora.labelled_motion import LabelledMotion, add_jitter, read_labelled_motions
from corpora.paths import DATA

_JITTER_M = 0.02
_SCORED_ACTIONS = (FALL, POINT)
_COLUMNS = ("falls found", "of", "false", "points found", "of", "false")
_SEEDS = range(1000, 1010)
_UNSPLIT_SETS = ("accad", "utkinect")
_SEATED_ACTIVITIES = ("talking_on_couch", "relaxing_on_couch", "working_on_computer")
_TO_Z_UP = np.array([(0, -1, 0), (0, 0, 1), (-1, 0, 0)])  # from a depth camera's axes
_ACCAD_POSTURES = dict.fromkeys(("stand", "walk", "look_around"), Posture.STANDING)


@dataclass(frozen=True)
class Clips:
    """The clips of one split. `tracked_directory` holds `actrec track`'s SET/NUMBER.csv files."""

    is_held_out: bool
    tracked_directory: Path | None

    def read_labels(self, data_set: str) -> list[Label]:
        """Return this split's labels of `data_set`, a directory under `DATA`."""
        labels = read_labels(DATA / data_set / "labels.csv")
        name = Path(data_set).name
        return labels if name in _UNSPLIT_SETS else select_split(name, labels, self.is_held_out)

    def open(self, path: Path) -> Recording:
        """Open a recording, or the tracked skeletons of a video."""
        if self.tracked_directory and path.suffix == ".mp4":
            path = self.tracked_directory / path.parts[-3] / f"{path.stem}.csv"
        return open_recording(path)

    def recognize(self, path: Path) -> list[Event]:
        """Return the shipped model's events; none for a clip in which nobody is found."""
        with suppress(InputError):
            return collect_events(self.open(path))
        return []


def run_parts(description: str, parts: Mapping[str, Callable[[Clips], None]]) -> None:
    """Run the `parts` of a benchmark that the command line names, or all of them."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=f"Of: {', '.join(parts)}.")
    parser.add_argument("--split", choices=("tuning", "held-out"), default="held-out")
    parser.add_argument("--tracked", type=Path, help="`actrec track`'s SET/NUMBER.csv files.")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](Clips(arguments.split == "held-out", arguments.tracked))


@cache
def _load_shipped_model(dimensions: int) -> Model:
    return load_model("default", "skeleton", dimensions)


def collect_events(recording: Recording) -> list[Event]:
    """Return the shipped model's events in `recording`."""
    playback = play_recording(recording, _load_shipped_model(recording.dimensions))
    return [event for _, events, _ in playback for event in events]


def collect_states(recording: Recording) -> list[PersonState]:
    """Return the state of each person in each frame of `recording`."""
    playback = play_recording(recording, _load_shipped_model(recording.dimensions))
    return [state for *_, recognizer in playback for state in recognizer.states()]


def _make_noisy_motion(performance: Performance, seed: int) -> LabelledMotion:
    item = LabelledMotion.from_performance(performance, "generated")
    return add_jitter(item, _JITTER_M, np.random.default_rng(seed))


def _project(item: LabelledMotion, yaw_deg: float, pitch_deg: float) -> LabelledMotion:
    """Return motion in a room with +Z up as the pixels of a camera 4 m away."""
    rotation = Rotation.from_euler("zy", (yaw_deg, pitch_deg), degrees=True).as_matrix()
    rotated = (item.motion.points - np.nanmean(item.motion.points, axis=(0, 1))) @ rotation.T
    depth = 4 + max(np.nanmax(rotated[..., 0]) - 1.5, 0) - rotated[..., :1]
    return item.with_points((640, 360) + 600 * rotated[..., 1:] * (1, -1) / depth)


def _print_counts(title: str, cases: Iterable[tuple[list[Event], Iterable[LabelInterval]]]) -> None:
    """Print how many falls and points were found, of how many, and how many were false."""
    hit_counts = Counter[str]()
    expected_counts = Counter[str]()
    false_counts = Counter[str]()
    for events, intervals in cases:
        scored = [interval for interval in intervals if interval.action in _SCORED_ACTIONS]
        expected_counts.update(interval.action for interval in scored)
        predictions = [Prediction(event.time, event.action) for event in events]
        for event, match in zip(events, match_predictions(predictions, scored), strict=True):
            (hit_counts if match else false_counts)[event.action] += 1
    counters = (hit_counts, expected_counts, false_counts)
    print_row(title, *(counter[action] for action in _SCORED_ACTIONS for counter in counters))


def _print_recorded_counts(clips: Clips, title: str, data_sets: Iterable[str]) -> None:
    print_row(title, *_COLUMNS)
    for data_set in data_sets:
        intervals = defaultdict(list)
        for label in clips.read_labels(data_set):
            interval = LabelInterval(label.action, label.start or 0, label.end or np.inf)
            intervals[label.recording].append(interval)
        cases = ((clips.recognize(path), labelled) for path, labelled in intervals.items())
        _print_counts(Path(data_set).name, cases)


def measure_videos(clips: Clips) -> None:
    """Print falls and pointing in real video."""
    names = ("le2i", "gmdcsa24", "ut_interaction")
    _print_recorded_counts(clips, "video", (f"videos/{name}" for name in names))


def measure_skeletons(clips: Clips) -> None:
    """Print falls and pointing in real skeletons, of which only CDTA has any."""
    names = ("cdta_dev", "cad60_dev", "kard", "utkinect")
    _print_recorded_counts(
        clips, "skeletons", [*(f"skeletons/{name}" for name in names), "mocap/accad"]
    )


def measure_generated(clips: Clips) -> None:
    """Print generated falls among lying down on purpose, and the error of the pointing ray."""
    items = [
        _make_noisy_motion(generate_descent(kind, seed, 15, get_up=True), seed)
        for kind in (*FALLS, *LYING_DOWN)
        for seed in _SEEDS
    ]
    views = {"3D": items}
    for pitch in (0, 30):
        projected = [_project(item, 47 * index, pitch) for index, item in enumerate(items)]
        views[f"2D, from {pitch}° above"] = projected
    print_row("generated", *_COLUMNS)
    for title, view in views.items():
        cases = ((collect_events(MotionRecording(item.motion)), item.intervals) for item in view)
        _print_counts(title, cases)

    errors_deg = []
    for seed in range(1000, 1100):
        performance, target = generate_pointing(seed, seated=seed % 4 == 0)
        states = collect_states(MotionRecording(_make_noisy_motion(performance, seed).motion))
        if ray := next((state.pointing for state in states if state.pointing), None):
            expected = (target - ray.origin) / np.linalg.norm(target - ray.origin)
            errors_deg.append(np.degrees(np.arccos(expected @ ray.direction)))
    print_row("generated targets", "found of 100", "median error, degrees", "greatest error")
    print_row("3D", len(errors_deg), np.median(errors_deg), max(errors_deg))


def _read_constant_postures(clips: Clips) -> Iterator[tuple[str, Posture, LabelledMotion]]:
    """Yield whole recordings in which the posture never changes."""
    for data_set, column in (("skeletons/cad60_dev", "activity"), ("mocap/accad", "source_clip")):
        with (DATA / data_set / "labels.csv").open() as file:
            details = {Path(row["recording"]).name: row[column] for row in csv.DictReader(file)}
        for label in clips.read_labels(data_set):
            detail = details[label.recording.name]
            posture = _ACCAD_POSTURES.get(label.action)
            if column == "activity":
                posture = Posture.SITTING if detail in _SEATED_ACTIVITIES else Posture.STANDING
            elif "_A9_" in detail or "_A09_" in detail:
                posture = Posture.LYING
            if posture:
                yield Path(data_set).name, posture, read_labelled_motions([label])[0]


def measure_postures(clips: Clips) -> None:
    """Print the fraction of frames with the right posture, and with none."""
    views = {"3D": None, "2D, level": (30, 0), "2D, from 30° above": (30, 30)}
    counters = defaultdict(lambda: {view: Counter() for view in views})
    for name, posture, item in _read_constant_postures(clips):
        upright = item.with_points(item.motion.points @ _TO_Z_UP) if name == "cad60_dev" else item
        for view, angles in views.items():
            motion = (_project(upright, *angles) if angles else item).motion
            states = collect_states(MotionRecording(motion))
            counters[name, posture][view].update(state.posture for state in states)
    print_row("right (unknown)", *views)
    for (name, posture), counters_by_view in counters.items():
        cells = (
            f"{counts[posture] / counts.total():.2f} "
            f"({counts[Posture.UNKNOWN] / counts.total():.2f})"
            for counts in counters_by_view.values()
        )
        print_row(f"{name}, {posture.name.lower()}", *cells)


if __name__ == "__main__":
    run_parts(
        __doc__,
        {
            "videos": measure_videos,
            "skeletons": measure_skeletons,
            "generated": measure_generated,
            "postures": measure_postures,
        },
    )
