"""Assignment of labels to the tracks of the people that they describe."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.events import IDLE, IGNORE, normalize_action_name
from actrec_ros.core.labelled_tracks import LabelledTrack
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.core.support.progress import Progress, null_progress
from actrec_ros.core.track_manager import PersonTrack
from actrec_ros.core.tracks import Features, Track
from actrec_ros.io.messages.options import DEFAULT_OPTIONS, ReadOptions
from actrec_ros.io.opening import open_recording
from actrec_ros.io.tables.labels import Label
from actrec_ros.runtime.input_kinds import INPUTS
from actrec_ros.runtime.playback import FrameSource
from actrec_ros.runtime.registry import get_method

Result = TypeVar("Result")
PREDICTED_COLUMN = "predicted"
_MIN_PARALLEL_RECORDINGS = 9
_MIN_PARALLEL_BYTES = 30e6  # of skeletons; less is read before a second process has started
_MIN_ID_DURATION_S = 1.0


@dataclass(frozen=True)
class RecordedTrack(LabelledTrack):
    """A labelled track from a file.

    Attributes:
        labels: The row of each of the first `len(labels)` intervals.
        ids: The person's id in each frame.
        frame_interval_s: The recording's median time between frames; 0 if it is unknown.
    """

    labels: tuple[Label, ...] = ()
    ids: Sequence[str] = ()
    frame_interval_s: float = 0.0


def get_predicted_action(label: Label) -> str:
    """Return the action of the event that `label` is a verdict on; empty for any other label."""
    return normalize_action_name(dict(label.extra).get(PREDICTED_COLUMN, ""))


def group_by_recording(labels: Iterable[Label]) -> list[list[Label]]:
    """Return the labels of each recording, in order of first appearance."""
    by_recording: dict[Path, list[Label]] = defaultdict(list)
    for label in labels:
        by_recording[label.recording].append(label)
    return list(by_recording.values())


def map_recordings(
    function: Callable[[FrameSource, list[Label]], Result],
    labels: Sequence[Label],
    method: str,
    dimensions: int,
    options: ReadOptions = DEFAULT_OPTIONS,
    seed: int = 0,
    progress: Progress = null_progress,
) -> list[Result]:
    """Call `function` on each labelled recording, in several processes if that is faster.

    Raises:
        InputError: A recording is unreadable, or does not have these `dimensions`.
    """
    groups = group_by_recording(labels)
    process = partial(_process_recording, function, method, dimensions, options)
    jobs = [(group, seed * 100_003 + index) for index, group in enumerate(groups)]
    results: Iterable[Result] = (process(*job) for job in jobs)
    paths = [group[0].recording for group in groups]
    byte_count = sum(path.stat().st_size for path in paths if path.exists())
    is_slow = get_method(method).input.is_cpu_bound or byte_count > _MIN_PARALLEL_BYTES
    if is_slow and len(jobs) >= _MIN_PARALLEL_RECORDINGS:
        from joblib import Parallel, delayed

        results = Parallel(-1, return_as="generator")(delayed(process)(*job) for job in jobs)
    return list(progress(results, "Reading recordings", len(jobs)))


def _process_recording(
    function: Callable[[FrameSource, list[Label]], Result],
    method: str,
    dimensions: int,
    options: ReadOptions,
    labels: list[Label],
    seed: int,
) -> Result:
    recording = open_recording(labels[0].recording, options)
    if recording.dimensions != dimensions:
        actual = INPUTS[recording.source].get_display_name(recording.dimensions)
        expected = get_method(method).input.get_display_name(dimensions)
        raise InputError(
            f"{recording.path}: this holds {actual}, but the model is for {expected}.",
            ErrorCode.MODEL_MISMATCH,
        )
    return function(FrameSource(recording, method, options, seed), labels)


def make_intervals(source: FrameSource, labels: Sequence[Label]) -> list[LabelInterval]:
    """Return one interval for each label, of a recording that has been played to its end.

    Raises:
        InputError: The recording has no frames, or a label lies outside it.
    """
    if source.first_s > source.last_s:
        raise InputError(
            f"{source.recording.path}: the recording holds no frames.", ErrorCode.EMPTY_INPUT
        )
    for label in labels:
        label.check_within(source.first_s, source.last_s)
    return [
        LabelInterval(
            label.action,
            source.first_s if label.start is None else label.start,
            source.last_s if label.end is None else label.end,
            label.person,
            predicted=get_predicted_action(label),
        )
        for label in labels
    ]


def make_unreviewed_intervals(source: FrameSource, labels: Sequence[Label]) -> list[LabelInterval]:
    """Return `ignore` intervals for the time outside the labels, if all of them are verdicts.

    A verdict describes one event, so the rest of its recording is not known to be idle.
    """
    if not all(map(get_predicted_action, labels)):
        return []
    gaps = []
    start = source.first_s
    for interval in sorted(make_intervals(source, labels), key=lambda interval: interval.start):
        gaps.append(LabelInterval(IGNORE, start, interval.start))
        start = max(start, interval.deadline)
    gaps.append(LabelInterval(IGNORE, start, source.last_s))
    return [gap for gap in gaps if gap.start < gap.end]


def check_person(label: Label, people: Collection[str]) -> None:
    """Raise InputError if `label.person` is not among the ids `people`."""
    if label.person is not None and label.person not in people:
        raise InputError(
            f"{label.source_location or label.action}: {label.recording} has no person "
            f"'{label.person}'; it has {', '.join(list(people)[:10]) or 'nobody'}.",
            ErrorCode.UNKNOWN_PERSON,
        )


def assign_labels_to_tracks(
    source: FrameSource, labels: list[Label], allow_nobody: bool = False
) -> list[RecordedTrack]:
    """Return the labelled tracks of one recording.

    A label goes to the track with the most motion among those that it may describe, and the others
    get an `ignore` interval. A label without any goes to a track of less than two frames, so that
    it counts as a miss.

    Raises:
        InputError: A label names an unknown person, or nobody is in view and not `allow_nobody`.
    """
    people = source.collect_tracks()
    recording = str(labels[0].recording)
    if not people:
        if not allow_nobody:
            raise InputError(
                f"{recording}: nobody is in view in this recording.", ErrorCode.NO_PERSON
            )
        intervals = tuple(make_intervals(source, labels))
        empty = Track(np.empty(0), np.empty(0, np.void))
        return [RecordedTrack(empty, intervals, recording, labels[0].subject, tuple(labels))]
    features = source.method.features(source.recording.dimensions, {})
    known_ids = dict.fromkeys(person_id for person in people for person_id in person.ids.tolist())
    placeholder = PersonTrack(people[0].ids[:1], people[0].track.select(np.arange(1)))
    assigned: list[list[tuple[LabelInterval, Label]]] = [[] for _ in (*people, placeholder)]
    for interval, label in zip(make_intervals(source, labels), labels, strict=True):
        check_person(label, known_ids)
        motion_amounts = {
            index: _measure_motion(clip, features)
            for index, person in enumerate(people)
            if (clip := _select_labelled_frames(person, interval))
        } or {len(people): 0.0}
        actor_index = max(motion_amounts, key=motion_amounts.__getitem__)
        for index in motion_amounts:
            action = label.action if index == actor_index or label.action == IDLE else IGNORE
            assigned[index].append((interval._replace(action=action, person=None), label))
    unreviewed = make_unreviewed_intervals(source, labels)
    frame_intervals = np.concatenate([np.diff(person.track.times) for person in people])
    frame_interval_s = float(np.median(frame_intervals)) if len(frame_intervals) else 0.0
    return [
        RecordedTrack(
            person.track,
            (*(interval for interval, _ in pairs), *unreviewed),
            recording,
            (pairs[0][1] if pairs else labels[0]).subject,
            tuple(label for _, label in pairs),
            person.ids.tolist(),
            frame_interval_s,
        )
        for person, pairs in zip((*people, placeholder), assigned, strict=True)
        # Verdicts say nothing about the other people in their recording.
        if pairs or (len(person.track.times) > 1 and not all(map(get_predicted_action, labels)))
    ]


def _select_labelled_frames(person: PersonTrack, interval: LabelInterval) -> Track | None:
    """Return the track's frames that `interval` may describe, or None if there are none.

    A track that has `interval.person` as its id only briefly, as in an id swap, is someone else's.
    """
    times = person.track.times
    is_inside = (interval.start <= times) & (times <= interval.end)
    if not is_inside.any():
        return None
    if interval.person is None:
        return person.track.select(is_inside)
    has_id = person.ids == interval.person
    is_selected = is_inside & has_id
    # An id counts if it is the track's main one around the interval, or lasts.
    is_near = (interval.start - _MIN_ID_DURATION_S <= times) & (
        times <= interval.end + _MIN_ID_DURATION_S
    )
    id_duration_s = np.diff(times, append=times[-1])[is_near & has_id].sum()
    is_stable_id = has_id[is_near].mean() >= 0.5 or id_duration_s >= _MIN_ID_DURATION_S
    return person.track.select(is_selected) if is_stable_id and is_selected.any() else None


def _measure_motion(clip: Track, features: Features) -> float:
    """Return the clip's activity times its duration; -1 for a single frame."""
    if len(clip.times) < 2:
        return -1.0
    return float(features.measure_activity(clip, clip.times[None, [0, -1]])[0] * np.ptp(clip.times))


def mirror_labelled_tracks(
    tracks: Iterable[LabelledTrack], method: str, actions: Collection[str]
) -> list[LabelledTrack]:
    """Return the mirror images of the tracks that have `actions`, with other actions ignored."""
    input_kind = get_method(method).input
    return [
        LabelledTrack(
            input_kind.mirror_track(labelled.track),
            tuple(
                interval
                if interval.action in (*actions, IDLE)
                else interval._replace(action=IGNORE)
                for interval in labelled.intervals
            ),
            labelled.recording,
            labelled.subject,
        )
        for labelled in tracks
        if any(interval.action in actions for interval in labelled.intervals)
    ]


def read_labelled_tracks(
    labels: Sequence[Label],
    method: str,
    dimensions: int,
    options: ReadOptions = DEFAULT_OPTIONS,
    seed: int = 0,
    progress: Progress = null_progress,
    allow_nobody: bool = False,
) -> list[RecordedTrack]:
    """Return the tracks of all the labels' recordings; see `assign_labels_to_tracks`."""
    assign = partial(assign_labels_to_tracks, allow_nobody=allow_nobody)
    results = map_recordings(assign, labels, method, dimensions, options, seed, progress)
    return [labelled for tracks in results for labelled in tracks]
