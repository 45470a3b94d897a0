"""Maps each source's person ids to fused people, by position."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from actrec_ros.core.association import associate
from actrec_ros.runtime.fusion.arrival_clock import MAX_LATENCY_S, ArrivalClock

Position = tuple[float, float, float]

TRACK_TIMEOUT_S = 3.0
_MAX_REPORT_AGE_S = 0.5
_JOIN_DISTANCE_M = 0.6  # A tracker's hips and a hull's centre are nearer than this.
_SPLIT_DISTANCE_M = 1.0
_HYSTERESIS_M = 0.3  # How much nearer another detection must be to take over an id.
_DRIFT_M_PER_S = 0.4


class PathSample(NamedTuple):
    """A reported position; `time` is on the source's clock, `arrival` on the `ArrivalClock`."""

    time: float
    arrival: float
    position: Position | None


@dataclass(eq=False)
class SourceTrack:
    """One source's id for a person, and the positions that it has reported lately."""

    person_id: str
    path: deque[PathSample] = field(default_factory=lambda: deque(maxlen=64))
    is_in_view: bool = True

    def find_samples(self, query: PathSample) -> list[tuple[float, Position | None]]:
        """Return the positions that may be simultaneous with `query`, each with its time gap.

        A large difference between two sources' timestamps is either a clock offset or latency, so
        both the sample that arrived with `query` and the one stamped like it are returned.
        """
        last = self.path[-1]
        skew_s = abs((last.arrival - last.time) - (query.arrival - query.time))
        nearest = min(self.path, key=lambda sample: abs(sample.time - query.time))
        gap_s = abs(nearest.time - query.time)
        if skew_s <= MAX_LATENCY_S:
            return [(gap_s, nearest.position)]
        samples = [(query.arrival - last.arrival, last.position)]
        if gap_s <= _MAX_REPORT_AGE_S:
            samples.append((gap_s, nearest.position))
        return samples


@dataclass(eq=False)
class FusedPerson:
    """One person, with a track for each source that knows them."""

    fused_id: int
    tracks: dict[str, SourceTrack] = field(default_factory=dict)
    confirming_sources: set[str] = field(default_factory=set)  # Those that ever reported them.

    @property
    def observing_sources(self) -> list[str]:
        """The sources that have the person in view."""
        return [source for source, track in self.tracks.items() if track.is_in_view]

    def has_id(self, source: str, person_id: str) -> bool:
        """Return whether `source` knows this person as `person_id`."""
        return source in self.tracks and self.tracks[source].person_id == person_id


class IdentityMap:
    """Gives each person an id that lasts for as long as any source keeps reporting them."""

    def __init__(self, clock: ArrivalClock) -> None:
        self.people: list[FusedPerson] = []
        self._clock = clock
        self._fused_ids = count(1)

    def find(self, source: str, person_id: str) -> FusedPerson | None:
        """Return the person that `source` knows as `person_id`, if any."""
        return next((person for person in self.people if person.has_id(source, person_id)), None)

    def update(self, source: str, time: float, positions: Mapping[str, Position | None]) -> None:
        """Take the position, by person id, of everyone that `source` sees at `time`."""
        for person in self.people:
            if track := person.tracks.get(source):
                track.is_in_view = False
                if self._clock.now - track.path[-1].arrival > TRACK_TIMEOUT_S:
                    del person.tracks[source]
        self._assign(source, time, positions)

    def resolve(
        self, source: str, time: float, person_id: str, position: Position | None
    ) -> FusedPerson:
        """Return the person that an event is about, creating one if nobody is at `position`.

        An event needs some history, so an id that has not been reported yet is usually a new id
        for someone already in view, and may replace theirs.
        """
        person = self.find(source, person_id)
        if person and self._clock.now - person.tracks[source].path[-1].arrival <= _MAX_REPORT_AGE_S:
            return person
        return self._assign(source, time, {person_id: position})[person_id]

    def drop_source(self, source: str) -> None:
        """Forget the ids of a source that has stopped."""
        for person in self.people:
            person.tracks.pop(source, None)
        self.people = [person for person in self.people if person.tracks]

    def _assign(
        self, source: str, time: float, positions: Mapping[str, Position | None]
    ) -> dict[str, FusedPerson]:
        samples = {
            person_id: PathSample(time, self._clock.now, position)
            for person_id, position in positions.items()
        }
        matches = self._match(source, samples)
        owners = {person_id: self.find(source, person_id) for person_id in samples}
        tracks = {
            person_id: owner.tracks.pop(source) for person_id, owner in owners.items() if owner
        }
        for person_id, sample in samples.items():
            if person_id not in matches:
                matches[person_id] = FusedPerson(next(self._fused_ids))
                self.people.append(matches[person_id])
            person = matches[person_id]
            owner = owners[person_id]
            if owner and not owner.tracks and owner not in matches.values():
                # The two are one person. Occurrences may still refer to `owner`.
                person.fused_id = owner.fused_id = min(person.fused_id, owner.fused_id)
            track = tracks[person_id] if owner is person else SourceTrack(person_id)
            track.path.append(sample)
            track.is_in_view = True
            person.tracks[source] = track
            person.confirming_sources.add(source)
        self.people = [person for person in self.people if person.tracks]
        return matches

    def _match(self, source: str, samples: Mapping[str, PathSample]) -> dict[str, FusedPerson]:
        others_count = sum(bool(set(person.observing_sources) - {source}) for person in self.people)
        is_only_pair = len(samples) == 1 and others_count == 1
        # Summing likelihoods lets one close pair outweigh two distant ones.
        costs = [
            [
                -math.exp(-cost / _HYSTERESIS_M) if math.isfinite(cost) else math.inf
                for person in self.people
                for cost in [_compute_cost(person, source, person_id, sample, is_only_pair)]
            ]
            for person_id, sample in samples.items()
        ]
        person_ids = list(samples)
        return {person_ids[row]: self.people[column] for row, column in associate(costs, 0.0)}


def _compute_cost(
    person: FusedPerson, source: str, person_id: str, sample: PathSample, is_only_pair: bool
) -> float:
    """Return the cost in metres of matching a source's sample to `person`; inf if it cannot be."""
    is_linked = person.has_id(source, person_id)
    other_tracks = [person.tracks[other] for other in person.observing_sources if other != source]
    if is_linked and not other_tracks:
        return _JOIN_DISTANCE_M - 1e-3  # Stay, unless another source has someone at that position.
    cost = math.inf
    for track in other_tracks or person.tracks.values():
        for gap_s, position in track.find_samples(sample):
            if sample.position is None or position is None:
                # Without positions, only the sole person in view can be matched.
                return 0.0 if is_linked or (is_only_pair and other_tracks) else math.inf
            max_distance = _SPLIT_DISTANCE_M if is_linked else _JOIN_DISTANCE_M
            max_distance += _DRIFT_M_PER_S * min(gap_s, TRACK_TIMEOUT_S)
            if (distance := math.dist(sample.position, position)) <= max_distance:
                cost = min(cost, distance)
    if is_linked:
        return cost - _HYSTERESIS_M
    return cost if other_tracks else cost + _JOIN_DISTANCE_M  # Prefer someone who is in view.
