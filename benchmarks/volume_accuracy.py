"""The camera path's accuracy. All cameras are rendered; `real_cameras` has the real ones."""

import argparse
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from joblib import Parallel, delayed

from actrec_ros.evaluation.clips import evaluate_clips
from actrec_ros.evaluation.streams import StreamResult
from actrec_ros.geometry.rig import Rig
from actrec_ros.geometry.rig_file import write_rig
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.tables.labels import read_labels
from actrec_ros.models.model import Model
from actrec_ros.runtime.model_loading import load_model
from actrec_ros.simulation.falls import FALLS, LYING_DOWN, generate_descent
from actrec_ros.simulation.motion_generator import ACTIONS, generate_random_performance
from actrec_ros.simulation.rooms import generate_random_rig, get_default_rig
from actrec_ros.training.train import train
from benchmarks.table import print_row
from corpora.labelled_motion import LabelledMotion, read_labelled_motions
from corpora.model_labels import read_everyday_motions
from corpora.paths import DATA, EIGHT_ACTIONS
from corpora.scenes import Scene, generate_crowd, group_into_triples

_MHAD = DATA / "mocap" / "berkeley_mhad"
_FIRST_SEED = 50_000  # No shipped model has learnt from the people and rooms of these seeds.
_generate_actor = partial(generate_random_performance, 30, repertoire=(*ACTIONS, *["walking"] * 5))


def _measure_clip_error(model: Model, rig: Rig) -> float:
    """Return the error on the test people's cut clips, averaged over the actions."""
    with TemporaryDirectory() as directory:
        write_rig(rig, path := Path(directory, "rig.yaml"))
        labels = read_labels(EIGHT_ACTIONS / "test.csv")
        return 1 - evaluate_clips(model, labels, ReadOptions(rig=path)).summary()["mean_recall"]


def _play_scenes(model: Model, scenes: Sequence[Scene]) -> list[StreamResult]:
    return Parallel(-1, batch_size=4)(delayed(scene.evaluate_model)(model) for scene in scenes)


def _print_hits(name: str, model: Model, scenes: Sequence[Scene]) -> None:
    results = _play_scenes(model, scenes)
    matches = [match for result in results for match in result.matches]
    actions = [interval.action for result in results for interval in result.intervals]
    hit_count = sum(match is not None and match.action in model.actions for match in matches)
    occurrence_count = sum(action in model.actions for action in actions)
    print_row(name, occurrence_count, hit_count, matches.count(None))


def measure_clips(_: Model) -> None:
    """Print the accuracy on cut clips, of models that are trained in the default room."""
    rig = get_default_rig()
    other_rig = replace(generate_random_rig(_FIRST_SEED, 4), frame_rate=15.0)
    model = train(read_labels(EIGHT_ACTIONS / "train.csv"), "mhv")
    for name, test_rig in (
        ("five cameras", rig),
        ("another rig, four cameras at 15 fps", other_rig),
        ("one of five cameras dead", replace(rig, cameras=rig.cameras[1:])),
    ):
        print_row(f"eight_actions error, {name}", _measure_clip_error(model, test_rig))
    for method in ("mhv", "mhv-bayes"):
        model = train(read_labels(_MHAD / "train.csv"), method)
        scores = evaluate_clips(model, read_labels(_MHAD / "test.csv"))
        print_row(f"Berkeley MHAD accuracy, {method}", scores.summary()["accuracy"])


def measure_recall(model: Model) -> None:
    """Print the hits and false events of people who act."""
    recorded = read_labelled_motions(read_labels(EIGHT_ACTIONS / "stream_test.csv"))
    crowds = [generate_crowd(_FIRST_SEED + seed, 3, _generate_actor) for seed in range(8)]
    print_row("people", "actions", "found", "false")
    for name, casts in (
        ("recorded, one at a time", [[person] for person in recorded]),
        ("recorded, three at a time", group_into_triples(recorded, _FIRST_SEED)),
        ("generated, three at a time", crowds),
    ):
        _print_hits(name, model, [Scene(cast, fps=15) for cast in casts])


def measure_silence(model: Model) -> None:
    """Print the false events in the everyday motion of the CMU people who are set aside."""
    people = [person for person in read_everyday_motions("test") if person.name.startswith("cmu")]
    results = _play_scenes(model, [Scene([person], fps=10) for person in people])
    false_counts = Counter(
        event.action
        for person, result in zip(people, results, strict=True)
        for event in result.events
        if not any(
            interval.action == event.action and interval.start <= event.time <= interval.deadline
            for interval in (*person.intervals, *person.uncertain)
        )
    )
    hours = sum(person.motion.times[-1] for person in people) / 3600
    print_row(
        f"false events an hour, in {hours:.1f} hours",
        false_counts.total() / hours,
        str(dict(false_counts)),
    )


def measure_falls(model: Model) -> None:
    """Print how many people are reported as fallen, of those who fall and those who lie down."""

    def generate_scenes(kinds: Sequence[str], count: int) -> list[Scene]:
        scenes = []
        for index in range(count):
            performance = generate_descent(
                kinds[index % len(kinds)], _FIRST_SEED + index, get_up=True
            )
            room = 4 * index // count
            person = LabelledMotion.from_performance(performance, "")
            scenes.append(Scene([person], (_FIRST_SEED + room, 3 + room), (5, 10, 15, 10)[room]))
        return scenes

    names = {name: name for name in ("lie_down", "get_up_from_floor", "crawl")}
    recorded = read_labelled_motions(read_labels(DATA / "mocap" / "accad" / "labels.csv"), names)
    print_row("motion", "people", "falls in time", "other falls")
    for name, scenes in (
        ("generated falls", generate_scenes(tuple(FALLS), 40)),
        ("generated lying down", generate_scenes(tuple(LYING_DOWN), 24)),
        (
            "recorded lying, crawling and getting up",
            [Scene([person], fps=10) for person in recorded],
        ),
    ):
        is_hit = [
            match is not None
            for result in _play_scenes(model, scenes)
            for event, match in zip(result.events, result.matches, strict=True)
            if event.action == "fall"
        ]
        print_row(name, len(scenes), sum(is_hit), len(is_hit) - sum(is_hit))


def main() -> None:
    """Print every row, or one part's."""
    parts = {
        "clips": measure_clips,
        "recall": measure_recall,
        "silence": measure_silence,
        "falls": measure_falls,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--model", default="default", help="a camera model's file")
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else parts:
        parts[name](load_model(arguments.model, "volume"))


if __name__ == "__main__":
    main()
