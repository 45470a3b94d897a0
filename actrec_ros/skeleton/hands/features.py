"""The inputs of the hand model, for live recognition and for training alike.

Points are in hand coordinates: as the sensor sees them, in shoulder widths from the midpoint of the
shoulders, with x outwards on the hand's own side and y up. So both hands look like one.
"""

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.models.hand_model import DenseNetwork
from actrec_ros.skeleton.frames import HandShape
from actrec_ros.skeleton.joints import HAND_KEYPOINTS

SHAPES = tuple(shape for shape in HandShape if shape != HandShape.UNKNOWN)
SIGNALS = ("", "stop", "thumbs_up", "thumbs_down", "wave_hands", "raise_hand", "beckon", "point")
SAMPLE_INTERVAL_S = 0.1
WINDOW_LENGTH = 15

_FINGERS = ("index", "middle", "ring", "pinky")
_BASE = HAND_KEYPOINTS.index("hand_base")
_KNUCKLES = [HAND_KEYPOINTS.index(f"{finger}_mcp") for finger in _FINGERS]
_TIPS = [HAND_KEYPOINTS.index(f"{finger}_tip") for finger in _FINGERS]
_HORIZONS = (3, 7, WINDOW_LENGTH)  # in samples
_MOTION_START = len(SHAPES)  # the channels from here on are also described by their changes
_MAX_MAGNITUDE = 5.0


def describe_shapes(hands: FloatArray) -> FloatArray:
    """Return `(..., 82)` features of `(..., 21, 2)` hands that ignore position and size."""
    centred = hands - hands.mean(axis=-2, keepdims=True)
    points = centred / _measure_sizes(hands)[..., None, None]
    bones = np.diff(points, axis=-2)
    bones[..., 4::4, :] = points[..., _KNUCKLES, :] - points[..., [_BASE], :]
    return np.concatenate([points, 2 * bones], axis=-2).reshape(*hands.shape[:-2], -1)


def describe_samples(
    hands: FloatArray, arms: FloatArray, reported_shapes: IntArray, shape_network: DenseNetwork
) -> FloatArray:
    """Return the `(..., channels)` description of one hand at single times; NaN where unknown.

    Args:
        hands: `(..., 21, 2)` keypoints, NaN if the hand was not read.
        arms: `(..., 2, 2)`: the body tracker's elbow and wrist, NaN if unseen.
        reported_shapes: `(...)` `HandShape` values from the tracker, used without keypoints.
        shape_network: `HandModel.shapes`.
    """
    probabilities = shape_network.predict(describe_shapes(hands))
    is_reported = (reported_shapes != HandShape.UNKNOWN) & np.isnan(hands[..., 0, 0])
    probabilities[is_reported] = reported_shapes[is_reported, None] == np.array(SHAPES)

    sizes = _measure_sizes(hands)[..., None]
    knuckles = hands[..., _KNUCKLES, :].mean(axis=-2)
    metacarpals = (knuckles - hands[..., _BASE, :]) / sizes
    fingers = (hands[..., _TIPS, :].mean(axis=-2) - knuckles) / sizes
    knuckle_line = (hands[..., _KNUCKLES[-1], :] - hands[..., _KNUCKLES[0], :]) / sizes
    # Positive if the palm faces the sensor, and negative for the back of the hand.
    palm_area = (
        knuckle_line[..., :1] * metacarpals[..., 1:] - knuckle_line[..., 1:] * metacarpals[..., :1]
    )
    channels = (
        probabilities,
        2 * knuckles,
        metacarpals / 2,
        fingers / 2,
        palm_area / 2,
        np.log(sizes / 0.14),
        2 * arms[..., 1, :],
        arms[..., 1, :] - arms[..., 0, :],
    )
    return np.concatenate(channels, axis=-1).clip(-_MAX_MAGNITUDE, _MAX_MAGNITUDE)


def describe_windows(samples: FloatArray) -> FloatArray:
    """Return `(..., features)` for `(..., WINDOW_LENGTH, channels)` samples, the newest last.

    For each of several horizons, they give each channel's mean and how often it is known. For the
    motion channels they also give the range, the path length and the net change, which together
    tell holding still from moving once and from oscillating.
    """
    is_known = np.isfinite(samples)
    # Fill gaps forwards, so that a step across one counts; leading gaps stay NaN.
    indices = np.maximum.accumulate(is_known * np.arange(WINDOW_LENGTH)[:, None], axis=-2)
    motion = np.take_along_axis(samples, indices, axis=-2)[..., _MOTION_START:]
    steps = np.nan_to_num(np.diff(motion, axis=-2))
    values = np.where(is_known, samples, 0)
    features = [values[..., -1, :]]
    for horizon in _HORIZONS:
        counts = is_known[..., -horizon:, :].sum(axis=-2)
        recent_steps = steps[..., 1 - horizon :, :]
        path = recent_steps.cumsum(axis=-2)
        extent = np.maximum(path.max(axis=-2), 0) - np.minimum(path.min(axis=-2), 0)
        length = np.abs(recent_steps).sum(axis=-2)
        features += [
            values[..., -horizon:, :].sum(axis=-2) / np.maximum(counts, 1),
            counts[..., [0, _MOTION_START, -4, -1]] / horizon,
            np.sqrt(extent),
            np.sqrt(np.maximum(length - extent, 0)),
            np.tanh(path[..., -1, :]),
        ]
    return np.concatenate(features, axis=-1)


def _measure_sizes(hands: FloatArray) -> FloatArray:
    """Return the root mean square distance of the keypoints from their mean."""
    return np.asarray(np.sqrt(hands.var(axis=-2).sum(axis=-1)) + 1e-9)
