"""The shipped skeleton model on real people and sensors that it was not trained on.

python -m benchmarks.shipped_accuracy [--tuning] [clips] [everyday] [videos]

Every action and every event counts. A clip is right only if it gives exactly one event, of the
expected action; an idle clip must give none.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from actrec_ros.core.events import IDLE, Event
from actrec_ros.evaluation.streams import compute_calibration_error, match_events
from actrec_ros.io.opening import open_recording
from benchmarks.real_clips import (
    DEPTH_CAMERAS,
    KINDER_GATOR,
    VIDEOS,
    ReferenceClip,
    format_counts,
    list_clips,
    read_motion,
    recognize_motion,
    recognize_recording,
)
from benchmarks.table import print_row
from corpora.labelled_motion import LabelledMotion
from corpora.model_labels import read_everyday_motions

_COMMON_ACTIONS = ("wave_hands", "punch", "crouch", "sit_down", "stand_up")
_SUBTLE_ACTIONS = ("clap", "point", "beckon")
_LOOK_ALIKE_PREFIXES = ("draw_", "cross_arms", "phone_call", "drink", "catch_cap", "swipe_")
_SIDE_VIEW_DEG = 75


class Outcome(NamedTuple):
    """One clip's events."""

    clip: ReferenceClip
    events: list[Event]

    @property
    def is_found(self) -> bool:
        """Whether the expected action is among the events."""
        return any(event.action == self.clip.expected for event in self.events)

    @property
    def is_right(self) -> bool:
        """Whether the events are exactly one of the expected action, or none for `idle`."""
        expected = [] if self.clip.expected == IDLE else [self.clip.expected]
        return [event.action for event in self.events] == expected


def evaluate_dataset(dataset: str, dimensions: int, held_out: bool) -> list[Outcome]:
    """Return the outcome of each clip of a depth camera's data set."""
    return [
        Outcome(clip, recognize_motion(read_motion(clip.label), dimensions))
        for clip in list_clips(dataset, held_out)
    ]


def measure_confidence(outcomes: Sequence[Outcome]) -> tuple[float, float]:
    """Return how often a right event outranks a wrong one, and the calibration error.

    Only a clip's first event of the expected action is right.
    """
    confidences = []
    is_right = []
    for clip, events in outcomes:
        actions = [event.action for event in events]
        right_index = actions.index(clip.expected) if clip.expected in actions else None
        confidences += [event.confidence for event in events]
        is_right += [index == right_index for index in range(len(events))]
    error = compute_calibration_error(confidences, is_right) or 0.0
    return float(roc_auc_score(is_right, confidences)), error


def list_false_events(item: LabelledMotion, events: Sequence[Event]) -> list[Event]:
    """Return the events that hit no interval, and lie in no uncertain interval of their action."""
    return [
        event
        for event, hit in zip(events, match_events(events, item.intervals), strict=True)
        if not hit
        and not any(
            interval.action == event.action and interval.start <= event.time <= interval.deadline
            for interval in item.uncertain
        )
    ]


def _format_rate(events: Sequence[Event], duration_s: float) -> str:
    counts = Counter(event.action for event in events)
    return f"{3600 * len(events) / duration_s:.1f} ({format_counts(counts)})"


def _print_accuracy(
    views: Sequence[Sequence[Outcome]], title: str, is_selected: Callable[[ReferenceClip], bool]
) -> None:
    results = [[item.is_right for item in view if is_selected(item.clip)] for view in views]
    print_row(title, len(results[0]), *(float(np.mean(values)) for values in results))


def _is_action(clip: ReferenceClip) -> bool:
    return clip.expected != IDLE


def _is_look_alike(clip: ReferenceClip) -> bool:
    return clip.label.action.startswith(_LOOK_ALIKE_PREFIXES)


def _is_child(clip: ReferenceClip) -> bool:
    return ("group", "children") in clip.label.extra


def print_clips(held_out: bool) -> None:
    """Print the figures of depth cameras' skeletons, and of the same projected to 2D."""
    views = [
        [
            outcome
            for dataset in (*DEPTH_CAMERAS, KINDER_GATOR)
            for outcome in evaluate_dataset(dataset, dimensions, held_out)
        ]
        for dimensions in (3, 2)
    ]
    print_row("the right event alone", "clips", "3D", "2D")
    _print_accuracy(views, "all actions", _is_action)
    _print_accuracy(
        views,
        "all but Kinder-Gator",
        lambda clip: _is_action(clip) and clip.dataset != KINDER_GATOR,
    )
    for actions in (_COMMON_ACTIONS, _SUBTLE_ACTIONS):
        _print_accuracy(
            views, ", ".join(actions), lambda clip, names=actions: clip.expected in names
        )
    _print_accuracy(
        views, "Kinder-Gator", lambda clip: _is_action(clip) and clip.dataset == KINDER_GATOR
    )
    _print_accuracy(views, "its children", lambda clip: _is_action(clip) and _is_child(clip))
    for action in sorted({outcome.clip.expected for outcome in views[0]} - {IDLE}):
        _print_accuracy(views, action, lambda clip, name=action: clip.expected == name)
    side_views = [
        Outcome(clip, recognize_motion(read_motion(clip.label), 2, _SIDE_VIEW_DEG)).is_right
        for clip, _ in views[0]
        if _is_action(clip)
    ]
    print_row(
        "all actions, projected from the side", len(side_views), "", float(np.mean(side_views))
    )

    print_row("no event", "clips", "3D", "2D")
    _print_accuracy(views, "all other motion", lambda clip: not _is_action(clip))
    _print_accuracy(views, "look-alikes", _is_look_alike)
    _print_accuracy(
        views, "children's other motion", lambda clip: _is_child(clip) and not _is_action(clip)
    )
    for dataset in (*DEPTH_CAMERAS, KINDER_GATOR):
        _print_accuracy(
            views, dataset, lambda clip, name=dataset: clip.dataset == name and not _is_action(clip)
        )

    print_row("events", "minutes", "3D", "2D")
    at_home = [[item for item in view if item.clip.dataset == "cad60_dev"] for view in views]
    duration_s = sum(np.ptp(read_motion(item.clip.label).times) for item in at_home[0])
    false_events = ([event for item in view for event in item.events] for view in at_home)
    rates = (_format_rate(events, duration_s) for events in false_events)
    print_row("false an hour, CAD-60", round(duration_s / 60), *rates)
    ranking, error = zip(*map(measure_confidence, views), strict=True)
    print_row("a right event outranks a wrong one", "", *ranking)
    print_row("calibration error", "", *error)


def print_everyday_motion(held_out: bool) -> None:
    """Print the false events an hour in the corpus's everyday motion, which is model-labelled."""
    items = read_everyday_motions("test" if held_out else "calibration")
    duration_s = sum(np.ptp(item.motion.times) for item in items)
    rates = []
    for dimensions in (3, 2):
        false_events = [
            event
            for item in items
            for event in list_false_events(item, recognize_motion(item.motion, dimensions))
        ]
        rates.append(_format_rate(false_events, duration_s))
    print_row("events", "minutes", "3D", "2D")
    print_row("false an hour, CMU and ReActIdle", round(duration_s / 60), *rates)


def print_videos(held_out: bool) -> None:
    """Print the figures of videos, from pixels to events."""
    outcomes = [
        Outcome(clip, recognize_recording(open_recording(clip.label.recording)))
        for dataset in VIDEOS
        for clip in list_clips(dataset, held_out)
    ]
    groups = {"all actions": [outcome for outcome in outcomes if _is_action(outcome.clip)]}
    for outcome in outcomes:
        groups.setdefault(f"{outcome.clip.dataset} {outcome.clip.label.action}", []).append(outcome)
    print_row("video", "clips", "right event", "that alone")
    for title, group in sorted(groups.items()):
        found = sum(outcome.is_found for outcome in group) if _is_action(group[0].clip) else ""
        print_row(title, len(group), found, sum(outcome.is_right for outcome in group))


def main() -> None:
    """Print the figures of the held-out people, or with `--tuning` of the others."""
    sections = {"clips": print_clips, "everyday": print_everyday_motion, "videos": print_videos}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"Of: {', '.join(sections)}.")
    parser.add_argument("--tuning", action="store_true", help="Leave the held-out people unseen.")
    arguments = parser.parse_args()
    for name in arguments.sections or sections:
        sections[name](not arguments.tuning)


if __name__ == "__main__":
    main()
