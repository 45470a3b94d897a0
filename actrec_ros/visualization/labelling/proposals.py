"""Proposes intervals to label: wherever a person moves, or wherever a model finds an action."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, TypedDict

import numpy as np

from actrec_ros.core.events import Event
from actrec_ros.core.track_manager import TrackManager
from actrec_ros.core.tracks import Features, Track, merge_tracks, stack_rows
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.recording import Recording
from actrec_ros.models.model import Model
from actrec_ros.runtime.decoders.segments import ACTIVITY_WINDOW_S, find_active_intervals
from actrec_ros.runtime.model_loading import DEFAULT_MODEL, load_model, open_model
from actrec_ros.runtime.playback import FrameSource
from actrec_ros.visualization.camera_scene import rename_bodies
from actrec_ros.visualization.web.frame_renderer import TrackedFrame
from actrec_ros.volume.cells import make_hull_rows

_MIN_TRACKING_INTERVAL_S = 0.06  # Motion is found as well in 15 skeletons a second as in more.
_CURVE_STEP_S = 0.1
_MAX_CURVE_STEP_COUNT = 100_000
_HALF_HEIGHT_ACTIVITY = 4.0


class ActivityCurve(TypedDict):
    """How much a person moves, from 0 to 1, at uniform steps from `start` to `end` seconds."""

    start: float
    end: float
    levels: list[float]


class Proposal(NamedTuple):
    """An interval to accept or discard. One that comes from motion alone has no action."""

    person: str | None
    start: float
    end: float
    action: str = ""


class ProposalFinder:
    """Analyses a recording in the same pass in which the page reads it.

    The proposals are the events of the model `model_name`, or the fused events with `options.pose`,
    or else all motion. `proposals` and `activity_curves` are empty until `read_frames` has ended.
    """

    def __init__(self, recording: Recording, model_name: str, options: ReadOptions) -> None:
        self.proposals: list[Proposal] = []
        self.activity_curves: dict[str, ActivityCurve] = {}
        self._is_fused = options.pose and recording.rig is not None
        self._model = None
        method = ""
        if self._is_fused:
            self._model = open_model(model_name or DEFAULT_MODEL, recording.source)
        elif model_name:
            self._model = load_model(model_name, recording.source, recording.dimensions)
            method = self._model.method
        self._source = FrameSource(recording, method, options)
        self._samples: dict[tuple[str, int], list[tuple[float, np.void]]] = defaultdict(list)
        self._events: dict[int, Event] = {}

    def read_frames(self) -> Iterator[TrackedFrame]:
        """Yield the recording's frames, and compute the results after the last."""
        source = self._source
        yield from self._recognize_frames(self._model) if self._model else self._track_frames()
        features = source.method.features(source.recording.dimensions, {})
        tracks = defaultdict(list)
        while self._samples:
            (person, _), samples = self._samples.popitem()
            times, indices = np.unique([time for time, _ in samples], return_index=True)
            tracks[person].append(Track(times, stack_rows([samples[i][1] for i in indices])))
        self.activity_curves = {
            person: _compute_activity_curve(merge_tracks(segments), features)
            for person, segments in tracks.items()
        }
        if self._model:
            proposals = [
                Proposal(event.person, max(event.start, source.first_s), event.end, event.action)
                for event in self._events.values()
            ]
        else:
            proposals = [
                Proposal(person, start, end)
                for person, segments in tracks.items()
                for segment in segments
                for start, end in find_active_intervals(segment, features)
            ]
        self.proposals = sorted(proposals, key=lambda proposal: proposal.start)

    def _track_frames(self) -> Iterator[TrackedFrame]:
        finder = self._source.finder
        manager = TrackManager(self._source.method.observer(finder))
        tracked_time = -np.inf
        for frame in self._source.frames():
            # Hulls are needed in every frame, because they are drawn.
            if finder or abs(frame.time - tracked_time) >= _MIN_TRACKING_INTERVAL_S:
                tracked_time = frame.time
                for time, observations in manager.update(frame):
                    for observation in observations:
                        key = (observation.person, observation.track_id)
                        self._samples[key].append((time, observation.row))
            yield TrackedFrame(frame, finder.bodies if finder else ())

    def _recognize_frames(self, model: Model) -> Iterator[TrackedFrame]:
        for frame, events, recognizer in self._source.play(model):
            # An event's end is updated for as long as it is in progress.
            for event in (*events, *recognizer.get_active_events()):
                self._events[event.event_id] = event
            observations = recognizer.observations
            finder = self._source.finder
            bodies = rename_bodies(finder.bodies, observations) if finder else []
            if self._is_fused:  # The observations are of two kinds, so the hulls are measured.
                rows = dict(
                    zip((body.person for body in bodies), make_hull_rows(bodies), strict=True)
                )
            else:
                rows = {observation.person: observation.row for observation in observations}
            for person, row in rows.items():
                self._samples[person, 0].append((frame.time, row))
            other_people = [
                observation.person for observation in observations if observation.person not in rows
            ]
            yield TrackedFrame(frame, bodies, other_people)


def _compute_activity_curve(track: Track, features: Features) -> ActivityCurve:
    start, end = track.times[[0, -1]].tolist()
    step_count = min(int((end - start) / _CURVE_STEP_S), _MAX_CURVE_STEP_COUNT) + 2
    centres = np.linspace(start, end, step_count)[:, None]
    windows = np.clip(centres + np.array([-0.5, 0.5]) * ACTIVITY_WINDOW_S, start, end)
    activity = np.nan_to_num(features.measure_activity(track, windows)).astype(float)
    levels = activity / (activity + _HALF_HEIGHT_ACTIVITY)
    return ActivityCurve(start=start, end=end, levels=levels.round(2).tolist())
