"""Associates the bodies of successive frames, also where the tracker's ids change."""

from dataclasses import dataclass
from math import dist, inf
from operator import mul, sub

from actrec_ros.core.association import associate
from actrec_ros.core.observations import Observation
from actrec_ros.core.support.arrays import FloatArray, RecordArray
from actrec_ros.geometry.position import PositionEstimator
from actrec_ros.skeleton.vectors import Vector

# How far the chest can be from its previous position, in torsos: jitter, plus travel a second.
_MAX_JITTER = 0.7
_MAX_SPEED = 5.0
_MAX_TRAVEL_S = 0.3
_SPEED_SMOOTHING_S = 0.15


@dataclass(slots=True)
class TrackedBody:
    """The observer's state of one body in one frame.

    Attributes:
        index: The body's index in its frame.
        rows: Its `(1,)` skeleton row.
        joints: The `(1, 15, 3)` view of that row's `body`.
        hips_seen_time: When the hips were last seen, if they are estimated in this frame.
        downward_speed: The chest's, in torsos a second.
    """

    time: float
    index: int
    rows: RecordArray
    joints: FloatArray
    torso_length: float
    chest: Vector
    hips: Vector
    hips_seen_time: float | None = None
    downward_speed: float = 0.0
    position_estimator: PositionEstimator | None = None
    observation: Observation | None = None

    def update_downward_speed(self, previous: "TrackedBody", up: Vector) -> None:
        """Smooth the speed, given the same body in an earlier frame."""
        drop = sum(map(mul, map(sub, previous.chest, self.chest), up)) / self.torso_length
        weighted_sum = _SPEED_SMOOTHING_S * previous.downward_speed + drop
        self.downward_speed = weighted_sum / (_SPEED_SMOOTHING_S + self.time - previous.time)

    def can_become(self, later: "TrackedBody") -> bool:
        """Return whether this body can have moved to where `later` is."""
        max_distance = _MAX_JITTER + _MAX_SPEED * min(later.time - self.time, _MAX_TRAVEL_S)
        max_distance *= max(self.torso_length, later.torso_length)
        # A pose network may swap the ends of someone who falls, so the hips count too.
        return dist(self.chest, later.chest) <= max_distance or any(
            dist(end, later_end) <= max_distance
            for end in (self.chest, self.hips)
            for later_end in (later.chest, later.hips)
        )


def match_previous_ids(
    previous: dict[str, TrackedBody], current: dict[str, TrackedBody]
) -> dict[str, str]:
    """Map each id in `current` to the body's id in `previous`; omit bodies that are new.

    A body keeps its id if that is plausible. The others are associated by distance.
    """
    matches = {
        person: person
        for person, body in current.items()
        if person in previous and previous[person].can_become(body)
    }
    if len(matches) > 1:
        for person in _find_swapped_ids(previous, current, list(matches)):
            del matches[person]
    if len(matches) in (len(current), len(previous)):
        return matches
    new_ids = [person for person in current if person not in matches]
    old_ids = [person for person in previous if person not in matches]
    costs = [[_compute_cost(previous[old], current[new]) for old in old_ids] for new in new_ids]
    return matches | {new_ids[row]: old_ids[column] for row, column in associate(costs)}


def _compute_cost(earlier: TrackedBody, later: TrackedBody) -> float:
    return dist(earlier.chest, later.chest) if earlier.can_become(later) else inf


def _find_swapped_ids(
    previous: dict[str, TrackedBody], current: dict[str, TrackedBody], people: list[str]
) -> list[str]:
    """Return the `people` who have jumped to where another of them was."""
    jumps = {person: dist(previous[person].chest, current[person].chest) for person in people}
    return [
        person
        for person, jump in jumps.items()
        if jump > _MAX_JITTER / 2 * current[person].torso_length
        and any(dist(previous[other].chest, current[person].chest) < jump / 3 for other in people)
    ]
