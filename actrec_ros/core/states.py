"""A person's lasting state, such as posture and attention, and the monitors that measure it."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Protocol

from actrec_ros.core.events import Side
from actrec_ros.core.observations import BoundingBox, Observation
from actrec_ros.core.tracks import Track

Vector = tuple[float, ...]  # three coordinates in space, or two in an image


class Posture(IntEnum):
    """The values are those of the `PersonState` message."""

    UNKNOWN = 0
    STANDING = 1
    SITTING = 2
    CROUCHING = 3
    LYING = 4


class Ray(NamedTuple):
    """Where someone points: a unit `direction`, and the `target` at which it meets the floor."""

    origin: Vector
    direction: Vector
    target: Vector | None = None


class Detection(NamedTuple):
    """An action in progress. One occurrence keeps one `start`."""

    action: str
    start: float
    confidence: float
    side: Side = Side.UNKNOWN
    direction: Vector | None = None
    end: float | None = None  # None if the action lasts until the present
    runners_up: tuple[tuple[str, float], ...] = ()
    score: float = 0.0  # before calibration


class Cues(NamedTuple):
    """The network's outputs for one person, which a `Monitor` builds on.

    `pointing_side` is None unless a `point` is in progress, and `actions` holds all that are.
    `needs_vetoes` asks for `Measurement.vetoed`, which stored window classifiers rely on.
    """

    posture: Posture = Posture.UNKNOWN
    pointing_side: Side | None = None
    actions: frozenset[str] = frozenset()
    needs_vetoes: bool = False


NO_CUES = Cues()


class Measurement(NamedTuple):
    """A `Monitor`'s result for one person at one time.

    `vetoed` holds the actions that the body's state rules out. `hand_signal` is the action that
    the hands show, and `excluded_by_hand` holds those that it could be mistaken for. The other
    fields are as in `PersonState`.
    """

    posture: Posture = Posture.UNKNOWN
    walking: bool = False
    speed: float | None = None
    facing: Vector | None = None
    pointing: Ray | None = None
    detection: Detection | None = None
    vetoed: frozenset[str] = frozenset()
    attending: bool | None = None
    attending_since: float | None = None
    head_yaw: float | None = None
    hand_signal: Detection | None = None
    excluded_by_hand: frozenset[str] = frozenset()

    def transform(self, observation: Observation) -> "Measurement":
        """Return this measurement of `observation`'s track in the coordinates of the input."""
        if observation.to_input is None and observation.to_image is None:
            return self
        return self._replace(
            facing=self.facing and _transform_vector(self.facing, observation),
            pointing=self.pointing and _transform_ray(self.pointing, observation),
            detection=_transform_detection(self.detection, observation),
            hand_signal=_transform_detection(self.hand_signal, observation),
        )


def _transform_vector(vector: Vector, observation: Observation, is_point: bool = False) -> Vector:
    matrix = observation.to_input if len(vector) == 3 else observation.to_image
    return vector if matrix is None else tuple((matrix[:-1] @ (*vector, is_point)).tolist())


def _transform_ray(ray: Ray, observation: Observation) -> Ray:
    return Ray(
        _transform_vector(ray.origin, observation, is_point=True),
        _transform_vector(ray.direction, observation),
        ray.target and _transform_vector(ray.target, observation, is_point=True),
    )


def _transform_detection(detection: Detection | None, observation: Observation) -> Detection | None:
    if detection is None or detection.direction is None:
        return detection
    return detection._replace(direction=_transform_vector(detection.direction, observation))


class Monitor(Protocol):
    """Measures one person at every tick."""

    def update(self, track: Track, cues: Cues = NO_CUES) -> Measurement:
        """Return the state at the end of `track`, which holds the last few seconds."""


class NullMonitor:
    """The `Monitor` of a method that measures nothing."""

    def update(self, track: Track, cues: Cues = NO_CUES) -> Measurement:
        """Return a measurement in which everything is unknown."""
        return Measurement()


@dataclass(frozen=True)
class PersonState:
    """One person's state at `time`. A field is None where it is unknown.

    Attributes:
        since: When `posture` began.
        speed: Over the floor, in m/s.
        facing: The horizontal unit vector out of the chest.
        attending: Whether the person faces the sensor.
        attending_since: When `attending` took its value.
        head_yaw: The angle from the line to the sensor in radians, positive to the person's left.
        bounding_box: The extent of 2D keypoints in pixels: x_min, y_min, x_max, y_max.
        bearing: The angle from the sensor's axis in radians, positive to the left.
        distance: From the sensor, in metres.
        position_std: The standard deviation of a `position` from one camera, in metres.
    """

    time: float
    person: str
    posture: Posture
    since: float
    walking: bool = False
    speed: float | None = None
    position: tuple[float, float, float] | None = None
    facing: Vector | None = None
    pointing: Ray | None = None
    attending: bool | None = None
    attending_since: float | None = None
    head_yaw: float | None = None
    bounding_box: BoundingBox | None = None
    bearing: float | None = None
    distance: float | None = None
    position_std: float | None = None


def make_person_state(
    time: float, observation: Observation, measurement: Measurement, posture_since: float
) -> PersonState:
    """Combine the latest `observation` with a `measurement` in the input's coordinates."""
    return PersonState(
        time=time,
        person=observation.person,
        posture=measurement.posture,
        since=posture_since,
        walking=measurement.walking,
        speed=measurement.speed,
        position=observation.position,
        facing=measurement.facing,
        pointing=measurement.pointing,
        attending=measurement.attending,
        attending_since=measurement.attending_since,
        head_yaw=measurement.head_yaw,
        bounding_box=observation.bounding_box,
        bearing=observation.bearing,
        distance=observation.distance,
        position_std=observation.position_std,
    )
