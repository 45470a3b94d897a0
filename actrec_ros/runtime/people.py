"""The people in a recording of any kind: their state in each frame, and their incidents."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.observations import Observation
from actrec_ros.core.states import PersonState
from actrec_ros.core.support.progress import Progress, null_progress
from actrec_ros.geometry.zones import Zone, check_zones_usable
from actrec_ros.io.messages.options import DEFAULT_OPTIONS, ReadOptions
from actrec_ros.io.recording import Recording
from actrec_ros.models.model import Model
from actrec_ros.runtime.incidents import DEFAULT_STILL_DOWN_TIMEOUT_S, Incident, IncidentTracker
from actrec_ros.runtime.input_kinds import INPUTS
from actrec_ros.runtime.model_loading import DEFAULT_MODEL, open_model
from actrec_ros.runtime.playback import FrameSource, play_recording


class PersonRow(NamedTuple):
    """One person in one frame. A value is None where it is unknown.

    `x` and `y` are the position. `bearing` is in radians, positive to the left of the sensor's
    axis, and `distance` is in metres. 2D input has these only with the camera's intrinsics.
    """

    time: float
    person: str
    x: float | None
    y: float | None
    height: float
    posture: str
    walking: bool
    attending: bool | None
    bearing: float | None
    distance: float | None


def find_people(
    recording: Recording, options: ReadOptions = DEFAULT_OPTIONS, progress: Progress = null_progress
) -> Iterator[PersonRow]:
    """Yield each person in each frame, as a node reports them."""
    model = open_model(DEFAULT_MODEL, recording.source, recording.dimensions)
    playback = play_recording(recording, model, options)
    for frame, _, recognizer in progress(playback, "Finding people", recording.frame_count):
        states = {state.person: state for state in recognizer.states()}
        for observation in recognizer.observations:
            if observation.person in states:
                yield _make_row(frame.time, observation, states[observation.person])


def find_incidents(
    recording: Recording,
    model: Model,
    options: ReadOptions = DEFAULT_OPTIONS,
    zones: Sequence[Zone] = (),
    still_down_timeout_s: float = DEFAULT_STILL_DOWN_TIMEOUT_S,
    progress: Progress = null_progress,
) -> Iterator[Incident]:
    """Yield each change of an incident, as a node reports it.

    Raises:
        InputError: If the timeout is not positive, or the input has no coordinates for a zone.
    """
    if not still_down_timeout_s > 0:
        message = f"still_down_timeout_s is {still_down_timeout_s}; expected a positive number."
        raise InputError(message, ErrorCode.INVALID_ARGUMENT)
    tracker = IncidentTracker(still_down_timeout_s, zones)
    source = FrameSource(recording, model.method, options)
    unverified_zones = zones
    zone_error = None
    for frame, events, recognizer in progress(
        source.play(model), "Finding incidents", recording.frame_count
    ):
        if unverified_zones and recognizer.observations:
            try:
                _check_zones(zones, source, recognizer.observations[0])
                unverified_zones = ()
            except InputError as error:  # Gravity may not have been estimated yet.
                zone_error = error
        yield from tracker.update(frame.time, events, recognizer.states())
    if unverified_zones and zone_error:
        raise zone_error.with_prefix(recording.path)


def _check_zones(zones: Sequence[Zone], source: FrameSource, observation: Observation) -> None:
    check_zones_usable(
        zones,
        has_pixels=observation.bounding_box is not None,
        has_floor_position=INPUTS[source.recording.source].has_floor_position(observation),
    )


def _make_row(time: float, observation: Observation, state: PersonState) -> PersonRow:
    position = observation.position
    return PersonRow(
        time=round(time, 6),
        person=observation.person,
        x=_round_optional(position[0] if position else None),
        y=_round_optional(position[1] if position else None),
        height=round(float(observation.height), 3),
        posture=state.posture.name.lower(),
        walking=bool(state.walking),
        attending=None if state.attending is None else bool(state.attending),
        bearing=_round_optional(state.bearing),
        distance=_round_optional(state.distance),
    )


def _round_optional(value: float | None) -> float | None:
    return None if value is None else round(float(value), 3)
