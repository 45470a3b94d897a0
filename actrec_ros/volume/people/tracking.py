"""Tracks people across the floor, so that each keeps one id."""

import math
from dataclasses import dataclass
from itertools import combinations, count

import numpy as np

from actrec_ros.core.association import associate
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.support.limits import MAX_PEOPLE
from actrec_ros.volume.people.analysis import HullAnalysis
from actrec_ros.volume.people.trunks import LIMB_REACH_M, Trunks

_MIN_CONFIRMATION_FRAMES = 3
_PROBATION_S = 1.5
_TRACK_TIMEOUT_S = 2.0
_MAX_SPEED_M_S = 2.5
_MIN_GATE_M = 0.4
_MAX_GATE_M = 1.5
_MAX_ASSOCIATION_COST = 1.0
_MAX_EXTRAPOLATION_S = 0.3
_VELOCITY_TIME_CONSTANT_S = 0.15
_VOLUME_TIME_CONSTANT_S = 2.0
_CONTACT_DISTANCE_M = 0.6
_MIN_SEPARATION_M = 0.34
_SEATED_HEIGHT_M = 1.0
_STANDING_HEIGHT_M = 1.3
_LYING_REACH_M = 1.7  # from the chest to the feet


@dataclass(eq=False)
class TrackedHull:
    """One track. `person` is its public id, which is None until the track is confirmed."""

    number: int
    position: FloatArray  # (2,) in metres
    velocity: FloatArray  # (2,) in metres a second
    mean_volume_m3: float
    first_seen_time: float
    last_seen_time: float
    last_exclusive_time: float  # when it last explained foreground that no other track did
    frame_count: int = 0
    person: str | None = None

    @property
    def is_new(self) -> bool:
        """Whether the track is so young that it, or a neighbour, may yet prove to be a ghost."""
        return self.last_seen_time - self.first_seen_time < _PROBATION_S

    def predict_position(self, time: float) -> FloatArray:
        """Return the `(2,)` position at `time`, in metres."""
        elapsed_s = min(abs(time - self.last_seen_time), _MAX_EXTRAPOLATION_S)
        return self.position + self.velocity * elapsed_s

    def update(self, position: FloatArray, volume_m3: float, time: float) -> None:
        """Add the measurement at `time`."""
        if (elapsed_s := time - self.last_seen_time) > 0:
            velocity = (position - self.position) / elapsed_s
            gain = elapsed_s / (elapsed_s + _VELOCITY_TIME_CONSTANT_S)
            self.velocity += (velocity - self.velocity) * gain
            change_m3 = volume_m3 - self.mean_volume_m3
            self.mean_volume_m3 += change_m3 * elapsed_s / (elapsed_s + _VOLUME_TIME_CONSTANT_S)
        self.position = position
        self.last_seen_time = time
        self.frame_count += 1


_Positions = dict[TrackedHull, FloatArray]


class _Candidates:
    """The trunks at a hull's density maxima. `indices` lists all but phantoms, largest first."""

    def __init__(self, analysis: HullAnalysis, predicted_positions: FloatArray) -> None:
        self._analysis = analysis
        self.trunks = analysis.measure_trunks(analysis.find_candidate_positions())
        self._exclusive_areas = analysis.compute_exclusive_areas(self.trunks, predicted_positions)
        largest_first: list[int] = np.argsort(-self.trunks.volumes_m3).tolist()
        self.indices = [index for index in largest_first if self._exclusive_areas[index].any()]

    def measure_distance(self, index: int, other_index: int) -> float:
        return math.dist(self.trunks.positions[index], self.trunks.positions[other_index])

    def is_limb(self, index: int, other_indices: list[int]) -> bool:
        """Return whether a trunk is so small and near to another that it is part of that one."""
        trunks = self.trunks
        for other_index in other_indices:
            distance_m = self.measure_distance(index, other_index)
            is_in_contact = distance_m < _CONTACT_DISTANCE_M
            min_ratio = 0.6 if is_in_contact else 0.25
            min_height_m = _STANDING_HEIGHT_M if is_in_contact else _SEATED_HEIGHT_M
            ratio = trunks.volumes_m3[index] / trunks.volumes_m3[other_index]
            is_small = ratio < min_ratio or trunks.occupied_heights_m[index] < min_height_m
            if distance_m < LIMB_REACH_M and is_small:
                return True
        return False

    def is_lying(self, index: int) -> bool:
        is_low = self.trunks.occupied_heights_m[index] < _SEATED_HEIGHT_M
        return bool(is_low and self._analysis.is_lying_at(self.trunks.positions[index]))

    def is_person(self, index: int, can_be_lying: bool = True) -> bool:
        """Return whether a trunk is distinct in two views, and at least a child's size."""
        trunks = self.trunks
        return bool(
            trunks.volumes_m3[index] > 0.025
            and trunks.bottoms_m[index] < _SEATED_HEIGHT_M
            and np.sort(self._exclusive_areas[index])[-2] > 0.1
            and (trunks.occupied_heights_m[index] > 0.55 or (can_be_lying and self.is_lying(index)))
        )


class HullTracker:
    """Associates the trunks of each frame's hull with tracks."""

    def __init__(self) -> None:
        self._tracks: list[TrackedHull] = []
        self._track_numbers = count(1)
        self._person_numbers = count(1)
        self._previous_time: float | None = None

    def update(
        self, analysis: HullAnalysis, time: float, delay_confirmation: bool
    ) -> tuple[list[TrackedHull], Trunks]:
        """Return the tracks in view, and their trunks in the same order.

        With `delay_confirmation`, a track that starts beside a confirmed one waits longer for its
        id, because one of the two may be a ghost.
        """
        self._tracks = [
            track
            for track in self._tracks
            if track.last_seen_time == self._previous_time
            or (track.person and 0 <= time - track.last_seen_time <= _TRACK_TIMEOUT_S)
        ]
        predictions = {track: track.predict_position(time) for track in self._tracks}
        candidates = _Candidates(analysis, _stack_positions(predictions))
        matches = self._match_tracks(predictions, candidates, time)
        self._start_tracks(matches, candidates, time)
        for track in matches:
            track.last_exclusive_time = time

        # A person without a trunk may be in a hug, or behind others in every view.
        occluded = [
            track
            for track in predictions
            if track.person and track.last_seen_time == self._previous_time and track not in matches
        ]
        positions = {track: candidates.trunks.positions[index] for track, index in matches.items()}
        for track, prediction in predictions.items():
            is_beside_occluded = any(
                math.dist(prediction, predictions[other]) < _CONTACT_DISTANCE_M
                for other in occluded
            )
            if track in occluded or (is_beside_occluded and track in positions):
                positions[track] = prediction
        positions = dict(list(positions.items())[:MAX_PEOPLE])
        visible, trunks = _partition_hull(analysis, positions, occluded, time)

        self._tracks += [track for track in visible if track not in predictions]
        for index, track in enumerate(visible):
            is_in_contact = bool(_find_contacts(index, trunks))
            volume_m3 = track.mean_volume_m3 if is_in_contact else trunks.volumes_m3[index]
            track.update(trunks.positions[index], volume_m3, time)
            if track.person or (
                delay_confirmation and track.is_new and _has_confirmed_neighbour(track, visible)
            ):
                continue
            if self._previous_time is None or track.frame_count >= _MIN_CONFIRMATION_FRAMES:
                track.person = str(next(self._person_numbers))
        self._previous_time = time
        return visible, trunks

    def remove_ghost(self, ghost: TrackedHull) -> None:
        """Delete a track of vacated space. The nearest unconfirmed track inherits its id."""
        self._tracks.remove(ghost)
        unconfirmed = [track for track in self._tracks if not track.person]
        distances_m = [math.dist(track.position, ghost.position) for track in unconfirmed]
        for _, successor in associate([distances_m], _MAX_GATE_M):
            unconfirmed[successor].person = ghost.person
        ghost.person = None

    def _match_tracks(
        self, predictions: _Positions, candidates: _Candidates, time: float
    ) -> dict[TrackedHull, int]:
        """Return the trunk index of each track that has one."""
        trunks = candidates.trunks
        costs = np.full((len(self._tracks), len(candidates.indices)), np.inf)
        for row, track in enumerate(self._tracks):
            elapsed_s = abs(time - track.last_exclusive_time)
            gate_m = min(_MIN_GATE_M + _MAX_SPEED_M_S * elapsed_s, _MAX_GATE_M)
            is_tentative = track.last_seen_time != self._previous_time or not track.person
            for column, index in enumerate(candidates.indices):
                distance_m = math.dist(predictions[track], trunks.positions[index])
                larger_indices = candidates.indices[:column]
                if distance_m > _MAX_GATE_M or candidates.is_limb(index, larger_indices):
                    continue
                # The density maximum of a lying person may jump from the chest to the hips.
                if distance_m > gate_m and not candidates.is_lying(index):
                    continue
                if is_tentative and not candidates.is_person(index):
                    continue
                volume_ratio = trunks.volumes_m3[index] / track.mean_volume_m3
                penalty = 0.1 * max(0.0, 1 - volume_ratio) + 0.1 * is_tentative
                costs[row, column] = 0.8 * (distance_m / _MAX_GATE_M) ** 2 + penalty
        pairs = associate(costs, _MAX_ASSOCIATION_COST)
        return {self._tracks[row]: candidates.indices[column] for row, column in pairs}

    def _start_tracks(
        self, matches: dict[TrackedHull, int], candidates: _Candidates, time: float
    ) -> None:
        """Add to `matches` a new track for each unmatched trunk that is a person."""
        for index in candidates.indices:
            matched = list(matches.values())
            if index in matched or candidates.is_limb(index, matched):
                continue
            is_isolated = all(
                candidates.measure_distance(index, other) > _LYING_REACH_M for other in matched
            )
            if candidates.is_person(index, can_be_lying=is_isolated):
                track = TrackedHull(
                    next(self._track_numbers),
                    candidates.trunks.positions[index],
                    velocity=np.zeros(2),
                    mean_volume_m3=candidates.trunks.volumes_m3[index],
                    first_seen_time=time,
                    last_seen_time=time,
                    last_exclusive_time=time,
                )
                matches[track] = index


def _partition_hull(
    analysis: HullAnalysis, positions: _Positions, occluded: list[TrackedHull], time: float
) -> tuple[list[TrackedHull], Trunks]:
    """Divide the hull among tracks, dropping `occluded` ones for which it has too little volume."""
    while True:
        tracks = list(positions)
        refined = analysis.refine_positions(_stack_positions(positions))
        trunks = analysis.measure_trunks(_enforce_min_separation(tracks, refined))
        if not occluded:
            return tracks, trunks
        exclusive_areas = analysis.compute_exclusive_areas(trunks, trunks.positions)
        for track, areas in zip(tracks, exclusive_areas, strict=True):
            if areas.any():
                track.last_exclusive_time = time
        departed = [
            track
            for index, track in enumerate(tracks)
            if track in occluded and not _is_still_present(index, tracks, trunks, time)
        ]
        if not departed:
            return tracks, trunks
        del positions[departed[0]]


def _stack_positions(positions: _Positions) -> FloatArray:
    return np.array(list(positions.values())).reshape(-1, 2)


def _has_confirmed_neighbour(track: TrackedHull, tracks: list[TrackedHull]) -> bool:
    return any(
        other.person and math.dist(other.position, track.position) < LIMB_REACH_M
        for other in tracks
    )


def _enforce_min_separation(tracks: list[TrackedHull], positions: FloatArray) -> FloatArray:
    """Keep two people in a hug on their previous sides, which their round hull does not show."""
    for first, second in combinations(range(len(tracks)), 2):
        if math.dist(positions[first], positions[second]) < _MIN_SEPARATION_M:
            midpoint = (positions[first] + positions[second]) / 2
            offset = tracks[first].position - tracks[second].position
            offset *= min(1.0, _MIN_SEPARATION_M / (math.hypot(*offset) + 1e-9)) / 2
            positions[first] = midpoint + offset
            positions[second] = midpoint - offset
    return positions


def _find_contacts(index: int, trunks: Trunks) -> list[int]:
    """Return the indices of the other trunks within `_CONTACT_DISTANCE_M` of trunk `index`."""
    positions = trunks.positions.tolist()
    return [
        other
        for other, position in enumerate(positions)
        if other != index and math.dist(position, positions[index]) < _CONTACT_DISTANCE_M
    ]


def _is_still_present(index: int, tracks: list[TrackedHull], trunks: Trunks, time: float) -> bool:
    """Return whether the hull has enough volume for the occluded track at `index`."""
    track = tracks[index]
    volume_m3 = trunks.volumes_m3[index]
    surplus_m3 = sum(
        trunks.volumes_m3[other] - tracks[other].mean_volume_m3
        for other in _find_contacts(index, trunks)
    )
    has_volume = min(volume_m3, volume_m3 + surplus_m3) > 0.3 * track.mean_volume_m3
    return bool(has_volume and time - track.last_exclusive_time <= _TRACK_TIMEOUT_S)
