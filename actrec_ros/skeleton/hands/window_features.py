"""Window features that also describe both hands' shapes, for gestures taught with hands in view."""

from dataclasses import replace

import numpy as np

from actrec_ros.core.support.arrays import BoolArray, FloatArray, RecordArray
from actrec_ros.core.tracks import Track
from actrec_ros.skeleton.body import SHOULDER
from actrec_ros.skeleton.descriptor.logarithm import BLOCK_SIZE
from actrec_ros.skeleton.features import TRAJECTORY_SELECTION, TrajectoryFeatures
from actrec_ros.skeleton.hands.features import describe_shapes
from actrec_ros.skeleton.joints import HAND_KEYPOINTS

HAND_SELECTION = {**TRAJECTORY_SELECTION, "hands": np.ones(1)}  # marks `HandTrajectoryFeatures`
_SHAPE_S = 0.4  # a window's final shape is the mean over this long
_SHAPE_SIZE = 82
_POINTS_SIZE = 2 * len(HAND_KEYPOINTS)  # the first features of a shape; the others are its bones
_POINTS_WEIGHT = 0.3
_BONES_WEIGHT = 0.8
_MIN_SHAPE_CHANGE = 3.0  # a smaller distance between two shapes is tracker noise
_ROTATION_STD_RAD = 0.2
_KEYPOINT_NOISE = 0.06  # in hand sizes
_BASE = HAND_KEYPOINTS.index("hand_base")
_KNUCKLES = [HAND_KEYPOINTS.index(name) for name in HAND_KEYPOINTS if name.endswith("_mcp")][1:]
# How far a finger's three outer joints are from its knuckle, in metacarpal lengths.
_EXTENDED_REACH = np.array([0.42, 0.68, 0.9])
_CURLED_REACH = np.array([0.2, -0.05, -0.25])


class HandTrajectoryFeatures(TrajectoryFeatures):
    """Prepends a block with each hand's final shape and mean shape; zeros for an unseen hand."""

    partial_sizes = tuple(BLOCK_SIZE + size for size in TrajectoryFeatures.partial_sizes)

    @property
    def size(self) -> int:
        """The length of a descriptor."""
        return BLOCK_SIZE + super().size

    def describe(self, track: Track, windows: FloatArray) -> FloatArray:
        """Return the `(n, size)` descriptors of `(n, 2)` windows."""
        final = np.column_stack([windows[:, 1] - _SHAPE_S, windows[:, 1]])
        shapes = self._average_shapes(track, np.vstack([final, windows]))[0]
        values = np.concatenate(
            [shapes[: len(windows)], shapes[len(windows) :, :, :_POINTS_SIZE]], 2
        )
        block = np.zeros((len(windows), BLOCK_SIZE), np.float32)
        width = 2 * (_SHAPE_SIZE + _POINTS_SIZE)
        block[:, :width] = values.reshape(len(windows), width)
        return np.hstack([block, super().describe(track, windows)])

    def measure_activity(self, track: Track, windows: FloatArray) -> FloatArray:
        """Return the body's activity, or how much a hand changes shape if that is more."""
        starts, ends = windows.T
        middles = (starts + ends) / 2
        halves = np.column_stack([np.r_[starts, middles], np.r_[middles, ends]])
        shapes, is_seen = self._average_shapes(track, halves)
        count = len(windows)
        changes = np.linalg.norm(shapes[:count] - shapes[count:], axis=2) / _MIN_SHAPE_CHANGE
        changes *= is_seen[:count] & is_seen[count:]
        return np.maximum(super().measure_activity(track, windows), changes.max(axis=1))

    def augment(self, track: Track, random: np.random.Generator) -> Track:
        """Return the motion as another person or tracker might give it, with the hands turned."""
        rows = super().augment(track, random).rows.copy()
        hands = _rotate_hands(track.rows, random.normal(0, _ROTATION_STD_RAD), self.dimensions)
        sizes = hands.std(axis=2).sum(axis=2)[..., None, None]
        rows["hands"] = hands + sizes * random.normal(0, _KEYPOINT_NOISE, hands.shape[1:])
        return Track(track.times, rows)

    def _average_shapes(self, track: Track, windows: FloatArray) -> tuple[FloatArray, BoolArray]:
        """Return the `(n, 2, features)` mean shapes, and whether each of the hands was seen."""
        firsts = track.times.searchsorted(windows[:, 0])
        stops = track.times.searchsorted(windows[:, 1], "right")
        offset = firsts.min(initial=len(track.times))
        rows = track.rows[offset : stops.max(initial=0)]
        sums = np.zeros((len(rows) + 1, 2, _SHAPE_SIZE + 1))
        is_read = np.isfinite(rows["hands"][:, :, _BASE, 0])
        if is_read.any():
            points = rows["hands"] @ _compute_axes(rows, self.dimensions)[:, None]
            shapes = describe_shapes(points[is_read])
            shapes[:, :_POINTS_SIZE] *= _POINTS_WEIGHT
            shapes[:, _POINTS_SIZE:] *= _BONES_WEIGHT
            is_valid = np.isfinite(shapes).all(axis=1, keepdims=True)
            sums[1:][is_read] = np.hstack([np.where(is_valid, shapes, 0), is_valid])
            sums = sums.cumsum(axis=0)
        totals = sums[(stops - offset).clip(0)] - sums[(firsts - offset).clip(0, len(rows))]
        counts = totals[..., -1:]
        return totals[..., :-1] / np.maximum(counts, 1), counts[..., 0] > 0.5


def _compute_axes(rows: RecordArray, dimensions: int) -> FloatArray:
    """Return `(frames, 3, 2)` unit columns: left for someone who faces the sensor, and up."""
    if dimensions == 2:
        up = np.where(np.isnan(rows["up"]), (0.0, -1.0, 0.0), rows["up"])
        return np.stack([np.cross((0.0, 0.0, 1.0), up), up], axis=2)
    left = rows["body"][:, SHOULDER] - rows["body"][:, SHOULDER + 1]
    return np.stack([left / (np.linalg.norm(left, axis=1, keepdims=True) + 1e-9), rows["up"]], 2)


def _rotate_hands(rows: RecordArray, angle: float, dimensions: int) -> FloatArray:
    """Return the `(frames, 2, 21, 3)` hands rotated about their bases, in the frontal plane."""
    axes = _compute_axes(rows, dimensions)[:, None]
    offsets = rows["hands"] - rows["hands"][:, :, [_BASE]]
    change = np.array([[np.cos(angle) - 1, np.sin(angle)], [-np.sin(angle), np.cos(angle) - 1]])
    return np.asarray(rows["hands"] + offsets @ axes @ change @ axes.swapaxes(2, 3))


def find_hand_frames(track: Track) -> BoolArray:
    """Return for each frame whether either hand has keypoints."""
    return np.asarray(np.isfinite(track.rows["hands"][:, :, _BASE, 0]).any(axis=1))


def remove_hands(track: Track) -> Track:
    """Return the track as a camera gives it that is too far away to read hands."""
    rows = track.rows.copy()
    rows["hands"] = np.nan
    return replace(track, rows=rows)


def replace_hand_shapes(track: Track, dimensions: int, random: np.random.Generator) -> Track:
    """Return the track with other hand shapes: turned, or with two fingers or more toggled."""
    rows = track.rows.copy()
    if random.random() < 0.25:
        rows["hands"] = _rotate_hands(rows, random.uniform(0.5, 1.5) * np.pi, dimensions)
        return replace(track, rows=rows)
    hands = rows["hands"]
    for knuckle in random.permutation(_KNUCKLES)[: random.integers(2, len(_KNUCKLES) + 1)]:
        roots = hands[:, :, [knuckle]]
        metacarpals = roots - hands[:, :, [_BASE]]
        reach = ((hands[:, :, [knuckle + 3]] - roots) * metacarpals).sum(axis=3, keepdims=True)
        is_extended = reach > 0.4 * (metacarpals**2).sum(axis=3, keepdims=True)
        reaches = np.where(is_extended, _CURLED_REACH[:, None], _EXTENDED_REACH[:, None])
        hands[:, :, knuckle + 1 : knuckle + 4] = roots + reaches * metacarpals
    return replace(track, rows=rows)
