"""Fusion against each source alone: rendered cameras, and a noisy tracker that loses people."""

import argparse
from collections.abc import Iterator, Sequence
from heapq import merge
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from actrec_ros.core.events import Event
from actrec_ros.core.scoring import Prediction, match_predictions
from actrec_ros.evaluation.streams import StreamResult, StreamScores
from actrec_ros.io.rendered import find_person_at
from actrec_ros.io.tables.labels import read_labels
from actrec_ros.runtime.demo import SOURCES
from actrec_ros.runtime.fusion.fuser import Fuser
from actrec_ros.runtime.input_kinds import INPUTS
from actrec_ros.runtime.model_loading import open_model
from actrec_ros.runtime.registry import create_recognizer
from actrec_ros.simulation.motion_generator import generate_random_performance
from actrec_ros.simulation.rendering import Renderer
from actrec_ros.simulation.staging import interpolate_frames
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.volume.people.finder import PeopleFinder
from benchmarks.table import print_row
from corpora.labelled_motion import read_labelled_motions
from corpora.paths import EIGHT_ACTIONS
from corpora.scenes import Scene, generate_crowd, group_into_triples

FPS = 15.0
ACTIONS = ("raise_hand", "wave_hands", "sit_down", "crouch", "punch", "kick", "jump")
JITTER_M = 0.02
BIAS_M = 0.08
MEAN_TRACKED_S = 8.0
MEAN_LOST_S = 2.0


class SourceReport(NamedTuple):
    """One recogniser's output after one frame."""

    source: str
    time: float
    decided: list[Event]
    current: list[Event]


def simulate_tracker(renderer: Renderer, times: np.ndarray, seed: int) -> Iterator[SkeletonFrame]:
    """Yield the frames of a tracker that gives a new id to each person whom it finds again."""
    random = np.random.default_rng(seed)
    people = []
    for name, motion in renderer.motions.items():
        durations = random.exponential((MEAN_TRACKED_S, MEAN_LOST_S), (99, 2))
        periods = np.searchsorted(durations.cumsum(), times)
        points = interpolate_frames(motion.times, motion.points, times)
        points = random.normal(points + random.normal(0, BIAS_M, 3), JITTER_M)
        is_tracked = (periods % 2 == 0) & (times <= motion.times[-1])
        people.append((name, periods, is_tracked, points))
    for index, time in enumerate(times.tolist()):
        bodies = {
            f"{name}.{periods[index]}": points[index]
            for name, periods, is_tracked, points in people
            if is_tracked[index]
        }
        points = np.reshape([*bodies.values()], (-1, len(motion.joints), 3))
        yield SkeletonFrame(time, tuple(bodies), motion.joints, points, (0.0, 0.0, 1.0))


def collect_reports(scene: Scene) -> tuple[Renderer, list[SourceReport]]:
    """Return the scene's renderer, and both recognisers' reports in order of time."""
    recording = scene.render_recording()
    finder = PeopleFinder(recording.rig)
    recognizers = {name: create_recognizer(open_model("default", name), finder) for name in INPUTS}
    skeletons = simulate_tracker(recording.renderer, recording.times + 0.02, scene.seed)
    reports = []
    for frame in merge(recording.frames(), skeletons, key=lambda frame: frame.time):
        source = SOURCES[type(frame)]
        decided = recognizers[source].update(frame)
        reports.append(SourceReport(source, frame.time, decided, recognizers[source].current()))
    return recording.renderer, reports


def score_sources(
    scene: Scene, renderer: Renderer, reports: Sequence[SourceReport]
) -> dict[str, StreamResult]:
    """Score each source's events and the fused ones. An event's position identifies its person."""
    fuser = Fuser()
    events_by_source: dict[str, list[Event]] = {"skeleton": [], "volume": [], "fused": []}
    for source, time, decided, current in reports:
        events_by_source[source] += decided
        for event in decided:
            events_by_source["fused"] += fuser.add_event(source, event)
        events_by_source["fused"] += fuser.add_current(source, time, current)
    intervals = [
        interval._replace(person=str(index))
        for index, person in enumerate(scene.people)
        for interval in person.intervals
    ]
    results = {}
    for source, events in events_by_source.items():
        predictions = [
            Prediction(
                event.time, event.action, find_person_at(renderer, event.time, *event.position[:2])
            )
            for event in events
        ]
        matches = match_predictions(predictions, intervals)
        results[source] = StreamResult(
            scene.people[0].name, reports[0].time, reports[-1].time, intervals, events, matches
        )
    return results


def count_repeats(stream: StreamResult) -> int:
    """Count the false events that repeat a hit while its label could still be hit."""
    pairs = list(zip(stream.events, stream.matches, strict=True))
    return sum(
        any(
            interval and hit.action == event.action and hit.time <= event.time <= interval.deadline
            for hit, interval in pairs
            if np.linalg.norm(np.subtract(hit.position, event.position)[:2]) < 0.5
        )
        for event, match in pairs
        if match is None
    )


def make_scenes(split: str) -> dict[str, list[Scene]]:
    """Return scenes of three generated people, and of three recorded people of a split."""
    seed = {"train": 100, "test": 7000}[split]
    recorded = read_labelled_motions(read_labels(EIGHT_ACTIONS / f"stream_{split}.csv"))
    groups_by_name = {
        "generated": [
            generate_crowd(
                seed + index,
                3,
                lambda person_seed: generate_random_performance(
                    30, person_seed, (*ACTIONS, "walking")
                ),
            )
            for index in range(6)
        ],
        "recorded": group_into_triples(recorded, seed)[-12:],
    }
    return {
        name: [Scene(group, fps=FPS, seed=seed + index) for index, group in enumerate(groups)]
        for name, groups in groups_by_name.items()
    }


def print_rows(name: str, results: list[dict[str, StreamResult]]) -> None:
    """Print F1, misses, false events, repeats and the delay of each source and of their fusion."""
    for source in results[0]:
        streams = [result[source] for result in results]
        metrics = StreamScores((), streams).summary()
        print_row(
            f"{name}, {source}",
            metrics["f1"],
            metrics["occurrences"] - metrics["hits"],
            metrics["false"],
            sum(map(count_repeats, streams)),
            metrics["median_delay"],
        )


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=("train", "test"), default="test")
    print_row("people, source", "F1", "missed", "false", "of those, repeats", "delay, s")
    for name, scenes in make_scenes(parser.parse_args().split).items():
        outputs = Parallel(-1)(delayed(collect_reports)(scene) for scene in scenes)
        pairs = zip(scenes, outputs, strict=True)
        print_rows(name, [score_sources(scene, *output) for scene, output in pairs])


if __name__ == "__main__":
    main()
