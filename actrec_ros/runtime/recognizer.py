"""The live recogniser of every method: frames in, events out. It has no clock and no threads."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Generic, Protocol

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.events import Event
from actrec_ros.core.frame_order import MAX_FRAME_INTERVAL_S, FrameOrder
from actrec_ros.core.observations import Observation, Observer
from actrec_ros.core.states import PersonState
from actrec_ros.core.track_buffer import TrackBuffer
from actrec_ros.core.track_manager import TrackManager
from actrec_ros.core.tracks import Features, FrameT
from actrec_ros.models.model import Model
from actrec_ros.runtime.arbiter import Arbiter, Decision
from actrec_ros.runtime.decoders.base import compute_tick_index
from actrec_ros.runtime.detectors.base import TrackedPerson
from actrec_ros.runtime.detectors.pipeline import DetectorPipeline

_MAX_DROPOUT_S = 0.3  # Someone who is missed for no longer than this is still in view.
_MAX_CONSECUTIVE_GAP_COUNT = 10


@dataclass(frozen=True)
class Stages(Generic[FrameT]):
    """A method's parts, for one model.

    Attributes:
        check_frame: Raises `InputError` if the model cannot read a frame.
        history_s: How much of each track the detectors need.
    """

    check_frame: Callable[[FrameT], None]
    observer: Observer[FrameT]
    pipeline: DetectorPipeline
    history_s: float


class RecognizerView(Protocol):
    """What can be read from a recogniser, plain or fused, after each frame."""

    @property
    def observations(self) -> Sequence[Observation]:
        """The people in the last frame."""

    def current(self) -> list[Event]:
        """Return one event for each person in view, `idle` included."""

    def get_active_events(self) -> list[Event]:
        """Return all the occurrences in progress."""

    def states(self) -> list[PersonState]:
        """Return the state of each person in view."""


class _ActivePerson:
    """One person's bounded history, and the arbiter of their events."""

    def __init__(self, time: float, observation: Observation, history_s: float) -> None:
        self._buffer = TrackBuffer(history_s, observation.row)
        self._tick_index = 0.0
        self.arbiter = Arbiter(TrackedPerson(time, time, observation, self._buffer.track))

    def add_observation(self, time: float, observation: Observation) -> bool:
        """Append an observation; return whether it begins a new tick."""
        person = self.arbiter.person
        person.time = time
        person.observation = observation
        self._buffer.add(time, observation.row)
        tick_index = compute_tick_index(time - person.first_seen)
        if tick_index == self._tick_index:
            return False
        self._tick_index = tick_index
        person.history = self._buffer.track
        return True


class Recognizer(Generic[FrameT]):
    """Recognises the actions of everyone in a stream of frames.

    Attributes:
        observations: The people in the last frame.
        decisions: The events of the last `update`, each with the data that it was decided on.
        event_ids: The source of event ids, which a replacement recogniser can take over.
    """

    def __init__(self, model: Model, create_stages: Callable[[Model], Stages[FrameT]]) -> None:
        self.model = model
        self.observations: Sequence[Observation] = ()
        self.decisions: list[Decision] = []
        self.event_ids: Iterator[int] = count(1)
        self._create_stages = create_stages
        self._stages = create_stages(model)
        self._tracks = TrackManager(self._stages.observer)
        self._people: dict[int, _ActivePerson] = {}
        self._last_time: float | None = None
        self._gap_count = 0

    @property
    def features(self) -> Features:
        """The features of the model in use."""
        return self._stages.pipeline.features

    def update(self, frame: FrameT) -> list[Event]:
        """Take the next frame, and return the events that begin with it.

        Raises:
            InputError: If the model cannot read the frame, or the frames' times are not seconds.
        """
        self.decisions = []
        self._stages.check_frame(frame)
        self._check_interval(frame.time)
        for time, observations in self._tracks.update(frame):
            self.decisions += self._process(time, observations)
        return [decision.event for decision in self.decisions]

    def current(self) -> list[Event]:
        """Return one event for each person in view: the active one that began last, or `idle`."""
        return [arbiter.get_current_event() for arbiter in self._list_visible()]

    def get_active_events(self) -> list[Event]:
        """Return all the occurrences in progress; one person may have several."""
        return [event for arbiter in self._list_visible() for event in arbiter.get_active_events()]

    def states(self) -> list[PersonState]:
        """Return the posture, speed, attention and pointing ray of each person in view."""
        return [arbiter.get_state() for arbiter in self._list_visible()]

    def swap_model(self, model: Model) -> None:
        """Continue with another model for the same kind of input."""
        stages = self._create_stages(model)
        if (model.method, model.dimensions) == (self.model.method, self.model.dimensions):
            pipeline = replace(stages.pipeline, detectors=self._stages.pipeline.detectors)
            self._stages = replace(self._stages, pipeline=pipeline)
        else:
            self._stages = stages
            self._tracks.observer = stages.observer
            self._people = {}
        self.model = model

    def reset(self) -> None:
        """Forget everyone, and take the next frame as the first."""
        self._tracks.order = FrameOrder()
        self._tracks.reset()
        self._people = {}
        self._last_time = None
        self.observations = ()

    def _check_interval(self, time: float) -> None:
        interval_s = 0.0 if self._last_time is None else time - self._last_time
        self._last_time = time
        self._gap_count = self._gap_count + 1 if interval_s > MAX_FRAME_INTERVAL_S else 0
        if self._gap_count >= _MAX_CONSECUTIVE_GAP_COUNT:
            raise InputError(
                f"consecutive frames are {interval_s:g} s apart; expected 5 frames a second or "
                "more, with times in seconds.",
                ErrorCode.INVALID_TIMESTAMPS,
            )

    def _list_visible(self) -> list[Arbiter]:
        now = self._tracks.order.latest
        return [
            active.arbiter
            for active in self._people.values()
            for person in [active.arbiter.person]
            if now - person.time <= min(_MAX_DROPOUT_S, person.time - person.first_seen)
        ]

    def _process(self, time: float, observations: Sequence[Observation]) -> list[Decision]:
        self.observations = observations
        people = self._people
        due = []
        for observation in observations:
            if (person := people.get(observation.track_id)) is None:
                person = _ActivePerson(time, observation, self._stages.history_s)
                people[observation.track_id] = person
            if person.add_observation(time, observation):
                due.append(person.arbiter)
        self._people = {
            track_id: people[track_id]
            for track_id in self._tracks.active_track_ids
            if track_id in people
        }
        return self._stages.pipeline.step(due, self.event_ids) if due else []
