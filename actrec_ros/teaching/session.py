"""One take of a running node: its teacher, its repetitions, and their labels."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Generic

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.events import IDLE
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.tracks import Features, FrameT, Track
from actrec_ros.io.tables.labels import Label
from actrec_ros.teaching.repetitions import find_repetitions, is_take_complete, measure_total_motion
from actrec_ros.teaching.store import ExampleStore
from actrec_ros.teaching.take import LiveTake

if TYPE_CHECKING:
    from actrec_ros.teaching.review import Review

_MIN_TRACK_S = 1.0


@dataclass(eq=False)
class Session(Generic[FrameT]):
    """A take from its start until it is kept or discarded. It has `labels` once it is reviewed.

    `rest` is a reviewed `idle` take that is kept or discarded together with this one.
    """

    action: str
    person: str
    either_hand: bool
    store: ExampleStore
    take: LiveTake[FrameT]
    rest: "Session[FrameT] | None" = None
    features: Features | None = None
    is_recording: bool = True
    labels: list[Label] = field(default_factory=list)
    review: "Review | None" = None

    @property
    def rest_labels(self) -> list[Label]:
        """The labels of `rest`, if that was recorded for the same store."""
        if self.rest and self.rest.store.directory == self.store.directory:
            return self.rest.labels
        return []

    def discard(self) -> None:
        """Delete the recordings."""
        self.take.discard()
        if self.rest:
            self.rest.discard()

    def is_complete(self, repetition_count: int, input_age_s: float) -> bool:
        """Return whether the take has this many repetitions, and its teacher has finished."""
        if self.action == IDLE:
            return False
        try:
            _, track, features = self._select_teacher()
        except InputError:
            return False
        unseen_s = self.take.duration_s - track.times[-1] + input_age_s
        return is_take_complete(track, features, repetition_count, unseen_s)

    def write_recording(self, repetition_count: int) -> list[Label]:
        """Find the repetitions, write the recording, and return its labels.

        Raises:
            InputError: The teacher was not in view, or made fewer than `repetition_count`.
        """
        person, track, features = self._select_teacher()
        intervals = [(float(track.times[0]), float(track.times[-1]))]
        if self.action != IDLE:
            intervals = find_repetitions(track, features, repetition_count)
            if len(intervals) < max(repetition_count, 1):
                raise InputError(
                    f"{len(intervals)} of {max(repetition_count, 1)} repetitions were seen; make "
                    "them alike, large and in full view, and rest for a second after each.",
                    ErrorCode.INSUFFICIENT_EXAMPLES,
                )
        self.take.write(person)
        labels = [
            Label(self.take.path, self.action, round(start, 3), round(end, 3))
            for start, end in intervals
        ]
        if self.take.has_bystanders:
            person = self._find_recorded_id(track, features, np.array(intervals))
            labels = [replace(label, person=person) for label in labels]
        return labels

    def _select_teacher(self) -> tuple[str, Track, Features]:
        features = self.features
        if not features:
            raise InputError(
                "no input arrived during the take; the doctor command can tell why.",
                ErrorCode.INPUT_TIMEOUT,
            )
        tracks = {
            person: track
            for person, track in self.take.get_tracks().items()
            if np.ptp(track.times) >= _MIN_TRACK_S
        }
        if not tracks:
            raise InputError(
                f"nobody was in view for {_MIN_TRACK_S:g} s of the take.", ErrorCode.NO_PERSON
            )
        if self.person and self.person not in tracks:
            raise InputError(
                f"person {self.person!r} was not in view, only {', '.join(tracks)}.",
                ErrorCode.UNKNOWN_PERSON,
            )
        if self.person or len(tracks) == 1:
            teacher = self.person or next(iter(tracks))
        else:
            # In an idle take, a bystander's action must not become a negative example.
            choose = min if self.action == IDLE else max
            teacher = choose(tracks, key=lambda name: measure_total_motion(tracks[name], features))
        return teacher, tracks[teacher], features

    def _find_recorded_id(self, track: Track, features: Features, windows: FloatArray) -> str:
        """Return the teacher's id in the written recording, whose people are numbered afresh."""
        from actrec_ros.io.opening import open_recording
        from actrec_ros.runtime.playback import FrameSource

        source = FrameSource(open_recording(self.take.path), self.store.base.method)
        expected = features.describe(track, windows)
        distances = {
            str(ids[0]): np.linalg.norm(np.nan_to_num(features.describe(other, windows) - expected))
            for ids, other in source.collect_tracks()
            if other.times[0] <= windows[0, 1] and windows[-1, 0] <= other.times[-1]
        }
        if not distances:
            raise InputError(
                "the teacher was lost during the take; keep clear of other people.",
                ErrorCode.NO_PERSON,
            )
        return min(distances, key=distances.__getitem__)
