"""Groups observations into tracks, for the live recogniser and for training alike."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Generic, NamedTuple

import numpy as np
from numpy.typing import NDArray

from actrec_ros.core.frame_order import FrameOrder
from actrec_ros.core.observations import Observation, Observer
from actrec_ros.core.support.limits import MAX_PEOPLE
from actrec_ros.core.tracks import FrameT, Track, stack_rows

_TRACK_TIMEOUT_S = 1.0


class PersonTrack(NamedTuple):
    """One body's continuous track, and the `(frames,)` person id that it had in each frame."""

    ids: NDArray[np.str_]
    track: Track


class _ActiveTrack(NamedTuple):
    track_id: int
    last_time: float


class TrackManager(Generic[FrameT]):
    """Numbers continuous tracks. A track survives a change of id, but not a jump or a timeout."""

    def __init__(self, observer: Observer[FrameT]) -> None:
        self.observer = observer
        self.order: FrameOrder[FrameT] = FrameOrder()
        self._track_ids = count(1)
        self._active: dict[str, _ActiveTrack] = {}

    @property
    def active_track_ids(self) -> list[int]:
        """The tracks that a later observation may continue."""
        return [track.track_id for track in self._active.values()]

    def update(self, frame: FrameT) -> Iterator[tuple[float, list[Observation]]]:
        """Yield the time and the observations of each frame that `order` releases."""
        has_restarted, frames = self.order.push(frame)
        if has_restarted:
            self.reset()
        for admitted in frames:
            observations = self.observer.observe(admitted)
            yield admitted.time, self._assign_track_ids(admitted.time, observations)

    def reset(self) -> None:
        """End every track."""
        self.observer.reset()
        self._active = {}

    def _assign_track_ids(
        self, time: float, observations: Iterable[Observation]
    ) -> list[Observation]:
        unmatched = {
            person: track
            for person, track in self._active.items()
            if time - track.last_time <= _TRACK_TIMEOUT_S
        }
        present = {}
        numbered = []
        for observation in observations:
            previous_person = observation.previous_person
            if previous_person is None:
                previous_person = observation.person
            continued = unmatched.pop(previous_person, None) if observation.is_continuous else None
            track_id = continued.track_id if continued else next(self._track_ids)
            present[observation.person] = _ActiveTrack(track_id, time)
            numbered.append(observation._replace(track_id=track_id))
        absent = [(person, track) for person, track in unmatched.items() if person not in present]
        self._active = dict(absent[-MAX_PEOPLE:]) | present
        return numbered


def extract_tracks(frames: Iterable[FrameT], observer: Observer[FrameT]) -> list[PersonTrack]:
    """Return every track in `frames`, in order of first appearance."""
    manager = TrackManager(observer)
    samples_by_track = defaultdict(list)
    for frame in frames:
        for time, observations in manager.update(frame):
            for observation in observations:
                sample = (observation.person, time, observation.row)
                samples_by_track[observation.track_id].append(sample)
    columns = (zip(*samples, strict=True) for samples in samples_by_track.values())
    return [
        PersonTrack(np.array(ids), Track(np.array(times), stack_rows(rows)))
        for ids, times, rows in columns
    ]
