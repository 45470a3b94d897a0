"""Transforming any tracker's skeletons onto the floor of a rig's room."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.ndimage import grey_opening, uniform_filter1d
from scipy.spatial.transform import Rotation

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.geometry.rig import Rig
from actrec_ros.simulation.figure import rotate_about_z
from actrec_ros.skeleton.frames import Motion
from actrec_ros.skeleton.joints import FULL_BODY, SIDES

_NOMINAL_ANKLE_TO_NECK_M = 1.37
_LOWEST_JOINT_HEIGHT_M = 0.04
_MAX_FLIGHT_S = 1.2
_MAX_LYING_HEIGHT_M = 0.5
_Z = np.array([0.0, 0.0, 1.0])
_CANDIDATE_COUNT = 200


def transform_into_room(
    motions: Mapping[str, Motion], rig: Rig, random: np.random.Generator
) -> dict[str, Motion]:
    """Return complete bodies in metres with +Z up, at a random pose that the rig covers well.

    People keep their relative positions. Those without a 3D trunk are left out.
    """
    bodies = {person: complete_skeleton(motion) for person, motion in motions.items()}
    if not (complete_bodies := {person: body for person, body in bodies.items() if body}):
        return {}
    to_room = _estimate_room_transform(
        max((body.points for body in complete_bodies.values()), key=len)
    )
    upright_bodies = {
        person: _align_with_floor(body, to_room) for person, body in complete_bodies.items()
    }
    pelvises = np.concatenate([body.points[:, 0, :2] for body in upright_bodies.values()])
    centre = np.append(pelvises.min(axis=0) + pelvises.max(axis=0), 0.0) / 2
    path = pelvises[np.linspace(0, len(pelvises) - 1, 8).astype(int)] - centre[:2]
    heading, position = _find_best_placement(path, rig, random)
    return {
        person: replace(body, points=rotate_about_z(body.points - centre, heading) + position)
        for person, body in upright_bodies.items()
    }


def complete_skeleton(motion: Motion) -> Motion | None:
    """Return `FULL_BODY`, interpolating lost joints and inferring absent ones; None if no trunk."""
    if motion.points.shape[2] != 3:
        return None
    paths = {}
    for name, path in zip(motion.joints, motion.points.swapaxes(0, 1), strict=True):
        # Trackers also mark a lost joint by putting it at the origin.
        if (
            is_valid := np.isfinite(path).all(axis=1) & (path.any(axis=1) | (name == "pelvis"))
        ).any():
            paths[name] = interpolate_frames(motion.times[is_valid], path[is_valid], motion.times)
    for centre, pair in (("pelvis", "hip"), ("neck", "shoulder"), ("head", "ear")):
        if all(f"{side}_{pair}" in paths for side in SIDES):
            paths.setdefault(centre, (paths[f"left_{pair}"] + paths[f"right_{pair}"]) / 2)
    if not {"pelvis", "left_shoulder", "right_shoulder"} <= paths.keys():
        return None
    trunk = paths["neck"] - paths["pelvis"]
    if not np.median(np.linalg.norm(trunk, axis=1)) > 0:
        return None
    paths.setdefault("spine", paths["pelvis"] + trunk / 2)
    paths.setdefault("head", paths.get("nose", paths["neck"] + 0.35 * trunk))
    down = -np.median(trunk, axis=0)
    for side in SIDES:
        paths.setdefault(
            f"{side}_hip", paths["pelvis"] + (paths[f"{side}_shoulder"] - paths["neck"]) / 2
        )
        for limb, bone in (("shoulder elbow wrist hand", 0.52), ("hip knee ankle foot", 0.8)):
            root, bend, end, tip = (f"{side}_{joint}" for joint in limb.split())
            paths.setdefault(
                end, paths.get(tip, paths.get(bend, paths[root] + bone * down) + bone * down)
            )
            paths.setdefault(bend, (paths[root] + paths[end]) / 2)
            paths.setdefault(tip, paths[end] + 0.15 * (paths[end] - paths[bend]))
    return Motion(motion.times, FULL_BODY, np.stack([paths[name] for name in FULL_BODY], axis=1))


def interpolate_frames(times: FloatArray, values: FloatArray, new_times: FloatArray) -> FloatArray:
    """Return `(frames, ...)` values at `new_times`, held constant beyond the ends."""
    position = np.interp(new_times, times, np.arange(len(times)))
    before = position.astype(int)
    fraction = (position - before).reshape(-1, *[1] * (values.ndim - 1))
    after = np.minimum(before + 1, len(times) - 1)
    return np.asarray((1 - fraction) * values[before] + fraction * values[after])


def _estimate_room_transform(points: FloatArray) -> FloatArray:
    """Return the `(3, 3)` matrix that takes row vectors to metres with +Z up."""
    paths = dict(zip(FULL_BODY, points.swapaxes(0, 1), strict=True))
    chains = np.array(
        [
            [*(paths[f"{side}_{name}"] for name in ("ankle", "knee", "hip")), paths["neck"]]
            for side in SIDES
        ]
    )
    length = float(np.median(np.linalg.norm(np.diff(chains, axis=1), axis=-1).sum(axis=1)))
    spans = (chains[:, -1] - chains[:, 0]).mean(axis=0)
    straightness = np.linalg.norm(spans, axis=1) / length
    up = np.median(spans[straightness >= np.quantile(straightness, 0.7)], axis=0)
    up /= max(np.linalg.norm(up), 1e-12)
    straight = spans[straightness > 0.8] / length
    # A lying body is straight too. Use the floor if it is at z = 0, or else the first frame.
    floor, lowest = (np.median((points @ axis).min(axis=1)) / length for axis in (_Z, up))
    if (straight @ up < 0.4).any():
        is_level = abs(floor) < 0.4 and straight[:, 2].max() > 0.75
        up = _Z if is_level else straight[0] / np.linalg.norm(straight[0])
    elif abs(floor) < 0.08 < abs(lowest) and paths["pelvis"][:, 2].min() > 0.02 * length:
        up = _Z
    # Data with +Z up is level. In a sensor's axes only a straight body gives the sensor's tilt.
    if up[2] > 0.75 or straightness.max() < 0.9:
        up = np.sign(up) * (np.arange(3) == np.abs(up).argmax())
    axis = np.cross(up, (0, 0, 1)) if up[:2].any() else np.array([1.0, 0.0, 0.0])
    rotation = Rotation.from_rotvec(axis / np.linalg.norm(axis) * np.arccos(np.clip(up[2], -1, 1)))
    scale = _NOMINAL_ANKLE_TO_NECK_M / length
    unit_m = min((1.0, 0.01, 0.001), key=lambda unit: abs(np.log(unit / scale)))
    return np.asarray((unit_m if 0.8 < unit_m / scale < 1.25 else scale) * rotation.as_matrix().T)


def _align_with_floor(body: Motion, to_room: FloatArray) -> Motion:
    """Put the lowest joint on the floor in every frame, since a tilted sensor makes it slope."""
    points = body.points @ to_room
    window_size = np.searchsorted(body.times, body.times[0] + _MAX_FLIGHT_S) | 1
    lowest = points[..., 2].min(axis=1)
    trunk = points[:, FULL_BODY.index("neck")] - points[:, 0]
    is_upright = trunk[:, 2] > 0.85 * np.linalg.norm(trunk, axis=1)
    if (
        is_upright.any() and np.ptp(points[..., 2], axis=1).min() < _MAX_LYING_HEIGHT_M
    ):  # perhaps on a bed
        lowest = np.minimum(lowest, np.median(lowest[is_upright]))
    floor = grey_opening(lowest, window_size, mode="reflect")
    points[..., 2] += _LOWEST_JOINT_HEIGHT_M - uniform_filter1d(floor, window_size)[:, None]
    return replace(body, points=points)


def _find_best_placement(
    path: FloatArray, rig: Rig, random: np.random.Generator
) -> tuple[float, FloatArray]:
    """Return the heading and position at which most cameras see all of an `(n, 2)` path."""
    camera_positions = np.array([camera.position for camera in rig.cameras])
    # Cameras along one wall look at floor that lies outside their bounding box.
    corners = np.vstack(
        [camera_positions, camera_positions + [3 * camera.rotation[:, 2] for camera in rig.cameras]]
    )
    positions = random.uniform(corners.min(axis=0), corners.max(axis=0), (_CANDIDATE_COUNT, 3))
    positions[:, 2] = 0
    headings = random.uniform(0, 360, _CANDIDATE_COUNT)
    extremes = [(0, 0, 0), (0, 0, 2.25), (0.6, 0, 1), (-0.6, 0, 1), (0, 0.6, 1), (0, -0.6, 1)]
    probes = (np.pad(path, ((0, 0), (0, 1)))[:, None] + extremes).reshape(-1, 3)
    probe_positions = rotate_about_z(probes, headings[:, None]) + positions[:, None]
    best = np.sum(
        [camera.is_visible(probe_positions) for camera in rig.cameras], axis=(0, 2)
    ).argmax()
    return float(headings[best]), positions[best]
