"""Three estimates of a person's distance from one camera: by depth, floor and body size.

Keypoint arrays have a row for each of `KEYPOINTS`, which is NaN if that keypoint is lost.
"""

import math
from typing import NamedTuple

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.geometry.camera_view import CameraView

_SIDES = ("left", "right")
_PAIRED_JOINTS = ("shoulder", "hip", "knee", "ankle", "elbow", "wrist", "eye", "ear")
KEYPOINTS = ("neck", "pelvis", *(f"{side}_{joint}" for joint in _PAIRED_JOINTS for side in _SIDES))
NECK = KEYPOINTS.index("neck")
PELVIS = KEYPOINTS.index("pelvis")
LEFT_SHOULDER = KEYPOINTS.index("left_shoulder")  # the right joint of a pair follows the left one
LEFT_HIP = KEYPOINTS.index("left_hip")
_LEFT_KNEE = KEYPOINTS.index("left_knee")
_LEFT_ANKLE = KEYPOINTS.index("left_ankle")

# Lengths between COCO-style keypoints of an adult who is 1.70 m tall.
TRUNK_LENGTH_M = 0.50
_THIGH_LENGTH_M = 0.40
_SHOULDER_WIDTH_M = 0.33
_ANKLE_HEIGHT_M = 0.08
_LYING_PELVIS_HEIGHT_M = 0.10
# From the surface that a depth camera measures to the trunk's axis.
_FRONTAL_TRUNK_RADIUS_M = 0.08
_LATERAL_TRUNK_RADIUS_M = 0.16


class _Bone(NamedTuple):
    """`spread` is the relative standard deviation of the length, for a given stature.

    `full_length_fraction` is the prior probability that the bone is not foreshortened.
    """

    start: str
    end: str
    length_m: float
    spread: float
    full_length_fraction: float


_BONES = (
    _Bone("neck", "pelvis", TRUNK_LENGTH_M, 0.05, 0.85),
    _Bone("left_shoulder", "right_shoulder", _SHOULDER_WIDTH_M, 0.10, 0.4),
    _Bone("left_eye", "right_eye", 0.063, 0.12, 0.5),
    _Bone("left_ear", "right_ear", 0.145, 0.10, 0.5),
    *(
        _Bone(f"{side}_{start}", f"{side}_{end}", *statistics)
        for side in _SIDES
        for start, end, *statistics in (
            ("hip", "knee", _THIGH_LENGTH_M, 0.10, 0.6),
            ("knee", "ankle", 0.39, 0.10, 0.7),
            ("shoulder", "elbow", 0.27, 0.12, 0.6),
            ("elbow", "wrist", 0.24, 0.14, 0.4),
            ("eye", "ear", 0.085, 0.18, 0.3),
        )
    ),
)
_BONE_STARTS = np.array([KEYPOINTS.index(bone.start) for bone in _BONES])
_BONE_ENDS = np.array([KEYPOINTS.index(bone.end) for bone in _BONES])
_BONE_STATISTICS = np.array([bone[2:] for bone in _BONES])
_KEYPOINT_NOISE_PX = 1.5
_FORESHORTENING_SCALE = 0.5  # the mean of log(length / projected length) in a foreshortened bone
_OUTLIER_DENSITY = 0.02
_LOG_DISTANCE_OFFSETS = np.linspace(-0.3, 0.9, 41)[:, None]
_STATURE_RELATIVE_STD = 0.09  # among adults, and between trackers' keypoint conventions
_MAX_LEVELLING_RAD = math.radians(35)

_ANKLE_HEIGHT_STD_M = 0.04
_CAMERA_PITCH_STD_RAD = math.radians(0.8)
_STANCE_STD_M = 0.12  # of the pelvis about the point above the feet
_MIN_UPRIGHT_SHIN_RISE_M = 0.2
_LYING_STANCE_STD_M = 0.6

# Fractions of the trunk's width and length at which depth is sampled.
_DEPTH_GRID = np.stack(
    np.meshgrid(np.linspace(-0.25, 0.25, 5), np.linspace(0.05, 0.55, 7)), axis=-1
).reshape(-1, 2)
_MIN_DEPTH_SAMPLE_COUNT = 4
_MAX_DEPTH_RATIO = 2.0  # to the estimate from body size; beyond it is an occluder or a wall
_DEPTH_STD_M = 0.06
_DEPTH_RELATIVE_STD = 0.01


class DistanceEstimate(NamedTuple):
    """The distance in metres from the camera to the pelvis, or to the neck if the hips are lost."""

    distance_m: float
    relative_std: float


def estimate_from_body_size(
    view: CameraView, rays: FloatArray, anchor_ray: FloatArray
) -> DistanceEstimate | None:
    """Estimate the distance along `anchor_ray` from `(KEYPOINTS, 3)` unit rays; None with no bone.

    Foreshortening only ever shortens a bone, so each bone's likelihood is a Gaussian with a tail
    on one side. The estimate is the posterior mean of the logarithm of the distance.
    """
    # On a vertical image plane, an upright body is not foreshortened by a camera that looks down.
    up = view.up
    sine = float(np.clip(anchor_ray @ up, -0.999, 0.999))
    elevation = math.asin(sine)
    levelling = min(max(elevation, -_MAX_LEVELLING_RAD), _MAX_LEVELLING_RAD)
    horizontal = (anchor_ray - sine * up) / math.cos(elevation)
    axis = math.cos(elevation - levelling) * horizontal + math.sin(elevation - levelling) * up
    plane_points = rays / np.maximum(rays @ axis, 0.1)[:, None]
    lengths = np.linalg.norm(plane_points[_BONE_STARTS] - plane_points[_BONE_ENDS], axis=1)
    noise = _KEYPOINT_NOISE_PX / view.camera.matrix[0, 0]
    is_measured = lengths > 2 * noise
    if not is_measured.any():
        return None
    lengths = lengths[is_measured]
    lengths_m, spreads, full_length_fractions = _BONE_STATISTICS[is_measured].T
    log_distances = np.log(lengths_m / lengths)
    stds = np.hypot(spreads, noise / lengths)
    candidates = log_distances.min() + _LOG_DISTANCE_OFFSETS
    residuals = log_distances - candidates
    z_scores = residuals / stds
    full_length_density = np.exp(-0.5 * z_scores**2) / (math.sqrt(2 * math.pi) * stds)
    foreshortened_density = (
        (1 + np.tanh(z_scores))
        * np.exp(-np.maximum(residuals, 0) / _FORESHORTENING_SCALE)
        / (2 * _FORESHORTENING_SCALE)
    )
    posterior = (
        full_length_fractions * full_length_density
        + (1 - full_length_fractions) * foreshortened_density
        + _OUTLIER_DENSITY
    ).prod(axis=1)
    posterior /= posterior.sum()
    mean = float(posterior @ candidates[:, 0])
    variance = float(posterior @ (candidates[:, 0] - mean) ** 2)
    return DistanceEstimate(
        math.exp(mean) / math.cos(levelling), math.sqrt(variance + _STATURE_RELATIVE_STD**2)
    )


def estimate_from_floor(view: CameraView, rays: FloatArray) -> DistanceEstimate | None:
    """Estimate the pelvis's distance from where `(KEYPOINTS, 3)` unit rays meet the floor.

    Returns None without the camera's pose, the pelvis or an ankle below the horizon.
    """
    camera_height_m = float(view.camera.position[2])
    drop_m = camera_height_m - _ANKLE_HEIGHT_M
    if not view.has_floor or drop_m <= _ANKLE_HEIGHT_M:
        return None
    with np.errstate(divide="ignore"):
        slopes = (-rays[:, 2] / np.hypot(rays[:, 0], rays[:, 1])).tolist()
    pelvis_slope = slopes[PELVIS]
    sides = [side for side in (0, 1) if 0.01 < slopes[_LEFT_ANKLE + side] < math.inf]
    if not sides or not math.isfinite(pelvis_slope):
        return None
    # A lifted foot seems farther than it is, so the foot that is lowest in the image is used.
    side = max(sides, key=lambda side: slopes[_LEFT_ANKLE + side])
    foot_range_m = drop_m / slopes[_LEFT_ANKLE + side]
    shin_rise_m = foot_range_m * (slopes[_LEFT_ANKLE + side] - slopes[_LEFT_KNEE + side])
    if shin_rise_m > _MIN_UPRIGHT_SHIN_RISE_M:
        offset_m = _estimate_hip_offset(rays, side)
        stance_std_m = _STANCE_STD_M + 0.3 * abs(offset_m)
    else:
        offset_m = 0.0
        stance_std_m = _LYING_STANCE_STD_M
    range_m = max(foot_range_m + offset_m, foot_range_m / 2)
    if pelvis_slope > 0:  # The pelvis cannot be below the floor.
        range_m = min(range_m, (camera_height_m - _LYING_PELVIS_HEIGHT_M) / pelvis_slope)
    height_std_m = math.hypot(_ANKLE_HEIGHT_STD_M, _CAMERA_PITCH_STD_RAD * foot_range_m)
    return DistanceEstimate(
        range_m * math.hypot(1, pelvis_slope),
        math.hypot(height_std_m / drop_m, stance_std_m / range_m),
    )


def _estimate_hip_offset(rays: FloatArray, side: int) -> float:
    """Return how far the hip is beyond the foot, in metres, from the thigh's foreshortening.

    The knees of a seated person are in front of the hips, so the facing direction gives the sign.
    """
    hip, knee, ankle = rays[[LEFT_HIP + side, _LEFT_KNEE + side, _LEFT_ANKLE + side]].tolist()
    # Noise shortens a thigh by up to 15% without any foreshortening.
    length_ratio = math.dist(hip, knee) / math.dist(knee, ankle) / 0.85
    left, right = rays[LEFT_SHOULDER : LEFT_SHOULDER + 2].tolist()
    facing = left[0] * right[1] - left[1] * right[0]  # positive for a person who faces the camera
    if not length_ratio < 1 or math.isnan(facing):
        return 0.0
    return math.copysign(_THIGH_LENGTH_M * math.sqrt(1 - length_ratio**2), facing)


def estimate_from_depth(
    view: CameraView, pixels: FloatArray, anchor_ray: FloatArray, prior: DistanceEstimate
) -> DistanceEstimate | None:
    """Estimate the distance along `anchor_ray` from the depth inside the trunk.

    `pixels` is `(KEYPOINTS, 2)`. Returns None if too few samples are valid and near `prior`.
    """
    if view.depth is None:
        return None
    cosine = float(anchor_ray @ view.camera.rotation[:, 2])
    metres_per_pixel = prior.distance_m * cosine / view.camera.matrix[0, 0]
    shoulder_line = np.nan_to_num(pixels[LEFT_SHOULDER] - pixels[LEFT_SHOULDER + 1])
    trunk_line = pixels[NECK] - pixels[PELVIS]
    origin = pixels[PELVIS]
    if np.isnan(trunk_line[0]):  # The chest is sampled downwards from the neck.
        origin = pixels[NECK]
        trunk_line = np.array([0.0, 0.5 * TRUNK_LENGTH_M / metres_per_pixel])
    distances = view.sample_depth(origin + _DEPTH_GRID @ (shoulder_line, trunk_line)) / cosine
    ratios = distances / prior.distance_m
    distances = np.sort(distances[(ratios > 1 / _MAX_DEPTH_RATIO) & (ratios < _MAX_DEPTH_RATIO)])
    if (count := len(distances)) < _MIN_DEPTH_SAMPLE_COUNT:
        return None
    frontal_fraction = min(math.hypot(*shoulder_line) * metres_per_pixel / _SHOULDER_WIDTH_M, 1.0)
    radius_m = _LATERAL_TRUNK_RADIUS_M + frontal_fraction * (
        _FRONTAL_TRUNK_RADIUS_M - _LATERAL_TRUNK_RADIUS_M
    )
    distance_m = float(distances[count // 2]) + radius_m
    half_quartile_range_m = float(distances[3 * count // 4] - distances[count // 4]) / 2
    std_m = math.hypot(_DEPTH_STD_M, _DEPTH_RELATIVE_STD * distance_m, half_quartile_range_m)
    return DistanceEstimate(distance_m, std_m / distance_m)
