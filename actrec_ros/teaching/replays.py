"""Replays of taught tracks, and of augmented copies, which show what a model reports for them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from actrec_ros.core.labelled_tracks import LabelledTrack
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.models.model import Model
from actrec_ros.runtime.registry import create_features
from actrec_ros.runtime.replay import TrackReplay
from actrec_ros.training.window_sampling import augment_labelled_track

_MAX_COPY_COUNT = 4
_MAX_COPIED_S = 150.0  # of all copies together


class ReportedEvent(NamedTuple):
    """An event's action, and the times of the ticks at which it was active."""

    action: str
    times: list[float]

    def is_within(self, interval: LabelInterval) -> bool:
        """Return whether it was published between the interval's start and its deadline."""
        return interval.start <= self.times[0] <= interval.deadline


class ReplayedTrack(NamedTuple):
    """A taught track, or an augmented copy of one, with the events of a model."""

    labelled: LabelledTrack
    events: list[ReportedEvent]
    is_original: bool


def replay_with_copies(
    model: Model, tracks: Sequence[LabelledTrack], random: np.random.Generator
) -> Iterator[ReplayedTrack]:
    """Replay each track and its augmented copies, which stand for other people and sensors."""
    features = create_features(model)
    tracks = [labelled for labelled in tracks if len(labelled.track.times) > 1]
    duration_s = sum(labelled.duration_s for labelled in tracks)
    copy_count = min(int(_MAX_COPIED_S / max(duration_s, 1)), _MAX_COPY_COUNT)
    for labelled in tracks:
        yield ReplayedTrack(labelled, _list_events(model, labelled), is_original=True)
        for _ in range(copy_count):
            copy = augment_labelled_track(labelled, features, random)
            yield ReplayedTrack(copy, _list_events(model, copy), is_original=False)


def _list_events(model: Model, labelled: LabelledTrack) -> list[ReportedEvent]:
    events: dict[int, ReportedEvent] = {}
    for time, _, active_events in TrackReplay(labelled.track, model).iter_steps():
        for event in active_events:
            events.setdefault(event.event_id, ReportedEvent(event.action, [])).times.append(time)
    return list(events.values())
