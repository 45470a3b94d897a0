"""Teaching the shipped model five gestures by one or three people, tested on everyone else.

python -m benchmarks.teaching [--split train] [others] [video] [everyday] [live] [corrections]
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from actrec_ros.core.errors import InputError
from actrec_ros.core.events import IDLE, Event
from actrec_ros.core.labelled_tracks import LabelledTrack
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.core.tracks import Track
from actrec_ros.evaluation.dataset import read_labelled_tracks
from actrec_ros.io.in_memory import make_track
from actrec_ros.io.opening import open_recording
from actrec_ros.io.tables.labels import Label, read_labels
from actrec_ros.models.model import Model
from actrec_ros.runtime.model_loading import open_model
from actrec_ros.runtime.registry import get_input_kind, skeleton_recognizer
from actrec_ros.runtime.replay import TrackReplay
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.teaching.extending import extend_with_tracks
from actrec_ros.teaching.take import SkeletonTake
from actrec_ros.teaching.teacher import Teacher
from benchmarks.splits import select_split
from benchmarks.table import print_row
from corpora.labelled_motion import read_labelled_motions
from corpora.model_labels import read_everyday_motions
from corpora.paths import DATA

VIDEO_DATASET = "iri_gestures_dev"
# Each set's gestures that the shipped model lacks; each group of teachers draws five of them.
GESTURES = {
    "kard": "bend catch_cap draw_tick draw_x drink high_throw horizontal_wave phone_call "
    "take_umbrella toss_paper",
    "msr_action3d": "bend draw_circle draw_tick draw_x golf_swing hammer hand_catch high_throw "
    "horizontal_arm_wave jogging tennis_serve tennis_swing",
    "msrc12_dev": "beat_both bow change_weapon goggles had_enough lift_arms push_right shoot "
    "throw wind_up",
    VIDEO_DATASET: "no back turnback continue slowdown",
}
SKELETON_DATASETS = tuple(dataset for dataset in GESTURES if dataset != VIDEO_DATASET)
# The clips in which a shipped action is right.
SHIPPED_ACTIONS = {
    **dict.fromkeys(("high_wave", "two_hand_wave", "high_arm_wave", "greeting"), "wave_hands"),
    **dict.fromkeys(("forward_punch", "side_boxing"), "punch"),
    **dict.fromkeys(("forward_kick", "side_kick", "kick"), "kick"),
    **dict.fromkeys(("clap", "hand_clap"), "clap"),
    **dict.fromkeys(("left", "right"), "point"),
    **{action: action for action in ("sit_down", "stand_up")},
    "duck": "crouch",
    "come": "beckon",
    "attention": "raise_hand",
}
_TAUGHT_COUNT = 5
_REPETITION_COUNT = 3
_MAX_TESTED_CLIPS = 200  # of other people, for each model


class TeachingResult(NamedTuple):
    """Fractions of other people's clips, and the confidence of their taught events."""

    right_alone: float
    shipped_kept: float
    untaught_silent: float
    precision: float
    right_confidence: float
    wrong_confidence: float
    right_outranks_wrong: float


def get_action(clip: LabelledTrack) -> str:
    """Return the action of a clip of one repetition."""
    return clip.intervals[0].action


@cache
def read_repetitions(dataset: str, split: str) -> list[LabelledTrack]:
    """Return a set's repetitions; a recording of several is cut between them."""
    if dataset == VIDEO_DATASET:
        labels = read_labels(DATA / "videos" / dataset / "labels.csv")
        labels = labels if split == "labels" else select_split(dataset, labels, split == "test")
        tracks = read_labelled_tracks(labels, "trisarea", 2, allow_nobody=True)
        actions = {label.action for label in labels}
        return [
            labelled
            for labelled in tracks
            if labelled.intervals and get_action(labelled) in actions and len(labelled.ids) > 1
        ]
    clips = []
    for item in read_labelled_motions(read_labels(DATA / "skeletons" / dataset / f"{split}.csv")):
        track = make_track(item.motion)
        cuts = [min(first.deadline, second.start) for first, second in pairwise(item.intervals)]
        bounds = pairwise([-np.inf, *cuts, np.inf])
        for interval, (start, end) in zip(item.intervals, bounds, strict=True):
            clip = track.slice_time(start, end)
            clips.append(LabelledTrack(clip, (interval,), item.name, item.subject))
    return clips


def recognize_track(track: Track, model: Model) -> list[Event]:
    """Return the events that the live recogniser gives for a track."""
    return [decision.event for decision in TrackReplay(track, model).run()]


def list_reported(track: Track, model: Model) -> list[str]:
    """Return the action of each of a track's events."""
    return [event.action for event in recognize_track(track, model)]


def teach_models(
    base: Model, dataset: str, clips: Sequence[LabelledTrack], teacher_count: int
) -> Iterator[tuple[Collection[str], Model]]:
    """Yield each run of `teacher_count` consecutive subjects with the model that they teach."""
    random = np.random.default_rng(0)
    subjects = sorted({str(clip.subject) for clip in clips})
    for first in range(len(subjects)):
        teachers = (subjects * 2)[first : first + teacher_count]
        examples = defaultdict(list)
        for clip in clips:
            if clip.subject in teachers and get_action(clip) in GESTURES[dataset].split():
                examples[get_action(clip), clip.subject].append(clip)
        drawn = random.permutation(sorted({action for action, _ in examples}))[:_TAUGHT_COUNT]
        tracks = [
            clip
            for (action, _), repetitions in examples.items()
            if action in drawn
            for clip in repetitions[:_REPETITION_COUNT]
        ]
        yield teachers, extend_with_tracks(base, tracks)


def evaluate_teaching(base: Model, dataset: str, split: str, teacher_count: int) -> TeachingResult:
    """Return the figures of one set, over all its groups of teachers."""
    clips = read_repetitions(dataset, split)
    was_found = [
        get_action(clip) in SHIPPED_ACTIONS
        and SHIPPED_ACTIONS[get_action(clip)] in list_reported(clip.track, base)
        for clip in clips
    ]
    random = np.random.default_rng(0)
    counts = Counter[str]()
    rated = []
    for teachers, model in teach_models(base, dataset, clips, teacher_count):
        taught = set(model.actions) - set(base.actions)
        order = random.permutation(len(clips))
        others = [index for index in order if clips[index].subject not in teachers]
        for index in others[:_MAX_TESTED_CLIPS]:
            action = get_action(clips[index])
            events = recognize_track(clips[index].track, model)
            reported = [event.action for event in events]
            rated += [
                (event.confidence, event.action == action)
                for event in events
                if event.action in taught
            ]
            if action in taught:
                counts.update(taught=1, alone=int(reported == [action]))
            else:
                counts.update(untaught=1, silent=int(taught.isdisjoint(reported)))
            if was_found[index]:
                counts.update(shipped=1, kept=int(SHIPPED_ACTIONS[action] in reported))
    confidence, is_right = np.array(rated).T
    return TeachingResult(
        counts["alone"] / counts["taught"],
        counts["kept"] / counts["shipped"],
        counts["silent"] / counts["untaught"],
        is_right.mean(),
        confidence[is_right == 1].mean(),
        confidence[is_right == 0].mean(),
        roc_auc_score(is_right, confidence),
    )


def print_other_people(split: str, datasets: Sequence[str] = SKELETON_DATASETS) -> None:
    """Print how often other people's gestures are recognised."""
    print_row("other people", *(name.replace("_", " ") for name in TeachingResult._fields))
    for dataset in datasets:
        base = open_model("default", dimensions=2 if dataset == VIDEO_DATASET else 3)
        subject_count = len({clip.subject for clip in read_repetitions(dataset, split)})
        for teacher_count in (1, 3):
            if teacher_count < subject_count:
                result = evaluate_teaching(base, dataset, split, teacher_count)
                print_row(f"{dataset}, {teacher_count} teaching", *result)


def print_false_rates(split: str) -> None:
    """Print the rate of false events that a teacher is told, and the rate on other people."""
    base = open_model("default")
    items = read_everyday_motions("calibration" if split == "train" else "test")[::4]
    tracks = [make_track(item.motion) for item in items]
    hours = sum(np.ptp(track.times) for track in tracks) / 3600
    print_row(f"false events an hour for each taught gesture, {hours:.1f} h", "told", "measured")
    for dataset in SKELETON_DATASETS:
        _, model = next(teach_models(base, dataset, read_repetitions(dataset, split), 1))
        rates = model.trained_on["false_per_hour"]
        count = sum(action in rates for track in tracks for action in list_reported(track, model))
        print_row(dataset, float(np.mean(list(rates.values()))), count / hours / len(rates))


def measure_other_hand(base: Model) -> list[float]:
    """Return the fraction of mirrored clips that are found, without and with `either_hand`."""
    by_subject = defaultdict(list)
    for clip in read_repetitions("kard", "test"):
        if get_action(clip) == "draw_x":
            by_subject[clip.subject].append(clip)
    is_found = defaultdict(list)
    for *examples, test_clip in by_subject.values():
        mirrored = get_input_kind(base).mirror_track(test_clip.track)
        for either_hand in ((), ("draw_x",)):
            model = extend_with_tracks(base, examples, either_hand)
            is_found[either_hand].append("draw_x" in list_reported(mirrored, model))
    return [float(np.mean(values)) for values in is_found.values()]


def split_after_third_repetition(
    labels: list[Label],
) -> tuple[list[SkeletonFrame], list[SkeletonFrame]]:
    """Return the frames before and after the middle of the third and fourth repetitions."""
    frames = list(open_recording(labels[0].recording).frames())
    middle_s = np.mean([float(dict(label.extra)["action_point"]) for label in labels[2:4]])
    count = sum(frame.time <= middle_s for frame in frames)
    return frames[:count], frames[count:]


def teach_live(base: Model, labels: list[Label], directory: Path) -> tuple[bool, float]:
    """Teach as a node does; return whether repetition four is found, and the seconds taken."""
    recognizer = skeleton_recognizer(base)
    teacher = Teacher(directory, SkeletonTake)
    teacher.load([base])
    action = teacher.start("new gesture")
    take_frames, later_frames = split_after_third_repetition(labels)
    for frame in take_frames:
        recognizer.update(frame)
        teacher.record(frame, recognizer)
    start_s = time.perf_counter()
    with suppress(InputError):
        teacher.finish(_REPETITION_COUNT)
    training_s = time.perf_counter() - start_s
    recognizer.swap_model(teacher.model)
    reported = [event.action for frame in later_frames for event in recognizer.update(frame)]
    return action in reported, training_s


def print_live_teaching(split: str) -> None:
    """Print the results of uncut takes of MSRC-12, with two teachers for each gesture."""
    base = open_model("default")
    by_recording = defaultdict(list)
    for label in read_labels(DATA / "skeletons/msrc12_dev/labels.csv"):
        if label.subject in ("s02", "s06"):
            by_recording[label.recording].append(label)
    with tempfile.TemporaryDirectory() as directory:
        is_found, durations_s = np.transpose(
            [
                teach_live(base, labels, Path(directory, path.stem))
                for path, labels in by_recording.items()
            ]
        )
    print_row(
        "the teacher's fourth repetition is found", f"{is_found.sum():.0f} of {len(is_found)}"
    )
    print_row("seconds from a take's end to the swap, median", np.median(durations_s))
    print_row(
        "found with the other hand, without and with --either-hand", *measure_other_hand(base)
    )


def evaluate_corrections(base: Model, dataset: str, split: str) -> Counter[str]:
    """Correct each person's repeated false events, and count what remains of all events.

    A kind of false event is one action raised by one motion. Up to three of a kind are corrected,
    and at least one is left to test.
    """
    kinds = defaultdict(list)
    right_clips = []
    for clip in read_repetitions(dataset, split):
        events = {event.action: event for event in recognize_track(clip.track, base)}
        if expected := SHIPPED_ACTIONS.get(get_action(clip)):
            right_clips += [clip] * (expected in events)
            continue
        for action, event in events.items():
            verdict = LabelInterval(IDLE, event.start, event.time, predicted=action)
            kinds[clip.subject, get_action(clip), action].append(
                LabelledTrack(clip.track, (verdict,))
            )
    counts = Counter[str]()
    for (_, _, action), clips in kinds.items():
        corrected_count = min(_REPETITION_COUNT, len(clips) - 1)
        if corrected_count < 2:
            continue
        model = extend_with_tracks(base, clips[:corrected_count])
        counts.update(kinds=1)
        for clip in clips[corrected_count:]:
            counts.update(later=1, gone=int(action not in list_reported(clip.track, model)))
        for clip in right_clips:
            if SHIPPED_ACTIONS[get_action(clip)] == action:
                counts.update(right=1, kept=int(action in list_reported(clip.track, model)))
    return counts


def print_corrections(split: str) -> None:
    """Print the effect of corrections on later false events, and on right ones of that action."""
    base = open_model("default")
    print_row("corrections", "kinds", "later false events gone", "that action's right events kept")
    for dataset in SKELETON_DATASETS:
        counts = evaluate_corrections(base, dataset, split)
        gone = f"{counts['gone']} of {counts['later']}"
        print_row(dataset, counts["kinds"], gone, f"{counts['kept']} of {counts['right']}")


def main() -> None:
    """Print every table, or the named ones."""
    sections = {
        "others": print_other_people,
        "video": lambda split: print_other_people(split, [VIDEO_DATASET]),
        "everyday": print_false_rates,
        "live": print_live_teaching,
        "corrections": print_corrections,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"Of: {', '.join(sections)}.")
    parser.add_argument("--split", choices=("labels", "train", "test"), default="labels")
    arguments = parser.parse_args()
    for name in arguments.sections or sections:
        sections[name](arguments.split)


if __name__ == "__main__":
    main()
