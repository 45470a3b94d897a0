"""Which way a person faces, and whether that is towards the sensor."""

from math import acos, atan2, copysign, cos, inf, isnan, nan, radians, sin

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.support.kernels import njit
from actrec_ros.skeleton.body import SHOULDER, SHOULDER_WIDTH, compute_midpoint, compute_offset
from actrec_ros.skeleton.joints import FACE_JOINTS
from actrec_ros.skeleton.states.poses import BodyPose
from actrec_ros.skeleton.vectors import (
    Vector,
    combine_linear,
    cross,
    dot,
    get_vector,
    norm,
    normalize,
    project_horizontal,
    scale_vector,
    subtract,
)

_NOSE = FACE_JOINTS.index("nose")
_EYE = FACE_JOINTS.index("left_eye")
_EAR = FACE_JOINTS.index("left_ear")
# How far the nose is in front of a pair of face keypoints, in units of their separation.
_NOSE_DEPTHS = ((_EAR, 0.7), (_EYE, 0.5))
_FRONTAL_SHOULDER_WIDTH = 0.8 * SHOULDER_WIDTH  # the narrowest that people have, in torsos
_MIN_SENSOR_DISTANCE = 0.6  # horizontally, in torsos; a nearer origin is not a sensor
_LYING_COSINE = 0.5

# Between these two angles, the state does not change.
_MAX_ATTENDING_YAW = radians(40)
_MIN_AVERTED_YAW = radians(55)
_CONFIRMATION_S = 0.15
_MAX_GLANCE_S = 1.5
_MAX_CHEST_TURN_S = 0.4


class AttentionEstimator:
    """Estimates one person's orientation, and debounces whether they face the sensor.

    The attributes are as in `PersonState`.
    """

    def __init__(self, is_2d: bool) -> None:
        self._is_2d = is_2d
        self.attending: bool | None = None
        self.attending_since: float | None = None
        self.head_yaw: float | None = None
        self.facing: Vector | None = None
        self._candidate: bool | None = None
        self._candidate_since = -inf

    def update(self, pose: BodyPose) -> None:
        """Update the attributes for the next `pose`."""
        if self._is_2d:
            head_yaw, chest_yaw, facing = _measure_2d(
                pose.body,
                pose.face,
                pose.torso_length,
                pose.trunk,
                pose.up,
                pose.is_mirrored,
                subtract(pose.sensor_position, pose.position),
                pose.up_3d,
            )
        else:
            head_yaw, chest_yaw, facing = _measure_3d(
                pose.face,
                pose.torso_length,
                pose.trunk,
                pose.up,
                pose.front,
                subtract(pose.sensor_position, pose.chest),
            )
        self.head_yaw = None if isnan(head_yaw) else head_yaw
        self.facing = None if isnan(facing[0]) else facing
        self._debounce(pose.time, abs(chest_yaw if isnan(head_yaw) else head_yaw), abs(chest_yaw))

    def update_unseen(self, time: float) -> None:
        """Update `attending` for a `time` at which the person has no usable pose."""
        self._debounce(time, nan, nan)

    def _debounce(self, time: float, yaw: float, chest_yaw: float) -> None:
        if isnan(yaw):
            candidate = None
        elif _MAX_ATTENDING_YAW < yaw < _MIN_AVERTED_YAW:
            candidate = self.attending
        else:
            candidate = yaw <= _MAX_ATTENDING_YAW
        if candidate != self._candidate:
            self._candidate = candidate
            self._candidate_since = time
        if candidate == self.attending:
            return
        delay_s = _CONFIRMATION_S
        if self.attending or candidate is None:
            delay_s = _MAX_CHEST_TURN_S if chest_yaw > _MIN_AVERTED_YAW else _MAX_GLANCE_S
        if time - self._candidate_since >= delay_s:
            self.attending = candidate
            self.attending_since = None if candidate is None else self._candidate_since


@njit(cache=True, error_model="numpy")
def _measure_3d(
    face: FloatArray,
    torso_length: float,
    trunk: Vector,
    up: Vector,
    front: Vector,
    to_sensor: Vector,
) -> tuple[float, float, Vector]:
    """Return the head's yaw, the chest's yaw and the facing; NaN where unknown."""
    # The way that the chest would face if the trunk did not bow.
    facing = normalize(project_horizontal(combine_linear(1.0, front, -dot(front, up), trunk), up))
    to_sensor = project_horizontal(to_sensor, up)
    if not norm(to_sensor) > _MIN_SENSOR_DISTANCE * torso_length:
        return nan, nan, facing
    ears = combine_linear(0.5, get_vector(face, 0, _EAR), 0.5, get_vector(face, 0, _EAR + 1))
    gaze = subtract(get_vector(face, 0, _NOSE), ears)
    left = cross(up, to_sensor)
    head_yaw = atan2(dot(gaze, left), dot(gaze, to_sensor))
    if dot(trunk, up) < _LYING_COSINE and dot(front, up) > -_LYING_COSINE:
        chest_yaw = acos(min(max(dot(front, normalize(to_sensor)), -1.0), 1.0))
    else:
        chest_yaw = atan2(dot(facing, left), dot(facing, to_sensor))
    return head_yaw, chest_yaw, facing


@njit(cache=True, error_model="numpy")
def _measure_2d(
    body: FloatArray,
    face: FloatArray,
    torso_length: float,
    trunk: Vector,
    up: Vector,
    is_mirrored: bool,
    to_sensor: Vector,
    up_3d: Vector,
) -> tuple[float, float, Vector]:
    """Return the head's yaw, the chest's yaw and the 3D facing; NaN where unknown."""
    vertical = up if dot(trunk, up) > _LYING_COSINE else trunk
    # In the image, the direction to the left side of someone who faces the camera.
    left = scale_vector(-1.0 if is_mirrored else 1.0, (-vertical[1], vertical[0], 0.0))
    nose = get_vector(face, 0, _NOSE)

    head_yaw = nan
    for pair, nose_depth in _NOSE_DEPTHS:
        width = dot(compute_offset(face, 0, pair + 1, pair), left)
        nose_offset = dot(subtract(nose, compute_midpoint(face, 0, pair)), left)
        if isnan(head_yaw):
            head_yaw = atan2(nose_offset / nose_depth, width)

    width = dot(compute_offset(body, 0, SHOULDER + 1, SHOULDER), left)
    chest_yaw = acos(min(max(width / (_FRONTAL_SHOULDER_WIDTH * torso_length), -1.0), 1.0))
    # The shoulders give the angle's size, and the nose gives its sign.
    turn = (
        dot(subtract(nose, compute_midpoint(body, 0, SHOULDER)), left)
        if isnan(head_yaw)
        else head_yaw
    )
    chest_yaw = copysign(chest_yaw, turn)
    forward = normalize(project_horizontal(to_sensor, up_3d))
    facing = combine_linear(
        cos(chest_yaw),
        forward,
        sin(chest_yaw),
        cross(up_3d, forward),
    )
    if isnan(turn) and abs(sin(chest_yaw)) > 0.5:
        facing = (nan, nan, nan)
    return head_yaw, chest_yaw, facing
