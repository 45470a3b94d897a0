"""Matching of predicted events to labelled intervals."""

from collections.abc import Sequence
from typing import NamedTuple

from actrec_ros.core.events import IDLE, IGNORE

MAX_DELAY_S = 1.0
_MAX_FALL_DELAY_S = 2.0  # a fall is confirmed only after the person stays down


class LabelInterval(NamedTuple):
    """A labelled interval in seconds. A `person` of None matches every person.

    Training sets the action's target to 0 for the first `min_delay_s` of the interval.
    If the interval is a verdict on an event, `predicted` is that event's action.
    """

    action: str
    start: float
    end: float
    person: str | None = None
    min_delay_s: float = 0.0
    predicted: str = ""

    @property
    def deadline(self) -> float:
        """The latest event time that counts as a hit."""
        return self.end + (_MAX_FALL_DELAY_S if self.action == "fall" else MAX_DELAY_S)


class Prediction(NamedTuple):
    """The fields of an event that scoring reads."""

    time: float
    action: str
    person: str | None = None


def match_predictions(
    predictions: Sequence[Prediction], intervals: Sequence[LabelInterval]
) -> list[LabelInterval | None]:
    """Return for each prediction the interval it hits, else its `ignore` interval, else None.

    A hit has the interval's action and a time between its start and its deadline. An interval
    takes one hit. `predictions` must be sorted by time.
    """
    pending = sorted(
        (interval for interval in intervals if interval.action != IDLE),
        key=lambda interval: -interval.start,
    )
    active: list[LabelInterval] = []
    matches: list[LabelInterval | None] = []
    for prediction in predictions:
        while pending and pending[-1].start <= prediction.time:
            active.append(pending.pop())
        active = [interval for interval in active if prediction.time <= interval.deadline]
        candidates = [
            interval for interval in active if interval.person in (None, prediction.person)
        ]
        hits = [interval for interval in candidates if interval.action == prediction.action]
        if hits:
            active.remove(hits[0])
            matches.append(hits[0])
        else:
            ignored = (
                interval
                for interval in candidates
                if interval.action == IGNORE and prediction.time <= interval.end
            )
            matches.append(next(ignored, None))
    return matches


def compute_f1(hit_count: float, false_count: float, occurrence_count: float) -> float:
    """Return the harmonic mean of precision and recall; 0 without a hit."""
    return 2 * hit_count / (hit_count + false_count + occurrence_count) if hit_count else 0.0
