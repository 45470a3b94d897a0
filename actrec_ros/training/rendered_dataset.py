"""Writes labelled skeleton recordings as labelled camera recordings."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from joblib import Parallel, delayed

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.files import atomic_write
from actrec_ros.core.support.progress import Progress, null_progress
from actrec_ros.evaluation.dataset import check_person
from actrec_ros.geometry.rig import Rig
from actrec_ros.geometry.rig_file import read_rig
from actrec_ros.io.messages.options import DEFAULT_OPTIONS, ReadOptions
from actrec_ros.io.opening import open_recording
from actrec_ros.io.rendered import RenderedRecording, find_person_at, render_recording
from actrec_ros.io.tables.labels import Label, write_labels
from actrec_ros.io.video.camera_directory import write_camera_directory
from actrec_ros.volume.people.finder import PeopleFinder

_MAX_SERIAL_JOB_COUNT = 8


def simulate_labels(
    labels: Sequence[Label],
    output_directory: Path,
    options: ReadOptions = DEFAULT_OPTIONS,
    seed: int = 0,
    progress: Progress = null_progress,
) -> Path:
    """Write a camera directory of masks for each recording, and return their labels file.

    `output_directory` must be new or empty, and is filled only once everything is rendered.

    Raises:
        InputError: If the directory is in use, or a recording or a label is unusable.
    """
    if not labels:
        raise InputError(
            "there is nothing to render: the labels name no recording.", ErrorCode.EMPTY_INPUT
        )
    if output_directory.exists() and (
        not output_directory.is_dir() or any(output_directory.iterdir())
    ):
        raise InputError(
            f"{output_directory}: this exists already; name a new or an empty directory.",
            ErrorCode.OUTPUT_EXISTS,
        )
    rig = read_rig(options.rig) if options.rig else None
    labels_by_recording: dict[Path, list[Label]] = defaultdict(list)
    for label in labels:
        labels_by_recording[label.recording].append(label)
    with atomic_write(output_directory) as temporary_directory:
        jobs = [
            delayed(_render_labelled_recording)(
                recording_labels,
                temporary_directory / f"{number:04d}-{path.stem}",
                rig,
                options,
                seed,
            )
            for number, (path, recording_labels) in enumerate(labels_by_recording.items(), 1)
        ]
        results = Parallel(-1 if len(jobs) > _MAX_SERIAL_JOB_COUNT else 1, return_as="generator")(
            jobs
        )
        rendered_labels = [
            label
            for recording_labels in progress(results, "Rendering", len(jobs))
            for label in recording_labels
        ]
        write_labels(rendered_labels, temporary_directory / "labels.csv")
    return output_directory / "labels.csv"


def _render_labelled_recording(
    labels: list[Label], output_directory: Path, rig: Rig | None, options: ReadOptions, seed: int
) -> list[Label]:
    """Write one recording, and return its labels with the new recording's times and ids."""
    source = open_recording(labels[0].recording, options)
    recording = render_recording(source.require_skeletons(), rig, seed)
    first_s, last_s = recording.times[[0, -1]].tolist()
    for label in labels:
        label.check_within(first_s, last_s + 1 / recording.fps)
        check_person(label, recording.renderer.motions)
    write_camera_directory(output_directory, recording.rig, recording.frames(), recording.fps)

    def shift_time(time: float | None) -> float | None:
        return None if time is None else min(max(time, first_s), last_s) - first_s

    people = _find_tracked_ids(recording, labels)
    return [
        replace(
            label,
            recording=output_directory,
            start=shift_time(label.start),
            end=shift_time(label.end),
            person=person,
        )
        for label, person in zip(labels, people, strict=True)
    ]


def _find_tracked_ids(recording: RenderedRecording, labels: list[Label]) -> list[str | None]:
    """Return the camera tracker's id of each label's person, if there are several people."""
    votes: list[Counter[str]] = [Counter() for _ in labels]
    if len(recording.renderer.motions) > 1 and any(label.person for label in labels):
        finder = PeopleFinder(recording.rig)
        for frame in recording.frames():
            for body in finder.update(frame):
                person = find_person_at(recording.renderer, frame.time, body.x, body.y)
                for label, person_votes in zip(labels, votes, strict=True):
                    if person is not None and label.person == person:
                        start = frame.time if label.start is None else label.start
                        end = frame.time if label.end is None else label.end
                        person_votes[body.person] += start <= frame.time <= end
    return [max(person_votes, key=person_votes.__getitem__, default=None) for person_votes in votes]
